/* Local response normalisation. A GPU does a short window in one kernel; otherwise the window's
 * mean of squares is an average pooling along the channels. */
#include "device/kernel.h"
#include "layers/layers.h"
#include "layers/lrn_kernel.h"
#include "layers/sweep/sweep.h"
#include "layers/window/window.h"

#include <gpunn/layers.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    INPUT = 1,
    OUTPUT_GRAD
};

enum {
    LENGTH,
    BEFORE
};

enum {
    LONGEST_FUSED = 16,
    STRIDED_RUN = 16
};

typedef struct fused_step {
    gn_step step;
    gn_kernel kernel;
    lrn_parameters parameters;
} fused_step;

static gpunn_status validate(const gn_problem *problem)
{
    int64_t length = problem->option[LENGTH];
    int64_t before = problem->option[BEFORE];
    if (length < 1 || length > INT32_MAX)
        return gn_invalid("the length is %" PRId64 ", but must be from 1 to 2^31 - 1", length);
    if (before < 0 || before >= length)
        return gn_invalid("before is %" PRId64 ", but must be from 0 to %" PRId64
                          ", one less than the length",
                          before, length - 1);
    GN_TRY(gn_layer_check_rank(problem, INPUT, 2, LRN_AXES));
    GN_TRY(gn_layer_check_alike(problem, ~0U, INPUT));
    return gn_layer_check_operands(problem, 0);
}

static gpunn_status run_fused(gpunn_context *context, const gn_step *step,
                              const gn_arguments *arguments)
{
    const fused_step *own = (const fused_step *)step;
    lrn_parameters p = own->parameters;
    for (int index = 0; index < LRN_OPERANDS; index++)
        p.data[index] = arguments->data[index];
    p.alpha = arguments->alpha[0];
    p.beta = arguments->scalar[GN_SWEEP_GAMMA];
    p.k = arguments->scalar[GN_SWEEP_EPSILON];
    return gn_kernel_launch(context, &own->kernel, gn_ceil_div(p.threads, LRN_THREADS), &p);
}

/* How many channels move as one access. */
static int choose_width(const gn_sweep_layout *layout, const int *slots)
{
    int width = GN_MAX_ALIGNMENT / (int)gpunn_type_size(layout->type[SLOT_X]);
    bool packed = layout->axis[0].along && layout->axis[0].length % width == 0;
    for (int index = 0; index < LRN_OPERANDS; index++) {
        int slot = slots[index];
        if (layout->type[slot] == 0)
            continue;
        packed &= layout->alignment[slot] >= GN_MAX_ALIGNMENT && layout->axis[0].stride[slot] == 1;
        for (int axis = 1; axis < layout->rank; axis++)
            packed &= layout->axis[axis].stride[slot] % width == 0;
    }
    return packed ? width : 1;
}

/* `sweep` is only a way to order and join the axes, with the channels as its lines. */
static gpunn_status add_fused(gn_program *program, const gn_sweep *sweep)
{
    static const int slots[LRN_OPERANDS] = {SLOT_OUT, SLOT_X, SLOT_Z};
    const int64_t *option = program->problem->option;
    fused_step *step = gn_program_add(program, sizeof *step, run_fused);
    if (!step)
        return gn_no_memory();
    gn_sweep_layout layout;
    gn_sweep_lay_out(sweep, &layout);
    bool long_indices = gn_sweep_needs_64_bits(&layout);
    int width = choose_width(&layout, slots);
    int run = layout.axis[0].along ? GN_MAX(width, 4) : STRIDED_RUN;
    int channel_axis = 0;

    lrn_parameters *p = &step->parameters;
    p->channels = sweep->space.shape[1];
    p->threads = 1;
    for (int index = 0; index < layout.rank; index++) {
        const gn_sweep_axis *axis = &layout.axis[index];
        int64_t steps = gn_ceil_div(axis->length, axis->along ? run : 1);
        channel_axis = axis->along ? index : channel_axis;
        p->steps[index] = gn_long_divider_of(steps, long_indices);
        p->threads *= steps;
        for (int operand = 0; operand < LRN_OPERANDS; operand++)
            p->stride[index][operand] = axis->stride[slots[operand]];
    }

    char macros[192];
    snprintf(macros, sizeof macros,
             "RESULT=%d INPUT=%d GRAD=%d REAL=%s INDEX=int%d_t RUN=%d WIDTH=%d BEFORE=%d AFTER=%d "
             "AXES=%d CHANNEL_AXIS=%d",
             layout.type[SLOT_OUT], layout.type[SLOT_X], layout.type[SLOT_Z],
             gn_type_kernel_name(gn_program_real(program)), long_indices ? 64 : 32, run, width,
             (int)option[BEFORE], (int)(option[LENGTH] - 1 - option[BEFORE]), layout.rank,
             channel_axis);
    gn_program_note(program, "runs of %d channels", run);
    GN_TRY(gn_kernel_get(program->context, "layers/lrn_kernel.cu", macros, "lrn", LRN_THREADS, 0,
                         &step->kernel));
    step->kernel.overlaps = true;
    return GPUNN_OK;
}

