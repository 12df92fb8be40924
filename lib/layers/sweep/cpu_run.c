/* The formulas of sweep/math.h as vector loops over a run. A pass finds each line's pivot first, so
 * the lanes and the threads that share a line have one pivot, and their sums simply add. */
#include "core/vector.h"
#include "layers/activation.h"
#include "layers/sweep/cpu.h"

#define REAL double
#define INDEX int64_t
#define GENERIC GN_INLINE
#define NAME(function) function
#define MATH(function) function
#define LARGER(a, b) ((b) > (a) ? (b) : (a))
#define QUICK(function) quick_##function
#define quick_exp exp
#define quick_inverse(x) (1 / (x))
#define quick_power pow
#define ROOT_INVERSE(x) (1 / sqrt(x))
#include "layers/sweep/math.h"

GN_INLINE sweep_element element_at(const gn_sweep_run *run, int64_t i)
{
    const double (*v)[GN_SWEEP_PITCH] = run->value;
    static_assert(SLOT_INTEGER == 11);
    return (sweep_element){{v[0][i], v[1][i], v[2][i], v[3][i], v[4][i], v[5][i], v[6][i], v[7][i],
                            v[8][i], v[9][i], v[10][i]},
                           (int32_t)v[SLOT_INTEGER][i],
                           run->position + i * run->position_step};
}

GN_INLINE sweep_sums sums_at(const gn_sweep_sums *table, int64_t i)
{
    return (sweep_sums){table->pivot[i], table->first[i], table->second[i], table->count[i]};
}

GN_INLINE void set_sums(gn_sweep_sums *table, int64_t i, sweep_sums sums)
{
    table->pivot[i] = sums.pivot;
    table->first[i] = sums.first;
    table->second[i] = sums.second;
    table->count[i] = sums.count;
}

GN_INLINE sweep_line line_at(const gn_sweep_lines *table, int64_t i)
{
    return (sweep_line){table->centre[i], table->factor[i], table->first[i],
                        table->second[i], table->key[i],    table->chosen[i]};
}

GN_INLINE void set_line(gn_sweep_lines *table, int64_t i, sweep_line line)
{
    table->centre[i] = line.centre;
    table->factor[i] = line.factor;
    table->first[i] = line.first;
    table->second[i] = line.second;
    table->key[i] = line.key;
    table->chosen[i] = line.chosen;
}

/* To all the lanes of line `index`. */
GN_INLINE void give(gn_sweep_run *run, int index, sweep_line line, sweep_sums sums)
{
    if (!run->along) {
        set_line(&run->line, index, line);
        set_sums(&run->sums, index, sums);
        return;
    }
    for (int lane = 0; lane < GN_LANES; lane++) {
        set_line(&run->line, lane, line);
        set_sums(&run->sums, lane, sums);
    }
}

GN_INLINE void compute(sweep_kind kind, gn_sweep_pass pass, gn_sweep_run *run)
{
    const sweep_scalars scalars = run->scalars;
    const int64_t count = run->count;
    const int64_t across = run->along ? 0 : -1;
    GN_EACH_LANE (i, lane, count) {
        int64_t own = (i_group & across) + lane;
        sweep_element e = element_at(run, i);
        sweep_line line = line_at(&run->line, own);
        sweep_sums before = sums_at(&run->sums, own);
        sweep_sums sums = before;
        if (pass == GN_SWEEP_PIVOTS) {
            sums.pivot = sweep_pivot(kind, &sums, sums.pivot, e.value[SLOT_X]);
            run->sums.pivot[own] = i < count ? sums.pivot : before.pivot;
        } else if (pass == GN_SWEEP_ADDS) {
            sweep_add(kind, &scalars, &line, &e, &sums);
            run->sums.pivot[own] = i < count ? sums.pivot : before.pivot;
            run->sums.first[own] = i < count ? sums.first : before.first;
            run->sums.second[own] = i < count ? sums.second : before.second;
            run->sums.count[own] = i < count ? sums.count : before.count;
        } else {
            run->value[SLOT_OUT][i] = sweep_apply(kind, &scalars, &line, &e);
            if (kind.formula == SWEEP_NORM_GRAD)
                run->value[SLOT_OUT2][i] = e.value[SLOT_OUT2];
        }
    }
}

/* A loop is vectorised only if what decides its branches is known, so each value gets its own. */
#define FORMULA(constant, ...)                                                                     \
    case constant:                                                                                 \
        kind.formula = constant;                                                                   \
        __VA_ARGS__;                                                                               \
        break
#define WITH_BIT(set, bit, ...)                                                                    \
    if (kind.set & (bit)) {                                                                        \
        kind.set |= (bit);                                                                         \
        __VA_ARGS__;                                                                               \
    } else {                                                                                       \
        kind.set &= ~(unsigned)(bit);                                                              \
        __VA_ARGS__;                                                                               \
    }
/* The other activations share a scalar loop. */
#define WITH_RELU(bit, ...)                                                                        \
    switch (kind.activation) {                                                                     \
        GN_ACTIVATION_CASE(GN_IDENTITY, kind.activation, WITH_BIT(options, bit, __VA_ARGS__));     \
        GN_ACTIVATION_CASE(GN_RELU, kind.activation, WITH_BIT(options, bit, __VA_ARGS__));         \
    default:                                                                                       \
        __VA_ARGS__;                                                                               \
    }

