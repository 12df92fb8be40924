/* A thread copies the patch under a tile with the groups innermost, so that a tap is an offset and
 * no stride, dilation or layout costs the inner loops anything. */
#include "conv/across.h"

#include "core/context.h"
#include "core/crew.h"
#include "core/vector.h"

#include <stdlib.h>
#include <string.h>

enum {
    VECTOR_BYTES = 64,
    TOGETHER = 4, /* vectors of sums in registers */
    LEAST_GROUPS = 6,
    MOST_WIDTH = 64,
    MOST_TERMS = 1024,  /* of one sum */
    MOST_VECTORS = 2048 /* in a patch, or in the weights; they then stay in the L2 cache */
};

/* What one row of a tile meets. The offsets count vectors, and go on to a whole block with zeros.
 */
typedef struct row_terms {
    const void *patch;
    int64_t count, step, taps;
    int32_t offset[MOST_TERMS];
} row_terms;

#define REAL float
#define NAME(function) function##_f32
#include "conv/across_math.h"

#define REAL double
#define NAME(function) function##_f64
#include "conv/across_math.h" // NOLINT(readability-duplicate-include)

typedef struct job {
    const gn_across *across;
    const gn_lines *lines;
    gn_phase phase;
    int64_t tile[GN_CONV_AXES], tiles[GN_CONV_AXES],
        extent[GN_CONV_AXES]; /* the last, of a patch */
    int64_t lanes, blocks, block_tiles;
} job;

typedef struct worker {
    const job *work;
    char *patch, *weights, *target;
    int64_t group, groups; /* the first of the block, and how many */
    gn_run run;            /* the tile's first row */
    int64_t rows;
    row_terms terms;
} worker;

static int64_t reach_of(const gn_sweep *sweep)
{
    return GN_MAX(sweep->taps - 1, 0) * llabs(sweep->tap_step);
}

/* How far the patch starts before the source of the first tap. */
static int64_t lead_of(const gn_sweep *sweep)
{
    return sweep->tap_step < 0 ? reach_of(sweep) : 0;
}

static char *vector_at(char *first, int64_t index)
{
    return first + index * VECTOR_BYTES;
}

static void read_vectors(const worker *own, int operand, const gn_conv_strides *strides,
                         gn_conv_index first, int64_t count, void *to)
{
    const gn_lines *lines = own->work->lines;
    first.group = own->group;
    gn_plane from = {gn_lines_element(lines, operand, gn_conv_offset(&first, strides)),
                     strides->axis[GN_CONV_LAST], strides->group};
    lines->math->widen(lines->type, from, count, own->groups, to, own->work->lanes);
}

static void read_patch(const worker *own)
{
    const job *work = own->work;
    const gn_conv *conv = work->lines->conv;
    int64_t corner[GN_CONV_AXES];
    gn_range inside[GN_CONV_AXES];
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        const gn_sweep *sweep = &work->phase.sweep[axis];
        corner[axis] = sweep->first + own->run.at[axis] * sweep->step - lead_of(sweep);
        inside[axis] =
            gn_range_inside(corner[axis], 1, work->extent[axis], conv->axis[axis].source);
    }
    const int64_t *extent = work->extent;
    int64_t rows = GN_MIN(extent[1], (own->rows - 1) * work->phase.sweep[1].step +
                                         reach_of(&work->phase.sweep[1]) + 1);
    for (int64_t plane = 0; plane < conv->source_channels * extent[0]; plane++) {
        for (int64_t y = 0, z = plane % extent[0]; y < rows; y++) {
            char *row = vector_at(own->patch, (plane * extent[1] + y) * extent[2]);
            bool exists = z >= inside[0].begin && z < inside[0].end && y >= inside[1].begin &&
                          y < inside[1].end;
            gn_range x = exists ? inside[2] : (gn_range){};
            memset(row, 0, (size_t)x.begin * VECTOR_BYTES);
            memset(vector_at(row, x.end), 0, (size_t)(extent[2] - x.end) * VECTOR_BYTES);
            if (x.begin < x.end)
                read_vectors(own, GN_CONV_SOURCE, &conv->source,
                             (gn_conv_index){0,
                                             own->run.image,
                                             plane / extent[0],
                                             {corner[0] + z, corner[1] + y, corner[2] + x.begin}},
                             x.end - x.begin, vector_at(row, x.begin));
        }
    }
}

static void list_terms(worker *own)
{
    const job *work = own->work;
    const gn_sweep *sweep = work->phase.sweep;
    row_terms *terms = &own->terms;
    terms->step = sweep[GN_CONV_LAST].step;
    terms->taps = work->lines->conv->source_channels * work->phase.taps;
    int64_t tap[GN_CONV_AXES] = {};
    for (int64_t t = 0; t < terms->taps; t++, gn_sweep_next_tap(sweep, tap)) {
        int64_t offset = t / work->phase.taps;
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            offset = offset * work->extent[axis] + lead_of(&sweep[axis]) +
                     tap[axis] * sweep[axis].tap_step;
        terms->offset[t] = (int32_t)offset;
    }
}

