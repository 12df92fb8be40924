/* The parameters of the small f32 GEMM, and the sizes that its host and its kernels share. */
#ifndef GN_GEMM_SMALL_H
#define GN_GEMM_SMALL_H

#include "gemm/side.h"

enum {
    GN_SMALL_WARPS = 8, /* that multiply */
    GN_SMALL_FEEDERS = 128,
    GN_SMALL_THREADS = GN_SMALL_WARPS * 32 + GN_SMALL_FEEDERS,
    GN_SMALL_MOST_GROUPS = 5, /* of 8 short lines, for one warp */
    GN_SMALL_MOST_STAGES = 8,
    GN_SMALL_RING_BYTES = 84 * 1024,
    GN_SMALL_SUMS = GN_SMALL_WARPS * (16 + 4) * GN_SMALL_MOST_GROUPS * 8,
    GN_SMALL_SHARED = GN_SMALL_RING_BYTES + GN_SMALL_SUMS * 4 + GN_SMALL_MOST_STAGES * 16,
    GN_SMALL_COMBINE_THREADS = 256
};

/* A side's patch in a stage. */
typedef struct gn_small_patch {
    int32_t offset;
    int32_t k_pitch,
        line_pitch; /* bytes for 32 steps, and for 32 lines if memory runs along them */
} gn_small_patch;

/* Runs of neighbours at the start of a side, to ask for ahead of time. */
typedef struct gn_small_early {
    int32_t runs, bytes;
} gn_small_early;

typedef struct gn_small_gemm {
    gn_product product;
    gn_side side[2]; /* the long one, then the short one */
    gn_small_patch patch[2];
    gn_small_early early[2];
    struct {
        int16_t line[2]; /* its first on each side */
        int32_t share;   /* it takes every `shares`th 4 steps of k, or is idle */
    } warp[GN_SMALL_WARPS];
    int32_t shares;
    int32_t depth, stages, stage_bytes;
    gn_divider slices;
    uint32_t items; /* an item is one slice of one tile's k */
    int32_t slice_length;
    int32_t combiners;      /* threads that add up one output's slices: a power of two */
    int32_t aligned_output; /* c can be written 16 bytes at a time */
    float *partial;         /* [slices][batch][m][n] */
} gn_small_gemm;

#endif
