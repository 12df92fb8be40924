/* The Fourier transforms, and their judge. */
#include "tests/fft_cases.h"
#include "tests/scramble.h"
#include "verify/dft.h"

#include <math.h>
#include <string.h>

static verify_fft_spec random_spec(verify_fft_kind kind, gpunn_type type, uint64_t *seed)
{
    static const int64_t lengths[] = {1, 2, 3, 4, 5, 6, 8, 9, 16, 37};
    int count = 1 + draw(seed, 3);
    int rank = count + draw(seed, 3);
    int order[GPUNN_MAX_RANK] = {0};
    int64_t shape[GPUNN_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        int other = draw(seed, 2) ? draw(seed, axis + 1) : axis;
        order[axis] = order[other];
        order[other] = axis;
        shape[axis] = lengths[draw(seed, rank > 3 ? 7 : COUNT(lengths))];
    }
    verify_fft_spec spec = verify_fft_dense(kind, type, rank, shape, count, order + rank - count);
    spec.norm = (gpunn_fft_norm)draw(seed, 3);
    spec.offset = draw(seed, 4) == 0;
    return spec;
}

/* On a GPU each trial compiles several kernels. */
static int trials(int on_cpu)
{
    return strcmp(test_device(), "cpu") == 0 ? on_cpu : on_cpu / 5;
}

START_TEST(any_length)
{
    static const int64_t lengths[] = {1, 2, 3, 7, 12, 64, 127, 262, 1000, 4099, 65536, 100003};
    for (int index = 0; index < COUNT(lengths); index++) {
        verify_fft_spec spec = rows(KIND, TYPE, lengths[index] < 5000 ? 41 : 2, lengths[index]);
        check_on(NULL, &spec);
    }
}
END_TEST

START_TEST(dense_in_and_out_of_place)
{
    static const int64_t shapes[][4] = {{1, 1, 1, 30}, {3, 1, 1, 15},   {1, 1, 12, 64},
                                        {2, 1, 9, 7},  {1, 35, 35, 35}, {2, 6, 10, 8},
                                        {2, 4, 5, 1},  {2, 5, 4, 2}};
    for (int index = 0; index < COUNT(shapes); index++) {
        verify_fft_spec spec = verify_fft_dense(KIND, TYPE, 4, shapes[index], 3, NULL);
        spec.norm = (gpunn_fft_norm)(index % 3);
        for (int form = 0; form < 3; form++) {
            spec.offset = form == 1;
            if (form == 2)
                put_in_place(&spec);
            if (trials(1) || form == (index + _i) % 3)
                check_on(NULL, &spec);
        }
    }
}
END_TEST

START_TEST(any_axes_and_strides)
{
    uint64_t seed = (uint64_t)_i;
    for (int trial = 0; trial < trials(40); trial++) {
        verify_fft_spec spec = random_spec(KIND, TYPE, &seed);
        if (trial % 4 & 1)
            spec.input = scramble(spec.input, true, &seed);
        if (trial % 4 & 2)
            spec.output = scramble(spec.output, false, &seed);
        check_on(NULL, &spec);
    }
}
END_TEST

START_TEST(any_axes_and_strides_in_place)
{
    uint64_t seed = 100 + (uint64_t)_i;
    for (int trial = 0; trial < trials(20); trial++) {
        verify_fft_spec spec = random_spec(KIND, TYPE, &seed);
        gpunn_tensor *spectrum = KIND == VERIFY_IRFFT ? &spec.input : &spec.output;
        do
            *spectrum = scramble(*spectrum, false, &seed);
        while (KIND >= VERIFY_RFFT && spectrum->strides[spec.axes[spec.axis_count - 1]] != 1);
        put_in_place(&spec);
        check_on(NULL, &spec);
    }
}
END_TEST

START_TEST(overlapping_frames)
{
    verify_fft_spec spec = rows(KIND, TYPE, 50, 400);
    spec.input.strides[0] = 160;
    check_on(NULL, &spec);
}
END_TEST

START_TEST(a_transposition_to_odd_strides)
{
    verify_fft_spec spec = rows(VERIFY_FFT, GPUNN_F32, 4, 2);
    spec.input = (gpunn_tensor){NULL, GPUNN_COMPLEX_F32, 2, {4, 2}, {1, 4}};
    spec.output.strides[0] = 3;
    check_on(NULL, &spec);
}
END_TEST

START_TEST(a_long_middle_axis)
{
    verify_fft_spec spec = verify_fft_dense(VERIFY_FFT, GPUNN_F32, 3,
                                            (const int64_t[]){2, 1024, 2049}, 1, (const int[]){1});
    check_on(NULL, &spec);
}
END_TEST

