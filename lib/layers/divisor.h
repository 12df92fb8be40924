/* Division by a number that a kernel learns at run time. */
#ifndef GN_LAYERS_DIVISOR_H
#define GN_LAYERS_DIVISOR_H

#include "kernel/base.h"

/* n / length = (high half of n * reciprocal + n) >> shift, for n below half the type's range. */
typedef struct layer_divisor {
    uint64_t length, reciprocal;
    int shift;
} layer_divisor;

#ifdef __CUDACC_RTC__
GN_SHARED int32_t quotient(int32_t n, const layer_divisor &by)
{
    return int32_t((__umulhi(n, uint32_t(by.reciprocal)) + n) >> by.shift);
}

GN_SHARED int64_t quotient(int64_t n, const layer_divisor &by)
{
    return int64_t((__umul64hi(n, by.reciprocal) + n) >> by.shift);
}

/* Returns position % length and leaves position / length. */
template <class Index> GN_SHARED Index take_step(Index &position, const layer_divisor &by)
{
    Index whole = position;
    position = quotient(whole, by);
    return whole - position * Index(by.length);
}
#else
static inline int64_t quotient(int64_t n, layer_divisor by)
{
    return n / (int64_t)by.length;
}

/* The smallest power of two, as an exponent, that is at least `value`. */
static inline int gn_bits_for(int64_t value)
{
    return value > 1 ? 64 - __builtin_clzll((uint64_t)value - 1) : 0;
}

/* reciprocal = floor(2^width * (2^shift - length) / length) + 1, by long division. */
static inline layer_divisor gn_divisor_make(int64_t length, bool for_64_bits)
{
    layer_divisor by = {length > 1 ? (uint64_t)length : 1, 0, gn_bits_for(length)};
    uint64_t remainder = ((uint64_t)1 << by.shift) - by.length;
    for (int bit = 0; bit < (for_64_bits ? 64 : 32); bit++) {
        bool fits = 2 * remainder >= by.length;
        by.reciprocal = 2 * by.reciprocal + fits;
        remainder = 2 * remainder - (fits ? by.length : 0);
    }
    by.reciprocal++;
    return by;
}
#endif

#endif
