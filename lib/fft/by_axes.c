/* A transform of several axes that is too large for shared memory or for the CPU's cache, as one
 * pass for each. */
#include "core/context.h"
#include "fft/methods.h"

static gpunn_status add_axis(const gn_sequence *sequence, gn_fft_kind kind, int index, gn_view from,
                             gn_view to)
{
    const gn_problem *problem = sequence->problem;
    int axis = gn_fft_axis(problem, index);
    gn_request request =
        gn_fft_request(kind, (gpunn_fft_norm)problem->option[GN_FFT_NORM], 1, &axis);
    bool on_cpu = sequence->context->device.kind == GN_CPU;
    return gn_sequence_add(sequence, on_cpu ? &gn_fft_fftw : &gn_fft_on_chip, request,
                           (const gn_view *[GN_MAX_OPERANDS]){&to, &from}, 1);
}

static gpunn_status plan_by_axes(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_sequence sequence = gn_sequence_through_cache(context, problem, plan);
    gn_fft_kind kind = (gn_fft_kind)problem->option[GN_FFT_KIND];
    int last = (int)problem->option[GN_FFT_AXIS_COUNT] - 1;
    if (last == 0)
        return gn_decline("it is for two or three axes");
    gn_view input = gn_view_operand(problem, GN_FFT_INPUT);
    gn_view output = gn_view_operand(problem, GN_OUTPUT);
    unsigned batch_axes = ~0U;
    for (int index = 0; index <= last; index++)
        batch_axes &= ~(1U << gn_fft_axis(problem, index));
    bool divided = false;
    GN_TRY(gn_sequence_divide(&sequence, gn_fft_bytes(&input.tensor), batch_axes,
                              (const int[GN_MAX_OPERANDS]){}, &divided));
    if (divided)
        return GPUNN_OK;

    if (kind != GN_IRFFT) {
        GN_TRY(add_axis(&sequence, kind, last, input, output));
        for (int index = last - 1; index >= 0; index--)
            GN_TRY(add_axis(&sequence, kind == GN_RFFT ? GN_FFT : kind, index, output, output));
        return GPUNN_OK;
    }

    gn_view between = problem->in_place[GN_FFT_INPUT]
                          ? input
                          : gn_sequence_scratch(&sequence, input.tensor.type, &input.tensor);
    for (int index = 0; index < last; index++)
        GN_TRY(add_axis(&sequence, GN_IFFT, index, index ? between : input, between));
    return add_axis(&sequence, kind, last, between, output);
}

const gn_method gn_fft_by_axes = {
    GN_SEQUENCE_FIELDS("by-axes", GN_CUDA, plan_by_axes),
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .preferred = gn_fft_prefers_axes,
};

static bool prefers_axes_on_cpu(const gpunn_context *, const gn_problem *problem)
{
    gn_fft_layout layout;
    gn_fft_lay_out(problem, &layout);
    int axes = layout.side[GN_OUTPUT].rank - layout.batch_rank;
    return axes > 1 && gn_fft_thrashes(&layout, layout.kind == GN_IRFFT ? GN_FFT_INPUT : GN_OUTPUT);
}

const gn_method gn_fft_by_axes_on_cpu = {
    GN_SEQUENCE_FIELDS("by-axes", GN_CPU, plan_by_axes),
    .preferred = prefers_axes_on_cpu,
};
