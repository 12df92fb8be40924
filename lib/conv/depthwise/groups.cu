// The forward pass and the data gradient for groups of a few to a few dozen channels.
//
// A block keeps the filter of its slab (slab.cuh) in shared memory and takes one tile after
// another. A warp sums ROWS positions for a unit of 16 target channels: lane 4g + q has every
// eighth position from g on, and channels 4q to 4q + 3.
//
// With USES_MMA, a unit multiplies a window of at least 16 source channels, and its filter is 0 for
// those of other groups. As that would carry a NaN across groups, sums that are not finite are done
// again with plain multiply-adds.
// compile-check: 80-999 TYPE=f16 INDEX=int32_t PASS=0 USES_MMA=1 SLAB=8 SOURCE_CHANNELS=4 SOURCE_ROOM=4 SOURCE_CHUNKS=1 SOURCE_LAST=1 TARGET_CHANNELS=4 TARGET_ROOM=4 TARGET_PACK=4 ROWS=64 FILTER_BY_SOURCE=1 TAPS_Z=1 STRIDE_Z=1 PHASE_Z=0 TAPS_Y=3 STRIDE_Y=1 PHASE_Y=0 TAPS_X=3 STRIDE_X=1 PHASE_X=0 DILATED=0 THREADS=128 BLOCKS=2 FUSED=0 TERMS=0 ACTIVATION=0
// compile-check: 50-999 TYPE=f64 INDEX=int64_t PASS=1 USES_MMA=0 SLAB=4 SOURCE_CHANNELS=3 SOURCE_ROOM=4 SOURCE_CHUNKS=0 SOURCE_LAST=0 TARGET_CHANNELS=3 TARGET_ROOM=4 TARGET_PACK=1 ROWS=32 FILTER_BY_SOURCE=0 TAPS_Z=1 STRIDE_Z=1 PHASE_Z=0 TAPS_Y=3 STRIDE_Y=2 PHASE_Y=1 TAPS_X=3 STRIDE_X=2 PHASE_X=1 DILATED=0 THREADS=128 BLOCKS=2 FUSED=1 TERMS=1 ACTIVATION=1
#include "conv/depthwise/slab.cuh"

constexpr int UNIT = 16, UNITS = SLAB * TARGET_ROOM / UNIT;
constexpr int LANE_ROWS = ROWS / 8;
constexpr int UNIT_SOURCES = (TARGET_ROOM < UNIT ? UNIT / TARGET_ROOM : 1) * SOURCE_ROOM;
constexpr int WINDOW = !USES_MMA ? SOURCE_ROOM : UNIT_SOURCES < 16 ? 16 : UNIT_SOURCES;
constexpr int FILTER_PITCH = pitch_of(TAPS * WINDOW);
constexpr int FILTER_BYTES = SLAB * TARGET_ROOM * FILTER_PITCH;

// A plain sum restarts after each row of taps and joins a total, which keeps its error small.
constexpr bool RESTARTS = SIZE == 4 && TAPS * SOURCE_CHANNELS > 200;

struct entry {
    position from;
    Index target, residual;
};

// The filter's line for a channel of a unit: the order in which the tensor cores take them.
constexpr int line_of(int channel)
{
    return channel % 4 / 2 * 8 + channel / 4 * 2 + channel % 2;
}

