/* The calls that the solvers' tests make, and how they check one. */
#ifndef TESTS_SOLVE_CASES_H
#define TESTS_SOLVE_CASES_H

#include "tests/harness.h"
#include "verify/solve.h"

#include <stdio.h>

#define COUNT(array) (int)(sizeof(array) / sizeof((array)[0]))

typedef struct solver {
    verify_solve_task task;
    gpunn_structure structure;
    bool unit_diagonal, full_rank;
} solver;

constexpr int ELIMINATIONS = 7; /* the first so many calls */

static const solver calls[] = {
    {.task = VERIFY_CHOLESKY},
    {.task = VERIFY_LU},
    {.task = VERIFY_INVERSE},
    {.task = VERIFY_SOLVE},
    {.task = VERIFY_SOLVE, .structure = GPUNN_POSITIVE_DEFINITE},
    {.task = VERIFY_SOLVE, .structure = GPUNN_LOWER_TRIANGULAR, .unit_diagonal = true},
    {.task = VERIFY_SOLVE, .structure = GPUNN_UPPER_TRIANGULAR},
    {.task = VERIFY_QR},
    {.task = VERIFY_EIGH},
    {.task = VERIFY_SVD},
    {.task = VERIFY_LEAST_SQUARES},
    {.task = VERIFY_LEAST_SQUARES, .full_rank = true},
};

static inline bool takes_rectangles(verify_solve_task task)
{
    return task == VERIFY_LU || task == VERIFY_QR || task >= VERIFY_SVD;
}

/* A batch of every kind of matrix in turn. */
static inline verify_solve_spec spec_of(const solver *c, gpunn_type type, int batch, int m, int n,
                                        int columns)
{
    verify_solve_spec spec =
        verify_solve_dense(c->task, type, batch, takes_rectangles(c->task) ? m : n, n, columns);
    spec.structure = c->structure;
    spec.unit_diagonal = c->unit_diagonal;
    spec.full_rank = c->full_rank;
    spec.kinds = VERIFY_MATRIX_KINDS;
    return spec;
}

/* Every method, or else the default choice of this context. */
static inline void check(const verify_solve_spec *spec, gpunn_context *context)
{
    const gpunn_tensor *a = &spec->operand[VERIFY_SOLVE_A];
    char label[128];
    snprintf(label, sizeof label, "%s (structure %d) of %s %lld x %lld",
             verify_solve_names[spec->task], (int)spec->structure, gpunn_type_name(a->type),
             (long long)a->shape[a->rank - 2], (long long)a->shape[a->rank - 1]);
    verify_job *job = NULL;
    assert_ok(verify_solve_create(test_context(NULL), spec, &job));
    if (context)
        test_job(context, job, label);
    else
        ck_assert_int_ge(test_every_method(verify_solve_names[spec->task], job, label), 1);
    verify_job_destroy(job);
}

#endif
