/* A batch of matrix products in normal form, as every GEMM method and kernel sees it. */
#ifndef GN_GEMM_PRODUCT_H
#define GN_GEMM_PRODUCT_H

#include "kernel/activation.h"

enum {
    GN_GEMM_C,
    GN_GEMM_A,
    GN_GEMM_B,
    GN_GEMM_BIAS,
    GN_GEMM_OPERANDS,
    GN_GEMM_BATCH_AXES = 6
};

/* Strides count elements. The stride of an axis of length 1 is 0. */
typedef struct gn_matrix {
    char *data; /* NULL for an absent bias */
    int64_t row_stride, column_stride;
    int64_t batch_stride[GN_GEMM_BATCH_AXES];
    int32_t element_size, conjugate;
} gn_matrix;

typedef struct gn_product {
    int64_t m, n, k;                         /* k is 0 when alpha is */
    int64_t batch;                           /* the product of batch_shape */
    int64_t batch_shape[GN_GEMM_BATCH_AXES]; /* fastest first; unused axes have length 1 */
    int32_t batch_rank;
    int32_t reads_output;
    int32_t is_bare; /* an output is just its sum */
    int32_t swapped; /* this is the transpose of the caller's product */
    gn_activation activation;
    double alpha[2], beta[2];
    gn_matrix matrix[GN_GEMM_OPERANDS];
} gn_product;

/* Where one matrix of the batch starts. */
GN_SHARED char *gn_product_data(const gn_product *product, int operand, int64_t index)
{
    const gn_matrix *matrix = &product->matrix[operand];
    int64_t offset = 0;
    int axis = 0;
    GN_ROLLED
    for (; axis + 1 < product->batch_rank; axis++) {
        offset += index % product->batch_shape[axis] * matrix->batch_stride[axis];
        index /= product->batch_shape[axis];
    }
    offset += index * matrix->batch_stride[axis];
    return matrix->data ? matrix->data + offset * matrix->element_size : matrix->data;
}

#endif
