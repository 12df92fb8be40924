/* Discrete Fourier transforms in one to three dimensions, with NumPy's conventions:
 *     output[k] = scale * sum over j of input[j] * exp(-2 pi i j k / n), and +2 pi i for an inverse
 *
 * Every axis that is not transformed is a batch axis. The two tensors have one precision, f32 or
 * f64, and any strides. Out of place, the input is left as it was. In place, both tensors have the
 * same `data`. `params` may be NULL, and is not kept. On a GPU no call waits. */
#ifndef GPUNN_FFT_H
#define GPUNN_FFT_H

#include <gpunn/context.h>
#include <gpunn/tensor.h>

#define GPUNN_FFT_MAX_AXES 3

/* Which direction is divided by n, the product of the transformed lengths. */
typedef enum gpunn_fft_norm {
    GPUNN_NORM_BACKWARD = 0, /* the inverse */
    GPUNN_NORM_ORTHO = 1,    /* both, by the square root */
    GPUNN_NORM_FORWARD = 2   /* the forward transform */
} gpunn_fft_norm;

typedef struct gpunn_fft_params {
    size_t size;
    int axis_count;  /* 1 to GPUNN_FFT_MAX_AXES */
    const int *axes; /* NULL: the last axis_count. A negative axis counts from the end. */
    gpunn_fft_norm norm;
} gpunn_fft_params;

/* clang-format off */
#define GPUNN_FFT_INIT {sizeof(gpunn_fft_params), 1, NULL, GPUNN_NORM_BACKWARD}
/* clang-format on */

/* Complex to complex, between tensors of one shape. In place, they have the same strides. */
GPUNN_API gpunn_status gpunn_fft(gpunn_context *context, const gpunn_fft_params *params,
                                 const gpunn_tensor *input, const gpunn_tensor *output);

/* The inverse of gpunn_fft, under the same rules. */
GPUNN_API gpunn_status gpunn_ifft(gpunn_context *context, const gpunn_fft_params *params,
                                  const gpunn_tensor *input, const gpunn_tensor *output);

/* Real to complex. Along the last of the axes, n real values give the first n / 2 + 1 frequencies.
 *
 * In place, both tensors have stride 1 on that axis, and each other stride of the real tensor is
 * twice the complex one's: a row of n values is padded to 2 * (n / 2 + 1) or more. */
GPUNN_API gpunn_status gpunn_rfft(gpunn_context *context, const gpunn_fft_params *params,
                                  const gpunn_tensor *input, const gpunn_tensor *output);

/* The inverse of gpunn_rfft, under the same rules. The output's shape gives n. It ignores whatever
 * no real signal has, such as the imaginary parts of frequencies 0 and n / 2. */
GPUNN_API gpunn_status gpunn_irfft(gpunn_context *context, const gpunn_fft_params *params,
                                   const gpunn_tensor *input, const gpunn_tensor *output);

#endif
