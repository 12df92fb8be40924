/* The solver family: its operations, their normal form and their methods. */
#ifndef GN_SOLVE_SOLVE_H
#define GN_SOLVE_SOLVE_H

#include "core/context.h"
#include "solve/system.h"

/* Options. */
enum {
    GN_SOLVE_TASK,
    GN_SOLVE_PART,     /* of a, that is read */
    GN_SOLVE_DIVIDES,  /* as in gn_system, with the cutoff in scalar[0] */
    GN_SOLVE_FULL_RANK /* least squares by QR */
};

extern const gn_operation gn_cholesky_operation, gn_lu_operation, gn_qr_operation,
    gn_solve_operation, gn_inverse_operation, gn_least_squares_operation, gn_eigh_operation,
    gn_svd_operation;

#define GN_SOLVE_OPERATIONS                                                                        \
    &gn_cholesky_operation, &gn_lu_operation, &gn_qr_operation, &gn_solve_operation,               \
        &gn_inverse_operation, &gn_least_squares_operation, &gn_eigh_operation, &gn_svd_operation,

/* An array has one method for each gn_device_kind. */
extern const gn_method gn_solve_registers, gn_solve_compact, gn_solve_blocked, gn_solve_cusolver,
    gn_solve_lapack, gn_solve_empty[2], gn_solve_factored[2];

gpunn_status gn_solve_validate(const gn_problem *problem);

/* The type of a complex number's parts, or the type itself. */
static inline gpunn_type gn_real_type(gpunn_type type)
{
    return type == GPUNN_COMPLEX_F32 ? GPUNN_F32 : type == GPUNN_COMPLEX_F64 ? GPUNN_F64 : type;
}

static inline gn_task gn_solve_task(const gn_problem *problem)
{
    return (gn_task)problem->option[GN_SOLVE_TASK];
}

static inline bool gn_task_has_b(int task)
{
    return (task >= GN_TASK_GENERAL && task <= GN_TASK_TRIANGULAR) || task == GN_TASK_LEAST_SQUARES;
}

static inline bool gn_task_pivots(int task)
{
    return task >= GN_TASK_LU && task <= GN_TASK_GENERAL;
}

/* The axes of an operand that follow the batch: 2 for a matrix, 1 for a vector, or 0. */
int gn_solve_own_axes(const gn_problem *problem, int operand);

/* A tensor with the problem's batch axes, followed by the last `axes` of `last`. Its strides are 0.
 */
gpunn_tensor gn_solve_batched(const gn_problem *problem, const gpunn_tensor *last, int axes);

/* Whether a or the result has no elements. Only the method `empty` takes such a problem. */
bool gn_solve_is_empty(const gn_problem *problem);

/* The normal form of a valid problem, without data. Batch axes are merged, and the SVD of a wide
 * matrix becomes that of its transpose. It declines an empty problem and an axis past 2^30. */
gpunn_status gn_system_of(const gn_problem *problem, gn_system *system);

void gn_system_bind(gn_system *system, const gn_arguments *arguments);

void gn_stack_transpose(gn_stack *stack);

/* GN_ABSENT to GN_BY_COLUMNS. */
int gn_stack_order(const gn_batch *batch, const gn_stack *stack);

#endif
