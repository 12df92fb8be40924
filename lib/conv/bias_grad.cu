// The bias gradient. A block sums one slice of the positions for p.lanes channels, with loads of
// WIDTH elements: of that many channels if ACROSS, and otherwise of that many positions.
// FLAT says that the spatial axes have been joined into one.
// compile-check: 50-999 TYPE=f16 INDEX=int32_t WIDTH=8 ACROSS=1 FLAT=1
// compile-check: 50-999 TYPE=f64 INDEX=int64_t WIDTH=2 ACROSS=0 FLAT=0
#include "conv/common.cuh"

constexpr int CHANNELS = ACROSS ? WIDTH : 1;
constexpr int LOADS = sizeof(TYPE) * WIDTH < 8 ? 8 : 4; // in flight for each thread
using vector = pack<TYPE, WIDTH>;

DEVICE Index offset_of(const gn_conv_launch &p, Index number)
{
    const gn_conv_strides &strides = p.conv.target;
    if (FLAT) {
        Index at = take_digit(number, p.count[GN_CONV_LAST]);
        return number * Index(strides.outer) + at * Index(strides.axis[GN_CONV_LAST]);
    }
    point position = take_point(number, p.count);
    return position.rest * Index(strides.outer) + space_offset(position.at, strides);
}

extern "C" __global__ void __launch_bounds__(GN_CONV_THREADS)
    convolve(GRID_CONSTANT gn_conv_launch p)
{
    const gn_conv &conv = p.conv;
    const Index origin[GN_CONV_AXES] = {};
    int rows = GN_CONV_THREADS / p.lanes;
    int64_t positions = conv.batch * p.count[0].value * p.count[1].value * p.count[2].value;

    for (int64_t block = blockIdx.x; block < p.blocks; block += gridDim.x) {
        Index slice = Index(block);
        Index lane = take_digit(slice, p.across) * p.lanes + Index(threadIdx.x & (p.lanes - 1));
        Index channel = lane * CHANNELS;
        const TYPE *gradient = static_cast<const TYPE *>(p.source) + channel * conv.target.group;
        Index begin = slice * Index(p.slice_length);
        Index end = channel < conv.groups ? Index(min(positions, begin + p.slice_length)) : 0;

        Sum sums[CHANNELS] = {};
        for (Index number = begin + int(threadIdx.x) / p.lanes; number < end;
             number += LOADS * rows) {
            // A load past the end repeats the last, so that none waits for a branch.
            vector loaded[LOADS];
#pragma unroll
            for (int i = 0; i < LOADS; i++)
                loaded[i] = *reinterpret_cast<const vector *>(
                    gradient + offset_of(p, min(number + i * rows, end - 1)));
            Sum parts[CHANNELS] = {};
#pragma unroll
            for (int i = 0; i < LOADS * WIDTH; i++)
                if (number + i / WIDTH * rows < end)
                    parts[i % CHANNELS] += widen(loaded[i / WIDTH].item[i % WIDTH]);
#pragma unroll
            for (int j = 0; j < CHANNELS; j++)
                sums[j] += parts[j];
        }

        block_sum(sums, p.lanes, [&](int j, Sum total) {
            if (channel < conv.groups)
                store_sum(p, slice, place_of(conv, p.stored, channel + j, 0, 0, origin), total);
        });
    }
}
