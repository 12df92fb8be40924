/* Verifies every variant that `measure` planning could choose. It needs $(internal_test_libs). */
#ifndef TESTS_VARIANTS_H
#define TESTS_VARIANTS_H

#include "tests/harness.h"

#include "core/context.h"
#include "core/plan_cache.h"
#include "core/planner.h"

#include <stdio.h>

static const gn_plan *current_variant;

static inline gpunn_status call_variant(gpunn_context *context, const verify_job *job,
                                        const gpunn_tensor *operands)
{
    (void)job;
    gn_arguments arguments = {.alpha = {1}};
    for (int index = 0; index < GN_MAX_OPERANDS; index++)
        arguments.data[index] = operands[index].data;
    arguments.workspace = gn_workspace_take(&context->device, false);
    return gn_plan_run(context, current_variant, &arguments);
}

static inline void verify_method(gpunn_context *context, const gn_problem *problem,
                                 const gn_method *method, const verify_job *job, const char *name)
{
    for (int variant = 0, variants = 1; variant < variants; variant++) {
        gn_plan *plan = NULL;
        if (gn_plan_create(context, problem, method, variant, &plan) != GPUNN_OK)
            continue;
        char text[640];
        snprintf(text, sizeof text, "%s, %s variant %d (%s), first planned", name, method->name,
                 variant, plan->detail);
        variants = variant == 0 ? plan->variants : variants;
        assert_ok(gn_workspace_reserve(&context->device, plan->workspace));
        current_variant = plan;
        test_job(context, job, text);
        gn_plan_destroy(context, plan);
    }
}

/* Of `only`, or if that is NULL, of every method. The job's operands must be its problem's, in
 * order. It is left fit only to be destroyed. */
static inline void test_every_variant(gpunn_context *context, verify_job *job,
                                      const gn_method *only, const char *name)
{
    test_job(context, job, name);
    gn_problem problem = context->latest->problem;
    bool pushed = false;
    job->call = call_variant;
    assert_ok(gn_device_enter(&context->device, &pushed));
    for (const gn_method *const *method = problem.operation->methods; *method; method++)
        if ((*method)->device == context->device.kind && !(*method)->by_name_only &&
            (!only || *method == only))
            verify_method(context, &problem, *method, job, name);
    gn_device_leave(pushed);
}

#endif
