// The forward pass and the data gradient, for few channels or large filters: see design.h.
//
// A block of `convolve` takes every gridDim.x-th tile, and with two buffers copies the next step
// while it multiplies this one. Shared memory holds the buffers and then the weights. Threads store
// their own sums, but for 16-bit ones from tensor cores: those pass through the buffer, which puts
// them in the order of the target's layout.

// clang-format off
// compile-check: 80-999 TYPE=bf16 TENSOR_CORES=1 PIECES=1 AXES=1,1,1,0,1,1,1,2,1,1,0,3,3,2,2,1,1,0,3,3,2,1,0,1,0,1,1,1 WORK=32,4,10,2,136,4,2,0,1,1,0,584,584,24,2,8,0,1 SOURCE=1,1,8,1,2,8,128,136,136,128,64,8,8,1,0,1,0,136,8,1,1,8,1,0,0,1,1,8,1,1,1,2,8,1,4,2,1 TARGET=1,1,4,1,2,14,112,120,120,112,56,4,4,2,0,2,0,120,8,1,1,3,1,0,0,1,1,4,1,1,1,2,1,1,4,2,1 EPILOGUE=31 ACTIVATION=1
// compile-check: 50-999 TYPE=f64 TENSOR_CORES=0 PIECES=1 AXES=1,1,1,0,1,1,1,2,1,1,0,3,3,2,2,1,1,0,3,3,2,2,1,1,0,3,3,2 WORK=32,3,10,2,466,1,1,0,1,1,0,98,196,0,0,0,0,0 SOURCE=1,1,8,1,4,4,58,466,58,58,4,1,1,1,14,1,0,466,1,1,1,8,1,0,0,1,1,1,1,1,1,5,1,1,2,2,0 TARGET=1,1,2,1,6,6,56,118,58,56,6,1,1,2,10,2,0,118,2,1,1,0,1,0,0,1,1,1,1,1,2,5,2,1,2,1,0 EPILOGUE=31 ACTIVATION=1
// compile-check: 80-999 TYPE=f32 TENSOR_CORES=1 PIECES=2 AXES=1,1,1,0,1,1,1,1,1,1,0,1,1,1,1,1,1,0,130,130,8,1,0,1,0,9,3,1 WORK=32,2,30,2,160,1,8,0,1,1,0,312,624,152,2,2,0,1 SOURCE=1,1,1,1,1,152,152,156,156,152,152,1,1,1,0,1,0,156,8,1,1,1,1,1,0,1,1,1,1,1,1,5,1,1,5,32,0 TARGET=1,1,1,1,1,16,16,24,24,16,16,1,1,1,0,8,0,24,8,1,1,1,1,1,0,1,1,1,1,1,2,5,2,1,5,8,0 SOURCE_PIECES=1,1,1,1,1,152,152,152,152,152,152,1,1,1,0,8,0,152,8 TARGET_PIECES=1,1,1,1,1,16,16,24,24,16,16,1,1,1,0,8,0,24,8 EPILOGUE=31 ACTIVATION=1
// clang-format on

constexpr bool OF_FILTER = false;

#include "conv/thin/weights.cuh"

DEVICE Weight *weights_at(int index)
{
    return reinterpret_cast<Weight *>(buffer_at(W.buffers)) + (W.streams ? index * W.weights : 0);
}

DEVICE void fetch(const gn_slide_launch &p, uint32_t tile, int step, int buffer, bool first)
{
    const int key = take(tile, p.keys);
    constexpr int VECTOR = 16 / sizeof(Weight);
    const Weight *weights =
        static_cast<const Weight *>(p.workspace) + (key * int(p.steps.value) + step) * W.weights;
    if (first || W.streams)
        for (int i = int(threadIdx.x) * VECTOR; i < W.weights; i += W.threads * VECTOR)
            start_copy<16>(weights_at(buffer) + i, weights + i, true);
    source_mover::load(source_frame(p, tile_corner(p, key, tile), step_corner(p, step)),
                       landing(buffer));
}

#if PIECES > 1
// What the guard knows of a tile's boxes.
struct tile_guard {
    f32 largest_unscale = 0;
    uint32_t integers = 0, is_suspect = 0; // the flags of the boxes that hold only integers

