/* Works a design out from its knobs. */
#include "conv/thin/search.h"

#include <math.h>

enum {
    MOST_SUMS = 160,
    MOST_SPAN = 1 << 16,
    RESERVED_MEMORY = 1024, /* for each block */

    /* A longer f32 sum is made of at least two, or its error could pass a plain loop's. */
    LONG_SUM = 256,

    /* A split sum errs by a rounding for each term of one chain and for each addition, by 12 for
     * the chain's instructions and by 13 for the pieces. The bound allows 16, and the terms'
     * number, of which the guard takes an eighth. */
    SPLIT_ERROR = 12 + 13 - 16,

    /* Tensor cores truncate, so the sums of a filter gradient end after this many instructions. */
    LONG_CHAIN = 2048
};

static int divide_up(int value, int divisor)
{
    return (value + divisor - 1) / divisor;
}

static int round_up(int value, int multiple)
{
    return divide_up(value, multiple) * multiple;
}

/* The largest power of 2, up to `most`, that divides `value`. */
static int power_in(int value, int most)
{
    value |= most;
    return value & -value;
}

static int sum_size(const gn_slide_task *task)
{
    return GN_MAX(task->size, 4);
}

static int step_channels(const gn_design *design)
{
    return design->source.interleave << design->work.paired;
}

static int source_step(const gn_slide_axis *axis, int positions)
{
    return positions / axis->up * axis->down;
}

int gn_design_origin(const gn_slide_task *task, const gn_design *design, int axis)
{
    return (task->axis[axis].phase - design->axis[axis].phase) / task->axis[axis].up;
}

/* Chunks and sections start on taps that meet the same positions as the first. */
static void cut_axis(gn_slide_axis *axis, int chunk, int sections, int grain)
{
    axis->taps = divide_up(axis->taps, sections);
    axis->chunk = chunk > 0 ? GN_MIN(chunk * axis->up, axis->taps) : axis->taps;
    if (sections > 1)
        axis->chunk = round_up(axis->chunk, axis->up * grain);
    axis->taps = round_up(axis->taps, axis->chunk);
}

static void choose_vector(const gn_slide_tensor *tensor, int grain, gn_box *box)
{
    box->vector_axis = tensor->vector_axis;
    box->vector = power_in(box->vector_axis == GN_COLUMN ? grain : box->extent[box->vector_axis],
                           tensor->vector);
    box->channels_last = tensor->channels_last;
}

static bool make_axes(const gn_slide_task *task, const int *knobs, gn_design *design)
{
    gn_slide_work *work = &design->work;
    const gn_slide_axis *x = &task->axis[GN_CONV_LAST];
    work->cell = 1;
    if (task->tensor_cores) {
        int columns = GN_UNIT / power_in(x->down * design->source.interleave, GN_UNIT) * x->up;
        work->cell = columns * GN_UNIT / power_in(columns * design->target.interleave, GN_UNIT) *
                     knobs[GN_KNOB_CELL];
    }
    for (int index = 0; index < GN_CONV_AXES; index++) {
        gn_slide_axis *axis = &design->axis[index];
        bool toeplitz = task->tensor_cores && index == GN_CONV_LAST;
        *axis = task->axis[index];
        cut_axis(axis, toeplitz ? 0 : knobs[GN_KNOB_CHUNK + index], knobs[GN_KNOB_SECTIONS + index],
                 toeplitz ? GN_UNIT : 1);
        axis->patch = knobs[GN_KNOB_PATCH + index] * (toeplitz ? work->cell : axis->up);
        axis->phase = -((-axis->phase % axis->up + axis->up) % axis->up);
        double tile = (double)axis->patch * knobs[GN_KNOB_PATCHES + GN_DEPTH + index];
        if (tile * axis->down + (double)axis->taps * axis->dilation > MOST_SPAN)
            return false;
        design->target.extent[GN_DEPTH + index] = (int)tile;
        work->padded |= toeplitz || task->axis[index].taps % axis->taps != 0;
    }
    return true;
}

