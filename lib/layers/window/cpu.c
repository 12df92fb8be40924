/* A window step on the CPU. A thread takes a strip of results along the last axis, tabulates their
 * sources and weights once, and goes through the rows of its images. A vector's lanes are the
 * strip's results where rows are dense, and otherwise the channels of one result. */
#include "core/crew.h"
#include "layers/runs.h"
#include "layers/window/host_math.h"

#include <string.h>

enum {
    LAST = WINDOW_AXES - 1,
    RUN = 128,
    SPREAD_CHANNELS = 16, /* each is a stream of its own for the cache */
    MOST_TAPS = 12,       /* of a result, in the table */
    MOST_SPAN = 1024,     /* sources under a strip */
    SHORT_ROW = 12
};

typedef struct cpu_step {
    gn_step step;
    gn_window_layout layout;
    bool tabulated; /* if not, a strip is one result */
    bool by_rows;
    int64_t width, channels; /* of a strip */
    int64_t strips, blocks, rows;
} cpu_step;

typedef struct job {
    const cpu_step *step;
    void *data[GN_WINDOW_VIEWS];
} job;

/* One source of each result of a strip. Its weight is 0 if it does not exist. */
typedef struct tap {
    double weight[RUN], place[RUN];
    int32_t source[RUN]; /* from the strip's first */
} tap;

typedef struct gathering {
    alignas(64) double value[RUN], choice[RUN];
    double x[MOST_SPAN], chosen[MOST_SPAN]; /* the sources, and their choices in a gradient */
    tap table[MOST_TAPS];
    const cpu_step *step;
    const gn_window *window;
    void *const *data;
    int64_t batch, channel, result[WINDOW_AXES];
    window_range span;
    int taps, width;
    int column; /* of the result in the strip */
    int count;  /* of lanes */
} gathering;

static int64_t offset_of(const gathering *g, int view, const int64_t *at)
{
    const window_strides *s = &g->step->layout.strides[view];
    return g->batch * s->batch + g->channel * s->channel + at[0] * s->axis[0] + at[1] * s->axis[1] +
           at[2] * s->axis[2];
}

static int64_t lane_stride(const gathering *g, int view)
{
    const window_strides *s = &g->step->layout.strides[view];
    return g->step->by_rows ? s->axis[LAST] : s->channel;
}

static void read_sources(gathering *g, const int64_t *at, int count)
{
    bool has_choices = g->window->kind == WINDOW_MAX && g->window->backward;
    for (int view = GN_WINDOW_SOURCE; view <= GN_WINDOW_SOURCE + has_choices; view++)
        gn_run_read(g->window->view[view].tensor.type, g->data[view], offset_of(g, view, at),
                    lane_stride(g, view), count, view == GN_WINDOW_SOURCE ? g->x : g->chosen);
}

static void write_view(const gathering *g, int view, const double *values)
{
    gpunn_type type = g->window->view[view].tensor.type;
    if (type != 0)
        gn_run_write(type, g->data[view], offset_of(g, view, g->result), lane_stride(g, view),
                     g->count, values);
}

/* Adds a source to each lane: the one of a row of the table, or without one its own channel's. A
 * maximum's choice is negative until it has met a source. */
GN_INLINE void take(gathering *g, bool by_rows, const tap *row, double weight, double place)
{
#define EACH_SOURCE(...)                                                                           \
    GN_EACH_LANE (i, lane, count) {                                                                \
        int64_t at = by_rows ? row->source[i] : i;                                                 \
        double own_weight = by_rows ? weight * row->weight[i] : weight;                            \
        [[maybe_unused]] double own_place = by_rows ? place + row->place[i] : place;               \
        double x = g->x[at];                                                                       \
        double value = g->value[i];                                                                \
        __VA_ARGS__;                                                                               \
    }
    const int count = g->count;
    if (g->window->kind != WINDOW_MAX) {
        EACH_SOURCE(g->value[i] = value + (own_weight != 0 ? own_weight * x : 0));
    } else if (g->window->backward) {
        EACH_SOURCE(g->value[i] =
                        value + (((own_weight != 0) & (g->chosen[at] == own_place)) ? x : 0));
    } else {
        EACH_SOURCE({
            double choice = g->choice[i];
            double rival = own_weight != 0 ? own_place : choice;
            double kept = choice < 0 ? rival : choice;
            double winner = window_beats(x, value) ? rival : kept;
            g->value[i] = winner == choice ? value : x;
            g->choice[i] = winner;
        });
    }
#undef EACH_SOURCE
}

GN_VECTORISED static void take_row(gathering *g, double weight, double place)
{
    for (int index = 0; index < g->taps; index++)
        take(g, true, &g->table[index], weight, place);
}

GN_VECTORISED static void take_channels(gathering *g, double weight, double place)
{
    take(g, false, nullptr, weight, place);
}

