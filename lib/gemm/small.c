/* f32 GEMM on the f64 tensor cores, for products that are bound by latency or by memory. */
#include "gemm/small.h"

#include "device/kernel.h"
#include "gemm/gemm.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_K = 1 << 30,
    LEAST_SLICE = 64,
    LEAST_STAGES = 3,
    MOST_DEPTH = 256,
    MOST_LINES = 176,      /* of both sides: more would not leave room for LEAST_STAGES */
    LEAST_EARLY_RUN = 128, /* bytes: shorter runs would take too many requests */
    EARLY_SHARE = 3,       /* of the L2 cache, which also holds the previous kernel's operands */
    VARIANTS = 16
};

typedef struct state {
    gn_small_gemm parameters;
    gn_kernel multiply, combine;
    int64_t blocks, combine_blocks;
} state;

typedef struct tiling {
    int warps[2]; /* along the long side and the short one */
    int groups, slices;
    double microseconds;
} tiling;

static int extent_of(const tiling *t, int which)
{
    return t->warps[which] * (which ? 8 * t->groups : 16);
}

static int shares_of(const tiling *t)
{
    return GN_SMALL_WARPS / (t->warps[0] * t->warps[1]);
}

static double tiles_of(const gn_product *product, const tiling *t)
{
    return (double)product->batch *
           (double)gn_ceil_div(GN_MAX(product->m, product->n), extent_of(t, 0)) *
           (double)gn_ceil_div(GN_MIN(product->m, product->n), extent_of(t, 1));
}

static double partial_bytes(const gn_product *product, int slices)
{
    return (slices > 1) * 4.0 * slices * (double)product->batch * (double)product->m *
           (double)gn_round_up(product->n, 4);
}

/* A rough time on an H100. Each of a multiprocessor's four quarters has one tensor core. */
static double estimate(int multiprocessors, const gn_product *product, const tiling *t)
{
    double items = tiles_of(product, t) * t->slices;
    double rounds = ceil(items / multiprocessors);
    double length = (double)product->k / t->slices;
    double arithmetic = 2 * length / 4 / shares_of(t) * (16 * t->groups + 12) / 1900;
    double bytes = 4 * length *
                   (double)(GN_MIN(extent_of(t, 0), GN_MAX(product->m, product->n)) +
                            GN_MIN(extent_of(t, 1), GN_MIN(product->m, product->n)));
    double work = fmax(rounds * (0.5 + fmax(arithmetic, bytes / 70e3)), items * bytes / 6e6);
    double memory = gn_product_bytes(product) / 3e6;
    return 1.8 + fmax(work, memory) + 0.1 * fmin(work, memory) +
           (t->slices > 1 ? 1.8 + partial_bytes(product, t->slices) / 2e6 : 0);
}

/* Keeps the `count` best tilings in order. */
static void rank(tiling *best, int count, tiling t)
{
    for (int i = 0; i < count; i++) {
        if (t.microseconds < best[i].microseconds) {
            tiling displaced = best[i];
            best[i] = t;
            t = displaced;
        }
    }
}

/* The tiling with the `place`th lowest estimate. Slices are tried in the numbers that fill the card
 * once or a few times. */
static tiling choose(const gpunn_context *context, const gn_problem *problem,
                     const gn_product *product, int place)
{
    int multiprocessors = context->device.multiprocessors;
    double room = fmin((double)problem->workspace_limit - GN_WORKSPACE_ALIGNMENT, 0x1p30);
    tiling best[VARIANTS];
    for (int i = 0; i <= place; i++)
        best[i] = (tiling){.microseconds = INFINITY};
    for (int i = 0; i < GN_SMALL_WARPS * GN_SMALL_WARPS * GN_SMALL_MOST_GROUPS; i++) {
        tiling t = {.warps = {1 + i % GN_SMALL_WARPS, 1 + i / GN_SMALL_WARPS % GN_SMALL_WARPS},
                    .groups = 1 + i / (GN_SMALL_WARPS * GN_SMALL_WARPS)};
        if (4 * t.warps[0] * t.warps[1] * shares_of(&t) < 3 * GN_SMALL_WARPS ||
            extent_of(&t, 0) + extent_of(&t, 1) > MOST_LINES)
            continue;
        double tiles = tiles_of(product, &t);
        for (int rounds = 0; rounds <= 4 && tiles < 0x1p30; rounds++) {
            int slices =
                (int)fmin(rounds * multiprocessors / tiles, (double)product->k / LEAST_SLICE);
            if (rounds > 0 && (slices <= t.slices || partial_bytes(product, slices) > room))
                continue;
            t.slices = rounds ? slices : 1;
            t.microseconds = estimate(multiprocessors, product, &t);
            rank(best, place + 1, t);
        }
    }
    return best[place];
}

