/* Builds jobs for the cosine transform, convolution through the FFT, and spectrograms. Tensors are
 * layouts without data, and `offset` misaligns every operand by that many elements. */
#ifndef VERIFY_FFT_FUSED_H
#define VERIFY_FFT_FUSED_H

#include "verify/fft_lines.h"

typedef struct verify_dct_spec {
    gpunn_tensor input, output; /* in place, the input has type 0 */
    int type;
    bool inverse;
    int axis_count;
    int axes[GPUNN_FFT_MAX_AXES]; /* counted from the front */
    gpunn_fft_norm norm;
    int offset;
} verify_dct_spec;

gpunn_status verify_dct_create(gpunn_context *context, const verify_dct_spec *spec,
                               verify_job **job);

typedef struct verify_fftconv_spec {
    gpunn_tensor input, filter, output, history; /* the history may have type 0 */
    gpunn_fftconv_params params;                 /* without pointers */
    gpunn_tensor spectrum; /* unless it has type 0, it is made once and given for the filter */
    int offset;
} verify_fftconv_spec;

gpunn_status verify_fftconv_create(gpunn_context *context, const verify_fftconv_spec *spec,
                                   verify_job **job);

typedef struct verify_stft_spec {
    gpunn_tensor input, window, output, history; /* the history may have type 0 */
    gpunn_stft_params params;                    /* without pointers or defaults */
    bool inverse;
    bool hann; /* otherwise the window is random, and far from 0 so that it can be undone */
    int offset;
} verify_stft_spec;

gpunn_status verify_stft_create(gpunn_context *context, const verify_stft_spec *spec,
                                verify_job **job);

#endif
