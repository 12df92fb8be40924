// Computes in plain f32 the sums that the guard rejected. A block takes an item. Up to 256 rejected
// sums are a dot product each, and more cost the whole tile. On ordinary data there is nothing to
// do.
// compile-check: 90-90 TYPE=f32 BLOCKS=2 TILE_N=32 SOURCE_LAST=0 ITEM=forward_item
// compile-check: 90-90 TYPE=f32 BLOCKS=1 TILE_N=128 SOURCE_LAST=1 ITEM=filter_item
#include "conv/dense/items.cuh"
#include "kernel/async.cuh"
#include "kernel/fma_tile.cuh"

constexpr int FEW = FMA_THREADS;
constexpr int TILE_COLUMNS = COLUMNS < 64 ? COLUMNS : 64;

// A position's or a tap's share of the source's indices and offset. One that does not exist lies
// far outside.
struct source_part {
    int at[GN_CONV_AXES], offset;

    source_part() = default;

    DEVICE source_part(const gn_dense &p, const point &where, int channel, bool exists)
        : at{exists ? where.at[0] : -(1 << 30), where.at[1], where.at[2]},
          offset(source_spot(p, where).offset + channel * int(p.launch.conv.source.channel))
    {
    }

    static DEVICE source_part of_position(const gn_dense &p, int position)
    {
        point where = point_of(p, position);
        bool exists = position < p.positions && where.at[2] < p.axis[2].sweep[0].count;
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            where.at[axis] *= p.axis[axis].step;
        return {p, where, 0, exists};
    }
};

// The forward sums run over k = (chunk * taps + tap) * 32 + channel.
struct forward_step {
    point tap;
    int channel;
    bool exists;

    DEVICE forward_step(const dense_phase &phase, uint32_t k)
    {
        int chunk = dense_phase::small_quotient(int(k / CHUNK), phase.taps());
        tap = phase.tap(int(k / CHUNK) - chunk * phase.taps());
        channel = chunk * CHUNK + int(k % CHUNK);
        exists = channel < int(phase.p.launch.conv.source_channels);
    }
};

template <class Item> struct source_loader {
    static constexpr bool along_k = SOURCE_LAST || Item::OF_FILTER;
    const gn_dense &p;
    const Item &item;
    int first;

    DEVICE source_part line(int row) const
    {
        if constexpr (Item::OF_FILTER) {
            filter_item::row_key key = item.key(first + row);
            return {p, item.phase.source_of(key.tap), item.first_channel + key.channel, key.exists};
        }
        return source_part::of_position(p, item.row_tile * ROWS + first + row);
    }

    DEVICE source_part step(int64_t k) const
    {
        if constexpr (Item::OF_FILTER)
            return source_part::of_position(p, int(k));
        forward_step found(item.phase, uint32_t(k));
        return {p, item.phase.source_of(found.tap), found.channel, found.exists};
    }

    DEVICE f32 load(const source_part &a, const source_part &b) const
    {
        const gn_conv &conv = p.launch.conv;
        bool exists = true;
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++)
            exists &= is_inside(a.at[axis] + b.at[axis], conv.axis[axis].source);
        return exists ? load_sum(p.launch.source,
                                 item.group * int(conv.source.group) + a.offset + b.offset)
                      : 0;
    }
};

template <class Item> struct second_loader {
    static constexpr bool along_k = true;
    const gn_dense &p;
    const Item &item;
    int first;

    DEVICE int line(int column) const
    {
        const gn_conv &conv = p.launch.conv;
        int channel = item.column() + first + column;
        return Item::OF_FILTER
                   ? item.group * int(conv.target.group) + channel * int(conv.target.channel)
                   : item.group * int(conv.filter.group) + channel * int(conv.filter.outer);
    }

    DEVICE spot step(int64_t k) const
    {
        if constexpr (Item::OF_FILTER)
            return target_spot(p, int(k), p.positions);
        const gn_conv_strides &strides = p.launch.conv.filter;
        forward_step found(item.phase, uint32_t(k));
        return {item.phase.filter_offset(found.tap, strides) + found.channel * int(strides.channel),
                found.exists};
    }

    DEVICE f32 load(int offset, spot where) const
    {
        return where.exists ? load_sum(p.launch.second, offset + where.offset) : 0;
    }
};

struct repair_memory {
    fma_tile<f32, GN_DENSE_BLOCK, TILE_COLUMNS> tile;
    uint32_t mask[MASK_WORDS][FMA_THREADS];
    row_place places[GN_DENSE_BLOCK];
    int found[FEW]; // row * COLUMNS + column
    f32 parts[FMA_THREADS];
    int count;
    bool wanted[FMA_THREADS];
};

struct repair {
    const gn_dense &p;
    repair_memory &memory;
    ITEM item;
    int columns = min(int(p.launch.conv.target_channels) - item.column(), COLUMNS);
    int begin = ITEM::OF_FILTER ? item.begin : item.begin * item.phase.inner_taps() * CHUNK;
    int end = ITEM::OF_FILTER ? item.end : item.end * item.phase.inner_taps() * CHUNK;

    __device__ __noinline__ static void store(const gn_conv_launch &launch, int slice, place where,
                                              f32 sum)
    {
        store_sum(launch, slice, where, sum);
    }