/* Spares the search for a tiling when the arithmetic alone takes too long. */
static bool may_beat(const gpunn_context *context, const gn_product *product, double microseconds)
{
    return gn_product_operations(product) / context->device.multiprocessors / 0.5e6 < microseconds;
}

static double best_rival(const gpunn_context *context, const gn_product *product)
{
    return fmin(gn_gemm_vendor_estimate(product, 1),
                fmin(gn_gemm_fused_estimate(context, product),
                     gn_gemm_split_estimate(context, product, 1)));
}

static bool preferred(const gpunn_context *context, const gn_problem *problem)
{
    if (context->device.capability != 90 || problem->precision != GPUNN_PRECISION_ACCURATE ||
        problem->operand[GN_GEMM_A].type != GPUNN_F32)
        return false;
    gn_product product = gn_product_of(problem);
    double rival = best_rival(context, &product);
    return may_beat(context, &product, rival) &&
           choose(context, problem, &product, 0).microseconds < rival;
}

/* Lays out a stage of this depth. */
static void lay_out(gn_small_gemm *parameters, int depth)
{
    parameters->depth = depth;
    parameters->stage_bytes = 0;
    for (int which = 0; which < 2; which++) {
        const gn_side *side = &parameters->side[which];
        gn_small_patch *patch = &parameters->patch[which];
        *patch = (gn_small_patch){parameters->stage_bytes,
                                  128 * (side->along_k ? side->extent : 32), 128 * depth};
        parameters->stage_bytes +=
            4 * depth * (int)gn_round_up(side->extent, side->along_k ? 8 : 32);
    }
    parameters->stages =
        GN_MIN(GN_SMALL_RING_BYTES / parameters->stage_bytes, GN_SMALL_MOST_STAGES);
}

static void describe(const gn_problem *problem, const tiling *t, gn_small_gemm *parameters)
{
    const gn_product *product = &parameters->product;
    gn_product_sides(problem, product, (int[]){extent_of(t, 0), extent_of(t, 1)}, parameters->side);
    for (int warp = 0; warp < GN_SMALL_WARPS; warp++) {
        parameters->warp[warp].line[0] = (int16_t)(warp % t->warps[0] * 16);
        parameters->warp[warp].line[1] =
            (int16_t)(warp / t->warps[0] % t->warps[1] * 8 * t->groups);
        parameters->warp[warp].share = warp / t->warps[0] / t->warps[1];
    }
    parameters->shares = shares_of(t);
    parameters->slice_length = (int)gn_round_up(gn_ceil_div(product->k, t->slices), 32);
    parameters->slices = gn_divider_of(gn_ceil_div(product->k, parameters->slice_length));
    parameters->items = (uint32_t)(tiles_of(product, t) * parameters->slices.value);
    parameters->aligned_output = gn_product_has_vectors(problem, product, GN_GEMM_C, false);
    lay_out(parameters, MOST_DEPTH);
    while (parameters->depth > 32 &&
           (parameters->stages < LEAST_STAGES || 2 * parameters->depth > parameters->slice_length))
        lay_out(parameters, parameters->depth / 2);
}

/* Chooses what to ask into the L2 cache while the previous kernel ends: the start of the lines that
 * the first items take. */
