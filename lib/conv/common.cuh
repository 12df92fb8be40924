// What the convolution kernels share: index arithmetic, the epilogue and a block's sum.
// TYPE is the element, and INDEX an integer that holds every offset.
#pragma once

#include "conv/launch.h"
#include "kernel/activation.cuh"

using Sum = wide_t<TYPE>;
using Index = INDEX;

// base + count * pitch, where `count` is a constant. Left to itself, the compiler takes up to five
// instructions for a global address.
template <class T> DEVICE T *global_at(T *base, int count, Index pitch)
{
    if (sizeof(Index) == 8 || count == 0)
        return base + count * pitch;
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(base) : "r"(int(pitch)), "r"(count * int(sizeof(T))));
    [[maybe_unused]] bool is_global = __isGlobal(base);
    __builtin_assume(is_global);
    return base;
}

// Indices on the spatial axes, and what is left of the number that they were taken from.
struct point {
    Index at[GN_CONV_AXES], rest;
};

DEVICE point take_point(Index number, const gn_divider *lengths)
{
    point found;
#pragma unroll
    for (int axis = GN_CONV_LAST; axis >= 0; axis--)
        found.at[axis] = take_digit(number, lengths[axis]);
    found.rest = number;
    return found;
}

DEVICE Index space_offset(const Index *at, const gn_conv_strides &strides)
{
    return at[0] * Index(strides.axis[0]) + at[1] * Index(strides.axis[1]) +
           at[2] * Index(strides.axis[2]);
}

DEVICE bool is_inside(Index index, int64_t length)
{
    if constexpr (sizeof(Index) == 4)
        return uint32_t(index) < uint32_t(length);
    return uint64_t(index) < uint64_t(length);
}

DEVICE Sum load_sum(const void *tensor, Index offset)
{
    return widen(static_cast<const TYPE *>(tensor)[offset]);
}

// The offsets of one element of the result. Those of its indices add up.
struct place {
    Index stored, bias, residual;

    DEVICE place operator+(const place &other) const
    {
        return {stored + other.stored, bias + other.bias, residual + other.residual};
    }
};

DEVICE place place_of(const gn_conv &conv, const gn_conv_strides &stored, Index group, Index outer,
                      Index channel, const Index *at)
{
    auto offset = [&](const gn_conv_strides &strides) {
        return group * Index(strides.group) + outer * Index(strides.outer) +
               channel * Index(strides.channel) + space_offset(at, strides);
    };
    return {offset(stored), group * Index(conv.bias.group) + channel * Index(conv.bias.channel),
            offset(conv.residual)};
}

DEVICE void finish(const gn_conv_launch &p, const place &where, Sum sum)
{
    Sum value = Sum(p.alpha) * sum;
    if (p.beta != 0)
        value += Sum(p.beta) * load_sum(p.result, where.stored);
    if (p.bias)
        value += load_sum(p.bias, where.bias);
    value = activate(p.conv.activation, value,
                     p.residual ? load_sum(p.residual, where.residual) : Sum(-0.0));
    static_cast<TYPE *>(p.result)[where.stored] = narrow<TYPE>(value);
}

// `where` is by p.stored.
DEVICE void store_sum(const gn_conv_launch &p, Index slice, const place &where, Sum sum)
{
    if (p.slices > 1)
        static_cast<Sum *>(p.parts)[slice * Index(p.outputs) + where.stored] = sum;
    else
        finish(p, where, sum);
}

// Adds up the sums of the block's threads whose indices are equal modulo `lanes`, in a fixed order.
// One thread of each lane calls use(i, total) for each i.
template <int COUNT, class Use> DEVICE void block_sum(Sum (&sums)[COUNT], int lanes, Use use)
{
    constexpr int WARPS = GN_CONV_THREADS / GN_CONV_WARP;
    __shared__ Sum totals[COUNT][WARPS][GN_CONV_WARP];
    for (int distance = GN_CONV_WARP / 2; distance >= lanes; distance /= 2)
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            sums[i] += __shfl_xor_sync(~0U, sums[i], distance);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        totals[i][threadIdx.x / GN_CONV_WARP][threadIdx.x % GN_CONV_WARP] = sums[i];
    __syncthreads();
    for (int i = int(threadIdx.x) / lanes; i < COUNT; i += GN_CONV_THREADS / lanes) {
        Sum total = 0;
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++)
            total += totals[i][warp][threadIdx.x & (lanes - 1)];
        use(i, total);
    }
}

// A phase's sweep, which a block works out once and keeps in shared memory.
struct sweep_axis {
    Index count, taps, first, step, tap_step, filter_first, filter_step, target_first, target_step;
};

// Every thread calls it, and then __syncthreads. Each of the first warps does one axis.
template <class Also>
DEVICE void share_sweep(const gn_conv &conv, Index phase, sweep_axis *sweep, Also also)
{
#pragma unroll
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        if (int(threadIdx.x) != axis * GN_CONV_WARP)
            continue;
        gn_sweep found = gn_conv_sweep(&conv, phase, axis);
        sweep[axis] = {
            Index(found.count),       Index(found.taps),         Index(found.first),
            Index(found.step),        Index(found.tap_step),     Index(found.filter_first),
            Index(found.filter_step), Index(found.target_first), Index(found.target_step)};
        also(axis, found);
    }
}

// Turns a position into the target's indices. Returns false if this phase lacks it.
DEVICE bool target_point(const sweep_axis *sweep, point &position)
{
    bool exists = true;
#pragma unroll
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        exists &= position.at[axis] < sweep[axis].count;
        position.at[axis] = sweep[axis].target_first + position.at[axis] * sweep[axis].target_step;
    }
    return exists;
}
