/* The public calls of the normalisations, and their rules. */
#include "layers/norm.h"

#include "layers/layers.h"
#include "layers/sweep/sweep.h"

#include <gpunn/layers.h>

#include <inttypes.h>
#include <math.h>

#define SET(operand) (1U << GN_NORM_##operand)

static gpunn_status check_options(const gn_problem *problem)
{
    const gpunn_tensor *input = &problem->operand[GN_NORM_INPUT];
    int64_t kind = problem->option[GN_NORM_KIND];
    int64_t count = problem->option[GN_NORM_COUNT];
    int64_t statistics = problem->option[GN_NORM_STATISTICS];
    GN_TRY(gn_activation_check(problem->option));
    if (statistics < GPUNN_STATISTICS_COMPUTED || statistics > GPUNN_STATISTICS_SHARED)
        return gn_invalid("statistics is %" PRId64 ", which is no gpunn_statistics", statistics);
    if (statistics == GPUNN_STATISTICS_SHARED && kind != GN_BATCH_NORM)
        return gn_invalid("the statistics are SHARED, which is only for batch normalisation");
    GN_TRY(gn_layer_check_rank(problem, GN_NORM_INPUT, kind == GN_LAYER_NORM ? 1 : 2,
                               GPUNN_MAX_RANK - (kind == GN_GROUP_NORM ? 2 : 0)));
    if (kind == GN_LAYER_NORM && (count < 1 || count > input->rank))
        return gn_invalid("axes is %" PRId64 ", but must be from 1 to the input's %d", count,
                          input->rank);
    if (kind == GN_GROUP_NORM && (count < 1 || input->shape[1] % count != 0))
        return gn_invalid("groups is %" PRId64 ", which does not divide the input's %" PRId64
                          " channels",
                          count, input->shape[1]);
    return GPUNN_OK;
}

/* The three arguments are sets of operands, by the shape that they must have. */
static gpunn_status check_shapes(const gn_problem *problem, unsigned images, unsigned statistics,
                                 unsigned parameters)
{
    const gpunn_tensor *input = &problem->operand[GN_NORM_INPUT];
    int64_t count = problem->option[GN_NORM_COUNT];
    gpunn_tensor statistic = {.rank = 1, .shape = {input->shape[1]}};
    const int64_t *parameter = &input->shape[1];
    int parameter_rank = 1;
    if (problem->option[GN_NORM_KIND] == GN_GROUP_NORM) {
        statistic = (gpunn_tensor){.rank = 2, .shape = {input->shape[0], count}};
    } else if (problem->option[GN_NORM_KIND] == GN_LAYER_NORM) {
        statistic = *input;
        statistic.rank -= parameter_rank = (int)count;
        parameter = &input->shape[statistic.rank];
    }
    images |= problem->option[GN_NORM_NO_OUTPUT] ? 0 : 1U << GN_OUTPUT;
    GN_TRY(gn_layer_check_alike(problem, images | SET(RESIDUAL), GN_NORM_INPUT));
    for (int index = 0; index < problem->operand_count; index++) {
        if ((statistics | SET(MEAN) | SET(VARIANCE)) >> index & 1)
            GN_TRY(
                gn_layer_check_shape(problem, index, statistic.rank, statistic.shape, "the input"));
        if ((parameters | SET(SCALE) | SET(BIAS)) >> index & 1)
            GN_TRY(gn_layer_check_shape(problem, index, parameter_rank, parameter, "the input"));
    }
    return gn_layer_check_operands(problem, 0);
}

static gpunn_status require(const gn_problem *problem, int first, int second, const char *reason)
{
    int missing = gn_problem_has(problem, first) ? second : first;
    if (gn_problem_has(problem, missing))
        return GPUNN_OK;
    return gn_invalid("%s is NULL, but %s", problem->operation->operand_names[missing], reason);
}

