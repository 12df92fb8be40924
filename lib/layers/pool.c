/* Pooling: its geometry, its rules and its steps. */
#include "layers/layers.h"
#include "layers/sweep/sweep.h"
#include "layers/window/window.h"

#include <gpunn/layers.h>

#include <inttypes.h>
#include <string.h>

static_assert((int)WINDOW_AVERAGE_PADDED == (int)GPUNN_POOL_AVERAGE_PADDED &&
              WINDOW_AXES == GPUNN_CONV_MAX_AXES);

/* The source is the input, or in a gradient output_grad. */
enum {
    SOURCE = 1,
    CHOICES,
    GRAD_INPUT
};

enum {
    KIND,
    CEIL_MODE,
    GLOBAL,
    BACKWARD,
    WINDOW,
    STRIDE = WINDOW + WINDOW_AXES,
    PAD = STRIDE + WINDOW_AXES,
    PAD_END = PAD + WINDOW_AXES
};

typedef struct geometry {
    window_axis axis[WINDOW_AXES];
    int64_t shape[GPUNN_MAX_RANK]; /* of the output */
    int64_t places;                /* in a window */
    bool whole;                    /* the one window is the image */
} geometry;

static gpunn_status store_options(const gpunn_pool_params *given, int rank,
                                  const gpunn_tensor **choices, int64_t *option)
{
    gpunn_pool_params p = GPUNN_POOL_INIT;
    GN_TRY(gn_params_read(given, sizeof p, "GPUNN_POOL_INIT", &p, sizeof p));
    *choices = p.choices;
    option[KIND] = p.kind;
    option[GLOBAL] = p.global != 0;
    option[CEIL_MODE] = p.ceil_mode && !p.global;
    for (int axis = 0; axis < WINDOW_AXES && axis + 2 < rank && !p.global; axis++) {
        option[WINDOW + axis] = p.window[axis];
        option[STRIDE + axis] = p.stride[axis] ? p.stride[axis] : p.window[axis];
        option[PAD + axis] = p.pad[axis];
        option[PAD_END + axis] =
            p.pad_end[axis] == GPUNN_PAD_SYMMETRIC ? p.pad[axis] : p.pad_end[axis];
    }
    return GPUNN_OK;
}

static gpunn_status measure_axis(const int64_t *option, int axis, int64_t inputs, window_axis *made)
{
    int64_t window = option[GLOBAL] ? inputs : option[WINDOW + axis];
    int64_t stride = option[GLOBAL] ? 1 : option[STRIDE + axis];
    int64_t pad = option[PAD + axis];
    int64_t pad_end = option[PAD_END + axis];
    constexpr int64_t longest = INT64_C(1) << 60;
    if (inputs < 1 || inputs > longest)
        return gn_invalid("axis %d of the input has length %" PRId64 ", but must have 1 to 2^60",
                          axis + 2, inputs);
    if (window < 1 || window > longest || stride < 1 || stride > longest)
        return gn_invalid("window[%d] is %" PRId64 " and the stride is %" PRId64
                          ", but each must be from 1 to 2^60",
                          axis, window, stride);
    if (pad < 0 || pad >= window || pad_end < 0 || pad_end >= window)
        return gn_invalid("pad[%d] is %" PRId64 " and pad_end is %" PRId64
                          ", but each must be at least 0 and less than the window, %" PRId64,
                          axis, pad, pad_end, window);

    int64_t room = inputs + pad + pad_end - window + (option[CEIL_MODE] ? stride - 1 : 0);
    if (room < 0)
        return gn_invalid("window[%d] is %" PRId64 ", but the padded input has only %" PRId64, axis,
                          window, inputs + pad + pad_end);
    int64_t outputs = room / stride + 1;
    outputs -= (outputs - 1) * stride >= inputs + pad;
    *made = gn_window_pool_axis(inputs, outputs, window, outputs > 1 ? stride : 1, pad, pad_end);
    return GPUNN_OK;
}

