/* Finds a block's matrices where they lie, or moves them to and from the workspace. */
#include "conv/im2col.h"

#include <limits.h>

/* A packed matrix that the crew fills or empties, some rows at a time. */
typedef struct chore {
    const gn_im2col_job *work;
    const gn_lines *lines;
    gn_plane matrix;
} chore;

static void share(const chore *task, gn_crew_task *each, int64_t rows, int64_t columns)
{
    gn_crew_share(task->work->crew, rows, columns * task->lines->math->size, each, task);
}

static gn_plane scratch(const gn_im2col_job *work, size_t offset, int64_t rows, int64_t columns,
                        bool by_rows)
{
    void *data = (char *)work->lines.arguments.workspace + offset;
    return by_rows ? (gn_plane){data, columns, 1} : (gn_plane){data, 1, rows};
}

static void *entry(const gn_im2col_job *work, gn_plane plane, int64_t row, int64_t column)
{
    return gn_lines_wide(&work->lines, plane.data,
                         row * plane.row_stride + column * plane.column_stride);
}

/* Whether the BLAS can take a tensor's elements as a matrix of this orientation. */
static bool is_matrix(const gn_im2col_job *work, gn_plane *plane, int64_t rows, int64_t columns,
                      bool by_rows)
{
    int64_t *inner = by_rows ? &plane->column_stride : &plane->row_stride;
    int64_t *outer = by_rows ? &plane->row_stride : &plane->column_stride;
    int64_t length = by_rows ? columns : rows;
    *inner = length == 1 ? 1 : *inner;
    *outer = (by_rows ? rows : columns) == 1 ? length : *outer;
    return work->lines.size == work->lines.math->size && *inner == 1 && *outer >= length &&
           *outer <= INT_MAX;
}

/* Copies tensor elements into a packed matrix, whose channels or else positions are adjacent. */
static void pack(const gn_im2col_job *work, gn_plane from, int64_t positions, int64_t channels,
                 gn_plane to, bool channels_last)
{
    const gn_lines *lines = &work->lines;
    if (positions > 0 && channels_last)
        lines->math->widen(lines->type, from, positions, channels, to.data, to.row_stride);
    else if (positions > 0)
        lines->math->widen(lines->type, gn_plane_transposed(from), channels, positions, to.data,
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
static bool block_is_even(const gn_im2col_job *work, bool source, int64_t *stride)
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

static bool patches_in_place(const gn_im2col_job *work, gn_plane *patches)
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
static void pack_tap(const gn_im2col_job *work, const gn_run *run, const int64_t *tap, gn_plane to)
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
static void pack_patches(const void *argument, int64_t begin, int64_t end)
{
    const chore *task = argument;
    const gn_im2col_job *work = task->work;
    gn_plane patches = task->matrix;
    bool last = work->state->source_last;
    gn_run run;
    for (int64_t row = begin; row < end; row += run.length) {
        int64_t tap[GN_CONV_AXES] = {0};
        run = gn_run_at(work->phase.sweep, work->begin + row, end - row);
        for (int64_t i = 0; i < work->phase.taps; i++, gn_sweep_next_tap(work->phase.sweep, tap)) {
            int64_t column = last ? i * work->lines.conv->source_channels : i;
            pack_tap(work, &run, tap,
                     (gn_plane){entry(work, patches, row, column), patches.row_stride,
                                patches.column_stride * (last ? 1 : work->phase.taps)});
        }
    }
}

gn_plane gn_im2col_patches(const gn_im2col_job *work)
{
    gn_plane patches = {0};
    if (patches_in_place(work, &patches))
        return patches;
    patches =
        scratch(work, work->state->patches, work->count, work->depth, work->state->source_last);
    share(&(chore){work, &work->lines, patches}, pack_patches, work->count, work->depth);
    return patches;
}

static gn_plane target_run(const gn_im2col_job *work, const gn_run *run)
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

bool gn_im2col_target_in_place(const gn_im2col_job *work, gn_plane *target)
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

bool gn_im2col_filter_in_place(const gn_im2col_job *work, gn_plane *filter)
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

static void move_filter_rows(const void *argument, int64_t begin, int64_t end)
{
    const chore *task = argument;
    const gn_im2col_job *work = task->work;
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

    for (int64_t channel = begin; channel < end; channel++) {
        for (int64_t line = 0; line * width < work->phase.taps; line++) {
            gn_conv_index index =
                gn_sweep_filter(sweep, (int64_t[]){line / sweep[1].taps, line % sweep[1].taps, 0});
            index.group = work->group;
            index.outer = channel;
            void *values = entry(work, task->matrix, channel, line * width * (last ? channels : 1));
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

void gn_im2col_move_filter(const gn_im2col_job *work, gn_plane packed)
{
    share(&(chore){work, &work->lines, packed}, move_filter_rows, work->lines.conv->target_channels,
          work->depth);
}

static void finish_rows(const void *argument, int64_t begin, int64_t end)
{
    const chore *task = argument;
    const gn_im2col_job *work = task->work;
    const gn_lines *lines = task->lines;
    gn_plane sums = task->matrix;
    int64_t channels = lines->conv->target_channels;
    int64_t step = work->phase.sweep[GN_CONV_LAST].target_step;
    gn_run run;
    for (int64_t row = begin; row < end; row += run.length) {
        run = gn_run_at(work->phase.sweep, work->begin + row, end - row);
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

static void pack_target(const void *argument, int64_t begin, int64_t end)
{
    const chore *task = argument;
    const gn_im2col_job *work = task->work;
    gn_plane to = task->matrix;
    gn_run run;
    for (int64_t row = begin; row < end; row += run.length) {
        run = gn_run_at(work->phase.sweep, work->begin + row, end - row);
        to.data = entry(work, task->matrix, row, 0);
        pack(work, target_run(work, &run), run.length, work->lines.conv->target_channels, to,
             work->state->target_last);
    }
}

gn_plane gn_im2col_target(const gn_im2col_job *work)
{
    gn_plane target;
    if (!gn_im2col_target_in_place(work, &target))
        share(&(chore){work, &work->lines, target}, pack_target, work->count,
              work->lines.conv->target_channels);
    return target;
}

void gn_im2col_finish(const gn_im2col_job *work, const gn_lines *lines, gn_plane sums)
{
    share(&(chore){work, lines, sums}, finish_rows, work->count, lines->conv->target_channels);
}