DEVICE void share_filter(const gn_strip_launch &p, Index first_group, char *filter)
{
    const gn_conv &conv = p.base.conv;
    constexpr uint32_t OF_GROUP = TARGET_CHANNELS * SOURCE_CHANNELS;
    uint32_t count = uint32_t(min(Index(conv.groups) - first_group, Index(SLAB))) * OF_GROUP;
#pragma unroll 1
    for (uint32_t index = threadIdx.x; index < count * TAPS_Z; index += THREADS) {
        uint32_t depth = index / OF_GROUP % TAPS_Z;
        uint32_t group = index / OF_GROUP / TAPS_Z;
        uint32_t source =
            FILTER_BY_SOURCE ? index % SOURCE_CHANNELS : index % OF_GROUP / TARGET_CHANNELS;
        uint32_t member =
            FILTER_BY_SOURCE ? index % OF_GROUP / SOURCE_CHANNELS : index % TARGET_CHANNELS;
        const TYPE *from = static_cast<const TYPE *>(p.base.second) +
                           (Index(depth) * Index(conv.filter.axis[0]) +
                            channel_offset(conv.filter, member, first_group + group, source));
        uint32_t place = group * TARGET_ROOM + member;
        TYPE *to = reinterpret_cast<TYPE *>(filter + (place / UNIT * UNIT + line_of(place % UNIT)) *
                                                         FILTER_PITCH) +
                   depth * TAPS_Y * TAPS_X * WINDOW + group * SOURCE_ROOM % WINDOW + source;
        constexpr int AT_ONCE = TAPS_Y * TAPS_X <= 25 ? TAPS_Y : 1;
#pragma unroll 1
        for (int row = 0; row < TAPS_Y; row += AT_ONCE) {
            TYPE taps[AT_ONCE * TAPS_X];
#pragma unroll
            for (int i = 0; i < AT_ONCE * TAPS_X; i++)
                taps[i] = from[(row + i / TAPS_X) * Index(conv.filter.axis[1]) +
                               i % TAPS_X * Index(conv.filter.axis[2])];
#pragma unroll
            for (int i = 0; i < AT_ONCE * TAPS_X; i++)
                to[(row * TAPS_X + i) * WINDOW] = taps[i];
        }
    }
}

DEVICE uint32_t warp_union(uint32_t bits)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_or_sync(~0U, bits);
#else
    for (int distance = 1; distance < GN_CONV_WARP; distance *= 2)
        bits |= shuffle_xor(bits, distance);
    return bits;
#endif
}

// Calls use(stored tap, bits, offset) for the taps in `wanted`, and end_row() after each row of
// them.
template <int UNROLLED, class Use, class End>
DEVICE void each_tap(const gn_strip_launch &p, uint32_t wanted, Use use, End end_row)
{
#pragma unroll 1
    for (int z = 0; z < TAPS_Z; z++) {
        if (TAPS_Z > 1 && !(wanted & tap_bit(GN_DEPTH, z)))
            continue;
#pragma unroll 1
        for (int y = 0; y < TAPS_Y; y++) {
            if (TAPS_Y > 1 && !(wanted & tap_bit(GN_ROWS, y)))
                continue;
            uint32_t bits = tap_bit(GN_DEPTH, z) | tap_bit(GN_ROWS, y);
            int offset = tap_offset(p, GN_DEPTH, z) + tap_offset(p, GN_ROWS, y);
#pragma unroll UNROLLED
            for (int x = 0; x < TAPS_X; x++)
                if (slide_of(GN_COLUMNS).up == 1 || wanted & tap_bit(GN_COLUMNS, x))
                    use(stored_tap((z * TAPS_Y + y) * TAPS_X + x), bits | tap_bit(GN_COLUMNS, x),
                        offset + tap_offset(p, GN_COLUMNS, x));
            end_row();
        }
    }
}

// A warp's positions and unit.
struct patch {
    const gn_strip_launch &p;
    const char *memory, *filter;
    const entry *entries;
    int unit, lane;
    Sum sums[LANE_ROWS][4];

    // The slab's group that has this channel of the unit.
    DEVICE int group_of(int channel) const
    {
        return int(uint32_t(unit * UNIT + channel) / TARGET_ROOM);
    }

