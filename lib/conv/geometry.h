/* A convolution as every method sees it, on the host and in the kernels.
 *
 * The filter slides over the source, and each of its positions is an element of the target:
 *                       source        target        result
 *     forward           input         output        target
 *     data gradient     output_grad   input_grad    target
 *     filter gradient   input         output_grad   filter
 * There are always three spatial axes; those that the problem lacks come first and have length 1.
 */
#ifndef GN_CONV_GEOMETRY_H
#define GN_CONV_GEOMETRY_H

#include "kernel/activation.h"
#include "kernel/base.h"

enum {
    GN_CONV_AXES = 3,
    GN_CONV_LAST = GN_CONV_AXES - 1
};

typedef enum gn_conv_pass {
    GN_CONV_FORWARD,
    GN_CONV_DATA_GRAD,
    GN_CONV_FILTER_GRAD
} gn_conv_pass;

typedef struct gn_conv_axis {
    int64_t source, filter, target; /* lengths */
    int64_t stride, dilation, pad;
} gn_conv_axis;

/* In elements. `outer` is the batch. For the filter it is the target's channel, and `channel` is
 * the source's. */
typedef struct gn_conv_strides {
    int64_t group, outer, channel, axis[GN_CONV_AXES];
} gn_conv_strides;

/* An element's indices, or a tensor's lengths. */
typedef gn_conv_strides gn_conv_index;

/* With alpha = 0 there is nothing to sum: source_channels is 0, or for the filter gradient batch.
 */
typedef struct gn_conv {
    int64_t batch, groups;
    int64_t source_channels, target_channels; /* in one group */
    gn_conv_axis axis[GN_CONV_AXES];
    gn_conv_strides source, filter, target, bias, residual;
    gn_conv_pass pass;
    gn_activation activation;
} gn_conv;

/* One axis of a sweep. At position j < count, tap t < taps multiplies
 *     source[first + j * step + t * tap_step] and filter[filter_first + t * filter_step]
 * for target[target_first + j * target_step]. A source index out of range stands for 0.
 *
 * The forward pass and the filter gradient are one sweep. A strided data gradient has one for each
 * phase, the remainder of the target's index by the stride, so that it multiplies no inserted 0. */
typedef struct gn_sweep {
    int64_t count, taps;
    int64_t first, step, tap_step;
    int64_t filter_first, filter_step;
    int64_t target_first, target_step;
} gn_sweep;

GN_SHARED int64_t gn_conv_axis_phases(const gn_conv *conv, int index)
{
    const gn_conv_axis *axis = &conv->axis[index];
    if (conv->pass != GN_CONV_DATA_GRAD)
        return 1;
    return axis->stride < axis->target ? axis->stride : axis->target;
}

GN_SHARED int64_t gn_conv_phases(const gn_conv *conv)
{
    return gn_conv_axis_phases(conv, 0) * gn_conv_axis_phases(conv, 1) *
           gn_conv_axis_phases(conv, 2);
}

/* One axis of a phase's sweep. Phase 0 has the most positions. */
GN_SHARED gn_sweep gn_conv_sweep(const gn_conv *conv, int64_t phase, int index)
{
    const gn_conv_axis *axis = &conv->axis[index];
    gn_sweep sweep = {
        axis->target, axis->filter, -axis->pad, axis->stride, axis->dilation, 0, 1, 0, 1};
    if (conv->pass != GN_CONV_DATA_GRAD)
        return sweep;
    if (axis->stride == 1) {
        sweep.first = axis->pad;
        sweep.tap_step = -axis->dilation;
        return sweep;
    }

    for (int inner = GN_CONV_LAST; inner > index; inner--)
        phase /= gn_conv_axis_phases(conv, inner);
    phase %= gn_conv_axis_phases(conv, index);
    int64_t common = gn_common_divisor(axis->stride, axis->dilation);

    /* Tap r reaches the phase if the stride divides phase + pad - r * dilation. */
    int64_t period = axis->stride / common;
    int64_t limit = period < axis->filter ? period : axis->filter;
    int64_t tap = 0;
    while (tap < limit && (phase + axis->pad - tap * axis->dilation) % axis->stride != 0)
        tap++;

    sweep.count = (axis->target - phase + axis->stride - 1) / axis->stride;
    sweep.taps = tap < limit ? (axis->filter - tap + period - 1) / period : 0;
    sweep.first = (phase + axis->pad - tap * axis->dilation) / axis->stride;
    sweep.step = 1;
    sweep.tap_step = -(axis->dilation / common);
    sweep.filter_first = tap;
    sweep.filter_step = period;
    sweep.target_first = phase;
    sweep.target_step = axis->stride;
    return sweep;
}

#endif
