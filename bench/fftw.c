/* The transforms against FFTW, planned with FFTW_ESTIMATE and, as ours do, keeping the input. */
#include "bench/problems.h"

#include <fftw3.h>

typedef struct direct {
    overhead_transform ours;
    void *plan;
} direct;

#define FFTW(t, name, ...)                                                                         \
    ((t)->wide ? (void *)fftw_##name(__VA_ARGS__) : fftwf_##name(__VA_ARGS__))

static void *plan_directly(const overhead_transform *t)
{
    int rank = t->params.axis_count;
    const int lengths[] = {(int)t->lengths[0], (int)t->lengths[1]};
    unsigned flags = FFTW_ESTIMATE | FFTW_PRESERVE_INPUT;
#define LAYOUT                                                                                     \
    rank, lengths, (int)t->batch, t->input.data, NULL, 1, (int)t->input.strides[0],                \
        t->output.data, NULL, 1, (int)t->output.strides[0]
    if (t->kind == VERIFY_RFFT)
        return FFTW(t, plan_many_dft_r2c, LAYOUT, flags);
    if (t->kind == VERIFY_IRFFT)
        return FFTW(t, plan_many_dft_c2r, LAYOUT, flags);
    return FFTW(t, plan_many_dft, LAYOUT, FFTW_FORWARD, flags);
}

static void call_fftw(gpunn_context *context, void *user)
{
    (void)context;
    const direct *d = user;
    if (d->ours.wide)
        fftw_execute(d->plan);
    else
        fftwf_execute(d->plan);
}

void overhead_fftw(gpunn_context *context)
{
    static const overhead_transform_case cases[] = {
        {VERIFY_FFT, GPUNN_F32, 1, 1, 256},      {VERIFY_FFT, GPUNN_F64, 1, 1, 4096},
        {VERIFY_FFT, GPUNN_F32, 1000, 1, 1024},  {VERIFY_FFT, GPUNN_F64, 1, 1, 1 << 20},
        {VERIFY_FFT, GPUNN_F32, 16, 1, 4483},    {VERIFY_FFT, GPUNN_F32, 1, 512, 512},
        {VERIFY_RFFT, GPUNN_F32, 16, 1, 48000},  {VERIFY_RFFT, GPUNN_F64, 4, 256, 256},
        {VERIFY_IRFFT, GPUNN_F32, 256, 1, 4096},
    };
    for (size_t index = 0; index < COUNT(cases); index++) {
        direct d = {.ours = overhead_transform_make(context, &cases[index])};
        d.plan = plan_directly(&d.ours);
        REQUIRE(d.plan == NULL);
        overhead_compare(context, d.ours.label, overhead_transform_call, call_fftw, &d);
        if (d.ours.wide)
            fftw_destroy_plan(d.plan);
        else
            fftwf_destroy_plan(d.plan);
    }
}
