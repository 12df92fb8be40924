/* Chooses a sweep's packs, and then its threads and blocks.
 *
 * Memory runs at full speed when accesses are 16 bytes wide and each multiprocessor has some tens
 * of kilobytes on their way. A line that is both added up and written is read once if registers can
 * hold it, and twice if not. */
#include "layers/sweep/design.h"

enum {
    PACK_BYTES = 16,
    SECTOR_BYTES = 32,
    CACHE_LINE_BYTES = 128,
    WARP = 32,
    BLOCK = 256,
    LARGEST_BLOCK = 1024,
    HELD_PACKS = 8,    /* of all inputs together, in 32 registers */
    RAGGED_PACKS = 32, /* the fewest that make a line's edges worth their cost */
    MOST_ROUNDS = 16
};

static int size_of(const gn_sweep_layout *layout, int slot)
{
    return (int)gpunn_type_size(layout->type[slot]);
}

static int count_along(const gn_sweep_layout *layout)
{
    int count = 0;
    for (int axis = 0; axis < layout->rank; axis++)
        count += layout->axis[axis].along;
    return count;
}

static int large_inputs(const gn_sweep_layout *layout)
{
    int count = 0;
    for (int slot = SLOT_X; slot <= SLOT_Z; slot++)
        count += gn_sweep_varies(layout, slot);
    return GN_MAX(count, 1);
}

static int full_width(const gn_sweep_layout *layout)
{
    int widest = 2;
    for (int slot = SLOT_OUT; slot <= SLOT_Z; slot++)
        widest = GN_MAX(widest, gn_sweep_varies(layout, slot) ? size_of(layout, slot) : 0);
    return PACK_BYTES / widest;
}

int gn_sweep_access(const gn_sweep_design *design, int slot)
{
    const gn_sweep_layout *layout = &design->layout;
    if (!gn_sweep_varies(layout, slot))
        return ACCESS_LINE;
    if (design->width == 1)
        return ACCESS_PACKED;
    if (layout->axis[0].stride[slot] == 0)
        return ACCESS_SAME;
    if (slot == SLOT_POSITION)
        return layout->axis[0].stride[slot] == 1 ? ACCESS_PACKED : ACCESS_STRIDED;

    /* In ragged lines, a packed slot is out of alignment by just as much as the lead. */
    size_t bytes = GN_MIN((size_t)design->width * (size_t)size_of(layout, slot), PACK_BYTES);
    bool packed = layout->axis[0].stride[slot] == 1 && layout->alignment[slot] >= bytes;
    for (int index = design->span; index < layout->rank; index++) {
        const int64_t *stride = layout->axis[index].stride;
        packed &= (stride[slot] - (design->ragged ? stride[layout->lead] : 0)) % design->width == 0;
    }
    return packed ? ACCESS_PACKED : ACCESS_STRIDED;
}

/* The widest packs that the lead allows, within the first axis or the first axes across lines. */
static void choose_width(gn_sweep_design *design)
{
    const gn_sweep_layout *layout = &design->layout;
    design->columns = !layout->axis[0].along;
    int64_t elements = layout->axis[0].length;
    for (design->span = 1; design->columns && design->span < layout->rank; design->span++) {
        const gn_sweep_axis *next = &layout->axis[design->span];
        bool continues = !next->along;
        for (int slot = 0; slot < SWEEP_SLOTS; slot++)
            continues &= !gn_sweep_varies(layout, slot) ||
                         next->stride[slot] == layout->axis[0].stride[slot] * elements;
        if (!continues)
            break;
        elements *= next->length;
    }
    for (design->width = full_width(layout); design->width > 1; design->width /= 2)
        if ((design->ragged || elements % design->width == 0) &&
            gn_sweep_access(design, layout->lead) == ACCESS_PACKED)
            break;
}

static int most_held(const gn_sweep_design *design)
{
    return GN_MAX(HELD_PACKS * (design->width == 1 ? 2 : 1) / large_inputs(&design->layout), 2);
}

