/* Convolution and its gradients, by every method on both devices. */
#include "tests/conv_cases.h"
#include "tests/scramble.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

static const conv_case cases[] = {
    {"plain", 3, 32, 32, 1, {9, 10}, {3, 3}, .pad = {1, 1}},
    {"wide", 2, 70, 133, 1, {13, 12}, {3, 3}, .stride = {2, 2}, .pad = {1, 1}},
    {"pointwise", 2, 24, 40, 1, {15, 14}, {1, 1}, .pad = {0}},
    {"strided pointwise", 2, 9, 8, 1, {13, 30}, {1, 1}, .stride = {2, 3}},
    {"uneven", 2, 16, 16, 1, {12, 12}, {3, 3}, .stride = {2, 2}, .extra = {1, 1}},
    {"causal depthwise", 5, 70, 70, 70, {40}, {4}, .pad = {3}, .extra = {-3}},
    {"multiplier", 4, 9, 18, 9, {11, 9}, {3, 3}, .stride = {2, 1}, .pad = {1, 1}},
    {"grouped volume", 2, 12, 15, 3, {5, 6, 7}, {2, 3, 3}, {1, 2, 1}, {2, 1, 2}, .pad = {1, 0, 2}},
    {"stride and dilation", 2, 5, 6, 1, {23, 19}, {3, 4}, {4, 3}, {6, 2}, .pad = {5, 1}},
    {"mostly padding", 1, 4, 4, 1, {1, 2}, {5, 3}, .pad = {9, 4}},
    {"long filter", 1, 1, 1, 1, {3000}, {301}, .pad = {150}},
    {"long sums", 2, 3, 8, 1, {150, 140}, {3, 3}, .pad = {1, 1}},
    {"many channels", 1, 1100, 5, 1, {3, 3}, {3, 3}, .pad = {1, 1}},
};

static const conv_case empty_cases[] = {
    {"no images", 0, 4, 6, 2, {5}, {3}, .pad = {0}},
    {"no input channels", 2, 0, 6, 1, {5}, {3}, .pad = {0}},
    {"no output channels", 2, 4, 0, 1, {5}, {3}, .pad = {0}},
    {"only padding", 2, 4, 6, 1, {0, 4}, {3, 3}, .pad = {2, 1}},
    {"no positions", 2, 4, 6, 1, {4, 0}, {3, 3}, .pad = {0}},
};

/* Verifies the job by every method, and frees it. */
static int verify_all(const verify_conv_spec *spec, verify_job *job, const char *name)
{
    char label[128];
    const char *operation = verify_conv_operation(spec->pass);
    snprintf(label, sizeof label, "%s, %s, %s", name, operation,
             gpunn_type_name(spec->output.type));
    int methods = test_every_method(operation, job, label);
    verify_job_destroy(job);
    return methods;
}

/* Worked by hand, so that the library and its reference cannot share a mistaken convention. */
START_TEST(known_answers)
{
    static const double factors[4][2][5] = {{{1, 2, 3, 4, 5}, {10, 1}},
                                            {{1, 2, 3}, {10, 1}},
                                            {{1, 2, 3, 4, 5}, {1, 2, 3}},
                                            {{1, 2, 3}}};
    static const float wanted[4][5] = {{1, 23, 45}, {1, 20, 2, 30, 3}, {16, 22}, {6}};
    const conv_case shape = {"", 1, 1, 1, 1, {5}, {2}, {2}, .pad = {1}, .extra = {-1}};
    verify_conv_spec spec = conv_spec(&shape, _i, GPUNN_F32, false);
    verify_job *job = conv_job(&spec);
    for (int factor = 0; factor < 2 && job->operand[1 + factor].context; factor++)
        for (int at = 0; at < verify_count(&job->operand[1 + factor].host); at++)
            verify_set(&job->operand[1 + factor].host, at, factors[_i][factor][at]);
    test_job(test_context(NULL), job, "known answers");
    float result[5] = {0};
    const gpunn_tensor *device = &job->operand[VERIFY_CONV_RESULT].device;
    assert_ok(gpunn_memory_transfer(test_context(NULL), device->data, gpunn_tensor_bytes(device),
                                    result));
    for (int at = 0; at < 5; at++)
        ck_assert_float_eq(result[at], wanted[_i][at]);
    verify_job_destroy(job);
}
END_TEST

START_TEST(dense_layouts)
{
    int pass = _i % 4;
    int index = _i / 4;
    for (int last = 0; last < 2; last++) {
        gpunn_type type = conv_types[(index + pass) % 2 == last ? 0 : 1 + (index + pass) % 3];
        verify_conv_spec spec = conv_spec(&cases[index], pass, type, last);
        ck_assert_int_ge(verify_all(&spec, conv_job(&spec), cases[index].name), pass < 3 ? 2 : 1);
    }
}
END_TEST

