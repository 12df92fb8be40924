/* Division by a number that a kernel learns at run time. */
#ifndef GN_FFT_DIVISOR_H
#define GN_FFT_DIVISOR_H

#include "kernel/base.h"

/* n / length is the high half of 2 n * reciprocal, for n and length below 2^31. */
typedef struct fft_divisor {
    uint64_t reciprocal;
    uint32_t length;
} fft_divisor;

#ifdef __CUDACC_RTC__
/* Returns position % length and leaves position / length. */
GN_SHARED uint32_t take_index(uint32_t &position, const fft_divisor &divisor)
{
    uint32_t whole = position;
    position = uint32_t(__umul64hi(2 * whole, divisor.reciprocal));
    return whole - position * divisor.length;
}
#else
static inline fft_divisor fft_divisor_make(int64_t length)
{
    return (fft_divisor){((uint64_t)1 << 63) / (uint64_t)length + 1, (uint32_t)length};
}
#endif

#endif
