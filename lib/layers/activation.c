/* Checks an activation, and applies it on the CPU. */
#include "layers/activation.h"

#include <math.h>

_Static_assert((int)GN_MISH == (int)GPUNN_MISH,
               "the kernels number the activations as the API does");

enum {
    LANES = 16
};

gpunn_status gn_activation_check(const int64_t *options)
{
    gn_activation activation = gn_activation_load(options);
    if (activation.kind < GPUNN_IDENTITY || activation.kind > GPUNN_MISH)
        return gn_invalid("the activation is %d, which is no gpunn_activation", activation.kind);
    if (!isfinite(activation.slope))
        return gn_invalid("the slope is %g, but it must be finite", activation.slope);
    return GPUNN_OK;
}

/* A constant kind and whole groups of lanes let compilers vectorise ReLU at -O2. */
#define ACTIVATE(function, kind, slope)                                                            \
    size_t i = 0;                                                                                  \
    for (; (kind) == GN_RELU && i + LANES <= count; i += LANES)                                    \
        for (size_t lane = 0; lane < LANES; lane++)                                                \
            values[i + lane] = function(GN_RELU, 0, values[i + lane]);                             \
    for (; (kind) != GN_IDENTITY && i < count; i++)                                                \
    values[i] = function(kind, slope, values[i])

#define GENERIC static inline

#define REAL float
#define NAME(function) function##_f32
#define MATH(function) function##f
#include "kernel/activation_math.h"
#undef REAL
#undef NAME
#undef MATH

#define REAL double
#define NAME(function) function##_f64
#define MATH(function) function
#include "kernel/activation_math.h" // NOLINT(readability-duplicate-include)

void gn_activate_f32(const gn_activation *activation, size_t count, float *values)
{
    ACTIVATE(activation_at_f32, activation->kind, (float)activation->slope);
}

void gn_activate_f64(const gn_activation *activation, size_t count, double *values)
{
    ACTIVATE(activation_at_f64, activation->kind, activation->slope);
}
