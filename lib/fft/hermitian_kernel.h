/* The parameters of hermitian_kernel.cu. */
#ifndef GN_FFT_HERMITIAN_KERNEL_H
#define GN_FFT_HERMITIAN_KERNEL_H

#include "kernel/divider.h"

enum {
    HERMITIAN_THREADS = 256,
    HERMITIAN_PER_THREAD = 4
};

typedef struct hermitian_parameters {
    const void *input;
    void *output;
    double scale;
    uint32_t count;
    uint32_t nyquist;   /* the index of frequency n / 2, or 0 if n is odd */
    gn_divider axis[3]; /* the halved one first; those not transformed have length 1 */
} hermitian_parameters;

#endif