/* A box that is read in vectors along its rows starts on one, which adds to the phase. */
static void align_source(const gn_slide_task *task, const int *knobs, gn_design *design)
{
    gn_slide_axis *x = &design->axis[GN_CONV_LAST];
    int grain = source_step(x, design->target.extent[GN_COLUMN]) | 1 << (knobs[GN_KNOB_VECTOR] - 1);
    if (knobs[GN_KNOB_SECTIONS + GN_CONV_LAST] > 1)
        grain |= x->taps / x->up * x->dilation;
    choose_vector(&task->source, grain, &design->source);
    if (design->source.vector_axis == GN_COLUMN)
        x->phase +=
            (gn_design_origin(task, design, GN_CONV_LAST) & (design->source.vector - 1)) * x->up;
}

/* The run of tensor cores, and the lines of mma.cuh. Gives the columns that a patch reads. */
static int make_toeplitz_run(const int *knobs, gn_design *design)
{
    gn_slide_work *work = &design->work;
    const gn_slide_axis *x = &design->axis[GN_CONV_LAST];
    int interleave = design->source.interleave;
    int elements = work->paired ? GN_UNIT : 2 * GN_UNIT;
    int columns = elements / interleave;
    int cell_step = source_step(x, work->cell);
    gn_slide_axis run = {1, cell_step / columns,  1, GN_MAX(x->phase, 0) / x->up / columns, 0,
                         0, x->patch / work->cell};
    if (run.patch > 1 && cell_step % columns != 0)
        return 0;
    run.taps = divide_up(gn_slide_span(*x, work->cell, x->taps), columns) - run.phase;
    run.chunk = GN_MIN(knobs[GN_KNOB_CHUNK + GN_CONV_LAST], run.taps);
    run.taps = round_up(run.taps, run.chunk);
    design->run = run;

    /* The 8 lines that a warp reads at once start in different banks. */
    work->period = x->up << (x->down * interleave) % 2;
    work->advance = source_step(x, work->period) * interleave;
    int lead = (work->cell / work->period - 1) * work->advance;
    work->line = round_up(lead + run.taps * elements + GN_UNIT, 2 * GN_UNIT) - GN_UNIT;
    while (work->period * work->channels < GN_UNIT && (work->line + GN_UNIT) % 64 <= 2 * GN_UNIT)
        work->line += 2 * GN_UNIT;
    return gn_slide_span(run, run.patch, run.taps) * columns;
}

/* Threads that store their own sums can join only those. */
static void choose_stores(const gn_slide_task *task, gn_design *design)
{
    gn_box *target = &design->target;
    bool by_rows = task->target.vector_axis == GN_COLUMN;
    int own = by_rows ? design->axis[GN_CONV_LAST].patch : design->work.channels;
    if (task->tensor_cores)
        own = by_rows == (target->interleave == 1) ? 2 : 1;
    choose_vector(&task->target, own, target);
    target->vector = power_in(target->vector_axis == GN_GROUP ? 1 : own, target->vector);
}

/* The box that is moved. Wide elements are only copied, so a vector stays together in it. */
static gn_box raw_box(const gn_slide_task *task, gn_box box)
{
    static const int ones[GN_BOX_AXES] = {1, 1, 1, 1, 1, 1};
    if (task->size > 2 && box.vector_axis != GN_COLUMN)
        box.vector = GN_MIN(box.vector, box.vector_axis == GN_CHANNEL ? box.interleave : 1);
    if (gn_slide_pieces(task) > 1) {
        box.interleave = box.vector_axis == GN_CHANNEL ? box.vector : 1;
        gn_box_lay_out(&box, task->size, ones, ones, 1);
    }
    return box;
}

static void size_buffer(const gn_slide_task *task, gn_design *design)
{
    int held = design->source.size;
    int raw = design->raw_source.size;
    if (task->of_filter) {
        held += design->target.size;
        raw += design->raw_target.size;
    } else if (!gn_slide_stores_directly(task)) {
        held = GN_MAX(held, design->target.size);
    }
    design->work.buffer = gn_slide_pieces(task) > 1 ? round_up(GN_MAX(held, raw), GN_UNIT) : held;
}

