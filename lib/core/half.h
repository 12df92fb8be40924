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

static inline float gn_f16_to_f32(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    uint32_t magnitude = half & 0x7fff;
    uint32_t bits = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    if (magnitude < 0x400)
        bits = gn_f32_bits((float)magnitude * 0x1p-24F);
    return gn_f32_from_bits(sign | bits);
}

static inline uint16_t gn_f32_to_f16(float value)
{
    uint32_t sign = gn_f32_bits(value) >> 16 & 0x8000;
    uint32_t magnitude = gn_f32_bits(value) & 0x7fffffff;
    uint32_t half = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    if (magnitude >= 143U << 23) /* 2^16 and up */
        half = isnan(value) ? 0x7e00 : 0x7c00;
    else if (magnitude < 113U << 23) /* subnormal: 0.5's last place is worth 2^-24 */
        half = gn_f32_bits(gn_f32_from_bits(magnitude) + 0.5F) - gn_f32_bits(0.5F);
    return (uint16_t)(sign | half);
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
