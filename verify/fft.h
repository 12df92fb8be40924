/* Builds and judges Fourier transforms. */
#ifndef VERIFY_FFT_H
#define VERIFY_FFT_H

#include "verify/job.h"

typedef enum verify_fft_kind {
    VERIFY_FFT,
    VERIFY_IFFT,
    VERIFY_RFFT,
    VERIFY_IRFFT
} verify_fft_kind;

/* The job's operands. In place there is only the first, which has the complex side's layout. */
enum {
    VERIFY_FFT_OUTPUT,
    VERIFY_FFT_INPUT
};

typedef struct verify_fft_spec {
    verify_fft_kind kind;
    gpunn_tensor input, output; /* layouts without data */
    int axis_count;
    int axes[GPUNN_FFT_MAX_AXES]; /* counted from the front */
    gpunn_fft_norm norm;
    bool in_place;
    int offset; /* misaligns every operand by this many elements */
} verify_fft_spec;

/* Dense row-major operands, out of place. `type` is f32 or f64, `shape` is that of the real side if
 * there is one, and NULL `axes` are the last ones. */
verify_fft_spec verify_fft_dense(verify_fft_kind kind, gpunn_type type, int rank,
                                 const int64_t *shape, int axis_count, const int *axes);

/* A job with standard normal inputs, which the caller may overwrite on the host. They are not
 * Hermitian, so an inverse real transform has to ignore what NumPy ignores. */
gpunn_status verify_fft_create(gpunn_context *context, const verify_fft_spec *spec,
                               verify_job **job);

#endif
