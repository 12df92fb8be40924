/* The cosine transform, convolution through the FFT and spectrograms, by every method. */
#include "verify/fft_fused.h"
#include "tests/fft_cases.h"
#include "tests/scramble.h"

/* Each trial compiles its own kernels on a GPU. */
enum {
    TRIALS = 60
};

static int64_t pick(uint64_t *seed, int count, const int64_t *values)
{
    return values[draw(seed, count)];
}

#define PICK(seed, ...)                                                                            \
    pick(seed, COUNT(((const int64_t[]){__VA_ARGS__})), (const int64_t[]){__VA_ARGS__})

static gpunn_type draw_type(uint64_t *seed, bool wide, int one_complex_in)
{
    if (draw(seed, one_complex_in) == 0)
        return wide ? GPUNN_COMPLEX_F64 : GPUNN_COMPLEX_F32;
    return wide ? GPUNN_F64 : GPUNN_F32;
}

static gpunn_tensor maybe_scrambled(gpunn_tensor tensor, bool repeats, uint64_t *seed)
{
    return draw(seed, 3) == 0 ? scramble(tensor, repeats, seed) : tensor;
}

static gpunn_tensor history_for(gpunn_tensor input, int64_t length, uint64_t *seed)
{
    input.shape[input.rank - 1] = length;
    return maybe_scrambled(gpunn_tensor_dense(NULL, input.type, input.rank, input.shape), false,
                           seed);
}

static void check_job(const char *operation, verify_job *job, int trial)
{
    char text[32];
    snprintf(text, sizeof text, "trial %d", trial);
    test_every_method(operation, job, text);
    verify_job_destroy(job);
}

