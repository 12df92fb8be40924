/* What the test programs of the Fourier transforms share. */
#ifndef TESTS_FFT_CASES_H
#define TESTS_FFT_CASES_H

#include "tests/harness.h"
#include "verify/fft.h"

#include <stdio.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Tests that run EACH_KIND times take the kind and the type from _i. */
enum {
    EACH_KIND = 8
};
#define KIND ((verify_fft_kind)(_i % 4))
#define TYPE (_i / 4 ? GPUNN_F64 : GPUNN_F32)

typedef struct label {
    char text[400];
} label;

static inline label describe(const verify_fft_spec *spec)
{
    label made;
    int used =
        snprintf(made.text, sizeof made.text, "%d axes (%d %d %d), offset %d;", spec->axis_count,
                 spec->axes[0], spec->axes[1], spec->axes[2], spec->offset);
    for (int axis = 0; axis < spec->input.rank; axis++)
        used +=
            snprintf(made.text + used, sizeof made.text - (size_t)used, " %d by %d to %d by %d,",
                     (int)spec->input.shape[axis], (int)spec->input.strides[axis],
                     (int)spec->output.shape[axis], (int)spec->output.strides[axis]);
    return made;
}

/* With a NULL context, by every method. */
static inline void check_on(gpunn_context *context, const verify_fft_spec *spec)
{
    verify_job *job = NULL;
    assert_ok(verify_fft_create(test_context(NULL), spec, &job));
    if (context)
        test_job(context, job, describe(spec).text);
    else
        test_every_method("fft", job, describe(spec).text);
    verify_job_destroy(job);
}

static inline verify_fft_spec rows(verify_fft_kind kind, gpunn_type type, int64_t batch,
                                   int64_t length)
{
    return verify_fft_dense(kind, type, 2, (const int64_t[]){batch, length}, 1, NULL);
}

/* Lays the real side over the complex one, whose halved axis must have stride 1. */
static inline void put_in_place(verify_fft_spec *spec)
{
    gpunn_tensor *spectrum = spec->kind == VERIFY_IRFFT ? &spec->input : &spec->output;
    gpunn_tensor *signal = spec->kind == VERIFY_IRFFT ? &spec->output : &spec->input;
    bool real = signal->type != spectrum->type;
    for (int axis = 0; axis < signal->rank; axis++) {
        bool doubles = real && axis != spec->axes[spec->axis_count - 1];
        signal->strides[axis] = spectrum->strides[axis] * (doubles ? 2 : 1);
    }
    spec->in_place = true;
}

#endif
