// f32 GEMM on the f64 tensor cores, for products that are bound by latency or by memory. Those
// cores have the f32 units' rate but need no large tile to reach it, and as their products are
// exact there is no guard: one short kernel, whose speed does not depend on the data.
//
// Four warps copy patches of both sides into a ring of stages, each in its operand's own order.
// Eight multiply: each takes 16 long lines, up to 40 short ones and a share of k, and the block
// adds up those shares through shared memory. Two blocks fit a multiprocessor, so that the next
// call's can start while this one's works. A long k over few tiles is cut into slices for
// `combine`.

// compile-check: 80-90 GROUPS=5
#include "gemm/side.cuh"
#include "gemm/small.h"
#include "gemm/wide.cuh"
#include "kernel/mma.cuh"

static_assert(GN_SMALL_WARPS * 32 == MULTIPLIERS, "the host deals the work to these");

struct block_memory {
    char ring[GN_SMALL_RING_BYTES];
    f32 sums[GN_SMALL_SUMS]; // for each share of k, the tile's rows of c, padded by 4
    uint64_t full[GN_SMALL_MOST_STAGES], empty[GN_SMALL_MOST_STAGES];
};
static_assert(sizeof(block_memory) == GN_SMALL_SHARED, "the host gives this much");

struct small_item : tile_place {
    int slice, matrix;
    int length; // of k

    DEVICE small_item(const gn_small_gemm &p, uint32_t index)
        : tile_place(p.side, index), slice(int(take_digit(rest, p.slices))), matrix(int(rest)),
          length(min(int(p.product.k) - slice * p.slice_length, p.slice_length))
    {
    }
};

// Where an entry lies in a patch. Asynchronous copies are fast only if 128 bytes of memory go to
// one row of 128 bytes, so a patch is such rows in its operand's order, swizzled against bank
// conflicts.
DEVICE uint32_t patch_offset(const gn_small_patch &patch, bool along_k, uint32_t line, uint32_t k)
{
    return k / 32 * patch.k_pitch +
           (along_k ? line * 128 + (k % 32 * 4 ^ line % 8 * 16)
                    : line / 32 * patch.line_pitch + k % 32 * 128 + (line % 32 * 4 ^ k % 4 * 32));
}

// Copies a patch, SIZE bytes at a time, with zeros up to a multiple of 4 steps. Lines past the edge
// keep whatever the stage held: no output that is stored depends on them.
template <int SIZE, bool ALONG_K>
DEVICE void copy_patch(const gn_side &side, const gn_small_patch &patch, uint32_t stage,
                       const f32 *corner, int lines, int steps)
{
    constexpr int ROWS = GN_SMALL_FEEDERS * SIZE / 128;
    constexpr int STEPS = ALONG_K ? 32 : ROWS;
    int row = (threadIdx.x - MULTIPLIERS) / (128 / SIZE);
    int at = threadIdx.x % (128 / SIZE) * (SIZE / 4);
    int first = ALONG_K ? at : row;
    int64_t k_stride = ALONG_K && SIZE == 16 ? 1 : side.k_stride;
    int64_t line_stride = !ALONG_K && SIZE == 16 ? 1 : side.line_stride;
#pragma unroll 1
    for (int line = ALONG_K ? row : at; line < lines; line += ALONG_K ? ROWS : 32) {
        const f32 *source = corner + line * line_stride + first * k_stride;
        uint32_t place = stage + patch.offset + patch_offset(patch, ALONG_K, line, first);
        int k = first;
        int whole = ALONG_K ? steps + 1 - SIZE / 4 : line + SIZE / 4 <= lines ? steps : 0;
        auto next = [&] {
            source += STEPS * k_stride;
            place += ALONG_K ? patch.k_pitch : ROWS * 128;
        };
#pragma unroll 2
        for (; k < whole; k += STEPS, next())
            copy_async<SIZE>(place, source);
#pragma unroll 1
        for (; k < ((steps + 3) & -4); k += STEPS, next())
            copy_async<SIZE>(place, source,
                             k < steps ? 4 * (ALONG_K ? steps - k : lines - line) : 0);
    }
}

template <int SIZE, class... Rest> DEVICE void copy_patch(const gn_side &side, Rest... rest)
{
    side.along_k ? copy_patch<SIZE, true>(side, rest...) : copy_patch<SIZE, false>(side, rest...);
}

