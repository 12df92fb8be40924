// f32 GEMM in one pass over its operands, for products too skinny or too small to repay a separate
// split: each value becomes two f16 pieces on its way to the tensor cores.
//
// A cluster takes a tile of 128 lines of the long side by NARROW of the short side, and each of its
// blocks a range of k. Four warps copy patches of both sides into two rings. Four more split the
// short lines into a ring of slots for wgmma. Eight split 16 long lines each, in registers, and
// multiply. The blocks then add up their sums through the slots' memory, in the order of k. Tiles
// of which the guard rejects more than a few outputs go round again, on the f64 tensor cores.

// compile-check: 90-90 NARROW=128
// compile-check: 90-90 NARROW=64
#include "gemm/fused_output.cuh"

constexpr int SPLITTERS = 128;
constexpr int WARPS = MULTIPLIERS / 32;

// SIZE places that are filled and emptied in turn. `turn` counts the places that have been taken.
template <int SIZE> struct ring {
    uint64_t full[SIZE], empty[SIZE];

    DEVICE void start(int fillers)
    {
        if (threadIdx.x < SIZE) {
            barrier_init(shared_address(&full[threadIdx.x]), fillers);
            barrier_init(shared_address(&empty[threadIdx.x]), WARPS);
        }
    }

    DEVICE uint32_t wait_full(uint32_t turn) const
    {
        barrier_wait(shared_address(&full[turn % SIZE]), turn / SIZE % 2);
        return turn % SIZE;
    }

    DEVICE uint32_t wait_empty(uint32_t turn) const
    {
        barrier_wait(shared_address(&empty[turn % SIZE]), turn / SIZE % 2 ^ 1);
        return turn % SIZE;
    }
};

DEVICE void warp_arrive(const uint64_t &barrier, int count = 1)
{
    __syncwarp();
    if (threadIdx.x % 32 == 0)
        barrier_arrive(shared_address(&barrier), count);
}

constexpr int LONG_STAGES = NARROW == 128 ? 3 : 4;
constexpr int SLOTS = NARROW == 128 ? 2 : 3; // and stages of the short side

// Powers of two, as their upper halves, for the sums of each short line.
struct column_factors {
    bf16 factor[NARROW];

    // Those of this lane's two lines, among the 16 from `line` on.
    DEVICE void set(int line, f32 first, f32 second)
    {
        line += thread_index() % 32 / 4;
        factor[line] = {uint16_t(__float_as_uint(first) >> 16)};
        factor[line + 8] = {uint16_t(__float_as_uint(second) >> 16)};
    }

    DEVICE void apply(f32 (&sums)[NARROW / 2]) const
    {
        auto *pairs = reinterpret_cast<const pack<bf16, 2> *>(factor) + thread_index() % 4;
#pragma unroll
        for (int i = 0; i < NARROW / 2; i += 4) {
            pack<bf16, 2> pair = pairs[i];
#pragma unroll
            for (int j = 0; j < 4; j++)
                sums[i + j] *= widen(pair.item[j % 2]);
        }
    }
};

struct block_memory {
    patch long_patch[LONG_STAGES][GN_FUSED_LONG / patch::SIDE];
    patch short_patch[SLOTS][NARROW / patch::SIDE];
    union {
        char slot[SLOTS][NARROW / 8 * GN_SPLIT_GROUP_BYTES]; // laid out as in kernel/split.h
        fused_sums sums;
    };
    fused_guard guard;
    column_factors rescale[SLOTS], unscale;
    ring<LONG_STAGES> long_ring;
    ring<SLOTS> short_ring, slot_ring;
    uint32_t rescaled[SLOTS]; // a byte from each splitting warp
    uint32_t rejected;        // bit i: the block's tile i goes round again
    uint32_t owed[WARPS];     // and this warp has still to store its outputs
};
static_assert(sizeof(block_memory) <= GN_FUSED_SHARED, "the host gives this much");

// The same in every lane. Saying so keeps it, and what follows from it, in the warp's own
// registers.
DEVICE uint32_t uniform(uint32_t value)
{
    return __shfl_sync(~0U, value, 0);
}

struct fused_block {
    const gn_fused_gemm &p;
    block_memory &memory;
    int rank;
    uint32_t first_tile;
    int begin, steps; // of k, for this block
    uint32_t turn = 0;

    DEVICE fused_block(const gn_fused_gemm &parameters, block_memory &shared)
        : p(parameters), memory(shared)
    {
        cluster_place(rank, first_tile);
        begin = (rank * p.steps + min(rank, p.longer)) * patch::SIDE;
        steps = min((p.steps + (rank < p.longer)) * patch::SIDE, int(p.product.k) - begin);
    }

