/* The blocked method: Cholesky, LU and substitution as strips and matrix products.
 *
 * The algorithms walk through their steps twice. In planning, a step gets its kernel or plans its
 * product; in a run, it launches it. */
#ifndef GN_SOLVE_BLOCKED_BLOCKED_H
#define GN_SOLVE_BLOCKED_BLOCKED_H

#include "solve/blocked/strip.h"
#include "solve/staging.h"

typedef enum gn_triangle {
    GN_UNIT_LOWER,
    GN_PLAIN_LOWER,
    GN_PLAIN_UPPER,
    GN_LOWER_TRANSPOSED,
    GN_TRIANGLES
} gn_triangle;

typedef struct gn_range {
    int begin, end;
} gn_range;

/* A block of dense[GN_SOLVE_A] or dense[GN_SOLVE_B], or the transpose of one. */
typedef struct gn_block {
    int operand;
    gn_range rows, columns;
    bool transposed, blank;
} gn_block;

typedef struct gn_blocked {
    gn_staging staging;
    int leaf;  /* columns whose updates the strip kernels make themselves */
    int panel; /* columns that are factored before the rest is updated */

    /* Multiprocessors that factor the next panel while the others update, or 0 for no look-ahead.
     */
    int reserved;
    double least_aside; /* operations that repay a panel of LU for its slower search */
    void *side_stream, *event;

    int pivot_warps;  /* the most in a block of LU */
    int mail_held;    /* rows in a lane, when the blocks of a strip talk by mail */
    int most_cluster; /* blocks, or 0 */
    gn_kernel cholesky, lu[GN_SHARINGS][2], substitute[GN_TRIANGLES], narrow[GN_TRIANGLES];

    gn_plan *clear_mail;
    gn_plan **products; /* those of a whole slice, and then those of the last one */
    int product_count, whole_count;
    size_t product_place[2], product_bytes[2]; /* for the main stream and the side one */
} gn_blocked;

typedef struct gn_walk {
    gpunn_context *context;
    gn_blocked *self;
    int count; /* of matrices */

    const gn_problem *problem; /* these two only in planning */
    gn_plan *plan;
    char *workspace; /* only in a run */

    int next_product, turn;
    void *stream; /* these two are the device's outside a fork */
    int multiprocessors;
    bool talks;         /* some step needs the mail to start as 0 */
    bool forked, aside; /* aside, steps go to the side stream */
} gn_walk;

static inline int gn_range_length(gn_range range)
{
    return range.end - range.begin;
}

/* The algorithm of the task. */
gpunn_status gn_walk_task(gn_walk *walk);

/* The steps. */

/* Factors the strip at `first`, after the updates of the columns from `left`. */
gpunn_status gn_step_cholesky(gn_walk *walk, int left, int first);
gpunn_status gn_step_lu(gn_walk *walk, int left, int first);

/* `strip` gives the ranges, for the columns of this operand. */
gpunn_status gn_step_substitute(gn_walk *walk, gn_triangle triangle, int operand, gn_strip strip);

/* Solves in up to GN_NARROW_ROWS rows of the first four right-hand sides. */
gpunn_status gn_step_narrow(gn_walk *walk, gn_triangle triangle, gn_range rows);

/* c -= a b, from 0 if c is `blank`. */
gpunn_status gn_step_subtract(gn_walk *walk, gn_block c, gn_block a, gn_block b);

/* With look-ahead, the steps between the first two run beside those between the last two. */
gpunn_status gn_step_fork(gn_walk *walk);
void gn_step_return(gn_walk *walk);
gpunn_status gn_step_join(gn_walk *walk);

/* Sets the sizes of LU's blocks for a slice of `count` matrices, and the bytes of mail for each. */
gpunn_status gn_blocked_shape_strips(const gpunn_context *context, gn_blocked *self, int64_t count);

#endif
