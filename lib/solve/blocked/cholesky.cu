// One strip of columns of a Cholesky factorisation.
//
// Warp 0 of every block factors the square on the diagonal, and shows the others each column in
// turn. They take one square each of those below.
// compile-check: 50-999 REAL=f32
#include "solve/blocked/strip.cuh"

extern "C" __global__ void __launch_bounds__(32 * GN_STRIP_WARPS, IS_F32 ? 2 : 1)
    cholesky(gn_strip p)
{
    unsigned index = blockIdx.x / p.group;
    bool on_diagonal = this_warp() == 0;
    int top = p.first;
    if (!on_diagonal)
        top += (int(blockIdx.x % p.group) * (warp_count() - 1) + this_warp()) * STRIP;
    bool exists = top < p.rows;
    int depth = p.first - p.left;
    matrix a(p.a, index);
    follow_previous_kernel();

    square<true> own;
    top = exists ? top : p.first;
    own.begin(a.at(top, p.first), a.at(top, p.left), a.pitch, exists ? depth : 0);
    load_coefficients<true>(a.at(p.first, p.left), a.pitch, depth);
    __syncthreads();
    real row[STRIP];
    own.finish(coefficients(), row);

    // The columns are shown unscaled, so that no square root comes before the barrier.
    bool definite = true;
#pragma unroll
    for (int k = 0; k < STRIP; k++) {
        real *column = warp_tile(0) + k * PITCH;
        if (on_diagonal)
            column[this_lane()] = row[k];
        __syncthreads();
        definite &= column[k] > 0;
        real factor = any_reciprocal_root(column[k]);
        row[k] *= factor;
        subtract_line(row, row[k] * factor, column, k + 1, STRIP);
    }
    __syncthreads();

    // The last block to finish writes the diagonal square, which the others have read by then.
    if (on_diagonal && p.group > 1) {
        auto *arrivals = reinterpret_cast<unsigned *>(p.mail + index * p.mail_stride);
        exists = __any_sync(~0U, this_lane() == 0 && atomicAdd(arrivals, 1U) == p.group - 1);
        if (exists)
            *arrivals = 0;
    }
    if (threadIdx.x == 0 && !definite)
        p.broken[index] = 1;
    if (exists)
        store_rows(row, a, top + this_lane(), p.first);
}
