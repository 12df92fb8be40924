// A thread's walk down the source rows of its strip, which every pass shares.
//
// For LAYERS of the layers, the registers hold the filter and the rows of the next AHEAD steps.
#pragma once

#include "conv/depthwise/table.cuh"

// Step n reads DOWN source rows and finishes UP target rows. Its slot s is row n * UP + s - LAG.
constexpr int LAG = TAPS_Y > PHASE_Y ? (TAPS_Y - 1 - PHASE_Y) / DOWN : 0;
constexpr int SLOTS = LAG + PHASE_Y + 1 > UP ? LAG + PHASE_Y + 1 : UP;

// The tap that joins a slot and one of the step's source rows. It may be out of range.
constexpr int row_tap(int slot, int row)
{
    return (LAG - slot) * DOWN + row + PHASE_Y;
}

// A strip's rows in the source. Rows outside the tensor are skipped, and columns read as 0.
struct source_rows {
    struct layer {
        Index offset;
        int end; // 0 in the padding
    };

    const TYPE *row;
    Index row_pitch, column_pitch;
    source_line::mask columns;
    int at, spacing, end; // in rows

    DEVICE source_rows(const gn_strip_launch &p, const window<const TYPE> &in, const strip &own)
        : row_pitch(in.pitch[GN_ROWS] * dilation_of(p, GN_ROWS)),
          column_pitch(SOURCE_STEP ? SOURCE_STEP
                                   : in.pitch[GN_COLUMNS] * dilation_of(p, GN_COLUMNS)),
          spacing(dilation_of(p, GN_ROWS))
    {
        int top = source_from(p, GN_ROWS, own.target[GN_ROWS]);
        int left = source_from(p, GN_COLUMNS, own.target[GN_COLUMNS]);
        row = in.data + (in.offset(GN_ROWS, top) + in.offset(GN_COLUMNS, left));
        columns = source_line::inside(
            left, dilation_of(p, GN_COLUMNS), p.axis[GN_COLUMNS].source,
            source_line::between(ALONG_COLUMNS.first_sure, ALONG_COLUMNS.end_sure),
            source_line::between(ALONG_COLUMNS.first, ALONG_COLUMNS.end));
        at = top;
        int used = ((own.rows - 1) * DOWN + TAPS_Y - 1 - PHASE_Y + UP) / UP;
        end = own.rows > 0 ? max(min(at + used * spacing, p.axis[GN_ROWS].source), 0) : 0;
    }

    DEVICE layer layer_at(const gn_strip_launch &p, const window<const TYPE> &in, const strip &own,
                          int index) const
    {
        layer_place found(p, in, own, index);
        return {found.offset, found.exists ? end : 0};
    }

    DEVICE bool exists(const layer &in, int index) const
    {
        return uint32_t(at + index * spacing) < uint32_t(in.end);
    }

    DEVICE void load(const layer &from, int index, source_line &to) const
    {
        if (exists(from, index))
            to.load(row + (from.offset + index * row_pitch), column_pitch, columns);
    }

    DEVICE void advance()
    {
        at += DOWN * spacing;
        row += DOWN * row_pitch;
    }
};

// The rows of LAYERS layers, each loaded AHEAD steps before it is used.
struct row_queue {
    source_rows rows;
    source_rows::layer layers[LAYERS];
    source_line lines[AHEAD][LAYERS][DOWN];

    DEVICE row_queue(const gn_strip_launch &p, const window<const TYPE> &in, const strip &own,
                     int first_layer)
        : rows(p, in, own)
    {
#pragma unroll
        for (int layer = 0; layer < LAYERS; layer++)
            layers[layer] = rows.layer_at(p, in, own, first_layer + layer);
#pragma unroll
        for (int turn = 0; turn < AHEAD; turn++) {
#pragma unroll
            for (int i = 0; i < LAYERS * DOWN; i++)
                rows.load(layers[i / DOWN], i % DOWN, lines[turn][i / DOWN][i % DOWN]);
            rows.advance();
        }
    }

    // Calls use(layer, row, exists, values) for a step's rows. `turn` is the step modulo AHEAD.
    template <class Use> DEVICE void step(int turn, Use use)
    {
        // Widening frees a line at once. A wide one would have to be copied.
        constexpr bool EARLY = sizeof(TYPE) == 2 || AHEAD == 1;
#pragma unroll
        for (int i = 0; i < LAYERS * DOWN; i++) {
            source_line &next = lines[turn][i / DOWN][i % DOWN];
            source_line::values values;
            next.unpack(values);
            if (EARLY)
                rows.load(layers[i / DOWN], i % DOWN, next);
            use(i / DOWN, i % DOWN, rows.exists(layers[i / DOWN], i % DOWN - AHEAD * DOWN), values);
            if (!EARLY)
                rows.load(layers[i / DOWN], i % DOWN, next);
        }
        rows.advance();
    }
};

// Every thread takes the steps of a whole strip, which lets the compiler see that branches on the
// step are uniform.
DEVICE int count_steps(const gn_strip_launch &p)
{
    return (p.axis[GN_ROWS].length + LAG + UP - 1) / UP;
}

// Calls body(step, step % AHEAD), with a constant for the second.
template <class Body> DEVICE void each_step(const gn_strip_launch &p, Body body)
{
    int steps = count_steps(p);
#pragma unroll 1
    for (int step = 0; step < steps; step += AHEAD) {
#pragma unroll
        for (int turn = 0; turn < AHEAD; turn++) {
            if (turn > 0 && step + turn >= steps)
                return;
            body(step + turn, turn);
        }
    }
}
