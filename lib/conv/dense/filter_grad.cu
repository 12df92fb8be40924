// The dense filter gradient, as an implicit GEMM on tensor cores. A block takes one item.
//
// Eight warps fill a ring. A slot holds a span of the target's positions, a table of their entries,
// and a patch for each chunk. The target is the shared operand of wgmma: for each 8 positions,
// each piece and each 64 columns, 8 swizzled rows of 128 bytes. Eight more warps multiply, with the
// source's channels and taps as rows, which they gather from the patches. An f32 sum restarts every
// 64 positions and takes the corrections first.
// compile-check: 90-90 TYPE=f32 BLOCKS=3 TILE_N=64 SOURCE_LAST=0 TARGET_LAST=1
// compile-check: 90-90 TYPE=bf16 BLOCKS=1 TILE_N=128 SOURCE_LAST=1 TARGET_LAST=0
#include "conv/dense/factors.cuh"
#include "conv/dense/output.cuh"
#include "kernel/ring.cuh"

constexpr int ATOM = 1024;
constexpr int TARGET_LO = (COLUMNS + 63) / 64 * ATOM;
constexpr int EIGHT_POSITIONS = PIECES * TARGET_LO;

// In f32, a position that does not exist may read any entry, since the guard recomputes a NaN. In
// the other types it reads the zeros after the ring.
constexpr int NO_ENTRY = SPLIT ? 0 : 1 << 20;

struct block_memory {
    alignas(GN_DENSE_BARRIER_BYTES) ring_barriers ring;
    volatile int number;
    alignas(GN_DENSE_BARRIER_BYTES) line_facts lines;
    alignas(GN_DENSE_BARRIER_BYTES) staging_rows staging[GN_DENSE_WARPS];

    // Read from memory, so that the compiler works it out each time and keeps no registers for it.
    DEVICE filter_item item(const gn_dense &p) const
    {
        return {p, __shfl_sync(~0U, number, 0)};
    }

    DEVICE char *target(const gn_dense &p, int slot)
    {
        return reinterpret_cast<char *>(this + 1) + slot * p.patch_bytes;
    }

    DEVICE int *table(const gn_dense &p, int slot)
    {
        return reinterpret_cast<int *>(target(p, slot) + p.span / 8 * EIGHT_POSITIONS);
    }

    DEVICE char *patches(const gn_dense &p, int slot)
    {
        return reinterpret_cast<char *>(table(p, slot) + p.span);
    }
};
static_assert(sizeof(block_memory) <=
                  GN_DENSE_BARRIER_BYTES + GN_DENSE_LINE_BYTES + GN_DENSE_STAGING_BYTES,
              "the host gives this much");

// The same number, but not known to be the same in every lane. Where ptxas knows that of an
// address, it spends a dozen instructions on merging each atomic.
DEVICE int by_lane(int number)
{
    return number + int(threadIdx.y);
}

// Moves a unit to the slot, with octet i at place(i). It loads before it waits for room.
template <class Factor, class Place>
DEVICE void move(const Factor &factor, int chunk, spot where, const ring_cursor<true> &slot,
                 line_facts &lines, int lo_offset, Place place)
{
    typename Factor::unit unit;
    if (unit.is_direct(factor.aligned)) {
        slot.wait();
        unit.copy(factor.data + chunk * CHUNK, where, factor.channels - chunk * CHUNK, place);
        return;
    }
    factor.load(unit, chunk, where);
    slot.wait();
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if constexpr (SPLIT) {
            int line = Factor::FIRST_LINE + chunk * CHUNK + 8 * unit.quarter(i);
            using eight = pack<pack<f32, 4>, 2>;
            auto scales = *reinterpret_cast<const eight *>(&lines.scale[line]);
            auto expected = *reinterpret_cast<const eight *>(&lines.expected[line]);
            f32 scaled[8];
            least_survey least;
            bool surprises = false;
#pragma unroll
            for (int j = 0; j < 8; j++) {
                scaled[j] = unit.part[i].value[j] * scales.item[j / 4].item[j % 4];
                surprises |= least.add(unit.part[i].value[j], scales.item[j / 4].item[j % 4]) >
                             expected.item[j / 4].item[j % 4];
            }
            if (surprises) {
#pragma unroll
                for (int j = 0; j < 8; j++)
                    atomicMax(reinterpret_cast<uint32_t *>(&lines.reached[by_lane(line) + j]),
                              __float_as_uint(__fmul_ru(fabsf(unit.part[i].value[j]),
                                                        scales.item[j / 4].item[j % 4])));
            }
            split_store(scaled, 1, place(i), lo_offset);
            if (least.is_small(split_rule(factor.p.slack, 1)))
                atomicAdd(&lines.small[line / 8], 1);
        } else {
            unit.part[i].store_bits(place(i));
        }
    }
}

