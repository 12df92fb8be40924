// A few elements in registers as memory holds them, and arithmetic that suffices for 16 bits.
#pragma once

#include "kernel/types.cuh"

#ifndef INFINITY
#define INFINITY __uint_as_float(0x7f800000)
#define NAN __uint_as_float(0x7fffffff)
#endif

template <bool FIRST, class A, class B> struct either {
    using type = A;
};
template <class A, class B> struct either<false, A, B> {
    using type = B;
};

// The type that gpunn_type gives this number. One that is absent counts as f32.
template <int NUMBER> struct numbered {
    using type = f32;
};
#define NUMBERED(number, T)                                                                        \
    template <> struct numbered<number> {                                                          \
        using type = T; /* NOLINT(bugprone-macro-parentheses) */                                   \
    };
NUMBERED(1, f16)
NUMBERED(2, bf16)
NUMBERED(4, f64)
NUMBERED(8, u8)
NUMBERED(11, i32)

DEVICE f32 widen_half(f16, uint32_t word, int half)
{
    f16 low, high;
    asm("mov.b32 {%0, %1}, %2;" : "=h"(low.bits), "=h"(high.bits) : "r"(word));
    return widen(half ? high : low);
}

DEVICE f32 widen_half(bf16, uint32_t word, int half)
{
    return __uint_as_float(half ? word & 0xffff0000 : word << 16);
}

// N elements. If DENSE they are dense and aligned in memory, and move in as few accesses as can
// be; if not, they lie `stride` apart.
template <class T, int N, bool DENSE> struct lanes {
    static constexpr bool PAIRED = DENSE && sizeof(T) == 2 && N % 2 == 0;
    static constexpr bool QUADS = DENSE && sizeof(T) == 1 && N % 4 == 0;
    static constexpr int IN_ITEM = PAIRED ? 2 : QUADS ? 4 : 1;
    struct alignas(!DENSE ? sizeof(T) : sizeof(T) * N < 16 ? sizeof(T) * N : 16) storage {
        typename either<(IN_ITEM > 1), uint32_t, T>::type item[N / IN_ITEM];
    } bits;

    template <class Index> DEVICE void load(const T *first, [[maybe_unused]] Index stride)
    {
        if constexpr (DENSE) {
            bits = *reinterpret_cast<const storage *>(first);
        } else {
#pragma unroll
            for (int i = 0; i < N; i++)
                bits.item[i] = first[i * stride];
        }
    }

    // Given a 0 that it cannot see, the compiler widens the pairs again rather than keep them wide.
    DEVICE void forget([[maybe_unused]] int zero)
    {
        if constexpr (PAIRED)
            for (uint32_t &word : bits.item)
                word ^= zero;
    }

    DEVICE wide_t<T> operator[](int i) const
    {
        if constexpr (PAIRED)
            return widen_half(T(), bits.item[i / 2], i % 2);
        else if constexpr (QUADS)
            return T(__byte_perm(bits.item[i / 4], 0, 0x4440 + i % 4));
        else
            return widen(bits.item[i]);
    }

    template <class Value, class Index>
    static DEVICE void store(T *first, [[maybe_unused]] Index stride, const Value (&values)[N])
    {
        [[maybe_unused]] storage narrowed;
#pragma unroll
        for (int i = 0; i < N; i += IN_ITEM) {
            if constexpr (PAIRED)
                narrowed.item[i / 2] = narrow_pair(T(), f32(values[i]), f32(values[i + 1]));
            else if constexpr (QUADS)
                narrowed.item[i / 4] = uint32_t(values[i]) | uint32_t(values[i + 1]) << 8 |
                                       uint32_t(values[i + 2]) << 16 |
                                       uint32_t(values[i + 3]) << 24;
            else if constexpr (DENSE)
                narrowed.item[i] = narrow<T>(wide_t<T>(values[i]));
            else
                first[i * stride] = narrow<T>(wide_t<T>(values[i]));
        }
        if constexpr (DENSE)
            *reinterpret_cast<storage *>(first) = narrowed;
    }
};

// The card's approximations, with a relative error below 2^-14. Exact functions would make a
// kernel with 16-bit results wait for its arithmetic rather than for memory.
namespace rough
{
#define APPROXIMATE(name, instruction)                                                             \
    DEVICE f32 name(f32 x)                                                                         \
    {                                                                                              \
        asm(instruction ".f32 %0, %0;" : "+f"(x));                                                 \
        return x;                                                                                  \
    }
APPROXIMATE(exp2, "ex2.approx.ftz")
APPROXIMATE(log2, "lg2.approx")
APPROXIMATE(inverse, "rcp.approx.ftz")
APPROXIMATE(sqrt, "sqrt.approx")

DEVICE f32 exp(f32 x)
{
    return exp2(x * 1.44269504F);
}

DEVICE f32 tanh(f32 x)
{
    return fabsf(x) < 0.01F ? x : 1 - 2 * inverse(1 + exp(2 * x));
}

// erfc(z) = t exp(p(t) - z^2) with t = 1 / (1 + z / 2), where p interpolates at Chebyshev points.
DEVICE f32 erfc(f32 x)
{
    f32 t = inverse(1 + fabsf(x) / 2);
    f32 p = (((((-0.024059737F * t + 0.31571503F) * t - 0.83430728F) * t + 0.56570534F) * t +
              0.21919317F) *
                 t +
             1.0248058F) *
                t -
            1.2670478F;
    f32 tail = t * exp(p - x * x);
    return x < 0 ? 2 - tail : tail;
}
} // namespace rough

// These are good to a few units in the last place, and in f32 are short and have no branch.

DEVICE f32 quick_quotient(f32 a, f32 b)
{
    asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE f64 quick_quotient(f64 a, f64 b)
{
    return a / b;
}

// Of a count, or another number that is far from the ends of the range.
template <class T> DEVICE T quick_inverse(T x)
{
    if constexpr (sizeof(T) == 4)
        return rough::inverse(x);
    else
        return 1 / x;
}

// Of a difference, whose own rounding costs as much.
template <class T> DEVICE T quick_exp(T x)
{
    if constexpr (sizeof(T) == 4)
        return rough::exp(x);
    else
        return exp(x);
}

template <class T> DEVICE T quick_power(T base, T exponent)
{
    if constexpr (sizeof(T) == 4)
        return exponent == 0 ? 1 : rough::exp2(exponent * rough::log2(base));
    else
        return pow(base, exponent);
}
