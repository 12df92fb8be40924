/* The short-time Fourier transform and its inverse as operations. */
#ifndef GN_FFT_STFT_H
#define GN_FFT_STFT_H

#include "fft/frames.h"
#include "fft/history.h"

enum {
    GN_STFT_HOP,
    GN_STFT_NORM,
    GN_STFT_LENGTH,
    GN_STFT_CENTER,
    GN_STFT_BEGIN /* the position of the first frame, which is all that matters of a stream's */
};

/* The frames of a problem of either operation. */
fft_frames gn_stft_frames(const gn_problem *problem);

#endif