static void take_tabulated(gathering *g, int64_t *source, double weight, double place)
{
    source[LAST] = g->span.first;
    if (g->step->by_rows) {
        read_sources(g, source, (int)(g->span.end - g->span.first));
        take_row(g, weight, place);
        return;
    }
    for (const tap *row = g->table; row < g->table + g->taps; row++) {
        if (row->weight[g->column] == 0)
            continue;
        source[LAST] = g->span.first + row->source[g->column];
        read_sources(g, source, g->count);
        take_channels(g, weight * row->weight[g->column], place + row->place[g->column]);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): once for each axis
static void gather_axis(gathering *g, int index, int64_t *source, double weight, int64_t place)
{
    const gn_window *w = g->window;
    if (index == WINDOW_AXES) {
        read_sources(g, source, g->count);
        take_channels(g, weight, (double)place);
        return;
    }
    const window_axis *axis = &w->axis[index];
    place *= w->kind == WINDOW_MAX ? axis->taps : 0;
    if (index == LAST && g->step->tabulated) {
        take_tabulated(g, source, weight, (double)place);
        return;
    }
    int64_t result = g->result[index];
    window_range sources = window_sources(w, axis, result);
    for (int64_t at = sources.first; at < sources.end; at++) {
        double own = weight * window_weight(w->kind, w->backward, axis, result, at);
        source[index] = at;
        if (own != 0)
            gather_axis(g, index + 1, source, own,
                        place + window_place(w->backward, axis, result, at));
    }
}

GN_VECTORISED static void clear(gathering *g)
{
    const int count = g->count;
    GN_EACH_LANE (i, lane, count) {
        g->value[i] = 0;
        g->choice[i] = -1;
    }
}

static void gather(gathering *g)
{
    int64_t source[WINDOW_AXES] = {};
    clear(g);
    gather_axis(g, WINDOW_AXES - g->step->layout.axes, source, 1, 0);
    write_view(g, GN_WINDOW_RESULT, g->value);
    if (!g->window->backward)
        write_view(g, GN_WINDOW_CHOICES, g->choice);
}

static void tabulate(gathering *g, int64_t first)
{
    const gn_window *w = g->window;
    const window_axis *axis = &w->axis[LAST];
    g->span = (window_range){window_sources(w, axis, first).first,
                             window_sources(w, axis, first + g->width - 1).end};
    g->taps = 0;
    for (int i = 0; i < g->width; i++) {
        window_range sources = window_sources(w, axis, first + i);
        for (int index = 0; index < sources.end - sources.first; index++) {
            int64_t at = sources.first + index;
            tap *row = &g->table[index];
            if (index == g->taps)
                g->table[g->taps++] = (tap){};
            row->weight[i] = window_weight(w->kind, w->backward, axis, first + i, at);
            row->place[i] = (double)window_place(w->backward, axis, first + i, at);
            row->source[i] = (int32_t)(at - g->span.first);
        }
    }
}

/* The items are numbered by strip, image, block of channels and row. */
static void gather_rows(const void *argument, int64_t begin, int64_t end)
{
    const job *work = argument;
    const cpu_step *step = work->step;
    const gn_window_layout *layout = &step->layout;
    gathering g; /* a small call would spend most of its time on clearing all this */
    memset(&g, 0, offsetof(gathering, table));
    g.step = step;
    g.window = &layout->window;
    g.data = work->data;
    int64_t height = gn_window_results(g.window, 1);
    for (int64_t item = begin, first = -1; item < end; item++) {
        int64_t block = item / step->rows;
        int64_t image = block / step->blocks;
        int64_t strip = image / layout->batch * step->width;
        g.result[0] = item % step->rows / height;
        g.result[1] = item % height;
        g.channel = block % step->blocks * step->channels;
        g.batch = image % layout->batch;
        g.width = (int)GN_MIN(step->width, gn_window_results(g.window, LAST) - strip);
        g.count =
            step->by_rows ? g.width : (int)GN_MIN(step->channels, layout->channels - g.channel);
        if (step->tabulated && strip != first)
            tabulate(&g, first = strip);
        for (g.column = 0; g.column < (step->by_rows ? 1 : g.width); g.column++) {
            g.result[LAST] = strip + g.column;
            gather(&g);
        }
    }
}

static gpunn_status run_cpu(gpunn_context *context, const gn_step *step,
                            const gn_arguments *arguments)
{
    const cpu_step *own = (const cpu_step *)step;
    job work = {own, {}};
    for (int view = 0; view < GN_WINDOW_VIEWS; view++)
        work.data[view] = gn_origin_data(own->layout.window.view[view].origin, arguments);
    gn_crew_run(context->settings.threads,
                own->strips * own->layout.batch * own->blocks * own->rows,
                own->width * own->channels * 32, gather_rows, &work);
    return GPUNN_OK;
}

gpunn_status gn_window_add_cpu(gn_program *program, const gn_window_layout *layout)
{
    cpu_step *step = gn_program_add(program, sizeof *step, run_cpu);
    if (!step)
        return gn_no_memory();
    const gn_window *w = &layout->window;
    const window_axis *axis = &w->axis[LAST];
    const window_strides *strides = &layout->strides[GN_WINDOW_SOURCE];
    int64_t results = gn_window_results(w, LAST);

    /* How far apart the first sources of two neighbours can be, and how many each can have. */
    double ratio = (double)axis->step.value / (double)axis->unit.value;
    double pitch = ceil(w->backward ? 1 / ratio : ratio);
    double taps = w->backward ? ceil((double)axis->taps / ratio) + 1 : (double)axis->taps;
    step->layout = *layout;
    step->tabulated = taps <= MOST_TAPS && pitch * SHORT_ROW <= MOST_SPAN;
    step->width =
        step->tabulated ? (int64_t)fmin((MOST_SPAN - MOST_TAPS) / fmax(pitch, 1), RUN) : 1;
    step->width = GN_MAX(GN_MIN(step->width, results), 1);
    step->by_rows = step->tabulated && step->width > GN_MIN(layout->channels, SHORT_ROW - 1) &&
                    (strides->channel != 1 || layout->channels < SHORT_ROW);
    step->channels = step->by_rows ? 1 : strides->channel == 1 ? RUN : SPREAD_CHANNELS;
    step->strips = gn_ceil_div(results, step->width);
    step->blocks = gn_ceil_div(layout->channels, step->channels);
    step->rows = gn_window_results(w, 0) * gn_window_results(w, 1);
    return GPUNN_OK;
}
