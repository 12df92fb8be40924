/* Lays a box out in shared memory, and shares the moving of it among a block's threads. */
#include "conv/thin/search.h"

#include <math.h>

enum {
    BANK_UNITS = 8, /* of 16 bytes, which a quarter of a warp reads at once */
    MOST_BYTES = 1 << 20,
    MOST_STEPS = 32,

    /* Instructions. */
    RUN_START = 40,
    ACCESS = 6
};

/* The least pad that makes `units` equal to `wanted`, modulo the banks. */
static int64_t pad_to(int64_t units, int64_t wanted)
{
    return (wanted - units) & (BANK_UNITS - 1);
}

/* Patch i starts at i times an odd number of units, modulo the banks, on whichever axes it lies. */
bool gn_box_lay_out(gn_box *box, int size, const int *step, const int *patches, int sets)
{
    const int unit = 16 / size;
    const int *extent = box->extent;
    double bytes = size;
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        bytes *= extent[axis];
    if (bytes > MOST_BYTES)
        return false;

    int along_row = step[GN_COLUMN] * box->interleave;
    bool whole_units = along_row % unit == 0;
    box->columns = step[GN_COLUMN];
    box->gap = patches[GN_COLUMN] > 1 && along_row % (2 * unit) == 0 ? unit : 0;
    int64_t units = gn_ceil_div(extent[GN_COLUMN] * box->interleave +
                                    (extent[GN_COLUMN] - 1) / box->columns * box->gap,
                                unit);
    int64_t apart =
        patches[GN_COLUMN] > 1 ? (int64_t)(along_row + box->gap) * patches[GN_COLUMN] / unit : 1;

    box->pitch[GN_COLUMN] = box->interleave;
    box->pitch[GN_ROW] = (int)units * unit;
    box->rows = step[GN_ROW];
    int64_t skew = patches[GN_ROW] > 1 ? pad_to(units * box->rows, apart) : 0;
    box->skew = (int)skew * unit;
    units = units * extent[GN_ROW] + (extent[GN_ROW] - 1) / box->rows * skew;
    apart *= patches[GN_ROW];

    if (patches[GN_DEPTH] > 1 && step[GN_DEPTH] == 1)
        units += pad_to(units, apart);
    box->pitch[GN_DEPTH] = (int)units * unit;
    units *= extent[GN_DEPTH];
    apart *= patches[GN_DEPTH];

    if (extent[GN_IMAGE] > 1 && whole_units)
        units += pad_to(units, apart);
    box->pitch[GN_IMAGE] = (int)units * unit;
    units *= extent[GN_IMAGE];

    units = sets > 1 ? units + pad_to(units, gn_ceil_div(BANK_UNITS, sets)) : units | 1;
    box->pitch[GN_CHANNEL] = (int)units * unit;
    units = units * (extent[GN_CHANNEL] / box->interleave) | 1;
    box->pitch[GN_GROUP] = (int)units * unit;
    box->size = (int)units * unit * extent[GN_GROUP];
    return true;
}

static int item_size(const gn_box *box)
{
    return box->item[GN_GROUP] * box->item[GN_CHANNEL] * box->item[GN_COLUMN];
}

gn_box_effort gn_box_effort_of(const gn_box *box, int size, int threads)
{
    int items = box->abreast;
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        items *= axis == box->step_axis ? 1 : box->extent[axis] / box->item[axis];
    int rounds = (items + threads - 1) / threads;
    int step = box->abreast * box->item[box->step_axis];
    int steps = (box->extent[box->step_axis] + step - 1) / step;
    int item = item_size(box);
    int vectors = item / box->vector;
    bool is_copy = vectors == 1 && item * size >= 4 &&
                   box->item[GN_COLUMN] * box->item[GN_GROUP] *
                           GN_MIN(box->item[GN_CHANNEL], box->interleave) ==
                       item;
    int words = vectors * ((box->vector + 1) / 2);
    int each = vectors * ACCESS + (is_copy ? 0 : words + item / 2 + 2);
    double busy = (double)gn_round_up(items, GN_CONV_WARP) / threads;
    int batches = (steps * words + GN_BATCH_WORDS - 1) / GN_BATCH_WORDS;
    return (gn_box_effort){
        .instructions = (busy + rounds) / 2 * (RUN_START + steps * each),
        .waits = is_copy ? 0 : rounds * GN_MIN(batches, steps),
    };
}

/* 16-bit elements move in whole words where they can, and are transposed in registers. */
static void choose_item(gn_box *box, int size)
{
    int *item = box->item;
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        item[axis] = axis == box->vector_axis ? box->vector : 1;
    if (size > 2 ||
        (box->vector_axis == GN_CHANNEL && box->vector > 1 && box->vector <= box->interleave))
        return;
    item[GN_CHANNEL] = GN_MAX(item[GN_CHANNEL], box->interleave);
    if (item[GN_COLUMN] > 1)
        return;
    item[GN_COLUMN] = GN_MAX((box->vector > 1 ? GN_UNIT : 2) / box->interleave, 1);
    while (box->extent[GN_COLUMN] % item[GN_COLUMN] != 0)
        item[GN_COLUMN] /= 2;
}

void gn_box_share_out(gn_box *box, int size, int threads)
{
    choose_item(box, size);
    int counts[GN_BOX_AXES];
    int items = 1;
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        items *= counts[axis] = box->extent[axis] / box->item[axis];

    /* Threads side by side must still cover whole lines of the cache. */
    int most_steps = GN_MAX(GN_MIN(MOST_STEPS, 2 * MOST_STEPS * box->vector / item_size(box)), 1);
    int faster = box->vector * size;
    int best[] = {GN_COLUMN, counts[GN_COLUMN]};
    int least = INT32_MAX;
    for (int rank = 0; rank < GN_BOX_AXES; rank++) {
        int axis = gn_axis_in_order(box->channels_last, rank);
        int count = counts[axis];
        if (count == 1)
            continue;
        int others = items / count;
        int abreast = GN_MAX(threads / others, (count + most_steps - 1) / most_steps);
        abreast = GN_MIN(GN_MAX(abreast, rank < 2 ? 128 / faster : 1), count);
        int cost =
            (others * abreast + threads - 1) / threads *
            (RUN_START + (count + abreast - 1) / abreast * ACCESS * item_size(box) / box->vector);
        if (cost <= least) {
            least = cost;
            best[0] = axis;
            best[1] = abreast;
        }
        faster *= count;
    }
    box->step_axis = best[0];
    box->abreast = best[1];
}
