/* GEMM through cuBLASLt. Its matrices are column-major, so it is given b first and a second. */
#include "gemm/gemm.h"
#include "vendor/cublas.h"

#include <stdio.h>

enum {
    MAX_CANDIDATES = 32,
    WORKSPACE = 32 << 20, /* what NVIDIA advises for Hopper */
    MAX_LENGTH = 1 << 26, /* cuBLASLt has been seen to fail at launch on 2^27 columns */
    MAX_CALLS = 256       /* it takes one batch axis; the others are a loop */
};

typedef struct state {
    gn_product product;
    bool is_double, fused_bias;
    cublasLtMatmulDesc_t description;
    cublasLtMatrixLayout_t layout[GN_GEMM_BIAS];
    cublasLtMatmulHeuristicResult_t choice;
    gn_plan *epilogue;
} state;

static const cudaDataType_t data_types[] = {
    [GPUNN_F16] = CUDA_R_16F, [GPUNN_BF16] = CUDA_R_16BF,       [GPUNN_F32] = CUDA_R_32F,
    [GPUNN_F64] = CUDA_R_64F, [GPUNN_COMPLEX_F32] = CUDA_C_32F, [GPUNN_COMPLEX_F64] = CUDA_C_64F,
};

#define SET(function, object, attribute, type, value)                                              \
    GN_CUBLAS(function, object, attribute, &(type){(type)(value)}, sizeof(type))
#define SET_DESCRIPTION(...) SET(cublasLtMatmulDescSetAttribute, __VA_ARGS__)
#define SET_LAYOUT(...) SET(cublasLtMatrixLayoutSetAttribute, __VA_ARGS__)
#define SET_PREFERENCE(...) SET(cublasLtMatmulPreferenceSetAttribute, __VA_ARGS__)

double gn_gemm_vendor_estimate(const gn_product *product, int parts)
{
    double arithmetic = gn_product_operations(product) * parts * parts / 48e6;
    double outputs = (double)product->batch * (double)product->m * (double)product->n;
    double memory = (gn_product_input_bytes(product) + outputs * 4 * parts) / 3e6;
    return 2.5 + 0.007 * (double)GN_MIN(product->k, 1024) + arithmetic + memory;
}

static void release_handle(void *handle)
{
    gn_cublas.cublasLtDestroy(handle);
}

static gpunn_status check_fit(const gn_product *product)
{
    if (product->k == 0)
        return gn_decline("there is nothing to multiply");
    if (GN_MAX(product->m, product->n) > MAX_LENGTH || product->batch_shape[0] > INT32_MAX)
        return gn_decline("an axis is too long for it");
    bool backwards = false;
    for (int i = 0; i < GN_GEMM_BIAS; i++)
        backwards |= product->matrix[i].batch_stride[0] < 0;
    if (backwards || product->batch / product->batch_shape[0] > MAX_CALLS)
        return gn_decline("it cannot take the strides of the batch");
    return gn_product_check_storage(product);
}

static gpunn_status describe_matrix(state *self, const gn_problem *problem, int operand)
{
    const gn_product *product = &self->product;
    gn_storage storage = gn_product_storage(product, operand);
    uint64_t rows = (uint64_t)gn_product_rows(product, operand);
    uint64_t columns = (uint64_t)gn_product_columns(product, operand);
    bool plain = storage.form == 'N';
    GN_TRY(GN_CUBLAS(cublasLtMatrixLayoutCreate, &self->layout[operand],
                     data_types[problem->operand[operand].type], plain ? columns : rows,
                     plain ? rows : columns, storage.leading));
    GN_TRY(SET_LAYOUT(self->layout[operand], CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t,
                      product->batch_shape[0]));
    GN_TRY(SET_LAYOUT(self->layout[operand], CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t,
                      product->matrix[operand].batch_stride[0]));
    if (plain)
        return GPUNN_OK;
    return SET_DESCRIPTION(self->description,
                           operand == GN_GEMM_B ? CUBLASLT_MATMUL_DESC_TRANSA
                                                : CUBLASLT_MATMUL_DESC_TRANSB,
                           int32_t, storage.form == 'C' ? CUBLAS_OP_C : CUBLAS_OP_T);
}

