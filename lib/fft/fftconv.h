/* Convolution through the FFT, and the transform of its filter, as operations. */
#ifndef GN_FFT_FFTCONV_H
#define GN_FFT_FFTCONV_H

#include "fft/frames.h"
#include "fft/history.h"

/* Lengths are listed from the last axis back. */
enum {
    GN_FFTCONV_AXIS_COUNT,
    GN_FFTCONV_MODE,
    GN_FFTCONV_CORRELATE,
    GN_FFTCONV_HAS_SPECTRUM,
    GN_FFTCONV_TAPS
};

/* The operation that makes a spectrum has the taps for its input, and these options. */
enum {
    GN_SPECTRUM_AXIS_COUNT,
    GN_SPECTRUM_IS_HALVED,
    GN_SPECTRUM_LENGTH /* of the last axis, before it is halved */
};

/* Below, an axis is counted from the end, where 0 is the last. */

static inline int64_t gn_fftconv_taps(const gn_problem *problem, int axis)
{
    return problem->option[GN_FFTCONV_HAS_SPECTRUM]
               ? problem->option[GN_FFTCONV_TAPS + axis]
               : gn_fft_length(&problem->operand[GN_FFT_FILTER], axis);
}

int64_t gn_fftconv_outputs(const gn_problem *problem, int axis);

/* The length of transform that the problem's spectrum has, or else the best one. */
int64_t gn_fftconv_length(const gn_problem *problem, int axis);

/* The segments of the input that transforms of that length take. */
fft_frames gn_fftconv_segments(const gn_problem *problem, int axis);

/* The dense spectrum of a problem's taps, and the request that makes it, without operands. */
gpunn_tensor gn_fftconv_spectrum_layout(const gn_problem *problem);
gn_request gn_fftconv_spectrum_request(const gn_problem *problem);

#endif
