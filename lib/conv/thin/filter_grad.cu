// The filter gradient, for few channels or large filters: see design.h.
//
// A block of `correlate` has one key and one step, which is a part of the filter, and one slice of
// the spots. Each buffer holds a box of the source and then the target's tile. A worker keeps the
// sums of one chunk of taps through all its patches, and at the end the block adds up its workers'.
// `combine` then adds the slices in a fixed order.

// clang-format off
// compile-check: 80-999 TYPE=bf16 TENSOR_CORES=1 PIECES=1 AXES=1,1,1,0,1,1,1,1,2,1,0,1,1,1,1,2,1,0,3,3,1,1,0,1,0,1,1,1 WORK=256,1,10,1,1568,8,1,0,1,4,0,0,0,24,1,8,0,1 SOURCE=1,1,4,1,1,130,520,520,520,520,520,4,4,2,0,2,0,520,8,1,1,3,1,0,0,1,1,4,1,1,1,2,1,1,5,130,1 TARGET=1,1,16,1,1,64,512,1048,520,512,512,8,8,1,0,1,0,1048,8,1,1,8,1,0,0,1,1,8,1,1,1,2,8,1,5,64,1
// compile-check: 50-999 TYPE=f64 TENSOR_CORES=0 PIECES=1 AXES=1,1,1,0,1,1,1,1,2,1,0,1,1,1,1,2,1,0,3,1,2,1,2,1,0,3,1,2 WORK=96,3,10,2,172,1,1,0,1,2,0,0,0,0,0,0,0,0 SOURCE=1,1,3,1,1,26,38,114,38,38,38,1,1,2,0,4,2,114,1,1,1,3,1,0,0,1,1,1,1,1,2,5,2,1,2,3,0 TARGET=1,1,4,1,1,12,12,58,14,12,12,1,1,1,0,2,0,58,2,1,1,4,1,0,0,1,1,1,1,1,1,5,1,1,2,4,0
// compile-check: 80-999 TYPE=f32 TENSOR_CORES=1 PIECES=2 AXES=1,1,1,0,1,1,1,1,1,1,0,1,1,1,1,1,1,0,24,24,4,1,0,1,0,4,1,1 WORK=128,3,26,2,584,2,4,0,1,1,0,0,0,88,1,2,0,1 SOURCE=1,1,2,1,1,156,156,316,156,156,156,1,1,1,0,1,0,316,8,1,1,1,1,1,0,1,1,1,1,1,4,5,4,1,2,2,0 TARGET=1,1,2,1,1,128,128,268,132,128,128,1,1,1,0,1,0,268,8,1,1,1,1,1,0,1,1,1,1,1,1,5,1,1,2,1,0 SOURCE_PIECES=1,1,2,1,1,156,312,312,312,312,312,2,2,1,0,4,0,312,8 TARGET_PIECES=1,1,2,1,1,128,256,264,264,256,256,2,2,1,0,4,0,264,8
// clang-format on

constexpr bool OF_FILTER = true;

#include "conv/thin/nest.cuh"

constexpr int ROW_SUMS = RUN.chunk * CELL_SUMS, STEP_SUMS = CHUNK_ROWS * ROW_SUMS;
constexpr int SUMS = W.depth * STEP_SUMS;

// A worker's index has these digits, from the lowest: source channel, lane, chunk, target channels
// and group.
constexpr int SOURCE_SETS = SOURCE_BOX.extent[GN_CHANNEL] / STEP_CHANNELS / W.depth;
constexpr int TARGET_SETS = patches_along(GN_CHANNEL);

// A block's part of the filter.
constexpr point PART = {{TARGET_BOX.extent[GN_CHANNEL], TARGET_BOX.extent[GN_GROUP],
                         SOURCE_BOX.extent[GN_CHANNEL], Z.taps, Y.taps, X.taps}};
constexpr int ENTRIES = PART.at[0] * PART.at[1] * PART.at[2] * PART.at[3] * PART.at[4] * PART.at[5];
constexpr int SUMS_PITCH = W.threads + 1;

DEVICE point take_entry(uint32_t &number)
{
    point entry = {};
#pragma unroll
    for (int axis = GN_COLUMN; axis >= 0; axis--)
        entry.at[axis] = take(number, PART.at[axis]);
    return entry;
}