// Half of each block's multipliers ask for the start of a side, as prefetch_to_l2 does.
DEVICE void request_early([[maybe_unused]] const gn_small_gemm &p)
{
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
    constexpr int PIECE = 2048; // bytes of one request
    constexpr int ASKERS = MULTIPLIERS / 2;
    const gn_side &side = p.side[threadIdx.x / ASKERS];
    const gn_small_early &early = p.early[threadIdx.x / ASKERS];
    uint32_t pieces = (early.bytes + PIECE - 1) / PIECE;
#pragma unroll 1
    for (uint32_t at = threadIdx.x % ASKERS * gridDim.x + blockIdx.x; at < early.runs * pieces;
         at += ASKERS * gridDim.x) {
        int skipped = at % pieces * PIECE;
        auto start = uint64_t(p.product.matrix[side.operand].data) +
                     at / pieces * run_stride(side) * sizeof(f32) + skipped;
        uint64_t end = (start + min(early.bytes - skipped, PIECE)) / 16 * 16;
        start = (start + 15) / 16 * 16;
        if (start < end)
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(start),
                         "r"(uint32_t(end - start)));
    }
#endif
}

// Finishes and stores the first `count` of four neighbours.
DEVICE void store_four(const matrix_output<f32> &output, int row, int column, float4 sums,
                       int count, bool aligned)
{
    f32 values[1][4] = {{sums.x, sums.y, sums.z, sums.w}};
    store_rows(output, row, column, values, (1U << min(count, 4)) - 1, aligned);
}

struct small_block {
    const gn_small_gemm &p;
    block_memory &memory;
    int stage = 0;
    uint32_t parity = 0;

    DEVICE uint32_t acquire(const uint64_t *barriers, uint32_t flip) const
    {
        barrier_wait(shared_address(&barriers[stage]), parity ^ flip);
        return shared_address(memory.ring) + stage * p.stage_bytes;
    }

    DEVICE void advance()
    {
        parity ^= stage == p.stages - 1;
        stage = stage == p.stages - 1 ? 0 : stage + 1;
    }

    DEVICE void feed(const small_item &item, bool is_first)
    {
        const f32 *corner[2];
#pragma unroll
        for (int which = 0; which < 2; which++)
            corner[which] = side_entry(p.product, p.side[which], item.matrix, item.first[which],
                                       item.slice * p.slice_length);
        if (is_first)
            follow_previous_kernel();
#pragma unroll 1
        for (int left = item.length; left > 0; left -= p.depth, advance()) {
            uint32_t place = acquire(memory.empty, 1);
#pragma unroll
            for (int which = 0; which < 2; which++) {
                if (p.side[which].aligned)
                    copy_patch<16>(p.side[which], p.patch[which], place, corner[which],
                                   item.lines[which], min(left, p.depth));
                else
                    copy_patch<4>(p.side[which], p.patch[which], place, corner[which],
                                  item.lines[which], min(left, p.depth));
                corner[which] += p.depth * p.side[which].k_stride;
            }
            barrier_arrive_after_copies(shared_address(&memory.full[stage]));
        }
    }

    DEVICE bool long_side_is_rows() const
    {
        return p.side[0].operand == GN_GEMM_A;
    }

    // Leaves this warp's sums in shared memory. Nothing is stored before a stage is full, and so
    // before the feeders have followed the previous kernel.
    DEVICE void multiply(int length)
    {
        int lane = threadIdx.x % 32;
        uint32_t warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
        int line[] = {p.warp[warp].line[0], p.warp[warp].line[1]};
        int share = p.warp[warp].share;
        bool works = share < p.shares;
        uint32_t own[2 + GROUPS]; // this lane's entries in the first 4 steps
#pragma unroll
        for (int i = 0; i < 2 + GROUPS; i++)
            own[i] = patch_offset(p.patch[i >= 2], p.side[i >= 2].along_k,
                                  line[i >= 2] + 8 * (i < 2 ? i : i - 2) + lane / 4, lane % 4);
        wide_sums sums[GROUPS];
#pragma unroll 1
        for (; length > 0; length -= p.depth, advance()) {
            uint32_t place = acquire(memory.full, 0);
            int end = works ? (min(length, p.depth) + 3) / 4 : 0;
            add_exact_products(sums, share, end, p.shares, [&](int i, uint32_t four) {
                return (own[i] ^ four % 8 * (p.side[i >= 2].along_k ? 16 : 512)) +
                       (place + p.patch[i >= 2].offset + four / 8 * p.patch[i >= 2].k_pitch);
            });
            barrier_arrive(shared_address(&memory.empty[stage]));
        }

        int pitch = p.side[long_side_is_rows()].extent + 4;
        int down = long_side_is_rows() ? pitch : 1;
        int across = long_side_is_rows() ? 1 : pitch;
        f32 *corner = memory.sums + share * p.side[!long_side_is_rows()].extent * pitch +
                      (line[0] + lane / 4) * down + (line[1] + lane % 4 * 2) * across;
        sync_multipliers();
#pragma unroll
        for (int i = 0; i < 4 * GROUPS && works; i++)
            corner[i / 2 % 2 * 8 * down + (i / 4 * 8 + i % 2) * across] = sums[i / 4].result(i % 4);
    }

