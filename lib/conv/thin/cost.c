/* Prices a design in clock cycles. A multiprocessor's instruction issue, shared memory, tensor
 * cores and share of the memory system work side by side, and each block also has a chain of waits
 * that only other blocks can fill. The rates are those of an H100. */
#include "conv/thin/search.h"

#include <math.h>

enum {
    ISSUE,     /* cycles for an instruction of each warp, when the schedulers are full */
    ALONE,     /* the same for a warp by itself */
    BANKS,     /* for a pass over the banks of shared memory */
    TENSOR,    /* for a tensor-core instruction */
    DRAM,      /* for a byte */
    L2,        /* for a byte */
    LINE,      /* for an access to a line of the L1 cache */
    LATENCY,   /* of global memory */
    STEP,      /* instructions that start a step */
    BARRIER,   /* cycles that a step waits */
    LOOP,      /* instructions that start a chunk */
    SPILL,     /* share of the time, for each register that is missing */
    CODE,      /* share of the time, for 1000 instructions in the inner loop */
    SHORT_RUN, /* bytes that DRAM loses on each run */
    SCATTER,   /* cycles for a partly written sector */
    COLD,      /* cycles for an instruction that is fetched the first time */
    SPLIT,     /* instructions that survey and split an element */
    SURVEY,    /* instructions that merge the surveys of a box */
    RATES
};

static const double h100[RATES] = {
    [ISSUE] = 0.27, [ALONE] = 1.6,    [BANKS] = 1,   [TENSOR] = 1.5,  [DRAM] = 0.08, [L2] = 0.035,
    [LINE] = 1,     [LATENCY] = 1400, [STEP] = 120,  [BARRIER] = 200, [LOOP] = 14,   [SPILL] = 0.02,
    [CODE] = 0.03,  [SHORT_RUN] = 8,  [SCATTER] = 1, [COLD] = 2,      [SPLIT] = 14,  [SURVEY] = 150,
};

enum {
    WARP = GN_CONV_WARP,
    SCHEDULERS = 4,
    REGISTER_FILE = 1 << 16,
    MOST_REGISTERS = 255,
    OTHER_REGISTERS = 26,
    IN_FLIGHT = 24,       /* registers */
    SPLIT_REGISTERS = 48, /* the short sums in flight */
    MOST_UNROLLED = 2400, /* instructions, which bounds the compiler's time too */
    SECTOR = 32
};

/* The work of one warp. */
typedef struct load {
    double instructions, banks, products;
    double registers;
} load;

/* The bytes that a box takes from the L2 cache, and its accesses to lines of the L1. */
typedef struct traffic {
    double l2, lines;
} traffic;

static double smooth_max(double a, double b)
{
    a *= a;
    b *= b;
    return sqrt(sqrt(a * a + b * b));
}

static double meetings(const gn_slide_axis *axis)
{
    return (double)axis->patch * axis->chunk / axis->up;
}

static int span_of(const gn_slide_axis *axis)
{
    return gn_slide_span(*axis, axis->patch, axis->chunk);
}

/* The rows of factors that are in registers at once. */
static double live_rows(const gn_slide_task *task, const gn_design *design)
{
    const gn_slide_axis *z = &design->axis[0];
    const gn_slide_axis *y = &design->axis[1];
    bool deep = design->work.depth > 1 || (z->patch > z->up && z->chunk > 1);
    if (task->of_filter)
        return deep || z->chunk > 1 ? z->patch * y->patch
                                    : fmin(y->patch, (y->chunk - 1.0) * y->dilation / y->down + 1);
    return deep ? fmin(z->chunk, z->patch) * y->chunk
                : fmin(y->chunk, (y->patch - 1.0) * y->down / y->dilation + 1);
}

/* What the unrolled loops of a patch and a chunk contain. */
typedef struct nest {
    double cells;   /* products of an entry and a factor */
    double windows; /* rows of the source, and the entries of each */
    double entries;
    double rows; /* of factors, and the factors of each */
    double factors;
    bool reuses; /* a row of factors */
} nest;

static nest nest_of(const gn_slide_task *task, const gn_design *design)
{
    const gn_slide_axis *z = &design->axis[0];
    const gn_slide_axis *y = &design->axis[1];
    const gn_slide_axis *run = &design->run;
    double row_pairs = meetings(z) * meetings(y) * design->work.depth;
    double rows = task->of_filter ? z->patch * y->patch : z->chunk * y->chunk;
    return (nest){
        .cells = row_pairs * meetings(run),
        .windows =
            fmin(span_of(z), meetings(z)) * fmin(span_of(y), meetings(y)) * design->work.depth,
        .entries = span_of(run) - GN_MAX(run->phase, 0),
        .rows = rows,
        .factors = task->of_filter ? run->patch : run->chunk,
        .reuses = row_pairs > rows,
    };
}

