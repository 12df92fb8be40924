/* Lays out dense copies of a slice of the batch, and moves the operands in and out. */
#include "solve/staging.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_SLOTS = 1 << 15 /* some of the vendor's batched routines stop at 65535 */
};

gpunn_status gn_staging_describe(const gn_problem *problem, gn_staging *staging)
{
    gn_system *system = &staging->system;
    GN_TRY(gn_system_of(problem, system));
    staging->type = problem->operand[GN_SOLVE_A].type;
    staging->slots = MOST_SLOTS;
    if (system->task == GN_TASK_INVERSE) {
        gn_stack_transpose(&system->stack[GN_SOLVE_A]);
        gn_stack_transpose(&system->stack[GN_SOLVE_RESULT]);
    }
    return GPUNN_OK;
}

static bool solves(const gn_staging *staging)
{
    return staging->system.task == GN_TASK_INVERSE || gn_task_has_b(staging->system.task);
}

static void shape_dense(gn_staging *staging, int operand, int64_t rows, int64_t columns,
                        gpunn_type type)
{
    int padding = staging->padding;
    if (padding) {
        rows = operand == GN_SOLVE_PIVOTS ? 1 : gn_round_up(rows, padding);
        columns = gn_round_up(columns, padding);
    }
    staging->dense[operand] = (gn_stack){.rows = rows,
                                         .columns = columns,
                                         .row_stride = padding ? columns : 1,
                                         .column_stride = padding ? 1 : rows,
                                         .batch_stride = {rows * columns},
                                         .element_size = (int32_t)gpunn_type_size(type)};
}

static void shape_operands(gn_staging *staging)
{
    const gn_stack *stack = staging->system.stack;
    int task = staging->system.task;
    int64_t m = stack[GN_SOLVE_A].rows;
    int64_t n = stack[GN_SOLVE_A].columns;
    int64_t k = GN_MIN(m, n);
    gpunn_type type = staging->type;
    shape_dense(staging, GN_SOLVE_A, m, n, type);
    if (solves(staging))
        shape_dense(staging, GN_SOLVE_B, n, stack[GN_SOLVE_RESULT].columns, type);
    if (gn_task_pivots(task))
        shape_dense(staging, GN_SOLVE_PIVOTS, 1, k, GPUNN_I32);
    if (task >= GN_TASK_QR)
        shape_dense(staging, GN_SOLVE_RESULT, 1, k, task == GN_TASK_QR ? type : gn_real_type(type));
    if (task == GN_TASK_SVD && (staging->gives_all || stack[GN_SOLVE_LEFT].element_size ||
                                stack[GN_SOLVE_RIGHT].element_size)) {
        shape_dense(staging, GN_SOLVE_LEFT, m, staging->gives_all ? m : k, type);
        shape_dense(staging, GN_SOLVE_RIGHT, n, n, type);
    }
}

/* Works in the caller's result when that is laid out as the dense copy would be. */
static void choose_direct(const gn_problem *problem, gn_staging *staging)
{
    const gn_system *system = &staging->system;
    const gn_stack *result = &system->stack[GN_SOLVE_RESULT];
    int operand = solves(staging) ? GN_SOLVE_B : GN_SOLVE_A;
    gn_stack *dense = &staging->dense[operand];
    int64_t strides = (result->row_stride | result->batch_stride[0]) * result->element_size;
    if (!staging->padding || system->batch.rank > 1 || result->rows != dense->rows ||
        result->columns != dense->columns || result->column_stride != 1 || result->row_stride < 0 ||
        result->batch_stride[0] < 0 || (strides | problem->alignment[0]) % GN_MAX_ALIGNMENT != 0)
        return;
    staging->direct = operand;
    *dense = *result;
}

