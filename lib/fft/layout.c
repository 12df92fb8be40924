/* Puts a transform's axes in the order that its methods expect. */
#include "fft/fft.h"

#include <math.h>
#include <stdlib.h>

static void append_axis(gpunn_tensor *to, const gpunn_tensor *from, int axis)
{
    // NOLINTNEXTLINE(*ArrayBound): the axes are those of one checked tensor
    to->shape[to->rank] = from->shape[axis];
    to->strides[to->rank++] = from->shape[axis] == 1 ? 1 : from->strides[axis];
}

/* Appends the axes whose bits are set, from the output's slowest to its fastest. */
static void append_axes(gn_fft_layout *layout, const gn_problem *problem, unsigned axes)
{
    const int64_t *strides = problem->operand[GN_OUTPUT].strides;
    while (axes) {
        int slowest = __builtin_ctz(axes);
        for (int axis = slowest; axis < GPUNN_MAX_RANK; axis++)
            if ((axes >> axis & 1) && llabs(strides[axis]) > llabs(strides[slowest]))
                slowest = axis;
        for (int side = 0; side < GN_FFT_SIDES; side++)
            append_axis(&layout->side[side], &problem->operand[side], slowest);
        axes &= ~(1U << slowest);
    }
}

void gn_fft_merge_batch(gn_fft_layout *layout)
{
    gpunn_tensor merged[GN_FFT_SIDES];
    for (int side = 0; side < GN_FFT_SIDES; side++) {
        merged[side] = layout->side[side];
        merged[side].rank = layout->batch_rank;
    }
    gn_tensors_merge_axes(merged, GN_FFT_SIDES);

    const gpunn_tensor single = {.shape = {1}};
    int batch_rank = GN_MAX(merged[0].rank, 1);
    for (int side = 0; side < GN_FFT_SIDES; side++) {
        if (merged[side].rank == 0)
            append_axis(&merged[side], &single, 0);
        for (int axis = layout->batch_rank; axis < layout->side[side].rank; axis++)
            append_axis(&merged[side], &layout->side[side], axis);
        layout->side[side] = merged[side];
    }
    layout->batch_rank = batch_rank;
}

void gn_fft_lay_out(const gn_problem *problem, gn_fft_layout *layout)
{
    *layout = (gn_fft_layout){
        .kind = (gn_fft_kind)problem->option[GN_FFT_KIND],
        .in_place = problem->in_place[GN_FFT_INPUT],
    };
    for (int side = 0; side < GN_FFT_SIDES; side++) {
        layout->side[side].type = problem->operand[side].type;
        layout->alignment[side] = problem->alignment[side];
    }

    /* A transform of length 1 changes nothing, so such an axis joins the batch, and vanishes there,
     * unless it is halved or there is no other. */
    const gpunn_tensor *signal = &problem->operand[gn_fft_signal_side(layout->kind)];
    int count = (int)problem->option[GN_FFT_AXIS_COUNT];
    unsigned transformed = 0;
    for (int index = 0; index < count; index++)
        if (signal->shape[gn_fft_axis(problem, index)] > 1)
            transformed |= 1U << gn_fft_axis(problem, index);
    unsigned last = 0;
    if (gn_fft_is_real(layout->kind) || transformed == 0)
        last = 1U << gn_fft_axis(problem, count - 1);

    append_axes(layout, problem, ((1U << signal->rank) - 1) & ~transformed & ~last);
    layout->batch_rank = layout->side[GN_OUTPUT].rank;
    append_axes(layout, problem, transformed & ~last);
    append_axes(layout, problem, last);
    gn_fft_merge_batch(layout);
}

int64_t gn_fft_largest_prime(int64_t length)
{
    for (int64_t factor = 2; factor <= GN_MIN(length / factor, UINT16_MAX); factor++)
        while (length % factor == 0 && length > factor)
            length /= factor;
    return length;
}

double gn_fft_norm_scale(gpunn_fft_norm norm, bool inverse, double length)
{
    if (norm == GPUNN_NORM_ORTHO)
        return 1 / sqrt(length);
    return (norm == GPUNN_NORM_BACKWARD) == inverse ? 1 / length : 1;
}

double gn_fft_scale(const gn_problem *problem)
{
    gn_fft_kind kind = (gn_fft_kind)problem->option[GN_FFT_KIND];
    const gpunn_tensor *signal = &problem->operand[gn_fft_signal_side(kind)];
    double length = 1;
    for (int index = 0; index < problem->option[GN_FFT_AXIS_COUNT]; index++)
        length *= (double)signal->shape[gn_fft_axis(problem, index)];
    return gn_fft_norm_scale((gpunn_fft_norm)problem->option[GN_FFT_NORM], gn_fft_is_inverse(kind),
                             length);
}

gpunn_tensor gn_fft_spread(const gpunn_tensor *tensor, int own, const gpunn_tensor *batch)
{
    gpunn_tensor leading = *tensor;
    gpunn_tensor spread;
    leading.rank -= own;
    gn_tensor_broadcast(&leading, batch, &spread);
    for (int axis = leading.rank; axis < tensor->rank; axis++)
        append_axis(&spread, tensor, axis);
    return spread;
}

double gn_fft_bytes(const gpunn_tensor *tensor)
{
    double bytes = (double)gpunn_type_size(tensor->type);
    for (int axis = 0; axis < tensor->rank; axis++)
        bytes *= (double)tensor->shape[axis];
    return bytes;
}
