/* The GEMM that takes every problem on every card. */
#include "gemm/portable.h"

#include "device/kernel.h"
#include "gemm/gemm.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    THREADS = 256,
    LEAST_SLICE = 256,
    WAVES = 1024
};

typedef struct state {
    gn_portable_gemm parameters;
    gn_kernel multiply, combine;
    int64_t blocks;
} state;

static int64_t tiles_of(const gn_product *product, int tile)
{
    return gn_ceil_div(product->m, tile) * gn_ceil_div(product->n, tile) * product->batch;
}

static gpunn_status plan_portable(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    state *self = plan->state;
    gn_portable_gemm *parameters = &self->parameters;
    parameters->product = gn_product_of(problem);
    const gn_product *product = &parameters->product;
    gpunn_type input = problem->operand[GN_GEMM_A].type;
    size_t sum_size = GN_MAX(gpunn_type_size(input), sizeof(float));
    int multiprocessors = context->device.multiprocessors;

    /* The largest tile that registers allow, if it is more than half full and fills the card. */
    int tile = 512 / (int)sum_size;
    if (GN_MIN(product->m, product->n) <= tile / 2 ||
        tiles_of(product, tile) * gn_ceil_div(product->k, LEAST_SLICE) < multiprocessors)
        tile = 32;
    int64_t tiles = tiles_of(product, tile);

    int64_t outputs = product->batch * product->m * product->n;
    int64_t slices =
        GN_MIN(multiprocessors * (tile == 32 ? 4 : 1) / tiles, product->k / LEAST_SLICE);
    int64_t room = (int64_t)(problem->workspace_limit & ~(size_t)(GN_WORKSPACE_ALIGNMENT - 1));
    slices = GN_MAX(GN_MIN(slices, room / (int64_t)sum_size / outputs), 1);
    parameters->slice_length = gn_round_up(gn_ceil_div(product->k, slices), 16);
    parameters->slices = slices > 1 ? gn_ceil_div(product->k, parameters->slice_length) : 1;
    if (parameters->slices > 1)
        gn_plan_reserve(plan, (size_t)(parameters->slices * outputs) * sum_size);
    self->blocks = gn_kernel_grid(context, tiles * parameters->slices, WAVES);
    snprintf(plan->detail, sizeof plan->detail, "%dx%d tiles, k in %" PRId64, tile, tile,
             parameters->slices);

    char macros[128];
    snprintf(macros, sizeof macros, "INPUT=%s OUTPUT=%s TILE=%d A_ALONG_K=%d B_ALONG_K=%d",
             gn_type_kernel_name(input), gn_type_kernel_name(problem->operand[GN_GEMM_C].type),
             tile, gn_product_along_k(product, GN_GEMM_A), gn_product_along_k(product, GN_GEMM_B));
    GN_TRY(gn_kernel_get(context, "gemm/portable.cu", macros, "multiply", THREADS, 0,
                         &self->multiply));
    return gn_kernel_get(context, "gemm/portable.cu", macros, "combine", THREADS, 0,
                         &self->combine);
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    state *self = plan->state;
    gn_portable_gemm *parameters = &self->parameters;
    gn_product *product = &parameters->product;
    gn_product_bind(product, arguments);
    parameters->partial = arguments->workspace;
    GN_TRY(gn_kernel_launch(context, &self->multiply, self->blocks, parameters));
    if (parameters->slices == 1)
        return GPUNN_OK;
    return gn_kernel_launch(context, &self->combine,
                            gn_ceil_div(product->batch * product->m * product->n, THREADS),
                            parameters);
}

const gn_method gn_gemm_portable = {
    .name = "portable",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .state_size = sizeof(state),
    .plan = plan_portable,
    .run = run,
};
