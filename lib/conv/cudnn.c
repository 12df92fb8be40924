/* Convolution by cuDNN. It is given only dense, aligned tensors of one layout and under 2 GiB:
 * others pass through the workspace, and a large batch goes in pieces. */
#include "conv/cudnn.h"

#include "layers/map.h"

#include <stdio.h>

enum {
    MAX_PIECES = 1 << 14
};

/* Where the engines of the variants after 0 come from, in their order. */
static const struct source {
    cudnnBackendHeurMode_t heuristic;
    bool fused;
    int variants, variants_of_any;
} sources[] = {
    {CUDNN_HEUR_MODE_INSTANT, true, 6, 12},
    {CUDNN_HEUR_MODE_INSTANT, false, 16, 64},
    {CUDNN_HEUR_MODE_B, false, 4, 8},
};

static bool is_too_large(const gpunn_tensor *tensor, int64_t pieces)
{
    return gn_tensor_count(tensor) / pieces > INT32_MAX / (int64_t)gpunn_type_size(tensor->type);
}

/* Past 2^31 bytes some engines give wrong results, and most refuse. */
static gpunn_status count_pieces(const gn_problem *problem, int64_t *pieces)
{
    gn_conv_roles roles = gn_conv_roles_of(problem);
    const gpunn_tensor *input = &problem->operand[roles.input];
    int64_t most = roles.pass == GN_CONV_FILTER_GRAD ? 1 : GN_MIN(input->shape[0], MAX_PIECES);
    for (*pieces = 1; *pieces <= most; ++*pieces)
        if (input->shape[0] % *pieces == 0 && !is_too_large(input, *pieces) &&
            !is_too_large(&problem->operand[roles.output], *pieces) &&
            !is_too_large(&problem->operand[roles.filter], 1))
            return GPUNN_OK;
    return gn_decline("cuDNN is not reliable on tensors of 2 GiB or more");
}

/* Gives the task the operands of one piece, with stand-ins that are as aligned as every piece. */
static void cut_pieces(const gn_problem *problem, gn_cudnn_state *state, gn_cudnn_task *task)
{
    int filter = gn_conv_roles_of(problem).filter;
    for (int index = 0; index < GN_MAX_OPERANDS; index++) {
        gpunn_tensor *tensor = &task->tensor[index];
        if (!gn_problem_has(problem, index))
            continue;
        *tensor = index == GN_CONV_BIAS ? gn_conv_bias_tensor(problem) : problem->operand[index];
        if (index == GN_CONV_RESIDUAL)
            gn_tensor_broadcast(&problem->operand[index], &problem->operand[GN_OUTPUT], tensor);
        if (state->pieces > 1 && index != filter && index != GN_CONV_BIAS) {
            tensor->shape[0] /= state->pieces;
            state->operand[index].advance =
                tensor->shape[0] * tensor->strides[0] * (int64_t)gpunn_type_size(tensor->type);
        }
        uint64_t offsets = (uint64_t)state->operand[index].advance | problem->alignment[index];
        tensor->data = gn_stand_in(index, offsets & -offsets);
    }
}

static gpunn_tensor dense_like(const gpunn_tensor *tensor, bool channels_last)
{
    return (channels_last ? gpunn_tensor_channels_last : gpunn_tensor_dense)(
        gn_stand_in(GN_MAX_OPERANDS, GN_MAX_ALIGNMENT), tensor->type, tensor->rank, tensor->shape);
}

static bool is_ready(const gpunn_tensor *tensor, bool channels_last)
{
    gpunn_tensor dense = dense_like(tensor, channels_last);
    bool ready = (uintptr_t)tensor->data % GN_MAX_ALIGNMENT == 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        ready &= tensor->shape[axis] == 1 || tensor->strides[axis] == dense.strides[axis];
    return ready;
}

/* The layout that needs the least copying, or else the one that suits the type's engines. */
static bool wants_channels_last(const gn_cudnn_task *task)
{
    int64_t saved = 0;
    for (int index = GN_OUTPUT; index <= GN_CONV_SECOND; index++) {
        const gpunn_tensor *tensor = &task->tensor[index];
        saved += gn_tensor_count(tensor) * (is_ready(tensor, true) - is_ready(tensor, false));
    }
    return saved == 0 ? gn_type_is_half(task->tensor[GN_OUTPUT].type) : saved > 0;
}

static bool has_epilogue(const gn_problem *problem)
{
    return gn_problem_has(problem, GN_CONV_BIAS) || gn_problem_has(problem, GN_CONV_RESIDUAL) ||
           problem->option[GN_CONV_ACTIVATION] != GPUNN_IDENTITY;
}

