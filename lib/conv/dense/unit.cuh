// A warp's unit of feeding: 32 entries by 32 channels, from any layout in global memory, through
// registers, to shared memory. A thread holds four octets of 8 channels each. They are the chunk of
// one entry, or, if channels are LAST in memory, a quarter of the chunk of four entries.
#pragma once

#include "conv/dense/sheets.cuh"
#include "kernel/async.cuh"
#include "kernel/split.cuh"

// In a 16-bit type, the first four words hold the bits.
struct octet {
    f32 value[8];

    // Channel j is from[(first + j) * stride] if has(j), and otherwise 0.
    template <class Has> DEVICE void load_each(const TYPE *from, int first, int stride, Has has)
    {
        auto read = [&](int j) -> uint32_t {
            const TYPE *at = global_at(from, first + j, stride);
            if constexpr (SPLIT)
                return has(j) ? __ldg(reinterpret_cast<const uint32_t *>(at)) : 0;
            return has(j) ? __ldg(reinterpret_cast<const uint16_t *>(at)) : 0;
        };
#pragma unroll
        for (int j = 0; j < 4 * PIECES; j++)
            value[j] = __uint_as_float(SPLIT ? read(j)
                                             : __byte_perm(read(2 * j), read(2 * j + 1), 0x5410));
    }

    DEVICE void load_vector(const TYPE *from, bool exists)
    {
#pragma unroll
        for (int j = 0; j < PIECES; j++) {
            float4 four = exists ? __ldg(reinterpret_cast<const float4 *>(from) + j) : float4{};
            value[4 * j] = four.x, value[4 * j + 1] = four.y;
            value[4 * j + 2] = four.z, value[4 * j + 3] = four.w;
        }
    }

    DEVICE void store_bits(char *place) const
    {
        *reinterpret_cast<float4 *>(place) = {value[0], value[1], value[2], value[3]};
    }
};

template <bool LAST> struct feed_unit {
    octet part[4];

    // Where the thread's i-th octet lies. Entries 4 apart share a store, to keep the banks apart.
    static DEVICE int entry(int i)
    {
        int lane = threadIdx.x % 32;
        return LAST ? 8 * i + lane / 4 % 2 * 4 + lane / 8 : lane;
    }

    static DEVICE int quarter(int i)
    {
        return LAST ? threadIdx.x % 4 : i;
    }

    static DEVICE char *in_patch(char *first_entry, int i)
    {
        return first_entry + entry(i) * ENTRY + 16 * quarter(i);
    }

    // Whether the unit can go straight to shared memory, by `copy`.
    static DEVICE bool is_direct(bool aligned)
    {
        return !SPLIT && LAST && aligned;
    }

    // Starts to copy octet i to place(i). The arguments are as for `load`.
    template <class Place>
    static DEVICE void copy(const TYPE *chunk, spot where, int channels, Place place)
    {
        uint32_t exist = __ballot_sync(~0U, where.exists) >> entry(0);
        int bytes = 2 * min(max(channels - 8 * quarter(0), 0), 8);
#pragma unroll
        for (int i = 0; i < 4; i++)
            copy_async<16>(shared_address(place(i)),
                           chunk + (__shfl_sync(~0U, where.offset, entry(i)) + 8 * quarter(0)),
                           exist >> 8 * i & 1 ? bytes : 0);
    }

    // Lane e gives the spot of entry e. What does not exist, or lies past `channels`, becomes 0.
    DEVICE void load(const TYPE *chunk, spot where, int stride, int channels, bool aligned)
    {
        if constexpr (LAST) {
            uint32_t exist = __ballot_sync(~0U, where.exists) >> entry(0);
            int left = channels - 8 * quarter(0);
            const TYPE *from[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                from[i] =
                    chunk + (__shfl_sync(~0U, where.offset, entry(i)) + 8 * quarter(0) * stride);
            if (aligned && (channels >= CHUNK || channels % 8 == 0)) {
#pragma unroll
                for (int i = 0; i < 4; i++)
                    part[i].load_vector(from[i], left > 0 && (exist >> 8 * i & 1));
                return;
            }
#pragma unroll
            for (int i = 0; i < 4; i++)
                part[i].load_each(from[i], 0, stride,
                                  [own = exist >> 8 * i & 1 ? left : 0](int j) { return j < own; });
        } else if (channels >= CHUNK) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                part[i].load_each(chunk + where.offset, 8 * i, stride,
                                  [&](int) { return where.exists; });
        } else {
            int left = where.exists ? channels : 0;
#pragma unroll
            for (int i = 0; i < 4; i++)
                part[i].load_each(chunk + where.offset, 8 * i, stride,
                                  [&](int j) { return 8 * i + j < left; });
        }
    }
};

// Keeps the least nonzero magnitude of scaled values. Rounding up keeps a tiny one from vanishing.
struct least_survey {
    uint32_t below = ~0U; // its bits, less 1

    // Returns the scaled magnitude.
    DEVICE f32 add(f32 value, f32 scale)
    {
        f32 size = __fmul_ru(fabsf(value), scale);
        below = min(below, __float_as_uint(size) - 1);
        return size;
    }

    DEVICE bool is_small(const split_rule &rule) const
    {
        return below < __float_as_uint(rule.small_limit);
    }
};
