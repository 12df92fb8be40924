/* The parameters of the blocked method's kernels, each of which advances by strips of 32 columns or
 * rows. Matrices are row-major, with sides that are multiples of 32 and rows aligned to 16 bytes.
 */
#ifndef GN_SOLVE_BLOCKED_STRIP_H
#define GN_SOLVE_BLOCKED_STRIP_H

#include "solve/transfer.h"

enum {
    GN_STRIP = 32,
    GN_STRIP_PITCH = 36,  /* of a line of 32 in shared memory */
    GN_STRIP_WARPS = 8,   /* the most in a block of Cholesky or substitution */
    GN_NARROW_ROWS = 256, /* that a block solves for, when there are at most 4 columns */
    GN_PIVOT_GROUP = 64,  /* the most blocks that share the search for a pivot */
    GN_PIVOT_CLUSTER = 16,
    GN_PIVOT_LINES = 32, /* of shared memory that the search needs, alone and in a group */
    GN_PIVOT_GROUP_LINES = 112,
    GN_PIVOT_ROWS = (1 << 26) - 1
};

/* How the blocks that share a strip of LU talk. */
enum {
    GN_ALONE,
    GN_BY_MAIL,
    GN_BY_CLUSTER,
    GN_SHARINGS
};

typedef struct gn_strip_matrix {
    char *data;
    int64_t pitch, stride; /* in elements, between rows and between matrices */
} gn_strip_matrix;

typedef struct gn_strip {
    gn_strip_matrix a; /* the factors */
    gn_strip_matrix x; /* what substitution changes: part of a, or the right-hand sides */
    int32_t *broken;
    int32_t *pivots;
    int64_t pivots_stride;

    /* Words that start as 0, through which a matrix's blocks talk. LU reads those of one turn and
     * clears those of the other. */
    uint64_t *mail;
    int64_t mail_stride;
    int32_t turn;

    int32_t group; /* blocks for each matrix */
    int32_t rows;  /* of a */
    int32_t steps; /* pivots from here on are padding */

    /* The strips from `first` to `last` are due. They still lack the updates of those from `left`,
     * which the kernel makes as it loads them. */
    int32_t left, first, last;

    /* Substitution exchanges rows by the pivots from moves[0] to moves[1], in the columns from
     * columns[0] to columns[1] and from columns[2] to columns[3]. It solves in the second range. */
    int32_t moves[2], columns[4];
} gn_strip;

typedef struct gn_cholesky_strip {
    gn_strip strip;

    /* The caller's matrices. The output has no data for a linear system. */
    gn_batch batch;
    gn_stack input, output;
    int64_t first_matrix;
    int32_t direct; /* the output is strip.a */
    int32_t *grades;
} gn_cholesky_strip;

#endif
