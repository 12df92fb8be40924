/* What the rules for results share. */
#ifndef GN_DYNAMIC_RESULTS_H
#define GN_DYNAMIC_RESULTS_H

#include "dynamic/dynamic.h"

/* Copies the index-th tensor, which must have been given with at least `rank` axes. */
gpunn_status gn_result_input(const gn_dynamic *dynamic, int index, int rank, gpunn_tensor *input);

/* If `result` is wanted, gives it the type and shape of `model` in row-major order. */
void gn_result_dense(const gpunn_tensor *result, const gpunn_tensor *model);

/* The same, but with channels last where `input` has them so. */
void gn_result_like(const gpunn_tensor *result, const gpunn_tensor *model,
                    const gpunn_tensor *input);

bool gn_has_channels_last(const gpunn_tensor *tensor);
bool gn_result_is_wanted(const gpunn_tensor *result);

/* Gives `model` the shape that the caller named. Fails if there is none. */
gpunn_status gn_result_shape(const gn_dynamic *dynamic, gpunn_tensor *model);

/* Counts a negative axis from the end. */
gpunn_status gn_result_axis(const gpunn_tensor *tensor, int64_t axis, int *index);

/* a's type, and the shape to which both broadcast. Lengths that clash are the call's to refuse. */
gpunn_tensor gn_result_broadcast(const gpunn_tensor *a, const gpunn_tensor *b);

static inline gpunn_type gn_result_real(gpunn_type type)
{
    return type == GPUNN_COMPLEX_F32 ? GPUNN_F32 : type == GPUNN_COMPLEX_F64 ? GPUNN_F64 : type;
}

static inline gpunn_type gn_result_complex(gpunn_type type)
{
    return gn_result_real(type) == GPUNN_F32 || gn_type_is_half(type) ? GPUNN_COMPLEX_F32
                                                                      : GPUNN_COMPLEX_F64;
}

#endif
