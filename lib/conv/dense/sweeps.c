/* The facts about a dense convolution that no choice of tiling changes. */
#include "conv/dense/tiling.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    LEAST_SUM = 32,        /* shorter ones leave the error bound no room for the split */
    LEAST_POSITIONS = 128, /* likewise, for the filter gradient's longer steps */
    MOST_SLABS =
        1 << 16, /* of one tile, so that the kernels divide in f32 and address in 32 bits */
    MOST_SLACK = 1 << 16
};

/* The width that costs least, counting for each tile as much as 32 columns more. */
static int columns_for(int64_t channels)
{
    int best = 128;
    for (int columns = 96; columns >= 32; columns -= 32)
        if (gn_ceil_div(channels, columns) * (columns + 32) <
            gn_ceil_div(channels, best) * (best + 32))
            best = columns;
    return best;
}

gn_dense_form gn_dense_form_of(const gn_problem *problem, const gn_conv *conv)
{
    gn_dense_form form = {
        .size = (int)gpunn_type_size(problem->operand[GN_OUTPUT].type),
        .source_last = gn_conv_channels_last(conv, &conv->source),
        .target_last = gn_conv_channels_last(conv, &conv->target),
    };
    if (conv->pass != GN_CONV_FILTER_GRAD) {
        form.columns = columns_for(conv->target_channels);
        form.blocks = form.size == 4 && form.columns > 64 ? 1 : 2;
    } else if (gn_conv_taps(conv) == 1 && conv->target_channels > 64) {
        form.columns = 128, form.blocks = 1;
    } else {
        form.columns = conv->target_channels > 32 ? 64 : 32, form.blocks = 3;
    }
    return form;
}

/* Gives the fewest taps of a phase that has any. */
static int64_t sweep_axis(const gn_conv *conv, int index, gn_dense_axis *axis)
{
    int64_t inner_phases = 1;
    for (int inner = index + 1; inner < GN_CONV_AXES; inner++)
        inner_phases *= gn_conv_axis_phases(conv, inner);
    axis->phases = gn_divider_of(gn_conv_axis_phases(conv, index));
    int64_t fewest = conv->axis[index].filter;
    for (int phase = 0, before = 0; phase < axis->phases.value; phase++) {
        gn_sweep sweep = gn_conv_sweep(conv, phase * inner_phases, index);
        int64_t first_tap = sweep.tap_step < 0 ? sweep.taps - 1 : 0;
        axis->step = (int32_t)sweep.step;
        axis->tap_step = (int32_t)llabs(sweep.tap_step);
        axis->filter_step = (int32_t)(sweep.tap_step < 0 ? -sweep.filter_step : sweep.filter_step);
        axis->target_step = (int32_t)sweep.target_step;
        axis->sweep[phase] =
            (gn_dense_sweep){(int16_t)sweep.taps, (int16_t)before, (int32_t)sweep.count,
                             (int32_t)(sweep.first + first_tap * sweep.tap_step),
                             (int32_t)(sweep.filter_first + first_tap * sweep.filter_step)};
        before += (int)sweep.taps;
        fewest = sweep.taps > 0 ? GN_MIN(fewest, sweep.taps) : fewest;
    }
    return fewest;
}

gpunn_status gn_dense_sweep_all(gn_dense *p)
{
    const gn_conv *conv = &p->launch.conv;
    p->chunks = (int32_t)gn_ceil_div(conv->source_channels, GN_DENSE_CHUNK);
    if (gn_conv_taps(conv) > INT16_MAX || gn_conv_taps(conv) * p->chunks > MOST_SLABS)
        return gn_decline("the filter is too large");
    int64_t length = conv->source_channels;
    for (int index = 0; index < GN_CONV_AXES; index++) {
        if (gn_conv_axis_phases(conv, index) > GN_DENSE_PHASES)
            return gn_decline("a stride is over %d", GN_DENSE_PHASES);
        length *= sweep_axis(conv, index, &p->axis[index]);
    }
    bool of_filter = conv->pass == GN_CONV_FILTER_GRAD;
    length = of_filter ? gn_conv_positions(conv) : length;
    if (length < (of_filter ? LEAST_POSITIONS : LEAST_SUM))
        return gn_decline("its sums have only %lld terms", (long long)length);
    p->slack = (float)GN_MIN(length / 4, MOST_SLACK);
    return GPUNN_OK;
}

static size_t padded_columns(const gn_conv *conv, const gn_dense_form *form)
{
    return conv->pass == GN_CONV_FILTER_GRAD
               ? 0
               : (size_t)(conv->groups * gn_round_up(conv->target_channels, form->columns));
}

size_t gn_dense_slab_bytes(const gn_dense *p, const gn_dense_form *form)
{
    const gn_conv *conv = &p->launch.conv;
    return padded_columns(conv, form) *
           (size_t)(gn_conv_taps(conv) * p->chunks * GN_DENSE_CHUNK * form->size);
}

size_t gn_dense_column_bytes(const gn_dense *p, const gn_dense_form *form)
{
    return form->size == 4 ? padded_columns(&p->launch.conv, form) *
                                 (size_t)p->launch.phases.value * 3 * sizeof(float)
                           : 0;
}

uint64_t gn_dense_slab_key(const gn_dense *p, const gn_dense_form *form)
{
    const gn_conv *conv = &p->launch.conv;
    int64_t facts[4 + GN_CONV_AXES * (2 + GN_DENSE_PHASES)] = {conv->pass, conv->groups,
                                                               form->columns, (int64_t)p->slack};
    int64_t *fact = facts + 4;
    for (int index = 0; index < GN_CONV_AXES; index++) {
        const gn_dense_axis *axis = &p->axis[index];
        *fact++ = axis->filter_step * conv->filter.axis[index];
        *fact++ = axis->phases.value;
        for (int phase = 0; phase < GN_DENSE_PHASES; phase++)
            *fact++ =
                (int64_t)axis->sweep[phase].taps << 32 | (uint32_t)axis->sweep[phase].filter_first;
    }
    return XXH3_64bits(facts, sizeof facts);
}