    DEVICE void store(const row_place &row, int column, f32 sum) const
    {
        const gn_conv &conv = p.launch.conv;
        int channel = item.column() + column;
        if (row.exists)
            store(p.launch, item.slice,
                  {row.stored + channel * column_stride<ITEM>(p),
                   item.group * int(conv.bias.group) + channel * int(conv.bias.channel),
                   row.residual + channel * int(conv.residual.channel)},
                  sum);
    }

    DEVICE void list(int64_t number) const
    {
        int thread = threadIdx.x;
        bool any = p.rejected[number * GN_DENSE_WARPS + thread / 32] != 0;
        if (thread == 0)
            memory.count = 0;
        __syncthreads();
        for (int i = 0; i < MASK_WORDS; i++) {
            uint32_t word = memory.mask[i][thread] =
                any ? p.masks[(number * MASK_WORDS + i) * FMA_THREADS + thread] : 0;
            for (int at = word ? atomicAdd(&memory.count, __popc(word)) : 0; word && at < FEW;
                 word &= word - 1) {
                int bit = i * 32 + __ffs(int(word)) - 1;
                int row = bit / SUMS * GN_DENSE_BLOCK + thread / 32 * 16 + row_of_sum(bit % SUMS);
                memory.found[at++] = row * COLUMNS + column_of_sum(bit % SUMS);
            }
        }
        __syncthreads();
    }

    DEVICE bool is_rejected(int row, int column) const
    {
        int thread = row % GN_DENSE_BLOCK / 16 * 32 + row % 8 * 4 + column % 8 / 2;
        int bit = row / GN_DENSE_BLOCK * SUMS + column / 8 * 4 + row / 8 % 2 * 2 + column % 2;
        return memory.mask[bit / 32][thread] >> bit % 32 & 1;
    }

    // As many threads share each as there is room for. Their number depends on the data alone.
    DEVICE void by_dots() const
    {
        int shift = 31 - __clz(FMA_THREADS / memory.count);
        int index = threadIdx.x >> shift;
        int sharer = threadIdx.x - (index << shift);
        int row = memory.found[min(index, memory.count - 1)] / COLUMNS;
        int column = memory.found[min(index, memory.count - 1)] % COLUMNS;
        bool works = index < memory.count && column < columns;
        source_loader<ITEM> source = {p, item, 0};
        second_loader<ITEM> second = {p, item, 0};
        source_part row_part = source.line(row);
        f32 sum = 0;
#pragma unroll 1
        for (int first = begin + sharer; works && first < end; first += 8 << shift) {
            f32 part = 0;
#pragma unroll
            for (int i = 0; i < 8; i++) {
                int k = min(first + (i << shift), end - 1);
                f32 a = source.load(row_part, source.step(k));
                f32 b = second.load(second.line(column), second.step(k));
                part = first + (i << shift) < end ? fmaf(a, b, part) : part;
            }
            sum += part;
        }
        for (int distance = min(16, 1 << shift >> 1); distance > 0; distance /= 2)
            sum += shuffle_xor(sum, distance);
        memory.parts[threadIdx.x] = sum;
        __syncthreads();
        if (!works || sharer != 0)
            return;
        for (int other = 32; other < 1 << shift; other += 32)
            sum += memory.parts[threadIdx.x + other];
        store(item.place(row), column, sum);
    }

    DEVICE void by_tiles() const
    {
#pragma unroll 1
        for (int top = 0; top < ROWS; top += GN_DENSE_BLOCK) {
            __syncthreads();
            row_place own = item.place(top + threadIdx.x % GN_DENSE_BLOCK);
            if (threadIdx.x < GN_DENSE_BLOCK)
                memory.places[threadIdx.x] = own;
            if (!__syncthreads_or(own.exists))
                continue;
#pragma unroll 1
            for (int left = 0; left < columns; left += TILE_COLUMNS)
                memory.tile.run(source_loader<ITEM>{p, item, top}, GN_DENSE_BLOCK,
                                second_loader<ITEM>{p, item, left},
                                min(columns - left, TILE_COLUMNS), begin, end,
                                [&](int i, int j, f32 sum) {
                                    if (is_rejected(top + i, left + j))
                                        store(memory.places[i], left + j, sum);
                                });
        }
    }
};

extern "C" __global__ void __launch_bounds__(FMA_THREADS, 2) dense_repair(GRID_CONSTANT gn_dense p)
{
    __shared__ repair_memory memory;
    follow_previous_kernel();
    for (int64_t first = blockIdx.x; first < p.items; first += int64_t(gridDim.x) * FMA_THREADS) {
        int64_t own = first + int64_t(gridDim.x) * threadIdx.x;
        uint32_t rejected = 0;
#pragma unroll
        for (int i = 0; i < 2 && own < p.items; i++) {
            uint4 four = reinterpret_cast<const uint4 *>(p.rejected)[2 * own + i];
            rejected |= four.x | four.y | four.z | four.w;
        }
        if (!__syncthreads_or(rejected != 0))
            continue;
        memory.wanted[threadIdx.x] = rejected != 0;
#pragma unroll 1
        for (int64_t i = 0, number = first; i < FMA_THREADS && number < p.items;
             i++, number += gridDim.x) {
            __syncthreads();
            if (!memory.wanted[i])
                continue;
            repair work = {p, memory, ITEM(p, int(number))};
            work.list(number);
            if (memory.count <= FEW)
                work.by_dots();
            else
                work.by_tiles();
        }
    }
}
