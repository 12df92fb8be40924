/* Convolution on the CPU as matrix products in the BLAS, a block of positions at a time.
 *
 * A block's patches are a matrix with a row for each position, and a column for each source channel
 * and tap. The target's block is the same with one tap. A matrix is used where it lies if its
 * tensor allows, and is otherwise packed in the workspace, whose size does not grow with the
 * images. */
#include "conv/lines.h"
#include "vendor/blas.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    BLOCK_ELEMENTS = 1 << 20, /* what a block's patches aim at */
    MOST_BLOCK_ELEMENTS = 1 << 22,
    LEAST_BLOCK = 512, /* positions; the BLAS packs the filter anew for each block */
    LEAST_IMAGE = 128  /* positions for which a block need not span images */
};

typedef struct im2col_state {
    gn_conv conv;
    gpunn_type type;
    int64_t block;
    bool source_last, target_last;  /* their channels are innermost */
    size_t patches, target, filter; /* offsets in the workspace */
} im2col_state;

typedef struct job {
    const im2col_state *state;
    gn_lines lines;
    gn_phase phase;
    int64_t group, depth; /* the columns of the patches */
    int64_t begin, count; /* the block's positions */
} job;

static gn_plane transposed(gn_plane plane)
{
    return (gn_plane){plane.data, plane.column_stride, plane.row_stride};
}

static gn_plane scratch(const job *work, size_t offset, int64_t rows, int64_t columns, bool by_rows)
{
    void *data = (char *)work->lines.arguments.workspace + offset;
    return by_rows ? (gn_plane){data, columns, 1} : (gn_plane){data, 1, rows};
}

static void *entry(const job *work, gn_plane plane, int64_t row, int64_t column)
{
    return gn_lines_wide(&work->lines, plane.data,
                         row * plane.row_stride + column * plane.column_stride);
}

/* Whether the BLAS can take a tensor's elements as a matrix of this orientation. */
static bool is_matrix(const job *work, gn_plane *plane, int64_t rows, int64_t columns, bool by_rows)
{
    int64_t *inner = by_rows ? &plane->column_stride : &plane->row_stride;
    int64_t *outer = by_rows ? &plane->row_stride : &plane->column_stride;
    int64_t length = by_rows ? columns : rows;
    *inner = length == 1 ? 1 : *inner;
    *outer = (by_rows ? rows : columns) == 1 ? length : *outer;
    return work->lines.size == work->lines.math->size && *inner == 1 && *outer >= length &&
           *outer <= INT_MAX;
}

static bool lies_by_rows(gn_plane plane, int64_t columns)
{
    return plane.column_stride == 1 && plane.row_stride >= columns;
}

static gn_blas_matrix blas_matrix(gn_plane plane, int64_t columns)
{
    if (lies_by_rows(plane, columns))
        return (gn_blas_matrix){plane.data, 'N', (int)plane.row_stride};
    return (gn_blas_matrix){plane.data, 'T', (int)plane.column_stride};
}

/* c [m, n] = alpha a [m, k] b [k, n] + beta c */
static void multiply(const job *work, int64_t m, int64_t n, int64_t k, double alpha, gn_plane a,
                     gn_plane b, double beta, gn_plane c)
{
    gpunn_type type = work->lines.type == GPUNN_F64 ? GPUNN_F64 : GPUNN_F32;
    const double alphas[2] = {alpha};
    const double betas[2] = {beta};
    if (lies_by_rows(c, n))
        gn_blas_gemm(type, (int)m, (int)n, (int)k, alphas, blas_matrix(a, k), blas_matrix(b, n),
                     betas, c.data, (int)c.row_stride);
    else
        gn_blas_gemm(type, (int)n, (int)m, (int)k, alphas, blas_matrix(transposed(b), k),
                     blas_matrix(transposed(a), m), betas, c.data, (int)c.column_stride);
}

