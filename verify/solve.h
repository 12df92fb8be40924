/* Jobs for the solvers, on LAPACK's kinds of test matrix, judged by its test ratios. */
#ifndef VERIFY_SOLVE_H
#define VERIFY_SOLVE_H

#include "verify/job.h"

typedef enum verify_solve_task {
    VERIFY_CHOLESKY,
    VERIFY_LU,
    VERIFY_INVERSE,
    VERIFY_SOLVE,
    VERIFY_QR,
    VERIFY_EIGH,
    VERIFY_SVD,
    VERIFY_LEAST_SQUARES,
    VERIFY_SOLVE_TASKS
} verify_solve_task;

/* The name of each task's operation. */
extern const char *const verify_solve_names[VERIFY_SOLVE_TASKS];

/* The operands. */
enum {
    VERIFY_SOLVE_RESULT, /* l, lu, r, x, the inverse, or the values */
    VERIFY_SOLVE_A,
    VERIFY_SOLVE_B,
    VERIFY_SOLVE_STATUSES,
    VERIFY_SOLVE_PIVOTS,
    VERIFY_SOLVE_LEFT,  /* q, u, or the eigenvectors */
    VERIFY_SOLVE_RIGHT, /* vh */
    VERIFY_SOLVE_OPERANDS
};

typedef enum verify_matrix_kind {
    VERIFY_MATRIX_NORMAL, /* with a larger diagonal where the task needs it */
    VERIFY_MATRIX_NAN,
    VERIFY_MATRIX_ILL_CONDITIONED, /* 0.1 / epsilon */
    VERIFY_MATRIX_ZERO_COLUMN,
    VERIFY_MATRIX_NEAR_OVERFLOW,
    VERIFY_MATRIX_NEAR_UNDERFLOW,
    VERIFY_MATRIX_REPEATED, /* three distinct values */
    VERIFY_MATRIX_LOW_RANK,
    VERIFY_MATRIX_MODERATE,  /* the square root of the ill-conditioned one's condition */
    VERIFY_MATRIX_CLUSTERED, /* one large value, and the rest at rounding */
    VERIFY_MATRIX_INDEFINITE,
    VERIFY_MATRIX_DIAGONAL,
    VERIFY_MATRIX_IDENTITY,
    VERIFY_MATRIX_ZERO,
    VERIFY_MATRIX_INFINITE,
    VERIFY_MATRIX_TRIDIAGONAL, /* Wilkinson's, whose eigenvalues come in close pairs */
    VERIFY_MATRIX_GRADED,
    VERIFY_MATRIX_KINDS
} verify_matrix_kind;

typedef struct verify_solve_spec {
    verify_solve_task task;
    gpunn_tensor operand[VERIFY_SOLVE_OPERANDS]; /* layouts; an absent one has type 0 */
    int offset;                                  /* of each from an aligned address, in elements */
    gpunn_structure structure;
    bool unit_diagonal, full_rank;
    bool in_place; /* the result starts as a copy of a or b, and is passed for it too */

    /* Matrix i of a is of the kind first_kind + i % kinds. What is not to be read is NaN, except in
     * the normal kind. */
    int first_kind, kinds;
} verify_solve_spec;

/* Row-major operands with one batch axis and every output, on normal matrices. */
verify_solve_spec verify_solve_dense(verify_solve_task task, gpunn_type type, int64_t batch,
                                     int64_t m, int64_t n, int64_t columns);

gpunn_status verify_solve_create(gpunn_context *context, const verify_solve_spec *spec,
                                 verify_job **job);

/* The public call, on tensors in the order of the operands. */
gpunn_status verify_solve_call(gpunn_context *context, const verify_solve_spec *spec,
                               const gpunn_tensor *operands);

/* The rest are for the verifier's own files. */

typedef struct verify_solve_job {
    verify_job job;
    verify_solve_spec spec;
} verify_solve_job;

verify_matrix_kind verify_solve_kind(const verify_solve_spec *spec, int64_t index);
gpunn_matrix_status verify_solve_status(const verify_solve_spec *spec, verify_matrix_kind kind);
gpunn_status verify_solve_fill(const verify_solve_spec *spec, verify_buffer *a);
void verify_solve_judge(const verify_job *job, const gpunn_tensor *result, const char *method,
                        verify_verdict *verdict);

#endif
