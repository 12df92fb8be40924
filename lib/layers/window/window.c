/* Lays out a window step for either device, and runs it on the CPU a few channels at a time. */
#include "layers/window/window.h"

#include "layers/runs.h"

#include <math.h>
#include <stdlib.h>

#define REAL double
#define INDEX int64_t
#define INVERSE(x) (1 / (x))
#define GENERIC static inline
#include "layers/window/math.h"

enum {
    MOST_SOURCES = 36, /* of a result, before the axes are taken one at a time */
    DENSE_CHANNELS = 128,
    SPREAD_CHANNELS = 8 /* each is a stream of its own for the cache */
};

typedef struct cpu_step {
    gn_step step;
    gn_window_layout layout;
} cpu_step;

/* One result, in `count` channels. */
typedef struct gathering {
    const gn_window_layout *layout;
    void *data[GN_WINDOW_VIEWS];
    int64_t batch, channel, result[WINDOW_AXES];
    int count;
    bool begun;
    double value[DENSE_CHANNELS], choice[DENSE_CHANNELS];
} gathering;

typedef struct range {
    int64_t first, end;
} range;

static range sources_of(const gn_window *w, const window_axis *axis, int64_t result)
{
    return (range){
        window_bound(w->backward, axis, window_first(w->kind, w->backward, axis, result)),
        window_bound(w->backward, axis, window_end(w->kind, w->backward, axis, result))};
}

static int64_t offset_of(const gathering *g, int view, const int64_t *at)
{
    const window_strides *s = &g->layout->strides[view];
    return g->batch * s->batch + g->channel * s->channel + at[0] * s->axis[0] + at[1] * s->axis[1] +
           at[2] * s->axis[2];
}

static void read_view(const gathering *g, int view, const int64_t *at, double *values)
{
    gn_run_read(g->layout->window.view[view].tensor.type, g->data[view], offset_of(g, view, at),
                g->layout->strides[view].channel, g->count, values);
}

static void write_view(const gathering *g, int view, const double *values)
{
    gpunn_type type = g->layout->window.view[view].tensor.type;
    if (type != 0)
        gn_run_write(type, g->data[view], offset_of(g, view, g->result),
                     g->layout->strides[view].channel, g->count, values);
}

