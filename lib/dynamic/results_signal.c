/* The results of the FFT family. */
#include "dynamic/results.h"

#include <stdckdint.h>

/* The input, and the axis that a real transform halves. */
static gpunn_status read_halved(const gn_dynamic *dynamic, gpunn_tensor *input, int *axis)
{
    const gpunn_fft_params *params = &dynamic->params.fft;
    GN_TRY(gn_result_input(dynamic, 0, 1, input));
    bool is_listed = params->axes && params->axis_count > 0;
    return gn_result_axis(input, is_listed ? params->axes[params->axis_count - 1] : -1, axis);
}

/* The last of the lengths that the caller named, or else `usual`. */
static int64_t length_or(const gn_dynamic *dynamic, int64_t usual)
{
    const gn_integers *lengths = &dynamic->lengths;
    return lengths->count > 0 ? lengths->values[lengths->count - 1] : GN_MAX(usual, 0);
}

gpunn_status gn_rfft_result(gn_dynamic *dynamic)
{
    gpunn_tensor model;
    int axis;
    GN_TRY(read_halved(dynamic, &model, &axis));
    model.type = gn_result_complex(model.type);
    model.shape[axis] = model.shape[axis] / 2 + 1;
    gn_result_like(dynamic->tensor[1], &model, dynamic->tensor[0]);
    return GPUNN_OK;
}

gpunn_status gn_irfft_result(gn_dynamic *dynamic)
{
    gpunn_tensor model;
    int axis;
    GN_TRY(read_halved(dynamic, &model, &axis));
    model.type = gn_result_real(model.type);
    model.shape[axis] = length_or(dynamic, 2 * (model.shape[axis] - 1));
    gn_result_like(dynamic->tensor[1], &model, dynamic->tensor[0]);
    return GPUNN_OK;
}

static gpunn_status ask_fftconv(gn_dynamic *dynamic, typeof(gpunn_fftconv_output) *ask)
{
    gpunn_tensor input, filter, model;
    GN_TRY(gn_result_input(dynamic, 0, 0, &input));
    GN_TRY(gn_result_input(dynamic, 1, 0, &filter));
    GN_TRY(ask(&dynamic->params.fftconv, &input, &filter, &model));
    model.type = dynamic->type ? dynamic->type : model.type;
    gn_result_dense(dynamic->tensor[2], &model);
    return GPUNN_OK;
}

gpunn_status gn_fftconv_result(gn_dynamic *dynamic)
{
    return ask_fftconv(dynamic, gpunn_fftconv_output);
}

gpunn_status gn_spectrum_result(gn_dynamic *dynamic)
{
    return ask_fftconv(dynamic, gpunn_fftconv_spectrum_layout);
}

gpunn_status gn_stft_result(gn_dynamic *dynamic)
{
    gpunn_tensor input, window, model;
    GN_TRY(gn_result_input(dynamic, 0, 0, &input));
    GN_TRY(gn_result_input(dynamic, 1, 0, &window));
    GN_TRY(gpunn_stft_output(&dynamic->params.stft, &input, &window, &model));
    model.type = dynamic->power ? gn_result_real(model.type) : model.type;
    gn_result_dense(dynamic->tensor[2], &model);
    return GPUNN_OK;
}

/* By default, every sample that the frames cover, less what centring added. */
gpunn_status gn_istft_result(gn_dynamic *dynamic)
{
    const gpunn_stft_params *params = &dynamic->params.stft;
    gpunn_tensor model, window;
    GN_TRY(gn_result_input(dynamic, 0, 2, &model));
    GN_TRY(gn_result_input(dynamic, 1, 1, &window));
    int64_t width = window.shape[0];
    int64_t *length = &model.shape[--model.rank - 1];
    int64_t covered;
    if (ckd_mul(&covered, *length - 1, params->hop ? params->hop : gn_ceil_div(width, 2)) ||
        ckd_add(&covered, covered, params->center == GPUNN_CENTER_NONE ? width : width % 2))
        return gn_invalid("the length of the output overflows");
    *length = length_or(dynamic, *length ? covered : 0);
    model.type = dynamic->as_complex ? model.type : gn_result_real(model.type);
    gn_result_dense(dynamic->tensor[2], &model);
    return GPUNN_OK;
}
