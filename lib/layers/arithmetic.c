/* The layers that treat each element alone, and sums. */
#include "layers/activation.h"
#include "layers/layers.h"
#include "layers/sweep/sweep.h"

#include <gpunn/layers.h>

#include <math.h>

enum {
    A = 1,
    B
};

/* The options of the arithmetic, and of the activations. */
enum {
    FORMULA,
    IGNORES_A,
    IGNORES_B,

    FROM_OUTPUT = GN_ACTIVATION_OPTIONS
};

static gpunn_status check_broadcast(const gn_problem *problem, int operand, int target)
{
    const gpunn_tensor *from = &problem->operand[operand];
    const gpunn_tensor *to = &problem->operand[target];
    const char *const *names = problem->operation->operand_names;
    gpunn_tensor spread;
    if (gn_tensor_broadcast(from, to, &spread))
        return GPUNN_OK;
    return gn_invalid("%s has shape %s, which does not broadcast to %s, that of %s", names[operand],
                      gn_shape_print(from->shape, from->rank).text,
                      gn_shape_print(to->shape, to->rank).text, names[target]);
}

static gpunn_status validate_arithmetic(const gn_problem *problem)
{
    bool sums = problem->option[FORMULA] == SWEEP_SUM;
    GN_TRY(sums ? check_broadcast(problem, GN_OUTPUT, A) : check_broadcast(problem, A, GN_OUTPUT));
    GN_TRY(check_broadcast(problem, B, sums ? A : GN_OUTPUT));
    return gn_layer_check_operands(problem, 0);
}

/* out = formula(a, b), with one line of all the elements. */
static gn_sweep each_element(const gn_program *program, int formula)
{
    return (gn_sweep){.formula = formula,
                      .space = program->problem->operand[GN_OUTPUT],
                      .along = ~0U,
                      .slot = {[SLOT_OUT] = gn_view_of(program, GN_OUTPUT),
                               [SLOT_X] = gn_view_of(program, A),
                               [SLOT_Y] = gn_view_of(program, B)}};
}

static gpunn_status compose_sum(gn_program *program)
{
    const gn_problem *problem = program->problem;
    gn_sweep sweep = {.formula = SWEEP_SUM,
                      .space = problem->operand[A],
                      .slot = {[SLOT_X] = gn_view_of(program, A),
                               [SLOT_Y] = gn_view_of(program, B),
                               [SLOT_FIRST] = gn_view_of(program, GN_OUTPUT)}};
    *(problem->reads_output ? &sweep.updates : &sweep.gives) = 1U << SLOT_FIRST;
    const gpunn_tensor *output = &problem->operand[GN_OUTPUT];
    for (int axis = 0, own = output->rank - sweep.space.rank; axis < sweep.space.rank;
         axis++, own++)
        sweep.along |= (unsigned)(own < 0 || output->shape[own] == 1) << axis;
    return gn_sweep_add(program, &sweep);
}

static gpunn_status compose_arithmetic(gn_program *program)
{
    const int64_t *option = program->problem->option;
    if (option[FORMULA] == SWEEP_SUM && !option[IGNORES_A])
        return compose_sum(program);
    gn_sweep sweep = each_element(program, option[IGNORES_A] ? SWEEP_ADD : (int)option[FORMULA]);
    if (option[IGNORES_A])
        sweep.slot[SLOT_X] = (gn_view){};
    if (option[IGNORES_B])
        sweep.slot[SLOT_Y] = (gn_view){};
    if (program->problem->reads_output)
        sweep.slot[SLOT_Z] = sweep.slot[SLOT_OUT];
    return gn_sweep_add(program, &sweep);
}

#define ARITHMETIC(word, inputs, in_place)                                                         \
    {{GN_LAYER(word), .operand_names = {"the output", "a", "b"}, .required = 1 + (inputs),         \
      .may_be_in_place = (in_place), .validate = validate_arithmetic},                             \
     compose_arithmetic}

