// f32 on tensor cores, for nest.cuh. Boxes arrive raw, and a block scales each by a power of two
// and rewrites it as two of f16: x = hi + lo / 2^11. A product is hi hi + (hi lo + lo hi) / 2^11.
//
// The guard is that of kernel/guard.cuh, with a box or a target channel's weights as a line. If it
// opens the gate of design.h, the kernels with multiply-adds do the whole call again.
#pragma once

#include "kernel/guard.cuh"

constexpr f32 LO_SCALE = 0x1p11F;

// A scaled entry below `small_limit` may be off by 2^-36, which its partner makes 2^-21. An eighth
// of the error bound covers two such errors in every term, for an output of this scaled magnitude.
constexpr f32 NEEDED = 0x1p7F;

// What the products of a line must be multiplied by: 0 if it is all zeros, and NaN if it is unfit.
struct alignas(16) split_line {
    f32 scale, unscale;
    uint32_t flags;
    uint32_t is_suspect; // it has small entries, or is unfit
};
static_assert(sizeof(split_line) == GN_SPLIT_LINE_BYTES, "the host gives this much");

struct range_survey {
    line_survey line = {};
    uint32_t least = ~0U; // the bits of the least nonzero magnitude, less 1

    template <int COUNT> DEVICE void add(const f32 (&values)[COUNT])
    {
        line.add(values);
#pragma unroll
        for (f32 value : values)
            least = min(least, (__float_as_uint(value) & 0x7fffffff) - 1);
    }

    DEVICE void merge_warp()
    {
        line = {__reduce_max_sync(~0U, line.largest), __reduce_add_sync(~0U, line.nonzeros),
                __reduce_or_sync(~0U, line.bits), __reduce_or_sync(~0U, line.fraction)};
        least = __reduce_min_sync(~0U, least);
    }

    // A barrier must follow this, and then `merged` gives the block's survey.
    DEVICE void share(uint32_t (*slots)[GN_CONV_WARP])
    {
        merge_warp();
        const uint32_t words[] = {line.largest, line.nonzeros, line.bits, line.fraction, least};
#pragma unroll
        for (int i = 0; i < SURVEY_WORDS; i++)
            if (lane() == 0)
                slots[i][threadIdx.x / GN_CONV_WARP] = words[i];
    }

    static DEVICE range_survey merged(const uint32_t (*slots)[GN_CONV_WARP], int threads)
    {
        range_survey all;
        const int warp = lane();
        if (warp < threads / GN_CONV_WARP)
            all = {{slots[0][warp], slots[1][warp], slots[2][warp], slots[3][warp]},
                   slots[4][warp]};
        all.merge_warp();
        return all;
    }

    // A line of only `selecting` nonzero entries is unfit. Two `unscale` have a normal product.
    DEVICE split_line judge(f32 small_limit, uint32_t selecting) const
    {
        const uint32_t flags = line.flags(selecting);
        const int exponent = min(max(line.exponent(), -45), 45) - 14;
        const f32 scale = __int_as_float((127 - exponent) << 23);
        const f32 unscale = flags & LINE_PLAIN  ? __int_as_float(0x7fffffff)
                            : flags & LINE_ZERO ? 0
                                                : __int_as_float((127 + exponent) << 23);
        const bool has_small = least != ~0U && __uint_as_float(least + 1) * scale < small_limit;
        return {scale, unscale, flags, has_small || flags & LINE_PLAIN};
    }

    static constexpr int SURVEY_WORDS = 5;
};

using survey_slots = uint32_t[range_survey::SURVEY_WORDS][GN_CONV_WARP];

static_assert(2 * sizeof(survey_slots) == GN_SPLIT_SURVEY_BYTES, "the host gives this much");

// For the source's box and the target's.
DEVICE survey_slots *block_slots()
{
    return reinterpret_cast<survey_slots *>(block_memory());
}

// The pads of a raw box are zeros.
template <const gn_box &RAW> DEVICE void survey_box(const f32 *raw, survey_slots &slots)
{
    range_survey survey;
#pragma unroll 2
    for (int i = int(threadIdx.x) * 4; i < RAW.size; i += W.threads * 4) {
        const auto vector = *reinterpret_cast<const pack<f32, 4> *>(raw + i);
        survey.add(vector.item);
    }
    survey.share(slots);
}