/* The rule's count, as the variant changes it. */
static int varied(const gn_sweep_design *design, int count, int most)
{
    if (design->variant == GN_LAYER_LIGHT)
        return GN_MAX(count / 2, 1);
    return design->variant == GN_LAYER_HEAVY ? GN_MAX(GN_MIN(2 * count, most), count) : count;
}

static int64_t packs_along(const gn_sweep_design *design)
{
    int64_t length = gn_sweep_count(&design->layout, true);
    return GN_MAX(design->columns ? length : length / design->width, 1);
}

static bool row_fits(const gn_device *device, const gn_sweep_design *design)
{
    int blocks =
        device->has_clusters && design->variant != GN_LAYER_STREAMED ? SWEEP_MOST_CLUSTER : 1;
    return packs_along(design) <= (int64_t)blocks * LARGEST_BLOCK * most_held(design);
}

/* Where the lines come in short or odd runs, packs that lie across the runs do better. */
static bool try_columns(gn_sweep_design *design)
{
    gn_sweep_design turned = *design;
    gn_sweep_layout *layout = &turned.layout;
    turned.pieces = layout->axis[0].length;
    layout->axis[0].along = false;
    layout->axis[1].along &= sweep_reduces(layout->kind);
    choose_width(&turned);
    if (count_along(layout) == 0 || turned.span == 1 || turned.width < design->width)
        return false;
    *design = turned;
    return true;
}

static bool try_ragged(gn_sweep_design *design)
{
    gn_sweep_design ragged = *design;
    gn_sweep_layout *layout = &ragged.layout;
    ragged.ragged = true;
    for (int axis = 1; axis < layout->rank; axis++)
        layout->axis[axis].along &= sweep_reduces(layout->kind);
    choose_width(&ragged);
    if (count_along(layout) > 1 || ragged.width <= design->width ||
        packs_along(&ragged) < RAGGED_PACKS)
        return false;
    *design = ragged;
    return true;
}

static void choose_packs(const gn_device *device, gn_sweep_design *design)
{
    const gn_sweep_layout *layout = &design->layout;
    choose_width(design);
    if (design->columns || layout->kind.options & SWEEP_CROSSES)
        return;
    int64_t run_bytes = layout->axis[0].length * size_of(layout, layout->lead);
    bool narrow = design->width < full_width(layout);
    bool read_once = sweep_reduces(layout->kind) && sweep_applies(layout->kind) &&
                     run_bytes % SECTOR_BYTES == 0 && row_fits(device, design) &&
                     design->variant != GN_LAYER_STREAMED;
    bool scattered =
        run_bytes < CACHE_LINE_BYTES && !read_once && layout->rank > 1 && !layout->axis[1].along;
    if (narrow && try_ragged(design))
        return;
    if ((narrow || scattered) && count_along(layout) > 1)
        try_columns(design);
}

/* The largest count up to `most` that still leaves work for every multiprocessor. */
static int spread_held(const gn_device *device, const gn_sweep_design *design, int most)
{
    const gn_sweep_layout *layout = &design->layout;
    int64_t packs = gn_sweep_count(layout, true) * gn_sweep_count(layout, false) / design->width;
    int held = most;
    while (held > 1 && packs / held < (int64_t)device->multiprocessors * 2 * BLOCK)
        held /= 2;
    return held;
}

/* Threads that add up a row are a part of a warp, or whole warps. */
static int row_threads(const gn_sweep_design *design, int64_t wanted)
{
    int64_t sector = SECTOR_BYTES / (design->width * size_of(&design->layout, design->layout.lead));
    wanted =
        GN_MAX(wanted, design->ragged ? 2 * design->width
                                      : GN_MIN(sector * (design->variant == GN_LAYER_LIGHT ? 2 : 1),
                                               packs_along(design)));
    return (int)(wanted <= WARP ? 1 << gn_bits_for(wanted) : gn_round_up(wanted, WARP));
}

