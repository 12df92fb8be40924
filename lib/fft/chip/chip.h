/* The host's side of the on-chip transform: designing its shape, its tables, and its launch. */
#ifndef GN_FFT_CHIP_CHIP_H
#define GN_FFT_CHIP_CHIP_H

#include "device/kernel.h"
#include "fft/chip/shape.h"
#include "fft/dct.h"

enum {
    GN_CHIP_VARIANTS = 6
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
    bool may_stage; /* it is dense and aligned, and its kernel can */
} gn_chip_side;

/* All that a shape depends on. */
typedef struct gn_chip_task {
    gn_chip_flow flow;
    bool wide, halved;
    int axes;
    int64_t length[FFT_AXES];
    gn_chip_side signal, spectrum;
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

/* The pass that meets the spectrum. */
static inline int gn_chip_spectrum_pass(const fft_shape *shape)
{
    return fft_has_chirp(shape) ? shape->chirp_digit : shape->digits - 1;
}

/* Whether the lengths are within reach of this card's shared memory. It is quick, and may say yes
 * to a task that gn_chip_design declines. */
bool gn_chip_may_fit(const gn_device *device, const gn_chip_task *task);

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

/* Makes the shape's tables on the device, followed by the cosine transform's unless `dct` is NULL.
 */
gpunn_status gn_chip_make_tables(const gn_device *device, const fft_shape *shape,
                                 const gn_dct_axis *dct, void **tables);

/* What a method knows of its launch. */
typedef struct gn_chip_job {
    const char *file;
    char macros[96];
    gn_chip_flow flow;
    bool halved;
    int axes;
    int64_t length[FFT_AXES];

    /* Each has `batch_rank` axes of the output's lengths, slowest first, and ends with the
     * transformed ones. An absent one has type 0. */
    gpunn_tensor operand[FFT_OPERANDS];
    int batch_rank;
    const uint8_t *alignment;

    /* If there are any frames, each is a transform, and the output has them `frame_stride` apart.
     */
    fft_frames frames;
    int64_t frame_stride;

    double scale;
    const gn_dct_axis *dct;
} gn_chip_job;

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

#endif