// The warps take turns at units, through slot after slot.
DEVICE void feed(const gn_dense &p, block_memory &memory, ring_cursor<true> &slot, int turn)
{
    filter_item item = memory.item(p);
    target_factor target(p, item);
    source_factor source(p, item);

    int lane = threadIdx.x % 32;
    int at = turn * 32;
    auto each_unit = [&](int chunks, int length, auto visit) {
#pragma unroll 1
        for (int chunk = 0; chunk < chunks; chunk++, at -= length)
#pragma unroll 1
            for (; at < length; at += GN_DENSE_WARPS * 32)
                visit(chunk);
    };
#pragma unroll 1
    for (int first = item.begin; first < item.end; first += p.span) {
        number_range positions = {first, min(first + p.span, item.end)};
        number_range entries = entries_of(p, positions);
        each_unit(target.chunks, (positions.length() + GN_DENSE_STEP - 1) & -GN_DENSE_STEP,
                  [&](int chunk) {
                      using unit = target_factor::unit;
                      spot where = target.find(first + at + lane, positions.end);
                      char *start = memory.target(p, slot.index) + at / 8 * EIGHT_POSITIONS +
                                    chunk / 2 * ATOM;
                      move(target, chunk, where, slot, memory.lines, TARGET_LO, [&](int i) {
                          uint32_t row = unit::entry(i);
                          return start + row / 8 * EIGHT_POSITIONS + row % 8 * 128 +
                                 ((chunk % 2 * 4 + unit::quarter(i)) ^ row % 8) * 16;
                      });
                      if (chunk == 0)
                          memory.table(
                              p, slot.index)[(at & -64) + lane % 16 * 4 + at / 16 % 4 + lane / 16] =
                              where.exists
                                  ? (entry_of(p, first + at + lane) - entries.first) * ENTRY
                                  : NO_ENTRY;
                  });
        each_unit(source.chunks, (entries.length() + 31) & -32, [&](int chunk) {
            char *start = memory.patches(p, slot.index) + (chunk * p.capacity + at) * ENTRY;
            move(source, chunk, source.find(entries.first + at + lane, entries.end), slot,
                 memory.lines, ENTRY_LO,
                 [&](int i) { return source_factor::unit::in_patch(start, i); });
        });
        slot.wait();
        if constexpr (SPLIT)
            fence_for_async();
        else
            barrier_hold_for_copies(slot.signal());
        slot.pass_on();
    }
}

DEVICE void sum(const gn_dense &p, block_memory &memory, ring_cursor<false> &slot, tile_sums &total)
{
    filter_item item = memory.item(p);
    int lane = threadIdx.x % 32;
    int row_at[BLOCKS];
#pragma unroll
    for (int block = 0; block < BLOCKS; block++) {
        filter_item::row_key key =
            item.key(block * GN_DENSE_BLOCK + threadIdx.x / 32 * 16 + lane / 8 % 2 * 8);
        int entry = key.channel / CHUNK * p.capacity + key.tap.at[1] * p.axis[1].tap_pitch +
                    key.tap.at[2] * p.axis[2].tap_pitch;
        row_at[block] = entry * ENTRY + key.channel % CHUNK * 2;
    }
    int rows = __shfl_sync(
        ~0U, item.chunks * int(p.tile_taps.value) * CHUNK - int(threadIdx.x / 128 * 64), 0);
    [[maybe_unused]] uint32_t zeros = shared_address(memory.target(p, p.patch_slots));

#pragma unroll 1
    for (int left = item.end - item.begin; left > 0; left -= p.span, slot.pass_on()) {
        slot.wait();
        if constexpr (!SPLIT)
            fence_for_async();
        uint32_t patches = shared_address(memory.patches(p, slot.index));
#pragma unroll 1
        for (int first = 0; first < min(left, p.span); first += GN_DENSE_STEP) {
            auto entries = reinterpret_cast<const pack<int, 4> *>(memory.table(p, slot.index) +
                                                                  first)[lane / 16 * 8 + lane % 8];
            uint64_t columns = wgmma_descriptor(shared_address(memory.target(p, slot.index)) +
                                                    first / 8 * EIGHT_POSITIONS,
                                                ATOM, EIGHT_POSITIONS) |
                               WGMMA_SWIZZLE_128;
#pragma unroll
            for (int block = 0; block < BLOCKS; block++) {
                if (block * GN_DENSE_BLOCK >= rows)
                    break;
                uint32_t source[PIECES][4][4];
#pragma unroll
                for (int i = 0; i < 4 * PIECES; i++) {
                    int piece = PIECES - 1 - i / 4;
                    uint32_t address = patches + row_at[block] + entries.item[i % 4];
                    load_matrices_transposed(source[piece][i % 4], SPLIT
                                                                       ? address + piece * ENTRY_LO
                                                                       : min(address, zeros));
                }
                f32 part[SUMS];
                f32(&sums)[SUMS] = SPLIT ? part : total[block];
                wgmma_begin();
#pragma unroll
                for (int i = SPLIT ? 0 : 8; i < 12; i++)
                    multiply_16<true>(
                        sums, source[i < 4][i % 4],
                        columns + (i % 4 * 2 * EIGHT_POSITIONS + (i / 4 == 1) * TARGET_LO) / 16,
                        i == 0);
                wgmma_commit();
                if constexpr (SPLIT) {
                    wgmma_wait(part);
#pragma unroll
                    for (int i = 0; i < SUMS; i++)
                        total[block][i] = fmaf(part[i], SPLIT_SUM_SCALE, total[block][i]);
                }
            }
#pragma unroll
            for (int block = 0; block < BLOCKS && !SPLIT; block++)
                wgmma_wait(total[block]);
        }
    }
}

