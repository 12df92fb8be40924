/* A window step on a GPU: chooses the tile and the channels of a thread of window/kernel.cu. */
#include "device/kernel.h"
#include "layers/window/kernel.h"
#include "layers/window/window.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    PACK_BYTES = 16,
    MOST_FOOT = 8,      /* sources along one axis that are unrolled */
    MOST_UNROLLED = 36, /* and in all */
    MOST_LOADS = 72
};

typedef struct gpu_step {
    gn_step step;
    gn_origin origin[GN_WINDOW_VIEWS];
    gn_kernel kernel;
    window_parameters parameters;
} gpu_step;

typedef struct window_design {
    int tile[WINDOW_AXES], foot[WINDOW_AXES];
    int unrolled, width;
    bool channels_last, packed, pairs;
} window_design;

static gpunn_status run_gpu(gpunn_context *context, const gn_step *step,
                            const gn_arguments *arguments)
{
    const gpu_step *own = (const gpu_step *)step;
    window_parameters p = own->parameters;
    p.result = gn_origin_data(own->origin[GN_WINDOW_RESULT], arguments);
    p.source = gn_origin_data(own->origin[GN_WINDOW_SOURCE], arguments);
    p.choices = gn_origin_data(own->origin[GN_WINDOW_CHOICES], arguments);
    return gn_kernel_launch(context, &own->kernel, gn_ceil_div(p.threads, WINDOW_THREADS), &p);
}

/* Two neighbouring results make a tile if they share all their sources but one. */
static void choose_tile(const gn_window *window, window_design *d)
{
    d->unrolled = 1;
    for (int axis = WINDOW_AXES - 1; axis >= 0; axis--) {
        int64_t alone = gn_window_footprint(window, axis, 1);
        int64_t paired = gn_window_footprint(window, axis, 2);
        bool shares = paired < 2 * alone && paired <= alone + 1;
        d->tile[axis] = axis > 0 && shares && gn_window_results(window, axis) > 1 ? 2 : 1;
        int64_t foot = d->tile[axis] > 1 ? paired : alone;
        bool unrolls = foot <= MOST_FOOT && d->unrolled * foot <= MOST_UNROLLED;
        d->foot[axis] = unrolls ? (int)foot : 0;
        d->unrolled *= unrolls ? (int)foot : 1;
    }
}

/* Whether `count` neighbours along the channels, or along the last axis, are dense and aligned. */
static bool moves_as_one(const gn_window_layout *layout, int view, bool channels, int count)
{
    const gn_view *own = &layout->window.view[view];
    const window_strides *s = &layout->strides[view];
    size_t bytes = GN_MIN((size_t)count * gpunn_type_size(own->tensor.type), PACK_BYTES);
    int64_t others = s->batch | s->axis[0] | s->axis[1] | (channels ? s->axis[2] : s->channel);
    return own->tensor.type == 0 || ((channels ? s->channel : s->axis[2]) == 1 &&
                                     others % count == 0 && own->alignment >= bytes);
}

static void choose_channels(const gn_device *device, const gn_window_layout *layout, int64_t tiles,
                            window_design *d)
{
    const gn_window *window = &layout->window;
    const window_strides *source = &layout->strides[GN_WINDOW_SOURCE];
    int size = (int)gpunn_type_size(window->view[GN_WINDOW_SOURCE].tensor.type);
    d->channels_last = layout->channels > 1 && llabs(source->channel) < llabs(source->axis[2]);
    d->width = d->channels_last ? PACK_BYTES / size : 8;
    while (d->width > 1 &&
           (layout->channels % d->width != 0 ||
            d->width * d->tile[1] * d->tile[2] * GN_MAX(size, 4) > 128 ||
            (!d->channels_last && d->width * d->unrolled > MOST_LOADS) ||
            tiles * layout->channels / d->width < device->multiprocessors * WINDOW_THREADS))
        d->width /= 2;
    if (d->width == 1 && layout->channels == 3)
        d->width = 3;

    d->packed = d->channels_last && d->width != 3;
    for (int view = 0; view < GN_WINDOW_VIEWS; view++)
        d->packed &= moves_as_one(layout, view, true, d->width);
    d->pairs = !d->channels_last && d->tile[2] == 2 && gn_window_results(window, 2) % 2 == 0 &&
               moves_as_one(layout, GN_WINDOW_RESULT, false, 2) &&
               (window->backward || moves_as_one(layout, GN_WINDOW_CHOICES, false, 2));
}

