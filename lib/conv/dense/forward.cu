// Dense convolution and its data gradient, as an implicit GEMM on tensor cores, in one pass.
//
// A persistent block has three kinds of warp. Seven read the source and fill a ring of patches. In
// f32 they scale each entry by its own largest channel, and split it. One fills a ring of the
// filter's slabs. Eight multiply: for each tap they gather their rows from the patch, so the source
// is converted once for all the taps. An f32 sum restarts at each slab, takes the corrections
// first, and joins the total times its entry's scale.
// compile-check: 90-90 TYPE=f32 BLOCKS=2 TILE_N=64 SOURCE_LAST=0
// compile-check: 90-90 TYPE=bf16 BLOCKS=2 TILE_N=128 SOURCE_LAST=1
#include "conv/dense/output.cuh"
#include "conv/dense/unit.cuh"
#include "kernel/ring.cuh"

constexpr int FEEDERS = GN_DENSE_WARPS - 1;
constexpr int REGISTERS =
    BLOCKS * COLUMNS == 128 && BLOCKS > 1 ? 184 : 176; // of a multiplying thread

// The end of an f32 entry, and the sum of them over a row's taps and chunks.
struct alignas(16) entry_facts {
    f32 unit;    // the power of two that its pieces are relative to
    f32 largest; // magnitude
    f32 total;   // of the magnitudes
    f32 small;   // `unit` if a piece lost bits, else 0
};

struct block_memory {
    alignas(GN_DENSE_BARRIER_BYTES) ring_barriers patch_ring;
    ring_barriers slab_ring;
    alignas(GN_DENSE_BARRIER_BYTES) staging_rows staging[GN_DENSE_WARPS];

    DEVICE char *slab(int slot)
    {
        return reinterpret_cast<char *>(this + 1) + slot * SLAB;
    }

    DEVICE char *patch(const gn_dense &p, int slot)
    {
        return slab(p.slab_slots) + slot * p.patch_bytes;
    }
};
static_assert(sizeof(block_memory) == GN_DENSE_BARRIER_BYTES + GN_DENSE_STAGING_BYTES,
              "the host gives this much");

using source_unit = feed_unit<SOURCE_LAST>;

// Splits the octets [first, first + COUNT), which are this thread's part of one entry.
template <int COUNT>
DEVICE void split_entry(const source_unit &unit, int first, const split_rule &rule, char *entries)
{
    f32 largest = 0;
    f32 total = 0;
#pragma unroll
    for (int i = first; i < first + COUNT; i++) {
        const f32 *value = unit.part[i].value;
        f32 own_largest = fmaxf(fabsf(value[0]), fabsf(value[1]));
        f32 own_total = fabsf(value[0]) + fabsf(value[1]);
#pragma unroll
        for (int j = 2; j < 8; j++)
            own_largest = fmaxf(own_largest, fabsf(value[j])), own_total += fabsf(value[j]);
        largest = i == first ? own_largest : fmaxf(largest, own_largest);
        total = i == first ? own_total : total + own_total;
    }
#pragma unroll
    for (int distance = 1; distance * COUNT < 4; distance *= 2) {
        largest = fmaxf(largest, shuffle_xor(largest, distance));
        total += shuffle_xor(total, distance);
    }

    // Below 2^-100 the product of a sum and its unit could lose bits.
    uint32_t unit_bits = max(__float_as_uint(largest) & 0x7f800000, uint32_t(127 - 100) << 23);
    f32 scale = __uint_as_float((uint32_t(2 * 127 + 14) << 23) - unit_bits);
    char *entry = entries + unit.entry(first) * ENTRY;
    least_survey least;
#pragma unroll
    for (int i = first; i < first + COUNT; i++) {
        split_store(unit.part[i].value, scale, entry + 16 * unit.quarter(i), ENTRY_LO);
#pragma unroll
        for (f32 value : unit.part[i].value)
            least.add(value, scale);
    }
    bool small = least.is_small(rule);
    if (COUNT == 1)
        small = __ballot_sync(~0U, small) >> (threadIdx.x & 28) & 15;
    if (COUNT == 4 || unit.quarter(first) == 0)
        *reinterpret_cast<entry_facts *>(entry + 2 * ENTRY_LO) = {
            __uint_as_float(unit_bits), largest, total, small ? __uint_as_float(unit_bits) : 0};
}

DEVICE void publish(const source_unit &unit, const split_rule &rule, char *entries)
{
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if constexpr (!SPLIT)
            unit.part[i].store_bits(unit.in_patch(entries, i));
        else if (SOURCE_LAST || i == 0)
            split_entry<SOURCE_LAST ? 1 : 4>(unit, i, rule, entries);
    }
}

