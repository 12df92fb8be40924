/* The parameters of hermitian_kernel.cu. */
#ifndef GN_FFT_HERMITIAN_KERNEL_H
#define GN_FFT_HERMITIAN_KERNEL_H

#include "kernel/base.h"

enum {
    HERMITIAN_THREADS = 256,
    HERMITIAN_PER_THREAD = 4
};

/* n / length is the high half of 2 n * reciprocal, for n and length below 2^31. */
typedef struct hermitian_axis {
    uint64_t reciprocal;
    uint32_t length;
} hermitian_axis;

typedef struct hermitian_parameters {
    const void *input;
    void *output;
    double scale;
    uint32_t count;
    uint32_t nyquist;       /* the index of frequency n / 2, or 0 if n is odd */
    hermitian_axis axis[3]; /* the halved one first; those not transformed have length 1 */
} hermitian_parameters;

#endif
