// The filter gradient for groups with too few channels to fill a tile.
//
// A block takes ENTRIES entries (a source channel and tap) of p.lanes target channels, and a slice
// of the positions. A thread sums a position for IMAGES images, which share the bounds checks.
// compile-check: 50-999 TYPE=f32 INDEX=int32_t IMAGES=4 ENTRIES=9
// compile-check: 50-999 TYPE=f64 INDEX=int64_t IMAGES=1 ENTRIES=1
#include "conv/common.cuh"

// An entry's share of the source's indices and offset.
struct alignas(16) reach {
    Index at[GN_CONV_AXES], offset;
};

// The point's `rest` is the source channel.
DEVICE point entry_at(const gn_conv &conv, Index number)
{
    point entry;
#pragma unroll
    for (int axis = GN_CONV_LAST; axis >= 0; axis--) {
        entry.at[axis] = number % Index(conv.axis[axis].filter);
        number /= Index(conv.axis[axis].filter);
    }
    entry.rest = number;
    return entry;
}

DEVICE void add_position(const gn_conv_launch &p, const TYPE *source, const TYPE *target,
                         const reach *reaches, Index number, Sum (&sums)[ENTRIES])
{
    const gn_conv &conv = p.conv;
    point position = take_point(number, p.count);
    Index start[GN_CONV_AXES];
#pragma unroll
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        start[axis] =
            position.at[axis] * Index(conv.axis[axis].stride) - Index(conv.axis[axis].pad);

    Sum gradient[IMAGES];
    Index corner[IMAGES];
    bool exists[IMAGES];
#pragma unroll
    for (int i = 0; i < IMAGES; i++) {
        exists[i] = i == 0 || position.rest * IMAGES + i < Index(conv.batch);
        Index image = position.rest * IMAGES + (exists[i] ? i : 0);
        corner[i] = image * Index(conv.source.outer) + space_offset(start, conv.source);
        gradient[i] = load_sum(target, image * Index(conv.target.outer) +
                                           space_offset(position.at, conv.target));
    }
#pragma unroll
    for (int j = 0; j < ENTRIES; j++) {
        reach entry = reaches[j];
        bool inside = true;
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            inside &= is_inside(start[axis] + entry.at[axis], conv.axis[axis].source);
#pragma unroll
        for (int i = 0; i < IMAGES; i++) {
            Sum value = inside ? load_sum(source, corner[i] + entry.offset) : 0;
            if (exists[i])
                sums[j] = multiply_add(value, gradient[i], sums[j]);
        }
    }
}

extern "C" __global__ void __launch_bounds__(GN_CONV_THREADS)
    convolve(GRID_CONSTANT gn_conv_launch p)
{
    __shared__ reach reaches[ENTRIES];
    const gn_conv &conv = p.conv;
    Index slice = Index(blockIdx.x);
    Index first = take_digit(slice, p.chunks) * ENTRIES;
    Index output = take_digit(slice, p.across) * p.lanes + Index(threadIdx.x & (p.lanes - 1));
    Index entries = Index(conv.source_channels * conv.axis[0].filter * conv.axis[1].filter *
                          conv.axis[2].filter);

    // Entries past the last repeat it, and are not stored.
    if (threadIdx.x < ENTRIES) {
        point entry = entry_at(conv, min(first + Index(threadIdx.x), entries - 1));
        reach &own = reaches[threadIdx.x];
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            own.at[axis] = entry.at[axis] * Index(conv.axis[axis].dilation);
        own.offset = entry.rest * Index(conv.source.channel) + space_offset(own.at, conv.source);
    }
    __syncthreads();

    Index group = output / Index(conv.target_channels);
    Index channel = output % Index(conv.target_channels);
    Sum sums[ENTRIES] = {};
    if (group < conv.groups) {
        const TYPE *source = static_cast<const TYPE *>(p.source) + group * conv.source.group;
        const TYPE *target = static_cast<const TYPE *>(p.second) + group * conv.target.group +
                             channel * conv.target.channel;
        int64_t positions = (conv.batch + IMAGES - 1) / IMAGES * p.count[0].value *
                            p.count[1].value * p.count[2].value;
        Index begin = slice * Index(p.slice_length);
        Index end = Index(min(positions, begin + p.slice_length));
        int rows = GN_CONV_THREADS / p.lanes;
#pragma unroll 1
        for (Index number = begin + int(threadIdx.x) / p.lanes; number < end; number += rows)
            add_position(p, source, target, reaches, number, sums);
    }

    block_sum(sums, p.lanes, [&](int j, Sum total) {
        if (group >= conv.groups || first + j >= entries)
            return;
        point entry = entry_at(conv, first + j);
        store_sum(p, slice, place_of(conv, p.stored, group, channel, entry.rest, entry.at), total);
    });
}