static conv_case random_case(uint64_t *seed)
{
    conv_case shape = {"", 1 + draw(seed, 5), .groups = draw(seed, 2) ? 1 : 1 + draw(seed, 12)};
    shape.inputs = shape.groups * (1 + draw(seed, shape.groups > 1 ? 3 : 20));
    shape.outputs = shape.groups * (1 + draw(seed, shape.groups > 1 ? 3 : 20));
    for (int axis = 0, axes = 1 + draw(seed, 3); axis < axes; axis++) {
        shape.filter[axis] = draw(seed, 3) ? 1 + draw(seed, 4) : 1;
        shape.stride[axis] = draw(seed, 2) ? 1 + draw(seed, 4) : 1;
        shape.dilation[axis] = draw(seed, 2) ? 1 + draw(seed, 4) : 1;
        shape.pad[axis] = draw(seed, 2) ? draw(seed, 5) : 0;
        shape.extra[axis] = draw(seed, 3) ? 0 : draw(seed, 4) - shape.pad[axis];
        int64_t least = shape.dilation[axis] * (shape.filter[axis] - 1) + 1 - 2 * shape.pad[axis] -
                        shape.extra[axis];
        shape.size[axis] = (least > 1 ? least : 1) + draw(seed, 18 / axes);
    }
    return shape;
}

START_TEST(any_strides_and_epilogue)
{
    uint64_t seed = (uint64_t)_i;
    conv_case shape = random_case(&seed);
    int pass = _i % 4;
    verify_conv_spec spec = conv_spec(&shape, pass, conv_types[_i / 4 % 4], draw(&seed, 2));
    spec.offset = draw(&seed, 2) ? draw(&seed, 4) : 0;
    spec.params.alpha = draw(&seed, 2) ? 1 : -0.75;
    spec.params.beta = draw(&seed, 2) ? 0 : 1.5;
    if (pass <= VERIFY_CONV_DATA_GRAD && draw(&seed, 4)) {
        conv_add_terms(&spec, draw(&seed, 2));
        spec.params.activation = (gpunn_activation)(draw(&seed, 4) + _i / 16 % 2 * 4);
        spec.params.slope = 0.1;
        spec.params.residual_last = _i % 3 == 0;
        if (spec.residual.type && draw(&seed, 3) == 0) /* one row, for all the others too */
            spec.residual = gpunn_tensor_vector(NULL, spec.residual.type,
                                                spec.residual.shape[spec.residual.rank - 1]);
    }
    gpunn_tensor *by_pass[] = {&spec.output, &spec.input, &spec.filter, &spec.bias, &spec.residual};
    for (int index = 0; index < COUNT(by_pass); index++)
        if (by_pass[index]->type && draw(&seed, 2))
            *by_pass[index] = scramble(*by_pass[index], index != pass, &seed);
    verify_all(&spec, conv_job(&spec), "random");
}
END_TEST

START_TEST(empty_tensors)
{
    verify_conv_spec spec = conv_spec(&empty_cases[_i / 4], _i % 4, GPUNN_F32, false);
    if (spec.pass <= VERIFY_CONV_DATA_GRAD)
        conv_add_terms(&spec, false);
    verify_all(&spec, conv_job(&spec), empty_cases[_i / 4].name);
}
END_TEST

START_TEST(zero_alpha_ignores_the_factors)
{
    verify_conv_spec spec = conv_spec(&cases[0], _i, GPUNN_F32, false);
    spec.params.alpha = 0;
    spec.params.beta = 2;
    verify_job *job = conv_job(&spec);
    conv_fill(job, VERIFY_CONV_FIRST, NAN);
    verify_all(&spec, job, "alpha = 0");
}
END_TEST

START_TEST(f16_is_scaled_before_it_overflows)
{
    verify_conv_spec spec = conv_spec(&cases[0], _i, GPUNN_F16, true);
    spec.params.alpha = 0x1p-10;
    verify_job *job = conv_job(&spec);
    conv_fill(job, VERIFY_CONV_FIRST, 1024);
    conv_fill(job, VERIFY_CONV_SECOND, 1);
    verify_all(&spec, job, "loss scaling");
}
END_TEST

START_TEST(nan_and_infinity_stay_in_their_windows)
{
    static const int shapes[] = {0, 5, 6};
    verify_conv_spec spec =
        conv_spec(&cases[shapes[_i / 12]], _i % 3, conv_types[_i / 6 % 2], _i / 3 % 2);
    if (spec.pass != VERIFY_CONV_FILTER_GRAD) {
        conv_add_terms(&spec, false);
        spec.params.activation = GPUNN_RELU;
    }
    verify_job *job = conv_job(&spec);
    const gpunn_tensor *source = &job->operand[VERIFY_CONV_FIRST].host;
    verify_set(source, 0, NAN);
    verify_set(source, verify_count(source) / 2 + 17, INFINITY);
    verify_all(&spec, job, cases[shapes[_i / 12]].name);
}
END_TEST

START_TEST(no_workspace_is_needed)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.workspace_limit = _i < 4 ? 1 : 20000;
    gpunn_context *context = NULL;
    assert_ok(gpunn_context_create(test_device(), &options, &context));
    verify_conv_spec spec = conv_spec(&cases[11], _i % 4, GPUNN_F32, false);
    spec.params.beta = 1;
    verify_job *job = conv_job(&spec);
    test_job(context, job, "little workspace");
    verify_job_destroy(job);
    gpunn_context_destroy(context);
}
END_TEST

