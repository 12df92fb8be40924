/* Depthwise convolution through shared memory: the method for channels that come first. */
#include "conv/depthwise/box.h"
#include "conv/depthwise/methods.h"
#include "conv/depthwise/shape.h"

#include <math.h>
#include <stdio.h>

enum {
    MEMORY_LATENCY = 1800, /* clocks */
    BANKS = 32,
    MOST_ROWS = 16,
    COMMON_THREADS = 128,
    MOST_THREADS = 256
};

typedef struct search {
    const gn_device *device;
    const gn_problem *problem;
    gn_strip_box_view source, target;
    int units;           /* of a group */
    double instructions; /* of a strip */
    gn_strip_choice choice, best[GN_STRIP_VARIANTS];
} search;

/* The clocks of the first warp's access to a piece, whose width is `pack`. */
static double bank_clocks(const search *s, const gn_strip_box *box, bool is_source, int pack)
{
    const gn_strip_shape *shape = &s->choice.shape;
    const gn_strip_launch *launch = &s->choice.launch;
    int words = GN_MAX(pack * shape->size / 4, 1);
    int together = BANKS / words;
    int uses[BANKS] = {};
    int last[BANKS] = {};
    int most = 0;
    for (int thread = 0; thread < together; thread++) {
        int rest = thread % (int)launch->lanes.value;
        int offset = thread / (int)launch->lanes.value / s->units * box->pitch[GN_PLANES];
        for (int axis = GN_COLUMNS; axis >= GN_DEPTH && rest > 0; axis--) {
            const gn_strip_axis *along = &launch->axis[axis];
            int strip = rest % (int)along->strips.value;
            int residue = strip % (int)along->residues.value;
            int at = (strip - residue) * along->length + residue;
            offset +=
                (is_source ? at / shape->up[axis] * shape->down[axis] : at) * box->pitch[axis + 1];
            rest /= (int)along->strips.value;
        }
        int piece = 1 + (offset + rest * box->pitch[GN_IMAGES]) * shape->size / 4 / words;
        int bank = piece & (together - 1);
        uses[bank] += last[bank] != piece;
        last[bank] = piece;
        most = GN_MAX(most, uses[bank]);
    }
    return most * words;
}

static gn_strip_load load_of_tile(const search *s)
{
    const gn_strip_shape *shape = &s->choice.shape;
    const gn_strip_launch *launch = &s->choice.launch;
    const gn_strip_box *source = &launch->source_box;
    const gn_strip_box *target = &launch->target_box;
    double turns = (double)gn_ceil_div(launch->positions, launch->lanes.value);
    double lines = shape->height * (shape->of_filter ? 1 : shape->all_layers);
    double accesses =
        lines * shape->source_pieces * bank_clocks(s, source, true, shape->source_pack) +
        shape->rows * shape->target_pieces *
            (shape->staged ? bank_clocks(s, target, false, shape->target_pack)
                           : 2 + shape->target_pack * shape->size / 4.0);

    /* What neighbouring tiles share comes from a cache, at a part of the cost. */
    double tiles = (double)launch->items * (double)launch->tiles[GN_PLANES].value;
    double own[2] = {shape->size / tiles, shape->size / tiles};
    for (int axis = 0; axis < GN_PLANE_BOX_AXES; axis++) {
        own[0] *= source->limit[axis];
        own[1] *= target->limit[axis];
    }
    double bytes = gn_strip_box_bytes(shape, source) + gn_strip_box_bytes(shape, target);
    double row = target->extent[GN_COLUMNS + 1] * shape->size;
    if (!shape->staged && fmod(row, 32) != 0)
        bytes += own[1] * 32 / row;
    double copies = gn_strip_box_instructions(shape, source, gn_strip_box_team(shape, source));
    if (shape->staged)
        copies += gn_strip_box_instructions(shape, target, gn_strip_box_team(shape, target)) *
                  (shape->of_filter ? 1 : 1.4);
    return (gn_strip_load){
        .instructions = turns * s->instructions + 90 + copies,
        .accesses = turns * accesses * shape->threads / GN_CONV_WARP + bytes / 64,
        .bytes = 0.7 * fmin(own[0] + own[1], bytes) + 0.3 * bytes,
        .latency = MEMORY_LATENCY + bytes / 40,
    };
}

