/* A convolution's job, as its two judges see it. */
#ifndef VERIFY_CONV_JOB_H
#define VERIFY_CONV_JOB_H

#include "core/half.h"
#include "verify/conv.h"

enum {
    VERIFY_CONV_RANK = 5
};

typedef struct verify_conv_job {
    verify_job job;
    verify_conv_spec spec;
} verify_conv_job;

/* The host tensors with three spatial axes. The bias and the residual have the result's shape, and
 * are of type 0 when absent. The tensor that the pass writes is as it was before the call. */
typedef struct verify_conv_view {
    const verify_conv_spec *spec;
    gpunn_tensor input, filter, output, before, result, bias, residual;
    int64_t stride[VERIFY_CONV_RANK], dilation[VERIFY_CONV_RANK], pad[VERIFY_CONV_RANK];
    int64_t length;  /* the most products in one sum */
    double normwise; /* as in verify_tally */
} verify_conv_view;

/* verify_get for real types, quick enough for inner loops. */
static inline double verify_conv_get(const gpunn_tensor *tensor, int64_t offset)
{
    if (tensor->type == GPUNN_F32)
        return ((const float *)tensor->data)[offset];
    if (tensor->type == GPUNN_F64)
        return ((const double *)tensor->data)[offset];
    uint16_t half = ((const uint16_t *)tensor->data)[offset];
    return tensor->type == GPUNN_F16 ? gn_f16_to_f32(half) : gn_bf16_to_f32(half);
}

/* Checks all of the result at once, for a problem that is too large to recompute. */
void verify_conv_probe(const verify_conv_view *view, verify_verdict *verdict);

#endif
