/* Tables of constants, which are computed in long double and rounded once. */
#ifndef GN_FFT_TABLES_H
#define GN_FFT_TABLES_H

#include "device/device.h"

#include <complex.h>

typedef long double complex gn_exact;

/* exp(-2 pi i numerator / denominator), for a numerator that is not negative. */
gn_exact gn_fft_root(int64_t numerator, int64_t denominator);

/* Rounds a value into an array of complex f64 or f32. */
void gn_fft_put(bool wide, void *table, int64_t index, gn_exact value);

/* A new copy on the device, which is complete on return even while a graph is being recorded. */
gpunn_status gn_fft_upload(const gn_device *device, const void *host, size_t bytes, void **copy);

#endif
