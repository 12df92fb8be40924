// The last step of every epilogue: the residual and the activation, in either order.
#pragma once

#include "kernel/activation.h"
#include "kernel/types.cuh"

#define GENERIC template <class REAL> DEVICE
#define NAME(function) function
#define MATH(function) function
#include "kernel/activation_math.h"
#undef GENERIC
#undef NAME
#undef MATH

template <class T> DEVICE T rectify(T value)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(T) == 4) {
        asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(value));
        return value;
    }
#endif
    return activation_at(GN_RELU, T(0), value);
}

// A call keeps the code of the transcendental activations out of unrolled loops. It takes several
// values so that their long chains of instructions overlap.
template <class T, int COUNT>
__device__ __noinline__ pack<T, COUNT> activate_apart(pack<T, COUNT> values, int kind)
{
    auto each = [&](int constant) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values.item[i] = activation_at(constant, T(0), values.item[i]);
    };
    if (kind == GN_GELU)
        each(GN_GELU);
    else if (kind == GN_TANH)
        each(GN_TANH);
    else if (kind == GN_MISH)
        each(GN_MISH);
    else
        each(kind == GN_SILU ? GN_SILU : GN_SIGMOID);
    return values;
}

template <class T, int COUNT> DEVICE void activate_in_groups(int kind, T (&values)[COUNT])
{
    constexpr int together = COUNT % 4 == 0 && sizeof(T) == 4 ? 4 : 1;
#pragma unroll
    for (int first = 0; first < COUNT; first += together) {
        pack<T, together> group;
#pragma unroll
        for (int i = 0; i < together; i++)
            group.item[i] = values[first + i];
        group = activate_apart(group, kind);
#pragma unroll
        for (int i = 0; i < together; i++)
            values[first + i] = group.item[i];
    }
}

// Activates a thread's values, and calls add_residual() once, before or after. With no activation
// this costs two uniform branches for all the values, and ReLU one more instruction for each.
template <class T, int COUNT, class Add>
DEVICE void activate(const gn_activation &activation, T (&values)[COUNT], Add add_residual)
{
    auto each = [&](auto function) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = function(values[i]);
    };
    if (!activation.residual_last)
        add_residual();
    if (activation.kind == GN_IDENTITY)
        return;
    if (activation.kind == GN_RELU)
        each([](T x) { return rectify(x); });
    else if (activation.kind == GN_LEAKY_RELU)
        each([slope = T(activation.slope)](T x) { return activation_at(GN_LEAKY_RELU, slope, x); });
    else
        activate_in_groups(activation.kind, values);
    if (activation.residual_last)
        add_residual();
}

template <class Part, int COUNT, class Add>
DEVICE void activate(const gn_activation &, complex<Part> (&)[COUNT], Add add_residual)
{
    add_residual();
}

// The same for one value. Adding -0 changes nothing, so the compiler drops an absent residual.
template <class T> DEVICE T activate(const gn_activation &activation, T value, T residual = T(-0.0))
{
    T values[1] = {value};
    activate(activation, values, [&] { values[0] += residual; });
    return values[0];
}
