// Implicit QR sweeps that make a team's tridiagonal or bidiagonal matrix diagonal.
//
// Every lane of the team finds the same rotations, and applies them to its own rows of the vectors.
// The teams of a warp keep in step, so each sweep lasts as long as the longest of theirs.
#pragma once

#include "solve/householder.cuh"

// Takes (x, z) to (length, 0). A negligible z is dropped.
struct rotation {
    real c, s, length;

    DEVICE rotation(real x, real z)
    {
        real squares = fma(x, x, z * z);
        real factor = reciprocal_root(squares);
        bool needed = squares >= LEAST_SQUARE;
        c = needed ? x * factor : 1;
        s = needed ? z * factor : 0;
        length = needed ? squares * factor : x;
    }
};

// A lane's rows of the vectors during a sweep. The column that the next rotation needs again stays
// in registers.
template <class View, bool WANTED> struct rotated {
    View vectors;
    real carried[held(View::ROWS)];

    template <class Visit> static DEVICE void each(Visit visit)
    {
#pragma unroll
        for (int h = 0; h < held(View::ROWS) && WANTED; h++)
            if ((h + 1) * LANES <= View::ROWS || h * LANES + member() < View::ROWS)
                visit(h, h * LANES + member());
    }

    DEVICE rotated(View target, int k) : vectors(target)
    {
        each([&](int h, int row) { carried[h] = vectors(row, k); });
    }

    DEVICE void turn(int k, rotation by)
    {
        real next[held(View::ROWS)];
        each([&](int h, int row) { next[h] = vectors(row, k + 1); });
        each([&](int h, int row) {
            vectors(row, k) = fma(by.c, carried[h], by.s * next[h]);
            carried[h] = fma(by.c, next[h], -by.s * carried[h]);
        });
    }

    DEVICE void finish(int k)
    {
        each([&](int h, int row) { vectors(row, k) = carried[h]; });
    }
};

// The diagonal d and the entries e beside it, scaled so that the norm is about 1.
struct band {
    real *d, *e;
    int low = 0, high = K - 1; // the last block that is not yet diagonal
    bool has_zero = false;     // on its diagonal

    // Entries below the floor count as 0. It starts far below rounding, which keeps the small
    // values of a graded matrix, and rises to rounding for a block that is slow to split.
    DEVICE void find_block(int stalls, bool bidiagonal)
    {
        real floor = stalls > 4 ? EPSILON : IS_F32 ? 0x1p-40 : 0x1p-200;
        uint32_t end = 0;
#pragma unroll 1
        for (int i = member(); i < high; i += LANES) {
            if (fabs(e[i]) > fma(EPSILON, fabs(d[i]) + fabs(d[i + 1]), floor))
                end = i + 1;
            else
                e[i] = 0;
        }
        high = int(lanes_max<LANES>(end));
        __syncwarp();
        uint32_t start = 0;
#pragma unroll 1
        for (int i = member(); i < high; i += LANES)
            start = e[i] == 0 ? i + 1 : start;
        low = int(lanes_max<LANES>(start));
        if (!bidiagonal)
            return;
        uint32_t zero = 0;
#pragma unroll 1
        for (int i = low + member(); i <= high && low < high; i += LANES)
            if (fabs(d[i]) <= floor)
                d[i] = 0, zero = 1;
        has_zero = lanes_max<LANES>(zero);
        __syncwarp();
    }

    // Calls step(k, d[k + 1], e[k + 1]) down the block. The step may write d[k] and e[k - 1].
    template <class Step> DEVICE void walk(int longest, Step step) const
    {
#pragma unroll 1
        for (int k = low; k < low + longest; k++) {
            real next_d = d[min(k + 1, K - 1)];
            real next_e = e[min(k + 1, K - 1)];
            __syncwarp();
            if (k < high)
                step(k, next_d, next_e);
        }
    }

