/* A sweep on the CPU. It walks one axis in runs that fit the L1 cache. If that axis lies along the
 * lines, it finishes one line at a time, and otherwise a run of them. */
#include "layers/runs.h"
#include "layers/sweep/sweep.h"

#include <math.h>

#define REAL double
#define INDEX int64_t
#define GENERIC [[gnu::always_inline]] static inline
#define NAME(function) function
#define MATH(function) function
#define LARGER(a, b) ((b) > (a) ? (b) : (a))
#define QUICK(function) quick_##function
#define quick_exp exp
#define quick_inverse(x) (1 / (x))
#define quick_power pow
#define ROOT_INVERSE(x) (1 / sqrt(x))
#include "layers/sweep/math.h"

enum {
    RUN = 128,
    SHORT_AXIS = 8
};

typedef struct cpu_step {
    gn_step step;
    gn_sweep_layout layout; /* axis 0 is that of the runs */
    unsigned varying;       /* the slots that are not the same all along a line */
} cpu_step;

typedef struct walk {
    const gn_sweep_layout *layout;
    unsigned varying;
    sweep_scalars scalars;
    void *data[SWEEP_SLOTS];
    int lines; /* that are under way */
    double value[SLOT_POSITION][RUN];
    sweep_line line[RUN];
    sweep_sums sums[RUN];
} walk;

/* A place among the axes along a line, or among the others. */
typedef struct cursor {
    int64_t index[SWEEP_AXES], offset[SWEEP_SLOTS];
} cursor;

static bool advance(const gn_sweep_layout *layout, bool along, cursor *at)
{
    for (int index = 0; index < layout->rank; index++) {
        const gn_sweep_axis *axis = &layout->axis[index];
        if (axis->along != along)
            continue;
        int64_t step = index == 0 ? RUN : 1;
        bool inside = at->index[index] + step < axis->length;
        step = inside ? step : -at->index[index];
        at->index[index] += step;
        for (int slot = 0; slot < SWEEP_SLOTS; slot++)
            at->offset[slot] += step * axis->stride[slot];
        if (inside)
            return true;
    }
    return false;
}

static int run_length(const walk *w, const cursor *at)
{
    return (int)GN_MIN(RUN, w->layout->axis[0].length - at->index[0]);
}

static void read_slots(walk *w, unsigned slots, const cursor *at, int count)
{
    for (slots &= (1U << SLOT_POSITION) - 1; slots; slots &= slots - 1) {
        int slot = __builtin_ctz(slots);
        gn_run_read(w->layout->type[slot], w->data[slot], at->offset[slot],
                    w->layout->axis[0].stride[slot], count, w->value[slot]);
    }
}

static void write_slots(const walk *w, unsigned slots, const cursor *at, int count)
{
    for (; slots; slots &= slots - 1) {
        int slot = __builtin_ctz(slots);
        gn_run_write(w->layout->type[slot], w->data[slot], at->offset[slot],
                     w->layout->axis[0].stride[slot], count, w->value[slot]);
    }
}

GENERIC sweep_element element_at(const walk *w, const cursor *at, int i)
{
    sweep_element e = {
        .integer = (int32_t)w->value[SLOT_INTEGER][i],
        .position = at->offset[SLOT_POSITION] + i * w->layout->axis[0].stride[SLOT_POSITION],
    };
#pragma GCC unroll 16
    for (int slot = 0; slot < SLOT_INTEGER; slot++)
        e.value[slot] = w->value[slot][i];
    return e;
}

GENERIC void add_run(sweep_kind kind, walk *w, const cursor *at, int count)
{
    int length = w->lines == 1 ? count : 1;
    for (int line = 0; line < w->lines; line++) {
        sweep_sums sums = w->sums[line];
        double pivot = sums.pivot;
        for (int i = line; i < line + length; i++)
            pivot = sweep_pivot(kind, &sums, pivot, w->value[SLOT_X][i]);
        sweep_rebase(kind, &sums, pivot);
        for (int i = line; i < line + length; i++) {
            sweep_element e = element_at(w, at, i);
            sweep_add(kind, &w->scalars, &w->line[line], &e, &sums);
        }
        w->sums[line] = sums;
    }
}

GENERIC void apply_run(sweep_kind kind, walk *w, const cursor *at, int count)
{
    const sweep_scalars scalars = w->scalars;
    int step = w->lines > 1;
    for (int i = 0; i < count; i++) {
        sweep_element e = element_at(w, at, i);
        w->value[SLOT_OUT][i] = sweep_apply(kind, &scalars, &w->line[i * step], &e);
        if (kind.formula == SWEEP_NORM_GRAD)
            w->value[SLOT_OUT2][i] = e.value[SLOT_OUT2];
    }
}

