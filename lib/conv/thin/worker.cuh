// One worker's share of a forward pass or a data gradient: its sums, their epilogue and their
// store.
#pragma once

#include "conv/thin/nest.cuh"
#include "kernel/activation.cuh"

using Frame = frame<RAW_TARGET>;

constexpr int SUMS = PATCH_ROWS * RUN.patch * CELL_SUMS;
constexpr int CHANNEL_SETS = patches_along(GN_CHANNEL);
constexpr int SOURCE_STEPS = SOURCE_BOX.extent[GN_CHANNEL] / STEP_CHANNELS;
constexpr int PLANE_WEIGHTS = Z.taps * Y.taps * ROW_WEIGHTS;

// A zero that pads the filter turns an Inf or NaN outside a window into NaN. So each NaN is
// computed again by the definition, which stops at the first true one.
__device__ __noinline__ Sum plain_sum(const gn_slide_launch &p, point target)
{
    const int *length = p.filter.length;
    Sum sum = 0;
    point entry = filter_point(target, {});
    for (int *at = entry.at; at[GN_CHANNEL] < length[GN_CHANNEL] && !isnan(sum);) {
        Sum value = 0;
        if (read_source(p, target, entry, value))
            sum = multiply_add(value, widen(element(p.filter, entry)), sum);
        bool carries = true;
#pragma unroll
        for (int axis = GN_COLUMN; axis >= GN_CHANNEL; axis--) {
            at[axis] += carries;
            carries = axis > GN_CHANNEL && at[axis] == length[axis];
            at[axis] = carries ? 0 : at[axis];
        }
    }
    return sum;
}

struct worker {
    static constexpr int TEAMS = (PATCHES + WORKER_PATCHES - 1) / WORKER_PATCHES;

    const gn_slide_launch &p;
    point set = {}; // the first channel and the group
    int first_patch;
    bool active;

    DEVICE explicit worker(const gn_slide_launch &parameters) : p(parameters)
    {
        uint32_t rest = threadIdx.x / WORKER;
        bool across_channels = !TENSOR_CORES && TARGET_BOX.channels_last;
        first_patch = across_channels ? 0 : take(rest, TEAMS) * WORKER_PATCHES;
        set.at[GN_CHANNEL] = take(rest, CHANNEL_SETS) * W.channels;
        set.at[GN_GROUP] = take(rest, TARGET_BOX.extent[GN_GROUP]);
        first_patch += across_channels ? take(rest, TEAMS) : 0;
        active =
            rest == 0 || W.threads == TEAMS * CHANNEL_SETS * TARGET_BOX.extent[GN_GROUP] * WORKER;
    }

    DEVICE void multiply(Sum (&totals)[SUMS], Sum (&sums)[SUMS], int &unflushed, const Held *buffer,
                         const Weight *weights, f32 unscale) const
    {
        point corner = patch_corner(first_patch + read_patch()) + set;
        const Held *patch = buffer + source_box::offset(source_point(corner)) + read_offset();
        weights +=
            (set.at[GN_GROUP] * CHANNEL_SETS + set.at[GN_CHANNEL] / W.channels) * W.weight_pitch;
#pragma unroll 1
        for (uint32_t index = 0; index < SOURCE_STEPS * CHUNKS; index++) {
            uint32_t rest = index;
            point chunk = take_chunk(rest);
            chunk.at[GN_CHANNEL] = int(rest) * STEP_CHANNELS;
            rest = index;
            const Weight *first = weights + take(rest, chunks(RUN)) * CHUNK_WEIGHTS;
            first += take(rest, chunks(Y)) * Y.chunk * ROW_WEIGHTS;
            first += take(rest, chunks(Z)) * Z.chunk * Y.taps * ROW_WEIGHTS;
            first += rest * (STEP_CHANNELS / SOURCE_BOX.interleave) * PLANE_WEIGHTS;
            rows(unscale).multiply(sums, patch, chunk, 0, [&](int row, Factor *factors) {
                read_weights(factors, first,
                             (row / Y.chunk * Y.taps + row % Y.chunk) * ROW_WEIGHTS);
            });
            if (W.flush > 0 && ++unflushed == W.flush) {
                unflushed = 0;
#pragma unroll
                for (int i = 0; i < SUMS; i++) {
                    totals[i] += sums[i];
                    sums[i] = 0;
                }
            }
        }
    }

    // A sum's place in its patch, and the patch's in the tile.
    static DEVICE point in_patch(uint32_t sum)
    {
        point at = cell_point(take(sum, CELL_SUMS));
        at.at[GN_COLUMN] += take(sum, RUN.patch) * W.cell;
        at.at[GN_ROW] = take(sum, Y.patch);
        at.at[GN_DEPTH] = int(sum);
        return at;
    }

