/* The public Fourier transforms: their rules and their methods. */
#include "fft/fft.h"

static gpunn_status check_axis_count(int64_t count)
{
    if (count < 1 || count > GPUNN_FFT_MAX_AXES)
        return gn_invalid("axis_count is %lld, but a transform has 1 to %d axes", (long long)count,
                          GPUNN_FFT_MAX_AXES);
    return GPUNN_OK;
}

static gpunn_status validate_options(const gn_problem *problem)
{
    int64_t norm = problem->option[GN_FFT_NORM];
    if (norm < GPUNN_NORM_BACKWARD || norm > GPUNN_NORM_FORWARD)
        return gn_invalid("norm is %lld, which is no gpunn_fft_norm", (long long)norm);

    int rank = problem->operand[GN_FFT_INPUT].rank;
    int64_t count = problem->option[GN_FFT_AXIS_COUNT];
    GN_TRY(check_axis_count(count));
    if (count > rank)
        return gn_invalid("axis_count is %d, but the input has rank %d", (int)count, rank);
    for (int index = 0; index < count; index++) {
        int64_t axis = problem->option[GN_FFT_AXES + index];
        if (axis < -rank || axis >= rank)
            return gn_invalid("axes[%d] is %lld, but the input has rank %d", index, (long long)axis,
                              rank);
        for (int other = 0; other < index; other++)
            if (gn_fft_axis(problem, other) == gn_fft_axis(problem, index))
                return gn_invalid("axes names axis %d twice", gn_fft_axis(problem, index));
    }
    return GPUNN_OK;
}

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

static gpunn_status validate_in_place(const gn_problem *problem, gn_fft_kind kind, int halved)
{
    const gpunn_tensor *input = &problem->operand[GN_FFT_INPUT];
    const gpunn_tensor *output = &problem->operand[GN_OUTPUT];
    const gpunn_tensor *signal = &problem->operand[gn_fft_signal_side(kind)];
    const gpunn_tensor *spectrum = signal == input ? output : input;
    bool fits = !gn_tensor_overlaps_itself(spectrum);
    for (int axis = 0; axis < signal->rank; axis++) {
        if (signal->shape[axis] == 1)
            continue;
        if (axis == halved)
            fits &= signal->strides[axis] == 1 && spectrum->strides[axis] == 1;
        else
            fits &= signal->strides[axis] == spectrum->strides[axis] * (halved < 0 ? 1 : 2);
    }
    if (fits)
        return GPUNN_OK;
    return gn_invalid(
        "the output overlaps the input, and their strides are %s and %s; in place, %s",
        gn_shape_print(output->strides, output->rank).text,
        gn_shape_print(input->strides, input->rank).text,
        halved < 0 ? "they must be equal"
                   : "both need 1 on the halved axis, the real tensor's others must be "
                     "twice the complex one's, and rows padded to n / 2 + 1 pairs");
}

static gpunn_status validate(const gn_problem *problem)
{
    gn_fft_kind kind = (gn_fft_kind)problem->option[GN_FFT_KIND];
    GN_TRY(validate_options(problem));
    GN_TRY(validate_types(problem, kind));
    int last = gn_fft_axis(problem, (int)problem->option[GN_FFT_AXIS_COUNT] - 1);
    int halved = gn_fft_is_real(kind) ? last : -1;
    GN_TRY(validate_shapes(problem, kind, halved));
    if (problem->in_place[GN_FFT_INPUT] && gn_tensor_count(&problem->operand[GN_OUTPUT]) != 0)
        return validate_in_place(problem, kind, halved);
    return GPUNN_OK;
}

static const gn_method *const methods[] = {&gn_fft_fftw, &gn_fft_cufft, NULL};

#define OPERATION(public_name)                                                                     \
    {                                                                                              \
        .name = "fft", .call = (public_name), .operand_names = {"the output", "the input"},        \
        .required = GN_FFT_SIDES, .may_be_in_place = 1U << GN_FFT_INPUT, .validate = validate,     \
        .methods = methods,                                                                        \
    }

const gn_operation gn_fft_operations[GN_FFT_KINDS] = {
    [GN_FFT] = OPERATION("gpunn_fft"),
    [GN_IFFT] = OPERATION("gpunn_ifft"),
    [GN_RFFT] = OPERATION("gpunn_rfft"),
    [GN_IRFFT] = OPERATION("gpunn_irfft"),
};

static gpunn_status transform(gpunn_context *context, gn_fft_kind kind,
                              const gpunn_fft_params *given, const gpunn_tensor *input,
                              const gpunn_tensor *output)
{
    gpunn_fft_params params = GPUNN_FFT_INIT;
    gpunn_status status =
        gn_params_read(given, sizeof params, "GPUNN_FFT_INIT", &params, sizeof params);
    if (status == GPUNN_OK)
        status = check_axis_count(params.axis_count);
    if (status != GPUNN_OK)
        return gn_finish(gn_fft_operations[kind].call, status);

    gn_request request = {
        .operation = &gn_fft_operations[kind],
        .operand = {[GN_OUTPUT] = output, [GN_FFT_INPUT] = input},
        .option = {[GN_FFT_KIND] = kind,
                   [GN_FFT_NORM] = params.norm,
                   [GN_FFT_AXIS_COUNT] = params.axis_count},
        .alpha = {1},
    };
    for (int index = 0; index < params.axis_count; index++)
        request.option[GN_FFT_AXES + index] =
            params.axes ? params.axes[index] : index - params.axis_count;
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