/* The pedantic type keeps NVIDIA_TF32_OVERRIDE=1 from turning f32 into TF32. */
static cublasComputeType_t compute_type(const gn_problem *problem, const state *self, bool any)
{
    if (self->is_double)
        return CUBLAS_COMPUTE_64F;
    if (gn_type_is_half(problem->operand[GN_GEMM_A].type))
        return CUBLAS_COMPUTE_32F;
    if (problem->precision == GPUNN_PRECISION_FAST)
        return CUBLAS_COMPUTE_32F_FAST_TF32;
    return any ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_32F_PEDANTIC;
}

static gpunn_status describe(state *self, const gn_problem *problem, bool any)
{
    gpunn_type input = problem->operand[GN_GEMM_A].type;
    self->is_double = input == GPUNN_F64 || input == GPUNN_COMPLEX_F64;
    GN_TRY(GN_CUBLAS(cublasLtMatmulDescCreate, &self->description, compute_type(problem, self, any),
                     data_types[gn_type_is_half(input) ? GPUNN_F32 : input]));
    for (int i = 0; i < GN_GEMM_BIAS; i++)
        GN_TRY(describe_matrix(self, problem, i));
    if (!self->fused_bias)
        return GPUNN_OK;
    GN_TRY(SET_DESCRIPTION(self->description, CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t,
                           CUBLASLT_EPILOGUE_BIAS));
    /* The heuristic reads the bias's alignment from this pointer. */
    return SET_DESCRIPTION(self->description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, void *,
                           gn_stand_in(GN_GEMM_BIAS, GN_MAX_ALIGNMENT));
}

static gpunn_status state_preference(const state *self, const gn_problem *problem, bool any,
                                     cublasLtMatmulPreference_t preference)
{
    static const struct {
        int attribute, operand;
    } alignments[] = {{CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, GN_GEMM_B},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, GN_GEMM_A},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, GN_GEMM_C},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, GN_GEMM_C}};
    for (size_t i = 0; i < GN_COUNT(alignments); i++) {
        int operand = alignments[i].operand;
        int alignment = gn_product_alignment(problem, &self->product, operand);
        if (alignment < self->product.matrix[operand].element_size)
            return gn_decline("it needs complex values aligned to their whole size");
        GN_TRY(SET_PREFERENCE(preference, alignments[i].attribute, uint32_t, alignment));
    }
    GN_TRY(SET_PREFERENCE(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t,
                          GN_MIN(problem->workspace_limit, WORKSPACE)));
    return SET_PREFERENCE(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t,
                          any ? CUBLASLT_REDUCTION_SCHEME_MASK
                              : CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
}

static gpunn_status choose(cublasLtHandle_t handle, const gn_problem *problem, gn_plan *plan)
{
    state *self = plan->state;
    bool any = plan->method->by_name_only;
    GN_TRY(describe(self, problem, any));
    cublasLtMatmulPreference_t preference = NULL;
    GN_TRY(GN_CUBLAS(cublasLtMatmulPreferenceCreate, &preference));
    cublasLtMatmulHeuristicResult_t candidates[MAX_CANDIDATES];
    int count = 0;
    gpunn_status status = state_preference(self, problem, any, preference);
    if (status == GPUNN_OK)
        status =
            GN_CUBLAS(cublasLtMatmulAlgoGetHeuristic, handle, self->description,
                      self->layout[GN_GEMM_B], self->layout[GN_GEMM_A], self->layout[GN_GEMM_C],
                      self->layout[GN_GEMM_C], preference, MAX_CANDIDATES, candidates, &count);
    gn_cublas.cublasLtMatmulPreferenceDestroy(preference);
    GN_TRY(status);
    if (plan->variant >= count || candidates[plan->variant].status != CUBLAS_STATUS_SUCCESS)
        return gn_decline("it has no algorithm for this problem");
    self->choice = candidates[plan->variant];
    plan->variants = count;
    plan->workspace = self->choice.workspace;
    snprintf(plan->detail, sizeof plan->detail, "algorithm %d of %d%s", plan->variant + 1, count,
             self->fused_bias ? ", fused bias" : "");
    return GPUNN_OK;
}