static void place_rows(gn_sweep_design *design, int along, int64_t splits)
{
    int across = along <= WARP ? BLOCK / 2 / along : 1;
    int64_t lines = gn_sweep_count(&design->layout, false);
    design->grid = (gn_sweep_grid){along, across, 1, splits, gn_ceil_div(lines, across)};
    design->most_threads = along > BLOCK ? LARGEST_BLOCK : BLOCK;
    design->least_blocks = LARGEST_BLOCK / design->most_threads;
}

/* Whole rows in registers. Small blocks let one's loads overlap another's stores. */
static void hold_rows(const gn_device *device, gn_sweep_design *design)
{
    int64_t packs = packs_along(design);
    int64_t lines = gn_sweep_count(&design->layout, false);
    int most = most_held(design);
    int blocks = 1;
    while (device->has_clusters && blocks < SWEEP_MOST_CLUSTER &&
           (packs > (int64_t)blocks * varied(design, 2 * BLOCK, LARGEST_BLOCK) * most ||
            (lines * blocks < device->multiprocessors && packs > (int64_t)blocks * 4 * BLOCK)))
        blocks *= 2;
    int64_t share = gn_ceil_div(packs, blocks);
    int held = share > BLOCK * most / 2
                   ? most
                   : spread_held(device, design, varied(design, most / 2, most));
    int along = row_threads(design, GN_MIN(gn_ceil_div(share, held), LARGEST_BLOCK));
    design->held = (int)gn_ceil_div(share, along);
    design->clustered = blocks > 1;
    place_rows(design, along, blocks);
}

/* The sums across the lines take two registers for each element that a thread holds. Clusters of
 * more than two blocks would leave multiprocessors idle. */
static bool cross_rows(const gn_device *device, gn_sweep_design *design)
{
    int64_t packs = packs_along(design);
    int most = GN_MIN(most_held(design), (design->width > 2 ? 16 : 8) / design->width);
    int blocks = 1 << gn_bits_for(gn_ceil_div(packs, 2 * BLOCK * most));
    if (design->columns || design->width < full_width(&design->layout) ||
        blocks > (device->has_clusters && design->variant != GN_LAYER_STREAMED ? 2 : 1))
        return false;
    int64_t share = gn_ceil_div(packs, blocks);
    int along = row_threads(design, gn_ceil_div(share, most));
    design->held = (int)gn_ceil_div(share, along);
    design->clustered = blocks > 1;
    place_rows(design, along, blocks);
    design->most_threads = 2 * BLOCK;
    design->least_blocks = 1;
    int resident =
        GN_MAX(device->multiprocessors / blocks, 1) * (2 * BLOCK / (along * design->grid.across));
    int64_t turns = gn_ceil_div(design->grid.line_blocks, resident);
    design->grid.line_blocks = gn_ceil_div(design->grid.line_blocks, turns);
    return true;
}

/* Cuts the lines into chunks, and gives a block enough of them that a multiprocessor gets at most
 * `blocks`: one more would run alone. */
static void split_lines(const gn_device *device, const gn_sweep_design *design, int blocks,
                        int most_rounds, gn_sweep_grid *grid)
{
    int64_t chunks = gn_ceil_div(packs_along(design), (int64_t)grid->along * design->held);
    int64_t wanted = GN_MAX((int64_t)device->multiprocessors * blocks / grid->line_blocks, 1);
    int64_t waves = gn_ceil_div(chunks, wanted * most_rounds);
    grid->rounds = (int)gn_ceil_div(chunks, wanted * waves);
    grid->splits = gn_ceil_div(chunks, grid->rounds);
}

