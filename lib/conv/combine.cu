// Adds the slices' parts in a fixed order, and applies the epilogue. A block takes 32 outputs, and
// each of its warps every eighth slice. Sliced results are small, so their positions fit 32 bits.
// compile-check: 50-999 TYPE=f16 INDEX=int64_t
#include "conv/common.cuh"

extern "C" __global__ void __launch_bounds__(GN_CONV_THREADS)
    combine(GRID_CONSTANT gn_conv_launch p)
{
    uint32_t position = blockIdx.x * GN_CONV_WARP + threadIdx.x % GN_CONV_WARP;
    Sum sum[1] = {};
    if (position < p.outputs)
#pragma unroll 4
        for (Index slice = threadIdx.x / GN_CONV_WARP; slice < p.slices;
             slice += GN_CONV_THREADS / GN_CONV_WARP)
            sum[0] += static_cast<const Sum *>(p.parts)[slice * p.outputs + position];

    block_sum(sum, GN_CONV_WARP, [&](int, Sum total) {
        if (position >= p.outputs)
            return;
        auto index = [&](int64_t stride, int64_t length) {
            return Index(position / uint32_t(stride) % uint32_t(length));
        };
        Index at[GN_CONV_AXES];
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            at[axis] = index(p.stored.axis[axis], p.shape.axis[axis]);
        finish(p,
               place_of(p.conv, p.result_strides, index(p.stored.group, p.shape.group),
                        index(p.stored.outer, p.shape.outer),
                        index(p.stored.channel, p.shape.channel), at),
               total);
    });
}
