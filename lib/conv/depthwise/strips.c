/* Depthwise convolution straight from global memory: the method for channels that come last. */
#include "conv/depthwise/methods.h"
#include "conv/depthwise/shape.h"

#include <math.h>
#include <stdio.h>

enum {
    MEMORY_LATENCY = 1100, /* clocks */
    MOST_AHEAD = 8,
    MOST_ROWS = 16
};

/* With the channels last, a strip may run along either axis, and the longer filter gains more. */
static void walk_along_filter(gn_conv *conv)
{
    gn_conv_axis rows = conv->axis[GN_ROWS];
    if (rows.filter >= conv->axis[GN_COLUMNS].filter && rows.target > 1)
        return;
    conv->axis[GN_ROWS] = conv->axis[GN_COLUMNS];
    conv->axis[GN_COLUMNS] = rows;
    gn_conv_strides *all[] = {&conv->source, &conv->filter, &conv->target, &conv->residual};
    for (size_t i = 0; i < GN_COUNT(all); i++) {
        int64_t stride = all[i]->axis[GN_ROWS];
        all[i]->axis[GN_ROWS] = all[i]->axis[GN_COLUMNS];
        all[i]->axis[GN_COLUMNS] = stride;
    }
}

/* The lanes that leave the fewest threads idle. A block's sum needs a power of 2. */
static int choose_lanes(const gn_strip_shape *shape, int64_t packs)
{
    if (packs <= GN_CONV_WARP && !shape->of_filter)
        return (int)packs;
    int best = gn_conv_lanes(packs);
    int least = GN_MAX(64 / (shape->lane_channels * shape->size), 4);
    for (int lanes = best / 2; lanes >= least; lanes /= 2)
        if (gn_round_up(packs, lanes) * 10 < gn_round_up(packs, best) * 9)
            best = lanes;
    return best;
}

/* The clocks that a warp's access to one piece keeps the L1 cache busy. */
static double access_clocks(const gn_strip_choice *choice, int columns, int pack)
{
    const gn_strip_shape *shape = &choice->shape;
    double lanes = (double)choice->launch.lanes.value;
    double bytes = shape->lane_channels * shape->size;
    if (lanes == 1)
        return 1 + GN_CONV_WARP * fmin(bytes * GN_MAX(columns, pack), 128) / 128;
    return GN_CONV_WARP / lanes * ceil(lanes * bytes / 128) + 0.5;
}

static gn_strip_load load_of(const gn_strip_choice *choice, int64_t slots)
{
    const gn_strip_shape *shape = &choice->shape;
    const gn_strip_launch *launch = &choice->launch;
    int rows = launch->axis[GN_ROWS].length;
    int steps = gn_strip_steps(shape, rows);
    int layers = shape->of_filter ? shape->layers : shape->all_layers;
    double lines = layers * (shape->rows > 0 ? shape->height : steps * shape->down[GN_ROWS]);
    int advance = shape->columns / shape->up[GN_COLUMNS] * shape->down[GN_COLUMNS];
    double accesses =
        lines * shape->source_pieces * access_clocks(choice, advance, shape->source_pack) +
        rows * shape->target_pieces * access_clocks(choice, shape->columns, shape->target_pack);

    /* What neighbouring strips share comes from a cache, at a part of the cost. Where threads go
     * along the columns, a store that fills a part of each sector costs as much as a whole one. */
    double own = (double)rows / shape->up[GN_ROWS] * shape->down[GN_ROWS] * advance;
    double stores = launch->lanes.value == 1 && !shape->of_filter
                        ? fmin(shape->target_pieces, 32.0 / (shape->target_pack * shape->size))
                        : 1;
    double elements = own + 0.15 * (lines * shape->span - own) + rows * shape->columns * stores;
    double waits =
        shape->layers < layers ? steps * layers * 0.5 : 0.5 + (double)steps / shape->ahead;
    if (shape->rows > 0)
        waits = layers;
    double table = (double)launch->lanes.value * shape->table_pitch / shape->threads;
    return (gn_strip_load){
        .instructions = launch->rounds * gn_strip_instructions(shape, rows) + 150 +
                        (shape->of_filter ? 60 * table + 4 * shape->table_pitch
                                          : 25 * table + shape->table_pitch),
        .accesses = launch->rounds * accesses * shape->threads / GN_CONV_WARP,
        .bytes = launch->rounds * elements * (double)(slots * launch->lanes.value) *
                 shape->lane_channels * shape->size,
        .latency = MEMORY_LATENCY * (1 + launch->rounds * waits),
    };
}

