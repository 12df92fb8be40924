/* The methods of the FFT family, and the rules by which default planning prefers them. */
#ifndef GN_FFT_METHODS_H
#define GN_FFT_METHODS_H

#include "fft/sequence.h"

extern const gn_method gn_fft_fftw, gn_fft_cufft, gn_fft_by_axes, gn_fft_by_axes_on_cpu,
    gn_fft_two_pass;
extern const gn_method gn_fft_on_chip, gn_dct_on_chip, gn_stft_on_chip, gn_istft_on_chip,
    gn_spectrum_on_chip, gn_fftconv_on_chip;

/* An operation that is composed of Fourier transforms and element-wise stages has three such
 * methods. `fftw` and `cufft` take their transforms from that library, and `composed` from
 * whichever method the rule prefers. */
enum {
    GN_COMPOSED_METHODS = 3
};
extern const gn_method gn_dct_composed[], gn_stft_composed[], gn_istft_composed[],
    gn_spectrum_composed[], gn_fftconv_composed[];

#define GN_COMPOSED(planner)                                                                       \
    {                                                                                              \
        {GN_SEQUENCE_FIELDS("fftw", GN_CPU, planner)},                                             \
        {GN_SEQUENCE_FIELDS("composed", GN_CUDA, planner), .library = GN_LIBRARY_NVRTC},           \
        {GN_SEQUENCE_FIELDS("cufft", GN_CUDA, planner), .library = GN_LIBRARY_CUFFT},              \
    }
#define GN_COMPOSED_ROWS(methods) &(methods)[0], &(methods)[1], &(methods)[2]

/* The sequence of such a method. */
gn_sequence gn_composed_begin(gpunn_context *context, const gn_problem *problem, gn_plan *plan);

/* Appends a convolution with a spectrum by this variant of `filter`, after transforming the taps by
 * `transform` if the problem has taps. */
gpunn_status gn_fftconv_add_steps(const gn_sequence *sequence, const gn_method *transform,
                                  const gn_method *filter, int variant);

/* The factor that `two-pass` transforms down the columns, or 0 if it declines the length. */
int64_t gn_fft_column_length(int64_t length);

/* Whether a transformed axis of the side is long, and all its elements fall in a few sets of the
 * CPU's caches. */
bool gn_fft_thrashes(const gn_fft_layout *layout, int side);

bool gn_fft_prefers_chip(const gpunn_context *context, const gn_problem *problem);
bool gn_fft_prefers_axes(const gpunn_context *context, const gn_problem *problem);
bool gn_fft_prefers_two_passes(const gpunn_context *context, const gn_problem *problem);
bool gn_fused_repays(const gpunn_context *context, const gn_problem *problem);

#endif
