// A warp's own pipeline of f32 patches, 16 lines by 32 steps of k, from any layout in global memory
// to fragments in registers, and what the guard must know of them.
//
// A fragment is value[s][i]: for lane 4g + q, line g + 8 * (i % 2) at k = 8s + 4 * (i / 2) + q.
// In shared memory a patch keeps its operand's order, swizzled against bank conflicts.
#pragma once

#include "gemm/stream.h"
#include "kernel/guard.cuh"
#include "kernel/mma.cuh"

// Where an entry lies in a patch, which is `outer` runs of `inner` neighbours in memory.
DEVICE int patch_offset(bool along_k, int outer, int inner)
{
    return along_k ? outer * 128 + (inner * 4 ^ outer % 8 * 16)
                   : outer * 64 + (inner * 4 ^ outer / 2 % 2 * 32);
}

// A lane's part in copying and reading the patches of 16 lines, step after step. A warp issues at
// most one instruction every few cycles, so all that can be worked out once is.
struct patch_stream {
    const gn_stream_side &side;
    const f32 *source; // this lane's first entry of the next patch
    int64_t skip;      // from one of its copies to the next
    int outer, inner;  // of that entry
    int lines;         // that exist
    uint32_t write_at, read_at;

    DEVICE patch_stream(const gn_stream_side &operand, const f32 *corner, int count)
        : side(operand), lines(count)
    {
        int lane = threadIdx.x % 32;
        int shift = 4 + side.along_k - 2 * side.aligned; // of the lanes in a run
        outer = lane >> shift;
        inner = (lane - (outer << shift)) << 2 * side.aligned;
        int64_t outer_stride = side.along_k ? side.line_stride : side.k_stride;
        source = corner + outer * outer_stride +
                 inner * (side.along_k ? side.k_stride : side.line_stride);
        skip = outer_stride << (5 - shift);
        write_at = patch_offset(side.along_k, outer, inner);
        read_at = side.along_k ? patch_offset(true, lane % 16, lane / 16 * 4)
                               : patch_offset(false, lane % 4, lane / 4);
    }

    // What does not exist becomes zero.
    template <bool ALONG_K, int VECTOR> DEVICE void copy(uint32_t patch, int steps) const
    {
        constexpr int RUNS = (ALONG_K ? 1 : 2) * VECTOR; // that the warp copies at once
        auto each = [&](auto start) {
            const f32 *from = source;
#pragma unroll
            for (int i = 0; i < 16 / VECTOR; i++, from += skip)
                start(patch + (write_at ^ patch_offset(ALONG_K, i * RUNS % 8, 0)) +
                          patch_offset(ALONG_K, i * RUNS / 8 * 8, 0),
                      from, i);
        };
        if (steps >= GN_STREAM_DEPTH && lines >= 16)
            return each(
                [](uint32_t to, const f32 *from, int) { copy_async<4 * VECTOR>(to, from); });
        int used = 4 * min(max((ALONG_K ? steps : lines) - inner, 0), VECTOR);
        int runs = (ALONG_K ? lines : steps) - outer;
        each([&](uint32_t to, const f32 *from, int i) {
            copy_async<4 * VECTOR>(to, from, i * RUNS < runs ? used : 0);
        });
    }

    // Starts to copy the next patch, of which `steps` of k exist.
    DEVICE void start(uint32_t patch, int steps)
    {
        if (side.aligned)
            side.along_k ? copy<true, 4>(patch, steps) : copy<false, 4>(patch, steps);
        else
            side.along_k ? copy<true, 1>(patch, steps) : copy<false, 1>(patch, steps);
        source += GN_STREAM_DEPTH * side.k_stride;
    }

    DEVICE void read(uint32_t patch, uint32_t (&value)[4][4]) const
    {
        if (side.along_k) {
#pragma unroll
            for (int s = 0; s < 4; s++)
                load_matrices(value[s], patch + (read_at ^ 32 * s));
            return;
        }
#pragma unroll
        for (int i = 0; i < 16; i++)
            value[i / 4][i % 4] = load_shared(patch + (read_at ^ i % 2 * 32) + i / 2 * 256);
    }
};

// x = hi + lo. Tensor cores read only the top 11 bits of each, so hi is rounded to those.
DEVICE void split_tf32(uint32_t value, uint32_t &hi, uint32_t &lo)
{
    hi = (value + 0x1000) & 0xffffe000;
    lo = __float_as_uint(__uint_as_float(value) - __uint_as_float(hi));
}

// The magnitudes in a part of an operand. TF32 has f32's exponent, so only the ends of the range
// matter, and not the spread within a line.
struct range_survey {
    f32 largest = 0;         // a NaN is passed over: it reaches the outputs as in plain f32
    uint32_t smallest = ~0U; // twice the bits of the least nonzero magnitude, less 1

    DEVICE void add(const uint32_t (&value)[4][4])
    {
#pragma unroll
        for (int i = 0; i < 16; i++) {
            largest = fmaxf(largest, fabsf(__uint_as_float(value[i / 4][i % 4])));
            smallest = min(smallest, 2 * value[i / 4][i % 4] - 1);
        }
    }
};

// One line's LINE_FRACTION and LINE_LONG, and above those its nonzeros, counted up to 2.
struct line_census {
    static constexpr uint32_t ONE = 32;
    uint32_t word = 0;

    DEVICE void merge(uint32_t other)
    {
        word = (word | other) % ONE + min(word / ONE + other / ONE, 2U) * ONE;
    }

    // On ordinary data the first patch settles everything.
    DEVICE bool is_settled() const
    {
        return word >= 2 * ONE && word & LINE_FRACTION;
    }

    // Line `half` of a fragment.
    DEVICE void add(const uint32_t (&value)[4][4], int half)
    {
        uint32_t seen = 0;
        uint32_t bits = 0;
        bool fraction = false;
#pragma unroll
        for (int i = half; i < 16; i += 2) {
            f32 entry = __uint_as_float(value[i / 4][i % 4]);
            seen += entry != 0 ? ONE : 0;
            bits |= value[i / 4][i % 4];
            fraction |= entry != truncf(entry);
        }
        merge(seen | (fraction ? LINE_FRACTION : 0) | (bits & LO_BITS ? LINE_LONG : 0));
    }

    DEVICE uint32_t flags() const
    {
        return word < ONE ? LINE_ZERO : word % ONE | (word < 2 * ONE ? LINE_PLAIN : 0);
    }
};
