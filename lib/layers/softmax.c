/* Softmax, log-softmax and the cross-entropy loss. */
#include "layers/layers.h"
#include "layers/sweep/sweep.h"

#include <gpunn/layers.h>

enum {
    INPUT = 1,
    OUTPUT_GRAD,

    /* The output of the cross-entropy is the loss. */
    LABELS = INPUT + 1,
    LOGITS_GRAD
};

enum {
    AXIS,
    LOGARITHM
};

static int class_axis(const gn_problem *problem)
{
    int axis = (int)problem->option[AXIS];
    return axis < 0 ? axis + problem->operand[INPUT].rank : axis;
}

static gpunn_status check_axis(const gn_problem *problem)
{
    int rank = problem->operand[INPUT].rank;
    if (class_axis(problem) < 0 || class_axis(problem) >= rank)
        return gn_invalid("the axis is %d, but %s has %d axes", (int)problem->option[AXIS],
                          problem->operation->operand_names[INPUT], rank);
    return GPUNN_OK;
}

static gpunn_status validate_softmax(const gn_problem *problem)
{
    GN_TRY(check_axis(problem));
    GN_TRY(gn_layer_check_alike(problem, ~0U, INPUT));
    return gn_layer_check_operands(problem, 0);
}

static gn_sweep over_classes(const gn_program *program, int formula, int output)
{
    const gn_problem *problem = program->problem;
    return (gn_sweep){
        .formula = formula,
        .options = problem->option[LOGARITHM] ? SWEEP_LOGARITHM : 0,
        .space = problem->operand[INPUT],
        .along = 1U << class_axis(problem),
        .slot = {[SLOT_OUT] = gn_view_of(program, output), [SLOT_X] = gn_view_of(program, INPUT)}};
}

static gpunn_status compose_softmax(gn_program *program)
{
    bool backward = gn_problem_has(program->problem, OUTPUT_GRAD);
    gn_sweep sweep =
        over_classes(program, backward ? SWEEP_SOFTMAX_GRAD : SWEEP_SOFTMAX, GN_OUTPUT);
    sweep.slot[SLOT_Y] = gn_view_of(program, OUTPUT_GRAD);
    return gn_sweep_add(program, &sweep);
}

static gpunn_status validate_cross_entropy(const gn_problem *problem)
{
    GN_TRY(check_axis(problem));
    gpunn_type type = problem->operand[LABELS].type;
    if (type != GPUNN_I32)
        return gn_invalid("the labels are %s, but must be i32", gpunn_type_name(type));
    const gpunn_tensor *logits = &problem->operand[INPUT];
    int64_t shape[GPUNN_MAX_RANK] = {};
    for (int axis = 0; axis + 1 < logits->rank; axis++)
        shape[axis] = logits->shape[axis + (axis >= class_axis(problem))];
    GN_TRY(gn_layer_check_shape(problem, LABELS, logits->rank - 1, shape, "that of the logits"));
    GN_TRY(gn_layer_check_shape(problem, GN_OUTPUT, logits->rank - 1, shape, "that of the logits"));
    GN_TRY(gn_layer_check_alike(problem, 1U << LOGITS_GRAD, INPUT));
    return gn_layer_check_operands(problem, 1U << LABELS);
}

static gpunn_status compose_cross_entropy(gn_program *program)
{
    int axis = class_axis(program->problem);
    gn_sweep sweep = over_classes(program, SWEEP_SOFTMAX, LOGITS_GRAD);
    sweep.slot[SLOT_INTEGER] = gn_view_insert_axis(gn_view_of(program, LABELS), axis);
    sweep.slot[SLOT_FIRST] = gn_view_insert_axis(gn_view_of(program, GN_OUTPUT), axis);
    sweep.slot[SLOT_POSITION] = gn_sweep_positions(&sweep.space, sweep.along);
    sweep.gives = 1U << SLOT_FIRST;
    return gn_sweep_add(program, &sweep);
}

const gn_layer gn_softmax_layer = {{GN_LAYER(softmax), .operand_names = {"the output", "the input"},
                                    .required = 2, .may_be_in_place = 1U << INPUT,
                                    .validate = validate_softmax},
                                   compose_softmax};

const gn_layer gn_softmax_grad_layer = {
    {GN_LAYER(softmax_grad), .operand_names = {"input_grad", "the output", "output_grad"},
     .required = 3, .may_be_in_place = 1U << INPUT | 1U << OUTPUT_GRAD,
     .validate = validate_softmax},
    compose_softmax};

const gn_layer gn_cross_entropy_layer = {
    {GN_LAYER(softmax_cross_entropy),
     .operand_names = {"the loss", "the tensor of logits", "the tensor of labels", "logits_grad"},
     .required = 3, .also_writes = 1U << LOGITS_GRAD, .may_be_in_place = 1U << INPUT,
     .in_place_of = {[INPUT] = LOGITS_GRAD}, .validate = validate_cross_entropy},
    compose_cross_entropy};

static gpunn_status call(gpunn_context *context, const gpunn_softmax_params *given,
                         gn_request *request)
{
    gpunn_softmax_params params = GPUNN_SOFTMAX_INIT;
    GN_LAYER_PARAMS(request->operation->call, given, GPUNN_SOFTMAX_INIT, params);
    request->option[AXIS] = params.axis;
    if (request->operation == &gn_cross_entropy_layer.operation)
        request->alpha[0] = params.alpha;
    else
        request->option[LOGARITHM] = params.log != 0;
    return gn_call(context, request);
}

gpunn_status gpunn_softmax(gpunn_context *context, const gpunn_softmax_params *params,
                           const gpunn_tensor *input, const gpunn_tensor *output)
{
    gn_request request = {.operation = &gn_softmax_layer.operation, .operand = {output, input}};
    return call(context, params, &request);
}

gpunn_status gpunn_softmax_grad(gpunn_context *context, const gpunn_softmax_params *params,
                                const gpunn_tensor *output, const gpunn_tensor *output_grad,
                                const gpunn_tensor *input_grad)
{
    gn_request request = {.operation = &gn_softmax_grad_layer.operation,
                          .operand = {input_grad, output, output_grad}};
    return call(context, params, &request);
}

gpunn_status gpunn_softmax_cross_entropy(gpunn_context *context, const gpunn_softmax_params *params,
                                         const gpunn_tensor *logits, const gpunn_tensor *labels,
                                         const gpunn_tensor *loss, const gpunn_tensor *logits_grad)
{
    gn_request request = {.operation = &gn_cross_entropy_layer.operation,
                          .operand = {loss, logits, labels, logits_grad}};
    return call(context, params, &request);
}
