/* gpunn_gemm against BLAS. */
#include "bench/problems.h"

#include <cblas.h>

static void call_blas(gpunn_context *context, void *user)
{
    (void)context;
    const overhead_product *p = user;
    int n = (int)p->c.shape[0];
    if (p->c.type == GPUNN_F32)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, p->a.data, n, p->b.data,
                    n, 0, p->c.data, n);
    else
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, p->a.data, n, p->b.data,
                    n, 0, p->c.data, n);
}

void overhead_blas(gpunn_context *context)
{
    for (gpunn_type type = GPUNN_F32; type <= GPUNN_F64; type++) {
        for (int side = 16; side <= 1024; side *= 4) {
            overhead_product product = overhead_product_make(context, type, side);
            overhead_compare(context, product.label, overhead_product_call, call_blas, &product);
        }
    }
}
