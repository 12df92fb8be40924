/* The layers of a network besides convolution and GEMM, with their gradients.
 *
 * Images have the shape [n, c, spatial...] whatever their layout in memory. Each tensor is f16,
 * bf16, f32 or f64, and the tensors of a call may differ in type and layout. Arithmetic is in f32
 * or better, and in f64 if any tensor is. An output may be an input itself where a comment says "in
 * place"; otherwise it may overlap nothing. `params` may be NULL, and is not kept. A gradient takes
 * the `params` of its forward pass. On a GPU no call waits. */
#ifndef GPUNN_LAYERS_H
#define GPUNN_LAYERS_H

#include <gpunn/context.h>
#include <gpunn/conv.h>
#include <gpunn/tensor.h>

typedef struct gpunn_arithmetic_params {
    size_t size;
    double alpha, beta; /* with beta = 0 the output is not read; with alpha = 0, a is not */
    double gamma;       /* gpunn_add's factor of b, which is not read if this is 0 */
    double epsilon;     /* of gpunn_divide_root */
} gpunn_arithmetic_params;

/* clang-format off */
#define GPUNN_ARITHMETIC_INIT {sizeof(gpunn_arithmetic_params), 1, 0, 1, 1e-8}
/* clang-format on */

/* output = alpha * a + beta * output. Here and in the next three calls, a and b broadcast to the
 * output as in NumPy, and either may be in place. */
GPUNN_API gpunn_status gpunn_scale(gpunn_context *context, const gpunn_arithmetic_params *params,
                                   const gpunn_tensor *a, const gpunn_tensor *output);

/* output = alpha * a + gamma * b + beta * output */
GPUNN_API gpunn_status gpunn_add(gpunn_context *context, const gpunn_arithmetic_params *params,
                                 const gpunn_tensor *a, const gpunn_tensor *b,
                                 const gpunn_tensor *output);

/* output = alpha * a * b + beta * output */
GPUNN_API gpunn_status gpunn_multiply(gpunn_context *context, const gpunn_arithmetic_params *params,
                                      const gpunn_tensor *a, const gpunn_tensor *b,
                                      const gpunn_tensor *output);

/* output = alpha * a / (sqrt(b) + epsilon) + beta * output: the update of Adam and RMSProp. */
GPUNN_API gpunn_status gpunn_divide_root(gpunn_context *context,
                                         const gpunn_arithmetic_params *params,
                                         const gpunn_tensor *a, const gpunn_tensor *b,
                                         const gpunn_tensor *output);

/* output = alpha * sum(a * b) + beta * output. The output and b broadcast to a, and the sum runs
 * over the axes that the output lacks or has with length 1. b may be NULL, which stands for 1. */
GPUNN_API gpunn_status gpunn_sum(gpunn_context *context, const gpunn_arithmetic_params *params,
                                 const gpunn_tensor *a, const gpunn_tensor *b,
                                 const gpunn_tensor *output);

typedef struct gpunn_activation_params {
    size_t size;
    gpunn_activation activation;
    double slope; /* of GPUNN_LEAKY_RELU */

    /* Nonzero: the gradient is given the forward pass's output in place of its input. That is for
     * ReLU, sigmoid, tanh and a leaky ReLU whose slope is not negative. */
    int from_output;
} gpunn_activation_params;

/* clang-format off */
#define GPUNN_ACTIVATION_INIT {sizeof(gpunn_activation_params), GPUNN_RELU, 0.01, 0}
/* clang-format on */

/* output = activation(input), which may be in place. */
GPUNN_API gpunn_status gpunn_activate(gpunn_context *context, const gpunn_activation_params *params,
                                      const gpunn_tensor *input, const gpunn_tensor *output);

/* input_grad = output_grad * activation'(input). Either may be in place. */
GPUNN_API gpunn_status gpunn_activate_grad(gpunn_context *context,
                                           const gpunn_activation_params *params,
                                           const gpunn_tensor *input,
                                           const gpunn_tensor *output_grad,
                                           const gpunn_tensor *input_grad);

