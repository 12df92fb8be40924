// The cases in which a product of split operands could differ from f32, as far as they can be told
// from one line (a row of the left operand or a column of the right). doc/accuracy.md has the
// rules.
#pragma once

#include "kernel/types.cuh"

enum : uint32_t {
    LINE_FRACTION = 1, // an entry is not an integer
    LINE_LONG = 2,     // an entry needs more than the 11 bits of hi
    LINE_ZERO = 4,     // every entry is 0
    LINE_PLAIN = 8,    // every output of the line must be computed in plain f32
    LINE_INTEGER = 16  // marks the or-ed flags of integer lines as not empty
};

constexpr uint32_t LO_BITS = 0x1fff; // of an f32, below the 11 that f16 and TF32 hold

// What a thread has seen of a line. Parts merge by max, add, or and or.
struct alignas(16) line_survey {
    uint32_t largest; // the bits of the largest magnitude, so NaN ranks above Inf
    uint32_t nonzeros;
    uint32_t bits; // of all entries
    uint32_t fraction;

    template <int COUNT> DEVICE void add(const f32 (&values)[COUNT])
    {
#pragma unroll
        for (f32 value : values) {
            uint32_t magnitude = __float_as_uint(value) & 0x7fffffff;
            largest = max(largest, magnitude);
            bits |= magnitude;
        }
        // On ordinary data the first few entries settle these two.
        if (fraction && nonzeros > 2)
            return;
#pragma unroll
        for (f32 value : values) {
            nonzeros += value != 0;
            fraction |= value != truncf(value);
        }
        nonzeros = min(nonzeros, 3U);
    }

    DEVICE void merge(const line_survey &other)
    {
        largest = max(largest, other.largest);
        nonzeros += other.nonzeros;
        bits |= other.bits;
        fraction |= other.fraction;
    }

    DEVICE int exponent() const
    {
        return int(largest >> 23) - 127;
    }

    // `parts` is 2 when the line interleaves the parts of complex values. A line of one value is a
    // selection or a scaling, which must round just once. The range keeps sums clear of overflow.
    DEVICE uint32_t flags(uint32_t parts) const
    {
        if (largest == 0)
            return LINE_ZERO;
        bool plain = nonzeros <= parts || exponent() < -110 || exponent() > 45;
        bool is_long = (bits & LO_BITS) != 0 || exponent() >= 24;
        return (plain ? LINE_PLAIN : 0) | (is_long ? LINE_LONG : 0) |
               (fraction ? LINE_FRACTION : 0);
    }
};

// Whether two lines, with these flags or-ed, need plain f32 whatever their product is. Integers
// must be exact, and the split drops lo * lo.
DEVICE bool needs_plain(uint32_t flags)
{
    return (flags & LINE_PLAIN) || (flags & (LINE_FRACTION | LINE_LONG | LINE_ZERO)) == LINE_LONG;
}
