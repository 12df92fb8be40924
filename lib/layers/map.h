/* The element-wise operation behind gpunn_copy and behind every epilogue that is not fused:
 *     output = activation(alpha * input + beta * output + bias + residual)
 * With residual_last the residual is added after the activation; without a residual, beta * output
 * is. The inputs broadcast to the output and each has its own type and strides. Any of them may be
 * absent, or in place with the output's layout. Other operations use it through gn_plan_child. */
#ifndef GN_LAYERS_MAP_H
#define GN_LAYERS_MAP_H

#include "core/plan.h"
#include "layers/activation.h"

enum {
    GN_MAP_INPUT = 1,
    GN_MAP_BIAS,
    GN_MAP_RESIDUAL
};

enum {
    GN_MAP_ACTIVATION,                       /* by gn_activation_store */
    GN_MAP_CONJUGATE = GN_ACTIVATION_OPTIONS /* nonzero: conjugate the input */
};

extern const gn_operation gn_map_operation;

#endif