static gpunn_status get_kernels(gpunn_context *context, gn_staging *staging)
{
    static const char *const entries[GN_PASSES] = {"clear", "survey",   "load",
                                                   "store", "statuses", "pivots"};
    for (int values = 0; values < 2; values++) {
        char macros[32];
        snprintf(macros, sizeof macros, "REAL=%s PARTS=%d",
                 gn_type_kernel_name(gn_real_type(staging->type)),
                 1 + (gn_type_is_complex(staging->type) && !values));
        for (int pass = 0; pass < GN_PASSES; pass++) {
            gn_kernel *kernel = &staging->kernel[values][pass];
            GN_TRY(gn_kernel_get(context, "solve/transfer.cu", macros, entries[pass],
                                 GN_TRANSFER_THREADS, 0, kernel));
            kernel->overlaps = staging->padding != 0; /* the vendor's kernels do not expect it */
        }
        GN_TRY(gn_kernel_get(context, "solve/transfer.cu", macros, "pointers", GN_TRANSFER_THREADS,
                             0, &staging->pointers));
    }
    return GPUNN_OK;
}

static double slot_bytes(const gn_staging *staging, int operand)
{
    const gn_stack *dense = &staging->dense[operand];
    return staging->direct && operand == staging->direct
               ? 0
               : (double)dense->batch_stride[0] * dense->element_size;
}

gpunn_status gn_staging_plan(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                             size_t spare, gn_staging *staging)
{
    shape_operands(staging);
    choose_direct(problem, staging);
    double bytes = (double)staging->own_bytes + 8;
    for (int i = 0; i < GN_SOLVE_OPERANDS; i++)
        bytes += slot_bytes(staging, i);
    if (bytes > (double)problem->workspace_limit)
        return gn_decline("it needs %.0f bytes of workspace, and the limit is %zu", bytes,
                          problem->workspace_limit);

    /* Slices are equal, and even a limit that has yielded does not make them huge. */
    double room = fmin((double)problem->workspace_limit - (double)spare, 0x1p31) -
                  GN_WORKSPACE_ALIGNMENT * (GN_SOLVE_OPERANDS + 4);
    int64_t most = (int64_t)fmax(fmin(room / bytes, (double)staging->slots), 1);
    int64_t count = staging->system.batch.count;
    int64_t slices = gn_ceil_div(count, most);
    staging->slots = gn_ceil_div(count, slices);
    size_t slots = (size_t)staging->slots;
    for (int i = 0; i < GN_SOLVE_OPERANDS; i++)
        staging->place[i] = gn_plan_reserve(plan, slots * (size_t)slot_bytes(staging, i));
    staging->grades_place = gn_plan_reserve(plan, slots * 4);
    staging->broken_place = gn_plan_reserve(plan, slots * 4);
    staging->own_place = gn_plan_reserve(plan, slots * staging->own_bytes);
    if (slices > 1 && context->device.kind == GN_CUDA)
        gn_append(plan->detail, sizeof plan->detail, "%s%" PRId64 " slices",
                  *plan->detail ? ", " : "", slices);

    if (context->device.kind == GN_CPU)
        return GPUNN_OK;
    gpunn_status status = get_kernels(context, staging);
    staging->has_kernels = status == GPUNN_OK;
    plan->synchronises |= !staging->has_kernels;
    return status == GPUNN_ERROR_NOT_INSTALLED && !staging->padding ? GPUNN_OK : status;
}

static bool runs_along_rows(const gn_stack *stack)
{
    return stack->rows == 1 ||
           (stack->columns > 1 && imaxabs(stack->column_stride) <= imaxabs(stack->row_stride));
}

/* Sets the shape of a block, and returns the grid. Where the pass transposes, a warp covers 8 x 4
 * elements, so that both sides use whole sectors or halves. */