/* Copies tensor elements into a packed matrix, whose channels or else positions are adjacent. */
static void pack(const job *work, gn_plane from, int64_t positions, int64_t channels, gn_plane to,
                 bool channels_last)
{
    const gn_lines *lines = &work->lines;
    if (positions > 0 && channels_last)
        lines->math->widen(lines->type, from, positions, channels, to.data, to.row_stride);
    else if (positions > 0)
        lines->math->widen(lines->type, transposed(from), channels, positions, to.data,
                           to.column_stride);
}

/* Joins an axis to a run of `*length` elements `*stride` apart, if it continues that run. */
static bool continues(int64_t *length, int64_t *stride, int64_t axis_length, int64_t axis_stride)
{
    if (*length == 1)
        *stride = axis_stride;
    if (axis_length > 1 && axis_stride != *length * *stride)
        return false;
    *length *= axis_length;
    return true;
}

/* Whether the block's positions are evenly spaced in the source or the target, and how far. */
static bool block_is_even(const job *work, bool source, int64_t *stride)
{
    const gn_conv *conv = work->lines.conv;
    const gn_conv_strides *strides = source ? &conv->source : &conv->target;
    int64_t length = 1;
    bool whole = true;
    for (int axis = GN_CONV_LAST; axis >= 0 && whole; axis--) {
        const gn_sweep *sweep = &work->phase.sweep[axis];
        int64_t step = source ? sweep->step : sweep->target_step;
        whole = continues(&length, stride, sweep->count, step * strides->axis[axis]);
    }
    if (whole)
        continues(&length, stride, conv->batch, strides->outer);
    return work->begin / length == (work->begin + work->count - 1) / length;
}

static bool patches_in_place(const job *work, gn_plane *patches)
{
    const gn_conv *conv = work->lines.conv;
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        const gn_sweep *sweep = &work->phase.sweep[axis];
        if (sweep->taps != 1 || sweep->first < 0 ||
            sweep->first + (sweep->count - 1) * sweep->step >= conv->axis[axis].source)
            return false;
    }
    int64_t offset = 0;
    gn_run run = gn_run_at(work->phase.sweep, work->begin, 1);
    gn_run_source(conv, work->phase.sweep, &run, (int64_t[GN_CONV_AXES]){0}, &offset);
    patches->data =
        gn_lines_element(&work->lines, GN_CONV_SOURCE, offset + work->group * conv->source.group);
    patches->column_stride = conv->source.channel;
    return block_is_even(work, true, &patches->row_stride) &&
           is_matrix(work, patches, work->count, work->depth, work->state->source_last);
}

/* One run's rows of one tap's columns, with zeros where the tap falls in the padding. */
static void pack_tap(const job *work, const gn_run *run, const int64_t *tap, gn_plane to)
{
    static double zero;
    const gn_conv *conv = work->lines.conv;
    bool last = work->state->source_last;
    int64_t offset = 0;
    gn_range range = gn_run_source(conv, work->phase.sweep, run, tap, &offset);
    gn_plane padding = {&zero, 0, 0};
    gn_plane from = {
        gn_lines_element(&work->lines, GN_CONV_SOURCE, offset + work->group * conv->source.group),
        work->phase.sweep[GN_CONV_LAST].step * conv->source.axis[GN_CONV_LAST],
        conv->source.channel};
    gn_plane part = to;
    pack(work, padding, range.begin, conv->source_channels, part, last);
    part.data = entry(work, to, range.begin, 0);
    pack(work, from, range.end - range.begin, conv->source_channels, part, last);
    part.data = entry(work, to, range.end, 0);
    pack(work, padding, run->length - range.end, conv->source_channels, part, last);
}

/* The columns go by tap and then channel if the source's channels are last, else the other way. */
static gn_plane get_patches(const job *work)
{
    gn_plane patches = {0};
    if (patches_in_place(work, &patches))
        return patches;
    bool last = work->state->source_last;
    patches = scratch(work, work->state->patches, work->count, work->depth, last);
    gn_run run;
    for (int64_t row = 0; row < work->count; row += run.length) {
        int64_t tap[GN_CONV_AXES] = {0};
        run = gn_run_at(work->phase.sweep, work->begin + row, work->count - row);
        for (int64_t i = 0; i < work->phase.taps; i++, gn_sweep_next_tap(work->phase.sweep, tap)) {
            int64_t column = last ? i * work->lines.conv->source_channels : i;
            pack_tap(work, &run, tap,
                     (gn_plane){entry(work, patches, row, column), patches.row_stride,
                                patches.column_stride * (last ? 1 : work->phase.taps)});
        }
    }
    return patches;
}

