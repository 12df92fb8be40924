/* The argument of the dense convolution's kernels, and the formats that they share.
 *
 * Positions of the target are cut into strips along the last axis. A sheet is one strip of one
 * plane of one image, and positions are numbered row by row through sheet after sheet. The source
 * under a sheet, padding included, is numbered the same way, as entries. So a run of positions
 * reads a run of entries, its patch, and a tap is a constant distance in it.
 *
 * The taps of the last `inner_axes` axes share a patch. Each outer tap has a patch of its own. */
#ifndef GN_CONV_DENSE_DENSE_H
#define GN_CONV_DENSE_DENSE_H

#include "conv/launch.h"

enum {
    GN_DENSE_CHUNK = 32,  /* channels in a patch */
    GN_DENSE_BLOCK = 128, /* rows that the multiplying warps take at once */
    GN_DENSE_STEP = 64,   /* positions in one sum of the filter gradient */
    GN_DENSE_THREADS = 512,
    GN_DENSE_WARPS = 8,  /* that multiply, and as many that feed them */
    GN_DENSE_PHASES = 8, /* on one axis */
    GN_DENSE_RING = 8,   /* the most slots in a ring */
    GN_DENSE_STAGING_PITCH = 36,
    GN_DENSE_STAGING_BYTES = GN_DENSE_WARPS * 16 * GN_DENSE_STAGING_PITCH * 4,
    GN_DENSE_BARRIER_BYTES = 1024,
    GN_DENSE_LINE_BYTES = 8 << 10,   /* the filter gradient's facts about its channels */
    GN_DENSE_SURVEY_BYTES = 76 << 10 /* and its room to find them, in the empty ring */
};

/* An entry is 32 channels, in f32 as hi and then lo, and 16 bytes that keep the banks apart. */
#define GN_DENSE_ENTRY_BYTES(size) ((size) * GN_DENSE_CHUNK + 16)

/* A multiplying thread's mask of rejected outputs. */
#define GN_DENSE_MASK_WORDS(blocks, columns) (((blocks) * (columns) + 63) / 64)

/* One axis of a gn_sweep, with its taps in rising order of the source's index. */
typedef struct gn_dense_sweep {
    int16_t taps, taps_before; /* in earlier phases */
    int32_t count, first, filter_first;
} gn_dense_sweep;

typedef struct gn_dense_axis {
    int32_t step, tap_step, filter_step, target_step;
    int32_t entry_step;       /* of the source's index, from one entry to the next */
    int32_t pitch, tap_pitch; /* in entries, between positions and between inner taps */
    gn_divider phases;
    gn_divider positions, entries; /* of a sheet; the first axis's positions are its planes */
    gn_dense_sweep sweep[GN_DENSE_PHASES];
} gn_dense_axis;

typedef struct gn_dense {
    gn_conv_launch launch;
    gn_dense_axis axis[GN_CONV_AXES];
    gn_divider strips;
    int32_t inner_axes, positions, sheet_entries;
    int32_t reach;    /* the entries from a position's first tap to its last, both included */
    int32_t capacity; /* the most entries in a patch */

    /* An item is a tile of the result and a slice of its sums. */
    gn_divider column_tiles, row_tiles, slices;
    int32_t items;
    int32_t share;  /* a slice's patches, or in the filter gradient its positions */
    int32_t chunks; /* of the source's channels */
    int32_t patch_slots, patch_bytes, slab_slots;

    /* A tile of the filter gradient has so many chunks and inner taps, and takes `span` positions
     * at a time. */
    int32_t tile_chunks, span;
    gn_divider tile_taps, tap_ranges, outer_taps;

    int32_t aligned[2];     /* 8 channels of the source, or of the second factor, are vectors */
    int32_t stores_by_rows; /* neighbouring threads write neighbouring rows, else columns */
    int32_t stores_vectors;
    int32_t filter_lanes; /* the columns that a block of the filter's kernel takes */

    float slack; /* of kernel/split.cuh */

    /* For each group, phase and tile of columns: slabs in the order of use, and in f32 what the
     * guard knows of the columns. A slab is a chunk of one tap: for each 8 columns, 4 core
     * matrices, and in f32 4 more of lo. */
    char *slabs;
    float *columns;

    /* For each item: how many outputs each warp rejected, and its threads' masks of them. */
    uint32_t *rejected, *masks;
} gn_dense;

#endif
