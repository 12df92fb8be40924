/* Every variant that `measure` planning could choose for a convolution gives the right result. */
#include "tests/conv_cases.h"

#include "core/context.h"
#include "core/plan_cache.h"
#include "core/planner.h"

#include <math.h>
#include <stdio.h>

static const conv_case cases[] = {
    {"plain", 4, 32, 72, 1, {14, 14}, {3, 3}, .pad = {1, 1}},
    {"uneven", 2, 16, 16, 1, {12, 12}, {3, 3}, .stride = {2, 2}, .extra = {1, 1}},
    {"cropped", 2, 16, 16, 1, {9, 9}, {3, 3}, .pad = {2, 1}, .extra = {-2, -1}},
    {"odd pointwise", 2, 147, 155, 1, {5, 5}, {1, 1}, .pad = {0}},
    {"depthwise", 4, 32, 32, 32, {12, 12}, {3, 3}, .pad = {1, 1}},
    {"groups of 16", 2, 64, 64, 4, {8, 8}, {3, 3}, .pad = {1, 1}},
    {"groups of 20 and 24", 2, 80, 96, 4, {8, 8}, {3, 3}, .stride = {2, 2}, .pad = {1, 1}},
    {"grouped", 2, 32, 32, 8, {4, 6, 6}, {3, 3, 3}, .stride = {1, 2, 2}, .pad = {1, 1, 1}},
};

enum {
    CASES = sizeof cases / sizeof *cases
};

static const gn_plan *current;

static gpunn_status call_variant(gpunn_context *context, const verify_job *job,
                                 const gpunn_tensor *operands)
{
    (void)job;
    gn_arguments arguments = {.alpha = {1}};
    for (int index = 0; index < GN_MAX_OPERANDS; index++)
        arguments.data[index] = operands[index].data;
    arguments.workspace = gn_workspace_take(&context->device, false);
    return gn_plan_run(context, current, &arguments);
}

static void verify_method(gpunn_context *context, const gn_problem *problem,
                          const gn_method *method, const verify_job *job, const char *name)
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
        current = plan;
        test_job(context, job, label);
        gn_plan_destroy(context, plan);
    }
}

/* One NaN in the source shows an engine that spreads it, or whose ReLU drops it. */
static void verify_variants(const verify_conv_spec *spec, const char *name)
{
    verify_job *job = conv_job(spec);
    verify_set(&job->operand[VERIFY_CONV_FIRST].host, 40, NAN);
    gpunn_context *context = test_context(NULL);
    test_job(context, job, name);
    gn_problem problem = context->latest->problem;
    bool pushed = false;
    job->call = call_variant;
    assert_ok(gn_device_enter(&context->device, &pushed));
    for (const gn_method *const *method = problem.operation->methods; *method; method++)
        if ((*method)->device == context->device.kind && !(*method)->by_name_only)
            verify_method(context, &problem, *method, job, name);
    gn_device_leave(pushed);
    verify_job_destroy(job);
}

START_TEST(every_variant)
{
    const conv_case *shape = &cases[_i / 12];
    verify_conv_spec spec = conv_spec(shape, _i % 3, conv_types[_i / 6 % 2], _i / 3 % 2);
    verify_variants(&spec, shape->name);
}
END_TEST

START_TEST(every_fused_variant)
{
    verify_conv_spec spec =
        conv_spec(&cases[0], VERIFY_CONV_FORWARD, conv_types[_i % 2], _i / 2 % 2);
    spec.params.activation = (gpunn_activation)(_i / 4 % 4);
    conv_add_terms(&spec, _i / 16);
    verify_variants(&spec, "with an epilogue");
}
END_TEST

void test_register(void)
{
    test_add(every_variant, 3);
    test_add_gpu(every_variant, 12 * CASES);
    test_add_gpu(every_fused_variant, 24);
}