DEVICE void multiply(Sum (&sums)[SUMS], const Held *buffer, f32 unscale)
{
    uint32_t rest = threadIdx.x / WORKER;
    int channel = take(rest, SOURCE_SETS) * STEP_CHANNELS;
    int own_lane = take(rest, W.lanes);
    point chunk = take_chunk(rest);
    chunk.at[GN_CHANNEL] = channel;
    point set = along(GN_CHANNEL, take(rest, TARGET_SETS) * W.channels);
    set.at[GN_GROUP] = take(rest, TARGET_BOX.extent[GN_GROUP]);

#pragma unroll 1
    for (int team = own_lane; team < PATCHES / WORKER_PATCHES; team += W.lanes) {
        point corner = patch_corner(team * WORKER_PATCHES + read_patch()) + set;
        const Held *source = buffer + source_box::offset(source_point(corner)) + read_offset();
        const Held *target =
            settled(buffer + SOURCE_BOX.size + target_offset(target_box::offset(corner)));
        rows nest(unscale);
        repeat<W.depth>([&](auto i) {
            int plane = source_box::offset(along(GN_CHANNEL, i * SOURCE_SETS * STEP_CHANNELS));
            nest.multiply(
                sums + i * STEP_SUMS, source, chunk, plane, [&](int row, Factor *factors) {
                    read_target(factors, target + target_box::offset(
                                                      {{0, 0, 0, row / Y.patch, row % Y.patch}}));
                });
        });
    }
}

// Adds up an entry from all workers' sums, which lie in shared memory.
DEVICE Sum gather_entry(const Sum *all, const point &entry)
{
    uint32_t target_set = entry.at[GN_IMAGE];
    uint32_t depth = entry.at[GN_CHANNEL];
    uint32_t z = entry.at[GN_DEPTH];
    uint32_t y = entry.at[GN_ROW];
    int target_channel = take(target_set, W.channels);
    int source_channel = take(depth, STEP_CHANNELS);
    int source_set = take(depth, SOURCE_SETS);
    int row = take(z, Z.chunk) * Y.chunk + take(y, Y.chunk);
    uint32_t outer =
        ((entry.at[GN_GROUP] * TARGET_SETS + target_set) * chunks(Z) + z) * chunks(Y) + y;
    Sum total = 0;
    for (int column = 0; column < W.cell; column++) {
        sum_place place = find_sum(target_channel, source_channel, entry.at[GN_COLUMN], column);
        uint32_t x = place.step;
        int sum =
            int(depth) * STEP_SUMS + row * ROW_SUMS + take(x, RUN.chunk) * CELL_SUMS + place.sum;
        int worker = int(outer * chunks(RUN) + x) * W.lanes * SOURCE_SETS + source_set;
        for (int i = 0; i < W.lanes; i++)
            total += all[sum * SUMS_PITCH + (worker + i * SOURCE_SETS) * WORKER + place.thread];
    }
    return total;
}

#if PIECES > 1
// Gives the products' `unscale`, and raises what an entry of the filter must reach.
DEVICE f32 split_boxes(const gn_slide_launch &p, f32 &needed, bool (&dense)[2])
{
    survey_slots *slots = block_slots();
    const f32 *raw_target = landing(0) + RAW_SOURCE.size;
    survey_box<RAW_SOURCE>(landing(0), slots[0]);
    survey_box<RAW_TARGET>(raw_target, slots[1]);
    __syncthreads();
    const split_line source = judge_box<RAW_SOURCE>(p, slots[0], dense[0]);
    const split_line target = judge_box<RAW_TARGET>(p, slots[1], dense[1]);
    split_box<RAW_SOURCE, SOURCE_BOX>(landing(0), source.scale, held(0));
    split_box<RAW_TARGET, TARGET_BOX>(raw_target, target.scale, held(0) + SOURCE_BOX.size);
    __syncthreads();
    const f32 unscale = source.unscale * target.unscale;
    if (source.is_suspect | target.is_suspect)
        needed = fmaxf(needed, NEEDED * unscale);
    return needs_plain(source.flags | target.flags) ? __int_as_float(0x7fffffff) : unscale;
}
#endif

extern "C" __global__ void __launch_bounds__(W.threads, W.resident)
    correlate(GRID_CONSTANT gn_slide_launch p)
{
    uint32_t slice = blockIdx.x;
    const int key = take(slice, p.keys);
    const point step = step_corner(p, take(slice, p.steps));
    auto fetch = [&](int spot, int buffer) {
        point tile = tile_corner(p, key, spot);
        target_mover::load({p.target, tile}, landing(buffer) + RAW_SOURCE.size);
        source_mover::load(source_frame(p, tile, step), landing(buffer));
    };
    Sum sums[SUMS] = {};
    int buffer = 0;
    f32 unscale = 1;
#if PIECES > 1
    f32 needed = 0;
    bool dense[2] = {};
    clear_raw_boxes();
#endif
    if (!begin(p))
        return;

    // With two buffers, the first round only fetches.
    const int ahead = (W.buffers - 1) * p.slices;
#pragma unroll 1
    for (int spot = int(slice) - ahead; spot < p.spots; spot += p.slices) {
        finish_copies();
#if PIECES > 1
        if (spot >= 0)
            unscale = split_boxes(p, needed, dense);
#endif
        if (spot + ahead < p.spots)
            fetch(spot + ahead, buffer ^ (W.buffers - 1));
        if (W.buffers == 1)
            finish_copies();
        if (spot >= 0)
            multiply(sums, held(buffer), unscale);
        buffer ^= W.buffers - 1;
    }
#if PIECES > 1
    if (threadIdx.x == 0) {
        static_cast<gn_split_note *>(p.notes)[blockIdx.x] = {needed, dense[0] + 2 * dense[1]};
        *p.gate = {};
    }
#endif

    Sum *all = reinterpret_cast<Sum *>(block_memory());
    __syncthreads();
    repeat<SUMS>([&](auto i) { all[i * SUMS_PITCH + threadIdx.x] = sums[i]; });
    __syncthreads();
    Sum *part = static_cast<Sum *>(p.workspace) + int64_t(blockIdx.x) * ENTRIES;
    for (uint32_t index = threadIdx.x; index < ENTRIES; index += W.threads) {
        uint32_t rest = index;
        part[index] = gather_entry(all, take_entry(rest));
    }
}

