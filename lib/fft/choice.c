/* When default planning prefers our kernels to cuFFT. Each of them is compiled for one length. */
#include "fft/methods.h"

#include "core/context.h"

enum {
    /* cuFFT runs at memory speed on complex lengths made of small primes, up to these. */
    LARGEST_FAST_PRIME = 7,
    LONGEST_FAST_LENGTH = 4096,
    LONGEST_FAST_POWER_OF_TWO = 16384,

    /* Beyond these, a block holds too few columns to read memory in whole runs. */
    LONGEST_COLUMN = 1024,
    LONGEST_IN_TWO_PASSES = 1 << 22,

    BLOCKS_FOR_AXES = 2 /* a larger cluster loses to a pass for each axis */
};

/* A smaller transform takes a few microseconds by any method. */
static const int64_t least_points = 1 << 18;

/* A fused kernel saves several launches at any size, so all but the smallest repay it. */
static const int64_t least_fused_outputs = 1 << 12;

typedef struct traits {
    int axes;
    int64_t points, transforms; /* in one transform, and in the batch */
    int64_t largest_prime;
    double blocks; /* whose shared memory one transform fills */
    bool repays;
    bool has_long_columns;
    bool suits_cufft; /* it makes no more passes than we would */
} traits;

static traits traits_of(const gpunn_context *context, const gn_problem *problem)
{
    gn_fft_layout layout;
    gn_fft_lay_out(problem, &layout);
    const gpunn_tensor *signal = &layout.side[gn_fft_signal_side(layout.kind)];
    traits t = {.axes = signal->rank - layout.batch_rank, .points = 1};
    bool has_columns = false;
    for (int axis = 0; axis < t.axes; axis++) {
        bool is_column = gn_fft_stride(&layout.side[GN_OUTPUT], axis) != 1 ||
                         gn_fft_stride(&layout.side[GN_FFT_INPUT], axis) != 1;
        has_columns |= is_column && axis == 0;
        t.has_long_columns |= is_column && gn_fft_length(signal, axis) > LONGEST_COLUMN;
        t.points *= gn_fft_length(signal, axis);
        t.largest_prime =
            GN_MAX(t.largest_prime, gn_fft_largest_prime(gn_fft_length(signal, axis)));
    }
    t.transforms = gn_tensor_count(signal) / t.points;
    t.blocks =
        (double)t.points * (double)gpunn_type_size(signal->type) / context->device.shared_memory;
    t.repays = gn_tensor_count(signal) >= least_points;
    bool is_plain = !gn_fft_is_real(layout.kind) && !has_columns;
    t.suits_cufft = t.largest_prime <= LARGEST_FAST_PRIME && layout.kind != GN_IRFFT &&
                    gn_fft_scale(problem) == 1 && (is_plain || t.has_long_columns);
    return t;
}

bool gn_fft_prefers_chip(const gpunn_context *context, const gn_problem *problem)
{
    traits t = traits_of(context, problem);
    if (t.axes > 1)
        return t.repays && t.blocks <= BLOCKS_FOR_AXES;

    /* A few long transforms would leave most of the card idle. */
    bool spreads =
        t.blocks < 0.5 || (double)t.transforms * t.blocks >= context->device.multiprocessors / 4.0;
    bool is_short =
        t.points <= (t.largest_prime == 2 ? LONGEST_FAST_POWER_OF_TWO : LONGEST_FAST_LENGTH);
    return t.repays && spreads && !(t.suits_cufft && (is_short || t.has_long_columns));
}

bool gn_fft_prefers_axes(const gpunn_context *context, const gn_problem *problem)
{
    traits t = traits_of(context, problem);
    return t.repays && t.axes > 1 && !t.suits_cufft;
}

bool gn_fft_prefers_two_passes(const gpunn_context *context, const gn_problem *problem)
{
    traits t = traits_of(context, problem);
    return t.repays && t.axes == 1 && !t.suits_cufft &&
           (t.points <= LONGEST_IN_TWO_PASSES || t.largest_prime > GN_FFT_SMALL_PRIME);
}

bool gn_fused_repays(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    return gn_tensor_count(&problem->operand[GN_OUTPUT]) >= least_fused_outputs;
}
