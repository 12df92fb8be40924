/* The GPU methods for groups of one or a few channels. */
#ifndef GN_CONV_DEPTHWISE_METHODS_H
#define GN_CONV_DEPTHWISE_METHODS_H

#include "conv/conv.h"

extern const gn_method gn_conv_groups, gn_conv_planes, gn_conv_strips;

bool gn_conv_prefers_groups(const gpunn_context *context, const gn_problem *problem);
bool gn_conv_prefers_planes(const gpunn_context *context, const gn_problem *problem);
bool gn_conv_prefers_strips(const gpunn_context *context, const gn_problem *problem);

#endif
