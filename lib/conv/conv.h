/* The convolution operations: their operands and options, and what their methods share. */
#ifndef GN_CONV_CONV_H
#define GN_CONV_CONV_H

#include "conv/geometry.h"
#include "core/context.h"
#include "layers/activation.h"

#include <gpunn/conv.h>

/* The operands after GN_OUTPUT. The second factor is the filter, or the filter gradient's target.
 * The bias gradient has only the source, which is output_grad. */
enum {
    GN_CONV_SOURCE = 1,
    GN_CONV_SECOND,
    GN_CONV_BIAS,
    GN_CONV_RESIDUAL
};

/* The options. The first four have one entry for each of the problem's spatial axes. */
enum {
    GN_CONV_STRIDE = 0,
    GN_CONV_DILATION = GN_CONV_STRIDE + GN_CONV_AXES,
    GN_CONV_PAD = GN_CONV_DILATION + GN_CONV_AXES,
    GN_CONV_PAD_END = GN_CONV_PAD + GN_CONV_AXES,
    GN_CONV_GROUPS = GN_CONV_PAD_END + GN_CONV_AXES,
    GN_CONV_ACTIVATION, /* by gn_activation_store */

    /* The bits of alpha where a plan depends on its value, and otherwise of 1.0. That is when it is
     * 0, and for f16, where cuDNN must apply it before the sum is rounded and can overflow. */
    GN_CONV_ALPHA = GN_CONV_ACTIVATION + GN_ACTIVATION_OPTIONS
};

extern const gn_operation gn_conv_operation, gn_conv_data_grad_operation,
    gn_conv_filter_grad_operation, gn_conv_bias_grad_operation;

extern const gn_method gn_conv_im2col, gn_conv_direct, gn_conv_slices, gn_conv_pointwise,
    gn_conv_dense, gn_conv_narrow, gn_conv_cudnn, gn_conv_cudnn_any, gn_conv_portable,
    gn_conv_bias_grad_cpu, gn_conv_bias_grad_cuda;

/* The GPU methods' `preferred`. */
bool gn_conv_prefers_pointwise(const gpunn_context *context, const gn_problem *problem);
bool gn_conv_prefers_dense(const gpunn_context *context, const gn_problem *problem);
bool gn_conv_prefers_narrow(const gpunn_context *context, const gn_problem *problem);
bool gn_conv_prefers_cudnn(const gpunn_context *context, const gn_problem *problem);
bool gn_conv_prefers_portable(const gpunn_context *context, const gn_problem *problem);

/* Where a group's channels do not fill a tensor core, cuDNN takes in the next group's and
 * multiplies them by zeros. That carries a NaN between groups, which only `fast` precision allows.
 */
bool gn_conv_bars_merged_groups(const gn_problem *problem, const gn_conv *conv);

/* The operands that have the shapes of the forward pass's tensors. */
typedef struct gn_conv_roles {
    gn_conv_pass pass;
    int input, filter, output;
} gn_conv_roles;

gn_conv_roles gn_conv_roles_of(const gn_problem *problem);

/* The value in GN_CONV_ALPHA. */
double gn_conv_fixed_alpha(const gn_problem *problem);

gpunn_status gn_conv_validate(const gn_problem *problem);
gpunn_status gn_conv_validate_bias_grad(const gn_problem *problem);

/* Checks the options against the two shapes, and gives the output's. */
gpunn_status gn_conv_output_shape(const int64_t *option, const char *input_name,
                                  const gpunn_tensor *input, const char *filter_name,
                                  const gpunn_tensor *filter, int64_t *shape);

/* The rest take a valid problem. */

/* The bias with the result's rank: [1, channels, 1, ...]. */
gpunn_tensor gn_conv_bias_tensor(const gn_problem *problem);

/* Spatial axes that the filter does not span are joined where the strides allow. */
gn_conv gn_conv_describe(const gn_problem *problem);

/* The bias gradient as a filter gradient of one tap, with one channel in each group and no source.
 */
gn_conv gn_conv_describe_bias_grad(const gn_problem *problem);

/* The problem's limit, or 1.5 times its three tensors if that is less. */
size_t gn_conv_workspace_allowed(const gn_problem *problem);

/* These counts saturate at 2^62. */
int64_t gn_conv_taps(const gn_conv *conv);
int64_t gn_conv_positions(const gn_conv *conv); /* of the target, over the whole batch */

/* Whether a tensor's channels lie closer together than its neighbours in space. */
bool gn_conv_channels_last(const gn_conv *conv, const gn_conv_strides *strides);

#endif