static gpunn_status measure(const int64_t *option, int rank, const int64_t *shape, geometry *g)
{
    if (option[KIND] < GPUNN_POOL_MAX || option[KIND] > GPUNN_POOL_AVERAGE_PADDED)
        return gn_invalid("the kind is %" PRId64 ", which is no gpunn_pool_kind", option[KIND]);
    if (rank < 3 || rank > 2 + WINDOW_AXES)
        return gn_invalid("the input has %d axes, but must have 3 to 5", rank);
    if (shape[0] < 0 || shape[1] < 0)
        return gn_invalid("the input has shape %s, with a negative length",
                          gn_shape_print(shape, rank).text);
    *g = (geometry){.shape = {shape[0], shape[1]}, .places = 1, .whole = true};
    for (int index = 0; index + 2 < rank; index++) {
        window_axis *axis = &g->axis[index];
        GN_TRY(measure_axis(option, index, shape[index + 2], axis));
        g->shape[index + 2] = axis->outputs;
        g->whole &= axis->shift == 0 && axis->taps == axis->inputs && axis->outputs == 1;
        if (__builtin_mul_overflow(g->places, axis->taps, &g->places))
            g->places = INT64_MAX;
    }
    if (option[KIND] == GPUNN_POOL_MAX && g->places > INT32_MAX)
        return gn_invalid("the window has more than 2^31 - 1 places, the most for a maximum");
    return GPUNN_OK;
}

/* The operands with the shapes of the forward pass's input and output. */
static int large(const gn_problem *problem)
{
    return problem->option[BACKWARD] ? GN_OUTPUT : SOURCE;
}

static int small(const gn_problem *problem)
{
    return problem->option[BACKWARD] ? SOURCE : GN_OUTPUT;
}

static gpunn_status measure_problem(const gn_problem *problem, geometry *g)
{
    const gpunn_tensor *input = &problem->operand[large(problem)];
    return measure(problem->option, input->rank, input->shape, g);
}

static gpunn_status validate(const gn_problem *problem)
{
    geometry g;
    GN_TRY(measure_problem(problem, &g));
    GN_TRY(gn_layer_check_shape(problem, small(problem), problem->operand[large(problem)].rank,
                                g.shape, "the pooling"));
    GN_TRY(gn_layer_check_alike(problem, 1U << CHOICES, small(problem)));
    GN_TRY(gn_layer_check_alike(problem, 1U << GRAD_INPUT, large(problem)));

    gpunn_type type = problem->operand[CHOICES].type;
    bool maximum = problem->option[KIND] == GPUNN_POOL_MAX;
    if (type != 0 && !maximum)
        return gn_invalid("choices are given, but only max pooling makes any");
    if (type != 0 && type != GPUNN_I32 && (type != GPUNN_U8 || g.places > UINT8_MAX + 1))
        return gn_invalid("the choices are %s and the window has %" PRId64
                          " places, but they must be i32, or u8 for up to 256",
                          gpunn_type_name(type), g.places);
    if (maximum && problem->option[BACKWARD] && type == 0 && !gn_problem_has(problem, GRAD_INPUT))
        return gn_invalid("the input is NULL, but max pooling's gradient needs it or the choices");
    return gn_layer_check_operands(problem, 1U << CHOICES);
}

/* Global pooling is a reduction, with a line for each channel of each image. */
static gpunn_status compose_whole(gn_program *program, const geometry *g)
{
    const gn_problem *problem = program->problem;
    bool maximum = problem->option[KIND] == GPUNN_POOL_MAX;
    gn_view choices = gn_view_of(program, CHOICES);
    gn_sweep sweep = {.formula = maximum ? SWEEP_LARGEST : SWEEP_SUM,
                      .space = problem->operand[large(problem)],
                      .along = ~0b11U,
                      .slot[SLOT_X] = gn_view_of(program, SOURCE),
                      .alpha = 1 / (double)g->places};
    if (maximum && (choices.tensor.type != 0 || problem->option[BACKWARD])) {
        sweep.slot[SLOT_POSITION] = gn_sweep_positions(&sweep.space, sweep.along);
        program->wide |= g->places > 1 << 24; /* a position is kept as a real */
    }
    if (!problem->option[BACKWARD]) {
        sweep.slot[SLOT_FIRST] = gn_view_of(program, GN_OUTPUT);
        sweep.slot[SLOT_SECOND] = choices;
        sweep.gives = 1U << SLOT_FIRST | 1U << SLOT_SECOND;
        return gn_sweep_add(program, &sweep);
    }
    sweep.slot[SLOT_OUT] = gn_view_of(program, GN_OUTPUT);
    if (maximum) {
        sweep.options = choices.tensor.type != 0 ? SWEEP_GIVEN : 0;
        sweep.slot[SLOT_Y] = sweep.slot[SLOT_X];
        sweep.slot[SLOT_X] = sweep.options ? (gn_view){} : gn_view_of(program, GRAD_INPUT);
        sweep.slot[SLOT_INTEGER] = choices;
    } else {
        sweep.formula = SWEEP_ADD;
    }
    return gn_sweep_add(program, &sweep);
}

