/* The methods `slide` (multiply-adds, on any card) and `toeplitz` (tensor cores), for layers with
 * few channels on one side and for large filters. */
#include "conv/thin/methods.h"
#include "conv/thin/search.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    VARIANTS = 6,
    MOST_CHANNELS = 16, /* the lesser of a group's two counts */
    MOST_STEP = 64,     /* of a stride or a dilation */
    MOST_LENGTH = 1 << 30,
    MOST_ADDERS = 32,
    MOST_KERNELS = 3
};

/* The kernels of one design, in the order of their launches. */
typedef struct stage {
    gn_slide_launch launch;
    gn_kernel kernel[MOST_KERNELS];
    int64_t blocks[MOST_KERNELS];
    int count;
    size_t workspace, notes; /* offsets */
} stage;

/* Split f32 has a second stage, of multiply-adds, behind a gate at the start of the workspace. */
typedef struct slide_state {
    stage stages[2];
    int count;
    int64_t flip; /* from gn_slide_task_make */
    bool of_filter;
} slide_state;

/* A design, and how it divides the true lengths. */
typedef struct choice {
    gn_slide_task task;
    gn_design design;
    gn_slide_counts counts;
} choice;

static gpunn_status check_limits(const gn_conv *conv)
{
    if (GN_MIN(conv->source_channels, conv->target_channels) > MOST_CHANNELS)
        return gn_decline("its groups have more than %d channels on both sides", MOST_CHANNELS);
    if (conv->source_channels == 0 || gn_conv_positions(conv) == 0)
        return gn_decline("it has nothing to sum");
    int64_t longest = conv->batch | conv->groups | conv->source_channels | conv->target_channels;
    for (const gn_conv_axis *axis = conv->axis; axis < conv->axis + GN_CONV_AXES; axis++) {
        if (axis->stride > MOST_STEP || axis->dilation > MOST_STEP)
            return gn_decline("a stride or a dilation is over %d", MOST_STEP);
        int64_t outputs = conv->pass == GN_CONV_DATA_GRAD ? axis->source : axis->target;
        longest |= axis->source | axis->target | axis->pad |
                   (GN_MIN(outputs, MOST_LENGTH) * axis->stride + axis->filter * axis->dilation);
    }
    return longest < MOST_LENGTH ? GPUNN_OK : gn_decline("an axis is too long");
}

static bool offsets_fit(const gn_view *view, const gn_box *box)
{
    bool fit = true;
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        fit &= box->extent[axis] == 1 || llabs(view->stride[axis]) <= INT32_MAX;
    return fit;
}

/* Tells the kernel what it need not test or multiply. */
static void fit_box(const gn_view *view, int size, int absent, gn_box *box)
{
    box->contiguous = view->stride[box->vector_axis] == size;
    for (int axis = 0; axis < GN_BOX_AXES; axis++) {
        int length = view->length[axis];
        bool known = axis == GN_GROUP || axis == GN_CHANNEL || absent >> axis & 1 ||
                     (axis == GN_IMAGE && box->extent[axis] == 1);
        if (known && (length < box->extent[axis] || length % box->extent[axis] == 0))
            box->existing[axis] = GN_MIN(length, box->extent[axis]);
    }
}

/* The packed weights, or the slices' parts. */
static double count_stored(const choice *chosen)
{
    const gn_slide_counts *counts = &chosen->counts;
    return chosen->task.of_filter ? counts->blocks * counts->entries
                                  : counts->keys * counts->steps * chosen->design.work.weights;
}

static gpunn_status divide(choice *chosen, gn_slide_launch *launch)
{
    gn_slide_task *task = &chosen->task;
    gn_design *design = &chosen->design;
    memcpy(task->source.length, launch->source.length, sizeof task->source.length);
    memcpy(task->target.length, launch->target.length, sizeof task->target.length);
    const gn_slide_counts counts = chosen->counts = gn_design_counts(task, design);
    if (counts.keys * counts.spots > MOST_LENGTH || count_stored(chosen) > MOST_LENGTH ||
        !offsets_fit(&launch->source, &design->source) ||
        !offsets_fit(&launch->target, &design->target) ||
        !offsets_fit(&launch->residual, &design->target))
        return gn_decline("its offsets would not fit 32 bits");

    for (int axis = 0; axis < GN_BOX_AXES; axis++) {
        launch->tiles[axis] = gn_divider_of(counts.tiles[axis]);
        launch->sections[axis] = gn_divider_of(counts.sections[axis]);
    }
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        launch->origin[axis] = gn_design_origin(task, design, axis);
    launch->keys = gn_divider_of((int64_t)counts.keys);
    launch->steps = gn_divider_of((int64_t)counts.steps);
    launch->spots = (int)counts.spots;
    launch->slices = (int)counts.slices;
    for (launch->adders = 1; launch->adders < GN_MIN(launch->slices / 4, MOST_ADDERS);)
        launch->adders *= 2;

    /* The least normal f16. A long sum's bound has room for coarser entries. */
    launch->small_limit = (float)(0x1p-14 * fmin(1, 1024 / gn_slide_terms(task)));
    const int *tile = design->target.extent;
    double positions = (double)tile[GN_IMAGE] * tile[GN_DEPTH] * tile[GN_ROW] * tile[GN_COLUMN];
    if (task->of_filter)
        launch->slice_share =
            (float)(ceil(counts.spots / counts.slices) * positions / gn_slide_terms(task));
    fit_box(&launch->source, task->size, design->work.absent, &design->raw_source);
    fit_box(&launch->target, task->size, design->work.absent, &design->raw_target);
    return GPUNN_OK;
}

