/* The argument of every convolution kernel, and the host code that their methods share.
 *
 * A long sum over few outputs is cut into slices. Each leaves its part in the workspace, and the
 * kernel in combine.cu adds the parts in a fixed order. */
#ifndef GN_CONV_LAUNCH_H
#define GN_CONV_LAUNCH_H

#include "conv/geometry.h"
#include "kernel/divider.h"

enum {
    GN_CONV_THREADS = 256,
    GN_CONV_WARP = 32
};

typedef struct gn_conv_launch {
    gn_conv conv;
    const void *source, *second, *bias, *residual;
    void *result, *parts;
    double alpha, beta;

    gn_conv_index shape; /* of the result */
    gn_conv_strides result_strides;
    gn_conv_strides stored; /* of a slice's part, or of the result if there is one slice */
    int64_t outputs, slices, slice_length;
    gn_divider part_length[GN_CONV_AXES + 2]; /* the spatial axes, channel and group */
    int part_channels_last;
    int warps_share_slices;

    gn_divider count[GN_CONV_AXES]; /* of the positions in phase 0 */
    gn_divider phases;
    gn_divider chunks; /* the pieces that a group's channels or filter entries are cut into */
    gn_divider across; /* the threads, or else the blocks, that go side by side over the channels */
    int64_t blocks;    /* of work, which the grid strides over */
    int lanes;         /* the neighbouring threads that take different channels: a power of 2 */
} gn_conv_launch;

#ifndef __CUDACC_RTC__
#include "conv/conv.h"
#include "device/kernel.h"

/* The state of a method whose `run` is gn_conv_kernel_run. */
typedef struct gn_conv_kernel {
    gn_conv_launch launch;
    gn_kernel kernel, combine;
} gn_conv_kernel;

/* Fills in what follows from the geometry alone. */
void gn_conv_launch_start(const gn_conv *conv, gn_conv_launch *launch);

/* The lanes for that many channels. */
int gn_conv_lanes(int64_t channels);

/* Whether every count, index and offset is far enough below 2^31, in the padding too. */
bool gn_conv_fits_32_bits(const gn_problem *problem, const gn_conv *conv);

/* Sets the launch's `outputs`, `slices` and `stored`. For several slices it reserves their parts,
 * which must come first in the workspace, and gets the kernel that adds them. */
gpunn_status gn_conv_slices_plan(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                                 int64_t slices, bool channels_last, gn_conv_launch *launch,
                                 gn_kernel *combine);

/* Sets the launch's pointers, alpha and beta. */
void gn_conv_launch_bind(gn_conv_launch *launch, const gn_arguments *arguments);

/* Adds the parts, if there are several. */
gpunn_status gn_conv_combine(const gpunn_context *context, const gn_conv_launch *launch,
                             const gn_kernel *combine);

/* How a kernel's work divides. */
typedef struct gn_conv_work {
    int64_t blocks;      /* for each slice */
    int64_t length;      /* of the sums */
    int64_t least_slice; /* the shortest that is worth a block */
    int blocks_at_once;  /* on one multiprocessor */
} gn_conv_work;

/* Cuts the sums into slices, as far as the card has room and the workspace allows, and gets the
 * kernel. It is built with `macros`, TYPE, and INDEX, an integer that holds every offset. */
gpunn_status gn_conv_kernel_plan(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                                 const gn_conv_work *work, const char *file, const char *macros);

gpunn_status gn_conv_kernel_run(gpunn_context *context, const gn_plan *plan,
                                const gn_arguments *arguments);
#endif

#endif
