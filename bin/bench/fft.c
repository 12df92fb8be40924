/* Turns the cases of the FFT family into jobs. */
#include "verify/fft.h"
#include "bin/bench/build.h"

gpunn_status bench_build_fft(const bench_case *c, gpunn_context *context, double *bytes,
                             verify_job **job, bench_message *why)
{
    static const verify_fft_kind kinds[] = {
        [KIND_C2C] = VERIFY_FFT, [KIND_R2C] = VERIFY_RFFT, [KIND_C2R] = VERIFY_IRFFT};
    if (bench_check_type(c, GPUNN_F32, "f32 f64", why) != GPUNN_OK)
        return GPUNN_ERROR_INVALID;
    if (bench_number(c, KEY_KIND) > KIND_C2R) {
        bench_fail(why, "this release of the library has no DCT");
        return GPUNN_ERROR_UNSUPPORTED;
    }
    int axes = (int)c->value[KEY_SIZE].count;
    int64_t shape[1 + BENCH_MAX_AXES] = {bench_number(c, KEY_BATCH)};
    for (int axis = 0; axis < axes; axis++)
        shape[1 + axis] = c->value[KEY_SIZE].item[axis];
    verify_fft_spec spec =
        verify_fft_dense(kinds[bench_number(c, KEY_KIND)], (gpunn_type)bench_number(c, KEY_TYPE),
                         1 + axes, shape, axes, NULL);
    gpunn_status status =
        bench_add_bytes((const gpunn_tensor *[]){&spec.input, &spec.output, NULL}, bytes, why);
    return status == GPUNN_OK && context
               ? bench_explain(verify_fft_create(context, &spec, job), why)
               : status;
}

gpunn_status bench_build_fftconv(const bench_case *c, gpunn_context *context, double *bytes,
                                 verify_job **job, bench_message *why)
{
    (void)context;
    (void)job;
    *bytes = 0;
    bench_fail(why, "this release of the library has no %s", c->operation->name);
    return GPUNN_ERROR_UNSUPPORTED;
}

gpunn_status bench_build_stft(const bench_case *c, gpunn_context *context, double *bytes,
                              verify_job **job, bench_message *why)
{
    (void)context;
    (void)job;
    *bytes = 0;
    bench_fail(why, "this release of the library has no %s", c->operation->name);
    return GPUNN_ERROR_UNSUPPORTED;
}