static bool make_boxes(const gn_slide_task *task, const int *knobs, gn_design *design)
{
    gn_box *source = &design->source;
    gn_box *target = &design->target;
    const gn_slide_axis *x = &design->axis[GN_CONV_LAST];
    const int *patches = &knobs[GN_KNOB_PATCHES];
    const int size = task->size / gn_slide_pieces(task);
    int source_steps[GN_BOX_AXES] = {1, 1, 1};
    int target_steps[GN_BOX_AXES] = {1, 1, 1};
    for (int index = 0; index < GN_CONV_AXES; index++) {
        const gn_slide_axis *axis = &design->axis[index];
        source_steps[GN_DEPTH + index] = source_step(axis, axis->patch);
        target_steps[GN_DEPTH + index] = axis->patch;
        source->extent[GN_DEPTH + index] =
            gn_slide_span(*axis, target->extent[GN_DEPTH + index], axis->taps);
    }
    design->run = *x;
    if (task->tensor_cores) {
        int columns = make_toeplitz_run(knobs, design);
        if (columns == 0)
            return false;
        source->extent[GN_COLUMN] = (patches[GN_COLUMN] - 1) * source_steps[GN_COLUMN] + columns;
    }
    bool by_rows = source->vector_axis == GN_COLUMN && source->vector > 1;
    int grain = by_rows ? source->vector : size == 2 ? GN_UNIT / source->interleave : 1;
    source->extent[GN_COLUMN] = round_up(source->extent[GN_COLUMN], grain);
    int advance = x->taps > x->chunk ? x->chunk / x->up * x->dilation : 0;
    source->read = power_in((source_steps[GN_COLUMN] | advance) * source->interleave, 16 / size);
    target->read = power_in(x->patch * target->interleave, 16 / size);

    bool direct = gn_slide_stores_directly(task);
    if (direct)
        choose_stores(task, design);
    else
        choose_vector(&task->target, target->extent[GN_COLUMN], target);
    int sets = task->of_filter && !task->tensor_cores ? knobs[GN_KNOB_SOURCE_SETS] : 1;
    if (!gn_box_lay_out(source, size, source_steps, patches, sets) ||
        !gn_box_lay_out(target, size, target_steps, patches, 1))
        return false;
    design->raw_source = raw_box(task, *source);
    design->raw_target = direct ? *target : raw_box(task, *target);
    size_buffer(task, design);
    return true;
}

static int chunks_of(const gn_slide_axis *axis)
{
    return axis->taps / axis->chunk;
}

static bool count_threads(const gn_slide_task *task, const int *knobs, gn_design *design)
{
    const int *patches = &knobs[GN_KNOB_PATCHES];
    double own =
        (double)patches[GN_IMAGE] * patches[GN_DEPTH] * patches[GN_ROW] * patches[GN_COLUMN];
    double teams = task->tensor_cores ? own / GN_WARP_PATCHES : own;
    double workers = ceil(teams);
    if (task->of_filter) {
        if (workers != teams || design->work.lanes > teams)
            return false;
        workers = (double)knobs[GN_KNOB_SOURCE_SETS] * design->work.lanes *
                  chunks_of(&design->axis[0]) * chunks_of(&design->axis[1]) *
                  chunks_of(&design->run);
    }
    workers *=
        (double)patches[GN_CHANNEL] * patches[GN_GROUP] * (task->tensor_cores ? GN_CONV_WARP : 1);
    design->work.threads = round_up((int)fmin(workers, 2 * GN_SLIDE_MOST_THREADS), GN_CONV_WARP);
    return design->work.threads <= GN_SLIDE_MOST_THREADS;
}

