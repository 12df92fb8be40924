// A multiplying warp's sums, and the guard's verdict on them.
#pragma once

#include "conv/dense/items.cuh"
#include "kernel/guard.cuh"
#include "kernel/mma.cuh"

using tile_sums = f32[BLOCKS][SUMS];

// Stands for a sum that the guard rejected. No arithmetic gives this NaN.
constexpr uint32_t REJECTED = ~0U;

template <class Visit> DEVICE void each_sum(Visit visit)
{
#pragma unroll
    for (int i = 0; i < SUMS; i++)
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            visit(block, i);
}

template <bool TRANSPOSED>
DEVICE void multiply_16(f32 (&sum)[SUMS], const uint32_t (&a)[4], uint64_t b, bool first)
{
    if constexpr (IS_BF16<TYPE>)
        TRANSPOSED ? wgmma_bf16_transposed(sum, a, b, first) : wgmma_bf16(sum, a, b, first);
    else
        TRANSPOSED ? wgmma_f16_transposed(sum, a, b, first) : wgmma_f16(sum, a, b, first);
}

// An output is sound if its magnitude reaches the sum of each line's need times the other's weight.
struct line_guard {
    f32 need, weight;
};

// The or-ed flags of the columns that hold only integers.
DEVICE uint32_t integer_columns(const uint32_t *flags)
{
    uint32_t integers = 0;
#pragma unroll
    for (int column = 0; column < COLUMNS; column += 32) {
        uint32_t own = flags[column + threadIdx.x % 32];
        integers |= own & (LINE_FRACTION | LINE_ZERO) ? 0 : own | LINE_INTEGER;
    }
    return __reduce_or_sync(~0U, integers) & (LINE_INTEGER | LINE_LONG);
}

// NaN, which nothing reaches, if the row needs plain f32 by itself or with one of those columns.
DEVICE f32 row_need(f32 need, uint32_t flags, uint32_t integers)
{
    bool plain = (flags & LINE_PLAIN) || (integers && needs_plain(flags | integers));
    return plain ? __int_as_float(0x7fffffff) : need;
}

// A thread's rejected sums: bit block * SUMS + i.
struct rejection {
    uint32_t word[MASK_WORDS] = {};
    int count = 0; // of the warp

    // With MAY_OVERFLOW, a piece can have become Inf.
    template <bool MAY_OVERFLOW, class Columns>
    DEVICE void judge(const tile_sums &sums, const line_guard (&rows)[BLOCKS][2], Columns columns)
    {
        each_sum([&](int block, int i) {
            const line_guard &row = rows[block][i / 2 % 2];
            line_guard column = columns(column_of_sum(i));
            f32 size = fabsf(sums[block][i]);
            int bit = block * SUMS + i;
            if (!(size >= fmaf(row.weight, column.need, row.need * column.weight)) ||
                (MAY_OVERFLOW && size > 0x1p127F))
                word[bit / 32] |= 1U << bit % 32;
        });
#pragma unroll
        for (uint32_t bits : word)
            count += __popc(bits);
        count = __reduce_add_sync(~0U, count);
    }

    // Tells the repairing kernel, and marks the sums so that the old values that it needs are kept.
    DEVICE void publish(const gn_dense &p, int64_t item, tile_sums &sums) const
    {
        if (threadIdx.x % 32 == 0)
            p.rejected[item * GN_DENSE_WARPS + threadIdx.x / 32] = count;
        if (count == 0)
            return;
#pragma unroll
        for (int i = 0; i < MASK_WORDS; i++)
            p.masks[(item * MASK_WORDS + i) * GN_DENSE_WARPS * 32 + threadIdx.x] = word[i];
        each_sum([&](int block, int i) {
            int bit = block * SUMS + i;
            if (word[bit / 32] >> bit % 32 & 1)
                sums[block][i] = __uint_as_float(REJECTED);
        });
    }
};
