/* GEMM on the CPU through the BLAS, for the types and layouts that it takes as they are. */
#include "vendor/blas.h"
#include "gemm/gemm.h"

typedef struct state {
    gn_product product;
    gpunn_type type;
    gn_storage storage[GN_GEMM_BIAS];
    gn_plan *epilogue;
} state;

static gpunn_status plan_blas(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    GN_TRY(gn_library_load(GN_LIBRARY_BLAS));
    state *self = plan->state;
    const gn_product *product = &self->product;
    self->product = gn_product_of(problem);
    self->type = problem->operand[GN_GEMM_A].type;
    if (gn_type_is_half(self->type))
        return gn_decline("it has no 16-bit types");
    GN_TRY(gn_product_check_storage(product));
    for (int i = 0; i < GN_GEMM_BIAS; i++)
        self->storage[i] = gn_product_storage(product, i);
    return gn_gemm_plan_epilogue(context, plan, problem, true, &self->epilogue);
}

static gn_blas_matrix factor(const state *self, int operand, int64_t index)
{
    return (gn_blas_matrix){gn_product_data(&self->product, operand, index),
                            self->storage[operand].form, (int)self->storage[operand].leading};
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    state *self = plan->state;
    gn_product *product = &self->product;
    gn_product_bind(product, arguments);
    for (int64_t index = 0; index < product->batch; index++)
        gn_blas_gemm(self->type, (int)product->m, (int)product->n, (int)product->k, product->alpha,
                     factor(self, GN_GEMM_A, index), factor(self, GN_GEMM_B, index), product->beta,
                     gn_product_data(product, GN_GEMM_C, index),
                     (int)self->storage[GN_GEMM_C].leading);
    return gn_gemm_run_epilogue(context, self->epilogue, arguments);
}

const gn_method gn_gemm_blas = {
    .name = "blas",
    .device = GN_CPU,
    .library = GN_LIBRARY_BLAS,
    .state_size = sizeof(state),
    .plan = plan_blas,
    .run = run,
};
