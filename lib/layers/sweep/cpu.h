/* What a thread of the CPU holds of a sweep: a run of elements along one axis, and their lines. */
#ifndef GN_LAYERS_SWEEP_CPU_H
#define GN_LAYERS_SWEEP_CPU_H

#include "layers/sweep/sweep.h"

enum {
    GN_SWEEP_RUN = 256, /* elements; the slots that a formula uses then fit the L1 cache */
    GN_SWEEP_PITCH = GN_SWEEP_RUN + 16 /* of the arrays, which must not meet in one set of it */
};

/* These two have the fields of sweep/math.h for each lane. A run across the lines gives each its
 * own lane. A run along one line deals its elements to the first GN_LANES. */
typedef struct gn_sweep_sums {
    double pivot[GN_SWEEP_PITCH], first[GN_SWEEP_PITCH], second[GN_SWEEP_PITCH],
        count[GN_SWEEP_PITCH];
} gn_sweep_sums;

typedef struct gn_sweep_lines {
    double centre[GN_SWEEP_PITCH], factor[GN_SWEEP_PITCH], first[GN_SWEEP_PITCH],
        second[GN_SWEEP_PITCH];
    uint64_t key[GN_SWEEP_PITCH];
    int64_t chosen[GN_SWEEP_PITCH];
} gn_sweep_lines;

typedef struct gn_sweep_run {
    alignas(64) double value[SLOT_POSITION][GN_SWEEP_PITCH];
    gn_sweep_sums sums;
    gn_sweep_lines line;
    sweep_kind kind;
    sweep_scalars scalars;
    bool along;
    int lines, count;                /* lines is 1 if it is along */
    int64_t position, position_step; /* of the elements */
} gn_sweep_run;

/* The passes over the elements of the lines, in their order. */
typedef enum gn_sweep_pass {
    GN_SWEEP_PIVOTS, /* needs only x */
    GN_SWEEP_ADDS,
    GN_SWEEP_APPLIES
} gn_sweep_pass;

/* Takes the lines' own operands from `value`, and clears their sums. */
void gn_sweep_run_start(gn_sweep_run *run);

void gn_sweep_run_compute(gn_sweep_run *run, gn_sweep_pass pass);

/* Joins to the run's sums those that the same pass found in other elements of the same lines. */
void gn_sweep_run_join(gn_sweep_run *run, gn_sweep_pass pass, const gn_sweep_sums *other);

/* Ends a pass that pivots or adds, or with GN_SWEEP_ADDS stands for both where nothing is added.
 * After that one, the lines' own results are in `value`. */
void gn_sweep_run_end(gn_sweep_run *run, gn_sweep_pass pass);

#endif
