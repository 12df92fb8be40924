/* The parameters of the three kernels of the split GEMM, for one panel of the product.
 *
 * A complex product is a real one with twice the k and twice the columns: a row of a is its parts
 * in turn, and a column of b gives the lines (re, -im) and (im, re). */
#ifndef GN_GEMM_SPLIT_H
#define GN_GEMM_SPLIT_H

#include "gemm/side.h"
#include "kernel/split.h"

enum {
    GN_SPLIT_STRIP = 32, /* lines that a cluster splits */
    GN_SPLIT_STRIP_THREADS = 512,
    GN_SPLIT_STRIP_HELD = 512, /* steps of k that a block can hold in registers */
    GN_SPLIT_MAX_CLUSTER = 8,
    GN_SPLIT_WIDE_SHARED = 96 * 1024, /* for a repair on the f64 tensor cores */
    GN_SPLIT_MASK_WORDS = GN_SPLIT_LINES * GN_SPLIT_LINES / 32 /* for one square of outputs */
};

/* The rows of a, or the columns of b. */
typedef struct gn_split_side {
    char *pieces;         /* [matrices][slabs][blocks] slabs */
    gn_split_line *lines; /* [matrices][slabs][128] */
    int64_t first;        /* the panel's first row or column in the product */
    int32_t count, slabs; /* its real lines, and the slabs that they fill */
    int32_t matrices;     /* the panel's batch, or 1 when the batch shares this operand */
    int32_t strips;       /* to split now: none if the last panel left them */
    int32_t along_k, aligned;
} gn_split_side;

typedef struct gn_split_gemm {
    gn_product product;
    gn_split_side side[2];
    gn_side unsplit[2]; /* for the repair */
    int64_t first_matrix;
    int32_t matrices;
    int32_t blocks;  /* of 64 real steps of k */
    int32_t cluster; /* blocks that share a strip */

    /* The first `whole_tiles` go round the grid. The k blocks of the rest, end to end, are dealt
     * out `share` to a block, and the last warp to arrive at a tile adds up its partial sums. */
    int32_t tiles, whole_tiles, share;
    float *partial; /* two tiles for each block */

    /* Word 0: some output was rejected. Then the arrivals, for each warp of each shared tile. */
    uint32_t *counters;
    int32_t counter_count;

    /* [matrices][row slabs][column slabs][16][32]: bit 4r + j of word [g][lane] rejects row 8g + r
     * of column lane + 32j. */
    uint32_t *rejected;
} gn_split_gemm;

#endif
