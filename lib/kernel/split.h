/* The memory format of an f32 operand that is split into f16 pieces, hi + lo.
 *
 * A line is a row of the left operand or a column of the right one. Each is scaled by a power of
 * two that puts its largest entry in [2^14, 2^15). A slab holds 128 lines over 64 steps of k, just
 * as shared memory wants them: for each 8 lines, 8 core matrices of hi and then 8 of lo. */
#ifndef GN_KERNEL_SPLIT_H
#define GN_KERNEL_SPLIT_H

#include "kernel/base.h"

enum {
    GN_SPLIT_LINES = 128,
    GN_SPLIT_DEPTH = 64,
    GN_SPLIT_CORE_BYTES = 128,
    GN_SPLIT_LO_OFFSET = 8 * GN_SPLIT_CORE_BYTES,
    GN_SPLIT_GROUP_BYTES = 2 * GN_SPLIT_LO_OFFSET,
    GN_SPLIT_SLAB_BYTES = GN_SPLIT_LINES / 8 * GN_SPLIT_GROUP_BYTES,

    /* The tile loop: its threads, and its shared memory beside the slabs. */
    GN_SPLIT_THREADS = 384,
    GN_SPLIT_WARPS = 8, /* that multiply */
    GN_SPLIT_STAGING_PITCH = GN_SPLIT_LINES + 8,
    GN_SPLIT_OTHER_SHARED = GN_SPLIT_WARPS * 8 * GN_SPLIT_STAGING_PITCH * 4 + 128
};

/* What the guard knows of one line. */
typedef struct __attribute__((aligned(16))) gn_split_line {
    float unscale;       /* 2^32 over the line's scale */
    uint32_t flags;      /* of kernel/guard.cuh */
    uint32_t small;      /* nonzero entries too small for lo to keep all its bits */
    uint32_t largest_at; /* the k of its largest entry */
} gn_split_line;

#endif
