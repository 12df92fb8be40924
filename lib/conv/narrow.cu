// The forward pass and the data gradient for groups with too few channels to fill a tile.
//
// A thread sums one position for IMAGES images and CHANNELS target channels, which share the index
// arithmetic, TAPS taps of the last axis at a time. Its neighbours take the next channels if
// p.lanes > 1, and otherwise the next positions. The L1 cache serves the overlap of their windows.
// compile-check: 50-999 TYPE=f32 INDEX=int32_t IMAGES=4 CHANNELS=1 TAPS=3
// compile-check: 50-999 TYPE=bf16 INDEX=int64_t IMAGES=1 CHANNELS=4 TAPS=8
#include "conv/common.cuh"

// A sum restarts after about this many terms and joins a total, which keeps its error small.
constexpr int RUN = 64;

struct window {
    const TYPE *source[IMAGES], *filter[CHANNELS];
    Sum part[IMAGES][CHANNELS], total[IMAGES][CHANNELS];
    int terms;

    DEVICE void restart()
    {
#pragma unroll
        for (int i = 0; i < IMAGES; i++)
#pragma unroll
            for (int j = 0; j < CHANNELS; j++) {
                total[i][j] += part[i][j];
                part[i][j] = 0;
            }
        terms = 0;
    }

    DEVICE void add(bool inside, Index source_offset, Index filter_offset)
    {
        Sum weight[CHANNELS];
#pragma unroll
        for (int j = 0; j < CHANNELS; j++)
            weight[j] = inside ? load_sum(filter[j], filter_offset) : 0;
#pragma unroll
        for (int i = 0; i < IMAGES; i++) {
            Sum value = inside ? load_sum(source[i], source_offset) : 0;
#pragma unroll
            for (int j = 0; j < CHANNELS; j++)
                part[i][j] = multiply_add(value, weight[j], part[i][j]);
        }
    }

    // The taps of the last axis, for every source channel. `start` is the source's index at tap 0.
    DEVICE void add_row(const gn_conv &conv, const sweep_axis &sweep, Index start,
                        Index source_offset, Index filter_offset)
    {
        Index source_step = sweep.tap_step * Index(conv.source.axis[GN_CONV_LAST]);
        Index filter_step = sweep.filter_step * Index(conv.filter.axis[GN_CONV_LAST]);
#pragma unroll 1
        for (Index tap = 0; tap < sweep.taps; tap += TAPS) {
            bool inside[TAPS];
#pragma unroll
            for (int i = 0; i < TAPS; i++)
                inside[i] = tap + i < sweep.taps && is_inside(start + (tap + i) * sweep.tap_step,
                                                              conv.axis[GN_CONV_LAST].source);
            Index from = source_offset + tap * source_step;
            Index weights = filter_offset + tap * filter_step;
#pragma unroll 1
            for (Index channel = 0; channel < Index(conv.source_channels); channel++) {
#pragma unroll
                for (int i = 0; i < TAPS; i++)
                    add(inside[i], from + i * source_step, weights + i * filter_step);
                from += Index(conv.source.channel);
                weights += Index(conv.filter.channel);
                terms += TAPS;
                if (terms >= RUN)
                    restart();
            }
        }
    }

    DEVICE void add_all(const gn_conv &conv, const sweep_axis *sweep, const Index *position)
    {
        Index start[GN_CONV_AXES];
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            start[axis] = sweep[axis].first + position[axis] * sweep[axis].step;
        sweep_axis last = sweep[GN_CONV_LAST];
#pragma unroll 1
        for (Index depth = 0; depth < sweep[0].taps; depth++) {
#pragma unroll 1
            for (Index row = 0; row < sweep[1].taps; row++) {
                Index at[] = {start[0] + depth * sweep[0].tap_step,
                              start[1] + row * sweep[1].tap_step, start[2]};
                Index tap[] = {sweep[0].filter_first + depth * sweep[0].filter_step,
                               sweep[1].filter_first + row * sweep[1].filter_step,
                               last.filter_first};
                if (is_inside(at[0], conv.axis[0].source) && is_inside(at[1], conv.axis[1].source))
                    add_row(conv, last, start[2], space_offset(at, conv.source),
                            space_offset(tap, conv.filter));
            }
        }
        restart();
    }
};

extern "C" __global__ void __launch_bounds__(GN_CONV_THREADS, CHANNELS <= 4 / TAPS ? 4 : 2)
    convolve(GRID_CONSTANT gn_conv_launch p)
{
    __shared__ sweep_axis sweep[GN_CONV_AXES];
    const gn_conv &conv = p.conv;
    Index item = Index(blockIdx.x);
    share_sweep(conv, take_digit(item, p.phases), sweep, [](int, const gn_sweep &) {});
    __syncthreads();

    item = item * GN_CONV_THREADS + Index(threadIdx.x);
    Index group = p.lanes > 1 ? take_digit(item, p.across) : 0;
    point position = take_point(item, p.count);
    if (p.lanes == 1)
        group = take_digit(position.rest, p.across);
    Index channel = take_digit(group, p.chunks) * CHANNELS;
    Index image = position.rest * IMAGES;
    point target = position;
    if (image >= conv.batch || !target_point(sweep, target))
        return;

    // Images and channels past the last repeat it, and are not stored.
    window sums = {};
#pragma unroll
    for (int i = 0; i < IMAGES; i++)
        sums.source[i] = static_cast<const TYPE *>(p.source) +
                         (group * Index(conv.source.group) +
                          min(image + i, Index(conv.batch - 1)) * Index(conv.source.outer));
#pragma unroll
    for (int j = 0; j < CHANNELS; j++)
        sums.filter[j] =
            static_cast<const TYPE *>(p.second) +
            (group * Index(conv.filter.group) +
             min(channel + j, Index(conv.target_channels - 1)) * Index(conv.filter.outer));
    sums.add_all(conv, sweep, position.at);

#pragma unroll
    for (int i = 0; i < IMAGES; i++)
#pragma unroll
        for (int j = 0; j < CHANNELS; j++)
            if (image + i < Index(conv.batch) && channel + j < Index(conv.target_channels))
                finish(p, place_of(conv, p.stored, group, image + i, channel + j, target.at),
                       sums.total[i][j]);
}
