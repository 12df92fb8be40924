/* Element types, tensor constructors and the arithmetic of layouts. */
#include "core/tensor.h"

#include <inttypes.h>
#include <stdckdint.h>

/* No tensor spans or holds more bytes, so sums of a few offsets cannot overflow. */
#define MAX_BYTES (INT64_C(1) << 60)

static const struct {
    size_t size;
    const char *name, *kernel_name;
} types[] = {
    [GPUNN_F16] = {2, "f16", "f16"},
    [GPUNN_BF16] = {2, "bf16", "bf16"},
    [GPUNN_F32] = {4, "f32", "f32"},
    [GPUNN_F64] = {8, "f64", "f64"},
    [GPUNN_COMPLEX_F32] = {8, "complex-f32", "complex_f32"},
    [GPUNN_COMPLEX_F64] = {16, "complex-f64", "complex_f64"},
    [GPUNN_I8] = {1, "i8", "i8"},
    [GPUNN_U8] = {1, "u8", "u8"},
    [GPUNN_I16] = {2, "i16", "i16"},
    [GPUNN_U16] = {2, "u16", "u16"},
    [GPUNN_I32] = {4, "i32", "i32"},
};

static const gpunn_tensor invalid_tensor = {.rank = -1};

size_t gpunn_type_size(gpunn_type type)
{
    return (size_t)type < GN_COUNT(types) ? types[type].size : 0;
}

const char *gpunn_type_name(gpunn_type type)
{
    return (size_t)type < GN_COUNT(types) ? types[type].name : NULL;
}

const char *gn_type_kernel_name(gpunn_type type)
{
    return types[type].kernel_name;
}

/* Dense strides, with `fastest` moved behind the other axes. Strides that overflow are left to
 * gn_tensor_check, which refuses the shape by name. */
static gpunn_tensor dense(void *data, gpunn_type type, int rank, const int64_t *shape, int fastest)
{
    if (rank < 0 || rank > GPUNN_MAX_RANK || (rank > 0 && !shape))
        return invalid_tensor;
    gpunn_tensor tensor = {.data = data, .type = type, .rank = rank};
    int64_t stride = 1;
    for (int step = rank; step >= 0 && rank > 0; step--) {
        int axis = step == rank ? fastest : step;
        if (step == fastest)
            continue;
        tensor.shape[axis] = shape[axis];
        tensor.strides[axis] = stride;
        if (__builtin_mul_overflow(stride, GN_MAX(shape[axis], 1), &stride))
            stride = INT64_MAX;
    }
    return tensor;
}

gpunn_tensor gpunn_tensor_dense(const void *data, gpunn_type type, int rank, const int64_t *shape)
{
    return dense((void *)data, type, rank, shape, rank > 0 ? rank - 1 : 0);
}

gpunn_tensor gpunn_tensor_channels_last(const void *data, gpunn_type type, int rank,
                                        const int64_t *shape)
{
    return rank < 2 ? invalid_tensor : dense((void *)data, type, rank, shape, 1);
}

gpunn_tensor gpunn_tensor_vector(const void *data, gpunn_type type, int64_t length)
{
    return gpunn_tensor_dense(data, type, 1, &length);
}

gpunn_tensor gpunn_tensor_matrix(const void *data, gpunn_type type, int64_t rows, int64_t columns)
{
    return gpunn_tensor_dense(data, type, 2, (int64_t[]){rows, columns});
}

static bool resolve_axis(const gpunn_tensor *tensor, int *axis)
{
    if (tensor->rank < 0 || tensor->rank > GPUNN_MAX_RANK)
        return false;
    if (*axis < 0)
        *axis += tensor->rank;
    return *axis >= 0 && *axis < tensor->rank;
}

gpunn_tensor gpunn_tensor_transpose(gpunn_tensor tensor, int axis, int other_axis)
{
    if (!resolve_axis(&tensor, &axis) || !resolve_axis(&tensor, &other_axis))
        return invalid_tensor;
    gpunn_tensor result = tensor;
    result.shape[axis] = tensor.shape[other_axis];
    result.strides[axis] = tensor.strides[other_axis];
    result.shape[other_axis] = tensor.shape[axis];
    result.strides[other_axis] = tensor.strides[axis];
    return result;
}

gpunn_tensor gpunn_tensor_slice(gpunn_tensor tensor, int axis, int64_t start, int64_t count,
                                int64_t step)
{
    if (!resolve_axis(&tensor, &axis) || gn_tensor_check(&tensor, "the tensor") != GPUNN_OK)
        return invalid_tensor;
    int64_t length = tensor.shape[axis];
    if (count < 0 || step == 0 || start < 0 || start > length - (count > 0))
        return invalid_tensor;
    int64_t last = start;
    if (count > 1 && (ckd_mul(&last, count - 1, step) || ckd_add(&last, last, start) || last < 0 ||
                      last >= length))
        return invalid_tensor;

    tensor.shape[axis] = count;
    if (gn_tensor_count(&tensor) == 0)
        return tensor;
    if (tensor.data)
        tensor.data =
            (char *)tensor.data + start * tensor.strides[axis] * (int64_t)types[tensor.type].size;
    if (count > 1)
        tensor.strides[axis] *= step;
    return tensor;
}

