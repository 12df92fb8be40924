/* The public calls of the solver family, and their tables of methods. */
#include "solve/solve.h"

#include <gpunn/solve.h>

#include <float.h>
#include <math.h>

static const gn_method *const elimination[] = {
    &gn_solve_lapack,
    &gn_solve_empty[GN_CPU],
    &gn_solve_empty[GN_CUDA],
    &gn_solve_registers,
    &gn_solve_blocked,
    &gn_solve_cusolver,
    NULL,
};

static const gn_method *const orthogonal[] = {
    &gn_solve_lapack,
    &gn_solve_empty[GN_CPU],
    &gn_solve_empty[GN_CUDA],
    &gn_solve_registers,
    &gn_solve_compact,
    &gn_solve_cusolver,
    NULL,
};

static const gn_method *const composed[] = {
    &gn_solve_empty[GN_CPU],
    &gn_solve_empty[GN_CUDA],
    &gn_solve_factored[GN_CPU],
    &gn_solve_factored[GN_CUDA],
    NULL,
};

#define OPERATION(word, result, left, in_place, table)                                             \
    const gn_operation gn_##word##_operation = {                                                   \
        .name = #word,                                                                             \
        .call = "gpunn_" #word,                                                                    \
        .operand_names = {result, "a", "b", "statuses", "pivots", left, "vh"},                     \
        .required = GN_SOLVE_B,                                                                    \
        .also_writes = (1U << GN_SOLVE_OPERANDS) - (1U << GN_SOLVE_STATUSES),                      \
        .may_be_in_place = (in_place),                                                             \
        .validate = gn_solve_validate,                                                             \
        .methods = (table),                                                                        \
    }

OPERATION(cholesky, "l", NULL, 1U << GN_SOLVE_A, elimination);
OPERATION(lu, "lu", NULL, 1U << GN_SOLVE_A, elimination);
OPERATION(inverse, "the inverse", NULL, 1U << GN_SOLVE_A, elimination);
OPERATION(solve, "x", NULL, 1U << GN_SOLVE_B, elimination);
OPERATION(qr, "r", "q", 0, orthogonal);
OPERATION(eigh, "values", "vectors", 0, orthogonal);
OPERATION(svd, "values", "u", 0, orthogonal);
OPERATION(least_squares, "x", NULL, 0, composed);

gpunn_status gpunn_cholesky(gpunn_context *context, const gpunn_tensor *a, const gpunn_tensor *l,
                            const gpunn_tensor *statuses)
{
    gn_request request = {.operation = &gn_cholesky_operation,
                          .operand = {l, a, NULL, statuses},
                          .option = {GN_TASK_CHOLESKY, GN_LOWER}};
    return gn_call(context, &request);
}

gpunn_status gpunn_lu(gpunn_context *context, const gpunn_tensor *a, const gpunn_tensor *lu,
                      const gpunn_tensor *pivots, const gpunn_tensor *statuses)
{
    gn_request request = {.operation = &gn_lu_operation,
                          .operand = {lu, a, NULL, statuses, pivots},
                          .option = {GN_TASK_LU, GN_WHOLE}};
    return gn_call(context, &request);
}

gpunn_status gpunn_qr(gpunn_context *context, const gpunn_tensor *a, const gpunn_tensor *q,
                      const gpunn_tensor *r, const gpunn_tensor *statuses)
{
    gn_request request = {.operation = &gn_qr_operation,
                          .operand = {r, a, NULL, statuses, NULL, q},
                          .option = {GN_TASK_QR, GN_WHOLE}};
    return gn_call(context, &request);
}

