/* Cuts a batch of transforms into chunks that suit a library and fit the workspace cap. */
#include "fft/engine.h"

#include <stdio.h>

/* A call on this many elements is long enough that looping over calls beats staging. */
static const int64_t worth_a_call = (int64_t)1 << 21;

/* The product of the lengths of axes first to end - 1. */
static int64_t product(const gpunn_tensor *tensor, int first, int end)
{
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= tensor->shape[axis];
    return count;
}

static int64_t byte_stride(const gpunn_tensor *tensor, int axis)
{
    return tensor->strides[axis] * (int64_t)gpunn_type_size(tensor->type);
}

/* Cuts the batch evenly into chunks of at most `most` transforms, and returns their size. */
static int64_t cut(gn_fft_state *state, int64_t most)
{
    const gpunn_tensor *output = &state->layout.side[GN_OUTPUT];
    int64_t inner = 1;
    for (state->split = state->layout.batch_rank - 1;
         state->split > 0 && inner * output->shape[state->split] < most; state->split--)
        inner *= output->shape[state->split];
    int64_t length = output->shape[state->split];
    state->step = gn_ceil_div(length, gn_ceil_div(length, GN_MAX(most / inner, 1)));
    return state->step * inner;
}

static void lay_out_chunk(const gn_fft_state *state, int64_t count, gn_fft_chunk *chunk)
{
    *chunk = (gn_fft_chunk){.layout = state->layout};
    gn_fft_layout *layout = &chunk->layout;
    for (int side = 0; side < GN_FFT_SIDES; side++) {
        gpunn_tensor *tensor = &layout->side[side];
        for (int axis = 0; axis <= state->split; axis++) {
            int64_t step = axis == state->split ? state->step : 1;
            int64_t distance = step < tensor->shape[axis] ? step * byte_stride(tensor, axis) : 0;
            layout->alignment[side] = gn_fft_align(layout->alignment[side], distance);
            layout->alignment_varies[side] |= distance % GN_MAX_ALIGNMENT != 0;
            tensor->shape[axis] = axis == state->split ? count : 1;
        }
    }
    gn_fft_merge_batch(layout);
}

static void release(const gn_fft_engine *engine, gn_fft_chunk *chunk)
{
    if (chunk->core.exists)
        engine->destroy(&chunk->core);
    chunk->core.exists = false;
}

void gn_fft_engine_destroy(gpunn_context *context, gn_plan *plan)
{
    (void)context;
    gn_fft_state *state = plan->state;
    release(state->engine, &state->whole);
    release(state->engine, &state->remainder);
}

/* Plans the core of a chunk with `count` indices of the split axis, and raises the plan's workspace
 * to its need. A library may still refuse a layout that it seemed to take: then stage it all. */
static gpunn_status plan_core(const gpunn_context *context, gn_plan *plan, int64_t count,
                              gn_fft_chunk *chunk)
{
    const gn_fft_state *state = plan->state;
    gpunn_status status = GPUNN_ERROR_UNSUPPORTED;
    for (int everything = 0; everything < 2 && status == GPUNN_ERROR_UNSUPPORTED; everything++) {
        release(state->engine, chunk);
        lay_out_chunk(state, count, chunk);
        gn_fft_chunk_stage(state->engine, everything, chunk);
        status = state->engine->plan(context, &chunk->core);
    }
    gn_plan room = {.workspace = chunk->staging};
    gn_plan_reserve(&room, chunk->core.workspace);
    plan->workspace = GN_MAX(plan->workspace, room.workspace);
    return status;
}

/* The most transforms that a chunk should have, before the library has been asked. */
static int64_t first_size(gn_fft_state *state, size_t most_staging)
{
    const gn_fft_engine *engine = state->engine;
    const gn_fft_layout *layout = &state->layout;
    const gpunn_tensor *signal = &layout->side[gn_fft_signal_side(layout->kind)];
    int64_t length = product(signal, layout->batch_rank, signal->rank);
    int64_t innermost = signal->shape[layout->batch_rank - 1];
    int64_t most = GN_MIN(product(signal, 0, layout->batch_rank), engine->most_elements / length);
    if (engine->one_batch_axis && innermost * length >= worth_a_call)
        most = GN_MIN(most, innermost);

    int64_t size = cut(state, most);
    lay_out_chunk(state, state->step, &state->whole);
    gn_fft_chunk_stage(engine, false, &state->whole);
    if (state->whole.staging <= most_staging)
        return size;
    return (int64_t)((double)size * (double)most_staging / (double)state->whole.staging);
}

static void describe(const gn_fft_state *state, int64_t size, gn_plan *plan)
{
    static const char *const staged[2][2] = {{"direct", "output staged"},
                                             {"input staged", "input and output staged"}};
    const gn_fft_place *place = state->whole.place;
    snprintf(plan->detail, sizeof plan->detail, "%s, %lld at a time",
             staged[place[GN_FFT_INPUT].buffer == GN_FFT_WORKSPACE]
                   [place[GN_OUTPUT].buffer == GN_FFT_WORKSPACE],
             (long long)size);
}

gpunn_status gn_fft_engine_plan(gpunn_context *context, const gn_problem *problem,
                                const gn_fft_engine *engine, size_t most_staging, gn_plan *plan)
{
    gn_fft_state *state = plan->state;
    state->engine = engine;
    gn_fft_lay_out(problem, &state->layout);

    int64_t size = first_size(state, GN_MIN(most_staging, problem->workspace_limit));
    int64_t left_over = 0;
    for (;;) {
        size = cut(state, size);
        left_over = state->layout.side[GN_OUTPUT].shape[state->split] % state->step;
        plan->workspace = 0;
        GN_TRY(plan_core(context, plan, state->step, &state->whole));
        if (left_over)
            GN_TRY(plan_core(context, plan, left_over, &state->remainder));
        if (plan->workspace <= problem->workspace_limit || size == 1)
            break;
        double share = (double)problem->workspace_limit / (double)plan->workspace;
        size = (int64_t)((double)size * GN_MIN(share, 0.75));
        gn_fft_engine_destroy(context, plan);
    }

    describe(state, size, plan);
    GN_TRY(gn_fft_chunk_plan_passes(context, problem, plan, &state->whole));
    if (left_over)
        GN_TRY(gn_fft_chunk_plan_passes(context, problem, plan, &state->remainder));
    return GPUNN_OK;
}

gpunn_status gn_fft_engine_run(gpunn_context *context, const gn_plan *plan,
                               const gn_arguments *arguments)
{
    gn_fft_state *state = plan->state;
    const gn_fft_layout *layout = &state->layout;
    const int64_t *shape = layout->side[GN_OUTPUT].shape;
    char *buffers[GN_FFT_BUFFERS] = {arguments->data[0], arguments->data[1], arguments->workspace};
    int64_t at[GPUNN_MAX_RANK] = {0};
    for (;;) {
        bool whole = shape[state->split] - at[state->split] >= state->step;
        GN_TRY(gn_fft_chunk_run(context, state->engine, whole ? &state->whole : &state->remainder,
                                buffers));

        int axis = state->split;
        at[axis] += state->step;
        for (; at[axis] >= shape[axis]; at[--axis]++) {
            if (axis == 0)
                return GPUNN_OK;
            at[axis] = 0;
        }
        for (int side = 0; side < GN_FFT_SIDES; side++) {
            buffers[side] = arguments->data[side];
            for (axis = 0; axis <= state->split; axis++)
                buffers[side] += at[axis] * byte_stride(&layout->side[side], axis);
        }
    }
}
