// Adds the slices' parts in a fixed order, and applies the epilogue. A thread takes one output; or,
// for few outputs and many slices, a block takes 32 and each of its warps every eighth slice.
// Sliced results are small, so their positions fit 32 bits.
// compile-check: 50-999 TYPE=f16 INDEX=int64_t
#include "conv/common.cuh"
#include "kernel/async.cuh"

DEVICE place place_in_result(const gn_conv_launch &p, uint32_t position)
{
    auto digit = [&](int index) { return Index(take_digit(position, p.part_length[index])); };
    Index at[GN_CONV_AXES];
    Index channel = 0;
    Index group = 0;
    if (p.part_channels_last)
        channel = digit(GN_CONV_AXES), group = digit(GN_CONV_AXES + 1);
#pragma unroll
    for (int axis = GN_CONV_LAST; axis >= 0; axis--)
        at[axis] = digit(axis);
    if (!p.part_channels_last)
        channel = digit(GN_CONV_AXES), group = digit(GN_CONV_AXES + 1);
    return place_of(p.conv, p.result_strides, group, position, channel, at);
}

extern "C" __global__ void __launch_bounds__(GN_CONV_THREADS)
    combine(GRID_CONSTANT gn_conv_launch p)
{
    uint32_t each = p.warps_share_slices ? GN_CONV_WARP : GN_CONV_THREADS;
    uint32_t position = blockIdx.x * each + (threadIdx.x & (each - 1));
    int step = p.warps_share_slices ? GN_CONV_THREADS / GN_CONV_WARP : 1;
    int slices = position < p.outputs ? int(p.slices) : 0;
    place where = place_in_result(p, position);
    follow_previous_kernel();

    Sum sum[1] = {};
#pragma unroll 1
    for (int first = p.warps_share_slices ? threadIdx.x / GN_CONV_WARP : 0; first < slices;
         first += 8 * step) {
        const Sum *part = static_cast<const Sum *>(p.parts) + first * p.outputs + position;
        Sum parts[8];
#pragma unroll
        for (int i = 0; i < 8; i++, part += step * p.outputs)
            parts[i] = first + i * step < slices ? *part : 0;
        sum[0] += ((parts[0] + parts[1]) + (parts[2] + parts[3])) +
                  ((parts[4] + parts[5]) + (parts[6] + parts[7]));
    }
    bool writes = !p.warps_share_slices;
    if (p.warps_share_slices)
        block_sum(sum, GN_CONV_WARP, [&](int, Sum total) { sum[0] = total, writes = true; });
    if (writes && position < p.outputs)
        finish(p, where, sum[0]);
}
