/* Convolution in one to three dimensions, and its gradients.
 *
 * Whatever the layout in memory, an input has the shape [n, c, spatial...], a filter
 * [k, c / groups, spatial...] and an output [n, k, spatial...]. The filter is not flipped:
 *     output[n, k, o] = sum over c, r of filter[k, c, r] * input[n, c, o*stride + r*dilation - pad]
 * where c runs over the channels of k's group, and the input is 0 outside its bounds.
 *
 * All tensors of a call have one type: f16, bf16, f32 or f64. The result may not overlap another
 * tensor. With beta = 0 the result is not read; with alpha = 0 the two factors are not. `params`
 * may be NULL, and is not kept. On a GPU no call waits. */
#ifndef GPUNN_CONV_H
#define GPUNN_CONV_H

#include <gpunn/context.h>
#include <gpunn/tensor.h>

#define GPUNN_CONV_MAX_AXES 3

/* In pad_end: as much as `pad` gives for that axis. */
#define GPUNN_PAD_SYMMETRIC INT64_MIN

/* Entry i of an array belongs to axis 2 + i. Entries past the tensors' last axis are ignored. */
typedef struct gpunn_conv_params {
    size_t size;
    int64_t stride[GPUNN_CONV_MAX_AXES];
    int64_t dilation[GPUNN_CONV_MAX_AXES];
    int64_t pad[GPUNN_CONV_MAX_AXES];     /* zeros before the input */
    int64_t pad_end[GPUNN_CONV_MAX_AXES]; /* zeros after it */
    int64_t groups;
    double alpha, beta;
    const gpunn_tensor *bias;     /* a vector with one entry for each channel of the result */
    const gpunn_tensor *residual; /* broadcasts to the result's shape */
    gpunn_activation activation;
    double slope;      /* of GPUNN_LEAKY_RELU */
    int residual_last; /* nonzero: add the residual after the activation */
} gpunn_conv_params;

/* clang-format off */
#define GPUNN_CONV_INIT \
    {sizeof(gpunn_conv_params), {1, 1, 1}, {1, 1, 1}, {0, 0, 0}, \
     {GPUNN_PAD_SYMMETRIC, GPUNN_PAD_SYMMETRIC, GPUNN_PAD_SYMMETRIC}, 1, 1, 0, NULL, NULL, \
     GPUNN_IDENTITY, 0.01, 0}
/* clang-format on */

/* Writes the `rank` entries of the output's shape. Each spatial one is
 *     (size + pad + pad_end - dilation * (filter size - 1) - 1) / stride + 1.
 * It refuses what gpunn_conv would refuse of these shapes, and then writes nothing. */
GPUNN_API gpunn_status gpunn_conv_output_shape(const gpunn_conv_params *params, int rank,
                                               const int64_t *input_shape,
                                               const int64_t *filter_shape, int64_t *output_shape);

/* output = activation(alpha * convolution + beta * output + bias + residual) */
GPUNN_API gpunn_status gpunn_conv(gpunn_context *context, const gpunn_conv_params *params,
                                  const gpunn_tensor *input, const gpunn_tensor *filter,
                                  const gpunn_tensor *output);

/* input_grad = activation(alpha * gradient + beta * input_grad + bias + residual)
 *
 * This is also the transposed convolution of output_grad. Under a stride several sizes of
 * input_grad fit; its shape says which is meant. */
GPUNN_API gpunn_status gpunn_conv_data_grad(gpunn_context *context, const gpunn_conv_params *params,
                                            const gpunn_tensor *output_grad,
                                            const gpunn_tensor *filter,
                                            const gpunn_tensor *input_grad);

/* filter_grad = alpha * gradient + beta * filter_grad. It refuses a bias, a residual or an
 * activation in `params`. */
GPUNN_API gpunn_status gpunn_conv_filter_grad(gpunn_context *context,
                                              const gpunn_conv_params *params,
                                              const gpunn_tensor *input,
                                              const gpunn_tensor *output_grad,
                                              const gpunn_tensor *filter_grad);

/* bias_grad[k] = alpha * (the sum of channel k of output_grad) + beta * bias_grad[k]. output_grad
 * has 2 to 5 axes. It ignores the geometry in `params`, and refuses what filter_grad does. */
GPUNN_API gpunn_status gpunn_conv_bias_grad(gpunn_context *context, const gpunn_conv_params *params,
                                            const gpunn_tensor *output_grad,
                                            const gpunn_tensor *bias_grad);

#endif
