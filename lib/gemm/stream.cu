// f32 GEMM in one pass over its operands, for products too skinny or too small to repay a separate
// split: each value becomes two TF32 pieces on its way to the tensor cores, which needs no scale.
//
// A cluster takes a tile of 128 lines of the long side by NARROW of the short side, and each of its
// blocks a range of k. Eight warps stream 16 long lines each into registers. Four more stream the
// short lines and write their pieces to a ring of slots for wgmma. The blocks then add up their
// sums through shared memory, in the order of k. If the guard rejects any output, the same pipeline
// runs again with plain multiply-adds.

// compile-check: 90-90 NARROW=128
// compile-check: 90-90 NARROW=32
#include "gemm/product.cuh"
#include "gemm/stream_patch.cuh"

constexpr int STAGES = GN_STREAM_STAGES(NARROW);

constexpr int LONG_WARPS = GN_STREAM_LONG / 16;
constexpr int SHORT_PATCHES = NARROW / 16;
constexpr int SHORT_WARPS = SHORT_PATCHES < 4 ? SHORT_PATCHES : 4;
constexpr int LINES = GN_STREAM_LONG + NARROW;
constexpr int MULTIPLIERS = LONG_WARPS * 32;

// A slot holds, for each 8 lines, 8 core matrices of hi and then 8 of lo.
constexpr int CORE = 128;
constexpr int LO = 8 * CORE;
constexpr int GROUP = 2 * LO;

struct block_memory {
    union {
        struct {
            char slot[GN_STREAM_SLOTS][NARROW / 8 * GROUP];
            char patch[STAGES][LINES / 16][GN_STREAM_PATCH_BYTES];
        };
        f32 sums[(GN_STREAM_LONG + 4) * (NARROW + 4)]; // c's rows, padded by 4
    };
    uint64_t full[GN_STREAM_SLOTS], empty[GN_STREAM_SLOTS];
    uint32_t largest[2], smallest[2]; // as in range_survey, for each side
    uint32_t rejects;
    uint32_t census[LINES]; // this block's
    uint32_t flags[LINES];  // the cluster's
};
static_assert(sizeof(block_memory) <= GN_STREAM_SHARED(NARROW), "the host gives this much");

struct stream_block {
    const gn_stream_gemm &p;
    block_memory &memory;
    int lane = threadIdx.x % 32;
    int warp = __shfl_sync(~0U, int(threadIdx.x / 32), 0);
    int rank, matrix;
    int64_t first[2]; // line of each side
    int begin;
    int steps; // of k, for this block
    uint32_t slot = 0, parity = 0;

    DEVICE stream_block(const gn_stream_gemm &parameters, block_memory &shared)
        : p(parameters), memory(shared)
    {
        uint32_t tile = 0;
        cluster_place(rank, tile);
        uint32_t outer = p.side[1].tiles == 1 ? tile : tile / p.side[1].tiles;
        matrix = p.product.batch == 1 ? 0 : int(outer / p.side[0].tiles);
        first[1] = int64_t(tile - outer * p.side[1].tiles) * NARROW;
        first[0] = int64_t(outer - matrix * p.side[0].tiles) * GN_STREAM_LONG;
        begin = (rank * p.steps + min(rank, p.longer)) * GN_STREAM_DEPTH;
        steps = min((p.steps + (rank < p.longer)) * GN_STREAM_DEPTH, int(p.product.k) - begin);
    }

    DEVICE void sync_cluster() const
    {
        p.cluster == 1 ? __syncthreads() : cluster_sync_shared();
    }

    DEVICE void next_slot()
    {
        parity ^= slot == GN_STREAM_SLOTS - 1;
        slot = slot == GN_STREAM_SLOTS - 1 ? 0 : slot + 1;
    }

    DEVICE void arrive(uint64_t *barriers) const
    {
        __syncwarp();
        if (lane == 0)
            barrier_arrive(shared_address(&barriers[slot]));
    }

    // Starts to stream COUNT neighbouring patches of one side, from the tile's patch `place` on.
    template <int COUNT, bool PLAIN> DEVICE auto open(int which, int place) const
    {
        const gn_stream_side &side = p.side[which];
        int64_t line = first[which] + int64_t(place - which * LONG_WARPS) * 16;
        auto *data =
            reinterpret_cast<const f32 *>(gn_product_data(&p.product, side.operand, matrix));
        return patch_pipeline<COUNT, STAGES, sizeof memory.patch[0], !PLAIN>(
            side, data + line * side.line_stride + begin * side.k_stride,
            int(min(side.lines - line, int64_t(32))), steps,
            shared_address(memory.patch[0][place]));
    }

