/* What the depthwise and narrow-group methods share: a choice of strips or tiles, a model of its
 * time, and its plan. */
#ifndef GN_CONV_DEPTHWISE_CHOICE_H
#define GN_CONV_DEPTHWISE_CHOICE_H

#include "conv/depthwise/strip.h"

enum {
    GN_STRIP_VARIANTS = 5 /* in a ranking */
};

/* As `bounds` in strip.cuh. */
typedef struct gn_strip_bounds {
    int first, first_sure, end_sure, end, targets;
} gn_strip_bounds;

/* The kernels' macros, and what follows from them. */
typedef struct gn_strip_shape {
    bool of_filter;
    int size; /* of an element */
    int taps[GN_CONV_AXES], up[GN_CONV_AXES], down[GN_CONV_AXES], phase[GN_CONV_AXES];
    int threads, registers;

    /* The rest is for the kernels of strip.cuh. */
    bool fitted;   /* the kernel may depend on the lengths of the axes */
    bool walks;    /* its rows are not part of the kernel */
    bool adjacent; /* its columns are neighbours in memory */
    bool across;   /* neighbouring threads take neighbouring channels */
    bool staged;   /* the target passes through shared memory */
    int lag, slots, layers, all_layers;
    int most_source_pack, most_target_pack, most_lane_channels;
    /* A method sets these, and then calls gn_strip_complete. A walk has 0 rows. */
    int rows, columns, lane_channels, ahead;
    gn_strip_bounds bounds[GN_CONV_AXES];
    int height, span, source_pack, source_skew, target_pack, source_pieces, target_pieces,
        table_pitch;
} gn_strip_shape;

typedef struct gn_strip_choice {
    gn_strip_launch launch;
    int64_t slices, shared_memory;
    double clocks; /* 0 for no choice */
    int family;    /* choices of one family are too much alike to be worth timing */
    gn_strip_shape shape;
} gn_strip_choice;

typedef struct gn_strip_state {
    gn_strip_launch launch;
    gn_kernel kernel, combine;
} gn_strip_state;

/* What a block does. */
typedef struct gn_strip_load {
    double instructions; /* of one thread */
    double accesses;     /* clocks of the L1 cache or shared memory */
    double bytes;
    double latency; /* clocks that it waits, however idle the card is */
    int tiles;      /* that it copies and then works on, if it takes turns at those */
} gn_strip_load;

/* Puts the axes in the form of strip.h, or declines. */
gpunn_status gn_strip_start_axes(const gn_problem *problem, const gn_conv *conv, int most_taps,
                                 gn_strip_choice *choice);

/* The sources on an axis that a tile's targets reach. */
int64_t gn_strip_reach(const gn_strip_choice *choice, int axis);

/* Completes dividers of which a search has set only the values. */
void gn_strip_make_dividers(gn_divider *dividers, int count);

/* Sets `clocks` from the blocks, the slices and the shared memory. */
void gn_strip_estimate(const gn_device *device, const gn_strip_load *load, gn_strip_choice *choice);

/* Shares out pieces of work, which each of `across` blocks side by side must do, among at most that
 * many waves of blocks. With 0 they are not shared. A filter gradient's shares are its slices. */
void gn_strip_share_out(const gn_device *device, const gn_problem *problem, int64_t pieces,
                        int64_t across, int waves, gn_strip_choice *choice);

void gn_strip_keep_quicker(const gn_strip_choice *choice, gn_strip_choice *best);

/* Keeps the quickest choice of each of the quickest families, in order. */
void gn_strip_rank(const gn_strip_choice *choice, gn_strip_choice best[GN_STRIP_VARIANTS]);

/* Declines if a ranking has no choice in this place. */
gpunn_status gn_strip_check(const gn_strip_choice *choice);

/* Gets the kernel, which is built with `macros` and those that axes.cuh describes. */
gpunn_status gn_strip_plan(gpunn_context *context, const gn_problem *problem, const char *file,
                           const char *macros, const gn_strip_choice *choice, gn_plan *plan);

gpunn_status gn_strip_run(gpunn_context *context, const gn_plan *plan,
                          const gn_arguments *arguments);

#endif
