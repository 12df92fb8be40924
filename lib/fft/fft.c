/* The public Fourier transforms: their rules and their methods. */
#include "fft/fft.h"

#include "fft/methods.h"

static gpunn_status validate_types(const gn_problem *problem, gn_fft_kind kind)
{
    static const gpunn_type complex_types[] = {GPUNN_COMPLEX_F32, GPUNN_COMPLEX_F64};
    static const gpunn_type real_types[] = {GPUNN_F32, GPUNN_F64};
    const gpunn_type *inputs = kind == GN_RFFT ? real_types : complex_types;
    const gpunn_type *outputs = kind == GN_IRFFT ? real_types : complex_types;
    gpunn_type input = problem->operand[GN_FFT_INPUT].type;
    gpunn_type output = problem->operand[GN_OUTPUT].type;
    if (input != inputs[0] && input != inputs[1])
        return gn_invalid("the input is %s, but must be %s or %s%s", gpunn_type_name(input),
                          gpunn_type_name(inputs[0]), gpunn_type_name(inputs[1]),
                          kind == GN_FFT ? "; gpunn_rfft takes real input" : "");
    gpunn_type wanted = outputs[input == inputs[1]];
    if (output != wanted)
        return gn_invalid("the output is %s, but an input of %s gives %s", gpunn_type_name(output),
                          gpunn_type_name(input), gpunn_type_name(wanted));
    return GPUNN_OK;
}

/* `halved` is -1 for a complex transform. */
static gpunn_status validate_shapes(const gn_problem *problem, gn_fft_kind kind, int halved)
{
    const char *const *names = problem->operation->operand_names;
    int signal_side = gn_fft_signal_side(kind);
    const gpunn_tensor *signal = &problem->operand[signal_side];
    const gpunn_tensor *spectrum = &problem->operand[!signal_side];
    gpunn_tensor wanted = *signal;
    if (halved >= 0 && halved < signal->rank)
        wanted.shape[halved] = signal->shape[halved] / 2 + 1;

    bool fits = spectrum->rank == wanted.rank;
    for (int axis = 0; fits && axis < wanted.rank; axis++)
        fits = spectrum->shape[axis] == wanted.shape[axis];
    if (!fits)
        return gn_invalid("%s has shape %s, but must have %s to match %s's %s%s",
                          names[!signal_side], gn_shape_print(spectrum->shape, spectrum->rank).text,
                          gn_shape_print(wanted.shape, wanted.rank).text, names[signal_side],
                          gn_shape_print(signal->shape, signal->rank).text,
                          halved < 0 ? "" : ": n real values have n / 2 + 1 frequencies");
    if (kind == GN_RFFT && gn_tensor_count(signal) == 0 && gn_tensor_count(spectrum) != 0)
        return gn_invalid("the input has length 0 on axis %d, so it has no frequencies", halved);
    return GPUNN_OK;
}

static gpunn_status validate(const gn_problem *problem)
{
    gn_fft_kind kind = (gn_fft_kind)problem->option[GN_FFT_KIND];
    GN_TRY(gn_fft_check_options(problem));
    GN_TRY(validate_types(problem, kind));
    int last = gn_fft_axis(problem, (int)problem->option[GN_FFT_AXIS_COUNT] - 1);
    int halved = gn_fft_is_real(kind) ? last : -1;
    GN_TRY(validate_shapes(problem, kind, halved));
    return gn_fft_check_in_place(problem, halved);
}

static const gn_method *const methods[] = {
    &gn_fft_by_axes_on_cpu, &gn_fft_fftw, &gn_fft_on_chip, &gn_fft_by_axes, &gn_fft_two_pass,
    &gn_fft_cufft,          NULL};

#define OPERATION(public_name)                                                                     \
    {                                                                                              \
        .name = "fft",                                                                             \
        .call = (public_name),                                                                     \
        .operand_names = {"the output", "the input"},                                              \
        .required = GN_FFT_SIDES,                                                                  \
        .may_be_in_place = 1U << GN_FFT_INPUT,                                                     \
        .validate = validate,                                                                      \
        .methods = methods,                                                                        \
    }

const gn_operation gn_fft_operations[GN_FFT_KINDS] = {
    [GN_FFT] = OPERATION("gpunn_fft"),
    [GN_IFFT] = OPERATION("gpunn_ifft"),
    [GN_RFFT] = OPERATION("gpunn_rfft"),
    [GN_IRFFT] = OPERATION("gpunn_irfft"),
};

gn_request gn_fft_request(gn_fft_kind kind, gpunn_fft_norm norm, int axis_count, const int *axes)
{
    gn_request request = {
        .operation = &gn_fft_operations[kind],
        .option = {[GN_FFT_KIND] = kind, [GN_FFT_NORM] = norm, [GN_FFT_AXIS_COUNT] = axis_count},
        .alpha = {1},
    };
    for (int index = 0; index < GN_MIN(axis_count, GPUNN_FFT_MAX_AXES); index++)
        request.option[GN_FFT_AXES + index] = axes ? axes[index] : (int64_t)index - axis_count;
    return request;
}

static gpunn_status transform(gpunn_context *context, gn_fft_kind kind,
                              const gpunn_fft_params *given, const gpunn_tensor *input,
                              const gpunn_tensor *output)
{
    gpunn_fft_params params = GPUNN_FFT_INIT;
    gpunn_status status =
        gn_params_read(given, sizeof params, "GPUNN_FFT_INIT", &params, sizeof params);
    if (status == GPUNN_OK)
        status = gn_fft_check_axis_count(params.axis_count);
    if (status != GPUNN_OK)
        return gn_finish(gn_fft_operations[kind].call, status);

    gn_request request = gn_fft_request(kind, params.norm, params.axis_count, params.axes);
    request.operand[GN_OUTPUT] = output;
    request.operand[GN_FFT_INPUT] = input;
    return gn_call(context, &request);
}

gpunn_status gpunn_fft(gpunn_context *context, const gpunn_fft_params *params,
                       const gpunn_tensor *input, const gpunn_tensor *output)
{
    return transform(context, GN_FFT, params, input, output);
}

gpunn_status gpunn_ifft(gpunn_context *context, const gpunn_fft_params *params,
                        const gpunn_tensor *input, const gpunn_tensor *output)
{
    return transform(context, GN_IFFT, params, input, output);
}

gpunn_status gpunn_rfft(gpunn_context *context, const gpunn_fft_params *params,
                        const gpunn_tensor *input, const gpunn_tensor *output)
{
    return transform(context, GN_RFFT, params, input, output);
}

gpunn_status gpunn_irfft(gpunn_context *context, const gpunn_fft_params *params,
                         const gpunn_tensor *input, const gpunn_tensor *output)
{
    return transform(context, GN_IRFFT, params, input, output);
}