START_TEST(empty_tensors)
{
    verify_fft_spec spec = rows(KIND, TYPE, 0, 8);
    check_on(test_context(NULL), &spec);
}
END_TEST

/* Pinned memory serves both devices. */
static double *pinned(const double *values, size_t bytes)
{
    void *memory = NULL;
    assert_ok(gpunn_memory_allocate_pinned(test_context(NULL), 2 * bytes, &memory));
    return memcpy(memory, values, bytes);
}

static void expect(double *memory, const double *got, const double *wanted, int count)
{
    assert_ok(gpunn_context_synchronize(test_context(NULL)));
    for (int index = 0; index < count; index++)
        ck_assert_double_eq_tol(got[index], wanted[index], 1e-14);
    assert_ok(gpunn_memory_free(test_context(NULL), memory));
}

START_TEST(sign_and_norms_are_numpys)
{
    const double signal[6] = {1, 2, 3, 4};
    double spectrum[6] = {10, 0, -2, 2, -2, 0};
    for (int index = 0; index < 6; index++)
        spectrum[index] /= 1 << _i;
    double *memory = pinned(signal, sizeof signal);
    gpunn_tensor input = gpunn_tensor_vector(memory, GPUNN_F64, 4);
    gpunn_tensor output = gpunn_tensor_vector(memory + 6, GPUNN_COMPLEX_F64, 3);
    gpunn_fft_params params = GPUNN_FFT_INIT;
    params.norm = (gpunn_fft_norm)_i;
    assert_ok(gpunn_rfft(test_context(NULL), _i ? &params : NULL, &input, &output));
    expect(memory, memory + 6, spectrum, 6);
}
END_TEST

START_TEST(impossible_imaginary_parts_are_not_even_read)
{
    const double spectrum[6] = {10, NAN, -2, 2, -2, INFINITY};
    double *memory = pinned(spectrum, sizeof spectrum);
    gpunn_tensor input = gpunn_tensor_vector(memory, GPUNN_COMPLEX_F64, 3);
    gpunn_tensor output = gpunn_tensor_vector(memory + 6, GPUNN_F64, 4);
    assert_ok(gpunn_irfft(test_context(NULL), NULL, &input, &output));
    expect(memory, memory + 6, (const double[]){1, 2, 3, 4}, 4);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    gpunn_context *context = test_context(NULL);
    float memory[128] = {1, 2, 3};
    const float before[128] = {1, 2, 3};
    gpunn_tensor in = gpunn_tensor_matrix(memory + 64, GPUNN_COMPLEX_F32, 2, 4);
    gpunn_tensor out = gpunn_tensor_matrix(memory, GPUNN_COMPLEX_F32, 2, 4);
    gpunn_tensor real = gpunn_tensor_matrix(memory + 64, GPUNN_F32, 2, 4);
    gpunn_tensor wide = gpunn_tensor_matrix(memory, GPUNN_COMPLEX_F64, 2, 4);
    gpunn_tensor turned = gpunn_tensor_transpose(gpunn_tensor_matrix(memory, in.type, 4, 2), 0, 1);
    gpunn_tensor shifted = gpunn_tensor_matrix(memory + 2, GPUNN_COMPLEX_F32, 2, 4);
    gpunn_tensor unpadded = gpunn_tensor_matrix(memory, GPUNN_F32, 2, 6);
    gpunn_tensor nothing = gpunn_tensor_vector(memory + 64, GPUNN_F32, 0);
    gpunn_tensor one = gpunn_tensor_vector(memory, GPUNN_COMPLEX_F32, 1);
#define REFUSED(call, params, input, output, text)                                                 \
    assert_fails(call(context, params, input, output), GPUNN_ERROR_INVALID, text)
#define PARAMS(...) (&(gpunn_fft_params){sizeof(gpunn_fft_params), __VA_ARGS__})
    REFUSED(gpunn_fft, PARAMS(4, NULL, 0), &in, &out, "gpunn_fft: axis_count is 4");
    REFUSED(gpunn_ifft, PARAMS(3, NULL, 0), &in, &out,
            "gpunn_ifft: axis_count is 3, but the input");
    REFUSED(gpunn_fft, PARAMS(1, (const int[]){-3}, 0), &in, &out, "axes[0] is -3");
    REFUSED(gpunn_fft, PARAMS(2, (const int[]){1, -1}, 0), &in, &out, "axis 1 twice");
    // NOLINTNEXTLINE(*EnumCastOutOfRange): that is the test
    REFUSED(gpunn_fft, PARAMS(1, NULL, 3), &in, &out, "norm is 3");
    REFUSED(gpunn_fft, &(gpunn_fft_params){0}, &in, &out, "GPUNN_FFT_INIT");
    REFUSED(gpunn_fft, NULL, &real, &out, "gpunn_rfft takes real input");
    REFUSED(gpunn_fft, NULL, &in, &wide, "the output is complex-f64");
    REFUSED(gpunn_fft, NULL, &in, &one, "the output has shape [1], but must have [2, 4]");
    REFUSED(gpunn_rfft, NULL, &real, &out,
            "gpunn_rfft: the output has shape [2, 4], but must have [2, 3]");
    REFUSED(gpunn_irfft, NULL, &out, &real, "gpunn_irfft: the input has shape [2, 4]");
    REFUSED(gpunn_rfft, NULL, &nothing, &one, "length 0");
    REFUSED(gpunn_fft, NULL, &turned, &out, "in place, they must be equal");
    REFUSED(gpunn_fft, NULL, &shifted, &out, "overlaps");
    REFUSED(gpunn_rfft, NULL, &unpadded, &out, "padded");
    REFUSED(gpunn_fft, NULL, NULL, &out, "the input");
    ck_assert_mem_eq(memory, before, sizeof memory);
}
END_TEST

