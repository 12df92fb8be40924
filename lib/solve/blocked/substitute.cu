// Exchanges of rows, and triangular solves, for a warp's 32 columns at a time.
//
// A lane takes one column. The triangle is the LOWER or upper one of a or of its TRANSPOSED form,
// with ones on its diagonal if UNIT. An upper one is worked from `last` back to `first`.
// compile-check: 50-999 REAL=f32 LOWER=1 TRANSPOSED=0 UNIT=1
// compile-check: 90-90 REAL=f64 LOWER=0 TRANSPOSED=1 UNIT=0
#include "solve/blocked/strip.cuh"

DEVICE void solve_square(real (&column)[STRIP], const real *triangle)
{
#pragma unroll
    for (int step = 0; step < STRIP; step++) {
        int k = LOWER ? step : STRIP - 1 - step;
        if (!UNIT)
            column[k] = divisor(triangle[k * PITCH + k])(column[k]);
        subtract_line(column, column[k], triangle + k * PITCH, LOWER ? k + 1 : 0,
                      LOWER ? STRIP : k);
    }
}

extern "C" __global__ void __launch_bounds__(32 * GN_STRIP_WARPS, IS_F32 ? 2 : 1)
    substitute(gn_strip p)
{
    unsigned index = blockIdx.x / p.group;
    int along = (int(blockIdx.x % p.group) * warp_count() + this_warp()) * STRIP;
    int only_moved = p.columns[1] - p.columns[0];
    int column = along < only_moved ? p.columns[0] + along : p.columns[2] + along - only_moved;
    bool exists = along < only_moved || column < p.columns[3];
    bool solves = exists && along >= only_moved;
    matrix a(p.a, index);
    matrix x(p.x, index);
    const int32_t *pivots = p.pivots + index * p.pivots_stride + this_lane();
    follow_previous_kernel();

    int pivot = p.moves[0] < p.moves[1] ? pivots[p.moves[0]] : 0;
#pragma unroll 1
    for (int first = p.moves[0]; first < p.moves[1] && exists; first += STRIP) {
        int next = first + STRIP < p.moves[1] ? pivots[first + STRIP] : 0;
        exchange_rows(x, column, first, pivot);
        pivot = next;
    }
    if (along + (warp_count() - this_warp()) * STRIP <= only_moved)
        return;

#pragma unroll 1
    for (int done = 0; done < p.last - p.first; done += STRIP) {
        int top = LOWER ? p.first + done : p.last - STRIP - done;
        int depth = LOWER ? top - p.left : done;
        int from = LOWER ? p.left : top;
        square<false> own;
        if (solves)
            own.begin(x.at(top, column), x.at(LOWER ? from : top + STRIP, column), x.pitch, depth);
        load_coefficients<!TRANSPOSED>(TRANSPOSED ? a.at(from, top) : a.at(top, from), a.pitch,
                                       depth + STRIP);
        __syncthreads();
        if (solves) {
            real values[STRIP];
            own.finish(coefficients() + (LOWER ? 0 : STRIP * PITCH), values);
            solve_square(values, coefficients() + (LOWER ? depth * PITCH : 0));
            real *to = x.at(top, column + this_lane());
#pragma unroll
            for (int i = 0; i < STRIP; i++, to += x.pitch)
                *to = values[i];
        }
        __syncthreads();
    }
}