static gn_view temporary(gn_program *program)
{
    return gn_view_temporary_like(program, gn_program_real(program),
                                  &program->problem->operand[INPUT]);
}

/* The window's average of a temporary, or its transpose. The pooling sees [n, pixels, c]. */
static gpunn_status add_average(gn_program *program, bool backward, gn_view source, gn_view result)
{
    const int64_t *option = program->problem->option;
    const gpunn_tensor *dense = &source.tensor;
    int64_t channels = dense->shape[1];
    int64_t pixels = gn_tensor_count(dense) / dense->shape[0] / channels;
    bool last = dense->strides[1] == 1;
    gpunn_tensor turned = {NULL,
                           dense->type,
                           3,
                           {dense->shape[0], pixels, channels},
                           {pixels * channels, last ? channels : 1, last ? 1 : pixels}};
    source.tensor = result.tensor = turned;
    gn_window window = {
        .kind = WINDOW_AVERAGE_PADDED,
        .backward = backward,
        .view = {result, source},
        .axis = {gn_window_pool_axis(channels, channels, option[LENGTH], 1, option[BEFORE],
                                     option[LENGTH] - 1 - option[BEFORE])}};
    return gn_window_add(program, &window);
}

static gpunn_status compose(gn_program *program)
{
    const gn_problem *problem = program->problem;
    gn_view input = gn_view_of(program, INPUT);
    gn_sweep last = {.formula = SWEEP_LRN,
                     .space = input.tensor,
                     .along = 0b10,
                     .slot = {[SLOT_OUT] = gn_view_of(program, GN_OUTPUT),
                              [SLOT_X] = input,
                              [SLOT_Z] = gn_view_of(program, OUTPUT_GRAD)}};
    if (!program->on_cpu && problem->option[LENGTH] <= LONGEST_FUSED && input.tensor.shape[1] > 1)
        return add_fused(program, &last);

    gn_view terms = temporary(program);
    last.along = ~0U;
    last.slot[SLOT_Y] = temporary(program);
    gn_sweep first = {.formula = SWEEP_MULTIPLY,
                      .space = input.tensor,
                      .along = ~0U,
                      .slot = {[SLOT_OUT] = terms, [SLOT_X] = input, [SLOT_Y] = input},
                      .alpha = 1};
    GN_TRY(gn_sweep_add(program, &first));
    GN_TRY(add_average(program, false, terms, last.slot[SLOT_Y]));
    if (gn_problem_has(problem, OUTPUT_GRAD)) {
        gn_sweep middle = last;
        middle.slot[SLOT_OUT] = terms;
        GN_TRY(gn_sweep_add(program, &middle));
        last.slot[SLOT_SCALE] = temporary(program);
        GN_TRY(add_average(program, true, terms, last.slot[SLOT_SCALE]));
    }
    return gn_sweep_add(program, &last);
}

const gn_layer gn_lrn_layer = {{GN_LAYER(lrn), .operand_names = {"the output", "the input"},
                                .required = 2, .validate = validate},
                               compose};

const gn_layer gn_lrn_grad_layer = {{GN_LAYER(lrn_grad),
                                     .operand_names = {"input_grad", "the input", "output_grad"},
                                     .required = 3, .validate = validate},
                                    compose};

static gpunn_status call(gpunn_context *context, const gpunn_lrn_params *given, gn_request *request)
{
    const char *name = request->operation->call;
    gpunn_lrn_params p = GPUNN_LRN_INIT;
    GN_LAYER_PARAMS(name, given, GPUNN_LRN_INIT, p);
    if (!(p.alpha >= 0 && p.k >= 0 && isfinite(p.alpha + p.beta + p.k)))
        return gn_finish(name, gn_invalid("alpha is %g, beta %g and k %g, but all must be finite, "
                                          "and alpha and k not negative",
                                          p.alpha, p.beta, p.k));
    request->option[LENGTH] = p.length;
    request->option[BEFORE] =
        p.before == GPUNN_LRN_CENTRED ? (GN_MAX(p.length, 1) - 1) / 2 : p.before;
    request->alpha[0] = p.alpha;
    request->scalar[GN_SWEEP_GAMMA] = p.beta;
    request->scalar[GN_SWEEP_EPSILON] = p.k;
    return gn_call(context, request);
}

gpunn_status gpunn_lrn(gpunn_context *context, const gpunn_lrn_params *params,
                       const gpunn_tensor *input, const gpunn_tensor *output)
{
    gn_request request = {.operation = &gn_lrn_layer.operation, .operand = {output, input}};
    return call(context, params, &request);
}

gpunn_status gpunn_lrn_grad(gpunn_context *context, const gpunn_lrn_params *params,
                            const gpunn_tensor *input, const gpunn_tensor *output_grad,
                            const gpunn_tensor *input_grad)
{
    gn_request request = {.operation = &gn_lrn_grad_layer.operation,
                          .operand = {input_grad, input, output_grad}};
    return call(context, params, &request);
}
