/* The public convolution through the FFT: its rules and its methods. */
#include "fft/fftconv.h"

#include "fft/methods.h"

/* Far above any real size, and low enough that the search for a length cannot overflow. */
static const int64_t longest = INT64_MAX / 64;

static gpunn_status read_params(const gpunn_fftconv_params *given, const gpunn_tensor *input,
                                const gpunn_tensor *filter, gn_request *request)
{
    gpunn_fftconv_params params = GPUNN_FFTCONV_INIT;
    GN_TRY(gn_params_read(given, sizeof params, "GPUNN_FFTCONV_INIT", &params, sizeof params));
    GN_TRY(gn_fft_check_axis_count(params.axis_count));
    *request = (gn_request){
        .operation = &gn_fftconv_operation,
        .operand = {NULL, input, filter, params.history},
        .option = {[GN_FFTCONV_AXIS_COUNT] = params.axis_count,
                   [GN_FFTCONV_MODE] = params.mode,
                   [GN_FFTCONV_CORRELATE] = params.correlate != 0,
                   [GN_FFTCONV_HAS_SPECTRUM] = params.taps != NULL},
        .alpha = {1},
    };
    for (int axis = 0; params.taps && axis < params.axis_count; axis++)
        request->option[GN_FFTCONV_TAPS + axis] = params.taps[params.axis_count - 1 - axis];
    return GPUNN_OK;
}

static gpunn_status check_operand(const gn_problem *problem, int index)
{
    const gpunn_tensor *tensor = &problem->operand[index];
    const char *name = gn_fftconv_operation.operand_names[index];
    gpunn_type input = problem->operand[GN_FFT_INPUT].type;
    int count = (int)problem->option[GN_FFTCONV_AXIS_COUNT];
    GN_TRY(gn_fft_check_type(tensor, name));
    if (gn_fft_is_wide(tensor->type) != gn_fft_is_wide(input))
        return gn_invalid("%s is %s, but must have the precision of the input, which is %s", name,
                          gpunn_type_name(tensor->type), gpunn_type_name(input));
    if (tensor->rank < count)
        return gn_invalid("axis_count is %d, but %s has rank %d", count, name, tensor->rank);
    if (tensor->rank == GPUNN_MAX_RANK)
        return gn_invalid("%s has rank %d, but may have at most %d", name, tensor->rank,
                          GPUNN_MAX_RANK - 1);
    return GPUNN_OK;
}

static gpunn_status check_lengths(const gn_problem *problem, int axis)
{
    int64_t mode = problem->option[GN_FFTCONV_MODE];
    int64_t samples = gn_fft_length(&problem->operand[GN_FFT_INPUT], axis);
    int64_t taps = gn_fftconv_taps(problem, axis);
    int64_t least = mode != GPUNN_FFTCONV_CAUSAL && mode != GPUNN_FFTCONV_SAME;
    if (taps < 1 || taps > longest)
        return gn_invalid("the filter has %lld taps on axis %d, but must have 1 to %lld",
                          (long long)taps, -1 - axis, (long long)longest);
    if (samples < least || samples > longest)
        return gn_invalid("the input has length %lld on axis %d, but must have %d to %lld",
                          (long long)samples, -1 - axis, (int)least, (long long)longest);
    if (mode == GPUNN_FFTCONV_CIRCULAR && taps > samples)
        return gn_invalid(
            "the filter has %lld taps on axis %d, but a circular convolution takes at "
            "most the input's length of %lld",
            (long long)taps, -1 - axis, (long long)samples);
    return GPUNN_OK;
}

/* Gives `output` the leading axes that the input's and the filter's broadcast to. */
static gpunn_status broadcast(const gn_problem *problem, gpunn_tensor *output)
{
    const gpunn_tensor *input = &problem->operand[GN_FFT_INPUT];
    const gpunn_tensor *filter = &problem->operand[GN_FFT_FILTER];
    output->rank = GN_MAX(input->rank, filter->rank);
    for (int axis = (int)problem->option[GN_FFTCONV_AXIS_COUNT]; axis < output->rank; axis++) {
        int64_t signals = axis < input->rank ? gn_fft_length(input, axis) : 1;
        int64_t filters = axis < filter->rank ? gn_fft_length(filter, axis) : 1;
        if (signals != filters && signals != 1 && filters != 1)
            return gn_invalid("the filter has shape %s, whose leading axes do not broadcast with "
                              "those of the input's %s",
                              gn_shape_print(filter->shape, filter->rank).text,
                              gn_shape_print(input->shape, input->rank).text);
        output->shape[output->rank - 1 - axis] = signals == 1 ? filters : signals;
    }
    return GPUNN_OK;
}