size_t gpunn_tensor_bytes(const gpunn_tensor *tensor)
{
    if (!tensor || gn_tensor_check(tensor, "the tensor") != GPUNN_OK)
        return SIZE_MAX;
    gn_extent extent = gn_tensor_extent(tensor);
    return (size_t)(extent.end - extent.begin);
}

gpunn_status gn_tensor_check(const gpunn_tensor *tensor, const char *name)
{
    if (tensor->rank < 0 || tensor->rank > GPUNN_MAX_RANK)
        return gn_invalid("%s has rank %d, but ranks are 0 to %d%s", name, tensor->rank,
                          GPUNN_MAX_RANK,
                          tensor->rank == -1 ? " (a gpunn_tensor_* call had a bad argument)" : "");
    int64_t size = (int64_t)gpunn_type_size(tensor->type);
    if (size == 0)
        return gn_invalid("%s has type %d, which is not a gpunn_type", name, (int)tensor->type);

    int64_t bytes = size;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] < 0)
            return gn_invalid("%s has shape %s, with a negative length", name,
                              gn_shape_print(tensor->shape, tensor->rank).text);
        if (__builtin_mul_overflow(bytes, GN_MAX(tensor->shape[axis], 1), &bytes) ||
            bytes > MAX_BYTES)
            return gn_invalid("%s has shape %s, whose size overflows 2^60 bytes", name,
                              gn_shape_print(tensor->shape, tensor->rank).text);
    }

    int64_t room = GN_MIN(MAX_BYTES, PTRDIFF_MAX) / size - 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(GN_MAX(tensor->shape[axis] - 1, 0), tensor->strides[axis],
                                   &reach) ||
            reach > room || reach < -room)
            return gn_invalid("%s has shape %s and strides %s, which overflow the address space",
                              name, gn_shape_print(tensor->shape, tensor->rank).text,
                              gn_shape_print(tensor->strides, tensor->rank).text);
        room -= imaxabs(reach);
    }
    return GPUNN_OK;
}

int64_t gn_tensor_count(const gpunn_tensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= tensor->shape[axis];
    return count;
}

gn_extent gn_tensor_extent(const gpunn_tensor *tensor)
{
    int64_t size = (int64_t)types[tensor->type].size;
    gn_extent extent = {0, size};
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] == 0)
            return (gn_extent){0, 0};
        int64_t reach = (tensor->shape[axis] - 1) * tensor->strides[axis] * size;
        *(reach < 0 ? &extent.begin : &extent.end) += reach;
    }
    return extent;
}

gn_shape_text gn_shape_print(const int64_t *values, int rank)
{
    gn_shape_text shape = {"["};
    for (int axis = 0; axis < rank; axis++)
        gn_append(shape.text, sizeof shape.text, "%s%" PRId64, axis ? ", " : "", values[axis]);
    gn_append(shape.text, sizeof shape.text, "]");
    return shape;
}

bool gn_tensor_broadcast(const gpunn_tensor *tensor, const gpunn_tensor *target,
                         gpunn_tensor *result)
{
    int added = target->rank - tensor->rank;
    if (added < 0)
        return false;
    gpunn_tensor wide = {.data = tensor->data, .type = tensor->type, .rank = target->rank};
    for (int axis = 0; axis < target->rank; axis++) {
        int64_t length = axis < added ? 1 : tensor->shape[axis - added];
        if (length != 1 && length != target->shape[axis])
            return false;
        wide.shape[axis] = target->shape[axis];
        wide.strides[axis] = length == 1 ? 0 : tensor->strides[axis - added];
    }
    *result = wide;
    return true;
}

void gn_tensors_merge_axes(gpunn_tensor *tensors, int count)
{
    int rank = 0;
    for (int axis = 0; axis < tensors[0].rank; axis++) {
        int64_t length = tensors[0].shape[axis];
        if (length == 1)
            continue;
        bool joins = rank > 0 && length > 0;
        for (int i = 0; joins && i < count; i++)
            joins = tensors[i].strides[rank - 1] == tensors[i].strides[axis] * length;
        rank += !joins;
        for (int i = 0; i < count; i++) {
            tensors[i].shape[rank - 1] = joins ? tensors[i].shape[rank - 1] * length : length;
            tensors[i].strides[rank - 1] = tensors[i].strides[axis];
        }
    }
    for (int i = 0; i < count; i++) {
        tensors[i].rank = rank;
        for (int axis = rank; axis < GPUNN_MAX_RANK; axis++)
            tensors[i].shape[axis] = tensors[i].strides[axis] = 0;
    }
}
