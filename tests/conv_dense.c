/* The dense method: its tilings, its epilogue, and its guard on every family of data. */
#include "tests/conv_cases.h"
#include "verify/families.h"

#include <math.h>
#include <stdio.h>

static const conv_case cases[] = {
    {"plain", 3, 64, 64, 1, {14, 14}, {3, 3}, .pad = {1, 1}},
    {"pointwise", 3, 160, 250, 1, {9, 11}, {1, 1}, .pad = {0}},
    {"strips", 1, 32, 32, 1, {21, 301}, {3, 3}, .pad = {0, 1}},
    {"odd channels", 2, 45, 51, 1, {13, 12}, {3, 3}, .pad = {1, 1}},
    {"strided", 5, 64, 40, 1, {17, 20}, {3, 3}, .stride = {2, 2}, .pad = {1, 1}},
    {"skipping", 4, 128, 120, 1, {15, 16}, {1, 1}, .stride = {2, 2}},
    {"stride of 3", 8, 48, 48, 1, {17, 17}, {4, 3}, .stride = {3, 3}, .pad = {1, 1}},
    {"dilated", 2, 64, 48, 1, {30, 31}, {3, 3}, .dilation = {12, 2}, .pad = {12, 2}},
    {"strided and dilated", 3, 64, 64, 1, {25, 25}, {3, 3}, {2, 4}, {2, 6}, {1, 3}, {2, -2}},
    {"large filter", 2, 40, 56, 1, {18, 18}, {7, 5}, .pad = {3, 2}},
    {"long filter", 2, 64, 64, 1, {700}, {31}, .pad = {30}, .extra = {-30}},
    {"volume", 2, 32, 64, 1, {5, 9, 10}, {3, 3, 3}, .stride = {2, 1, 1}, .pad = {1, 1, 1}},
    {"through time", 2, 64, 64, 1, {6, 7, 7}, {3, 1, 1}, .pad = {1, 0, 0}},
    {"groups", 2, 144, 192, 3, {11, 11}, {3, 3}, .pad = {1, 1}},
    {"few positions", 1, 512, 64, 1, {12, 12}, {3, 3}, .pad = {1, 1}},
    {"many tiles", 9, 32, 32, 1, {90, 90}, {3, 3}, .pad = {1, 1}},
};

enum {
    CASES = sizeof cases / sizeof *cases,
    PASSES = 3
};

static void verify_on(gpunn_context *context, verify_job *job, const char *name, int pass,
                      bool channels_last)
{
    char label[128];
    snprintf(label, sizeof label, "%s, %s, channels %s", name, verify_conv_operation(pass),
             channels_last ? "last" : "first");
    test_job(context, job, label);
    verify_job_destroy(job);
}

static void verify_dense(verify_job *job, const char *name, int pass, bool channels_last)
{
    verify_on(test_context("dense"), job, name, pass, channels_last);
}

/* With no room for parts, a filter gradient is one slice, which is long enough to be sampled. */
static void verify_unsliced(verify_job *job, const char *name, bool channels_last)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.methods = "dense";
    options.workspace_limit = 16 << 10;
    gpunn_context *context = NULL;
    assert_ok(gpunn_context_create(test_device(), &options, &context));
    verify_on(context, job, name, VERIFY_CONV_FILTER_GRAD, channels_last);
    gpunn_context_destroy(context);
}

/* The types take turns at the epilogue and at misaligned pointers. */
START_TEST(shapes)
{
    const conv_case *shape = &cases[_i / 6 % CASES];
    int pass = _i % PASSES;
    bool last = _i / PASSES % 2;
    bool half = _i >= 6 * CASES;
    verify_conv_spec spec = conv_spec(shape, pass,
                                      !half  ? GPUNN_F32
                                      : last ? GPUNN_BF16
                                             : GPUNN_F16,
                                      last);
    spec.offset = _i / 6 % 5 == 4;
    if ((_i / 6 + half) % 2) {
        spec.params.alpha = -0.75;
        spec.params.beta = _i % 4 ? 0.5 : 0;
        if (pass != VERIFY_CONV_FILTER_GRAD) {
            conv_add_terms(&spec, _i % 5 != 0);
            spec.params.activation = _i % 7 ? GPUNN_RELU : GPUNN_GELU;
        }
    }
    verify_job *job = conv_job(&spec);

    /* A NaN must reach the outputs that read it and no others. */
    const gpunn_tensor *source = &job->operand[VERIFY_CONV_FIRST].host;
    if (job->operations < 2e7)
        verify_set(source, verify_count(source) / 3, NAN);
    verify_dense(job, shape->name, pass, last);
}
END_TEST

/* Lays a family's entries over a tensor. Axis `along` is its k, or else its line; the other axes
 * together are the other. */
static void fill(const gpunn_tensor *tensor, int along, bool is_k, double (*entry)(verify_entry),
                 double parameter)
{
    static uint64_t state = 1;
    int64_t others = verify_count(tensor) / tensor->shape[along];
    for (int64_t position = 0; position < verify_count(tensor); position++) {
        int64_t index[GPUNN_MAX_RANK];
        verify_unravel(tensor, position, index);
        int64_t other = 0;
        for (int axis = 0; axis < tensor->rank; axis++)
            other = axis == along ? other : other * tensor->shape[axis] + index[axis];
        verify_entry at = {is_k ? other : index[along], is_k ? index[along] : other,
                           is_k ? tensor->shape[along] : others, &state, parameter};
        verify_set(tensor, verify_offset(tensor, index), entry(at));
    }
}

/* A pointwise layer is the family's very product. Under a larger filter each tap is one, and the
 * padding would meet Inf. */
