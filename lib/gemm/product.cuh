// Reads and writes the matrices of a gn_product.
#pragma once

#include "gemm/product.h"
#include "kernel/types.cuh"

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

    DEVICE const Input *line(int index) const
    {
        return data + index * line_stride;
    }

    DEVICE int64_t step(int64_t k) const
    {
        return k * k_stride;
    }

    DEVICE wide_t<Input> load(const Input *start, int64_t offset) const
    {
        wide_t<Input> value = widen(start[offset]);
        return conjugated ? conjugate(value) : value;
    }
};

// A call keeps the code of the transcendental activations out of unrolled loops.
template <class Sum> __device__ __noinline__ Sum activate_apart(Sum value, int activation)
{
    return activate(value, activation);
}

// Finishes and stores the outputs of one matrix of the batch, counted from a corner.
template <class Output> struct matrix_output {
    using Sum = wide_t<Output>;
    const gn_product &product;
    Output *data;
    const Output *bias;
    Sum alpha, beta;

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

    DEVICE void operator()(int row, int column, Sum sum) const
    {
        Sum value = alpha * sum;
        if (product.reads_output)
            value = multiply_add(beta, widen(data[offset(GN_GEMM_C, row, column)]), value);
        if (product.matrix[GN_GEMM_BIAS].data)
            value = value + widen(bias[offset(GN_GEMM_BIAS, row, column)]);
        if (product.activation > RELU)
            value = activate_apart(value, product.activation);
        else if (product.activation == RELU)
            value = activate(value, RELU);
        data[offset(GN_GEMM_C, row, column)] = narrow<Output>(value);
    }

    // The same for the outputs (r, j * SPACING) whose bit r * COLUMNS + j is set, one step at a
    // time, so that the loads of a step are all in flight together.
    template <int ROWS, int COLUMNS, int SPACING>
    DEVICE void store_all(Sum (&values)[ROWS][COLUMNS], uint32_t wanted) const
    {
        auto each = [&](int operand, auto visit) {
#pragma unroll
            for (int i = 0; i < ROWS * COLUMNS; i++)
                if (wanted >> i & 1)
                    visit(values[i / COLUMNS][i % COLUMNS],
                          offset(operand, i / COLUMNS, i % COLUMNS * SPACING));
        };
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++)
            values[i / COLUMNS][i % COLUMNS] = alpha * values[i / COLUMNS][i % COLUMNS];
        if (product.reads_output)
            each(GN_GEMM_C, [&](Sum &value, int64_t at) {
                value = multiply_add(beta, widen(data[at]), value);
            });
        if (product.matrix[GN_GEMM_BIAS].data)
            each(GN_GEMM_BIAS, [&](Sum &value, int64_t at) { value = value + widen(bias[at]); });
        if (product.activation > RELU)
            each(GN_GEMM_C,
                 [&](Sum &value, int64_t) { value = activate_apart(value, product.activation); });
        else if (product.activation == RELU)
            each(GN_GEMM_C, [&](Sum &value, int64_t) { value = activate(value, RELU); });

        if (product.matrix[GN_GEMM_C].column_stride != 1 || wanted != ~0U >> (32 - ROWS * COLUMNS))
            return each(GN_GEMM_C,
                        [&](Sum &value, int64_t at) { data[at] = narrow<Output>(value); });
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++)
            data[offset(GN_GEMM_C, i / COLUMNS, 0) + i % COLUMNS * SPACING] =
                narrow<Output>(values[i / COLUMNS][i % COLUMNS]);
    }
};
