// Splits f32 values into the format of kernel/split.h, and judges the products of split lines.
#pragma once

#include "kernel/guard.cuh"
#include "kernel/split.h"

// The tile loop keeps its sums times this. The two lines' `unscale` then multiply without overflow
// or underflow, and a result is rounded once even when it is subnormal.
constexpr f32 SPLIT_SUM_SCALE = 0x1p-64F;

DEVICE f32 power_of_two(int exponent)
{
    return __int_as_float((exponent + 127) << 23);
}

// Where in its slab the hi piece of (line, k) lies.
DEVICE int split_offset(int line, int k)
{
    return line / 8 * GN_SPLIT_GROUP_BYTES + k / 8 * GN_SPLIT_CORE_BYTES + line % 8 * 16 +
           k % 8 * 2;
}

// The exponent that a line is scaled by. A line that is not split gets a harmless one.
DEVICE int split_exponent(const line_survey &survey, uint32_t flags)
{
    return flags & (LINE_ZERO | LINE_PLAIN) ? 0 : 14 - survey.exponent();
}

// Writes the hi pieces of 8 consecutive entries at `place`, and the lo pieces further on.
DEVICE void split_store(const f32 (&values)[8], f32 scale, char *place,
                        int lo_offset = GN_SPLIT_LO_OFFSET)
{
    pack<uint32_t, 4> hi;
    pack<uint32_t, 4> lo;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        f32 first = values[2 * i] * scale;
        f32 second = values[2 * i + 1] * scale;
        hi.item[i] = narrow_pair(f16(), first, second);
        lo.item[i] = narrow_pair(f16(), first - widen(f16{uint16_t(hi.item[i])}),
                                 second - widen(f16{uint16_t(hi.item[i] >> 16)}));
    }
    *reinterpret_cast<pack<uint32_t, 4> *>(place) = hi;
    *reinterpret_cast<pack<uint32_t, 4> *>(place + lo_offset) = lo;
}

// A scaled entry below `small_limit` may be off by 2^-25, which its partner makes 2^-10. The error
// bound has room for `slack` roundings of the sum of |a b|, so each such entry is harmless once
// that sum reaches 2^14 / slack.
struct split_rule {
    f32 small_limit, needed_for_each;

    DEVICE explicit split_rule(int64_t k)
    {
        f32 slack = k < 128 ? 3.0F : sqrtf(f32(k));
        small_limit = k < 128 ? 0.25F : 1 / slack;
        needed_for_each = 0x1p14F * SPLIT_SUM_SCALE / slack;
    }

    // The rule for a slack of at least 4, and sums that are kept times `sum_scale`.
    DEVICE split_rule(f32 slack, f32 sum_scale)
        : small_limit(1 / slack), needed_for_each(0x1p14F * sum_scale / slack)
    {
    }

    // A line's share of what an output's sum of |a b| must reach, in the tile loop's scale. It is
    // NaN, which nothing reaches, if the line needs plain f32.
    DEVICE f32 needed(const gn_split_line &line) const
    {
        f32 base = line.flags & LINE_PLAIN  ? __int_as_float(0x7fffffff)
                   : line.flags & LINE_ZERO ? -0x1p100F
                                            : 0;
        return fmaf(f32(line.small), needed_for_each, base);
    }

    // A lower bound of that sum: the one term of a line's largest entry and this partner.
    static DEVICE f32 one_term(f16 partner_hi)
    {
        return fabsf(widen(partner_hi)) * (0.99F * 0x1p14F * SPLIT_SUM_SCALE);
    }
};
