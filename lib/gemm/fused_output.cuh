// Takes a tile of the fused GEMM from its blocks' sums, through the guard, into c.
#pragma once

#include "gemm/fused.h"
#include "gemm/fused_split.cuh"

constexpr int LINES = GN_FUSED_LONG + NARROW;

DEVICE bool any_multiplier(bool holds)
{
    uint32_t any = 0;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.or.pred p, 1, %2, p;"
                 " selp.u32 %0, 1, 0, p; }"
                 : "=r"(any)
                 : "r"(uint32_t(holds)), "n"(MULTIPLIERS)
                 : "memory");
    return any;
}

struct fused_guard {
    line_facts facts[LINES];     // this block's: the long lines, then the short ones
    alignas(16) f32 need[LINES]; // the cluster's

    // Integers must be exact. A long line of them is suspect if any short one would make it so.
    DEVICE void gather(int cluster)
    {
        line_facts line = {0};
        if (thread_index() < LINES) {
            line = *cluster_map(&facts[thread_index()], 0);
#pragma unroll 1
            for (int i = 1; i < cluster; i += 2) {
                line_facts next = *cluster_map(&facts[thread_index()], i);
                line.merge(i + 1 < cluster ? *cluster_map(&facts[thread_index()], i + 1)
                                           : line_facts{0});
                line.merge(next);
            }
            need[thread_index()] = line.need(line.flags());
        }
        uint32_t flags = line.flags();
        bool integers = !(flags & (LINE_FRACTION | LINE_ZERO));
        bool is_short = thread_index() >= GN_FUSED_LONG;
        if (!any_multiplier(is_short && integers))
            return;
        bool long_partner = any_multiplier(is_short && integers && flags & LINE_LONG);
        if (!is_short && needs_plain(flags | (long_partner ? LINE_LONG : 0)))
            need[thread_index()] = line.need(LINE_PLAIN);
        sync_multipliers();
    }
};

// The tile as rows of c, swizzled for writes in either orientation.
struct fused_sums {
    alignas(16) f32 value[GN_FUSED_LONG * NARROW];

    static DEVICE int swizzle(uint32_t row)
    {
        return (row + row / 4) % 4 * 8;
    }

    // Takes a warp's 16 long lines.
    DEVICE void put(bool by_rows, const f32 (&sums)[NARROW / 2])
    {
        int line = thread_index() / 32 * 16 + thread_index() % 32 / 4;
        int pair = thread_index() % 4 * 2;
        if (by_rows) {
#pragma unroll
            for (int i = 0; i < NARROW / 4; i++) {
                int row = line + i % 2 * 8;
                *reinterpret_cast<float2 *>(
                    &value[row * NARROW + ((i / 2 % 4 * 8 + pair) ^ swizzle(row)) + i / 8 * 32]) = {
                    sums[2 * i], sums[2 * i + 1]};
            }
            return;
        }
#pragma unroll
        for (int i = 0; i < NARROW / 2; i++) {
            int row = i / 4 % 2 * 8 + pair + i % 2;
            value[(row + i / 8 * 16) * GN_FUSED_LONG + ((line + i / 2 % 2 * 8) ^ swizzle(row))] =
                sums[i];
        }
    }
};

// A warp's share of a tile's outputs. A lane takes 4 rows by 4 columns at a time, and bit 4r + j
// stands for one of them.
struct fused_output {
    static constexpr int FEW = 6; // rejected outputs that a warp computes one by one

    const gn_fused_gemm &p;
    tile_place tile;
    const fused_sums &sums;
    const fused_guard &guard;
    int rank;
    bool by_rows = p.side[0].operand == GN_GEMM_A;
    int width = by_rows ? NARROW : GN_FUSED_LONG;
    int64_t top = by_rows ? tile.first[0] : tile.first[1];
    int64_t left = by_rows ? tile.first[1] : tile.first[0];
    int column = thread_index() * 4 & (width - 1);

    DEVICE void request() const
    {
        matrix_output<f32>(p.product, tile.rest, top, left)
            .request(by_rows ? tile.lines[0] : tile.lines[1],
                     by_rows ? tile.lines[1] : tile.lines[0], MULTIPLIERS);
    }

    // The cluster's sums, in the order of k.
    DEVICE void read(int row, f32 (&values)[4][4]) const
    {
        const float4 *own[4];
        constexpr int AT_ONCE = 4;
        float4 total[4] = {};
#pragma unroll
        for (int r = 0; r < 4; r++)
            own[r] = reinterpret_cast<const float4 *>(
                &sums.value[(row + r) * width + (column ^ fused_sums::swizzle(row + r))]);
        if (p.cluster == 1) {
#pragma unroll
            for (int r = 0; r < 4; r++)
                total[r] = *own[r];
        }
#pragma unroll 1
        for (int first = 0; first < p.cluster && p.cluster > 1; first += AT_ONCE) {
            float4 parts[4 * AT_ONCE] = {};
#pragma unroll
            for (int i = 0; i < 4 * AT_ONCE; i++)
                if (first + i / 4 < p.cluster)
                    parts[i] = *cluster_map(own[i % 4], first + i / 4);
#pragma unroll
            for (int i = 0; i < 4 * AT_ONCE; i++)
                total[i % 4] += parts[i];
        }
#pragma unroll
        for (int r = 0; r < 4; r++)
            values[r][0] = total[r].x, values[r][1] = total[r].y, values[r][2] = total[r].z,
            values[r][3] = total[r].w;
    }

