/* The convolution that takes every problem on every card. */
#include "conv/launch.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LEAST_SLICE = 128
};

static gpunn_status plan_portable(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_conv_launch *launch = &((gn_conv_kernel *)plan->state)->launch;
    gn_conv conv = gn_conv_describe(problem);
    gn_conv_launch_start(&conv, launch);
    bool of_filter = conv.pass == GN_CONV_FILTER_GRAD;
    int64_t entries = conv.source_channels;
    int64_t positions = conv.batch;
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        const gn_conv_axis *whole = &conv.axis[axis];
        entries *= gn_ceil_div(whole->filter, gn_conv_sweep(&conv, 0, axis).filter_step);
        positions *= launch->count[axis].value;
    }

    /* An f64 tile of 128 lines would not fit the registers. The largest tile has a multiprocessor
     * to itself, so it wins only on long sums. Variant 1 reverses that choice. */
    int64_t all_rows = of_filter ? entries : positions;
    bool wide = problem->operand[GN_OUTPUT].type == GPUNN_F64;
    int rows = wide || all_rows <= 64 || plan->variant == 2 ? 64 : 128;
    int columns = conv.target_channels <= 16 ? 16 : conv.target_channels <= 32 ? 32 : 64;
    bool large = entries >= 512 && positions >= 8192 && (conv.target_channels - 1) % 128 >= 64;
    if (rows == 128 && conv.target_channels > 64 && large != (plan->variant == 1))
        columns = 128;
    plan->variants = wide ? 1 : 3;
    launch->chunks = gn_divider_of(gn_ceil_div(conv.target_channels, columns));
    launch->across = gn_divider_of(conv.source_channels);
    gn_conv_work work = {
        .blocks =
            launch->chunks.value * launch->phases.value * gn_ceil_div(all_rows, rows) * conv.groups,
        .length = of_filter ? positions : entries,
        .least_slice = LEAST_SLICE,
        .blocks_at_once = 4,
    };

    /* The other factor's threads go along the sum, unless its channels are adjacent in memory. */
    bool along_k = llabs(of_filter ? conv.target.channel : conv.filter.outer) != 1;
    char macros[128];
    snprintf(plan->detail, sizeof plan->detail, "%dx%d tiles", rows, columns);
    snprintf(macros, sizeof macros, "OF_FILTER=%d TILE_M=%d TILE_N=%d LAST=%d ALONG_K=%d",
             of_filter, rows, columns,
             conv.source_channels > 1 && gn_conv_channels_last(&conv, &conv.source), along_k);
    return gn_conv_kernel_plan(context, problem, plan, &work, "conv/portable.cu", macros);
}

const gn_method gn_conv_portable = {
    .name = "portable",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .state_size = sizeof(gn_conv_kernel),
    .preferred = gn_conv_prefers_portable,
    .plan = plan_portable,
    .run = gn_conv_kernel_run,
};