static int64_t arrange_threads(gn_transfer *transfer, gn_pass pass)
{
    if (pass < GN_PASS_SURVEY || pass > GN_PASS_STORE)
        return gn_ceil_div(transfer->count * (pass == GN_PASS_PIVOTS ? transfer->user.columns : 1),
                           GN_TRANSFER_THREADS);
    const gn_stack *bounds = pass == GN_PASS_LOAD ? &transfer->dense : &transfer->user;
    bool transposes = pass != GN_PASS_SURVEY && transfer->part &&
                      runs_along_rows(&transfer->dense) != runs_along_rows(&transfer->user);
    transfer->x_is_column = runs_along_rows(bounds);
    int64_t x_length = transfer->x_is_column ? bounds->columns : bounds->rows;
    int64_t y_length = transfer->x_is_column ? bounds->rows : bounds->columns;
    transfer->x_bits = GN_MIN(gn_bits_for(x_length), transposes ? 3 : 6);
    transfer->y_bits = GN_MIN(gn_bits_for(y_length), 8 - transfer->x_bits);
    transfer->x_tiles = (int32_t)gn_ceil_div(x_length, 1 << transfer->x_bits);
    transfer->y_tiles = (int32_t)gn_ceil_div(y_length, GN_TRANSFER_ROUNDS << transfer->y_bits);
    return gn_ceil_div(transfer->count,
                       GN_TRANSFER_THREADS >> (transfer->x_bits + transfer->y_bits)) *
           transfer->x_tiles * transfer->y_tiles;
}

typedef struct slice {
    gpunn_context *context;
    const gn_staging *staging;
    int64_t first, count;
} slice;

/* Does nothing for an output that is absent. */
static gpunn_status move(const slice *at, gn_pass pass, int user, int dense, int part, int flags)
{
    const gn_staging *staging = at->staging;
    const gn_system *system = &staging->system;
    gn_transfer transfer = {
        .batch = system->batch,
        .user = system->stack[user],
        .dense = staging->dense[dense],
        .first = at->first,
        .count = at->count,
        .grades = staging->grades,
        .broken = staging->broken,
        .values = flags & GN_DIVIDES ? staging->dense[GN_SOLVE_RESULT].data : NULL,
        .cutoff = system->cutoff,
        .task = system->task,
        .part = part,
        .flags = flags | (staging->direct && dense == staging->direct ? GN_IN_PLACE : 0),
    };
    if (!transfer.user.element_size)
        return GPUNN_OK;
    if (flags & GN_CONJUGATES)
        gn_stack_transpose(&transfer.dense);
    gpunn_type real_type = gn_real_type(staging->type);
    if (staging->has_kernels) {
        int64_t blocks = arrange_threads(&transfer, pass);
        return gn_kernel_launch(at->context, &staging->kernel[dense == GN_SOLVE_RESULT][pass],
                                blocks, &transfer);
    }
    if (at->context->device.kind == GN_CUDA)
        return gn_transfer_through_host(&at->context->device, &transfer, pass, real_type);
    gn_transfer_on_host(&transfer, pass, real_type);
    return GPUNN_OK;
}

/* The vendor's routines never see a NaN, on which some would not stop. */
static gpunn_status load(const slice *at)
{
    const gn_system *system = &at->staging->system;
    /* cuBLAS 13's batched complex LU takes a pivot near underflow for 0. Scaling a and b alike
     * leaves x as it is. */
    bool complex_system = gn_type_is_complex(at->staging->type) && solves(at->staging) &&
                          gn_task_pivots(system->task);
    int alike = complex_system && at->context->device.kind == GN_CUDA ? GN_SCALES : 0;
    int flags = GN_ONES | alike | (system->task >= GN_TASK_QR ? GN_SCALES : 0);
    GN_TRY(move(at, GN_PASS_CLEAR, GN_SOLVE_A, GN_SOLVE_A, 0, 0));
    if (at->staging->padding) {
        flags |= GN_SURVEYS | (system->part & GN_ABOVE ? 0 : GN_SPARES);
    } else {
        GN_TRY(move(at, GN_PASS_SURVEY, GN_SOLVE_A, GN_SOLVE_A, system->part, flags));
        flags |= GN_GUARDS;
    }
    if (!at->staging->moves_a)
        GN_TRY(move(at, GN_PASS_LOAD, GN_SOLVE_A, GN_SOLVE_A, system->part, flags));
    if (system->task == GN_TASK_INVERSE)
        return move(at, GN_PASS_LOAD, GN_SOLVE_A, GN_SOLVE_B, 0, GN_ONES | alike);
    return move(at, GN_PASS_LOAD, GN_SOLVE_B, GN_SOLVE_B, GN_WHOLE, alike);
}

