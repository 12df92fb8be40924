/* The methods for layers with few channels on one side, patch embeddings and large filters. */
#ifndef GN_CONV_THIN_METHODS_H
#define GN_CONV_THIN_METHODS_H

#include "conv/conv.h"

extern const gn_method gn_conv_patches, gn_conv_toeplitz, gn_conv_slide;

/* Whether the input's windows are a view of it, and for a data gradient tile it. */
bool gn_conv_has_patches(const gn_conv *conv);

/* Why `toeplitz` cannot keep the promises of this problem's type on this card, or NULL. */
const char *gn_conv_toeplitz_obstacle(const gpunn_context *context, const gn_problem *problem,
                                      const gn_conv *conv);

bool gn_conv_prefers_patches(const gpunn_context *context, const gn_problem *problem);
bool gn_conv_prefers_toeplitz(const gpunn_context *context, const gn_problem *problem);
bool gn_conv_prefers_slide(const gpunn_context *context, const gn_problem *problem);

#endif