static gn_plane target_run(const job *work, const gn_run *run)
{
    const gn_conv *conv = work->lines.conv;
    gn_conv_index index = gn_run_target(work->phase.sweep, run);
    index.group = work->group;
    int operand = conv->pass == GN_CONV_FILTER_GRAD ? GN_CONV_SECOND : GN_OUTPUT;
    return (gn_plane){
        gn_lines_element(&work->lines, operand, gn_conv_offset(&index, &conv->target)),
        work->phase.sweep[GN_CONV_LAST].target_step * conv->target.axis[GN_CONV_LAST],
        conv->target.channel};
}

/* The target's block where it lies, or else room for it in the workspace. */
static bool target_in_place(const job *work, gn_plane *target)
{
    int64_t channels = work->lines.conv->target_channels;
    gn_run run = gn_run_at(work->phase.sweep, work->begin, 1);
    *target = target_run(work, &run);
    if (work->depth > 0 && block_is_even(work, false, &target->row_stride) &&
        is_matrix(work, target, work->count, channels, work->state->target_last))
        return true;
    *target = scratch(work, work->state->target, work->count, channels, work->state->target_last);
    return false;
}

/* The filter as [target channels, depth] where it lies, or else room for it in the workspace. */
static bool filter_in_place(const job *work, gn_plane *filter)
{
    const gn_conv *conv = work->lines.conv;
    gn_conv_index index = gn_sweep_filter(work->phase.sweep, (int64_t[GN_CONV_AXES]){0});
    index.group = work->group;
    int operand = conv->pass == GN_CONV_FILTER_GRAD ? GN_OUTPUT : GN_CONV_SECOND;
    *filter =
        (gn_plane){gn_lines_element(&work->lines, operand, gn_conv_offset(&index, &conv->filter)),
                   conv->filter.outer, 0};
    int64_t length = 1;
    int64_t *stride = &filter->column_stride;
    bool last = work->state->source_last;
    bool even = !last || continues(&length, stride, conv->source_channels, conv->filter.channel);
    for (int axis = GN_CONV_LAST; axis >= 0; axis--) {
        const gn_sweep *sweep = &work->phase.sweep[axis];
        even = even && continues(&length, stride, sweep->taps,
                                 sweep->filter_step * conv->filter.axis[axis]);
    }
    even =
        even && (last || continues(&length, stride, conv->source_channels, conv->filter.channel));
    if (even && is_matrix(work, filter, conv->target_channels, work->depth,
                          *stride == 1 || work->depth == 1))
        return true;
    *filter = scratch(work, work->state->filter, conv->target_channels, work->depth, true);
    return false;
}

/* Fills the packed filter, or for the filter gradient writes it to the result. */
static void move_filter(const job *work, gn_plane packed)
{
    const gn_lines *lines = &work->lines;
    const gn_conv *conv = lines->conv;
    const gn_sweep *sweep = work->phase.sweep;
    bool last = work->state->source_last;
    int64_t channels = conv->source_channels;
    int64_t width = sweep[GN_CONV_LAST].taps;
    gn_conv_index along_taps = {.axis[GN_CONV_LAST] = sweep[GN_CONV_LAST].filter_step};
    gn_conv_index along_channels = {.channel = 1};
    const gn_conv_index *outer = last ? &along_taps : &along_channels;
    const gn_conv_index *inner = last ? &along_channels : &along_taps;
    int64_t rows = last ? width : channels;
    int64_t columns = last ? channels : width;
    int64_t row_stride = last ? channels : work->phase.taps;

    for (int64_t channel = 0; channel < conv->target_channels; channel++) {
        for (int64_t line = 0; line * width < work->phase.taps; line++) {
            gn_conv_index index =
                gn_sweep_filter(sweep, (int64_t[]){line / sweep[1].taps, line % sweep[1].taps, 0});
            index.group = work->group;
            index.outer = channel;
            void *values = entry(work, packed, channel, line * width * (last ? channels : 1));
            if (conv->pass != GN_CONV_FILTER_GRAD) {
                gn_plane from = {
                    gn_lines_element(lines, GN_CONV_SECOND, gn_conv_offset(&index, &conv->filter)),
                    gn_conv_offset(outer, &conv->filter), gn_conv_offset(inner, &conv->filter)};
                lines->math->widen(lines->type, from, rows, columns, values, row_stride);
                continue;
            }
            for (int64_t row = 0; row < rows; row++) {
                gn_lines_finish(lines, &index, inner, columns,
                                gn_lines_wide(lines, values, row * row_stride));
                index.channel += outer->channel;
                index.axis[GN_CONV_LAST] += outer->axis[GN_CONV_LAST];
            }
        }
    }
}

