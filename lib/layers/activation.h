/* An activation on the host: its place among a problem's options, its rules, and its arithmetic. */
#ifndef GN_LAYERS_ACTIVATION_H
#define GN_LAYERS_ACTIVATION_H

#include "core/tensor.h"
#include "kernel/activation.h"

#include <string.h>

/* It takes this many consecutive options, of which the first is the gpunn_activation. */
enum {
    GN_ACTIVATION_OPTIONS = 3
};

/* Leaves out what has no effect, so that equal activations are equal problems. */
static inline void gn_activation_store(gn_activation activation, int64_t *options)
{
    double slope = activation.kind == GPUNN_LEAKY_RELU ? activation.slope : 0;
    options[0] = activation.kind;
    options[1] = activation.residual_last && activation.kind != GPUNN_IDENTITY;
    memcpy(&options[2], &slope, sizeof slope);
}

static inline gn_activation gn_activation_load(const int64_t *options)
{
    gn_activation activation = {(int32_t)options[0], (int32_t)options[1], 0};
    memcpy(&activation.slope, &options[2], sizeof activation.slope);
    return activation;
}

gpunn_status gn_activation_check(const int64_t *options);

/* Runs the statement with the variable `kind` known, so that a loop in it has no switch. */
#define GN_WITH_ACTIVATION(kind, ...)                                                              \
    switch (kind) {                                                                                \
        GN_ACTIVATION_CASE(GN_RELU, kind, __VA_ARGS__);                                            \
        GN_ACTIVATION_CASE(GN_GELU, kind, __VA_ARGS__);                                            \
        GN_ACTIVATION_CASE(GN_SILU, kind, __VA_ARGS__);                                            \
        GN_ACTIVATION_CASE(GN_LEAKY_RELU, kind, __VA_ARGS__);                                      \
        GN_ACTIVATION_CASE(GN_SIGMOID, kind, __VA_ARGS__);                                         \
        GN_ACTIVATION_CASE(GN_TANH, kind, __VA_ARGS__);                                            \
        GN_ACTIVATION_CASE(GN_MISH, kind, __VA_ARGS__);                                            \
    default:                                                                                       \
        GN_ACTIVATION_CASE(GN_IDENTITY, kind, __VA_ARGS__);                                        \
    }
#define GN_ACTIVATION_CASE(constant, kind, ...)                                                    \
    case constant:                                                                                 \
        (kind) = constant;                                                                         \
        __VA_ARGS__;                                                                               \
        break

/* In place. The residual is the caller's to add. */
void gn_activate_f32(const gn_activation *activation, size_t count, float *values);
void gn_activate_f64(const gn_activation *activation, size_t count, double *values);

#endif
