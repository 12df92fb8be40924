// A block's pieces of work. An item's columns are the target's channels.
#pragma once

#include "conv/dense/sheets.cuh"

// A row of a tile: its offsets in the stored result and in the residual, at column 0.
struct row_place {
    int stored, residual;
    bool exists;
};

// Items that read the same part of the source come together.
struct dense_item {
    int column_tile, phase_number, row_tile, slice, group;

    DEVICE dense_item(const gn_dense &p, int number)
    {
        column_tile = take_digit(number, p.column_tiles);
        phase_number = take_digit(number, p.launch.phases);
        row_tile = take_digit(number, p.row_tiles);
        slice = take_digit(number, p.slices);
        group = number;
    }

    DEVICE int column() const
    {
        return column_tile * COLUMNS;
    }
};

// Its rows are positions. Its sums run over the patches [begin, end), which go by chunk and then
// by outer tap.
struct forward_item : dense_item {
    static constexpr bool OF_FILTER = false;
    dense_phase phase;
    int begin, end;

    DEVICE forward_item(const gn_dense &p, int number)
        : dense_item(p, number), phase(p, phase_number)
    {
        begin = slice * p.share;
        end = phase.taps() == 0 ? 0 : min(begin + p.share, p.chunks * phase.outer_taps());
    }

    DEVICE number_range entries() const
    {
        return entries_of(phase.p,
                          {row_tile * ROWS, min(row_tile * ROWS + ROWS, phase.p.positions)});
    }

    // Three arrays of COLUMNS words: the unscaling factor, the guard's need and the flags.
    DEVICE f32 *column_facts() const
    {
        const gn_dense &p = phase.p;
        int tile = (group * int(p.launch.phases.value) + phase_number) * int(p.column_tiles.value) +
                   column_tile;
        return p.columns + int64_t(tile) * 3 * COLUMNS;
    }

    DEVICE row_place place(int row) const
    {
        const gn_dense &p = phase.p;
        int position = row_tile * ROWS + row;
        bool exists = position < p.positions;
        point where = point_of(p, position);
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++) {
            exists &= where.at[axis] < phase.sweep(axis).count;
            where.at[axis] = phase.index[axis] + where.at[axis] * p.axis[axis].target_step;
        }
        ::place found = place_of(p.launch.conv, p.launch.stored, group, where.rest, 0, where.at);
        return {found.stored, found.residual, exists};
    }
};

// Its rows go by chunk, by inner tap and by channel. Its sums run over the positions [begin, end).
struct filter_item : dense_item {
    static constexpr bool OF_FILTER = true;
    dense_phase phase;
    int first_tap, outer_tap, first_channel, chunks, begin, end;

    DEVICE filter_item(const gn_dense &p, int number) : dense_item(p, number), phase(p)
    {
        int rest = row_tile;
        first_tap = take_digit(rest, p.tap_ranges) * int(p.tile_taps.value);
        outer_tap = take_digit(rest, p.outer_taps);
        first_channel = rest * p.tile_chunks * CHUNK;
        chunks = min(p.tile_chunks, p.chunks - rest * p.tile_chunks);
        begin = slice * p.share;
        end = min(begin + p.share, p.positions);
    }

    // A row that does not exist gets a key that is safe to read by.
    struct row_key {
        int channel; // from the tile's first
        point tap;
        bool exists;
    };

    DEVICE row_key key(int row) const
    {
        int chunk = row / CHUNK;
        int tap = first_tap + take_digit(chunk, phase.p.tile_taps);
        bool exists = chunk < chunks && tap < phase.inner_taps();
        int channel = (exists ? chunk * CHUNK : 0) + row % CHUNK;
        return {channel, phase.tap(outer_tap * phase.inner_taps() + (exists ? tap : 0)),
                exists && first_channel + channel < int(phase.p.launch.conv.source_channels)};
    }

    DEVICE row_place place(int row) const
    {
        const gn_conv_strides &stored = phase.p.launch.stored;
        row_key found = key(row);
        return {group * int(stored.group) + (first_channel + found.channel) * int(stored.channel) +
                    phase.filter_offset(found.tap, stored),
                0, found.exists};
    }
};

template <class Item> DEVICE int column_stride(const gn_dense &p)
{
    return int(Item::OF_FILTER ? p.launch.stored.outer : p.launch.stored.channel);
}

// Of each block of 128 rows a multiplying warp has 16, in the layout of kernel/mma.cuh.
constexpr int SUMS = COLUMNS / 2;
constexpr int MASK_WORDS = GN_DENSE_MASK_WORDS(BLOCKS, COLUMNS);

// The row, within its warp's 16, and the column of a thread's i-th sum.
DEVICE int row_of_sum(int i, int lane = threadIdx.x % 32)
{
    return lane / 4 + i / 2 % 2 * 8;
}

DEVICE int column_of_sum(int i, int lane = threadIdx.x % 32)
{
    return i / 4 * 8 + lane % 4 * 2 + i % 2;
}