    template <int COUNT>
    DEVICE void publish(int which, int place, const range_survey &range,
                        line_census (&census)[COUNT][2]) const
    {
#pragma unroll
        for (int i = 0; i < 2 * COUNT; i++) {
            line_census &line = census[i / 2][i % 2];
            line.merge(shuffle_xor(line.word, 1));
            line.merge(shuffle_xor(line.word, 2));
            if (lane % 4 == 0)
                memory.census[place * 16 + 8 * i + lane / 4] = line.word;
        }
        uint32_t largest = __reduce_max_sync(~0U, __float_as_uint(range.largest));
        uint32_t smallest = __reduce_min_sync(~0U, range.smallest);
        if (lane == 0) {
            atomicMax(&memory.largest[which], largest);
            atomicMin(&memory.smallest[which], smallest);
        }
    }

    // The short side's warps. A plain pass leaves each value whole, in the place of hi.
    template <bool PLAIN> DEVICE void feed()
    {
        constexpr int COUNT = SHORT_PATCHES / SHORT_WARPS;
        int own = (warp - LONG_WARPS) * COUNT;
        if (own >= SHORT_PATCHES)
            return;
        auto patches = open<COUNT, PLAIN>(1, LONG_WARPS + own);
#pragma unroll 1
        do {
            patches.fetch();
            patches.wait();
            uint32_t value[COUNT][4][4];
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                patches.read(i, value[i]);
            barrier_wait(shared_address(&memory.empty[slot]), parity ^ 1);
            uint32_t address = shared_address(memory.slot[slot]) +
                               (2 * own + lane / 8 % 2) * GROUP + lane / 16 * CORE + lane % 8 * 16;
#pragma unroll
            for (int i = 0; i < 4 * COUNT; i++) {
                uint32_t (&hi)[4] = value[i / 4][i % 4];
                uint32_t lo[4];
#pragma unroll
                for (int j = 0; j < 4 && !PLAIN; j++)
                    split_tf32(hi[j], hi[j], lo[j]);
                store_matrices(hi, address + i / 4 * 2 * GROUP + i % 4 * 2 * CORE);
                if (!PLAIN)
                    store_matrices(lo, address + i / 4 * 2 * GROUP + i % 4 * 2 * CORE + LO);
            }
            fence_for_async();
            arrive(memory.full);
            next_slot();
        } while (patches.has_more());
        if (!PLAIN)
            publish(1, LONG_WARPS + own, patches.range, patches.census);
    }

    DEVICE bool long_side_is_rows() const
    {
        return p.side[0].operand == GN_GEMM_A;
    }

    // Where the sum of a long line and a short line goes.
    DEVICE f32 &sum_at(int long_line, int short_line) const
    {
        return memory.sums[long_line * (long_side_is_rows() ? NARROW + 4 : 1) +
                           short_line * (long_side_is_rows() ? 1 : GN_STREAM_LONG + 4)];
    }

    static DEVICE void sync_multipliers()
    {
        asm volatile("bar.sync 1, %0;" ::"n"(MULTIPLIERS) : "memory");
    }

    // As in the split GEMM, each 32 steps start from zero and take the corrections first. The next
    // patch is read and surveyed while the tensor cores work on this one.
    DEVICE void multiply_pieces()
    {
        auto patches = open<1, false>(0, warp);
        f32 total[NARROW / 2] = {};
        uint32_t next[4][4];
        patches.fetch();
        patches.wait();
        patches.read(0, next);
#pragma unroll 1
        for (bool more = true; more;) {
            uint32_t hi[4][4];
            uint32_t lo[4][4];
#pragma unroll
            for (int i = 0; i < 16; i++)
                split_tf32(next[i / 4][i % 4], hi[i / 4][i % 4], lo[i / 4][i % 4]);
            barrier_wait(shared_address(&memory.full[slot]), parity);
            uint64_t pieces = wgmma_descriptor(shared_address(memory.slot[slot]), CORE, GROUP);
            f32 sum[NARROW / 2];
            wgmma_begin();
#pragma unroll
            for (int i = 0; i < 12; i++)
                wgmma_tf32(sum, i < 4 ? lo[i] : hi[i % 4],
                           pieces + (i % 4 * 2 * CORE + (i / 4 == 1) * LO) / 16, i == 0);
            wgmma_commit();

            more = patches.has_more();
            if (more) {
                patches.fetch();
                patches.wait();
                patches.read(0, next);
            }
            wgmma_wait(sum);
            arrive(memory.empty);
            next_slot();
#pragma unroll
            for (int i = 0; i < NARROW / 2; i++)
                total[i] += sum[i];
        }
        publish(0, warp, patches.range, patches.census);
        sync_multipliers();
#pragma unroll
        for (int i = 0; i < NARROW / 2; i++)
            sum_at(warp * 16 + lane / 4 + i / 2 % 2 * 8, i / 4 * 8 + lane % 4 * 2 + i % 2) =
                total[i];
    }

