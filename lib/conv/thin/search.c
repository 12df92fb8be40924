/* Finds the knobs of a quick design, by annealing from a fixed seed. */
#include "conv/thin/search.h"

#include <math.h>
#include <string.h>

enum {
    STARTS = 10,
    MOVES = 6000,
    MOST_PATCHES = 1024,
    SMALL_SECTION = 1024 /* source elements, for the design to start from */
};

typedef struct search {
    const gn_slide_task *task;
    int variant;
    int most[GN_KNOBS];
    int free[GN_KNOBS], free_count; /* the knobs that have a choice */
    uint64_t random;
} search;

typedef struct candidate {
    int knobs[GN_KNOBS];
    double cycles;
} candidate;

static int draw(search *state, int count)
{
    return (int)(gn_slide_random(&state->random) * count);
}

static int interleave_for(int channels)
{
    return 1 + (channels > 1) + (channels > 2) + (channels > 4);
}

/* Multiply-adds interleave only the channels that one copy can move. */
static int most_interleave(const gn_slide_task *task, const gn_slide_tensor *tensor)
{
    if (task->tensor_cores)
        return interleave_for(GN_UNIT);
    return task->size > 2 && tensor->vector_axis == GN_CHANNEL ? interleave_for(tensor->vector) : 1;
}

static void find_limits(search *state)
{
    const gn_slide_task *task = state->task;
    int *most = state->most;
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        most[GN_KNOB_PATCHES + axis] = GN_MIN(task->target.length[axis], MOST_PATCHES);
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        most[GN_KNOB_PATCH + axis] = GN_MIN(task->target.length[GN_DEPTH + axis], 32);
        most[GN_KNOB_CHUNK + axis] = GN_MIN(task->axis[axis].taps, 64);
        most[GN_KNOB_SECTIONS + axis] = task->axis[axis].taps;
    }
    int channels = task->source.length[GN_CHANNEL];
    bool tensor = task->tensor_cores;
    most[GN_KNOB_PATCHES + GN_COLUMN] = MOST_PATCHES;
    most[GN_KNOB_CHUNK + GN_CONV_LAST] += tensor ? 8 : 0;
    most[GN_KNOB_TARGET_PLANES] = GN_MIN(task->target.length[GN_CHANNEL], 32);
    most[GN_KNOB_SOURCE_SETS] = GN_MIN(channels, 128);
    most[GN_KNOB_DEPTH] = task->of_filter ? GN_MIN(channels, 16) : 1;
    most[GN_KNOB_LANES] = task->of_filter ? GN_SLIDE_MOST_THREADS / (tensor ? GN_CONV_WARP : 1) : 1;
    most[GN_KNOB_BUFFERS] = task->copies_overlap && gn_slide_pieces(task) == 1 ? 2 : 1;
    most[GN_KNOB_RESIDENT] = 8;
    most[GN_KNOB_VECTOR] = task->source.vector_axis == GN_COLUMN ? 4 : 1;
    most[GN_KNOB_INTERLEAVE] = most_interleave(task, &task->source);
    most[GN_KNOB_TARGET_INTERLEAVE] =
        tensor || task->of_filter ? most_interleave(task, &task->target) : 1;
    most[GN_KNOB_CELL] = tensor ? 4 : 1;
    most[GN_KNOB_PAIRED] = tensor && channels > 1 ? 2 : 1;
    for (int knob = 0; knob < GN_KNOBS; knob++)
        if (most[knob] > 1)
            state->free[state->free_count++] = knob;
}

static void price(const search *state, candidate *tried)
{
    gn_design design;
    tried->cycles = gn_design_make(state->task, tried->knobs, &design)
                        ? gn_design_cycles(state->task, &design, state->variant)
                        : INFINITY;
}

/* A small design, which fits any card. */
static candidate modest(const search *state)
{
    const gn_slide_task *task = state->task;
    candidate start;
    for (int knob = 0; knob < GN_KNOBS; knob++)
        start.knobs[knob] = 1;
    double room = task->of_filter ? 16 : SMALL_SECTION;
    for (int axis = GN_CONV_LAST; axis >= 0; axis--) {
        int taps = task->axis[axis].taps;
        double fit = fmax(floor(room / task->axis[axis].dilation), 1);
        start.knobs[GN_KNOB_SECTIONS + axis] = (int)ceil(taps / fit);
        room = task->tensor_cores ? 1 : room / taps / task->axis[axis].dilation / 4;
    }
    start.knobs[GN_KNOB_PATCHES + GN_COLUMN] = GN_WARP_PATCHES;
    start.knobs[GN_KNOB_VECTOR] = state->most[GN_KNOB_VECTOR];
    if (task->tensor_cores) {
        start.knobs[GN_KNOB_INTERLEAVE] = interleave_for(task->source.length[GN_CHANNEL]);
        start.knobs[GN_KNOB_TARGET_INTERLEAVE] = interleave_for(task->target.length[GN_CHANNEL]);
    }
    price(state, &start);
    return start;
}

/* Turns up to three knobs. Doubling one and halving another keeps a tile's size. */
static void turn(search *state, int *knobs)
{
    int kind = draw(state, 8);
    for (int count = kind < 4 ? 2 : 1 + draw(state, 3); count > 0; count--) {
        int knob = state->free[draw(state, state->free_count)];
        int value = knobs[knob];
        int most = state->most[knob];
        int options[] = {(value + 1) / 2,
                         value * 2,
                         value - 1,
                         value + 1,
                         most,
                         1 + draw(state, GN_MIN(most, 16)),
                         (most + count) / (count + 1),
                         1};
        value = options[kind < 3 ? count - 1 : draw(state, GN_COUNT(options))];
        knobs[knob] = GN_MAX(GN_MIN(value, most), 1);
    }
}

static candidate anneal(search *state, candidate current, double heat)
{
    candidate best = current;
    double cooling = pow(0.003 / heat, 1.0 / MOVES);
    for (int move = 0; move < MOVES; move++) {
        candidate next = current;
        turn(state, next.knobs);
        heat *= cooling;
        if (memcmp(next.knobs, current.knobs, sizeof next.knobs) == 0)
            continue;
        price(state, &next);
        if (next.cycles < current.cycles * (1 - heat * log(gn_slide_random(&state->random))))
            current = next;
        if (current.cycles < best.cycles)
            best = current;
    }
    return best;
}

bool gn_design_search(const gn_slide_task *task, int variant, int *knobs)
{
    search state = {.task = task, .variant = variant, .random = (uint64_t)variant + 1};
    find_limits(&state);
    const candidate start = modest(&state);
    candidate best = start;
    for (int round = 1; round < STARTS; round++) {
        candidate found = anneal(&state, start, 0.2);
        if (found.cycles < best.cycles)
            best = found;
    }
    best = anneal(&state, best, 0.03);
    memcpy(knobs, best.knobs, sizeof best.knobs);
    return isfinite(best.cycles);
}
