/* A sweep on the CPU. It walks one axis in runs. If that axis lies along the lines, a bundle is one
 * line, and otherwise a run of them. Threads take whole bundles, or where those are few, parts of
 * one. The parts depend only on the shape, so the number of threads changes no bit. */
#include "layers/sweep/cpu.h"

#include "core/crew.h"
#include "layers/runs.h"

enum {
    RUN = GN_SWEEP_RUN,
    SHORT_AXIS = 32,
    CACHE_LINE = 64,
    MOST_PARTS = 2 * GN_CREW_MOST,
    LEAST_PART = 1 << 15, /* elements */
    ELEMENT_BYTES = 8     /* that moving would take as long as an element's arithmetic */
};

typedef struct cpu_step {
    gn_step step;
    gn_sweep_layout layout;  /* axis 0 is that of the runs */
    unsigned varying;        /* the slots that are not the same all along a line */
    int64_t bundles, runs;   /* the runs of one bundle */
    int64_t elements, parts; /* of one bundle, at most */
    gn_sweep_sums *of_parts; /* scratch, which follows the step */
} cpu_step;

/* A place among the axes along a line, or among the others. */
typedef struct cursor {
    int64_t index[SWEEP_AXES], offset[SWEEP_SLOTS];
} cursor;

typedef struct job {
    const cpu_step *step;
    sweep_scalars scalars;
    void *data[SWEEP_SLOTS];
    gn_crew *crew; /* if it shares the parts */
} job;

typedef struct bundle {
    const job *work;
    cursor first;
    gn_sweep_pass pass;
    gn_sweep_run run;
} bundle;

static int64_t steps_of(const gn_sweep_layout *layout, int axis)
{
    return gn_ceil_div(layout->axis[axis].length, axis == 0 ? RUN : 1);
}

static void move_to(const gn_sweep_layout *layout, int axis, int64_t index, cursor *at)
{
    for (int slot = 0; slot < SWEEP_SLOTS; slot++)
        at->offset[slot] += (index - at->index[axis]) * layout->axis[axis].stride[slot];
    at->index[axis] = index;
}

static void seek(const gn_sweep_layout *layout, bool along, int64_t number, cursor *at)
{
    for (int axis = 0; axis < layout->rank && number > 0; axis++) {
        if (layout->axis[axis].along != along)
            continue;
        move_to(layout, axis, number % steps_of(layout, axis) * (axis == 0 ? RUN : 1), at);
        number /= steps_of(layout, axis);
    }
}

static void advance(const gn_sweep_layout *layout, bool along, cursor *at)
{
    for (int axis = 0; axis < layout->rank; axis++) {
        if (layout->axis[axis].along != along)
            continue;
        int64_t next = at->index[axis] + (axis == 0 ? RUN : 1);
        bool inside = next < layout->axis[axis].length;
        move_to(layout, axis, inside ? next : 0, at);
        if (inside)
            return;
    }
}

static int run_length(const gn_sweep_layout *layout, const cursor *at)
{
    return (int)GN_MIN(RUN, layout->axis[0].length - at->index[0]);
}

static void read_slots(bundle *b, unsigned slots, const cursor *at, int count)
{
    const gn_sweep_layout *layout = &b->work->step->layout;
    for (slots &= (1U << SLOT_POSITION) - 1; slots; slots &= slots - 1) {
        int slot = __builtin_ctz(slots);
        gn_run_read(layout->type[slot], b->work->data[slot], at->offset[slot],
                    layout->axis[0].stride[slot], count, b->run.value[slot]);
    }
}

static void write_slots(const bundle *b, unsigned slots, const cursor *at, int count)
{
    const gn_sweep_layout *layout = &b->work->step->layout;
    for (; slots; slots &= slots - 1) {
        int slot = __builtin_ctz(slots);
        gn_run_write(layout->type[slot], b->work->data[slot], at->offset[slot],
                     layout->axis[0].stride[slot], count, b->run.value[slot]);
    }
}

/* The passes over a run leave memory idle, unless the next is already on its way. */
static void prefetch_slots(const bundle *b, unsigned slots, const cursor *at)
{
    const gn_sweep_layout *layout = &b->work->step->layout;
    for (slots &= SWEEP_ELEMENT_RESULTS | SWEEP_LARGE_INPUTS; slots; slots &= slots - 1) {
        int slot = __builtin_ctz(slots);
        int64_t size = (int64_t)gpunn_type_size(layout->type[slot]);
        const char *first = (const char *)b->work->data[slot] + at->offset[slot] * size;
        int64_t bytes = layout->axis[0].stride[slot] == 1 ? run_length(layout, at) * size : 0;
        for (int64_t done = 0; done < bytes; done += CACHE_LINE)
            __builtin_prefetch(first + done);
    }
}

static void walk(bundle *b, int64_t begin, int64_t end)
{
    const cpu_step *step = b->work->step;
    const gn_sweep_layout *layout = &step->layout;
    const sweep_kind *kind = &layout->kind;
    unsigned slots =
        kind->reads & step->varying & (b->pass == GN_SWEEP_PIVOTS ? 1U << SLOT_X : ~0U);
    unsigned results = b->pass == GN_SWEEP_APPLIES ? kind->writes & SWEEP_ELEMENT_RESULTS : 0;
    cursor next = b->first;
    seek(layout, true, begin, &next);
    for (int64_t number = begin; number < end; number++) {
        cursor at = next;
        advance(layout, true, &next);
        b->run.count = run_length(layout, &at);
        b->run.position = at.offset[SLOT_POSITION];
        read_slots(b, slots, &at, b->run.count);
        if (number + 1 < end)
            prefetch_slots(b, slots | results, &next);
        gn_sweep_run_compute(&b->run, b->pass);
        write_slots(b, results, &at, b->run.count);
    }
}

