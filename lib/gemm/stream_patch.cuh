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

// Copies any patch an entry at a time, with zeros for what does not exist. `source` is this lane's
// first entry: one of a run along k, or of two runs along lines.
DEVICE void copy_entries(uint32_t patch, const f32 *source, int64_t outer_stride, bool along_k,
                         int lines, int steps)
{
    int lane = threadIdx.x % 32;
    auto copy = [&](bool by_k, int runs, int outer, int inner) {
        int left = inner < (by_k ? steps : lines) ? (by_k ? lines : steps) - outer : 0;
#pragma unroll
        for (int i = 0; i < 16; i++, source += runs * outer_stride)
            copy_async<4>(
                patch + (patch_offset(by_k, outer, inner) ^ patch_offset(by_k, i * runs % 8, 0)) +
                    patch_offset(by_k, i * runs / 8 * 8, 0),
                source, i * runs < left ? 4 : 0);
    };
    along_k ? copy(true, 1, 0, lane) : copy(false, 2, lane / 16, lane % 16);
}

// A lane's part in copying and reading the patches of 16 lines, step after step. A warp issues only
// one instruction every few cycles, and a branch costs many, so the usual step is one straight run:
// four copies of 16 bytes, which differ between the two orders only in their constants.
struct patch_stream {
    const gn_stream_side &side;
    const f32 *source; // this lane's first vector of the next patch
    int64_t skip;      // from one of its vectors to the next
    int lines;         // that exist
    int used[4];       // bytes of each vector
    uint32_t write_at[2], read_at;

    // The run and the place in it of this lane's first copy.
    static DEVICE void lane_place(const gn_stream_side &side, bool vectors, int &outer, int &inner)
    {
        int lane = threadIdx.x % 32;
        int shift = 4 + side.along_k - 2 * vectors;
        outer = lane >> shift;
        inner = (lane - (outer << shift)) << 2 * vectors;
    }

    DEVICE int64_t outer_stride() const
    {
        return side.along_k ? side.line_stride : side.k_stride;
    }

    DEVICE int64_t lane_offset(bool vectors) const
    {
        int outer = 0;
        int inner = 0;
        lane_place(side, vectors, outer, inner);
        return outer * outer_stride() + inner * (side.along_k ? side.k_stride : side.line_stride);
    }

    DEVICE patch_stream(const gn_stream_side &operand, const f32 *corner, int count)
        : side(operand), lines(count)
    {
        int lane = threadIdx.x % 32;
        int outer = 0;
        int inner = 0;
        lane_place(side, true, outer, inner);
        source = corner + lane_offset(side.aligned);
        skip = outer_stride() * (side.along_k ? 4 : 8);
#pragma unroll
        for (int i = 0; i < 4; i++)
            used[i] =
                side.along_k ? (outer + 4 * i < lines) * 16 : 4 * min(max(lines - inner, 0), 4);
        write_at[0] = patch_offset(side.along_k, outer, inner);
        write_at[1] = write_at[0] ^ (side.along_k ? 64 : 0);
        read_at = side.along_k ? patch_offset(true, lane % 16, lane / 16 * 4)
                               : patch_offset(false, lane % 4, lane / 4);
    }

    // Starts to copy the next patch, of which `steps` of k exist.
    DEVICE void start(uint32_t patch, int steps)
    {
        if (__builtin_expect(side.aligned && steps >= GN_STREAM_DEPTH, 1)) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                copy_async<16>(patch + write_at[i % 2] + 512 * i, source + i * skip, used[i]);
        } else if (steps > 0) {
            copy_entries(patch,
                         side.aligned ? source - lane_offset(true) + lane_offset(false) : source,
                         outer_stride(), side.along_k, lines, steps);
        }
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

    // Whether more entries can change nothing.
    DEVICE bool is_settled() const
    {
        return word >= 2 * ONE && word & LINE_FRACTION;
    }

    // On ordinary data two entries of line `half` of a fragment settle it.
    DEVICE void glance(const uint32_t (&value)[4][4], int half)
    {
        f32 entry = __uint_as_float(value[0][half]);
        if (entry != truncf(entry) && __uint_as_float(value[1][half]) != 0)
            word = 2 * ONE | LINE_FRACTION;
    }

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

// Adds a fragment to the census of a lane's two lines, and says whether the warp may stop counting.
DEVICE bool count_entries(line_census (&census)[2], const uint32_t (&value)[4][4], int lines)
{
    auto settled = [&] {
        int line = threadIdx.x % 32 / 4;
        uint32_t lanes[] = {__ballot_sync(~0U, census[0].is_settled() || line >= lines),
                            __ballot_sync(~0U, census[1].is_settled() || line + 8 >= lines)};
        for (uint32_t &any : lanes) { // of the four that share a line
            any |= any >> 1;
            any |= any >> 2;
        }
        return (lanes[0] & lanes[1] & 0x11111111) == 0x11111111;
    };
    census[0].glance(value, 0);
    census[1].glance(value, 1);
    if (settled())
        return true;
    census[0].add(value, 0);
    census[1].add(value, 1);
    return false;
}

// COUNT patches side by side, through STAGES stages that are PITCH bytes apart. Each step is fetch,
// wait, and a read of each patch.
template <int COUNT, int STAGES, int PITCH, bool SURVEYS> struct patch_pipeline {
    patch_stream streams[2];
    uint32_t memory;    // of the first stage
    uint32_t stage = 0; // the offset of the one to read, which is also the next to fill
    int left;           // steps of k not yet fetched
    range_survey range;
    line_census census[COUNT][2];
    bool settled[COUNT] = {};

    DEVICE patch_pipeline(const gn_stream_side &side, const f32 *corner, int lines, int steps,
                          uint32_t stages)
        : streams{{side, corner, lines}, {side, corner + 16 * side.line_stride, lines - 16}},
          memory(stages), left(steps)
    {
        if (SURVEYS)
            follow_previous_kernel();
#pragma unroll 1
        for (int i = 1; i < STAGES; i++)
            fetch();
    }

    DEVICE bool has_more() const
    {
        return left > -(STAGES - 1) * GN_STREAM_DEPTH;
    }

    DEVICE void fetch()
    {
        __syncwarp();
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            streams[i].start(memory + stage + i * GN_STREAM_PATCH_BYTES, left);
        copies_commit();
        left -= GN_STREAM_DEPTH;
        stage = stage == (STAGES - 1) * PITCH ? 0 : stage + PITCH;
    }

    DEVICE void wait() const
    {
        copies_wait<STAGES - 1>();
        __syncwarp();
    }

    DEVICE void read(int i, uint32_t (&value)[4][4])
    {
        streams[i].read(memory + stage + i * GN_STREAM_PATCH_BYTES, value);
        if (SURVEYS)
            range.add(value);
        if (SURVEYS && __builtin_expect(!settled[i], 0))
            settled[i] = count_entries(census[i], value, streams[i].lines);
    }
};
