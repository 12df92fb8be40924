/* Builds and judges convolutions and their gradients. */
#ifndef VERIFY_CONV_H
#define VERIFY_CONV_H

#include "verify/job.h"

typedef enum verify_conv_pass {
    VERIFY_CONV_FORWARD,
    VERIFY_CONV_DATA_GRAD,
    VERIFY_CONV_FILTER_GRAD,
    VERIFY_CONV_BIAS_GRAD
} verify_conv_pass;

/* The job's operands: the result, then the factors in the order of the call's arguments. */
enum {
    VERIFY_CONV_RESULT,
    VERIFY_CONV_FIRST,
    VERIFY_CONV_SECOND,
    VERIFY_CONV_BIAS,
    VERIFY_CONV_RESIDUAL
};

/* The tensors are layouts without data, named as in the forward pass whatever the pass. A bias or
 * residual of type 0 is absent. The bias gradient reads `output` and writes `bias`. */
typedef struct verify_conv_spec {
    verify_conv_pass pass;
    gpunn_tensor input, filter, output, bias, residual;
    gpunn_conv_params params; /* its bias and residual are ignored */
    int offset;               /* misaligns every operand by this many elements */
    double normwise;          /* as in verify_tally */
    bool exact;               /* every output must equal plain f32's */
} verify_conv_spec;

/* Dense operands, the filter too with its channels first or last. The shapes have `rank` entries:
 * [n, c, ...] and [k, c / groups, ...]. It fails as gpunn_conv_output_shape does. */
gpunn_status verify_conv_dense(verify_conv_pass pass, gpunn_type type, bool channels_last, int rank,
                               const int64_t *input_shape, const int64_t *filter_shape,
                               const gpunn_conv_params *params, verify_conv_spec *spec);

/* The pass's operation, for gpunn_context_method: "conv", "conv_data_grad", ... */
const char *verify_conv_operation(verify_conv_pass pass);

/* A job with standard normal inputs, which the caller may overwrite on the host. */
gpunn_status verify_conv_create(gpunn_context *context, const verify_conv_spec *spec,
                                verify_job **job);

#endif
