/* The operations of this family. */
#ifndef GN_LAYERS_LAYERS_H
#define GN_LAYERS_LAYERS_H

#include "layers/map.h"
#include "layers/program.h"

extern const gn_layer gn_scale_layer, gn_add_layer, gn_multiply_layer, gn_divide_root_layer,
    gn_sum_layer, gn_activate_layer, gn_activate_grad_layer, gn_dropout_layer, gn_softmax_layer,
    gn_softmax_grad_layer, gn_cross_entropy_layer, gn_norm_layers[3], gn_norm_grad_layers[3],
    gn_lrn_layer, gn_lrn_grad_layer, gn_pool_layer, gn_pool_grad_layer, gn_upsample_layer,
    gn_upsample_grad_layer;

#define GN_LAYERS_OPERATIONS                                                                       \
    &gn_map_operation, &gn_scale_layer.operation, &gn_add_layer.operation,                         \
        &gn_multiply_layer.operation, &gn_divide_root_layer.operation, &gn_sum_layer.operation,    \
        &gn_activate_layer.operation, &gn_activate_grad_layer.operation,                           \
        &gn_dropout_layer.operation, &gn_softmax_layer.operation,                                  \
        &gn_softmax_grad_layer.operation, &gn_cross_entropy_layer.operation,                       \
        &gn_norm_layers[0].operation, &gn_norm_layers[1].operation, &gn_norm_layers[2].operation,  \
        &gn_norm_grad_layers[0].operation, &gn_norm_grad_layers[1].operation,                      \
        &gn_norm_grad_layers[2].operation, &gn_lrn_layer.operation, &gn_lrn_grad_layer.operation,  \
        &gn_pool_layer.operation, &gn_pool_grad_layer.operation, &gn_upsample_layer.operation,     \
        &gn_upsample_grad_layer.operation,

#endif
