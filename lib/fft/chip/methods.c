/* The on-chip method of each operation: its problem as a job. */
#include "fft/methods.h"
#include "fft/chip/chip.h"
#include "fft/fftconv.h"
#include "fft/stft.h"

#include <stdio.h>

static gn_chip_job transform_job(const gn_problem *problem, const char *file, bool backward)
{
    gn_fft_layout layout;
    gn_fft_lay_out(problem, &layout);
    const gpunn_tensor *signal = &layout.side[gn_fft_signal_side(layout.kind)];
    gn_chip_job job = {
        .file = file,
        .flow = backward ? GN_CHIP_BACKWARD : GN_CHIP_FORWARD,
        .is_real = !gn_type_is_complex(signal->type),
        .axes = signal->rank - layout.batch_rank,
        .operand = {layout.side[GN_OUTPUT], layout.side[GN_FFT_INPUT]},
        .batch_rank = layout.batch_rank,
        .alignment = problem->alignment,
    };
    for (int axis = 0; axis < job.axes; axis++)
        job.length[axis] = gn_fft_length(signal, axis);
    snprintf(job.macros, sizeof job.macros, "INVERSE_FFT=%d", backward);
    return job;
}

static gpunn_status plan_fft(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    bool inverse = gn_fft_is_inverse((gn_fft_kind)problem->option[GN_FFT_KIND]);
    gn_chip_job job = transform_job(problem, "fft/chip/fft.cu", inverse);
    job.scale = gn_fft_scale(problem);
    return gn_chip_plan(context, &job, plan);
}

static gpunn_status plan_dct(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    if (problem->option[GN_FFT_AXIS_COUNT] > 1)
        return gn_decline("it transforms one axis");
    gn_dct_axis axis = gn_dct_describe(problem);
    gn_chip_job job = transform_job(problem, "fft/chip/dct.cu", axis.backward);
    job.dct = &axis;
    return gn_chip_plan(context, &job, plan);
}

/* A job on the frames of the input. The output has `own` axes after its batch axes, and the stride
 * between its frames is left for the caller. */
static gn_chip_job frames_job(const gn_problem *problem, const char *file, fft_frames frames,
                              int own)
{
    gpunn_tensor batch = problem->operand[GN_OUTPUT];
    batch.rank -= own;
    int input_own = problem->operation == &gn_istft_operation ? 2 : 1;
    gn_chip_job job = {
        .file = file,
        .axes = 1,
        .length = {frames.length},
        .operand = {problem->operand[GN_OUTPUT]},
        .batch_rank = batch.rank,
        .inner = {.length = gn_divider_of(frames.count)},
        .frames = frames,
        .scale = 1,
        .alignment = problem->alignment,
    };
    for (int index = GN_FFT_INPUT; index < FFT_OPERANDS; index++)
        if (gn_problem_has(problem, index))
            job.operand[index] = gn_fft_spread(&problem->operand[index],
                                               index == GN_FFT_INPUT ? input_own : 1, &batch);
    snprintf(job.macros, sizeof job.macros, "COMPLEX_INPUT=%d EDGE=%d",
             gn_type_is_complex(problem->operand[GN_FFT_INPUT].type), frames.edge);
    return job;
}

static gpunn_status plan_stft(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    const gpunn_tensor *output = &problem->operand[GN_OUTPUT];
    gn_chip_job job = frames_job(problem, "fft/chip/stft.cu", gn_stft_frames(problem), 2);
    job.is_real = !gn_type_is_complex(problem->operand[GN_FFT_INPUT].type);
    job.inner.stride[FFT_OUTPUT] = output->strides[job.batch_rank];
    job.scale = gn_fft_norm_scale((gpunn_fft_norm)problem->option[GN_STFT_NORM], false,
                                  (double)job.frames.length);
    gn_append(job.macros, sizeof job.macros, " READS=%lld WINDOW=1 POWER=%d",
              (long long)job.frames.width, !gn_type_is_complex(output->type));
    return gn_chip_plan(context, &job, plan);
}

