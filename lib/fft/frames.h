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

#endif
