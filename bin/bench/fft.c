/* Turns the cases of the FFT family into jobs. */
#include "verify/fft.h"
#include "bin/bench/build.h"
#include "verify/fft_fused.h"

/* Values of `kind`, after those of case.h. */
enum {
    KIND_DCT2 = KIND_C2R + 1
};

/* A dense tensor with these leading lengths, and then the lengths of `key`. */
static gpunn_tensor tensor_of(const bench_case *c, int leading, const int64_t *lengths,
                              bench_key key)
{
    int64_t shape[GPUNN_MAX_RANK];
    int rank = leading + (int)c->value[key].count;
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = axis < leading ? lengths[axis] : c->value[key].item[axis - leading];
    return gpunn_tensor_dense(NULL, (gpunn_type)bench_number(c, KEY_TYPE), rank, shape);
}

static gpunn_status build_dct(const bench_case *c, gpunn_tensor signal, gpunn_context *context,
                              double *bytes, verify_job **job, bench_message *why)
{
    verify_dct_spec spec = {.input = signal,
                            .output = signal,
                            .axis_count = signal.rank - 1,
                            .axes = {1, 2, 3},
                            .type = 2 + (int)bench_number(c, KEY_KIND) - KIND_DCT2};
    gpunn_status status =
        bench_add_bytes((const gpunn_tensor *[]){&signal, &signal, NULL}, bytes, why);
    return status == GPUNN_OK && context
               ? bench_explain(verify_dct_create(context, &spec, job), why)
               : status;
}

gpunn_status bench_build_fft(const bench_case *c, gpunn_context *context, double *bytes,
                             verify_job **job, bench_message *why)
{
    static const verify_fft_kind kinds[] = {
        [KIND_C2C] = VERIFY_FFT, [KIND_R2C] = VERIFY_RFFT, [KIND_C2R] = VERIFY_IRFFT};
    if (bench_check_type(c, GPUNN_F32, "f32 f64", why) != GPUNN_OK)
        return GPUNN_ERROR_INVALID;
    gpunn_tensor signal = tensor_of(c, 1, (const int64_t[]){bench_number(c, KEY_BATCH)}, KEY_SIZE);
    if (bench_number(c, KEY_KIND) >= KIND_DCT2 || signal.rank < 0)
        return build_dct(c, signal, context, bytes, job, why);
    verify_fft_spec spec = verify_fft_dense(kinds[bench_number(c, KEY_KIND)], signal.type,
                                            signal.rank, signal.shape, signal.rank - 1, NULL);
    gpunn_status status =
        bench_add_bytes((const gpunn_tensor *[]){&spec.input, &spec.output, NULL}, bytes, why);
    return status == GPUNN_OK && context
               ? bench_explain(verify_fft_create(context, &spec, job), why)
               : status;
}

gpunn_status bench_build_fftconv(const bench_case *c, gpunn_context *context, double *bytes,
                                 verify_job **job, bench_message *why)
{
    if (bench_check_type(c, GPUNN_F32, "f32 f64", why) != GPUNN_OK)
        return GPUNN_ERROR_INVALID;
    const int64_t lines[] = {bench_number(c, KEY_BATCH), bench_number(c, KEY_CHANNELS)};
    verify_fftconv_spec spec = {.input = tensor_of(c, 2, lines, KEY_SIZE),
                                .filter = tensor_of(c, 1, lines + 1, KEY_FILTER),
                                .params = GPUNN_FFTCONV_INIT};
    spec.output = spec.input;
    spec.params.mode = GPUNN_FFTCONV_CAUSAL;
    spec.params.axis_count = (int)c->value[KEY_SIZE].count;
    gpunn_status status = bench_add_bytes(
        (const gpunn_tensor *[]){&spec.input, &spec.filter, &spec.output, NULL}, bytes, why);
    if (status == GPUNN_OK)
        status = bench_explain(
            gpunn_fftconv_spectrum_layout(&spec.params, &spec.input, &spec.filter, &spec.spectrum),
            why);
    return status == GPUNN_OK && context
               ? bench_explain(verify_fftconv_create(context, &spec, job), why)
               : status;
}

gpunn_status bench_build_stft(const bench_case *c, gpunn_context *context, double *bytes,
                              verify_job **job, bench_message *why)
{
    if (bench_check_type(c, GPUNN_F32, "f32 f64", why) != GPUNN_OK)
        return GPUNN_ERROR_INVALID;
    if (c->value[KEY_SIZE].count != 1 || bench_number(c, KEY_SIZE) < bench_number(c, KEY_FRAME)) {
        bench_fail(why, "stft takes one size, which is at least the frame");
        return GPUNN_ERROR_INVALID;
    }
    verify_stft_spec spec = {
        .input = tensor_of(c, 1, (const int64_t[]){bench_number(c, KEY_BATCH)}, KEY_SIZE),
        .window = tensor_of(c, 0, NULL, KEY_FRAME),
        .params = GPUNN_STFT_INIT,
        .hann = true};
    spec.params.hop = bench_number(c, KEY_HOP);
    spec.params.fft_length = bench_number(c, KEY_FRAME);
    gpunn_status status = bench_add_bytes((const gpunn_tensor *[]){&spec.input, NULL}, bytes, why);
    if (status == GPUNN_OK)
        status = bench_explain(
            gpunn_stft_output(&spec.params, &spec.input, &spec.window, &spec.output), why);
    if (status == GPUNN_OK)
        status = bench_add_bytes(
            (const gpunn_tensor *[]){&spec.input, &spec.window, &spec.output, NULL}, bytes, why);
    return status == GPUNN_OK && context
               ? bench_explain(verify_stft_create(context, &spec, job), why)
               : status;
}
