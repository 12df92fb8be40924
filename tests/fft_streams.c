/* Streams match one long call, and the fused operations name what is wrong with their arguments. */
#include "tests/fft_cases.h"

#include <math.h>
#include <string.h>

enum {
    CHANNELS = 3,
    SAMPLES = 700,
    WIDTH = 40, /* of the filter or the window */
    HOP = 12
};

/* Empty, shorter than a hop, shorter than the history, and longer. */
static const int64_t blocks[] = {7, 0, 1, 30, 262, 5, 395};

/* The same tensor in pinned memory, which serves both devices: zeros, or with a seed, noise. */
static gpunn_tensor pinned(gpunn_tensor tensor, uint64_t *seed)
{
    size_t bytes = gpunn_tensor_bytes(&tensor);
    assert_ok(gpunn_memory_allocate_pinned(test_context(NULL), bytes, &tensor.data));
    double *values = tensor.data;
    for (size_t index = 0; index < bytes / sizeof *values; index++)
        values[index] = seed ? verify_normal(seed) : 0;
    return tensor;
}

typedef struct stream {
    gpunn_tensor input, weights, history, whole, pieces;
} stream;

static stream stream_make(bool is_complex)
{
    uint64_t seed = 1;
    gpunn_type type = is_complex ? GPUNN_COMPLEX_F64 : GPUNN_F64;
    return (stream){
        .input = pinned(gpunn_tensor_matrix(NULL, type, CHANNELS, SAMPLES), &seed),
        .weights = pinned(gpunn_tensor_vector(NULL, GPUNN_F64, WIDTH), &seed),
        .history = pinned(gpunn_tensor_matrix(NULL, type, CHANNELS, WIDTH - 1), NULL),
    };
}

/* The pieces must equal the first `count` indices of the whole's axis 1. */
static void stream_finish(stream *s, int64_t count)
{
    assert_ok(gpunn_context_synchronize(test_context(NULL)));
    size_t line = gpunn_tensor_bytes(&s->whole) / sizeof(double) / CHANNELS;
    const double *whole = s->whole.data;
    const double *pieces = s->pieces.data;
    int faults = 0;
    for (size_t index = 0; index < CHANNELS * line; index++)
        if (index % line < line / (size_t)s->whole.shape[1] * (size_t)count)
            faults += !(fabs(whole[index] - pieces[index]) < 1e-12);
    ck_assert_double_ne(whole[0], 0);
    ck_assert_int_eq(faults, 0);
    void *memory[] = {s->input.data, s->weights.data, s->history.data, s->whole.data,
                      s->pieces.data};
    for (int index = 0; index < COUNT(memory); index++)
        assert_ok(gpunn_memory_free(test_context(NULL), memory[index]));
}

/* On a GPU, the last is how the operations run without NVRTC. */
static gpunn_context *context_for(int index)
{
    static const char *const methods[] = {NULL, "on-chip", "cufft,via-host,-elementwise"};
    return test_context(methods[index]);
}

START_TEST(filtered_blocks_match_one_call)
{
    gpunn_context *context = context_for(_i / 2);
    stream s = stream_make(_i % 2);
    s.whole = pinned(s.input, NULL);
    s.pieces = pinned(s.input, NULL);
    gpunn_fftconv_params params = GPUNN_FFTCONV_INIT;
    params.mode = GPUNN_FFTCONV_CAUSAL;
    assert_ok(gpunn_fftconv(context, &params, &s.input, &s.weights, &s.whole));
    params.history = &s.history;
    int64_t position = 0;
    for (int index = 0; index < COUNT(blocks); position += blocks[index++]) {
        gpunn_tensor block = gpunn_tensor_slice(s.input, 1, position, blocks[index], 1);
        gpunn_tensor piece = gpunn_tensor_slice(s.pieces, 1, position, blocks[index], 1);
        assert_ok(gpunn_fftconv(context, &params, &block, &s.weights, &piece));
    }
    ck_assert_int_eq(position, SAMPLES);
    stream_finish(&s, SAMPLES);
}
END_TEST

