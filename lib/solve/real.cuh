// Arithmetic on the type REAL that factorisations share: division, scaling and choice of a pivot.
#pragma once

#include "kernel/async.cuh"

using real = REAL;
constexpr bool IS_F32 = sizeof(real) == 4;
constexpr real EPSILON = IS_F32 ? 0x1p-24 : 0x1p-53;

// Beside a sum of squares of at least this, the squares that underflow do not count.
constexpr real LEAST_SQUARE = IS_F32 ? 0x1p-100 : 0x1p-900;

DEVICE real not_a_number()
{
    return real(__int_as_float(0x7fffffff));
}

// An integer that orders magnitudes, with NaN above infinity.
DEVICE uint32_t magnitude_key(f32 value)
{
    return __float_as_uint(value) & 0x7fffffff;
}

DEVICE uint64_t magnitude_key(f64 value)
{
    return uint64_t(__double_as_longlong(value)) & 0x7fffffffffffffff;
}

using key_type = decltype(magnitude_key(real()));

// The upper word of the key, which holds the exponent.
DEVICE uint32_t exponent_key(real value)
{
    return uint32_t(magnitude_key(value) >> (IS_F32 ? 0 : 32));
}

constexpr uint32_t INFINITE_KEY = IS_F32 ? 0x7f800000 : 0x7ff00000;

// The powers of two that bring a magnitude near 1, and back.
struct scaling {
    real down, up;

    static DEVICE real from_key(uint32_t key)
    {
        return IS_F32 ? real(__uint_as_float(key)) : real(__longlong_as_double(int64_t(key) << 32));
    }

    DEVICE explicit scaling(uint32_t key)
    {
        constexpr uint32_t STEP = IS_F32 ? 1 << 23 : 1 << 20;
        key = min(max(key & INFINITE_KEY, STEP), INFINITE_KEY - 2 * STEP);
        up = from_key(key);
        down = from_key(INFINITE_KEY - STEP - key);
    }
};

// The next two are for normal values with normal results, and are good to about an ulp. They have
// none of the library functions' branches.

DEVICE f32 reciprocal(f32 value)
{
    f32 result;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
    return result;
}

DEVICE f64 reciprocal(f64 value)
{
    f64 guess;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(value));
    f64 error = fma(-value, guess, 1.0);
    return fma(guess, fma(error, error, error), guess);
}

DEVICE f32 reciprocal_root(f32 value)
{
    f32 guess;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(value));
    return fmaf(0.5F * guess, fmaf(-value * guess, guess, 1.0F), guess);
}

DEVICE f64 reciprocal_root(f64 value)
{
    f64 guess;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(value));
    f64 error = fma(-value * guess, guess, 1.0);
    return fma(guess * error, fma(error, 0.375, 0.5), guess);
}

// The same for any positive value.
DEVICE real any_reciprocal_root(real value)
{
    bool tiny = value < LEAST_SQUARE;
    return reciprocal_root(tiny ? value * real(0x1p60) : value) * real(tiny ? 0x1p30 : 1);
}

// Divides by any finite value but 0. A quotient that the type can hold comes out exactly, so two
// equal rows leave a pivot of exactly 0.
struct divisor {
    real scale, value, inverse;

    divisor() = default;

    DEVICE explicit divisor(real given)
    {
        scale = fabs(given) < LEAST_SQUARE ? 0x1p60 : fabs(given) > 1 / LEAST_SQUARE ? 0x1p-4 : 1;
        value = given * scale;
        inverse = reciprocal(value);
    }

    DEVICE real operator()(real dividend) const
    {
        dividend *= scale;
        real quotient = dividend * inverse;
        return fma(fma(-quotient, value, dividend), inverse, quotient);
    }
};

// A choice that the compiler cannot turn into an index, which would put the array in memory.
DEVICE real choose(bool first_wanted, real first, real second)
{
    real value;
    if constexpr (IS_F32)
        asm("{ .reg .pred p; setp.ne.u32 p, %3, 0; selp.f32 %0, %1, %2, p; }"
            : "=f"(reinterpret_cast<f32 &>(value))
            : "f"(f32(first)), "f"(f32(second)), "r"(int(first_wanted)));
    else
        asm("{ .reg .pred p; setp.ne.u32 p, %3, 0; selp.f64 %0, %1, %2, p; }"
            : "=d"(reinterpret_cast<f64 &>(value))
            : "d"(f64(first)), "d"(f64(second)), "r"(int(first_wanted)));
    return value;
}

// The largest value in each group of GROUP neighbouring lanes.
template <int GROUP> DEVICE uint32_t lanes_max(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    constexpr bool AT_ONCE = GROUP == 32;
    value = AT_ONCE ? __reduce_max_sync(~0U, value) : value;
#else
    constexpr bool AT_ONCE = false;
#endif
#pragma unroll
    for (int distance = 1; distance < GROUP && !AT_ONCE; distance *= 2)
        value = max(value, shuffle_xor(value, distance));
    return value;
}

// A candidate for a pivot. The larger key wins, and then the larger tag.
struct candidate {
    key_type key;
    uint32_t tag;

    DEVICE void challenge(candidate other)
    {
        bool wins = IS_F32 ? (uint64_t(other.key) << 32 | other.tag) > (uint64_t(key) << 32 | tag)
                           : other.key > key || (other.key == key && other.tag > tag);
        key = wins ? other.key : key;
        tag = wins ? other.tag : tag;
    }

    // The winner in each group of GROUP neighbouring lanes.
    template <int GROUP> DEVICE candidate best() const
    {
        candidate winner = *this;
        if constexpr (GROUP == 32) {
            auto upper = uint32_t(key >> (IS_F32 ? 0 : 32));
            winner.key = lanes_max<32>(upper);
            if constexpr (!IS_F32)
                winner.key = key_type(uint64_t(winner.key) << 32 |
                                      lanes_max<32>(upper == winner.key ? uint32_t(key) : 0));
            winner.tag = lanes_max<32>(key == winner.key ? tag : 0);
        } else {
#pragma unroll
            for (int distance = 1; distance < GROUP; distance *= 2)
                winner.challenge(
                    {shuffle_xor(winner.key, distance), shuffle_xor(winner.tag, distance)});
        }
        return winner;
    }
};

// I - gain w w', which takes a vector to `result` times the first axis. w is the vector, with
// `head` for its first entry. The entries must be scaled to about 1 or less.
struct reflector {
    real result, head, gain;

    DEVICE reflector(real first, real tail_squares)
    {
        real squares = fma(first, first, tail_squares);
        real norm = copysign(squares * reciprocal_root(squares), first);
        bool needed = tail_squares >= LEAST_SQUARE;
        result = needed ? -norm : first;
        head = needed ? first + norm : 0;
        gain = needed ? reciprocal(norm * head) : 0;
    }
};
