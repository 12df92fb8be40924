/* The rules for a convolution's types, shapes and options. */
#include "conv/conv.h"

#include <stdckdint.h>
#include <string.h>

static gpunn_status check_option(const char *name, int axis, int64_t value, int least)
{
    if (value < least || value > INT32_MAX)
        return gn_invalid("%s[%d] is %lld, but it must be from %d to %d", name, axis,
                          (long long)value, least, INT32_MAX);
    return GPUNN_OK;
}

static gpunn_status output_length(const int64_t *option, int axis, const char *input_name,
                                  int64_t length, const char *filter_name, int64_t taps,
                                  int64_t *result)
{
    int64_t stride = option[GN_CONV_STRIDE + axis];
    int64_t dilation = option[GN_CONV_DILATION + axis];
    GN_TRY(check_option("stride", axis, stride, 1));
    GN_TRY(check_option("dilation", axis, dilation, 1));
    GN_TRY(check_option("pad", axis, option[GN_CONV_PAD + axis], 0));
    GN_TRY(check_option("pad_end", axis, option[GN_CONV_PAD_END + axis], 0));
    if (taps < 1 || taps > INT32_MAX)
        return gn_invalid("%s has %lld taps on axis %d, but it must have from 1 to %d", filter_name,
                          (long long)taps, axis + 2, INT32_MAX);

    int64_t padded = 0;
    int64_t span = dilation * (taps - 1) + 1;
    if (ckd_add(&padded, length, option[GN_CONV_PAD + axis] + option[GN_CONV_PAD_END + axis]))
        return gn_invalid("the padded length of %s overflows on axis %d", input_name, axis + 2);
    if (padded < span && length > 0)
        return gn_invalid("on axis %d, %s spans %lld with its dilation, but %s has only %lld with "
                          "its padding",
                          axis + 2, filter_name, (long long)span, input_name, (long long)padded);
    *result = padded < span ? 0 : (padded - span) / stride + 1;
    return GPUNN_OK;
}

gpunn_status gn_conv_output_shape(const int64_t *option, const char *input_name,
                                  const gpunn_tensor *input, const char *filter_name,
                                  const gpunn_tensor *filter, int64_t *shape)
{
    long long groups = option[GN_CONV_GROUPS];
    if (groups < 1)
        return gn_invalid("groups is %lld, but it must be at least 1", groups);
    if (input->shape[1] % groups != 0 || input->shape[1] / groups != filter->shape[1])
        return gn_invalid("%s has %lld channels, but %s takes %lld per group and groups is %lld",
                          input_name, (long long)input->shape[1], filter_name,
                          (long long)filter->shape[1], groups);
    if (filter->shape[0] % groups != 0)
        return gn_invalid("%s has %lld output channels, which %lld groups cannot share equally",
                          filter_name, (long long)filter->shape[0], groups);
    shape[0] = input->shape[0];
    shape[1] = filter->shape[0];
    for (int axis = 2; axis < input->rank; axis++)
        GN_TRY(output_length(option, axis - 2, input_name, input->shape[axis], filter_name,
                             filter->shape[axis], &shape[axis]));
    return GPUNN_OK;
}

static gpunn_status check_types(const gn_problem *problem)
{
    const char *const *names = problem->operation->operand_names;
    gpunn_type type = problem->operand[GN_CONV_SOURCE].type;
    if (gn_type_is_complex(type) || gn_type_is_integer(type))
        return gn_invalid("%s is %s, but a convolution takes f16, bf16, f32 or f64",
                          names[GN_CONV_SOURCE], gpunn_type_name(type));
    for (int index = 0; index < GN_MAX_OPERANDS; index++)
        if (gn_problem_has(problem, index) && problem->operand[index].type != type)
            return gn_invalid("%s is %s, but %s is %s; all tensors must have one type",
                              names[index], gpunn_type_name(problem->operand[index].type),
                              names[GN_CONV_SOURCE], gpunn_type_name(type));
    return GPUNN_OK;
}