START_TEST(families)
{
    static const conv_case layers[][2] = {
        {{"", 2, 160, 64, 1, {12, 12}, {1, 1}, .pad = {0}},
         {"", 1, 32, 40, 1, {19, 19}, {3, 3}, .pad = {0}}},
        {{"", 2, 40, 64, 1, {24, 25}, {1, 1}, .pad = {0}},
         {"", 1, 32, 40, 1, {19, 19}, {3, 3}, .pad = {0}}},
    };
    const verify_family *family = &verify_families[_i / 4];
    bool of_filter = _i % 2;
    bool taps = _i / 2 % 2;
    bool last = _i / 4 % 2;
    int pass = of_filter ? VERIFY_CONV_FILTER_GRAD : VERIFY_CONV_FORWARD;
    verify_conv_spec spec = conv_spec(&layers[of_filter][taps], pass, GPUNN_F32, last);
    spec.normwise = family->normwise;
    spec.exact = family->exact && !taps;
    spec.params.beta = taps && isinf(family->normwise) ? 0x1p-10 : 0;
    verify_job *job = conv_job(&spec);
    fill(&job->operand[VERIFY_CONV_FIRST].host, 1, !of_filter, family->a, family->parameter);
    fill(&job->operand[VERIFY_CONV_SECOND].host, 1, !of_filter, family->b, family->parameter);
    if (of_filter && !taps)
        verify_unsliced(job, family->name, last);
    else
        verify_dense(job, family->name, pass, last);
}
END_TEST

/* Each channel of the result is a channel of the source, moved and scaled. */
START_TEST(one_tap_filters_round_once)
{
    verify_conv_spec spec = conv_spec(&cases[0], _i % 2, GPUNN_F32, _i / 2);
    spec.exact = true;
    verify_job *job = conv_job(&spec);
    const gpunn_tensor *filter = &job->operand[VERIFY_CONV_SECOND].host;
    conv_fill(job, VERIFY_CONV_SECOND, 0);
    for (int64_t k = 0; k < filter->shape[0]; k++)
        verify_set(filter, verify_offset(filter, (int64_t[]){k, k * 5 % 64, k % 3, k / 3 % 3}),
                   1 + 0.013 * (double)k);
    verify_dense(job, "one tap", _i % 2, _i / 2);
}
END_TEST

/* The filter gradient takes its scales from a sample, which misses this value. */
START_TEST(an_outlier_overflows_nothing)
{
    verify_conv_spec spec = conv_spec(&(conv_case){"", 2, 32, 32, 1, {30, 30}, {3, 3}, .pad = {0}},
                                      VERIFY_CONV_FILTER_GRAD, GPUNN_F32, _i % 2);
    spec.params.beta = 0.5;
    verify_job *job = conv_job(&spec);
    const gpunn_tensor *factor = &job->operand[VERIFY_CONV_FIRST + _i / 2 % 2].host;
    for (int64_t at = 1234; at < verify_count(factor); at += 10007)
        verify_set(factor, at, _i < 4 ? 3e3 : 1e25);
    verify_unsliced(job, "outlier", _i % 2);
}
END_TEST

static int plan_random_sizes(const char *cache, int pass)
{
    int count = 0;
    gpunn_context *context = test_counting_context(cache, &count);
    assert_ok(gpunn_context_set_mode(context, GPUNN_MODE_PLAN_AHEAD));
    uint64_t state = 0;
    for (int i = 0; i < 200; i++) {
        conv_case shape = {
            "",           (int64_t)exp2(6 * verify_uniform(&state)), 64, 128, 1, .filter = {3, 3},
            .pad = {1, 1}};
        for (int axis = 0; axis < 2; axis++)
            shape.size[axis] = (int64_t)exp2(3 + 5 * verify_uniform(&state));
        verify_conv_spec spec = conv_spec(&shape, pass, GPUNN_F32, false);
        assert_ok(pass == VERIFY_CONV_FORWARD
                      ? gpunn_conv(context, &spec.params, &spec.input, &spec.filter, &spec.output)
                  : pass == VERIFY_CONV_DATA_GRAD
                      ? gpunn_conv_data_grad(context, &spec.params, &spec.output, &spec.filter,
                                             &spec.input)
                      : gpunn_conv_filter_grad(context, &spec.params, &spec.input, &spec.output,
                                               &spec.filter));
    }
    gpunn_context_destroy(context);
    return count;
}

START_TEST(many_sizes_share_few_kernels)
{
    const char *cache = test_folder();
    ck_assert_int_le(plan_random_sizes(cache, _i), 5);
    ck_assert_int_eq(plan_random_sizes(cache, _i), 0);
}
END_TEST

START_TEST(a_small_workspace_makes_slices)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.workspace_limit = 1200000;
    options.methods = "slices";
    gpunn_context *context = NULL;
    assert_ok(gpunn_context_create(test_device(), &options, &context));
    const conv_case shape = {"", 7, 32, 128, 1, {55, 55}, {1, 1}, .pad = {0}};
    verify_conv_spec spec = conv_spec(&shape, VERIFY_CONV_FORWARD, GPUNN_F32, _i);
    conv_add_terms(&spec, true);
    verify_job *job = conv_job(&spec);
    test_job(context, job, "slices");
    verify_job_destroy(job);
    gpunn_context_destroy(context);
}
END_TEST

void test_register(void)
{
    int count = 0;
    while (verify_families[count].name)
        count++;
    test_add_gpu(shapes, 2 * 6 * CASES);
    test_add_gpu(families, 4 * count);
    test_add_gpu(many_sizes_share_few_kernels, PASSES);
    test_add_gpu(a_small_workspace_makes_slices, 2);
    test_add_gpu(one_tap_filters_round_once, 4);
    test_add_gpu(an_outlier_overflows_nothing, 6);
}
