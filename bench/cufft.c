/* The transforms against cuFFT. Its inverse real transform overwrites its input, so to do the same
 * job the direct call works on a copy. */
#include "bench/problems.h"

#include <cufftXt.h>

typedef struct direct {
    overhead_transform ours;
    cufftHandle plan;
    void *stream, *input;
} direct;

static void call_cufft(gpunn_context *context, void *user)
{
    direct *d = user;
    const overhead_transform *t = &d->ours;
    if (d->stream != gpunn_context_stream(context)) {
        d->stream = gpunn_context_stream(context);
        REQUIRE(cufftSetStream(d->plan, d->stream));
    }
    if (d->input != t->input.data)
        REQUIRE(gpunn_memory_transfer_async(context, t->input.data, gpunn_tensor_bytes(&t->input),
                                            d->input));
    REQUIRE(cufftXtExec(d->plan, d->input, t->output.data,
                        t->kind == VERIFY_IRFFT ? CUFFT_INVERSE : CUFFT_FORWARD));
}

void overhead_cufft(gpunn_context *context)
{
    static const cufftType types[][2] = {[VERIFY_FFT] = {CUFFT_C2C, CUFFT_Z2Z},
                                         [VERIFY_RFFT] = {CUFFT_R2C, CUFFT_D2Z},
                                         [VERIFY_IRFFT] = {CUFFT_C2R, CUFFT_Z2D}};
    static const overhead_transform_case cases[] = {
        {VERIFY_FFT, GPUNN_F32, 1, 1, 256},      {VERIFY_RFFT, GPUNN_F32, 8, 1, 1024},
        {VERIFY_FFT, GPUNN_F32, 1, 256, 256},    {VERIFY_FFT, GPUNN_F32, 16384, 1, 1024},
        {VERIFY_FFT, GPUNN_F32, 1024, 1, 4483},  {VERIFY_RFFT, GPUNN_F64, 8, 1, 1 << 20},
        {VERIFY_IRFFT, GPUNN_F32, 8, 1, 1024},   {VERIFY_IRFFT, GPUNN_F32, 4096, 1, 4096},
        {VERIFY_IRFFT, GPUNN_F32, 64, 512, 512},
    };
    for (size_t index = 0; index < COUNT(cases); index++) {
        direct d = {.ours = overhead_transform_make(context, &cases[index])};
        const overhead_transform *t = &d.ours;
        d.input =
            t->kind == VERIFY_IRFFT ? overhead_operand(context, t->input).data : t->input.data;
        int lengths[] = {(int)t->lengths[0], (int)t->lengths[1]};
        REQUIRE(cufftPlanMany(&d.plan, t->params.axis_count, lengths, NULL, 1, 0, NULL, 1, 0,
                              types[t->kind][t->wide], (int)t->batch));
        overhead_compare(context, t->label, overhead_transform_call, call_cufft, &d);
        REQUIRE(cufftDestroy(d.plan));
    }
}