/* The best length of the strips, and for the filter gradient the best number for each thread. */
static gn_strip_choice choose_rows(const gn_device *device, const gn_problem *problem,
                                   gn_strip_choice choice)
{
    gn_strip_choice best = {};
    gn_strip_launch *launch = &choice.launch;
    int64_t slots = choice.shape.threads / launch->lanes.value;
    int64_t across = launch->chunks.value * launch->parts.value;
    for (int rows = 0; (rows = gn_strip_next_length(&choice, GN_ROWS, rows));) {
        if (choice.shape.rows > 0 && rows != choice.shape.rows)
            continue;
        double items = (double)launch->base.conv.batch;
        for (int axis = 0; axis < GN_CONV_AXES; axis++) {
            int length = axis == GN_DEPTH ? 1 : axis == GN_ROWS ? rows : choice.shape.columns;
            launch->axis[axis].strips = gn_divider_of(gn_strip_cut(launch, axis, length));
            items *= (double)launch->axis[axis].strips.value;
        }
        if (items > 0x1p30)
            continue;
        launch->items = (int)items;
        int64_t pieces = gn_ceil_div(launch->items, slots);
        bool loops = choice.shape.of_filter || choice.shape.rows > 0;
        for (int waves = 0; waves <= (loops ? 4 : 0); waves++) {
            launch->rounds = 1;
            launch->base.blocks = pieces * across;
            if (choice.shape.of_filter || waves > 0)
                gn_strip_share_out(device, problem, pieces, across, waves, &choice);
            gn_strip_load load = load_of(&choice, slots);
            gn_strip_estimate(device, &load, &choice);
            gn_strip_keep_quicker(&choice, &best);
        }
    }
    return best;
}

static void try_strip(const gn_device *device, const gn_problem *problem, gn_strip_choice choice,
                      gn_strip_choice *best)
{
    gn_strip_shape *shape = &choice.shape;
    const gn_conv *conv = &choice.launch.base.conv;
    if (!gn_strip_complete(&choice))
        return;
    int64_t packs = conv->groups * conv->target_channels / shape->lane_channels;
    int lanes = shape->across ? choose_lanes(shape, packs) : 1;
    choice.launch.lanes = gn_divider_of(lanes);
    choice.launch.chunks = gn_divider_of(gn_ceil_div(packs, lanes));
    choice.shared_memory = (int64_t)lanes * shape->table_pitch * GN_MAX(shape->size, 4) *
                           (shape->of_filter ? shape->threads / GN_CONV_WARP : 1);
    choice.family = 4 * shape->lane_channels + 2 * (shape->rows > 0) + (shape->registers > 128);
    choice = choose_rows(device, problem, choice);
    gn_strip_rank(&choice, best);
}

/* Tries the walks, and then the strips of straight code, that have the choice's columns. */
static void try_width(const gn_device *device, const gn_problem *problem, gn_strip_choice choice,
                      gn_strip_choice *best)
{
    gn_strip_shape *shape = &choice.shape;
    bool queued = shape->of_filter || shape->layers == shape->all_layers;
    for (shape->ahead = 1; shape->ahead <= (queued ? MOST_AHEAD : 1); shape->ahead *= 2)
        try_strip(device, problem, choice, best);

    shape->layers = 1;
    choice.launch.parts = gn_divider_of(shape->of_filter ? shape->all_layers : 1);
    while (shape->fitted && (shape->rows = gn_strip_next_length(&choice, GN_ROWS, shape->rows)) &&
           shape->rows <= MOST_ROWS) {
        shape->ahead = gn_strip_span(shape, GN_ROWS, shape->rows);
        try_strip(device, problem, choice, best);
    }
}

static bool divides(const gn_strip_axis *axis)
{
    return axis->target % (axis->length * axis->dilation) == 0;
}