    DEVICE void multiply_plainly()
    {
        position from[LANE_ROWS];
        uint32_t wanted = 0;
        Sum parts[LANE_ROWS][4] = {};
#pragma unroll
        for (int i = 0; i < LANE_ROWS; i++) {
            from[i] = entries[8 * i + lane / 4].from;
            wanted |= from[i].mask;
        }
        int first = group_of(lane % 4 * 4) * SOURCE_ROOM;
        const char *lines =
            filter + (unit * UNIT + line_of(lane % 4 * 4)) * FILTER_PITCH + first % WINDOW * SIZE;
        auto add_tap = [&](int tap, uint32_t bits, int offset) {
            const char *pixels[LANE_ROWS];
#pragma unroll
            for (int i = 0; i < LANE_ROWS; i++)
                pixels[i] = memory + (from[i].source(bits, offset) + first * SIZE);
            constexpr int UNROLLED = USES_MMA ? 1 : 4;
#pragma unroll UNROLLED
            for (int channel = 0; channel < SOURCE_CHANNELS; channel += 4) {
                quad weights[4];
#pragma unroll
                for (int j = 0; j < 4; j++)
                    weights[j] =
                        quad(lines + line_of(j) * FILTER_PITCH + (tap * WINDOW + channel) * SIZE);
#pragma unroll
                for (int i = 0; i < LANE_ROWS; i++) {
                    quad values(pixels[i] + channel * SIZE);
#pragma unroll
                    for (int k = 0; k < 16; k++)
                        parts[i][k % 4] = multiply_add(
                            values.value[k / 4], weights[k % 4].value[k / 4], parts[i][k % 4]);
                }
            }
        };
        auto each_sum = [&](auto use) {
#pragma unroll
            for (int i = 0; i < LANE_ROWS * 4; i++)
                use(sums[i / 4][i % 4], parts[i / 4][i % 4]);
        };
        each_sum([](Sum &sum, Sum &) { sum = 0; });
        each_tap<1>(p, warp_union(wanted), add_tap, [&] {
            if (RESTARTS)
                each_sum([](Sum &sum, Sum &part) { sum += part, part = 0; });
        });
        if (!RESTARTS)
            each_sum([](Sum &sum, Sum &part) { sum = part; });
    }

#if USES_MMA
    // Returns false if the sums may hold another group's NaN.
    DEVICE bool multiply_on_tensor_cores()
    {
        constexpr int TILES = ROWS / 16;
        position from[TILES];
        uint32_t wanted = 0;
        f32 parts[TILES][2][4] = {};
#pragma unroll
        for (int i = 0; i < TILES; i++) {
            from[i] = entries[16 * i + lane % 16].from;
            wanted |= from[i].mask;
        }
        uint32_t pixels = shared_address(memory) +
                          (group_of(0) * SOURCE_ROOM / WINDOW * WINDOW + lane / 16 * 8) * SIZE;
        uint32_t lines = shared_address(filter) +
                         (unit * UNIT + lane / 16 * 8 + lane % 8) * FILTER_PITCH +
                         lane / 8 % 2 * 16;
        auto add_tap = [&](int tap, uint32_t bits, int offset) {
#pragma unroll
            for (int channel = 0; channel < WINDOW; channel += 16) {
                uint32_t weights[4];
                uint32_t values[TILES][4];
                load_matrices(weights, lines + (tap * WINDOW + channel) * SIZE);
#pragma unroll
                for (int i = 0; i < TILES; i++)
                    load_matrices(values[i],
                                  pixels + from[i].source(bits, offset) + channel * SIZE);
#pragma unroll
                for (int i = 0; i < 2 * TILES; i++)
                    mma_f16<TYPE>(parts[i / 2][i % 2], values[i / 2], weights + i % 2 * 2);
            }
        };
        each_tap<TAPS_X <= 3 ? TAPS_X : 1>(p, warp_union(wanted), add_tap, [] {});

        // A zero of the filter that meets an Inf or NaN spoils every channel of its position.
        f32 probe = 0;
#pragma unroll
        for (int i = 0; i < LANE_ROWS; i++) {
#pragma unroll
            for (int j = 0; j < 4; j++)
                sums[i][j] = parts[i / 2][j / 2][i % 2 * 2 + j % 2];
            probe = multiply_add(sums[i][0], 0.0F, probe);
        }
        return WINDOW == SOURCE_ROOM || !__any_sync(~0U, isnan(probe));
    }
#endif

