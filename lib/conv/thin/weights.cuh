// The kernels that prepare the filter for a forward pass or a data gradient.
#pragma once

#include "conv/thin/worker.cuh"

#if PIECES > 1
DEVICE const split_line &line_of(const gn_slide_launch &p, int group, int channel)
{
    return static_cast<const split_line *>(p.notes)[group * p.target.length[GN_CHANNEL] + channel];
}

// A block judges the weights of one target channel.
extern "C" __global__ void __launch_bounds__(GN_CONV_THREADS)
    survey_weights(GRID_CONSTANT gn_slide_launch p)
{
    __shared__ survey_slots slots;
    const int *length = p.filter.length;
    uint32_t group = blockIdx.x;
    point entry = along(GN_IMAGE, take(group, length[GN_IMAGE]));
    entry.at[GN_GROUP] = int(group);
    begin(p);
    range_survey survey;
    for (uint32_t index = threadIdx.x;; index += GN_CONV_THREADS) {
        uint32_t rest = index;
#pragma unroll
        for (int axis = GN_COLUMN; axis > GN_CHANNEL; axis--)
            entry.at[axis] = take(rest, length[axis]);
        entry.at[GN_CHANNEL] = int(rest);
        if (entry.at[GN_CHANNEL] >= length[GN_CHANNEL])
            break;
        survey.add({element(p.filter, entry)});
    }
    survey.share(slots);
    __syncthreads();

    // Each phase of a data gradient has taps of its own.
    split_line line =
        range_survey::merged(slots, GN_CONV_THREADS).judge(p.small_limit, Z.up * Y.up * X.up);
    if (threadIdx.x == 0) {
        static_cast<split_line *>(p.notes)[blockIdx.x] = line;
        *p.gate = {};
    }
}
#endif

// Lays the filter out as each step reads it.
extern "C" __global__ void __launch_bounds__(GN_CONV_THREADS)
    pack_weights(GRID_CONSTANT gn_slide_launch p)
{
    uint32_t position = blockIdx.x * GN_CONV_THREADS + threadIdx.x;
    uint32_t set = position;
    uint32_t index = take(set, W.weight_pitch);
    point own = along(GN_CHANNEL, take(set, CHANNEL_SETS) * W.channels);
    own.at[GN_GROUP] = take(set, TARGET_BOX.extent[GN_GROUP]);
    [[maybe_unused]] int piece = take(set, PIECES);
    point step = step_corner(p, take(set, p.steps));

    point entry = {};
    bool exists = weight_entry(take(index, ROW_WEIGHTS), entry);
    entry.at[GN_ROW] = take(index, Y.taps);
    entry.at[GN_DEPTH] = take(index, Z.taps);
    entry.at[GN_CHANNEL] += int(index) * INNER;
    entry = entry + filter_point(tile_corner(p, set, 0) + own, step);
    exists &= contains(p.filter, entry);
    if (!begin(p) || set >= p.keys.value)
        return;
    TYPE value = exists ? element(p.filter, entry) : TYPE();
    Weight &packed = static_cast<Weight *>(p.workspace)[position];
#if PIECES > 1
    uint32_t hi = 0;
    uint32_t lo = 0;
    if (exists)
        split_pair(value * line_of(p, entry.at[GN_GROUP], entry.at[GN_IMAGE]).scale, 0, hi, lo);
    packed = {uint16_t(piece == 0 ? hi : lo)};
#elif TENSOR_CORES
    packed = value;
#else
    packed = widen(value);
#endif
}