/* For a window and a row of factors of these sizes. What is used once passes through a few. */
static double live_registers(const gn_slide_task *task, const gn_design *design, const nest *loops,
                             double window, double row)
{
    return loops->reuses ? window + row * live_rows(task, design)
                         : fmin(window, IN_FLIGHT) + fmin(row, IN_FLIGHT);
}

static load tensor_load(const gn_slide_task *task, const gn_design *design, const nest *loops)
{
    double units = design->work.channels * design->work.cell / (double)GN_UNIT;
    double pieces = gn_slide_pieces(task);
    double entries = pieces * loops->windows * loops->entries;
    double factors = pieces * loops->rows * loops->factors * units;
    double products = loops->cells * units * (2 * pieces - 1);
    double additions = (pieces - 1) * 8 * loops->cells * units / loops->factors;
    return (load){
        .instructions = products + additions + entries + factors * (task->of_filter ? 1 : 2),
        .banks = 4 * entries + 2 * factors,
        .products = products,
        .registers = (pieces - 1) * SPLIT_REGISTERS + live_registers(task, design, loops,
                                                                     4 * pieces * loops->entries,
                                                                     2 * factors / loops->rows),
    };
}

static load plain_load(const gn_slide_task *task, const gn_design *design, const nest *loops)
{
    const gn_slide_work *work = &design->work;
    const gn_slide_axis *run = &design->run;
    const int read = design->source.read;
    const int inner = design->source.interleave;
    const int sets = design->source.extent[GN_CHANNEL] / work->depth / inner;
    double words = task->size == 8 ? 2 : 1;
    double window = loops->entries * inner;
    double row = loops->factors * work->channels * (task->of_filter ? 1 : inner);
    double reads = loops->windows * fmin(ceil(span_of(run) * inner / (double)read), meetings(run));
    double vectors =
        loops->rows * (task->of_filter ? row / design->target.read : ceil(row * words / 4));
    double widenings = loops->windows * window + (task->of_filter ? loops->rows * row : 0);

    /* Neighbouring threads that read the same factors get them at twice the rate. */
    int stride = run->patch / run->up * run->down * inner / read;
    double conflicts = design->source.gap || read * task->size == 16 ? 1 : stride & -stride;
    bool shared = task->of_filter
                      ? sets % 2 == 0
                      : !design->target.channels_last || work->weights == work->weight_pitch;
    double width = task->of_filter ? design->target.read * task->size : 16;
    double banks = reads * fmax(read * task->size / 4.0, 1) * conflicts +
                   vectors * fmax(width / (shared ? 8 : 4), 1);
    int abreast = sets * work->lanes;
    if (task->of_filter && abreast % 8 != 0)
        banks *= abreast < 8 ? 8.0 / abreast : 1 + 4.0 / abreast;
    return (load){
        .instructions = loops->cells * work->channels * inner * words + reads + vectors +
                        (task->size == 2 ? widenings : 0),
        .banks = banks,
        .registers = words * live_registers(task, design, loops, window, row),
    };
}

/* The bytes of a box that lie side by side in global memory. */
static double run_bytes(const gn_slide_tensor *tensor, const int *extent, int size)
{
    double bytes = size;
    for (int rank = 0; rank < GN_BOX_AXES; rank++) {
        int axis = gn_axis_in_order(tensor->channels_last, rank);
        bytes *= GN_MIN(extent[axis], tensor->length[axis]);
        if (extent[axis] < tensor->length[axis])
            break;
    }
    return bytes;
}

static traffic traffic_of(const gn_slide_tensor *tensor, const gn_box *box, int size)
{
    double bytes = size;
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        bytes *= GN_MIN(box->extent[axis], tensor->length[axis]);
    double run = run_bytes(tensor, box->extent, size);
    double unit = box->vector * size;
    double spread = tensor->channels_last || box->vector > 1 ? unit : unit * box->item[GN_COLUMN];
    return (traffic){bytes * ceil(run / SECTOR) * SECTOR / run,
                     bytes / fmin(run, fmin(128 * unit / spread, WARP * unit)) + bytes / 128};
}