/* Gives a tile at most `room` of an axis's strips, in whole units, and returns how many. */
static int64_t share_axis(gn_strip_choice *choice, int axis, int length, int64_t room)
{
    gn_strip_launch *launch = &choice->launch;
    int64_t unit = axis == GN_DEPTH ? choice->shape.up[axis] : launch->axis[axis].residues.value;
    int64_t units = gn_ceil_div(gn_strip_cut(launch, axis, length), unit);
    if (room < unit)
        return 0;
    int64_t tiles = gn_ceil_div(units, room / unit);
    int64_t strips = gn_ceil_div(units, tiles) * unit;
    launch->axis[axis].strips.value = strips;
    launch->tile[axis + 1] = (int)strips * length;
    launch->tiles[axis + 1].value = tiles;
    return strips;
}

static void share_evenly(gn_strip_launch *launch, int axis, int64_t count, int64_t room)
{
    launch->tiles[axis].value = gn_ceil_div(count, room);
    launch->tile[axis] = (int)gn_ceil_div(count, launch->tiles[axis].value);
}

/* Returns false if the boxes do not fit. */
static bool lay_out_boxes(search *s)
{
    gn_strip_choice *choice = &s->choice;
    gn_strip_launch *launch = &choice->launch;
    const gn_strip_shape *shape = &choice->shape;
    int64_t source[GN_PLANE_BOX_AXES];
    int64_t target[GN_PLANE_BOX_AXES];
    for (int axis = 0; axis < GN_PLANE_BOX_AXES; axis++)
        source[axis] = target[axis] = launch->tile[axis];
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        source[axis + 1] = gn_strip_reach(choice, axis);
    source[GN_COLUMNS + 1] =
        gn_round_up(source[GN_COLUMNS + 1] + shape->source_skew, shape->source_pack);
    source[GN_PLANES] *= launch->base.conv.source_channels;
    target[GN_PLANES] *= launch->base.conv.target_channels;
    int64_t middle = gn_strip_box_lay_out(shape, &s->source, source, 0, &launch->source_box);
    int64_t end = gn_strip_box_lay_out(shape, &s->target, target, middle, &launch->target_box);
    int64_t table = (shape->threads + 1L) * shape->taps[GN_ROWS] * shape->taps[GN_COLUMNS] *
                    GN_MAX(shape->size, 4);
    choice->shared_memory =
        GN_MAX((shape->staged ? end : middle) * shape->size, shape->of_filter ? table : 0);
    return choice->shared_memory <= s->device->shared_memory && end < 1 << 20;
}

/* Tries a tile of these groups, images and strips for about that many threads. */
static void try_tile(search *s, int threads, int64_t groups, int64_t images, int64_t strips)
{
    gn_strip_choice *choice = &s->choice;
    gn_strip_launch *launch = &choice->launch;
    gn_strip_shape *shape = &choice->shape;
    share_evenly(launch, GN_PLANES, launch->base.conv.groups, groups);
    share_evenly(launch, GN_IMAGES, launch->base.conv.batch, images);
    int64_t units = (int64_t)launch->tile[GN_PLANES] * s->units;
    launch->positions = (int)strips * launch->tile[GN_IMAGES];
    launch->lanes.value =
        gn_ceil_div(launch->positions, gn_ceil_div(launch->positions, threads / units));
    shape->threads =
        shape->fitted ? (int)gn_round_up(units * launch->lanes.value, GN_CONV_WARP) : threads;
    double tiles = 1;
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        tiles *= (double)launch->tiles[axis].value;
    if (tiles > 0x1p30 || !lay_out_boxes(s))
        return;
    launch->items = (int)tiles;

    gn_strip_load tile = load_of_tile(s);
    int taps = shape->taps[GN_ROWS] * shape->taps[GN_COLUMNS];
    for (int waves = 0; waves <= (shape->of_filter ? 3 : 0); waves++) {
        if (shape->of_filter)
            gn_strip_share_out(s->device, s->problem, launch->items, launch->tiles[GN_PLANES].value,
                               waves, choice);
        else
            launch->base.blocks = launch->items * launch->tiles[GN_PLANES].value;
        double rounds = launch->rounds;
        double once = shape->of_filter
                          ? 100 + 4 * taps + 60 * ceil((double)units * taps / shape->threads)
                          : 40 + 2 * taps;
        double filter =
            (double)units * taps * (shape->of_filter ? 8 : shape->size * shape->all_layers);
        gn_strip_load load = {
            rounds * tile.instructions + once, rounds * tile.accesses + filter * taps / 128,
            rounds * tile.bytes + 0.5 * filter, rounds * tile.latency, launch->rounds};
        gn_strip_estimate(s->device, &load, choice);
        gn_strip_rank(choice, s->best);
    }
}