static bool place_weights(const gn_slide_task *task, const gn_slide_counts *counts,
                          gn_design *design)
{
    gn_slide_work *work = &design->work;
    int unit = 16 / gn_slide_weight_size(task);
    int row =
        task->tensor_cores
            ? work->period * work->channels * work->line
            : chunks_of(&design->run) *
                  round_up(design->run.chunk * work->channels * design->source.interleave, unit);
    int planes = design->source.extent[GN_CHANNEL] / design->source.interleave;
    int sets = design->target.extent[GN_CHANNEL] / work->channels * design->target.extent[GN_GROUP];
    double pitch = (double)planes * design->axis[0].taps * design->axis[1].taps * row;
    if (pitch * sets > task->shared_memory)
        return false;
    work->weight_pitch = ((int)pitch / unit | 1) * unit;
    work->weights = work->weight_pitch * sets * gn_slide_pieces(task);
    work->streams = counts->steps > 1 || counts->keys * 16 > task->multiprocessors * work->resident;
    return true;
}

/* Keeps the error of f32 within its promise. False if this design cannot. */
static bool limit_sums(const gn_slide_task *task, const gn_slide_counts *counts, gn_design *design)
{
    const gn_slide_axis *run = &design->run;
    if (task->size != 4)
        return true;

    /* See judge_box in split.cuh. */
    if (task->tensor_cores && design->work.buffer > 4 * design->work.threads * design->work.threads)
        return false;
    if (task->of_filter)
        return !task->tensor_cores || run->patch <= GN_SPLIT_CHAIN;
    double terms = gn_slide_terms(task);
    double chunks = counts->steps * design->source.extent[GN_CHANNEL] / step_channels(design) *
                    chunks_of(&design->axis[0]) * chunks_of(&design->axis[1]) * chunks_of(run);
    if (task->tensor_cores) {
        double additions = chunks * divide_up(design->axis[0].chunk, design->axis[0].up) *
                           divide_up(design->axis[1].chunk, design->axis[1].up);
        const gn_slide_axis *x = &design->axis[GN_CONV_LAST];
        int chained =
            GN_MIN(run->chunk * 2 * GN_UNIT, divide_up(x->taps, x->up) * step_channels(design));
        return run->chunk <= GN_SPLIT_CHAIN && chained + additions + SPLIT_ERROR <= terms * 7 / 8;
    }
    if (terms <= LONG_SUM)
        return true;
    design->work.flush = (int)fmin(floor(chunks / fmax(sqrt(terms) / 8, 2)), 1 << 20);
    return design->work.flush > 0;
}

static void mark_absent(const gn_slide_task *task, gn_design *design)
{
    for (int axis = GN_GROUP; axis < GN_BOX_AXES; axis++) {
        const gn_slide_axis *slid = &task->axis[GN_MAX(axis - GN_DEPTH, 0)];
        if (task->source.length[axis] == 1 && task->target.length[axis] == 1 &&
            design->source.extent[axis] == 1 && design->target.extent[axis] == 1 &&
            (axis < GN_DEPTH || (slid->taps == 1 && slid->phase == 0)))
            design->work.absent |= 1 << axis;
    }
}

static int sums_of(const gn_slide_task *task, const gn_design *design)
{
    const gn_slide_work *work = &design->work;
    double sums = (double)work->depth * work->channels * work->cell / (task->tensor_cores ? 2 : 1);
    if (task->of_filter && !task->tensor_cores)
        sums *= design->source.interleave;
    const gn_slide_axis *axes[] = {&design->axis[0], &design->axis[1], &design->run};
    for (int index = 0; index < GN_CONV_AXES; index++)
        sums *= task->of_filter ? axes[index]->chunk : axes[index]->patch;
    return (int)fmin(sums, 1 << 12);
}

