/* One axis of a pooling or a resampling, for the CPU and the kernels. */
#ifndef GN_LAYERS_WINDOW_AXIS_H
#define GN_LAYERS_WINDOW_AXIS_H

#include "kernel/divider.h"

/* The first three are the values of gpunn_pool_kind. */
enum {
    WINDOW_MAX,
    WINDOW_AVERAGE,
    WINDOW_AVERAGE_PADDED,
    WINDOW_NEAREST,
    WINDOW_LINEAR
};

enum {
    WINDOW_AXES = 3,
    WINDOW_MOST_FOOT = 8 /* sources along one axis that a kernel unrolls */
};

/* Output o lies at (o * step + shift) / unit in the input, and takes `taps` inputs from the one
 * at or before that place. A gradient's results are the inputs, and its sources the outputs. */
typedef struct window_axis {
    gn_long_divider step, unit;
    int64_t shift, taps;
    int64_t inputs, outputs;
    int64_t margin;     /* outputs that reach from before any window to the first */
    int64_t padded_end; /* where the padding after the input ends */
} window_axis;

/* The strides of the batch, the channels and each axis. */
typedef struct window_strides {
    int64_t batch, channel, axis[WINDOW_AXES];
} window_strides;

#endif
