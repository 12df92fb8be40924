/* Runs a convolution a few images at a time, when the whole batch is too large for the fast
 * kernels' 32-bit offsets, or for the workspace that their guard needs. */
#include "conv/conv.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A slice's tensors span no more elements than this, which leaves room for their padding. */
static const double most_span = 0x1p28;

/* The guard keeps a bit for each f32 output of a tile, and may have half of the workspace. */
static const double outputs_per_byte = 2;

typedef struct slices_state {
    int64_t batch, images;
    int64_t pitch[GN_MAX_OPERANDS]; /* in bytes, from one image to the next */
    bool adds;                      /* each slice adds to the one result */
    gn_plan *first, *middle, *last;
} slices_state;

static bool has_images(const gn_problem *problem, int index)
{
    const gpunn_tensor *tensor = &problem->operand[index];
    return index != gn_conv_roles_of(problem).filter &&
           tensor->rank == problem->operand[GN_CONV_SOURCE].rank && tensor->shape[0] > 1;
}

/* How many images a slice takes: the whole batch if that fits, or if slices cannot help. */
static int64_t images_for(const gn_problem *problem)
{
    const gpunn_tensor *result = &problem->operand[GN_OUTPUT];
    int64_t batch = problem->operand[GN_CONV_SOURCE].shape[0];
    bool of_filter = gn_conv_roles_of(problem).pass == GN_CONV_FILTER_GRAD;
    if (batch < 2 || (of_filter && gn_type_is_half(result->type)))
        return batch;
    double excess = 0;
    for (int index = 0; index < problem->operand_count; index++) {
        const gpunn_tensor *tensor = &problem->operand[index];
        if (has_images(problem, index))
            excess = fmax(excess, fmax((double)gn_tensor_count(tensor),
                                       fabs((double)tensor->strides[0] * (double)batch)) /
                                      most_span);
    }
    excess = excess > 3 ? excess : 0;
    double room = (double)problem->workspace_limit -
                  2.0 * (double)gpunn_tensor_bytes(&problem->operand[GN_CONV_SECOND]);
    if (!of_filter && result->type == GPUNN_F32 && room > 0x1p20)
        excess = fmax(excess, (double)gn_tensor_count(result) / outputs_per_byte / room);
    return excess > 1 ? GN_MAX((int64_t)((double)batch / ceil(excess)), 1) : batch;
}

static gpunn_status plan_slice(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                               int64_t images, bool reads_output, gn_plan **slice)
{
    const slices_state *state = plan->state;
    gpunn_tensor tensors[GN_MAX_OPERANDS];
    gn_request request = {.operation = problem->operation,
                          .alpha = {problem->unscaled ? 1 : 2},
                          .beta = {reads_output}};
    memcpy(request.option, problem->option, sizeof request.option);
    for (int index = 0; index < problem->operand_count; index++) {
        int64_t steps = state->pitch[index] * state->images | problem->alignment[index];
        tensors[index] = problem->operand[index];
        tensors[index].data = gn_stand_in(index, (size_t)(steps & -steps));
        if (has_images(problem, index))
            tensors[index].shape[0] = images;
        request.operand[index] = gn_problem_has(problem, index) ? &tensors[index] : NULL;
    }
    GN_TRY(gn_plan_child(context, plan, problem, &request, problem->workspace_limit, slice));
    plan->workspace = GN_MAX(plan->workspace, (*slice)->workspace);
    return GPUNN_OK;
}

static gpunn_status plan_slices(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    slices_state *state = plan->state;
    state->batch = problem->operand[GN_CONV_SOURCE].shape[0];
    state->images = images_for(problem);
    state->adds = gn_conv_roles_of(problem).pass == GN_CONV_FILTER_GRAD;
    if (state->images == state->batch)
        return gn_decline("it needs no slices");
    for (int index = 0; index < problem->operand_count; index++)
        if (has_images(problem, index))
            state->pitch[index] = problem->operand[index].strides[0] *
                                  (int64_t)gpunn_type_size(problem->operand[index].type);

    bool later_read = problem->reads_output || state->adds;
    GN_TRY(plan_slice(context, problem, plan, state->images, problem->reads_output, &state->first));
    GN_TRY(plan_slice(context, problem, plan, state->images, later_read, &state->middle));
    GN_TRY(plan_slice(context, problem, plan, (state->batch - 1) % state->images + 1, later_read,
                      &state->last));
    snprintf(plan->detail, sizeof plan->detail, "%lld images at a time by %s",
             (long long)state->images, state->first->method->name);
    return GPUNN_OK;
}

static gpunn_status run_slices(gpunn_context *context, const gn_plan *plan,
                               const gn_arguments *arguments)
{
    const slices_state *state = plan->state;
    for (int64_t done = 0; done < state->batch; done += state->images) {
        gn_arguments slice = *arguments;
        for (int index = 0; index < GN_MAX_OPERANDS; index++)
            if (state->pitch[index] != 0)
                slice.data[index] = (char *)slice.data[index] + done * state->pitch[index];
        if (done > 0 && state->adds)
            slice.beta[0] = 1;
        bool is_last = done + state->images >= state->batch;
        GN_TRY(gn_plan_run(context,
                           done == 0 ? state->first
                           : is_last ? state->last
                                     : state->middle,
                           &slice));
    }
    return GPUNN_OK;
}

static bool prefers_slices(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    return images_for(problem) < problem->operand[GN_CONV_SOURCE].shape[0];
}

const gn_method gn_conv_slices = {
    .name = "slices",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(slices_state),
    .preferred = prefers_slices,
    .plan = plan_slices,
    .run = run_slices,
};
