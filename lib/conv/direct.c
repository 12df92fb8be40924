/* Direct convolution on the CPU, for depthwise and narrow groups. It needs no BLAS and no
 * workspace.
 *
 * A tile is a run of positions by a block of groups. With channels last its lines go across the
 * groups; otherwise it has one group, and its line goes along the run. */
#include "conv/lines.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_GROUPS = 64,
    MOST_TAPS = 64 /* of a filter gradient, in one pass over the tensors */
};

typedef struct direct_state {
    gn_conv conv;
    gpunn_type type;
    int64_t tile_groups;
} direct_state;

typedef struct tile {
    const gn_lines *lines;
    gn_phase phase;
    bool across;
    int64_t group, groups; /* the first, and how many */
    int64_t target_channel, source_channel;
    gn_run run;
    gn_line_buffer sums, first, second;
} tile;

static double value_at(const gn_lines *lines, const void *value)
{
    return lines->type == GPUNN_F64 ? *(const double *)value : *(const float *)value;
}

/* The part of the run at which the tap meets the source, and the source's offset there. */
static gn_range meet_source(const tile *work, const int64_t *tap, int64_t *offset)
{
    const gn_conv *conv = work->lines->conv;
    gn_range range = gn_run_source(conv, work->phase.sweep, &work->run, tap, offset);
    *offset += work->group * conv->source.group + work->source_channel * conv->source.channel;
    return range;
}

static int64_t source_step(const tile *work)
{
    return work->phase.sweep[GN_CONV_LAST].step * work->lines->conv->source.axis[GN_CONV_LAST];
}

static gn_conv_index filter_index(const tile *work, const int64_t *tap)
{
    gn_conv_index index = gn_sweep_filter(work->phase.sweep, tap);
    index.group = work->group;
    index.outer = work->target_channel;
    index.channel = work->source_channel;
    return index;
}

static gn_conv_index target_index(const tile *work)
{
    gn_conv_index index = gn_run_target(work->phase.sweep, &work->run);
    index.group = work->group;
    index.channel = work->target_channel;
    return index;
}

static void add_tap(tile *work, const int64_t *tap)
{
    const gn_lines *lines = work->lines;
    const gn_conv *conv = lines->conv;
    int64_t offset = 0;
    gn_range range = meet_source(work, tap, &offset);
    if (range.begin == range.end)
        return;
    gn_conv_index index = filter_index(work, tap);
    const void *weights =
        gn_lines_fetch(lines, GN_CONV_SECOND, gn_conv_offset(&index, &conv->filter),
                       conv->filter.group, work->groups, &work->second);
    int64_t step = source_step(work);
    if (!work->across) {
        int64_t count = range.end - range.begin;
        const void *values =
            gn_lines_fetch(lines, GN_CONV_SOURCE, offset, step, count, &work->first);
        lines->math->add_scaled(count, value_at(lines, weights), values,
                                gn_lines_wide(lines, &work->sums, range.begin));
        return;
    }
    for (int64_t at = range.begin; at < range.end; at++, offset += step) {
        const void *values = gn_lines_fetch(lines, GN_CONV_SOURCE, offset, conv->source.group,
                                            work->groups, &work->first);
        lines->math->add_products(work->groups, weights, values,
                                  gn_lines_wide(lines, &work->sums, at * work->groups));
    }
}

static void gather_tile(tile *work)
{
    const gn_lines *lines = work->lines;
    int64_t channels = work->phase.taps > 0 ? lines->conv->source_channels : 0;
    int64_t tap[GN_CONV_AXES] = {0};
    memset(&work->sums, 0, (size_t)(work->run.length * work->groups * lines->math->size));
    for (work->source_channel = 0; work->source_channel < channels; work->source_channel++) {
        do
            add_tap(work, tap);
        while (gn_sweep_next_tap(work->phase.sweep, tap));
    }

    gn_conv_index index = target_index(work);
    int64_t step = work->phase.sweep[GN_CONV_LAST].target_step;
    if (!work->across) {
        gn_lines_finish(lines, &index, &(gn_conv_index){.axis[GN_CONV_LAST] = step},
                        work->run.length, &work->sums);
        return;
    }
    for (int64_t at = 0; at < work->run.length; at++, index.axis[GN_CONV_LAST] += step)
        gn_lines_finish(lines, &index, &(gn_conv_index){.group = 1}, work->groups,
                        gn_lines_wide(lines, &work->sums, at * work->groups));
}

static void gather(tile *work)
{
    const gn_conv *conv = work->lines->conv;
    for (int64_t phase = 0; phase < gn_conv_phases(conv); phase++) {
        work->phase = gn_phase_of(conv, phase);
        for (int64_t at = 0; at < conv->batch * work->phase.positions; at += work->run.length) {
            work->run = gn_run_at(work->phase.sweep, at, GN_LINE / work->groups);
            for (work->target_channel = 0; work->target_channel < conv->target_channels;
                 work->target_channel++)
                gather_tile(work);
        }
    }
}

