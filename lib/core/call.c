/* The path of every operation: find or make the plan, check the pointers, run. */
#include "core/context.h"
#include "core/plan_cache.h"
#include "core/planner.h"
#include "core/prepared.h"
#include "core/problem.h"

#include <string.h>

static gpunn_status plan_new(gpunn_context *context, gn_problem *problem, bool for_capture,
                             gn_cached_plan **entry)
{
    gn_problem_complete(problem);
    GN_TRY(gn_problem_validate(problem));
    char text[GN_MESSAGE_SIZE] = "";
    if (context->mode == GPUNN_MODE_FROZEN || context->settings.log_level >= GPUNN_LOG_INFO)
        gn_problem_print(problem, text);
    if (context->mode == GPUNN_MODE_FROZEN)
        return gn_fail(GPUNN_ERROR_NOT_PLANNED, "the context is frozen and has no plan for %s",
                       text);

    char choice[GN_MESSAGE_SIZE] = "nothing to do, since the output is empty";
    gn_plan *plan = NULL;
    int mode = gn_device_relax_capture(&context->device);
    gpunn_status status = GPUNN_OK;
    if (!gn_problem_is_empty(problem))
        status = gn_planner_choose(context, problem, &plan, choice);
    if (status == GPUNN_OK)
        status = gn_plan_cache_add(context, problem, for_capture, plan, choice, entry);
    gn_device_restore_capture(&context->device, mode);
    if (status == GPUNN_OK)
        gn_log(context, GPUNN_LOG_INFO, "%s: %s", text, choice);
    return status;
}

static gpunn_status find_plan(gpunn_context *context, gn_problem *problem, bool capturing,
                              gn_cached_plan **entry)
{
    *entry = gn_plan_cache_find(context, problem, false);
    bool for_capture = capturing && *entry && (*entry)->plan && (*entry)->plan->synchronises;
    if (for_capture)
        *entry = gn_plan_cache_find(context, problem, true);
    return *entry ? GPUNN_OK : plan_new(context, problem, for_capture, entry);
}

static bool extents_meet(const void *first, gn_extent first_extent, const void *second,
                         gn_extent second_extent)
{
    int64_t distance = (int64_t)((uint64_t)(uintptr_t)second - (uintptr_t)first);
    return distance < first_extent.end - second_extent.begin &&
           distance > first_extent.begin - second_extent.end;
}

/* Refuses any operand that shares memory with this output, unless it is in place. */
static gpunn_status check_output(const gn_request *request, const gn_cached_plan *entry, int output)
{
    const gn_operation *operation = request->operation;
    const gpunn_tensor *written = request->operand[output];
    for (int i = 0; i < entry->problem.operand_count; i++) {
        const gpunn_tensor *other = request->operand[i];
        if (entry->extent[i].end != 0 && gn_problem_owner(&entry->problem, i) != output &&
            extents_meet(written->data, entry->extent[output], other->data, entry->extent[i]) &&
            gn_tensors_overlap(written, other))
            return gn_invalid("%s overlaps %s, but an output may not share memory with %s",
                              operation->operand_names[output], operation->operand_names[i],
                              gn_operation_writes(operation, i) ? "another" : "an input");
    }
    return GPUNN_OK;
}

static gpunn_status check_pointers(const gpunn_context *context, const gn_request *request,
                                   const gn_cached_plan *entry, void *const *data)
{
    const char *const *names = request->operation->operand_names;
    for (int i = 0; i < entry->problem.operand_count; i++) {
        if (entry->extent[i].end == 0)
            continue;
        if (!data[i])
            return gn_invalid("the data of %s is NULL", names[i]);
        GN_TRY(gn_device_check_memory(&context->device, data[i], entry->extent[i], names[i]));
    }
    for (int i = 0; i < entry->problem.operand_count; i++)
        if (gn_operation_writes(request->operation, i) && entry->extent[i].end != 0)
            GN_TRY(check_output(request, entry, i));
    return GPUNN_OK;
}

/* Asking the driver about each pointer is most of a repeated call's cost. */
static gpunn_status gather_pointers(const gpunn_context *context, const gn_request *request,
                                    gn_cached_plan *entry, void **data)
{
    unsigned epoch = gn_memory_epoch();
    bool same = entry->checked_epoch == epoch;
    memset(data, 0, sizeof entry->checked);
    for (int i = 0; i < entry->problem.operand_count; i++) {
        data[i] = request->operand[i] ? request->operand[i]->data : NULL;
        same &= data[i] == entry->checked[i];
    }
    if (same && data[GN_OUTPUT])
        return GPUNN_OK;
    GN_TRY(check_pointers(context, request, entry, data));
    memcpy(entry->checked, data, sizeof entry->checked);
    entry->checked_epoch = epoch;
    return GPUNN_OK;
}

static gpunn_status call(gpunn_context *context, const gn_request *request)
{
    gn_problem problem;
    GN_TRY(
        gn_problem_build(request, context->precision, context->settings.workspace_limit, &problem));
    bool capturing = gn_device_capturing(&context->device);
    gn_cached_plan *entry = NULL;
    GN_TRY(find_plan(context, &problem, capturing, &entry));

    bool ahead = context->mode == GPUNN_MODE_PLAN_AHEAD;
    entry->pinned |= capturing || ahead;
    if (entry->plan && !ahead) {
        gn_arguments arguments;
        GN_TRY(gather_pointers(context, request, entry, arguments.data));
        memcpy(arguments.alpha, request->alpha, sizeof arguments.alpha);
        memcpy(arguments.beta, request->beta, sizeof arguments.beta);
        memcpy(arguments.scalar, request->scalar, sizeof arguments.scalar);
        arguments.workspace =
            entry->plan->workspace ? gn_workspace_take(&context->device, capturing) : NULL;
        memset(arguments.kept, 0, sizeof arguments.kept);
        bool may_allocate = !capturing && context->mode != GPUNN_MODE_FROZEN;
        GN_TRY(context->prepared ? gn_prepared_run(context, &entry->problem, entry->plan,
                                                   may_allocate, &arguments)
                                 : gn_plan_run(context, entry->plan, &arguments));
    }
    context->latest = entry;
    return GPUNN_OK;
}

gpunn_status gn_call(gpunn_context *context, const gn_request *request)
{
    bool pushed = false;
    gpunn_status status = gn_context_enter(context, &pushed);
    if (status == GPUNN_OK)
        status = call(context, request);
    return gn_context_leave(request->operation->call, pushed, status);
}