    DEVICE void store(Index first_group, const scaling &scale) const
    {
        const gn_conv &conv = p.base.conv;
        Index group = first_group + group_of(lane % 4 * 4);
        int member = int(uint32_t(unit * UNIT + lane % 4 * 4) % TARGET_ROOM);
        if (group >= Index(conv.groups) || member >= TARGET_CHANNELS)
            return;
        auto exists = [&](int j) {
            return TARGET_CHANNELS % 4 == 0 || member + j < TARGET_CHANNELS;
        };
        Sum bias[4];
#pragma unroll
        for (int j = 0; j < 4; j++)
            bias[j] = bias_of(p.base, exists(j), group, member + j);
        Index first = channel_offset(conv.target, 0, group, member);
        Index stride = TARGET_PACK > 1 ? 1 : Index(conv.target.channel);
#pragma unroll
        for (int i = 0; i < LANE_ROWS; i++) {
            entry own = entries[8 * i + lane / 4];
            if (!(own.from.mask & EXISTS))
                continue;
            TYPE *to = static_cast<TYPE *>(p.base.result) + (first + own.target);
            pack<TYPE, TARGET_PACK> packed;
#pragma unroll
            for (int j = 0; j < 4 && exists(j); j++) {
                packed.item[j % TARGET_PACK] = narrow<TYPE>(scale.finish(
                    p.base, sums[i][j], bias[j], first + own.target + j * stride,
                    own.residual + channel_offset(conv.residual, 0, group, member + j)));
                if (int start = j + 1 - TARGET_PACK; start % TARGET_PACK == 0)
                    *reinterpret_cast<decltype(packed) *>(
                        TARGET_PACK > 1 ? to + start : global_at(to, start, stride)) = packed;
            }
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    convolve(GRID_CONSTANT gn_strip_launch p)
{
    extern __shared__ chunk chunks[];
    const gn_conv &conv = p.base.conv;
    char *memory = reinterpret_cast<char *>(chunks);
    char *filter = memory + SOURCE_PITCH;
    entry *entries = reinterpret_cast<entry *>(memory + p.table_start);
    Index slice = Index(blockIdx.x);
    Index first_group = take_digit(slice, p.chunks) * SLAB;
    scaling scale(p.base);
    clear(memory, SOURCE_PITCH + FILTER_BYTES);
    follow_previous_kernel();

#pragma unroll 1
    for (int item = int(slice); item < p.items; item += p.tile_step) {
        tile at(p, item);
        __syncthreads();
        source_side::load(p, p.source_pixels, true, at.source, first_group, memory);
        if (item == slice)
            share_filter(p, first_group, filter);
#pragma unroll 1
        for (int index = int(threadIdx.x); index < p.positions; index += THREADS) {
            point target;
            position from = position_at(p, at, index, target);
            auto offset = [&](const gn_conv_strides &strides) {
                return target.rest * Index(strides.outer) + space_offset(target.at, strides);
            };
            entries[index] = {from, offset(conv.target), TERMS ? offset(conv.residual) : 0};
        }
        wait_for_copies();

#pragma unroll 1
        for (int task = int(threadIdx.x / GN_CONV_WARP); task < p.positions / ROWS * UNITS;
             task += WARPS) {
            patch own = {p,
                         memory,
                         filter,
                         entries + task / UNITS * ROWS,
                         task % UNITS,
                         int(threadIdx.x % GN_CONV_WARP),
                         {}};
#if USES_MMA
            if (!own.multiply_on_tensor_cores())
#endif
                own.multiply_plainly();
            own.store(first_group, scale);
        }
    }
}
