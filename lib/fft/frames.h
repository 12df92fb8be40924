/* How a signal is cut into frames, for a spectrogram or for overlap-save. */
#ifndef GN_FFT_FRAMES_H
#define GN_FFT_FRAMES_H

#include "kernel/base.h"

/* What a frame finds outside the signal. Beyond one length of the signal, that is always zero. */
typedef enum fft_edge {
    EDGE_ZEROS,
    EDGE_HISTORY, /* before it; zeros after it */
    EDGE_REFLECT,
    EDGE_WRAP
} fft_edge;

/* Frame i holds `width` samples from position begin + i * hop on, then zeros up to `length`. */
typedef struct fft_frames {
    int64_t samples; /* in the signal */
    int64_t begin, hop, count;
    int64_t width, length;
    int64_t skip; /* in a convolution, a frame's result has `hop` outputs from this index on */
    fft_edge edge;
} fft_frames;

#define FFT_NO_SAMPLE (-0x7fffffffffffffffLL)

/* The sample that a position holds. It is negative in the history, and FFT_NO_SAMPLE for a zero. */
GN_SHARED int64_t fft_sample_at(fft_edge edge, int64_t samples, int64_t position)
{
    if (edge == EDGE_REFLECT && (position < 0 || position >= samples))
        position = position < 0 ? -position : 2 * (samples - 1) - position;
    else if (edge == EDGE_WRAP && (position < 0 || position >= samples))
        position += position < 0 ? samples : -samples;
    bool exists = position < samples && (position >= 0 || edge == EDGE_HISTORY);
    return exists ? position : FFT_NO_SAMPLE;
}

#endif
