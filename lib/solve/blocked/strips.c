/* Shapes and launches the strip kernels. */
#include "solve/blocked/blocked.h"

#include "vendor/driver.h"

#include <stdio.h>

enum {

    MOST_HELD = 512
};

static unsigned shared_bytes(const gn_blocked *self, int warps, int depth)
{
    return (unsigned)((warps * GN_STRIP + depth) * GN_STRIP_PITCH *
                      (int)gpunn_type_size(self->staging.type));
}

/* The most warps, up to `wanted`, whose tiles fit beside a leaf's coefficients. */
static int fitting_warps(const gpunn_context *context, const gn_blocked *self, int wanted)
{
    while (wanted > 2 && (int)shared_bytes(self, wanted, GN_MAX(self->leaf, GN_PIVOT_GROUP_LINES)) >
                             context->device.shared_memory)
        wanted /= 2;
    return wanted;
}

gpunn_status gn_blocked_shape_strips(const gpunn_context *context, gn_blocked *self, int64_t count)
{
    gn_staging *staging = &self->staging;
    int words = (int)gpunn_type_size(staging->type) / 4;
    while (self->leaf > 2 * GN_STRIP &&
           (int)shared_bytes(self, 2, self->leaf) > context->device.shared_memory)
        self->leaf /= 2;
    staging->own_bytes = sizeof(uint64_t);
    if (!gn_task_pivots(staging->system.task))
        return GPUNN_OK;

    /* A group's blocks wait for each other, so it takes at most half of the card. */
    self->pivot_warps = fitting_warps(context, self, 16 / words);
    int multiprocessors = context->device.multiprocessors;
    int64_t most = GN_MAX(GN_MIN(multiprocessors / 2, GN_PIVOT_GROUP), 1);
    int64_t blocks = gn_ceil_div(staging->system.stack[GN_SOLVE_A].rows, 32L * self->pivot_warps);
    int64_t held = blocks <= self->pivot_warps && blocks * count <= multiprocessors / 8 ? 1 : 2;
    while (blocks > most * held)
        held *= 2;
    if (held > MOST_HELD)
        return gn_decline("it takes at most %lld rows",
                          32LL * self->pivot_warps * most * MOST_HELD);
    self->mail_held = (int)held;
    self->most_cluster = context->device.has_clusters ? GN_PIVOT_CLUSTER : 0;
    if (blocks > 2)
        staging->own_bytes *= (size_t)(gn_ceil_div(blocks, held) * 2 * GN_STRIP * GN_STRIP * words);
    return GPUNN_OK;
}

static gn_strip_matrix matrix_of(const gn_staging *staging, int operand)
{
    const gn_stack *dense = &staging->dense[operand];
    return (gn_strip_matrix){dense->data, dense->row_stride, dense->batch_stride[0]};
}

typedef struct launch {
    gn_kernel *kernel;
    const char *entry;
    char macros[64]; /* only needed in planning */
    int warps, depth, cluster;
    bool tileless;
} launch;

/* `strip` is the start of the kernel's parameters. */
static gpunn_status advance(gn_walk *walk, launch *step, gn_strip *strip)
{
    const gn_staging *staging = &walk->self->staging;
    unsigned threads = 32U * (unsigned)step->warps;
    unsigned shared = step->tileless ? 0 : shared_bytes(walk->self, step->warps, step->depth);
    if (walk->plan) {
        if (step->kernel->function && shared <= step->kernel->shared_memory)
            return GPUNN_OK;
        char file[48];
        snprintf(file, sizeof file, "solve/blocked/%s.cu", step->entry);
        gn_append(step->macros, sizeof step->macros, "REAL=%s", gn_type_kernel_name(staging->type));
        return gn_kernel_get(walk->context, file, step->macros, step->entry, threads, shared,
                             step->kernel);
    }
    strip->a = matrix_of(staging, GN_SOLVE_A);
    strip->broken = staging->broken;
    strip->pivots = gn_staging_slot(staging, GN_SOLVE_PIVOTS, 0);
    strip->pivots_stride = staging->dense[GN_SOLVE_PIVOTS].batch_stride[0];
    strip->mail = (uint64_t *)staging->own;
    strip->mail_stride = (int64_t)(staging->own_bytes / sizeof(uint64_t));
    strip->rows = (int)staging->dense[GN_SOLVE_A].rows;
    const gn_stack *a = &staging->system.stack[GN_SOLVE_A];
    strip->steps = (int)GN_MIN(a->rows, a->columns);
    gn_kernel kernel = {step->kernel->function, threads, shared, (unsigned)step->cluster,
                        .overlaps = true};
    return gn_kernel_launch(walk->context, &kernel, (int64_t)walk->count * strip->group, strip);
}

/* Deals `squares` of each matrix to equal blocks, which are small while the card has room. */
static int share_squares(const gn_walk *walk, int squares, int spare_warps, int32_t *group)
{
    int most = fitting_warps(walk->context, walk->self, GN_STRIP_WARPS) - spare_warps;
    int64_t wanted =
        gn_ceil_div((int64_t)walk->count * squares, walk->context->device.multiprocessors);
    *group = (int32_t)GN_MAX(gn_ceil_div(squares, GN_MIN(GN_MAX(wanted, 3), most)), 1);
    return (int)gn_ceil_div(squares, *group) + spare_warps;
}

static int squares_from(const gn_walk *walk, int row)
{
    return ((int)walk->self->staging.dense[GN_SOLVE_A].rows - row) / GN_STRIP;
}

