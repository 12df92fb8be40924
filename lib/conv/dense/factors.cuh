// The two factors of a tile of the filter gradient, and their scales. Each channel is a line: first
// the target's, which are the columns, and then the source's.
//
// A line's scale must be known before its first value is split, and a pass to find it would cost as
// much as the product. So a block guesses from a sample of its slice, and learns the truth as it
// goes. Real gradients have lines whose rare large values no sample shows, so the guess leaves room
// above the largest of the whole chunk too. A chunk whose sample is all integers, or nearly empty,
// is surveyed whole.
#pragma once

#include "conv/dense/sums.cuh"
#include "conv/dense/unit.cuh"

constexpr int LINES = COLUMNS + ROWS;
constexpr int BLOCK_WARPS = GN_DENSE_THREADS / 32;

// A tile's channels of one factor.
template <bool LAST> struct factor {
    using unit = feed_unit<LAST>;
    const gn_dense &p;
    const TYPE *data;
    int stride, chunks, channels;
    bool aligned;

    DEVICE factor(const gn_dense &whole, int index, const gn_conv_strides &strides, int group,
                  int first, int64_t count, int chunk_count)
        : p(whole), data(static_cast<const TYPE *>(index ? p.launch.second : p.launch.source) +
                         (group * int(strides.group) + first * int(strides.channel))),
          stride(int(strides.channel)), chunks(chunk_count), channels(int(count) - first),
          aligned(p.aligned[index])
    {
    }

    DEVICE void load(unit &values, int chunk, spot where) const
    {
        values.load(data + chunk * CHUNK * stride, where, stride, channels - chunk * CHUNK,
                    aligned);
    }
};

struct source_factor : factor<SOURCE_LAST> {
    static constexpr int FIRST_LINE = COLUMNS;
    point origin;

    DEVICE source_factor(const gn_dense &whole, const filter_item &item)
        : factor(whole, 0, whole.launch.conv.source, item.group, item.first_channel,
                 whole.launch.conv.source_channels, item.chunks),
          origin(item.phase.source_of(item.phase.tap(item.outer_tap * item.phase.inner_taps())))
    {
    }

    DEVICE number_range range(number_range positions) const
    {
        return entries_of(p, positions);
    }

    DEVICE spot find(int entry, int end) const
    {
        return entry_spot(p, entry, end, origin);
    }
};

struct target_factor : factor<TARGET_LAST> {
    static constexpr int FIRST_LINE = 0;

    DEVICE target_factor(const gn_dense &whole, const filter_item &item)
        : factor(whole, 1, whole.launch.conv.target, item.group, item.column(),
                 whole.launch.conv.target_channels, COLUMNS / CHUNK)
    {
    }

    static DEVICE number_range range(number_range positions)
    {
        return positions;
    }

    DEVICE spot find(int position, int end) const
    {
        return target_spot(p, position, end);
    }
};

// Magnitudes here are scaled.
struct line_facts {
    alignas(16) f32 scale[LINES];
    alignas(16) f32 expected[LINES]; // a value above this is noted in `reached`
    f32 reached[LINES];              // so none is larger
    uint32_t flags[LINES];
    uint32_t small[LINES / 8]; // for each octet of lines, no fewer than any of them has
    uint32_t guessed, rejected;

    DEVICE void set(int line, uint32_t line_flags, int exponent, f32 bound)
    {
        flags[line] = line_flags;
        scale[line] = power_of_two(exponent);
        expected[line] = reached[line] = bound * scale[line];
        if (line % 8 == 0)
            small[line / 8] = 0;
    }

    // Replaces a guess by the scale for what the line has reached.
    DEVICE void correct(int line)
    {
        f32 largest = reached[line] / scale[line];
        line_survey survey = {__float_as_uint(largest), 2, 0, 1};
        uint32_t all = flags[line] | (survey.flags(1) & LINE_PLAIN);
        set(line, all, split_exponent(survey, survey.flags(1)), largest);
    }

    // 2^32 over the scale, as in kernel/split.h.
    DEVICE f32 unscale(int line) const
    {
        return __uint_as_float((uint32_t(2 * 127 + 32) << 23) - __float_as_uint(scale[line]));
    }

    // The rule is for partners of 2^15.
    DEVICE line_guard guard(const split_rule &rule, int line) const
    {
        return {
            rule.needed({0, flags[line] & LINE_PLAIN, reached[line] == 0 ? 0 : small[line / 8], 0}),
            reached[line] * 0x1p-15F};
    }
};