    // Gives the box's `unscale`, or false if any thread `abandons` the call.
    DEVICE bool split(const gn_slide_launch &p, bool abandons, bool &has_told, f32 &unscale)
    {
        survey_slots &slots = block_slots()[0];
        survey_box<RAW_SOURCE>(landing(0), slots);
        if (__syncthreads_or(abandons))
            return false;
        bool dense = false;
        const split_line line = judge_box<RAW_SOURCE>(p, slots, dense);
        if (dense && !has_told && threadIdx.x == 0)
            p.gate->dense = 1;
        has_told |= dense;
        split_box<RAW_SOURCE, SOURCE_BOX>(landing(0), line.scale, held(0));
        __syncthreads();
        unscale = line.unscale;
        largest_unscale = fmaxf(largest_unscale, unscale);
        integers |= line.flags & (LINE_FRACTION | LINE_ZERO) ? 0 : line.flags | LINE_INTEGER;
        is_suspect |= line.is_suspect;
        return true;
    }

    // Takes the weights' scale off the sums, and judges them.
    DEVICE void finish(const worker &self, Sum (&sums)[SUMS], const Frame &tile) const
    {
        auto line_at = [&](int sum) {
            const point channel = self.channel_of(tile, sum);
            return line_of(self.p, channel.at[GN_GROUP], channel.at[GN_CHANNEL]);
        };
        uint32_t any_suspect = is_suspect;
        uint32_t all_flags = ~0U;
#pragma unroll
        for (int i = 0; i < CELL_SUMS; i++) {
            const split_line line = line_at(i);
            any_suspect |= line.is_suspect;
            all_flags &= line.flags;
#pragma unroll
            for (int cell = 0; cell < SUMS; cell += CELL_SUMS)
                sums[cell + i] *= line.unscale;
        }
        if (__builtin_expect(!any_suspect && (!integers || all_flags & LINE_FRACTION), 1))
            return;

        bool doubts = false;
#pragma unroll
        for (int i = 0; i < CELL_SUMS; i++) {
            const split_line line = line_at(i);
            f32 needed = is_suspect | line.is_suspect ? NEEDED * largest_unscale * line.unscale : 0;
            doubts |= integers && needs_plain(integers | line.flags);
#pragma unroll
            for (int sum = i; sum < SUMS; sum += CELL_SUMS)
                doubts |= !(fabsf(sums[sum]) >= needed) &&
                          self.patch_of(tile, sum).has(worker::in_patch(sum));
        }
        if (doubts)
            self.p.gate->doubts = 1;
    }
};
#endif

extern "C" __global__ void __launch_bounds__(W.threads, W.resident)
    convolve(GRID_CONSTANT gn_slide_launch p)
{
    const worker self(p);
    const uint32_t tiles = uint32_t(p.keys.value) * p.spots;
    const int steps = W.streams ? int(p.steps.value) : 1;
    int buffer = 0;
#if PIECES > 1
    int doubts = 0;        // the gate's, as they were a step ago
    bool has_told = false; // of a dense box
    clear_raw_boxes();
#endif
    if (!begin(p))
        return;
    if (W.buffers > 1)
        fetch(p, blockIdx.x, 0, 0, true);

    for (uint32_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        Sum totals[SUMS] = {};
        Sum sums[SUMS] = {};
        int unflushed = 0;
        f32 unscale = 1;
#if PIECES > 1
        tile_guard guard;
#endif
#pragma unroll 1
        for (int step = 0; step < steps; step++) {
            if (W.buffers == 1) {
                __syncthreads();
                fetch(p, tile, step, 0, tile == blockIdx.x);
            }
            finish_copies();
#if PIECES > 1
            if (!guard.split(p, doubts != 0, has_told, unscale))
                return;
            doubts = *static_cast<volatile int *>(&p.gate->doubts);
#endif
            bool last = step + 1 == steps;
            if (W.buffers > 1 && (!last || tile + gridDim.x < tiles))
                fetch(p, last ? tile + gridDim.x : tile, last ? 0 : step + 1, buffer ^ 1, false);
            self.multiply(totals, sums, unflushed, held(buffer), weights_at(buffer), unscale);
            buffer ^= W.buffers - 1;
        }
#pragma unroll
        for (int i = 0; i < SUMS && W.flush > 0; i++)
            sums[i] += totals[i];

        uint32_t spot = tile;
        const int key = take(spot, p.keys);
        Frame target(p.target, tile_corner(p, key, spot));
#if PIECES > 1
        guard.finish(self, sums, target);
#else
        if (W.padded)
            self.repair(sums, target);
#endif
        self.apply_epilogue(sums, target);
        self.store(sums, target, buffer_at(buffer ^ (W.buffers - 1)));
    }
}
