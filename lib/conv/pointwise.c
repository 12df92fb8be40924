/* A convolution with one tap, no stride and no padding is a matrix product. */
#include "conv/conv.h"
#include "gemm/gemm.h"
#include "layers/activation.h"

#include <stdio.h>

typedef struct pointwise_state {
    gn_plan *product;
    int operand[GN_GEMM_OPERANDS]; /* the convolution's, for each of the product's */
} pointwise_state;

/* Whether image follows image as position follows position, in every tensor. */
static bool joins_images(const gn_conv *conv)
{
    const gn_conv_strides *all[] = {&conv->source, &conv->target, &conv->residual};
    int64_t length = conv->axis[GN_CONV_LAST].target;
    bool joins = true;
    for (size_t i = 0; i < GN_COUNT(all); i++)
        joins &= all[i]->outer == all[i]->axis[GN_CONV_LAST] * length;
    return joins || conv->batch == 1 || length == 1;
}

static const char *objection(const gn_problem *problem, const gn_conv *conv)
{
    for (int index = 0; index < GN_CONV_AXES; index++) {
        const gn_conv_axis *axis = &conv->axis[index];
        if (axis->filter != 1 || axis->stride != 1 || axis->pad != 0 ||
            axis->source != axis->target || (index < GN_CONV_LAST && axis->target != 1))
            return "it is not one product over evenly spaced positions";
    }
    if (conv->batch == 0 || conv->source_channels == 0)
        return "there is nothing to sum";
    if (conv->pass == GN_CONV_FILTER_GRAD && !joins_images(conv))
        return "its sums run over images that are apart";
    if (gn_problem_has(problem, GN_CONV_RESIDUAL) &&
        (gn_problem_has(problem, GN_CONV_BIAS) || conv->activation.residual_last))
        return "a product adds only one tensor, before its activation";
    return NULL;
}

/* [groups, images, positions, channels], with one image if they join. */
static gpunn_tensor by_position(const gn_conv *conv, const gn_conv_strides *strides,
                                int64_t channels, gpunn_tensor tensor)
{
    int64_t length = conv->axis[GN_CONV_LAST].target;
    bool joins = joins_images(conv);
    return (gpunn_tensor){
        tensor.data,
        tensor.type,
        4,
        {conv->groups, joins ? 1 : conv->batch, joins ? conv->batch * length : length, channels},
        {strides->group, strides->outer, length > 1 ? strides->axis[GN_CONV_LAST] : strides->outer,
         strides->channel}};
}

static gpunn_status plan_pointwise(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_conv conv = gn_conv_describe(problem);
    const char *reason = objection(problem, &conv);
    if (reason)
        return gn_decline("%s", reason);

    bool of_filter = conv.pass == GN_CONV_FILTER_GRAD;
    bool has_residual = gn_problem_has(problem, GN_CONV_RESIDUAL);
    pointwise_state *state = plan->state;
    *state = (pointwise_state){
        .operand = {[GN_GEMM_C] = GN_OUTPUT,
                    [GN_GEMM_A] = GN_CONV_SOURCE,
                    [GN_GEMM_B] = GN_CONV_SECOND,
                    [GN_GEMM_BIAS] = has_residual ? GN_CONV_RESIDUAL : GN_CONV_BIAS}};
    gpunn_tensor source = by_position(&conv, &conv.source, conv.source_channels,
                                      gn_problem_operand(problem, GN_CONV_SOURCE));
    gpunn_tensor target =
        by_position(&conv, &conv.target, conv.target_channels,
                    gn_problem_operand(problem, of_filter ? GN_CONV_SECOND : GN_OUTPUT));
    gpunn_tensor added =
        by_position(&conv, has_residual ? &conv.residual : &conv.bias, conv.target_channels,
                    gn_problem_operand(problem, state->operand[GN_GEMM_BIAS]));
    gpunn_tensor filter = {gn_problem_operand(problem, of_filter ? GN_OUTPUT : GN_CONV_SECOND).data,
                           source.type,
                           4,
                           {conv.groups, 1, conv.source_channels, conv.target_channels},
                           {conv.filter.group, 0, conv.filter.channel, conv.filter.outer}};
    if (of_filter)
        source = gpunn_tensor_transpose(source, 2, 3);

    gn_request request = {
        .operation = &gn_gemm_operation,
        .operand = {of_filter ? &filter : &target, &source, of_filter ? &target : &filter,
                    added.type ? &added : NULL},
        .alpha = {problem->unscaled ? 1 : 2},
        .beta = {problem->reads_output},
    };
    gn_activation_store(conv.activation, &request.option[GN_GEMM_ACTIVATION]);
    GN_TRY(gn_plan_child(context, plan, problem, &request, gn_conv_workspace_allowed(problem),
                         &state->product));
    plan->workspace = state->product->workspace;
    for (int factor = 0; factor < GN_FACTORS; factor++) {
        gn_form form = state->product->form[factor];
        plan->form[factor] =
            (gn_form){form.bytes, form.key ^ (uintptr_t)state->product->method ^
                                      (uint64_t)(conv.groups << 2 | conv.pass) << 32};
    }
    snprintf(plan->detail, sizeof plan->detail, "by %s", state->product->method->name);
    return GPUNN_OK;
}

static gpunn_status run_pointwise(gpunn_context *context, const gn_plan *plan,
                                  const gn_arguments *arguments)
{
    const pointwise_state *state = plan->state;
    gn_arguments product = *arguments;
    for (int index = 0; index < GN_GEMM_OPERANDS; index++)
        product.data[index] = arguments->data[state->operand[index]];
    return gn_plan_run(context, state->product, &product);
}

const gn_method gn_conv_pointwise = {
    .name = "pointwise",
    .device = GN_CUDA,
    .library = GN_LIBRARY_CUBLAS,
    .experimental = true,
    .state_size = sizeof(pointwise_state),
    .preferred = gn_conv_prefers_pointwise,
    .plan = plan_pointwise,
    .run = run_pointwise,
};
