/* The bias gradient on a GPU. */
#include "conv/launch.h"

#include <stdio.h>

/* The most elements that one aligned load can take from the channels, or from the last axis. */
static int load_width(const gn_problem *problem, const gn_conv *conv, bool across)
{
    const gn_conv_strides *strides = &conv->target;
    if ((across ? strides->group : strides->axis[GN_CONV_LAST]) != 1)
        return 1;
    int64_t size = (int64_t)gpunn_type_size(problem->operand[GN_CONV_SOURCE].type);
    int64_t all = problem->alignment[GN_CONV_SOURCE] / size | strides->outer | strides->axis[0] |
                  strides->axis[1];
    all |= across ? conv->groups | strides->axis[GN_CONV_LAST]
                  : conv->axis[GN_CONV_LAST].target | strides->group;
    return (int)(all & -all);
}

static gpunn_status plan_sum(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_conv_launch *launch = &((gn_conv_kernel *)plan->state)->launch;
    gn_conv conv = gn_conv_describe_bias_grad(problem);
    bool across = gn_conv_channels_last(&conv, &conv.target);
    int width = load_width(problem, &conv, across);
    if (!across) {
        conv.axis[GN_CONV_LAST].target /= width;
        conv.target.axis[GN_CONV_LAST] *= width;
    }
    gn_conv_launch_start(&conv, launch);
    int64_t loads = across ? conv.groups / width : conv.groups;
    launch->lanes = across ? gn_conv_lanes(loads) : 1;
    launch->across = gn_divider_of(gn_ceil_div(loads, launch->lanes));
    gn_conv_work work = {
        .blocks = launch->across.value,
        .length = gn_conv_positions(&conv),
        .least_slice = 8 * GN_CONV_THREADS / launch->lanes,
        .blocks_at_once = across ? 6 : 16,
    };
    char macros[64];
    snprintf(macros, sizeof macros, "WIDTH=%d ACROSS=%d FLAT=%d", width, across,
             conv.axis[0].target == 1 && conv.axis[1].target == 1);
    snprintf(plan->detail, sizeof plan->detail, "loads of %d", width);
    return gn_conv_kernel_plan(context, problem, plan, &work, "conv/bias_grad.cu", macros);
}

const gn_method gn_conv_bias_grad_cuda = {
    .name = "sum",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .state_size = sizeof(gn_conv_kernel),
    .plan = plan_sum,
    .run = gn_conv_kernel_run,
};
