// Takes a warp's sums through the epilogue to memory.
#pragma once

#include "conv/dense/sums.cuh"

using staging_rows = f32[16][GN_DENSE_STAGING_PITCH];

// A slice's part takes neither.
template <class Item>
DEVICE void apply_alpha_and_bias(const gn_dense &p, const Item &item, tile_sums &sums)
{
    const gn_conv_launch &launch = p.launch;
    if (launch.slices > 1)
        return;
    if (launch.alpha != 1)
        each_sum([&, alpha = f32(launch.alpha)](int block, int i) { sums[block][i] *= alpha; });
    if (Item::OF_FILTER || !launch.bias)
        return;
    const gn_conv &conv = launch.conv;
    const TYPE *bias = static_cast<const TYPE *>(launch.bias) + item.group * conv.bias.group;
#pragma unroll
    for (int i = 0; i < SUMS; i++) {
        if (i / 2 % 2)
            continue;
        int column = min(item.column() + column_of_sum(i), int(conv.target_channels) - 1);
        f32 added = load_sum(bias, column * int(conv.bias.channel));
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            sums[block][i] += added, sums[block][i + 2] += added;
    }
}

// Writes 16 rows by 32 columns at a time, through shared memory, so that a warp's accesses follow
// the result's layout. A thread takes four runs of four columns.
template <class Item> struct tile_store {
    const gn_dense &p;
    const Item &item;
    staging_rows &staging;
    int lane = threadIdx.x % 32;
    int stride = column_stride<Item>(p);

    DEVICE int row_of(int run) const
    {
        return p.stores_by_rows ? lane % 16 : 4 * run + lane / 8;
    }

    DEVICE int column_of(int run) const
    {
        return p.stores_by_rows ? lane / 16 * 16 + 4 * run : lane % 8 * 4;
    }

    DEVICE void stage(const tile_sums &sums, int wanted_block, int wanted_column) const
    {
        __syncwarp();
#pragma unroll
        for (int block = 0; block < BLOCKS; block++) {
#pragma unroll
            for (int column = 0; column < COLUMNS; column += 32) {
                if (block != wanted_block || column != wanted_column)
                    continue;
#pragma unroll
                for (int i = 0; i < 16; i += 2)
                    *reinterpret_cast<pack<f32, 2> *>(&staging[row_of_sum(i)][column_of_sum(i)]) = {
                        {sums[block][column / 2 + i], sums[block][column / 2 + i + 1]}};
            }
        }
        __syncwarp();
    }

    // Bit 4 * run + j of `live` says whether that value belongs in the result.
    template <class Visit> static DEVICE void each_live(uint32_t live, Visit visit)
    {
#pragma unroll
        for (int i = 0; i < 16; i++)
            if (live >> i & 1)
                visit(i / 4, i % 4);
    }

    template <class Stored>
    DEVICE void write(Stored *result, const int (&at)[4], uint32_t live,
                      const f32 (&values)[16]) const
    {
        auto value = [&](int run, int j) { return narrow<Stored>(values[4 * run + j]); };
        auto write_one = [&](int run, int j) {
            *global_at(result + at[run], j, stride) = value(run, j);
        };
        if (live != 0xffff) {
            each_live(live, write_one);
        } else if (!p.stores_vectors) {
            each_live(0xffff, write_one);
        } else {
#pragma unroll
            for (int run = 0; run < 4; run++)
                *reinterpret_cast<pack<Stored, 4> *>(result + at[run]) = {
                    {value(run, 0), value(run, 1), value(run, 2), value(run, 3)}};
        }
    }

    DEVICE void finish(const row_place &own, int column, const int (&at)[4], uint32_t &live,
                       f32 (&values)[16]) const
    {
        const gn_conv_launch &launch = p.launch;
        auto add = [&](const void *tensor, const int (&from)[4], int step, f32 factor) {
            f32 added[16] = {};
            each_live(live, [&](int run, int j) {
                added[4 * run + j] = load_sum(tensor, from[run] + j * step);
            });
#pragma unroll
            for (int i = 0; i < 16; i++)
                values[i] = fmaf(factor, added[i], values[i]);
        };
        if (launch.beta != 0) {
#pragma unroll
            for (int i = 0; i < 16 && SPLIT; i++)
                live &= __float_as_uint(values[i]) == REJECTED ? ~(1U << i) : ~0U;
            add(launch.result, at, stride, f32(launch.beta));
        }
        if constexpr (!Item::OF_FILTER) {
            activate(launch.conv.activation, values, [&] {
                if (!launch.residual)
                    return;
                int from[4];
                int step = int(launch.conv.residual.channel);
#pragma unroll
                for (int run = 0; run < 4; run++)
                    from[run] = __shfl_sync(~0U, own.residual, row_of(run)) +
                                (column + column_of(run)) * step;
                add(launch.residual, from, step, 1);
            });
        }
    }

    DEVICE void run(const tile_sums &sums) const
    {
        const gn_conv_launch &launch = p.launch;
        int columns = min(int(launch.conv.target_channels) - item.column(), COLUMNS);
#pragma unroll 1
        for (int block = 0; block < BLOCKS; block++) {
            row_place own = item.place(block * GN_DENSE_BLOCK + threadIdx.x / 32 * 16 + lane % 16);
            uint32_t exist = __ballot_sync(~0U, own.exists);
            uint32_t live_rows = 0;
            int at[4];
#pragma unroll
            for (int run = 0; run < 4; run++) {
                at[run] = __shfl_sync(~0U, own.stored, row_of(run)) +
                          (item.column() + column_of(run)) * stride;
                live_rows |= exist >> row_of(run) & 1 ? 15 << 4 * run : 0;
            }
#pragma unroll 1
            for (int column = 0; column < columns && exist; column += 32) {
                stage(sums, block, column);
                f32 values[16];
                uint32_t live = live_rows;
#pragma unroll
                for (int run = 0; run < 4; run++)
                    *reinterpret_cast<pack<f32, 4> *>(&values[4 * run]) =
                        *reinterpret_cast<const pack<f32, 4> *>(
                            &staging[row_of(run)][column_of(run)]);
                if (column + 32 > columns) {
#pragma unroll
                    for (int run = 0; run < 4; run++)
                        live &= ~((15 << min(max(columns - column - column_of(run), 0), 4) & 15)
                                  << 4 * run);
                }
                bool part = launch.slices > 1;
                if (!part)
                    finish(own, item.column() + column, at, live, values);
                f32 *parts = static_cast<f32 *>(launch.parts) + item.slice * launch.outputs;
                if (SPLIT || part)
                    write(part ? parts : static_cast<f32 *>(launch.result), at, live, values);
                else
                    write(static_cast<TYPE *>(launch.result), at, live, values);
#pragma unroll
                for (int &offset : at)
                    offset += 32 * stride;
            }
        }
    }
};