/* Adds one run's products of the source and the target to a tap's sums. */
static void add_run(tile *work, const int64_t *tap, void *sums)
{
    const gn_lines *lines = work->lines;
    const gn_conv *conv = lines->conv;
    int64_t source = 0;
    gn_range range = meet_source(work, tap, &source);
    gn_conv_index index = target_index(work);
    int64_t step = source_step(work);
    int64_t target_step = conv->target.axis[GN_CONV_LAST];
    int64_t target = gn_conv_offset(&index, &conv->target) + range.begin * target_step;
    int64_t count = range.end - range.begin;
    if (!work->across && count > 0) {
        double dot = lines->math->dot(
            count, gn_lines_fetch(lines, GN_CONV_SOURCE, source, step, count, &work->first),
            gn_lines_fetch(lines, GN_CONV_SECOND, target, target_step, count, &work->second));
        if (lines->type == GPUNN_F64)
            *(double *)sums += dot;
        else
            *(float *)sums += (float)dot;
    }
    for (; work->across && count > 0; count--, source += step, target += target_step)
        lines->math->add_products(work->groups,
                                  gn_lines_fetch(lines, GN_CONV_SOURCE, source, conv->source.group,
                                                 work->groups, &work->first),
                                  gn_lines_fetch(lines, GN_CONV_SECOND, target, conv->target.group,
                                                 work->groups, &work->second),
                                  sums);
}

/* The gradient of `count` taps from `first`, which moves on to the tap after them. */
static void filter_grad_taps(tile *work, int64_t *first, int64_t count)
{
    const gn_lines *lines = work->lines;
    const gn_sweep *sweep = work->phase.sweep;
    memset(&work->sums, 0, (size_t)(count * work->groups * lines->math->size));
    for (int64_t at = 0; at < lines->conv->batch * work->phase.positions; at += work->run.length) {
        work->run = gn_run_at(sweep, at, GN_LINE / work->groups);
        int64_t tap[GN_CONV_AXES] = {first[0], first[1], first[2]};
        for (int64_t i = 0; i < count; i++, gn_sweep_next_tap(sweep, tap))
            add_run(work, tap, gn_lines_wide(lines, &work->sums, i * work->groups));
    }
    for (int64_t i = 0; i < count; i++, gn_sweep_next_tap(sweep, first)) {
        gn_conv_index index = filter_index(work, first);
        gn_lines_finish(lines, &index, &(gn_conv_index){.group = 1}, work->groups,
                        gn_lines_wide(lines, &work->sums, i * work->groups));
    }
}

static void filter_grad(tile *work)
{
    const gn_conv *conv = work->lines->conv;
    int64_t most = GN_MIN(MOST_TAPS, GN_LINE / work->groups);
    work->phase = gn_phase_of(conv, 0);
    for (int64_t pair = 0; pair < conv->target_channels * conv->source_channels; pair++) {
        int64_t tap[GN_CONV_AXES] = {0};
        work->target_channel = pair / conv->source_channels;
        work->source_channel = pair % conv->source_channels;
        for (int64_t left = work->phase.taps; left > 0; left -= most)
            filter_grad_taps(work, tap, GN_MIN(left, most));
    }
}

static gpunn_status run_direct(gpunn_context *context, const gn_plan *plan,
                               const gn_arguments *arguments)
{
    (void)context;
    const direct_state *state = plan->state;
    gn_lines lines = gn_lines_start(&state->conv, state->type, arguments);
    tile work;
    work.lines = &lines;
    work.across = state->tile_groups > 1;
    for (work.group = 0; work.group < state->conv.groups; work.group += work.groups) {
        work.groups = GN_MIN(state->tile_groups, state->conv.groups - work.group);
        if (state->conv.pass == GN_CONV_FILTER_GRAD)
            filter_grad(&work);
        else
            gather(&work);
    }
    return GPUNN_OK;
}

static gpunn_status plan_direct(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    (void)context;
    direct_state *state = plan->state;
    state->conv = gn_conv_describe(problem);
    state->type = problem->operand[GN_OUTPUT].type;
    bool across =
        state->conv.groups >= 8 && gn_conv_channels_last(&state->conv, &state->conv.source);
    state->tile_groups = across ? MOST_GROUPS : 1;
    snprintf(plan->detail, sizeof plan->detail, across ? "across the groups" : "along the rows");
    return GPUNN_OK;
}

const gn_method gn_conv_direct = {
    .name = "direct",
    .device = GN_CPU,
    .state_size = sizeof(direct_state),
    .plan = plan_direct,
    .run = run_direct,
};