START_TEST(the_reference_matches_the_definition)
{
    int64_t length = 1 + _i;
    double complex signal[16];
    double complex spectrum[16];
    uint64_t seed = 0;
    for (int index = 0; index < length; index++)
        spectrum[index] = signal[index] = CMPLX(verify_normal(&seed), verify_normal(&seed));
    ck_assert(verify_dft(1, &length, -1, spectrum));
    for (int k = 0; k < length; k++) {
        double complex sum = 0;
        for (int j = 0; j < length; j++)
            sum += signal[j] * cexp(-2 * M_PI * I * (double)(j * k % length) / (double)length);
        ck_assert_double_lt(cabs(sum - spectrum[k]), 1e-13);
    }
}
END_TEST

static gpunn_status (*plain_call)(gpunn_context *, const verify_job *, const gpunn_tensor *);

static gpunn_status call_and_spoil(gpunn_context *context, const verify_job *job,
                                   const gpunn_tensor *operands)
{
    gpunn_status status = plain_call(context, job, operands);
    int64_t offset = operands[0].strides[0] * 500 + 3;
    verify_set(&operands[0], offset, verify_get(&operands[0], offset) + 0.01);
    return status;
}

START_TEST(the_judge_sees_one_wrong_output)
{
    verify_fft_spec spec = rows(KIND, TYPE, 1000, 64);
    verify_job *job = NULL;
    verify_verdict verdict;
    assert_ok(verify_fft_create(test_context(NULL), &spec, &job));
    plain_call = job->call;
    job->call = call_and_spoil;
    assert_ok(verify_job_run(job, test_context(NULL), &verdict));
    ck_assert(!verdict.passed);
    ck_assert_str_eq(verdict.reason, "transform 500 of 1000 fails a random probe");
    verify_job_destroy(job);
}
END_TEST

START_TEST(strides_of_a_power_of_two)
{
    verify_fft_spec spec =
        verify_fft_dense(_i % 4, _i / 4 ? GPUNN_F64 : GPUNN_F32, 3,
                         (const int64_t[]){2, 256, _i % 4 < VERIFY_RFFT ? 256 : 510}, 2, NULL);
    check_on(NULL, &spec);
}
END_TEST

void test_register(void)
{
    test_add(strides_of_a_power_of_two, 8);
    test_add_devices(any_length, EACH_KIND);
    test_add_devices(dense_in_and_out_of_place, EACH_KIND);
    test_add_devices(any_axes_and_strides, EACH_KIND);
    test_add_devices(any_axes_and_strides_in_place, EACH_KIND);
    test_add_devices(overlapping_frames, EACH_KIND);
    test_add_devices(a_transposition_to_odd_strides, 1);
    test_add_devices(a_long_middle_axis, 1);
    test_add_devices(empty_tensors, EACH_KIND);
    test_add_devices(sign_and_norms_are_numpys, 3);
    test_add_devices(impossible_imaginary_parts_are_not_even_read, 1);
    test_add(bad_arguments_are_named, 1);
    test_add(the_reference_matches_the_definition, 16);
    test_add(the_judge_sees_one_wrong_output, EACH_KIND);
}