    DEVICE bool has_tile(int round) const
    {
        return first_tile + round * p.clusters < p.tiles;
    }

    // The empty asm makes each call work it out anew, rather than keep it in registers.
    DEVICE tile_place tile_of(int round) const
    {
        asm volatile("" : "+r"(round));
        return {p.side, first_tile + round * p.clusters};
    }

    // Each thread of a cluster comes here once for each tile, when every block's sums are ready.
    DEVICE void sync_tile() const
    {
        if (p.cluster > 1)
            cluster_sync_shared();
    }

    // And here after the last one, to learn which go round again.
    DEVICE uint32_t sync_pass() const
    {
        p.cluster == 1 ? __syncthreads() : cluster_sync_shared();
        return uniform(memory.rejected);
    }

    // Runs visit(round) for those tiles.
    template <class Visit> DEVICE void for_rejected_tiles(Visit visit) const
    {
        uint32_t chosen = sync_pass();
        if (__builtin_expect(chosen == 0, 1))
            return;
#pragma unroll 1
        for (; chosen; chosen &= chosen - 1)
            visit(__ffs(int(chosen)) - 1);
        sync_pass();
    }

    template <int COUNT, int SIZE>
    DEVICE void copy(int which, int round, ring<SIZE> &places, patch (&patches)[SIZE][COUNT])
    {
        const gn_side &side = p.side[which];
        tile_place tile = tile_of(round);
        const f32 *corner = side_entry(p.product, side, tile.rest, tile.first[which], begin);
        follow_previous_kernel();
#pragma unroll 1
        for (int left = steps; left > 0; left -= patch::SIDE, turn++) {
            uint32_t place = places.wait_empty(turn);
#pragma unroll 1
            for (int i = 0; i < COUNT && i * patch::SIDE < tile.lines[which]; i++)
                patch::copy(shared_address(&patches[place][i]), side,
                            corner + i * patch::SIDE * side.line_stride,
                            tile.lines[which] - i * patch::SIDE, left);
            barrier_arrive_after_copies(shared_address(&places.full[place]));
            corner += patch::SIDE * side.k_stride;
        }
    }

    DEVICE void run_copier()
    {
        uint32_t chosen = ~0U;
#pragma unroll 1
        for (bool again = false; chosen; again = true) {
#pragma unroll 1
            for (int round = 0; has_tile(round); round++) {
                if (!(chosen >> round & 1))
                    continue;
                if (uniform(thread_index() / patch::COPIERS % 2))
                    copy(0, round, memory.long_ring, memory.long_patch);
                else
                    copy(1, round, memory.short_ring, memory.short_patch);
                sync_tile();
            }
            chosen = sync_pass() * !again;
        }
    }

    // The multipliers arrive here when they have read a tile's sums, so the slots can be filled.
    static DEVICE void hand_over_slots(bool takes)
    {
        if (takes)
            asm volatile("bar.sync 2, %0;" ::"n"(MULTIPLIERS + SPLITTERS) : "memory");
        else
            asm volatile("bar.arrive 2, %0;" ::"n"(MULTIPLIERS + SPLITTERS) : "memory");
    }

