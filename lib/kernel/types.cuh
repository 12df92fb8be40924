// Element types for kernels, and their conversions.
#pragma once

#include "kernel/base.h"

#define DEVICE __device__ __forceinline__

// For a kernel's parameter whose address is taken: without it, each thread makes a copy.
#if __CUDA_ARCH__ >= 700
#define GRID_CONSTANT const __grid_constant__
#else
#define GRID_CONSTANT const
#endif

struct f16 {
    uint16_t bits;
};
struct bf16 {
    uint16_t bits;
};
using f32 = float;
using f64 = double;
using i8 = int8_t;
using u8 = uint8_t;
using i16 = int16_t;
using u16 = uint16_t;
using i32 = int32_t;

// Aligned to its parts only, as in C.
template <class Part> struct complex {
    Part real, imag;
};
using complex_f32 = complex<f32>;
using complex_f64 = complex<f64>;

template <class Part> DEVICE complex<Part> operator+(complex<Part> a, complex<Part> b)
{
    return {a.real + b.real, a.imag + b.imag};
}

template <class Part> DEVICE complex<Part> operator*(complex<Part> a, complex<Part> b)
{
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

template <class T> DEVICE T conjugate(T value)
{
    return value;
}

template <class Part> DEVICE complex<Part> conjugate(complex<Part> value)
{
    return {value.real, -value.imag};
}

DEVICE f32 multiply_add(f32 a, f32 b, f32 sum)
{
    return fmaf(a, b, sum);
}

DEVICE f64 multiply_add(f64 a, f64 b, f64 sum)
{
    return fma(a, b, sum);
}

template <class Part>
DEVICE complex<Part> multiply_add(complex<Part> a, complex<Part> b, complex<Part> sum)
{
    return {multiply_add(-a.imag, b.imag, multiply_add(a.real, b.real, sum.real)),
            multiply_add(a.imag, b.real, multiply_add(a.real, b.imag, sum.imag))};
}

// widen gives an element as the type that sums are kept in, and narrow<T> rounds it back.

template <class T> DEVICE T widen(T value)
{
    return value;
}

DEVICE f32 widen(f16 value)
{
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
}

DEVICE f32 widen(bf16 value)
{
    return __uint_as_float(uint32_t(value.bits) << 16);
}

template <class T> using wide_t = decltype(widen(T()));

template <class T> DEVICE T narrow(wide_t<T> value)
{
    return value;
}

template <> DEVICE f16 narrow<f16>(f32 value)
{
    f16 half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    return half;
}

template <> DEVICE bf16 narrow<bf16>(f32 value)
{
    bf16 half;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
#else
    uint32_t bits = __float_as_uint(value);
    half.bits = isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
    return half;
}

// Two elements of the first argument's type, as one word.
DEVICE uint32_t narrow_pair(f16, f32 low, f32 high)
{
#if __CUDA_ARCH__ >= 800
    uint32_t word;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
#else
    return narrow<f16>(low).bits | uint32_t(narrow<f16>(high).bits) << 16;
#endif
}

DEVICE uint32_t narrow_pair(bf16, f32 low, f32 high)
{
#if __CUDA_ARCH__ >= 800
    uint32_t word;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
#else
    return narrow<bf16>(low).bits | uint32_t(narrow<bf16>(high).bits) << 16;
#endif
}

// alpha or beta, which the host passes as a real and an imaginary f64, in a kernel's own type.
template <class T> struct scalar {
    static DEVICE T from(const f64 *parts)
    {
        return T(parts[0]);
    }
};

template <class Part> struct scalar<complex<Part>> {
    static DEVICE complex<Part> from(const f64 *parts)
    {
        return {Part(parts[0]), Part(parts[1])};
    }
};

// Elements that move as one access.
template <class T, int LENGTH> struct alignas(sizeof(T) * LENGTH) pack {
    T item[LENGTH];
};

template <class T> DEVICE T shuffle_xor(T value, int distance)
{
    return __shfl_xor_sync(~0U, value, distance);
}

template <class Part> DEVICE complex<Part> shuffle_xor(complex<Part> value, int distance)
{
    return {shuffle_xor(value.real, distance), shuffle_xor(value.imag, distance)};
}
