/* The public convolution calls, and the table of their methods. */
#include "conv/conv.h"

#include "conv/depthwise/methods.h"
#include "conv/thin/methods.h"

#include <string.h>

static const gn_method *const methods[] = {
    &gn_conv_im2col,    /* CPU */
    &gn_conv_direct,    /* CPU */
    &gn_conv_slices,    /* batches too large for the next ones */
    &gn_conv_patches,   /* patch embeddings */
    &gn_conv_toeplitz,  /* thin layers and large filters, on tensor cores */
    &gn_conv_slide,     /* the same without */
    &gn_conv_pointwise, /* one tap */
    &gn_conv_dense,     /* many channels */
    &gn_conv_groups,    /* narrow groups */
    &gn_conv_planes,    /* depthwise, channels first */
    &gn_conv_strips,    /* depthwise, channels last */
    &gn_conv_narrow,    /* few channels, in any geometry */
    &gn_conv_cudnn,     /* the rest */
    &gn_conv_portable,  /* everything */
    &gn_conv_cudnn_any, /* the benchmark's peer */
    NULL,
};

static const gn_method *const bias_grad_methods[] = {
    &gn_conv_bias_grad_cpu,
    &gn_conv_bias_grad_cuda,
    NULL,
};

const gn_operation gn_conv_operation = {
    .name = "conv",
    .call = "gpunn_conv",
    .operand_names = {"the output", "the input", "the filter", "the bias", "the residual"},
    .required = 3,
    .validate = gn_conv_validate,
    .methods = methods,
};

const gn_operation gn_conv_data_grad_operation = {
    .name = "conv_data_grad",
    .call = "gpunn_conv_data_grad",
    .operand_names = {"the input gradient", "the output gradient", "the filter", "the bias",
                      "the residual"},
    .required = 3,
    .validate = gn_conv_validate,
    .methods = methods,
};

const gn_operation gn_conv_filter_grad_operation = {
    .name = "conv_filter_grad",
    .call = "gpunn_conv_filter_grad",
    .operand_names = {"the filter gradient", "the input", "the output gradient", "the bias",
                      "the residual"},
    .required = 3,
    .validate = gn_conv_validate,
    .methods = methods,
};

const gn_operation gn_conv_bias_grad_operation = {
    .name = "conv_bias_grad",
    .call = "gpunn_conv_bias_grad",
    .operand_names = {"the bias gradient", "the output gradient", "", "the bias", "the residual"},
    .required = 2,
    .validate = gn_conv_validate_bias_grad,
    .methods = bias_grad_methods,
};

static gpunn_status read_params(const gpunn_conv_params *given, gpunn_conv_params *params)
{
    *params = (gpunn_conv_params)GPUNN_CONV_INIT;
    return gn_params_read(given, offsetof(gpunn_conv_params, slope), "GPUNN_CONV_INIT", params,
                          sizeof *params);
}

static void set_geometry(const gpunn_conv_params *params, int rank, int64_t *option)
{
    for (int axis = 0; axis < GN_CONV_AXES && axis + 2 < rank; axis++) {
        bool symmetric = params->pad_end[axis] == GPUNN_PAD_SYMMETRIC;
        option[GN_CONV_STRIDE + axis] = params->stride[axis];
        option[GN_CONV_DILATION + axis] = params->dilation[axis];
        option[GN_CONV_PAD + axis] = params->pad[axis];
        option[GN_CONV_PAD_END + axis] = symmetric ? params->pad[axis] : params->pad_end[axis];
    }
    option[GN_CONV_GROUPS] = params->groups;
}

static gpunn_status call(gpunn_context *context, const gn_operation *operation,
                         const gpunn_conv_params *given, const gpunn_tensor *source,
                         const gpunn_tensor *second, const gpunn_tensor *result)
{
    gpunn_conv_params params;
    GN_TRY(gn_finish(operation->call, read_params(given, &params)));
    gn_request request = {
        .operation = operation,
        .operand = {result, source, second, params.bias, params.residual},
        .alpha = {params.alpha},
        .beta = {params.beta},
    };
    gn_activation_store(
        (gn_activation){params.activation, params.residual_last && params.residual, params.slope},
        &request.option[GN_CONV_ACTIVATION]);
    if (source && second)
        set_geometry(&params, source->rank, request.option);
    bool fixed = params.alpha == 0 || (second && second->type == GPUNN_F16);
    double alpha = fixed ? params.alpha : 1;
    memcpy(&request.option[GN_CONV_ALPHA], &alpha, sizeof alpha);
    return gn_call(context, &request);
}

gpunn_status gpunn_conv(gpunn_context *context, const gpunn_conv_params *params,
                        const gpunn_tensor *input, const gpunn_tensor *filter,
                        const gpunn_tensor *output)
{
    return call(context, &gn_conv_operation, params, input, filter, output);
}

gpunn_status gpunn_conv_data_grad(gpunn_context *context, const gpunn_conv_params *params,
                                  const gpunn_tensor *output_grad, const gpunn_tensor *filter,
                                  const gpunn_tensor *input_grad)
{
    return call(context, &gn_conv_data_grad_operation, params, output_grad, filter, input_grad);
}

gpunn_status gpunn_conv_filter_grad(gpunn_context *context, const gpunn_conv_params *params,
                                    const gpunn_tensor *input, const gpunn_tensor *output_grad,
                                    const gpunn_tensor *filter_grad)
{
    return call(context, &gn_conv_filter_grad_operation, params, input, output_grad, filter_grad);
}

gpunn_status gpunn_conv_bias_grad(gpunn_context *context, const gpunn_conv_params *params,
                                  const gpunn_tensor *output_grad, const gpunn_tensor *bias_grad)
{
    return call(context, &gn_conv_bias_grad_operation, params, output_grad, NULL, bias_grad);
}

static gpunn_status read_shape(const int64_t *shape, int rank, const char *name,
                               gpunn_tensor *tensor)
{
    if (!shape)
        return gn_invalid("%s's shape is NULL", name);
    *tensor = (gpunn_tensor){.type = GPUNN_F16, .rank = rank};
    memcpy(tensor->shape, shape, (size_t)rank * sizeof *shape);
    return gn_tensor_check(tensor, name);
}

static gpunn_status find_output_shape(const gpunn_conv_params *given, int rank,
                                      const int64_t *input_shape, const int64_t *filter_shape,
                                      int64_t *output_shape)
{
    gpunn_conv_params params;
    gpunn_tensor input;
    gpunn_tensor filter;
    int64_t option[GN_MAX_OPTIONS] = {0};
    int64_t shape[GPUNN_MAX_RANK];
    if (rank < 3 || rank > 2 + GN_CONV_AXES)
        return gn_invalid("the rank is %d, but it must be 3, 4 or 5", rank);
    if (!output_shape)
        return gn_invalid("the output's shape is NULL");
    GN_TRY(read_params(given, &params));
    GN_TRY(read_shape(input_shape, rank, "the input", &input));
    GN_TRY(read_shape(filter_shape, rank, "the filter", &filter));
    set_geometry(&params, rank, option);
    GN_TRY(gn_conv_output_shape(option, "the input", &input, "the filter", &filter, shape));
    memcpy(output_shape, shape, (size_t)rank * sizeof *shape);
    return GPUNN_OK;
}

gpunn_status gpunn_conv_output_shape(const gpunn_conv_params *params, int rank,
                                     const int64_t *input_shape, const int64_t *filter_shape,
                                     int64_t *output_shape)
{
    return gn_finish("gpunn_conv_output_shape",
                     find_output_shape(params, rank, input_shape, filter_shape, output_shape));
}
