/* The methods for small matrices, which give each to a team of lanes and are compiled for its size:
 * `registers`, and `compact`, which works in shared memory. */
#include "device/kernel.h"
#include "solve/solve.h"

#include <stdio.h>

enum {
    VARIANTS = 7, /* the rule's, and then teams of 1, 2, ... 32 lanes */
    MOST_LENGTH = 64,
    MOST_WORDS = 160, /* of a matrix, in one lane's registers */
    MOST_WARPS = 4,
    MOST_WIDTH = 4,  /* right-hand sides at a time */
    LEAST_CHUNK = 32 /* right-hand sides that repay factoring a matrix again */
};

typedef struct state {
    gn_system system;
    gn_kernel kernel;
    int64_t blocks;
} state;

typedef struct design {
    const char *entry;
    int m, n, k;
    int words; /* in an element */
    int lanes;
    int elements; /* of a team's shared memory */
} design;

static gpunn_status describe(const gn_problem *problem, int most_length, gn_system *system,
                             design *shape)
{
    GN_TRY(gn_system_of(problem, system));
    const gn_stack *a = &system->stack[GN_SOLVE_A];
    if (gn_type_is_complex(problem->operand[GN_SOLVE_A].type))
        return gn_decline("it is for real matrices");
    if (GN_MAX(a->rows, a->columns) > most_length)
        return gn_decline("it takes at most %d rows and columns", most_length);
    *shape = (design){.m = (int)a->rows,
                      .n = (int)a->columns,
                      .k = (int)GN_MIN(a->rows, a->columns),
                      .words = a->element_size / 4};
    return GPUNN_OK;
}

/* The smallest team whose lanes each hold at most `most` of `lines` lines of `size`, or a larger
 * one while the batch leaves the card short of warps. */
static int choose_lanes(const gpunn_context *context, const gn_plan *plan, int lines, int size,
                        int most)
{
    if (plan->variant > 0)
        return 1 << (plan->variant - 1) % (VARIANTS - 1);
    const state *self = plan->state;
    int64_t filling = (int64_t)context->device.multiprocessors * 4 * 32;
    int lanes = 1;
    while (lanes < GN_MIN(lines, 32) &&
           (gn_ceil_div(lines, lanes) * size > most || self->system.batch.count < filling / lanes))
        lanes *= 2;
    return lanes;
}

/* Shares out the right-hand sides until the card is full, and returns the number of shares. */
static int64_t share_columns(const gpunn_context *context, gn_system *system, int64_t warps)
{
    int64_t columns = system->stack[GN_SOLVE_B].columns;
    if (columns == 0)
        return 1;
    int64_t wanted = gn_ceil_div((int64_t)context->device.multiprocessors * 32, warps);
    system->chunk = gn_round_up(gn_ceil_div(columns, wanted), LEAST_CHUNK);
    return gn_ceil_div(columns, system->chunk);
}

static gpunn_status build(gpunn_context *context, gn_plan *plan, const design *shape)
{
    state *self = plan->state;
    gn_system *system = &self->system;
    int teams = 32 / shape->lanes;
    int team_size = ((int)gn_ceil_div(shape->elements, shape->lanes) | 1) * shape->lanes;
    int warp_bytes = teams * team_size * shape->words * 4;
    int warps = GN_MAX(GN_MIN((16 << 10) / warp_bytes, MOST_WARPS), 1);
    int64_t work = gn_ceil_div(system->batch.count, teams);
    self->blocks = gn_ceil_div(work * share_columns(context, system, work), warps);
    if (self->blocks > INT32_MAX)
        return gn_decline("the batch is too large for it");

    /* The kernels address b, x and the statuses by their strides. */
    int64_t columns = system->stack[GN_SOLVE_B].columns;
    int orders = 0;
    for (int i = 0; i < GN_SOLVE_OPERANDS; i++)
        if (columns ? i == GN_SOLVE_A : i != GN_SOLVE_STATUSES)
            orders |= gn_stack_order(&system->batch, &system->stack[i]) << 2 * i;
    char file[32];
    char macros[160];
    snprintf(file, sizeof file, "solve/%s.cu", shape->entry);
    snprintf(macros, sizeof macros,
             "REAL=f%d TASK=%d PART=%d M=%d N=%d LANES=%d THREADS=%d ORDERS=%d TEAM_SIZE=%d "
             "WIDTH=%d",
             32 * shape->words, system->task, system->part, shape->m, shape->n, shape->lanes,
             32 * warps, orders, team_size, (int)GN_MAX(GN_MIN(columns, MOST_WIDTH), 1));
    GN_TRY(gn_kernel_get(context, file, macros, shape->entry, 32U * (unsigned)warps,
                         (unsigned)(warps * warp_bytes), &self->kernel));
    self->kernel.overlaps = true;
    plan->variants = VARIANTS;
    snprintf(plan->detail, sizeof plan->detail, "teams of %d", shape->lanes);
    return GPUNN_OK;
}

