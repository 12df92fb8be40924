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
    VECTORS = 4, /* with so few, cuBLAS runs at memory speed */
    NARROWEST = 32,
    WIDTHS = 3 /* of the short side: 32, 64 and 128 lines */
};

#define HOPELESS 1.3 /* times the estimate of the rule's tiling */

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
static double estimate(const gn_product *product, int narrow, int cluster, int resident)
{
    double tiles = tiles_of(product, narrow);
    double steps = (double)gn_ceil_div(gn_ceil_div(product->k, GN_STREAM_DEPTH), cluster);
    double step = 0.45 + 0.0045 * narrow;
    double fixed = 3.2 + 0.025 * narrow + (cluster > 1 ? 1.2 + 0.007 * narrow : 0);
    return fmax(ceil(tiles / resident) * (fixed + steps * step),
                fixed + gn_product_input_bytes(product) / 2.8e6);
}

/* The best of the tilings that `only` leaves open. Given the kernel, it asks how many clusters this
 * card holds, which depends on how its multiprocessors are grouped; otherwise it guesses. */
static tiling best_tiling(const gpunn_context *context, const gn_product *product, tiling only,
                          gn_kernel *kernel)
{
    tiling best = {.microseconds = INFINITY};
    for (int narrow = NARROWEST; narrow <= GN_STREAM_LONG; narrow *= 2) {
        for (int cluster = 1; cluster <= GN_STREAM_MAX_CLUSTER; cluster++) {
            if ((only.narrow && narrow != only.narrow) ||
                (only.cluster && cluster != only.cluster) ||
                (int64_t)cluster * GN_STREAM_DEPTH > product->k)
                continue;
            int places = context->device.multiprocessors;
            int resident = (cluster > 2 ? places * 10 / 11 : places) / cluster;
            if (kernel) {
                kernel->cluster = (unsigned)cluster;
                resident = gn_kernel_resident_clusters(context, kernel);
            }
            double time = resident > 0 ? estimate(product, narrow, cluster, resident) : INFINITY;
            if (time < best.microseconds)
                best = (tiling){narrow, cluster, time};
        }
    }
    return best;
}

static bool preferred(const gpunn_context *context, const gn_problem *problem)
{
    if (context->device.capability != 90 || problem->precision != GPUNN_PRECISION_ACCURATE)
        return false;
    gn_product product = gn_product_of(problem);
    double time = best_tiling(context, &product, (tiling){0}, NULL).microseconds;
    return GN_MIN(product.m, product.n) > VECTORS && time < gn_gemm_vendor_estimate(&product, 1) &&
           time < gn_gemm_split_estimate(context, &product, 1);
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
    GN_TRY(gn_gemm_check_f32(problem));
    state *self = plan->state;
    const gn_product *product = &self->parameters.product;
    self->parameters.product = gn_product_of(problem);
    if (product->k < LEAST_K || product->k > MOST_K ||
        tiles_of(product, NARROWEST) * GN_STREAM_MAX_CLUSTER > INT32_MAX)
        return gn_decline("k must be from %d to 2^30, and the tiles fewer than 2^28", LEAST_K);
    bool wgmma = false;
    if (context->device.capability == 90 && context->device.has_clusters)
        GN_TRY(gn_kernels_have_wgmma(context, &wgmma));
    if (!wgmma)
        return gn_decline("it needs compute capability 9.0 and NVRTC 12");

    /* After the rule's choice, the variants are each width with each size of cluster. */
    tiling rule = best_tiling(context, product, (tiling){0}, NULL);
    tiling chosen = {.narrow = rule.narrow};
    if (plan->variant > 0) {
        chosen = (tiling){NARROWEST << (plan->variant - 1) % WIDTHS,
                          (plan->variant - 1) / WIDTHS + 1, 0};
        if (best_tiling(context, product, chosen, NULL).microseconds > HOPELESS * rule.microseconds)
            return gn_decline("that tiling cannot win");
    }
    char macros[32];
    snprintf(macros, sizeof macros, "NARROW=%d", chosen.narrow);
    GN_TRY(gn_kernel_get(context, "gemm/stream.cu", macros, "stream_gemm", GN_STREAM_THREADS,
                         (unsigned)GN_STREAM_SHARED(chosen.narrow), &self->kernel));
    chosen = best_tiling(context, product, chosen, &self->kernel);
    if (chosen.cluster == 0)
        return gn_decline("the card cannot run its clusters");
    describe(problem, &self->parameters, chosen.narrow);
    self->parameters.cluster = chosen.cluster;
    self->parameters.steps = (int)(gn_ceil_div(product->k, GN_STREAM_DEPTH) / chosen.cluster);
    self->parameters.longer = (int)(gn_ceil_div(product->k, GN_STREAM_DEPTH) % chosen.cluster);
    self->blocks = (int64_t)tiles_of(product, chosen.narrow) * chosen.cluster;
    plan->variants = 1 + WIDTHS * GN_STREAM_MAX_CLUSTER;
    snprintf(plan->detail, sizeof plan->detail, "128x%d tiles, k in %d", chosen.narrow,
             chosen.cluster);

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
