/* The problem of a batch, layer or group normalisation, or of its gradient. */
#ifndef GN_LAYERS_NORM_H
#define GN_LAYERS_NORM_H

#include "layers/activation.h"
#include "layers/program.h"

/* The output is input_grad in a gradient. */
enum {
    GN_NORM_INPUT = 1,
    GN_NORM_SCALE,
    GN_NORM_BIAS,
    GN_NORM_RESIDUAL,
    GN_NORM_MEAN, /* where they are read */
    GN_NORM_VARIANCE,

    GN_NORM_NEW_MEAN, /* forward */
    GN_NORM_NEW_VARIANCE,
    GN_NORM_RUNNING_MEAN,
    GN_NORM_RUNNING_VARIANCE,

    GN_NORM_OUTPUT_GRAD = GN_NORM_NEW_MEAN, /* backward */
    GN_NORM_RESIDUAL_GRAD,
    GN_NORM_BIAS_GRAD,
    GN_NORM_SCALE_GRAD
};

/* The options, after those of the activation. */
enum {
    GN_NORM_KIND = GN_ACTIVATION_OPTIONS,
    GN_NORM_STATISTICS,
    GN_NORM_COUNT,    /* of axes or groups */
    GN_NORM_NO_OUTPUT /* an empty tensor stands in for it */
};

enum {
    GN_BATCH_NORM,
    GN_LAYER_NORM,
    GN_GROUP_NORM
};

gpunn_status gn_norm_compose(gn_program *program);
gpunn_status gn_norm_compose_grad(gn_program *program);

#endif