    // A warp takes 16 lines of each short patch, and its two splitters change places as it goes.
    DEVICE void split_short_lines(int round)
    {
        int warp = uniform(thread_index() % SPLITTERS / 32);
        int lines = tile_of(round).lines[1] - warp * 16;
        line_splitter splitter(lines);
        line_splitter other(lines - patch::SIDE);
        bool along_k = p.side[1].along_k;
        uint32_t reads =
            shared_address(memory.short_patch) + patch::lane_offset(along_k, warp * 16);
        uint32_t writes =
            shared_address(memory.slot) +
            split_offset(warp * 16 + thread_index() % 16, thread_index() / 16 % 2 * 8);
#pragma unroll 1
        for (int left = steps; left > 0; left -= patch::SIDE, turn++) {
            uint32_t place = memory.short_ring.wait_full(turn);
            bool rescaled = false;
#pragma unroll 1
            for (int first = 0; first < NARROW; first += patch::SIDE) {
                fragment value;
                patch::read(along_k, reads + (place * NARROW + first) * patch::RUN_BYTES, value);
                if (first + patch::SIDE == NARROW)
                    warp_arrive(memory.short_ring.empty[place], WARPS * 32 / SPLITTERS);
                f32 before[] = {splitter.scale[0], splitter.scale[1]};
                rescaled |= splitter.survey(value);
                pieces split;
                splitter.split(value, split);
                if (first == 0 && left == steps && round > 0)
                    hand_over_slots(true);
                memory.slot_ring.wait_empty(turn);
                uint32_t at = writes + place * sizeof memory.slot[0] + split_offset(first, 0);
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    store_matrices(split.hi[i], at + split_offset(0, 16 * i));
                    store_matrices(split.lo[i], at + split_offset(0, 16 * i) + GN_SPLIT_LO_OFFSET);
                }
                int line = first + warp * 16;
                memory.rescale[place].set(line, splitter.scale[0] * inverse_of_power(before[0]),
                                          splitter.scale[1] * inverse_of_power(before[1]));
                if (left <= patch::SIDE) {
                    memory.unscale.set(line, inverse_of_power(splitter.scale[0]),
                                       inverse_of_power(splitter.scale[1]));
                    splitter.publish(memory.guard.facts + GN_FUSED_LONG + line);
                }
                if (NARROW > patch::SIDE) {
                    line_splitter last = splitter;
                    splitter = other;
                    other = last;
                }
            }
            reinterpret_cast<uint8_t *>(&memory.rescaled[place])[warp] = rescaled && left != steps;
            fence_for_async();
            warp_arrive(memory.slot_ring.full[place]);
        }
    }

    DEVICE void run_splitter()
    {
#pragma unroll 1
        for (int round = 0; has_tile(round); round++) {
            split_short_lines(round);
            sync_tile();
        }
        for_rejected_tiles([&](int) { sync_tile(); });
    }

    // The sums of one step. The corrections are LO_SCALE times too large: they have their own
    // registers if there are enough, and are otherwise scaled before hi * hi joins them.
    static DEVICE void multiply_step(const pieces &rows, uint32_t slot, f32 (&sum)[NARROW / 2])
    {
        constexpr int STEP = 2 * GN_SPLIT_CORE_BYTES / 16;
        constexpr int LO = GN_SPLIT_LO_OFFSET / 16;
        uint64_t columns =
            wgmma_descriptor(uniform(slot), GN_SPLIT_CORE_BYTES, GN_SPLIT_GROUP_BYTES);
        wgmma_begin();
#pragma unroll
        for (int i = 0; i < 8; i++)
            wgmma_f16(sum, i < 4 ? rows.lo[i] : rows.hi[i % 4], columns + i % 4 * STEP + i / 4 * LO,
                      i == 0);
        if constexpr (NARROW == 64) {
            f32 leading[NARROW / 2];
#pragma unroll
            for (int i = 0; i < 4; i++)
                wgmma_f16(leading, rows.hi[i], columns + i * STEP, i == 0);
            wgmma_commit();
            wgmma_wait(sum);
            wgmma_wait(leading);
#pragma unroll
            for (int i = 0; i < NARROW / 2; i++)
                sum[i] = fmaf(sum[i], 1 / LO_SCALE, leading[i]);
        } else {
            wgmma_commit();
            wgmma_wait(sum);
#pragma unroll
            for (f32 &correction : sum)
                correction *= 1 / LO_SCALE;
            wgmma_begin();
#pragma unroll
            for (int i = 0; i < 4; i++)
                wgmma_f16(sum, rows.hi[i], columns + i * STEP, false);
            wgmma_commit();
            wgmma_wait(sum);
        }
    }

    // Tensor cores truncate, so each sum starts from zero and joins the total by an f32 add. The
    // total has the short lines' scales, but not the long ones'.
    DEVICE void multiply_pieces(int round)
    {
        int first = thread_index() / 32 * 16;
        bool along_k = p.side[0].along_k;
        line_splitter splitter(tile_of(round).lines[0] - first);
        uint32_t reads = shared_address(memory.long_patch) + patch::lane_offset(along_k, first);
        f32 total[NARROW / 2] = {};
#pragma unroll 1
        for (int left = steps; left > 0; left -= patch::SIDE, turn++) {
            uint32_t place = memory.long_ring.wait_full(turn);
            fragment value;
            patch::read(along_k, reads + place * sizeof memory.long_patch[0], value);
            warp_arrive(memory.long_ring.empty[place]);
            splitter.survey(value);
            pieces rows;
            splitter.split(value, rows);

            place = memory.slot_ring.wait_full(turn);
            if (__builtin_expect(uniform(memory.rescaled[place]), 0))
                memory.rescale[place].apply(total);
            f32 sum[NARROW / 2];
            multiply_step(rows, shared_address(memory.slot[place]), sum);
            warp_arrive(memory.slot_ring.empty[place]);
#pragma unroll
            for (int i = 0; i < NARROW / 2; i++)
                total[i] = fmaf(sum[i], inverse_of_power(splitter.scale[i / 2 % 2]), total[i]);
        }
        memory.unscale.apply(total);
        splitter.publish(memory.guard.facts + thread_index() / 32 * 16);
        put_sums(total);
    }

    DEVICE void multiply_plain(int lines)
    {
        wide_sums sums[NARROW / patch::SIDE][8];
#pragma unroll 1
        for (int left = steps; left > 0; left -= patch::SIDE, turn++) {
            uint32_t place[] = {memory.long_ring.wait_full(turn),
                                memory.short_ring.wait_full(turn)};
#pragma unroll
            for (int i = 0; i < NARROW / patch::SIDE && i * patch::SIDE < lines; i++)
                patch::multiply(shared_address(memory.long_patch[place[0]]),
                                thread_index() / 32 * 16,
                                shared_address(&memory.short_patch[place[1]][i]), p.side, sums[i]);
            warp_arrive(memory.long_ring.empty[place[0]]);
            warp_arrive(memory.short_ring.empty[place[1]]);
        }
        f32 total[NARROW / 2];
#pragma unroll
        for (int i = 0; i < NARROW / 2; i++)
            total[i] = sums[i / 32][i / 4 % 8].result(i % 4);
        put_sums(total);
    }

    DEVICE fused_output output_of(int round) const
    {
        return {p, tile_of(round), memory.sums, memory.guard, rank};
    }

    DEVICE void put_sums(const f32 (&total)[NARROW / 2])
    {
        sync_multipliers();
        memory.sums.put(p.side[0].operand == GN_GEMM_A, total);
        p.cluster == 1 ? sync_multipliers() : sync_tile();
    }

    // Nothing is stored before a patch is full, and so before the copiers have followed the
    // previous kernel.
    DEVICE void run_multiplier()
    {
        request_first_steps();
#pragma unroll 1
        for (int round = 0; has_tile(round); round++) {
            if (p.product.reads_output && rank == 0)
                output_of(round).request();
            multiply_pieces(round);
            memory.guard.gather(p.cluster);
            if (!output_of(round).judge_and_write()) {
                if (thread_index() % 32 == 0)
                    memory.owed[thread_index() / 32] |= 1U << round;
                if (int(thread_index() % 32) < p.cluster)
                    atomicOr(cluster_map(&memory.rejected, thread_index() % 32), 1U << round);
                __threadfence();
            }
            if (has_tile(round + 1))
                hand_over_slots(false);
        }
        for_rejected_tiles([&](int round) {
            multiply_plain(tile_of(round).lines[1]);
            if (memory.owed[thread_index() / 32] >> round & 1)
                output_of(round).pass(false, true);
        });
    }

    // Brings the first two patches of each line into the L2 cache while the previous kernel ends.
    DEVICE void request_first_steps() const
    {
        tile_place tile = tile_of(0);
        bool is_short = thread_index() >= GN_FUSED_LONG;
        const gn_side &side = p.side[is_short];
        int lines = is_short ? tile.lines[1] : tile.lines[0];
        int run = thread_index() % GN_FUSED_LONG;
        if (run >= (side.along_k ? lines : steps))
            return;
        const f32 *start = side_entry(p.product, side, tile.rest,
                                      is_short ? tile.first[1] : tile.first[0], begin) +
                           run * run_stride(side);
#pragma unroll
        for (int at = 0; at < GN_FUSED_LONG; at += 32)
            if (side.aligned && at < (side.along_k ? steps : lines))
                prefetch_to_l2(start + at);
    }
};

extern "C" __global__ void __launch_bounds__(GN_FUSED_THREADS, 1)
    fused_gemm(GRID_CONSTANT gn_fused_gemm p)
{
    extern __shared__ __align__(128) char bytes[];
    block_memory &memory = *reinterpret_cast<block_memory *>(bytes);
    memory.long_ring.start(patch::COPIERS);
    memory.short_ring.start(patch::COPIERS);
    memory.slot_ring.start(SPLITTERS / 32);
    if (threadIdx.x < WARPS)
        memory.rejected = memory.owed[threadIdx.x] = 0;
    __syncthreads();
    uint32_t warpgroup = uniform(threadIdx.x / 128);
    if (warpgroup < 2) {
        set_register_count<200, true>();
        fused_block(p, memory).run_multiplier();
    } else if (warpgroup == 2) {
        set_register_count<72, false>();
        fused_block(p, memory).run_splitter();
    } else {
        set_register_count<40, false>();
        fused_block(p, memory).run_copier();
    }
}
