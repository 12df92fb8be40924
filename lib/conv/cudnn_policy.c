/* Which of cuDNN's engines may run a problem. Engine numbers are those of cuDNN 9.14 and 9.19. */
#include "conv/cudnn_graph.h"

#define NOTE(name) (1U << CUDNN_NUMERICAL_NOTE_##name)

/* What a problem can be, as far as the errata are concerned. */
enum {
    ANYTHING = 1 << 0,
    IRREGULAR = 1 << 1,
    DILATED = 1 << 2,
    HALF = 1 << 3,     /* f16 or bf16, which must be summed in f32 */
    ODD_HALF = 1 << 4, /* the same, with a count of channels that 8 does not divide */
    NOT_FAST = 1 << 5,
    STRIDED_NOT_FAST = 1 << 6
};

/* Faults that no numerical note tells of. */
static const struct erratum {
    gn_conv_pass pass;
    int engine;
    unsigned when;
} errata[] = {
    /* Their results are plainly wrong for some shapes. */
    {GN_CONV_DATA_GRAD, 73, IRREGULAR | DILATED},
    {GN_CONV_DATA_GRAD, 78, ANYTHING},
    {GN_CONV_FILTER_GRAD, 1, IRREGULAR},
    {GN_CONV_FILTER_GRAD, 70, ANYTHING},

    /* They spread a NaN beyond its window, and the first has Winograd's error. */
    {GN_CONV_FILTER_GRAD, 17, NOT_FAST},
    {GN_CONV_DATA_GRAD, 57, STRIDED_NOT_FAST},

    /* They round partial sums to 16 bits. */
    {GN_CONV_DATA_GRAD, 2, HALF},
    {GN_CONV_DATA_GRAD, 63, ODD_HALF},
    {GN_CONV_FILTER_GRAD, 47, HALF},
    {GN_CONV_FILTER_GRAD, 61, HALF},
};

/* With few channels and a large filter, some engines take minutes. These are known not to. */
static bool has_bounded_time(gn_conv_pass pass, int64_t engine)
{
    static const int known[][3] = {
        [GN_CONV_FORWARD] = {0, 5, 28},
        [GN_CONV_DATA_GRAD] = {0, 6, 6},
        [GN_CONV_FILTER_GRAD] = {0, 10, 39},
    };
    return engine == known[pass][0] || engine == known[pass][1] || engine == known[pass][2];
}

int64_t gn_cudnn_pad_end(const gn_problem *problem, int axis)
{
    gn_conv_roles roles = gn_conv_roles_of(problem);
    int64_t pad = problem->option[GN_CONV_PAD + axis];
    int64_t taps = problem->operand[roles.filter].shape[axis + 2];
    int64_t room = problem->operand[roles.input].shape[axis + 2] + 2 * pad -
                   (problem->option[GN_CONV_DILATION + axis] * (taps - 1) + 1);
    bool even = room >= 0 && room / problem->option[GN_CONV_STRIDE + axis] + 1 ==
                                 problem->operand[roles.output].shape[axis + 2];
    return even ? pad : problem->option[GN_CONV_PAD_END + axis];
}

static unsigned traits_of_axis(const gn_problem *problem, int axis)
{
    gn_conv_roles roles = gn_conv_roles_of(problem);
    int64_t taps = problem->operand[roles.filter].shape[axis + 2];
    int64_t span = problem->option[GN_CONV_DILATION + axis] * (taps - 1) + 1;
    int64_t pad = problem->option[GN_CONV_PAD + axis];
    bool irregular = gn_cudnn_pad_end(problem, axis) != pad || pad >= span ||
                     span > problem->operand[roles.input].shape[axis + 2];
    return ANYTHING | (irregular ? IRREGULAR : 0) | (span > taps ? DILATED : 0);
}

bool gn_conv_bars_merged_groups(const gn_problem *problem, const gn_conv *conv)
{
    return conv->groups > 1 && conv->pass != GN_CONV_FILTER_GRAD &&
           (conv->source_channels | conv->target_channels) % 16 != 0 &&
           problem->precision != GPUNN_PRECISION_FAST;
}

gn_cudnn_policy gn_cudnn_policy_of(const gn_problem *problem, bool any)
{
    gn_conv conv = gn_conv_describe(problem);
    gpunn_type type = problem->operand[GN_OUTPUT].type;
    bool fast = problem->precision == GPUNN_PRECISION_FAST;
    gn_cudnn_policy policy = {.pass = conv.pass, .banned_notes = NOTE(DOWN_CONVERT_INPUTS)};
    if (type == GPUNN_F32 && (any || !fast))
        policy.banned_notes |= NOTE(TENSOR_CORE); /* which for f32 means TF32 */
    if (!any)
        policy.banned_notes |= NOTE(REDUCED_PRECISION_REDUCTION) | NOTE(NONDETERMINISTIC);
    if (!any && !fast) {
        policy.banned_notes |= NOTE(FFT) | NOTE(WINOGRAD) | NOTE(WINOGRAD_TILE_4x4) |
                               NOTE(WINOGRAD_TILE_6x6) | NOTE(WINOGRAD_TILE_13x13);
        policy.traits |= NOT_FAST | (gn_conv_phases(&conv) > 1 ? STRIDED_NOT_FAST : 0);
    }
    if (!any && gn_type_is_half(type))
        policy.traits |= HALF | ((conv.source_channels | conv.target_channels) % 8 ? ODD_HALF : 0);
    if (!any && gn_conv_bars_merged_groups(problem, &conv))
        policy.banned_notes |= NOTE(TENSOR_CORE);
    for (int axis = 0; axis < problem->operand[GN_OUTPUT].rank - 2; axis++)
        policy.traits |= traits_of_axis(problem, axis);
    policy.irregular = policy.traits & IRREGULAR;

    int64_t taps = gn_conv_taps(&conv);
    double products = (double)gn_conv_positions(&conv) * (double)taps * (double)conv.groups;
    policy.hazardous = conv.source_channels * conv.target_channels < 16 &&
                       (taps >= 64 || conv.groups == 1) && products > 1e8;
    return policy;
}

bool gn_cudnn_allows(const gn_cudnn_policy *policy, const gn_cudnn_engine *engine)
{
    for (const struct erratum *row = errata; row < errata + GN_COUNT(errata); row++)
        if (row->pass == policy->pass && row->engine == engine->index && row->when & policy->traits)
            return false;
    return (engine->notes & policy->banned_notes) == 0 &&
           (!policy->hazardous || has_bounded_time(policy->pass, engine->index));
}