static gpunn_status validate_forward(const gn_problem *problem)
{
    const char *const *names = problem->operation->operand_names;
    GN_TRY(check_options(problem));
    if (problem->option[GN_NORM_STATISTICS] != GPUNN_STATISTICS_COMPUTED)
        GN_TRY(require(problem, GN_NORM_MEAN, GN_NORM_VARIANCE, "the statistics are not computed"));

    gpunn_type least = GPUNN_F32;
    for (int index = 0; index < problem->operand_count; index++)
        least = problem->operand[index].type == GPUNN_F64 ? GPUNN_F64 : least;
    for (int index = GN_NORM_NEW_MEAN; index <= GN_NORM_NEW_VARIANCE; index++)
        if (gn_problem_has(problem, index) && problem->operand[index].type != least)
            return gn_invalid("%s is %s, but here computed statistics are %s", names[index],
                              gpunn_type_name(problem->operand[index].type),
                              gpunn_type_name(least));
    for (int index = GN_NORM_RUNNING_MEAN; index <= GN_NORM_RUNNING_VARIANCE; index++)
        if (gn_problem_has(problem, index) && problem->option[GN_NORM_KIND] != GN_BATCH_NORM)
            return gn_invalid("%s is given, but only batch normalisation keeps one", names[index]);
    return check_shapes(
        problem, 0, SET(NEW_MEAN) | SET(NEW_VARIANCE) | SET(RUNNING_MEAN) | SET(RUNNING_VARIANCE),
        0);
}

static gpunn_status validate_backward(const gn_problem *problem)
{
    GN_TRY(check_options(problem));
    GN_TRY(require(problem, GN_NORM_MEAN, GN_NORM_VARIANCE, "a gradient needs the statistics"));
    GN_TRY(require(problem, GN_NORM_INPUT, GN_NORM_OUTPUT_GRAD, "a gradient needs it"));
    if (problem->option[GN_NORM_STATISTICS] == GPUNN_STATISTICS_SHARED)
        GN_TRY(require(problem, GN_NORM_SCALE_GRAD, GN_NORM_BIAS_GRAD,
                       "it is read when the statistics are SHARED"));
    if (problem->option[GN_NORM_NO_OUTPUT] && gn_problem_has(problem, GN_NORM_RESIDUAL_GRAD))
        return gn_invalid("input_grad is NULL, but residual_grad needs it");
    return check_shapes(problem, SET(OUTPUT_GRAD) | SET(RESIDUAL_GRAD), 0,
                        SET(SCALE_GRAD) | SET(BIAS_GRAD));
}

#define COMMON_NAMES                                                                               \
    "the input", "the scale", "the bias", "the residual", "the mean", "the variance"

#define FORWARD(word)                                                                              \
    {{GN_LAYER(word),                                                                              \
      .operand_names = {"the output", COMMON_NAMES, "the mean", "the variance",                    \
                        "the running mean", "the running variance"},                               \
      .required = 2,                                                                               \
      .also_writes =                                                                               \
          SET(NEW_MEAN) | SET(NEW_VARIANCE) | SET(RUNNING_MEAN) | SET(RUNNING_VARIANCE),           \
      .may_be_in_place = SET(INPUT) | SET(RESIDUAL), .validate = validate_forward},                \
     gn_norm_compose}

#define BACKWARD(word)                                                                             \
    {{GN_LAYER(word),                                                                              \
      .operand_names = {"input_grad", COMMON_NAMES, "output_grad", "residual_grad", "bias_grad",   \
                        "scale_grad"},                                                             \
      .required = 2, .also_writes = SET(RESIDUAL_GRAD) | SET(BIAS_GRAD) | SET(SCALE_GRAD),         \
      .may_be_in_place = SET(INPUT) | SET(OUTPUT_GRAD), .validate = validate_backward},            \
     gn_norm_compose_grad}

const gn_layer gn_norm_layers[] = {FORWARD(batch_norm), FORWARD(layer_norm), FORWARD(group_norm)};
const gn_layer gn_norm_grad_layers[] = {BACKWARD(batch_norm_grad), BACKWARD(layer_norm_grad),
                                        BACKWARD(group_norm_grad)};

