/* Plans and runs a sequence of operations. */
#include "fft/sequence.h"

#include "core/context.h"
#include "core/planner.h"
#include "core/problem.h"
#include "fft/engine.h"
#include "layers/map.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The scratch of one piece: on the CPU it stays in the cache, and on a GPU it hides the launches.
 */
static const double piece_bytes[] = {[GN_CPU] = 1 << 20, [GN_CUDA] = 256 << 20};

gn_sequence gn_sequence_through_cache(gpunn_context *context, const gn_problem *problem,
                                      gn_plan *plan)
{
    static const double shares[] = {0, 0.18, 0.35};
    plan->variants = GN_COUNT(shares);
    return (gn_sequence){context, problem, plan, NULL,
                         context->device.l2_size * shares[plan->variant % GN_COUNT(shares)]};
}

gn_view gn_view_operand(const gn_problem *problem, int index)
{
    return (gn_view){problem->operand[index], problem->in_place[index] ? GN_OUTPUT : index, 0, 0};
}

gn_view gn_view_slice(gn_view whole, int axis, int64_t start, int64_t count, int64_t step)
{
    gpunn_tensor *tensor = &whole.tensor;
    whole.offset += start * tensor->strides[axis] * (int64_t)gpunn_type_size(tensor->type);
    tensor->shape[axis] = count;
    tensor->strides[axis] *= step;
    return whole;
}

gn_view gn_sequence_scratch(const gn_sequence *sequence, gpunn_type type, const gpunn_tensor *like)
{
    gn_sequence_state *state = sequence->plan->state;
    gn_view view = {gpunn_tensor_dense(NULL, type, like->rank, like->shape), GN_VIEW_WORKSPACE, 0,
                    0};
    gn_plan room = {.workspace = state->scratch};
    view.offset = (int64_t)gn_plan_reserve(&room, gpunn_tensor_bytes(&view.tensor));
    state->scratch = room.workspace;
    sequence->plan->workspace = GN_MAX(sequence->plan->workspace, room.workspace);
    return view;
}

static gpunn_status plan_by_method(const gn_sequence *sequence, const gn_method *method,
                                   int variant, const gn_request *request, size_t limit,
                                   gn_plan **child)
{
    gn_problem part;
    GN_TRY(gn_problem_build(request, sequence->problem->precision, limit, &part));
    gn_problem_complete(&part);
    GN_TRY(gn_problem_validate(&part));
    GN_TRY(gn_plan_create(sequence->context, &part, method, variant, child));
    (*child)->sibling = sequence->plan->first_child;
    sequence->plan->first_child = *child;
    sequence->plan->synchronises |= (*child)->synchronises;
    return GPUNN_OK;
}

/* Views that start at one place get one stand-in, which makes the step an in-place one. */
static void *stand_in(const gn_problem *problem, const gn_view *const *views, int index)
{
    const gn_view *view = views[index];
    const gn_view *output = views[GN_OUTPUT];
    bool in_place = view->buffer == output->buffer && view->offset == output->offset;
    size_t alignment =
        view->buffer == GN_VIEW_WORKSPACE ? GN_MAX_ALIGNMENT : problem->alignment[view->buffer];
    return gn_stand_in(in_place ? GN_OUTPUT : index,
                       gn_fft_align(alignment, view->offset | view->advance));
}

static gpunn_status add(const gn_sequence *sequence, const gn_method *method, int variant,
                        gn_request request, const gn_view *const views[GN_MAX_OPERANDS],
                        int64_t repeats)
{
    gn_plan *plan = sequence->plan;
    gn_sequence_state *state = plan->state;
    size_t limit = sequence->problem->workspace_limit;
    if (state->scratch > limit)
        return gn_decline("it needs %zu bytes of workspace, and the limit is %zu", state->scratch,
                          limit);
    if (gn_tensor_count(&views[GN_OUTPUT]->tensor) == 0)
        return GPUNN_OK;

    gn_step *step = &state->step[state->count++];
    *step = (gn_step){.repeats = repeats, .workspace = state->scratch};
    gpunn_tensor tensors[GN_MAX_OPERANDS];
    for (int index = 0; index < GN_MAX_OPERANDS; index++) {
        step->operand[index].buffer = views[index] ? views[index]->buffer : -1;
        if (!views[index])
            continue;
        step->operand[index].offset = views[index]->offset;
        step->operand[index].advance = views[index]->advance;
        tensors[index] = views[index]->tensor;
        tensors[index].data = stand_in(sequence->problem, views, index);
        request.operand[index] = &tensors[index];
    }
    limit -= state->scratch;
    GN_TRY(method ? plan_by_method(sequence, method, variant, &request, limit, &step->plan)
                  : gn_plan_child(sequence->context, plan, sequence->problem, &request, limit,
                                  &step->plan));
    plan->workspace = GN_MAX(plan->workspace, step->workspace + step->plan->workspace);
    return GPUNN_OK;
}

gpunn_status gn_sequence_add(const gn_sequence *sequence, const gn_method *method,
                             gn_request request, const gn_view *const views[GN_MAX_OPERANDS],
                             int64_t repeats)
{
    return add(sequence, method, 0, request, views, repeats);
}

