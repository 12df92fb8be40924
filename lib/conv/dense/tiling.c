/* Tries the ways to cut up a dense convolution, and keeps the one with the fewest cycles by a model
 * of one multiprocessor: its tensor cores, its feeding warps and its stores. */
#include "conv/dense/tiling.h"

#include <math.h>

/* In cycles. */
static const double launch_time = 3000, item_time = 800, survey_time = 5000;
static const double part_bytes_per_cycle = 1200; /* written and read again, by the whole card */

enum {
    SLAB_RING_BYTES = 64 << 10,
    WANTED_ENTRIES = 512, /* in the ring, so that every feeding warp has work under way */
    LEAST_SLICE = 128     /* terms: with fewer, sparse data often leaves a row one nonzero */
};

typedef struct sheet_axis {
    int64_t taps; /* that share a patch */
    int64_t entry_step, pitch, tap_pitch, positions, entries;
} sheet_axis;

typedef struct tiling {
    double time;
    int inner_axes;
    sheet_axis down, across;
    int64_t strips, positions, reach, capacity;
    int64_t row_tiles, slices, share;
    int64_t slots, slot_bytes;
    int64_t span, tile_chunks, tile_taps;
} tiling;

typedef struct search {
    const gn_dense *p;
    const gn_conv *conv;
    const gn_dense_form *form;
    int multiprocessors, slab_slots;
    int64_t fixed_bytes, ring_bytes; /* of shared memory */
    int64_t column_tiles;
    double room, outputs;
    int variant;
    tiling usual, best;
} search;

static int64_t most_taps(const gn_dense_axis *axis)
{
    int64_t most = 1;
    for (int phase = 0; phase < axis->phases.value; phase++)
        most = GN_MAX(most, axis->sweep[phase].taps);
    return most;
}

static sheet_axis sheet_axis_of(const gn_dense_axis *axis, bool inner, int64_t positions)
{
    sheet_axis made = {
        .taps = inner ? most_taps(axis) : 1, .entry_step = axis->step, .positions = positions};
    if (made.taps > 1) {
        made.entry_step = gn_common_divisor(axis->step, axis->tap_step);
        made.tap_pitch = axis->tap_step / made.entry_step;
    }
    made.pitch = axis->step / made.entry_step;
    made.entries =
        (positions - 1) * made.pitch + GN_MAX((made.taps - 1) * made.tap_pitch + 1, made.pitch);
    return made;
}

/* Returns false if the entries cannot be numbered in 32 bits. */
static bool lay_out(const search *s, int inner_axes, int64_t width, tiling *t)
{
    const gn_dense_axis *axis = s->p->axis;
    *t = (tiling){.inner_axes = inner_axes, .strips = gn_ceil_div(axis[2].sweep[0].count, width)};
    t->across =
        sheet_axis_of(&axis[2], inner_axes > 0, gn_ceil_div(axis[2].sweep[0].count, t->strips));
    t->down = sheet_axis_of(&axis[1], inner_axes > 1, axis[1].sweep[0].count);
    int64_t sheets = s->conv->batch * axis[0].sweep[0].count * t->strips;
    if ((double)sheets * (double)t->down.entries * (double)t->across.entries > 0x1.8p30)
        return false;
    t->down.pitch *= t->across.entries;
    t->down.tap_pitch *= t->across.entries;
    t->positions = sheets * t->down.positions * t->across.positions;
    t->reach =
        (t->down.taps - 1) * t->down.tap_pitch + (t->across.taps - 1) * t->across.tap_pitch + 1;
    return true;
}

/* The entries that a run of positions reads: the most, or the mean. */
static double patch_length(const tiling *t, int64_t run, bool most)
{
    double steps = (double)GN_MIN(run, t->positions) - 1;
    double rows = steps / (double)t->across.positions;
    double sheets = rows / (double)t->down.positions;
    return steps * (double)t->across.pitch + (double)t->reach +
           (most ? ceil(rows) : rows) *
               (double)(t->down.pitch - t->across.positions * t->across.pitch) +
           (most ? ceil(sheets) : sheets) *
               (double)(t->down.entries * t->across.entries - t->down.positions * t->down.pitch);
}