static char *weights_of(const worker *own, int64_t channel)
{
    return vector_at(own->weights, channel * gn_round_up(own->terms.taps, TOGETHER));
}

/* Reads the block's weights, or in a filter gradient finishes them. */
static void move_weights(const worker *own)
{
    const gn_lines *lines = own->work->lines;
    const gn_phase *phase = &own->work->phase;
    for (int64_t channel = 0; channel < lines->conv->target_channels; channel++) {
        int64_t tap[GN_CONV_AXES] = {};
        for (int64_t t = 0; t < own->terms.taps; t++, gn_sweep_next_tap(phase->sweep, tap)) {
            gn_conv_index index = gn_sweep_filter(phase->sweep, tap);
            index.group = own->group;
            index.outer = channel;
            index.channel = t / phase->taps;
            char *weight = vector_at(weights_of(own, channel), t);
            if (lines->conv->pass == GN_CONV_FILTER_GRAD)
                gn_lines_finish(lines, &index, &(gn_conv_index){.group = 1}, own->groups, weight);
            else
                read_vectors(own, GN_CONV_SECOND, &lines->conv->filter, index, 1, weight);
        }
    }
}

/* Along the target's own fastest axis. */
static void finish_row(const worker *own, gn_conv_index index)
{
    const gn_lines *lines = own->work->lines;
    int64_t step = own->work->phase.sweep[GN_CONV_LAST].target_step;
    if (gn_conv_channels_last(lines->conv, &lines->conv->target)) {
        for (int64_t x = 0; x < own->run.length; x++, index.axis[GN_CONV_LAST] += step)
            gn_lines_finish(lines, &index, &(gn_conv_index){.group = 1}, own->groups,
                            vector_at(own->target, x));
        return;
    }
    gn_line_buffer turned;
    lines->math->widen(lines->type == GPUNN_F64 ? GPUNN_F64 : GPUNN_F32,
                       (gn_plane){own->target, 1, own->work->lanes}, own->groups, own->run.length,
                       &turned, MOST_WIDTH);
    for (int64_t lane = 0; lane < own->groups; lane++, index.group++)
        gn_lines_finish(lines, &index, &(gn_conv_index){.axis[GN_CONV_LAST] = step},
                        own->run.length, gn_lines_wide(lines, &turned, lane * MOST_WIDTH));
}

static void compute_tile(worker *own, int64_t number)
{
    const job *work = own->work;
    const gn_conv *conv = work->lines->conv;
    const gn_sweep *sweep = work->phase.sweep;
    for (int axis = GN_CONV_LAST; axis >= 0; number /= work->tiles[axis--])
        own->run.at[axis] = number % work->tiles[axis] * work->tile[axis];
    own->run.image = number;
    own->terms.count = own->run.length = GN_MIN(work->tile[2], sweep[2].count - own->run.at[2]);
    own->rows = GN_MIN(work->tile[1], sweep[1].count - own->run.at[1]);
    if (own->terms.taps > 0)
        read_patch(own);

    bool wide = work->lines->type == GPUNN_F64;
    for (int64_t y = 0; y < own->rows; y++, own->run.at[1]++) {
        own->terms.patch = vector_at(own->patch, y * sweep[1].step * work->extent[2]);
        gn_conv_index index = gn_run_target(sweep, &own->run);
        index.group = own->group;
        for (; index.channel < conv->target_channels; index.channel++) {
            char *weights = weights_of(own, index.channel);
            if (conv->pass == GN_CONV_FILTER_GRAD) {
                read_vectors(own, GN_CONV_SECOND, &conv->target, index, own->run.length,
                             own->target);
                (wide ? accumulate_f64 : accumulate_f32)(&own->terms, own->target, weights);
            } else {
                (wide ? correlate_f64 : correlate_f32)(&own->terms, weights, own->target);
                finish_row(own, index);
            }
        }
    }
}

/* A thread takes an equal run of the tiles of all blocks, or of whole blocks in a filter gradient.
 */
static void compute_share(const job *work, int64_t share)
{
    const gn_across *across = work->across;
    const gn_conv *conv = work->lines->conv;
    bool of_filter = conv->pass == GN_CONV_FILTER_GRAD;
    int64_t vectors = across->patch + across->weights + across->target;
    worker own = {work, .patch = vector_at((char *)work->lines->arguments.workspace + across->place,
                                           share * vectors)};
    own.weights = vector_at(own.patch, across->patch);
    own.target = vector_at(own.weights, across->weights);
    if (conv->groups < work->lanes * work->blocks) /* stale lanes could be subnormal, and slow */
        memset(own.patch, 0, (size_t)vectors * VECTOR_BYTES);
    list_terms(&own);

    int64_t each = of_filter ? 1 : work->block_tiles;
    int64_t begin = work->blocks * each * share / across->threads;
    int64_t end = work->blocks * each * (share + 1) / across->threads;
    for (int64_t item = begin; item < end; item++) {
        own.group = item / each * work->lanes;
        own.groups = GN_MIN(work->lanes, conv->groups - own.group);
        if (of_filter) {
            memset(own.weights, 0, (size_t)across->weights * VECTOR_BYTES);
            for (int64_t number = 0; number < work->block_tiles; number++)
                compute_tile(&own, number);
        }
        if (of_filter || item == begin || item % each == 0)
            move_weights(&own);
        if (!of_filter)
            compute_tile(&own, item % each);
    }
}

