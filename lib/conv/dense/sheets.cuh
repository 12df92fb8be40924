// Finds positions and entries in the numbering of dense.h. TYPE is the element, and a tile has
// BLOCKS * 128 rows and TILE_N columns.
#pragma once

#define INDEX int32_t
#include "conv/common.cuh"
#include "conv/dense/dense.h"

constexpr bool SPLIT = sizeof(TYPE) == 4;
constexpr int PIECES = SPLIT ? 2 : 1;
constexpr int ROWS = BLOCKS * GN_DENSE_BLOCK;
constexpr int COLUMNS = TILE_N;
constexpr int CHUNK = GN_DENSE_CHUNK;
constexpr int ENTRY = GN_DENSE_ENTRY_BYTES(sizeof(TYPE));
constexpr int ENTRY_LO = 2 * CHUNK;
constexpr int SLAB = COLUMNS * CHUNK * sizeof(TYPE);

// A phase's sweeps. Its taps are numbered with the last axis fastest.
struct dense_phase {
    const gn_dense &p;
    int index[GN_CONV_AXES];

    DEVICE dense_phase(const gn_dense &whole, int number) : p(whole)
    {
        index[2] = take_digit(number, p.axis[2].phases);
        index[1] = take_digit(number, p.axis[1].phases);
        index[0] = number;
    }

    DEVICE explicit dense_phase(const gn_dense &whole) : p(whole), index{}
    {
    }

    DEVICE const gn_dense_sweep &sweep(int axis) const
    {
        return p.axis[axis].sweep[index[axis]];
    }

    DEVICE int inner(int axis) const
    {
        return axis + p.inner_axes >= GN_CONV_AXES ? sweep(axis).taps : 1;
    }

    DEVICE int outer(int axis) const
    {
        return axis + p.inner_axes >= GN_CONV_AXES ? 1 : sweep(axis).taps;
    }

    DEVICE int inner_taps() const
    {
        return inner(1) * inner(2);
    }

    DEVICE int outer_taps() const
    {
        return sweep(0).taps * outer(1) * outer(2);
    }

    DEVICE int taps() const
    {
        return sweep(0).taps * sweep(1).taps * sweep(2).taps;
    }

    DEVICE point tap(int number) const
    {
        point found = {};
        int rows = small_quotient(number, sweep(2).taps);
        found.at[0] = small_quotient(rows, sweep(1).taps);
        found.at[1] = rows - found.at[0] * sweep(1).taps;
        found.at[2] = number - rows * sweep(2).taps;
        return found;
    }

    // Exact for numbers below 2^20, which the host sees to.
    static DEVICE int small_quotient(int number, int by)
    {
        return int(__fdividef(f32(number) + 0.5F, f32(by)));
    }

    // The source's indices for this tap of position 0.
    DEVICE point source_of(const point &tap) const
    {
        point found = {};
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            found.at[axis] = sweep(axis).first + tap.at[axis] * p.axis[axis].tap_step;
        return found;
    }

    DEVICE int filter_offset(const point &tap, const gn_conv_strides &strides) const
    {
        int at[GN_CONV_AXES];
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            at[axis] = sweep(axis).filter_first + tap.at[axis] * p.axis[axis].filter_step;
        return space_offset(at, strides);
    }

    DEVICE char *slabs(int group, int column_tile) const
    {
        const gn_conv_axis *whole = p.launch.conv.axis;
        int before = group;
        int own = 1;
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++) {
            before = before * int(whole[axis].filter) + own * sweep(axis).taps_before;
            own *= sweep(axis).taps;
        }
        return p.slabs +
               int64_t(before * int(p.column_tiles.value) + column_tile * own) * p.chunks * SLAB;
    }
};

// Gives a sheet's first column, plane and image as at[2], at[0] and rest.
DEVICE point sheet_point(const gn_dense &p, int sheet)
{
    point found;
    found.at[2] = take_digit(sheet, p.strips) * int(p.axis[2].positions.value);
    found.at[0] = take_digit(sheet, p.axis[0].positions);
    found.rest = sheet;
    return found;
}

DEVICE int entry_of(const gn_dense &p, int position)
{
    int across = take_digit(position, p.axis[2].positions);
    int down = take_digit(position, p.axis[1].positions);
    return position * p.sheet_entries + down * p.axis[1].pitch + across * p.axis[2].pitch;
}

// The indices of a position in its sweep, and its image as `rest`.
DEVICE point point_of(const gn_dense &p, int position)
{
    int across = take_digit(position, p.axis[2].positions);
    int down = take_digit(position, p.axis[1].positions);
    point found = sheet_point(p, position);
    found.at[1] = down;
    found.at[2] += across;
    return found;
}

// An element's offset at channel 0, if it exists.
struct spot {
    int offset;
    bool exists;
};

DEVICE spot source_spot(const gn_dense &p, const point &where)
{
    const gn_conv &conv = p.launch.conv;
    bool exists = true;
#pragma unroll
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        exists &= is_inside(where.at[axis], conv.axis[axis].source);
    return {where.rest * int(conv.source.outer) + space_offset(where.at, conv.source), exists};
}

// `origin` is source_of the patch's first tap. Entries from `end` on do not exist.
DEVICE spot entry_spot(const gn_dense &p, int entry, int end, const point &origin)
{
    bool wanted = entry < end;
    int across = take_digit(entry, p.axis[2].entries);
    int down = take_digit(entry, p.axis[1].entries);
    point where = sheet_point(p, entry);
    where.at[0] = origin.at[0] + where.at[0] * p.axis[0].step;
    where.at[1] = origin.at[1] + down * p.axis[1].entry_step;
    where.at[2] = origin.at[2] + where.at[2] * p.axis[2].step + across * p.axis[2].entry_step;
    spot found = source_spot(p, where);
    return {found.offset, found.exists && wanted};
}

// Where the filter gradient's second factor has a position.
DEVICE spot target_spot(const gn_dense &p, int position, int end)
{
    const gn_conv &conv = p.launch.conv;
    point where = point_of(p, position);
    return {where.rest * int(conv.target.outer) + space_offset(where.at, conv.target),
            position < end && where.at[2] < int(conv.axis[2].target)};
}

// Positions or entries.
struct number_range {
    int first, end;

    DEVICE int length() const
    {
        return end - first;
    }
};

DEVICE number_range entries_of(const gn_dense &p, number_range positions)
{
    return {entry_of(p, positions.first), entry_of(p, positions.end - 1) + p.reach};
}