static bool can_fuse(const gn_cudnn_task *task)
{
    const gn_problem *problem = task->problem;
    gn_activation activation = gn_activation_load(&problem->option[GN_CONV_ACTIVATION]);
    bool can = has_epilogue(problem) && activation.kind <= GPUNN_SILU &&
               !activation.residual_last && problem->unscaled && !problem->reads_output &&
               problem->operation == &gn_conv_operation &&
               is_ready(&task->tensor[GN_OUTPUT], task->channels_last);
    for (int index = GN_CONV_BIAS; index <= GN_CONV_RESIDUAL; index++)
        can = can && (!gn_problem_has(problem, index) ||
                      is_ready(&task->tensor[index], task->channels_last));
    return can;
}

/* The fused engines for groups are slow, and those for 16-bit types transpose channels-first
 * tensors, which a plain 1 x 1 convolution need not. */
static bool fusing_pays(const gn_cudnn_task *task)
{
    gn_conv conv = gn_conv_describe(task->problem);
    return conv.groups == 1 && (task->channels_last || gn_conv_taps(&conv) > 1 ||
                                !gn_type_is_half(task->tensor[GN_OUTPUT].type));
}

/* cuDNN has crashed while listing further engines for an irregular shape. */
static int variants_of(const gn_plan *plan, const gn_cudnn_task *task, const struct source *source)
{
    if ((source->fused && !can_fuse(task)) ||
        (source->heuristic == CUDNN_HEUR_MODE_B && task->policy.irregular))
        return 0;
    return plan->method->by_name_only ? source->variants_of_any : source->variants;
}

static gpunn_status try_list(gn_plan *plan, gn_cudnn_task *task, cudnnBackendHeurMode_t heuristic,
                             bool fused, int rank)
{
    gn_cudnn_state *state = plan->state;
    gn_cudnn_wish wish = {
        .heuristic = heuristic,
        .policy = task->policy,
        .may_compile = !fused || rank >= 0, /* a second of planning would save little */
        .rank = rank,
        .workspace_limit = task->problem->workspace_limit - plan->workspace,
    };
    cudnnBackendDescriptor_t graph = NULL;
    task->fused = fused;
    gn_cudnn_parts_destroy(&state->parts);
    GN_TRY(gn_cudnn_build_graph(state->session->handle, task, &state->parts, &graph));
    return gn_cudnn_find_engine(state->session->handle, graph, &wish, &state->parts,
                                &state->engine);
}

/* Variant 0 is the first engine that can run. Each other is one place in one source's list. */
static gpunn_status choose_engine(gn_plan *plan, gn_cudnn_task *task)
{
    if (plan->variant == 0) {
        if ((can_fuse(task) && fusing_pays(task) &&
             try_list(plan, task, CUDNN_HEUR_MODE_INSTANT, true, -1) == GPUNN_OK) ||
            try_list(plan, task, CUDNN_HEUR_MODE_INSTANT, false, -1) == GPUNN_OK)
            return GPUNN_OK;
        return try_list(plan, task, CUDNN_HEUR_MODE_FALLBACK, false, -1);
    }
    int rank = plan->variant - 1;
    for (const struct source *source = sources; source < sources + GN_COUNT(sources); source++) {
        if (rank < variants_of(plan, task, source))
            return try_list(plan, task, source->heuristic, source->fused, rank);
        rank -= variants_of(plan, task, source);
    }
    return gn_decline("it has no variant %d", plan->variant);
}

static gpunn_status reserve_staging(const gn_cudnn_task *task, gn_plan *plan)
{
    gn_cudnn_state *state = plan->state;
    for (int index = GN_OUTPUT; index <= GN_CONV_SECOND; index++) {
        gn_cudnn_operand *operand = &state->operand[index];
        const gpunn_tensor *tensor = &task->tensor[index];
        operand->used = true;
        operand->staged = !is_ready(tensor, task->channels_last) ||
                          (index == GN_OUTPUT && task->problem->reads_output);
        if (operand->staged)
            operand->offset = gn_plan_reserve(plan, (size_t)gn_tensor_count(tensor) *
                                                        gpunn_type_size(tensor->type));
    }
    if (plan->workspace > task->problem->workspace_limit)
        return gn_decline("its dense copies need %zu bytes of workspace, and the limit is %zu",
                          plan->workspace, task->problem->workspace_limit);
    return GPUNN_OK;
}