gn_slide_counts gn_design_counts(const gn_slide_task *task, const gn_design *design)
{
    const int *tile = design->target.extent;
    gn_slide_counts counts = {.keys = 1, .spots = 1, .steps = 1, .sums = sums_of(task, design)};
    counts.patches = tile[GN_IMAGE];
    double entries = (double)tile[GN_GROUP] * tile[GN_CHANNEL];
    for (int axis = 0; axis < GN_BOX_AXES; axis++) {
        counts.tiles[axis] = divide_up(task->target.length[axis], tile[axis]);
        *(axis == GN_GROUP || axis == GN_CHANNEL ? &counts.keys : &counts.spots) *=
            (double)counts.tiles[axis];
        if (axis < GN_CHANNEL)
            continue;
        bool slid = axis > GN_CHANNEL;
        int part = slid ? design->axis[axis - GN_DEPTH].taps : design->source.extent[axis];
        counts.sections[axis] =
            divide_up(slid ? task->axis[axis - GN_DEPTH].taps : task->source.length[axis], part);
        counts.steps *= (double)counts.sections[axis];
        counts.patches *= slid ? tile[axis] / design->axis[axis - GN_DEPTH].patch : 1;
        entries *= part;
    }
    counts.entries = (int)fmin(entries, INT32_MAX);

    double room = task->multiprocessors * design->work.resident;
    if (!task->of_filter) {
        room = design->work.streams ? room : room - fmod(room, counts.keys);
        counts.blocks = fmin(counts.keys * counts.spots, room);
        return counts;
    }
    double chain = counts.spots * counts.patches / GN_WARP_PATCHES / design->work.lanes *
                   design->axis[0].patch * design->axis[1].patch * design->run.patch;
    double slices = fmax(floor(room / counts.keys / counts.steps), 1);
    if (task->tensor_cores && task->size == 2)
        slices *= ceil(chain / slices / LONG_CHAIN);
    counts.slices = fmin(slices, counts.spots);
    counts.blocks = counts.slices * counts.keys * counts.steps;
    return counts;
}

int gn_design_memory(const gn_slide_task *task, const gn_design *design)
{
    const gn_slide_work *work = &design->work;
    int buffers = work->buffers * work->buffer * task->size +
                  (gn_slide_pieces(task) > 1 ? GN_SPLIT_SURVEY_BYTES : 0);
    if (task->of_filter)
        return GN_MAX(buffers, sums_of(task, design) * (work->threads + 1) * sum_size(task));
    return buffers +
           (work->streams ? work->buffers : 1) * work->weights * gn_slide_weight_size(task);
}

bool gn_design_make(const gn_slide_task *task, const int *knobs, gn_design *design)
{
    gn_slide_work *work = &design->work;
    const bool splits = gn_slide_pieces(task) > 1;
    *design = (gn_design){
        .source.interleave = 1 << (knobs[GN_KNOB_INTERLEAVE] - 1),
        .target.interleave = 1 << (knobs[GN_KNOB_TARGET_INTERLEAVE] - 1),
        .work = {.resident = knobs[GN_KNOB_RESIDENT],
                 .buffers = splits ? 2 : knobs[GN_KNOB_BUFFERS],
                 .paired = knobs[GN_KNOB_PAIRED] - 1,
                 .depth = knobs[GN_KNOB_DEPTH],
                 .lanes = knobs[GN_KNOB_LANES]},
    };
    work->channels = knobs[GN_KNOB_TARGET_PLANES] * design->target.interleave;
    for (int axis = GN_IMAGE; axis <= GN_GROUP; axis++)
        design->source.extent[axis] = design->target.extent[axis] = knobs[GN_KNOB_PATCHES + axis];
    design->target.extent[GN_CHANNEL] = knobs[GN_KNOB_PATCHES + GN_CHANNEL] * work->channels;
    design->source.extent[GN_CHANNEL] =
        knobs[GN_KNOB_SOURCE_SETS] * work->depth * step_channels(design);
    if (!make_axes(task, knobs, design))
        return false;
    align_source(task, knobs, design);
    if (!make_boxes(task, knobs, design) || !count_threads(task, knobs, design) ||
        sums_of(task, design) * sum_size(task) > MOST_SUMS * 4)
        return false;
    gn_slide_counts counts = gn_design_counts(task, design);
    if ((!task->of_filter && !place_weights(task, &counts, design)) ||
        !limit_sums(task, &counts, design))
        return false;
    int memory = gn_design_memory(task, design) + RESERVED_MEMORY;
    if (memory * work->resident > task->shared_memory + RESERVED_MEMORY ||
        work->threads * work->resident > 2 * GN_SLIDE_MOST_THREADS)
        return false;
    gn_box_share_out(&design->raw_source, task->size, work->threads);
    gn_box_share_out(&design->raw_target, task->size, work->threads);
    mark_absent(task, design);
    return true;
}
