/* The public short-time Fourier transforms: their rules and their methods. */
#include "fft/stft.h"

#include "fft/methods.h"

/* Far above any real size, and low enough that sums of a few positions cannot overflow. */
static const int64_t most_samples = INT64_MAX / 8;

static int64_t count_frames(int64_t samples, int64_t width, int64_t hop)
{
    return samples < width ? 0 : (samples - width) / hop + 1;
}

fft_frames gn_stft_frames(const gn_problem *problem)
{
    bool inverse = problem->operation == &gn_istft_operation;
    fft_frames frames = {
        .samples = gn_fft_length(&problem->operand[inverse ? GN_OUTPUT : GN_FFT_INPUT], 0),
        .begin = problem->option[GN_STFT_BEGIN],
        .hop = problem->option[GN_STFT_HOP],
        .width = problem->operand[GN_FFT_FILTER].shape[0],
        .length = problem->option[GN_STFT_LENGTH],
        .edge = problem->option[GN_STFT_CENTER] == GPUNN_CENTER_REFLECT ? EDGE_REFLECT : EDGE_ZEROS,
    };
    int64_t after = -frames.begin;
    if (gn_problem_has(problem, GN_FFT_HISTORY)) {
        frames.edge = EDGE_HISTORY;
        after = 0;
    }
    frames.count =
        inverse ? gn_fft_length(&problem->operand[GN_FFT_INPUT], 1)
                : count_frames(frames.samples - frames.begin + after, frames.width, frames.hop);
    return frames;
}

static gpunn_status check_count(int64_t value, const char *name)
{
    if (value < 0 || value > most_samples)
        return gn_invalid("%s is %lld, but must be from 0 to %lld", name, (long long)value,
                          (long long)most_samples);
    return GPUNN_OK;
}

/* Fills in a request's options, and its window and history. */
static gpunn_status read_params(const gpunn_stft_params *given, const gpunn_tensor *window,
                                gn_request *request)
{
    gpunn_stft_params params = GPUNN_STFT_INIT;
    GN_TRY(gn_params_read(given, sizeof params, "GPUNN_STFT_INIT", &params, sizeof params));
    if (!window)
        return gn_invalid("the window is NULL");
    if (window->rank != 1 || window->shape[0] < 1 || window->shape[0] > most_samples) {
        GN_TRY(gn_tensor_check(window, "the window"));
        return gn_invalid("the window has shape %s, but must be a vector that is not empty",
                          gn_shape_print(window->shape, window->rank).text);
    }
    GN_TRY(check_count(params.hop, "hop"));
    GN_TRY(check_count(params.fft_length, "fft_length"));
    GN_TRY(check_count(params.position, "position"));
    if (params.position != 0 && !params.history)
        return gn_invalid("position is %lld, but only a stream has one, and history is NULL",
                          (long long)params.position);

    int64_t width = window->shape[0];
    int64_t hop = params.hop ? params.hop : gn_ceil_div(width, 2);
    int64_t seen = params.position + (params.center == GPUNN_CENTER_NONE ? 0 : width / 2);
    request->option[GN_STFT_HOP] = hop;
    request->option[GN_STFT_NORM] = params.norm;
    request->option[GN_STFT_LENGTH] = params.fft_length ? params.fft_length : width;
    request->option[GN_STFT_CENTER] = params.center;
    request->option[GN_STFT_BEGIN] = count_frames(seen, width, hop) * hop - seen;
    request->operand[GN_FFT_FILTER] = window;
    request->operand[GN_FFT_HISTORY] = params.history;
    return GPUNN_OK;
}

/* Checks all but the spectra, and describes those. */
static gpunn_status describe_spectra(const gn_problem *problem, int side, gpunn_tensor *spectra)
{
    const gpunn_tensor *signal = &problem->operand[side];
    const gpunn_tensor *window = &problem->operand[GN_FFT_FILTER];
    const char *name = problem->operation->operand_names[side];
    int64_t center = problem->option[GN_STFT_CENTER];
    GN_TRY(gn_fft_check_norm(problem->option[GN_STFT_NORM]));
    if (center < GPUNN_CENTER_NONE || center > GPUNN_CENTER_REFLECT)
        return gn_invalid("center is %lld, which is no gpunn_stft_center", (long long)center);
    GN_TRY(gn_fft_check_type(signal, name));
    if (signal->rank < 1 || signal->rank >= GPUNN_MAX_RANK)
        return gn_invalid("%s has rank %d, but must have 1 to %d", name, signal->rank,
                          GPUNN_MAX_RANK - 1);
    if (window->type != gn_fft_type(signal->type, false))
        return gn_invalid(
            "the window is %s, but must be %s since %s is %s", gpunn_type_name(window->type),
            gpunn_type_name(gn_fft_type(signal->type, false)), name, gpunn_type_name(signal->type));
    fft_frames frames = gn_stft_frames(problem);
    if (frames.length < frames.width)
        return gn_invalid("fft_length is %lld, which is less than the window's length of %lld",
                          (long long)frames.length, (long long)frames.width);

    *spectra = *signal;
    spectra->type = gn_fft_type(signal->type, true);
    spectra->shape[spectra->rank - 1] = frames.count;
    spectra->shape[spectra->rank++] =
        gn_type_is_complex(signal->type) ? frames.length : frames.length / 2 + 1;
    return GPUNN_OK;
}

