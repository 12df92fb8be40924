/* Direct convolution on the CPU, for depthwise and narrow groups and large filters. It needs no
 * BLAS. Many groups go to across.c. Here a tile is a run of positions of one group, which needs no
 * workspace. */
#include "conv/across.h"
#include "core/context.h"
#include "core/crew.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_TAPS = 64 /* of a filter gradient, in one pass over the tensors */
};

typedef struct direct_state {
    gn_conv conv;
    gpunn_type type;
    bool goes_across;
    gn_across across;
} direct_state;

typedef struct job {
    const gn_lines *lines;
    gn_phase phase;
} job;

typedef struct tile {
    const gn_lines *lines;
    const gn_phase *phase;
    int64_t group, target_channel, source_channel;
    gn_run run;
    gn_line_buffer sums, first, second;
} tile;

/* The source's values under the part of the run that the tap meets, which it leaves in `range`. */
static const void *meet_source(tile *work, const int64_t *tap, gn_range *range)
{
    const gn_conv *conv = work->lines->conv;
    int64_t offset = 0;
    *range = gn_run_source(conv, work->phase->sweep, &work->run, tap, &offset);
    if (range->begin == range->end)
        return nullptr;
    offset += work->group * conv->source.group + work->source_channel * conv->source.channel;
    return gn_lines_fetch(work->lines, GN_CONV_SOURCE, offset,
                          work->phase->sweep[GN_CONV_LAST].step * conv->source.axis[GN_CONV_LAST],
                          range->end - range->begin, &work->first);
}

static gn_conv_index filter_index(const tile *work, const int64_t *tap)
{
    gn_conv_index index = gn_sweep_filter(work->phase->sweep, tap);
    index.group = work->group;
    index.outer = work->target_channel;
    index.channel = work->source_channel;
    return index;
}

static gn_conv_index target_index(const tile *work)
{
    gn_conv_index index = gn_run_target(work->phase->sweep, &work->run);
    index.group = work->group;
    index.channel = work->target_channel;
    return index;
}

static void add_tap(tile *work, const int64_t *tap)
{
    const gn_lines *lines = work->lines;
    gn_range range;
    const void *values = meet_source(work, tap, &range);
    if (!values)
        return;
    gn_conv_index index = filter_index(work, tap);
    const void *weight = gn_lines_fetch(
        lines, GN_CONV_SECOND, gn_conv_offset(&index, &lines->conv->filter), 1, 1, &work->second);
    lines->math->add_scaled(range.end - range.begin,
                            lines->type == GPUNN_F64 ? *(const double *)weight
                                                     : *(const float *)weight,
                            values, gn_lines_wide(lines, &work->sums, range.begin));
}

static void gather_tile(tile *work)
{
    const gn_lines *lines = work->lines;
    const gn_sweep *sweep = work->phase->sweep;
    int64_t channels = work->phase->taps > 0 ? lines->conv->source_channels : 0;
    int64_t tap[GN_CONV_AXES] = {};
    memset(&work->sums, 0, (size_t)(work->run.length * lines->math->size));
    for (work->source_channel = 0; work->source_channel < channels; work->source_channel++) {
        do
            add_tap(work, tap);
        while (gn_sweep_next_tap(sweep, tap));
    }
    gn_conv_index index = target_index(work);
    gn_lines_finish(lines, &index,
                    &(gn_conv_index){.axis[GN_CONV_LAST] = sweep[GN_CONV_LAST].target_step},
                    work->run.length, &work->sums);
}

/* The items are the positions of each group in turn. */
static void gather(const void *argument, int64_t begin, int64_t end)
{
    const job *whole = argument;
    const gn_conv *conv = whole->lines->conv;
    int64_t positions = conv->batch * whole->phase.positions;
    tile work;
    work.lines = whole->lines;
    work.phase = &whole->phase;
    for (int64_t at = begin; at < end; at += work.run.length) {
        work.group = at / positions;
        work.run = gn_run_at(whole->phase.sweep, at % positions, GN_MIN(GN_LINE, end - at));
        for (work.target_channel = 0; work.target_channel < conv->target_channels;
             work.target_channel++)
            gather_tile(&work);
    }
}