START_TEST(any_cosine_transform)
{
    uint64_t seed = (uint64_t)_i;
    verify_dct_spec spec = {.type = 2 + _i % 2,
                            .inverse = _i / 2 % 2,
                            .norm = (gpunn_fft_norm)(_i % 3),
                            .axis_count = (int)PICK(&seed, 1, 1, 1, 2, 3),
                            .offset = draw(&seed, 4) == 0};
    int rank = spec.axis_count + draw(&seed, 3);
    int64_t shape[GPUNN_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = PICK(&seed, 1, 2, 3, 8, 15, 16);
    int turn = draw(&seed, 2) * draw(&seed, rank);
    for (int index = 0; index < spec.axis_count; index++)
        spec.axes[index] = (rank - 1 - index + turn) % rank;
    if (spec.axis_count == 1)
        shape[spec.axes[0]] = PICK(&seed, 1, 2, 7, 8, 64, 67, 225, 262, 1024, 1539);
    gpunn_tensor dense =
        gpunn_tensor_dense(NULL, draw(&seed, 3) ? GPUNN_F32 : GPUNN_F64, rank, shape);
    spec.output = maybe_scrambled(dense, false, &seed);
    if (draw(&seed, 4))
        spec.input = maybe_scrambled(dense, true, &seed);
    verify_job *job = NULL;
    assert_ok(verify_dct_create(test_context(NULL), &spec, &job));
    check_job("dct", job, _i);
}
END_TEST

static void draw_convolution(uint64_t *seed, verify_fftconv_spec *spec)
{
    int count = spec->params.axis_count;
    int rank = count + draw(seed, 3);
    int64_t input[GPUNN_MAX_RANK];
    int64_t filter[GPUNN_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        int64_t lines = PICK(seed, 2, 3, 11);
        input[axis] = draw(seed, 5) ? lines : 1;
        filter[axis] = draw(seed, 2) ? lines : 1;
        if (axis < rank - count)
            continue;
        input[axis] = count == 1 ? PICK(seed, 1, 9, 64, 211, 1000, 6007) : PICK(seed, 1, 6, 13, 16);
        filter[axis] = count == 1 ? PICK(seed, 1, 2, 17, 64, 300) : PICK(seed, 1, 3, 4, 7);
        if (spec->params.mode == GPUNN_FFTCONV_CIRCULAR && filter[axis] > input[axis])
            filter[axis] = input[axis];
    }
    bool wide = draw(seed, 3) == 0;
    int dropped = draw(seed, rank - count + 1);
    spec->input = gpunn_tensor_dense(NULL, draw_type(seed, wide, 3), rank, input);
    spec->filter =
        gpunn_tensor_dense(NULL, draw_type(seed, wide, 4), rank - dropped, filter + dropped);
    spec->input = maybe_scrambled(spec->input, false, seed);
    spec->filter = maybe_scrambled(spec->filter, false, seed);
}

START_TEST(any_convolution)
{
    uint64_t seed = (uint64_t)_i;
    verify_fftconv_spec spec = {.params = GPUNN_FFTCONV_INIT, .offset = draw(&seed, 4) == 0};
    bool streams = _i % 6 == 5;
    spec.params.mode = streams ? GPUNN_FFTCONV_CAUSAL : (gpunn_fftconv_mode)(_i % 6);
    spec.params.correlate = _i / 6 % 2;
    spec.params.axis_count = streams ? 1 : (int)PICK(&seed, 1, 1, 1, 1, 2, 3);
    draw_convolution(&seed, &spec);
    assert_ok(gpunn_fftconv_output(&spec.params, &spec.input, &spec.filter, &spec.output));
    spec.output = maybe_scrambled(spec.output, false, &seed);
    if (streams)
        spec.history = history_for(spec.input, spec.filter.shape[spec.filter.rank - 1] - 1, &seed);
    if (draw(&seed, 2)) {
        assert_ok(
            gpunn_fftconv_spectrum_layout(&spec.params, &spec.input, &spec.filter, &spec.spectrum));
        spec.spectrum = maybe_scrambled(spec.spectrum, false, &seed);
    }
    verify_job *job = NULL;
    assert_ok(verify_fftconv_create(test_context(NULL), &spec, &job));
    check_job("fftconv", job, _i);
}
END_TEST

/* Too long for one block's shared memory, and for one piece of the workspace. */
START_TEST(a_long_filter)
{
    verify_fftconv_spec spec = {.params = GPUNN_FFTCONV_INIT};
    gpunn_type type = _i ? GPUNN_COMPLEX_F32 : GPUNN_F32;
    spec.input = gpunn_tensor_matrix(NULL, type, 3, 70001);
    spec.filter = gpunn_tensor_vector(NULL, type, 30000);
    assert_ok(gpunn_fftconv_output(&spec.params, &spec.input, &spec.filter, &spec.output));
    verify_job *job = NULL;
    assert_ok(verify_fftconv_create(test_context(NULL), &spec, &job));
    check_job("fftconv", job, _i);
}
END_TEST

static verify_stft_spec draw_spectrogram(uint64_t *seed, gpunn_stft_center center, bool streams)
{
    verify_stft_spec spec = {.params = GPUNN_STFT_INIT, .offset = draw(seed, 4) == 0};
    bool wide = draw(seed, 3) == 0;
    int64_t width = PICK(seed, 1, 8, 25, 131, 256, 400);
    int64_t shape[] = {
        2, 3, PICK(seed, 3, 250, 401, 3000) + (center == GPUNN_CENTER_REFLECT ? width / 2 : 0)};
    int rank = 1 + draw(seed, 3);
    spec.params.hop = PICK(seed, 1 + width / 16, 1 + width / 2, width, width + 3);
    spec.params.fft_length = width + PICK(seed, 0, 0, 0, 1, width);
    spec.params.center = center;
    spec.params.norm = (gpunn_fft_norm)draw(seed, 3);
    spec.input = gpunn_tensor_dense(NULL, draw_type(seed, wide, 3), rank, shape + 3 - rank);
    spec.input = maybe_scrambled(spec.input, false, seed);
    spec.window =
        maybe_scrambled(gpunn_tensor_vector(NULL, wide ? GPUNN_F64 : GPUNN_F32, width), true, seed);
    gpunn_stft_params params = spec.params;
    if (streams) {
        spec.history = history_for(spec.input, width - 1, seed);
        params.position = spec.params.position = PICK(seed, 0, 5, 1234);
        params.history = &spec.history;
    }
    assert_ok(gpunn_stft_output(&params, &spec.input, &spec.window, &spec.output));
    return spec;
}

START_TEST(any_spectrogram)
{
    uint64_t seed = (uint64_t)_i;
    verify_stft_spec spec = draw_spectrogram(&seed, (gpunn_stft_center)(_i % 5 % 3), _i % 5 >= 3);
    if (_i % 2)
        spec.output.type = spec.window.type;
    spec.output = maybe_scrambled(spec.output, false, &seed);
    verify_job *job = NULL;
    assert_ok(verify_stft_create(test_context(NULL), &spec, &job));
    check_job("stft", job, _i);
}
END_TEST

START_TEST(any_inverse_spectrogram)
{
    uint64_t seed = 1000 + (uint64_t)_i;
    verify_stft_spec spec = draw_spectrogram(&seed, (gpunn_stft_center)(_i % 3), false);
    gpunn_tensor signal = spec.input;
    spec.input = maybe_scrambled(spec.output, true, &seed);
    spec.output = signal;
    spec.inverse = true;
    verify_job *job = NULL;
    assert_ok(verify_stft_create(test_context(NULL), &spec, &job));
    check_job("istft", job, _i);
}
END_TEST

void test_register(void)
{
    test_add_devices(any_cosine_transform, TRIALS);
    test_add_devices(any_convolution, TRIALS);
    test_add_devices(a_long_filter, 2);
    test_add_devices(any_spectrogram, TRIALS);
    test_add_devices(any_inverse_spectrogram, TRIALS / 3);
}