static void destroy(gpunn_context *context, gn_plan *plan)
{
    (void)context;
    state *self = plan->state;
    for (int i = 0; i < GN_GEMM_BIAS; i++) {
        if (self->layout[i])
            gn_cublas.cublasLtMatrixLayoutDestroy(self->layout[i]);
        self->layout[i] = NULL;
    }
    if (self->description)
        gn_cublas.cublasLtMatmulDescDestroy(self->description);
    self->description = NULL;
}

static bool bias_fuses(const gn_problem *problem, const gn_product *product)
{
    const gn_matrix *bias = &product->matrix[GN_GEMM_BIAS];
    return gn_problem_has(problem, GN_GEMM_BIAS) && bias->row_stride == 0 &&
           bias->column_stride == 1 && bias->batch_stride[0] == 0 &&
           gn_product_alignment(problem, product, GN_GEMM_BIAS) == GN_MAX_ALIGNMENT &&
           !gn_type_is_complex(problem->operand[GN_GEMM_C].type);
}

static gpunn_status plan_cublaslt(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    state *self = plan->state;
    self->product = gn_product_of(problem);
    GN_TRY(check_fit(&self->product));
    GN_TRY(gn_library_load(GN_LIBRARY_CUBLAS));
    gn_handle *handle = &context->handles[GN_LIBRARY_CUBLAS];
    handle->release = release_handle;
    if (!handle->value)
        GN_TRY(GN_CUBLAS(cublasLtCreate, &handle->value));

    self->fused_bias = bias_fuses(problem, &self->product);
    gpunn_status status = choose(handle->value, problem, plan);
    if (status == GPUNN_ERROR_UNSUPPORTED && self->fused_bias) {
        destroy(context, plan);
        self->fused_bias = false;
        status = choose(handle->value, problem, plan);
    }
    GN_TRY(status);
    /* Activations are never cuBLASLt's: its GELU is the tanh form, and its ReLU need not keep NaN.
     */
    return gn_gemm_plan_epilogue(context, plan, problem, !self->fused_bias, &self->epilogue);
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    state *self = plan->state;
    gn_product *product = &self->product;
    gn_product_bind(product, arguments);
    /* cuBLASLt reads a complex scalar as one aligned value. */
    _Alignas(16) double wide[] = {product->alpha[0], product->alpha[1], product->beta[0],
                                  product->beta[1]};
    _Alignas(16) float single[] = {(float)wide[0], (float)wide[1], (float)wide[2], (float)wide[3]};
    const void *alpha = self->is_double ? (const void *)wide : single;
    const void *beta = self->is_double ? (const void *)(wide + 2) : single + 2;

    for (int64_t index = 0; index < product->batch; index += product->batch_shape[0]) {
        char *c = gn_product_data(product, GN_GEMM_C, index);
        if (self->fused_bias)
            GN_TRY(SET_DESCRIPTION(self->description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, void *,
                                   gn_product_data(product, GN_GEMM_BIAS, index)));
        GN_TRY(GN_CUBLAS(cublasLtMatmul, context->handles[GN_LIBRARY_CUBLAS].value,
                         self->description, alpha, gn_product_data(product, GN_GEMM_B, index),
                         self->layout[GN_GEMM_B], gn_product_data(product, GN_GEMM_A, index),
                         self->layout[GN_GEMM_A], beta, c, self->layout[GN_GEMM_C], c,
                         self->layout[GN_GEMM_C], &self->choice.algorithm, arguments->workspace,
                         plan->workspace, context->device.stream));
    }
    return gn_gemm_run_epilogue(context, self->epilogue, arguments);
}

#define METHOD(method_name, peer)                                                                  \
    {                                                                                              \
        .name = (method_name),                                                                     \
        .device = GN_CUDA,                                                                         \
        .library = GN_LIBRARY_CUBLAS,                                                              \
        .by_name_only = (peer),                                                                    \
        .state_size = sizeof(state),                                                               \
        .plan = plan_cublaslt,                                                                     \
        .run = run,                                                                                \
        .destroy = destroy,                                                                        \
    }

const gn_method gn_gemm_cublaslt = METHOD("cublaslt", false);

/* The benchmark's peer, which may also reduce in the output's type or with atomics. */
const gn_method gn_gemm_cublaslt_any = METHOD("cublaslt-any", true);