static bool needs_64_bits(const gn_window *window)
{
    double most = 0;
    for (int view = 0; view < GN_WINDOW_VIEWS; view++) {
        const gpunn_tensor *tensor = &window->view[view].tensor;
        if (tensor->type != 0) {
            size_t span = gpunn_tensor_bytes(tensor) / gpunn_type_size(tensor->type);
            most = GN_MAX(most, (double)GN_MAX((int64_t)span, gn_tensor_count(tensor)));
        }
    }
    for (const window_axis *axis = window->axis; axis < window->axis + WINDOW_AXES; axis++) {
        most = GN_MAX(most, (double)(axis->outputs + MOST_FOOT) * (double)axis->step.length);
        most = GN_MAX(most,
                      (double)(axis->inputs + axis->taps + MOST_FOOT) * (double)axis->unit.length);
    }
    return most > 0x1p30;
}

gpunn_status gn_window_add_gpu(gn_program *program, const gn_window_layout *layout)
{
    const gn_window *window = &layout->window;
    gpu_step *step = gn_program_add(program, sizeof *step, run_gpu);
    if (!step)
        return gn_no_memory();
    window_parameters *p = &step->parameters;
    window_design d = {};
    bool long_indices = needs_64_bits(window);
    choose_tile(window, &d);
    p->threads = layout->batch;
    for (int axis = 0; axis < WINDOW_AXES; axis++) {
        int64_t tiles = gn_ceil_div(gn_window_results(window, axis), d.tile[axis]);
        window_axis *own = &p->axis[axis];
        *own = window->axis[axis];
        own->step = gn_divisor_make((int64_t)own->step.length, long_indices);
        own->unit = gn_divisor_make((int64_t)own->unit.length, long_indices);
        p->tiles[axis] = gn_divisor_make(tiles, long_indices);
        p->threads *= tiles;
    }
    choose_channels(&program->context->device, layout, p->threads, &d);
    p->packs = gn_divisor_make(layout->channels / d.width, long_indices);
    p->threads *= layout->channels / d.width;
    p->result_strides = layout->strides[GN_WINDOW_RESULT];
    p->source_strides = layout->strides[GN_WINDOW_SOURCE];
    p->choice_strides = layout->strides[GN_WINDOW_CHOICES];
    for (int view = 0; view < GN_WINDOW_VIEWS; view++)
        step->origin[view] = window->view[view].origin;

    char macros[256];
    snprintf(macros, sizeof macros,
             "KIND=%d BACKWARD=%d RESULT=%d SOURCE=%d CHOICE=%d REAL=%s INDEX=int%d_t AXES=%d "
             "WIDTH=%d CHANNELS_LAST=%d PACKED=%d PAIRS=%d TILE1=%d TILE2=%d FOOT0=%d FOOT1=%d "
             "FOOT2=%d",
             window->kind, window->backward, window->view[GN_WINDOW_RESULT].tensor.type,
             window->view[GN_WINDOW_SOURCE].tensor.type,
             window->view[GN_WINDOW_CHOICES].tensor.type,
             gn_type_kernel_name(gn_program_real(program)), long_indices ? 64 : 32, layout->axes,
             d.width, d.channels_last, d.packed, d.pairs, d.tile[1], d.tile[2], d.foot[0],
             d.foot[1], d.foot[2]);
    gn_program_note(program, "%dx%d tiles of %d channels", d.tile[1], d.tile[2], d.width);
    GN_TRY(gn_kernel_get(program->context, "layers/window/kernel.cu", macros, "window",
                         WINDOW_THREADS, 0, &step->kernel));
    step->kernel.overlaps = true;
    return GPUNN_OK;
}
