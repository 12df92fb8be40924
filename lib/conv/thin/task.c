/* Restates a convolution in the terms of design.h. */
#include "conv/thin/search.h"

static gn_view view_of(const gn_conv_strides *strides, const int64_t *lengths, int size)
{
    gn_view view = {.stride = {strides->outer, strides->group, strides->channel, strides->axis[0],
                               strides->axis[1], strides->axis[2]}};
    for (int axis = 0; axis < GN_BOX_AXES; axis++) {
        view.length[axis] = (int)lengths[axis];
        view.stride[axis] *= size;
    }
    return view;
}

static void make_views(const gn_conv *conv, int size, gn_slide_launch *launch)
{
    const gn_conv_axis *axis = conv->axis;
    const int64_t source[] = {conv->batch,    conv->groups,   conv->source_channels,
                              axis[0].source, axis[1].source, axis[2].source};
    const int64_t target[] = {conv->batch,    conv->groups,   conv->target_channels,
                              axis[0].target, axis[1].target, axis[2].target};
    const int64_t filter[] = {conv->target_channels, conv->groups,   conv->source_channels,
                              axis[0].filter,        axis[1].filter, axis[2].filter};
    launch->source = view_of(&conv->source, source, size);
    launch->target = view_of(&conv->target, target, size);
    launch->filter = view_of(&conv->filter, filter, size);
    launch->bias = view_of(&conv->bias, target, size);
    launch->residual = view_of(&conv->residual, target, size);
}

/* What the search sees of a length, so that similar sizes share a kernel: one bit of the batch, and
 * of another axis the fewer bits the less its last tile matters. */
static int coarse_length(int axis, int length)
{
    int most = axis == GN_IMAGE  ? 1
               : axis < GN_DEPTH ? 256
               : length > 2048   ? 2
               : length > 128    ? 16
                                 : 32;
    int grain = 1;
    while (length / grain > most)
        grain *= 2;
    return axis == GN_IMAGE ? grain : (int)gn_round_up(length, grain);
}

static gn_slide_tensor tensor_of(const gn_view *view, bool channels_last, int alignment, int size)
{
    gn_slide_tensor tensor = {
        .vector_axis = GN_COLUMN, .vector = 1, .channels_last = channels_last};
    for (int axis = 0; axis < GN_BOX_AXES; axis++) {
        int length = view->length[axis];
        tensor.length[axis] = coarse_length(axis, length);
        if (view->stride[axis] != size || axis == GN_IMAGE || axis == GN_DEPTH || axis == GN_ROW)
            continue;
        int64_t offsets = length | alignment / size;
        for (int other = 0; other < GN_BOX_AXES; other++)
            offsets |= other == axis ? 0 : view->stride[other] / size;
        tensor.vector_axis = axis;
        tensor.vector = (int)(offsets & -offsets);
    }
    return tensor;
}

int64_t gn_slide_task_make(const gpunn_context *context, const gn_problem *problem,
                           const gn_conv *conv, gn_slide_task *task, gn_slide_launch *launch)
{
    int size = (int)gpunn_type_size(problem->operand[GN_OUTPUT].type);
    bool of_filter = conv->pass == GN_CONV_FILTER_GRAD;
    make_views(conv, size, launch);
    *task = (gn_slide_task){
        .source = tensor_of(&launch->source, gn_conv_channels_last(conv, &conv->source),
                            problem->alignment[GN_CONV_SOURCE], size),
        .target = tensor_of(&launch->target, gn_conv_channels_last(conv, &conv->target),
                            problem->alignment[of_filter ? GN_CONV_SECOND : GN_OUTPUT], size),
        .size = size,
        .of_filter = of_filter,
        .multiprocessors = context->device.multiprocessors,
        .shared_memory = context->device.shared_memory,
        .copies_overlap = context->device.capability >= 80,
    };
    int64_t flip = 0;
    for (int index = 0; index < GN_CONV_AXES; index++) {
        const gn_conv_axis *axis = &conv->axis[index];
        gn_slide_axis *slid = &task->axis[index];
        *slid = (gn_slide_axis){
            1, (int)axis->stride, (int)axis->dilation, (int)-axis->pad, (int)axis->filter, 1, 1};
        if (conv->pass != GN_CONV_DATA_GRAD)
            continue;
        slid->up = slid->down;
        slid->down = 1;
        slid->phase = (int)(axis->pad - (axis->filter - 1) * axis->dilation);
        flip += (axis->filter - 1) * launch->filter.stride[GN_DEPTH + index];
        launch->filter.stride[GN_DEPTH + index] *= -1;
    }
    return flip;
}

double gn_slide_terms(const gn_slide_task *task)
{
    double terms = task->source.length[task->of_filter ? GN_IMAGE : GN_CHANNEL];
    for (int index = 0; index < GN_CONV_AXES; index++)
        terms *= task->of_filter
                     ? task->target.length[GN_DEPTH + index]
                     : (double)gn_ceil_div(task->axis[index].taps, task->axis[index].up);
    return terms;
}
