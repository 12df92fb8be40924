// Depthwise convolution with the channels first, through shared memory.
//
// A block takes a tile of the target: some groups, some images and a part of each plane. A unit is
// one of its target channels, or for the filter gradient one layer of such a channel. The p.lanes
// threads of a unit take turns at its strips. Rows of any length and alignment move as whole
// chunks, since the boxes keep the layout that they have in the tensors.
//
// TILED has a bit for each axis that has several tiles. Without STAGED, results go straight to the
// tensor. DENSE_FILTER says that the taps of a layer follow each other.
// compile-check: 50-999 TYPE=bf16 INDEX=int32_t PASS=0 MEMBERS=1 TILED=21 STAGED=1 SOURCE_RUNS=0 SOURCE_TEAM=128 TARGET_RUNS=16 TARGET_TEAM=8 DENSE_FILTER=1 ROWS=2 COLUMNS=2 LANE_CHANNELS=1 ALL_LAYERS=1 AHEAD=1 SOURCE_PACK=2 SOURCE_SKEW=1 TARGET_PACK=2 SOURCE_STEP=1 TARGET_STEP=1 DEPTH_FIRST=0 FLAT=1 ROW_BOUNDS=0,1,3,4,2 COLUMN_BOUNDS=0,1,3,4,2 TAPS_Z=1 STRIDE_Z=1 PHASE_Z=0 TAPS_Y=3 STRIDE_Y=1 PHASE_Y=0 TAPS_X=3 STRIDE_X=1 PHASE_X=0 DILATED=0 THREADS=128 BLOCKS=2 FUSED=1 TERMS=0 ACTIVATION=1
// compile-check: 80-999 TYPE=f32 INDEX=int64_t PASS=2 MEMBERS=2 TILED=17 STAGED=1 SOURCE_RUNS=1 SOURCE_TEAM=32 TARGET_RUNS=1 TARGET_TEAM=32 DENSE_FILTER=1 ROWS=2 COLUMNS=2 LANE_CHANNELS=1 ALL_LAYERS=1 AHEAD=1 SOURCE_PACK=1 SOURCE_SKEW=0 TARGET_PACK=1 SOURCE_STEP=2 TARGET_STEP=2 DEPTH_FIRST=0 FLAT=1 ROW_BOUNDS=0,1,2,4,1 COLUMN_BOUNDS=0,1,2,4,1 TAPS_Z=1 STRIDE_Z=1 PHASE_Z=0 TAPS_Y=3 STRIDE_Y=1 PHASE_Y=0 TAPS_X=3 STRIDE_X=1 PHASE_X=0 DILATED=1 THREADS=128 BLOCKS=2
#include "conv/depthwise/box.cuh"
#include "conv/depthwise/unrolled.cuh"

constexpr int SOURCE_PLANES = ALL_LAYERS / TAPS_Z;

struct tile {
    int target[GN_PLANE_BOX_AXES], source[GN_PLANE_BOX_AXES]; // the first of each

    DEVICE tile(const gn_strip_launch &p, Index number, int first_group)
    {
#pragma unroll
        for (int axis = GN_COLUMNS + 1; axis > GN_IMAGES; axis--) {
            target[axis] =
                TILED >> axis & 1 ? int(take_digit(number, p.tiles[axis])) * p.tile[axis] : 0;
            source[axis] = source_from(p, axis - 1, target[axis]);
        }
        source[GN_COLUMNS + 1] -= SOURCE_SKEW;
        if (PASS != GN_CONV_FILTER_GRAD && TILED >> GN_PLANES & 1)
            first_group = int(take_digit(number, p.tiles[GN_PLANES])) * p.tile[GN_PLANES];
        target[GN_PLANES] = first_group * MEMBERS;
        source[GN_PLANES] = first_group * SOURCE_PLANES;
        target[GN_IMAGES] = source[GN_IMAGES] = int(number) * p.tile[GN_IMAGES];
    }

    // Calls use(image, strip) for those of a unit's strips that are this lane's and exist.
    template <class Use> DEVICE void each_strip(const gn_strip_launch &p, int lane, Use use) const
    {
#pragma unroll 1
        for (int index = lane; index < p.positions; index += int(p.lanes.value)) {
            Index image = index;
            strip own(p, image, target + 1);
            image += target[GN_IMAGES];
            if (own.rows > 0 && image < Index(p.base.conv.batch))
                use(int(image), own);
        }
    }
};

struct unit {
    static constexpr int LAYERS_APART = PASS == GN_CONV_FILTER_GRAD ? ALL_LAYERS : 1;
    int group, member, layer;
    bool exists;

    DEVICE unit(const gn_strip_launch &p, uint32_t index, int first_group)
        : group(first_group + int(index / LAYERS_APART / MEMBERS)),
          member(int(index / LAYERS_APART % MEMBERS)), layer(int(index % LAYERS_APART)),
          exists(group < min(first_group + p.tile[GN_PLANES], int(p.base.conv.groups)))
    {
    }
};

using source_box = box<const TYPE, SOURCE_RUNS, SOURCE_TEAM>;

