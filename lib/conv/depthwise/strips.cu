// Depthwise convolution straight from global memory, for any strides.
//
// A block takes p.lanes packs of LANE_CHANNELS target channels. Neighbouring threads take those
// packs, and then the next strips. The L1 cache serves the overlap of their windows. A strip has
// ROWS rows, or with 0 is a walk of any length.
// compile-check: 50-999 TYPE=f16 INDEX=int32_t PASS=0 LAYERS=1 SKIPS=1 DENSE_FILTER=1 TABLE_LOADS=4 ROWS=0 COLUMNS=2 LANE_CHANNELS=2 ALL_LAYERS=1 AHEAD=2 SOURCE_PACK=1 SOURCE_SKEW=0 TARGET_PACK=1 SOURCE_STEP=64 TARGET_STEP=64 DEPTH_FIRST=1 FLAT=1 COLUMN_BOUNDS=0,1,3,4,2 TAPS_Z=1 STRIDE_Z=1 PHASE_Z=0 TAPS_Y=3 STRIDE_Y=1 PHASE_Y=0 TAPS_X=3 STRIDE_X=1 PHASE_X=0 DILATED=0 THREADS=128 BLOCKS=2 FUSED=1 TERMS=0 ACTIVATION=1
// compile-check: 50-999 TYPE=f32 INDEX=int32_t PASS=2 LAYERS=1 EVEN_ROWS=0 ROWS=0 COLUMNS=2 LANE_CHANNELS=1 ALL_LAYERS=1 AHEAD=1 SOURCE_PACK=1 SOURCE_SKEW=0 TARGET_PACK=1 SOURCE_STEP=0 TARGET_STEP=0 DEPTH_FIRST=1 FLAT=1 COLUMN_BOUNDS=0,1,2,4,1 TAPS_Z=1 STRIDE_Z=1 PHASE_Z=0 TAPS_Y=3 STRIDE_Y=1 PHASE_Y=0 TAPS_X=3 STRIDE_X=1 PHASE_X=0 DILATED=0 THREADS=128 BLOCKS=2
// compile-check: 50-999 TYPE=f64 INDEX=int64_t PASS=1 LAYERS=1 SKIPS=0 DENSE_FILTER=0 TABLE_LOADS=1 ROWS=2 COLUMNS=2 LANE_CHANNELS=1 ALL_LAYERS=3 AHEAD=2 SOURCE_PACK=1 SOURCE_SKEW=0 TARGET_PACK=1 SOURCE_STEP=0 TARGET_STEP=0 DEPTH_FIRST=1 FLAT=0 ROW_BOUNDS=0,0,1,2,1 COLUMN_BOUNDS=0,0,1,2,2 TAPS_Z=3 STRIDE_Z=2 PHASE_Z=1 TAPS_Y=3 STRIDE_Y=2 PHASE_Y=1 TAPS_X=3 STRIDE_X=2 PHASE_X=1 DILATED=0 THREADS=128 BLOCKS=2 FUSED=0 TERMS=1 ACTIVATION=0
#include "conv/depthwise/table.cuh"
#if ROWS
#include "conv/depthwise/unrolled.cuh"
#elif PASS == 2
#include "conv/depthwise/correlate.cuh"
#else
#include "conv/depthwise/gather.cuh"
#endif

// A thread's channels, and its strips: every `slots`-th of its slice.
struct worker {
    int lane, first_layer = 0;
    Index slot = Index(threadIdx.x), slots = THREADS, slice = Index(blockIdx.x);
    Index first_channel, group, member;
    bool has_channel;

    DEVICE explicit worker(const gn_strip_launch &p)
    {
        take_digit(slots, p.lanes);
        lane = int(take_digit(slot, p.lanes));
        if (PASS == GN_CONV_FILTER_GRAD)
            first_layer = int(take_digit(slice, p.parts)) * LAYERS;
        first_channel = take_digit(slice, p.chunks) * Index(p.lanes.value) * LANE_CHANNELS;
        group = first_channel + Index(lane) * LANE_CHANNELS;
        member = take_digit(group, p.members);
        has_channel = slot < slots && group < Index(p.base.conv.groups);
    }

    DEVICE window<const TYPE> source(const gn_strip_launch &p, Index image) const
    {
        return window_of(static_cast<const TYPE *>(p.base.source), p.base.conv.source, image, group,
                         0);
    }

    template <class T>
    DEVICE window<T> target(const gn_strip_launch &p, T *tensor, Index image) const
    {
        return window_of(tensor, p.base.conv.target, image, group, member);
    }

    // Calls use(image, strip).
    template <class Use> DEVICE void each_strip(const gn_strip_launch &p, Use use) const
    {
        const int corner[GN_CONV_AXES] = {};
        Index end = has_channel ? min(Index(p.items), (slice + 1) * slots * p.rounds) : 0;
#pragma unroll 1
        for (Index item = slice * slots * p.rounds + slot; item < end; item += slots) {
            Index image = item;
            strip part(p, image, corner);
            if (part.rows > 0)
                use(image, part);
        }
    }
};

#if PASS == 2
DEVICE void run(const gn_strip_launch &p, const worker &own, Sum *table)
{
    plane_filter sums[LAYERS] = {};
    own.each_strip(p, [&](Index image, const strip &part) {
        auto gradient = own.target(p, static_cast<const TYPE *>(p.base.second), image);
#if ROWS
        correlate_strip(p, part, own.source(p, image), gradient, own.first_layer, sums[0]);
#else
        correlate_walk(p, part, own.source(p, image), gradient, own.first_layer, sums);
#endif
    });
    store_sums(p, sums, int(p.lanes.value), own.first_channel, own.first_layer, own.slice, table);
}
#else
DEVICE void run(const gn_strip_launch &p, const worker &own, Sum *table)
{
    TYPE *result = static_cast<TYPE *>(p.base.result);
    auto share = [&] {
        share_filters(p, own.first_channel, int(p.lanes.value) * LANE_CHANNELS, table);
        __syncthreads();
        return table + own.lane * TABLE_PITCH;
    };
#if ROWS
    const Sum *taps = share();
    plane_filter filter;
    own.each_strip(p, [&](Index image, const strip &part) {
        gather_strip(p, part, own.source(p, image), own.target(p, result, image),
                     epilogue(p, part, image, own.group, own.member),
                     [&](int layer) -> const plane_filter & {
                         read_filter(taps, layer, filter);
                         return filter;
                     });
    });
#else
    const int corner[GN_CONV_AXES] = {};
    Index image = own.slice * own.slots + own.slot;
    strip part(p, image, corner);
    if (!own.has_channel || image >= Index(p.base.conv.batch))
        part.rows = 0;
    gather_walk(p, part, own.source(p, image), own.target(p, result, image),
                epilogue(p, part, image, own.group, own.member), share);
#endif
}
#endif

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    convolve(GRID_CONSTANT gn_strip_launch p)
{
    extern __shared__ Sum table[];
    worker own(p);
    follow_previous_kernel();
    run(p, own, table);
}
