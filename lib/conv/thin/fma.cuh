// Plain multiply-adds for nest.cuh. A worker is a thread, and a cell is one position. A thread
// reads vectors along a row, or where a box interleaves channels, across those.
//
// A patch's weights are Sum[plane][z][y][chunk along x][tap][source channel][target channel], with
// each chunk padded to 16 bytes.
#pragma once

using Weight = Sum;

constexpr int WORKER = 1, WORKER_PATCHES = 1;
constexpr int PAIRS = INNER * W.channels; // of a source and a target channel
constexpr int CELL_SUMS = OF_FILTER ? PAIRS : W.channels;
constexpr int STEP_CHANNELS = INNER, STEP_COLUMNS = 1;
constexpr int WEIGHT_VECTOR = 16 / sizeof(Sum);
constexpr int CHUNK_WEIGHTS =
    (RUN.chunk * PAIRS + WEIGHT_VECTOR - 1) / WEIGHT_VECTOR * WEIGHT_VECTOR;
constexpr int ROW_WEIGHTS = chunks(RUN) * CHUNK_WEIGHTS;

struct Entry {
    Sum channel[INNER];
};

struct Factor {
    Sum channel[OF_FILTER ? W.channels : PAIRS];
};

DEVICE void multiply_cell(Sum *sums, const Entry &entry, const Factor &factor)
{
    repeat<PAIRS>([&](auto pair) {
        Sum &sum = sums[pair % CELL_SUMS];
        sum = multiply_add(entry.channel[pair / W.channels],
                           factor.channel[OF_FILTER ? pair % W.channels : pair], sum);
    });
}

// Calls use(i, value) for COUNT elements, of which the i-th is at address(i).
template <int COUNT, int WIDTH, class T, class Address, class Use>
DEVICE void read_vectors(Address address, Use use)
{
#pragma unroll
    for (int first = 0; first < COUNT; first += WIDTH) {
        auto vector = *reinterpret_cast<const pack<T, WIDTH> *>(address(first));
#pragma unroll
        for (int i = 0; i < WIDTH && first + i < COUNT; i++)
            use(first + i, widen(vector.item[i]));
    }
}

template <class Address> DEVICE void read_window(Entry *window, Address address)
{
    read_vectors<span(RUN) * INNER, SOURCE_BOX.read, TYPE>(
        [&](int i) { return address(i / INNER); },
        [&](int i, Sum value) { window[i / INNER].channel[i % INNER] = value; });
}

// The patch among a worker's that this thread reads, and its offset in that patch's window.
DEVICE int read_patch()
{
    return 0;
}

DEVICE int read_offset()
{
    return 0;
}

// Forward pass and data gradient.

DEVICE void read_weights(Factor *row, const Weight *weights, int row_start)
{
    read_vectors<RUN.chunk * PAIRS, WEIGHT_VECTOR, Sum>(
        [&](int i) { return settled(weights) + (row_start + i); },
        [&](int i, Sum value) { row[i / PAIRS].channel[i % PAIRS] = value; });
}

// The target channel (as GN_IMAGE), source channel and tap of a row's weight, if it is one.
DEVICE bool weight_entry(uint32_t index, point &entry)
{
    uint32_t within = take(index, CHUNK_WEIGHTS);
    entry.at[GN_IMAGE] = take(within, W.channels);
    entry.at[GN_CHANNEL] = take(within, INNER);
    entry.at[GN_COLUMN] = int(index * RUN.chunk + within);
    return within < RUN.chunk;
}

// The patch among a worker's that a sum belongs to, and the sum's place in its cell.
DEVICE int own_patch(int /*sum*/)
{
    return 0;
}

DEVICE point cell_point(int sum)
{
    return along(GN_CHANNEL, sum);
}

// What this thread adds to each of those places.
DEVICE point own_point()
{
    return {};
}

// Filter gradient.

DEVICE int target_offset(int own)
{
    return own;
}

DEVICE void read_target(Factor *row, const TYPE *start)
{
#pragma unroll
    for (int k = 0; k < W.channels; k += OUTER)
        read_vectors<RUN.patch * OUTER, TARGET_BOX.read, TYPE>(
            [&](int i) { return start + target_box::offset({{0, 0, k, 0, 0, i / OUTER}}); },
            [&](int i, Sum value) { row[i / OUTER].channel[k + i % OUTER] = value; });
}

// Where a worker keeps the products of a tap with one column of the cells.
struct sum_place {
    int step, sum, thread; // step of the run, and index in that step's sums
};

DEVICE sum_place find_sum(int target_channel, int source_channel, int tap, int /*column*/)
{
    return {tap, source_channel * W.channels + target_channel, 0};
}
