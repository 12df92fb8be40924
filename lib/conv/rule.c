/* Which GPU method `estimate` planning wants, from timings on an H100 of those that are not
 * experimental. */
#include "conv/depthwise/methods.h"

enum {
    TINY_GROUP = 4,    /* channels that one thread of the narrow kernel covers */
    SMALL_FILTER = 49, /* cuDNN's depthwise engines are quick up to 7 x 7 */
    NARROW_GROUP = 32, /* without tensor cores, cuDNN runs such groups one after another */
    TENSOR_STEP = 16,
    LONG_SUM = 1024,
    FEW_OUTPUTS = 1024 /* for each multiprocessor */
};

static bool has_tensor_cores(const gn_problem *problem, const gn_conv *conv)
{
    gpunn_type type = problem->operand[GN_OUTPUT].type;
    if (type == GPUNN_F32)
        return problem->precision == GPUNN_PRECISION_FAST;
    return gn_type_is_half(type) && !gn_conv_bars_merged_groups(problem, conv);
}

/* cuDNN's quick engines for tiny groups are two-dimensional. */
static bool cudnn_suits_tiny_groups(const gn_problem *problem, const gn_conv *conv)
{
    gpunn_type type = problem->operand[GN_OUTPUT].type;
    if (problem->operand[GN_OUTPUT].rank != 4 || gn_conv_taps(conv) > SMALL_FILTER ||
        conv->groups < 8)
        return false;
    if (conv->source_channels > 1 || conv->target_channels > 1)
        return gn_type_is_half(type) && has_tensor_cores(problem, conv) &&
               conv->source_channels == conv->target_channels;
    return conv->pass != GN_CONV_FILTER_GRAD ||
           (type != GPUNN_F64 && gn_conv_channels_last(conv, &conv->source));
}

static int64_t fewest_channels(const gn_conv *conv)
{
    return GN_MIN(conv->source_channels, conv->target_channels);
}

static bool is_tiny(const gn_conv *conv)
{
    return conv->source_channels <= TINY_GROUP && conv->target_channels <= TINY_GROUP;
}

bool gn_conv_prefers_narrow(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    gn_conv conv = gn_conv_describe(problem);
    if (is_tiny(&conv))
        return !cudnn_suits_tiny_groups(problem, &conv);

    /* Many channels into a few, as in the data gradient of a first layer. */
    return conv.target_channels <= TINY_GROUP && conv.pass != GN_CONV_FILTER_GRAD &&
           !has_tensor_cores(problem, &conv) && !gn_conv_channels_last(&conv, &conv.source);
}

/* Without tensor cores, cuDNN's allowed engines neither split a long sum nor skip the zeros of a
 * strided data gradient, and the portable kernel does both. */
bool gn_conv_prefers_cudnn(const gpunn_context *context, const gn_problem *problem)
{
    gn_conv conv = gn_conv_describe(problem);
    if (is_tiny(&conv))
        return cudnn_suits_tiny_groups(problem, &conv);
    if (has_tensor_cores(problem, &conv))
        return true;
    double outputs = (double)gn_tensor_count(&problem->operand[GN_OUTPUT]);
    bool idles = outputs <= (double)FEW_OUTPUTS * context->device.multiprocessors &&
                 (double)gn_conv_taps(&conv) * (double)conv.source_channels >= LONG_SUM;
    return problem->operand[GN_OUTPUT].type == GPUNN_F32 && conv.pass != GN_CONV_FILTER_GRAD &&
           gn_conv_phases(&conv) == 1 && !idles &&
           (conv.groups == 1 || fewest_channels(&conv) > NARROW_GROUP);
}

/* Should cuDNN be missing or decline, it must come after `narrow` for tiny groups, and after the
 * experimental methods for 16-bit groups that fill the tensor cores. */
bool gn_conv_prefers_portable(const gpunn_context *context, const gn_problem *problem)
{
    gn_conv conv = gn_conv_describe(problem);
    bool fills =
        gn_type_is_half(problem->operand[GN_OUTPUT].type) && fewest_channels(&conv) >= TENSOR_STEP;
    return !is_tiny(&conv) && !(fills && context->settings.experimental);
}

/* A thread of `strips` and `planes` takes one target channel. From 3 channels on each side,
 * `groups` gains by using each source for several. */
bool gn_conv_prefers_strips(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    gn_conv conv = gn_conv_describe(problem);
    return is_tiny(&conv) || (conv.groups > 1 && fewest_channels(&conv) <= 2);
}

bool gn_conv_prefers_planes(const gpunn_context *context, const gn_problem *problem)
{
    gn_conv conv = gn_conv_describe(problem);
    return gn_conv_prefers_strips(context, problem) && !gn_conv_channels_last(&conv, &conv.target);
}

bool gn_conv_prefers_groups(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    gn_conv conv = gn_conv_describe(problem);
    int64_t fewest = fewest_channels(&conv);
    return conv.groups > 1 && fewest > 2 && fewest <= NARROW_GROUP;
}
