// The tile loop for f32 on tensor cores: sums hi*hi + hi*lo + lo*hi over slabs (kernel/split.h).
//
// A block is three warpgroups. One feeds a ring of RING slabs in shared memory: for each 64 steps
// of k, a slab of rows and then up to WIDTH slabs of columns. The other two each take 64 of the
// rows into registers, which frees that slot early, and multiply them by the slabs of columns.
// Tensor cores truncate, so each slab's sum starts from zero, takes the corrections first, and then
// joins the total by an f32 add; while one warpgroup adds, the other has the tensor cores.
//
// The loop knows no operation. A Work says what to multiply and takes the results:
//     static constexpr int FEEDERS;       how many of the 128 feeding threads call `load`
//     void for_each(visit) const;         calls visit(item) for this block's tiles; an item has
//                                         `slabs` of columns and the k blocks [begin, end)
//     void load(item, slab, block, destination, barrier) const;
//                                         starts to fill a slot (slab -1 is the rows); each feeder
//                                         arrives once on the barrier
//     void prepare(item) const;           called by each multiplying warp before the tile,
//     void finish(item, split_sums &, staging) const;      and after it
#pragma once

#include "kernel/mma.cuh"
#include "kernel/split.cuh"

using split_staging = f32[8][GN_SPLIT_STAGING_PITCH];

// A warp's 16 rows of a tile, in the layout of kernel/mma.cuh, times SPLIT_SUM_SCALE.
template <int WIDTH> struct split_sums {
    f32 value[WIDTH][64];

    // Lays out rows 8 * (part % 2) on, of slab part / 2, for the warp to read in any order.
    DEVICE void stage(int part, split_staging &staging) const
    {
        int lane = threadIdx.x % 32;
        auto *row = reinterpret_cast<pack<f32, 2> *>(&staging[lane / 4][lane % 4 * 2]);
        __syncwarp();
#pragma unroll
        for (int each = 0; each < 2 * WIDTH; each++) {
            if (each != part)
                continue;
#pragma unroll
            for (int i = 0; i < 16; i++)
                row[4 * i] = {{value[each / 2][4 * i + each % 2 * 2],
                               value[each / 2][4 * i + each % 2 * 2 + 1]}};
        }
        __syncwarp();
    }
};

// Feeds a slot from a slab that is ready in global memory.
struct split_slab_copy {
#if HAS_WGMMA
    static constexpr int FEEDERS = 1;

    static DEVICE void start(const char *slab, uint32_t destination, uint32_t barrier)
    {
        copy_bulk_async(destination, slab, GN_SPLIT_SLAB_BYTES, barrier);
    }
#else
    static constexpr int FEEDERS = 128;

    static DEVICE void start(const char *slab, uint32_t destination, uint32_t barrier)
    {
        for (int at = threadIdx.x % FEEDERS * 16; at < GN_SPLIT_SLAB_BYTES; at += FEEDERS * 16)
            copy_async<16>(destination + at, slab + at);
        barrier_arrive_after_copies(barrier);
    }
#endif
};

// A warp's 16 rows over one block of k.
struct split_rows {
    uint32_t hi[4][4], lo[4][4];

    DEVICE void load(uint32_t slab)
    {
        int lane = threadIdx.x % 32;
        uint32_t address = slab + split_offset(threadIdx.x / 32 * 16 + lane % 16, lane / 16 * 8);
#pragma unroll
        for (int step = 0; step < 4; step++) {
            load_matrices(lo[step], address + step * 2 * GN_SPLIT_CORE_BYTES + GN_SPLIT_LO_OFFSET);
            load_matrices(hi[step], address + step * 2 * GN_SPLIT_CORE_BYTES);
        }
    }

    // Adds the product with a slab of columns. It calls `rows_read` once the rows are surely in
    // registers (an ldmatrix that is only issued can be overtaken by the copy engine), and then
    // `slab_read`.
    template <class RowsRead, class SlabRead>
    DEVICE void multiply(uint32_t slab, f32 (&total)[64], RowsRead rows_read,
                         SlabRead slab_read) const
    {
#if HAS_WGMMA
        constexpr int STEP = 2 * GN_SPLIT_CORE_BYTES / 16;
        constexpr int LO = GN_SPLIT_LO_OFFSET / 16;
        uint64_t columns = wgmma_descriptor(slab, GN_SPLIT_CORE_BYTES, GN_SPLIT_GROUP_BYTES);
        f32 sum[64];
        wgmma_begin();
#pragma unroll
        for (int i = 0; i < 12; i++)
            wgmma_f16(sum, i < 4 ? lo[i] : hi[i % 4], columns + i % 4 * STEP + (i / 4 == 1) * LO,
                      i == 0);
        wgmma_commit();
        rows_read();
        wgmma_wait(sum);
        slab_read();
#pragma unroll
        for (int i = 0; i < 64; i++)
            total[i] = fmaf(sum[i], SPLIT_SUM_SCALE, total[i]);
#else
#pragma unroll
        for (int group = 0; group < 16; group++) {
            uint32_t columns[4][4]; // hi, then lo, each over two steps at a time
#pragma unroll
            for (int i = 0; i < 4; i++)
                load_matrices(columns[i], slab + group * GN_SPLIT_GROUP_BYTES +
                                              i * 4 * GN_SPLIT_CORE_BYTES + threadIdx.x % 32 * 16);
            f32 sum[4] = {};
#pragma unroll
            for (int i = 0; i < 12; i++)
                mma_f16(sum, i < 4 ? lo[i] : hi[i % 4],
                        &columns[(i / 4 == 1) * 2 + i % 4 / 2][i % 2 * 2]);
#pragma unroll
            for (int i = 0; i < 4; i++)
                total[4 * group + i] = fmaf(sum[i], SPLIT_SUM_SCALE, total[4 * group + i]);
        }
        rows_read();
        slab_read();
#endif
    }
};