START_TEST(framed_blocks_match_one_call)
{
    gpunn_context *context = context_for(_i / 4);
    stream s = stream_make(_i % 2);
    gpunn_stft_params params = GPUNN_STFT_INIT;
    params.hop = HOP;
    params.center = _i / 2 % 2 ? GPUNN_CENTER_ZEROS : GPUNN_CENTER_NONE;
    assert_ok(gpunn_stft_output(&params, &s.input, &s.weights, &s.whole));
    s.whole = pinned(s.whole, NULL);
    s.pieces = pinned(s.whole, NULL);
    assert_ok(gpunn_stft(context, &params, &s.input, &s.weights, &s.whole));
    params.history = &s.history;
    int64_t frames = 0;
    for (int index = 0; index < COUNT(blocks); params.position += blocks[index++]) {
        gpunn_tensor block = gpunn_tensor_slice(s.input, 1, params.position, blocks[index], 1);
        gpunn_tensor piece;
        assert_ok(gpunn_stft_output(&params, &block, &s.weights, &piece));
        piece = gpunn_tensor_slice(s.pieces, 1, frames, piece.shape[1], 1);
        assert_ok(gpunn_stft(context, &params, &block, &s.weights, &piece));
        frames += piece.shape[1];
    }
    ck_assert_int_eq(frames, (SAMPLES - (params.center ? WIDTH / 2 : WIDTH)) / HOP + 1);
    stream_finish(&s, frames);
}
END_TEST

#define REFUSED(call, text) assert_fails(call, GPUNN_ERROR_INVALID, text)

START_TEST(bad_convolutions_are_named)
{
    gpunn_context *context = test_context(NULL);
    alignas(8) float memory[256] = {1, 2, 3};
    const float before[256] = {1, 2, 3};
    gpunn_tensor out = gpunn_tensor_matrix(memory, GPUNN_F32, 2, 8);
    gpunn_tensor in = gpunn_tensor_matrix(memory + 64, GPUNN_F32, 2, 8);
    gpunn_tensor taps = gpunn_tensor_vector(memory + 128, GPUNN_F32, 3);
    gpunn_tensor many = gpunn_tensor_vector(memory + 128, GPUNN_F32, 9);
    gpunn_tensor three = gpunn_tensor_matrix(memory + 128, GPUNN_F32, 3, 3);
    gpunn_tensor wide = gpunn_tensor_vector(memory + 128, GPUNN_F64, 3);
    gpunn_tensor bins = gpunn_tensor_vector(memory + 128, GPUNN_COMPLEX_F32, 2);
    gpunn_tensor history = gpunn_tensor_matrix(memory + 192, GPUNN_F32, 2, 2);
    gpunn_tensor in_output = gpunn_tensor_matrix(memory, GPUNN_F32, 2, 2);
    gpunn_tensor in_input = gpunn_tensor_matrix(memory + 64, GPUNN_F32, 2, 2);
#define CONVOLVE(filter, ...)                                                                      \
    gpunn_fftconv(context,                                                                         \
                  &(gpunn_fftconv_params){                                                         \
                      .size = sizeof(gpunn_fftconv_params), .axis_count = 1, __VA_ARGS__},         \
                  &in, filter, &out)
    REFUSED(CONVOLVE(&taps), "gpunn_fftconv: the output has shape [2, 8], but must have [2, 10]");
    // NOLINTNEXTLINE(*EnumCastOutOfRange): that is the test
    REFUSED(CONVOLVE(&taps, .mode = 5), "mode is 5");
    REFUSED(CONVOLVE(&wide), "the precision of the input");
    REFUSED(CONVOLVE(&three), "do not broadcast");
    REFUSED(CONVOLVE(&many, .mode = GPUNN_FFTCONV_CIRCULAR), "at most the input's length of 8");
    REFUSED(CONVOLVE(&taps, .mode = GPUNN_FFTCONV_SAME, .history = &history), "a stream needs");
#define CAUSAL(filter, ...) CONVOLVE(filter, .mode = GPUNN_FFTCONV_CAUSAL, __VA_ARGS__)
    REFUSED(CAUSAL(&many, .history = &history),
            "the history has shape [2, 2], but must have [2, 8]");
    REFUSED(CAUSAL(&taps, .history = &in_output), "overlaps");
    REFUSED(CAUSAL(&taps, .history = &in_input), "overlaps");
    REFUSED(CAUSAL(&taps, .taps = (const int64_t[]){3}), "a spectrum is complex");
    REFUSED(CAUSAL(&bins, .taps = (const int64_t[]){3}), "does not suit 3 taps");
    ck_assert_mem_eq(memory, before, sizeof memory);
}
END_TEST

