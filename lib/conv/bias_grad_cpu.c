/* The bias gradient on the CPU: one pass over the output gradient, in the order of its memory. */
#include "conv/lines.h"

#include <string.h>

enum {
    BLOCK = 256 /* positions that are summed on their own, which keeps the rounding error small */
};

typedef struct bias_state {
    gn_conv conv;
    gpunn_type type;
} bias_state;

static int64_t run_offset(const gn_conv *conv, const gn_phase *phase, const gn_run *run,
                          int64_t channel)
{
    gn_conv_index index = gn_run_target(phase->sweep, run);
    index.group = channel;
    return gn_conv_offset(&index, &conv->target);
}

static void sum_across(const gn_lines *lines, int64_t channel, int64_t count, gn_line_buffer *sums)
{
    const gn_conv *conv = lines->conv;
    gn_phase phase = gn_phase_of(conv, 0);
    size_t bytes = (size_t)(count * lines->math->size);
    gn_line_buffer buffer;
    gn_line_buffer block;
    gn_run run;
    memset(sums, 0, bytes);
    for (int64_t at = 0; at < conv->batch * phase.positions; at += run.length) {
        run = gn_run_at(phase.sweep, at, BLOCK);
        int64_t offset = run_offset(conv, &phase, &run, channel);
        memset(&block, 0, bytes);
        for (int64_t i = 0; i < run.length; i++, offset += conv->target.axis[GN_CONV_LAST])
            lines->math->add_scaled(
                count, 1,
                gn_lines_fetch(lines, GN_CONV_SOURCE, offset, conv->target.group, count, &buffer),
                &block);
        lines->math->add_scaled(count, 1, &block, sums);
    }
}

static void sum_along(const gn_lines *lines, int64_t channel, int64_t count, gn_line_buffer *sums)
{
    const gn_conv *conv = lines->conv;
    gn_phase phase = gn_phase_of(conv, 0);
    double totals[GN_LINE] = {0};
    gn_line_buffer buffer;
    int64_t stride = conv->target.axis[GN_CONV_LAST];
    gn_run run;
    for (int64_t at = 0; at < conv->batch * phase.positions; at += run.length) {
        run = gn_run_at(phase.sweep, at, INT64_MAX);
        int64_t offset = run_offset(conv, &phase, &run, channel);
        for (int64_t i = 0; i < count; i++, offset += conv->target.group) {
            for (int64_t done = 0; done < run.length; done += BLOCK) {
                int64_t length = GN_MIN(run.length - done, BLOCK);
                totals[i] += lines->math->total(length, gn_lines_fetch(lines, GN_CONV_SOURCE,
                                                                       offset + done * stride,
                                                                       stride, length, &buffer));
            }
        }
    }
    for (int64_t i = 0; i < count; i++) {
        if (lines->type == GPUNN_F64)
            sums->f64[i] = totals[i];
        else
            sums->f32[i] = (float)totals[i];
    }
}

static gpunn_status run_sum(gpunn_context *context, const gn_plan *plan,
                            const gn_arguments *arguments)
{
    (void)context;
    const bias_state *state = plan->state;
    const gn_conv *conv = &state->conv;
    gn_lines lines = gn_lines_start(conv, state->type, arguments);
    bool across = conv->groups >= 4 && gn_conv_channels_last(conv, &conv->target);
    for (int64_t channel = 0; channel < conv->groups; channel += GN_LINE) {
        gn_line_buffer sums;
        int64_t count = GN_MIN(conv->groups - channel, GN_LINE);
        (across ? sum_across : sum_along)(&lines, channel, count, &sums);
        gn_lines_finish(&lines, &(gn_conv_index){.group = channel}, &(gn_conv_index){.group = 1},
                        count, &sums);
    }
    return GPUNN_OK;
}

static gpunn_status plan_sum(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    (void)context;
    *(bias_state *)plan->state =
        (bias_state){gn_conv_describe_bias_grad(problem), problem->operand[GN_OUTPUT].type};
    return GPUNN_OK;
}

const gn_method gn_conv_bias_grad_cpu = {
    .name = "sum",
    .device = GN_CPU,
    .state_size = sizeof(bias_state),
    .plan = plan_sum,
    .run = run_sum,
};