/* `request` holds the call's own tensors. */
static gpunn_status call(gpunn_context *context, int kind, bool backward,
                         const gpunn_norm_params *given, gn_request *request)
{
    static const gpunn_tensor no_output = {.type = GPUNN_F32, .rank = 1};
    request->operation = &(backward ? gn_norm_grad_layers : gn_norm_layers)[kind].operation;
    const char *name = request->operation->call;
    gpunn_norm_params p = GPUNN_NORM_INIT;
    GN_LAYER_PARAMS(name, given, GPUNN_NORM_INIT, p);
    if (!(p.epsilon >= 0 && isfinite(p.epsilon)))
        return gn_finish(
            name, gn_invalid("epsilon is %g, but must be finite and not negative", p.epsilon));
    if (!(p.momentum >= 0 && p.momentum <= 1))
        return gn_finish(name,
                         gn_invalid("the momentum is %g, but must be from 0 to 1", p.momentum));

    const gpunn_tensor **operand = request->operand;
    bool computes = !backward && p.statistics == GPUNN_STATISTICS_COMPUTED;
    operand[GN_NORM_SCALE] = p.scale;
    operand[GN_NORM_BIAS] = p.bias;
    operand[GN_NORM_RESIDUAL] = p.residual;
    operand[computes ? GN_NORM_NEW_MEAN : GN_NORM_MEAN] = p.mean;
    operand[computes ? GN_NORM_NEW_VARIANCE : GN_NORM_VARIANCE] = p.variance;
    if (computes) {
        operand[GN_NORM_RUNNING_MEAN] = p.running_mean;
        operand[GN_NORM_RUNNING_VARIANCE] = p.running_variance;
    }

    int64_t *option = request->option;
    gn_activation_store((gn_activation){(int32_t)p.activation,
                                        p.residual_last && (backward || p.residual), p.slope},
                        option);
    option[GN_NORM_KIND] = kind;
    option[GN_NORM_STATISTICS] = p.statistics;
    option[GN_NORM_COUNT] = kind == GN_LAYER_NORM ? p.axes : kind == GN_GROUP_NORM ? p.groups : 0;
    option[GN_NORM_NO_OUTPUT] = !operand[GN_OUTPUT];
    operand[GN_OUTPUT] = operand[GN_OUTPUT] ? operand[GN_OUTPUT] : &no_output;
    request->scalar[GN_SWEEP_GAMMA] = p.momentum;
    request->scalar[GN_SWEEP_EPSILON] = p.epsilon;
    return gn_call(context, request);
}

#define PUBLIC_CALLS(word, kind)                                                                   \
    gpunn_status gpunn_##word(gpunn_context *context, const gpunn_norm_params *params,             \
                              const gpunn_tensor *input, const gpunn_tensor *output)               \
    {                                                                                              \
        gn_request request = {.operand = {output, input}};                                         \
        return call(context, kind, false, params, &request);                                       \
    }                                                                                              \
                                                                                                   \
    gpunn_status gpunn_##word##_grad(                                                              \
        gpunn_context *context, const gpunn_norm_params *params, const gpunn_tensor *input,        \
        const gpunn_tensor *output_grad, const gpunn_tensor *input_grad,                           \
        const gpunn_tensor *scale_grad, const gpunn_tensor *bias_grad,                             \
        const gpunn_tensor *residual_grad)                                                         \
    {                                                                                              \
        gn_request request = {.operand = {input_grad, input, [GN_NORM_OUTPUT_GRAD] = output_grad,  \
                                          residual_grad, bias_grad, scale_grad}};                  \
        return call(context, kind, true, params, &request);                                        \
    }

PUBLIC_CALLS(batch_norm, GN_BATCH_NORM)
PUBLIC_CALLS(layer_norm, GN_LAYER_NORM)
PUBLIC_CALLS(group_norm, GN_GROUP_NORM)
