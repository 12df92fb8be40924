/* The operation behind the element-wise stages, and its methods. */
#include "fft/stage.h"

#include "core/crew.h"
#include "device/kernel.h"
#include "layers/via_host.h"

#include <stdio.h>
#include <stdlib.h>

#define REAL float
#define NAMED(name) name##_f32
#include "fft/stage_math.h"
#undef REAL
#undef NAMED
#define REAL double
#define NAMED(name) name##_f64
#include "fft/stage_math.h" // NOLINT(readability-duplicate-include)

enum {
    KIND,
    SAMPLES,
    BEGIN,
    HOP,
    COUNT,
    WIDTH,
    LENGTH,
    SKIP,
    EDGE,
    CONJUGATES,
    BACKWARD,
    INVERSE,
    NORM
};

enum {
    WARP = 32,
    WAVES = 64,
    PIECE = 8192 /* of a row, on the CPU */
};

typedef struct stage_state {
    stage_parameters parameters;
    stage_kind kind;
    bool wide;
    void *table;
    gn_kernel kernel;
    int64_t blocks;
} stage_state;

static bool reads_frames(stage_kind kind)
{
    return kind == STAGE_JOIN || kind == STAGE_OVERLAP_ADD;
}

gpunn_status gn_stage_add(const gn_sequence *sequence, gn_stage stage, gn_view input,
                          const gn_view *factor, const gn_view *history, gn_view output)
{
    const fft_frames *frames = &stage.frames;
    gn_request request = {
        .operation = &gn_stage_operation,
        .option = {[KIND] = stage.kind,
                   [SAMPLES] = frames->samples,
                   [BEGIN] = frames->begin,
                   [HOP] = frames->hop,
                   [COUNT] = frames->count,
                   [WIDTH] = frames->width,
                   [LENGTH] = stage.kind == STAGE_ROTATE ? stage.dct.length : frames->length,
                   [SKIP] = frames->skip,
                   [EDGE] = frames->edge,
                   [CONJUGATES] = stage.conjugates,
                   [BACKWARD] = stage.dct.backward,
                   [INVERSE] = stage.dct.inverse,
                   [NORM] = stage.dct.norm},
        .alpha = {1},
    };
    return gn_sequence_add(sequence, NULL, request,
                           (const gn_view *[GN_MAX_OPERANDS]){&output, &input, factor, history}, 1);
}

static void describe_rows(const gn_problem *problem, stage_kind kind, stage_parameters *p)
{
    const gpunn_tensor *output = &problem->operand[GN_OUTPUT];
    gpunn_tensor batch = *output;
    batch.rank -= kind == STAGE_FRAME ? 2 : 1;
    gpunn_tensor rows[STAGE_OPERANDS];
    for (int index = 0; index < STAGE_OPERANDS; index++) {
        gpunn_tensor tensor = problem->operand[index];
        p->is_complex[index] = gn_type_is_complex(tensor.type);
        for (int axis = 0; axis < tensor.rank; axis++)
            tensor.strides[axis] *= p->is_complex[index] ? 2 : 1;
        bool has_frames =
            index == STAGE_INPUT ? reads_frames(kind) : index == GN_OUTPUT && kind == STAGE_FRAME;
        if (has_frames)
            p->frame_stride = gn_fft_stride(&tensor, 1);
        if (tensor.type) {
            p->stride[index] = gn_fft_stride(&tensor, 0);
            tensor.rank -= has_frames ? 2 : 1;
        }
        gn_tensor_broadcast(&tensor, &batch, &rows[index]);
    }
    gn_tensors_merge_axes(rows, STAGE_OPERANDS);

    p->axis[0].length = 1;
    if (kind == STAGE_FRAME) {
        p->axis[0].length = gn_fft_length(output, 1);
        p->axis[p->rank++].stride[GN_OUTPUT] = p->frame_stride;
    }
    for (int axis = rows[0].rank - 1; axis >= 0; axis--, p->rank++) {
        p->axis[p->rank].length = rows[0].shape[axis];
        for (int index = 0; index < STAGE_OPERANDS; index++)
            p->axis[p->rank].stride[index] = rows[index].strides[axis];
    }
    p->columns = gn_fft_length(output, 0);
    p->rows = gn_tensor_count(output) / p->columns;
}