/* Adds one run's products of the source and the target to a tap's sum. */
static void add_run(tile *work, const int64_t *tap, void *sum)
{
    const gn_lines *lines = work->lines;
    gn_range range;
    const void *values = meet_source(work, tap, &range);
    if (!values)
        return;
    gn_conv_index index = target_index(work);
    int64_t step = lines->conv->target.axis[GN_CONV_LAST];
    int64_t target = gn_conv_offset(&index, &lines->conv->target) + range.begin * step;
    int64_t count = range.end - range.begin;
    double dot = lines->math->dot(
        count, values, gn_lines_fetch(lines, GN_CONV_SECOND, target, step, count, &work->second));
    if (lines->type == GPUNN_F64)
        *(double *)sum += dot;
    else
        *(float *)sum += (float)dot;
}

/* The gradient of `count` taps from tap number `first`. */
static void filter_grad_taps(tile *work, int64_t first, int64_t count)
{
    const gn_lines *lines = work->lines;
    const gn_sweep *sweep = work->phase->sweep;
    int64_t start[GN_CONV_AXES];
    for (int axis = GN_CONV_LAST; axis >= 0; first /= sweep[axis--].taps)
        start[axis] = first % sweep[axis].taps;
    memset(&work->sums, 0, (size_t)(count * lines->math->size));
    for (int64_t at = 0; at < lines->conv->batch * work->phase->positions; at += work->run.length) {
        work->run = gn_run_at(sweep, at, GN_LINE);
        int64_t tap[GN_CONV_AXES] = {start[0], start[1], start[2]};
        for (int64_t i = 0; i < count; i++, gn_sweep_next_tap(sweep, tap))
            add_run(work, tap, gn_lines_wide(lines, &work->sums, i));
    }
    for (int64_t i = 0; i < count; i++, gn_sweep_next_tap(sweep, start)) {
        gn_conv_index index = filter_index(work, start);
        gn_lines_finish(lines, &index, &(gn_conv_index){}, 1, gn_lines_wide(lines, &work->sums, i));
    }
}

/* The items are the filter's entries. */
static void filter_grad(const void *argument, int64_t begin, int64_t end)
{
    const job *whole = argument;
    const gn_conv *conv = whole->lines->conv;
    int64_t taps = whole->phase.taps;
    tile work;
    work.lines = whole->lines;
    work.phase = &whole->phase;
    for (int64_t at = begin, count = 0; at < end; at += count) {
        int64_t pair = at / taps;
        work.source_channel = pair % conv->source_channels;
        work.target_channel = pair / conv->source_channels % conv->target_channels;
        work.group = pair / conv->source_channels / conv->target_channels;
        count = GN_MIN(GN_MIN(MOST_TAPS, taps - at % taps), end - at);
        filter_grad_taps(&work, at % taps, count);
    }
}

static gpunn_status run_direct(gpunn_context *context, const gn_plan *plan,
                               const gn_arguments *arguments)
{
    const direct_state *state = plan->state;
    const gn_conv *conv = &state->conv;
    gn_lines lines = gn_lines_start(conv, state->type, arguments);
    if (state->goes_across) {
        gn_across_run(&state->across, &lines);
        return GPUNN_OK;
    }
    gn_crew crew = GN_CREW_INIT(context->settings.threads);
    for (int64_t phase = 0; phase < gn_conv_phases(conv); phase++) {
        job work = {&lines, gn_phase_of(conv, phase)};
        int64_t entries = conv->target_channels * conv->source_channels * work.phase.taps;
        int64_t positions = conv->batch * work.phase.positions;
        if (conv->pass == GN_CONV_FILTER_GRAD)
            gn_crew_share(&crew, conv->groups * entries, positions, filter_grad, &work);
        else
            gn_crew_share(&crew, conv->groups * positions, entries, gather, &work);
    }
    gn_crew_dismiss(&crew);
    return GPUNN_OK;
}

static gpunn_status plan_direct(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    direct_state *state = plan->state;
    state->conv = gn_conv_describe(problem);
    state->type = problem->operand[GN_OUTPUT].type;
    state->goes_across = gn_across_plan(context, problem, &state->conv, plan, &state->across);
    snprintf(plan->detail, sizeof plan->detail,
             state->goes_across ? "across the groups" : "along the rows");
    return GPUNN_OK;
}

const gn_method gn_conv_direct = {
    .name = "direct",
    .device = GN_CPU,
    .state_size = sizeof(direct_state),
    .plan = plan_direct,
    .run = run_direct,
};
