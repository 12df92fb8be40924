/* The element-wise passes around a library's transform of one chunk. */
#include "fft/engine.h"
#include "layers/map.h"

typedef struct view {
    gpunn_tensor tensor;
    gn_fft_place place;
} view;

typedef struct pass_planner {
    gpunn_context *context;
    const gn_problem *problem;
    gn_plan *plan;
    gn_fft_chunk *chunk;
} pass_planner;

static bool is_staged(const gn_fft_chunk *chunk, int side)
{
    return chunk->place[side].buffer == GN_FFT_WORKSPACE;
}

static gpunn_tensor dense_like(const gpunn_tensor *tensor)
{
    return gpunn_tensor_dense(NULL, tensor->type, tensor->rank, tensor->shape);
}

void gn_fft_chunk_stage(const gn_fft_engine *engine, bool everything, gn_fft_chunk *chunk)
{
    const gn_fft_layout *layout = &chunk->layout;
    gn_fft_layout *core = &chunk->core.layout;
    *core = *layout;
    gn_plan room = {0};
    for (int side = 0; side < GN_FFT_SIDES; side++) {
        chunk->place[side] = (gn_fft_place){side, 0};
        bool needs_repair =
            side == GN_FFT_INPUT && layout->kind == GN_IRFFT && engine->needs_symmetry;
        if (!everything && !needs_repair && engine->takes(layout, side))
            continue;
        core->side[side] = dense_like(&layout->side[side]);
        core->alignment[side] = GN_MAX_ALIGNMENT;
        core->alignment_varies[side] = false;
        core->in_place =
            side == GN_FFT_INPUT && is_staged(chunk, GN_OUTPUT) && !gn_fft_is_real(layout->kind);
        chunk->place[side].buffer = GN_FFT_WORKSPACE;
        if (!core->in_place)
            chunk->place[side].offset =
                (int64_t)gn_plan_reserve(&room, gpunn_tensor_bytes(&core->side[side]));
    }
    chunk->staging = room.workspace;
    gn_fft_merge_batch(core);
}

static view slice(view whole, int axis, int64_t start, int64_t count, int64_t step)
{
    gpunn_tensor *tensor = &whole.tensor;
    whole.place.offset += start * tensor->strides[axis] * (int64_t)gpunn_type_size(tensor->type);
    tensor->shape[axis] = count;
    tensor->strides[axis] *= step;
    return whole;
}

static view imaginary_parts(view whole)
{
    gpunn_tensor *tensor = &whole.tensor;
    tensor->type = tensor->type == GPUNN_COMPLEX_F32 ? GPUNN_F32 : GPUNN_F64;
    for (int axis = 0; axis < tensor->rank; axis++)
        tensor->strides[axis] *= 2;
    whole.place.offset += (int64_t)gpunn_type_size(tensor->type);
    return whole;
}

static gpunn_tensor stand_in(const gn_fft_chunk *chunk, const view *of)
{
    int buffer = of->place.buffer;
    size_t alignment =
        buffer == GN_FFT_WORKSPACE ? GN_MAX_ALIGNMENT : chunk->layout.alignment[buffer];
    gpunn_tensor tensor = of->tensor;
    tensor.data = gn_stand_in(buffer, gn_fft_align(alignment, of->place.offset));
    return tensor;
}

/* to = alpha * from + beta * to, where a NULL `from` is zero. */
static gpunn_status add_pass(const pass_planner *planner, double alpha, const view *from,
                             bool conjugate, double beta, const view *to)
{
    gn_fft_chunk *chunk = planner->chunk;
    gn_fft_pass *pass = &chunk->pass[chunk->passes++];
    *pass = (gn_fft_pass){NULL, from ? from->place : to->place, to->place, alpha, beta};
    gpunn_tensor output = stand_in(chunk, to);
    gpunn_tensor input = stand_in(chunk, from ? from : to);
    gn_request request = {
        .operation = &gn_map_operation,
        .operand = {[GN_OUTPUT] = &output, [GN_MAP_INPUT] = from ? &input : NULL},
        .option = {[GN_MAP_CONJUGATE] = conjugate},
        .alpha = {alpha},
        .beta = {beta},
    };
    return gn_plan_child(planner->context, planner->plan, planner->problem, &request, 0,
                         &pass->plan);
}

/* At frequencies 0 and n / 2 of the halved axis, a real signal has X[k] = conj(X[-k]) along the
 * other axes. Replacing X[k] by the mean of the two drops just what NumPy ignores. On each of those
 * axes, -k is 0 for k = 0 and a reversed slice for the rest, so there is a pass for each mix. */
