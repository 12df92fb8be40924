/* Which problems `estimate` planning gives to these methods. */
#include "conv/thin/methods.h"

#include <math.h>

enum {
    THIN = 16,               /* channels that fill a step of the tensor cores */
    SMALL_FILTER = 49,       /* up to which groups have methods of their own */
    FEW_POSITIONS = 1 << 14, /* which fill a card only if their sums are sliced */

    /* Shorter sums of f32 have no room in their error bound for a split. */
    SPLIT_TERMS = 64,
    SPLIT_POSITIONS = 1024,

    /* From these on, a split pays. */
    SPLIT_PRODUCTS = 1 << 28,
    SPLIT_INTENSITY = 50, /* products for each element that is read or written */
    SPLIT_ROW = 9,        /* terms along the last axis */

    /* From these on, a GEMM repays the copy of the windows. */
    PATCH_OUTPUTS = 192,
    PATCH_ENTRIES = 128
};

/* The fewest in any phase. */
static double count_terms(const gn_conv *conv)
{
    if (conv->pass == GN_CONV_FILTER_GRAD)
        return (double)gn_conv_positions(conv);
    double terms = (double)conv->source_channels;
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        terms *= floor((double)conv->axis[axis].filter / (double)gn_conv_axis_phases(conv, axis));
    return terms;
}

const char *gn_conv_toeplitz_obstacle(const gpunn_context *context, const gn_problem *problem,
                                      const gn_conv *conv)
{
    gpunn_type type = problem->operand[GN_OUTPUT].type;
    if (context->device.capability < 80 || type == GPUNN_F64)
        return "it needs compute capability 8.0, and f16, bf16 or f32";
    if (type != GPUNN_F32)
        return NULL;
    if (problem->precision == GPUNN_PRECISION_IEEE)
        return "the precision is ieee";
    if (problem->reads_output)
        return "for f32 it may write the result twice, so beta must be 0";
    int least = conv->pass == GN_CONV_FILTER_GRAD ? SPLIT_POSITIONS : SPLIT_TERMS;
    return count_terms(conv) < least ? "for f32 its sums are too short" : NULL;
}

static bool split_pays(const gn_problem *problem, const gn_conv *conv)
{
    gn_conv_roles roles = gn_conv_roles_of(problem);
    const gpunn_tensor *filter = &problem->operand[roles.filter];
    double outputs = (double)gn_tensor_count(&problem->operand[roles.output]);
    double elements = outputs + (double)gn_tensor_count(&problem->operand[roles.input]);
    double products = outputs * (double)filter->shape[1] * (double)gn_conv_taps(conv);
    const gn_conv_axis *row = &conv->axis[GN_CONV_LAST];
    return products >= SPLIT_PRODUCTS && products >= SPLIT_INTENSITY * elements &&
           (double)row->filter * (double)conv->source_channels >= SPLIT_ROW && row->target >= THIN;
}

static bool is_thin(const gn_conv *conv)
{
    return GN_MIN(conv->source_channels, conv->target_channels) < THIN &&
           (conv->groups == 1 || gn_conv_taps(conv) > SMALL_FILTER);
}

/* Pointwise layers and long sums over few positions are plain products. */
static bool suits_sliding(const gn_conv *conv)
{
    bool pointwise = gn_conv_taps(conv) == 1;
    for (const gn_conv_axis *axis = conv->axis; axis < conv->axis + GN_CONV_AXES; axis++)
        pointwise &= axis->stride == 1;
    bool idles = conv->pass != GN_CONV_FILTER_GRAD && conv->source_channels > THIN &&
                 (double)gn_conv_positions(conv) * (double)conv->groups < FEW_POSITIONS;
    return is_thin(conv) && !idles &&
           !(pointwise && GN_MAX(conv->source_channels, conv->target_channels) > THIN);
}

bool gn_conv_prefers_slide(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    gn_conv conv = gn_conv_describe(problem);
    return suits_sliding(&conv);
}

bool gn_conv_prefers_toeplitz(const gpunn_context *context, const gn_problem *problem)
{
    gn_conv conv = gn_conv_describe(problem);
    return suits_sliding(&conv) && !gn_conv_toeplitz_obstacle(context, problem, &conv) &&
           (problem->operand[GN_OUTPUT].type != GPUNN_F32 || split_pays(problem, &conv));
}

/* Windows that overlap make the copy larger than the input, which only more outputs repay. */
bool gn_conv_prefers_patches(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    gn_conv conv = gn_conv_describe(problem);
    const gpunn_tensor *filter = &problem->operand[gn_conv_roles_of(problem).filter];
    bool overlap = false;
    for (const gn_conv_axis *axis = conv.axis; axis < conv.axis + GN_CONV_AXES; axis++)
        overlap |= axis->filter > axis->stride;
    return is_thin(&conv) && gn_conv_has_patches(&conv) &&
           filter->shape[0] >= (overlap ? 2 * PATCH_OUTPUTS : PATCH_OUTPUTS) &&
           (double)gn_conv_taps(&conv) * (double)filter->shape[1] >= PATCH_ENTRIES;
}
