/* The sweeps of the normalisations. The three kinds differ only in which axes their statistics and
 * their parameters have. Group normalisation sees the channels as two axes, [groups, c / groups].
 */
#include "layers/norm.h"
#include "layers/sweep/sweep.h"

#include <gpunn/layers.h>

typedef struct norm {
    gn_program *program;
    int kind;
    int64_t groups;
    gpunn_tensor space;
    unsigned statistic_axes, parameter_axes;
} norm;

static gn_view split_channels(const norm *n, gn_view view, int axis)
{
    if (n->kind != GN_GROUP_NORM || view.tensor.type == 0)
        return view;
    view = gn_view_insert_axis(view, axis);
    gpunn_tensor *tensor = &view.tensor;
    tensor->shape[axis] = n->groups;
    tensor->shape[axis + 1] /= n->groups;
    tensor->strides[axis] = tensor->strides[axis + 1] * tensor->shape[axis + 1];
    return view;
}

static gn_view image(const norm *n, int operand)
{
    if (operand == GN_OUTPUT && n->program->problem->option[GN_NORM_NO_OUTPUT])
        return (gn_view){};
    return split_channels(n, gn_view_of(n->program, operand), 1);
}

/* Gives a view that has only the axes of the set all those of the space. */
static gn_view among(const norm *n, gn_view view, unsigned axes)
{
    for (int axis = 0; axis < n->space.rank; axis++)
        if (!(axes >> axis & 1))
            view = gn_view_insert_axis(view, axis);
    return view;
}

static gn_view statistic(const norm *n, int operand)
{
    return among(n, gn_view_of(n->program, operand), n->statistic_axes);
}

static gn_view parameter(const norm *n, int operand)
{
    return among(n, split_channels(n, gn_view_of(n->program, operand), 0), n->parameter_axes);
}

static norm describe(gn_program *program)
{
    const int64_t *option = program->problem->option;
    norm n = {program, (int)option[GN_NORM_KIND], option[GN_NORM_COUNT], {}, 0b10, 0b10};
    n.space = image(&n, GN_NORM_INPUT).tensor;
    if (n.kind == GN_GROUP_NORM) {
        n.statistic_axes = 0b011;
        n.parameter_axes = 0b110;
    } else if (n.kind == GN_LAYER_NORM) {
        n.statistic_axes = (1U << (n.space.rank - option[GN_NORM_COUNT])) - 1;
        n.parameter_axes = ~n.statistic_axes;
    }
    return n;
}

static gn_sweep normalising(const norm *n, int formula)
{
    return (gn_sweep){.formula = formula,
                      .activation = gn_activation_load(n->program->problem->option),
                      .space = n->space,
                      .along = ~n->statistic_axes,
                      .slot = {[SLOT_OUT] = image(n, GN_OUTPUT),
                               [SLOT_X] = image(n, GN_NORM_INPUT),
                               [SLOT_Z] = image(n, GN_NORM_RESIDUAL),
                               [SLOT_SCALE] = parameter(n, GN_NORM_SCALE),
                               [SLOT_BIAS] = parameter(n, GN_NORM_BIAS),
                               [SLOT_MEAN] = statistic(n, GN_NORM_MEAN),
                               [SLOT_VARIANCE] = statistic(n, GN_NORM_VARIANCE)}};
}

gpunn_status gn_norm_compose(gn_program *program)
{
    norm n = describe(program);
    gn_sweep sweep = normalising(&n, SWEEP_NORM);
    if (program->problem->option[GN_NORM_STATISTICS] != GPUNN_STATISTICS_COMPUTED) {
        sweep.options = SWEEP_GIVEN;
        return gn_sweep_add(program, &sweep);
    }
    sweep.slot[SLOT_MEAN] = statistic(&n, GN_NORM_NEW_MEAN);
    sweep.slot[SLOT_VARIANCE] = statistic(&n, GN_NORM_NEW_VARIANCE);
    sweep.slot[SLOT_FIRST] = statistic(&n, GN_NORM_RUNNING_MEAN);
    sweep.slot[SLOT_SECOND] = statistic(&n, GN_NORM_RUNNING_VARIANCE);
    sweep.gives = 1U << SLOT_MEAN | 1U << SLOT_VARIANCE;
    sweep.updates = 1U << SLOT_FIRST | 1U << SLOT_SECOND;
    return gn_sweep_add(program, &sweep);
}