typedef struct gpunn_dropout_params {
    size_t size;
    double probability; /* of dropping an element */
    uint64_t seed;
    const gpunn_tensor *step; /* one i32 that is added to the seed, so that a graph can vary it */
} gpunn_dropout_params;

/* clang-format off */
#define GPUNN_DROPOUT_INIT {sizeof(gpunn_dropout_params), 0.5, 0, NULL}
/* clang-format on */

/* output = 0 or input / (1 - probability), which may be in place. The choice depends only on the
 * seed and on the element's row-major position, and not on device, type or layout. The same call on
 * the output's gradient gives the input's. */
GPUNN_API gpunn_status gpunn_dropout(gpunn_context *context, const gpunn_dropout_params *params,
                                     const gpunn_tensor *input, const gpunn_tensor *output);

typedef struct gpunn_softmax_params {
    size_t size;
    int axis;     /* of the classes; a negative one counts from the end */
    int log;      /* nonzero: log-softmax */
    double alpha; /* the factor of the cross-entropy's gradient */
} gpunn_softmax_params;

/* clang-format off */
#define GPUNN_SOFTMAX_INIT {sizeof(gpunn_softmax_params), -1, 0, 1}
/* clang-format on */

/* output = exp(input) / sum(exp(input)), or its logarithm. It may be in place. */
GPUNN_API gpunn_status gpunn_softmax(gpunn_context *context, const gpunn_softmax_params *params,
                                     const gpunn_tensor *input, const gpunn_tensor *output);

/* It takes the forward pass's output. Either input may be in place. */
GPUNN_API gpunn_status gpunn_softmax_grad(gpunn_context *context,
                                          const gpunn_softmax_params *params,
                                          const gpunn_tensor *output,
                                          const gpunn_tensor *output_grad,
                                          const gpunn_tensor *input_grad);

/* loss = -log softmax(logits)[label], and logits_grad = alpha * (softmax(logits) - one_hot(label)).
 * The i32 labels and the loss have the logits' shape without the axis. A negative label gives a
 * loss and a gradient of 0, and one past the last class NaN. logits_grad may be NULL, or the logits
 * in place. */
GPUNN_API gpunn_status gpunn_softmax_cross_entropy(
    gpunn_context *context, const gpunn_softmax_params *params, const gpunn_tensor *logits,
    const gpunn_tensor *labels, const gpunn_tensor *loss, const gpunn_tensor *logits_grad);

/* Where a normalisation's mean and variance come from. */
typedef enum gpunn_statistics {
    /* Training: the forward pass computes them, and writes them if they are given. */
    GPUNN_STATISTICS_COMPUTED = 0,

    /* Inference: they are read, and the gradient takes them as constants. */
    GPUNN_STATISTICS_FIXED = 1,

    /* Batch normalisation across ranks with equal batches: they are read, and are those of all the
     * ranks. The gradient reads scale_grad and bias_grad, which hold the ranks' average. */
    GPUNN_STATISTICS_SHARED = 2
} gpunn_statistics;

/* output = activation((input - mean) / sqrt(variance + epsilon) * scale + bias + residual)
 *
 *              input              mean, variance   scale, bias
 *     batch    [n, c, ...]        [c]              [c]
 *     layer    [rows..., axes...] [rows...]        [axes...]
 *     group    [n, c, ...]        [n, groups]      [c]
 *
 * Any tensor here may be NULL, but a gradient needs the mean and the variance. */
typedef struct gpunn_norm_params {
    size_t size;
    double epsilon;
    const gpunn_tensor *scale, *bias;
    const gpunn_tensor *mean,
        *variance; /* biased. Computed ones are f32, or f64 if any tensor is */
    gpunn_statistics statistics;
    int axes;       /* layer: how many of the last axes are normalised together */
    int64_t groups; /* group: it divides the channels */

    /* Batch, when the statistics are computed: running += momentum * (statistic - running), with
     * the unbiased variance. */
    const gpunn_tensor *running_mean, *running_variance;
    double momentum;

    const gpunn_tensor *residual; /* of the input's shape */
    gpunn_activation activation;
    double slope;      /* of GPUNN_LEAKY_RELU */
    int residual_last; /* nonzero: add the residual after the activation */
} gpunn_norm_params;

