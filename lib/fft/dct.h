/* The cosine transform as an operation. It has the operands and options of the Fourier transform,
 * with GN_FFT or GN_IFFT for its kind. */
#ifndef GN_FFT_DCT_H
#define GN_FFT_DCT_H

#include "fft/fft.h"

enum {
    GN_DCT_TYPE = GN_FFT_AXES + GPUNN_FFT_MAX_AXES
};

/* One axis of a problem, as a real Fourier transform of the even samples followed by the odd ones
 * in reverse (Makhoul, 1980). With V its spectrum and w = exp(-i pi k / 2n), type II is
 * 2 Re(w V[k]) at k and -2 Im(w V[k]) at n - k. Type III runs the same steps backwards. */
typedef struct gn_dct_axis {
    bool backward;
    double scale;
    double first_scale; /* a further factor for frequency 0 */
} gn_dct_axis;

gn_dct_axis gn_dct_describe(const gn_problem *problem);

#endif
