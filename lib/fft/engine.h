/* Makes a whole method of an outside library's unscaled transform.
 *
 * The batch is cut into chunks that fit the library and the workspace cap (chunks.c). Around the
 * library's call on a chunk, element-wise passes stage the sides that it cannot take as they are,
 * and apply the scale (passes.c). */
#ifndef GN_FFT_ENGINE_H
#define GN_FFT_ENGINE_H

#include "device/kernel.h"
#include "fft/fft.h"
#include "fft/hermitian_kernel.h"

/* A library's plan. */
typedef struct gn_fft_core {
    gn_fft_layout layout;
    size_t workspace;
    bool exists;
    union {
        void *pointer;
        int number;
    } handle;
    void *stream, *work_area; /* what cuFFT was last told; a new plan has NULL */
} gn_fft_core;

typedef struct gn_fft_engine {
    int64_t most_elements; /* that one call may span, unless it is a single transform */
    bool one_batch_axis;
    bool needs_symmetry; /* its inverse real transform is undefined unless the input is Hermitian */

    /* Whether the library can use this side where it lies. It must take a dense, aligned output. */
    bool (*takes)(const gn_fft_layout *layout, int side);

    /* Given the core's layout. Sets `exists` once there is something to destroy. */
    gpunn_status (*plan)(const gpunn_context *context, gn_fft_core *core);
    gpunn_status (*run)(const gpunn_context *context, gn_fft_core *core, void *input, void *output,
                        void *workspace);
    void (*destroy)(gn_fft_core *core);
} gn_fft_engine;

/* Where a chunk's data lies: in one of its sides, or in the workspace. */
enum {
    GN_FFT_WORKSPACE = GN_FFT_SIDES,
    GN_FFT_BUFFERS
};

typedef struct gn_fft_place {
    int buffer;
    int64_t offset; /* in bytes */
} gn_fft_place;

/* to = alpha * from + beta * to */
typedef struct gn_fft_pass {
    gn_plan *plan;
    gn_fft_place from, to;
    double alpha, beta;
} gn_fft_pass;

typedef struct gn_fft_hermitian {
    gn_kernel kernel;
    hermitian_parameters parameters;
} gn_fft_hermitian;

/* The work on a chunk of one size. */
typedef struct gn_fft_chunk {
    gn_fft_layout layout;
    gn_fft_core core;
    gn_fft_place place[GN_FFT_SIDES]; /* of the core's sides */
    size_t staging;                   /* the workspace ahead of the core's own */

    /* Staging, four pieces of symmetry, and the way back. The core runs after `before` of them. */
    gn_fft_pass pass[6];
    int before, passes;

    bool has_hermitian; /* in place of the passes before the core */
    gn_fft_hermitian hermitian;
} gn_fft_chunk;

typedef struct gn_fft_state {
    const gn_fft_engine *engine;
    gn_fft_layout layout;

    /* A chunk has one index of each batch axis before `split`, and `step` indices of that one. */
    int split;
    int64_t step;
    gn_fft_chunk whole, remainder;
} gn_fft_state;

/* A method's three functions, for a state of gn_fft_state. A chunk of more than one transform
 * stages at most `most_staging` bytes. */
gpunn_status gn_fft_engine_plan(gpunn_context *context, const gn_problem *problem,
                                const gn_fft_engine *engine, size_t most_staging, gn_plan *plan);
gpunn_status gn_fft_engine_run(gpunn_context *context, const gn_plan *plan,
                               const gn_arguments *arguments);
void gn_fft_engine_destroy(gpunn_context *context, gn_plan *plan);

/* Given the chunk's layout, decides what to stage and lays out its core. */
void gn_fft_chunk_stage(const gn_fft_engine *engine, bool everything, gn_fft_chunk *chunk);

gpunn_status gn_fft_chunk_plan_passes(gpunn_context *context, const gn_problem *problem,
                                      gn_plan *plan, gn_fft_chunk *chunk);

gpunn_status gn_fft_chunk_run(gpunn_context *context, const gn_fft_engine *engine,
                              gn_fft_chunk *chunk, char *const *buffers);

/* Returns false if the kernel cannot take this input, or cannot be had. */
bool gn_fft_hermitian_plan(gpunn_context *context, const gn_fft_layout *layout, double scale,
                           gn_fft_hermitian *stage);
gpunn_status gn_fft_hermitian_run(const gpunn_context *context, const gn_fft_hermitian *stage,
                                  const void *input, void *staged);

/* The alignment of an address `bytes` past one that has `alignment`. */
static inline size_t gn_fft_align(size_t alignment, int64_t bytes)
{
    return (size_t)1 << __builtin_ctzll(alignment | (uint64_t)bytes);
}

#endif
