// One pass of an on-chip transform (shape.h): which butterflies a thread takes, and where their
// values come from and go to.
//
// The macros SIZES, RADICES, AXES, STRIDES and ORDERS are the fields of an fft_shape.
#pragma once

#include "fft/chip/real_butterfly.cuh"
#include "kernel/async.cuh"

constexpr fft_shape shape = {SIZES, {RADICES}, {AXES}, {STRIDES}, {ORDERS}};

constexpr int DIGITS = shape.digits, CHIRP = shape.chirp_digit;
constexpr int LINES = shape.lines, THREADS = shape.threads, CLUSTER = shape.cluster;
constexpr bool HALVED = shape.halved, PACKED = shape.packed, RADER = shape.rader;
constexpr bool IS_REAL = HALVED || PACKED;
constexpr int RANK = shape.axis[DIGITS - 1] + 1;
constexpr int EVERY = 1 << 30;

template <int DIGIT> constexpr int RADIX = shape.radix[DIGIT];
template <int DIGIT> constexpr int AXIS = shape.axis[DIGIT];
template <int DIGIT> constexpr int STRIDE = shape.stride[DIGIT];
template <int DIGIT> constexpr int KEPT = fft_kept(&shape, DIGIT);
template <int DIGIT> constexpr int HELD = fft_held(&shape, DIGIT);
template <int DIGIT> constexpr int SIGNAL_WEIGHT = fft_signal_weight(&shape, DIGIT);
template <int DIGIT> constexpr int SPECTRUM_WEIGHT = fft_spectrum_weight(&shape, DIGIT);
template <int WHICH> constexpr int LENGTH = fft_length(&shape, WHICH);

// The signal's samples on axis 0, and those in each of the transform's points.
constexpr int PACKING = PACKED ? 2 : 1, SAMPLES = PACKING * LENGTH<0>;

#define FFT_KERNEL extern "C" __global__ void __launch_bounds__(THREADS, shape.blocks)

extern __shared__ __align__(FFT_VECTOR_BYTES)
number tile[]; // NOLINT(bugprone-dynamic-*)

// An index of the signal or of the spectrum. On axis 0 it is on[0] + fixed, with a constant kept
// apart so that it ends up in an instruction's offset.
struct point {
    int on[FFT_AXES];
    int fixed;

    DEVICE int first() const
    {
        return on[0] + fixed;
    }

    // factor * index + offset, on axis 0.
    DEVICE point mapped(int factor, int offset) const
    {
        return {{factor * on[0], on[1], on[2]}, factor * fixed + offset};
    }

    template <class T> DEVICE T *in(T *data, int stride) const
    {
        return data + on[0] * stride + fixed * stride;
    }
};

// A block's share of the work.
struct block {
    const fft_parameters &p;
    int rank = 0; // in its cluster
    uint32_t first_line;
    int lines;

    DEVICE explicit block(const fft_parameters &parameters) : p(parameters)
    {
        uint32_t index = blockIdx.x;
        if constexpr (CLUSTER > 1)
            cluster_place(rank, index);
        first_line = index * LINES;
        lines = LINES == 1 ? 1 : int(min(p.lines - first_line, uint32_t(LINES)));
        follow_previous_kernel();
        if constexpr (CLUSTER > 1)
            cluster_sync_shared(); // no block may write to one that has not started
    }
};

// Reads through the cache for constant data, which lets the compiler move the load anywhere.
template <class T> DEVICE T load_constant(const T *address)
{
    union {
        T value;
        float one;
        float2 two;
        float4 four;
    } bits;
    if constexpr (sizeof(T) == sizeof(float4))
        bits.four = __ldg(reinterpret_cast<const float4 *>(address));
    else if constexpr (sizeof(T) == sizeof(float2))
        bits.two = __ldg(reinterpret_cast<const float2 *>(address));
    else
        bits.one = __ldg(reinterpret_cast<const float *>(address));
    return bits.value;
}

template <class T, int TABLE> DEVICE const T *table_of(const block &own)
{
    constexpr int START = fft_table_start(&shape, TABLE);
    return reinterpret_cast<const T *>(static_cast<const number *>(own.p.tables) + START);
}