// The zeros past the target's ends turn an Inf or NaN outside a window into NaN. So a part that is
// NaN is computed again by the definition, which stops at the first true one.
[[maybe_unused]] __device__ __noinline__ Sum plain_part(const gn_slide_launch &p, int slice,
                                                        point entry)
{
    constexpr int POSITIONS = PATCHES * Z.patch * Y.patch * X.patch;
    Sum sum = 0;
    for (int spot = slice; spot < p.spots && !isnan(sum); spot += p.slices) {
        point tile = tile_corner(p, 0, spot) + point{{0, entry.at[GN_GROUP], entry.at[GN_IMAGE]}};
#pragma unroll 1
        for (int position = 0; position < POSITIONS && !isnan(sum); position++) {
            point at = tile;
            uint32_t rest = position;
#pragma unroll
            for (int axis = GN_COLUMN; axis >= 0; axis--)
                if (axis != GN_CHANNEL && axis != GN_GROUP)
                    at.at[axis] += take(rest, TARGET_BOX.extent[axis]);

            Sum value = 0;
            if (contains(p.target, at) && read_source(p, at, entry, value))
                sum = multiply_add(value, widen(element(p.target, at)), sum);
        }
    }
    return sum;
}

// For one whole block.
DEVICE void tell_density(const gn_slide_launch &p)
{
    int dense = 0;
    for (int64_t i = threadIdx.x; i < p.keys.value * p.steps.value * p.slices; i += GN_CONV_THREADS)
        dense |= static_cast<const gn_split_note *>(p.notes)[i].dense;
    const bool source = __syncthreads_or(dense & 1);
    const bool target = __syncthreads_or(dense & 2);
    if (threadIdx.x == 0)
        p.gate->dense = source && target;
}

extern "C" __global__ void __launch_bounds__(GN_CONV_THREADS)
    combine(GRID_CONSTANT gn_slide_launch p)
{
    __shared__ Sum totals[PIECES][GN_CONV_THREADS]; // the second are what the sums must reach
    const uint32_t width = GN_CONV_THREADS / p.adders;
    const uint32_t position = blockIdx.x * width + threadIdx.x % width;
    const int64_t pitch = p.keys.value * p.steps.value * ENTRIES;
    const Sum *parts = static_cast<const Sum *>(p.workspace) + position;
    uint32_t rest = position;
    point entry = take_entry(rest);
    [[maybe_unused]] const auto *notes = static_cast<const gn_split_note *>(p.notes) + rest;
    point tile = tile_corner(p, take(rest, p.keys), 0);
    entry = entry + filter_point(tile, step_corner(p, rest));
    bool exists = position < pitch && contains(p.filter, entry);
    if (!begin(p))
        return;
    if (PIECES > 1 && blockIdx.x == 0)
        tell_density(p);

    Sum sums[PIECES] = {};
    Sum &sum = sums[0];
    const int first = exists ? int(threadIdx.x / width) : p.slices;
#pragma unroll 8
    for (int slice = first; slice < p.slices; slice += p.adders) {
        sum += parts[slice * pitch];
        if constexpr (PIECES > 1)
            sums[PIECES - 1] += notes[slice * p.keys.value * p.steps.value].needed;
    }
    if (PIECES == 1 && isnan(sum)) {
        sum = 0;
        for (int slice = first; slice < p.slices && !isnan(sum); slice += p.adders)
            sum += isnan(parts[slice * pitch]) ? plain_part(p, slice, entry) : parts[slice * pitch];
    }
    repeat<PIECES>([&](auto kind) { totals[kind][threadIdx.x] = sums[kind]; });
    __syncthreads();
    if (first != 0)
        return;
    for (int i = 1; i < p.adders; i++)
        repeat<PIECES>([&](auto kind) { sums[kind] += totals[kind][threadIdx.x + i * width]; });
    if (PIECES > 1 && !(fabs(sum) >= sums[PIECES - 1] * p.slice_share))
        p.gate->doubts = 1;
    sum *= Sum(p.alpha);
    if (p.beta != 0)
        sum += Sum(p.beta) * widen(element(p.filter, entry));
    element(p.filter, entry) = narrow<TYPE>(sum);
}
