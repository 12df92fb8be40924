/* When `estimate` planning wants the methods for layers with many channels. */
#include "conv/conv.h"

enum {
    MANY = 16, /* channels on each side */
    MANY_IN_GROUP = 32,
    LONG_SUM = 1024
};

static bool has_many_channels(const gn_conv *conv)
{
    int64_t fewest = GN_MIN(conv->source_channels, conv->target_channels);
    if (conv->groups > 1)
        return fewest >= MANY_IN_GROUP;
    return fewest >= MANY || gn_conv_taps(conv) == 1 ||
           (conv->pass != GN_CONV_FILTER_GRAD &&
            conv->source_channels * gn_conv_taps(conv) >= LONG_SUM);
}

/* cuDNN copies 16-bit tensors whose channels come first, and is near the limit on the others. */
static bool cudnn_must_copy(const gn_problem *problem, const gn_conv *conv)
{
    return gn_type_is_half(problem->operand[GN_OUTPUT].type) &&
           (!gn_conv_channels_last(conv, &conv->source) ||
            (conv->source_channels | conv->target_channels) % 8 != 0);
}

bool gn_conv_prefers_pointwise(const gpunn_context *, const gn_problem *problem)
{
    gn_conv conv = gn_conv_describe(problem);
    return has_many_channels(&conv) && cudnn_must_copy(problem, &conv) &&
           conv.axis[GN_CONV_LAST].target % 8 == 0;
}

bool gn_conv_prefers_dense(const gpunn_context *, const gn_problem *problem)
{
    gn_conv conv = gn_conv_describe(problem);
    bool splits = problem->operand[GN_OUTPUT].type == GPUNN_F32 &&
                  problem->precision == GPUNN_PRECISION_ACCURATE;
    return has_many_channels(&conv) && (splits || cudnn_must_copy(problem, &conv));
}
