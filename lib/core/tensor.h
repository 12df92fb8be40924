/* Facts about tensors: types, extents, broadcasting and overlap. */
#ifndef GN_CORE_TENSOR_H
#define GN_CORE_TENSOR_H

#include "core/error.h"

#include <gpunn/tensor.h>

/* Bytes relative to `data`: the tensor lies in [begin, end), which is empty if the tensor is. */
typedef struct gn_extent {
    int64_t begin, end;
} gn_extent;

/* Room for "[d0, ..., d7]". Returned by value so that it can be a printf argument. */
typedef struct gn_shape_text {
    char text[GPUNN_MAX_RANK * 22 + 3];
} gn_shape_text;

static inline bool gn_type_is_complex(gpunn_type type)
{
    return type == GPUNN_COMPLEX_F32 || type == GPUNN_COMPLEX_F64;
}

static inline bool gn_type_is_half(gpunn_type type)
{
    return type == GPUNN_F16 || type == GPUNN_BF16;
}

static inline bool gn_type_is_integer(gpunn_type type)
{
    return type >= GPUNN_I8;
}

/* The type's name in lib/kernel/types.cuh. */
const char *gn_type_kernel_name(gpunn_type type);

/* Checks type, rank, shape and that no size or offset overflows. `name` is as in "the input". */
gpunn_status gn_tensor_check(const gpunn_tensor *tensor, const char *name);

/* The rest take tensors that passed gn_tensor_check. */

int64_t gn_tensor_count(const gpunn_tensor *tensor);
gn_extent gn_tensor_extent(const gpunn_tensor *tensor);
gn_shape_text gn_shape_print(const int64_t *values, int rank);

/* Gives `tensor` the shape of `target` by NumPy's rule, with stride 0 on the repeated axes.
 * Returns false, leaving `result` alone, if it cannot. */
bool gn_tensor_broadcast(const gpunn_tensor *tensor, const gpunn_tensor *target,
                         gpunn_tensor *result);

/* Drops the axes of length 1 and joins neighbours that every tensor stores as one axis, keeping
 * the order of the axes. All `count` tensors have one shape. */
void gn_tensors_merge_axes(gpunn_tensor *tensors, int count);

/* Whether two indices name one element. */
bool gn_tensor_overlaps_itself(const gpunn_tensor *tensor);

/* Whether the two share a byte. Interleaved slices of one buffer do not. */
bool gn_tensors_overlap(const gpunn_tensor *first, const gpunn_tensor *second);

#endif
