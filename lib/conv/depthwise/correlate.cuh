// The filter gradient of a walk. Each source row meets the target rows that it reaches.
//
// EVEN_ROWS says that no strip lacks rows.
#pragma once

#include "conv/depthwise/walk.cuh"

DEVICE void add_row(int down, const source_line::values &source, const target_line::values &target,
                    target_line::mask columns, plane_filter &sums)
{
#pragma unroll
    for (int column = 0; column < COLUMNS; column++) {
        bool exists = columns >> column / TARGET_PACK & 1;
#pragma unroll
        for (int i = 0; i < TAPS_X * LANE_CHANNELS; i++) {
            int channel = i / TAPS_X;
            Sum &sum = sums[channel][down][i % TAPS_X];
            add_product_if(column < ALONG_COLUMNS.targets, exists,
                           source[source_column(column, i % TAPS_X)][channel],
                           target[column][channel], sum);
        }
    }
}

DEVICE void correlate_walk(const gn_strip_launch &p, const strip &own,
                           const window<const TYPE> &source, const window<const TYPE> &gradient,
                           int first_layer, plane_filter (&sums)[LAYERS])
{
    int rows = EVEN_ROWS ? p.axis[GN_ROWS].length : own.rows;
    row_queue queue(p, source, own, first_layer);
    target_rows<const TYPE> target(p, gradient, own);
    target_line lines[AHEAD];
    auto load = [&](int row, target_line &to) {
        if (row < rows)
            to.load(target.row, target.column_pitch, target.columns);
        target.row += target.row_pitch;
    };
#pragma unroll
    for (int turn = 0; turn < AHEAD; turn++)
        load(turn, lines[turn]);

    target_line::values slots[SLOTS] = {};
    uint32_t present = 0;
    each_step(p, [&](int step, int turn) {
#pragma unroll
        for (int i = 0; i < LAG * COLUMNS * LANE_CHANNELS; i++) {
            int row = i / LANE_CHANNELS / COLUMNS;
            int column = i / LANE_CHANNELS % COLUMNS;
            slots[row][column][i % LANE_CHANNELS] = slots[row + 1][column][i % LANE_CHANNELS];
        }
        lines[turn].unpack(slots[LAG]);
        load(step + AHEAD, lines[turn]);
        present = present >> 1 | uint32_t(step < rows) << LAG;
        queue.step(turn, [&](int layer, int row, bool exists, const source_line::values &values) {
            if (!exists)
                return;
#pragma unroll
            for (int slot = 0; slot < SLOTS; slot++)
                if (row_tap(slot, row) < TAPS_Y && (present >> slot & 1))
                    add_row(row_tap(slot, row), values, slots[slot], target.columns, sums[layer]);
        });
    });
}
