/* What the rules for results share, and the rules of the element-wise calls. */
#include "dynamic/results.h"

#include <string.h>

bool gn_result_is_wanted(const gpunn_tensor *result)
{
    return result && result->rank == gn_undescribed;
}

gpunn_status gn_result_input(const gn_dynamic *dynamic, int index, int rank, gpunn_tensor *input)
{
    const gpunn_tensor *tensor = dynamic->tensor[index];
    const char *name = dynamic->call->tensors[index];
    if (!tensor || gn_result_is_wanted(tensor))
        return gn_invalid("the tensor '%s' is missing", name);
    if (tensor->rank < rank)
        return gn_invalid("%s has rank %d, but it needs at least %d axes", name, tensor->rank,
                          rank);
    *input = *tensor;
    return GPUNN_OK;
}

void gn_result_dense(const gpunn_tensor *result, const gpunn_tensor *model)
{
    if (gn_result_is_wanted(result))
        *(gpunn_tensor *)result = gpunn_tensor_dense(NULL, model->type, model->rank, model->shape);
}

bool gn_has_channels_last(const gpunn_tensor *tensor)
{
    if (tensor->rank < 3 || tensor->shape[1] < 2 || tensor->strides[1] != 1)
        return false;
    for (int axis = 2; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > 1)
            return true;
    return false;
}

void gn_result_like(const gpunn_tensor *result, const gpunn_tensor *model,
                    const gpunn_tensor *input)
{
    if (gn_result_is_wanted(result) && model->rank == input->rank && gn_has_channels_last(input))
        *(gpunn_tensor *)result =
            gpunn_tensor_channels_last(NULL, model->type, model->rank, model->shape);
    gn_result_dense(result, model);
}

gpunn_status gn_result_shape(const gn_dynamic *dynamic, gpunn_tensor *model)
{
    if (dynamic->shape.count < 0)
        return gn_invalid("it needs the shape of its result");
    model->rank = dynamic->shape.count;
    memcpy(model->shape, dynamic->shape.values, sizeof model->shape);
    return GPUNN_OK;
}

gpunn_status gn_result_axis(const gpunn_tensor *tensor, int64_t axis, int *index)
{
    if (axis < -tensor->rank || axis >= tensor->rank)
        return gn_invalid("there is no axis %lld in a tensor of rank %d", (long long)axis,
                          tensor->rank);
    *index = (int)(axis < 0 ? axis + tensor->rank : axis);
    return GPUNN_OK;
}

gpunn_tensor gn_result_broadcast(const gpunn_tensor *a, const gpunn_tensor *b)
{
    gpunn_tensor model = {.type = a->type, .rank = GN_MAX(a->rank, b->rank)};
    for (int back = 1; back <= model.rank; back++) {
        int64_t length = back <= a->rank ? a->shape[a->rank - back] : 1;
        model.shape[model.rank - back] =
            length == 1 && back <= b->rank ? b->shape[b->rank - back] : length;
    }
    return model;
}

/* Describes the last tensor, in the type that the caller named if there is one. */
static gpunn_status describe_last(const gn_dynamic *dynamic, gpunn_tensor model)
{
    int last = gn_dynamic_most_tensors - 1;
    while (!dynamic->call->tensors[last])
        last--;
    model.type = dynamic->type ? dynamic->type : model.type;
    gn_result_like(dynamic->tensor[last], &model, dynamic->tensor[0]);
    return GPUNN_OK;
}

gpunn_status gn_like_input(gn_dynamic *dynamic)
{
    gpunn_tensor model;
    GN_TRY(gn_result_input(dynamic, 0, 0, &model));
    if (dynamic->shape.count >= 0)
        GN_TRY(gn_result_shape(dynamic, &model));
    return describe_last(dynamic, model);
}

gpunn_status gn_broadcast_result(gn_dynamic *dynamic)
{
    gpunn_tensor a, b;
    GN_TRY(gn_result_input(dynamic, 0, 0, &a));
    GN_TRY(gn_result_input(dynamic, 1, 0, &b));
    gpunn_tensor model = gn_result_broadcast(&a, &b);
    if (gpunn_type_size(b.type) > gpunn_type_size(a.type))
        model.type = b.type;
    return describe_last(dynamic, model);
}

/* The summed axes stay, with length 1. Without `axes` the result is one number, of rank 0. */
gpunn_status gn_sum_result(gn_dynamic *dynamic)
{
    gpunn_tensor model;
    GN_TRY(gn_result_input(dynamic, 0, 0, &model));
    for (int i = 0, axis; i < dynamic->axes.count; i++) {
        GN_TRY(gn_result_axis(&model, dynamic->axes.values[i], &axis));
        model.shape[axis] = 1;
    }
    model.rank = dynamic->axes.count < 0 ? 0 : model.rank;
    return describe_last(dynamic, model);
}

gpunn_status gn_resize_result(gn_dynamic *dynamic)
{
    gpunn_tensor model;
    GN_TRY(gn_result_input(dynamic, 0, 0, &model));
    if (dynamic->lengths.count >= 0 && dynamic->lengths.count != dynamic->axes.count)
        return gn_invalid("there are %d lengths for %d axes", dynamic->lengths.count,
                          GN_MAX(dynamic->axes.count, 0));
    for (int i = 0, axis; i < dynamic->lengths.count; i++) {
        GN_TRY(gn_result_axis(&model, dynamic->axes.values[i], &axis));
        model.shape[axis] = dynamic->lengths.values[i];
    }
    model.type = dynamic->as_complex ? gn_result_complex(model.type) : model.type;
    return describe_last(dynamic, model);
}