// Gives the sums their true scale too.
DEVICE rejection judge(const gn_dense &p, const filter_item &item, const line_facts &lines,
                       f32 *room, tile_sums &total)
{
    split_rule rule(p.slack, SPLIT_SUM_SCALE);
    auto *columns = reinterpret_cast<line_guard *>(room);
    f32 *column_unscale = room + 2 * COLUMNS;
    __syncwarp();
    for (int column = threadIdx.x % 32; column < COLUMNS; column += 32) {
        columns[column] = lines.guard(rule, column);
        column_unscale[column] = lines.unscale(column);
    }
    __syncwarp();
    uint32_t integers = integer_columns(lines.flags);
    line_guard rows[BLOCKS][2] = {};
    f32 unscale[BLOCKS][2];
#pragma unroll
    for (int i = 0; i < 2 * BLOCKS; i++) {
        filter_item::row_key key =
            item.key(i / 2 * GN_DENSE_BLOCK + threadIdx.x / 32 * 16 + row_of_sum(2 * i));
        int line = COLUMNS + key.channel;
        line_guard guard = lines.guard(rule, line);
        if (key.exists)
            rows[i / 2][i % 2] = {row_need(guard.need, lines.flags[line], integers), guard.weight};
        unscale[i / 2][i % 2] = lines.unscale(line);
    }
    rejection rejected;
    rejected.judge<true>(total, rows, [&](int column) { return columns[column]; });
    each_sum([&](int block, int i) {
        total[block][i] *= unscale[block][i / 2 % 2] * column_unscale[column_of_sum(i)];
    });
    return rejected;
}

// Every thread calls it after a pass. If guessed scales lost more sums than are quickly repaired,
// it corrects the scales and asks for a second pass.
DEVICE bool wants_second_pass(const gn_dense &p, block_memory &memory)
{
    line_facts &lines = memory.lines;
    constexpr int FEW = 8;
    barrier_of_block();
    if (!lines.guessed || lines.rejected <= FEW)
        return false;
    if (int(threadIdx.x) < COLUMNS + memory.item(p).chunks * CHUNK)
        lines.correct(threadIdx.x);
    barrier_of_block();
    return true;
}

DEVICE void multiply(const gn_dense &p, block_memory &memory)
{
    ring_cursor<false> slot = {memory.ring, p.patch_slots};
    staging_rows &staging = memory.staging[threadIdx.x / 32];
    tile_sums total;
    rejection rejected;
    auto pass = [&] {
        each_sum([&](int block, int i) { total[block][i] = 0; });
        sum(p, memory, slot, total);
        if constexpr (SPLIT)
            rejected = judge(p, memory.item(p), memory.lines, &staging[0][0], total);
    };
    pass();
    if constexpr (SPLIT) {
        if (rejected.count > 0 && threadIdx.x % 32 == 0)
            atomicAdd(&memory.lines.rejected, rejected.count);
        if (wants_second_pass(p, memory))
            pass();
    }
    filter_item item = memory.item(p);
    apply_alpha_and_bias(p, item, total);
    if constexpr (SPLIT)
        rejected.publish(p, blockIdx.x, total);
    tile_store<filter_item>{p, item, staging}.run(total);
}

extern "C" __global__ void __launch_bounds__(GN_DENSE_THREADS, 1)
    dense_multiply(GRID_CONSTANT gn_dense p)
{
    extern __shared__ __align__(1024) char shared[];
    block_memory &memory = *reinterpret_cast<block_memory *>(shared);
    if (threadIdx.x < GN_DENSE_RING)
        memory.ring.init(GN_DENSE_WARPS, GN_DENSE_WARPS);
    if (threadIdx.x == 0)
        memory.number = blockIdx.x;
    follow_previous_kernel();
    if constexpr (SPLIT)
        reinterpret_cast<line_surveyor *>(memory.target(p, 0))
            ->run(p, filter_item(p, blockIdx.x), memory.lines);
    else if (threadIdx.x == 0)
        *reinterpret_cast<uint4 *>(memory.target(p, p.patch_slots)) = {};
    __syncthreads();

    int turn = __shfl_sync(~0U, int(threadIdx.x / 32), 0) - GN_DENSE_WARPS;
    if (turn < 0) {
        set_register_count<184, true>();
        multiply(p, memory);
    } else {
        set_register_count<72, false>();
        ring_cursor<true> slot = {memory.ring, p.patch_slots};
#pragma unroll 1
        for (int pass = 0;; pass++) {
            feed(p, memory, slot, turn);
            if (pass > 0 || !SPLIT || !wants_second_pass(p, memory))
                break;
        }
    }
}