/* The gradients of bias and scale, or terms of them. */
typedef struct pair {
    gn_view first, second;
} pair;

static gpunn_status add_giving(const norm *n, gn_sweep sweep, pair sums)
{
    sweep.slot[SLOT_FIRST] = sums.first;
    sweep.slot[SLOT_SECOND] = sums.second;
    sweep.gives = 1U << SLOT_FIRST | 1U << SLOT_SECOND;
    return gn_sweep_add(n->program, &sweep);
}

/* Dense room for sums that have the axes of the set, `rows` times over. */
static pair temporary(const norm *n, unsigned axes, int64_t rows)
{
    int64_t shape[GPUNN_MAX_RANK] = {};
    for (int axis = 0; axis < n->space.rank; axis++)
        shape[axis] = axes >> axis & 1 ? n->space.shape[axis] : 1;
    shape[0] *= rows;
    gpunn_type type = gn_program_real(n->program);
    pair made = {.first = gn_view_temporary(n->program, type, n->space.rank, shape)};
    made.second = gn_view_temporary(n->program, type, n->space.rank, shape);
    return made;
}

/* Adds up terms, times any weight, over all axes but those of the set. */
static gpunn_status add_terms(const norm *n, pair terms, gn_view weight, unsigned axes, pair sums)
{
    gn_sweep sweep = {
        .formula = SWEEP_SUM,
        .space = terms.first.tensor,
        .along = ~axes,
        .slot = {[SLOT_X] = terms.first, [SLOT_Y] = weight, [SLOT_Z] = terms.second},
        .alpha = 1,
    };
    return add_giving(n, sweep, sums);
}

/* The same sweep with no result for each element, over all axes but those of the set. */
static gn_sweep sums_only(gn_sweep sweep, unsigned axes)
{
    sweep.slot[SLOT_OUT] = sweep.slot[SLOT_OUT2] = (gn_view){};
    sweep.options &= ~(unsigned)SWEEP_WEIGHTED;
    sweep.along = ~axes;
    return sweep;
}

static gpunn_status add_given(const norm *n, gn_sweep sweep, pair sums)
{
    sweep.options |= SWEEP_GIVEN;
    sweep.slot[SLOT_FIRST] = sums.first;
    sweep.slot[SLOT_SECOND] = sums.second;
    return gn_sweep_add(n->program, &sweep);
}

/* One pass writes the input's gradient, and the parameters' terms in runs of pixels. */
static gpunn_status compose_folded(const norm *n, gn_sweep sweep, pair grads, int64_t pixels)
{
    gpunn_type type = gn_program_real(n->program);
    const int64_t *shape = n->space.shape;
    gpunn_tensor *sums[] = {&grads.first.tensor, &grads.second.tensor};
    pair terms = {};
    pair whole = {};
    for (int i = 0; i < 2; i++) {
        gn_view view =
            gn_view_temporary(n->program, type, 4,
                              (int64_t[]){shape[0], shape[1], shape[2], pixels >> sweep.fold_bits});
        *(i ? &terms.second : &terms.first) = view;
        view.tensor = gpunn_tensor_dense(NULL, type, n->space.rank, shape);
        *(i ? &whole.second : &whole.first) = view;
        sums[i]->rank = sums[i]->type ? 4 : 0;
    }
    sweep.options |= SWEEP_FOLDS;
    GN_TRY(add_giving(n, sweep, whole));
    return add_terms(n, terms, (gn_view){}, n->parameter_axes, grads);
}

