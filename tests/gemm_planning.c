/* How many kernels GEMM compiles, and what runs without cuBLAS. */
#include "tests/harness.h"
#include "verify/gemm.h"

#include <math.h>
#include <string.h>

/* Plans 200 random shapes in a new context, and says how many kernels that compiled. */
static int plan_random_shapes(const char *cache)
{
    int count = 0;
    gpunn_context *context = test_counting_context(cache, &count);
    assert_ok(gpunn_context_set_mode(context, GPUNN_MODE_PLAN_AHEAD));
    uint64_t state = 0;
    for (int i = 0; i < 200; i++) {
        int64_t sizes[3];
        for (int axis = 0; axis < 3; axis++)
            sizes[axis] = (int64_t)exp2(4 + 9.5 * verify_uniform(&state));
        gpunn_type type = i % 3 ? GPUNN_F32 : GPUNN_F16;
        verify_gemm_spec spec =
            verify_gemm_dense(type, 1, sizes[0], sizes[1], sizes[2], i & 1, i & 2);
        assert_ok(gpunn_gemm(context, NULL, &spec.a, &spec.b, &spec.c));
    }
    gpunn_context_destroy(context);
    return count;
}

START_TEST(many_shapes_share_few_kernels)
{
    const char *cache = test_folder();
    ck_assert_int_le(plan_random_shapes(cache), 20);
    ck_assert_int_eq(plan_random_shapes(cache), 0);
}
END_TEST

START_TEST(every_type_runs_without_cublas)
{
    verify_gemm_spec spec =
        verify_gemm_dense((gpunn_type)(GPUNN_F16 + _i), 1, 1201, 1203, 1099, false, true);
    verify_job *job = NULL;
    assert_ok(verify_gemm_create(test_context(NULL), &spec, &job));
    test_job(test_context("-cublaslt"), job, "without cuBLAS");
    ck_assert_ptr_null(strstr(gpunn_context_last_choice(test_context("-cublaslt")), "cublaslt"));
    verify_job_destroy(job);
}
END_TEST

/* Timing runs every variant, and the forced method's winner must be right. */
START_TEST(measured_variants_are_right)
{
    static const char *const methods[] = {"split", "stream", "fused", "small", "cublaslt"};
    static const int64_t shapes[][3] = {{2200, 2100, 1500}, {100, 1500, 900}};
    const int64_t *shape = shapes[_i % 2];
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.methods = methods[_i / 2];
    options.planning = GPUNN_PLAN_MEASURE;
    gpunn_context *context = NULL;
    assert_ok(gpunn_context_create(test_device(), &options, &context));
    verify_gemm_spec spec =
        verify_gemm_dense(GPUNN_F32, 1, shape[0], shape[1], shape[2], false, false);
    verify_job *job = NULL;
    assert_ok(verify_gemm_create(context, &spec, &job));
    verify_verdict verdict;
    gpunn_status status = verify_job_run(job, context, &verdict);
    if (status == GPUNN_OK)
        ck_assert_msg(verdict.passed, "%s: %s", gpunn_context_last_choice(context), verdict.reason);
    else
        assert_fails(status, GPUNN_ERROR_UNSUPPORTED, "needs compute capability");
    verify_job_destroy(job);
    gpunn_context_destroy(context);
}
END_TEST

void test_register(void)
{
    test_add_gpu(many_shapes_share_few_kernels, 1);
    test_add_gpu(every_type_runs_without_cublas, 6);
    test_add_gpu(measured_variants_are_right, 10);
}
