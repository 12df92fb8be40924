/* What the CPU methods are built from: vector arithmetic on lines of elements, and the epilogue.
 * Sums are kept in the wide type, which is f64 for f64 and otherwise f32. */
#ifndef GN_CONV_LINES_H
#define GN_CONV_LINES_H

#include "conv/conv.h"

enum {
    GN_LINE = 1024 /* the most elements in a gn_line_buffer */
};

typedef union gn_line_buffer {
    float f32[GN_LINE];
    double f64[GN_LINE];
} gn_line_buffer;

/* A rectangle of elements, with its strides in elements. */
typedef struct gn_plane {
    void *data;
    int64_t row_stride, column_stride;
} gn_plane;

/* `type` is a tensor's. Every other pointer is to dense wide values. */
typedef struct gn_line_math {
    int64_t size; /* of a wide value */
    void (*widen)(gpunn_type type, gn_plane from, int64_t rows, int64_t columns, void *to,
                  int64_t row_stride);
    void (*narrow)(gpunn_type type, const void *from, int64_t count, void *to, int64_t stride);
    void (*scale)(int64_t count, double factor, void *values);
    void (*activate)(int64_t count, const gn_activation *activation, void *values);
    void (*add_scaled)(int64_t count, double factor, const void *terms, void *sums);

    double (*dot)(int64_t count, const void *first, const void *second);
    double (*total)(int64_t count, const void *values);
} gn_line_math;

/* One run of a CPU method. */
typedef struct gn_lines {
    const gn_conv *conv;
    const gn_line_math *math;
    gpunn_type type;
    int64_t size; /* of a tensor's element */
    gn_arguments arguments;
} gn_lines;

gn_lines gn_lines_start(const gn_conv *conv, gpunn_type type, const gn_arguments *arguments);

static inline int64_t gn_conv_offset(const gn_conv_index *index, const gn_conv_strides *strides)
{
    return index->group * strides->group + index->outer * strides->outer +
           index->channel * strides->channel + index->axis[0] * strides->axis[0] +
           index->axis[1] * strides->axis[1] + index->axis[2] * strides->axis[2];
}

static inline void *gn_lines_element(const gn_lines *lines, int operand, int64_t offset)
{
    return (char *)lines->arguments.data[operand] + offset * lines->size;
}

static inline void *gn_lines_wide(const gn_lines *lines, void *values, int64_t offset)
{
    return (char *)values + offset * lines->math->size;
}

/* At most GN_LINE of an operand's elements as dense wide values: in place, or else in `buffer`. */
static inline const void *gn_lines_fetch(const gn_lines *lines, int operand, int64_t offset,
                                         int64_t stride, int64_t count, gn_line_buffer *buffer)
{
    void *first = gn_lines_element(lines, operand, offset);
    if (lines->size == lines->math->size && (stride == 1 || count == 1))
        return first;
    lines->math->widen(lines->type, (gn_plane){first, 0, stride}, 1, count, buffer, 0);
    return buffer;
}

/* Applies the epilogue to `sums`, and writes them to the result at first, first + step, ... They
 * may be those elements of the result already, if beta is 0. */
void gn_lines_finish(const gn_lines *lines, const gn_conv_index *first, const gn_conv_index *step,
                     int64_t count, void *sums);

/* The indices [begin, end) below `count` at which first + index * step lies in [0, length). */
typedef struct gn_range {
    int64_t begin, end;
} gn_range;

static inline gn_range gn_range_inside(int64_t first, int64_t step, int64_t count, int64_t length)
{
    gn_range range = {GN_MAX(-first, 0), GN_MAX(length - first, 0)};
    if (step != 1)
        range = (gn_range){gn_ceil_div(range.begin, step), gn_ceil_div(range.end, step)};
    range.end = GN_MIN(range.end, count);
    range.begin = GN_MIN(range.begin, range.end);
    return range;
}

/* Consecutive positions of a sweep that differ only on the last axis. */
typedef struct gn_run {
    int64_t image, at[GN_CONV_AXES], length;
} gn_run;

/* The run from `position`, which counts through the whole batch, of at most `most` positions. */
gn_run gn_run_at(const gn_sweep *sweep, int64_t position, int64_t most);

/* The target's indices at the start of a run, in channel 0 of group 0. */
gn_conv_index gn_run_target(const gn_sweep *sweep, const gn_run *run);

/* The part of a run at which a tap meets the source, and in `offset` the source's offset there. */
gn_range gn_run_source(const gn_conv *conv, const gn_sweep *sweep, const gn_run *run,
                       const int64_t *tap, int64_t *offset);

/* Steps through a sweep's taps in row-major order. After the last, it returns false and to 0. */
static inline bool gn_sweep_next_tap(const gn_sweep *sweep, int64_t *tap)
{
    for (int axis = GN_CONV_LAST; axis >= 0; axis--) {
        if (++tap[axis] < sweep[axis].taps)
            return true;
        tap[axis] = 0;
    }
    return false;
}

/* The filter's indices at a tap, in channels 0 of group 0. */
static inline gn_conv_index gn_sweep_filter(const gn_sweep *sweep, const int64_t *tap)
{
    gn_conv_index index = {0};
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        index.axis[axis] = sweep[axis].filter_first + tap[axis] * sweep[axis].filter_step;
    return index;
}

/* The three axes of one phase. */
typedef struct gn_phase {
    gn_sweep sweep[GN_CONV_AXES];
    int64_t taps, positions; /* the positions of one image */
} gn_phase;

gn_phase gn_phase_of(const gn_conv *conv, int64_t index);

#endif