static double tensor_bytes(const gn_slide_tensor *tensor, const gn_box *box, int size,
                           const double *rate)
{
    double bytes = size;
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        bytes *= tensor->length[axis];
    return bytes * (1 + rate[SHORT_RUN] / run_bytes(tensor, box->extent, size));
}

/* Threads that store their own sums write whole sectors only if their vectors lie side by side. */
static double scattered_stores(const gn_slide_task *task, const gn_design *design,
                               const gn_slide_counts *counts, const double *rate)
{
    const gn_box *box = &design->target;
    int own = box->channels_last ? design->work.channels : design->run.patch;
    double run = own == box->vector ? run_bytes(&task->target, box->extent, task->size)
                                    : box->vector * task->size;
    double bytes = (double)counts->sums * design->work.threads * task->size;
    if (task->tensor_cores) {
        /* A store covers 8 patches, and half or all of a unit in each. */
        bool whole =
            box->vector > 1 || (!box->channels_last && design->axis[GN_CONV_LAST].patch == 1);
        return bytes / SECTOR *
               (whole ? rate[LINE] : 2 * rate[LINE] + rate[SCATTER] * design->work.cell);
    }
    double pieces = fmax(SECTOR, own * task->size) / fmin(own, box->vector) / task->size;
    return bytes / 128 * fmax(128 / fmax(run, 128.0 * box->vector / own), 1) * rate[LINE] +
           (run < SECTOR ? bytes / SECTOR * fmin(pieces, SECTOR / run) * rate[SCATTER] : 0);
}

static double registers_missing(const gn_slide_task *task, const gn_design *design, double sums,
                                double live)
{
    int warps = design->work.threads / WARP * design->work.resident;
    int most = REGISTER_FILE / WARP / (int)gn_round_up(warps, SCHEDULERS) / 8 * 8;
    double kept = sums * (task->size == 8 || design->work.flush ? 2 : 1);
    return fmax(kept + live + OTHER_REGISTERS - GN_MIN(most, MOST_REGISTERS), 0);
}

/* What all the parts of a price depend on. */
typedef struct quote {
    const gn_slide_task *task;
    const gn_design *design;
    const double *rate;
    gn_slide_counts counts;
    load chunk;
    double warps, weight_bytes;
} quote;

/* One step of one block. */
typedef struct step_load {
    double instructions, tensor; /* of each warp; the second in cycles */
    double banks, memory;        /* cycles */
    double waits;                /* for global memory, one after another */
} step_load;

static double count_chunks(const quote *q)
{
    const gn_design *design = q->design;
    if (q->task->of_filter)
        return ceil((double)q->counts.patches / (q->task->tensor_cores ? GN_WARP_PATCHES : 1) /
                    design->work.lanes);
    return (double)(design->source.extent[GN_CHANNEL] / design->source.interleave >>
                    design->work.paired) *
           design->axis[0].taps * design->axis[1].taps * design->run.taps /
           (design->axis[0].chunk * design->axis[1].chunk * design->run.chunk);
}

/* The target moves in each step of a filter gradient, and otherwise after the last. */
static void add_target(const quote *q, step_load *step)
{
    const gn_slide_task *task = q->task;
    const gn_design *design = q->design;
    const double *rate = q->rate;
    const gn_box_effort effort =
        gn_box_effort_of(&design->raw_target, task->size, design->work.threads);
    const traffic moved = traffic_of(&task->target, &design->raw_target, task->size);
    const double sums = q->counts.sums;
    double share = task->of_filter ? 1 : 1 / q->counts.steps;
    double instructions = effort.instructions;
    double banks = moved.lines * rate[LINE];
    if (task->of_filter) {
        step->waits += effort.waits;
    } else if (gn_slide_stores_directly(task)) {
        instructions = sums * (design->work.padded + 5.0 / design->target.vector) + rate[STEP] / 2;
        banks = scattered_stores(task, design, &q->counts, rate);
    } else {
        instructions += 2 * sums + rate[STEP] / 2;
        banks += q->warps * sums / 2;
    }
    step->instructions += share * instructions;
    step->banks += share * banks;
    step->memory += share * moved.l2 * rate[L2];
}

