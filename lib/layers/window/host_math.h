/* window/math.h for the host. */
#ifndef GN_LAYERS_WINDOW_HOST_MATH_H
#define GN_LAYERS_WINDOW_HOST_MATH_H

#include "core/vector.h"
#include "layers/window/window.h"

#define REAL double
#define INDEX int64_t
#define INVERSE(x) (1 / (x))
#define GENERIC GN_INLINE
#include "layers/window/math.h"

typedef struct window_range {
    int64_t first, end;
} window_range;

static inline window_range window_sources(const gn_window *w, const window_axis *axis,
                                          int64_t result)
{
    return (window_range){
        window_bound(w->backward, axis, window_first(w->kind, w->backward, axis, result)),
        window_bound(w->backward, axis, window_end(w->kind, w->backward, axis, result))};
}

#endif
