/* The results of convolutions and of the other layers of a network. */
#include "dynamic/results.h"

#include <stdckdint.h>

static gpunn_status read_factors(const gn_dynamic *dynamic, gpunn_tensor *image,
                                 gpunn_tensor *filter)
{
    GN_TRY(gn_result_input(dynamic, 0, 3, image));
    GN_TRY(gn_result_input(dynamic, 1, 3, filter));
    if (image->rank != filter->rank || image->rank > 2 + GPUNN_CONV_MAX_AXES)
        return gn_invalid("%s has rank %d and %s has rank %d, but they must have one rank, 3 to 5",
                          dynamic->call->tensors[0], image->rank, dynamic->call->tensors[1],
                          filter->rank);
    return GPUNN_OK;
}

gpunn_status gn_conv_result(gn_dynamic *dynamic)
{
    gpunn_tensor input, filter;
    GN_TRY(read_factors(dynamic, &input, &filter));
    gpunn_tensor model = input;
    GN_TRY(gpunn_conv_output_shape(&dynamic->params.conv, input.rank, input.shape, filter.shape,
                                   model.shape));
    gn_result_like(dynamic->tensor[2], &model, gn_has_channels_last(&filter) ? &filter : &input);
    return GPUNN_OK;
}

/* The shortest input that gives this output, plus output_padding: a transposed convolution's. */
static gpunn_status transposed_shape(const gn_dynamic *dynamic, const gpunn_tensor *filter,
                                     gpunn_tensor *model)
{
    const gpunn_conv_params *params = &dynamic->params.conv;
    bool overflows = ckd_mul(&model->shape[1], filter->shape[1], GN_MAX(params->groups, 1));
    for (int i = 0; i < model->rank - 2; i++) {
        int64_t *length = &model->shape[2 + i];
        int64_t end =
            params->pad_end[i] == GPUNN_PAD_SYMMETRIC ? params->pad[i] : params->pad_end[i];
        int64_t span;
        overflows |= ckd_mul(length, *length - 1, params->stride[i]) ||
                     ckd_mul(&span, filter->shape[2 + i] - 1, params->dilation[i]) ||
                     ckd_add(length, *length, span) || ckd_add(length, *length, 1) ||
                     ckd_add(length, *length, dynamic->output_padding[i]) ||
                     ckd_sub(length, *length, params->pad[i]) || ckd_sub(length, *length, end);
    }
    return overflows ? gn_invalid("the shape of input_grad overflows") : GPUNN_OK;
}

gpunn_status gn_conv_data_grad_result(gn_dynamic *dynamic)
{
    gpunn_tensor model, filter;
    GN_TRY(read_factors(dynamic, &model, &filter));
    GN_TRY(dynamic->shape.count < 0 ? transposed_shape(dynamic, &filter, &model)
                                    : gn_result_shape(dynamic, &model));
    gn_result_like(dynamic->tensor[2], &model, dynamic->tensor[0]);
    return GPUNN_OK;
}

gpunn_status gn_conv_filter_grad_result(gn_dynamic *dynamic)
{
    gpunn_tensor model;
    GN_TRY(gn_result_input(dynamic, 0, 0, &model));
    GN_TRY(gn_result_shape(dynamic, &model));
    gn_result_like(dynamic->tensor[2], &model, dynamic->tensor[0]);
    return GPUNN_OK;
}

/* `count` axes of the input, from `first` on. */
static gpunn_tensor part_of(const gpunn_tensor *input, int first, int count, gpunn_type type)
{
    return gpunn_tensor_dense(NULL, type, count, input->shape + first);
}

gpunn_status gn_conv_bias_grad_result(gn_dynamic *dynamic)
{
    gpunn_tensor grad;
    GN_TRY(gn_result_input(dynamic, 0, 2, &grad));
    gpunn_tensor model = part_of(&grad, 1, 1, grad.type);
    gn_result_dense(dynamic->tensor[1], &model);
    return GPUNN_OK;
}

gpunn_status gn_cross_entropy_results(gn_dynamic *dynamic)
{
    gpunn_tensor logits, loss;
    GN_TRY(gn_result_input(dynamic, 0, 1, &logits));
    GN_TRY(gn_result_input(dynamic, 1, 0, &loss));
    loss.type = logits.type;
    gn_result_dense(dynamic->tensor[2], &loss);
    gn_result_like(dynamic->tensor[3], &logits, &logits);
    return GPUNN_OK;
}

