/* Describes a product as a long side and a short one. */
#include "gemm/gemm.h"

gn_side gn_product_side(const gn_problem *problem, const gn_product *product, int operand,
                        int extent)
{
    const gn_matrix *matrix = &product->matrix[operand];
    bool is_a = operand == GN_GEMM_A;
    bool along_k = gn_product_along_k(product, operand);
    int64_t lines = is_a ? product->m : product->n;
    return (gn_side){.lines = lines,
                     .line_stride = is_a ? matrix->row_stride : matrix->column_stride,
                     .k_stride = is_a ? matrix->column_stride : matrix->row_stride,
                     .tiles = gn_divider_of(gn_ceil_div(lines, extent)),
                     .extent = extent,
                     .operand = operand,
                     .along_k = along_k,
                     .aligned = gn_product_has_vectors(problem, product, operand, along_k)};
}

void gn_product_sides(const gn_problem *problem, const gn_product *product, const int extent[2],
                      gn_side sides[2])
{
    bool tall = product->m >= product->n;
    sides[0] = gn_product_side(problem, product, tall ? GN_GEMM_A : GN_GEMM_B, extent[0]);
    sides[1] = gn_product_side(problem, product, tall ? GN_GEMM_B : GN_GEMM_A, extent[1]);
}