    // A lane takes the long lines lane % 2 + 2r by the short lines lane / 2 + 16j.
    DEVICE void multiply_plain()
    {
        using four = pack<f32, 4>;
        f32 total[8][SHORT_PATCHES] = {};
        auto patches = open<1, true>(0, warp);
#pragma unroll 1
        do {
            uint32_t value[4][4];
            patches.fetch();
            patches.wait();
            patches.read(0, value);
            char *patch = memory.patch[0][warp] + patches.stage;
            __syncwarp();
#pragma unroll
            for (int s = 0; s < 4; s++)
                store_matrices(value[s], shared_address(patch) + 2 * s * 256 + lane * 16);
            __syncwarp();
            barrier_wait(shared_address(&memory.full[slot]), parity);
            const char *columns = memory.slot[slot] + lane / 16 * GROUP + lane / 2 % 8 * 16;
            f32 sum[8][SHORT_PATCHES] = {};
#pragma unroll 1
            for (int core = 0; core < 8; core++) {
                four a[8];
#pragma unroll
                for (int r = 0; r < 8; r++)
                    a[r] = *reinterpret_cast<const four *>(patch + core * 256 +
                                                           (lane % 2 + 2 * r) * 16);
#pragma unroll
                for (int j = 0; j < SHORT_PATCHES; j++) {
                    four b = *reinterpret_cast<const four *>(columns + core * CORE + 2 * j * GROUP);
#pragma unroll
                    for (int i = 0; i < 32; i++)
                        sum[i % 8][j] = fmaf(a[i % 8].item[i / 8], b.item[i / 8], sum[i % 8][j]);
                }
            }
            arrive(memory.empty);
            next_slot();
#pragma unroll
            for (int i = 0; i < 8 * SHORT_PATCHES; i++)
                total[i % 8][i / 8] += sum[i % 8][i / 8];
        } while (patches.has_more());
        sync_multipliers();
#pragma unroll
        for (int i = 0; i < 8 * SHORT_PATCHES; i++)
            sum_at(warp * 16 + lane % 2 + i % 8 * 2, lane / 2 + i / 8 * 16) = total[i % 8][i / 8];
    }

    // Calls visit(row, column, sums, wanted) for this block's share of the tile's outputs, four
    // columns at a time, with the sums of the whole cluster.
    template <class Visit> DEVICE void for_outputs(Visit visit) const
    {
        int width = long_side_is_rows() ? NARROW : GN_STREAM_LONG;
        int shift = __ffs(width / 4) - 1;
        int rows = int(min(p.product.m - first_row(), int64_t(GN_STREAM_LONG * NARROW / width)));
        int columns = int(min(p.product.n - first_column(), int64_t(width)));
#pragma unroll 1
        for (int at = rank * 32 + warp * 32 * p.cluster + lane; at < rows << shift;
             at += MULTIPLIERS * p.cluster) {
            int row = at >> shift;
            int column = (at - (row << shift)) * 4;
            if (column >= columns)
                continue;
            auto *own = reinterpret_cast<float4 *>(&memory.sums[row * (width + 4) + column]);
            f32 sums[1][4] = {};
            auto add = [&](float4 part) {
                sums[0][0] += part.x, sums[0][1] += part.y, sums[0][2] += part.z,
                    sums[0][3] += part.w;
            };
            if (p.cluster == 1) {
                add(*own);
            } else {
                float4 parts[GN_STREAM_MAX_CLUSTER] = {};
#pragma unroll
                for (int i = 0; i < GN_STREAM_MAX_CLUSTER; i++)
                    if (i < p.cluster)
                        parts[i] = *cluster_map(own, i);
#pragma unroll
                for (float4 part : parts)
                    add(part);
            }
            visit(row, column, sums, (1U << min(columns - column, 4)) - 1);
        }
    }

    DEVICE int64_t first_row() const
    {
        return long_side_is_rows() ? first[0] : first[1];
    }

    DEVICE int64_t first_column() const
    {
        return long_side_is_rows() ? first[1] : first[0];
    }

    DEVICE void store() const
    {
        matrix_output<f32> output(p.product, matrix, first_row(), first_column());
        for_outputs([&](int row, int column, f32(&sums)[1][4], uint32_t wanted) {
            output.finish<1>(row, column, sums, wanted);
            f32 *place = output.data + output.offset(GN_GEMM_C, row, column);
            if (p.aligned_output && wanted == 15) {
                *reinterpret_cast<float4 *>(place) = {sums[0][0], sums[0][1], sums[0][2],
                                                      sums[0][3]};
                return;
            }
#pragma unroll
            for (int j = 0; j < 4; j++)
                if (wanted >> j & 1)
                    place[output.offset(GN_GEMM_C, 0, j)] = sums[0][j];
        });
    }