/* Each formula gets its own copy of the inner loops. */
#define WITH_FORMULA(constant)                                                                     \
    case constant:                                                                                 \
        kind.formula = constant;                                                                   \
        adds ? add_run(kind, w, at, count) : apply_run(kind, w, at, count);                        \
        break

static void compute_run(walk *w, bool adds, const cursor *at, int count)
{
    sweep_kind kind = w->layout->kind;
    switch (kind.formula) {
        WITH_FORMULA(SWEEP_ADD);
        WITH_FORMULA(SWEEP_MULTIPLY);
        WITH_FORMULA(SWEEP_DIVIDE_ROOT);
        WITH_FORMULA(SWEEP_ACTIVATE);
        WITH_FORMULA(SWEEP_ACTIVATE_GRAD);
        WITH_FORMULA(SWEEP_DROPOUT);
        WITH_FORMULA(SWEEP_LRN);
        WITH_FORMULA(SWEEP_SUM);
        WITH_FORMULA(SWEEP_LARGEST);
        WITH_FORMULA(SWEEP_SOFTMAX);
        WITH_FORMULA(SWEEP_SOFTMAX_GRAD);
        WITH_FORMULA(SWEEP_NORM);
        WITH_FORMULA(SWEEP_NORM_GRAD);
    default:
        break;
    }
}

static void pass(walk *w, cursor at, bool adds)
{
    const sweep_kind *kind = &w->layout->kind;
    if (gn_sweep_count(w->layout, true) == 0)
        return;
    do {
        int count = run_length(w, &at);
        read_slots(w, kind->reads & w->varying, &at, count);
        compute_run(w, adds, &at, count);
        if (!adds)
            write_slots(w, kind->writes & SWEEP_ELEMENT_RESULTS, &at, count);
    } while (advance(w->layout, true, &at));
}

static void sweep_lines(walk *w, const cursor *at)
{
    sweep_kind kind = w->layout->kind;
    w->lines = w->layout->axis[0].along ? 1 : run_length(w, at);
    unsigned constant = kind.reads & ~w->varying;
    unsigned of_elements =
        (1U << (kind.options & SWEEP_STATISTICS_VARY ? SLOT_FIRST : SLOT_MEAN)) - 1;
    read_slots(w, constant & of_elements, at, run_length(w, at));
    read_slots(w, constant & ~of_elements, at, w->lines);
    for (int line = 0; line < w->lines; line++) {
        sweep_element e = element_at(w, at, line);
        w->line[line] = sweep_start(kind, &w->scalars, &e);
        w->sums[line] = sweep_no_sums(kind);
    }
    if (sweep_reduces(kind))
        pass(w, *at, true);
    for (int line = 0; line < w->lines; line++) {
        sweep_element e = element_at(w, at, line);
        sweep_close(kind, &w->sums[line]);
        sweep_finish(kind, &w->scalars, w->sums[line], &e, &w->line[line]);
        for (int slot = SLOT_MEAN; slot < SLOT_INTEGER; slot++)
            w->value[slot][line] = e.value[slot];
    }
    write_slots(w, kind.writes & ~(unsigned)SWEEP_ELEMENT_RESULTS, at, w->lines);
    if (sweep_applies(kind))
        pass(w, *at, false);
}

static gpunn_status run_cpu(gpunn_context *, const gn_step *step, const gn_arguments *arguments)
{
    const cpu_step *own = (const cpu_step *)step;
    walk w = {.layout = &own->layout, .varying = own->varying};
    gn_sweep_bind(w.layout, arguments, &w.scalars, w.data);
    cursor at = {};
    do
        sweep_lines(&w, &at);
    while (advance(w.layout, false, &at));
    return GPUNN_OK;
}

gpunn_status gn_sweep_add_cpu(gn_program *program, const gn_sweep_layout *layout)
{
    cpu_step *step = gn_program_add(program, sizeof *step, run_cpu);
    if (!step)
        return gn_no_memory();
    step->layout = *layout;
    for (int slot = 0; slot < SWEEP_SLOTS; slot++)
        step->varying |= (unsigned)gn_sweep_varies(layout, slot) << slot;

    int chosen = 0;
    for (int axis = 1; axis < layout->rank && layout->axis[chosen].length < SHORT_AXIS; axis++)
        chosen = layout->axis[axis].length > layout->axis[chosen].length ? axis : chosen;
    step->layout.axis[0] = layout->axis[chosen];
    step->layout.axis[chosen] = layout->axis[0];
    return GPUNN_OK;
}