static void finish_block(const job *work, const gn_lines *lines, gn_plane sums)
{
    int64_t channels = lines->conv->target_channels;
    int64_t step = work->phase.sweep[GN_CONV_LAST].target_step;
    gn_run run;
    for (int64_t row = 0; row < work->count; row += run.length) {
        run = gn_run_at(work->phase.sweep, work->begin + row, work->count - row);
        gn_conv_index index = gn_run_target(work->phase.sweep, &run);
        index.group = work->group;
        if (work->state->target_last)
            for (int64_t i = 0; i < run.length; i++, index.axis[GN_CONV_LAST] += step)
                gn_lines_finish(lines, &index, &(gn_conv_index){.channel = 1}, channels,
                                entry(work, sums, row + i, 0));
        else
            for (; index.channel < channels; index.channel++)
                gn_lines_finish(lines, &index, &(gn_conv_index){.axis[GN_CONV_LAST] = step},
                                run.length, entry(work, sums, row, index.channel));
    }
}

/* Moves on to the next block. Blocks are of equal size, and stay in one image if that is large. */
static bool next_block(job *work)
{
    int64_t image = work->phase.positions;
    int64_t total = work->lines.conv->batch * image;
    bool spans = image < LEAST_IMAGE || (work->state->source_last && work->state->target_last);
    work->begin += work->count;
    int64_t left = spans ? total - work->begin : image - work->begin % image;
    work->count =
        work->begin < total ? gn_ceil_div(left, gn_ceil_div(left, work->state->block)) : 0;
    return work->count > 0;
}

static void gather(job *work)
{
    const gn_conv *conv = work->lines.conv;
    const gn_arguments *arguments = &work->lines.arguments;
    gn_lines scaled = work->lines; /* for sums to which the BLAS has applied alpha and beta */
    scaled.arguments.alpha[0] = 1;
    scaled.arguments.beta[0] = 0;
    bool bare = !arguments->data[GN_CONV_BIAS] && !arguments->data[GN_CONV_RESIDUAL] &&
                conv->activation.kind == GPUNN_IDENTITY;
    gn_plane filter = {0};
    if (work->depth > 0 && !filter_in_place(work, &filter))
        move_filter(work, filter);
    while (next_block(work)) {
        gn_plane target;
        bool in_place = target_in_place(work, &target);
        if (work->depth > 0)
            multiply(work, work->count, conv->target_channels, work->depth,
                     in_place ? arguments->alpha[0] : 1, get_patches(work), transposed(filter),
                     in_place ? arguments->beta[0] : 0, target);
        else
            memset(target.data, 0,
                   (size_t)(work->count * conv->target_channels * scaled.math->size));
        if (!in_place || !bare)
            finish_block(work, in_place ? &scaled : &work->lines, target);
    }
}

static gn_plane get_target(const job *work)
{
    gn_plane target;
    if (target_in_place(work, &target))
        return target;
    gn_run run;
    for (int64_t row = 0; row < work->count; row += run.length) {
        run = gn_run_at(work->phase.sweep, work->begin + row, work->count - row);
        pack(work, target_run(work, &run), run.length, work->lines.conv->target_channels,
             (gn_plane){entry(work, target, row, 0), target.row_stride, target.column_stride},
             work->state->target_last);
    }
    return target;
}