gpunn_status gpunn_solve(gpunn_context *context, const gpunn_solve_params *params,
                         const gpunn_tensor *a, const gpunn_tensor *b, const gpunn_tensor *x,
                         const gpunn_tensor *statuses)
{
    static const struct {
        gn_task task;
        int part;
    } structures[] = {
        [GPUNN_GENERAL] = {GN_TASK_GENERAL, GN_WHOLE},
        [GPUNN_POSITIVE_DEFINITE] = {GN_TASK_DEFINITE, GN_LOWER},
        [GPUNN_LOWER_TRIANGULAR] = {GN_TASK_TRIANGULAR, GN_LOWER},
        [GPUNN_UPPER_TRIANGULAR] = {GN_TASK_TRIANGULAR, GN_UPPER},
    };
    gpunn_solve_params given = GPUNN_SOLVE_INIT;
    GN_TRY(gn_finish(
        __func__, gn_params_read(params, sizeof given, "GPUNN_SOLVE_INIT", &given, sizeof given)));
    if ((unsigned)given.structure >= GN_COUNT(structures))
        return gn_invalid("%s: the structure is %d, which is not a gpunn_structure", __func__,
                          (int)given.structure);
    gn_task task = structures[given.structure].task;
    if (given.unit_diagonal && task != GN_TASK_TRIANGULAR)
        return gn_invalid("%s: unit_diagonal is %d, but the structure is not triangular", __func__,
                          given.unit_diagonal);
    int unread = given.unit_diagonal ? GN_DIAGONAL : 0;
    gn_request request = {.operation = &gn_solve_operation,
                          .operand = {x, a, b, statuses},
                          .option = {task, structures[given.structure].part & ~unread}};
    return gn_call(context, &request);
}

gpunn_status gpunn_inverse(gpunn_context *context, const gpunn_tensor *a,
                           const gpunn_tensor *inverse, const gpunn_tensor *statuses)
{
    gn_request request = {.operation = &gn_inverse_operation,
                          .operand = {inverse, a, NULL, statuses},
                          .option = {GN_TASK_INVERSE, GN_WHOLE}};
    return gn_call(context, &request);
}

gpunn_status gpunn_least_squares(gpunn_context *context, const gpunn_least_squares_params *params,
                                 const gpunn_tensor *a, const gpunn_tensor *b,
                                 const gpunn_tensor *x, const gpunn_tensor *statuses)
{
    gpunn_least_squares_params given = GPUNN_LEAST_SQUARES_INIT;
    GN_TRY(gn_finish(__func__, gn_params_read(params, sizeof given, "GPUNN_LEAST_SQUARES_INIT",
                                              &given, sizeof given)));
    if (!isfinite(given.cutoff))
        return gn_invalid("%s: the cutoff is %g, but must be finite", __func__, given.cutoff);
    if (given.full_rank && given.cutoff > 0)
        return gn_invalid("%s: the cutoff is %g, but with full_rank nothing is cut off", __func__,
                          given.cutoff);
    if (given.cutoff < 0 && a && a->rank >= 2 && a->rank <= GPUNN_MAX_RANK)
        given.cutoff = (double)GN_MAX(a->shape[a->rank - 2], a->shape[a->rank - 1]) *
                       (gn_real_type(a->type) == GPUNN_F32 ? FLT_EPSILON : DBL_EPSILON);
    gn_request request = {
        .operation = &gn_least_squares_operation,
        .operand = {x, a, b, statuses},
        .option = {GN_TASK_LEAST_SQUARES, GN_WHOLE, [GN_SOLVE_FULL_RANK] = given.full_rank != 0},
        .scalar = {given.cutoff}};
    return gn_call(context, &request);
}

gpunn_status gpunn_eigh(gpunn_context *context, const gpunn_tensor *a, const gpunn_tensor *values,
                        const gpunn_tensor *vectors, const gpunn_tensor *statuses)
{
    gn_request request = {.operation = &gn_eigh_operation,
                          .operand = {values, a, NULL, statuses, NULL, vectors},
                          .option = {GN_TASK_EIGH, GN_LOWER}};
    return gn_call(context, &request);
}

gpunn_status gpunn_svd(gpunn_context *context, const gpunn_tensor *a, const gpunn_tensor *u,
                       const gpunn_tensor *values, const gpunn_tensor *vh,
                       const gpunn_tensor *statuses)
{
    gn_request request = {.operation = &gn_svd_operation,
                          .operand = {values, a, NULL, statuses, NULL, u, vh},
                          .option = {GN_TASK_SVD, GN_WHOLE}};
    return gn_call(context, &request);
}