static step_load load_of_step(const quote *q)
{
    const gn_slide_task *task = q->task;
    const gn_design *design = q->design;
    const gn_slide_work *work = &design->work;
    const double *rate = q->rate;
    const gn_box_effort effort = gn_box_effort_of(&design->raw_source, task->size, work->threads);
    const traffic moved = traffic_of(&task->source, &design->raw_source, task->size);
    const double chunks = count_chunks(q);
    const double weights = work->streams ? q->weight_bytes : 0;
    step_load step = {
        .instructions = chunks * q->chunk.instructions + effort.instructions + rate[STEP] +
                        weights / 4 / work->threads,
        .tensor = chunks * q->chunk.products * rate[TENSOR],
        .banks = q->warps * chunks * q->chunk.banks * rate[BANKS] +
                 (moved.lines + weights / 64) * rate[LINE],
        .memory = (moved.l2 + weights) * rate[L2],
        .waits = effort.waits,
    };
    add_target(q, &step);
    if (gn_slide_pieces(task) > 1) {
        step.instructions +=
            rate[SPLIT] * work->buffer / work->threads + rate[SURVEY] * (1 + task->of_filter);
        step.banks += 3.0 * work->buffer / WARP;
    }
    double bytes = tensor_bytes(&task->source, &design->source, task->size, rate) +
                   tensor_bytes(&task->target, &design->target, task->size, rate);
    step.memory = smooth_max(step.memory, bytes / q->counts.keys / q->counts.spots /
                                              q->counts.steps * rate[DRAM]);
    return step;
}

/* Packing the weights, or adding up the workers' and the slices' sums. */
static double price_ends(const quote *q, double blocks, double together)
{
    const gn_slide_work *work = &q->design->work;
    const gn_slide_counts *counts = &q->counts;
    const double *rate = q->rate;
    if (!q->task->of_filter)
        return q->weight_bytes * rate[L2] *
               (together + counts->keys * counts->steps / q->task->multiprocessors * 8);
    double gather =
        ceil((double)counts->entries / work->threads) * (40 + work->cell * (20 + 2 * work->lanes));
    return blocks * ((gather + counts->sums) *
                         smooth_max(q->warps * rate[ISSUE], 3 * rate[ALONE] / together) +
                     counts->entries * 8 * rate[L2]);
}

/* Of the busiest multiprocessor. */
static double price(const gn_slide_task *task, const gn_design *design, const double *rate)
{
    const gn_slide_work *work = &design->work;
    const nest loops = nest_of(task, design);
    quote q = {task,
               design,
               rate,
               gn_design_counts(task, design),
               (task->tensor_cores ? tensor_load : plain_load)(task, design, &loops),
               (double)work->threads / WARP,
               (double)work->weights * gn_slide_weight_size(task)};
    q.chunk.instructions += rate[LOOP] * (1 + task->of_filter);
    if (q.chunk.instructions > MOST_UNROLLED)
        return INFINITY;
    const gn_slide_counts *counts = &q.counts;
    const step_load step = load_of_step(&q);
    const double tiles = counts->keys * counts->spots;
    const double blocks = ceil(counts->blocks / task->multiprocessors);
    const double together = fmin(blocks, work->resident);
    const double each = task->of_filter ? ceil(counts->spots / counts->slices)
                                        : ceil(tiles / counts->blocks) * counts->steps;
    const double steps =
        task->of_filter ? each * blocks : ceil(tiles / task->multiprocessors) * counts->steps;

    double slower = 1 +
                    registers_missing(task, design, counts->sums, q.chunk.registers) * rate[SPILL] +
                    q.chunk.instructions / 1000 * rate[CODE];
    double uneven = ceil(q.warps * together / SCHEDULERS) * SCHEDULERS / together;
    double compute =
        smooth_max(uneven * smooth_max(step.instructions * rate[ISSUE], step.tensor), step.banks);
    double chain = smooth_max(step.instructions * rate[ALONE], step.tensor * SCHEDULERS) * slower +
                   rate[BARRIER];
    double arrival = rate[LATENCY] + step.memory;
    chain = work->buffers > 1 ? smooth_max(chain + step.waits * rate[LATENCY], arrival)
                              : chain + arrival + fmax(step.waits - 1, 0) * rate[LATENCY];
    double memory = tiles * counts->steps * step.memory / task->multiprocessors;
    double start = together * step.memory + rate[LATENCY] +
                   (q.chunk.instructions + 4 * counts->sums) * rate[COLD];
    return smooth_max(smooth_max(steps * compute * slower, memory),
                      ceil(blocks / together) * each * chain) +
           start + price_ends(&q, blocks, together);
}

double gn_design_cycles(const gn_slide_task *task, const gn_design *design, int variant)
{
    double rate[RATES];
    uint64_t state = (uint64_t)variant << 32;
    for (int index = 0; index < RATES; index++) {
        double factor = variant ? 0.7 + 0.7 * gn_slide_random(&state) : 1;
        rate[index] = h100[index] * factor * factor;
    }
    return price(task, design, rate);
}