/* Appends a struct of ints. */
static void append_macro(char *text, size_t size, const char *name, const void *values,
                         size_t bytes)
{
    gn_append(text, size, " %s", name);
    for (size_t index = 0; index < bytes / sizeof(int); index++)
        gn_append(text, size, "%c%d", index ? ',' : '=', ((const int *)values)[index]);
}

static void write_macros(const gn_problem *problem, const choice *chosen, char *macros, size_t size)
{
    const gn_design *design = &chosen->design;
    const int pieces = gn_slide_pieces(&chosen->task);
    snprintf(macros, size, "TYPE=%s TENSOR_CORES=%d PIECES=%d",
             gn_type_kernel_name(problem->operand[GN_OUTPUT].type), chosen->task.tensor_cores,
             pieces);
    append_macro(macros, size, "AXES", design, offsetof(gn_design, work));
    append_macro(macros, size, "WORK", &design->work, sizeof design->work);
    append_macro(macros, size, "SOURCE", &design->raw_source, sizeof(gn_box));
    append_macro(macros, size, "TARGET", &design->raw_target, sizeof(gn_box));
    if (pieces > 1) {
        append_macro(macros, size, "SOURCE_PIECES", &design->source, offsetof(gn_box, existing));
        append_macro(macros, size, "TARGET_PIECES", &design->target, offsetof(gn_box, existing));
    }
    gn_activation activation = gn_activation_load(&problem->option[GN_CONV_ACTIVATION]);
    int epilogue = (problem->unscaled ? 0 : GN_SCALES) |
                   (problem->reads_output ? GN_ADDS_RESULT : 0) |
                   (gn_problem_has(problem, GN_CONV_BIAS) ? GN_ADDS_BIAS : 0) |
                   (gn_problem_has(problem, GN_CONV_RESIDUAL) ? GN_ADDS_RESIDUAL : 0) |
                   (activation.residual_last ? GN_RESIDUAL_LAST : 0);
    if (!chosen->task.of_filter)
        gn_append(macros, size, " EPILOGUE=%d ACTIVATION=%d", epilogue, activation.kind);
}

/* Blocks that start while the last kernel drains would crowd the first free multiprocessors. So
 * they ask for enough shared memory that none holds more than its share. */
static unsigned shared_memory_of(const gpunn_context *context, const choice *chosen)
{
    const gn_slide_task *task = &chosen->task;
    int needed = gn_design_memory(task, &chosen->design);
    int share = (int)fmin(ceil(chosen->counts.blocks / task->multiprocessors),
                          chosen->design.work.resident);
    return (unsigned)(context->device.can_overlap
                          ? GN_MAX(needed, task->shared_memory / (share + 1))
                          : needed);
}

static gpunn_status get_kernels(gpunn_context *context, const gn_problem *problem,
                                const choice *chosen, gn_plan *plan, stage *made)
{
    const gn_slide_task *task = &chosen->task;
    const gn_slide_counts *counts = &chosen->counts;
    const bool splits = gn_slide_pieces(task) > 1;
    const double stored = count_stored(chosen);
    const double lines = (double)task->target.length[GN_GROUP] * task->target.length[GN_CHANNEL];
    const double notes =
        task->of_filter ? counts->blocks * sizeof(gn_split_note) : lines * GN_SPLIT_LINE_BYTES;
    const int size = task->of_filter ? GN_MAX(task->size, 4) : gn_slide_weight_size(task);
    made->workspace = gn_plan_reserve(plan, (size_t)stored * (size_t)size);
    made->notes = gn_plan_reserve(plan, splits ? (size_t)notes : 0);
    if (plan->workspace > problem->workspace_limit)
        return gn_decline("it needs %zu bytes of workspace, and the limit is %zu", plan->workspace,
                          problem->workspace_limit);

    const struct {
        const char *name;
        double blocks;
        bool wanted, slides;
    } kernels[] = {
        {"survey_weights", lines, !task->of_filter && splits, false},
        {"pack_weights", stored / GN_CONV_THREADS, !task->of_filter, false},
        {task->of_filter ? "correlate" : "convolve", counts->blocks, true, true},
        {"combine", stored / fmax(counts->slices, 1) * made->launch.adders / GN_CONV_THREADS,
         task->of_filter, false},
    };
    char macros[896];
    write_macros(problem, chosen, macros, sizeof macros);
    const char *file = task->of_filter ? "conv/thin/filter_grad.cu" : "conv/thin/slide.cu";
    for (size_t index = 0; index < GN_COUNT(kernels); index++) {
        if (!kernels[index].wanted)
            continue;
        bool slides = kernels[index].slides;
        gn_kernel *kernel = &made->kernel[made->count];
        GN_TRY(gn_kernel_get(context, file, macros, kernels[index].name,
                             slides ? (unsigned)chosen->design.work.threads : GN_CONV_THREADS,
                             slides ? shared_memory_of(context, chosen) : 0, kernel));
        kernel->overlaps = true;
        made->blocks[made->count++] = (int64_t)ceil(kernels[index].blocks);
    }
    return GPUNN_OK;
}