// NOLINTBEGIN(bugprone-branch-clone,readability-function-size)
GN_VECTORISED static void add_run(gn_sweep_run *run)
{
    sweep_kind kind = run->kind;
#define LOOP compute(kind, GN_SWEEP_ADDS, run)
    switch (kind.formula) {
        FORMULA(SWEEP_SUM, WITH_BIT(reads, 1U << SLOT_Y, WITH_BIT(reads, 1U << SLOT_Z, LOOP)));
        FORMULA(SWEEP_LARGEST, LOOP);
        FORMULA(SWEEP_SOFTMAX, LOOP);
        FORMULA(SWEEP_SOFTMAX_GRAD, LOOP);
        FORMULA(SWEEP_NORM, LOOP);
        FORMULA(SWEEP_NORM_GRAD, WITH_RELU(SWEEP_STATISTICS_VARY, LOOP));
    default:
        break;
    }
#undef LOOP
}

GN_VECTORISED static void apply_run(gn_sweep_run *run)
{
    sweep_kind kind = run->kind;
#define LOOP compute(kind, GN_SWEEP_APPLIES, run)
    switch (kind.formula) {
        FORMULA(SWEEP_ADD, LOOP);
        FORMULA(SWEEP_MULTIPLY, LOOP);
        FORMULA(SWEEP_DIVIDE_ROOT, LOOP);
        FORMULA(SWEEP_ACTIVATE, GN_WITH_ACTIVATION(kind.activation, LOOP));
        FORMULA(SWEEP_ACTIVATE_GRAD,
                WITH_BIT(options, SWEEP_FROM_OUTPUT, GN_WITH_ACTIVATION(kind.activation, LOOP)));
        FORMULA(SWEEP_DROPOUT, LOOP);
        FORMULA(SWEEP_LRN, LOOP);
        FORMULA(SWEEP_LARGEST, LOOP);
        FORMULA(SWEEP_SOFTMAX,
                WITH_BIT(options, SWEEP_LOGARITHM, WITH_BIT(reads, 1U << SLOT_INTEGER, LOOP)));
        FORMULA(SWEEP_SOFTMAX_GRAD, WITH_BIT(options, SWEEP_LOGARITHM, LOOP));
        FORMULA(SWEEP_NORM, GN_WITH_ACTIVATION(kind.activation, LOOP));
        FORMULA(SWEEP_NORM_GRAD, WITH_RELU(SWEEP_WEIGHTED, LOOP));
    default:
        break;
    }
#undef LOOP
}
// NOLINTEND(bugprone-branch-clone,readability-function-size)

/* A normalisation takes any element for its pivot, and a softmax the largest. */
GN_VECTORISED static void pivot_run(gn_sweep_run *run)
{
    if (run->kind.formula == SWEEP_NORM)
        compute((sweep_kind){.formula = SWEEP_NORM}, GN_SWEEP_PIVOTS, run);
    else
        compute((sweep_kind){.formula = SWEEP_SOFTMAX}, GN_SWEEP_PIVOTS, run);
}

void gn_sweep_run_compute(gn_sweep_run *run, gn_sweep_pass pass)
{
    static void (*const loops[])(gn_sweep_run *) = {pivot_run, add_run, apply_run};
    loops[pass](run);
}

void gn_sweep_run_start(gn_sweep_run *run)
{
    for (int index = 0; index < run->lines; index++) {
        sweep_element e = element_at(run, index);
        give(run, index, sweep_start(run->kind, &run->scalars, &e), sweep_no_sums(run->kind));
    }
}

GN_INLINE sweep_sums joined(sweep_kind kind, gn_sweep_pass pass, sweep_sums a, sweep_sums b)
{
    if (kind.formula == SWEEP_LARGEST)
        return sweep_merge(kind, a, b);
    if (pass == GN_SWEEP_PIVOTS)
        a.pivot = kind.formula == SWEEP_SOFTMAX ? LARGER(a.pivot, b.pivot) : a.pivot;
    return (sweep_sums){a.pivot, a.first + b.first, a.second + b.second, a.count + b.count};
}

void gn_sweep_run_join(gn_sweep_run *run, gn_sweep_pass pass, const gn_sweep_sums *other)
{
    for (int lane = 0; lane < (run->along ? GN_LANES : run->lines); lane++)
        set_sums(&run->sums, lane,
                 joined(run->kind, pass, sums_at(&run->sums, lane), sums_at(other, lane)));
}

void gn_sweep_run_end(gn_sweep_run *run, gn_sweep_pass pass)
{
    const sweep_kind kind = run->kind;
    for (int index = 0; index < run->lines; index++) {
        sweep_line line = line_at(&run->line, index);
        sweep_sums sums = sums_at(&run->sums, index);
        for (int lane = 1; lane < GN_LANES && run->along && sweep_reduces(kind); lane++)
            sums = joined(kind, pass, sums, sums_at(&run->sums, lane));
        if (pass == GN_SWEEP_ADDS) {
            sweep_element e = element_at(run, index);
            sweep_close(kind, &sums);
            sweep_finish(kind, &run->scalars, sums, &e, &line);
            for (int slot = SLOT_MEAN; slot < SLOT_INTEGER; slot++)
                run->value[slot][index] = e.value[slot];
        }
        give(run, index, line, sums);
    }
}