// The block's dynamic shared memory.
template <int WIDTH, int RING> struct split_tile {
    char slot[RING][GN_SPLIT_SLAB_BYTES];
    split_staging staging[GN_SPLIT_WARPS];
    uint64_t full[8], empty[8];

    // One side's place in the ring.
    struct cursor {
        uint32_t index, parity;

        DEVICE void advance()
        {
            parity ^= index == RING - 1;
            index = index == RING - 1 ? 0 : index + 1;
        }
    };

    template <class Work> DEVICE void feed(const Work &work)
    {
        cursor at = {0, 1};
        work.for_each([&](const auto &item) {
            for (int block = item.begin; block < item.end; block++) {
                for (int slab = -1; slab < item.slabs; slab++, at.advance()) {
                    barrier_wait(shared_address(&empty[at.index]), at.parity);
                    work.load(item, slab, block, shared_address(slot[at.index]),
                              shared_address(&full[at.index]));
                }
            }
        });
    }

    template <class Work> DEVICE void multiply(const Work &work)
    {
        cursor at = {0, 0};
        auto acquire = [&] {
            uint32_t index = at.index;
            barrier_wait(shared_address(&full[index]), at.parity);
            at.advance();
            return index;
        };
        // A warp counts 32 times. Lanes that have read a slot themselves each arrive.
        auto release = [&](uint32_t index, bool by_lanes) {
            if (by_lanes || !HAS_WGMMA)
                barrier_arrive(shared_address(&empty[index]));
#if HAS_WGMMA
            else if (threadIdx.x % 32 == 0)
                barrier_arrive(shared_address(&empty[index]), 32);
#endif
        };
        work.for_each([&](const auto &item) {
            work.prepare(item);
            split_sums<WIDTH> sums = {};
#pragma unroll 1
            for (int left = item.end - item.begin; left > 0; left--) {
                split_rows rows;
                uint32_t first = acquire();
                rows.load(shared_address(slot[first]));
#if HAS_WGMMA
                fence_for_async();
#endif
#pragma unroll
                for (int slab = 0; slab < WIDTH; slab++) {
                    if (slab > 0 && slab >= item.slabs)
                        break;
                    uint32_t next = acquire();
                    rows.multiply(
                        shared_address(slot[next]), sums.value[slab],
                        [&] {
                            if (slab == 0)
                                release(first, true);
                        },
                        [&] { release(next, false); });
                }
            }
            work.finish(item, sums, staging[threadIdx.x / 32]);
        });
    }

    // The whole kernel, which must be declared __launch_bounds__(GN_SPLIT_THREADS, 1).
    template <class Work> static DEVICE void run(const Work &work)
    {
        static_assert(RING >= 2 && RING <= 8, "the ring has 8 pairs of barriers");
        static_assert(sizeof(split_tile) == RING * GN_SPLIT_SLAB_BYTES + GN_SPLIT_OTHER_SHARED,
                      "the host gives this much");
        extern __shared__ __align__(128) char memory[];
        split_tile &tile = *reinterpret_cast<split_tile *>(memory);
        if (threadIdx.x < RING) {
            barrier_init(shared_address(&tile.full[threadIdx.x]), Work::FEEDERS);
            barrier_init(shared_address(&tile.empty[threadIdx.x]), GN_SPLIT_WARPS * 32);
#if HAS_WGMMA
            fence_for_async();
#endif
        }
        __syncthreads();
        follow_previous_kernel();

        if (threadIdx.x < GN_SPLIT_WARPS * 32) {
            set_register_count<240, true>();
            tile.multiply(work);
        } else {
            set_register_count<24, false>();
            if (threadIdx.x % 128 < Work::FEEDERS)
                tile.feed(work);
        }
    }
};