static gpunn_status describe_output(const gn_problem *problem, gpunn_tensor *output)
{
    int64_t mode = problem->option[GN_FFTCONV_MODE];
    int count = (int)problem->option[GN_FFTCONV_AXIS_COUNT];
    if (mode < GPUNN_FFTCONV_FULL || mode > GPUNN_FFTCONV_CIRCULAR)
        return gn_invalid("mode is %lld, which is no gpunn_fftconv_mode", (long long)mode);
    GN_TRY(check_operand(problem, GN_FFT_INPUT));
    GN_TRY(check_operand(problem, GN_FFT_FILTER));
    GN_TRY(broadcast(problem, output));
    for (int axis = 0; axis < count; axis++) {
        GN_TRY(check_lengths(problem, axis));
        output->shape[output->rank - 1 - axis] = gn_fftconv_outputs(problem, axis);
    }
    output->type = problem->operand[GN_FFT_INPUT].type;
    if (!problem->option[GN_FFTCONV_HAS_SPECTRUM] && !gn_type_is_complex(output->type))
        output->type = problem->operand[GN_FFT_FILTER].type;

    if (gn_problem_has(problem, GN_FFT_HISTORY) && (mode != GPUNN_FFTCONV_CAUSAL || count != 1))
        return gn_invalid("history is set, but a stream needs GPUNN_FFTCONV_CAUSAL and one axis");
    return gn_history_check(problem, gn_fftconv_taps(problem, 0) - 1);
}

static gpunn_status check_spectrum(const gn_problem *problem)
{
    const gpunn_tensor *filter = &problem->operand[GN_FFT_FILTER];
    int count = (int)problem->option[GN_FFTCONV_AXIS_COUNT];
    if (!gn_type_is_complex(filter->type))
        return gn_invalid("the filter is %s, but a spectrum is complex; for taps, leave the "
                          "parameter `taps` NULL",
                          gpunn_type_name(filter->type));
    for (int axis = 0; axis < count; axis++) {
        bool fits = gn_fftconv_length(problem, axis) >= gn_fftconv_taps(problem, axis);
        if (fits && count > 1) {
            fft_frames segments = gn_fftconv_segments(problem, axis);
            fits = segments.count <= 1 && segments.edge == EDGE_ZEROS;
        }
        if (!fits)
            return gn_invalid("the spectrum has shape %s, which does not suit %lld taps and this "
                              "input on axis %d; gpunn_fftconv_spectrum_layout gives one that does",
                              gn_shape_print(filter->shape, filter->rank).text,
                              (long long)gn_fftconv_taps(problem, axis), -1 - axis);
    }
    return GPUNN_OK;
}

static gpunn_status validate(const gn_problem *problem)
{
    const gpunn_tensor *output = &problem->operand[GN_OUTPUT];
    bool has_spectrum = problem->option[GN_FFTCONV_HAS_SPECTRUM];
    gpunn_tensor wanted = {0};
    GN_TRY(describe_output(problem, &wanted));
    if (has_spectrum && gn_type_is_complex(output->type))
        wanted.type = gn_fft_type(wanted.type, true);
    GN_TRY(gn_fft_check_like(output, &wanted, "the output"));
    return has_spectrum ? check_spectrum(problem) : GPUNN_OK;
}

/* gpunn_fftconv_spectrum has checked the rest, against the input. */
static gpunn_status validate_spectrum(const gn_problem *problem)
{
    gpunn_tensor wanted = problem->operand[GN_FFT_INPUT];
    const gpunn_tensor *spectrum = &problem->operand[GN_OUTPUT];
    wanted.type = gn_fft_type(wanted.type, true);
    for (int axis = 0; axis < problem->option[GN_SPECTRUM_AXIS_COUNT]; axis++)
        wanted.shape[wanted.rank - 1 - axis] = gn_fft_length(spectrum, axis);
    return gn_fft_check_like(spectrum, &wanted, "the spectrum");
}

static const gn_method *const methods[] = {&gn_fftconv_on_chip,
                                           GN_COMPOSED_ROWS(gn_fftconv_composed), NULL};
