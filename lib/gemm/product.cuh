// Reads and writes the matrices of a gn_product.
#pragma once

#include "gemm/product.h"
#include "kernel/activation.cuh"
#include "kernel/async.cuh"

// The rows of a or the columns of b, from `first` on, as a loader for fma_tile.
template <class Input, bool ALONG_K> struct matrix_lines {
    static constexpr bool along_k = ALONG_K;
    const Input *data;
    int64_t line_stride, k_stride;
    bool conjugated;

    DEVICE matrix_lines(const gn_product &product, int operand, int64_t index, int64_t first)
    {
        const gn_matrix &matrix = product.matrix[operand];
        line_stride = operand == GN_GEMM_A ? matrix.row_stride : matrix.column_stride;
        k_stride = operand == GN_GEMM_A ? matrix.column_stride : matrix.row_stride;
        conjugated = matrix.conjugate;
        data = reinterpret_cast<const Input *>(gn_product_data(&product, operand, index)) +
               first * line_stride;
    }

    // In bytes. The empty asm stops the compiler from redoing the multiplication for every load.
    DEVICE int64_t line(int index) const
    {
        int64_t offset = index * line_stride * int64_t(sizeof(Input));
        asm("" : "+l"(offset));
        return offset;
    }

    DEVICE const char *step(int64_t k) const
    {
        return reinterpret_cast<const char *>(data + k * k_stride);
    }

    DEVICE wide_t<Input> load(int64_t offset, const char *start) const
    {
        wide_t<Input> value = widen(*reinterpret_cast<const Input *>(start + offset));
        return conjugated ? conjugate(value) : value;
    }
};

// One output, by a whole warp. Every lane gets it.
template <class Sum, class RowLoader, class ColumnLoader>
DEVICE Sum warp_dot(const RowLoader &a, int row, const ColumnLoader &b, int column, int64_t length)
{
    Sum sum = {};
#pragma unroll 8
    for (int64_t k = threadIdx.x % 32; k < length; k += 32)
        sum = multiply_add(a.load(a.line(row), a.step(k)), b.load(b.line(column), b.step(k)), sum);
    for (int distance = 16; distance > 0; distance /= 2)
        sum = sum + shuffle_xor(sum, distance);
    return sum;
}

// Finishes and stores the outputs of one matrix of the batch, counted from a corner.
template <class Output> struct matrix_output {
    using Sum = wide_t<Output>;
    const gn_product &product;
    Output *data;
    const Output *bias;
    Sum alpha, beta;
    bool is_bare = product.is_bare;

    DEVICE matrix_output(const gn_product &whole, int64_t index, int64_t row, int64_t column)
        : product(whole), alpha(scalar<Sum>::from(whole.alpha)), beta(scalar<Sum>::from(whole.beta))
    {
        data = reinterpret_cast<Output *>(gn_product_data(&product, GN_GEMM_C, index)) +
               offset(GN_GEMM_C, row, column);
        bias = reinterpret_cast<const Output *>(gn_product_data(&product, GN_GEMM_BIAS, index)) +
               offset(GN_GEMM_BIAS, row, column);
    }

    DEVICE int64_t offset(int operand, int64_t row, int64_t column) const
    {
        return row * product.matrix[operand].row_stride +
               column * product.matrix[operand].column_stride;
    }

    // With beta, `threads` neighbours ask for the old outputs, up to 1024 bytes of each row, so
    // that `finish` finds them in the L2 cache.
    DEVICE void request(int rows, int columns, int threads) const
    {
        int column = threadIdx.x % 8 * (128 / sizeof(Output));
        if (!product.reads_output || column >= columns)
            return;
#pragma unroll 1
        for (int row = threadIdx.x % threads / 8; row < rows; row += threads / 8)
            prefetch_to_l2(data + offset(GN_GEMM_C, row, column));
    }

    // Turns into results the sums at (row + r, column + j * SPACING) whose bit r * COLUMNS + j is
    // set. It goes one step at a time, so that the loads of a step are all in flight together.
    template <int SPACING, int ROWS, int COLUMNS>
    DEVICE void finish(int row, int column, Sum (&values)[ROWS][COLUMNS], uint32_t wanted) const
    {
        auto each = [&](auto visit) {
#pragma unroll
            for (int i = 0; i < ROWS * COLUMNS; i++)
                visit(values[i / COLUMNS][i % COLUMNS]);
        };
        auto add = [&](int operand, const Output *source, Sum factor) {
            source += offset(operand, row, column);
            int64_t step = offset(operand, 0, SPACING);
#pragma unroll
            for (int r = 0; r < ROWS; r++, source += offset(operand, 1, 0))
#pragma unroll
                for (int j = 0; j < COLUMNS; j++)
                    if (wanted >> (r * COLUMNS + j) & 1)
                        values[r][j] = multiply_add(factor, widen(source[j * step]), values[r][j]);
        };
        const f64 one[] = {1, 0};
        if (is_bare)
            return;
        each([&](Sum &value) { value = alpha * value; });
        if (product.matrix[GN_GEMM_BIAS].data)
            add(GN_GEMM_BIAS, bias, scalar<Sum>::from(one));
        activate(product.activation, reinterpret_cast<Sum(&)[ROWS * COLUMNS]>(values), [&] {
            if (product.reads_output)
                add(GN_GEMM_C, data, beta);
        });
    }

    // Finishes and stores one output.
    DEVICE void operator()(int row, int column, Sum sum) const
    {
        Sum value[1][1] = {{sum}};
        finish<1>(row, column, value, 1);
        data[offset(GN_GEMM_C, row, column)] = narrow<Output>(value[0][0]);
    }
};
