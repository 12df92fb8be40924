/* A window step on a GPU: chooses the tile and the channels of a thread of window/kernel.cu. */
#include "device/kernel.h"
#include "layers/window/kernel.h"
#include "layers/window/window.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    PACK_BYTES = 16,
    MOST_UNROLLED = 36, /* sources */
    MOST_LOADS = 72,
    TILE_BYTES = 128, /* of registers for results */
    PLENTY = 4096     /* of threads for a multiprocessor */
};

typedef struct gpu_step {
    gn_step step;
    gn_origin origin[GN_WINDOW_VIEWS];
    gn_kernel kernel;
    window_parameters parameters;
} gpu_step;

typedef struct window_design {
    int tile[WINDOW_AXES];
    gn_footprint foot[WINDOW_AXES];
    int variant, unrolled, width, rounds;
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
        gn_footprint alone = gn_window_footprint(window, axis, 1);
        gn_footprint paired = gn_window_footprint(window, axis, 2);
        bool shares = paired.length > 0 && paired.length < 2 * alone.length &&
                      paired.length <= alone.length + (d->variant == GN_LAYER_HEAVY ? 2 : 1);
        d->tile[axis] = axis > 0 && shares && gn_window_results(window, axis) > 1 ? 2 : 1;
        d->foot[axis] = d->tile[axis] > 1 ? paired : alone;
        if (d->unrolled * d->foot[axis].length > MOST_UNROLLED)
            d->foot[axis] = (gn_footprint){};
        d->unrolled *= GN_MAX(d->foot[axis].length, 1);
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
    int room = d->variant == GN_LAYER_LIGHT ? TILE_BYTES / 2 : TILE_BYTES;
    d->width = d->channels_last ? PACK_BYTES / size : d->variant == GN_LAYER_LIGHT ? 4 : 8;
    while (d->width > 1 &&
           (layout->channels % d->width != 0 ||
            d->width * d->tile[1] * d->tile[2] * GN_MAX(size, 4) > room ||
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

/* The weights of a tile with several sources are worth using again, while threads are plenty. One
 * variant tries the opposite. */
static int choose_rounds(const gn_device *device, const window_design *d, int64_t images,
                         int64_t threads)
{
    int rounds = (d->unrolled > 4 || d->tile[2] > 1) != (d->variant == GN_LAYER_STREAMED) ? 4 : 1;
    while (rounds > 1 && images / rounds * threads < (int64_t)device->multiprocessors * PLENTY)
        rounds /= 2;
    return rounds;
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
        most = GN_MAX(most, (double)(axis->outputs + axis->margin + WINDOW_MOST_FOOT) *
                                (double)axis->step.value);
        most = GN_MAX(most, (double)(axis->inputs + axis->taps + WINDOW_MOST_FOOT) *
                                (double)axis->unit.value);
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
    window_design d = {.variant = program->plan->variant};
    bool long_indices = needs_64_bits(window);
    choose_tile(window, &d);
    int64_t all_tiles = 1;
    for (int axis = 0; axis < WINDOW_AXES; axis++) {
        int64_t tiles = gn_ceil_div(gn_window_results(window, axis), d.tile[axis]);
        window_axis *own = &p->axis[axis];
        *own = window->axis[axis];
        own->step = gn_long_divider_of(own->step.value, long_indices);
        own->unit = gn_long_divider_of(own->unit.value, long_indices);
        p->tiles[axis] = gn_long_divider_of(tiles, long_indices);
        all_tiles *= tiles;
    }
    choose_channels(&program->context->device, layout, layout->batch * all_tiles, &d);
    p->packs = gn_long_divider_of(layout->channels / d.width, long_indices);
    int64_t packs = layout->channels / d.width;
    p->images = d.channels_last ? layout->batch : layout->batch * packs;
    p->threads = d.channels_last ? all_tiles * packs : all_tiles;
    d.rounds = choose_rounds(&program->context->device, &d, p->images, p->threads);
    p->threads *= gn_ceil_div(p->images, d.rounds);
    p->result_strides = layout->strides[GN_WINDOW_RESULT];
    p->source_strides = layout->strides[GN_WINDOW_SOURCE];
    p->choice_strides = layout->strides[GN_WINDOW_CHOICES];
    for (int view = 0; view < GN_WINDOW_VIEWS; view++)
        step->origin[view] = window->view[view].origin;

    char macros[320];
    snprintf(macros, sizeof macros,
             "KIND=%d BACKWARD=%d RESULT=%d SOURCE=%d CHOICE=%d REAL=%s INDEX=int%d_t AXES=%d "
             "WIDTH=%d CHANNELS_LAST=%d PACKED=%d PAIRS=%d TILE1=%d TILE2=%d FOOT0=%d FOOT1=%d "
             "FOOT2=%d PATTERN1=0x%x PATTERN2=0x%x ROUNDS=%d",
             window->kind, window->backward, window->view[GN_WINDOW_RESULT].tensor.type,
             window->view[GN_WINDOW_SOURCE].tensor.type,
             window->view[GN_WINDOW_CHOICES].tensor.type,
             gn_type_kernel_name(gn_program_real(program)), long_indices ? 64 : 32, layout->axes,
             d.width, d.channels_last, d.packed, d.pairs, d.tile[1], d.tile[2], d.foot[0].length,
             d.foot[1].length, d.foot[2].length, d.foot[1].pattern, d.foot[2].pattern, d.rounds);
    gn_program_note(program, "%dx%d tiles of %d channels", d.tile[1], d.tile[2], d.width);
    GN_TRY(gn_kernel_get(program->context, "layers/window/kernel.cu", macros, "window",
                         WINDOW_THREADS, 0, &step->kernel));
    step->kernel.overlaps = true;
    return GPUNN_OK;
}