/* Tries the tiles of at most that many strips that have at most those on each axis. */
static void try_tiles(search *s, int threads, int64_t room, int most_columns, int most_depth)
{
    const gn_strip_shape *shape = &s->choice.shape;
    const gn_conv *conv = &s->choice.launch.base.conv;
    const int order[] = {GN_COLUMNS, GN_DEPTH, GN_ROWS};
    const int lengths[] = {shape->columns, 1, shape->rows};
    const int64_t most[] = {most_columns, most_depth, room};
    int64_t strips = 1;
    room /= s->units;
    for (int i = 0; i < GN_CONV_AXES && strips > 0; i++)
        strips *= share_axis(&s->choice, order[i], lengths[i], GN_MIN(room / strips, most[i]));
    if (strips == 0 || s->units > threads)
        return;
    room /= strips;
    for (int64_t groups = GN_MIN(GN_MIN(room, conv->groups), threads / s->units); groups > 0;
         groups /= 2) {
        try_tile(s, threads, groups, room / groups, strips);
        if (room / groups >= conv->batch || (!shape->of_filter && groups <= 16))
            break;
    }
}

/* Tries tiles for the strips that the search holds. A size gives the threads and the strips. */
static void try_sizes(search *s)
{
    const gn_strip_shape *shape = &s->choice.shape;
    const gn_strip_axis *axis = s->choice.launch.axis;
    static const int sizes[][2] = {
        {64, 64}, {128, 128}, {MOST_THREADS, 256}, {128, 256}, {128, 512}};
    for (size_t size = 0; size < GN_COUNT(sizes); size++) {
        int room = sizes[size][1];
        if (!shape->fitted && sizes[size][0] != COMMON_THREADS)
            continue;
        s->choice.family = 2 * (int)size + shape->staged;
        for (int columns = room; columns >= 16; columns /= 4) {
            if (columns < room && columns * shape->columns >= axis[GN_COLUMNS].target)
                continue;
            for (int depth = shape->up[GN_DEPTH]; depth <= room; depth *= 2) {
                try_tiles(s, sizes[size][0], room, columns, depth);
                if (depth >= axis[GN_DEPTH].target)
                    break;
            }
        }
    }
}

/* A kernel that is not fitted is ready for several on every axis, if there are several at all. */
static int axes_with_several(const gn_strip_shape *shape, const gn_divider *counts, int possible)
{
    int axes = 0;
    for (int axis = 0; axis < GN_PLANE_BOX_AXES; axis++)
        axes |= (counts[axis].value > 1) << axis;
    return shape->fitted || axes == 0 ? axes : possible;
}

