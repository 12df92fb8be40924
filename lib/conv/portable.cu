// Convolution for any card, type and strides, as an implicit GEMM by plain multiply-adds.
//
// One factor is the patch matrix, which is read straight from the source: it has a line for each
// position and one for each entry, a source channel and tap. A block computes TILE_M x TILE_N sums
// of one group, phase and slice, and its columns are the target's channels:
//                         rows        sums over   other factor
//     OF_FILTER = 0       positions   entries     the filter
//     OF_FILTER = 1       entries     positions   the target
// Entries go by tap and then channel if LAST, and otherwise by channel and then tap. ALONG_K is
// the other factor's along_k.
// compile-check: 50-999 TYPE=f32 INDEX=int32_t OF_FILTER=0 TILE_M=128 TILE_N=64 LAST=0 ALONG_K=1
// compile-check: 50-999 TYPE=f64 INDEX=int64_t OF_FILTER=1 TILE_M=64 TILE_N=16 LAST=1 ALONG_K=0
#include "conv/common.cuh"
#include "kernel/fma_tile.cuh"

// What a block knows of its phase.
struct layout {
    sweep_axis sweep[GN_CONV_AXES];
    gn_divider taps[GN_CONV_AXES];

    // The point's `rest` is the source channel.
    DEVICE point entry(const gn_conv_launch &p, Index number) const
    {
        if (!LAST)
            return take_point(number, taps);
        Index channel = take_digit(number, p.across);
        point found = take_point(number, taps);
        found.rest = channel;
        return found;
    }
};

// A position's or an entry's share of the source's indices and offset.
struct patch_part {
    Index at[GN_CONV_AXES], offset;
};

struct patch_loader {
    static constexpr bool along_k = LAST != OF_FILTER;
    const gn_conv_launch &p;
    const layout &phase;
    const TYPE *source;
    Index first;

    DEVICE patch_part of_position(Index number) const
    {
        point position = take_point(number, p.count);
        patch_part part;
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            part.at[axis] = phase.sweep[axis].first + position.at[axis] * phase.sweep[axis].step;
        part.offset =
            position.rest * Index(p.conv.source.outer) + space_offset(part.at, p.conv.source);
        return part;
    }

    DEVICE patch_part of_entry(Index number) const
    {
        point entry = phase.entry(p, number);
        patch_part part;
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            part.at[axis] = entry.at[axis] * phase.sweep[axis].tap_step;
        part.offset =
            entry.rest * Index(p.conv.source.channel) + space_offset(part.at, p.conv.source);
        return part;
    }

    DEVICE patch_part line(int index) const
    {
        return OF_FILTER ? of_entry(first + index) : of_position(first + index);
    }

    DEVICE patch_part step(int64_t k) const
    {
        return OF_FILTER ? of_position(Index(k)) : of_entry(Index(k));
    }

    DEVICE Sum load(const patch_part &a, const patch_part &b) const
    {
        bool inside = true;
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            inside &= is_inside(a.at[axis] + b.at[axis], p.conv.axis[axis].source);
        return inside ? load_sum(source, a.offset + b.offset) : 0;
    }
};

struct other_loader {
    static constexpr bool along_k = ALONG_K;
    const gn_conv_launch &p;
    const layout &phase;
    const TYPE *tensor;
    Index first;

    DEVICE Index line(int index) const
    {
        return (first + index) * Index(OF_FILTER ? p.conv.target.channel : p.conv.filter.outer);
    }

    DEVICE Index step(int64_t k) const
    {
        if (OF_FILTER) {
            point position = take_point(Index(k), p.count);
            return position.rest * Index(p.conv.target.outer) +
                   space_offset(position.at, p.conv.target);
        }
        point entry = phase.entry(p, Index(k));
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            entry.at[axis] =
                phase.sweep[axis].filter_first + entry.at[axis] * phase.sweep[axis].filter_step;
        return entry.rest * Index(p.conv.filter.channel) + space_offset(entry.at, p.conv.filter);
    }

    DEVICE Sum load(Index a, Index b) const
    {
        return load_sum(tensor, a + b);
    }
};

struct row_place {
    place where;
    bool exists;
};

DEVICE row_place place_of_row(const gn_conv_launch &p, const layout &phase, Index group, Index row)
{
    if (OF_FILTER) {
        point entry = phase.entry(p, row);
        return {place_of(p.conv, p.stored, group, 0, entry.rest, entry.at), true};
    }
    point position = take_point(row, p.count);
    if (!target_point(phase.sweep, position))
        return {};
    return {place_of(p.conv, p.stored, group, position.rest, 0, position.at), true};
}

extern "C" __global__ void __launch_bounds__(GN_CONV_THREADS, TILE_N < 128 ? 2 : 1)
    convolve(GRID_CONSTANT gn_conv_launch p)
{
    static_assert(FMA_THREADS == GN_CONV_THREADS, "the tile loop fixes the block");
    __shared__ fma_tile<Sum, TILE_M, TILE_N> tile;
    __shared__ layout phase;
    __shared__ row_place places[TILE_M];
    const gn_conv &conv = p.conv;
    const Index origin[GN_CONV_AXES] = {};

    for (int64_t block = blockIdx.x; block < p.blocks; block += gridDim.x) {
        // Blocks that read the same patches come together: columns first, then phases.
        Index rest = Index(block);
        Index column = take_digit(rest, p.chunks) * TILE_N;
        Index phase_index = take_digit(rest, p.phases);
        __syncthreads();
        share_sweep(conv, phase_index, phase.sweep, [&](int axis, const gn_sweep &sweep) {
            phase.taps[axis] = gn_divider_of(sweep.taps);
        });
        __syncthreads();

        Index entries = Index(conv.source_channels) * phase.sweep[0].taps * phase.sweep[1].taps *
                        phase.sweep[2].taps;
        Index positions =
            Index(conv.batch * p.count[0].value * p.count[1].value * p.count[2].value);
        Index all_rows = OF_FILTER ? entries : positions;
        Index row_tiles = (all_rows + TILE_M - 1) / TILE_M;
        Index row = rest % row_tiles * TILE_M;
        Index group = rest / row_tiles % Index(conv.groups);
        Index slice = rest / row_tiles / Index(conv.groups);
        int rows = int(min(all_rows - row, Index(TILE_M)));
        int columns = int(min(Index(conv.target_channels) - column, Index(TILE_N)));
        if (int(threadIdx.x) < rows)
            places[threadIdx.x] = place_of_row(p, phase, group, row + Index(threadIdx.x));

        int64_t other_group = OF_FILTER ? conv.target.group : conv.filter.group;
        patch_loader patches{p, phase,
                             static_cast<const TYPE *>(p.source) + group * conv.source.group, row};
        other_loader other{p, phase, static_cast<const TYPE *>(p.second) + group * other_group,
                           column};
        int64_t begin = slice * p.slice_length;
        int64_t end = min(begin + p.slice_length, int64_t(OF_FILTER ? positions : entries));
        tile.run(patches, rows, other, columns, begin, end, [&](int i, int j, Sum sum) {
            Index channel = column + j;
            place in_row = place_of(conv, p.stored, 0, OF_FILTER ? channel : 0,
                                    OF_FILTER ? 0 : channel, origin);
            if (OF_FILTER || places[i].exists)
                store_sum(p, slice, places[i].where + in_row, sum);
        });
    }
}