const gn_layer gn_scale_layer = ARITHMETIC(scale, 1, 1U << A);
const gn_layer gn_add_layer = ARITHMETIC(add, 2, 1U << A | 1U << B);
const gn_layer gn_multiply_layer = ARITHMETIC(multiply, 2, 1U << A | 1U << B);
const gn_layer gn_divide_root_layer = ARITHMETIC(divide_root, 2, 1U << A | 1U << B);
const gn_layer gn_sum_layer = ARITHMETIC(sum, 1, 0);

static gpunn_status call_arithmetic(gpunn_context *context, const gn_layer *layer, int formula,
                                    const gpunn_arithmetic_params *given, const gpunn_tensor *a,
                                    const gpunn_tensor *b, const gpunn_tensor *output)
{
    gpunn_arithmetic_params params = GPUNN_ARITHMETIC_INIT;
    GN_LAYER_PARAMS(layer->operation.call, given, GPUNN_ARITHMETIC_INIT, params);
    bool ignores_b = (formula == SWEEP_ADD ? params.gamma : params.alpha) == 0;
    gn_request request = {
        .operation = &layer->operation,
        .operand = {output, a, b},
        .option = {[FORMULA] = formula, [IGNORES_A] = params.alpha == 0, [IGNORES_B] = ignores_b},
        .alpha = {params.alpha},
        .beta = {params.beta},
        .scalar = {[GN_SWEEP_GAMMA] = params.gamma, [GN_SWEEP_EPSILON] = params.epsilon},
    };
    return gn_call(context, &request);
}

gpunn_status gpunn_scale(gpunn_context *context, const gpunn_arithmetic_params *params,
                         const gpunn_tensor *a, const gpunn_tensor *output)
{
    return call_arithmetic(context, &gn_scale_layer, SWEEP_ADD, params, a, NULL, output);
}

gpunn_status gpunn_add(gpunn_context *context, const gpunn_arithmetic_params *params,
                       const gpunn_tensor *a, const gpunn_tensor *b, const gpunn_tensor *output)
{
    return call_arithmetic(context, &gn_add_layer, SWEEP_ADD, params, a, b, output);
}

gpunn_status gpunn_multiply(gpunn_context *context, const gpunn_arithmetic_params *params,
                            const gpunn_tensor *a, const gpunn_tensor *b,
                            const gpunn_tensor *output)
{
    return call_arithmetic(context, &gn_multiply_layer, SWEEP_MULTIPLY, params, a, b, output);
}

gpunn_status gpunn_divide_root(gpunn_context *context, const gpunn_arithmetic_params *params,
                               const gpunn_tensor *a, const gpunn_tensor *b,
                               const gpunn_tensor *output)
{
    return call_arithmetic(context, &gn_divide_root_layer, SWEEP_DIVIDE_ROOT, params, a, b, output);
}

gpunn_status gpunn_sum(gpunn_context *context, const gpunn_arithmetic_params *params,
                       const gpunn_tensor *a, const gpunn_tensor *b, const gpunn_tensor *output)
{
    return call_arithmetic(context, &gn_sum_layer, SWEEP_SUM, params, a, b, output);
}

static gpunn_status validate_activation(const gn_problem *problem)
{
    GN_TRY(gn_activation_check(problem->option));
    gn_activation f = gn_activation_load(problem->option);
    if (problem->option[FROM_OUTPUT] &&
        (f.kind == GN_GELU || f.kind == GN_SILU || f.kind == GN_MISH || f.slope < 0))
        return gn_invalid("from_output is set, but the output of GELU, SiLU, Mish or a leaky ReLU "
                          "with a negative slope does not give the gradient");
    GN_TRY(gn_layer_check_alike(problem, ~0U, A));
    return gn_layer_check_operands(problem, 0);
}

static gpunn_status compose_activation(gn_program *program)
{
    const gn_problem *problem = program->problem;
    gn_sweep sweep =
        each_element(program, gn_problem_has(problem, B) ? SWEEP_ACTIVATE_GRAD : SWEEP_ACTIVATE);
    sweep.activation = gn_activation_load(problem->option);
    sweep.options = problem->option[FROM_OUTPUT] ? SWEEP_FROM_OUTPUT : 0;
    return gn_sweep_add(program, &sweep);
}

const gn_layer gn_activate_layer = {{GN_LAYER(activate),
                                     .operand_names = {"the output", "the input"}, .required = 2,
                                     .may_be_in_place = 1U << A, .validate = validate_activation},
                                    compose_activation};

