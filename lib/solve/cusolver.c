/* The method that runs cuSOLVER and cuBLAS on column-major copies of slices of the batch. */
#include "solve/cusolver.h"
#include "solve/staging.h"

#include <stdio.h>
#include <stdlib.h>

#define MOST_ELEMENTS 0x1p26 /* in a slice: batched routines size their work arrays in 32 bits */

typedef struct state {
    gn_staging staging;
    gn_vendor_call call;
    size_t work_place, info_place;
    gn_kernel reflectors; /* where it forms q */
} state;

/* A batched routine gives each matrix about one multiprocessor, and the others the whole card. */
static gn_vendor_route route_by_rule(const gn_vendor_call *call, int64_t count)
{
    int longest = GN_MAX(call->m, call->n);
    if (count > 1 && longest <= 32 && call->task >= GN_TASK_EIGH)
        return GN_JACOBI;
    bool exists = call->task == GN_TASK_EIGH ? gn_cusolver.cusolverDnXsyevBatched != NULL
                  : call->task == GN_TASK_LU ? call->m == call->n
                                             : call->task != GN_TASK_SVD;
    int each = gn_task_pivots(call->task) ? 64 : call->task == GN_TASK_QR ? 16 : 512;
    return exists && count > 1 && longest <= each * count ? GN_TOGETHER : GN_ONE_BY_ONE;
}

static gpunn_status size_work(gn_vendor_call *call, int64_t slots)
{
    call->work_bytes = 0;
    call->count = call->route < GN_TOGETHER ? 1 : (int)slots;
    GN_TRY(gn_vendor_size(call));
    call->forms_q = call->task == GN_TASK_QR && call->has_vectors;
    gpunn_status status = call->forms_q ? gn_vendor_size(call) : GPUNN_OK;
    call->forms_q = false;
    return status;
}

static gpunn_status plan_vendor(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    static const char *const routes[GN_VENDOR_ROUTES] = {"one by one", "polar", "batched",
                                                         "Jacobi"};
    state *self = plan->state;
    gn_staging *staging = &self->staging;
    const gn_system *system = &staging->system;
    const gn_stack *stack = system->stack;
    GN_TRY(gn_staging_describe(problem, staging));
    gn_vendor_call *call = &self->call;
    *call = (gn_vendor_call){.type = staging->type,
                             .task = system->task,
                             .part = system->part,
                             .m = (int)stack[GN_SOLVE_A].rows,
                             .n = (int)stack[GN_SOLVE_A].columns,
                             .columns = (int)stack[GN_SOLVE_RESULT].columns,
                             .has_vectors = stack[GN_SOLVE_LEFT].element_size ||
                                            stack[GN_SOLVE_RIGHT].element_size};
    GN_TRY(gn_vendor_handles_get(context, &call->handles));
    call->route = route_by_rule(call, system->batch.count);
    if (plan->variant > 0)
        call->route = (call->route + (unsigned)plan->variant) % GN_VENDOR_ROUTES;
    if (plan->variant > 0 && call->route < GN_TOGETHER && system->batch.count > call->n)
        return gn_decline("so many calls cannot win");
    if (call->route == GN_POLAR && !context->settings.experimental)
        return gn_decline("the polar route is experimental");
    plan->variants = GN_VENDOR_ROUTES;
    plan->synchronises = call->task >= GN_TASK_EIGH;
    snprintf(plan->detail, sizeof plan->detail, "%s", routes[call->route]);

    staging->gives_all = call->route == GN_JACOBI;
    staging->gives_v = staging->gives_all || call->route == GN_POLAR;
    staging->own_bytes = 2 * sizeof(void *);
    double elements = (double)call->m * GN_MAX(call->n, call->columns);
    double most = fmin((double)system->batch.count, fmax(MOST_ELEMENTS / elements, 1));
    staging->slots = (int64_t)fmin((double)staging->slots, most);
    GN_TRY(size_work(call, staging->slots));
    while (call->count > 1 && call->work_bytes > problem->workspace_limit / 2)
        GN_TRY(size_work(call, staging->slots /= 2));
    self->work_place = gn_plan_reserve(plan, call->work_bytes);
    self->info_place = gn_plan_reserve(plan, sizeof(int));
    call->host_work = malloc(call->host_bytes + 1);
    if (!call->host_work)
        return gn_no_memory();
    GN_TRY(gn_staging_plan(context, problem, plan, plan->workspace, staging));
    if (call->task != GN_TASK_QR || call->route != GN_TOGETHER || !staging->has_kernels)
        return GPUNN_OK;
    char macros[32];
    snprintf(macros, sizeof macros, "REAL=%s PARTS=%d",
             gn_type_kernel_name(gn_real_type(call->type)), 1 + gn_type_is_complex(call->type));
    unsigned warps = (unsigned)GN_MIN(gn_ceil_div(GN_MIN(call->m, call->n), 8), 16);
    return gn_kernel_get(context, "solve/reflectors.cu", macros, "reflectors", 32 * warps, 0,
                         &self->reflectors);
}

static gpunn_status work(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments,
                         int count, bool forms_q)
{
    const state *self = plan->state;
    const gn_staging *staging = &self->staging;
    gn_vendor_call call = self->call;
    if (forms_q && self->reflectors.function) {
        const gn_stack *dense = staging->dense;
        gn_reflectors held = {dense[GN_SOLVE_A].data, dense[GN_SOLVE_RESULT].data,
                              dense[GN_SOLVE_A].batch_stride[0], call.m, GN_MIN(call.m, call.n)};
        return gn_kernel_launch(context, &self->reflectors, count, &held);
    }
    GN_TRY(gn_vendor_handles_get(context, &call.handles));
    call.forms_q = forms_q;
    call.count = call.route < GN_TOGETHER || forms_q ? 1 : count;
    call.work = (char *)arguments->workspace + self->work_place;
    call.spare_info = (int *)((char *)arguments->workspace + self->info_place);
    bool takes_lists = call.route == GN_TOGETHER && call.task <= GN_TASK_QR && !forms_q;
    for (int i = GN_SOLVE_RESULT; i <= GN_SOLVE_B && takes_lists; i++) {
        call.list[i] = staging->own + (i == GN_SOLVE_A ? 0 : sizeof(void *) * (size_t)count);
        if (staging->dense[i].data)
            GN_TRY(gn_staging_list(context, staging, i, count, call.list[i]));
    }
    for (int slot = 0; slot < count; slot += call.count) {
        for (int i = 0; i < GN_SOLVE_OPERANDS; i++)
            call.data[i] = gn_staging_slot(staging, i, slot);
        call.infos = staging->broken + slot;
        GN_TRY(gn_vendor_run(&call));
    }
    return GPUNN_OK;
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    return gn_staging_run(context, plan, arguments, &((state *)plan->state)->staging, work);
}

static void destroy(gpunn_context *, gn_plan *plan)
{
    free(((state *)plan->state)->call.host_work);
}

const gn_method gn_solve_cusolver = {
    .name = "cusolver",
    .device = GN_CUDA,
    .library = GN_LIBRARY_CUSOLVER,
    .state_size = sizeof(state),
    .plan = plan_vendor,
    .run = run,
    .destroy = destroy,
};