#if PASS == 2
// Adds up the sums of each unit's lanes in a fixed order, and stores them. A team of neighbouring
// threads takes each entry of the filter.
DEVICE void store_units(const gn_strip_launch &p, const plane_filter &sums, int first_group,
                        Index slice, Sum *table)
{
    constexpr int PITCH = THREADS + 1;
#pragma unroll
    for (int tap = 0; tap < PLANE_TAPS; tap++)
        table[tap * PITCH + threadIdx.x] = sums[0][tap / TAPS_X][tap % TAPS_X];
    __syncthreads();

    int lanes = int(p.lanes.value);
    int entries = p.tile[GN_PLANES] * MEMBERS * ALL_LAYERS * PLANE_TAPS;
    int team = lanes >= 32 ? 8 : 1;
#pragma unroll 1
    for (int first = 0; first < entries; first += THREADS / team) {
        uint32_t entry = first + threadIdx.x / team;
        uint32_t tap = entry % PLANE_TAPS;
        unit own(p, entry / PLANE_TAPS, first_group);
        const Sum *parts = table + tap * PITCH + entry / PLANE_TAPS * lanes;
        Sum total = 0;
#pragma unroll 4
        for (int lane = int(threadIdx.x) & (team - 1); lane < (own.exists ? lanes : 0);
             lane += team)
            total += parts[lane];
        for (int distance = 1; distance < team; distance *= 2)
            total += shuffle_xor(total, distance);
        Index at[] = {own.layer % TAPS_Z, Index(tap / TAPS_X), Index(tap % TAPS_X)};
        if (own.exists && (threadIdx.x & (team - 1)) == 0)
            store_sum(
                p.base, slice,
                place_of(p.base.conv, p.base.stored, own.group, own.member, own.layer / TAPS_Z, at),
                total);
    }
}

DEVICE void run(const gn_strip_launch &p, TYPE *memory)
{
    const gn_conv &conv = p.base.conv;
    Index slice = Index(blockIdx.x);
    int first_group = int(take_digit(slice, p.tiles[GN_PLANES])) * p.tile[GN_PLANES];
    Index index = Index(threadIdx.x);
    int lane = int(take_digit(index, p.lanes));
    unit own(p, uint32_t(index), first_group);
    plane_filter sums = {};
    follow_previous_kernel();

    int end = min(p.items, int(slice + 1) * p.rounds);
#pragma unroll 1
    for (int item = int(slice) * p.rounds; item < end; item++) {
        tile at(p, item, first_group);
        source_box from(p.source_box, static_cast<const TYPE *>(p.base.source), conv.source,
                        at.source, false, memory);
        from.load();
        box<const TYPE, TARGET_RUNS, TARGET_TEAM> to(p.target_box,
                                                     static_cast<const TYPE *>(p.base.second),
                                                     conv.target, at.target, false, memory);
        to.load();
        wait_for_copies();
        if (own.exists)
            at.each_strip(p, lane, [&](int image, const strip &part) {
                correlate_strip(p, part, from.plane(image, own.group * SOURCE_PLANES),
                                to.plane(image, own.group * MEMBERS + own.member), own.layer, sums);
            });
        __syncthreads();
    }
    store_units(p, sums, first_group, slice, reinterpret_cast<Sum *>(memory));
}
#else
DEVICE void load_filter(const gn_strip_launch &p, const unit &own, uint32_t layer, plane_filter &to)
{
    const gn_conv_strides &strides = p.base.conv.filter;
    const TYPE *taps =
        static_cast<const TYPE *>(p.base.second) +
        (channel_offset(strides, own.member, own.group, Index(layer / TAPS_Z)) +
         stored_tap(int(layer % TAPS_Z) * PLANE_TAPS) / PLANE_TAPS * Index(strides.axis[GN_DEPTH]));
#pragma unroll
    for (int tap = 0; tap < PLANE_TAPS; tap++) {
        int stored = stored_tap(tap) % PLANE_TAPS;
        Index offset = DENSE_FILTER ? stored
                                    : stored / TAPS_X * Index(strides.axis[GN_ROWS]) +
                                          stored % TAPS_X * Index(strides.axis[GN_COLUMNS]);
        to[0][tap / TAPS_X][tap % TAPS_X] = widen(taps[offset]);
    }
}

DEVICE void run(const gn_strip_launch &p, TYPE *memory)
{
    const gn_conv &conv = p.base.conv;
    TYPE *result = static_cast<TYPE *>(p.base.result);
    tile at(p, Index(blockIdx.x), 0);
    source_box from(p.source_box, static_cast<const TYPE *>(p.base.source), conv.source, at.source,
                    false, memory);
    follow_previous_kernel();
    from.load();

    box<TYPE, TARGET_RUNS, TARGET_TEAM> to(p.target_box, result, conv.target, at.target, true,
                                           memory);
    Index index = Index(threadIdx.x);
    int lane = int(take_digit(index, p.lanes));
    unit own(p, uint32_t(index), at.source[GN_PLANES] / SOURCE_PLANES);
    plane_filter filter;
    if (ALL_LAYERS == 1 && own.exists)
        load_filter(p, own, 0, filter);
    auto filter_of = [&](int layer) -> const plane_filter & {
        if (ALL_LAYERS > 1)
            load_filter(p, own, layer, filter);
        return filter;
    };
    wait_for_copies();
    if (own.exists)
        at.each_strip(p, lane, [&](int image, const strip &part) {
            gather_strip(p, part, from.plane(image, own.group * SOURCE_PLANES),
                         STAGED ? to.plane(image, own.group * MEMBERS + own.member)
                                : window_of(result, conv.target, image, own.group, own.member),
                         epilogue(p, part, image, own.group, own.member), filter_of);
        });
    if (STAGED) {
        __syncthreads();
        to.store();
    }
}
#endif

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    convolve(GRID_CONSTANT gn_strip_launch p)
{
    extern __shared__ chunk memory[];
    run(p, reinterpret_cast<TYPE *>(memory));
}