static gpunn_status check_ranks(const gn_problem *problem)
{
    const char *const *names = problem->operation->operand_names;
    int rank = problem->operand[GN_CONV_SOURCE].rank;
    if (rank < 3 || rank > 2 + GN_CONV_AXES)
        return gn_invalid("%s has rank %d, but it must be 3, 4 or 5: the batch, the channels and "
                          "one to three spatial axes",
                          names[GN_CONV_SOURCE], rank);
    for (int index = GN_OUTPUT; index <= GN_CONV_SECOND; index++)
        if (problem->operand[index].rank != rank)
            return gn_invalid("%s has rank %d, but %s has rank %d", names[index],
                              problem->operand[index].rank, names[GN_CONV_SOURCE], rank);
    return GPUNN_OK;
}

static gpunn_status check_channel_vector(const gn_problem *problem, int index, int owner)
{
    const char *const *names = problem->operation->operand_names;
    const gpunn_tensor *vector = &problem->operand[index];
    int64_t channels = problem->operand[owner].shape[1];
    if (vector->rank != 1 || vector->shape[0] != channels)
        return gn_invalid(
            "%s has shape %s, but it must be [%lld], one entry for each channel of %s",
            names[index], gn_shape_print(vector->shape, vector->rank).text, (long long)channels,
            names[owner]);
    return GPUNN_OK;
}

static gpunn_status check_epilogue(const gn_problem *problem)
{
    const gpunn_tensor *result = &problem->operand[GN_OUTPUT];
    const gpunn_tensor *residual = &problem->operand[GN_CONV_RESIDUAL];
    gpunn_tensor spread;
    GN_TRY(gn_activation_check(&problem->option[GN_CONV_ACTIVATION]));
    if (gn_problem_has(problem, GN_CONV_BIAS))
        GN_TRY(check_channel_vector(problem, GN_CONV_BIAS, GN_OUTPUT));
    if (gn_problem_has(problem, GN_CONV_RESIDUAL) &&
        !gn_tensor_broadcast(residual, result, &spread))
        return gn_invalid("the residual has shape %s, which does not broadcast to %s's %s",
                          gn_shape_print(residual->shape, residual->rank).text,
                          problem->operation->operand_names[GN_OUTPUT],
                          gn_shape_print(result->shape, result->rank).text);
    return GPUNN_OK;
}

static gpunn_status refuse_epilogue(const gn_problem *problem)
{
    const char *given = NULL;
    if (gn_problem_has(problem, GN_CONV_BIAS))
        given = "a bias";
    else if (gn_problem_has(problem, GN_CONV_RESIDUAL))
        given = "a residual";
    else if (problem->option[GN_CONV_ACTIVATION] != GPUNN_IDENTITY)
        given = "an activation";
    if (given)
        return gn_invalid("params has %s, but %s takes none", given,
                          problem->operation->operand_names[GN_OUTPUT]);
    return GPUNN_OK;
}

gpunn_status gn_conv_validate(const gn_problem *problem)
{
    const char *const *names = problem->operation->operand_names;
    gn_conv_roles roles = gn_conv_roles_of(problem);
    const gpunn_tensor *input = &problem->operand[roles.input];
    const gpunn_tensor *filter = &problem->operand[roles.filter];
    const gpunn_tensor *output = &problem->operand[roles.output];
    int64_t shape[GPUNN_MAX_RANK];
    GN_TRY(check_types(problem));
    GN_TRY(check_ranks(problem));
    GN_TRY(gn_conv_output_shape(problem->option, names[roles.input], input, names[roles.filter],
                                filter, shape));
    if (memcmp(shape, output->shape, (size_t)output->rank * sizeof *shape) != 0)
        return gn_invalid("%s has shape %s, but %s %s and %s %s give %s with these parameters",
                          names[roles.output], gn_shape_print(output->shape, output->rank).text,
                          names[roles.input], gn_shape_print(input->shape, input->rank).text,
                          names[roles.filter], gn_shape_print(filter->shape, filter->rank).text,
                          gn_shape_print(shape, output->rank).text);
    return roles.pass == GN_CONV_FILTER_GRAD ? refuse_epilogue(problem) : check_epilogue(problem);
}

gpunn_status gn_conv_validate_bias_grad(const gn_problem *problem)
{
    int rank = problem->operand[GN_CONV_SOURCE].rank;
    GN_TRY(refuse_epilogue(problem));
    GN_TRY(check_types(problem));
    if (rank < 2 || rank > 2 + GN_CONV_AXES)
        return gn_invalid("the output gradient has rank %d, but it must be from 2 to 5", rank);
    return check_channel_vector(problem, GN_OUTPUT, GN_CONV_SOURCE);
}