static void compute_shares(const void *argument, int64_t begin, int64_t end)
{
    for (int64_t share = begin; share < end; share++)
        compute_share(argument, share);
}

static job job_of(const gn_across *across, const gn_conv *conv, gpunn_type type, int64_t phase)
{
    job work = {across, .phase = gn_phase_of(conv, phase), .tile = {1, across->rows, across->width},
                .lanes = VECTOR_BYTES / (type == GPUNN_F64 ? 8 : 4), .block_tiles = conv->batch};
    work.blocks = gn_ceil_div(conv->groups, work.lanes);
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        const gn_sweep *sweep = &work.phase.sweep[axis];
        work.tiles[axis] = gn_ceil_div(sweep->count, work.tile[axis]);
        work.extent[axis] = (work.tile[axis] - 1) * sweep->step + reach_of(sweep) + 1;
        work.block_tiles *= work.tiles[axis];
    }
    return work;
}

void gn_across_run(const gn_across *across, const gn_lines *lines)
{
    gn_crew crew = GN_CREW_INIT(across->threads);
    for (int64_t phase = 0; phase < gn_conv_phases(lines->conv); phase++) {
        job work = job_of(across, lines->conv, lines->type, phase);
        work.lines = lines;
        gn_crew_share(&crew, across->threads, GN_CREW_LARGE, compute_shares, &work);
    }
    gn_crew_dismiss(&crew);
}

/* Of the patch of any phase, as a real, since a dilation can be huge. */
static double patch_vectors(const gn_conv *conv, int64_t rows, int64_t width)
{
    const int64_t tile[] = {1, rows, width};
    double vectors = (double)conv->source_channels;
    for (int index = 0; index < GN_CONV_AXES; index++) {
        const gn_conv_axis *axis = &conv->axis[index];
        int64_t step = conv->pass == GN_CONV_DATA_GRAD ? 1 : axis->stride;
        vectors *= (double)((tile[index] - 1) * step + (axis->filter - 1) * axis->dilation + 1);
    }
    return vectors;
}

static int64_t terms_of(const gn_conv *conv)
{
    return gn_round_up(conv->source_channels * gn_conv_taps(conv), TOGETHER);
}

bool gn_across_takes(const gn_conv *conv)
{
    return conv->groups >= LEAST_GROUPS && gn_phase_of(conv, 0).positions > 0 &&
           patch_vectors(conv, 1, TOGETHER) <= MOST_VECTORS && terms_of(conv) <= MOST_TERMS &&
           terms_of(conv) * conv->target_channels <= MOST_VECTORS;
}

bool gn_across_plan(const gpunn_context *context, const gn_problem *problem, const gn_conv *conv,
                    gn_plan *plan, gn_across *across)
{
    if (!gn_across_takes(conv))
        return false;
    gn_phase first = gn_phase_of(conv, 0);
    int64_t columns = first.sweep[GN_CONV_LAST].count;
    int64_t width = gn_round_up(gn_ceil_div(columns, gn_ceil_div(columns, MOST_WIDTH)), TOGETHER);
    int64_t rows = GN_MIN(first.sweep[1].count, MOST_WIDTH);
    while (patch_vectors(conv, rows, width) > MOST_VECTORS) {
        if (width > TOGETHER && width > 2 * rows)
            width -= TOGETHER;
        else
            rows--;
    }
    *across = (gn_across){rows, width, .patch = (int64_t)patch_vectors(conv, rows, width),
                          .weights = terms_of(conv) * conv->target_channels, .target = width};

    size_t bytes = (size_t)(across->patch + across->weights + across->target) * VECTOR_BYTES;
    job work = job_of(across, conv, problem->operand[GN_OUTPUT].type, 0);
    double worth = (double)(work.blocks * work.block_tiles) * (double)(rows * width) *
                   (double)across->weights / 0x1p17;
    size_t room = problem->workspace_limit / (bytes + GN_WORKSPACE_ALIGNMENT);
    across->threads = (int)fmin(fmin(context->settings.threads, (double)room), 1 + worth);
    if (across->threads > 0)
        across->place = gn_plan_reserve(plan, (size_t)across->threads * bytes);
    return across->threads > 0;
}
