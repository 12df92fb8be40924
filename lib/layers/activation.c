/* Checks an activation, and applies it on the CPU. */
#include "layers/activation.h"

#include "core/vector.h"

static_assert((int)GN_MISH == (int)GPUNN_MISH,
              "the kernels number the activations as the API does");

gpunn_status gn_activation_check(const int64_t *options)
{
    gn_activation activation = gn_activation_load(options);
    if (activation.kind < GPUNN_IDENTITY || activation.kind > GPUNN_MISH)
        return gn_invalid("the activation is %d, which is no gpunn_activation", activation.kind);
    if (!isfinite(activation.slope))
        return gn_invalid("the slope is %g, but it must be finite", activation.slope);
    return GPUNN_OK;
}

/* Each kind gets its own loop. The last few values go through it too, in a group of their own, so
 * that a result does not depend on its place. */
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define ACTIVATE(type, suffix)                                                                     \
    GN_VECTORISED static void whole_groups_##suffix(int kind, type slope, size_t count,            \
                                                    type *values)                                  \
    {                                                                                              \
        GN_WITH_ACTIVATION(kind, GN_EACH_LANE (i, lane, count) values[i] =                         \
                                     activation_at_##suffix(kind, slope, values[i]));              \
    }                                                                                              \
                                                                                                   \
    void gn_activate_##suffix(const gn_activation *activation, size_t count, type *values)         \
    {                                                                                              \
        if (activation->kind == GN_IDENTITY)                                                       \
            return;                                                                                \
        size_t rest = count % GN_LANES;                                                            \
        type last[GN_LANES] = {};                                                                  \
        memcpy(last, values + count - rest, rest * sizeof *last);                                  \
        whole_groups_##suffix(activation->kind, (type)activation->slope, count - rest, values);    \
        whole_groups_##suffix(activation->kind, (type)activation->slope, rest, last);              \
        memcpy(values + count - rest, last, rest * sizeof *last);                                  \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define GENERIC GN_INLINE

#define REAL float
#define NAME(function) function##_f32
#define MATH(function) function##f
#include "kernel/activation_math.h"
#undef REAL
#undef NAME
#undef MATH

#define REAL double
#define NAME(function) function##_f64
#define MATH(function) function
#include "kernel/activation_math.h" // NOLINT(readability-duplicate-include)

ACTIVATE(float, f32)
ACTIVATE(double, f64)
