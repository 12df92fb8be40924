/* The cosine transform as an operation. It has the operands and options of the Fourier transform,
 * with GN_FFT or GN_IFFT for its kind. */
#ifndef GN_FFT_DCT_H
#define GN_FFT_DCT_H

#include "fft/fft.h"
#include "fft/tables.h"

enum {
    GN_DCT_TYPE = GN_FFT_AXES + GPUNN_FFT_MAX_AXES
};

/* One axis of a problem, as a real Fourier transform of the even samples followed by the odd ones
 * in reverse (Makhoul, 1980). With V its spectrum and w = exp(-i pi k / 2n), type II is
 * 2 Re(w V[k]) at k and -2 Im(w V[k]) at n - k. Type III runs the same steps backwards. */
typedef struct gn_dct_axis {
    int64_t length;
    gpunn_fft_norm norm;
    bool inverse;  /* the call is gpunn_idct */
    bool backward; /* the steps are those of type III */
} gn_dct_axis;

/* The table holds w for k up to n / 2, times every other factor that frequency k gets. */
size_t gn_dct_table_bytes(const gn_dct_axis *axis, bool wide);
void gn_dct_fill_table(const gn_dct_axis *axis, bool wide, void *table);

gn_dct_axis gn_dct_describe(const gn_problem *problem);

#endif
