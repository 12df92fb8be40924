/* Puts a sweep's axes in the order of memory, for either device. */
#include "layers/sweep/sweep.h"

#include <stdlib.h>

static_assert(SWEEP_AXES == GPUNN_MAX_RANK);

gn_view gn_sweep_positions(const gpunn_tensor *space, unsigned axes)
{
    gn_view view = {.tensor = *space, .alignment = SIZE_MAX};
    view.tensor.type = GPUNN_I32;
    int64_t stride = 1;
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        bool counts = axes >> axis & 1;
        view.tensor.strides[axis] = counts ? stride : 0;
        stride *= counts ? space->shape[axis] : 1;
    }
    return view;
}

static sweep_kind kind_of(const gn_sweep *sweep)
{
    unsigned present = 0;
    for (int slot = 0; slot < SWEEP_SLOTS; slot++)
        present |= (unsigned)(sweep->slot[slot].tensor.type != 0) << slot;
    unsigned only_written = SWEEP_ELEMENT_RESULTS | sweep->gives;
    return (sweep_kind){
        .formula = sweep->formula,
        .activation = sweep->activation.kind,
        .options = sweep->options | (sweep->activation.residual_last ? SWEEP_RESIDUAL_LAST : 0),
        .reads = present & ~only_written,
        .writes = present & (only_written | sweep->updates),
    };
}

/* An axis on which the lead repeats itself comes last. */
static uint64_t order_of(const gn_sweep_layout *layout, const gn_sweep_axis *axis)
{
    return (uint64_t)llabs(axis->stride[layout->lead]) - 1;
}

static void insert_axis(gn_sweep_layout *layout, gn_sweep_axis axis)
{
    int at = layout->rank++;
    for (; at > 0 && order_of(layout, &layout->axis[at - 1]) > order_of(layout, &axis); at--)
        layout->axis[at] = layout->axis[at - 1];
    layout->axis[at] = axis;
}

static void join_axes(gn_sweep_layout *layout)
{
    int rank = GN_MIN(layout->rank, 1);
    for (int next = 1; next < layout->rank; next++) {
        gn_sweep_axis *inner = &layout->axis[rank - 1];
        const gn_sweep_axis *outer = &layout->axis[next];
        bool joins = inner->along == outer->along;
        for (int slot = 0; slot < SWEEP_SLOTS; slot++)
            joins &= outer->stride[slot] == inner->stride[slot] * inner->length;
        if (joins)
            inner->length *= outer->length;
        else
            layout->axis[rank++] = *outer;
    }
    layout->rank = rank;
}

void gn_sweep_lay_out(const gn_sweep *sweep, gn_sweep_layout *layout)
{
    *layout = (gn_sweep_layout){.kind = kind_of(sweep), .fold_bits = sweep->fold_bits};
    layout->lead = layout->kind.writes & 1U << SLOT_OUT ? SLOT_OUT : SLOT_X;
    gpunn_tensor spread[SWEEP_SLOTS] = {};
    for (int slot = 0; slot < SWEEP_SLOTS; slot++) {
        const gn_view *view = &sweep->slot[slot];
        gn_tensor_broadcast(&view->tensor, &sweep->space, &spread[slot]);
        layout->type[slot] = view->tensor.type;
        layout->origin[slot] = view->origin;
        layout->alignment[slot] = view->alignment;
    }
    for (int index = sweep->space.rank - 1; index >= 0; index--) {
        gn_sweep_axis axis = {sweep->space.shape[index], .along = sweep->along >> index & 1};
        for (int slot = 0; slot < SWEEP_SLOTS; slot++)
            axis.stride[slot] = spread[slot].strides[index];
        if (axis.length != 1)
            insert_axis(layout, axis);
    }
    join_axes(layout);
    for (int slot = 0; slot < SWEEP_SLOTS && gn_sweep_count(layout, true) == 0; slot++)
        if (slot < SLOT_MEAN ||
            gn_sweep_varies(layout, slot)) /* empty lines have nothing to read */
            layout->kind.reads &= ~(1U << slot);
    if (layout->rank == 0)
        layout->axis[layout->rank++] = (gn_sweep_axis){.length = 1, .along = true};

    double length = (double)gn_sweep_count(layout, true);
    layout->scalars = (sweep_scalars){.alpha = sweep->alpha,
                                      .slope = sweep->activation.slope,
                                      .length = length,
                                      .share = length > 0 ? 1 / length : 0};
}

int64_t gn_sweep_count(const gn_sweep_layout *layout, bool along)
{
    int64_t count = 1;
    for (int axis = 0; axis < layout->rank; axis++)
        count *= layout->axis[axis].along == along ? layout->axis[axis].length : 1;
    return count;
}

bool gn_sweep_varies(const gn_sweep_layout *layout, int slot)
{
    if (layout->type[slot] == 0)
        return false;
    bool varies = slot == SLOT_POSITION || slot == layout->lead || slot == SLOT_OUT2 ||
                  (SWEEP_LARGE_INPUTS >> slot & 1 && gn_sweep_count(layout, true) == 1);
    for (int axis = 0; axis < layout->rank; axis++)
        varies |= layout->axis[axis].along && layout->axis[axis].stride[slot] != 0;
    return varies;
}

/* Half the range, because the last blocks count past the end. */
bool gn_sweep_needs_64_bits(const gn_sweep_layout *layout)
{
    int64_t most = GN_MAX(gn_sweep_count(layout, true), 1) * gn_sweep_count(layout, false);
    for (int slot = 0; slot < SWEEP_SLOTS; slot++) {
        int64_t reach = 0;
        for (int axis = 0; axis < layout->rank; axis++)
            reach += llabs(layout->axis[axis].stride[slot]) * layout->axis[axis].length;
        most = GN_MAX(most, reach);
    }
    return most > INT32_MAX / 2;
}

void gn_sweep_bind(const gn_sweep_layout *layout, const gn_arguments *arguments,
                   sweep_scalars *scalars, void **data)
{
    const double *given = arguments->scalar;
    *scalars = layout->scalars;
    scalars->alpha = scalars->alpha != 0 ? scalars->alpha : arguments->alpha[0];
    scalars->beta = arguments->beta[0];
    scalars->gamma = given[GN_SWEEP_GAMMA];
    scalars->epsilon = given[GN_SWEEP_EPSILON];
    if (layout->kind.formula == SWEEP_DROPOUT) {
        scalars->seed =
            (uint64_t)given[GN_SWEEP_SEED_HIGH] << 32 | (uint64_t)given[GN_SWEEP_SEED_LOW];
        scalars->threshold = (uint32_t)given[GN_SWEEP_THRESHOLD];
    }
    for (int slot = 0; slot < SLOT_POSITION; slot++)
        data[slot] = gn_origin_data(layout->origin[slot], arguments);
}

gpunn_status gn_sweep_add(gn_program *program, const gn_sweep *sweep)
{
    gn_sweep_layout layout;
    gn_sweep_lay_out(sweep, &layout);
    if (gn_sweep_count(&layout, true) == 0)
        layout.kind.writes &= ~(unsigned)SWEEP_ELEMENT_RESULTS;
    if (layout.kind.writes == 0 || gn_sweep_count(&layout, false) == 0)
        return GPUNN_OK;
    return program->on_cpu ? gn_sweep_add_cpu(program, &layout)
                           : gn_sweep_add_gpu(program, &layout);
}
