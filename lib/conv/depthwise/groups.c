/* Convolution for groups of a few to a few dozen channels, in either layout. */
#include "conv/depthwise/choice.h"
#include "conv/depthwise/methods.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_TAPS = 10, /* on an axis, as a mask holds them */
    MOST_NARROW = 64,
    MOST_WIDE = 256,
    UNIT = 16,
    MOST_POSITIONS = 2048,
    MEMORY_LATENCY = 2000 /* clocks */
};

/* The source or target channels of a slab. */
typedef struct side {
    int channels, room, pitch;
    int pack; /* the channels that one aligned access can take */
    bool last, as_chunks;
} side;

/* The macros of slab.cuh and the two kernels, and the search for a tile. */
typedef struct search {
    const gn_device *device;
    const gn_problem *problem;
    side source, target;
    bool uses_mma;
    int slab, taps;
    int rows;  /* the positions that a warp takes at once */
    int fixed; /* bytes of shared memory before the boxes */
    int entry; /* bytes for each position */
    int window, cell_taps, cells, copies;
    gn_strip_choice choice;
} search;

static int pitch_of(int elements, int size)
{
    return (int)(gn_ceil_div((int64_t)elements * size, 16) | 1) * 16;
}

static side side_of(const search *s, const gn_conv *conv, int operand)
{
    const gn_conv_strides *strides = operand == GN_CONV_SOURCE ? &conv->source : &conv->target;
    int size = s->choice.shape.size;
    side found = {
        .channels =
            (int)(operand == GN_CONV_SOURCE ? conv->source_channels : conv->target_channels),
        .last = gn_conv_channels_last(conv, strides),
    };
    found.room = found.channels <= 4   ? 4
                 : found.channels <= 8 ? 8
                                       : (int)gn_round_up(found.channels, UNIT);
    int64_t all = s->problem->alignment[operand] / size | strides->outer | strides->axis[0] |
                  strides->axis[1] | strides->axis[2] |
                  (found.room == found.channels ? 0 : found.channels);
    found.pack = strides->channel == 1 ? (int)(all & -all) : 1;
    found.as_chunks = found.pack * size == GN_MAX_ALIGNMENT;
    return found;
}

/* Both sides fill whole units. With the channels last, a pixel should also fill 64 bytes. */
static void choose_slab(search *s, const gn_conv *conv)
{
    int size = s->choice.shape.size;
    int least = GN_MIN(s->source.room, s->target.room);
    s->slab = GN_MAX(UNIT / least, 1);
    while (s->slab < conv->groups && s->slab * least * size < 64)
        s->slab *= 2;
    s->source.pitch = pitch_of(s->slab * s->source.room, size);
    s->target.pitch = pitch_of(s->slab * s->target.room, size);
    s->choice.launch.chunks = gn_divider_of(gn_ceil_div(conv->groups, s->slab));
    s->fixed = s->source.pitch;
}

static int unit_sources(const search *s, int unit)
{
    return GN_MAX(unit / s->target.room, 1) * s->source.room;
}

static void start_gather(search *s)
{
    gn_strip_shape *shape = &s->choice.shape;
    s->window = s->uses_mma ? GN_MAX(unit_sources(s, UNIT), UNIT) : s->source.room;
    s->fixed += s->slab * s->target.room * pitch_of(s->taps * s->window, shape->size);
    s->entry = gn_conv_fits_32_bits(s->problem, &s->choice.launch.base.conv) ? 16 : 24;
    s->rows = shape->size == 8 ? 32 : 64;
    s->choice.launch.parts = gn_divider_of(1);
    shape->registers = 128;
}

/* An f32 sum has at least two copies, which keeps its error below that of one plain sum. */
static void start_filter_grad(search *s)
{
    gn_strip_shape *shape = &s->choice.shape;
    int edge = s->uses_mma ? UNIT : 4;
    int sources = s->target.room < edge ? unit_sources(s, edge) : s->source.channels;
    int64_t pieces = gn_ceil_div(s->taps, s->uses_mma ? 9 : shape->size == 8 ? 2 : 4);
    s->cell_taps = (int)gn_ceil_div(s->taps, pieces);
    int64_t cells = gn_ceil_div(sources, edge) * (s->slab * s->target.room / edge) * pieces;
    int teams = s->uses_mma ? shape->threads / GN_CONV_WARP : shape->threads;
    int64_t parts = gn_ceil_div(cells, s->uses_mma ? teams : teams / 2);
    s->cells = (int)gn_ceil_div(cells, parts);
    s->copies = teams / s->cells;
    s->entry = 8;
    s->rows = s->uses_mma ? 16 : 1;
    s->choice.launch.parts = gn_divider_of(parts);
    shape->registers = 128;
}

