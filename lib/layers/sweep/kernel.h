/* The parameters of sweep/kernel.cu. */
#ifndef GN_LAYERS_SWEEP_KERNEL_H
#define GN_LAYERS_SWEEP_KERNEL_H

#include "kernel/divider.h"
#include "layers/sweep/terms.h"

enum {
    SWEEP_COLUMN_THREADS = 256, /* the most in a block whose packs lie across the lines */
    SWEEP_MERGE_THREADS = 256,
    SWEEP_MOST_CLUSTER = 8
};

/* How a slot's elements in one pack lie. */
enum {
    ACCESS_STRIDED,
    ACCESS_PACKED, /* dense and aligned */
    ACCESS_SAME,   /* they are one element */
    ACCESS_LINE    /* all along a line there is one element */
};

typedef struct sweep_axis {
    int64_t stride[SWEEP_SLOTS];
    gn_long_divider length;
} sweep_axis;

typedef struct sweep_parameters {
    void *data[SWEEP_SLOTS];
    void *parts, *totals; /* sums: `part_count` for each line, and then one */
    sweep_scalars scalars;
    int64_t lines, length; /* in elements */
    int64_t part_count;

    /* A block is `along` threads on each of `across` lines, or packs of lines. `splits` blocks
     * share those lines, and each takes `rounds` chunks of them. */
    int along, across, splits, rounds;
    gn_long_divider fast_threads,
        fast_blocks;        /* the counts of what varies fastest in the indices */
    gn_long_divider pieces; /* how many of the kernel's lines make one real line */
    int backwards, zero;
    int fold_bits; /* SWEEP_FOLDS adds 2^fold_bits neighbours, so offsets shrink by as much */

    sweep_axis axis[SWEEP_AXES]; /* those along a line, then those across; each fastest first */
} sweep_parameters;

#endif