START_TEST(one_plan_serves_other_data_scalars_and_streams)
{
    gpunn_context *context = NULL;
    void *stream = NULL;
    verify_job *jobs[3];
    assert_ok(gpunn_context_create(test_device(), NULL, &context));
    assert_ok(gpunn_stream_create(context, &stream));
    for (int round = 0; round < COUNT(jobs); round++) {
        verify_conv_spec spec = conv_spec(&cases[0], _i, GPUNN_BF16, true);
        spec.params.alpha = 2 + round;
        spec.params.beta = -1 - round;
        jobs[round] = conv_job(&spec);
        assert_ok(gpunn_context_set_stream(context, round == 1 ? stream : NULL));
        test_job(context, jobs[round], "frozen");
        assert_ok(gpunn_context_set_mode(context, GPUNN_MODE_FROZEN));
    }
    assert_ok(gpunn_stream_destroy(context, stream));
    gpunn_context_destroy(context);
    for (int round = 0; round < COUNT(jobs); round++)
        verify_job_destroy(jobs[round]);
}
END_TEST

/* The benchmark's peer, with whichever engine is fastest. */
START_TEST(any_engine_can_be_measured)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.methods = "cudnn-any";
    options.planning = GPUNN_PLAN_MEASURE;
    gpunn_context *context = NULL;
    assert_ok(gpunn_context_create(test_device(), &options, &context));
    verify_conv_spec spec = conv_spec(&cases[0], _i, GPUNN_F32, false);
    verify_job *job = conv_job(&spec);
    job->may_vary = true;
    test_job(context, job, "any engine");
    ck_assert_ptr_nonnull(strstr(gpunn_context_last_choice(context), "measured"));
    verify_job_destroy(job);
    gpunn_context_destroy(context);
}
END_TEST

static gpunn_status (*plain_call)(gpunn_context *, const verify_job *, const gpunn_tensor *);

START_TEST(first_call_can_be_captured)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.methods = _i < 4 ? "" : "portable";
    gpunn_context *context = NULL;
    assert_ok(gpunn_context_create(test_device(), &options, &context));
    verify_conv_spec spec = conv_spec(&cases[0], _i % 4, GPUNN_F16, true);
    verify_job *job = conv_job(&spec);
    test_job_in_graph(context, job, "captured");
    verify_job_destroy(job);
    gpunn_context_destroy(context);
}
END_TEST

static int spoiling;

/* Spoils one output, rounds them all as TF32 would, or zeroes them. */
static gpunn_status call_and_spoil(gpunn_context *context, const verify_job *job,
                                   const gpunn_tensor *operands)
{
    gpunn_status status = plain_call(context, job, operands);
    float *result = operands[VERIFY_CONV_RESULT].data;
    int64_t count = verify_count(&operands[VERIFY_CONV_RESULT]);
    result[count / 3] += spoiling == 0 ? 1 : 0;
    for (int64_t at = 0; at < count && spoiling > 0; at++) {
        int exponent = 0;
        float fraction = frexpf(result[at], &exponent);
        result[at] = spoiling == 1 ? ldexpf(rintf(fraction * 2048), exponent - 11) : 0;
    }
    return status;
}

START_TEST(judge_rejects_a_spoilt_result)
{
    const conv_case shape = {"", 4, 40, 400, 2, {40, 36}, {3, 3}, .stride = {1, 2}, .pad = {1, 1}};
    verify_conv_spec spec = conv_spec(&shape, _i % 3, GPUNN_F32, _i % 2);
    verify_job *job = conv_job(&spec);
    test_job(test_context(NULL), job, "unspoilt");
    plain_call = job->call;
    job->call = call_and_spoil;
    spoiling = _i / 3;
    verify_verdict verdict;
    assert_ok(verify_job_run(job, test_context(NULL), &verdict));
    ck_assert(!verdict.passed);
    ck_assert_msg(spoiling > 0 || strstr(verdict.reason, "probe"), "%s", verdict.reason);
    verify_job_destroy(job);
}
END_TEST

void test_register(void)
{
    test_add_devices(known_answers, 4);
    test_add_devices(dense_layouts, 4 * COUNT(cases));
    test_add(any_strides_and_epilogue, 400);
    test_add_gpu(any_strides_and_epilogue, 64); /* most of them compile a kernel */
    test_add_devices(empty_tensors, 4 * COUNT(empty_cases));
    test_add_devices(zero_alpha_ignores_the_factors, 4);
    test_add_devices(f16_is_scaled_before_it_overflows, 3);
    test_add_devices(nan_and_infinity_stay_in_their_windows, 36);
    test_add_devices(no_workspace_is_needed, 8);
    test_add_devices(one_plan_serves_other_data_scalars_and_streams, 4);
    test_add_gpu(first_call_can_be_captured, 8);
    test_add_gpu(any_engine_can_be_measured, 3);
    test_add(judge_rejects_a_spoilt_result, 9);
}