    // One output in plain f32, by the whole warp. An output can be small by cancellation alone, so
    // this gives up as soon as the magnitudes of some terms show that the first sum was sound.
    DEVICE bool recompute(int long_line, int short_line, f32 &sum) const
    {
        constexpr int EACH = 16; // loads in flight, from each side
        int length = int(p.product.k);
        int k = thread_index() % 32;
        const f32 *a = side_entry(p.product, p.side[0], tile.rest, tile.first[0] + long_line, k);
        const f32 *b = side_entry(p.product, p.side[1], tile.rest, tile.first[1] + short_line, k);
        f32 need = guard.need[long_line] * guard.need[GN_FUSED_LONG + short_line];
#pragma unroll 1
        for (int done = 0; done < length; done += 32 * EACH) {
            f32 terms[EACH][2];
#pragma unroll
            for (auto &term : terms) {
                term[0] = k < length ? *a : 0;
                term[1] = k < length ? *b : 0;
                k += 32, a += 32 * p.side[0].k_stride, b += 32 * p.side[1].k_stride;
            }
            f32 size = 0;
#pragma unroll
            for (auto &term : terms) {
                sum = fmaf(term[0], term[1], sum);
                size = fmaf(fabsf(term[0]), fabsf(term[1]), size);
            }
            if (__any_sync(~0U, size >= need))
                return false;
        }
        for (int distance = 16; distance > 0; distance /= 2)
            sum += shuffle_xor(sum, distance);
        return true;
    }

    // Computes again the sums that the guard rejects, unless they are more than `allowed`.
    DEVICE bool repair(int row, f32 (&values)[4][4], uint32_t wanted, int &allowed) const
    {
        using four = pack<f32, 4>;
        four rows = *reinterpret_cast<const four *>(&guard.need[!by_rows * GN_FUSED_LONG + row]);
        four columns =
            *reinterpret_cast<const four *>(&guard.need[by_rows * GN_FUSED_LONG + column]);
        auto is_sound = [&](int i) {
            return fabsf(values[i / 4][i % 4]) >= rows.item[i / 4] * columns.item[i % 4];
        };
        bool sound = true;
#pragma unroll
        for (int i = 0; i < 16; i++)
            sound &= is_sound(i);
        if (__all_sync(~0U, sound || !wanted))
            return true;
        uint32_t rejected = 0;
#pragma unroll
        for (int i = 0; i < 16; i++)
            rejected |= is_sound(i) ? 0 : wanted & 1 << i;
        allowed -= int(__reduce_add_sync(~0U, __popc(rejected)));
        if (allowed < 0)
            return false;

#pragma unroll 1
        while (uint32_t lanes = __ballot_sync(~0U, rejected)) {
            int owner = __ffs(int(lanes)) - 1;
            int bit = thread_index() % 32 == owner ? __ffs(int(rejected)) - 1 : -1;
            rejected &= rejected - (bit >= 0);
            int at[] = {__shfl_sync(~0U, row + bit / 4, owner),
                        __shfl_sync(~0U, column + bit % 4, owner)};
            f32 sum = 0;
            if (!recompute(by_rows ? at[0] : at[1], by_rows ? at[1] : at[0], sum))
                continue;
#pragma unroll
            for (int i = 0; i < 16; i++)
                values[i / 4][i % 4] = i == bit ? sum : values[i / 4][i % 4];
        }
        return true;
    }

    // Says whether all were sound or could be repaired. If not, some may have been stored.
    DEVICE bool pass(bool judges, bool stores) const
    {
        int rows = by_rows ? tile.lines[0] : tile.lines[1];
        int columns = min(max((by_rows ? tile.lines[1] : tile.lines[0]) - column, 0), 4);
        int height = width == 64 ? 8 : 4;
        int below = width == 64 ? thread_index() % 32 / 16 * 4 : 0;
        matrix_output<f32> output(p.product, tile.rest, top, left);
        int allowed = FEW;
#pragma unroll 1
        for (int first = int(thread_index() / 32 * p.cluster + rank) * height; first < rows;
             first += MULTIPLIERS / 32 * p.cluster * height) {
            int row = first + below;
            uint32_t wanted =
                ((1U << columns) - 1) * (0x1111 >> 4 * min(max(row + 4 - rows, 0), 4));
            f32 values[4][4];
            read(row, values);
            if (judges && !repair(row, values, wanted, allowed))
                return false;
            if (stores)
                store_rows(output, row, column, values, wanted, p.aligned_output);
        }
        return true;
    }

    // With beta, nothing may be stored until all is known to be sound.
    DEVICE bool judge_and_write() const
    {
#pragma unroll 1
        for (bool stores = !p.product.reads_output;; stores = true) {
            bool sound = pass(true, stores);
            if (stores || !sound)
                return sound;
        }
    }
};
