/* A batch of factorisations or linear systems in normal form, as methods and kernels see it. */
#ifndef GN_SOLVE_SYSTEM_H
#define GN_SOLVE_SYSTEM_H

#include "kernel/base.h"

/* The operands of every operation of the family. */
enum {
    GN_SOLVE_RESULT, /* l, lu, r, x, the inverse, or the values */
    GN_SOLVE_A,
    GN_SOLVE_B,
    GN_SOLVE_STATUSES,
    GN_SOLVE_PIVOTS,
    GN_SOLVE_LEFT,  /* q, u, or the eigenvectors */
    GN_SOLVE_RIGHT, /* vh */
    GN_SOLVE_OPERANDS,
    GN_SOLVE_BATCH_AXES = 6
};

typedef enum gn_task {
    GN_TASK_CHOLESKY,
    GN_TASK_LU,
    GN_TASK_INVERSE,
    GN_TASK_GENERAL, /* this and the next two are gpunn_solve */
    GN_TASK_DEFINITE,
    GN_TASK_TRIANGULAR,
    GN_TASK_QR,
    GN_TASK_EIGH,
    GN_TASK_SVD,
    GN_TASK_LEAST_SQUARES
} gn_task;

/* The values of gpunn_matrix_status. */
enum {
    GN_FINE,
    GN_SINGULAR,
    GN_INDEFINITE,
    GN_NOT_FINITE,
    GN_NOT_CONVERGED
};

/* A part of a matrix is a set of these. */
enum {
    GN_BELOW = 1,
    GN_DIAGONAL = 2,
    GN_ABOVE = 4,
    GN_LOWER = GN_BELOW | GN_DIAGONAL,
    GN_UPPER = GN_ABOVE | GN_DIAGONAL,
    GN_WHOLE = GN_LOWER | GN_ABOVE
};

/* How a stack lies in memory. The last two are one run with no gaps. */
enum {
    GN_ABSENT,
    GN_STRIDED,
    GN_BY_ROWS,
    GN_BY_COLUMNS
};

/* One matrix for each of the batch. A vector is one row. Strides count elements. */
typedef struct gn_stack {
    char *data;
    int64_t rows, columns;
    int64_t row_stride, column_stride;
    int64_t batch_stride[GN_SOLVE_BATCH_AXES];
    int32_t element_size; /* 0 for an absent operand */
    int32_t source;       /* the problem's operand that it is */
} gn_stack;

typedef struct gn_batch {
    int64_t count;
    int64_t shape[GN_SOLVE_BATCH_AXES]; /* fastest first */
    int32_t rank;
} gn_batch;

typedef struct gn_system {
    gn_batch batch;
    gn_stack stack[GN_SOLVE_OPERANDS];
    int32_t task;
    int32_t part; /* of a, that is read */

    /* For least squares, an SVD divides each column of u by its value, or clears it where that is
     * at most `cutoff` times the largest. */
    int32_t divides;
    double cutoff;

    int64_t chunk; /* the right-hand sides for one warp, in kernels that share them out */
} gn_system;

/* The offset in elements of one matrix of the batch. */
GN_SHARED int64_t gn_stack_offset(const gn_batch *batch, const gn_stack *stack, int64_t index)
{
    int64_t offset = 0;
    int axis = 0;
    GN_ROLLED
    for (; axis + 1 < batch->rank; index /= batch->shape[axis++])
        offset += index % batch->shape[axis] * stack->batch_stride[axis];
    return offset + index * stack->batch_stride[axis];
}

GN_SHARED int gn_part_holds(int part, int row, int column)
{
    return (part & GN_BELOW && row > column) || (part & GN_DIAGONAL && row == column) ||
           (part & GN_ABOVE && row < column);
}

/* The status of a matrix whose factorisation breaks down. */
GN_SHARED int gn_task_failure(int task)
{
    if (task == GN_TASK_CHOLESKY || task == GN_TASK_DEFINITE)
        return GN_INDEFINITE;
    return task >= GN_TASK_QR ? GN_NOT_CONVERGED : GN_SINGULAR;
}

#endif
