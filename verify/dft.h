/* A plain f64 Fourier transform of any length, as a reference. */
#ifndef VERIFY_DFT_H
#define VERIFY_DFT_H

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

/* Transforms every axis of a dense row-major array in place, unscaled, with exp(sign 2 pi i j k /
 * n). Returns false if memory runs out. */
bool verify_dft(int rank, const int64_t *shape, int sign, double complex *values);

#endif
