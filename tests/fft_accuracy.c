/* Our kernels' error in f32 is at most 1.5 times cuFFT's: at every length up to 1024, and at a
 * seeded sample of longer ones. Each length compiles a kernel, so this takes minutes. */
#include "tests/fft_cases.h"

#include <math.h>

enum {
    EVERY_LENGTH_TO = 1024,
    SAMPLE = 48,
    LONGEST_LOG = 24,
    IN_ONE_BLOCK = 8192,
    TRANSFORMS = 32
};

/* NaN if the methods decline. */
static double error_of(const char *methods, const verify_job *job)
{
    verify_verdict verdict;
    gpunn_status status = verify_job_run(job, test_context(methods), &verdict);
    if (status == GPUNN_ERROR_UNSUPPORTED)
        return NAN;
    assert_ok(status);
    ck_assert_msg(verdict.passed, "%s", verdict.reason);
    return verdict.error;
}

static void compare(verify_fft_kind kind, int64_t length)
{
    verify_fft_spec spec = rows(kind, GPUNN_F32, length > 8192 ? 1 : TRANSFORMS, length);
    spec.norm = kind == VERIFY_IFFT || kind == VERIFY_IRFFT ? GPUNN_NORM_FORWARD : spec.norm;
    verify_job *job = NULL;
    assert_ok(verify_fft_create(test_context(NULL), &spec, &job));
    double ours = error_of("on-chip,two-pass", job);
    double theirs = error_of("cufft", job);
    verify_job_destroy(job);
    printf("kind %d, length %lld: %.3g, and cuFFT %.3g\n", kind, (long long)length, ours, theirs);
    fflush(stdout);
    ck_assert_msg(ours <= 1.5 * theirs, "length %lld has an error of %.3g, and cuFFT %.3g",
                  (long long)length, ours, theirs);
}

START_TEST(every_short_length)
{
    compare(VERIFY_FFT, _i + 1);
}
END_TEST

/* The step of 13 meets every small factor. */
START_TEST(short_real_lengths)
{
    compare(_i / 2 % 2 ? VERIFY_IRFFT : VERIFY_RFFT, 3 + 13 * _i);
}
END_TEST

/* Beyond what a block holds, each is a product of two numbers that two passes can take, since cuFFT
 * does the others. The last is the longest. */
START_TEST(a_sample_of_long_lengths)
{
    uint64_t seed = (uint64_t)_i;
    double root = exp2((10 + (LONGEST_LOG - 10.0) * (_i + 1) / SAMPLE) / 2);
    int64_t length = 1;
    for (int factor = 0; factor < 2; factor++)
        length *= (int64_t)(root * (_i == SAMPLE - 1 ? 1 : 1 - verify_uniform(&seed) / 4));
    compare(KIND, length + (length < IN_ONE_BLOCK ? _i : 0));
}
END_TEST

void test_register(void)
{
    test_add_gpu(a_sample_of_long_lengths, SAMPLE);
    test_add_gpu(short_real_lengths, EVERY_LENGTH_TO / 13);
    test_add_gpu(every_short_length, EVERY_LENGTH_TO);
}