static gpunn_status plan_staging(gpunn_context *context, const gn_cudnn_task *task, gn_plan *plan)
{
    const gn_problem *problem = task->problem;
    gn_cudnn_state *state = plan->state;
    for (int index = GN_CONV_SOURCE; index <= GN_CONV_SECOND; index++) {
        gpunn_tensor dense = dense_like(&task->tensor[index], task->channels_last);
        gn_request copy = {&gn_map_operation, {&dense, &task->tensor[index]}, .alpha = {1}};
        if (state->operand[index].staged)
            GN_TRY(gn_plan_child(context, plan, problem, &copy, 0, &state->operand[index].staging));
    }
    for (int index = GN_CONV_BIAS; index <= GN_CONV_RESIDUAL; index++)
        state->operand[index].used = task->fused && gn_problem_has(problem, index);

    gn_cudnn_operand *result = &state->operand[GN_OUTPUT];
    state->scales = problem->unscaled || gn_conv_fixed_alpha(problem) != 1;
    if (task->fused || (!result->staged && state->scales && !has_epilogue(problem)))
        return GPUNN_OK;
    const gpunn_tensor *tensor = task->tensor;
    gpunn_tensor dense = dense_like(&tensor[GN_OUTPUT], task->channels_last);
    gn_request epilogue = {
        .operation = &gn_map_operation,
        .operand = {[GN_OUTPUT] = &tensor[GN_OUTPUT],
                    [GN_MAP_INPUT] = result->staged ? &dense : &tensor[GN_OUTPUT],
                    [GN_MAP_BIAS] = tensor[GN_CONV_BIAS].type ? &tensor[GN_CONV_BIAS] : NULL,
                    [GN_MAP_RESIDUAL] =
                        tensor[GN_CONV_RESIDUAL].type ? &tensor[GN_CONV_RESIDUAL] : NULL},
        .alpha = {state->scales ? 1 : 2},
        .beta = {problem->reads_output},
    };
    gn_activation_store(gn_activation_load(&problem->option[GN_CONV_ACTIVATION]),
                        &epilogue.option[GN_MAP_ACTIVATION]);
    return gn_plan_child(context, plan, problem, &epilogue, 0, &result->staging);
}

static gpunn_status plan_cudnn(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_cudnn_state *state = plan->state;
    gn_conv conv = gn_conv_describe(problem);
    gn_cudnn_task task = {.problem = problem};
    if (conv.batch == 0 || conv.source_channels == 0)
        return gn_decline("there is nothing to sum");
    task.policy = gn_cudnn_policy_of(problem, plan->method->by_name_only);
    GN_TRY(count_pieces(problem, &state->pieces));
    cut_pieces(problem, state, &task);
    task.channels_last = wants_channels_last(&task);
    GN_TRY(reserve_staging(&task, plan));
    GN_TRY(gn_cudnn_open(context, &state->session));
    GN_TRY(choose_engine(plan, &task));
    state->engine_offset = gn_plan_reserve(plan, (size_t)state->engine.workspace);
    GN_TRY(plan_staging(context, &task, plan));

    plan->variants = 1;
    for (size_t i = 0; i < GN_COUNT(sources); i++)
        plan->variants += variants_of(plan, &task, &sources[i]);
    snprintf(plan->detail, sizeof plan->detail, "engine %lld%s", (long long)state->engine.index,
             task.fused ? ", fused" : "");
    if (plan->first_child)
        gn_append(plan->detail, sizeof plan->detail, ", with separate passes");
    if (state->pieces > 1)
        gn_append(plan->detail, sizeof plan->detail, ", in %lld pieces", (long long)state->pieces);
    return GPUNN_OK;
}

static void destroy_cudnn(gpunn_context *context, gn_plan *plan)
{
    (void)context;
    gn_cudnn_state *state = plan->state;
    gn_cudnn_destroy(state->pack);
    gn_cudnn_parts_destroy(&state->parts);
}

const gn_method gn_conv_cudnn = {
    .name = "cudnn",
    .device = GN_CUDA,
    .library = GN_LIBRARY_CUDNN,
    .state_size = sizeof(gn_cudnn_state),
    .preferred = gn_conv_prefers_cudnn,
    .plan = plan_cudnn,
    .run = gn_cudnn_run,
    .destroy = destroy_cudnn,
};

/* The benchmark's peer: Winograd, FFT and nondeterministic engines too. */
const gn_method gn_conv_cudnn_any = {
    .name = "cudnn-any",
    .device = GN_CUDA,
    .library = GN_LIBRARY_CUDNN,
    .by_name_only = true,
    .state_size = sizeof(gn_cudnn_state),
    .plan = plan_cudnn,
    .run = gn_cudnn_run,
    .destroy = destroy_cudnn,
};