START_TEST(bad_spectrograms_and_cosine_transforms_are_named)
{
    gpunn_context *context = test_context(NULL);
    alignas(8) float memory[256] = {1, 2, 3};
    const float before[256] = {1, 2, 3};
    gpunn_tensor out = gpunn_tensor_matrix(memory, GPUNN_COMPLEX_F32, 3, 5);
    gpunn_tensor in = gpunn_tensor_vector(memory + 64, GPUNN_F32, 16);
    gpunn_tensor window = gpunn_tensor_vector(memory + 128, GPUNN_F32, 8);
    gpunn_tensor long_window = gpunn_tensor_vector(memory + 128, GPUNN_F32, 32);
    gpunn_tensor wide = gpunn_tensor_vector(memory + 128, GPUNN_F64, 8);
#define STFT_PARAMS(...) (&(gpunn_stft_params){.size = sizeof(gpunn_stft_params), __VA_ARGS__})
#define STFT(window, ...) gpunn_stft(context, STFT_PARAMS(__VA_ARGS__), &in, window, &out)
    REFUSED(STFT(&window, .hop = -1), "gpunn_stft: hop is -1");
    REFUSED(STFT(&window, .hop = 2), "the output has shape [3, 5], but must have [5, 5]");
    REFUSED(STFT(&window, .fft_length = 7), "less than the window's length of 8");
    // NOLINTNEXTLINE(*EnumCastOutOfRange): that is the test
    REFUSED(STFT(&window, .center = 3), "center is 3");
    REFUSED(STFT(&window, .position = 4), "history is NULL");
    REFUSED(STFT(&wide), "the window is f64");
    REFUSED(STFT(NULL), "the window is NULL");
    REFUSED(gpunn_stft_output(STFT_PARAMS(.center = GPUNN_CENTER_REFLECT), &in, &long_window, &out),
            "reflecting it needs more");
    REFUSED(gpunn_istft(context, STFT_PARAMS(.fft_length = 12), &out, &window, &in),
            "gpunn_istft: the input has shape [3, 5]");

    gpunn_dct_params fourth = GPUNN_DCT_INIT;
    fourth.type = 4;
    REFUSED(gpunn_dct(context, &fourth, &in, &in), "gpunn_dct: type is 4, but must be 2 or 3");
    REFUSED(gpunn_idct(context, NULL, &out, &out), "gpunn_idct: the input is complex-f32");
    REFUSED(gpunn_dct(context, NULL, &in, &window), "the output has shape [8]");
    ck_assert_mem_eq(memory, before, sizeof memory);
}
END_TEST

void test_register(void)
{
    test_add(filtered_blocks_match_one_call, 2);
    test_add_gpu(filtered_blocks_match_one_call, 6);
    test_add(framed_blocks_match_one_call, 4);
    test_add_gpu(framed_blocks_match_one_call, 12);
    test_add(bad_convolutions_are_named, 1);
    test_add(bad_spectrograms_and_cosine_transforms_are_named, 1);
}
