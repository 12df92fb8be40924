/* The f32 promise of doc/accuracy.md on hostile data, and that its checks can fail. */
#include "tests/harness.h"
#include "verify/families.h"

#include <stdio.h>
#include <string.h>

static const int64_t shapes[][3] = {
    {136, 260, 32}, {130, 140, 200}, {70, 132, 1100}, {260, 9, 516}};

START_TEST(family_keeps_the_promise)
{
    for (int i = 0; i < 4; i++) {
        verify_gemm_spec spec = verify_gemm_dense(GPUNN_F32, 1, shapes[i][0], shapes[i][1],
                                                  shapes[i][2], (i + _i) & 1, (i + _i) & 2);
        spec.exhaustive = true;
        /* With beta, the guard must leave a rejected output alone until it is recomputed. */
        spec.params.beta =
            i == 1 && !verify_families[_i].exact && strcmp(test_device(), "cuda") == 0;
        char label[64];
        snprintf(label, sizeof label, "%s, shape %d", verify_families[_i].name, i);
        verify_job *job = NULL;
        assert_ok(verify_family_create(test_context(NULL), &verify_families[_i], spec, &job));
        ck_assert_int_ge(test_every_method("gemm", job, label), 1);
        verify_job_destroy(job);
    }
}
END_TEST

/* Shapes for which a block takes several tiles, or k is shared among many blocks. In each family
 * few, some or all outputs are computed again. */
START_TEST(every_schedule_keeps_the_promise)
{
    static const char *const names[] = {"rare-huge-times-zero", "gradient-relu", "inf-nan"};
    static const int64_t sizes[][3] = {{20000, 70, 72}, {12, 200, 20000}, {250, 390, 1501}};
    const int64_t *size = sizes[_i / 3];
    const verify_family *family = verify_families;
    while (strcmp(family->name, names[_i % 3]) != 0)
        family++;
    verify_gemm_spec spec =
        verify_gemm_dense(GPUNN_F32, 1, size[0], size[1], size[2], _i & 1, _i & 2);
    spec.exhaustive = true;
    spec.params.beta = _i % 2;
    verify_job *job = NULL;
    assert_ok(verify_family_create(test_context(NULL), family, spec, &job));
    ck_assert_int_ge(test_every_method("gemm", job, family->name), 1);
    verify_job_destroy(job);
}
END_TEST

/* A product large enough that most outputs are only probed, and its result as a job of its own. */
static verify_job *make_job(void)
{
    verify_gemm_spec spec = verify_gemm_dense(GPUNN_F32, 1, 200, 200, 2048, false, false);
    verify_job *job = NULL;
    assert_ok(verify_gemm_create(test_context(NULL), &spec, &job));
    return job;
}

static verify_verdict verdict_on(const verify_job *job, const verify_job *result)
{
    verify_verdict verdict;
    job->judge(job, &result->operand[VERIFY_GEMM_C].host, "blas", &verdict);
    return verdict;
}

static void multiply_on_host(const verify_job *job)
{
    assert_ok(gpunn_gemm(test_context(NULL), NULL, &job->operand[VERIFY_GEMM_A].host,
                         &job->operand[VERIFY_GEMM_B].host, &job->operand[VERIFY_GEMM_C].host));
}

START_TEST(wrong_results_fail)
{
    verify_job *job = make_job();
    verify_job *result = make_job();
    float *outputs = result->operand[VERIFY_GEMM_C].host.data;
    multiply_on_host(result);
    ck_assert(verdict_on(job, result).passed);
    outputs[12345] += 1;
    ck_assert(!verdict_on(job, result).passed);
    memset(outputs, 0, sizeof(float[200][200]));
    ck_assert(!verdict_on(job, result).passed);

    for (int i = VERIFY_GEMM_A; i <= VERIFY_GEMM_B; i++) {
        uint32_t *bits = result->operand[i].host.data;
        for (int at = 0; at < 200 * 2048; at++)
            bits[at] = (bits[at] + 0x1000) & 0xffffe000; /* TF32 */
    }
    multiply_on_host(result);
    verify_verdict tf32 = verdict_on(job, result);
    ck_assert(!tf32.passed);
    ck_assert_double_gt(tf32.error, 1e-4);
    verify_job_destroy(job);
    verify_job_destroy(result);
}
END_TEST

START_TEST(precision_selects_the_arithmetic)
{
    gpunn_context *context = test_context(NULL);
    verify_gemm_spec spec = verify_gemm_dense(GPUNN_F32, 1, 1024, 1024, 1024, false, false);
    verify_job *job = NULL;
    assert_ok(verify_gemm_create(context, &spec, &job));
    assert_ok(gpunn_context_set_precision(context, GPUNN_PRECISION_IEEE));
    test_job(context, job, "ieee");
    ck_assert_ptr_null(strstr(gpunn_context_last_method(context), "split"));

    verify_verdict verdict;
    assert_ok(gpunn_context_set_precision(context, GPUNN_PRECISION_FAST));
    assert_ok(verify_job_run(job, context, &verdict));
    ck_assert_double_lt(verdict.error, 1e-3);
    ck_assert(verdict.passed == (verdict.error < 1e-5)); /* cards before 8.0 have no TF32 */
    assert_ok(gpunn_context_set_precision(context, GPUNN_PRECISION_DEFAULT));
    test_job(context, job, "accurate");
    verify_job_destroy(job);
}
END_TEST

void test_register(void)
{
    int families = 0;
    while (verify_families[families].name)
        families++;
    test_add_devices(family_keeps_the_promise, families);
    test_add_gpu(every_schedule_keeps_the_promise, 9);
    test_add(wrong_results_fail, 1);
    test_add_gpu(precision_selects_the_arithmetic, 1);
}
