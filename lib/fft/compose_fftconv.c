/* Convolution, composed of Fourier transforms and stages. */
#include "fft/fftconv.h"
#include "fft/methods.h"
#include "fft/stage.h"

gpunn_status gn_fftconv_add_steps(const gn_sequence *sequence, const gn_method *transform,
                                  const gn_method *filter, int variant)
{
    const gn_problem *problem = sequence->problem;
    gn_view output = gn_view_operand(problem, GN_OUTPUT);
    gn_view input = gn_view_operand(problem, GN_FFT_INPUT);
    gn_view spectrum = gn_view_operand(problem, GN_FFT_FILTER);
    gn_view history = gn_view_operand(problem, GN_FFT_HISTORY);
    gn_request request = gn_sequence_same_request(problem);
    if (!problem->option[GN_FFTCONV_HAS_SPECTRUM]) {
        gn_view taps = spectrum;
        gpunn_tensor layout = gn_fftconv_spectrum_layout(problem);
        spectrum = gn_sequence_scratch(sequence, layout.type, &layout);
        GN_TRY(gn_sequence_add(sequence, transform, gn_fftconv_spectrum_request(problem),
                               (const gn_view *[GN_MAX_OPERANDS]){&spectrum, &taps}, 1));
        request.option[GN_FFTCONV_HAS_SPECTRUM] = true;
        for (int axis = 0; axis < problem->option[GN_FFTCONV_AXIS_COUNT]; axis++)
            request.option[GN_FFTCONV_TAPS + axis] = gn_fftconv_taps(problem, axis);
    }
    const gn_view *views[GN_MAX_OPERANDS] = {&output, &input, &spectrum,
                                             history.tensor.type ? &history : NULL};
    return gn_sequence_add_main(sequence, filter, variant, request, views);
}

/* Appends the transform of `from`, copied among the zeros of `padded` at `starts`, which are
 * listed from the last axis back. */
static gpunn_status add_padded_transform(const gn_sequence *sequence, int axis_count, gn_view from,
                                         gn_view padded, const int64_t *starts, gn_view spectrum)
{
    gn_view part = padded;
    for (int axis = 0; axis < axis_count; axis++)
        part = gn_view_slice(part, part.tensor.rank - 1 - axis, starts[axis],
                             gn_fft_length(&from.tensor, axis), 1);
    if (gn_tensor_count(&part.tensor) < gn_tensor_count(&padded.tensor))
        GN_TRY(gn_sequence_copy(sequence, NULL, padded));
    GN_TRY(gn_sequence_copy(sequence, &from, part));
    return gn_sequence_transform(sequence, false, GPUNN_NORM_BACKWARD, axis_count, padded,
                                 spectrum);
}

static gpunn_status plan_spectrum(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_sequence sequence = gn_composed_begin(context, problem, plan);
    int count = (int)problem->option[GN_SPECTRUM_AXIS_COUNT];
    gn_view spectrum = gn_view_operand(problem, GN_OUTPUT);
    gpunn_tensor shape = spectrum.tensor;
    bool divided = false;
    GN_TRY(gn_sequence_divide(&sequence, gn_fft_bytes(&shape), (1U << (shape.rank - count)) - 1,
                              (const int[GN_MAX_OPERANDS]){count, count}, &divided));
    if (divided)
        return GPUNN_OK;
    shape.shape[shape.rank - 1] = problem->option[GN_SPECTRUM_LENGTH];
    gpunn_type type = gn_fft_type(shape.type, !problem->option[GN_SPECTRUM_IS_HALVED]);
    return add_padded_transform(&sequence, count, gn_view_operand(problem, GN_FFT_INPUT),
                                gn_sequence_scratch(&sequence, type, &shape),
                                (const int64_t[GPUNN_FFT_MAX_AXES]){0}, spectrum);
}

/* Multiplies the spectra by the filter's and transforms them back. */
static gpunn_status add_filtering(const gn_sequence *sequence, gn_view spectra, gn_view filter,
                                  gn_view signal)
{
    const int64_t *option = sequence->problem->option;
    gn_stage multiply = {.kind = STAGE_MULTIPLY, .conjugates = option[GN_FFTCONV_CORRELATE]};
    GN_TRY(gn_stage_add(sequence, multiply, spectra, &filter, NULL, spectra));
    return gn_sequence_transform(sequence, true, GPUNN_NORM_BACKWARD,
                                 (int)option[GN_FFTCONV_AXIS_COUNT], spectra, signal);
}

