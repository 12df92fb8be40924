/* Turns a valid problem into the geometry that the methods work from. */
#include "conv/conv.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

static const gn_conv_axis unit_axis = {1, 1, 1, 1, 1, 0};

gn_conv_roles gn_conv_roles_of(const gn_problem *problem)
{
    if (problem->operation == &gn_conv_data_grad_operation)
        return (gn_conv_roles){GN_CONV_DATA_GRAD, GN_OUTPUT, GN_CONV_SECOND, GN_CONV_SOURCE};
    if (problem->operation == &gn_conv_filter_grad_operation)
        return (gn_conv_roles){GN_CONV_FILTER_GRAD, GN_CONV_SOURCE, GN_OUTPUT, GN_CONV_SECOND};
    return (gn_conv_roles){GN_CONV_FORWARD, GN_CONV_SOURCE, GN_CONV_SECOND, GN_OUTPUT};
}

double gn_conv_fixed_alpha(const gn_problem *problem)
{
    double alpha;
    memcpy(&alpha, &problem->option[GN_CONV_ALPHA], sizeof alpha);
    return alpha;
}

gpunn_tensor gn_conv_bias_tensor(const gn_problem *problem)
{
    const gpunn_tensor *given = &problem->operand[GN_CONV_BIAS];
    gpunn_tensor bias = {.type = given->type, .rank = problem->operand[GN_OUTPUT].rank};
    for (int axis = 0; axis < bias.rank; axis++)
        bias.shape[axis] = 1;
    bias.shape[1] = given->shape[0];
    bias.strides[1] = given->strides[0];
    return bias;
}

static int64_t product(int64_t a, int64_t b)
{
    const int64_t most = INT64_C(1) << 62;
    int64_t result = 0;
    return ckd_mul(&result, a, b) || result > most ? most : result;
}

size_t gn_conv_workspace_allowed(const gn_problem *problem)
{
    double bytes = 0;
    for (int index = GN_OUTPUT; index <= GN_CONV_SECOND; index++)
        bytes += (double)gn_tensor_count(&problem->operand[index]) *
                 (double)gpunn_type_size(problem->operand[index].type);
    return 1.5 * bytes < (double)problem->workspace_limit ? (size_t)(1.5 * bytes)
                                                          : problem->workspace_limit;
}

int64_t gn_conv_taps(const gn_conv *conv)
{
    return product(product(conv->axis[0].filter, conv->axis[1].filter), conv->axis[2].filter);
}

int64_t gn_conv_positions(const gn_conv *conv)
{
    return product(product(conv->batch, conv->axis[0].target),
                   product(conv->axis[1].target, conv->axis[2].target));
}

bool gn_conv_channels_last(const gn_conv *conv, const gn_conv_strides *strides)
{
    int64_t channel =
        llabs(strides->channel != 0 || conv->groups == 1 ? strides->channel : strides->group);
    int64_t space = llabs(strides->axis[GN_CONV_LAST]);
    return channel != 0 && (space == 0 || channel < space);
}

/* The strides of a tensor whose axis `grouped` holds the groups. An axis of length 1 gets 0. */
static gn_conv_strides strides_of(const gpunn_tensor *tensor, int grouped, int64_t groups)
{
    gn_conv_strides strides = {0};
    if (tensor->type == 0 || gn_tensor_count(tensor) == 0)
        return strides;
    int64_t length[2] = {tensor->shape[0], tensor->shape[1]};
    length[grouped] /= groups;
    strides.group = groups > 1 ? length[grouped] * tensor->strides[grouped] : 0;
    strides.outer = length[0] > 1 ? tensor->strides[0] : 0;
    strides.channel = length[1] > 1 ? tensor->strides[1] : 0;
    for (int axis = 2; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > 1)
            strides.axis[GN_CONV_AXES - tensor->rank + axis] = tensor->strides[axis];
    return strides;
}

static bool is_pointwise(const gn_conv_axis *axis)
{
    return axis->filter == 1 && axis->stride == 1 && axis->pad == 0 && axis->source == axis->target;
}

static bool is_unit(const gn_conv_axis *axis)
{
    return is_pointwise(axis) && axis->target == 1;
}

/* Moves the axes before `index` one place inward, over it. */
static void drop_axis(gn_conv *conv, int index)
{
    gn_conv_strides *all[] = {&conv->source, &conv->filter, &conv->target, &conv->residual};
    for (; index >= 0; index--) {
        conv->axis[index] = index > 0 ? conv->axis[index - 1] : unit_axis;
        for (size_t i = 0; i < GN_COUNT(all); i++)
            all[i]->axis[index] = index > 0 ? all[i]->axis[index - 1] : 0;
    }
}

