// The forward pass and the data gradient of a walk. Each source row is added to the target rows
// that it reaches, and the oldest of those is then finished.
//
// With SKIPS, it pays to branch around the rows beyond a strip's ends.
#pragma once

#include "conv/depthwise/walk.cuh"

struct open_rows {
    target_line::values sums[SLOTS] = {};
    int top = -LAG; // the row of slot 0

    // Each slot takes over the sums of the one UP later. `apart` adds 0, which keeps the compiler
    // from moving the copies out of a rare branch.
    DEVICE void shift(int slot, bool apart)
    {
#pragma unroll
        for (int i = 0; i < COLUMNS * LANE_CHANNELS; i++) {
            int column = i / LANE_CHANNELS;
            int channel = i % LANE_CHANNELS;
            Sum later = slot + UP < SLOTS ? sums[slot + UP][column][channel] : 0;
            sums[slot][column][channel] = apart ? later + 0 : later;
        }
    }

    // The source value stays the same from one multiply-add to the next, so that they need only
    // two operands from the register banks.
    DEVICE void multiply(int row, const source_line::values &source, const plane_filter &filter,
                         int first_slot, int slots)
    {
#pragma unroll
        for (int from = 0; from < SPAN; from++)
#pragma unroll
            for (int channel = 0; channel < LANE_CHANNELS; channel++)
#pragma unroll
                for (int i = 0; i < slots * TAPS_X; i++) {
                    int slot = first_slot + i / TAPS_X;
                    int down = row_tap(slot, row);
                    int column = target_column(from, i % TAPS_X);
                    if (down >= 0 && down < TAPS_Y && column >= 0 && from >= ALONG_COLUMNS.first &&
                        from < ALONG_COLUMNS.end)
                        sums[slot][column][channel] =
                            multiply_add(source[from][channel], filter[channel][down][i % TAPS_X],
                                         sums[slot][column][channel]);
                }
    }

    // Adds a source row. A step's first also shifts the slots, which costs nothing since a
    // multiply-add may write to any register.
    DEVICE void add(const gn_strip_launch &p, int row, bool exists,
                    const source_line::values &source, const plane_filter &filter, bool is_first)
    {
        auto shift_all = [&](bool apart) {
#pragma unroll
            for (int slot = 0; slot < SLOTS && is_first; slot++)
                shift(slot, apart);
        };
        if (!exists) {
            shift_all(true);
        } else if (!SKIPS) {
            shift_all(false);
            multiply(row, source, filter, 0, SLOTS);
        } else {
#pragma unroll
            for (int slot = 0; slot < SLOTS; slot++) {
                if (uint32_t(top + slot) >= uint32_t(p.axis[GN_ROWS].length))
                    continue;
                if (is_first)
                    shift(slot, false);
                multiply(row, source, filter, slot, 1);
            }
        }
    }

    DEVICE void finish(target_rows<TYPE> &target, int rows, const epilogue &apply)
    {
#pragma unroll
        for (int slot = 0; slot < UP; slot++) {
            if (uint32_t(top + slot) >= uint32_t(rows))
                continue;
            target_line::store(
                target.row, target.column_pitch, target.columns, [&](int column, int channel) {
                    return apply(sums[slot][column][channel], top + slot, column, channel);
                });
            target.row += target.row_pitch;
        }
        top += UP;
    }
};

// `ready` runs once the first rows are on their way, and returns the thread's part of the table.
template <class Ready>
DEVICE void gather_walk(const gn_strip_launch &p, const strip &own,
                        const window<const TYPE> &source, const window<TYPE> &result,
                        const epilogue &apply, Ready ready)
{
    open_rows open;
    target_rows<TYPE> target(p, result, own);
    plane_filter filter[LAYERS];
    if constexpr (LAYERS == ALL_LAYERS) {
        row_queue queue(p, source, own, 0);
        const Sum *table = ready();
        if (own.rows == 0)
            return;
#pragma unroll
        for (int layer = 0; layer < LAYERS; layer++)
            read_filter(table, layer, filter[layer]);
        each_step(p, [&](int, int turn) {
            queue.step(turn,
                       [&](int layer, int row, bool exists, const source_line::values &values) {
                           open.add(p, row, exists, values, filter[layer], layer == 0 && row == 0);
                       });
            open.finish(target, own.rows, apply);
        });
    } else {
        // The filter is too large for the registers, so each layer reads its own again.
        source_rows rows(p, source, own);
        const Sum *table = ready();
        auto add_layer = [&](int index, bool shifts) {
            source_rows::layer layer = rows.layer_at(p, source, own, index);
            if (!shifts && layer.end == 0)
                return;
            read_filter(table, index, filter[0]);
#pragma unroll
            for (int row = 0; row < DOWN; row++) {
                source_line loaded;
                source_line::values values;
                rows.load(layer, row, loaded);
                loaded.unpack(values);
                open.add(p, row, rows.exists(layer, row), values, filter[0], shifts && row == 0);
            }
        };
#pragma unroll 1
        for (int step = own.rows > 0 ? count_steps(p) : 0; step > 0; step--) {
            add_layer(0, true);
#pragma unroll 1
            for (int index = 1; index < ALL_LAYERS; index++)
                add_layer(index, false);
            rows.advance();
            open.finish(target, own.rows, apply);
        }
    }
}