static gpunn_status plan_choice(gpunn_context *context, const gn_problem *problem,
                                gn_strip_choice choice, gn_plan *plan)
{
    gn_strip_launch *launch = &choice.launch;
    const gn_strip_shape *shape = &choice.shape;
    const gn_conv *conv = &launch->base.conv;
    gn_strip_make_dividers(launch->tiles, GN_PLANE_BOX_AXES);
    gn_strip_make_dividers(launch->source_box.count, GN_PLANE_BOX_AXES);
    gn_strip_make_dividers(launch->target_box.count, GN_PLANE_BOX_AXES);
    gn_strip_make_dividers(&launch->lanes, 1);
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        gn_strip_make_dividers(&launch->axis[axis].strips, 1);

    snprintf(plan->detail, sizeof plan->detail, "%dx%d strips, %dx%dx%dx%dx%d tiles", shape->rows,
             shape->columns, launch->tile[0], launch->tile[GN_PLANES], launch->tile[1],
             launch->tile[2], launch->tile[3]);
    bool dense =
        (shape->taps[GN_COLUMNS] == 1 || conv->filter.axis[GN_COLUMNS] == 1) &&
        (shape->taps[GN_ROWS] == 1 || conv->filter.axis[GN_ROWS] == shape->taps[GN_COLUMNS]);
    int all = (1 << GN_PLANE_BOX_AXES) - 1 - (gn_strip_is_flat(conv) << (GN_DEPTH + 1));
    int outer = all & ~(1 << (GN_COLUMNS + 1));
    char macros[256];
    snprintf(macros, sizeof macros,
             "MEMBERS=%d TILED=%d STAGED=%d SOURCE_RUNS=%d SOURCE_TEAM=%d TARGET_RUNS=%d "
             "TARGET_TEAM=%d DENSE_FILTER=%d",
             (int)conv->target_channels, axes_with_several(shape, launch->tiles, all),
             shape->staged, axes_with_several(shape, launch->source_box.count, outer),
             gn_strip_box_team(shape, &launch->source_box),
             shape->staged ? axes_with_several(shape, launch->target_box.count, outer) : 0,
             shape->staged ? gn_strip_box_team(shape, &launch->target_box) : 1, dense);
    return gn_strip_plan_shape(context, problem, "conv/depthwise/planes.cu", macros, &choice, plan);
}

static gpunn_status plan_planes(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_conv conv = gn_conv_describe(problem);
    gn_strip_walk_images(&conv);
    search s = {.device = &context->device,
                .problem = problem,
                .source = gn_strip_box_view_of(&conv, true),
                .target = gn_strip_box_view_of(&conv, false)};
    GN_TRY(gn_strip_start(problem, &conv, plan, &s.choice));
    if ((s.source.stride[GN_COLUMNS + 1] != 1 && s.source.length[GN_COLUMNS + 1] > 1) ||
        (s.target.stride[GN_COLUMNS + 1] != 1 && s.target.length[GN_COLUMNS + 1] > 1))
        return gn_decline("its last axis is not dense");

    gn_strip_shape *shape = &s.choice.shape;
    s.units = (int)GN_MIN(conv.target_channels * (shape->of_filter ? shape->all_layers : 1),
                          MOST_THREADS + 1);
    shape->lane_channels = shape->ahead = shape->layers = 1;

    for (int columns = 0; (columns = gn_strip_next_length(&s.choice, GN_COLUMNS, columns));) {
        for (int rows = 0;
             (rows = gn_strip_next_length(&s.choice, GN_ROWS, rows)) && rows <= MOST_ROWS;) {
            shape->columns = columns;
            shape->rows = rows;
            if (!gn_strip_complete(&s.choice))
                continue;
            s.instructions = gn_strip_instructions(shape, rows);

            shape->staged = shape->of_filter || shape->target_pieces > 1;
            try_sizes(&s);
        }
    }
    const gn_strip_choice *choice = gn_strip_pick(s.best, plan);
    GN_TRY(gn_strip_check(choice));
    return plan_choice(context, problem, *choice, plan);
}

const gn_method gn_conv_planes = {
    .name = "planes",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(gn_strip_state),
    .preferred = gn_conv_prefers_planes,
    .plan = plan_planes,
    .run = gn_strip_run,
};