    // What an output's magnitude must reach: 0 unless the operands come near an end of the range.
    // Near the bottom a piece or a product may be off by 2^-126, times its partner.
    DEVICE f32 needed() const
    {
        const block_memory &other = *cluster_map(&memory, min(lane, p.cluster - 1));
        f32 largest[2];
        int least[2]; // exponents
#pragma unroll
        for (int i = 0; i < 2; i++) {
            largest[i] = __uint_as_float(__reduce_max_sync(~0U, other.largest[i]));
            least[i] = int(__reduce_min_sync(~0U, other.smallest[i]) >> 24) - 127;
        }
        f32 length = f32(p.product.k);
        if (!(largest[0] * largest[1] * length < 0x1p126F &&
              fmaxf(largest[0], largest[1]) < 0x1p127F))
            return __int_as_float(0x7fffffff);
        bool clear = min(least[0], least[1]) >= -100 && least[0] + least[1] >= -90;
        return clear ? 0 : length * 0x1p-100F * (largest[0] + largest[1] + 1);
    }

    // Whether the tile needs a plain pass. Every thread of the cluster calls it and gets one
    // answer.
    template <bool MULTIPLIER> DEVICE bool rejected() const
    {
        sync_cluster();
        bool ordinary = true;
        if (MULTIPLIER && threadIdx.x < LINES) {
            uint32_t words[GN_STREAM_MAX_CLUSTER] = {};
#pragma unroll
            for (int i = 0; i < GN_STREAM_MAX_CLUSTER; i++)
                if (i < p.cluster)
                    words[i] = *cluster_map(&memory.census[threadIdx.x], i);
            line_census line;
#pragma unroll
            for (uint32_t word : words)
                line.merge(word);
            ordinary = !needs_plain(memory.flags[threadIdx.x] = line.flags());
        }
        f32 need = MULTIPLIER ? needed() : 0;
        if (__syncthreads_and(ordinary && need == 0))
            return false;

        if (MULTIPLIER) {
            const uint32_t *row_flags = memory.flags + (long_side_is_rows() ? 0 : GN_STREAM_LONG);
            const uint32_t *column_flags =
                memory.flags + (long_side_is_rows() ? GN_STREAM_LONG : 0);
            for_outputs([&](int row, int column, f32(&sums)[1][4], uint32_t wanted) {
#pragma unroll
                for (int j = 0; j < 4; j++) {
                    uint32_t flags = row_flags[row] | column_flags[column + j];
                    bool sound = flags & LINE_ZERO
                                     ? sums[0][j] == 0
                                     : !needs_plain(flags) && fabsf(sums[0][j]) >= need;
                    if (wanted >> j & 1 && !sound)
                        atomicOr(&memory.rejects, 1);
                }
            });
        }
        sync_cluster();
        return __any_sync(~0U, *cluster_map(&memory.rejects, min(lane, p.cluster - 1)));
    }

    template <bool MULTIPLIER> DEVICE void run()
    {
        MULTIPLIER ? multiply_pieces() : feed<false>();
        if (rejected<MULTIPLIER>()) {
            MULTIPLIER ? multiply_plain() : feed<true>();
            sync_cluster();
        }
        if (MULTIPLIER)
            store();
        if (p.cluster > 1) { // the others may still be reading this block's sums
            cluster_announce();
            cluster_wait();
        }
    }
};

extern "C" __global__ void __launch_bounds__(GN_STREAM_THREADS, 1)
    stream_gemm(GRID_CONSTANT gn_stream_gemm p)
{
    extern __shared__ __align__(128) char bytes[];
    block_memory &memory = *reinterpret_cast<block_memory *>(bytes);
    if (threadIdx.x < GN_STREAM_SLOTS) {
        barrier_init(shared_address(&memory.full[threadIdx.x]), SHORT_WARPS);
        barrier_init(shared_address(&memory.empty[threadIdx.x]), LONG_WARPS);
    } else if (threadIdx.x == 32) {
        memory.largest[0] = memory.largest[1] = memory.rejects = 0;
        memory.smallest[0] = memory.smallest[1] = ~0U;
    }
    __syncthreads();
    if (threadIdx.x < MULTIPLIERS) {
        set_register_count<208, true>();
        stream_block(p, memory).run<true>();
    } else {
        set_register_count<88, false>();
        stream_block(p, memory).run<false>();
    }
}
