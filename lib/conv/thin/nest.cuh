// The unrolled loops in which a patch meets a chunk of taps. Every pass and both kinds of
// arithmetic run them: the forward pass keeps a sum for each cell of the patch and a factor for
// each tap, and the filter gradient the reverse. The including file says which by OF_FILTER.
#pragma once

#include "conv/thin/tiles.cuh"

// The source's entries that a patch and a chunk span.
constexpr int span(gn_slide_axis axis)
{
    return gn_slide_span(axis, axis.patch, axis.chunk);
}

constexpr int chunks(gn_slide_axis axis)
{
    return axis.taps / axis.chunk;
}

// How far the source moves from one chunk to the next. With one chunk, it never does.
constexpr int advance(gn_slide_axis axis)
{
    return chunks(axis) > 1 ? axis.chunk * axis.dilation / axis.up : 0;
}

// The tap of a chunk at which a position reads this entry, or -1.
constexpr int tap_for(gn_slide_axis axis, int entry, int position)
{
    int reach = entry * axis.up - position * axis.down - axis.phase;
    bool meets = reach >= 0 && reach % axis.dilation == 0 && reach / axis.dilation < axis.chunk;
    return meets ? reach / axis.dilation : -1;
}

constexpr int PATCH_ROWS = Z.patch * Y.patch, CHUNK_ROWS = Z.chunk * Y.chunk;
constexpr int CHUNKS = chunks(Z) * chunks(Y) * chunks(RUN);
constexpr int SOURCE_ROWS = span(Z) * span(Y);

// The chunk's row by which a row of the source reaches one of the patch, or -1.
constexpr int chunk_row(int row, int own)
{
    int z = tap_for(Z, row / span(Y), own / Y.patch);
    int y = tap_for(Y, row % span(Y), own % Y.patch);
    return z < 0 || y < 0 ? -1 : z * Y.chunk + y;
}

// The patch's first row from `own` on that a row of the source reaches.
constexpr int next_meeting(int row, int own)
{
    while (own < PATCH_ROWS && chunk_row(row, own) < 0)
        own++;
    return own;
}

constexpr int next_row(int row)
{
    while (row < SOURCE_ROWS && next_meeting(row, 0) == PATCH_ROWS)
        row++;
    return row;
}

#if TENSOR_CORES
#include "conv/thin/mma.cuh"
#else
#include "conv/thin/fma.cuh"
#endif
#if PIECES > 1
#include "conv/thin/split.cuh"
#endif

constexpr point CHUNK_STEP = {
    {0, 0, STEP_CHANNELS, advance(Z), advance(Y), advance(RUN) * STEP_COLUMNS}};

// Where in the source's box a chunk starts.
DEVICE point take_chunk(uint32_t &number)
{
    point start = {};
    start.at[GN_COLUMN] = take(number, chunks(RUN)) * CHUNK_STEP.at[GN_COLUMN];
    start.at[GN_ROW] = take(number, chunks(Y)) * CHUNK_STEP.at[GN_ROW];
    start.at[GN_DEPTH] = take(number, chunks(Z)) * CHUNK_STEP.at[GN_DEPTH];
    return start;
}

// The sums and factors of one row of a patch or of a chunk.
struct rows {
    static constexpr int SUM_ROWS = OF_FILTER ? CHUNK_ROWS : PATCH_ROWS;
    static constexpr int FACTOR_ROWS = OF_FILTER ? PATCH_ROWS : CHUNK_ROWS;
    static constexpr int SUMS = OF_FILTER ? RUN.chunk : RUN.patch;
    static constexpr int FACTORS = OF_FILTER ? RUN.patch : RUN.chunk;

    f32 unscale; // of split products
    Factor factors[FACTOR_ROWS][FACTORS];

    DEVICE explicit rows(f32 of_products) : unscale(of_products)
    {
    }

    // `plane` is a constant offset in the source. read(row, factors) loads a row of factors, when
    // it is first needed. Templates pick the pairs of rows that meet: the compiler takes seconds to
    // drop the others from unrolled loops.
    template <int ROW = 0, class Read>
    DEVICE void multiply(Sum *sums, const Held *patch, const point &chunk, int plane, Read read)
    {
        if constexpr (next_meeting(ROW, 0) < PATCH_ROWS) {
            constexpr point STEP = {{0, 0, 0, ROW / span(Y), ROW % span(Y), 0}};
            Entry window[span(RUN)];
            read_window(window, [&](int column) {
                return source_box::address(patch, chunk, CHUNK_STEP,
                                           STEP + along(GN_COLUMN, column)) +
                       plane;
            });
            meet<ROW, next_meeting(ROW, 0)>(sums, window, read);
        }
        constexpr int NEXT = next_row(ROW + 1);
        if constexpr (NEXT < SOURCE_ROWS)
            multiply<NEXT>(sums, patch, chunk, plane, read);
    }

    template <int ROW, int OWN, class Read>
    DEVICE void meet(Sum *sums, const Entry *window, Read read)
    {
        constexpr int TAPS = chunk_row(ROW, OWN), NEXT = next_meeting(ROW, OWN + 1);
        constexpr int FACTOR_ROW = OF_FILTER ? OWN : TAPS, SUM_ROW = OF_FILTER ? TAPS : OWN;
        if constexpr (OF_FILTER ? TAPS == 0 : OWN / Y.patch < Z.up && OWN % Y.patch < Y.up)
            read(FACTOR_ROW, factors[FACTOR_ROW]);
        slide(sums + SUM_ROW * SUMS * CELL_SUMS, window, factors[FACTOR_ROW]);
        if constexpr (NEXT < PATCH_ROWS)
            meet<ROW, NEXT>(sums, window, read);
    }

    DEVICE void slide(Sum *sums, const Entry *window, const Factor *row) const
    {
        constexpr int SUM_STEP = OF_FILTER ? RUN.dilation : RUN.down;
        constexpr int FACTOR_STEP = OF_FILTER ? RUN.down : RUN.dilation;
#if PIECES > 1
        repeat<SUMS>([&](auto sum) {
            multiply_split<FACTORS, FACTOR_STEP>(sums + sum * CELL_SUMS,
                                                 window + sum * SUM_STEP + RUN.phase, row, unscale);
        });
#else
        repeat<FACTORS * SUMS>([&](auto i) {
            constexpr int FACTOR = i / SUMS, SUM = i % SUMS;
            constexpr int REACH = SUM * SUM_STEP + FACTOR * FACTOR_STEP + RUN.phase;
            if constexpr (REACH % RUN.up == 0)
                multiply_cell(sums + SUM * CELL_SUMS, window[REACH / RUN.up], row[FACTOR]);
        });
#endif
    }
};