    DEVICE void work_on(const small_item &item)
    {
        const gn_product &product = p.product;
        bool by_rows = long_side_is_rows();
        int64_t top = by_rows ? item.first[0] : item.first[1];
        int64_t left = by_rows ? item.first[1] : item.first[0];
        int columns = by_rows ? item.lines[1] : item.lines[0];
        int fours = p.side[by_rows].extent / 4;
        int count = (by_rows ? item.lines[0] : item.lines[1]) * fours;
        int share_pitch = p.side[!by_rows].extent * (fours + 1);
        f32 reciprocal = 1 / f32(fours);
        matrix_output<f32> output(product, item.matrix, top, left);
        int64_t partial_pitch = (product.n + 3) / 4;
        float4 *partial =
            reinterpret_cast<float4 *>(p.partial) + left / 4 +
            ((item.slice * product.batch + item.matrix) * product.m + top) * partial_pitch;
        output.request(by_rows ? item.lines[0] : item.lines[1], columns, MULTIPLIERS);
        multiply(item.length);
        sync_multipliers();
#pragma unroll 1
        for (int at = threadIdx.x; at < count; at += MULTIPLIERS) {
            int row = int((f32(at) + 0.5F) * reciprocal);
            int column = 4 * (at - row * fours);
            const float4 *part = reinterpret_cast<const float4 *>(memory.sums) + at + row;
            float4 sum = *part;
#pragma unroll
            for (int share = 1; share < GN_SMALL_WARPS; share++)
                if (share < p.shares)
                    sum += part[share * share_pitch];
            if (column >= columns)
                continue;
            if (uint32_t(p.slices.value) == 1)
                store_four(output, row, column, sum, columns - column, p.aligned_output);
            else
                partial[row * partial_pitch + column / 4] = sum;
        }
    }
};

extern "C" __global__ void __launch_bounds__(GN_SMALL_THREADS, 1 + HAS_WGMMA)
    small_gemm(GRID_CONSTANT gn_small_gemm p)
{
    extern __shared__ __align__(128) char bytes[];
    small_block block = {p, *reinterpret_cast<block_memory *>(bytes)};
    if (threadIdx.x < GN_SMALL_MOST_STAGES) {
        barrier_init(shared_address(&block.memory.full[threadIdx.x]), GN_SMALL_FEEDERS);
        barrier_init(shared_address(&block.memory.empty[threadIdx.x]), MULTIPLIERS);
    }
    __syncthreads();
    if (blockIdx.x >= p.items)
        follow_previous_kernel();
    if (threadIdx.x < MULTIPLIERS) {
        request_early(p);
        set_register_count<96, true>();
#pragma unroll 1
        for (uint32_t index = blockIdx.x; index < p.items; index += gridDim.x)
            block.work_on(small_item(p, index));
    } else {
        set_register_count<48, false>();
#pragma unroll 1
        for (uint32_t index = blockIdx.x; index < p.items; index += gridDim.x)
            block.feed(small_item(p, index), index == blockIdx.x);
    }
}

// Adds up the slices in a fixed order. Each of `combiners` lanes takes every so many.
extern "C" __global__ void __launch_bounds__(GN_SMALL_COMBINE_THREADS)
    combine(GRID_CONSTANT gn_small_gemm p)
{
    const gn_product &product = p.product;
    uint32_t fours = uint32_t(product.n + 3) / 4;
    uint32_t count = uint32_t(product.batch * product.m) * fours;
    int neighbours = 32 / p.combiners;
    int lane = threadIdx.x % 32;
    uint32_t at =
        (blockIdx.x * GN_SMALL_COMBINE_THREADS + threadIdx.x) / 32 * neighbours + lane % neighbours;
    uint32_t line = at / fours;
    int column = at % fours * 4;
    matrix_output<f32> output(product, line / uint32_t(product.m), line % uint32_t(product.m),
                              column);
    follow_previous_kernel();
    float4 sum = {};
#pragma unroll 8
    for (uint32_t slice = lane / neighbours; slice < uint32_t(p.slices.value) && at < count;
         slice += p.combiners)
        sum += __ldcg(reinterpret_cast<const float4 *>(p.partial) + slice * count + at);
    for (int distance = neighbours; distance < 32; distance *= 2)
        sum += float4{shuffle_xor(sum.x, distance), shuffle_xor(sum.y, distance),
                      shuffle_xor(sum.z, distance), shuffle_xor(sum.w, distance)};
    if (at < count && lane < neighbours)
        store_four(output, 0, 0, sum, int(product.n) - column, p.aligned_output);
}
