// Tensor-core products for nest.cuh. A worker is a warp that takes 16 patches as the rows of a
// matrix. A step of the run is 16 elements of the source's interleaved columns and channels: two
// units of 8, from one row or from the same place in two planes. A cell is enough columns of the
// target for its windows to start on a unit, and for its channels to fill whole units.
//
// The filter is then a banded (Toeplitz) matrix, whose columns are shifts of a few lines. Only
// those are stored: TYPE[plane][z][y][period][target channel][line]. Columns of the cell that are
// `period` apart read the same line, `advance` elements earlier, which is an even number.
#pragma once

using Weight = Held;

constexpr int CELL_UNITS = W.cell * OUTER / GN_UNIT; // in one plane
constexpr int UNITS = CELL_UNITS * W.channels / OUTER;

struct Entry {
    uint32_t word[PIECES][4];
};

struct Factor {
    uint32_t unit[PIECES][UNITS][2];
};

constexpr int WORKER = 32, WORKER_PATCHES = GN_WARP_PATCHES;
constexpr int CELL_SUMS = 4 * UNITS;
constexpr int STEP_CHANNELS = W.paired ? 2 * INNER : INNER;
constexpr int STEP_ELEMENTS = W.paired ? GN_UNIT : 2 * GN_UNIT,
              STEP_COLUMNS = STEP_ELEMENTS / INNER;
constexpr int PHASE = X.phase - RUN.phase * STEP_COLUMNS * X.up; // from the first step that is read
constexpr int LEAD = (W.cell / W.period - 1) * W.advance; // zeros before a line's first column
constexpr int CHUNK_WEIGHTS = RUN.chunk * STEP_ELEMENTS;
constexpr int ROW_WEIGHTS = W.period * W.channels * W.line;

DEVICE int lane()
{
    return int(threadIdx.x % WORKER);
}

DEVICE void multiply_cell(Sum *sums, const Entry &entry, const Factor &factor)
{
    repeat<UNITS>([&](auto unit) {
        mma_f16<Held>(reinterpret_cast<Sum(&)[4]>(sums[4 * unit]), entry.word[0],
                      factor.unit[0][unit]);
    });
}

template <class Address> DEVICE void read_window(Entry *window, Address address)
{
    repeat<(span(RUN) - RUN.phase) * PIECES>([&](auto i) {
        constexpr int STEP = RUN.phase + i / PIECES, PIECE = i % PIECES;
        uint32_t start = shared_address(address(STEP * STEP_COLUMNS) + PIECE * W.buffer);
        if constexpr (OF_FILTER)
            load_matrices_transposed(window[STEP].word[PIECE], start);
        else
            load_matrices(window[STEP].word[PIECE], start);
    });
}

DEVICE int read_patch()
{
    return OF_FILTER ? lane() / 16 * 8 + lane() % 8 : lane() % 16;
}

DEVICE int read_offset()
{
    return (OF_FILTER ? lane() / 8 % 2 : lane() / 16) *
           (W.paired ? SOURCE_BOX.pitch[GN_CHANNEL] : GN_UNIT);
}

// The channel and column of an element of a cell's unit.
DEVICE point unit_point(int unit, uint32_t element)
{
    return {{0, 0, unit / CELL_UNITS * OUTER + int(element % OUTER), 0, 0,
             unit % CELL_UNITS * (GN_UNIT / OUTER) + int(element / OUTER)}};
}

// Forward pass and data gradient.

DEVICE void read_weights(Factor *row, const Weight *weights, int row_start)
{
    constexpr int SECOND = W.paired ? Z.taps * Y.taps * ROW_WEIGHTS : GN_UNIT;
    auto start = [](const point &p) {
        uint32_t column = p.at[GN_COLUMN];
        return int((column % W.period * W.channels + p.at[GN_CHANNEL]) * W.line -
                   column / W.period * W.advance);
    };
#pragma unroll
    for (int i = 0; i < RUN.chunk * UNITS * 2; i++) {
        int step = i / 2 / UNITS;
        int unit = i / 2 % UNITS;
        bool separable = GN_UNIT / OUTER % W.period == 0 || W.period % (GN_UNIT / OUTER) == 0;
        const int own = start(unit_point(separable ? 0 : unit, lane() / 4)) + lane() % 4 * 2;
        const int common = row_start + (separable ? start(unit_point(unit, 0)) : 0) + LEAD;
        const Weight *pair =
            settled(weights + own) + (common + step * STEP_ELEMENTS + i % 2 * SECOND);
        repeat<PIECES>([&](auto piece) {
            row[step].unit[piece][unit][i % 2] =
                *reinterpret_cast<const uint32_t *>(pair + piece * (W.weights / PIECES));
        });
    }
}

DEVICE bool weight_entry(uint32_t index, point &entry)
{
    int flat = take(index, W.line) - LEAD;
    entry.at[GN_IMAGE] = take(index, W.channels);
    entry.at[GN_CHANNEL] = flat & (INNER - 1);
    int reach = (flat - entry.at[GN_CHANNEL]) / INNER * X.up - int(index) * X.down - PHASE;
    entry.at[GN_COLUMN] = reach / X.dilation;
    return reach >= 0 && reach % X.dilation == 0 && entry.at[GN_COLUMN] < X.taps;
}

DEVICE int own_patch(int sum)
{
    return lane() / 4 + sum % 4 / 2 * 8;
}

DEVICE point cell_point(int sum)
{
    return unit_point(sum / 4, sum % 2);
}

DEVICE point own_point()
{
    return unit_point(0, lane() % 4 * 2);
}

// Filter gradient. The patches are now the sum's axis, and the sums are every product of a window's
// element with a cell's: an entry of the filter is a diagonal of those.

DEVICE int target_offset(int own)
{
    return __shfl_sync(~0U, own, lane() % 16 / 8 * 16 + lane() % 8);
}

DEVICE void read_target(Factor *row, const Held *start)
{
    repeat<RUN.patch * UNITS>([&](auto i) {
        point at = unit_point(i % UNITS, 0) + along(GN_COLUMN, i / UNITS * W.cell);
        repeat<PIECES>([&](auto piece) {
            load_matrices_transposed(
                row[i / UNITS].unit[piece][i % UNITS],
                shared_address(start + target_box::offset(at) + piece * W.buffer));
        });
    });
}

struct sum_place {
    int step, sum, thread;
};

DEVICE sum_place find_sum(uint32_t target_channel, uint32_t source_channel, int tap, int column)
{
    uint32_t flat = (column * X.down + tap * X.dilation + PHASE) * INNER + source_channel % INNER;
    uint32_t row = flat % STEP_ELEMENTS + source_channel / INNER * GN_UNIT;
    uint32_t element =
        target_channel / OUTER * CELL_UNITS * GN_UNIT + column * OUTER + target_channel % OUTER;
    return {int(flat / STEP_ELEMENTS), int(element / GN_UNIT * 4 + row / 8 * 2 + element % 2),
            int(row % 8 * 4 + element % GN_UNIT / 2)};
}
