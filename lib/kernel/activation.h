/* An activation, as the host and the kernels share it. */
#ifndef GN_KERNEL_ACTIVATION_H
#define GN_KERNEL_ACTIVATION_H

#include "kernel/base.h"

/* The values of gpunn_activation. */
enum {
    GN_IDENTITY,
    GN_RELU,
    GN_GELU,
    GN_SILU,
    GN_LEAKY_RELU,
    GN_SIGMOID,
    GN_TANH,
    GN_MISH
};

/* All zeros is no activation. */
typedef struct gn_activation {
    int32_t kind;
    int32_t residual_last; /* set only where there is both an activation and a residual */
    double slope;          /* of the leaky ReLU */
} gn_activation;

#endif