static void take_source(gathering *g, const int64_t *source, double weight, double place)
{
    const gn_window *w = &g->layout->window;
    double x[DENSE_CHANNELS];
    read_view(g, GN_WINDOW_SOURCE, source, x);
    if (w->kind != WINDOW_MAX) {
        for (int i = 0; i < g->count; i++)
            g->value[i] += weight * x[i];
    } else if (w->backward) {
        read_view(g, GN_WINDOW_CHOICES, source, g->choice);
        for (int i = 0; i < g->count; i++)
            g->value[i] += g->choice[i] == place ? x[i] : 0;
    } else {
        for (int i = 0; i < g->count; i++) {
            int64_t beats = !g->begun || window_beats(x[i], g->value[i]);
            g->choice[i] += (double)beats * (place - g->choice[i]); /* a branch would be missed */
            g->value[i] = (const double[]){g->value[i], x[i]}[beats];
        }
    }
    g->begun = true;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each axis
static void gather_axis(gathering *g, int index, int64_t *source, double weight, int64_t place)
{
    const gn_window *w = &g->layout->window;
    const window_axis *axis = &w->axis[index];
    int64_t result = g->result[index];
    range sources = sources_of(w, axis, result);
    for (int64_t at = sources.first; at < sources.end; at++) {
        double own = weight * window_weight(w->kind, w->backward, axis, result, at);
        int64_t inner = w->kind == WINDOW_MAX
                            ? place * axis->taps + window_place(w->backward, axis, result, at)
                            : 0;
        source[index] = at;
        if (own != 0 && index + 1 < WINDOW_AXES)
            gather_axis(g, index + 1, source, own, inner);
        else if (own != 0)
            take_source(g, source, own, (double)inner);
    }
}

static void gather_image(gathering *g)
{
    const gn_window *w = &g->layout->window;
    for (int axis = 0; axis >= 0;) {
        int64_t source[WINDOW_AXES] = {};
        g->begun = false;
        for (int i = 0; i < g->count; i++)
            g->value[i] = 0;
        gather_axis(g, WINDOW_AXES - g->layout->axes, source, 1, 0);
        write_view(g, GN_WINDOW_RESULT, g->value);
        if (!w->backward)
            write_view(g, GN_WINDOW_CHOICES, g->choice);
        for (axis = WINDOW_AXES - 1; axis >= 0 && ++g->result[axis] == gn_window_results(w, axis);)
            g->result[axis--] = 0;
    }
}

static gpunn_status run_cpu(gpunn_context *, const gn_step *step, const gn_arguments *arguments)
{
    const gn_window_layout *layout = &((const cpu_step *)step)->layout;
    gathering g = {.layout = layout};
    for (int view = 0; view < GN_WINDOW_VIEWS; view++)
        g.data[view] = gn_origin_data(layout->window.view[view].origin, arguments);
    int most = layout->strides[GN_WINDOW_SOURCE].channel == 1 ? DENSE_CHANNELS : SPREAD_CHANNELS;
    for (g.batch = 0; g.batch < layout->batch; g.batch++) {
        for (g.channel = 0; g.channel < layout->channels; g.channel += most) {
            g.count = (int)GN_MIN(most, layout->channels - g.channel);
            gather_image(&g);
        }
    }
    return GPUNN_OK;
}

window_axis gn_window_pool_axis(int64_t inputs, int64_t outputs, int64_t taps, int64_t stride,
                                int64_t pad, int64_t pad_end)
{
    return (window_axis){.step.value = stride,
                         .unit.value = 1,
                         .shift = -pad,
                         .taps = taps,
                         .inputs = inputs,
                         .outputs = outputs,
                         .padded_end = inputs + pad_end};
}

gn_footprint gn_window_footprint(const gn_window *w, int index, int tile)
{
    /* Away from the start, the pattern repeats after `step` inputs or `unit` outputs. */
    const window_axis *axis = &w->axis[index];
    int64_t period = w->backward ? axis->step.value : axis->unit.value;
    int64_t results = GN_MIN(gn_window_results(w, index), (period + axis->taps + 1) * tile);
    gn_footprint foot = {1, 0};
    for (int64_t result = 0; result < results; result++) {
        int64_t first = window_first(w->kind, w->backward, axis, result / tile * tile);
        range sources = sources_of(w, axis, result);
        if (sources.end - first > WINDOW_MOST_FOOT)
            return (gn_footprint){};
        for (int at = 0; first + at < sources.end; at++) {
            if (window_weight(w->kind, w->backward, axis, result, first + at) == 0)
                continue;
            foot.length = GN_MAX(foot.length, at + 1);
            foot.pattern |= 1U << at << (result % tile ? WINDOW_MOST_FOOT : 0);
        }
    }
    return foot;
}

static gpunn_status add_step(gn_program *program, const gn_window *window)
{
    const gpunn_tensor *source = &window->view[GN_WINDOW_SOURCE].tensor;
    gn_window_layout layout = {*window,
                               GN_MAX(GN_MIN(source->rank - 2, WINDOW_AXES), 1),
                               source->shape[0],
                               source->shape[1],
                               {}};
    bool joins = true;
    for (int view = 0; view < GN_WINDOW_VIEWS; view++) {
        const int64_t *strides = window->view[view].tensor.strides;
        window_strides *s = &layout.strides[view];
        *s = (window_strides){strides[0], strides[layout.channels > 1], {}};
        for (int axis = 0; axis < layout.axes; axis++)
            s->axis[WINDOW_AXES - layout.axes + axis] = strides[2 + axis];
        joins &= s->batch == s->channel * layout.channels;
    }
    if (joins) {
        layout.channels *= layout.batch;
        layout.batch = 1;
    }
    for (int axis = 0, own = layout.axes - WINDOW_AXES; axis < WINDOW_AXES; axis++, own++)
        layout.window.axis[axis] =
            own < 0 ? gn_window_pool_axis(1, 1, 1, 1, 0, 0) : window->axis[own];
    for (window_axis *axis = layout.window.axis; axis < layout.window.axis + WINDOW_AXES; axis++)
        axis->margin =
            gn_ceil_div(axis->taps * axis->unit.value + llabs(axis->shift), axis->step.value);

    if (!program->on_cpu)
        return gn_window_add_gpu(program, &layout);
    cpu_step *step = gn_program_add(program, sizeof *step, run_cpu);
    if (!step)
        return gn_no_memory();
    step->layout = layout;
    return GPUNN_OK;
}

/* Not where the choices are needed, nor where one pass reads each source once and in whole lines.
 */
static bool separates(const gn_window *window)
{
    const gpunn_tensor *source = &window->view[GN_WINDOW_SOURCE].tensor;
    double all = 1;
    double most = 1;
    bool overlaps = false;
    for (const window_axis *axis = window->axis; axis < window->axis + source->rank - 2; axis++) {
        double cover = (double)axis->taps * (double)axis->unit.value / (double)axis->step.value;
        double sources = window->backward ? ceil(cover) : (double)axis->taps;
        overlaps |= window->backward ? axis->taps > 1 : cover > 1;
        all *= sources;
        most = fmax(most, sources);
    }
    return all > MOST_SOURCES && all > 2 * most && (overlaps || source->strides[1] != 1) &&
           window->view[GN_WINDOW_CHOICES].tensor.type == 0;
}

gpunn_status gn_window_add(gn_program *program, const gn_window *window)
{
    if (!separates(window))
        return add_step(program, window);
    gn_view source = window->view[GN_WINDOW_SOURCE];
    int axes = GN_MIN(source.tensor.rank - 2, WINDOW_AXES);
    for (int own = 0; own < axes; own++) {
        gn_window part = *window;
        for (int axis = 0; axis < axes; axis++) {
            int64_t length = source.tensor.shape[2 + axis];
            if (axis != own)
                part.axis[axis] = gn_window_pool_axis(length, length, 1, 1, 0, 0);
        }
        part.view[GN_WINDOW_SOURCE] = source;
        source.tensor.shape[2 + own] = gn_window_results(window, own);
        if (own + 1 < axes)
            part.view[GN_WINDOW_RESULT] = source =
                gn_view_temporary_like(program, gn_program_real(program), &source.tensor);
        GN_TRY(add_step(program, &part));
    }
    return GPUNN_OK;
}