static void stream_rows(const gn_device *device, gn_sweep_design *design)
{
    int64_t packs = packs_along(design);
    bool reduces = sweep_reduces(design->layout.kind);
    int most = sweep_applies(design->layout.kind) ? most_held(design) / 2 : most_held(design);
    int held = spread_held(device, design, varied(design, GN_MAX(most, 2), most_held(design)));
    int along = row_threads(design, GN_MIN(gn_ceil_div(packs, held), BLOCK));
    design->held = (int)GN_MIN(held, gn_ceil_div(packs, along));
    place_rows(design, along, 1);
    design->second_grid = design->grid;
    split_lines(device, design, 1, 1, &design->second_grid);
    if (!reduces)
        design->grid = design->second_grid;
    else if (packs <= (int64_t)along * design->held * 4) /* not worth another launch */
        design->grid.rounds = (int)design->second_grid.splits;
    else
        split_lines(device, design, 16, MOST_ROUNDS, &design->grid);
    design->staged = reduces && (design->grid.splits > 1 || sweep_applies(design->layout.kind));
}

static void design_columns(const gn_device *device, gn_sweep_design *design)
{
    sweep_kind kind = design->layout.kind;
    int64_t length = packs_along(design);
    int64_t packs = gn_sweep_count(&design->layout, false) / design->width;
    int pack_bytes = design->width * size_of(&design->layout, design->layout.lead);
    int most = most_held(design);
    bool whole = sweep_reduces(kind) && design->pieces == 1 &&
                 length <= (int64_t)most * (BLOCK * pack_bytes / SECTOR_BYTES);

    int held =
        whole ? most : spread_held(device, design, varied(design, GN_MAX(most / 2, 4), most));
    int64_t along = gn_ceil_div(length, held);
    int64_t across = BLOCK / GN_MIN(along, BLOCK);
    if (!whole)
        across = GN_MAX(across, 2 * CACHE_LINE_BYTES / pack_bytes);
    if (across > 1 && across < packs) /* whole sectors */
        across &=
            -(int64_t)GN_MIN(1 << (gn_bits_for(across + 1) - 1), CACHE_LINE_BYTES / pack_bytes);
    across = packs < 2 * across && packs <= BLOCK && !whole ? packs : GN_MIN(across, packs);
    along = GN_MIN(whole ? length : along, BLOCK / across);
    design->held = (int)GN_MIN(held, gn_ceil_div(length, along));
    along = GN_MIN(along, gn_ceil_div(length, design->held));

    design->grid = (gn_sweep_grid){(int)along, (int)across, 1, 1, gn_ceil_div(packs, across)};
    design->most_threads = SWEEP_COLUMN_THREADS;
    design->least_blocks = design->width > 4 || design->variant == GN_LAYER_HEAVY ? 2 : 3;
    design->second_grid = design->grid;
    bool lasts = design->variant == GN_LAYER_STREAMED;
    split_lines(device, design, design->least_blocks * (lasts ? 1 : 4),
                lasts ? 4 * MOST_ROUNDS : MOST_ROUNDS / 2, &design->second_grid);
    if (!sweep_reduces(kind))
        design->grid = design->second_grid;
    else if (!whole)
        split_lines(device, design,
                    design->least_blocks * (design->variant == GN_LAYER_LIGHT ? 4 : 1),
                    4 * MOST_ROUNDS, &design->grid);
    design->staged = sweep_reduces(kind) && !whole &&
                     (design->grid.splits > 1 || design->pieces > 1 || sweep_applies(kind));
}

bool gn_sweep_design_make(const gn_program *program, const gn_sweep_layout *layout,
                          gn_sweep_design *design)
{
    const gn_device *device = &program->context->device;
    sweep_kind kind = layout->kind;
    *design = (gn_sweep_design){.layout = *layout, .pieces = 1, .variant = program->plan->variant};
    choose_packs(device, design);
    if (kind.options & SWEEP_CROSSES)
        return cross_rows(device, design);
    if (design->columns)
        design_columns(device, design);
    else if (sweep_reduces(kind) && sweep_applies(kind) && row_fits(device, design))
        hold_rows(device, design);
    else
        stream_rows(device, design);
    return true;
}