static void filter_grad(job *work)
{
    gn_plane filter;
    bool in_place = filter_in_place(work, &filter);
    double alpha = in_place ? work->lines.arguments.alpha[0] : 1;
    double beta = in_place ? work->lines.arguments.beta[0] : 0;
    while (next_block(work))
        multiply(work, work->lines.conv->target_channels, work->depth, work->count, alpha,
                 transposed(get_target(work)), get_patches(work), work->begin == 0 ? beta : 1,
                 filter);
    if (!in_place)
        move_filter(work, filter);
}

static gpunn_status run_im2col(gpunn_context *context, const gn_plan *plan,
                               const gn_arguments *arguments)
{
    (void)context;
    const im2col_state *state = plan->state;
    const gn_conv *conv = &state->conv;
    job work = {.state = state, .lines = gn_lines_start(conv, state->type, arguments)};
    for (int64_t phase = 0; phase < gn_conv_phases(conv); phase++) {
        work.phase = gn_phase_of(conv, phase);
        work.depth = work.phase.taps * conv->source_channels;
        for (work.group = 0; work.group < conv->groups; work.group++) {
            work.begin = work.count = 0;
            (conv->pass == GN_CONV_FILTER_GRAD ? filter_grad : gather)(&work);
        }
    }
    return GPUNN_OK;
}

/* Packing pays unless a group has only one or two channels. */
static bool prefers_im2col(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    gn_conv conv = gn_conv_describe(problem);
    return conv.source_channels >= 4 ||
           (conv.target_channels > 1 && (conv.groups < 8 || conv.source_channels > 1));
}

static gpunn_status plan_im2col(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    (void)context;
    im2col_state *state = plan->state;
    const gn_conv *conv = &state->conv;
    state->conv = gn_conv_describe(problem);
    state->type = problem->operand[GN_OUTPUT].type;
    if (conv->batch == 0 || conv->source_channels == 0)
        return gn_decline("there is nothing to sum");
    if (gn_conv_taps(conv) > INT_MAX / conv->source_channels || conv->target_channels > INT_MAX / 8)
        return gn_decline("the filter is too large for the BLAS's 32-bit indices");
    GN_TRY(gn_library_load(GN_LIBRARY_BLAS));
    state->source_last = conv->source_channels >= 4 && gn_conv_channels_last(conv, &conv->source);
    state->target_last = conv->target_channels >= 4 && gn_conv_channels_last(conv, &conv->target);

    int64_t size = state->type == GPUNN_F64 ? 8 : 4;
    int64_t depth = gn_conv_taps(conv) * conv->source_channels;
    int64_t width = depth + conv->target_channels;
    state->filter = gn_plan_reserve(plan, (size_t)(conv->target_channels * depth) * (size_t)size);
    int64_t room =
        (int64_t)(problem->workspace_limit - GN_MIN(plan->workspace, problem->workspace_limit));
    room = GN_MIN((room - 2 * GN_WORKSPACE_ALIGNMENT) / size, MOST_BLOCK_ELEMENTS);
    state->block = GN_MIN(GN_MAX(BLOCK_ELEMENTS / width, LEAST_BLOCK), room / width);
    state->block = GN_MIN(GN_MAX(state->block, 1), gn_conv_positions(conv));
    state->patches = gn_plan_reserve(plan, (size_t)(state->block * depth * size));
    state->target = gn_plan_reserve(plan, (size_t)(state->block * conv->target_channels * size));
    snprintf(plan->detail, sizeof plan->detail, "blocks of %lld positions",
             (long long)state->block);
    return GPUNN_OK;
}

const gn_method gn_conv_im2col = {
    .name = "im2col",
    .device = GN_CPU,
    .library = GN_LIBRARY_BLAS,
    .state_size = sizeof(im2col_state),
    .preferred = prefers_im2col,
    .plan = plan_im2col,
    .run = run_im2col,
};
