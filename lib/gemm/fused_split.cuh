// Splits fragments into f16 pieces as they pass, and notes what the guard must know of their lines.
//
// A line's scale is a power of two that only ever falls: when an entry would overflow, the largest
// so far is put in [2^13, 2^14). lo is kept times 2^11, so the pieces hold an entry to 22 bits or
// to 2^-36, which is 2^-49 of that largest.
#pragma once

#include "gemm/patch.cuh"
#include "kernel/split.cuh"

constexpr f32 LO_SCALE = 0x1p11F;
constexpr f32 FIRST_SCALE = 0x1p100F;

// One line's LINE_FRACTION and LINE_LONG, and above those its nonzeros, counted up to 2.
struct line_census {
    static constexpr uint32_t ONE = 32;
    static constexpr uint32_t BITS = 4 * ONE - 1;
    uint32_t word = 0;

    DEVICE void merge(uint32_t other)
    {
        word = (word | other) % ONE + min(word / ONE + other / ONE, 2U) * ONE;
    }

    // Whether more entries can change nothing.
    DEVICE bool is_settled() const
    {
        return word >= 2 * ONE && word & LINE_FRACTION;
    }

    // On ordinary data two entries of line `half` of a fragment settle it.
    DEVICE void glance(const fragment &value, int half)
    {
        f32 entry = __uint_as_float(value[0][half]);
        if (entry != truncf(entry) && __uint_as_float(value[1][half]) != 0)
            word = 2 * ONE | LINE_FRACTION;
    }

    DEVICE void add(const fragment &value, int half)
    {
        uint32_t seen = 0;
        uint32_t bits = 0;
        bool fraction = false;
#pragma unroll
        for (int i = half; i < 32; i += 2) {
            uint32_t word = value[i / 4][i % 4];
            f32 entry = __uint_as_float(word);
            seen += entry != 0 ? ONE : 0;
            bits |= word;
            fraction |= entry != truncf(entry);
        }
        merge(seen | (fraction ? LINE_FRACTION : 0) | (bits & LO_BITS ? LINE_LONG : 0));
    }
};

// A line's largest magnitude, with its census in the last bits.
struct line_facts {
    uint32_t word;

    DEVICE void merge(line_facts other)
    {
        line_census census = {word & line_census::BITS};
        census.merge(other.word & line_census::BITS);
        word = (max(word, other.word) & ~line_census::BITS) | census.word;
    }

    DEVICE f32 largest() const
    {
        return __uint_as_float(word & ~line_census::BITS);
    }

    // The range keeps sums clear of overflow.
    DEVICE uint32_t flags() const
    {
        constexpr uint32_t ONE = line_census::ONE;
        uint32_t census = word & line_census::BITS;
        if (census < ONE)
            return LINE_ZERO;
        return census % ONE | (largest() < 0x1p24F ? 0 : LINE_LONG) |
               (census >= 2 * ONE && largest() < 0x1p50F ? 0 : LINE_PLAIN);
    }

    // The product of two lines' needs is what their output's magnitude must reach. Each term may be
    // off by 2^-47 of the product of their largest entries, and the error bound has room for k / 3
    // roundings of the sum of |a b|. It is NaN, which nothing reaches, for a line that needs plain
    // f32.
    DEVICE f32 need(uint32_t flags) const
    {
        constexpr f32 ROOT = 0x1.4p-11F; // of 3 * 2^-23, rounded up
        return flags & LINE_PLAIN  ? __int_as_float(0x7fffffff)
               : flags & LINE_ZERO ? 0
                                   : ROOT * fmaxf(largest(), 0x1p13F / FIRST_SCALE);
    }
};

// 16 lines by 64 steps, as operands of wgmma. Both sides take k in the same shuffled order.
struct pieces {
    uint32_t hi[4][4], lo[4][4];
};

DEVICE f32 inverse_of_power(f32 power)
{
    return __uint_as_float(0x7f000000 - __float_as_uint(power));
}

// A lane's two lines of a warp's 16. A line past the edge has the scale 0.
struct line_splitter {
    f32 largest[2] = {};
    f32 scale[2];
    line_census census[2];
    bool settled = false; // for the whole warp

    DEVICE explicit line_splitter(int lines)
    {
#pragma unroll
        for (int half = 0; half < 2; half++)
            scale[half] = int(thread_index() % 32 / 4) + 8 * half < lines ? FIRST_SCALE : 0;
    }

    DEVICE void count(const fragment &value)
    {
        settled = true;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            census[half].glance(value, half);
            uint32_t lanes = __ballot_sync(~0U, census[half].is_settled() || scale[half] == 0);
            lanes |= lanes >> 1; // any of the four that share a line
            settled &= ((lanes | lanes >> 2) & 0x11111111) == 0x11111111;
        }
        if (settled)
            return;
        census[0].add(value, 0);
        census[1].add(value, 1);
    }

    // Says whether a scale has changed.
    DEVICE bool survey(const fragment &value)
    {
        constexpr f32 F16_MAX = 65504;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            f32 most[2] = {largest[half], 0}; // a NaN is passed over: it reaches the outputs
#pragma unroll
            for (int i = 0; i < 16; i++)
                most[i % 2] =
                    fmaxf(most[i % 2], fabsf(__uint_as_float(value[i / 2][i % 2 * 2 + half])));
            largest[half] = fmaxf(most[0], most[1]);
        }
        if (__builtin_expect(!settled, 0))
            count(value);
        if (__builtin_expect(!__any_sync(~0U, largest[0] * scale[0] > F16_MAX ||
                                                  largest[1] * scale[1] > F16_MAX),
                             1))
            return false;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            f32 most = fmaxf(largest[half], shuffle_xor(largest[half], 1));
            most = fmaxf(most, shuffle_xor(most, 2));
            if (most * scale[half] > F16_MAX)
                scale[half] = power_of_two(13 + 127 - (__float_as_int(most) >> 23));
        }
        return true;
    }

    DEVICE void split(const fragment &value, pieces &result) const
    {
#pragma unroll
        for (int i = 0; i < 16; i++) {
            const uint32_t (&eight)[4] = value[i / 2];
            f32 first = __uint_as_float(eight[i % 2]) * scale[i % 2];
            f32 second = __uint_as_float(eight[i % 2 + 2]) * scale[i % 2];
            uint32_t hi = result.hi[i / 4][i % 4] = narrow_pair(f16(), first, second);
            result.lo[i / 4][i % 4] =
                narrow_pair(f16(), (first - widen(f16{uint16_t(hi)})) * LO_SCALE,
                            (second - widen(f16{uint16_t(hi >> 16)})) * LO_SCALE);
        }
    }

    // Writes the facts of the warp's 16 lines.
    DEVICE void publish(line_facts *lines) const
    {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            line_facts facts = {(__float_as_uint(largest[half]) & ~line_census::BITS) |
                                census[half].word};
            facts.merge({shuffle_xor(facts.word, 1)});
            facts.merge({shuffle_xor(facts.word, 2)});
            if (thread_index() % 4 == 0)
                lines[thread_index() % 32 / 4 + 8 * half] = {scale[half] == 0 ? 0 : facts.word};
        }
    }
};
