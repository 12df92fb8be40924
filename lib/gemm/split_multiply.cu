// The second kernel of the split GEMM: a persistent grid multiplies tiles of 128 rows by SLABS *
// 128 columns, stores each output that the guard accepts, and marks the rest for the third kernel.
// compile-check: 90-90 PARTS=1 SLABS=2 SLOTS=6
// compile-check: 90-90 PARTS=2 SLABS=1 SLOTS=6
// compile-check: 80-999 PARTS=1 SLABS=1 SLOTS=4
#include "gemm/split_output.cuh"

// Tiles run down this many slabs of rows before moving right, so that the tiles in flight form a
// square and share their operands in L2.
constexpr int BAND = SLABS == 2 ? 16 : 12;

struct tile_item {
    int tile;
    int matrix;
    int slab[2]; // of the rows, and the first of the columns
    int slabs;
    int begin, end;
};

struct gemm_work {
    static constexpr int FEEDERS = split_slab_copy::FEEDERS;
    const gn_split_gemm &p;

    DEVICE tile_item item_of(int tile, int begin, int end) const
    {
        uint32_t down = p.side[0].slabs;
        uint32_t across = (p.side[1].slabs + SLABS - 1) / SLABS;
        uint32_t matrix = uint32_t(tile) / (down * across);
        uint32_t rest = tile - matrix * down * across;
        uint32_t top = rest / (BAND * across) * BAND;
        uint32_t height = min(down - top, uint32_t(BAND));
        rest -= top * across;
        int column = rest / height * SLABS;
        return {tile,
                int(matrix),
                {int(top + rest % height), column},
                min(p.side[1].slabs - column, SLABS),
                begin,
                end};
    }

    template <class Visit> DEVICE void for_each(Visit visit) const
    {
        int tile = blockIdx.x;
        int at = blockIdx.x * p.share;
        int stop = min(at + p.share, (p.tiles - p.whole_tiles) * p.blocks);
#pragma unroll 1
        while (tile < p.whole_tiles || at < stop) {
            bool whole = tile < p.whole_tiles;
            int begin = whole ? 0 : at % p.blocks;
            int end = whole ? p.blocks : min(begin + stop - at, p.blocks);
            int chosen = whole ? tile : p.whole_tiles + at / p.blocks;
            tile += whole ? gridDim.x : 0;
            at += whole ? 0 : end - begin;
            visit(item_of(chosen, begin, end));
        }
    }

    // The place of an item's slab among all those of its side.
    DEVICE int slab_index(const tile_item &item, int which) const
    {
        const gn_split_side &side = p.side[which];
        return (side.matrices > 1 ? item.matrix * side.slabs : 0) + item.slab[which];
    }

    DEVICE void load(const tile_item &item, int slab, int block, uint32_t destination,
                     uint32_t barrier) const
    {
        int index = slab < 0 ? slab_index(item, 0) : slab_index(item, 1) + slab;
        const char *pieces = slab < 0 ? p.side[0].pieces : p.side[1].pieces;
        split_slab_copy::start(pieces + int64_t(index * p.blocks + block) * GN_SPLIT_SLAB_BYTES,
                               destination, barrier);
    }

    // Leaves this warp's part of a shared tile in memory. The last warp to do so gets the whole
    // sum, added in the order of k.
    DEVICE bool gather(const tile_item &item, split_sums<SLABS> &sums) const
    {
        constexpr int THREADS = GN_SPLIT_WARPS * 32;
        int shared_tile = item.tile - p.whole_tiles;
        int start = shared_tile * p.blocks;
        int first = start / p.share;
        int last = (start + p.blocks - 1) / p.share;
        auto part_of = [&](int block) {
            int place = 2 * block + (block * p.share < start);
            return reinterpret_cast<float4 *>(p.partial) + place * SLABS * 16 * THREADS +
                   threadIdx.x;
        };

        float4 *own = part_of(blockIdx.x);
#pragma unroll
        for (int i = 0; i < SLABS * 16; i++) {
            const f32 *four = &sums.value[i / 16][i % 16 * 4];
            __stcg(own + i * THREADS, float4{four[0], four[1], four[2], four[3]});
        }
        __threadfence();
        __syncwarp();
        int arrived = 0;
        if (threadIdx.x % 32 == 0)
            arrived =
                atomicAdd(&p.counters[1 + shared_tile * GN_SPLIT_WARPS + threadIdx.x / 32], 1);
        if (__shfl_sync(~0U, arrived, 0) != last - first)
            return false;
        __threadfence();

        sums = {};
#pragma unroll 1
        for (int block = first; block <= last; block++) {
            const float4 *part = part_of(block);
#pragma unroll
            for (int i = 0; i < SLABS * 16; i++) {
                float4 added = __ldcg(part + i * THREADS);
                f32 *four = &sums.value[i / 16][i % 16 * 4];
                four[0] += added.x, four[1] += added.y, four[2] += added.z, four[3] += added.w;
            }
        }
        return true;
    }

    // The first of this warp's rows, or of the tile's columns, in its side's array of lines.
    DEVICE int first_line(const tile_item &item, int which) const
    {
        return slab_index(item, which) * GN_SPLIT_LINES + (which ? 0 : threadIdx.x / 32 * 16);
    }

    DEVICE void prepare(const tile_item &item) const
    {
        prefetch(&p.side[0].lines[first_line(item, 0) + threadIdx.x % 16]);
        prefetch(
            &p.side[1].lines[first_line(item, 1) + threadIdx.x % (item.slabs * GN_SPLIT_LINES)]);
    }

    DEVICE void finish(const tile_item &item, split_sums<SLABS> &sums, split_staging &staging) const
    {
        if (item.end - item.begin < p.blocks && !gather(item, sums))
            return;
        split_output output(p, item.matrix, item.slab, first_line(item, 0), first_line(item, 1));
#pragma unroll 1
        for (int slab = 0; slab < item.slabs; slab++) {
            split_output::column_facts facts = output.read_columns(slab);
#pragma unroll 1
            for (int part = 2 * slab; part < 2 * slab + 2; part++) {
                sums.stage(part, staging);
                output.write(part, staging, facts);
            }
        }
    }
};

extern "C" __global__ void __launch_bounds__(GN_SPLIT_THREADS, 1)
    split_multiply(GRID_CONSTANT gn_split_gemm p)
{
    split_tile<SLABS, SLOTS>::run(gemm_work{p});
}
