/* The parameters of window/kernel.cu. */
#ifndef GN_LAYERS_WINDOW_KERNEL_H
#define GN_LAYERS_WINDOW_KERNEL_H

#include "layers/window/axis.h"

enum {
    WINDOW_THREADS = 128
};

typedef struct window_parameters {
    void *result, *source, *choices;
    window_strides result_strides, source_strides, choice_strides;
    window_axis axis[WINDOW_AXES];
    gn_long_divider packs, tiles[WINDOW_AXES]; /* how many there are in an image */
    int64_t threads, images; /* with channels first, each pack counts as an image */
} window_parameters;

#endif
