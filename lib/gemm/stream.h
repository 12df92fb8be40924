/* The parameters of the streaming f32 GEMM, and the sizes that its host and its kernel share. */
#ifndef GN_GEMM_STREAM_H
#define GN_GEMM_STREAM_H

#include "gemm/product.h"

enum {
    GN_STREAM_THREADS = 384,
    GN_STREAM_LONG = 128, /* lines of a tile on the long side */
    GN_STREAM_DEPTH = 32,
    GN_STREAM_PATCH_BYTES = 16 * GN_STREAM_DEPTH * 4,
    GN_STREAM_SLOTS = 3,
    GN_STREAM_MAX_CLUSTER = 8,
    GN_STREAM_OTHER_SHARED = 2560
};

/* For a tile with `narrow` lines on the short side. */
#define GN_STREAM_STAGES(narrow) ((narrow) == 128 ? 4 : 6)
#define GN_STREAM_SHARED(narrow)                                                                   \
    ((GN_STREAM_STAGES(narrow) * (GN_STREAM_LONG + (narrow)) + GN_STREAM_SLOTS * 2 * (narrow)) /   \
         16 * GN_STREAM_PATCH_BYTES +                                                              \
     GN_STREAM_OTHER_SHARED)

typedef struct gn_stream_side {
    int64_t lines, line_stride, k_stride;
    int32_t operand, tiles;
    int32_t along_k, aligned;
} gn_stream_side;

typedef struct gn_stream_gemm {
    gn_product product;
    gn_stream_side side[2]; /* the long one, then the short one */
    int32_t cluster;        /* blocks that share a tile, each with a range of k */
    int32_t steps, longer;  /* of 32: the first `longer` blocks take one more than `steps` */
    int32_t aligned_output; /* c can be written 16 bytes at a time */
} gn_stream_gemm;

#endif