static gpunn_status plan_registers(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_task task = gn_solve_task(problem);
    if (task > GN_TASK_QR)
        return gn_decline("it does not iterate");
    bool is_qr = task == GN_TASK_QR;
    design shape;
    GN_TRY(describe(problem, MOST_LENGTH, &((state *)plan->state)->system, &shape));
    int lines = is_qr ? shape.n : shape.m;
    int line_words = (is_qr ? shape.m : shape.n) * shape.words;
    shape.entry = is_qr ? "reflect" : "eliminate";
    shape.elements = shape.m * (shape.n | 1) + (is_qr ? 1 : 2 * shape.k);
    shape.lanes = choose_lanes(context, plan, lines, line_words, 64);
    if (shape.lanes >= 2 * lines)
        return gn_decline("half of each team would be idle");
    if ((gn_ceil_div(lines, shape.lanes) + is_qr) * line_words > MOST_WORDS)
        return gn_decline("the matrix does not fit in a team's registers");
    return build(context, plan, &shape);
}

static gpunn_status plan_compact(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_system *system = &((state *)plan->state)->system;
    design shape;
    GN_TRY(describe(problem, 4096, system, &shape));
    bool has_right = system->stack[GN_SOLVE_RIGHT].element_size;
    int lines = GN_MAX(shape.m, shape.n);
    shape.entry = "compact";
    shape.elements = (shape.m + (has_right ? shape.n : 0)) * (shape.n | 1) + 5 * shape.k + 2;
    shape.lanes = choose_lanes(context, plan, lines, 1, 4);
    if (shape.lanes >= 2 * lines || (shape.lanes < 32 && lines > 8 * shape.lanes))
        return gn_decline("that team does not suit the size");
    if (system->task != GN_TASK_QR && lines > 32 * 32)
        return gn_decline("a lane cannot rotate so many rows");
    return build(context, plan, &shape);
}

/* Past 32, a kernel takes seconds to compile, and outgrows the instruction cache. */
static bool prefers_registers(const gpunn_context *context, const gn_problem *problem)
{
    gn_system system;
    design shape;
    return gn_solve_task(problem) <= GN_TASK_QR &&
           describe(problem, MOST_LENGTH, &system, &shape) == GPUNN_OK &&
           (GN_MAX(shape.m, shape.n) <= 32 ||
            (GN_MAX(shape.m, shape.n) <= 48 &&
             system.batch.count >= context->device.multiprocessors));
}

/* cuSOLVER gives the whole card to one matrix, which pays only when they are few and large. */
static bool prefers_compact(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    gn_system system;
    design shape;
    return describe(problem, 4096, &system, &shape) == GPUNN_OK &&
           (double)shape.m * shape.n * shape.k <= 48.0 * 48 * 48 * (double)system.batch.count;
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    state *self = plan->state;
    gn_system_bind(&self->system, arguments);
    return gn_kernel_launch(context, &self->kernel, self->blocks, &self->system);
}

const gn_method gn_solve_registers = {
    .name = "registers",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(state),
    .preferred = prefers_registers,
    .plan = plan_registers,
    .run = run,
};

const gn_method gn_solve_compact = {
    .name = "compact",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(state),
    .preferred = prefers_compact,
    .plan = plan_compact,
    .run = run,
};
