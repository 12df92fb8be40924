/* What the CPU methods are built from: vector arithmetic on lines of elements, and the epilogue. */
#include "conv/lines.h"

#include "core/half.h"

#define REAL float
#define NAME(function) function##_f32
#include "conv/lines_math.h"

#define REAL double
#define NAME(function) function##_f64
#include "conv/lines_math.h" // NOLINT(readability-duplicate-include)

gn_lines gn_lines_start(const gn_conv *conv, gpunn_type type, const gn_arguments *arguments)
{
    return (gn_lines){conv, type == GPUNN_F64 ? &math_f64 : &math_f32, type,
                      (int64_t)gpunn_type_size(type), *arguments};
}

static inline void add_operand(const gn_lines *lines, int operand, const gn_conv_strides *strides,
                               double factor, const gn_conv_index *first, const gn_conv_index *step,
                               int64_t count, void *sums)
{
    if (factor == 0 || !lines->arguments.data[operand])
        return;
    gn_line_buffer buffer;
    int64_t offset = gn_conv_offset(first, strides);
    int64_t stride = gn_conv_offset(step, strides);
    for (int64_t done = 0; done < count; done += GN_LINE) {
        int64_t length = GN_MIN(count - done, GN_LINE);
        const void *terms =
            gn_lines_fetch(lines, operand, offset + done * stride, stride, length, &buffer);
        lines->math->add_scaled(length, factor, terms, gn_lines_wide(lines, sums, done));
    }
}

void gn_lines_finish(const gn_lines *lines, const gn_conv_index *first, const gn_conv_index *step,
                     int64_t count, void *sums)
{
    const gn_conv *conv = lines->conv;
    const gn_conv_strides *result =
        conv->pass == GN_CONV_FILTER_GRAD ? &conv->filter : &conv->target;
    if (lines->arguments.alpha[0] != 1)
        lines->math->scale(count, lines->arguments.alpha[0], sums);
    add_operand(lines, GN_OUTPUT, result, lines->arguments.beta[0], first, step, count, sums);
    add_operand(lines, GN_CONV_BIAS, &conv->bias, 1, first, step, count, sums);
    bool last = conv->activation.residual_last;
    add_operand(lines, GN_CONV_RESIDUAL, &conv->residual, !last, first, step, count, sums);
    if (conv->activation.kind != GN_IDENTITY)
        lines->math->activate(count, &conv->activation, sums);
    add_operand(lines, GN_CONV_RESIDUAL, &conv->residual, last, first, step, count, sums);
    void *to = gn_lines_element(lines, GN_OUTPUT, gn_conv_offset(first, result));
    if (to != sums)
        lines->math->narrow(lines->type, sums, count, to, gn_conv_offset(step, result));
}

gn_phase gn_phase_of(const gn_conv *conv, int64_t index)
{
    gn_phase phase = {.taps = 1, .positions = 1};
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        phase.sweep[axis] = gn_conv_sweep(conv, index, axis);
        phase.taps *= phase.sweep[axis].taps;
        phase.positions *= phase.sweep[axis].count;
    }
    return phase;
}

gn_run gn_run_at(const gn_sweep *sweep, int64_t position, int64_t most)
{
    gn_run run;
    for (int axis = GN_CONV_LAST; axis >= 0; axis--) {
        run.at[axis] = position % sweep[axis].count;
        position /= sweep[axis].count;
    }
    run.image = position;
    run.length = GN_MIN(most, sweep[GN_CONV_LAST].count - run.at[GN_CONV_LAST]);
    return run;
}

gn_conv_index gn_run_target(const gn_sweep *sweep, const gn_run *run)
{
    gn_conv_index index = {.outer = run->image};
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        index.axis[axis] = sweep[axis].target_first + run->at[axis] * sweep[axis].target_step;
    return index;
}

gn_range gn_run_source(const gn_conv *conv, const gn_sweep *sweep, const gn_run *run,
                       const int64_t *tap, int64_t *offset)
{
    gn_conv_index index = {.outer = run->image};
    *offset = 0;
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        index.axis[axis] =
            sweep[axis].first + run->at[axis] * sweep[axis].step + tap[axis] * sweep[axis].tap_step;
        if (axis < GN_CONV_LAST &&
            (index.axis[axis] < 0 || index.axis[axis] >= conv->axis[axis].source))
            return (gn_range){0, 0};
    }
    int64_t step = sweep[GN_CONV_LAST].step;
    gn_range range = gn_range_inside(index.axis[GN_CONV_LAST], step, run->length,
                                     conv->axis[GN_CONV_LAST].source);
    index.axis[GN_CONV_LAST] += range.begin * step;
    if (range.begin < range.end)
        *offset = gn_conv_offset(&index, &conv->source);
    return range;
}
