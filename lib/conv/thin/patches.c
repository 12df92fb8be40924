/* The method `patches`: without padding, the input's windows are a strided view of it. One copy
 * makes them the rows of a matrix, and the rest is a GEMM. It suits patch embeddings, whose windows
 * do not overlap, and long filters with many output channels. */
#include "conv/thin/methods.h"
#include "gemm/gemm.h"
#include "layers/map.h"

#include <stdio.h>

enum {
    MOST_STEPS = 3,

    /* Where a child's operand is: the problem's operands come first. */
    PATCHES = GN_CONV_RESIDUAL + 1,
    JOINED, /* the output gradient, with its images joined */
    PLACES,
    CHILD_OPERANDS = GN_MAP_RESIDUAL + 1
};

typedef struct step {
    gn_plan *plan;
    int place[CHILD_OPERANDS];
    bool takes_alpha, takes_beta;
} step;

typedef struct patches_state {
    step steps[MOST_STEPS];
    int count;
    size_t offset[PLACES], children_offset;
} patches_state;

/* A child's operand. One of type 0 is absent. */
typedef struct placed {
    int place;
    gpunn_tensor tensor;
} placed;

typedef struct builder {
    gpunn_context *context;
    const gn_problem *problem;
    gn_plan *plan;
    gn_conv_roles roles;
    int axes;
    placed patches;                      /* [n, positions..., c, taps...] */
    placed rows, filter, output, joined; /* [n, position, entry], [k, entry], [n, position, k] */
} builder;

static placed operand(const builder *b, int index)
{
    return (placed){index, gn_problem_operand(b->problem, index)};
}

static placed transposed(placed matrix)
{
    const gpunn_tensor before = matrix.tensor;
    for (int axis = before.rank - 2; axis < before.rank; axis++) {
        matrix.tensor.shape[axis] = before.shape[2 * before.rank - 3 - axis];
        matrix.tensor.strides[axis] = before.strides[2 * before.rank - 3 - axis];
    }
    return matrix;
}

/* Makes `count` axes one, if their strides allow it. */
static bool join(gpunn_tensor *tensor, int first, int count)
{
    gpunn_tensor run = {.type = tensor->type, .rank = count};
    for (int axis = 0; axis < count; axis++) {
        run.shape[axis] = tensor->shape[first + axis];
        run.strides[axis] = tensor->strides[first + axis];
    }
    gn_tensors_merge_axes(&run, 1);
    if (run.rank > 1)
        return false;
    tensor->shape[first] = gn_tensor_count(&run);
    tensor->strides[first] = run.rank ? run.strides[0] : 1;
    tensor->rank -= count - 1;
    for (int axis = first + 1; axis < tensor->rank; axis++) {
        tensor->shape[axis] = tensor->shape[axis + count - 1];
        tensor->strides[axis] = tensor->strides[axis + count - 1];
    }
    return true;
}

/* Moves an axis behind the others. */
static gpunn_tensor axis_last(gpunn_tensor tensor, int moved)
{
    const gpunn_tensor before = tensor;
    for (int axis = moved; axis < tensor.rank; axis++) {
        int from = axis + 1 < tensor.rank ? axis + 1 : moved;
        tensor.shape[axis] = before.shape[from];
        tensor.strides[axis] = before.strides[from];
    }
    return tensor;
}

static bool has_channels_first(const builder *b)
{
    gpunn_tensor filter = b->problem->operand[b->roles.filter];
    return join(&filter, 1, b->axes + 1);
}

/* The windows of a tensor that broadcasts to the input, each in the filter's order. */
static placed windows_of(const builder *b, placed whole)
{
    const gn_problem *problem = b->problem;
    gpunn_tensor wide;
    if (whole.tensor.type == 0)
        return whole;
    gn_tensor_broadcast(&whole.tensor, &problem->operand[b->roles.input], &wide);
    gpunn_tensor view = wide;
    view.rank += b->axes;
    view.shape[1 + b->axes] = wide.shape[1];
    view.strides[1 + b->axes] = wide.strides[1];
    for (int axis = 0; axis < b->axes; axis++) {
        int64_t positions = problem->operand[b->roles.output].shape[2 + axis];
        int64_t taps = problem->operand[b->roles.filter].shape[2 + axis];
        int64_t stride = wide.strides[2 + axis];
        view.shape[1 + axis] = positions;
        view.strides[1 + axis] =
            positions > 1 ? stride * problem->option[GN_CONV_STRIDE + axis] : 0;
        view.shape[2 + b->axes + axis] = taps;
        view.strides[2 + b->axes + axis] =
            taps > 1 ? stride * problem->option[GN_CONV_DILATION + axis] : 0;
    }
    return (placed){whole.place, has_channels_first(b) ? view : axis_last(view, 1 + b->axes)};
}

