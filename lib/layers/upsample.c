/* Nearest and linear resampling. Places in the input are exact fractions. */
#include "layers/layers.h"
#include "layers/window/window.h"

#include <gpunn/layers.h>

#include <inttypes.h>

enum {
    SOURCE = 1
};

enum {
    KIND,
    BACKWARD
};

static gpunn_status validate(const gn_problem *problem)
{
    const char *const *names = problem->operation->operand_names;
    const gpunn_tensor *source = &problem->operand[SOURCE];
    const gpunn_tensor *result = &problem->operand[GN_OUTPUT];
    int64_t kind = problem->option[KIND];
    if (kind < GPUNN_UPSAMPLE_NEAREST || kind > GPUNN_UPSAMPLE_LINEAR_ALIGNED)
        return gn_invalid("the kind is %" PRId64 ", which is no gpunn_upsample_kind", kind);
    GN_TRY(gn_layer_check_rank(problem, SOURCE, 3, 2 + WINDOW_AXES));
    bool fits = result->rank == source->rank;
    for (int axis = 0; fits && axis < source->rank; axis++) {
        int64_t from = source->shape[axis];
        int64_t to = result->shape[axis];
        fits = axis < 2 ? from == to : from > 0 && to > 0 && (double)from * (double)to < 0x1p59;
    }
    if (!fits)
        return gn_invalid("%s has shape %s and %s %s, but they must have the same rank, batch and "
                          "channels, and other lengths of at least 1 whose products are below 2^59",
                          names[SOURCE], gn_shape_print(source->shape, source->rank).text,
                          names[GN_OUTPUT], gn_shape_print(result->shape, result->rank).text);
    return gn_layer_check_operands(problem, 0);
}

static window_axis resampled_axis(int64_t kind, int64_t inputs, int64_t outputs)
{
    int64_t step = inputs;
    int64_t unit = outputs;
    int64_t shift = 0;
    if (kind == GPUNN_UPSAMPLE_LINEAR) {
        step = 2 * inputs;
        unit = 2 * outputs;
        shift = inputs - outputs;
    } else if (kind == GPUNN_UPSAMPLE_LINEAR_ALIGNED && inputs > 1 && outputs > 1) {
        step = inputs - 1;
        unit = outputs - 1;
    }
    return (window_axis){.step.value = step,
                         .unit.value = unit,
                         .shift = shift,
                         .taps = kind == GPUNN_UPSAMPLE_NEAREST ? 1 : 2,
                         .inputs = inputs,
                         .outputs = outputs};
}

static gpunn_status compose(gn_program *program)
{
    const gn_problem *problem = program->problem;
    int64_t kind = problem->option[KIND];
    gn_window window = {.kind = kind == GPUNN_UPSAMPLE_NEAREST ? WINDOW_NEAREST : WINDOW_LINEAR,
                        .backward = problem->option[BACKWARD],
                        .view = {gn_view_of(program, GN_OUTPUT), gn_view_of(program, SOURCE)}};
    const gpunn_tensor *input = &problem->operand[window.backward ? GN_OUTPUT : SOURCE];
    const gpunn_tensor *output = &problem->operand[window.backward ? SOURCE : GN_OUTPUT];
    for (int axis = 2; axis < input->rank; axis++)
        window.axis[axis - 2] = resampled_axis(kind, input->shape[axis], output->shape[axis]);
    return gn_window_add(program, &window);
}

const gn_layer gn_upsample_layer = {{GN_LAYER(upsample),
                                     .operand_names = {"the output", "the input"}, .required = 2,
                                     .validate = validate},
                                    compose};

const gn_layer gn_upsample_grad_layer = {{GN_LAYER(upsample_grad),
                                          .operand_names = {"input_grad", "output_grad"},
                                          .required = 2, .validate = validate},
                                         compose};

static gpunn_status call(gpunn_context *context, const gn_layer *layer,
                         const gpunn_upsample_params *given, const gpunn_tensor *source,
                         const gpunn_tensor *result)
{
    gpunn_upsample_params params = GPUNN_UPSAMPLE_INIT;
    GN_LAYER_PARAMS(layer->operation.call, given, GPUNN_UPSAMPLE_INIT, params);
    gn_request request = {
        .operation = &layer->operation,
        .operand = {result, source},
        .option = {[KIND] = params.kind, [BACKWARD] = layer == &gn_upsample_grad_layer}};
    return gn_call(context, &request);
}

gpunn_status gpunn_upsample(gpunn_context *context, const gpunn_upsample_params *params,
                            const gpunn_tensor *input, const gpunn_tensor *output)
{
    return call(context, &gn_upsample_layer, params, input, output);
}

gpunn_status gpunn_upsample_grad(gpunn_context *context, const gpunn_upsample_params *params,
                                 const gpunn_tensor *output_grad, const gpunn_tensor *input_grad)
{
    return call(context, &gn_upsample_grad_layer, params, output_grad, input_grad);
}
