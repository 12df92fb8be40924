// Writes the filter as the slabs of dense.h. A block takes a few columns of one phase. In f32 it
// goes through them twice: for their scales, and to split them.
// compile-check: 90-90 TYPE=f32 BLOCKS=1 TILE_N=96
// compile-check: 90-90 TYPE=f16 BLOCKS=2 TILE_N=32
#include "conv/dense/unit.cuh"

constexpr int WARPS = GN_DENSE_THREADS / 32;
constexpr int HELD = 3; // octets in a thread's registers

// One column, in octets of one tap.
struct column_reader {
    const gn_dense &p;
    const dense_phase &phase;
    const TYPE *data;
    int channels; // 0 for a column of padding
    int taps = phase.taps();

    // Returns where the octet goes among its column's slabs. Neighbours in number are near in
    // memory.
    DEVICE int read(int number, octet &values) const
    {
        const gn_conv_strides &strides = p.launch.conv.filter;
        int inner = p.aligned[1] ? 4 * p.chunks : taps;
        int slow = dense_phase::small_quotient(number, inner);
        int fast = number - slow * inner;
        int quarter = p.aligned[1] ? fast : slow;
        int tap = p.aligned[1] ? slow : fast;
        int left = channels - 8 * quarter;
        const TYPE *from = data + (phase.filter_offset(phase.tap(tap), strides) +
                                   8 * quarter * int(strides.channel));
        if (p.aligned[1] && left >= 8)
            values.load_vector(from, true);
        else
            values.load_each(from, 0, int(strides.channel), [&](int j) { return j < left; });
        return (quarter / 4 * taps + tap) * SLAB + quarter % 4 * GN_SPLIT_CORE_BYTES;
    }
};

// Merges the surveys of the threads that share a column.
DEVICE line_survey exchange(line_survey own, int lanes)
{
    __shared__ line_survey by_warp[WARPS][8];
    for (int distance = 16; distance >= lanes; distance /= 2)
        own.merge({shuffle_xor(own.largest, distance), shuffle_xor(own.nonzeros, distance),
                   shuffle_xor(own.bits, distance), shuffle_xor(own.fraction, distance)});
    if (int(threadIdx.x % 32) < lanes)
        by_warp[threadIdx.x / 32][threadIdx.x % 32] = own;
    __syncthreads();
    line_survey whole = {};
#pragma unroll
    for (const auto &part : by_warp)
        whole.merge(part[threadIdx.x & (lanes - 1)]);
    return whole;
}

extern "C" __global__ void __launch_bounds__(GN_DENSE_THREADS, 2)
    dense_filter(GRID_CONSTANT gn_dense p)
{
    __shared__ uint32_t small[8];
    const gn_conv &conv = p.launch.conv;
    int lanes = p.filter_lanes;
    int lane = int(threadIdx.x) & (lanes - 1);
    int line = int(blockIdx.x) * lanes + lane;
    int place = line % COLUMNS;
    int tile = line / COLUMNS;
    int group = tile;
    int column_tile = take_digit(group, p.column_tiles);
    dense_phase phase(p, take_digit(group, p.launch.phases));
    int column = column_tile * COLUMNS + place;
    column_reader reader = {p, phase,
                            static_cast<const TYPE *>(p.launch.second) + group * conv.filter.group +
                                column * conv.filter.outer,
                            column < conv.target_channels ? int(conv.source_channels) : 0};
    char *slabs =
        phase.slabs(group, column_tile) + place / 8 * (SLAB / COLUMNS * 8) + place % 8 * 16;
    int first = threadIdx.x >> (__ffs(lanes) - 1);
    int step = GN_DENSE_THREADS >> (__ffs(lanes) - 1);
    int octets = 4 * p.chunks * reader.taps;
    if (threadIdx.x < 8)
        small[threadIdx.x] = 0;
    follow_previous_kernel();

    octet held[HELD];
    int to[HELD];
    auto read = [&](int number) {
#pragma unroll
        for (int i = 0; i < HELD; i++) {
            held[i] = {};
            to[i] = number + i * step < octets ? reader.read(number + i * step, held[i]) : -1;
        }
    };
    line_survey survey = {};
    int number = first;
    for (;; number += HELD * step) {
        read(number);
#pragma unroll
        for (int i = 0; i < HELD; i++) {
            if (to[i] >= 0 && SPLIT)
                survey.add(held[i].value);
            else if (to[i] >= 0)
                held[i].store_bits(slabs + to[i]);
        }
        if (number + HELD * step >= octets)
            break;
    }
    if (!SPLIT)
        return;

    survey = exchange(survey, lanes);
    uint32_t flags = survey.flags(1);
    int exponent = split_exponent(survey, flags);
    split_rule rule(p.slack, 1);
    f32 limit = rule.small_limit * power_of_two(-exponent);
    int own_small = 0;
    for (;; read(number -= HELD * step)) {
#pragma unroll
        for (int i = 0; i < HELD; i++) {
            if (to[i] < 0)
                continue;
            split_store(held[i].value, power_of_two(exponent), slabs + to[i],
                        4 * GN_SPLIT_CORE_BYTES);
#pragma unroll
            for (f32 value : held[i].value)
                own_small += fabsf(value) <= limit && value != 0;
        }
        if (number == first)
            break;
    }
    if (own_small)
        atomicAdd(&small[lane], own_small);
    __syncthreads();
    if (first == 0) {
        f32 *facts = p.columns + int64_t(tile) * 3 * COLUMNS + place;
        facts[0] = power_of_two(-exponent) * 0x1p-14F;
        facts[COLUMNS] = rule.needed({0, flags, small[lane], 0});
        facts[2 * COLUMNS] = __uint_as_float(flags);
    }
}
