// Moves a box between a tensor of any layout and shared memory. What lies outside the tensor is
// read as zeros and is not written.
#pragma once

#include "conv/thin/point.cuh"

// COUNT 16-bit elements that move as one access. `load` and `store` are for shared memory.
template <int COUNT> struct halves {
    uint32_t word[(COUNT + 1) / 2];

    DEVICE void load(const void *memory)
    {
        if constexpr (COUNT == 1) {
            word[0] = *static_cast<const uint16_t *>(memory);
        } else {
            auto all = *static_cast<const pack<uint32_t, COUNT / 2> *>(memory);
#pragma unroll
            for (int i = 0; i < COUNT / 2; i++)
                word[i] = all.item[i];
        }
    }

    DEVICE void store(void *memory) const
    {
        if constexpr (COUNT == 1) {
            *static_cast<uint16_t *>(memory) = uint16_t(word[0]);
        } else {
            pack<uint32_t, COUNT / 2> all;
#pragma unroll
            for (int i = 0; i < COUNT / 2; i++)
                all.item[i] = word[i];
            *static_cast<pack<uint32_t, COUNT / 2> *>(memory) = all;
        }
    }

    // Takes element i from place(i) among the elements of `others`.
    template <int OTHER, class Place> DEVICE void pick(const halves<OTHER> *others, Place place)
    {
#pragma unroll
        for (int i = 0; i < COUNT; i += 2) {
            int low = place(i);
            int high = place(COUNT > 1 ? i + 1 : i);
            word[i / 2] = others[low / OTHER].word[low % OTHER / 2];
            if (low % OTHER % 2 != 0 || (COUNT > 1 && (OTHER == 1 || high != low + 1)))
                word[i / 2] =
                    __byte_perm(word[i / 2], others[high / OTHER].word[high % OTHER / 2],
                                0x5410 + low % OTHER % 2 * 0x22 + high % OTHER % 2 * 0x2200);
        }
    }
};

template <const gn_box &B> struct box {
    static DEVICE int row_offset(uint32_t row)
    {
        return int(row * B.pitch[GN_ROW] + row / B.rows * B.skew);
    }

    static DEVICE int column_offset(uint32_t column)
    {
        return int(column * B.interleave + column / B.columns * B.gap);
    }

    static DEVICE int offset(const point &p)
    {
        uint32_t channel = p.at[GN_CHANNEL];
        return p.at[GN_IMAGE] * B.pitch[GN_IMAGE] + p.at[GN_GROUP] * B.pitch[GN_GROUP] +
               int(channel / B.interleave * B.pitch[GN_CHANNEL] + channel % B.interleave) +
               p.at[GN_DEPTH] * B.pitch[GN_DEPTH] + row_offset(p.at[GN_ROW]) +
               column_offset(p.at[GN_COLUMN]);
    }

    // The address of start + step, where `start` is a multiple of `grain`. If the pads allow it, a
    // constant step stays a constant offset.
    template <class T>
    static DEVICE T *address(T *tile, const point &start, const point &grain, point step)
    {
        point first = start;
        auto fold = [&](int axis, int period) {
            int folded = grain.at[axis] % period && step.at[axis] % period ? step.at[axis] : 0;
            first.at[axis] += folded;
            step.at[axis] -= folded;
        };
        fold(GN_CHANNEL, B.interleave);
        fold(GN_ROW, B.skew ? B.rows : 1);
        fold(GN_COLUMN, B.gap ? B.columns : 1);
        return settled(tile + offset(first)) + offset(step);
    }
};