static gpunn_status compose(gn_program *program)
{
    const gn_problem *problem = program->problem;
    geometry g;
    GN_TRY(measure_problem(problem, &g));
    if (g.whole)
        return compose_whole(program, &g);
    gn_window window = {.kind = (int)problem->option[KIND],
                        .backward = problem->option[BACKWARD],
                        .view = {gn_view_of(program, GN_OUTPUT), gn_view_of(program, SOURCE),
                                 gn_view_of(program, CHOICES)}};
    memcpy(window.axis, g.axis, sizeof g.axis);
    if (window.backward && window.kind == WINDOW_MAX && !gn_problem_has(problem, CHOICES)) {
        window.view[GN_WINDOW_CHOICES] = gn_view_temporary_like(
            program, g.places > UINT8_MAX + 1 ? GPUNN_I32 : GPUNN_U8, &problem->operand[SOURCE]);
        gn_window search = window;
        search.backward = false;
        search.view[GN_WINDOW_RESULT] = (gn_view){};
        search.view[GN_WINDOW_SOURCE] = gn_view_of(program, GRAD_INPUT);
        GN_TRY(gn_window_add(program, &search));
    }
    return gn_window_add(program, &window);
}

const gn_layer gn_pool_layer = {
    {GN_LAYER(pool), .operand_names = {"the output", "the input", "the tensor of choices"},
     .required = 2, .also_writes = 1U << CHOICES, .validate = validate},
    compose};

const gn_layer gn_pool_grad_layer = {
    {GN_LAYER(pool_grad),
     .operand_names = {"input_grad", "output_grad", "the tensor of choices", "the input"},
     .required = 2, .validate = validate},
    compose};

gpunn_status gpunn_pool_output_shape(const gpunn_pool_params *params, int rank,
                                     const int64_t *input_shape, int64_t *output_shape)
{
    if (!input_shape || !output_shape)
        return gn_finish(__func__, gn_invalid("a shape is NULL"));
    int64_t option[GN_MAX_OPTIONS] = {};
    const gpunn_tensor *choices = NULL;
    geometry g;
    GN_TRY(gn_finish(__func__, store_options(params, rank, &choices, option)));
    GN_TRY(gn_finish(__func__, measure(option, rank, input_shape, &g)));
    memcpy(output_shape, g.shape, (size_t)rank * sizeof *output_shape);
    return GPUNN_OK;
}

static gpunn_status call(gpunn_context *context, const gpunn_pool_params *params,
                         gn_request *request)
{
    const gpunn_tensor *input = request->operand[request->option[BACKWARD] ? GN_OUTPUT : SOURCE];
    GN_TRY(gn_finish(request->operation->call,
                     store_options(params, input ? input->rank : 0, &request->operand[CHOICES],
                                   request->option)));
    return gn_call(context, request);
}

gpunn_status gpunn_pool(gpunn_context *context, const gpunn_pool_params *params,
                        const gpunn_tensor *input, const gpunn_tensor *output)
{
    gn_request request = {.operation = &gn_pool_layer.operation, .operand = {output, input}};
    return call(context, params, &request);
}

gpunn_status gpunn_pool_grad(gpunn_context *context, const gpunn_pool_params *params,
                             const gpunn_tensor *input, const gpunn_tensor *output_grad,
                             const gpunn_tensor *input_grad)
{
    gn_request request = {.operation = &gn_pool_grad_layer.operation,
                          .operand = {input_grad, output_grad, [GRAD_INPUT] = input},
                          .option[BACKWARD] = true};
    return call(context, params, &request);
}
