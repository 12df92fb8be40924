/* The geometry of a convolution through the FFT: its outputs, its transforms and its segments. */
#include "fft/fftconv.h"

#include <math.h>

enum {
    SHORTEST = 16,
    BYTES_IN_BLOCK = 64 << 10, /* several transforms of this size share a multiprocessor */
    FIXED_LEVELS = 8           /* what a point costs beside its log2(length) butterflies */
};

static int64_t samples_of(const gn_problem *problem, int axis)
{
    return gn_fft_length(&problem->operand[GN_FFT_INPUT], axis);
}

static bool is_circular(const gn_problem *problem)
{
    return problem->option[GN_FFTCONV_MODE] == GPUNN_FFTCONV_CIRCULAR;
}

static bool is_halved(const gn_problem *problem, int axis)
{
    return axis == 0 && !gn_type_is_complex(problem->operand[GN_OUTPUT].type);
}

int64_t gn_fftconv_outputs(const gn_problem *problem, int axis)
{
    int64_t samples = samples_of(problem, axis);
    int64_t taps = gn_fftconv_taps(problem, axis);
    if (problem->option[GN_FFTCONV_MODE] == GPUNN_FFTCONV_FULL)
        return samples + taps - 1;
    if (problem->option[GN_FFTCONV_MODE] == GPUNN_FFTCONV_VALID)
        return GN_MAX(samples, taps) - GN_MIN(samples, taps) + 1;
    return samples;
}

/* The index in the full result of the first output. */
static int64_t first_output(const gn_problem *problem, int axis)
{
    int64_t taps = gn_fftconv_taps(problem, axis);
    if (problem->option[GN_FFTCONV_MODE] == GPUNN_FFTCONV_SAME)
        return (taps - 1) / 2;
    if (problem->option[GN_FFTCONV_MODE] == GPUNN_FFTCONV_VALID)
        return GN_MIN(samples_of(problem, axis), taps) - 1;
    return is_circular(problem) && problem->option[GN_FFTCONV_CORRELATE] ? taps - 1 : 0;
}

static fft_frames cut(const gn_problem *problem, int axis, int64_t length)
{
    int64_t samples = samples_of(problem, axis);
    int64_t outputs = gn_fftconv_outputs(problem, axis);
    int64_t first = first_output(problem, axis);
    int64_t reach = gn_fftconv_taps(problem, axis) - 1;
    bool correlates = problem->option[GN_FFTCONV_CORRELATE];
    fft_frames frames = {
        .samples = samples,
        .begin = first - reach,
        .hop = length - reach,
        .width = length,
        .length = length,
        .skip = correlates ? 0 : reach,
        .edge = gn_problem_has(problem, GN_FFT_HISTORY) && reach > 0 ? EDGE_HISTORY : EDGE_ZEROS,
    };

    /* One transform will do if all that it wraps around is zeros, or is meant to wrap. */
    bool whole =
        frames.edge == EDGE_ZEROS && length >= GN_MAX(samples + reach - first, first + outputs);
    if (is_circular(problem)) {
        whole = length == samples;
        frames.edge = whole ? EDGE_ZEROS : EDGE_WRAP;
    }
    if (whole) {
        frames.hop = outputs;
        frames.begin = correlates ? frames.begin : 0;
        frames.skip = correlates ? 0 : first;
    }
    frames.count = outputs == 0 ? 0 : gn_ceil_div(outputs, frames.hop);
    return frames;
}

static double cost(const gn_problem *problem, int64_t length)
{
    double bytes = (double)length * (double)gpunn_type_size(problem->operand[GN_OUTPUT].type);
    double crowding = 1 + 0.25 * fmin(4, fmax(0, log2(bytes / BYTES_IN_BLOCK)));
    return (double)cut(problem, 0, length).count * (double)length *
           (log2((double)length) + FIXED_LEVELS) * crowding;
}

/* 4, 5 or 6 times a power of two. With so few lengths, there are few kernels to compile. */
static int64_t next_length(int64_t length)
{
    int64_t unit = ((int64_t)1 << (63 - __builtin_clzll((uint64_t)length))) / 4;
    return length == 6 * unit ? 8 * unit : length + unit;
}

static int64_t best_length(const gn_problem *problem, int axis)
{
    int64_t samples = samples_of(problem, axis);
    bool one_axis = problem->option[GN_FFTCONV_AXIS_COUNT] == 1;
    if (is_circular(problem) && !one_axis)
        return samples;

    int64_t best =
        is_circular(problem) && samples > 0 && gn_fft_largest_prime(samples) <= 7 ? samples : 0;
    int64_t length = one_axis ? SHORTEST : 4;
    while (length < gn_fftconv_taps(problem, axis))
        length = next_length(length);
    for (;; length = next_length(length)) {
        /* A spectrum of this length would be taken for one of the input's length. */
        if (is_circular(problem) && is_halved(problem, axis) && length == samples - 1)
            continue;
        if (!one_axis || best == 0 || cost(problem, length) < cost(problem, best))
            best = length;
        if (cut(problem, axis, length).count <= 1)
            return best;
    }
}

int64_t gn_fftconv_length(const gn_problem *problem, int axis)
{
    if (!problem->option[GN_FFTCONV_HAS_SPECTRUM])
        return best_length(problem, axis);
    int64_t bins = gn_fft_length(&problem->operand[GN_FFT_FILTER], axis);
    int64_t samples = samples_of(problem, axis);
    if (!is_halved(problem, axis))
        return bins;
    return is_circular(problem) && bins == samples / 2 + 1 ? samples : 2 * (bins - 1);
}

fft_frames gn_fftconv_segments(const gn_problem *problem, int axis)
{
    return cut(problem, axis, gn_fftconv_length(problem, axis));
}

gpunn_tensor gn_fftconv_spectrum_layout(const gn_problem *problem)
{
    gpunn_tensor filter = problem->operand[GN_FFT_FILTER];
    for (int axis = 0; axis < problem->option[GN_FFTCONV_AXIS_COUNT]; axis++) {
        int64_t length = gn_fftconv_length(problem, axis);
        filter.shape[filter.rank - 1 - axis] = is_halved(problem, axis) ? length / 2 + 1 : length;
    }
    return gpunn_tensor_dense(NULL, gn_fft_type(filter.type, true), filter.rank, filter.shape);
}

gn_request gn_fftconv_spectrum_request(const gn_problem *problem)
{
    return (gn_request){
        .operation = &gn_fftconv_spectrum_operation,
        .option = {[GN_SPECTRUM_AXIS_COUNT] = problem->option[GN_FFTCONV_AXIS_COUNT],
                   [GN_SPECTRUM_IS_HALVED] = is_halved(problem, 0),
                   [GN_SPECTRUM_LENGTH] = gn_fftconv_length(problem, 0)},
        .alpha = {1},
    };
}
