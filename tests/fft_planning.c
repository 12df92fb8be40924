/* How transforms are planned: under a workspace cap, ahead, by measuring, in graphs and on threads.
 */
#include "tests/fft_cases.h"

#include <pthread.h>
#include <string.h>

static gpunn_context *capped_context(size_t limit, const char *methods)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.workspace_limit = limit;
    options.methods = methods;
    gpunn_context *context = NULL;
    assert_ok(gpunn_context_create(test_device(), &options, &context));
    return context;
}

/* The batch is cut unevenly, along two axes, and at addresses of varying alignment. */
START_TEST(a_small_workspace_suffices)
{
    gpunn_context *context = capped_context(100000, NULL);
    verify_fft_spec spec =
        verify_fft_dense(KIND, TYPE, 4, (const int64_t[]){3, 101, 9, 21}, 2, NULL);
    spec.input.strides[0] += 1;
    check_on(context, &spec);
    spec = rows(KIND, TYPE, 211, 131);
    put_in_place(&spec);
    check_on(context, &spec);
    gpunn_context_destroy(context);
}
END_TEST

START_TEST(too_small_a_workspace_is_named)
{
    gpunn_context *context = capped_context(1, "cufft,fftw");
    verify_fft_spec spec =
        verify_fft_dense(VERIFY_IRFFT, GPUNN_F32, 2, (const int64_t[]){8, 8}, 2, NULL);
    verify_job *job = NULL;
    verify_verdict verdict;
    assert_ok(verify_fft_create(context, &spec, &job));
    assert_fails(verify_job_run(job, context, &verdict), GPUNN_ERROR_UNSUPPORTED, "workspace");
    verify_job_destroy(job);
    gpunn_context_destroy(context);
}
END_TEST

static verify_job *images(verify_fft_kind kind, gpunn_type type, int64_t length)
{
    verify_fft_spec spec =
        verify_fft_dense(kind, type, 3, (const int64_t[]){31, 10, length}, 2, NULL);
    verify_job *job = NULL;
    assert_ok(verify_fft_create(test_context(NULL), &spec, &job));
    return job;
}

static void record_first_calls(verify_fft_kind kind, gpunn_type type, size_t limit)
{
    static const int64_t lengths[] = {64, 61, 2 * 127, 127 * 127};
    gpunn_context *context = capped_context(limit, "cufft");
    for (int index = 0; index < COUNT(lengths); index++) {
        verify_job *job = images(kind, type, lengths[index]);
        char text[32];
        snprintf(text, sizeof text, "length %d", (int)lengths[index]);
        test_job_in_graph(context, job, text);
        test_job(context, job, text);
        verify_job_destroy(job);
    }
    gpunn_context_destroy(context);
}

START_TEST(a_first_call_can_be_recorded)
{
    record_first_calls(KIND, TYPE, 0);
}
END_TEST

/* Under this cap a plan of cuFFT's is too large, and is dropped during the recording. */
START_TEST(a_first_call_can_be_recorded_under_a_cap)
{
    record_first_calls(KIND, TYPE, (size_t)32 << 20);
}
END_TEST

/* Only cuFFT needs that. */
START_TEST(a_large_prime_is_recorded_once_planned)
{
    gpunn_context *context = capped_context(0, "cufft");
    verify_job *job = images(KIND, TYPE, 521);
    const gpunn_tensor operands[] = {job->operand[0].device, job->operand[1].device};
    gpunn_graph *graph = NULL;
    assert_ok(gpunn_graph_begin(context));
    assert_fails(job->call(context, job, operands), GPUNN_ERROR_UNSUPPORTED, "plan it ahead");
    assert_ok(gpunn_graph_end(context, &graph));
    gpunn_graph_destroy(graph);

    test_job(context, job, "before recording");
    test_job_in_graph(context, job, "recorded");
    test_job_in_graph(test_context("by-axes"), job, "recorded without planning");
    verify_job_destroy(job);
    gpunn_context_destroy(context);
}
END_TEST

START_TEST(planning_needs_no_data)
{
    gpunn_context *context = capped_context(0, NULL);
    verify_fft_spec spec = verify_fft_dense(KIND, TYPE, 2, (const int64_t[]){6, 20}, 2, NULL);
    verify_job *job = NULL;
    assert_ok(verify_fft_create(context, &spec, &job));
    assert_ok(gpunn_context_set_mode(context, GPUNN_MODE_PLAN_AHEAD));
    assert_ok(job->call(context, job, (const gpunn_tensor[]){spec.output, spec.input}));
    assert_ok(gpunn_context_set_mode(context, GPUNN_MODE_FROZEN));
    test_job(context, job, "frozen");
    verify_job_destroy(job);
    gpunn_context_destroy(context);
}
END_TEST

/* The second context finds the first one's choice in the cache. */
START_TEST(a_measured_plan_is_right_and_is_recalled)
{
    verify_fft_spec spec = verify_fft_dense(KIND, TYPE, 3, (const int64_t[]){301, 16, 16}, 2, NULL);
    spec.offset = _i % 2;
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.cache_dir = test_folder();
    for (int again = 0; again < 2; again++) {
        gpunn_context *context = NULL;
        options.planning = again ? GPUNN_PLAN_ESTIMATE : GPUNN_PLAN_MEASURE;
        assert_ok(gpunn_context_create(test_device(), &options, &context));
        check_on(context, &spec);
        const char *choice = gpunn_context_last_choice(context);
        ck_assert_msg(strstr(choice, again ? "tuning file" : "measured"), "%s", choice);
        gpunn_context_destroy(context);
    }
}
END_TEST

/* Returns its argument if every transform was right. */
static void *plan_many(void *argument)
{
    gpunn_context *context = NULL;
    bool right = gpunn_context_create("cpu", NULL, &context) == GPUNN_OK;
    for (int length = 1; length < 200 && right; length++) {
        verify_fft_spec spec = rows((verify_fft_kind)(length % 4), GPUNN_F32, 2, length);
        verify_job *job = NULL;
        verify_verdict verdict;
        right = verify_fft_create(context, &spec, &job) == GPUNN_OK &&
                verify_job_run(job, context, &verdict) == GPUNN_OK && verdict.passed;
        verify_job_destroy(job);
    }
    gpunn_context_destroy(context);
    return right ? argument : NULL;
}

START_TEST(threads_plan_at_once)
{
    pthread_t threads[4];
    for (int index = 0; index < COUNT(threads); index++)
        ck_assert_int_eq(pthread_create(&threads[index], NULL, plan_many, threads), 0);
    for (int index = 0; index < COUNT(threads); index++) {
        void *right = NULL;
        pthread_join(threads[index], &right);
        ck_assert_ptr_nonnull(right);
    }
}
END_TEST

void test_register(void)
{
    test_add_devices(a_small_workspace_suffices, EACH_KIND);
    test_add_devices(too_small_a_workspace_is_named, 1);
    test_add_devices(planning_needs_no_data, EACH_KIND);
    test_add_devices(a_measured_plan_is_right_and_is_recalled, EACH_KIND);
    test_add_gpu(a_first_call_can_be_recorded, EACH_KIND);
    test_add_gpu(a_first_call_can_be_recorded_under_a_cap, EACH_KIND);
    test_add_gpu(a_large_prime_is_recorded_once_planned, EACH_KIND);
    test_add(threads_plan_at_once, 1);
}