/* The filter's strides in the order of a block's table. */
static gn_conv_strides table_strides(const gn_conv *conv)
{
    gn_conv_strides strides = {.axis[GN_COLUMNS] = 1};
    for (int axis = GN_ROWS; axis >= GN_DEPTH; axis--)
        strides.axis[axis] = strides.axis[axis + 1] * conv->axis[axis + 1].filter;
    strides.channel = gn_conv_taps(conv);
    strides.outer = strides.channel * conv->source_channels;
    strides.group = strides.outer * conv->target_channels;
    return strides;
}

static bool has_dense_filter(const gn_conv *conv)
{
    gn_conv_strides dense = table_strides(conv);
    bool same = (conv->groups == 1 || conv->filter.group == dense.group) &&
                (conv->target_channels == 1 || conv->filter.outer == dense.outer) &&
                (conv->source_channels == 1 || conv->filter.channel == dense.channel);
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        same &= conv->axis[axis].filter == 1 || conv->filter.axis[axis] == dense.axis[axis];
    return same;
}

/* A power of 2, which keeps the kernels few. */
static int table_loads(const gn_strip_choice *choice)
{
    const gn_strip_launch *launch = &choice->launch;
    int64_t loads =
        gn_ceil_div(launch->lanes.value * choice->shape.table_pitch, choice->shape.threads);
    return GN_MIN(gn_conv_lanes(loads), 16);
}

static gpunn_status plan_choice(gpunn_context *context, const gn_problem *problem,
                                const gn_strip_choice *choice, gn_plan *plan)
{
    const gn_strip_shape *shape = &choice->shape;
    const gn_strip_axis *rows = &choice->launch.axis[GN_ROWS];
    snprintf(plan->detail, sizeof plan->detail, "%dx%d %s of %d, %d ahead", rows->length,
             shape->columns, shape->rows > 0 ? "strips" : "walks", shape->lane_channels,
             shape->ahead);
    char macros[128];
    if (shape->of_filter)
        snprintf(macros, sizeof macros, "LAYERS=%d EVEN_ROWS=%d", shape->layers, divides(rows));
    else
        snprintf(macros, sizeof macros, "LAYERS=%d SKIPS=%d DENSE_FILTER=%d TABLE_LOADS=%d",
                 shape->layers, gn_strip_skips(shape, rows->length),
                 has_dense_filter(&choice->launch.base.conv), table_loads(choice));
    return gn_strip_plan_shape(context, problem, "conv/depthwise/strips.cu", macros, choice, plan);
}

/* A few channels may fill a larger block better. */
static int count_threads(const gn_conv *conv, bool across)
{
    int64_t pairs = gn_ceil_div(conv->groups * conv->target_channels, 2);
    bool gains = across && conv->pass != GN_CONV_FILTER_GRAD && pairs <= GN_CONV_WARP &&
                 128 % pairs > 256 % pairs;
    return gains ? 256 : 128;
}

static gpunn_status plan_strips(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_conv conv = gn_conv_describe(problem);
    bool across = gn_conv_channels_last(&conv, &conv.target);
    if (across)
        walk_along_filter(&conv);
    else
        gn_strip_walk_images(&conv);
    gn_strip_choice choice;
    gn_strip_choice best[GN_STRIP_VARIANTS] = {};
    GN_TRY(gn_strip_start(problem, &conv, plan, &choice));

    gn_strip_shape *shape = &choice.shape;
    shape->across = across;
    shape->walks = true;
    shape->threads = count_threads(&conv, across);
    for (shape->lane_channels = 1; shape->lane_channels <= shape->most_lane_channels;
         shape->lane_channels *= 2)
        while ((shape->columns = gn_strip_next_length(&choice, GN_COLUMNS, shape->columns)))
            try_width(&context->device, problem, choice, best);
    const gn_strip_choice *chosen = gn_strip_pick(best, plan);
    GN_TRY(gn_strip_check(chosen));
    return plan_choice(context, problem, chosen, plan);
}

const gn_method gn_conv_strips = {
    .name = "strips",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(gn_strip_state),
    .preferred = gn_conv_prefers_strips,
    .plan = plan_strips,
    .run = gn_strip_run,
};