gpunn_status gn_sequence_add_main(const gn_sequence *sequence, const gn_method *method, int variant,
                                  gn_request request, const gn_view *const views[GN_MAX_OPERANDS])
{
    GN_TRY(add(sequence, method, variant, request, views, 1));
    gn_plan *plan = sequence->plan;
    plan->variants = plan->first_child->variants;
    memcpy(plan->detail, plan->first_child->detail, sizeof plan->detail);
    return GPUNN_OK;
}

gpunn_status gn_sequence_copy(const gn_sequence *sequence, const gn_view *from, gn_view to)
{
    gn_request request = {.operation = &gn_map_operation, .alpha = {1}};
    return gn_sequence_add(sequence, NULL, request, (const gn_view *[GN_MAX_OPERANDS]){&to, from},
                           1);
}

gpunn_status gn_sequence_transform(const gn_sequence *sequence, bool inverse, gpunn_fft_norm norm,
                                   int axis_count, gn_view from, gn_view to)
{
    gn_fft_kind kind = inverse ? GN_IFFT : GN_FFT;
    if (from.tensor.type != to.tensor.type)
        kind = inverse ? GN_IRFFT : GN_RFFT;
    return gn_sequence_add(sequence, sequence->transforms,
                           gn_fft_request(kind, norm, axis_count, NULL),
                           (const gn_view *[GN_MAX_OPERANDS]){&to, &from}, 1);
}

gn_request gn_sequence_same_request(const gn_problem *problem)
{
    gn_request request = {.operation = problem->operation, .alpha = {1}};
    memcpy(request.option, problem->option, sizeof request.option);
    return request;
}

/* Appends `repeats` pieces of `count` indices of the output's `axis`, from `start` on. */
static gpunn_status add_pieces(const gn_sequence *sequence, const int *own, int axis, int64_t start,
                               int64_t count, int64_t repeats)
{
    const gn_problem *problem = sequence->problem;
    int from_end = problem->operand[GN_OUTPUT].rank - own[GN_OUTPUT] - axis;
    gn_view pieces[GN_MAX_OPERANDS];
    const gn_view *views[GN_MAX_OPERANDS] = {&pieces[GN_OUTPUT]};
    for (int index = 0; index < GN_MAX_OPERANDS; index++) {
        gn_view *piece = &pieces[index];
        *piece = gn_view_operand(problem, index);
        if (!gn_problem_has(problem, index))
            continue;
        views[index] = piece;
        int at = piece->tensor.rank - own[index] - from_end;
        if (at < 0 || piece->tensor.shape[at] == 1)
            continue;
        piece->advance = gn_view_slice(*piece, at, count, 0, 1).offset;
        *piece = gn_view_slice(*piece, at, start, count, 1);
    }
    return add(sequence, sequence->plan->method, sequence->plan->variant,
               gn_sequence_same_request(problem), views, repeats);
}

gpunn_status gn_sequence_divide(const gn_sequence *sequence, double scratch, unsigned batch_axes,
                                const int own[GN_MAX_OPERANDS], bool *divided)
{
    const gpunn_tensor *output = &sequence->problem->operand[GN_OUTPUT];
    int axis = -1;
    for (int other = 0; other < output->rank; other++)
        if ((batch_axes >> other & 1) && output->shape[other] > 1 &&
            (axis < 0 || llabs(output->strides[other]) > llabs(output->strides[axis])))
            axis = other;

    /* Half of the limit is left to the steps. */
    double most = sequence->piece_bytes > 0 ? sequence->piece_bytes
                                            : piece_bytes[sequence->context->device.kind];
    most = fmin(most, (double)sequence->problem->workspace_limit / 2);
    *divided = axis >= 0 && scratch > most;
    if (!*divided)
        return GPUNN_OK;
    int64_t length = output->shape[axis];
    int64_t count = (int64_t)fmin((double)length * most / scratch, (double)length - 1);
    count = gn_ceil_div(length, gn_ceil_div(length, GN_MAX(count, 1)));
    GN_TRY(add_pieces(sequence, own, axis, 0, count, length / count));
    return add_pieces(sequence, own, axis, length / count * count, length % count, 1);
}

gpunn_status gn_sequence_run(gpunn_context *context, const gn_plan *plan,
                             const gn_arguments *arguments)
{
    const gn_sequence_state *state = plan->state;
    for (const gn_step *step = state->step; step < state->step + state->count; step++) {
        gn_arguments inner = {.alpha = {1}};
        if (step->plan->workspace)
            inner.workspace = (char *)arguments->workspace + step->workspace;
        for (int64_t repeat = 0; repeat < step->repeats; repeat++) {
            for (int index = 0; index < GN_MAX_OPERANDS; index++) {
                int buffer = step->operand[index].buffer;
                if (buffer < 0)
                    continue;
                char *base =
                    buffer == GN_VIEW_WORKSPACE ? arguments->workspace : arguments->data[buffer];
                int64_t offset =
                    step->operand[index].offset + repeat * step->operand[index].advance;
                inner.data[index] = base ? base + offset : NULL; /* an empty operand has none */
            }
            GN_TRY(gn_plan_run(context, step->plan, &inner));
        }
    }
    return GPUNN_OK;
}
