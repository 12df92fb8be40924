/* A stream's history: the samples before a block, which a call brings up to date. */
#ifndef GN_FFT_HISTORY_H
#define GN_FFT_HISTORY_H

#include "fft/fft.h"

/* The operands that follow the input, in a convolution and in a spectrogram. */
enum {
    GN_FFT_FILTER = GN_FFT_SIDES, /* or the window */
    GN_FFT_HISTORY
};

/* Checks that the problem's history, if it has one, holds `length` samples of each signal. */
gpunn_status gn_history_check(const gn_problem *problem, int64_t length);

/* gn_call, and then the update of the request's history if it has one. */
gpunn_status gn_history_call(gpunn_context *context, const gn_request *request);

#endif