const gn_layer gn_activate_grad_layer = {
    {GN_LAYER(activate_grad), .operand_names = {"input_grad", "the input", "output_grad"},
     .required = 3, .may_be_in_place = 1U << A | 1U << B, .validate = validate_activation},
    compose_activation};

static gpunn_status call_activation(gpunn_context *context, const gpunn_activation_params *given,
                                    gn_request *request)
{
    gpunn_activation_params params = GPUNN_ACTIVATION_INIT;
    GN_LAYER_PARAMS(request->operation->call, given, GPUNN_ACTIVATION_INIT, params);
    gn_activation_store((gn_activation){(int32_t)params.activation, 0, params.slope},
                        request->option);
    request->option[FROM_OUTPUT] = params.from_output && request->operand[B];
    return gn_call(context, request);
}

gpunn_status gpunn_activate(gpunn_context *context, const gpunn_activation_params *params,
                            const gpunn_tensor *input, const gpunn_tensor *output)
{
    gn_request request = {.operation = &gn_activate_layer.operation, .operand = {output, input}};
    return call_activation(context, params, &request);
}

gpunn_status gpunn_activate_grad(gpunn_context *context, const gpunn_activation_params *params,
                                 const gpunn_tensor *input, const gpunn_tensor *output_grad,
                                 const gpunn_tensor *input_grad)
{
    gn_request request = {.operation = &gn_activate_grad_layer.operation,
                          .operand = {input_grad, input, output_grad}};
    return call_activation(context, params, &request);
}

static gpunn_status validate_dropout(const gn_problem *problem)
{
    const gpunn_tensor *step = &problem->operand[B];
    if (gn_problem_has(problem, B) && (step->type != GPUNN_I32 || gn_tensor_count(step) != 1))
        return gn_invalid("the step is %s %s, but must be one i32", gpunn_type_name(step->type),
                          gn_shape_print(step->shape, step->rank).text);
    GN_TRY(gn_layer_check_alike(problem, 1U << GN_OUTPUT, A));
    return gn_layer_check_operands(problem, 1U << B);
}

static gpunn_status compose_dropout(gn_program *program)
{
    gn_sweep sweep = each_element(program, SWEEP_DROPOUT);
    sweep.slot[SLOT_INTEGER] = sweep.slot[SLOT_Y];
    sweep.slot[SLOT_INTEGER].tensor.rank = 0;
    sweep.slot[SLOT_Y] = (gn_view){};
    sweep.slot[SLOT_POSITION] = gn_sweep_positions(&sweep.space, ~0U);
    return gn_sweep_add(program, &sweep);
}

const gn_layer gn_dropout_layer = {
    {GN_LAYER(dropout), .operand_names = {"the output", "the input", "the step"}, .required = 2,
     .may_be_in_place = 1U << A, .validate = validate_dropout},
    compose_dropout};

gpunn_status gpunn_dropout(gpunn_context *context, const gpunn_dropout_params *params,
                           const gpunn_tensor *input, const gpunn_tensor *output)
{
    gpunn_dropout_params own = GPUNN_DROPOUT_INIT;
    GN_LAYER_PARAMS(__func__, params, GPUNN_DROPOUT_INIT, own);
    if (!(own.probability >= 0 && own.probability <= 1))
        return gn_finish(__func__, gn_invalid("the probability is %g, but must be from 0 to 1",
                                              own.probability));

    /* Both devices multiply by the same number, and so give the same bits. */
    double factor = own.probability < 1 ? 1 / (1 - own.probability) : 0;
    bool wide = input && output && (input->type == GPUNN_F64 || output->type == GPUNN_F64);
    gn_request request = {
        .operation = &gn_dropout_layer.operation,
        .operand = {output, input, own.step},
        .alpha = {wide ? factor : (float)factor},
        .scalar = {[GN_SWEEP_SEED_HIGH] = (double)(own.seed >> 32),
                   [GN_SWEEP_SEED_LOW] = (double)(uint32_t)own.seed,
                   [GN_SWEEP_THRESHOLD] = round(own.probability * 0x1p31)},
    };
    return gn_call(context, &request);
}
