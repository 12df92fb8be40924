/* Direct convolution on any card, for groups with few channels: depthwise layers, image filters. */
#include "conv/launch.h"

#include <stdio.h>

enum {
    MOST_CHANNELS = 16, /* the least of a group's two counts; beyond it a tile is always better */
    MOST_TAPS = 8,
    MOST_ENTRIES = 10
};

/* The smallest size of the fewest equal chunks, of at most `most`, that hold `count`. */
static int chunk_size(int64_t count, int most)
{
    return (int)gn_ceil_div(count, gn_ceil_div(count, most));
}

static int64_t positions_of(const gn_conv_launch *launch, int images)
{
    return gn_ceil_div(launch->conv.batch, images) * launch->count[0].value *
           launch->count[1].value * launch->count[2].value;
}

static gn_conv_work divide_gather(gn_conv_launch *launch, int images, char *macros, size_t size)
{
    const gn_conv *conv = &launch->conv;
    int channels = chunk_size(conv->target_channels, 4);
    int64_t taps = gn_ceil_div(conv->axis[GN_CONV_LAST].filter,
                               gn_conv_sweep(conv, 0, GN_CONV_LAST).filter_step);
    launch->chunks = gn_divider_of(gn_ceil_div(conv->target_channels, channels));
    launch->across = gn_divider_of(conv->groups * launch->chunks.value);
    if (gn_conv_channels_last(conv, &conv->target))
        launch->lanes = gn_conv_lanes(launch->across.value);
    gn_append(macros, size, " CHANNELS=%d TAPS=%d", channels, chunk_size(taps, MOST_TAPS));
    int64_t threads = positions_of(launch, images) * launch->across.value;
    return (gn_conv_work){.blocks = gn_ceil_div(threads, GN_CONV_THREADS) * launch->phases.value,
                          .least_slice = 1};
}

static gn_conv_work divide_filter_grad(gn_conv_launch *launch, int images, char *macros,
                                       size_t size)
{
    const gn_conv *conv = &launch->conv;
    int64_t outputs = conv->groups * conv->target_channels;
    int64_t entries = conv->source_channels * gn_conv_taps(conv);
    int chunk = chunk_size(entries, MOST_ENTRIES);
    if (gn_conv_channels_last(conv, &conv->target))
        launch->lanes = gn_conv_lanes(outputs);
    launch->chunks = gn_divider_of(gn_ceil_div(entries, chunk));
    launch->across = gn_divider_of(gn_ceil_div(outputs, launch->lanes));
    gn_append(macros, size, " ENTRIES=%d", chunk);
    return (gn_conv_work){
        .blocks = launch->chunks.value * launch->across.value,
        .length = positions_of(launch, images),
        .least_slice = 4 * GN_CONV_THREADS / launch->lanes,
        .blocks_at_once = 16,
    };
}

static gpunn_status plan_narrow(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_conv_launch *launch = &((gn_conv_kernel *)plan->state)->launch;
    gn_conv conv = gn_conv_describe(problem);
    if (GN_MIN(conv.source_channels, conv.target_channels) > MOST_CHANNELS)
        return gn_decline("its groups have more than %d channels on both sides", MOST_CHANNELS);
    gn_conv_launch_start(&conv, launch);

    bool of_filter = conv.pass == GN_CONV_FILTER_GRAD;
    int images = conv.batch >= 3 ? 4 : 1;
    char macros[64];
    snprintf(macros, sizeof macros, "IMAGES=%d", images);
    gn_conv_work work =
        (of_filter ? divide_filter_grad : divide_gather)(launch, images, macros, sizeof macros);
    if (work.blocks > INT32_MAX)
        return gn_decline("it would need %lld blocks", (long long)work.blocks);
    snprintf(plan->detail, sizeof plan->detail, "threads along the %s",
             launch->lanes > 1 ? "channels" : "rows");
    return gn_conv_kernel_plan(context, problem, plan, &work,
                               of_filter ? "conv/narrow_filter_grad.cu" : "conv/narrow.cu", macros);
}

const gn_method gn_conv_narrow = {
    .name = "narrow",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .state_size = sizeof(gn_conv_kernel),
    .preferred = gn_conv_prefers_narrow,
    .plan = plan_narrow,
    .run = gn_conv_kernel_run,
};
