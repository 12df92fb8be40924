/* Jobs for the layers, judged against plain f64 formulas that share nothing with the library's. */
#ifndef VERIFY_LAYER_H
#define VERIFY_LAYER_H

#include "verify/job.h"

typedef enum verify_layer {
    VERIFY_SCALE,
    VERIFY_ADD,
    VERIFY_MULTIPLY,
    VERIFY_DIVIDE_ROOT,
    VERIFY_SUM,
    VERIFY_ACTIVATE,
    VERIFY_DROPOUT,
    VERIFY_SOFTMAX,
    VERIFY_CROSS_ENTROPY,
    VERIFY_BATCH_NORM,
    VERIFY_LAYER_NORM,
    VERIFY_GROUP_NORM,
    VERIFY_LRN,
    VERIFY_POOL,
    VERIFY_UPSAMPLE
} verify_layer;

/* The job's operands. */
typedef enum verify_role {
    ROLE_RESULT, /* the output, input_grad or the loss */
    ROLE_INPUT,  /* or the forward pass's output, where a gradient takes that */
    ROLE_OTHER,  /* b or output_grad */
    ROLE_SCALE,
    ROLE_BIAS,
    ROLE_RESIDUAL,
    ROLE_MEAN,
    ROLE_VARIANCE,
    ROLE_FIRST,    /* the running mean or bias_grad */
    ROLE_SECOND,   /* the running variance or scale_grad */
    ROLE_RESULT2,  /* residual_grad or logits_grad */
    ROLE_INTEGERS, /* labels, choices or dropout's step */
    ROLE_COUNT
} verify_role;

/* The tensors in the parameters are ignored. */
typedef struct verify_layer_spec {
    verify_layer layer;
    bool backward;
    gpunn_tensor tensor[ROLE_COUNT]; /* an absent one has type 0 */
    int offset;                      /* of each from an aligned address, in elements */
    verify_role in_place;            /* if not 0, the input that shares its result's memory */
    double input_mean;
    gpunn_arithmetic_params arithmetic;
    gpunn_activation_params activation;
    gpunn_dropout_params dropout;
    gpunn_softmax_params softmax;
    gpunn_norm_params norm;
    gpunn_lrn_params lrn;
    gpunn_pool_params pool;
    gpunn_upsample_params upsample;
} verify_layer_spec;

/* Default parameters and no tensors. */
verify_layer_spec verify_layer_default(verify_layer layer, bool backward);

gpunn_status verify_layer_create(gpunn_context *context, const verify_layer_spec *spec,
                                 verify_job **job);

/* Makes the call on these tensors, one for each role. */
gpunn_status verify_layer_call(gpunn_context *context, const verify_layer_spec *spec,
                               const gpunn_tensor *tensors);

#endif