/* clang-format off */
#define GPUNN_NORM_INIT \
    {sizeof(gpunn_norm_params), 1e-5, NULL, NULL, NULL, NULL, GPUNN_STATISTICS_COMPUTED, 1, 1, \
     NULL, NULL, 0.1, NULL, GPUNN_IDENTITY, 0.01, 0}
/* clang-format on */

/* The input or the residual may be in place. With a NULL output, only statistics are computed. */
GPUNN_API gpunn_status gpunn_batch_norm(gpunn_context *context, const gpunn_norm_params *params,
                                        const gpunn_tensor *input, const gpunn_tensor *output);
GPUNN_API gpunn_status gpunn_layer_norm(gpunn_context *context, const gpunn_norm_params *params,
                                        const gpunn_tensor *input, const gpunn_tensor *output);
GPUNN_API gpunn_status gpunn_group_norm(gpunn_context *context, const gpunn_norm_params *params,
                                        const gpunn_tensor *input, const gpunn_tensor *output);

/* The gradients go through the activation too. Each of the four may be NULL, but residual_grad
 * needs input_grad. input_grad may be the input or output_grad in place. */
GPUNN_API gpunn_status gpunn_batch_norm_grad(
    gpunn_context *context, const gpunn_norm_params *params, const gpunn_tensor *input,
    const gpunn_tensor *output_grad, const gpunn_tensor *input_grad, const gpunn_tensor *scale_grad,
    const gpunn_tensor *bias_grad, const gpunn_tensor *residual_grad);
GPUNN_API gpunn_status gpunn_layer_norm_grad(
    gpunn_context *context, const gpunn_norm_params *params, const gpunn_tensor *input,
    const gpunn_tensor *output_grad, const gpunn_tensor *input_grad, const gpunn_tensor *scale_grad,
    const gpunn_tensor *bias_grad, const gpunn_tensor *residual_grad);
GPUNN_API gpunn_status gpunn_group_norm_grad(
    gpunn_context *context, const gpunn_norm_params *params, const gpunn_tensor *input,
    const gpunn_tensor *output_grad, const gpunn_tensor *input_grad, const gpunn_tensor *scale_grad,
    const gpunn_tensor *bias_grad, const gpunn_tensor *residual_grad);

/* In `before`: (length - 1) / 2, as cuDNN and MatConvNet have it. PyTorch has length / 2. */
#define GPUNN_LRN_CENTRED INT64_MIN

typedef struct gpunn_lrn_params {
    size_t size;
    int64_t length; /* of the window, in channels */
    int64_t before; /* how many of those come before the element's own */
    double alpha, beta, k;
} gpunn_lrn_params;

/* clang-format off */
#define GPUNN_LRN_INIT {sizeof(gpunn_lrn_params), 5, GPUNN_LRN_CENTRED, 1e-4, 0.75, 2}
/* clang-format on */

/* Local response normalisation of a tensor with 2 to 5 axes:
 *     output = input / (k + alpha / length * the window's sum of input^2)^beta */
GPUNN_API gpunn_status gpunn_lrn(gpunn_context *context, const gpunn_lrn_params *params,
                                 const gpunn_tensor *input, const gpunn_tensor *output);

GPUNN_API gpunn_status gpunn_lrn_grad(gpunn_context *context, const gpunn_lrn_params *params,
                                      const gpunn_tensor *input, const gpunn_tensor *output_grad,
                                      const gpunn_tensor *input_grad);

