/* Plans and launches the convolution kernels. */
#include "conv/launch.h"

#include <math.h>
#include <stdio.h>

enum {
    SLICE_STEP = 16, /* the depth of one stage of the tile loop */
    LOADS_IN_FLIGHT = 16
};

void gn_conv_launch_start(const gn_conv *conv, gn_conv_launch *launch)
{
    bool of_filter = conv->pass == GN_CONV_FILTER_GRAD;
    *launch = (gn_conv_launch){
        .conv = *conv,
        .shape = {conv->groups,
                  of_filter ? conv->target_channels : conv->batch,
                  of_filter ? conv->source_channels : conv->target_channels,
                  {0}},
        .result_strides = of_filter ? conv->filter : conv->target,
        .phases = gn_divider_of(gn_conv_phases(conv)),
        .lanes = 1,
    };
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        launch->shape.axis[axis] = of_filter ? conv->axis[axis].filter : conv->axis[axis].target;
        launch->count[axis] = gn_divider_of(gn_conv_sweep(conv, 0, axis).count);
    }
}

int gn_conv_lanes(int64_t channels)
{
    int lanes = 1;
    while (lanes < channels && lanes < GN_CONV_WARP)
        lanes *= 2;
    return lanes;
}

bool gn_conv_fits_32_bits(const gn_problem *problem, const gn_conv *conv)
{
    double most = 0;
    for (int index = 0; index < GN_MAX_OPERANDS; index++) {
        const gpunn_tensor *tensor = &problem->operand[index];
        if (!gn_problem_has(problem, index))
            continue;
        gn_extent extent = gn_tensor_extent(tensor);
        most =
            fmax(most, (double)(extent.end - extent.begin) / (double)gpunn_type_size(tensor->type));
        most = fmax(most, (double)gn_tensor_count(tensor));
    }
    double reach = 0;
    for (int index = 0; index < GN_CONV_AXES; index++) {
        const gn_conv_axis *axis = &conv->axis[index];
        int64_t outputs = conv->pass == GN_CONV_DATA_GRAD ? axis->source : axis->target;
        double length = (double)axis->pad + (double)outputs * (double)axis->stride +
                        (double)axis->filter * (double)axis->dilation;
        reach += length * fmax(1, fabs((double)conv->source.axis[index]));
    }
    return most + reach < 0x1p30;
}

/* A slice's part is dense. */
static gn_conv_strides part_strides(const gn_conv_launch *launch)
{
    const gn_conv_index *shape = &launch->shape;
    bool last = launch->part_channels_last;
    int64_t channels = shape->group * shape->channel;
    int64_t space = shape->axis[0] * shape->axis[1] * shape->axis[2];
    gn_conv_strides strides = {.outer = channels * space, .channel = last ? 1 : space};
    strides.group = strides.channel * shape->channel;
    strides.axis[2] = last ? channels : 1;
    strides.axis[1] = strides.axis[2] * shape->axis[2];
    strides.axis[0] = strides.axis[1] * shape->axis[1];
    return strides;
}

static int64_t sum_size(const gn_problem *problem)
{
    return problem->operand[GN_OUTPUT].type == GPUNN_F64 ? 8 : 4;
}

gpunn_status gn_conv_slices_plan(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                                 int64_t slices, bool channels_last, gn_conv_launch *launch,
                                 gn_kernel *combine)
{
    launch->outputs = gn_tensor_count(&problem->operand[GN_OUTPUT]);
    launch->slices = slices;
    launch->part_channels_last = channels_last;
    launch->stored = slices > 1 ? part_strides(launch) : launch->result_strides;
    if (slices == 1)
        return GPUNN_OK;

    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        launch->part_length[axis] = gn_divider_of(launch->shape.axis[axis]);
    launch->part_length[GN_CONV_AXES] = gn_divider_of(launch->shape.channel);
    launch->part_length[GN_CONV_AXES + 1] = gn_divider_of(launch->shape.group);
    launch->warps_share_slices =
        slices > LOADS_IN_FLIGHT &&
        launch->outputs < (int64_t)context->device.multiprocessors * GN_CONV_THREADS;
    gn_plan_reserve(plan, (size_t)(slices * launch->outputs * sum_size(problem)));
    gn_append(plan->detail, sizeof plan->detail, ", in %lld slices", (long long)slices);
    char macros[64];
    snprintf(macros, sizeof macros, "TYPE=%s INDEX=int64_t",
             gn_type_kernel_name(problem->operand[GN_OUTPUT].type));
    GN_TRY(
        gn_kernel_get(context, "conv/combine.cu", macros, "combine", GN_CONV_THREADS, 0, combine));
    combine->overlaps = true;
    return GPUNN_OK;
}

void gn_conv_launch_bind(gn_conv_launch *launch, const gn_arguments *arguments)
{
    launch->result = arguments->data[GN_OUTPUT];
    launch->source = arguments->data[GN_CONV_SOURCE];
    launch->second = arguments->data[GN_CONV_SECOND];
    launch->bias = arguments->data[GN_CONV_BIAS];
    launch->residual = arguments->data[GN_CONV_RESIDUAL];
    launch->parts = arguments->workspace;
    launch->alpha = arguments->alpha[0];
    launch->beta = arguments->beta[0];
}

gpunn_status gn_conv_combine(const gpunn_context *context, const gn_conv_launch *launch,
                             const gn_kernel *combine)
{
    if (launch->slices == 1)
        return GPUNN_OK;
    int each = launch->warps_share_slices ? GN_CONV_WARP : GN_CONV_THREADS;
    return gn_kernel_launch(context, combine, gn_ceil_div(launch->outputs, each), launch);
}

gpunn_status gn_conv_kernel_plan(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                                 const gn_conv_work *work, const char *file, const char *macros)
{
    gn_conv_kernel *state = plan->state;
    gn_conv_launch *launch = &state->launch;
    int64_t room = (int64_t)(problem->workspace_limit & ~(size_t)(GN_WORKSPACE_ALIGNMENT - 1));
    int64_t slices = (int64_t)context->device.multiprocessors * work->blocks_at_once / work->blocks;
    slices = GN_MIN(slices, work->length / work->least_slice);
    slices =
        GN_MIN(slices, room / sum_size(problem) / gn_tensor_count(&problem->operand[GN_OUTPUT]));
    launch->slice_length = gn_round_up(gn_ceil_div(work->length, GN_MAX(slices, 1)), SLICE_STEP);
    slices = slices > 1 ? gn_ceil_div(work->length, launch->slice_length) : 1;
    launch->blocks = work->blocks * slices;
    GN_TRY(gn_conv_slices_plan(context, problem, plan, slices,
                               gn_conv_channels_last(&launch->conv, &launch->result_strides),
                               launch, &state->combine));

    char all[256];
    snprintf(all, sizeof all, "TYPE=%s INDEX=%s %s",
             gn_type_kernel_name(problem->operand[GN_OUTPUT].type),
             gn_conv_fits_32_bits(problem, &launch->conv) ? "int32_t" : "int64_t", macros);
    return gn_kernel_get(context, file, all, "convolve", GN_CONV_THREADS, 0, &state->kernel);
}

gpunn_status gn_conv_kernel_run(gpunn_context *context, const gn_plan *plan,
                                const gn_arguments *arguments)
{
    gn_conv_kernel *state = plan->state;
    gn_conv_launch *launch = &state->launch;
    gn_conv_launch_bind(launch, arguments);
    GN_TRY(gn_kernel_launch(context, &state->kernel, GN_MIN(launch->blocks, INT32_MAX), launch));
    return gn_conv_combine(context, launch, &state->combine);
}
