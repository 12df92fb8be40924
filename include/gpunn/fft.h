/* Fourier and cosine transforms, convolution through the FFT, and spectrograms.
 *
 * The Fourier transforms have one to three dimensions, and NumPy's conventions:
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

typedef struct gpunn_dct_params {
    size_t size;
    int type;        /* 2 or 3 */
    int axis_count;  /* 1 to GPUNN_FFT_MAX_AXES */
    const int *axes; /* NULL: the last axis_count. A negative axis counts from the end. */
    gpunn_fft_norm norm;
} gpunn_dct_params;

/* clang-format off */
#define GPUNN_DCT_INIT {sizeof(gpunn_dct_params), 2, 1, NULL, GPUNN_NORM_BACKWARD}
/* clang-format on */

/* The discrete cosine transform, as scipy.fft.dctn, between real tensors of one shape. In place,
 * they have the same strides. */
GPUNN_API gpunn_status gpunn_dct(gpunn_context *context, const gpunn_dct_params *params,
                                 const gpunn_tensor *input, const gpunn_tensor *output);

/* The inverse of gpunn_dct with the same parameters, as scipy.fft.idctn. */
GPUNN_API gpunn_status gpunn_idct(gpunn_context *context, const gpunn_dct_params *params,
                                  const gpunn_tensor *input, const gpunn_tensor *output);

/* The part of the full result that n samples and m taps give, on each filtered axis. */
typedef enum gpunn_fftconv_mode {
    GPUNN_FFTCONV_FULL = 0,    /* all n + m - 1 */
    GPUNN_FFTCONV_SAME = 1,    /* n, from (m - 1) / 2 on */
    GPUNN_FFTCONV_VALID = 2,   /* |n - m| + 1, from min(n, m) - 1 on */
    GPUNN_FFTCONV_CAUSAL = 3,  /* the first n */
    GPUNN_FFTCONV_CIRCULAR = 4 /* n, with the input repeating; m is at most n */
} gpunn_fftconv_mode;

typedef struct gpunn_fftconv_params {
    size_t size;
    int axis_count; /* the last 1 to GPUNN_FFT_MAX_AXES axes are filtered */
    gpunn_fftconv_mode mode;

    /* Nonzero: the filter is reversed and conjugated, as in scipy.signal.correlate. A circular
     * correlation starts at lag 0: output[i] = sum over k of conj(filter[k]) * input[i + k]. */
    int correlate;

    /* NULL: the filter holds taps. Otherwise it is a spectrum from gpunn_fftconv_spectrum, and
     * these are the axis_count lengths that its taps had. */
    const int64_t *taps;

    /* NULL, or for a causal stream on one axis, the m - 1 samples before the input: it has the
     * input's type and other axes, and starts as zeros. The call brings it up to date. */
    const gpunn_tensor *history;
} gpunn_fftconv_params;

/* clang-format off */
#define GPUNN_FFTCONV_INIT {sizeof(gpunn_fftconv_params), 1, GPUNN_FFTCONV_FULL, 0, NULL, NULL}
/* clang-format on */

/* output[i] = sum over k of filter[k] * input[i - k], as scipy.signal.fftconvolve.
 *
 * The leading axes broadcast by NumPy's rule: against an input of [batch, channels, n], a filter of
 * [m] serves all, and one of [channels, m] serves each channel.
 * The output is complex if the input or the taps are, and overlaps no other tensor. */
GPUNN_API gpunn_status gpunn_fftconv(gpunn_context *context, const gpunn_fftconv_params *params,
                                     const gpunn_tensor *input, const gpunn_tensor *filter,
                                     const gpunn_tensor *output);

/* Describes, without data, the output of gpunn_fftconv: dense, and of the right type and shape.
 * With a spectrum for a filter, the type is the input's. */
GPUNN_API gpunn_status gpunn_fftconv_output(const gpunn_fftconv_params *params,
                                            const gpunn_tensor *input, const gpunn_tensor *filter,
                                            gpunn_tensor *output);

/* Describes, without data, the dense spectrum of these taps that suits this input best. */
GPUNN_API gpunn_status gpunn_fftconv_spectrum_layout(const gpunn_fftconv_params *params,
                                                     const gpunn_tensor *input,
                                                     const gpunn_tensor *filter,
                                                     gpunn_tensor *spectrum);

/* Transforms the taps in `filter` once, for many calls of gpunn_fftconv. Of `input` only the type
 * and shape are read. The spectrum is the plain transform of the taps, padded with zeros to the
 * length that its shape implies, and halved on the last axis unless the output will be complex.
 * It serves convolution and correlation alike. On one axis, and unless the mode is circular, it
 * also serves the other modes and any length of input. */
GPUNN_API gpunn_status gpunn_fftconv_spectrum(gpunn_context *context,
                                              const gpunn_fftconv_params *params,
                                              const gpunn_tensor *input, const gpunn_tensor *filter,
                                              const gpunn_tensor *spectrum);

/* What stands in for the half window before the first sample and after the last. */
typedef enum gpunn_stft_center {
    GPUNN_CENTER_NONE = 0,   /* nothing: frame i starts at sample i * hop */
    GPUNN_CENTER_ZEROS = 1,  /* zeros: frame i is centred on that sample */
    GPUNN_CENTER_REFLECT = 2 /* the signal, mirrored about its end samples */
} gpunn_stft_center;

typedef struct gpunn_stft_params {
    size_t size;
    int64_t hop;        /* 0: half the window, rounded up */
    int64_t fft_length; /* frames are padded with zeros to this. 0: the window's length. */
    gpunn_stft_center center;
    gpunn_fft_norm norm;

    /* NULL, or for a stream, the window's length - 1 samples before the input: it has the input's
     * type and other axes, and starts as zeros. The call gives the frames that end in this block,
     * and brings the history up to date. The caller adds each block's length to `position`. */
    const gpunn_tensor *history;
    int64_t position;
} gpunn_stft_params;

/* clang-format off */
#define GPUNN_STFT_INIT \
    {sizeof(gpunn_stft_params), 0, 0, GPUNN_CENTER_NONE, GPUNN_NORM_BACKWARD, NULL, 0}
/* clang-format on */

/* The short-time Fourier transform of the last axis: [..., samples] to [..., frames, bins].
 *
 * The window is a real vector. A real input has fft_length / 2 + 1 bins, and a complex one has
 * fft_length. A complex output takes the spectra, and a real one their squared magnitudes. */
GPUNN_API gpunn_status gpunn_stft(gpunn_context *context, const gpunn_stft_params *params,
                                  const gpunn_tensor *input, const gpunn_tensor *window,
                                  const gpunn_tensor *output);

/* Describes, without data, the dense complex output of gpunn_stft. For power, make its type real.
 */
GPUNN_API gpunn_status gpunn_stft_output(const gpunn_stft_params *params, const gpunn_tensor *input,
                                         const gpunn_tensor *window, gpunn_tensor *output);

/* The least-squares inverse of gpunn_stft, as scipy.signal.istft: [..., frames, bins] to a real or
 * complex [..., samples] of any length. A sample that no window weighs is 0. It takes no history.
 */
GPUNN_API gpunn_status gpunn_istft(gpunn_context *context, const gpunn_stft_params *params,
                                   const gpunn_tensor *input, const gpunn_tensor *window,
                                   const gpunn_tensor *output);

#endif
