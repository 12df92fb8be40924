/* How the host finds a design for a problem: a few knobs fix a design, a model prices it, and a
 * search turns the knobs. */
#ifndef GN_CONV_THIN_SEARCH_H
#define GN_CONV_THIN_SEARCH_H

#include "conv/thin/design.h"

/* What the search may know of a tensor. */
typedef struct gn_slide_tensor {
    int length[GN_BOX_AXES];
    int vector_axis, vector; /* the longest aligned access */
    bool channels_last;
} gn_slide_tensor;

typedef struct gn_slide_task {
    gn_slide_tensor source, target;
    gn_slide_axis axis[GN_CONV_AXES]; /* with the whole filter's taps, and minus the pad as phase */
    int size;                         /* of an element */
    bool of_filter, tensor_cores;
    int multiprocessors, shared_memory;
    bool copies_overlap; /* the card has asynchronous copies */
} gn_slide_task;

/* On tensor cores, f32 is split in two. */
static inline int gn_slide_pieces(const gn_slide_task *task)
{
    return task->tensor_cores ? task->size / 2 : 1;
}

static inline int gn_slide_weight_size(const gn_slide_task *task)
{
    return task->tensor_cores ? 2 : GN_MAX(task->size, 4);
}

/* Whether the target goes from registers to global memory. */
static inline bool gn_slide_stores_directly(const gn_slide_task *task)
{
    return !task->of_filter && (!task->tensor_cores || task->size > 2);
}

/* The length of the longest sum. */
double gn_slide_terms(const gn_slide_task *task);

/* The task of a problem, and the views of its launch. Gives the bytes from the filter's first tap
 * to its view's data. */
int64_t gn_slide_task_make(const gpunn_context *context, const gn_problem *problem,
                           const gn_conv *conv, gn_slide_task *task, gn_slide_launch *launch);

/* Each knob is a count from 1 up. Those that are given for several axes come in their order. */
enum {
    GN_KNOB_PATCHES = 0, /* in a tile */
    GN_KNOB_PATCH = GN_KNOB_PATCHES + GN_BOX_AXES,
    GN_KNOB_CHUNK = GN_KNOB_PATCH + GN_CONV_AXES,
    GN_KNOB_SECTIONS = GN_KNOB_CHUNK + GN_CONV_AXES,
    GN_KNOB_TARGET_PLANES = GN_KNOB_SECTIONS + GN_CONV_AXES, /* in a patch */
    GN_KNOB_SOURCE_SETS,
    GN_KNOB_DEPTH,
    GN_KNOB_LANES,
    GN_KNOB_BUFFERS,
    GN_KNOB_RESIDENT,
    GN_KNOB_VECTOR,     /* 1 + log2 of the source's longest access along a row */
    GN_KNOB_INTERLEAVE, /* 1 + log2, of the source and then of the target */
    GN_KNOB_TARGET_INTERLEAVE,
    GN_KNOB_PAIRED,
    GN_KNOB_CELL,
    GN_KNOBS
};

enum {
    GN_SLIDE_MOST_THREADS = 512
};

/* False if the knobs make no kernel that the card could run. */
bool gn_design_make(const gn_slide_task *task, const int *knobs, gn_design *design);

/* The bytes of shared memory. */
int gn_design_memory(const gn_slide_task *task, const gn_design *design);

/* The source's index where the first box starts. */
int gn_design_origin(const gn_slide_task *task, const gn_design *design, int axis);

/* How a design divides a task, as in gn_slide_launch. */
typedef struct gn_slide_counts {
    int64_t tiles[GN_BOX_AXES], sections[GN_BOX_AXES];
    double keys, spots, steps;
    double slices, blocks;
    int sums;    /* that a thread keeps */
    int patches; /* of one group and one set of channels */
    int entries; /* of a block's part of the filter gradient */
} gn_slide_counts;

gn_slide_counts gn_design_counts(const gn_slide_task *task, const gn_design *design);

/* Sets a box's pitches and pads. `step` and `patches` give, for each axis, the distance between
 * neighbouring patches and their number. Threads that read `sets` neighbouring planes get banks of
 * their own. False if it is too large for any card. */
bool gn_box_lay_out(gn_box *box, int size, const int *step, const int *patches, int sets);

/* Chooses how threads move a box whose extents, interleave and vector are set. */
void gn_box_share_out(gn_box *box, int size, int threads);

/* What moving a box costs each thread. */
typedef struct gn_box_effort {
    double instructions;
    double waits; /* for global memory, one after another */
} gn_box_effort;

gn_box_effort gn_box_effort_of(const gn_box *box, int size, int threads);

/* Clock cycles, by a model of one multiprocessor. Variant 0 is the best guess, and each other
 * weighs the costs differently. */
double gn_design_cycles(const gn_slide_task *task, const gn_design *design, int variant);

/* The same task and variant always give the same design. False if none was found. */
bool gn_design_search(const gn_slide_task *task, int variant, int *knobs);

/* A repeatable sequence in [0, 1). */
static inline double gn_slide_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-53;
}

#endif
