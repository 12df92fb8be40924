/* Runs a job with each variant that `measure` planning could choose. It needs the library's
 * insides, and the job's operands must be in the order of the operation's. */
#ifndef TESTS_VARIANTS_H
#define TESTS_VARIANTS_H

#include "core/context.h"
#include "core/plan_cache.h"
#include "core/planner.h"
#include "tests/harness.h"

#include <stdio.h>

static const gn_plan *variant_plan;

static inline gpunn_status call_variant(gpunn_context *context, const verify_job *,
                                        const gpunn_tensor *operands)
{
    gn_arguments arguments = {.alpha = {1}};
    for (int index = 0; index < GN_MAX_OPERANDS; index++)
        arguments.data[index] = operands[index].data;
    arguments.workspace = gn_workspace_take(&context->device, false);
    return gn_plan_run(context, variant_plan, &arguments);
}

static inline void test_variants_of(gpunn_context *context, const gn_problem *problem,
                                    const gn_method *method, const verify_job *job,
                                    const char *name)
{
    for (int variant = 0, variants = 1; variant < variants; variant++) {
        gn_plan *plan = NULL;
        if (gn_plan_create(context, problem, method, variant, &plan) != GPUNN_OK)
            continue;
        char label[256];
        snprintf(label, sizeof label, "%s, %s variant %d (%s), first planned", name, method->name,
                 variant, plan->detail);
        variants = variant == 0 ? plan->variants : variants;
        assert_ok(gn_workspace_reserve(&context->device, plan->workspace));
        variant_plan = plan;
        test_job(context, job, label);
        gn_plan_destroy(context, plan);
    }
}

static inline void test_every_variant(verify_job *job, const char *name)
{
    gpunn_context *context = test_context(NULL);
    test_job(context, job, name);
    gn_problem problem = context->latest->problem;
    bool pushed = false;
    job->call = call_variant;
    assert_ok(gn_device_enter(&context->device, &pushed));
    for (const gn_method *const *method = problem.operation->methods; *method; method++)
        if ((*method)->device == context->device.kind && !(*method)->by_name_only)
            test_variants_of(context, &problem, *method, job, name);
    gn_device_leave(pushed);
}

#endif
