// The tile loop of plain multiply-adds, for any card and any type.
//
// A block of 256 threads, 16 by 16, sums ROWS x COLUMNS outputs (each 16, 32, 64 or 128) over a
// range of k, 16 steps at a time. Operands pass through registers into two shared stages, stored
// k-major, so that the next step loads while this one multiplies.
//
// A loader presents one operand as lines (rows of the output, or its columns) over k:
//     static constexpr bool along_k;     neighbouring threads load neighbouring k, else lines
//     Line line(int index) const;        once for each of a thread's lines; 0 <= index < lines
//     Step step(int64_t k) const;        once for each of its k in a stage
//     Sum load(Line, Step) const;
// Line and Step are any types. Nothing outside `lines` or the range of k is asked for.
#pragma once

#include "kernel/types.cuh"

constexpr int FMA_THREADS = 256;
constexpr int FMA_DEPTH = 16;

// One operand's share of the tile: its shared stages and the thread's place in them.
template <class Sum, int LINES> struct fma_side {
    static_assert(LINES == 16 || LINES == 32 || LINES == 64 || LINES == 128, "unsupported tile");
    static constexpr int EACH = LINES / 16; // lines that a thread multiplies, and values it loads
    static constexpr int WIDEST = 16 / sizeof(Sum);
    static constexpr int WIDTH = EACH < WIDEST ? EACH : WIDEST;

    alignas(16) Sum stage[2][FMA_DEPTH][LINES + WIDEST];

    static DEVICE int line_of(int lane, int i)
    {
        return i / WIDTH * 16 * WIDTH + lane * WIDTH + i % WIDTH;
    }

    DEVICE void read(int buffer, int k, int lane, Sum (&values)[EACH]) const
    {
#pragma unroll
        for (int i = 0; i < EACH; i += WIDTH) {
            auto group =
                *reinterpret_cast<const pack<Sum, WIDTH> *>(&stage[buffer][k][line_of(lane, i)]);
#pragma unroll
            for (int j = 0; j < WIDTH; j++)
                values[i + j] = group.item[j];
        }
    }
};

// Moves one operand from memory to a stage. Lines past the edge repeat the last one.
template <class Sum, int LINES, class Loader> struct fma_feed {
    static constexpr int EACH = LINES / 16;
    static constexpr int HELD = Loader::along_k ? EACH : 1;

    const Loader &loader;
    decltype(loader.line(0)) lines[HELD];
    Sum values[EACH];

    static DEVICE int line_of(int i)
    {
        return Loader::along_k ? threadIdx.x / FMA_DEPTH + 16 * i : threadIdx.x % LINES;
    }

    static DEVICE int k_of(int i)
    {
        return Loader::along_k ? threadIdx.x % FMA_DEPTH : threadIdx.x / LINES * EACH + i;
    }

    DEVICE fma_feed(const Loader &source, int count) : loader(source)
    {
#pragma unroll
        for (int i = 0; i < HELD; i++)
            lines[i] = loader.line(min(line_of(i), count - 1));
    }

    template <bool WHOLE> DEVICE void fetch(int64_t k, int depth)
    {
#pragma unroll
        for (int i = 0; i < EACH; i++)
            values[i] = WHOLE || k_of(i) < depth
                            ? loader.load(lines[i % HELD], loader.step(k + k_of(i)))
                            : Sum();
    }

    DEVICE void fetch_part(int64_t k, int64_t end)
    {
        fetch<false>(k, int(min(end - k, int64_t(FMA_DEPTH))));
    }

    DEVICE void publish(fma_side<Sum, LINES> &side, int buffer) const
    {
#pragma unroll
        for (int i = 0; i < EACH; i++)
            side.stage[buffer][k_of(i)][line_of(i)] = values[i];
    }
};

// Declare one __shared__, and call `run` from every thread, as often as needed.
// An f32 sum restarts every 128 steps and joins a total, which keeps its error below a plain
// loop's. IN_RUNS = false gives that loop's very result, with half the registers.
template <class Sum, int ROWS, int COLUMNS, bool IN_RUNS = alignof(Sum) == 4> struct fma_tile {
    using row_side = fma_side<Sum, ROWS>;
    using column_side = fma_side<Sum, COLUMNS>;
    using sums = Sum[row_side::EACH][column_side::EACH];

    static constexpr int64_t RUN = IN_RUNS ? 128 : int64_t(1) << 62;

    row_side a;
    column_side b;

    // A warp covers 4 x 8 threads, so that each of its shared reads is one transaction.
    static DEVICE int row_lane()
    {
        return threadIdx.x / 64 * 4 + threadIdx.x / 8 % 4;
    }

    static DEVICE int column_lane()
    {
        return threadIdx.x / 32 % 2 * 8 + threadIdx.x % 8;
    }

    template <class Visit> static DEVICE void each(Visit visit)
    {
#pragma unroll
        for (int i = 0; i < row_side::EACH; i++)
#pragma unroll
            for (int j = 0; j < column_side::EACH; j++)
                visit(i, j);
    }

    template <int UNROLL> DEVICE void multiply(int buffer, sums &sum) const
    {
#pragma unroll UNROLL
        for (int k = 0; k < FMA_DEPTH; k++) {
            Sum left[row_side::EACH];
            Sum right[column_side::EACH];
            a.read(buffer, k, row_lane(), left);
            b.read(buffer, k, column_lane(), right);
            each([&](int i, int j) { sum[i][j] = multiply_add(left[i], right[j], sum[i][j]); });
        }
    }

    // Calls store(row, column, sum) for each output of the first rows x columns of the tile.
    template <class RowLoader, class ColumnLoader, class Store>
    DEVICE void run(const RowLoader &row_loader, int rows, const ColumnLoader &column_loader,
                    int columns, int64_t begin, int64_t end, Store store)
    {
        fma_feed<Sum, ROWS, RowLoader> left(row_loader, rows);
        fma_feed<Sum, COLUMNS, ColumnLoader> right(column_loader, columns);
        left.fetch_part(begin, end);
        right.fetch_part(begin, end);
        __syncthreads();

        sums total = {};
        int buffer = 0;
        for (int64_t k = begin; k < end;) {
            sums part = {};
            sums &sum = IN_RUNS ? part : total;
#pragma unroll 1
            for (int64_t stop = min(end, k + RUN); k < stop; k += FMA_DEPTH, buffer ^= 1) {
                left.publish(a, buffer);
                right.publish(b, buffer);
                __syncthreads();
                // With no branch between them, the loads' arithmetic hides among the products.
                if (k + 2 * int64_t(FMA_DEPTH) <= end) {
                    left.template fetch<true>(k + FMA_DEPTH, FMA_DEPTH);
                    right.template fetch<true>(k + FMA_DEPTH, FMA_DEPTH);
                    multiply<FMA_DEPTH>(buffer, sum);
                } else {
                    left.fetch_part(k + FMA_DEPTH, end);
                    right.fetch_part(k + FMA_DEPTH, end);
                    multiply<2>(buffer, sum);
                }
            }
            if constexpr (IN_RUNS)
                each([&](int i, int j) { total[i][j] = total[i][j] + part[i][j]; });
        }

        each([&](int i, int j) {
            int row = row_side::line_of(row_lane(), i);
            int column = column_side::line_of(column_lane(), j);
            if (row < rows && column < columns)
                store(row, column, total[i][j]);
        });
    }
};