struct line_surveyor {
    static constexpr int SAMPLE = 128;                    // in runs of 8, and in units of 4 runs
    static constexpr int ABOVE_LINE = 5, ABOVE_CHUNK = 3; // the room, in powers of two

    line_survey survey[LINES];

    bool settled[LINES / CHUNK];
    f32 turned[BLOCK_WARPS][32][CHUNK + 1];

    template <class Unit> DEVICE void add(const Unit &unit, int first_line)
    {
        auto &own = turned[threadIdx.x / 32];
        int lane = threadIdx.x % 32;
        __syncwarp();
#pragma unroll
        for (int i = 0; i < 32; i++)
            own[unit.entry(i / 8)][8 * unit.quarter(i / 8) + i % 8] = unit.part[i / 8].value[i % 8];
        __syncwarp();
        line_survey seen = {};
#pragma unroll
        for (int first = 0; first < 32; first += 8) {
            f32 values[8];
#pragma unroll
            for (int i = 0; i < 8; i++)
                values[i] = own[first + i][lane];
            seen.add(values);
        }
        line_survey &whole = survey[first_line + lane];
        atomicMax(&whole.largest, seen.largest);
        atomicAdd(&whole.nonzeros, seen.nonzeros);
        atomicOr(&whole.bits, seen.bits);
        atomicOr(&whole.fraction, seen.fraction);
    }

    // The warps take turns at units, and `at` carries the turn from one factor to the next.
    template <class Factor>
    DEVICE void read(const Factor &factor, number_range positions, bool sampling, int &at)
    {
        number_range range = factor.range(positions);
        int length = sampling ? SAMPLE : (range.length() + 31) & -32;
        int lane = threadIdx.x % 32;
#pragma unroll 1
        for (int chunk = 0; chunk < factor.chunks; chunk++) {
            int first_line = Factor::FIRST_LINE + chunk * CHUNK;
            if (!sampling && settled[first_line / CHUNK])
                continue;
#pragma unroll 1
            for (; at < length; at += BLOCK_WARPS * 32) {
                int number = sampling
                                 ? (lane / 8 * 4 + at / 32) * (range.length() / 16 & -8) + lane % 8
                                 : at + lane;
                typename Factor::unit unit;
                factor.load(unit, chunk, factor.find(range.first + number, range.end));
                add(unit, first_line);
            }
            at -= length;
        }
    }

    // Every thread of the block calls it.
    DEVICE void run(const gn_dense &p, const filter_item &item, line_facts &facts)
    {
        target_factor target(p, item);
        source_factor source(p, item);
        number_range positions = {item.begin, item.end};
        int line = threadIdx.x;
        bool has_line = line < COLUMNS + item.chunks * CHUNK;
        bool sampled = false;
        int chunk_exponent = 0;
#pragma unroll 1
        for (bool sampling = positions.length() > 2 * SAMPLE;; sampling = false) {
            if (has_line && !sampled) {
                survey[line] = {};
                if (line % CHUNK == 0)
                    settled[line / CHUNK] = false;
            }
            __syncthreads();
            int at = threadIdx.x / 32 * 32;
            read(target, positions, sampling, at);
            read(source, positions, sampling, at);
            __syncthreads();
            if (!sampling)
                break;
            if (has_line) {
                chunk_exponent = __reduce_max_sync(~0U, survey[line].exponent());
                bool is_padding = line < COLUMNS && (line & -CHUNK) >= target.channels;
                sampled = is_padding ||
                          (__any_sync(~0U, survey[line].fraction && survey[line].nonzeros > 1) &&
                           chunk_exponent > -100 && chunk_exponent <= 40);
                if (line % CHUNK == 0)
                    settled[line / CHUNK] = sampled;
            }
            if (__syncthreads_and(sampled || !has_line))
                break;
        }
        bool guessed = __syncthreads_or(sampled);
        if (line == 0)
            facts.guessed = guessed, facts.rejected = 0;
        if (!has_line)
            return;

        // A line of one value needs plain f32 only in a factor of such lines, as a permutation is.
        line_survey seen = survey[line];
        f32 largest = __uint_as_float(seen.largest);
        seen.nonzeros = __reduce_max_sync(~0U, seen.nonzeros);
        if (sampled)
            facts.set(
                line, LINE_FRACTION,
                14 - max(max(seen.exponent() + ABOVE_LINE, chunk_exponent + ABOVE_CHUNK), -100),
                2 * largest);
        else
            facts.set(line, seen.flags(1), split_exponent(seen, seen.flags(1)), largest);
    }
};
static_assert(sizeof(line_surveyor) <= GN_DENSE_SURVEY_BYTES, "the host gives this much");