static void walk_parts(const void *argument, int64_t begin, int64_t end)
{
    const bundle *whole = argument;
    const cpu_step *step = whole->work->step;
    bundle own = *whole;
    for (int64_t part = begin; part < end; part++) {
        own.run.sums = whole->run.sums;
        walk(&own, step->runs * part / step->parts, step->runs * (part + 1) / step->parts);
        step->of_parts[part] = own.run.sums;
    }
}

static void make_pass(bundle *b, gn_sweep_pass pass)
{
    const cpu_step *step = b->work->step;
    b->pass = pass;
    if (step->parts == 1) {
        walk(b, 0, step->runs);
        return;
    }
    gn_crew_share(b->work->crew, step->parts, step->elements / step->parts * ELEMENT_BYTES,
                  walk_parts, b);
    for (int64_t part = 0; part < step->parts && pass != GN_SWEEP_APPLIES; part++)
        gn_sweep_run_join(&b->run, pass, &step->of_parts[part]);
}

static void sweep_bundle(bundle *b)
{
    const cpu_step *step = b->work->step;
    const sweep_kind kind = step->layout.kind;
    gn_sweep_run *run = &b->run;
    int length = run_length(&step->layout, &b->first);
    run->lines = run->along ? 1 : length;
    unsigned constant = kind.reads & ~step->varying;
    unsigned of_elements =
        (1U << (kind.options & SWEEP_STATISTICS_VARY ? SLOT_FIRST : SLOT_MEAN)) - 1;
    read_slots(b, constant & of_elements, &b->first, length);
    read_slots(b, constant & ~of_elements, &b->first, run->lines);
    gn_sweep_run_start(run);
    if (sweep_reduces(kind) && (kind.formula == SWEEP_NORM || kind.formula == SWEEP_SOFTMAX)) {
        b->pass = GN_SWEEP_PIVOTS;
        if (kind.formula == SWEEP_NORM)
            walk(b, 0, GN_MIN(step->runs, 1));
        else
            make_pass(b, GN_SWEEP_PIVOTS);
        gn_sweep_run_end(run, GN_SWEEP_PIVOTS);
    }
    if (sweep_reduces(kind))
        make_pass(b, GN_SWEEP_ADDS);
    gn_sweep_run_end(run, GN_SWEEP_ADDS);
    write_slots(b, kind.writes & ~(unsigned)SWEEP_ELEMENT_RESULTS, &b->first, run->lines);
    if (sweep_applies(kind))
        make_pass(b, GN_SWEEP_APPLIES);
}

static void sweep_bundles(const void *argument, int64_t begin, int64_t end)
{
    const job *work = argument;
    const gn_sweep_layout *layout = &work->step->layout;
    bundle b = {work, .run = {.kind = layout->kind,
                              .scalars = work->scalars,
                              .along = layout->axis[0].along,
                              .position_step = layout->axis[0].stride[SLOT_POSITION]}};
    seek(layout, false, begin, &b.first);
    for (int64_t number = begin; number < end; number++, advance(layout, false, &b.first))
        sweep_bundle(&b);
}

static gpunn_status run_cpu(gpunn_context *context, const gn_step *step,
                            const gn_arguments *arguments)
{
    const cpu_step *own = (const cpu_step *)step;
    gn_crew crew = GN_CREW_INIT(context->settings.threads);
    job work = {own, .crew = &crew};
    gn_sweep_bind(&own->layout, arguments, &work.scalars, work.data);
    if (own->parts > 1)
        sweep_bundles(&work, 0, own->bundles);
    else
        gn_crew_share(&crew, own->bundles, own->elements * ELEMENT_BYTES, sweep_bundles, &work);
    gn_crew_dismiss(&crew);
    return GPUNN_OK;
}

gpunn_status gn_sweep_add_cpu(gn_program *program, const gn_sweep_layout *layout)
{
    cpu_step made = {.layout = *layout, .bundles = 1, .runs = 1};
    for (int slot = 0; slot < SWEEP_SLOTS; slot++)
        made.varying |= (unsigned)gn_sweep_varies(layout, slot) << slot;

    int chosen = 0;
    for (int axis = 1; axis < layout->rank && layout->axis[chosen].length < SHORT_AXIS; axis++)
        chosen = layout->axis[axis].length > layout->axis[chosen].length ? axis : chosen;
    made.layout.axis[0] = layout->axis[chosen];
    made.layout.axis[chosen] = layout->axis[0];

    for (int axis = 0; axis < layout->rank; axis++)
        *(made.layout.axis[axis].along ? &made.runs : &made.bundles) *=
            steps_of(&made.layout, axis);
    made.elements = made.runs * GN_MIN(made.layout.axis[0].length, RUN);
    made.parts = made.bundles < GN_CREW_MOST ? GN_MIN(made.elements / LEAST_PART, MOST_PARTS) : 0;
    size_t scratch = made.parts > 1 ? (size_t)made.parts * sizeof(gn_sweep_sums) : 0;
    made.parts = GN_MAX(made.parts, 1);

    cpu_step *step = gn_program_add(program, sizeof *step + scratch, run_cpu);
    if (!step)
        return gn_no_memory();
    made.step = step->step;
    made.of_parts = (gn_sweep_sums *)(step + 1);
    *step = made;
    return GPUNN_OK;
}