    // Calls sweep(longest) until every team is done. False if this one is not by the limit.
    template <class Sweep> DEVICE bool converge(bool bidiagonal, Sweep sweep)
    {
#pragma unroll 1
        for (int count = 0, stalls = 0; count < 30 * K && K > 1; count++) {
            int before = high;
            find_block(stalls, bidiagonal);
            stalls = high == before ? stalls + 1 : 0;
            int longest = int(lanes_max<32>(high - low));
            if (longest == 0)
                break;
            sweep(longest);
            __syncwarp();
        }
        return high == 0;
    }

    static DEVICE real root(real squares)
    {
        return squares * reciprocal_root(squares + LEAST_SQUARE);
    }

    // Wilkinson's shift.
    template <bool WANTED, class View> DEVICE bool diagonalise_symmetric(View vectors)
    {
        return converge(false, [&](int longest) {
            int last = max(high - 1, 0);
            real half = (d[last] - d[high]) / 2;
            real square = e[last] * e[last];
            real shift =
                d[high] - square * reciprocal(half + copysign(root(half * half + square), half));
            real diagonal = d[low];
            real beside = e[low];
            real x = diagonal - shift;
            real z = beside;
            rotated<View, WANTED> rows(vectors, low);
            walk(longest, [&](int k, real next_d, real next_e) {
                rotation turn(x, z);
                real mixed = fma(next_d - diagonal, turn.s, 2 * beside * turn.c);
                if (k > low)
                    e[k - 1] = turn.length;
                d[k] = fma(turn.s, mixed, diagonal);
                diagonal = fma(-turn.s, mixed, next_d);
                x = fma(turn.c, mixed, -beside);
                z = turn.s * next_e;
                beside = turn.c * next_e;
                rows.turn(k, turn);
            });
            if (low < high) {
                e[last] = x;
                d[high] = diagonal;
                rows.finish(high);
            }
        });
    }

    // The shift is the smaller singular value of the last 2 x 2 block. With a zero on the diagonal
    // it is Demmel and Kahan's sweep with no shift, which splits the zero off exactly.
    template <bool LEFT, bool RIGHT, class U, class V> DEVICE bool diagonalise_bidiagonal(U u, V v)
    {
        return converge(true, [&](int longest) {
            int last = max(high - 1, 0);
            real sum = fabs(d[last]) + fabs(d[high]);
            real gap = fabs(d[last]) - fabs(d[high]);
            real square = e[last] * e[last];
            real shift = 2 * fabs(d[last] * d[high]) *
                         reciprocal(root(sum * sum + square) + root(gap * gap + square));
            real diagonal = d[low];
            real beside = e[low];
            real x = has_zero ? diagonal
                              : (fabs(diagonal) - shift) *
                                    fma(shift, reciprocal(diagonal), copysign(real(1), diagonal));
            real z = beside;
            real above[2] = {}; // the row above: its entry beside the diagonal, and the bulge
            rotated<U, LEFT> left_rows(u, low);
            rotated<V, RIGHT> right_rows(v, low);
            walk(longest, [&](int k, real next_d, real next_e) {
                rotation right(x, z);
                if (k > low)
                    e[k - 1] = fma(right.c, above[0], right.s * above[1]);
                rotation left(fma(right.c, diagonal, right.s * beside), right.s * next_d);
                d[k] = left.length;
                beside = has_zero ? 0 : fma(right.c, beside, -right.s * diagonal);
                next_d *= right.c;
                above[0] = fma(left.c, beside, left.s * next_d);
                above[1] = left.s * next_e;
                diagonal = fma(left.c, next_d, -left.s * beside);
                beside = left.c * next_e;
                x = has_zero ? next_d : above[0];
                z = has_zero ? next_e : above[1];
                right_rows.turn(k, right);
                left_rows.turn(k, left);
            });
            if (low < high) {
                e[last] = above[0];
                d[high] = diagonal;
                left_rows.finish(high);
                right_rows.finish(high);
            }
        });
    }
};
