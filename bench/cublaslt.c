/* gpunn_gemm against cuBLASLt, with the first algorithm of its heuristic. */
#include "bench/problems.h"

#include <cublasLt.h>

static const size_t workspace_bytes = (size_t)32 << 20;

typedef struct direct {
    overhead_product ours;
    cublasLtHandle_t handle;
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t square;
    cublasLtMatmulHeuristicResult_t choice;
    void *workspace;
} direct;

/* Row-major c = a b is column-major c = b a. */
static void call_cublaslt(gpunn_context *context, void *user)
{
    static const double wide[] = {1, 0};
    static const float narrow[] = {1, 0};
    const direct *d = user;
    const overhead_product *p = &d->ours;
    bool is_wide = p->c.type == GPUNN_F64;
    REQUIRE(cublasLtMatmul(d->handle, d->product, is_wide ? (const void *)wide : narrow, p->b.data,
                           d->square, p->a.data, d->square,
                           is_wide ? (const void *)&wide[1] : &narrow[1], p->c.data, d->square,
                           p->c.data, d->square, &d->choice.algo, d->workspace, workspace_bytes,
                           gpunn_context_stream(context)));
}

static void compare(gpunn_context *context, direct *d, gpunn_type type, int side)
{
    static const cudaDataType types[] = {
        [GPUNN_F16] = CUDA_R_16F, [GPUNN_F32] = CUDA_R_32F, [GPUNN_F64] = CUDA_R_64F};
    bool wide = type == GPUNN_F64;
    cublasLtMatmulPreference_t preference = NULL;
    int found = 0;
    d->ours = overhead_product_make(context, type, side);
    REQUIRE(cublasLtMatmulDescCreate(&d->product, wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                                     wide ? CUDA_R_64F : CUDA_R_32F));
    REQUIRE(cublasLtMatrixLayoutCreate(&d->square, types[type], side, side, side));
    REQUIRE(cublasLtMatmulPreferenceCreate(&preference));
    REQUIRE(cublasLtMatmulPreferenceSetAttribute(preference,
                                                 CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                 &workspace_bytes, sizeof workspace_bytes));
    REQUIRE(cublasLtMatmulAlgoGetHeuristic(d->handle, d->product, d->square, d->square, d->square,
                                           d->square, preference, 1, &d->choice, &found));
    REQUIRE(found != 1);
    overhead_compare(context, d->ours.label, overhead_product_call, call_cublaslt, d);
    REQUIRE(cublasLtMatmulPreferenceDestroy(preference));
    REQUIRE(cublasLtMatrixLayoutDestroy(d->square));
    REQUIRE(cublasLtMatmulDescDestroy(d->product));
}

void overhead_cublaslt(gpunn_context *context)
{
    static const gpunn_type types[] = {GPUNN_F16, GPUNN_F32, GPUNN_F64};
    static const int sides[] = {64, 512, 2048};
    direct d = {0};
    REQUIRE(gpunn_memory_allocate(context, workspace_bytes, &d.workspace));
    REQUIRE(cublasLtCreate(&d.handle));
    for (size_t type = 0; type < COUNT(types); type++)
        for (size_t side = 0; side < COUNT(sides); side++)
            compare(context, &d, types[type], sides[side]);
    REQUIRE(cublasLtDestroy(d.handle));
    REQUIRE(gpunn_memory_free(context, d.workspace));
}
