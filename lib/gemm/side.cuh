// What the kernels that take a long and a short side share: their start, and their stores.
#pragma once

#include "gemm/product.cuh"
#include "gemm/side.h"
#include "kernel/async.cuh"

constexpr int MULTIPLIERS = 256; // a block's first threads

DEVICE void sync_multipliers()
{
    asm volatile("bar.sync 1, %0;" ::"n"(MULTIPLIERS) : "memory");
}

// Tiles are numbered along the short side, then the long one.
struct tile_place {
    int64_t first[2]; // line of each side
    int lines[2];
    uint32_t rest; // what is left of the number

    DEVICE tile_place(const gn_side (&sides)[2], uint32_t index) : rest(index)
    {
#pragma unroll
        for (int which = 1; which >= 0; which--) {
            const gn_side &side = sides[which];
            first[which] = int64_t(take_digit(rest, side.tiles)) * side.extent;
            lines[which] = int(min(side.lines - first[which], int64_t(side.extent)));
        }
    }
};

DEVICE int64_t run_stride(const gn_side &side)
{
    return side.along_k ? side.line_stride : side.k_stride;
}

DEVICE const f32 *side_entry(const gn_product &product, const gn_side &side, int64_t matrix,
                             int64_t line, int64_t k)
{
    return reinterpret_cast<const f32 *>(gn_product_data(&product, side.operand, matrix)) +
           line * side.line_stride + k * side.k_stride;
}

// Finishes and stores four neighbours in each of ROWS rows of c. Bit 4r + j is set if one exists.
template <int ROWS>
DEVICE void store_rows(const matrix_output<f32> &output, int row, int column,
                       f32 (&values)[ROWS][4], uint32_t wanted, bool aligned)
{
    output.finish<1>(row, column, values, wanted);
    f32 *place = output.data + output.offset(GN_GEMM_C, row, column);
    if (aligned && wanted % 16 == 15) {
#pragma unroll
        for (int r = 0; r < ROWS; r++, place += output.offset(GN_GEMM_C, 1, 0))
            if (wanted >> 4 * r & 1)
                *reinterpret_cast<float4 *>(place) = {values[r][0], values[r][1], values[r][2],
                                                      values[r][3]};
        return;
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++, place += output.offset(GN_GEMM_C, 1, 0))
#pragma unroll
        for (int j = 0; j < 4; j++)
            if (wanted >> (4 * r + j) & 1)
                place[output.offset(GN_GEMM_C, 0, j)] = values[r][j];
}

DEVICE void operator+=(float4 &sum, float4 part)
{
    sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.w + part.w};
}