/* For 32 entries of a chunk. Those that need no change are copied without waiting. */
static double unit_time(const gn_dense_form *form, bool last)
{
    return form->size == 4 ? 230 : last ? 80 : 180;
}

/* With channels first, short and strided runs leave parts of their sectors unused. */
static double waste(const tiling *t, bool last, int64_t step)
{
    return last ? 1
                : (t->strips > 1 ? 1 + 5.0 / (double)t->across.positions : 1) *
                      fmax(1, 0.6 * (double)step);
}

static double source_time(const search *s, const tiling *t, int64_t run)
{
    return (patch_length(t, run, false) / 32 + 0.5) * unit_time(s->form, s->form->source_last) *
           waste(t, s->form->source_last, t->across.entry_step);
}

/* For 64 rows over 16 steps. Narrow tiles wait for shared memory. */
static double product_time(const gn_dense_form *form)
{
    return (form->size == 4 ? 3 : 1.3) * GN_MAX(form->columns, 48) / 2;
}

/* The two overlap, but less well in a ring of two. */
static double overlapped(const tiling *t, double multiplying, double feeding)
{
    return fmax(multiplying, feeding) + fmin(multiplying, feeding) * (t->slots > 2 ? 0.15 : 0.25) +
           100;
}

static bool suits_variant(const search *s, const tiling *t)
{
    const tiling *usual = &s->usual;
    const bool differs[GN_DENSE_VARIANTS] = {
        true, t->reach != usual->reach && t->inner_axes != usual->inner_axes,
        t->strips != usual->strips || t->span != usual->span, t->slices != usual->slices};
    return differs[s->variant];
}

/* Tries whole rounds of the card. A tile has `steps` steps, and a slice needs `least` of them. */
static void try_slices(search *s, tiling t, int64_t steps, int64_t least, double step_time,
                       double other_time)
{
    const gn_dense_form *form = s->form;
    int64_t tiles = s->column_tiles * s->p->launch.phases.value * t.row_tiles * s->conv->groups;
    int words = GN_DENSE_WARPS * (1 + 32 * GN_DENSE_MASK_WORDS(form->blocks, form->columns));
    double masks = form->size == 4 ? 4.0 * words * (double)tiles : 0;
    int64_t most =
        GN_MIN(steps / least, (int64_t)(fmin(s->room, 0x1p31) / (4 * s->outputs + masks)));
    for (int64_t rounds = 0, tried = 0; rounds <= 6 && masks <= s->room && tiles < INT32_MAX / 2;
         rounds++) {
        int64_t wanted = GN_MAX(GN_MIN(rounds * s->multiprocessors / tiles, most), 1);
        if (wanted == tried)
            continue;
        tried = wanted;
        t.share = gn_ceil_div(steps, wanted);
        t.slices = gn_ceil_div(steps, t.share);
        t.time = (double)gn_ceil_div(tiles * t.slices, s->multiprocessors) *
                 ((double)t.share * step_time + other_time);
        if (t.slices > 1)
            t.time += launch_time + 4 * s->outputs * (double)(t.slices + 1) / part_bytes_per_cycle;
        if (t.time < s->best.time && suits_variant(s, &t))
            s->best = t;
    }
}

static bool fit_ring(const search *s, tiling *t, int64_t entries)
{
    int64_t wanted = GN_MIN(GN_MAX(gn_ceil_div(WANTED_ENTRIES, entries), 3), GN_DENSE_RING);
    t->slots = GN_MIN(s->ring_bytes / t->slot_bytes, wanted);
    return t->slots >= 2;
}