static gpunn_status add_segments(const gn_sequence *sequence, gn_view signal, gn_view spectra)
{
    const gn_problem *problem = sequence->problem;
    gn_stage cut = {.kind = STAGE_FRAME, .frames = gn_fftconv_segments(problem, 0)};
    gn_stage join = {.kind = STAGE_JOIN, .frames = cut.frames};
    gn_view history = gn_view_operand(problem, GN_FFT_HISTORY);
    GN_TRY(gn_stage_add(sequence, cut, gn_view_operand(problem, GN_FFT_INPUT), NULL,
                        cut.frames.edge == EDGE_HISTORY ? &history : NULL, signal));
    GN_TRY(gn_sequence_transform(sequence, false, GPUNN_NORM_BACKWARD, 1, signal, spectra));

    /* Every segment takes the same filter. */
    gn_view filter = gn_view_operand(problem, GN_FFT_FILTER);
    filter.tensor.shape[filter.tensor.rank++] = 1;
    filter.tensor = gpunn_tensor_transpose(filter.tensor, -1, -2);
    GN_TRY(add_filtering(sequence, spectra, filter, signal));
    return gn_stage_add(sequence, join, signal, NULL, NULL, gn_view_operand(problem, GN_OUTPUT));
}

static gpunn_status add_whole(const gn_sequence *sequence, gn_view signal, gn_view spectra)
{
    const gn_problem *problem = sequence->problem;
    int count = (int)problem->option[GN_FFTCONV_AXIS_COUNT];
    int64_t starts[GPUNN_FFT_MAX_AXES] = {0};
    gn_view kept = signal;
    for (int axis = 0; axis < count; axis++) {
        fft_frames whole = gn_fftconv_segments(problem, axis);
        starts[axis] = -whole.begin;
        kept = gn_view_slice(kept, kept.tensor.rank - 1 - axis, whole.skip,
                             gn_fftconv_outputs(problem, axis), 1);
    }
    GN_TRY(add_padded_transform(sequence, count, gn_view_operand(problem, GN_FFT_INPUT), signal,
                                starts, spectra));
    GN_TRY(add_filtering(sequence, spectra, gn_view_operand(problem, GN_FFT_FILTER), signal));
    return gn_sequence_copy(sequence, &kept, gn_view_operand(problem, GN_OUTPUT));
}

static gpunn_status plan_fftconv(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_sequence sequence = gn_composed_begin(context, problem, plan);
    if (!problem->option[GN_FFTCONV_HAS_SPECTRUM])
        return gn_fftconv_add_steps(
            &sequence, &gn_spectrum_composed[plan->method - gn_fftconv_composed], plan->method, 0);

    int count = (int)problem->option[GN_FFTCONV_AXIS_COUNT];
    gpunn_tensor padded = problem->operand[GN_OUTPUT];
    unsigned batch_axes = (1U << (padded.rank - count)) - 1;
    if (count == 1)
        padded.shape[padded.rank++ - 1] = gn_fftconv_segments(problem, 0).count;
    for (int axis = 0; axis < count; axis++)
        padded.shape[padded.rank - 1 - axis] = gn_fftconv_length(problem, axis);
    bool divided = false;
    GN_TRY(gn_sequence_divide(&sequence, 2 * gn_fft_bytes(&padded), batch_axes,
                              (const int[GN_MAX_OPERANDS]){count, count, count, 1}, &divided));
    if (divided)
        return GPUNN_OK;

    gn_view signal = gn_sequence_scratch(&sequence, padded.type, &padded);
    padded.shape[padded.rank - 1] = gn_fft_length(&problem->operand[GN_FFT_FILTER], 0);
    gn_view spectra = gn_sequence_scratch(&sequence, gn_fft_type(padded.type, true), &padded);
    return count == 1 ? add_segments(&sequence, signal, spectra)
                      : add_whole(&sequence, signal, spectra);
}

const gn_method gn_spectrum_composed[GN_COMPOSED_METHODS] = GN_COMPOSED(plan_spectrum);
const gn_method gn_fftconv_composed[GN_COMPOSED_METHODS] = GN_COMPOSED(plan_fftconv);