static gpunn_status add_symmetry(const pass_planner *planner, double scale, view input, view staged)
{
    const gn_fft_layout *layout = &planner->chunk->layout;
    int halved = input.tensor.rank - 1;
    int64_t length = layout->side[GN_OUTPUT].shape[halved];
    input = slice(input, halved, 0, 2 - length % 2, length / 2);
    staged = slice(staged, halved, 0, 2 - length % 2, length / 2);

    for (unsigned reversed = 0; reversed < 1U << (halved - layout->batch_rank); reversed++) {
        view from = input;
        view to = staged;
        for (int axis = layout->batch_rank; axis < halved; axis++) {
            int64_t rest = input.tensor.shape[axis] - 1;
            bool reverses = reversed >> (axis - layout->batch_rank) & 1;
            from = reverses ? slice(from, axis, rest, rest, -1) : slice(from, axis, 0, 1, 1);
            to = reverses ? slice(to, axis, 1, rest, 1) : slice(to, axis, 0, 1, 1);
        }
        if (reversed) {
            GN_TRY(add_pass(planner, scale / 2, &from, true, 0.5, &to));
        } else {
            to = imaginary_parts(to);
            GN_TRY(add_pass(planner, 1, NULL, false, 0, &to));
        }
    }
    return GPUNN_OK;
}

static gpunn_status stage_input(const pass_planner *planner, double scale, view input, view staged)
{
    const gn_fft_state *state = planner->plan->state;
    gn_fft_chunk *chunk = planner->chunk;
    bool needs_symmetry = chunk->layout.kind == GN_IRFFT && state->engine->needs_symmetry;
    chunk->has_hermitian = needs_symmetry && gn_fft_hermitian_plan(planner->context, &chunk->layout,
                                                                   scale, &chunk->hermitian);
    if (chunk->has_hermitian)
        return GPUNN_OK;
    GN_TRY(add_pass(planner, scale, &input, false, 0, &staged));
    return needs_symmetry ? add_symmetry(planner, scale, input, staged) : GPUNN_OK;
}

gpunn_status gn_fft_chunk_plan_passes(gpunn_context *context, const gn_problem *problem,
                                      gn_plan *plan, gn_fft_chunk *chunk)
{
    const pass_planner planner = {context, problem, plan, chunk};
    view given[GN_FFT_SIDES];
    view staged[GN_FFT_SIDES];
    for (int side = 0; side < GN_FFT_SIDES; side++) {
        given[side] = (view){chunk->layout.side[side], {side, 0}};
        staged[side] = (view){dense_like(&given[side].tensor), chunk->place[side]};
    }

    /* The scale rides on a copy if there is one. */
    double scale = gn_fft_scale(problem);
    if (is_staged(chunk, GN_FFT_INPUT)) {
        double early = is_staged(chunk, GN_OUTPUT) ? 1 : scale;
        scale /= early;
        GN_TRY(stage_input(&planner, early, given[GN_FFT_INPUT], staged[GN_FFT_INPUT]));
    }
    chunk->before = chunk->passes;
    if (is_staged(chunk, GN_OUTPUT))
        return add_pass(&planner, scale, &staged[GN_OUTPUT], false, 0, &given[GN_OUTPUT]);
    if (scale != 1)
        return add_pass(&planner, scale, &given[GN_OUTPUT], false, 0, &given[GN_OUTPUT]);
    return GPUNN_OK;
}

static void *address(char *const *buffers, gn_fft_place place)
{
    return buffers[place.buffer] + place.offset;
}

static gpunn_status run_pass(gpunn_context *context, const gn_fft_pass *pass, char *const *buffers)
{
    gn_arguments arguments = {
        .data = {[GN_OUTPUT] = address(buffers, pass->to),
                 [GN_MAP_INPUT] = address(buffers, pass->from)},
        .alpha = {pass->alpha},
        .beta = {pass->beta},
    };
    return gn_plan_run(context, pass->plan, &arguments);
}

gpunn_status gn_fft_chunk_run(gpunn_context *context, const gn_fft_engine *engine,
                              gn_fft_chunk *chunk, char *const *buffers)
{
    if (chunk->has_hermitian)
        GN_TRY(gn_fft_hermitian_run(context, &chunk->hermitian, buffers[GN_FFT_INPUT],
                                    address(buffers, chunk->place[GN_FFT_INPUT])));
    for (int index = 0; index < chunk->before; index++)
        GN_TRY(run_pass(context, &chunk->pass[index], buffers));
    void *workspace = chunk->core.workspace ? buffers[GN_FFT_WORKSPACE] + chunk->staging : NULL;
    GN_TRY(engine->run(context, &chunk->core, address(buffers, chunk->place[GN_FFT_INPUT]),
                       address(buffers, chunk->place[GN_OUTPUT]), workspace));
    for (int index = chunk->before; index < chunk->passes; index++)
        GN_TRY(run_pass(context, &chunk->pass[index], buffers));
    return GPUNN_OK;
}