static void try_forward(search *s, tiling t)
{
    const gn_dense_form *form = s->form;
    const gn_dense_axis *axis = s->p->axis;
    int64_t rows = form->blocks * GN_DENSE_BLOCK;
    t.capacity = gn_round_up((int64_t)patch_length(&t, rows, true), 32);
    t.slot_bytes = t.capacity * GN_DENSE_ENTRY_BYTES(form->size);
    if (!fit_ring(s, &t, t.capacity))
        return;
    t.row_tiles = gn_ceil_div(t.positions, rows);

    int64_t inner = t.down.taps * t.across.taps;
    int64_t taps = most_taps(&axis[0]) * most_taps(&axis[1]) * most_taps(&axis[2]);
    double busy = (double)gn_conv_taps(s->conv) / (double)(taps * s->p->launch.phases.value);
    double patch_time = overlapped(&t, busy * (double)inner * form->blocks * 4 * product_time(form),
                                   source_time(s, &t, rows));
    double store_time = 0.1 * (double)rows * form->columns * waste(&t, form->target_last, 1);
    try_slices(s, t, s->p->chunks * taps / inner, gn_ceil_div(LEAST_SLICE, inner * GN_DENSE_CHUNK),
               patch_time, item_time + store_time);
}

static void try_filter_grad(search *s, tiling t)
{
    const gn_dense_form *form = s->form;
    int64_t inner = t.down.taps * t.across.taps;
    int64_t row_chunks = form->blocks * GN_DENSE_BLOCK / GN_DENSE_CHUNK;
    t.tile_taps = gn_ceil_div(inner, gn_ceil_div(inner, row_chunks));
    for (t.span = GN_DENSE_STEP; t.span <= 4 * GN_DENSE_STEP; t.span *= 2) {
        t.capacity = gn_round_up((int64_t)patch_length(&t, t.span, true), 32);
        for (t.tile_chunks = 1; t.tile_chunks <= GN_MIN(row_chunks / t.tile_taps, s->p->chunks);
             t.tile_chunks++) {
            int64_t target_bytes = t.span * (gn_round_up(form->columns, 64) * form->size + 4);
            t.slot_bytes = gn_round_up(
                target_bytes + t.tile_chunks * t.capacity * GN_DENSE_ENTRY_BYTES(form->size), 1024);
            if (!fit_ring(s, &t,
                          t.span * form->columns / GN_DENSE_CHUNK + t.tile_chunks * t.capacity))
                break;
            t.row_tiles = gn_ceil_div(inner, t.tile_taps) * (gn_conv_taps(s->conv) / inner) *
                          gn_ceil_div(s->p->chunks, t.tile_chunks);
            double products =
                (double)(GN_MAX(gn_ceil_div(t.tile_chunks * t.tile_taps, 2), 2) * t.span) / 16;
            double feeding = (double)t.tile_chunks * source_time(s, &t, t.span) +
                             (double)(t.span * form->columns) / 1024 *
                                 unit_time(form, form->target_last) *
                                 waste(&t, form->target_last, 1);
            try_slices(s, t, gn_ceil_div(t.positions, GN_DENSE_STEP), LEAST_SLICE / GN_DENSE_STEP,
                       overlapped(&t, products * product_time(form), feeding) * GN_DENSE_STEP /
                           (double)t.span,
                       survey_time + feeding + 0.1 * form->blocks * GN_DENSE_BLOCK * form->columns);
        }
    }
}

static void try_all(search *s)
{
    static const int64_t widths[] = {INT32_MAX, 128, 64, 48, 32, 24, 16, 8};
    s->best.time = INFINITY;
    for (int inner_axes = 0; inner_axes < GN_CONV_AXES; inner_axes++) {
        if (inner_axes > 0 && most_taps(&s->p->axis[GN_CONV_AXES - inner_axes]) == 1)
            continue;
        tiling t = {};
        for (size_t i = 0; i < (inner_axes > 1 ? GN_COUNT(widths) : 1); i++) {
            int64_t strips = t.strips;
            if (lay_out(s, inner_axes, widths[i], &t) && t.strips != strips)
                (s->conv->pass == GN_CONV_FILTER_GRAD ? try_filter_grad : try_forward)(s, t);
        }
    }
}