static gpunn_status store_result(const slice *at)
{
    int task = at->staging->system.task;
    int dense = task > GN_TASK_QR ? GN_SOLVE_RESULT : solves(at->staging) ? GN_SOLVE_B : GN_SOLVE_A;
    int part = task == GN_TASK_CHOLESKY ? GN_LOWER : task == GN_TASK_QR ? GN_UPPER : GN_WHOLE;
    if (at->staging->moves_a && dense == GN_SOLVE_A)
        return move(at, GN_PASS_STORE, GN_SOLVE_RESULT, dense, GN_WHOLE, GN_IN_PLACE);
    bool ascends = task == GN_TASK_EIGH && at->context->device.kind == GN_CUDA;
    return move(at, GN_PASS_STORE, GN_SOLVE_RESULT, dense, part,
                (task >= GN_TASK_QR ? GN_SCALES : 0) | (ascends ? GN_ASCENDS : 0));
}

static gpunn_status store_rest(const slice *at)
{
    const gn_staging *staging = at->staging;
    GN_TRY(move(at, GN_PASS_STORE, GN_SOLVE_LEFT,
                staging->system.task == GN_TASK_SVD ? GN_SOLVE_LEFT : GN_SOLVE_A, GN_WHOLE,
                staging->system.divides ? GN_DIVIDES : 0));
    GN_TRY(move(at, GN_PASS_STORE, GN_SOLVE_RIGHT, GN_SOLVE_RIGHT, GN_WHOLE,
                staging->gives_v ? GN_CONJUGATES : 0));
    GN_TRY(move(at, GN_PASS_PIVOTS, GN_SOLVE_PIVOTS, GN_SOLVE_PIVOTS, 0,
                staging->padding ? 0 : GN_FROM_ONE));
    return move(at, GN_PASS_STATUSES, GN_SOLVE_STATUSES, GN_SOLVE_STATUSES, 0, 0);
}

gpunn_status gn_staging_run(gpunn_context *context, const gn_plan *plan,
                            const gn_arguments *arguments, gn_staging *staging,
                            gn_staged_work *work)
{
    gn_system *system = &staging->system;
    char *workspace = arguments->workspace;
    gn_system_bind(system, arguments);
    for (int i = 0; i < GN_SOLVE_OPERANDS; i++)
        staging->dense[i].data =
            staging->dense[i].element_size ? workspace + staging->place[i] : NULL;
    staging->grades = (int32_t *)(workspace + staging->grades_place);
    staging->broken = (int32_t *)(workspace + staging->broken_place);
    staging->own = workspace + staging->own_place;

    const gn_stack *result = &system->stack[GN_SOLVE_RESULT];
    for (slice at = {context, staging, 0, 0}; at.first < system->batch.count;
         at.first += at.count) {
        at.count = GN_MIN(staging->slots, system->batch.count - at.first);
        staging->first = at.first;
        if (staging->direct)
            staging->dense[staging->direct].data =
                result->data + at.first * result->batch_stride[0] * result->element_size;
        GN_TRY(load(&at));
        GN_TRY(work(context, plan, arguments, (int)at.count, false));
        GN_TRY(store_result(&at));
        if (system->task == GN_TASK_QR && system->stack[GN_SOLVE_LEFT].element_size)
            GN_TRY(work(context, plan, arguments, (int)at.count, true));
        GN_TRY(store_rest(&at));
    }
    return GPUNN_OK;
}

gpunn_status gn_staging_list(const gpunn_context *context, const gn_staging *staging, int operand,
                             int count, void *array)
{
    const gn_stack *dense = &staging->dense[operand];
    gn_pointers list = {(char **)array, dense->data, dense->batch_stride[0] * dense->element_size,
                        count};
    if (staging->has_kernels)
        return gn_kernel_launch(context, &staging->pointers,
                                gn_ceil_div(count, GN_TRANSFER_THREADS), &list);
    size_t bytes = (size_t)count * sizeof(char *);
    char **host = (char **)malloc(bytes);
    if (!host)
        return gn_no_memory();
    for (int slot = 0; slot < count; slot++)
        host[slot] = list.first + slot * list.step;
    gpunn_status status = gn_device_copy(&context->device, (const void *)host, bytes, array);
    gn_device_drain(&context->device);
    free((void *)host);
    return status;
}
