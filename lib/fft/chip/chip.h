/* The host's side of the on-chip transform: designing its shape, its tables, and its launch. */
#ifndef GN_FFT_CHIP_CHIP_H
#define GN_FFT_CHIP_CHIP_H

#include "device/kernel.h"
#include "fft/chip/shape.h"
#include "fft/dct.h"

enum {
    GN_CHIP_VARIANTS = 8,
    GN_CHIP_LARGEST_PRIME = 1 << 14 /* for Rader's convolution */
};

typedef enum gn_chip_flow {
    GN_CHIP_FORWARD,
    GN_CHIP_BACKWARD,
    GN_CHIP_CONVOLVE /* forward and then backward */
} gn_chip_flow;

/* How the signal or the spectrum lies in global memory. Strides are in elements. */
typedef struct gn_chip_side {
    int element_size;
    int64_t stride[FFT_AXES], line_stride;
    int spread;     /* neighbours in the transform are this many elements apart */
    bool may_stage; /* it is dense and aligned, and its kernel can */
} gn_chip_side;

/* All that a shape depends on. */
typedef struct gn_chip_task {
    gn_chip_flow flow;
    bool wide, is_real;
    int axes;
    int64_t length[FFT_AXES];
    gn_chip_side signal, spectrum;
    int frame_bytes; /* of one frame, if they are added up in shared memory */
} gn_chip_task;

static inline int gn_chip_number_size(const fft_shape *shape)
{
    return (int)(shape->wide ? 2 * sizeof(double) : 2 * sizeof(float));
}

/* The side of FFT_OUTPUT or FFT_INPUT. */
static inline const gn_chip_side *gn_chip_side_of(const gn_chip_task *task, int operand)
{
    bool is_spectrum = task->flow != GN_CHIP_CONVOLVE &&
                       (operand == FFT_OUTPUT) == (task->flow == GN_CHIP_FORWARD);
    return is_spectrum ? &task->spectrum : &task->signal;
}

/* Whether neighbours in memory belong to different lines. */
static inline bool gn_chip_lies_across(const gn_chip_side *side)
{
    return side->line_stride == 1 && side->stride[0] != 1;
}

/* The pass that meets the spectrum. */
static inline int gn_chip_spectrum_pass(const fft_shape *shape)
{
    return fft_has_chirp(shape) ? shape->chirp_digit : shape->digits - 1;
}

/* Chooses the radices and the block: the best by the model of cost.c, or for a variant above 0,
 * another good one. A pitch of 1 asks for staging. */
gpunn_status gn_chip_design(const gn_device *device, const gn_chip_task *task, int variant,
                            fft_shape *shape);

/* A multiprocessor's time for one transform, in its lanes' issue slots. The first counts only the
 * work that the radices imply; the second is for a whole shape, whose `blocks` it sets, and is
 * infinite if that cannot run. */
double gn_chip_work(const gn_chip_task *task, const fft_shape *shape);
double gn_chip_time(const gn_device *device, const gn_chip_task *task, fft_shape *shape);

/* Fills in the strides, the orders and the pitches, and returns the bytes of shared memory. */
int gn_chip_lay_out(const gn_device *device, const gn_chip_task *task, fft_shape *shape);

/* The power of the generator that gives each of Rader's samples from 1 on. */
typedef struct gn_chip_logarithms {
    uint16_t of[GN_CHIP_LARGEST_PRIME];
} gn_chip_logarithms;

void gn_chip_find_logarithms(const fft_shape *shape, gn_chip_logarithms *logarithms);

/* Sets the convolution's digits to those of the place of one of Rader's samples. */
void gn_chip_spell_sample(const fft_shape *shape, const gn_chip_logarithms *logarithms, int sample,
                          uint16_t *digits);

/* Sets the digits to those of a frequency's place, and returns whether the tile has that. */
bool gn_chip_spell_frequency(const fft_shape *shape, const gn_chip_logarithms *logarithms,
                             int frequency, uint16_t *digits);

/* What a method knows of its launch. */
typedef struct gn_chip_job {
    const char *file;
    char macros[96];
    gn_chip_flow flow;
    bool is_real;
    int axes;
    int64_t length[FFT_AXES];

    /* Each has `batch_rank` axes of the output's lengths, slowest first, and ends with the
     * transformed ones. An absent one has type 0. */
    gpunn_tensor operand[FFT_OPERANDS];
    int batch_rank;
    const uint8_t *alignment;

    /* If it has a length, a further batch axis, which is the fastest and is never merged. It counts
     * the frames if there are any. */
    fft_batch_axis inner;
    fft_frames frames;
    bool adds_frames; /* the output is their sum */

    double scale;

    /* What the operation's own table is made from, if it has one. */
    const gn_dct_axis *dct;
    int64_t column_length;
} gn_chip_job;

/* Makes the shape's tables on the device, followed by the operation's own. */
gpunn_status gn_chip_make_tables(const gn_device *device, const fft_shape *shape,
                                 const gn_chip_job *job, void **tables);

typedef struct gn_chip_state {
    gn_kernel kernel;
    int64_t blocks;
    fft_parameters parameters;
    void *tables;
} gn_chip_state;

/* A method's functions, for a state of gn_chip_state. */
gpunn_status gn_chip_plan(gpunn_context *context, const gn_chip_job *job, gn_plan *plan);
gpunn_status gn_chip_run(gpunn_context *context, const gn_plan *plan,
                         const gn_arguments *arguments);
void gn_chip_destroy(gpunn_context *context, gn_plan *plan);

#define GN_CHIP_FIELDS(planner)                                                                    \
    .name = "on-chip", .device = GN_CUDA, .library = GN_LIBRARY_NVRTC,                             \
    .state_size = sizeof(gn_chip_state), .plan = (planner), .run = gn_chip_run,                    \
    .destroy = gn_chip_destroy

#endif