static gpunn_status plan_istft(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    const int64_t longest = 1 << 16;
    fft_frames frames = gn_stft_frames(problem);
    if (frames.count == 0 || frames.hop > longest || frames.width > longest ||
        frames.samples / frames.hop > INT32_MAX / 2)
        return gn_decline(
            "it takes from 1 to 2^30 frames, with a hop and a window of at most 2^16");
    const gpunn_tensor *input = &problem->operand[GN_FFT_INPUT];
    gn_chip_job job = frames_job(problem, "fft/chip/istft.cu", frames, 1);
    job.flow = GN_CHIP_BACKWARD;
    job.adds_frames = true;
    job.is_real = !gn_type_is_complex(problem->operand[GN_OUTPUT].type);
    job.inner.stride[FFT_INPUT] = input->strides[job.batch_rank];
    job.scale = gn_fft_norm_scale((gpunn_fft_norm)problem->option[GN_STFT_NORM], true,
                                  (double)frames.length);
    snprintf(job.macros, sizeof job.macros, "FRAME=%d HOP=%d", (int)frames.width, (int)frames.hop);
    return gn_chip_plan(context, &job, plan);
}

/* A kernel is specialised on whether the second half of a transform is unused. */
static long long half_or_all(int64_t used, int64_t length)
{
    return used <= length / 2 ? length / 2 : length;
}

static gpunn_status plan_spectrum(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    if (problem->option[GN_SPECTRUM_AXIS_COUNT] > 1)
        return gn_decline("it transforms one axis");
    int64_t taps = gn_fft_length(&problem->operand[GN_FFT_INPUT], 0);
    fft_frames one = {
        .samples = taps, .count = 1, .width = taps, .length = problem->option[GN_SPECTRUM_LENGTH]};
    gn_chip_job job = frames_job(problem, "fft/chip/stft.cu", one, 1);
    job.is_real = problem->option[GN_SPECTRUM_IS_HALVED];
    gn_append(job.macros, sizeof job.macros, " READS=%lld WINDOW=0 POWER=0",
              half_or_all(taps, one.length));
    return gn_chip_plan(context, &job, plan);
}

static gpunn_status plan_filter(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_chip_job job =
        frames_job(problem, "fft/chip/fftconv.cu", gn_fftconv_segments(problem, 0), 1);
    job.flow = GN_CHIP_CONVOLVE;
    job.is_real = !gn_type_is_complex(problem->operand[GN_OUTPUT].type);
    const fft_frames *cut = &job.frames;
    int64_t reads = cut->edge == EDGE_WRAP ? cut->length : cut->samples - cut->begin;
    gn_append(job.macros, sizeof job.macros, " READS=%lld WRITES=%lld CORRELATES=%d",
              half_or_all(reads, cut->length), half_or_all(cut->skip + cut->hop, cut->length),
              (int)problem->option[GN_FFTCONV_CORRELATE]);
    return gn_chip_plan(context, &job, plan);
}

const gn_method gn_fft_on_chip = {GN_CHIP_FIELDS(plan_fft), .experimental = true,
                                  .preferred = gn_fft_prefers_chip};
const gn_method gn_dct_on_chip = {GN_CHIP_FIELDS(plan_dct), .preferred = gn_fused_repays};
const gn_method gn_stft_on_chip = {GN_CHIP_FIELDS(plan_stft), .preferred = gn_fused_repays};
const gn_method gn_istft_on_chip = {GN_CHIP_FIELDS(plan_istft), .preferred = gn_fused_repays};
const gn_method gn_spectrum_on_chip = {GN_CHIP_FIELDS(plan_spectrum), .preferred = gn_fused_repays};
static const gn_method filter_on_chip = {GN_CHIP_FIELDS(plan_filter)};

/* Taps are transformed first, by a kernel of their own. */
static gpunn_status plan_fftconv(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    if (problem->option[GN_FFTCONV_AXIS_COUNT] > 1)
        return gn_decline("it filters one axis");
    gn_sequence sequence = {.context = context, .problem = problem, .plan = plan};
    return gn_fftconv_add_steps(&sequence, &gn_spectrum_on_chip, &filter_on_chip, plan->variant);
}

const gn_method gn_fftconv_on_chip = {
    GN_SEQUENCE_FIELDS("on-chip", GN_CUDA, plan_fftconv),
    .library = GN_LIBRARY_NVRTC,
    .preferred = gn_fused_repays,
};
