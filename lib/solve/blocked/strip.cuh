// Squares of 32 x 32, each in the hands of one warp.
//
// A lane ends up with one whole line (a row or a column) in registers, so that elimination needs
// only broadcasts. On the way in, the square takes its overdue updates as a product of 4 x 8 tiles.
// Shared memory is a tile for each warp, and then the block's coefficients: 32 for each step of k.
#pragma once

#include "solve/blocked/strip.h"
#include "solve/real.cuh"

constexpr int STRIP = GN_STRIP;
constexpr int PITCH = GN_STRIP_PITCH;

struct alignas(16) quad {
    real item[4];
};

DEVICE quad &quad_at(const real *address)
{
    return *reinterpret_cast<quad *>(const_cast<real *>(address));
}

DEVICE int this_lane()
{
    return int(threadIdx.x % 32);
}

DEVICE int this_warp()
{
    return int(threadIdx.x / 32);
}

DEVICE int warp_count()
{
    return int(blockDim.x / 32);
}

DEVICE real *warp_tile(int warp = this_warp())
{
    extern __shared__ __align__(16) real memory[];
    return memory + warp * STRIP * PITCH;
}

DEVICE real *coefficients()
{
    return warp_tile(warp_count());
}

struct matrix {
    real *data;
    int64_t pitch;

    DEVICE matrix(const gn_strip_matrix &batch, unsigned index)
        : data(reinterpret_cast<real *>(batch.data) + index * batch.stride), pitch(batch.pitch)
    {
    }

    DEVICE real *at(int row, int column) const
    {
        return data + row * pitch + column;
    }
};

// The block brings in the coefficients for `depth` steps, which run along rows or down columns.
template <bool ALONG_ROWS> DEVICE void load_coefficients(const real *from, int64_t pitch, int depth)
{
    constexpr int AHEAD = 4;
    int lane = this_lane();
    int c = ALONG_ROWS ? lane / 2 : lane % 8 * 4;
    // A warp moves 128 entries at a time: 16 of c by 8 of k, or 32 by 4.
    auto k_of = [&](int part) {
        return ALONG_ROWS ? part / 2 * 8 + lane % 2 * 4 : part * 4 + lane / 8;
    };
#pragma unroll 1
    for (int base = this_warp() * AHEAD; base < depth / 4; base += warp_count() * AHEAD) {
        quad values[AHEAD];
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            int k = k_of(base + i);
            values[i] =
                quad_at(ALONG_ROWS ? from + (c + i % 2 * 16) * pitch + k : from + k * pitch + c);
        }
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            real *to = coefficients() + k_of(base + i) * PITCH + c;
            if (!ALONG_ROWS)
                quad_at(to) = values[i];
#pragma unroll
            for (int e = 0; e < 4 && ALONG_ROWS; e++)
                to[e * PITCH + i % 2 * 16] = values[i].item[e];
        }
    }
}

// Lane 4g + q holds lines 4g to 4g + 3, at the places 4q + (0 to 3) and 16 after them. The lines'
// own entries for 16 steps at a time pass through the warp's tile.
template <bool ROWS> struct square {
    static constexpr int STEPS = 16, LINE = 40;
    real sums[4][8];
    quad next[4];
    const real *own;
    int64_t pitch;
    int depth;

    // Starts to load the square at `corner`, or of zeros, whose lines' entries for the first step
    // are at `start`.
    DEVICE void begin(const real *corner, const real *start, int64_t row_pitch, int steps)
    {
        int g = this_lane() / 4;
        int q = this_lane() % 4;
        pitch = row_pitch;
        depth = steps;
        own = start + (ROWS ? g * pitch + 4 * q : this_lane() / 8 * pitch + this_lane() % 8 * 4);
        bool blank = !corner;
        corner += ROWS ? 4 * g * pitch + 4 * q : 4 * q * pitch + 4 * g;
#pragma unroll
        for (int i = 0; i < 8; i++) {
            quad values =
                blank ? quad{} : quad_at(corner + i % 4 * pitch + i / 4 * 16 * (ROWS ? 1 : pitch));
#pragma unroll
            for (int e = 0; e < 4; e++)
                (ROWS ? sums[i % 4][i / 4 * 4 + e] : sums[e][i]) = values.item[e];
        }
        if (depth > 0)
            fetch();
    }

    DEVICE void fetch()
    {
#pragma unroll
        for (int i = 0; i < 4; i++)
            next[i] = quad_at(own + (ROWS ? 8 : 4) * i * pitch);
        own += STEPS * (ROWS ? 1 : pitch);
    }

    // Step k goes to line 4 (k % 4) + k / 4, which keeps the transposing stores free of conflicts.
    DEVICE void stash(real *tile) const
    {
        int lane = this_lane();
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (!ROWS)
                quad_at(tile + (lane / 8 * 4 + i) * LINE + lane % 8 * 4) = next[i];
#pragma unroll
            for (int e = 0; e < 4 && ROWS; e++)
                tile[(4 * e + lane % 4) * LINE + lane / 4 + 8 * i] = next[i].item[e];
        }
    }

    DEVICE void subtract(const real *lines, const real *factors)
    {
#pragma unroll
        for (int k = 0; k < STEPS; k++) {
            quad left = quad_at(lines + (k % 4 * 4 + k / 4) * LINE);
            quad right[2] = {quad_at(factors + k * PITCH), quad_at(factors + k * PITCH + 16)};
#pragma unroll
            for (int i = 0; i < 32; i++)
                sums[i / 8][i % 8] =
                    fma(-left.item[i / 8], right[i % 8 / 4].item[i % 4], sums[i / 8][i % 8]);
        }
    }

    // Subtracts the product, and gives each lane its line.
    DEVICE void finish(const real *factors, real (&line)[STRIP])
    {
        real *tile = warp_tile();
        int g = this_lane() / 4;
        int q = this_lane() % 4;
#pragma unroll 1
        for (int k = 0; k < depth; k += STEPS) {
            stash(tile);
            __syncwarp();
            if (k + STEPS < depth)
                fetch();
            subtract(tile + 4 * g, factors + k * PITCH + 4 * q);
            __syncwarp();
        }
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const real *four = &sums[i / 2][i % 2 * 4];
            quad_at(tile + (4 * g + i / 2) * PITCH + 4 * q +
                    i % 2 * 16) = {{four[0], four[1], four[2], four[3]}};
        }
        __syncwarp();