// After a barrier. No part of a permutation matrix has more nonzeros than the root of its size.
// Each thread counts to 3, which the host makes enough.
template <const gn_box &RAW>
DEVICE split_line judge_box(const gn_slide_launch &p, const survey_slots &slots, bool &dense)
{
    const range_survey survey = range_survey::merged(slots, W.threads);
    dense |= survey.line.nonzeros * survey.line.nonzeros > RAW.size;
    return survey.judge(p.small_limit, 0);
}

DEVICE void clear_raw_boxes()
{
    for (int i = int(threadIdx.x); i < W.buffer / 4; i += W.threads)
        reinterpret_cast<pack<f32, 4> *>(landing(0))[i] = {};
    __syncthreads();
}

// The two pieces of two scaled values.
DEVICE void split_pair(f32 first, f32 second, uint32_t &hi, uint32_t &lo)
{
    hi = narrow_pair(f16(), first, second);
    lo = narrow_pair(f16(), (first - widen(f16{uint16_t(hi)})) * LO_SCALE,
                     (second - widen(f16{uint16_t(hi >> 16)})) * LO_SCALE);
}

// A thread takes a unit at a time, which is a run in each of one or more raw planes.
template <const gn_box &RAW, const gn_box &HELD>
DEVICE void split_box(const f32 *raw, f32 scale, f16 *pieces)
{
    constexpr int PLANES = HELD.interleave / RAW.interleave, RUN_LENGTH = GN_UNIT / PLANES;
    constexpr int WIDTH = RUN_LENGTH < 4 ? RUN_LENGTH : 4;
    constexpr point UNIT = {{1, 1, HELD.interleave, 1, 1, GN_UNIT / HELD.interleave}};
    constexpr const int *EXTENT = HELD.extent;
    constexpr int UNIT_COUNT =
        EXTENT[0] * EXTENT[1] * EXTENT[2] * EXTENT[3] * EXTENT[4] * EXTENT[5] / GN_UNIT;
#pragma unroll 2
    for (uint32_t index = threadIdx.x; index < UNIT_COUNT; index += W.threads) {
        uint32_t rest = index;
        point first = {};
        repeat<GN_BOX_AXES>([&](auto rank) {
            constexpr int AXIS_OF = GN_COLUMN - rank;
            constexpr int LENGTH = UNIT.at[AXIS_OF], COUNT = HELD.extent[AXIS_OF] / LENGTH;
            first.at[AXIS_OF] = take(rest, COUNT) * LENGTH;
        });
        const f32 *start = raw + box<RAW>::offset(first);
        f32 values[GN_UNIT];
#pragma unroll
        for (int i = 0; i < GN_UNIT; i++) {
            const int plane = i / RUN_LENGTH;
            const int in_run = i % RUN_LENGTH;
            const auto vector = *reinterpret_cast<const pack<f32, WIDTH> *>(
                start + plane * RAW.pitch[GN_CHANNEL] + in_run / WIDTH * WIDTH);
            values[in_run / RAW.interleave * HELD.interleave + plane * RAW.interleave +
                   in_run % RAW.interleave] = vector.item[in_run % WIDTH] * scale;
        }
        halves<GN_UNIT> hi;
        halves<GN_UNIT> lo;
#pragma unroll
        for (int i = 0; i < GN_UNIT; i += 2)
            split_pair(values[i], values[i + 1], hi.word[i / 2], lo.word[i / 2]);
        f16 *unit = pieces + box<HELD>::offset(first);
        hi.store(unit);
        lo.store(unit + W.buffer);
    }
}

// Tensor cores truncate, so these sums are of at most four instructions, and then join the total.
template <int COUNT, int APART>
DEVICE void multiply_split(Sum *sums, const Entry *window, const Factor *row, f32 unscale)
{
    static_assert(COUNT <= GN_SPLIT_CHAIN, "the error would be too large");
    repeat<UNITS>([&](auto unit) {
        f32 main[4] = {};
        f32 correction[4] = {};
        repeat<COUNT>([&](auto i) {
            const Entry &entry = window[i * APART];
            mma_f16(main, entry.word[0], row[i].unit[0][unit]);
            mma_f16(correction, entry.word[0], row[i].unit[1][unit]);
            mma_f16(correction, entry.word[1], row[i].unit[0][unit]);
        });
        repeat<4>([&](auto i) {
            Sum &sum = sums[4 * unit + i];
            sum = fmaf(fmaf(correction[i], 1 / LO_SCALE, main[i]), unscale, sum);
        });
    });
}
