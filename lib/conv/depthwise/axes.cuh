// What the depthwise and narrow-group kernels share: the axes in the form of strip.h, and the
// epilogue.
//
// PASS is a gn_conv_pass. TAPS_, STRIDE_ and PHASE_ with Z, Y and X give the axes. FUSED says that
// there is an alpha or a bias, and TERMS a beta or a residual.
#pragma once

#include "conv/common.cuh"
#include "conv/depthwise/strip.h"
#include "kernel/async.cuh"

// The widest access, and its elements.
constexpr int CHUNK = 16 / sizeof(TYPE);
using chunk = pack<uint32_t, 4>;

struct slide {
    int taps, up, down, phase;
};

constexpr slide slide_of(int axis)
{
    int taps = axis == GN_DEPTH ? TAPS_Z : axis == GN_ROWS ? TAPS_Y : TAPS_X;
    int stride = axis == GN_DEPTH ? STRIDE_Z : axis == GN_ROWS ? STRIDE_Y : STRIDE_X;
    int phase = axis == GN_DEPTH ? PHASE_Z : axis == GN_ROWS ? PHASE_Y : PHASE_X;
    bool backward = PASS == GN_CONV_DATA_GRAD;
    return {taps, backward ? stride : 1, backward ? 1 : stride, phase};
}

constexpr int TAPS = TAPS_Z * TAPS_Y * TAPS_X;

// Where the filter keeps a tap, if both count through all three axes.
constexpr int stored_tap(int tap)
{
    return PASS == GN_CONV_DATA_GRAD ? TAPS - 1 - tap : tap;
}

// The first source that the targets from a multiple of `up` on can use.
DEVICE int source_from(const gn_strip_launch &p, int axis, int target)
{
    return int(uint32_t(target) / slide_of(axis).up) * slide_of(axis).down + p.axis[axis].first;
}

DEVICE int dilation_of(const gn_strip_launch &p, int axis)
{
    return DILATED ? p.axis[axis].dilation : 1;
}

DEVICE Index channel_offset(const gn_conv_strides &strides, Index image, Index group, Index member)
{
    return image * Index(strides.outer) + group * Index(strides.group) +
           member * Index(strides.channel);
}

// The words that hold `count` elements.
constexpr int words_for(int count)
{
    return (count * int(sizeof(TYPE)) + 3) / 4;
}

template <int COUNT> DEVICE void load_words(const TYPE *from, uint32_t *words)
{
    if constexpr (COUNT * sizeof(TYPE) == 2) {
        words[0] = *reinterpret_cast<const uint16_t *>(from);
    } else if constexpr (COUNT * sizeof(TYPE) <= 16) {
        auto loaded = *reinterpret_cast<const pack<uint32_t, words_for(COUNT)> *>(from);
#pragma unroll
        for (int i = 0; i < words_for(COUNT); i++)
            words[i] = loaded.item[i];
    }
}

DEVICE void wait_for_copies()
{
#if __CUDA_ARCH__ >= 800
    copies_commit();
    copies_wait<0>();
#endif
    __syncthreads();
}

#if PASS != 2
DEVICE Sum bias_of(const gn_conv_launch &p, bool exists, Index group, Index member)
{
    return FUSED && p.bias && exists
               ? load_sum(p.bias, channel_offset(p.conv.bias, 0, group, member))
               : Sum(-0.0);
}

struct scaling {
    Sum alpha, beta;

    DEVICE explicit scaling(const gn_conv_launch &p) : alpha(Sum(p.alpha)), beta(Sum(p.beta))
    {
    }

    // `before` and `residual` are the element's offsets in the result and in the residual.
    DEVICE Sum finish(const gn_conv_launch &p, Sum sum, Sum bias, Index before,
                      Index residual) const
    {
        if (FUSED)
            sum = multiply_add(alpha, sum, bias);
        if (TERMS && beta != 0)
            sum += beta * load_sum(p.result, before);
        const gn_activation &given = p.conv.activation;
        return activate({ACTIVATION, TERMS && given.residual_last, given.slope}, sum,
                        TERMS && p.residual ? load_sum(p.residual, residual) : Sum(-0.0));
    }
};
#endif