#pragma unroll
        for (int i = 0; i < STRIP; i++)
            line[i] = quad_at(tile + this_lane() * PITCH + i / 4 * 4).item[i % 4];
        __syncwarp();
    }
};

DEVICE void store_line(const real (&line)[STRIP], real *to, int width = STRIP)
{
#pragma unroll
    for (int i = 0; i < width; i += 4)
        quad_at(to + i) = {{line[i], line[i + 1], line[i + 2], line[i + 3]}};
}

// line -= amount * other, from `begin` to `end`, which are constants.
DEVICE void subtract_line(real (&line)[STRIP], real amount, const real *other, int begin, int end)
{
#pragma unroll
    for (int i = 0; i < STRIP; i += 4) {
        if (i + 4 <= begin || i >= end)
            continue;
        quad values = quad_at(other + i);
#pragma unroll
        for (int e = 0; e < 4; e++)
            if (i + e >= begin && i + e < end)
                line[i + e] = fma(-amount, values.item[e], line[i + e]);
    }
}

// Writes line l of the warp's tile to lane l's `row`, from `column` on.
DEVICE void store_tile(const matrix &to, int row, int column)
{
    real *tile = warp_tile();
    int lane = this_lane();
#pragma unroll
    for (int source = lane / 8, i = 0; i < 8; source += 4, i++)
        quad_at(to.at(__shfl_sync(~0U, row, source), column + lane % 8 * 4)) =
            quad_at(tile + source * PITCH + lane % 8 * 4);
    __syncwarp();
}

template <class T> DEVICE T exchanged(T row, T one, T other)
{
    return row == one ? other : row == other ? one : row;
}

// Makes a strip's 32 exchanges of rows at once, in 32 columns. Lane k has the pivot of row first +
// k. Any row can rise into the strip, but only the strip's own rows can sink below it.
DEVICE void exchange_rows(const matrix &x, int column, int first, int pivot)
{
    int lane = this_lane();
    int source = first + lane;
    int destination = source;
#pragma unroll 8
    for (int k = 0; k < STRIP; k++) {
        int back = STRIP - 1 - k;
        destination = exchanged(destination, first + k, __shfl_sync(~0U, pivot, k));
        source = exchanged(source, first + back, __shfl_sync(~0U, pivot, back));
    }
    column += lane % 8 * 4;
    quad rising[8];
    quad sinking[8];
    int below[8];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        int k = 4 * i + lane / 8;
        below[i] = __shfl_sync(~0U, destination, k);
        rising[i] = quad_at(x.at(__shfl_sync(~0U, source, k), column));
        sinking[i] = quad_at(x.at(first + k, column));
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 8; i++) {
        quad_at(x.at(first + 4 * i + lane / 8, column)) = rising[i];
        if (below[i] >= first + STRIP)
            quad_at(x.at(below[i], column)) = sinking[i];
    }
    __syncwarp();
}