static placed reserve(const builder *b, int place, const gpunn_tensor *like)
{
    patches_state *state = b->plan->state;
    gpunn_tensor dense = gpunn_tensor_dense(gn_stand_in(place, GN_MAX_ALIGNMENT), like->type,
                                            like->rank, like->shape);
    state->offset[place] = gn_plan_reserve(b->plan, gpunn_tensor_bytes(&dense));
    return (placed){place, dense};
}

static gpunn_status add_step(const builder *b, const gn_operation *operation,
                             const placed operands[CHILD_OPERANDS], step added, bool activates)
{
    const gn_problem *problem = b->problem;
    patches_state *state = b->plan->state;
    gn_request request = {
        .operation = operation,
        .alpha = {added.takes_alpha && !problem->unscaled ? 2 : 1},
        .beta = {added.takes_beta && problem->reads_output},
    };
    for (int index = 0; index < CHILD_OPERANDS; index++) {
        added.place[index] = operands[index].tensor.type ? operands[index].place : -1;
        request.operand[index] = operands[index].tensor.type ? &operands[index].tensor : NULL;
    }
    static_assert((int)GN_MAP_ACTIVATION == GN_GEMM_ACTIVATION);
    if (activates)
        gn_activation_store(gn_activation_load(&problem->option[GN_CONV_ACTIVATION]),
                            &request.option[GN_MAP_ACTIVATION]);
    GN_TRY(gn_plan_child(b->context, b->plan, problem, &request,
                         problem->workspace_limit - state->children_offset, &added.plan));
    state->steps[state->count++] = added;
    if (operation == &gn_gemm_operation)
        snprintf(b->plan->detail, sizeof b->plan->detail, "by %s", added.plan->method->name);
    return GPUNN_OK;
}

static gpunn_status add_copy(const builder *b, placed to, placed from)
{
    return add_step(b, &gn_map_operation, (placed[CHILD_OPERANDS]){to, from}, (step){}, false);
}

static placed bias_of(const builder *b)
{
    placed bias = operand(b, GN_CONV_BIAS);
    void *data = bias.tensor.data;
    bias.tensor = gn_conv_bias_tensor(b->problem);
    bias.tensor.data = data;
    return bias;
}

static const step scaled = {.takes_alpha = true, .takes_beta = true};

/* A GEMM has no residual, so with one the epilogue is a pass of its own. */
static gpunn_status plan_forward(const builder *b)
{
    bool fuses = !gn_problem_has(b->problem, GN_CONV_RESIDUAL);
    GN_TRY(add_copy(b, b->patches, windows_of(b, operand(b, GN_CONV_SOURCE))));
    GN_TRY(add_step(b, &gn_gemm_operation,
                    (placed[]){b->output, b->rows, transposed(b->filter),
                               fuses ? operand(b, GN_CONV_BIAS) : (placed){}},
                    scaled, fuses));
    if (fuses)
        return GPUNN_OK;
    placed result = operand(b, GN_OUTPUT);
    return add_step(b, &gn_map_operation,
                    (placed[]){result, result, bias_of(b), operand(b, GN_CONV_RESIDUAL)}, (step){},
                    true);
}

static gpunn_status plan_data_grad(const builder *b)
{
    GN_TRY(add_step(b, &gn_gemm_operation, (placed[CHILD_OPERANDS]){b->rows, b->output, b->filter},
                    (step){.takes_alpha = true}, false));
    return add_step(b, &gn_map_operation,
                    (placed[]){windows_of(b, operand(b, GN_OUTPUT)), b->patches,
                               windows_of(b, bias_of(b)),
                               windows_of(b, operand(b, GN_CONV_RESIDUAL))},
                    (step){.takes_beta = true}, true);
}

static gpunn_status plan_filter_grad(const builder *b)
{
    placed rows = b->rows;
    placed gradient = b->output;
    join(&rows.tensor, 0, 2);
    GN_TRY(add_copy(b, b->patches, windows_of(b, operand(b, GN_CONV_SOURCE))));
    if (b->joined.tensor.type) {
        GN_TRY(add_copy(b, b->joined, gradient));
        gradient = b->joined;
    }
    join(&gradient.tensor, 0, 2);
    return add_step(b, &gn_gemm_operation,
                    (placed[CHILD_OPERANDS]){b->filter, transposed(gradient), rows}, scaled, false);
}