static gpunn_status add_stage(gpunn_context *context, const gn_problem *problem,
                              const gn_conv *conv, bool tensor_cores, gn_plan *plan)
{
    slide_state *state = plan->state;
    stage *made = &state->stages[state->count++];
    choice chosen;
    int knobs[GN_KNOBS];
    state->flip = gn_slide_task_make(context, problem, conv, &chosen.task, &made->launch);
    chosen.task.tensor_cores = tensor_cores;
    if (!gn_design_search(&chosen.task, made == state->stages ? plan->variant : 0, knobs) ||
        !gn_design_make(&chosen.task, knobs, &chosen.design))
        return gn_decline("no tile of it fits the card");
    GN_TRY(divide(&chosen, &made->launch));
    made->launch.slope = conv->activation.slope;
    const int *tile = chosen.design.target.extent;
    const gn_slide_axis *axis = chosen.design.axis;
    if (made == state->stages)
        snprintf(plan->detail, sizeof plan->detail,
                 "tiles of %dx%dx%dx%dx%d, patches of %dx%dx%dx%d", tile[GN_IMAGE],
                 tile[GN_GROUP] * tile[GN_CHANNEL], tile[GN_DEPTH], tile[GN_ROW], tile[GN_COLUMN],
                 chosen.design.work.channels, axis[0].patch, axis[1].patch, axis[2].patch);
    return get_kernels(context, problem, &chosen, plan, made);
}

static gpunn_status plan_slide(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    slide_state *state = plan->state;
    gn_conv conv = gn_conv_describe(problem);
    bool tensor_cores = plan->method == &gn_conv_toeplitz;
    bool splits = tensor_cores && problem->operand[GN_OUTPUT].type == GPUNN_F32;
    const char *obstacle = tensor_cores ? gn_conv_toeplitz_obstacle(context, problem, &conv) : NULL;
    if (obstacle)
        return gn_decline("%s", obstacle);
    GN_TRY(check_limits(&conv));
    state->of_filter = conv.pass == GN_CONV_FILTER_GRAD;
    plan->variants = gn_conv_prefers_slide(context, problem) ? VARIANTS : 1;
    gn_plan_reserve(plan, splits ? sizeof(gn_split_gate) : 0);
    GN_TRY(add_stage(context, problem, &conv, tensor_cores, plan));
    return splits ? add_stage(context, problem, &conv, false, plan) : GPUNN_OK;
}

static gpunn_status run_slide(gpunn_context *context, const gn_plan *plan,
                              const gn_arguments *arguments)
{
    slide_state *state = plan->state;
    char *workspace = arguments->workspace;
    for (stage *next = state->stages; next < state->stages + state->count; next++) {
        gn_slide_launch *launch = &next->launch;
        launch->source.data = arguments->data[GN_CONV_SOURCE];
        launch->target.data = arguments->data[state->of_filter ? GN_CONV_SECOND : GN_OUTPUT];
        launch->filter.data =
            (char *)arguments->data[state->of_filter ? GN_OUTPUT : GN_CONV_SECOND] + state->flip;
        launch->bias.data = arguments->data[GN_CONV_BIAS];
        launch->residual.data = arguments->data[GN_CONV_RESIDUAL];
        launch->gate = state->count > 1 ? arguments->workspace : NULL;
        launch->workspace = workspace + next->workspace;
        launch->notes = workspace + next->notes;
        launch->alpha = arguments->alpha[0];
        launch->beta = arguments->beta[0];
        for (int index = 0; index < next->count; index++)
            GN_TRY(gn_kernel_launch(context, &next->kernel[index], next->blocks[index], launch));
    }
    return GPUNN_OK;
}

const gn_method gn_conv_slide = {
    .name = "slide",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(slide_state),
    .preferred = gn_conv_prefers_slide,
    .plan = plan_slide,
    .run = run_slide,
};

const gn_method gn_conv_toeplitz = {
    .name = "toeplitz",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(slide_state),
    .preferred = gn_conv_prefers_toeplitz,
    .plan = plan_slide,
    .run = run_slide,
};
