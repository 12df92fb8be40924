// GEMM for any card, type and strides: TILE x TILE outputs a block, by plain multiply-adds.
// A long k over few tiles is cut into slices, whose sums a second kernel adds in a fixed order.
// compile-check: 50-999 INPUT=f32 OUTPUT=f32 TILE=128 A_ALONG_K=1 B_ALONG_K=0
// compile-check: 50-999 INPUT=bf16 OUTPUT=bf16 TILE=32 A_ALONG_K=0 B_ALONG_K=1
// compile-check: 50-999 INPUT=complex_f64 OUTPUT=complex_f64 TILE=32 A_ALONG_K=1 B_ALONG_K=1
#include "gemm/portable.h"
#include "gemm/product.cuh"
#include "kernel/fma_tile.cuh"

using Sum = wide_t<INPUT>;

extern "C" __global__ void __launch_bounds__(FMA_THREADS) multiply(GRID_CONSTANT gn_portable_gemm p)
{
    __shared__ fma_tile<Sum, TILE, TILE> tile;
    const gn_product &product = p.product;
    int64_t tiles_m = (product.m + TILE - 1) / TILE;
    int64_t tiles_n = (product.n + TILE - 1) / TILE;
    int64_t tiles = tiles_m * tiles_n;

    for (int64_t item = blockIdx.x; item < tiles * product.batch * p.slices; item += gridDim.x) {
        int64_t matrix = item / tiles;
        int64_t index = matrix % product.batch;
        int64_t begin = matrix / product.batch * p.slice_length;
        int64_t row = item % tiles / tiles_n * TILE;
        int64_t column = item % tiles_n * TILE;
        matrix_lines<INPUT, A_ALONG_K> a(product, GN_GEMM_A, index, row);
        matrix_lines<INPUT, B_ALONG_K> b(product, GN_GEMM_B, index, column);
        matrix_output<OUTPUT> output(product, index, row, column);
        Sum *partial =
            static_cast<Sum *>(p.partial) + (matrix * product.m + row) * product.n + column;
        tile.run(a, int(min(product.m - row, int64_t(TILE))), b,
                 int(min(product.n - column, int64_t(TILE))), begin,
                 min(product.k, begin + p.slice_length), [&](int i, int j, Sum sum) {
                     if (p.slices > 1)
                         partial[i * product.n + j] = sum;
                     else
                         output(i, j, sum);
                 });
    }
}

extern "C" __global__ void __launch_bounds__(FMA_THREADS) combine(GRID_CONSTANT gn_portable_gemm p)
{
    const gn_product &product = p.product;
    int64_t count = product.batch * product.m * product.n;
    int64_t position = int64_t(blockIdx.x) * FMA_THREADS + threadIdx.x;
    if (position >= count)
        return;
    Sum sum = {};
    for (int64_t slice = 0; slice < p.slices; slice++)
        sum = sum + static_cast<const Sum *>(p.partial)[slice * count + position];
    int64_t line = position / product.n;
    matrix_output<OUTPUT>(product, line / product.m, line % product.m, position % product.n)(0, 0,
                                                                                             sum);
}
