/* A sweep on a GPU: one launch of sweep/kernel.cu, or three. */
#include "device/kernel.h"
#include "layers/sweep/design.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LEAST_FOLD_BITS = 3 /* fewer would write more than a second pass reads */
};

typedef struct gpu_step {
    gn_step step;
    gn_sweep_layout layout;
    gn_origin parts, totals;
    gn_kernel kernel;
    int64_t blocks;
    sweep_parameters parameters;
} gpu_step;

/* What a sweep's launches have in common. */
typedef struct launches {
    gn_program *program;
    gn_sweep_design design;
    char macros[400];
    bool needs_64_bits;
    gpu_step model;
} launches;

static gpunn_status run_gpu(gpunn_context *context, const gn_step *step,
                            const gn_arguments *arguments)
{
    const gpu_step *own = (const gpu_step *)step;
    sweep_parameters p = own->parameters;
    gn_sweep_bind(&own->layout, arguments, &p.scalars, p.data);
    p.parts = gn_origin_data(own->parts, arguments);
    p.totals = gn_origin_data(own->totals, arguments);
    return gn_kernel_launch(context, &own->kernel, own->blocks, &p);
}

/* Approximate functions are allowed if every result has 16 bits. */
static bool may_be_rough(const gn_program *program, const gn_sweep_layout *layout)
{
    bool rough = !program->wide && sweep_applies(layout->kind);
    for (int slot = SLOT_OUT; slot <= SLOT_OUT2; slot++)
        rough &= layout->type[slot] == 0 || gn_type_is_half(layout->type[slot]);
    return rough;
}

static void describe(launches *l)
{
    const gn_sweep_design *d = &l->design;
    const gn_sweep_layout *layout = &d->layout;
    sweep_parameters *p = &l->model.parameters;
    l->model.layout = *layout;
    l->needs_64_bits = gn_sweep_needs_64_bits(layout);
    p->lines = gn_sweep_count(layout, false);
    p->length = gn_sweep_count(layout, true);
    p->fold_bits = layout->fold_bits;
    p->pieces = gn_long_divider_of(d->pieces, l->needs_64_bits);

    int count[2] = {};
    sweep_axis *next = p->axis;
    for (int along = 1; along >= 0; along--) {
        for (const gn_sweep_axis *axis = layout->axis; axis < layout->axis + layout->rank; axis++) {
            if (axis->along != along)
                continue;
            for (int slot = 0; slot < SWEEP_SLOTS; slot++)
                next->stride[slot] = axis->stride[slot];
            next++->length = gn_long_divider_of(axis->length, l->needs_64_bits);
            count[along]++;
        }
    }

    uint64_t types = 0;
    uint64_t access = 0;
    for (int slot = 0; slot < SWEEP_SLOTS; slot++) {
        types |= (uint64_t)layout->type[slot] << 4 * slot;
        access |= (uint64_t)gn_sweep_access(d, slot) << 4 * slot;
    }
    sweep_kind kind = layout->kind;
    snprintf(l->macros, sizeof l->macros,
             "FORMULA=%d ACTIVATION=%d OPTIONS=%u READS=0x%x WRITES=0x%x TYPES=0x%" PRIx64
             "ULL ACCESS=0x%" PRIx64 "ULL REAL=%s INDEX=int%d_t ROUGH=%d WIDTH=%d HELD=%d "
             "COLUMNS=%d RAGGED=%d STAGED=%d CLUSTER=%d THREADS=%d BLOCKS=%d ALONG_AXES=%d "
             "ACROSS_AXES=%d",
             kind.formula, kind.activation, kind.options, kind.reads, kind.writes, types, access,
             gn_type_kernel_name(gn_program_real(l->program)), l->needs_64_bits ? 64 : 32,
             may_be_rough(l->program, layout), d->width, d->held, d->columns, d->ragged, d->staged,
             d->clustered, d->most_threads, d->least_blocks, count[true], count[false]);
}