static const gn_method *const spectrum_methods[] = {&gn_spectrum_on_chip,
                                                    GN_COMPOSED_ROWS(gn_spectrum_composed), NULL};

const gn_operation gn_fftconv_operation = {
    .name = "fftconv",
    .call = "gpunn_fftconv",
    .operand_names = {"the output", "the input", "the filter", "the history"},
    .required = GN_FFT_HISTORY,
    .validate = validate,
    .methods = methods,
};

const gn_operation gn_fftconv_spectrum_operation = {
    .name = "fftconv-spectrum",
    .call = "gpunn_fftconv_spectrum",
    .operand_names = {"the spectrum", "the filter"},
    .required = GN_FFT_SIDES,
    .validate = validate_spectrum,
    .methods = spectrum_methods,
};

gpunn_status gpunn_fftconv(gpunn_context *context, const gpunn_fftconv_params *params,
                           const gpunn_tensor *input, const gpunn_tensor *filter,
                           const gpunn_tensor *output)
{
    gn_request request;
    GN_TRY(gn_finish(__func__, read_params(params, input, filter, &request)));
    request.operand[GN_OUTPUT] = output;
    return gn_history_call(context, &request);
}

gpunn_status gpunn_fftconv_output(const gpunn_fftconv_params *params, const gpunn_tensor *input,
                                  const gpunn_tensor *filter, gpunn_tensor *output)
{
    gn_request request;
    GN_TRY(gn_finish(__func__, read_params(params, input, filter, &request)));
    return gn_finish(__func__, gn_fft_describe(request, describe_output, output));
}

/* The convolution that these taps will be used in, whatever `params` says of a spectrum. */
static gpunn_status pose(const gpunn_fftconv_params *params, const gpunn_tensor *input,
                         const gpunn_tensor *filter, gn_problem *problem)
{
    gn_request request;
    GN_TRY(read_params(params, input, filter, &request));
    request.option[GN_FFTCONV_HAS_SPECTRUM] = false;
    GN_TRY(gn_fft_pose(request, problem));
    return describe_output(problem, &problem->operand[GN_OUTPUT]);
}

gpunn_status gpunn_fftconv_spectrum_layout(const gpunn_fftconv_params *params,
                                           const gpunn_tensor *input, const gpunn_tensor *filter,
                                           gpunn_tensor *spectrum)
{
    gn_problem problem;
    GN_TRY(gn_finish(__func__, spectrum ? pose(params, input, filter, &problem)
                                        : gn_invalid("the spectrum is NULL")));
    *spectrum = gn_fftconv_spectrum_layout(&problem);
    return gn_finish(__func__, gn_tensor_check(spectrum, "the spectrum"));
}

/* Puts `spectrum` in the place of the problem's taps. */
static gpunn_status use_spectrum(gn_problem *problem, const gpunn_tensor *spectrum)
{
    if (!spectrum)
        return gn_invalid("the spectrum is NULL");
    GN_TRY(gn_tensor_check(spectrum, "the spectrum"));
    gpunn_tensor *filter = &problem->operand[GN_FFT_FILTER];
    if (spectrum->rank != filter->rank || spectrum->type != gn_fft_type(filter->type, true))
        return gn_invalid("the spectrum is %s of rank %d, but must be %s of rank %d",
                          gpunn_type_name(spectrum->type), spectrum->rank,
                          gpunn_type_name(gn_fft_type(filter->type, true)), filter->rank);
    for (int axis = 0; axis < problem->option[GN_FFTCONV_AXIS_COUNT]; axis++)
        problem->option[GN_FFTCONV_TAPS + axis] = gn_fft_length(filter, axis);
    problem->option[GN_FFTCONV_HAS_SPECTRUM] = true;
    *filter = *spectrum;
    return check_spectrum(problem);
}

gpunn_status gpunn_fftconv_spectrum(gpunn_context *context, const gpunn_fftconv_params *params,
                                    const gpunn_tensor *input, const gpunn_tensor *filter,
                                    const gpunn_tensor *spectrum)
{
    gn_problem problem;
    GN_TRY(gn_finish(__func__, pose(params, input, filter, &problem)));
    GN_TRY(gn_finish(__func__, use_spectrum(&problem, spectrum)));
    gn_request request = gn_fftconv_spectrum_request(&problem);
    request.operand[GN_OUTPUT] = spectrum;
    request.operand[GN_FFT_INPUT] = filter;
    return gn_call(context, &request);
}
