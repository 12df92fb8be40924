/* Division by a number that a kernel learns at run time. With 2^shift the first power of two from
 * `value` on, and multiplier = floor(2^width (2^shift - value) / value) + 1,
 *     n / value = (the high half of n * multiplier + n) >> shift
 * for n and value below 2^(width - 1). */
#ifndef GN_KERNEL_DIVIDER_H
#define GN_KERNEL_DIVIDER_H

#include "kernel/base.h"

/* Of width 32. A kernel with 64-bit indices uses its value in a plain division. */
typedef struct gn_divider {
    int64_t value;
    uint32_t multiplier, shift;
} gn_divider;

/* Of the width of its kernel's indices, for kernels that must be fast past 2^31 too. */
typedef struct gn_long_divider {
    int64_t value;
    uint64_t multiplier;
    int shift;
} gn_long_divider;

GN_SHARED gn_divider gn_divider_of(int64_t value)
{
    gn_divider divider = {value > 0 ? value : 1, 0, 0};
    while (divider.shift < 31 && (int64_t)1 << divider.shift < value)
        divider.shift++;
    uint64_t excess = ((uint64_t)1 << divider.shift) - (uint64_t)divider.value;
    divider.multiplier = (uint32_t)((excess << 32) / (uint64_t)divider.value + 1);
    return divider;
}

#ifdef __CUDACC_RTC__
template <class Index, class Divider> GN_SHARED Index quotient(Index n, const Divider &by)
{
    if constexpr (sizeof(Index) == 4)
        return Index((__umulhi(uint32_t(n), uint32_t(by.multiplier)) + uint32_t(n)) >> by.shift);
    else if constexpr (sizeof(by.multiplier) == 8)
        return Index((__umul64hi(n, by.multiplier) + n) >> by.shift);
    else
        return by.value > 1 ? Index(n / by.value) : n;
}

/* Takes the lowest digit off `number`, in base `by`. */
template <class Index, class Divider> GN_SHARED Index take_digit(Index &number, const Divider &by)
{
    Index whole = number;
    number = quotient(whole, by);
    return whole - number * Index(by.value);
}
#else
#include "core/error.h"

static inline int64_t quotient(int64_t n, gn_long_divider by)
{
    return n / by.value;
}

/* The multiplier comes from a long division, since a 32-bit host has no 128-bit integers. */
static inline gn_long_divider gn_long_divider_of(int64_t value, bool for_64_bits)
{
    gn_long_divider by = {value > 1 ? value : 1, 0, gn_bits_for(value)};
    uint64_t remainder = ((uint64_t)1 << by.shift) - (uint64_t)by.value;
    for (int bit = 0; bit < (for_64_bits ? 64 : 32); bit++) {
        bool fits = 2 * remainder >= (uint64_t)by.value;
        by.multiplier = 2 * by.multiplier + fits;
        remainder = 2 * remainder - (fits ? (uint64_t)by.value : 0);
    }
    by.multiplier++;
    return by;
}
#endif

#endif
