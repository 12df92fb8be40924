/* The parameters of the fused f32 GEMM, and the sizes that its host and its kernel share. */
#ifndef GN_GEMM_FUSED_H
#define GN_GEMM_FUSED_H

#include "gemm/side.h"

enum {
    GN_FUSED_THREADS = 512,
    GN_FUSED_LONG = 128, /* lines of a tile on the long side */
    GN_FUSED_DEPTH = 64,
    GN_FUSED_MAX_CLUSTER = 8,
    GN_FUSED_MOST_ROUNDS = 32, /* tiles for one block */
    GN_FUSED_SHARED = 227 * 1024
};

typedef struct gn_fused_gemm {
    gn_product product;
    gn_side side[2];          /* the long one, then the short one */
    uint32_t tiles, clusters; /* only a cluster of one block takes more than one tile */
    int32_t cluster;          /* blocks that share a tile, each with a range of k */
    int32_t steps, longer;    /* of 64: the first `longer` blocks take one more than `steps` */
    int32_t aligned_output;   /* c can be written 16 bytes at a time */
} gn_fused_gemm;

#endif