static int cell_values(const search *s)
{
    return s->cell_taps * (s->uses_mma ? 8 : 16);
}

/* Adds the copy of a box to what a block does for each tile. */
static void add_copy(const search *s, const side *of, const gn_pixel_box *box, double own,
                     gn_strip_load *load)
{
    const gn_strip_shape *shape = &s->choice.shape;
    int width = s->slab * of->room;
    int piece = of->last ? 16 / shape->size : GN_MIN(width, 32);
    double pixels = (double)box->pixels.value;
    double turns = ceil(pixels * width / piece / shape->threads);
    double run = (double)(box->extent[GN_COLUMNS + 1].value * shape->size);
    bool whole_rows = of->last || s->choice.launch.tiles[GN_COLUMNS + 1].value == 1;
    load->instructions += turns * (50 + (of->as_chunks ? 0 : 3.5 * piece));
    load->accesses += pixels * width * (of->as_chunks ? shape->size / 64.0 : 0.1);
    load->bytes += (0.6 * own + 0.4 * pixels) * s->slab * of->channels * shape->size *
                   (whole_rows ? 1 : 1 + 24 / run);
    load->latency += of->as_chunks ? 0 : turns * MEMORY_LATENCY / 2;
}

static gn_strip_load load_of_tile(const search *s)
{
    const gn_strip_shape *shape = &s->choice.shape;
    const gn_strip_launch *launch = &s->choice.launch;
    double targets = launch->tile[0];
    double sources = targets;
    double taps = s->taps;
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        targets *= launch->tile[axis + 1];
        sources *= (double)launch->axis[axis].source / (double)launch->tiles[axis + 1].value;
        taps /= (double)launch->phases[axis].value;
    }
    gn_strip_load load = {.instructions =
                              100 + 110 * ceil((double)launch->positions / shape->threads),
                          .latency = MEMORY_LATENCY};
    add_copy(s, &s->source, &launch->source_pixels, sources, &load);
    int warps = shape->threads / GN_CONV_WARP;
    double each = shape->size == 8 ? 2 : 1;
    if (shape->of_filter) {
        double steps = ceil((double)launch->positions / s->rows / s->copies);
        add_copy(s, &s->target, &launch->target_pixels, targets, &load);
        load.instructions += steps * (8 + s->cell_taps * (s->uses_mma ? 8 : 4 + 16 * each));
        load.accesses += steps * warps * (1 + (1 + s->cell_taps) * (s->uses_mma ? 4 : 2.5 * each));
        return load;
    }
    double tasks = (double)launch->positions / s->rows * s->slab * s->target.room / UNIT;
    double depth = s->uses_mma ? s->window / 16.0 : ceil(s->source.channels / 4.0);
    double tap = s->uses_mma ? 20 + depth * 21 : 40 + depth * (4 + s->rows / 8.0 * 17) * each;
    load.instructions += ceil(tasks / warps) * (taps * tap + (s->target.last ? 150 : 250));
    load.accesses += tasks * (taps * depth * (s->uses_mma ? 20 : 24) + (s->target.last ? 80 : 150));
    load.bytes += targets * s->slab * s->target.channels * shape->size;
    return load;
}