/* The table is left on the host. */
static gpunn_status plan_cpu(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    (void)context;
    stage_state *state = plan->state;
    stage_parameters *p = &state->parameters;
    const int64_t *option = problem->option;
    state->kind = (stage_kind)option[KIND];
    state->wide = gn_fft_is_wide(problem->operand[GN_OUTPUT].type);
    describe_rows(problem, state->kind, p);
    p->frames = (fft_frames){option[SAMPLES], option[BEGIN],  option[HOP],  option[COUNT],
                             option[WIDTH],   option[LENGTH], option[SKIP], (fft_edge)option[EDGE]};
    p->conjugates = option[CONJUGATES];
    p->backward = option[BACKWARD];
    if (gn_problem_has(problem, STAGE_HISTORY))
        p->history_length = gn_fft_length(&problem->operand[STAGE_HISTORY], 0);
    if (state->kind != STAGE_ROTATE)
        return GPUNN_OK;

    gn_dct_axis axis = {option[LENGTH], (gpunn_fft_norm)option[NORM], option[INVERSE], p->backward};
    p->table = state->table = malloc(gn_dct_table_bytes(&axis, state->wide));
    if (!state->table)
        return gn_no_memory();
    gn_dct_fill_table(&axis, state->wide, state->table);
    return GPUNN_OK;
}

static stage_parameters with_data(const stage_state *state, const gn_arguments *arguments)
{
    stage_parameters p = state->parameters;
    for (int index = 0; index < STAGE_OPERANDS; index++)
        p.data[index] = arguments->data[index];
    return p;
}

typedef struct stage_job {
    const stage_state *state;
    stage_parameters parameters;
} stage_job;

/* The items are the pieces of each row in turn. */
static void compute_pieces(const void *argument, int64_t begin, int64_t end)
{
    const stage_state *state = ((const stage_job *)argument)->state;
    const stage_parameters p = ((const stage_job *)argument)->parameters;
    int64_t pieces = gn_ceil_div(p.columns, PIECE);
    for (int64_t item = begin; item < end; item++) {
        int64_t first = item % pieces * PIECE;
        stage_columns columns = {first, GN_MIN(first + PIECE, p.columns), 1};
        if (state->wide)
            compute_f64(&p, state->kind, item / pieces, columns);
        else
            compute_f32(&p, state->kind, item / pieces, columns);
    }
}

static gpunn_status run_cpu(gpunn_context *context, const gn_plan *plan,
                            const gn_arguments *arguments)
{
    stage_job work = {plan->state, with_data(plan->state, arguments)};
    int64_t columns = work.parameters.columns;
    gn_crew_run(context->settings.threads, work.parameters.rows * gn_ceil_div(columns, PIECE),
                GN_MIN(columns, PIECE) * 16, compute_pieces, &work);
    return GPUNN_OK;
}

static void destroy(gpunn_context *context, gn_plan *plan)
{
    stage_state *state = plan->state;
    if (state->parameters.table != state->table)
        gn_device_free(&context->device, (void *)state->parameters.table);
    free(state->table);
}

static gpunn_status plan_kernel(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    stage_state *state = plan->state;
    stage_parameters *p = &state->parameters;
    GN_TRY(plan_cpu(context, problem, plan));
    for (p->team = 1; p->team < WARP && p->team * STAGE_PER_THREAD / 2 < p->columns;)
        p->team *= 2;
    int64_t parts = p->rows * gn_ceil_div(p->columns, p->team * STAGE_PER_THREAD);
    state->blocks = gn_kernel_grid(context, gn_ceil_div(parts, STAGE_THREADS / p->team), WAVES);
    char macros[32];
    snprintf(macros, sizeof macros, "REAL=%s KIND=%d", state->wide ? "f64" : "f32", state->kind);
    GN_TRY(gn_kernel_get(context, "fft/stage_kernel.cu", macros, "stage", STAGE_THREADS, 0,
                         &state->kernel));
    state->kernel.overlaps = true;
    if (!state->table)
        return GPUNN_OK;

    void *copy = NULL;
    gn_dct_axis axis = {.length = p->frames.length};
    gpunn_status status = gn_fft_upload(&context->device, state->table,
                                        gn_dct_table_bytes(&axis, state->wide), &copy);
    p->table = copy;
    return status;
}

static gpunn_status run_kernel(gpunn_context *context, const gn_plan *plan,
                               const gn_arguments *arguments)
{
    const stage_state *state = plan->state;
    stage_parameters p = with_data(state, arguments);
    return gn_kernel_launch(context, &state->kernel, state->blocks, &p);
}

static const gn_method on_cpu = {
    .name = "elementwise",
    .device = GN_CPU,
    .state_size = sizeof(stage_state),
    .plan = plan_cpu,
    .run = run_cpu,
    .destroy = destroy,
};

static const gn_method as_kernel = {
    .name = "elementwise",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .state_size = sizeof(stage_state),
    .plan = plan_kernel,
    .run = run_kernel,
    .destroy = destroy,
};

static const gn_method *const methods[] = {&on_cpu, &as_kernel, &gn_via_host, NULL};

const gn_operation gn_stage_operation = {
    .name = "fft-stage",
    .call = "a stage of a composed transform",
    .operand_names = {"the output", "the input", "the factor", "the history"},
    .required = STAGE_FACTOR,
    .may_be_in_place = 1U << STAGE_INPUT,
    .validate = gn_fft_trust,
    .methods = methods,
};
