/* A plain f64 Fourier transform of any length, as a reference. */
#ifndef VERIFY_DFT_H
#define VERIFY_DFT_H

#include <gpunn/fft.h>

#include <complex.h>
#include <stdint.h>

/* Transforms every axis of a dense row-major array in place, unscaled, with exp(sign 2 pi i j k /
 * n). Returns false if memory runs out. */
bool verify_dft(int rank, const int64_t *shape, int sign, double complex *values);

/* The same for each row of a dense matrix. */
bool verify_dft_rows(int64_t rows, int64_t length, int sign, double complex *values);

/* What a norm multiplies the sums of a transform by. */
double verify_norm_scale(gpunn_fft_norm norm, bool inverse, double length);

#endif
