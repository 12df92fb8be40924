// The third kernel of the real split GEMM, on cards whose tensor cores are fast at f64: computes
// again the outputs that the guard rejected. A block takes half a square, 64 x 128 outputs, and a
// thread one word of its mask. A few rejected outputs are a dot product each, and more than that
// cost the whole half. On ordinary data every block returns at once.
// compile-check: 80-90
#include "gemm/patch.cuh"
#include "gemm/split.h"

constexpr int THREADS = GN_SPLIT_MASK_WORDS / 2;
constexpr int FEW = 8; // for one warp

union wide_memory {
    patch stage[2][3]; // the rows, then the columns
    f32 sums[patch::SIDE][GN_SPLIT_LINES + 8];
};
static_assert(sizeof(wide_memory) == GN_SPLIT_WIDE_SHARED, "the host gives this much");

// Leaves in memory.sums the half that starts at these lines.
DEVICE void multiply_half(const gn_split_gemm &p, int64_t matrix, int64_t row, int64_t column,
                          wide_memory &memory)
{
    int own = threadIdx.x / patch::COPIERS;
    const gn_side &side = p.unsplit[own > 0];
    int64_t first = own > 0 ? column + (own - 1) * patch::SIDE : row;
    int lines = own < 3 ? int(min(side.lines - first, int64_t(patch::SIDE))) : 0;
    const f32 *corner = side_entry(p.product, side, matrix, first, 0);
    int length = int(p.product.k);
    auto fetch = [&](int k) {
        if (lines > 0 && k < length)
            patch::copy(shared_address(&memory.stage[k / patch::SIDE % 2][own]), side,
                        corner + k * side.k_stride, lines, length - k);
        copies_commit();
    };

    int top = threadIdx.x / 32 % 4 * 16;
    int right = threadIdx.x / 128;
    wide_sums sums[patch::SIDE / 8];
    fetch(0);
#pragma unroll 1
    for (int k = 0; k < length; k += patch::SIDE) {
        copies_wait<0>();
        __syncthreads();
        fetch(k + patch::SIDE);
        const patch *stage = memory.stage[k / patch::SIDE % 2];
        patch::multiply(shared_address(stage), top, shared_address(stage + 1 + right), p.unsplit,
                        sums);
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 32; i++)
        memory.sums[top + threadIdx.x % 32 / 4 + i / 2 % 2 * 8]
                   [right * patch::SIDE + i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2] =
            sums[i / 4].result(i % 4);
    __syncthreads();
}

extern "C" __global__ void __launch_bounds__(THREADS, 2) split_wide(GRID_CONSTANT gn_split_gemm p)
{
    extern __shared__ __align__(128) char bytes[];
    wide_memory &memory = *reinterpret_cast<wide_memory *>(bytes);
    follow_previous_kernel();
    if (p.counters[0] == 0)
        return;

    int down = p.side[0].slabs;
    int across = p.side[1].slabs;
    int lane = threadIdx.x % 32;
    int top = threadIdx.x / 32 * 8;
    for (int half = blockIdx.x; half < 2 * p.matrices * down * across; half += gridDim.x) {
        uint32_t word = p.rejected[int64_t(half) * THREADS + threadIdx.x];
        int count = __reduce_add_sync(~0U, __popc(word));
        bool many = __syncthreads_or(count > FEW);
        if (count == 0 && !many)
            continue;

        int square = half / 2;
        int64_t matrix = p.first_matrix + square / (down * across);
        int64_t row =
            p.side[0].first + square / across % down * GN_SPLIT_LINES + half % 2 * patch::SIDE;
        int64_t column = p.side[1].first + square % across * GN_SPLIT_LINES;
        if (many)
            multiply_half(p, matrix, row, column, memory);
        matrix_output<f32> output(p.product, matrix, row + top, column);
        if (many) {
#pragma unroll 1
            for (int r = 0; r < 8; r++) {
                const f32 *sums = &memory.sums[top + r][lane];
                f32 values[1][4] = {{sums[0], sums[32], sums[64], sums[96]}};
                output.finish<32>(r, lane, values, word >> 4 * r);
#pragma unroll
                for (int j = 0; j < 4; j++)
                    if (word >> (4 * r + j) & 1)
                        output.data[output.offset(GN_GEMM_C, r, lane + 32 * j)] = values[0][j];
            }
            continue;
        }
        matrix_lines<f32, true> a(p.product, GN_GEMM_A, matrix, row + top);
        matrix_lines<f32, true> b(p.product, GN_GEMM_B, matrix, column);
        while (uint32_t lanes = __ballot_sync(~0U, word)) {
            int owner = __ffs(int(lanes)) - 1;
            int bit = __shfl_sync(~0U, __ffs(int(word)) - 1, owner);
            f32 sum = warp_dot<f32>(a, bit / 4, b, owner + bit % 4 * 32, p.product.k);
            if (lane == owner) {
                output(bit / 4, lane + bit % 4 * 32, sum);
                word &= word - 1;
            }
        }
    }
}