    DEVICE point corner_of(int sum) const
    {
        return patch_corner(first_patch + own_patch(sum)) + set;
    }

    template <class Tile> DEVICE Tile patch_of(const Tile &tile, int sum) const
    {
        return tile.moved(corner_of(sum) + own_point());
    }

    // A sum's group and channel, or the last that exist.
    DEVICE point channel_of(const Frame &tile, int sum) const
    {
        point at = tile.corner + set + own_point() + in_patch(sum);
        return {{0, min(at.at[GN_GROUP], p.target.length[GN_GROUP] - 1),
                 min(at.at[GN_CHANNEL], p.target.length[GN_CHANNEL] - 1)}};
    }

    DEVICE void repair(Sum (&sums)[SUMS], const Frame &tile) const
    {
        // An Inf or NaN in a window reaches all the sums of the cell.
        Sum probe = 0;
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            if (i % CELL_SUMS == 0 || (TENSOR_CORES && i % CELL_SUMS == 2))
                probe = multiply_add(sums[i], Sum(0), probe);
        if (__builtin_expect(!isnan(probe), 1))
            return;
        Sum copy[SUMS];
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            copy[i] = sums[i];
#pragma unroll 1
        for (int i = 0; i < SUMS; i++) {
            point at = corner_of(i) + own_point() + in_patch(i);
            if (isnan(copy[i]) && tile.has(at))
                copy[i] = plain_sum(p, tile.corner + at);
        }
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            sums[i] = copy[i];
    }

    // Adds `factor` times a tensor of the target's shape.
    template <class Tile> DEVICE void add(Sum (&sums)[SUMS], const Tile &tile, Sum factor) const
    {
#pragma unroll
        for (int i = 0; i < SUMS; i++) {
            Tile patch = patch_of(tile, i);
            point step = in_patch(i);
            if (patch.has(step))
                sums[i] += factor * widen(*reinterpret_cast<const TYPE *>(patch.address(step)));
        }
    }

    DEVICE void apply_epilogue(Sum (&sums)[SUMS], const Frame &tile) const
    {
#pragma unroll
        for (int i = 0; i < SUMS && (EPILOGUE & GN_SCALES); i++)
            sums[i] *= Sum(p.alpha);
        if (EPILOGUE & GN_ADDS_RESULT)
            add(sums, tile, Sum(p.beta));
#pragma unroll
        for (int i = 0; i < SUMS && (EPILOGUE & GN_ADDS_BIAS); i++)
            sums[i] += widen(element(p.bias, channel_of(tile, i)));
        activate(gn_activation{ACTIVATION, (EPILOGUE & GN_RESIDUAL_LAST) != 0, p.slope}, sums, [&] {
            if (EPILOGUE & GN_ADDS_RESIDUAL)
                add(sums, frame<RAW_TARGET, false>(p.residual, tile.corner), 1);
        });
    }

#if TENSOR_CORES && PIECES == 1
    DEVICE void store(const Sum (&sums)[SUMS], const Frame &tile, TYPE *buffer) const
    {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < SUMS; i += 2) {
            TYPE *pair = settled(buffer + target_box::offset(corner_of(i) + own_point()));
            if (PATCHES % WORKER_PATCHES == 0 || first_patch + own_patch(i) < PATCHES)
                *reinterpret_cast<uint32_t *>(pair + target_box::offset(in_patch(i))) =
                    narrow_pair(TYPE(), sums[i], sums[i + 1]);
        }
        __syncthreads();
        target_mover::store(buffer, tile);
    }
#else
    DEVICE void store(const Sum (&sums)[SUMS], const Frame &tile, TYPE * /*buffer*/) const
    {
        constexpr int AXIS_OF = RAW_TARGET.vector_axis, WIDTH = RAW_TARGET.vector;
        constexpr int APART = AXIS_OF == GN_COLUMN && !TENSOR_CORES ? CELL_SUMS : 1;
#pragma unroll
        for (int i = 0; i < SUMS; i++) {
            if (in_patch(i).at[AXIS_OF] % WIDTH != 0)
                continue;
            Frame patch = patch_of(tile, i);
            TYPE vector[WIDTH];
            uint32_t words[4] = {};
#pragma unroll
            for (int j = 0; j < WIDTH; j++)
                vector[j] = narrow<TYPE>(sums[i + j * APART]);
            memcpy(words, vector, sizeof vector);
            store_if<sizeof vector>(active & patch.has(in_patch(i)), patch.address(in_patch(i)),
                                    words);
        }
    }
#endif
};