typedef enum gpunn_pool_kind {
    GPUNN_POOL_MAX = 0,           /* takes the first NaN, or else the first of the largest */
    GPUNN_POOL_AVERAGE = 1,       /* divides by the number of inputs in the window */
    GPUNN_POOL_AVERAGE_PADDED = 2 /* counts the padding too */
} gpunn_pool_kind;

/* Entry i of an array belongs to axis 2 + i. Entries past the tensors' last axis are ignored. */
typedef struct gpunn_pool_params {
    size_t size;
    gpunn_pool_kind kind;
    int64_t window[GPUNN_CONV_MAX_AXES];
    int64_t stride[GPUNN_CONV_MAX_AXES];  /* 0: the window's length */
    int64_t pad[GPUNN_CONV_MAX_AXES];     /* before the input, and less than the window */
    int64_t pad_end[GPUNN_CONV_MAX_AXES]; /* after it, or GPUNN_PAD_SYMMETRIC */
    int ceil_mode; /* nonzero: a last window that starts in the input may pass the padding */
    int global;    /* nonzero: the window is the whole image, and the fields above are ignored */

    /* Optional, for max pooling: each maximum's row-major place in its window, with the output's
     * shape. It is i32, or u8 for windows of up to 256. The forward pass writes it, and it saves
     * the gradient from reading the input. */
    const gpunn_tensor *choices;
} gpunn_pool_params;

/* clang-format off */
#define GPUNN_POOL_INIT \
    {sizeof(gpunn_pool_params), GPUNN_POOL_MAX, {2, 2, 2}, {0, 0, 0}, {0, 0, 0}, \
     {GPUNN_PAD_SYMMETRIC, GPUNN_PAD_SYMMETRIC, GPUNN_PAD_SYMMETRIC}, 0, 0, NULL}
/* clang-format on */

/* Writes the `rank` entries of the output's shape. Each spatial one is
 *     (size + pad + pad_end - window) / stride + 1,
 * rounded up in ceil mode. It refuses what gpunn_pool would, and then writes nothing. */
GPUNN_API gpunn_status gpunn_pool_output_shape(const gpunn_pool_params *params, int rank,
                                               const int64_t *input_shape, int64_t *output_shape);

/* Pooling over one to three spatial axes. */
GPUNN_API gpunn_status gpunn_pool(gpunn_context *context, const gpunn_pool_params *params,
                                  const gpunn_tensor *input, const gpunn_tensor *output);

/* The input may be NULL, except for max pooling without `choices`. */
GPUNN_API gpunn_status gpunn_pool_grad(gpunn_context *context, const gpunn_pool_params *params,
                                       const gpunn_tensor *input, const gpunn_tensor *output_grad,
                                       const gpunn_tensor *input_grad);

/* Where output o of an axis lies in the input, for lengths `in` and `out`. */
typedef enum gpunn_upsample_kind {
    GPUNN_UPSAMPLE_NEAREST = 0,       /* floor(o * in / out) */
    GPUNN_UPSAMPLE_LINEAR = 1,        /* (o + 1/2) * in / out - 1/2, kept within the input */
    GPUNN_UPSAMPLE_LINEAR_ALIGNED = 2 /* o * (in - 1) / (out - 1), so that the corners meet */
} gpunn_upsample_kind;

typedef struct gpunn_upsample_params {
    size_t size;
    gpunn_upsample_kind kind;
} gpunn_upsample_params;

/* clang-format off */
#define GPUNN_UPSAMPLE_INIT {sizeof(gpunn_upsample_params), GPUNN_UPSAMPLE_NEAREST}
/* clang-format on */

/* Resamples one to three spatial axes to the output's lengths, which may be any. */
GPUNN_API gpunn_status gpunn_upsample(gpunn_context *context, const gpunn_upsample_params *params,
                                      const gpunn_tensor *input, const gpunn_tensor *output);

GPUNN_API gpunn_status gpunn_upsample_grad(gpunn_context *context,
                                           const gpunn_upsample_params *params,
                                           const gpunn_tensor *output_grad,
                                           const gpunn_tensor *input_grad);

#endif