gpunn_status gn_step_cholesky(gn_walk *walk, int left, int first)
{
    const gn_staging *staging = &walk->self->staging;
    const gn_system *system = &staging->system;
    gn_cholesky_strip whole = {.strip = {.left = left, .first = first},
                               .batch = system->batch,
                               .input = system->stack[GN_SOLVE_A],
                               .first_matrix = staging->first,
                               .direct = staging->direct == GN_SOLVE_A,
                               .grades = staging->grades};
    if (system->task == GN_TASK_CHOLESKY)
        whole.output = system->stack[GN_SOLVE_RESULT];
    launch step = {&walk->self->cholesky, "cholesky", .depth = first - left};
    step.warps = share_squares(walk, squares_from(walk, first) - 1, 1, &whole.strip.group);
    if (walk->plan)
        snprintf(step.macros, sizeof step.macros, "FUSED=%d ", staging->moves_a);
    walk->talks |= whole.strip.group > 1;
    return advance(walk, &step, &whole.strip);
}

/* While a product fills the card, no cluster would find room. */
static int choose_sharing(const gn_walk *walk, int squares, int *held)
{
    const gn_blocked *self = walk->self;
    int blocks = (int)gn_ceil_div(squares, self->pivot_warps); /* with one row in a lane */
    if (blocks <= 2) {
        *held = squares > self->pivot_warps / 2 ? 2 : 1;
        return GN_ALONE;
    }
    if (blocks > 2 * self->most_cluster || walk->forked) {
        *held = self->mail_held;
        return GN_BY_MAIL;
    }
    bool has_room = (int64_t)blocks * walk->count <= walk->context->device.multiprocessors / 2;
    *held = blocks <= self->most_cluster && has_room ? 1 : 2;
    return GN_BY_CLUSTER;
}

/* A cluster of more than 8 must be asked for, and a divided card may not have it. */
static bool allows_cluster(const gn_walk *walk, const launch *step)
{
    gn_kernel kernel = *step->kernel;
    kernel.cluster = (unsigned)step->cluster;
    return GN_DRIVER(cuFuncSetAttribute, kernel.function,
                     CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1) == GPUNN_OK &&
           gn_kernel_resident_clusters(walk->context, &kernel) > 0;
}

// NOLINTNEXTLINE(misc-no-recursion): at most once
gpunn_status gn_step_lu(gn_walk *walk, int left, int first)
{
    gn_blocked *self = walk->self;
    int squares = squares_from(walk, first);
    int held = 0;
    int sharing = choose_sharing(walk, squares, &held);
    int warps = (int)gn_ceil_div(squares, held);
    walk->talks |= sharing == GN_BY_MAIL;
    walk->turn ^= sharing == GN_BY_MAIL;
    gn_strip strip = {.left = left,
                      .first = first,
                      .turn = walk->turn,
                      .group = (int32_t)gn_ceil_div(warps, self->pivot_warps)};
    launch step = {&self->lu[sharing][held > 1], "lu", .warps = GN_MIN(warps, self->pivot_warps),
                   .depth = GN_MAX(first - left, sharing ? GN_PIVOT_GROUP_LINES : GN_PIVOT_LINES),
                   .cluster = sharing == GN_BY_CLUSTER ? strip.group : 0};
    if (walk->plan)
        snprintf(step.macros, sizeof step.macros, "HELD=%d WARPS=%d SHARING=%d ", held,
                 self->pivot_warps, sharing);
    GN_TRY(advance(walk, &step, &strip));
    if (!walk->plan || step.cluster <= 8 || allows_cluster(walk, &step))
        return GPUNN_OK;
    self->most_cluster = 8;
    return gn_step_lu(walk, left, first);
}

static gpunn_status solve_with(gn_walk *walk, gn_triangle triangle, launch *step, gn_strip *strip)
{
    if (walk->plan)
        snprintf(step->macros, sizeof step->macros, "LOWER=%d TRANSPOSED=%d UNIT=%d ",
                 triangle <= GN_PLAIN_LOWER, triangle == GN_LOWER_TRANSPOSED,
                 triangle == GN_UNIT_LOWER);
    return advance(walk, step, strip);
}

gpunn_status gn_step_substitute(gn_walk *walk, gn_triangle triangle, int operand, gn_strip strip)
{
    const int32_t *columns = strip.columns;
    int squares = (columns[1] - columns[0] + columns[3] - columns[2]) / GN_STRIP;
    if (squares == 0)
        return GPUNN_OK;
    launch step = {&walk->self->substitute[triangle], "substitute",
                   .depth = strip.last - strip.left};
    /* Spare warps still help to load the coefficients. */
    step.warps = share_squares(walk, squares, 0, &strip.group);
    if (walk->count < walk->context->device.multiprocessors)
        step.warps = GN_MAX(step.warps, 2);
    strip.group = (int32_t)gn_ceil_div(squares, step.warps);
    strip.x = matrix_of(&walk->self->staging, operand);
    return solve_with(walk, triangle, &step, &strip);
}

gpunn_status gn_step_narrow(gn_walk *walk, gn_triangle triangle, gn_range rows)
{
    gn_strip strip = {
        .x = matrix_of(&walk->self->staging, GN_SOLVE_B), .group = 1, .first = rows.begin};
    launch step = {&walk->self->narrow[triangle], "narrow",
                   .warps = gn_range_length(rows) / GN_STRIP, .tileless = true};
    return solve_with(walk, triangle, &step, &strip);
}
