/* The cosine transform and the spectrogram, composed of Fourier transforms and stages. */
#include "fft/methods.h"
#include "fft/stage.h"
#include "fft/stft.h"

#include <string.h>

gn_sequence gn_composed_begin(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    bool names_cufft = strcmp(plan->method->name, gn_fft_cufft.name) == 0;
    return (gn_sequence){context, problem, plan, names_cufft ? &gn_fft_cufft : NULL, 0};
}

/* One transform for each axis: the first from the input, and the others in place. */
static gpunn_status add_dct_axes(const gn_sequence *sequence)
{
    const gn_problem *problem = sequence->problem;
    gn_view output = gn_view_operand(problem, GN_OUTPUT);
    gn_view input = gn_view_operand(problem, GN_FFT_INPUT);
    for (int index = 0; index < problem->option[GN_FFT_AXIS_COUNT]; index++) {
        gn_request request = gn_sequence_same_request(problem);
        request.option[GN_FFT_AXIS_COUNT] = 1;
        request.option[GN_FFT_AXES] = gn_fft_axis(problem, index);
        GN_TRY(gn_sequence_add(
            sequence, sequence->transforms ? sequence->plan->method : NULL, request,
            (const gn_view *[GN_MAX_OPERANDS]){&output, index ? &output : &input}, 1));
    }
    return GPUNN_OK;
}

static gpunn_status plan_dct(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_sequence sequence = gn_composed_begin(context, problem, plan);
    if (problem->option[GN_FFT_AXIS_COUNT] > 1)
        return add_dct_axes(&sequence);
    int axis = gn_fft_axis(problem, 0);
    gn_view output = gn_view_operand(problem, GN_OUTPUT);
    gn_view input = gn_view_operand(problem, GN_FFT_INPUT);
    bool divided = false;
    GN_TRY(gn_sequence_divide(&sequence, 2 * gn_fft_bytes(&output.tensor), ~(1U << axis),
                              (const int[GN_MAX_OPERANDS]){0}, &divided));
    if (divided)
        return GPUNN_OK;

    output.tensor = gpunn_tensor_transpose(output.tensor, axis, -1);
    input.tensor = gpunn_tensor_transpose(input.tensor, axis, -1);
    gn_stage permute = {.kind = STAGE_PERMUTE, .dct = gn_dct_describe(problem)};
    gn_stage rotate = {.kind = STAGE_ROTATE, .dct = permute.dct};
    gpunn_tensor halved = output.tensor;
    halved.shape[halved.rank - 1] = permute.dct.length / 2 + 1;
    gn_view signal = gn_sequence_scratch(&sequence, output.tensor.type, &output.tensor);
    gn_view spectrum = gn_sequence_scratch(&sequence, gn_fft_type(halved.type, true), &halved);
    if (permute.dct.backward) {
        GN_TRY(gn_stage_add(&sequence, rotate, input, NULL, NULL, spectrum));
        GN_TRY(gn_sequence_transform(&sequence, true, GPUNN_NORM_FORWARD, 1, spectrum, signal));
        return gn_stage_add(&sequence, permute, signal, NULL, NULL, output);
    }
    GN_TRY(gn_stage_add(&sequence, permute, input, NULL, NULL, signal));
    GN_TRY(gn_sequence_transform(&sequence, false, GPUNN_NORM_BACKWARD, 1, signal, spectrum));
    return gn_stage_add(&sequence, rotate, spectrum, NULL, NULL, output);
}

static gpunn_status add_frames(const gn_sequence *sequence, fft_frames frames)
{
    const gn_problem *problem = sequence->problem;
    gn_view output = gn_view_operand(problem, GN_OUTPUT);
    gn_view input = gn_view_operand(problem, GN_FFT_INPUT);
    gn_view window = gn_view_operand(problem, GN_FFT_FILTER);
    gn_view history = gn_view_operand(problem, GN_FFT_HISTORY);
    gpunn_fft_norm norm = (gpunn_fft_norm)problem->option[GN_STFT_NORM];
    gpunn_tensor padded = output.tensor;
    padded.shape[padded.rank - 1] = frames.length;
    gn_view framed = gn_sequence_scratch(sequence, input.tensor.type, &padded);
    GN_TRY(gn_stage_add(sequence, (gn_stage){.kind = STAGE_FRAME, .frames = frames}, input, &window,
                        frames.edge == EDGE_HISTORY ? &history : NULL, framed));
    if (gn_type_is_complex(output.tensor.type))
        return gn_sequence_transform(sequence, false, norm, 1, framed, output);

    gn_view spectra = gn_sequence_scratch(sequence, gn_fft_type(padded.type, true), &output.tensor);
    GN_TRY(gn_sequence_transform(sequence, false, norm, 1, framed, spectra));
    return gn_stage_add(sequence, (gn_stage){.kind = STAGE_MULTIPLY, .conjugates = true}, spectra,
                        &spectra, NULL, output);
}

static gpunn_status plan_stft(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_sequence sequence = gn_composed_begin(context, problem, plan);
    const gpunn_tensor *output = &problem->operand[GN_OUTPUT];
    double scratch = gn_fft_bytes(output) * (gn_type_is_complex(output->type) ? 1 : 4);
    bool divided = false;
    GN_TRY(gn_sequence_divide(&sequence, scratch, (1U << (output->rank - 2)) - 1,
                              (const int[GN_MAX_OPERANDS]){2, 1, 1, 1}, &divided));
    return divided ? GPUNN_OK : add_frames(&sequence, gn_stft_frames(problem));
}

static gpunn_status plan_istft(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_sequence sequence = gn_composed_begin(context, problem, plan);
    gn_view output = gn_view_operand(problem, GN_OUTPUT);
    gn_view input = gn_view_operand(problem, GN_FFT_INPUT);
    gn_view window = gn_view_operand(problem, GN_FFT_FILTER);
    bool divided = false;
    GN_TRY(gn_sequence_divide(&sequence, gn_fft_bytes(&input.tensor),
                              (1U << (output.tensor.rank - 1)) - 1,
                              (const int[GN_MAX_OPERANDS]){1, 2, 1}, &divided));
    if (divided)
        return GPUNN_OK;

    gn_stage add = {.kind = STAGE_OVERLAP_ADD, .frames = gn_stft_frames(problem)};
    gpunn_tensor padded = input.tensor;
    padded.shape[padded.rank - 1] = add.frames.length;
    if (add.frames.count == 0)
        return gn_sequence_copy(&sequence, NULL, output);
    gn_view framed = gn_sequence_scratch(&sequence, output.tensor.type, &padded);
    GN_TRY(gn_sequence_transform(&sequence, true, (gpunn_fft_norm)problem->option[GN_STFT_NORM], 1,
                                 input, framed));
    return gn_stage_add(&sequence, add, framed, &window, NULL, output);
}

const gn_method gn_dct_composed[GN_COMPOSED_METHODS] = GN_COMPOSED(plan_dct);
const gn_method gn_stft_composed[GN_COMPOSED_METHODS] = GN_COMPOSED(plan_stft);
const gn_method gn_istft_composed[GN_COMPOSED_METHODS] = GN_COMPOSED(plan_istft);