/* The type of a normalisation's statistics. */
static gpunn_type wide_type(const gn_dynamic *dynamic)
{
    const gpunn_norm_params *params = &dynamic->params.norm;
    const gpunn_tensor *given[] = {dynamic->tensor[0], params->scale,
                                   params->bias,       params->running_mean,
                                   params->residual,   params->running_variance};
    for (size_t i = 0; i < GN_COUNT(given); i++)
        if (given[i] && given[i]->type == GPUNN_F64)
            return GPUNN_F64;
    return GPUNN_F32;
}

static gpunn_status norm_results(const gn_dynamic *dynamic, gpunn_tensor statistic)
{
    gn_result_dense(dynamic->params.norm.mean, &statistic);
    gn_result_dense(dynamic->params.norm.variance, &statistic);
    gn_result_like(dynamic->tensor[1], dynamic->tensor[0], dynamic->tensor[0]);
    return GPUNN_OK;
}

gpunn_status gn_batch_norm_results(gn_dynamic *dynamic)
{
    gpunn_tensor input;
    GN_TRY(gn_result_input(dynamic, 0, 2, &input));
    return norm_results(dynamic, part_of(&input, 1, 1, wide_type(dynamic)));
}

gpunn_status gn_layer_norm_results(gn_dynamic *dynamic)
{
    gpunn_tensor input;
    int axes = GN_MAX(dynamic->params.norm.axes, 0);
    GN_TRY(gn_result_input(dynamic, 0, axes, &input));
    return norm_results(dynamic, part_of(&input, 0, input.rank - axes, wide_type(dynamic)));
}

gpunn_status gn_group_norm_results(gn_dynamic *dynamic)
{
    gpunn_tensor input;
    GN_TRY(gn_result_input(dynamic, 0, 2, &input));
    input.shape[1] = GN_MAX(0, GN_MIN(dynamic->params.norm.groups, input.shape[1]));
    return norm_results(dynamic, part_of(&input, 0, 2, wide_type(dynamic)));
}

/* The scale and the bias have `count` axes of the input, from `first` on. */
static gpunn_status norm_grad_results(const gn_dynamic *dynamic, int first, int count)
{
    const gpunn_tensor *input = dynamic->tensor[0];
    const gpunn_tensor *scale = dynamic->params.norm.scale;
    gpunn_tensor model = part_of(input, first, count, scale ? scale->type : input->type);
    gn_result_like(dynamic->tensor[2], input, input);
    gn_result_dense(dynamic->tensor[3], &model);
    gn_result_dense(dynamic->tensor[4], &model);
    gn_result_like(dynamic->tensor[5], input, input);
    return GPUNN_OK;
}

gpunn_status gn_norm_grad_results(gn_dynamic *dynamic)
{
    gpunn_tensor input;
    GN_TRY(gn_result_input(dynamic, 0, 2, &input));
    return norm_grad_results(dynamic, 1, 1);
}

gpunn_status gn_layer_norm_grad_results(gn_dynamic *dynamic)
{
    gpunn_tensor input;
    int axes = GN_MAX(dynamic->params.norm.axes, 0);
    GN_TRY(gn_result_input(dynamic, 0, axes, &input));
    return norm_grad_results(dynamic, input.rank - axes, axes);
}

gpunn_status gn_pool_results(gn_dynamic *dynamic)
{
    gpunn_tensor input;
    GN_TRY(gn_result_input(dynamic, 0, 0, &input));
    gpunn_tensor model = input;
    GN_TRY(gpunn_pool_output_shape(&dynamic->params.pool, input.rank, input.shape, model.shape));
    gn_result_like(dynamic->tensor[1], &model, &input);
    model.type = GPUNN_I32;
    gn_result_like(dynamic->params.pool.choices, &model, &input);
    return GPUNN_OK;
}

gpunn_status gn_pool_grad_result(gn_dynamic *dynamic)
{
    int index = dynamic->tensor[0] ? 0 : 1;
    gpunn_tensor model;
    GN_TRY(gn_result_input(dynamic, index, 0, &model));
    if (index == 1)
        GN_TRY(gn_result_shape(dynamic, &model));
    gn_result_like(dynamic->tensor[2], &model, dynamic->tensor[index]);
    return GPUNN_OK;
}

gpunn_status gn_resampled_result(gn_dynamic *dynamic)
{
    const gn_integers *lengths = &dynamic->lengths;
    gpunn_tensor model;
    GN_TRY(gn_result_input(dynamic, 0, 3, &model));
    if (lengths->count != 1 && lengths->count != model.rank - 2)
        return gn_invalid("there are %d lengths for %d spatial axes", GN_MAX(lengths->count, 0),
                          model.rank - 2);
    for (int axis = 2; axis < model.rank; axis++)
        model.shape[axis] = lengths->values[lengths->count == 1 ? 0 : axis - 2];
    gn_result_like(dynamic->tensor[1], &model, dynamic->tensor[0]);
    return GPUNN_OK;
}