// Where a butterfly lies, with its own digit taken as 0.
struct place {
    bool exists;
    int line;
    int offset;      // in the tile
    int first_digit; // digit 0
    int later;       // the part of the index that the later digits of its axis make
    int in_chirp;    // the convolution's index
    point signal, spectrum;
};

template <int PASS, uint32_t ORDER, int LEFT>
DEVICE void take_digits(const block &own, uint32_t counter, place &at)
{
    constexpr int DIGIT = ORDER % (1 << FFT_ORDER_BITS);
    constexpr int EXTENT = fft_extent(&shape, PASS, DIGIT);
    int digit = EXTENT == 1 ? 0 : int(LEFT == 1 ? counter : counter % EXTENT);
    constexpr bool IS_PERMUTED = RADER && PASS < CHIRP && DIGIT == CHIRP;
    at.offset += IS_PERMUTED ? 0 : digit * STRIDE<DIGIT>;
    if constexpr (DIGIT == FFT_LINE) {
        at.line = digit;
    } else {
        if constexpr (DIGIT == 0) {
            digit += own.rank * EXTENT;
            at.first_digit = digit;
            at.exists &= CLUSTER * EXTENT == KEPT<0> || digit < KEPT<0>;
        }
        int step = IS_PERMUTED ? digit : digit * SIGNAL_WEIGHT<DIGIT>;
        at.signal.on[AXIS<DIGIT>] += step;
        at.spectrum.on[AXIS<DIGIT>] += digit * SPECTRUM_WEIGHT<DIGIT>;
        at.later += DIGIT > PASS && AXIS<DIGIT> == AXIS<PASS> ? step : 0;
        at.in_chirp += DIGIT >= CHIRP ? step : 0;
    }
    if constexpr (LEFT > 1)
        take_digits<PASS, (ORDER >> FFT_ORDER_BITS), LEFT - 1>(own, counter / EXTENT, at);
}

// Whether a butterfly's j-th value is among the first LIMIT: of the convolution in its first pass,
// and of the butterfly in any other.
template <int PASS, int LIMIT> DEVICE bool within(const place &at, int j)
{
    constexpr int WEIGHT = SIGNAL_WEIGHT<PASS>;
    if constexpr (PASS == CHIRP)
        return j * WEIGHT < LIMIT &&
               ((j + 1) * WEIGHT <= LIMIT || at.in_chirp < LIMIT - j * WEIGHT);
    return j < LIMIT;
}

// An end of a pass has load<PASS, LIMIT>(own, place, values) or the like store. One that is STAGED
// lies over the tile in another layout. A pass that has no end with NEEDS_LINE set also works on
// the lines that the last block lacks, which spares it a test.
struct tile_end {
    static constexpr bool STAGED = false, NEEDS_LINE = false;

    template <int PASS> static DEVICE number &element(const place &at, int j)
    {
        if constexpr (PASS == 0 && CLUSTER > 1)
            return cluster_map(tile + at.offset, j / HELD<0>)[j % HELD<0> * STRIDE<0>];
        return tile[at.offset + j * STRIDE<PASS>];
    }

    template <int PASS, int LIMIT> DEVICE void load(const place &at, number (&v)[RADIX<PASS>]) const
    {
#pragma unroll
        for (int j = 0; j < RADIX<PASS>; j++)
            v[j] = within<PASS, LIMIT>(at, j) ? element<PASS>(at, j) : number{};
    }

    template <int PASS, int LIMIT>
    DEVICE void store(const place &at, const number (&v)[RADIX<PASS>]) const
    {
#pragma unroll
        for (int j = 0; j < RADIX<PASS>; j++)
            if (within<PASS, LIMIT>(at, j))
                element<PASS>(at, j) = v[j];
    }
};