/* Lays out the boxes for launch.tile. Returns false if they are too large. */
static bool lay_out(search *s)
{
    gn_strip_choice *choice = &s->choice;
    gn_strip_launch *launch = &choice->launch;
    double sources = launch->tile[0];
    int64_t targets = launch->tile[0];
    int64_t phases = 1;
    double tiles = (double)launch->tiles[0].value;
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        int64_t reach = gn_strip_reach(choice, axis);
        int64_t count = launch->tile[axis + 1] / launch->phases[axis].value;
        launch->source_pixels.extent[axis + 1].value = reach;
        launch->target_pixels.extent[axis + 1].value = count;
        sources *= (double)reach;
        targets *= count;
        phases *= launch->phases[axis].value;
        tiles *= (double)launch->tiles[axis + 1].value;
    }
    if (sources * s->source.pitch > s->device->shared_memory || tiles > 0x1p30)
        return false;
    launch->items = (int)tiles;
    launch->source_pixels.pixels.value = (int64_t)sources;
    launch->target_pixels.pixels.value = gn_round_up(targets, s->rows);
    launch->positions = (int)(launch->target_pixels.pixels.value * phases);

    bool of_filter = choice->shape.of_filter;
    launch->source_pixels.start = s->fixed;
    launch->target_pixels.start = s->fixed + (int)sources * s->source.pitch;
    launch->table_start =
        launch->target_pixels.start + (of_filter ? launch->positions * s->target.pitch : 0);
    choice->shared_memory = launch->table_start + (int64_t)launch->positions * s->entry;
    if (of_filter)
        choice->shared_memory =
            GN_MAX(choice->shared_memory, (int64_t)choice->shape.threads * (cell_values(s) + 1) *
                                              GN_MAX(choice->shape.size, 4));
    return choice->shared_memory <= s->device->shared_memory;
}

static void try_tile(search *s, gn_strip_choice *best)
{
    gn_strip_choice *choice = &s->choice;
    gn_strip_launch *launch = &choice->launch;
    bool of_filter = choice->shape.of_filter;
    if (!lay_out(s))
        return;
    gn_strip_load tile = load_of_tile(s);
    tile.latency += tile.bytes / 32;
    double filter = (double)s->slab * s->source.channels * s->target.channels * s->taps;
    double once = of_filter ? 150 + 3 * cell_values(s) + 80.0 * cell_values(s) / s->copies
                            : 150 + filter * (4 + 40.0 / s->taps) / choice->shape.threads;
    for (int waves = of_filter ? 0 : 1; waves <= 4; waves += 1 + waves / 2) {
        gn_strip_share_out(s->device, s->problem, launch->items,
                           launch->chunks.value * launch->parts.value, waves, choice);
        launch->tile_step = (int)gn_ceil_div(launch->items, launch->rounds);
        double rounds = launch->rounds;
        double parts = choice->slices > 1 ? 4 * filter / (double)launch->parts.value : 0;
        gn_strip_load load = {rounds * tile.instructions + once, rounds * tile.accesses,
                              rounds * tile.bytes + parts, rounds * tile.latency + 2 * once,
                              launch->rounds};
        gn_strip_estimate(s->device, &load, choice);
        gn_strip_keep_quicker(choice, best);
    }
}

/* Tries ever longer tiles on this axis of a box and, for each, on those before it. */
static void try_lengths(search *s, int axis, int64_t targets,
                        gn_strip_choice *best) // NOLINT(misc-no-recursion)
{
    gn_strip_launch *launch = &s->choice.launch;
    int64_t all = axis == 0 ? launch->base.conv.batch : launch->axis[axis - 1].target;
    int up = axis == 0 ? 1 : s->choice.shape.up[axis - 1];
    for (int64_t least = axis == GN_COLUMNS + 1 ? 8 : 1, last = 0; last < all;
         least += 1 + least / 3) {
        int64_t length = gn_round_up(gn_ceil_div(all, GN_MAX(all / least, 1)), up);
        if (length * targets > MOST_POSITIONS)
            return;
        if (length == last)
            continue;
        last = length;
        launch->tile[axis] = (int)length;
        launch->tiles[axis].value = gn_ceil_div(all, length);

        /* A tile takes several images only if it takes them whole. */
        if (axis == 0)
            try_tile(s, best);
        else
            try_lengths(s, axis - 1, targets * length, best);
        if (axis == 0 &&
            launch->tiles[1].value * launch->tiles[2].value * launch->tiles[3].value > 1)
            return;
    }
}

