// Householder reflections of a team's matrix in shared memory. Each lane takes whole columns.
#pragma once

#include "solve/team.cuh"

template <int ROW_COUNT, int COLUMN_COUNT, int ROW_PITCH, int COLUMN_PITCH> struct view {
    static constexpr int ROWS = ROW_COUNT, COLUMNS = COLUMN_COUNT;
    real *base;

    DEVICE real &operator()(int row, int column) const
    {
        return base[row * ROW_PITCH + column * COLUMN_PITCH];
    }

    DEVICE view<COLUMNS, ROWS, COLUMN_PITCH, ROW_PITCH> transposed() const
    {
        return {base};
    }
};

DEVICE real team_sum(real value)
{
#pragma unroll
    for (int distance = 1; distance < LANES; distance *= 2)
        value += shuffle_xor(value, distance);
    return value;
}

// Turns column k, from row `top` down, into the vector of the reflector that clears it.
template <class View> DEVICE reflector make_reflector(View a, int top, int k)
{
    real squares = 0;
#pragma unroll 1
    for (int i = top + 1 + member(); i < View::ROWS; i += LANES)
        squares = fma(a(i, k), a(i, k), squares);
    reflector made(a(top, k), team_sum(squares));
    __syncwarp();
    a(top, k) = made.head;
    __syncwarp();
    return made;
}

// Up to COUNT of a lane's columns, from `first` on, which are worked on together so that they share
// the loads of a vector. Those past the edge repeat the first.
template <class View, int COUNT> struct column_set {
    int index[COUNT];
    bool exists[COUNT];

    DEVICE explicit column_set(int first)
    {
        each([&](int c) {
            exists[c] = first + c * LANES < View::COLUMNS;
            index[c] = exists[c] ? first + c * LANES : first;
        });
    }

    template <class Visit> static DEVICE void each(Visit visit)
    {
#pragma unroll
        for (int c = 0; c < COUNT; c++)
            visit(c);
    }

    // The inner products with w(i), over the rows from `top` down.
    template <class Vector> DEVICE void dot(View a, int top, Vector w, real (&sums)[COUNT]) const
    {
        each([&](int c) { sums[c] = 0; });
#pragma unroll 4
        for (int i = top; i < View::ROWS; i++) {
            real factor = w(i);
            each([&](int c) { sums[c] = fma(factor, a(i, index[c]), sums[c]); });
        }
    }

    // Sets a(i, c) = change(i, c, a(i, c)). The loads of four rows go ahead of their stores.
    template <class Change> DEVICE void update(View a, int top, Change change) const
    {
        auto rows = [&](int first, auto &values) {
            constexpr int DEPTH = sizeof values / sizeof values[0];
#pragma unroll
            for (int i = 0; i < DEPTH; i++)
                each([&](int c) { values[i][c] = change(first + i, c, a(first + i, index[c])); });
#pragma unroll
            for (int i = 0; i < DEPTH; i++)
                each([&](int c) {
                    if (exists[c])
                        a(first + i, index[c]) = values[i][c];
                });
        };
        real four[4][COUNT];
        real one[1][COUNT];
#pragma unroll 1
        for (; top + 4 <= View::ROWS; top += 4)
            rows(top, four);
#pragma unroll 1
        for (; top < View::ROWS; top++)
            rows(top, one);
    }
};

// Calls visit(column_set) for this lane's columns from `first` on, and then waits for the others.
template <class View, class Visit> DEVICE void each_column_set(int first, Visit visit)
{
#pragma unroll 1
    for (; View::COLUMNS > LANES && View::COLUMNS - first > LANES; first += 2 * LANES)
        visit(column_set<View, 2>(first + member()));
    if (first + member() < View::COLUMNS)
        visit(column_set<View, 1>(first + member()));
    __syncwarp();
}

// Applies I - gain w w' to the rows from `top` down, of the columns from `first` on.
template <class View, class Vector>
DEVICE void apply_reflector(View a, int top, int first, Vector w, real gain)
{
    each_column_set<View>(first, [&](auto set) {
        real amounts[sizeof set.exists];
        set.dot(a, top, w, amounts);
        set.each([&](int c) { amounts[c] *= -gain; });
        set.update(a, top, [&](int i, int c, real old) { return fma(amounts[c], w(i), old); });
    });
}

// Clears column k below row `top` with a reflection of all the columns after it.
template <class View> DEVICE real clear_column(View a, int top, int k, real *gains)
{
    reflector step = make_reflector(a, top, k);
    gains[k] = step.gain;
    apply_reflector(a, top, k + 1, [&](int i) { return a(i, k); }, step.gain);
    return step.result;
}

// The same below row k + 1 of a symmetric matrix, reflected from both sides.
template <class View> DEVICE real clear_symmetric(View a, int k, real *gains, real *scratch)
{
    reflector step = make_reflector(a, k + 1, k);
    gains[k] = step.gain;
    auto w = [&](int i) { return a(i, k); };
    real overlap = 0;
    each_column_set<View>(k + 1, [&](auto set) {
        real sums[sizeof set.exists];
        set.dot(a, k + 1, w, sums);
        set.each([&](int c) {
            if (set.exists[c]) {
                scratch[set.index[c]] = sums[c] * step.gain;
                overlap = fma(sums[c] * step.gain, w(set.index[c]), overlap);
            }
        });
    });
    overlap = team_sum(overlap) * step.gain / 2;
#pragma unroll 1
    for (int i = k + 1 + member(); i < View::ROWS; i += LANES)
        scratch[i] = fma(-overlap, w(i), scratch[i]);
    __syncwarp();
    each_column_set<View>(k + 1, [&](auto set) {
        real own[sizeof set.exists][2];
        set.each([&](int c) { own[c][0] = w(set.index[c]), own[c][1] = scratch[set.index[c]]; });
        set.update(a, k + 1, [&](int i, int c, real old) {
            return fma(-own[c][0], scratch[i], fma(-own[c][1], w(i), old));
        });
    });
    return step.result;
}

// Multiplies out the reflectors in the columns of `source`, where that of column k starts at row
// k + OFFSET. The product may overwrite them.
template <int OFFSET, class View, class Source>
DEVICE void accumulate(View q, Source source, const real *gains)
{
#pragma unroll 1
    for (int top = View::COLUMNS - 1; top >= 0; top--) {
        int k = max(top - OFFSET, 0);
        real gain = top >= OFFSET ? gains[k] : 0;
        real amount = top >= OFFSET ? -gain * source(top, k) : 0;
#pragma unroll 1
        for (int j = top + 1 + member(); j < View::COLUMNS; j += LANES)
            q(top, j) = 0;
        __syncwarp();
        if (top >= OFFSET)
            apply_reflector(q, top, top + 1, [&](int i) { return source(i, k); }, gain);
#pragma unroll 1
        for (int i = top + member(); i < View::ROWS; i += LANES)
            q(i, top) = fma(amount, top >= OFFSET ? source(i, k) : 0, real(i == top));
        __syncwarp();
    }
}
