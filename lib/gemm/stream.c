/* f32 GEMM in one kernel that splits its operands as it reads them: skinny and mid-size products.
 */
#include "gemm/stream.h"

#include "device/kernel.h"
#include "gemm/gemm.h"

#include <math.h>
#include <stdio.h>


enum {
    LEAST_K = 32, /* below this the error bound has no room for the split's own error */
    MOST_K = 1 << 30,
    WIDTHS = 4 /* of the short side: 16, 32, 64 and 128 lines */
};

typedef struct state {
    gn_stream_gemm parameters;
    gn_kernel kernel;
    int64_t blocks;
} state;

typedef struct tiling {
    int narrow, cluster;
    double microseconds;
} tiling;

static double tiles_of(const gn_product *product, int narrow)
{
    return (double)product->batch *
           (double)gn_ceil_div(GN_MAX(product->m, product->n), GN_STREAM_LONG) *
           (double)gn_ceil_div(GN_MIN(product->m, product->n), narrow);
}

/* A rough time on an H100, which runs `resident` such clusters at once. */
static tiling estimate(const gn_product *product, int narrow, int cluster, int resident)
{
    double step = 0.28 + 0.0065 * narrow;
    double fixed = 3.0 + 0.015 * narrow + (cluster > 1 ? 1.0 : 0);
    double steps = (double)gn_ceil_div(gn_ceil_div(product->k, GN_STREAM_DEPTH), cluster);
    return (tiling){narrow, cluster,
                    ceil(tiles_of(product, narrow) / resident) * (fixed + steps * step)};
}

/* `resident` is indexed by the size of the cluster. With `only` above 0, that is the width. */
static tiling best_tiling(const gn_product *product, const int *resident, int only)
{
    tiling best = {.microseconds = INFINITY};
    for (int narrow = 16; narrow <= GN_STREAM_LONG; narrow *= 2) {
        for (int cluster = 1; cluster <= GN_STREAM_MAX_CLUSTER; cluster++) {
            if ((only && narrow != only) || resident[cluster] == 0 ||
                (int64_t)cluster * GN_STREAM_DEPTH > product->k)
                continue;
            tiling next = estimate(product, narrow, cluster, resident[cluster]);
            best = next.microseconds < best.microseconds ? next : best;
        }
    }
    return best;
}

static bool preferred(const gpunn_context *context, const gn_problem *problem)
{
    gn_product product = gn_product_of(problem);
    return context->device.capability == 90 && problem->precision == GPUNN_PRECISION_ACCURATE &&
           GN_MIN(product.m, product.n) > 8 && gn_product_operations(&product) > 2e7 &&
           (GN_MIN(product.m, product.n) <= 256 || gn_product_operations(&product) < 4e9);
}

static gpunn_status get_kernel(gpunn_context *context, int narrow, gn_kernel *kernel)
{
    char macros[32];
    snprintf(macros, sizeof macros, "NARROW=%d", narrow);
    return gn_kernel_get(context, "gemm/stream.cu", macros, "stream_gemm", GN_STREAM_THREADS,
                         (unsigned)GN_STREAM_SHARED(narrow), kernel);
}

/* How the card's groups of multiprocessors hold clusters differs from one card to the next. Every
 * width takes a whole multiprocessor, so any of them can ask. */
static gpunn_status count_resident(gpunn_context *context, const gn_product *product, int *resident)
{
    for (int cluster = 1; cluster <= GN_STREAM_MAX_CLUSTER; cluster++)
        resident[cluster] = context->device.multiprocessors / cluster;
    gn_kernel kernel;
    GN_TRY(get_kernel(context, best_tiling(product, resident, 0).narrow, &kernel));
    for (kernel.cluster = 2; kernel.cluster <= GN_STREAM_MAX_CLUSTER; kernel.cluster++)
        GN_TRY(gn_kernel_resident_clusters(context, &kernel, &resident[kernel.cluster]));
    return GPUNN_OK;
}

static void describe(const gn_problem *problem, gn_stream_gemm *parameters, int narrow)
{
    const gn_product *product = &parameters->product;
    for (int which = 0; which < 2; which++) {
        int operand = (product->m >= product->n) == (which == 0) ? GN_GEMM_A : GN_GEMM_B;
        const gn_matrix *matrix = &product->matrix[operand];
        bool is_a = operand == GN_GEMM_A;
        gn_stream_side *side = &parameters->side[which];
        side->operand = operand;
        side->lines = is_a ? product->m : product->n;
        side->line_stride = is_a ? matrix->row_stride : matrix->column_stride;
        side->k_stride = is_a ? matrix->column_stride : matrix->row_stride;
        side->tiles = (int)gn_ceil_div(side->lines, which ? narrow : GN_STREAM_LONG);
        side->along_k = gn_product_along_k(product, operand);
        side->aligned = gn_product_has_vectors(problem, product, operand, side->along_k);
    }
    parameters->aligned_output = gn_product_has_vectors(problem, product, GN_GEMM_C, false);
}

static gpunn_status plan_stream(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    if (problem->operand[GN_GEMM_A].type != GPUNN_F32)
        return gn_decline("it is for f32");
    if (problem->precision == GPUNN_PRECISION_IEEE)
        return gn_decline("the precision is ieee");
    state *self = plan->state;
    const gn_product *product = &self->parameters.product;
    self->parameters.product = gn_product_of(problem);
    if (product->k < LEAST_K || product->k > MOST_K ||
        tiles_of(product, 16) * GN_STREAM_MAX_CLUSTER > INT32_MAX)
        return gn_decline("k must be from %d to 2^30, and the tiles fewer than 2^28", LEAST_K);
    bool wgmma = false;
    if (context->device.capability == 90 && context->device.has_clusters)
        GN_TRY(gn_kernels_have_wgmma(context, &wgmma));
    if (!wgmma)
        return gn_decline("it needs compute capability 9.0 and NVRTC 12");

    int only = plan->variant ? 8 << plan->variant : 0;
    if (plan->variant > WIDTHS || only / 2 >= GN_MAX(GN_MIN(product->m, product->n), 16))
        return gn_decline("its tile would be mostly empty");
    int resident[GN_STREAM_MAX_CLUSTER + 1];
    GN_TRY(count_resident(context, product, resident));
    tiling chosen = best_tiling(product, resident, only);
    describe(problem, &self->parameters, chosen.narrow);
    self->parameters.cluster = chosen.cluster;
    self->parameters.steps = (int)(gn_ceil_div(product->k, GN_STREAM_DEPTH) / chosen.cluster);
    self->parameters.longer = (int)(gn_ceil_div(product->k, GN_STREAM_DEPTH) % chosen.cluster);
    self->blocks = (int64_t)tiles_of(product, chosen.narrow) * chosen.cluster;
    plan->variants = 1 + WIDTHS;
    snprintf(plan->detail, sizeof plan->detail, "128x%d tiles, k in %d", chosen.narrow,
             chosen.cluster);
    GN_TRY(get_kernel(context, chosen.narrow, &self->kernel));
    self->kernel.cluster = (unsigned)chosen.cluster;
    self->kernel.overlaps = true;
    return GPUNN_OK;
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    state *self = plan->state;
    gn_product_bind(&self->parameters.product, arguments);
    return gn_kernel_launch(context, &self->kernel, self->blocks, &self->parameters);
}

const gn_method gn_gemm_stream = {
    .name = "stream",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .state_size = sizeof(state),
    .preferred = preferred,
    .plan = plan_stream,
    .run = run,
};