static gpunn_status describe_output(const gn_problem *problem, gpunn_tensor *output)
{
    GN_TRY(describe_spectra(problem, GN_FFT_INPUT, output));
    fft_frames frames = gn_stft_frames(problem);
    if (frames.edge == EDGE_HISTORY && problem->option[GN_STFT_CENTER] == GPUNN_CENTER_REFLECT)
        return gn_invalid("center is GPUNN_CENTER_REFLECT, which a stream cannot have");
    if (frames.edge == EDGE_REFLECT && frames.samples <= frames.width / 2)
        return gn_invalid("the input has %lld samples, but reflecting it needs more than half the "
                          "window's %lld",
                          (long long)frames.samples, (long long)frames.width);
    return gn_history_check(problem, frames.width - 1);
}

static gpunn_status validate(const gn_problem *problem)
{
    const gpunn_tensor *output = &problem->operand[GN_OUTPUT];
    gpunn_tensor wanted;
    GN_TRY(describe_output(problem, &wanted));
    wanted.type = gn_fft_type(wanted.type, gn_type_is_complex(output->type));
    return gn_fft_check_like(output, &wanted, "the output");
}

static gpunn_status validate_inverse(const gn_problem *problem)
{
    const gpunn_tensor *input = &problem->operand[GN_FFT_INPUT];
    if (gn_problem_has(problem, GN_FFT_HISTORY))
        return gn_invalid("history is set, but the inverse takes none");
    if (input->rank < 2)
        return gn_invalid("the input has rank %d, but needs axes for frames and bins", input->rank);
    gpunn_tensor wanted;
    GN_TRY(describe_spectra(problem, GN_OUTPUT, &wanted));
    return gn_fft_check_like(input, &wanted, "the input");
}

static const gn_method *const methods[] = {&gn_stft_on_chip, GN_COMPOSED_ROWS(gn_stft_composed),
                                           NULL};
static const gn_method *const inverse_methods[] = {&gn_istft_on_chip,
                                                   GN_COMPOSED_ROWS(gn_istft_composed), NULL};

const gn_operation gn_stft_operation = {
    .name = "stft",
    .call = "gpunn_stft",
    .operand_names = {"the output", "the input", "the window", "the history"},
    .required = GN_FFT_HISTORY,
    .validate = validate,
    .methods = methods,
};

const gn_operation gn_istft_operation = {
    .name = "istft",
    .call = "gpunn_istft",
    .operand_names = {"the output", "the input", "the window", "the history"},
    .required = GN_FFT_HISTORY,
    .validate = validate_inverse,
    .methods = inverse_methods,
};

static gpunn_status transform(gpunn_context *context, const gn_operation *operation,
                              const gpunn_stft_params *params, const gpunn_tensor *input,
                              const gpunn_tensor *window, const gpunn_tensor *output)
{
    gn_request request = {.operation = operation, .operand = {output, input}, .alpha = {1}};
    GN_TRY(gn_finish(operation->call, read_params(params, window, &request)));
    return gn_history_call(context, &request);
}

gpunn_status gpunn_stft(gpunn_context *context, const gpunn_stft_params *params,
                        const gpunn_tensor *input, const gpunn_tensor *window,
                        const gpunn_tensor *output)
{
    return transform(context, &gn_stft_operation, params, input, window, output);
}

gpunn_status gpunn_istft(gpunn_context *context, const gpunn_stft_params *params,
                         const gpunn_tensor *input, const gpunn_tensor *window,
                         const gpunn_tensor *output)
{
    return transform(context, &gn_istft_operation, params, input, window, output);
}

gpunn_status gpunn_stft_output(const gpunn_stft_params *params, const gpunn_tensor *input,
                               const gpunn_tensor *window, gpunn_tensor *output)
{
    gn_request request = {.operation = &gn_stft_operation, .operand = {[GN_FFT_INPUT] = input}};
    GN_TRY(gn_finish(__func__, read_params(params, window, &request)));
    return gn_finish(__func__, gn_fft_describe(request, describe_output, output));
}