template <const gn_box &B, int THREADS> struct mover {
    using Frame = frame<B>;

    static constexpr int count(int axis)
    {
        return axis == B.step_axis ? B.abreast : B.extent[axis] / B.item[axis];
    }

    static constexpr int ITEMS = count(0) * count(1) * count(2) * count(3) * count(4) * count(5);
    static constexpr int STEP = B.abreast * B.item[B.step_axis];
    static constexpr int STEPS = (B.extent[B.step_axis] + STEP - 1) / STEP;
    static constexpr int ITEM = B.item[GN_GROUP] * B.item[GN_CHANNEL] * B.item[GN_COLUMN];

    // An item is VECTORS accesses to global memory, and RUNS to shared memory.
    static constexpr int TOGETHER =
        B.item[GN_CHANNEL] < B.interleave ? B.item[GN_CHANNEL] : B.interleave;
    static constexpr int RUN =
        TOGETHER * B.item[GN_COLUMN] < GN_UNIT ? TOGETHER * B.item[GN_COLUMN] : GN_UNIT;
    static constexpr int VECTORS = ITEM / B.vector, RUNS = ITEM / RUN;
    static constexpr bool IS_COPY = VECTORS == 1 && RUNS == 1 && ITEM * sizeof(TYPE) >= 4;

    // An item's elements in the order of global or of shared memory, and the inverses.
    static DEVICE point global_point(uint32_t index)
    {
        point p = along(B.vector_axis, take(index, B.item[B.vector_axis]));
#pragma unroll
        for (int axis = 0; axis < GN_BOX_AXES; axis++)
            if (axis != B.vector_axis)
                p.at[axis] = take(index, B.item[axis]);
        return p;
    }

    static DEVICE int global_index(const point &p)
    {
        int index = 0;
#pragma unroll
        for (int axis = GN_COLUMN; axis >= 0; axis--)
            if (axis != B.vector_axis)
                index = index * B.item[axis] + p.at[axis];
        return index * B.item[B.vector_axis] + p.at[B.vector_axis];
    }

    static DEVICE point shared_point(uint32_t index)
    {
        point p = along(GN_CHANNEL, take(index, TOGETHER));
        p.at[GN_COLUMN] = take(index, B.item[GN_COLUMN]);
        p.at[GN_CHANNEL] += take(index, B.item[GN_CHANNEL] / TOGETHER) * TOGETHER;
        p.at[GN_GROUP] = int(index);
        return p;
    }

    static DEVICE int shared_index(const point &p)
    {
        int plane = (p.at[GN_GROUP] * B.item[GN_CHANNEL] + p.at[GN_CHANNEL]) / TOGETHER;
        return (plane * B.item[GN_COLUMN] + p.at[GN_COLUMN]) * TOGETHER +
               p.at[GN_CHANNEL] % TOGETHER;
    }

    // Calls move(first) with the first point of each of this thread's runs of items.
    template <class Move> static DEVICE void for_runs(Move move)
    {
#pragma unroll 1
        for (int round = 0; round < (ITEMS + THREADS - 1) / THREADS; round++) {
            uint32_t rest = threadIdx.x + round * THREADS;
            if (ITEMS % THREADS != 0 && rest >= ITEMS)
                break;
            point first = {};
#pragma unroll
            for (int rank = 0; rank < GN_BOX_AXES; rank++) {
                int axis = gn_axis_in_order(B.channels_last, rank);
                first.at[axis] = take(rest, count(axis)) * B.item[axis];
            }
            move(first);
        }
    }

    static DEVICE bool has_step(const point &first, int step)
    {
        return (step + 1) * STEP <= B.extent[B.step_axis] ||
               first.at[B.step_axis] + step * STEP < B.extent[B.step_axis];
    }

    template <class T> static DEVICE T *run_address(T *tile, const point &first, int step, int run)
    {
        const point grain = {{1, 1, B.item[GN_CHANNEL], 1, 1, B.item[GN_COLUMN]}};
        return box<B>::address(tile, first, grain,
                               along(B.step_axis, step * STEP) + shared_point(run * RUN));
    }

    // Threads that must rearrange their items load a batch of them before they store any.
    static DEVICE void rearrange(const Frame &from, const point &first, TYPE *tile)
    {
        constexpr int BATCH = (GN_BATCH_WORDS - 1) / (VECTORS * ((B.vector + 1) / 2)) + 1;
#pragma unroll
        for (int begin = 0; begin < STEPS; begin += BATCH) {
            halves<B.vector> held[BATCH][VECTORS] = {};
#pragma unroll
            for (int i = 0; i < BATCH * VECTORS; i++) {
                int step = begin + i / VECTORS;
                point at = along(B.step_axis, step * STEP) + global_point(i % VECTORS * B.vector);
                bool pads =
                    B.existing[GN_CHANNEL] > 0 && at.at[GN_CHANNEL] >= B.existing[GN_CHANNEL];
                if (step < STEPS && !pads)
                    load_if<2 * B.vector>(has_step(first, step) && from.has(at), from.address(at),
                                          held[i / VECTORS][i % VECTORS].word);
            }
#pragma unroll
            for (int i = 0; i < BATCH * RUNS; i++) {
                int step = begin + i / RUNS;
                halves<RUN> run;
                run.pick(held[i / RUNS],
                         [&](int j) { return global_index(shared_point(i % RUNS * RUN + j)); });
                if (step < STEPS && has_step(first, step))
                    run.store(run_address(tile, first, step, i % RUNS));
            }
        }
    }

    // Complete after finish_copies.
    static DEVICE void load(const Frame &corner, TYPE *tile)
    {
        for_runs([&](const point &first) {
            Frame from = corner.moved(first);
            if constexpr (IS_COPY) {
#pragma unroll
                for (int step = 0; step < STEPS; step++) {
                    point at = along(B.step_axis, step * STEP);
                    if (has_step(first, step))
                        start_copy<ITEM * sizeof(TYPE)>(run_address(tile, first, step, 0),
                                                        from.address(at), from.has(at));
                }
            } else {
                rearrange(from, first, tile);
            }
        });
    }

    // For 16-bit types.
    static DEVICE void store(const TYPE *tile, const Frame &corner)
    {
        for_runs([&](const point &first) {
            Frame to = corner.moved(first);
#pragma unroll
            for (int step = 0; step < STEPS; step++) {
                if (!has_step(first, step))
                    continue;
                halves<RUN> held[RUNS];
#pragma unroll
                for (int i = 0; i < RUNS; i++)
                    held[i].load(run_address(tile, first, step, i));
#pragma unroll
                for (int i = 0; i < ITEM; i += B.vector) {
                    point at = along(B.step_axis, step * STEP) + global_point(i);
                    halves<B.vector> vector;
                    vector.pick(held, [&](int j) { return shared_index(global_point(i + j)); });
                    store_if<2 * B.vector>(to.has(at), to.address(at), vector.word);
                }
            }
        });
    }
};