static void adopt_axis(const sheet_axis *from, gn_dense_axis *axis)
{
    axis->entry_step = (int32_t)from->entry_step;
    axis->pitch = (int32_t)from->pitch;
    axis->tap_pitch = (int32_t)from->tap_pitch;
    axis->positions = gn_divider_of(from->positions);
    axis->entries = gn_divider_of(from->entries);
}

static void adopt(const search *s, const tiling *t, gn_dense *p)
{
    int64_t inner = t->down.taps * t->across.taps;
    p->axis[0].positions = gn_divider_of(p->axis[0].sweep[0].count);
    adopt_axis(&t->down, &p->axis[1]);
    adopt_axis(&t->across, &p->axis[2]);
    p->strips = gn_divider_of(t->strips);
    p->inner_axes = t->inner_axes;
    p->positions = (int32_t)t->positions;
    p->sheet_entries = (int32_t)(t->down.entries * t->across.entries);
    p->reach = (int32_t)t->reach;
    p->capacity = (int32_t)t->capacity;
    p->column_tiles = gn_divider_of(s->column_tiles);
    p->row_tiles = gn_divider_of(t->row_tiles);
    p->slices = gn_divider_of(t->slices);
    p->items = (int32_t)(s->column_tiles * p->launch.phases.value * t->row_tiles * t->slices *
                         s->conv->groups);
    p->share = (int32_t)t->share;
    p->patch_slots = (int32_t)t->slots;
    p->patch_bytes = (int32_t)t->slot_bytes;
    p->slab_slots = s->slab_slots;
    if (s->conv->pass != GN_CONV_FILTER_GRAD)
        return;
    p->share *= GN_DENSE_STEP;
    p->span = (int32_t)t->span;
    p->tile_chunks = (int32_t)t->tile_chunks;
    p->tile_taps = gn_divider_of(t->tile_taps);
    p->tap_ranges = gn_divider_of(gn_ceil_div(inner, t->tile_taps));
    p->outer_taps = gn_divider_of(gn_conv_taps(s->conv) / inner);
}

gpunn_status gn_dense_tile(const gn_device *device, const gn_dense_form *form, double room,
                           int variant, gn_dense *p, unsigned *shared_memory)
{
    const gn_conv *conv = &p->launch.conv;
    bool of_filter = conv->pass == GN_CONV_FILTER_GRAD;
    int slab = form->columns * GN_DENSE_CHUNK * form->size;
    search s = {
        .p = p,
        .conv = conv,
        .form = form,
        .multiprocessors = device->multiprocessors,
        .slab_slots = of_filter ? 0 : GN_MIN(SLAB_RING_BYTES / slab, GN_DENSE_RING),
        .column_tiles = gn_ceil_div(conv->target_channels, form->columns),
        .room = room,
        .outputs = (double)p->launch.outputs,
    };
    s.fixed_bytes = GN_DENSE_BARRIER_BYTES + GN_DENSE_STAGING_BYTES +
                    (of_filter ? GN_DENSE_LINE_BYTES + 16 : s.slab_slots * slab);
    s.ring_bytes = device->shared_memory - s.fixed_bytes;
    try_all(&s);
    if (variant > 0 && isfinite(s.best.time)) {
        s.usual = s.best;
        s.variant = variant;
        try_all(&s);
    }
    if (!isfinite(s.best.time))
        return gn_decline("no tiling fits the shared memory and the workspace");
    adopt(&s, &s.best, p);
    *shared_memory = (unsigned)(s.fixed_bytes + GN_MAX(s.best.slots * s.best.slot_bytes,
                                                       of_filter ? GN_DENSE_SURVEY_BYTES : 0));
    return GPUNN_OK;
}