static gpunn_status plan_choice(gpunn_context *context, const search *s, gn_strip_choice choice,
                                gn_plan *plan)
{
    gn_strip_launch *launch = &choice.launch;
    const gn_conv *conv = &launch->base.conv;
    gn_strip_make_dividers(launch->tiles, GN_BOX_AXES);
    for (gn_pixel_box *box = &launch->source_pixels; box;
         box = box == &launch->source_pixels ? &launch->target_pixels : nullptr) {
        gn_strip_make_dividers(box->extent, GN_BOX_AXES);
        gn_strip_make_dividers(&box->pixels, 1);
    }
    snprintf(plan->detail, sizeof plan->detail, "%dx%dx%dx%d tiles of %d groups%s", launch->tile[0],
             launch->tile[1], launch->tile[2], launch->tile[3], s->slab,
             s->uses_mma ? " on tensor cores" : "");

    char macros[384];
    snprintf(macros, sizeof macros,
             "USES_MMA=%d SLAB=%d SOURCE_CHANNELS=%d SOURCE_ROOM=%d SOURCE_CHUNKS=%d SOURCE_LAST=%d"
             " TARGET_CHANNELS=%d TARGET_ROOM=%d",
             s->uses_mma, s->slab, s->source.channels, s->source.room, s->source.as_chunks,
             s->source.last, s->target.channels, s->target.room);
    if (choice.shape.of_filter)
        gn_append(macros, sizeof macros, " TARGET_CHUNKS=%d TARGET_LAST=%d CELL_TAPS=%d CELLS=%d",
                  s->target.as_chunks, s->target.last, s->cell_taps, s->cells);
    else
        gn_append(macros, sizeof macros, " TARGET_PACK=%d ROWS=%d FILTER_BY_SOURCE=%d",
                  GN_MIN(s->target.pack, 4), s->rows,
                  llabs(conv->filter.channel) <= llabs(conv->filter.outer));
    return gn_strip_plan(context, s->problem,
                         choice.shape.of_filter ? "conv/depthwise/groups_filter.cu"
                                                : "conv/depthwise/groups.cu",
                         macros, &choice, plan);
}

static gpunn_status plan_groups(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_conv conv = gn_conv_describe(problem);
    search start = {.device = &context->device, .problem = problem};
    GN_TRY(gn_strip_start_axes(problem, &conv, MOST_TAPS, &start.choice));
    if (GN_MIN(conv.source_channels, conv.target_channels) > MOST_NARROW ||
        GN_MAX(conv.source_channels, conv.target_channels) > MOST_WIDE)
        return gn_decline("its groups have too many channels");
    if (conv.source_channels == 1 && conv.target_channels == 1)
        return gn_decline("its groups have one channel");

    gn_strip_shape *shape = &start.choice.shape;
    start.uses_mma = shape->size == 2 && context->device.capability >= 80;
    start.taps = (int)gn_conv_taps(&conv);
    start.source = side_of(&start, &conv, GN_CONV_SOURCE);
    start.target = side_of(&start, &conv, shape->of_filter ? GN_CONV_SECOND : GN_OUTPUT);
    choose_slab(&start, &conv);

    /* With the channels first, a phase of the last axis would write every other element. */
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        bool mixed = axis == GN_COLUMNS && start.uses_mma && !start.target.last;
        start.choice.launch.phases[axis] = gn_divider_of(mixed ? 1 : shape->up[axis]);
    }

    gn_strip_choice best[GN_STRIP_VARIANTS] = {};
    search searches[3];
    for (int index = 0; index < (int)GN_COUNT(searches); index++) {
        search *s = &searches[index];
        gn_strip_choice quickest = {};
        *s = start;
        s->choice.shape.threads = 128 << index;
        s->choice.family = index;
        (shape->of_filter ? start_filter_grad : start_gather)(s);
        try_lengths(s, GN_COLUMNS + 1, 1, &quickest);
        gn_strip_rank(&quickest, best);
    }
    plan->variants = GN_COUNT(searches);
    const gn_strip_choice *choice = &best[GN_MIN(plan->variant, GN_STRIP_VARIANTS - 1)];
    GN_TRY(gn_strip_check(choice));
    return plan_choice(context, &searches[choice->family], *choice, plan);
}

const gn_method gn_conv_groups = {
    .name = "groups",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(gn_strip_state),
    .preferred = gn_conv_prefers_groups,
    .plan = plan_groups,
    .run = gn_strip_run,
};
