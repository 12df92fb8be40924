/* Lays out a window step for either device. */
#include "layers/window/window.h"

#include "layers/window/host_math.h"

#include <stdlib.h>

enum {
    MOST_SOURCES = 36 /* of a result, before the axes are taken one at a time */
};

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
        window_range sources = window_sources(w, axis, result);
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

    return (program->on_cpu ? gn_window_add_cpu : gn_window_add_gpu)(program, &layout);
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
