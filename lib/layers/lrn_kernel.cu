// Local response normalisation with a short window, and its gradient, in one pass.
//
// A thread takes a run of RUN channels of one pixel, and reads those and their neighbours into
// registers, WIDTH in each access. The window is BEFORE channels, the element's own and AFTER more.
// The channels are axis CHANNEL_AXIS of AXES. RESULT, INPUT and GRAD are values of gpunn_type, and
// GRAD is 0 in the forward pass.
//
// clang-format off
// compile-check: 50-999 RESULT=1 INPUT=1 GRAD=1 REAL=f32 INDEX=int32_t RUN=8 WIDTH=8 BEFORE=1 AFTER=2 AXES=2 CHANNEL_AXIS=0
// clang-format on
#include "kernel/async.cuh"
#include "layers/lanes.cuh"
#include "layers/lrn_kernel.h"

// The run's channels, FIRST more before them and LAST more after.
template <int FIRST, int LAST> struct stretch {
    REAL item[FIRST + RUN + LAST];

    DEVICE REAL &operator[](int channel)
    {
        return item[FIRST + channel];
    }

    // Channels that do not exist are 0.
    template <int TYPE>
    DEVICE void load(const lrn_parameters &p, int operand, INDEX offset, INDEX channel)
    {
        using T = typename numbered<TYPE>::type;
        const T *run = static_cast<const T *>(p.data[operand]) + offset;
        INDEX stride = WIDTH > 1 ? 1 : INDEX(p.stride[CHANNEL_AXIS][operand]);
#pragma unroll
        for (int at = -(FIRST + WIDTH - 1) / WIDTH * WIDTH; at < RUN + LAST; at += WIDTH) {
            lanes<T, WIDTH, true> values = {};
            if (at < 0 ? channel + at >= 0 : channel + at < INDEX(p.channels))
                values.load(run + at * stride, 1);
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                if (at + i >= -FIRST && at + i < RUN + LAST)
                    (*this)[at + i] = REAL(values[i]);
        }
    }
};

extern "C" __global__ void __launch_bounds__(LRN_THREADS) lrn(GRID_CONSTANT lrn_parameters p)
{
    INDEX position = INDEX(blockIdx.x) * LRN_THREADS + INDEX(threadIdx.x);
    bool idle = position >= INDEX(p.threads);
    INDEX channel = 0, offset[LRN_OPERANDS] = {};
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        INDEX step = take_digit(position, p.steps[axis]) * (axis == CHANNEL_AXIS ? RUN : 1);
        channel = axis == CHANNEL_AXIS ? step : channel;
#pragma unroll
        for (int operand = 0; operand < LRN_OPERANDS; operand++)
            offset[operand] += step * INDEX(p.stride[axis][operand]);
    }
    follow_previous_kernel();
    if (idle)
        return;

    // A gradient needs the outputs of every window that holds one of the run's channels.
    constexpr int EARLIER = GRAD ? AFTER : 0, LATER = GRAD ? BEFORE : 0;
    stretch<BEFORE + EARLIER, AFTER + LATER> x;
    stretch<EARLIER, LATER> result, term;
    x.load<INPUT>(p, 1, offset[1], channel);
    if constexpr (GRAD != 0)
        result.load<GRAD>(p, 2, offset[2], channel);
    REAL weight = REAL(p.alpha) / (BEFORE + 1 + AFTER), beta = REAL(p.beta);
#pragma unroll
    for (int at = -EARLIER; at < RUN + LATER; at++) {
        REAL squares = 0;
#pragma unroll
        for (int i = at - BEFORE; i <= at + AFTER; i++)
            squares = fma(x[i], x[i], squares);
        REAL base = fma(weight, squares, REAL(p.k));
        if constexpr (GRAD == 0) {
            result[at] = x[at] * quick_power(base, -beta);
        } else {
            bool exists = at < 0 ? channel + at >= 0 : channel + at < INDEX(p.channels);
            REAL scaled = exists ? result[at] * quick_power(base, -beta - 1) : 0;
            term[at] = scaled * x[at];
            result[at] = scaled * base;
        }
    }

    using Result = numbered<RESULT>::type;
    Result *run = static_cast<Result *>(p.data[0]) + offset[0];
#pragma unroll
    for (int at = 0; at < RUN; at += WIDTH) {
        REAL values[WIDTH];
#pragma unroll
        for (int i = at; i < at + WIDTH; i++) {
            REAL terms = 0;
#pragma unroll
            for (int j = i - EARLIER; GRAD != 0 && j <= i + LATER; j++)
                terms += term[j];
            values[i - at] = GRAD ? result[i] - 2 * weight * beta * x[i] * terms : result[i];
        }
        if (channel + at < INDEX(p.channels))
            lanes<Result, WIDTH, true>::store(run + at * INDEX(p.stride[CHANNEL_AXIS][0]), 1,
                                              values);
    }
}