static bool joins_outer(const gn_conv *conv, int inner)
{
    const gn_conv_strides *all[] = {&conv->source, &conv->target, &conv->residual};
    bool joins = is_pointwise(&conv->axis[inner]) && is_pointwise(&conv->axis[inner - 1]);
    for (size_t i = 0; joins && i < GN_COUNT(all); i++)
        joins = all[i]->axis[inner - 1] == all[i]->axis[inner] * conv->axis[inner].target;
    return joins;
}

static void simplify(gn_conv *conv)
{
    for (int index = 1; index < GN_CONV_AXES; index++) {
        gn_conv_axis *axis = &conv->axis[index];
        if (is_unit(axis)) {
            drop_axis(conv, index);
        } else if (joins_outer(conv, index)) {
            axis->source = axis->target = product(axis->target, conv->axis[index - 1].target);
            drop_axis(conv, index - 1);
        }
    }
}

static gn_conv start_from(const gpunn_tensor *target, gn_conv_pass pass, int64_t groups)
{
    gn_conv conv = {
        .pass = pass,
        .batch = target->shape[0],
        .groups = groups,
        .target_channels = target->shape[1] / groups,
        .axis = {unit_axis, unit_axis, unit_axis},
        .target = strides_of(target, 1, groups),
    };
    for (int axis = 2; axis < target->rank; axis++) {
        gn_conv_axis *to = &conv.axis[GN_CONV_AXES - target->rank + axis];
        to->source = to->target = target->shape[axis];
    }
    return conv;
}

gn_conv gn_conv_describe(const gn_problem *problem)
{
    gn_conv_roles roles = gn_conv_roles_of(problem);
    const gpunn_tensor *source = &problem->operand[GN_CONV_SOURCE];
    const gpunn_tensor *filter = &problem->operand[roles.filter];
    const gpunn_tensor *target =
        &problem->operand[roles.pass == GN_CONV_FILTER_GRAD ? GN_CONV_SECOND : GN_OUTPUT];
    int64_t groups = problem->option[GN_CONV_GROUPS];

    gn_conv conv = start_from(target, roles.pass, groups);
    conv.activation = gn_activation_load(&problem->option[GN_CONV_ACTIVATION]);
    conv.source_channels = source->shape[1] / groups;
    conv.source = strides_of(source, 1, groups);
    conv.filter = strides_of(filter, 0, groups);
    if (roles.pass == GN_CONV_DATA_GRAD) {
        int64_t outer = conv.filter.outer;
        conv.filter.outer = conv.filter.channel;
        conv.filter.channel = outer;
    }
    for (int axis = 0; axis < source->rank - 2; axis++) {
        gn_conv_axis *to = &conv.axis[GN_CONV_AXES + 2 - source->rank + axis];
        to->source = source->shape[axis + 2];
        to->filter = filter->shape[axis + 2];
        to->stride = problem->option[GN_CONV_STRIDE + axis];
        to->dilation = to->filter > 1 ? problem->option[GN_CONV_DILATION + axis] : 1;
        to->pad = problem->option[GN_CONV_PAD + axis];
    }

    gpunn_tensor bias = gn_conv_bias_tensor(problem);
    gpunn_tensor residual = {0};
    if (gn_problem_has(problem, GN_CONV_RESIDUAL))
        gn_tensor_broadcast(&problem->operand[GN_CONV_RESIDUAL], target, &residual);
    conv.bias = strides_of(&bias, 1, groups);
    conv.residual = strides_of(&residual, 1, groups);

    bool nothing_to_sum = gn_conv_fixed_alpha(problem) == 0 || gn_tensor_count(source) == 0;
    if (nothing_to_sum && roles.pass == GN_CONV_FILTER_GRAD)
        conv.batch = 0;
    else if (nothing_to_sum)
        conv.source_channels = 0;
    simplify(&conv);
    return conv;
}

gn_conv gn_conv_describe_bias_grad(const gn_problem *problem)
{
    const gpunn_tensor *gradient = &problem->operand[GN_CONV_SOURCE];
    gn_conv conv = start_from(gradient, GN_CONV_FILTER_GRAD, gradient->shape[1]);
    conv.source_channels = 1;
    conv.filter.group = problem->operand[GN_OUTPUT].strides[0];
    if (gn_conv_fixed_alpha(problem) == 0 || gn_tensor_count(gradient) == 0)
        conv.batch = 0;
    simplify(&conv);
    return conv;
}
