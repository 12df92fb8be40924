/* When default planning prefers our kernels to cuFFT. Each of them is compiled for one length. */
#include "fft/methods.h"

#include "core/context.h"

enum {
    LARGEST_FAST_PRIME = 7,     /* cuFFT runs at memory speed on complex lengths made of these, */
    LONGEST_FAST_LENGTH = 4096, /* up to here */
    LONGEST_IN_TWO_PASSES = 1 << 22, /* beyond this a block holds too few columns */
    BLOCKS_FOR_AXES = 2              /* in a larger cluster, a pass for each axis is faster */
};

/* A smaller transform takes a few microseconds by any method. */
static const int64_t least_points = 1 << 18;

/* A fused kernel saves several launches at any size, so only the smallest do not repay compiling.
 */
static const int64_t least_fused_outputs = 1 << 12;

typedef struct traits {
    int axes;
    int64_t points, transforms; /* in one transform, and in the batch */
    int64_t largest_prime;
    double blocks; /* whose shared memory one transform fills */
    bool repays;
    bool is_plain; /* complex, unscaled and contiguous: cuFFT adds no pass for it */
} traits;

static traits traits_of(const gpunn_context *context, const gn_problem *problem)
{
    gn_fft_layout layout;
    gn_fft_lay_out(problem, &layout);
    const gpunn_tensor *signal = &layout.side[gn_fft_signal_side(layout.kind)];
    traits t = {.axes = signal->rank - layout.batch_rank, .points = 1};
    for (int axis = 0; axis < t.axes; axis++) {
        t.points *= gn_fft_length(signal, axis);
        t.largest_prime =
            GN_MAX(t.largest_prime, gn_fft_largest_prime(gn_fft_length(signal, axis)));
    }
    t.transforms = gn_tensor_count(signal) / t.points;
    t.blocks =
        (double)t.points * (double)gpunn_type_size(signal->type) / context->device.shared_memory;
    t.repays = gn_tensor_count(signal) >= least_points;
    t.is_plain = !gn_fft_is_real(layout.kind) && gn_fft_scale(problem) == 1 &&
                 gn_fft_stride(&layout.side[GN_OUTPUT], 0) == 1 &&
                 gn_fft_stride(&layout.side[GN_FFT_INPUT], 0) == 1;
    return t;
}

static bool suits_cufft(const traits *t)
{
    return t->is_plain && t->largest_prime <= LARGEST_FAST_PRIME;
}

bool gn_fft_prefers_chip(const gpunn_context *context, const gn_problem *problem)
{
    traits t = traits_of(context, problem);
    if (t.axes > 1)
        return t.repays && t.blocks <= BLOCKS_FOR_AXES;

    /* A few long transforms would leave most of the card idle. */
    bool spreads =
        t.blocks < 0.5 || (double)t.transforms * t.blocks >= context->device.multiprocessors / 4.0;
    return t.repays && (spreads || t.largest_prime > LONGEST_FAST_LENGTH) &&
           !(suits_cufft(&t) && t.points <= LONGEST_FAST_LENGTH);
}

bool gn_fft_prefers_axes(const gpunn_context *context, const gn_problem *problem)
{
    traits t = traits_of(context, problem);
    return t.repays && t.axes > 1 && !suits_cufft(&t);
}

bool gn_fft_prefers_two_passes(const gpunn_context *context, const gn_problem *problem)
{
    traits t = traits_of(context, problem);
    return t.repays && t.axes == 1 && !suits_cufft(&t) &&
           (t.points <= LONGEST_IN_TWO_PASSES || t.largest_prime > GN_FFT_SMALL_PRIME);
}

bool gn_fused_repays(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    return gn_tensor_count(&problem->operand[GN_OUTPUT]) >= least_fused_outputs;
}