static gpunn_status find_matrices(builder *b)
{
    b->filter = operand(b, b->roles.filter);
    b->output = operand(b, b->roles.output);
    if (!has_channels_first(b))
        b->filter.tensor = axis_last(b->filter.tensor, 1);
    if (!join(&b->filter.tensor, 1, b->axes + 1) || !join(&b->output.tensor, 2, b->axes))
        return gn_decline("the filter or the output is not stored as a matrix");
    b->output = transposed(b->output);

    gpunn_tensor windows = windows_of(b, operand(b, b->roles.input)).tensor;
    b->rows = b->patches = reserve(b, PATCHES, &windows);
    join(&b->rows.tensor, 1, b->axes);
    join(&b->rows.tensor, 2, b->axes + 1);
    gpunn_tensor all = b->output.tensor;
    if (b->roles.pass == GN_CONV_FILTER_GRAD && !join(&all, 0, 2)) {
        /* [k, n, position] keeps the runs of a channels-first tensor. */
        all = axis_last(axis_last(all, 0), 0);
        b->joined = reserve(b, JOINED, &all);
        b->joined.tensor = axis_last(b->joined.tensor, 0);
    }
    if (b->plan->workspace > b->problem->workspace_limit)
        return gn_decline("its copies need %zu bytes of workspace, and the limit is %zu",
                          b->plan->workspace, b->problem->workspace_limit);
    return GPUNN_OK;
}

bool gn_conv_has_patches(const gn_conv *conv)
{
    double entries = (double)gn_conv_positions(conv) * (double)gn_conv_taps(conv) *
                     (double)conv->source_channels;
    bool has = conv->groups == 1 && entries > 0 && entries < 0x1p56;
    for (const gn_conv_axis *axis = conv->axis; axis < conv->axis + GN_CONV_AXES; axis++) {
        int64_t span = (axis->filter - 1) * axis->dilation + 1;
        has &= axis->pad == 0;
        if (conv->pass == GN_CONV_DATA_GRAD)
            has &= span == axis->filter && axis->stride == span && axis->target % span == 0 &&
                   axis->target / span == axis->source;
        else
            has &= axis->source >= span && (axis->source - span) / axis->stride >= axis->target - 1;
    }
    return has;
}

static gpunn_status plan_patches(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    static gpunn_status (*const by_pass[])(const builder *) = {plan_forward, plan_data_grad,
                                                               plan_filter_grad};
    patches_state *state = plan->state;
    gn_conv conv = gn_conv_describe(problem);
    if (!gn_conv_has_patches(&conv))
        return gn_decline("it needs one group, no padding, and for a data gradient windows that "
                          "tile the input");
    builder b = {.context = context,
                 .problem = problem,
                 .plan = plan,
                 .roles = gn_conv_roles_of(problem),
                 .axes = problem->operand[GN_OUTPUT].rank - 2};
    GN_TRY(find_matrices(&b));
    state->children_offset = plan->workspace;
    GN_TRY(by_pass[conv.pass](&b));
    size_t most = 0;
    for (int index = 0; index < state->count; index++)
        most = GN_MAX(most, state->steps[index].plan->workspace);
    gn_plan_reserve(plan, most);
    return GPUNN_OK;
}

static gpunn_status run_patches(gpunn_context *context, const gn_plan *plan,
                                const gn_arguments *arguments)
{
    const patches_state *state = plan->state;
    char *workspace = arguments->workspace;
    for (const step *next = state->steps; next < state->steps + state->count; next++) {
        gn_arguments own = {
            .alpha = {next->takes_alpha ? arguments->alpha[0] : 1},
            .beta = {next->takes_beta ? arguments->beta[0] : 0},
            .workspace = workspace + state->children_offset,
        };
        for (int index = 0; index < CHILD_OPERANDS; index++) {
            int place = next->place[index];
            if (place >= 0)
                own.data[index] =
                    place < PATCHES ? arguments->data[place] : workspace + state->offset[place];
        }
        GN_TRY(gn_plan_run(context, next->plan, &own));
    }
    return GPUNN_OK;
}

const gn_method gn_conv_patches = {
    .name = "patches",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(patches_state),
    .preferred = gn_conv_prefers_patches,
    .plan = plan_patches,
    .run = run_patches,
};
