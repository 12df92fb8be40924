/* Shapes and launches the strip kernels. */
#include "solve/blocked/blocked.h"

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
    bool spread = blocks <= GN_MIN(self->pivot_warps, most) && blocks * count <= multiprocessors;
    int64_t held = spread ? 1 : 2;
    while (blocks > most * held)
        held *= 2;
    if (held > MOST_HELD)
        return gn_decline("it takes at most %lld rows",
                          32LL * self->pivot_warps * most * MOST_HELD);
    self->grouped_rows = (int)held;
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
    int warps, depth;
} launch;

static gpunn_status advance(gn_walk *walk, launch *step, gn_strip *strip)
{
    const gn_staging *staging = &walk->self->staging;
    unsigned threads = 32U * (unsigned)step->warps;
    unsigned shared = shared_bytes(walk->self, step->warps, step->depth);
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
    gn_kernel kernel = {step->kernel->function, threads, shared, .overlaps = true};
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
    gn_strip strip = {.left = left, .first = first};
    launch step = {&walk->self->cholesky, "cholesky", .depth = first - left};
    step.warps = share_squares(walk, squares_from(walk, first) - 1, 1, &strip.group);
    walk->talks |= strip.group > 1;
    return advance(walk, &step, &strip);
}

gpunn_status gn_step_lu(gn_walk *walk, int left, int first)
{
    gn_blocked *self = walk->self;
    int squares = squares_from(walk, first);
    bool grouped = squares > 2 * self->pivot_warps;
    int held = grouped ? self->grouped_rows : squares > self->pivot_warps / 2 ? 2 : 1;
    int warps = (int)gn_ceil_div(squares, held);
    gn_strip strip = {.left = left,
                      .first = first,
                      .turn = walk->turn ^= 1,
                      .group = (int32_t)gn_ceil_div(warps, self->pivot_warps)};
    launch step = {&self->lu[grouped ? 0 : held], "lu",
                   .warps = grouped ? self->pivot_warps : warps,
                   .depth = GN_MAX(first - left, grouped ? GN_PIVOT_GROUP_LINES : GN_PIVOT_LINES)};
    if (walk->plan)
        snprintf(step.macros, sizeof step.macros, "HELD=%d WARPS=%d GROUPED=%d ", held,
                 self->pivot_warps, grouped);
    walk->talks |= grouped;
    return advance(walk, &step, &strip);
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
    if (walk->plan)
        snprintf(step.macros, sizeof step.macros, "LOWER=%d TRANSPOSED=%d UNIT=%d ",
                 triangle <= GN_PLAIN_LOWER, triangle == GN_LOWER_TRANSPOSED,
                 triangle == GN_UNIT_LOWER);
    strip.x = matrix_of(&walk->self->staging, operand);
    return advance(walk, &step, &strip);
}