/* Otherwise both the groups' sums and the parameters' come from those of each image's channels. */
static gpunn_status compose_group_grad(const norm *n, const gn_sweep *sweep, pair grads, bool fixed)
{
    bool whole = !fixed && sweep->slot[SLOT_OUT].tensor.type != 0;
    int64_t pixels = 1;
    for (int axis = 3; axis < n->space.rank; axis++)
        pixels *= n->space.shape[axis];
    gn_sweep folding = *sweep;
    folding.fold_bits = whole ? gn_sweep_folding_bits(n->program, sweep, pixels) : 0;
    if (folding.fold_bits > 0)
        return compose_folded(n, folding, grads, pixels);

    unsigned axes = n->statistic_axes | n->parameter_axes;
    pair terms = temporary(n, axes, 1);
    pair sums = {};
    GN_TRY(add_giving(n, sums_only(*sweep, axes), terms));
    GN_TRY(add_terms(n, terms, (gn_view){}, n->parameter_axes, grads));
    if (whole) {
        sums = temporary(n, n->statistic_axes, 1);
        GN_TRY(add_terms(n, terms, sweep->slot[SLOT_SCALE], n->statistic_axes, sums));
    }
    return add_given(n, *sweep, sums);
}

static gpunn_status compose_layer_grad(const norm *n, gn_sweep sweep, pair grads, bool fixed)
{
    bool whole = !fixed && sweep.slot[SLOT_OUT].tensor.type != 0 && n->statistic_axes != 0;
    int64_t rows = whole ? gn_sweep_crossing_rows(n->program, &sweep) : 0;
    if (rows > 0) {
        pair terms = temporary(n, n->parameter_axes, rows);
        pair row = terms;
        row.first.tensor.shape[0] = row.second.tensor.shape[0] = 1;
        sweep.options |= SWEEP_CROSSES;
        GN_TRY(add_giving(n, sweep, row));
        return add_terms(n, terms, (gn_view){}, n->parameter_axes, grads);
    }
    sweep.options |= SWEEP_STATISTICS_VARY;
    GN_TRY(add_giving(n, sums_only(sweep, n->parameter_axes), grads));
    sweep.options &= ~(unsigned)SWEEP_STATISTICS_VARY;
    return fixed ? add_given(n, sweep, (pair){}) : gn_sweep_add(n->program, &sweep);
}

gpunn_status gn_norm_compose_grad(gn_program *program)
{
    norm n = describe(program);
    int64_t statistics = program->problem->option[GN_NORM_STATISTICS];
    bool fixed = statistics == GPUNN_STATISTICS_FIXED;
    pair grads = {parameter(&n, GN_NORM_BIAS_GRAD), parameter(&n, GN_NORM_SCALE_GRAD)};
    gn_sweep sweep = normalising(&n, SWEEP_NORM_GRAD);
    sweep.slot[SLOT_Y] = image(&n, GN_NORM_OUTPUT_GRAD);
    sweep.slot[SLOT_OUT2] = image(&n, GN_NORM_RESIDUAL_GRAD);
    if (sweep.activation.kind == GN_IDENTITY || sweep.activation.residual_last)
        sweep.slot[SLOT_Z] = (gn_view){};
    if (n.kind != GN_BATCH_NORM && sweep.slot[SLOT_SCALE].tensor.type != 0)
        sweep.options = SWEEP_WEIGHTED;

    if (statistics == GPUNN_STATISTICS_SHARED)
        return add_given(&n, sweep, grads);
    if (grads.first.tensor.type == 0 && grads.second.tensor.type == 0)
        return fixed ? add_given(&n, sweep, grads) : gn_sweep_add(program, &sweep);
    if (n.kind == GN_GROUP_NORM)
        return compose_group_grad(&n, &sweep, grads, fixed);
    if (n.kind == GN_LAYER_NORM)
        return compose_layer_grad(&n, sweep, grads, fixed);
    sweep.options |= fixed ? SWEEP_CONSTANT_STATISTICS : 0;
    return add_giving(&n, sweep, grads);
}
