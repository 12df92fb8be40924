/* Converts between f32 and the 16-bit types on the host, rounding to nearest even. */
#ifndef GN_CORE_HALF_H
#define GN_CORE_HALF_H

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t gn_f32_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float gn_f32_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float gn_bf16_to_f32(uint16_t half)
{
    return gn_f32_from_bits((uint32_t)half << 16);
}

static inline uint16_t gn_f32_to_bf16(float value)
{
    uint32_t bits = gn_f32_bits(value);
    if (isnan(value))
        return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* A choice without a branch, so that loops of conversions vectorise. */
static inline uint32_t gn_choose_bits(bool first, uint32_t bits, uint32_t otherwise)
{
    uint32_t mask = -(uint32_t)first;
    return (bits & mask) | (otherwise & ~mask);
}

static inline float gn_f16_to_f32(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    int32_t magnitude = half & 0x7fff;
    uint32_t bits = ((uint32_t)magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    uint32_t subnormal = gn_f32_bits((float)magnitude * 0x1p-24F);
    return gn_f32_from_bits(sign | gn_choose_bits(magnitude < 0x400, subnormal, bits));
}

/* Adding 2^13 times the value's own power of two, or that of the least normal f16, rounds it. */
static inline uint16_t gn_f32_to_f16(float value)
{
    uint32_t bits = gn_f32_bits(value);
    int32_t magnitude = (int32_t)(bits & 0x7fffffff);
    uint32_t limited = gn_choose_bits(magnitude < 143 << 23, (uint32_t)magnitude, 143U << 23);
    uint32_t power = gn_choose_bits(magnitude < 113 << 23, 113U << 23, limited & 0x7f800000);
    uint32_t large = power + (13U << 23);
    uint32_t places = gn_f32_bits(gn_f32_from_bits(limited) + gn_f32_from_bits(large)) - large;
    uint32_t half = ((power - (113U << 23)) >> 13) + places;
    return (uint16_t)((bits >> 16 & 0x8000) | half |
                      gn_choose_bits(magnitude > 0x7f800000, 0x200, 0));
}

/* f64 to f32, rounding to odd, so that rounding the result to 16 bits equals rounding once. */
static inline float gn_f64_to_f32_odd(double value)
{
    float rounded = (float)value;
    if ((double)rounded == value || isnan(value))
        return rounded;
    return gn_f32_from_bits((gn_f32_bits(rounded) - (fabs((double)rounded) > fabs(value))) | 1);
}

#endif