static void plan_early(const gpunn_context *context, int64_t blocks, gn_small_gemm *parameters)
{
    const gn_side *sides = parameters->side;
    int64_t long_lines = gn_ceil_div(blocks, sides[1].tiles.value) * sides[0].extent;
    int64_t lines[] = {GN_MIN(long_lines, sides[0].lines), sides[1].lines};
    int64_t steps = GN_MIN(parameters->product.k,
                           context->device.l2_size / EARLY_SHARE / 4 / (lines[0] + lines[1]));
    for (int which = 0; which < 2 && context->device.can_overlap; which++) {
        const gn_side *side = &sides[which];
        int64_t runs = side->along_k ? lines[which] : steps;
        int64_t length = side->along_k ? steps : lines[which];
        if ((side->along_k ? side->line_stride : side->k_stride) == length) {
            length *= runs;
            runs = 1;
        }
        if ((side->along_k ? side->k_stride : side->line_stride) == 1 &&
            4 * length >= LEAST_EARLY_RUN)
            parameters->early[which] = (gn_small_early){(int32_t)runs, (int32_t)(4 * length)};
    }
}

static gpunn_status plan_small(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    GN_TRY(gn_gemm_check_f32(problem));
    if (!gn_gemm_has_fast_f64(context))
        return gn_decline("it needs compute capability 8.0 or 9.0");
    state *self = plan->state;
    gn_small_gemm *parameters = &self->parameters;
    const gn_product *product = &parameters->product;
    parameters->product = gn_product_of(problem);
    tiling t = choose(context, problem, product, plan->variant % VARIANTS);
    if (product->k < 1 || product->k > MOST_K || t.groups == 0)
        return gn_decline("k must be from 1 to 2^30, and the tiles fewer than 2^30");
    describe(problem, &t, parameters);

    int slices = (int)parameters->slices.value;

    /* With a block on every multiprocessor, the next call's blocks find one place on each. */
    int multiprocessors = context->device.multiprocessors;
    self->blocks = (int64_t)multiprocessors * ((int)parameters->items > multiprocessors ? 2 : 1);
    if (slices == 1)
        plan_early(context, self->blocks, parameters);
    parameters->combiners = 1;
    while (parameters->combiners < 32 && 8 * parameters->combiners < slices)
        parameters->combiners *= 2;
    int64_t fours = product->batch * product->m * gn_ceil_div(product->n, 4);
    self->combine_blocks = gn_ceil_div(fours * parameters->combiners, GN_SMALL_COMBINE_THREADS);
    gn_plan_reserve(plan, (size_t)partial_bytes(product, slices));
    plan->variants = may_beat(context, product, best_rival(context, product)) ? VARIANTS : 1;
    snprintf(plan->detail, sizeof plan->detail, "%dx%d tiles, k in %d", extent_of(&t, 0),
             extent_of(&t, 1), slices);

    char macros[64];
    snprintf(macros, sizeof macros, "GROUPS=%d", t.groups);
    GN_TRY(gn_kernel_get(context, "gemm/small.cu", macros, "small_gemm", GN_SMALL_THREADS,
                         GN_SMALL_SHARED, &self->multiply));
    GN_TRY(gn_kernel_get(context, "gemm/small.cu", macros, "combine", GN_SMALL_COMBINE_THREADS, 0,
                         &self->combine));
    self->multiply.overlaps = self->combine.overlaps = true;
    return GPUNN_OK;
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    state *self = plan->state;
    gn_small_gemm *parameters = &self->parameters;
    gn_product_bind(&parameters->product, arguments);
    parameters->partial = arguments->workspace;
    GN_TRY(gn_kernel_launch(context, &self->multiply, self->blocks, parameters));
    if (parameters->slices.value == 1)
        return GPUNN_OK;
    return gn_kernel_launch(context, &self->combine, self->combine_blocks, parameters);
}

const gn_method gn_gemm_small = {
    .name = "small",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(state),
    .preferred = preferred,
    .plan = plan_small,
    .run = run,
};
