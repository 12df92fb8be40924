/* The parameters of the portable GEMM kernels. */
#ifndef GN_GEMM_PORTABLE_H
#define GN_GEMM_PORTABLE_H

#include "gemm/product.h"

typedef struct gn_portable_gemm {
    gn_product product;
    int64_t slices, slice_length; /* of k */
    void *partial; /* [slices][batch][m][n] sums, when there is more than one slice */
} gn_portable_gemm;

#endif
