/* f32 GEMM in one kernel that splits its operands as it reads them: skinny and mid-size products.
 */
#include "gemm/fused.h"

#include "device/kernel.h"
#include "gemm/gemm.h"

#include <math.h>
#include <stdio.h>

enum {
    LEAST_K = 32, /* below this the error bound has no room for the split's own error */
    MOST_K = 1 << 24,
    NARROWEST = 64,
    WIDTHS = 2 /* of the short side: 64 and 128 lines */
};

#define HOPELESS 1.6 /* times the estimate of the rule's tiling */

typedef struct state {
    gn_fused_gemm parameters;
    gn_kernel kernel;
} state;

typedef struct tiling {
    int narrow, cluster;
    gn_gemm_time time;
} tiling;

static double tiles_of(const gn_product *product, int narrow)
{
    return (double)product->batch *
           (double)gn_ceil_div(GN_MAX(product->m, product->n), GN_FUSED_LONG) *
           (double)gn_ceil_div(GN_MIN(product->m, product->n), narrow);
}

/* On an H100, which runs `resident` such clusters at once. */
static gn_gemm_time estimate(const gn_product *product, int narrow, int cluster, int resident)
{
    double rounds = ceil(tiles_of(product, narrow) / resident);
    double steps = (double)gn_ceil_div(gn_ceil_div(product->k, GN_FUSED_DEPTH), cluster);
    double step = 0.35 + 0.0078 * narrow;
    double finish = 0.6 + 0.009 * narrow + (cluster > 1 ? 1.2 : 0);
    double start = cluster > 1 ? 3 * rounds : 3;
    double usual =
        start + fmax(rounds * (finish + steps * step), finish + gn_product_bytes(product) / 2.9e6);
    return (gn_gemm_time){usual, 1.1 * usual + rounds * (2 * finish + steps * 0.039 * narrow)};
}

/* The best of the tilings that `only` leaves open. Given the kernel, it asks how many clusters this
 * card holds, which depends on how its multiprocessors are grouped; otherwise it guesses. */
static tiling best_tiling(const gpunn_context *context, const gn_product *product, tiling only,
                          gn_kernel *kernel)
{
    tiling best = {.time = {INFINITY, INFINITY}};
    int places = context->device.multiprocessors;
    int most = (int)GN_MIN(GN_FUSED_MAX_CLUSTER, gn_ceil_div(product->k, GN_FUSED_DEPTH));
    for (int narrow = NARROWEST; narrow <= GN_FUSED_LONG; narrow *= 2) {
        for (int cluster = 1; cluster <= most; cluster++) {
            if ((only.narrow && narrow != only.narrow) || (only.cluster && cluster != only.cluster))
                continue;
            int resident = (cluster > 2 ? places * 10 / 11 : places) / cluster;
            if (kernel && cluster > 2) {
                kernel->cluster = (unsigned)cluster;
                resident = GN_MIN(gn_kernel_resident_clusters(context, kernel), places / cluster);
            }
            tiling next = {narrow, cluster,
                           estimate(product, narrow, cluster, GN_MAX(resident, 1))};
            if (resident > 0 && next.time.usual < best.time.usual)
                best = next;
        }
    }
    return best;
}

static bool fits(const gn_product *product)
{
    return product->k >= LEAST_K && product->k <= MOST_K &&
           tiles_of(product, NARROWEST) * GN_FUSED_MAX_CLUSTER <= INT32_MAX;
}

double gn_gemm_fused_estimate(const gpunn_context *context, const gn_product *product)
{
    if (context->device.capability != 90 || !fits(product))
        return INFINITY;
    return gn_gemm_time_for_rule(best_tiling(context, product, (tiling){}, nullptr).time, product);
}

static bool preferred(const gpunn_context *context, const gn_problem *problem)
{
    if (problem->precision != GPUNN_PRECISION_ACCURATE)
        return false;
    gn_product product = gn_product_of(problem);
    double time = gn_gemm_fused_estimate(context, &product);
    return time < gn_gemm_vendor_estimate(&product, 1) &&
           time < gn_gemm_split_estimate(context, &product, 1);
}

static void describe(const gpunn_context *context, const gn_problem *problem, const tiling *t,
                     gn_fused_gemm *parameters)
{
    const gn_product *product = &parameters->product;
    gn_product_sides(problem, product, (int[]){GN_FUSED_LONG, t->narrow}, parameters->side);
    parameters->aligned_output = gn_product_has_vectors(problem, product, GN_GEMM_C, false);
    parameters->cluster = t->cluster;
    parameters->steps = (int)(gn_ceil_div(product->k, GN_FUSED_DEPTH) / t->cluster);
    parameters->longer = (int)(gn_ceil_div(product->k, GN_FUSED_DEPTH) % t->cluster);
    int64_t tiles = parameters->tiles = (uint32_t)tiles_of(product, t->narrow);
    int places = context->device.multiprocessors;
    int64_t waves = gn_ceil_div(tiles, (int64_t)places * GN_FUSED_MOST_ROUNDS);
    parameters->clusters = (uint32_t)(t->cluster > 1 ? tiles : GN_MIN(tiles, waves * places));
}

static gpunn_status plan_fused(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    GN_TRY(gn_gemm_check_f32(problem));
    state *self = plan->state;
    const gn_product *product = &self->parameters.product;
    self->parameters.product = gn_product_of(problem);
    if (!fits(product))
        return gn_decline("k must be from %d to 2^24, and the tiles fewer than 2^28", LEAST_K);
    bool wgmma = false;
    if (context->device.capability == 90 && context->device.has_clusters)
        GN_TRY(gn_kernels_have_wgmma(context, &wgmma));
    if (!wgmma)
        return gn_decline("it needs compute capability 9.0 and NVRTC 12");

    /* After the rule's choice, the variants are each width with each size of cluster. */
    tiling rule = best_tiling(context, product, (tiling){}, nullptr);
    tiling chosen = {.narrow = rule.narrow};
    if (plan->variant > 0) {
        chosen.narrow = NARROWEST << (plan->variant - 1) % WIDTHS;
        chosen.cluster = (plan->variant - 1) / WIDTHS + 1;
        if (best_tiling(context, product, chosen, nullptr).time.usual > HOPELESS * rule.time.usual)
            return gn_decline("that tiling cannot win");
    }
    char macros[32];
    snprintf(macros, sizeof macros, "NARROW=%d", chosen.narrow);
    GN_TRY(gn_kernel_get(context, "gemm/fused.cu", macros, "fused_gemm", GN_FUSED_THREADS,
                         GN_FUSED_SHARED, &self->kernel));
    chosen = best_tiling(context, product, chosen, &self->kernel);
    if (chosen.cluster == 0)
        return gn_decline("the card cannot run its clusters");
    describe(context, problem, &chosen, &self->parameters);
    self->kernel.cluster = (unsigned)chosen.cluster;
    self->kernel.overlaps = true;
    plan->variants = 1 + WIDTHS * GN_FUSED_MAX_CLUSTER;
    snprintf(plan->detail, sizeof plan->detail, "128x%d tiles, k in %d", chosen.narrow,
             chosen.cluster);
    return GPUNN_OK;
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    state *self = plan->state;
    gn_fused_gemm *parameters = &self->parameters;
    gn_product_bind(&parameters->product, arguments);
    return gn_kernel_launch(context, &self->kernel,
                            (int64_t)parameters->clusters * parameters->cluster, parameters);
}

const gn_method gn_gemm_fused = {
    .name = "fused",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(state),
    .preferred = preferred,
    .plan = plan_fused,
    .run = run,
};
