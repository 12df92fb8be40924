// The filters of a block's channels, or their gradients, in shared memory.
//
// A thread sums LAYERS layers of a filter gradient. DENSE_FILTER says that the filter is in the
// order of the table, of which a thread loads TABLE_LOADS entries at once.
#pragma once

#include "conv/depthwise/strip.cuh"

// A block's table in shared memory has this many entries of the filter for each channel. Those of
// one thread's channels follow each other, and the pitch is odd.
constexpr int ENTRIES = (PASS == GN_CONV_FILTER_GRAD ? LAYERS : ALL_LAYERS) * PLANE_TAPS;
constexpr int TABLE_PITCH = LANE_CHANNELS * ENTRIES | 1;

DEVICE int table_slot(int index)
{
    constexpr uint32_t OF_LANE = LANE_CHANNELS * ENTRIES;
    return int(uint32_t(index) / OF_LANE * (TABLE_PITCH - OF_LANE)) + index;
}

struct filter_entry {
    Index group, member, channel, tap[GN_CONV_AXES];

    // Entry `index` of a table that starts at this target channel and layer.
    DEVICE filter_entry(const gn_strip_launch &p, int index, Index first_channel, int first_layer)
    {
        uint32_t entry = uint32_t(index) % ENTRIES;
        uint32_t layer = first_layer + entry / PLANE_TAPS;
        group = first_channel + uint32_t(index) / ENTRIES;
        member = take_digit(group, p.members);
        channel = layer / TAPS_Z;
        tap[GN_DEPTH] = layer % TAPS_Z;
        tap[GN_ROWS] = entry % PLANE_TAPS / TAPS_X;
        tap[GN_COLUMNS] = entry % TAPS_X;
    }
};

#if PASS == 2
// Adds up, in a fixed order, the sums of the threads that are equal modulo `lanes`, and stores
// them. Every thread of the block calls it.
DEVICE void store_sums(const gn_strip_launch &p, plane_filter (&sums)[LAYERS], int lanes,
                       Index first_channel, int first_layer, Index slice, Sum *table)
{
    constexpr int COUNT = LANE_CHANNELS * ENTRIES;
    constexpr int WARPS = THREADS / GN_CONV_WARP;
    auto sum = [&](int i) -> Sum & {
        return sums[i % ENTRIES / PLANE_TAPS][i / ENTRIES][i % PLANE_TAPS / TAPS_X][i % TAPS_X];
    };
#pragma unroll 1
    for (int distance = GN_CONV_WARP / 2; distance >= lanes; distance /= 2)
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            sum(i) += shuffle_xor(sum(i), distance);
    int lane = int(threadIdx.x % GN_CONV_WARP);
    if (lane < lanes)
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            table[(int(threadIdx.x / GN_CONV_WARP) * lanes + lane) * TABLE_PITCH + i] = sum(i);
    __syncthreads();

#pragma unroll 1
    for (int index = int(threadIdx.x); index < lanes * COUNT; index += THREADS) {
        Index channel = first_channel + uint32_t(index) / ENTRIES;
        if (channel >= Index(p.base.conv.groups * p.base.conv.target_channels))
            return;
        Sum total = 0;
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++)
            total += table[warp * lanes * TABLE_PITCH + table_slot(index)];
        filter_entry entry(p, index, first_channel, first_layer);
        store_sum(p.base, slice,
                  place_of(p.base.conv, p.base.stored, entry.group, entry.member, entry.channel,
                           entry.tap),
                  total);
    }
}
#else
// Copies the filters of `channels` target channels to the table. Follow it with __syncthreads.
DEVICE void share_filters(const gn_strip_launch &p, Index first_channel, int channels, Sum *table)
{
    const gn_conv &conv = p.base.conv;
    Index left = Index(conv.groups * conv.target_channels) - first_channel;
    int count = int(min(Index(channels), left)) * ENTRIES;
    auto load = [&](int index) {
        filter_entry entry(p, index, first_channel, 0);
        Index offset = space_offset(entry.tap, conv.filter) +
                       channel_offset(conv.filter, entry.member, entry.group, entry.channel);
        return static_cast<const TYPE *>(
            p.base.second)[DENSE_FILTER ? first_channel * ENTRIES + index : offset];
    };
#pragma unroll 1
    for (int first = int(threadIdx.x); first < count; first += TABLE_LOADS * THREADS) {
        TYPE entries[TABLE_LOADS];
#pragma unroll
        for (int i = 0; i < TABLE_LOADS; i++)
            entries[i] = load(min(first + i * THREADS, count - 1));
#pragma unroll
        for (int i = 0; i < TABLE_LOADS; i++)
            if (first + i * THREADS < count)
                table[table_slot(first + i * THREADS)] = widen(entries[i]);
    }
}

DEVICE void read_filter(const Sum *table, int layer, plane_filter &to)
{
#pragma unroll
    for (int channel = 0; channel < LANE_CHANNELS; channel++)
#pragma unroll
        for (int tap = 0; tap < PLANE_TAPS; tap++)
            to[channel][tap / TAPS_X][tap % TAPS_X] =
                table[channel * ENTRIES + layer / TAPS_Z * TAPS +
                      stored_tap(layer % TAPS_Z * PLANE_TAPS + tap)];
}
#endif
