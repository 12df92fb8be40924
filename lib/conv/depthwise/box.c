/* Lays out the boxes of `planes`. */
#include "conv/depthwise/box.h"

#include <stdlib.h>

static int64_t spacing(const gn_strip_box_view *tensor, int axis)
{
    return tensor->length[axis] > 1 ? llabs(tensor->stride[axis]) : INT64_MAX;
}

gn_strip_box_view gn_strip_box_view_of(const gn_conv *conv, bool is_source)
{
    const gn_conv_strides *strides = is_source ? &conv->source : &conv->target;
    int64_t channels = is_source ? conv->source_channels : conv->target_channels;
    gn_strip_box_view found = {
        .length = {[GN_IMAGES] = conv->batch, [GN_PLANES] = conv->groups * channels},
        .stride = {[GN_IMAGES] = strides->outer,
                   [GN_PLANES] = channels > 1 ? strides->channel : strides->group},
        .order = {GN_COLUMNS + 1, GN_ROWS + 1, GN_DEPTH + 1, GN_PLANES, GN_IMAGES},
    };
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        found.length[axis + 1] = is_source ? conv->axis[axis].source : conv->axis[axis].target;
        found.stride[axis + 1] = strides->axis[axis];
    }
    for (int sorted = 2; sorted < GN_PLANE_BOX_AXES; sorted++) {
        int axis = found.order[sorted];
        int place = sorted;
        for (; place > 1 && spacing(&found, found.order[place - 1]) > spacing(&found, axis);
             place--)
            found.order[place] = found.order[place - 1];
        found.order[place] = axis;
    }
    return found;
}

int64_t gn_strip_box_lay_out(const gn_strip_shape *shape, const gn_strip_box_view *tensor,
                             const int64_t *extent, int64_t start, gn_strip_box *box)
{
    int chunk = GN_MAX_ALIGNMENT / shape->size;
    int64_t size = 1;
    bool dense = true;
    *box =
        (gn_strip_box){.start = (int)start, .runs = 1, .plane_stride = tensor->stride[GN_PLANES]};
    for (int index = 0; index < GN_PLANE_BOX_AXES; index++) {
        int axis = tensor->order[index];
        int64_t length = GN_MIN(extent[axis], tensor->length[axis]);
        dense &= length == 1 || tensor->stride[axis] == size;
        int64_t pitch = dense ? size : size + chunk - 1;
        pitch += dense ? 0 : (tensor->stride[axis] - pitch) & (chunk - 1);
        size += (length - 1) * pitch;
        if (size > 1 << 20)
            return size;
        box->extent[axis] = (int)length;
        box->limit[axis] = (int)tensor->length[axis];
        box->pitch[axis] = (int)pitch;
        box->count[axis].value = dense ? 1 : length;
        box->runs *= dense ? 1 : (int)length;
        box->inner = dense ? axis : box->inner;
        box->run = dense ? (int)size : box->run;
        dense &= length == tensor->length[axis];
    }
    return start + gn_round_up(size + chunk - 1, chunk);
}

double gn_strip_box_instructions(const gn_strip_shape *shape, const gn_strip_box *box, int team)
{
    int64_t turns = gn_ceil_div((int64_t)box->run * shape->size, 4L * GN_MAX_ALIGNMENT * team);
    return (double)(25 + gn_ceil_div(box->runs, shape->threads / team) * (35 + 20 * turns));
}

int gn_strip_box_team(const gn_strip_shape *shape, const gn_strip_box *box)
{
    if (!shape->fitted)
        return box->runs > 1 ? GN_CONV_WARP : shape->threads;
    int best = shape->threads;
    for (int team = GN_CONV_WARP; team >= 4; team /= 2)
        if (gn_strip_box_instructions(shape, box, team) <
                gn_strip_box_instructions(shape, box, best) &&
            (team >= 8 || box->run * shape->size <= 64))
            best = team;
    return best;
}

double gn_strip_box_bytes(const gn_strip_shape *shape, const gn_strip_box *box)
{
    return box->runs * ((double)box->run * shape->size + 40);
}
