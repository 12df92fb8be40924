/* The step behind pooling and resampling: each result gathers its sources, so sums have one order.
 */
#ifndef GN_LAYERS_WINDOW_WINDOW_H
#define GN_LAYERS_WINDOW_WINDOW_H

#include "layers/program.h"
#include "layers/window/axis.h"

enum {
    GN_WINDOW_RESULT,
    GN_WINDOW_SOURCE,
    GN_WINDOW_CHOICES, /* of a maximum: written forward, where the result is optional too */
    GN_WINDOW_VIEWS
};

/* The views are [n, c, spatial...], and axis[i] belongs to their axis 2 + i. */
typedef struct gn_window {
    int kind;
    bool backward;
    gn_view view[GN_WINDOW_VIEWS];
    window_axis axis[WINDOW_AXES];
} gn_window;

gpunn_status gn_window_add(gn_program *program, const gn_window *window);

window_axis gn_window_pool_axis(int64_t inputs, int64_t outputs, int64_t taps, int64_t stride,
                                int64_t pad, int64_t pad_end);

/* What the two devices share. */

typedef struct gn_window_layout {
    gn_window window; /* with its axes last, after ones of length 1 */
    int axes;
    int64_t batch, channels; /* the channels take in the batch where memory allows */
    window_strides strides[GN_WINDOW_VIEWS];
} gn_window_layout;

static inline int64_t gn_window_results(const gn_window *window, int axis)
{
    return window->backward ? window->axis[axis].inputs : window->axis[axis].outputs;
}

/* The sources of one or two neighbouring results along an axis, from the first one's first on. */
typedef struct gn_footprint {
    int length;       /* 0 if it can be over WINDOW_MOST_FOOT */
    unsigned pattern; /* bit WINDOW_MOST_FOOT * i + j: somewhere result i has source j */
} gn_footprint;

gn_footprint gn_window_footprint(const gn_window *w, int index, int tile);

gpunn_status gn_window_add_cpu(gn_program *program, const gn_window_layout *layout);
gpunn_status gn_window_add_gpu(gn_program *program, const gn_window_layout *layout);

#endif
