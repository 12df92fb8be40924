// A triangular solve for at most four columns, where a lane for each would leave the warp idle.
//
// A thread takes one of the rows from `first` to `last`. The warps solve their squares in turn, and
// show the others the result. The triangle is as in substitute.cu.
// compile-check: 50-999 REAL=f32 LOWER=0 TRANSPOSED=1 UNIT=0
#include "solve/blocked/strip.cuh"

DEVICE void load_line(const matrix &a, int row, int column, real (&line)[STRIP])
{
#pragma unroll
    for (int k = 0; k < STRIP; k++)
        line[k] = TRANSPOSED ? *a.at(column + k, row)
                             : quad_at(a.at(row, column + k / 4 * 4)).item[k % 4];
}

DEVICE void solve_square(quad &own, const real (&line)[STRIP], divisor divide)
{
#pragma unroll
    for (int step = 0; step < STRIP; step++) {
        int k = LOWER ? step : STRIP - 1 - step;
        bool later = LOWER ? this_lane() > k : this_lane() < k;
#pragma unroll
        for (real &value : own.item) {
            real solved = __shfl_sync(~0U, UNIT ? value : divide(value), k);
            value = later ? fma(-line[k], solved, value) : this_lane() == k ? solved : value;
        }
    }
}

extern "C" __global__ void __launch_bounds__(GN_NARROW_ROWS) narrow(gn_strip p)
{
    __shared__ quad shown[GN_NARROW_ROWS];
    matrix a(p.a, blockIdx.x);
    matrix x(p.x, blockIdx.x);
    int row = p.first + int(threadIdx.x);
    int own_turn = LOWER ? this_warp() : warp_count() - 1 - this_warp();
    auto start_of = [&](int turn) { return STRIP * (LOWER ? turn : warp_count() - 1 - turn); };
    follow_previous_kernel();

    quad own = quad_at(x.at(row, 0));
    divisor divide(UNIT ? 1 : *a.at(row, row));
    real next[STRIP];
    load_line(a, row, p.first + start_of(0), next);
#pragma unroll 1
    for (int turn = 0; turn < warp_count(); turn++) {
        real line[STRIP];
#pragma unroll
        for (int k = 0; k < STRIP; k++)
            line[k] = next[k];
        if (turn < own_turn)
            load_line(a, row, p.first + start_of(turn + 1), next);
        if (turn == own_turn) {
            solve_square(own, line, divide);
            shown[threadIdx.x] = own;
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < STRIP && turn < own_turn; k++) {
            quad solved = shown[start_of(turn) + k];
#pragma unroll
            for (int c = 0; c < 4; c++)
                own.item[c] = fma(-line[k], solved.item[c], own.item[c]);
        }
    }
    quad_at(x.at(row, 0)) = own;
}