// The warps take turns at units, through patch after patch. Each loads before it waits for room.
DEVICE void feed_patches(const gn_dense &p, block_memory &memory, int turn)
{
    const gn_conv &conv = p.launch.conv;
    ring_cursor<true> slot = {memory.patch_ring, p.patch_slots};
    split_rule rule(p.slack, 1);
    int at = turn * 32;
#pragma unroll 1
    for (int number = blockIdx.x; number < p.items; number += gridDim.x) {
        forward_item item(p, number);
        number_range range = item.entries();
        int length = (range.length() + 31) & -32;
        int outer_taps = item.phase.outer_taps();
#pragma unroll 1
        for (int patch = item.begin; patch < item.end; patch++, at -= length, slot.pass_on()) {
            if (at >= length) {
                slot.wait();
                continue;
            }
            int chunk = patch;
            point origin = item.phase.source_of({});
            if (outer_taps > 1) {
                chunk = dense_phase::small_quotient(patch, outer_taps);
                origin = item.phase.source_of(
                    item.phase.tap((patch - chunk * outer_taps) * item.phase.inner_taps()));
            }
            const TYPE *source =
                static_cast<const TYPE *>(p.launch.source) +
                (item.group * int(conv.source.group) + chunk * CHUNK * int(conv.source.channel));
#pragma unroll 1
            for (; at < length; at += FEEDERS * 32) {
                spot where = entry_spot(p, range.first + at + threadIdx.x % 32, range.end, origin);
                int channels = int(conv.source_channels) - chunk * CHUNK;
                char *entries = memory.patch(p, slot.index) + at * ENTRY;
                if (source_unit::is_direct(p.aligned[0])) {
                    slot.wait();
                    source_unit::copy(source, where, channels,
                                      [&](int i) { return source_unit::in_patch(entries, i); });
                    continue;
                }
                source_unit unit;
                unit.load(source, where, int(conv.source.channel), channels, p.aligned[0]);
                slot.wait();
                publish(unit, rule, entries);
            }
            if (source_unit::is_direct(p.aligned[0]))
                barrier_hold_for_copies(slot.signal());
        }
    }
}

DEVICE void feed_slabs(const gn_dense &p, block_memory &memory)
{
    ring_cursor<true> slot = {memory.slab_ring, p.slab_slots};
#pragma unroll 1
    for (int number = blockIdx.x; number < p.items; number += gridDim.x) {
        forward_item item(p, number);
        const char *slabs = item.phase.slabs(item.group, item.column_tile);
        int taps = item.phase.inner_taps();
#pragma unroll 1
        for (int step = item.begin * taps; step < item.end * taps; step++, slot.advance()) {
            slot.wait();
            copy_bulk_async(shared_address(memory.slab(slot.index)), slabs + int64_t(step) * SLAB,
                            SLAB, slot.signal());
        }
    }
}

struct multiplier {
    const gn_dense &p;
    block_memory &memory;
    ring_cursor<false> patch_slot = {memory.patch_ring, p.patch_slots};
    ring_cursor<false> slab_slot = {memory.slab_ring, p.slab_slots};
    int lane = threadIdx.x % 32;
    tile_sums total = {};
    entry_facts own = {}; // of row lane % 16 in block lane / 16

    DEVICE void multiply(tile_sums &sums, const uint32_t (&rows)[BLOCKS][PIECES][2][4])
    {
        slab_slot.wait();
        uint64_t columns =
            wgmma_descriptor(shared_address(memory.slab(slab_slot.index)), 128, PIECES * 512);
        wgmma_begin();
#pragma unroll
        for (int i = SPLIT ? 0 : 4; i < 6; i++)
#pragma unroll
            for (int block = 0; block < BLOCKS; block++)
                multiply_16<false>(sums[block], rows[block][i < 2][i % 2],
                                   columns + i % 2 * 16 + (i / 2 == 1) * 32, i == 0);
        wgmma_commit();
#pragma unroll
        for (auto &sum : sums)
            wgmma_wait(sum);
        if (lane == 0)
            barrier_arrive(slab_slot.signal());
        slab_slot.advance();
    }

    // Each slab's sum joins the total while the next slab's rows load.
    DEVICE void sum(const forward_item &item)
    {
        int first = item.entries().first;
        int row_at[BLOCKS];
#pragma unroll
        for (int block = 0; block < BLOCKS; block++) {
            int position =
                item.row_tile * ROWS + block * GN_DENSE_BLOCK + threadIdx.x / 32 * 16 + lane % 16;
            row_at[block] =
                (entry_of(p, min(position, p.positions - 1)) - first) * ENTRY + lane / 16 * 16;
        }
        [[maybe_unused]] int facts_at =
            (lane < 16 ? row_at[0] : row_at[BLOCKS - 1] - 16) + 2 * ENTRY_LO;
        int across = item.phase.inner(2);
        int steps = item.phase.inner_taps();
        int next_tap = p.axis[2].tap_pitch * ENTRY;
        int next_row = p.axis[1].tap_pitch * ENTRY - (across - 1) * next_tap;

        tile_sums part = {};
        f32 unit[BLOCKS][2] = {};
        [[maybe_unused]] auto promote = [&] {
            each_sum([&](int block, int i) {
                total[block][i] = fmaf(part[block][i], unit[block][i / 2 % 2], total[block][i]);
            });
        };
        each_sum([&](int block, int i) { total[block][i] = 0; });
        own = {};
#pragma unroll 1
        for (int left = item.end - item.begin; left > 0; left--, patch_slot.pass_on()) {
            patch_slot.wait();
            const char *tap = memory.patch(p, patch_slot.index);
#pragma unroll 1
            for (int step = 0, column = 0; step < steps; step++) {
                uint32_t rows[BLOCKS][PIECES][2][4];
                entry_facts facts;
                if constexpr (SPLIT)
                    facts = *reinterpret_cast<const entry_facts *>(tap + facts_at);
#pragma unroll
                for (int i = 2 * PIECES - 1; i >= 0; i--)
#pragma unroll
                    for (int block = 0; block < BLOCKS; block++)
                        load_matrices(rows[block][i / 2][i % 2],
                                      shared_address(tap) + row_at[block] + 32 * i);
                bool wraps = ++column == across;
                tap += wraps ? next_row : next_tap;
                column = wraps ? 0 : column;
                if constexpr (SPLIT) {
                    promote();
                    own = {0, fmaxf(own.largest, facts.largest), own.total + facts.total,
                           own.small + facts.small};
#pragma unroll
                    for (int i = 0; i < 2 * BLOCKS; i++)
                        unit[i / 2][i % 2] = __shfl_sync(~0U, facts.unit, 8 * i + lane / 4);
                }
                multiply(SPLIT ? part : total, rows);
            }
        }
        if constexpr (SPLIT)
            promote();
    }

