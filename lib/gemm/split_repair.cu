// The third kernel of the split GEMM: computes in plain f32 the outputs that the guard rejected.
// A block takes a square of 128 x 128 real outputs. A few rejected ones are a dot product each, and
// more than that cost the whole square. On ordinary data every block returns at once.
// compile-check: 80-999 PARTS=1 A_ALONG_K=1 B_ALONG_K=0
// compile-check: 90-999 PARTS=2 A_ALONG_K=0 B_ALONG_K=1
#include "gemm/product.cuh"
#include "gemm/split.h"
#include "kernel/async.cuh"
#include "kernel/fma_tile.cuh"

#if PARTS == 2
using Element = complex_f32;
#else
using Element = f32;
#endif

constexpr int SIDE = GN_SPLIT_LINES / PARTS;
constexpr int FEW = 64;

extern "C" __global__ void __launch_bounds__(FMA_THREADS)
    split_repair(GRID_CONSTANT gn_split_gemm p)
{
    __shared__ fma_tile<Element, SIDE, SIDE, false> tile;
    __shared__ uint32_t mask[GN_SPLIT_MASK_WORDS];
    __shared__ int found[FEW];
    __shared__ int count;
    follow_previous_kernel();
    if (p.counters[0] == 0)
        return;

    int down = p.side[0].slabs;
    int across = p.side[1].slabs;
    for (int square = blockIdx.x; square < p.matrices * down * across; square += gridDim.x) {
        __syncthreads();
        if (threadIdx.x == 0)
            count = 0;
        __syncthreads();
        for (int i = threadIdx.x; i < GN_SPLIT_MASK_WORDS; i += FMA_THREADS) {
            uint32_t word = mask[i] = p.rejected[int64_t(square) * GN_SPLIT_MASK_WORDS + i];
            if (word == 0 || i % PARTS != 0)
                continue;
            for (int place = atomicAdd(&count, __popc(word)); word && place < FEW; word &= word - 1)
                found[place++] = i * 32 + __ffs(int(word)) - 1;
        }
        __syncthreads();

        int64_t index = p.first_matrix + square / (down * across);
        int top = square / across % down * GN_SPLIT_LINES;
        int left = square % across * SIDE;
        matrix_lines<Element, A_ALONG_K> a(p.product, GN_GEMM_A, index, p.side[0].first + top);
        matrix_lines<Element, B_ALONG_K> b(p.product, GN_GEMM_B, index, p.side[1].first + left);
        matrix_output<Element> output(p.product, index, p.side[0].first + top,
                                      p.side[1].first + left);
        if (count <= FEW) {
            for (int i = threadIdx.x / 32; i < count; i += FMA_THREADS / 32) {
                int row = found[i] / 1024 * 8 + found[i] % 32 / 4;
                int column = (found[i] / 32 % 32 + found[i] % 4 * 32) / PARTS;
                Element sum = warp_dot<Element>(a, row, b, column, p.product.k);
                if (threadIdx.x % 32 == 0)
                    output(row, column, sum);
            }
            continue;
        }

        int rows = min(p.side[0].count - top, GN_SPLIT_LINES);
        int columns = min(p.side[1].count / PARTS - left, SIDE);
#pragma unroll 1
        for (int first = 0; first < rows; first += SIDE) {
            tile.run(a, min(rows - first, SIDE), b, columns, 0, p.product.k,
                     [&](int i, int j, Element sum) {
                         int row = first + i;
                         if (mask[row / 8 * 32 + j * PARTS % 32] >> (row % 8 * 4 + j * PARTS / 32) &
                             1)
                             output(row, j, sum);
                     });
            a.data += SIDE * a.line_stride;
        }
    }
}
