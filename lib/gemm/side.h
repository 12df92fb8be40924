/* A product as a long side and a short one, for the kernels that read their operands as they are.
 */
#ifndef GN_GEMM_SIDE_H
#define GN_GEMM_SIDE_H

#include "gemm/product.h"
#include "kernel/divider.h"

/* The rows of a, or the columns of b. */
typedef struct gn_side {
    int64_t lines, line_stride, k_stride;
    gn_divider tiles; /* that cover all lines */
    int32_t extent;   /* lines of a tile */
    int32_t operand;
    int32_t along_k, aligned;
} gn_side;

#endif
