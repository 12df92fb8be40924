/* Chooses a method for a problem: from the tuning file, by timing, or by rule. */
#include "core/planner.h"

#include "core/context.h"
#include "core/problem.h"
#include "core/tuning.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STATE_ALIGNMENT = 64
};

// NOLINTNEXTLINE(misc-no-recursion): plans nest a few deep
void gn_plan_destroy(gpunn_context *context, gn_plan *plan)
{
    if (!plan)
        return;
    if (plan->method->destroy)
        plan->method->destroy(context, plan);
    while (plan->first_child) {
        gn_plan *child = plan->first_child;
        plan->first_child = child->sibling;
        gn_plan_destroy(context, child);
    }
    free(plan);
}

gpunn_status gn_plan_create(gpunn_context *context, const gn_problem *problem,
                            const gn_method *method, int variant, gn_plan **plan)
{
    size_t head = (size_t)gn_round_up(sizeof(gn_plan), STATE_ALIGNMENT);
    size_t size = head + (size_t)gn_round_up((int64_t)method->state_size, STATE_ALIGNMENT);
    gn_plan *made = aligned_alloc(STATE_ALIGNMENT, size);
    if (!made)
        return gn_no_memory();
    memset(made, 0, size);
    made->method = method;
    made->state = (char *)made + head;
    made->variant = variant;

    gpunn_status status = method->plan(context, problem, made);
    if (status == GPUNN_OK && made->workspace > problem->workspace_limit)
        status = gn_decline("it needs %zu bytes of workspace, and the limit is %zu",
                            made->workspace, problem->workspace_limit);
    if (status == GPUNN_OK && made->synchronises && gn_device_capturing(&context->device))
        status = gn_decline("it synchronises, and the stream is being captured");
    if (status != GPUNN_OK) {
        gn_plan_destroy(context, made);
        return status;
    }
    *plan = made;
    return GPUNN_OK;
}

/* Adds the thread's message to `refusals`. A refusal that is not about the problem is a warning,
 * since the fall-back will be slower; a missing library warns once. */
static void note_refusal(gpunn_context *context, const gn_problem *problem, const gn_method *method,
                         gpunn_status status, char *refusals)
{
    gn_append(refusals, GN_MESSAGE_SIZE, "; %s: %s", method->name, gpunn_last_error());
    unsigned library = 1U << method->library;
    bool missing = status == GPUNN_ERROR_NOT_INSTALLED;
    bool warn = missing ? !(context->warned & library) : status == GPUNN_ERROR_DEVICE;
    context->warned |= missing ? library : 0;
    gn_log(context, warn ? GPUNN_LOG_WARNING : GPUNN_LOG_DEBUG, "%s cannot use the method %s: %s",
           problem->operation->call, method->name, gpunn_last_error());
}

static gpunn_status by_rule(gpunn_context *context, const gn_problem *problem,
                            const gn_selection *selection, gn_plan **plan, char *refusals)
{
    gpunn_status worst = GPUNN_ERROR_UNSUPPORTED;
    for (int i = 0; i < selection->count; i++) {
        gpunn_status status = gn_plan_create(context, problem, selection->method[i], 0, plan);
        if (status == GPUNN_OK)
            return status;
        note_refusal(context, problem, selection->method[i], status, refusals);
        worst = GN_MAX(worst, status);
    }
    return gn_fail(worst, "no %smethod on %s takes this problem%s",
                   selection->narrowed ? "allowed " : "", context->device.id, refusals);
}

static gpunn_status choose(gpunn_context *context, const gn_problem *problem, gn_plan **plan,
                           char *choice)
{
    gn_selection selection = gn_selection_make(context, problem, false);
    bool stored = !context->settings.ignore_tuning && !selection.narrowed;
    bool timed =
        context->settings.planning == GPUNN_PLAN_MEASURE && !gn_device_capturing(&context->device);
    char refusals[GN_MESSAGE_SIZE] = "";
    char reason[64] = "";
    double seconds = 0;

    if (stored && gn_tuning_recall(context, problem, &selection, plan)) {
        snprintf(reason, sizeof reason, "from the tuning file");
    } else if (timed && gn_measure(context, problem, &selection, plan, &seconds) == GPUNN_OK) {
        snprintf(reason, sizeof reason, "measured fastest, at %.1f us", seconds * 1e6);
        if (stored)
            gn_tuning_store(context, problem, &selection, *plan, seconds);
    } else {
        GN_TRY(by_rule(context, problem, &selection, plan, refusals));
        snprintf(reason, sizeof reason, "%s%s", selection.forced ? "forced" : "chosen by rule",
                 timed ? ", since timing failed" : "");
    }
    const char *detail = (*plan)->detail;
    choice[0] = '\0';
    gn_append(choice, GN_MESSAGE_SIZE, "%s%s%s%s, %s%s", (*plan)->method->name, *detail ? " (" : "",
              detail, *detail ? ")" : "", reason, refusals);
    return GPUNN_OK;
}

gpunn_status gn_planner_choose(gpunn_context *context, const gn_problem *problem, gn_plan **plan,
                               char choice[GN_MESSAGE_SIZE])
{
    /* The default limit yields to a problem that no method can do within it. */
    gn_problem limited = *problem;
    gpunn_status status = choose(context, &limited, plan, choice);
    if (status == GPUNN_ERROR_UNSUPPORTED && context->settings.workspace_limit_is_default) {
        limited.workspace_limit = SIZE_MAX / 4;
        status = choose(context, &limited, plan, choice);
    }
    GN_TRY(status);

    /* When the device has no room for the workspace, ask again with half of it. */
    while ((status = gn_workspace_reserve(&context->device, (*plan)->workspace)) != GPUNN_OK) {
        limited.workspace_limit = (*plan)->workspace / 2;
        gn_plan_destroy(context, *plan);
        if (status != GPUNN_ERROR_OUT_OF_MEMORY)
            return status;
        if (choose(context, &limited, plan, choice) != GPUNN_OK)
            return gn_fail(status, "%s has no room for a workspace, and %s", context->device.id,
                           gpunn_last_error());
    }
    return GPUNN_OK;
}

gpunn_status gn_plan_child(gpunn_context *context, gn_plan *parent, const gn_problem *problem,
                           const gn_request *request, size_t workspace_limit, gn_plan **child)
{
    gn_problem part;
    GN_TRY(gn_problem_build(request, problem->precision, workspace_limit, &part));
    gn_problem_complete(&part);
    GN_TRY(gn_problem_validate(&part));
    gn_selection selection = gn_selection_make(context, &part, true);
    char refusals[GN_MESSAGE_SIZE] = "";
    GN_TRY(by_rule(context, &part, &selection, child, refusals));
    (*child)->sibling = parent->first_child;
    parent->first_child = *child;
    parent->synchronises |= (*child)->synchronises;
    return GPUNN_OK;
}
