/* Matrix products. */
#ifndef GPUNN_GEMM_H
#define GPUNN_GEMM_H

#include <gpunn/context.h>
#include <gpunn/tensor.h>

typedef struct gpunn_gemm_params {
    size_t size;
    double alpha, beta;
    double alpha_imag, beta_imag; /* complex types only */
    int conjugate_a, conjugate_b;
    const gpunn_tensor *bias; /* of c's type; broadcasts to c, so a vector holds one per column */
    gpunn_activation activation;
    double slope;      /* of GPUNN_LEAKY_RELU */
    int residual_last; /* nonzero: add beta * c after the activation */
} gpunn_gemm_params;

/* clang-format off */
#define GPUNN_GEMM_INIT \
    {sizeof(gpunn_gemm_params), 1, 0, 0, 0, 0, 0, NULL, GPUNN_IDENTITY, 0.01, 0}
/* clang-format on */

/* c = activation(alpha * a b + beta * c + bias), for a [..., m, k], b [..., k, n], c [..., m, n].
 *
 * The leading axes of a and b broadcast to those of c. All three have one floating-point type, or
 * a and b have one 16-bit type and c is f32. With beta = 0, c is not read; with alpha = 0, a and b
 * are not. c may not overlap an input. `params` may be NULL. On a GPU the call does not wait. */
GPUNN_API gpunn_status gpunn_gemm(gpunn_context *context, const gpunn_gemm_params *params,
                                  const gpunn_tensor *a, const gpunn_tensor *b,
                                  const gpunn_tensor *c);

#endif