static gpunn_status add_launch(const launches *l, const char *entry, gn_sweep_grid grid,
                               bool columns, gpu_step **added)
{
    gpu_step *step = *added = gn_program_add(l->program, sizeof *step, run_gpu);
    if (!step)
        return gn_no_memory();
    *step = l->model;
    step->step = (gn_step){.run = run_gpu};
    step->blocks = grid.line_blocks * grid.splits;
    if (step->blocks > INT32_MAX)
        return gn_decline("it would need %" PRId64 " blocks, more than one launch has",
                          step->blocks);
    sweep_parameters *p = &step->parameters;
    p->along = grid.along;
    p->across = grid.across;
    p->splits = (int)grid.splits;
    p->rounds = grid.rounds;
    p->fast_threads = gn_long_divider_of(columns ? grid.across : grid.along, false);
    p->fast_blocks =
        gn_long_divider_of(l->design.clustered ? grid.splits : grid.line_blocks, l->needs_64_bits);
    GN_TRY(gn_kernel_get(l->program->context, "layers/sweep/kernel.cu", l->macros, entry,
                         (unsigned)(grid.along * grid.across), 0, &step->kernel));
    step->kernel.cluster = l->design.clustered ? (unsigned)grid.splits : 0;
    step->kernel.overlaps = true;
    return GPUNN_OK;
}

static gpunn_status add_stages(launches *l)
{
    const gn_sweep_design *d = &l->design;
    gpunn_type real = gn_program_real(l->program);
    int64_t lines = l->model.parameters.lines / d->pieces;
    int64_t parts = l->model.parameters.part_count = d->pieces * d->grid.splits;
    l->model.parts = gn_view_temporary(l->program, real, 3, (int64_t[]){lines, parts, 4}).origin;
    l->model.totals = gn_view_temporary(l->program, real, 2, (int64_t[]){lines, 4}).origin;

    gpu_step *step = NULL;
    GN_TRY(add_launch(l, "reduce", d->grid, d->columns, &step));
    int along =
        GN_MIN(1 << gn_bits_for(GN_MIN(gn_ceil_div(parts, 4), INT16_MAX)), SWEEP_MERGE_THREADS);
    int across = along <= 32 ? 64 / along : 1;
    gn_sweep_grid merging = {along, across, 1, 1, gn_ceil_div(lines, across)};
    GN_TRY(add_launch(l, "merge", merging, false, &step));
    step->parameters.lines = lines;
    if (!sweep_applies(d->layout.kind))
        return GPUNN_OK;

    /* What the first stage read last is still in the cache. */
    GN_TRY(add_launch(l, "elementwise", d->second_grid, d->columns, &step));
    step->parameters.backwards = true;
    return GPUNN_OK;
}

gpunn_status gn_sweep_add_gpu(gn_program *program, const gn_sweep_layout *layout)
{
    launches l = {.program = program};
    const gn_sweep_design *d = &l.design;
    if (!gn_sweep_design_make(program, layout, &l.design))
        return gn_decline("its lines are too long for sums across them");
    describe(&l);
    gn_program_note(program, "%s%s, %dx%d by %dx%" PRId64 "%s", d->ragged ? "ragged " : "",
                    d->columns ? "columns" : "rows", d->held, d->width, d->grid.along,
                    d->grid.splits, d->staged ? ", staged" : "");
    if (d->staged)
        return add_stages(&l);
    gpu_step *step = NULL;
    return add_launch(&l, sweep_reduces(layout->kind) ? "reduce" : "elementwise", d->grid,
                      d->columns, &step);
}

int64_t gn_sweep_crossing_rows(const gn_program *program, const gn_sweep *sweep)
{
    gn_sweep_layout layout;
    gn_sweep_design design;
    gn_sweep crossing = *sweep;
    crossing.slot[SLOT_FIRST] = gn_sweep_positions(&sweep->space, sweep->along);
    gn_sweep_lay_out(&crossing, &layout);
    layout.kind.options |= SWEEP_CROSSES;
    if (program->on_cpu || gn_tensor_count(&sweep->space) == 0 ||
        gn_sweep_count(&layout, true) == 1 || !gn_sweep_design_make(program, &layout, &design))
        return 0;
    return design.grid.line_blocks * design.grid.across;
}

int gn_sweep_folding_bits(const gn_program *program, const gn_sweep *sweep, int64_t run)
{
    gn_sweep_layout layout;
    gn_sweep_design d;
    gn_sweep folding = *sweep;
    folding.slot[SLOT_FIRST] = gn_sweep_positions(&sweep->space, ~0U);
    gn_sweep_lay_out(&folding, &layout);
    if (program->on_cpu || gn_tensor_count(&sweep->space) == 0 ||
        !gn_sweep_design_make(program, &layout, &d) || d.columns || d.ragged || d.staged ||
        d.layout.axis[0].stride[SLOT_FIRST] != 1)
        return 0;
    int64_t most = (int64_t)d.width * GN_MIN(d.grid.along, 32);
    int bits = __builtin_ctzll((uint64_t)(run | d.layout.axis[0].length | most));
    return bits >= LEAST_FOLD_BITS ? bits : 0;
}