// Loads the first LOADS values of each butterfly, calls work(place, values) and stores the first
// STORES. Threads count through the butterflies in order number SLOT.
template <int PASS, int SLOT, int LOADS, int STORES, class From, class Work, class To>
DEVICE void run_pass(const block &own, const From &from, Work work, const To &to)
{
    constexpr int TOTAL = fft_butterflies(&shape, PASS),
                  SHARE = fft_block_butterflies(&shape, PASS);
    constexpr int ROUNDS = fft_divide_up(SHARE, THREADS);
    constexpr uint32_t ORDER = shape.order[SLOT];
    constexpr int CHIRP_LENGTH = shape.chirp_length;

    // Small butterflies go several at a time, so that enough loads are under way. Beside a staged
    // end all do, since every value must be read before any is written.
    constexpr bool HOLDS = From::STAGED || To::STAGED;
    constexpr int WANTED = fft_divide_up(sizeof(real) == 4 ? 12 : 8, RADIX<PASS>);
    constexpr int GROUP = HOLDS ? ROUNDS : fft_divide_up(ROUNDS, fft_divide_up(ROUNDS, WANTED));
    constexpr int LAST_ROUND = (ROUNDS - 1) / GROUP * GROUP;

    uint32_t start = PASS == 0 ? own.rank * SHARE : 0;
    GN_ROLLED
    for (int round = 0; round < ROUNDS; round += GROUP) {
        uint32_t first = round * THREADS + threadIdx.x;
        place at[GROUP] = {};
        number v[GROUP][RADIX<PASS>] = {}; // or the compiler carries the last round's along
#pragma unroll
        for (int g = 0; g < GROUP; g++) {
            uint32_t counter = first + g * THREADS;
            at[g].exists = ((LAST_ROUND + g + 1) * THREADS <= SHARE || counter < SHARE) &&
                           (PASS > 0 || TOTAL == CLUSTER * SHARE || start + counter < TOTAL);
            take_digits<PASS, ORDER, DIGITS>(own, start + counter, at[g]);
            if constexpr (LINES > 1 && (From::NEEDS_LINE || To::NEEDS_LINE))
                at[g].exists &= at[g].line < own.lines;
            if constexpr (PASS < CHIRP && CHIRP < DIGITS && !RADER)
                at[g].exists &= at[g].in_chirp < CHIRP_LENGTH;
            if (RADER && PASS < CHIRP && at[g].exists)
                at[g].offset +=
                    load_constant(table_of<int, FFT_SIGNAL_PLACES>(own) + at[g].in_chirp);
            if (at[g].exists && (GROUP > 1 || HOLDS))
                from.template load<PASS, LOADS>(at[g], v[g]);
        }
        if constexpr (HOLDS)
            __syncthreads();
#pragma unroll
        for (int g = 0; g < GROUP; g++) {
            if (at[g].exists) {
                if constexpr (GROUP == 1 && !HOLDS)
                    from.template load<PASS, LOADS>(at[g], v[g]);
                work(at[g], v[g]);
                to.template store<PASS, STORES>(at[g], v[g]);
            }
        }
    }
}

// Between the given pass and the one after it, in either direction.
template <int PASS> DEVICE void barrier()
{
    if constexpr (PASS == 0 && CLUSTER > 1)
        cluster_sync();
    else
        __syncthreads();
}

// v[FIRST + row] *= table[row][column], or its conjugate.
template <int TABLE, int FIRST, bool CONJUGATE, int N>
DEVICE void multiply_by_table(const block &own, int column, number (&v)[N])
{
    constexpr int ROWS = fft_table_rows(&shape, TABLE), COLUMNS = fft_table_columns(&shape, TABLE);
    constexpr int WIDTH = fft_interleave(&shape);
    const auto *entries = table_of<pack<number, WIDTH>, TABLE>(own) + column;
#pragma unroll
    for (int row = 0; row < ROWS + 1; row += WIDTH) {
        if (row == ROWS)
            break;
        pack<number, WIDTH> factors = load_constant(entries + row / WIDTH * COLUMNS);
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            if (row + i < ROWS)
                v[FIRST + row + i] =
                    v[FIRST + row + i] * (CONJUGATE ? conjugate(factors.item[i]) : factors.item[i]);
    }
}