    // A row whose total is its largest entry has no other that counts. That needs plain f32 only
    // among rows that are all so, as a permutation's are. Sums of integers are integers. An entry
    // with a small piece counts as a chunk of them.
    DEVICE rejection judge(const f32 *columns) const
    {
        bool selects = !__any_sync(~0U, own.total > own.largest);
        uint32_t flags = own.total == 0                    ? LINE_ZERO
                         : !selects && own.total < 0x1p60F ? 0
                                                           : LINE_PLAIN;
        flags |=
            (own.largest >= 0x1p11F ? LINE_LONG : 0) |
            (own.total != truncf(own.total) || own.largest != truncf(own.largest) ? LINE_FRACTION
                                                                                  : 0);
        f32 need =
            row_need(own.small * CHUNK * split_rule(p.slack, 1).needed_for_each, flags,
                     integer_columns(reinterpret_cast<const uint32_t *>(columns + 2 * COLUMNS)));
        bool quiet = need == 0;
#pragma unroll
        for (int column = 0; column < COLUMNS; column += 32)
            quiet &= columns[COLUMNS + column + lane] <= 0;

        rejection rejected;
        if (__all_sync(~0U, quiet))
            return rejected;
        line_guard rows[BLOCKS][2];
#pragma unroll
        for (int i = 0; i < 2 * BLOCKS; i++)
            rows[i / 2][i % 2] = {__shfl_sync(~0U, need, 8 * i + lane / 4),
                                  __shfl_sync(~0U, own.largest, 8 * i + lane / 4)};
        rejected.judge<false>(total, rows,
                              [&](int column) { return line_guard{columns[COLUMNS + column], 1}; });
        return rejected;
    }

    DEVICE void run()
    {
        staging_rows &staging = memory.staging[threadIdx.x / 32];
        const f32 *columns = &staging[0][0];
#pragma unroll 1
        for (int number = blockIdx.x; number < p.items; number += gridDim.x) {
            {
                forward_item item(p, number);
                __syncwarp();
                if constexpr (SPLIT)
                    for (int i = 4 * lane; i < 3 * COLUMNS; i += 4 * 32)
                        copy_async<16>(shared_address(columns + i), item.column_facts() + i);
                copies_commit();
                sum(item);
            }

            // Found afresh, since the sums leave no registers for it.
            asm volatile("" : "+r"(number));
            forward_item item(p, number);
            rejection rejected;
            if constexpr (SPLIT) {
                copies_wait<0>();
                __syncwarp();
                rejected = judge(columns);
                each_sum([&](int block, int i) { total[block][i] *= columns[column_of_sum(i)]; });
            }
            apply_alpha_and_bias(p, item, total);
            if constexpr (SPLIT)
                rejected.publish(p, number, total);
            tile_store<forward_item>{p, item, staging}.run(total);
        }
    }
};

extern "C" __global__ void __launch_bounds__(GN_DENSE_THREADS, 1)
    dense_multiply(GRID_CONSTANT gn_dense p)
{
    extern __shared__ __align__(1024) char shared[];
    block_memory &memory = *reinterpret_cast<block_memory *>(shared);
    if (threadIdx.x < GN_DENSE_RING) {
        memory.patch_ring.init(FEEDERS, GN_DENSE_WARPS);
        memory.slab_ring.init(1, GN_DENSE_WARPS);
        fence_for_async();
    }
    __syncthreads();
    follow_previous_kernel();

    int turn = __shfl_sync(~0U, int(threadIdx.x / 32), 0) - GN_DENSE_WARPS;
    if (turn < 0) {
        set_register_count<REGISTERS, true>();
        multiplier{p, memory}.run();
    } else {
        set_register_count<256 - REGISTERS, false>();
        if (turn < FEEDERS)
            feed_patches(p, memory, turn);
        else if (threadIdx.x % 32 == 0)
            feed_slabs(p, memory);
    }
}
