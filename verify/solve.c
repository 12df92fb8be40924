/* Builds the solvers' jobs. */
#include "core/tensor.h"
#include "verify/solve_norms.h"

#include <stdlib.h>
#include <string.h>

const char *const verify_solve_names[VERIFY_SOLVE_TASKS] = {
    "cholesky", "lu", "inverse", "solve", "qr", "eigh", "svd", "least_squares"};

verify_solve_spec verify_solve_dense(verify_solve_task task, gpunn_type type, int64_t batch,
                                     int64_t m, int64_t n, int64_t columns)
{
    int64_t k = GN_MIN(m, n);
    bool has_b = task == VERIFY_SOLVE || task == VERIFY_LEAST_SQUARES;
    bool has_values = task == VERIFY_EIGH || task == VERIFY_SVD;
    gpunn_type real = gn_type_is_complex(type) ? type - GPUNN_COMPLEX_F32 + GPUNN_F32 : type;
    int64_t rows = has_b ? n : task >= VERIFY_QR ? k : m;
    const struct {
        bool present;
        gpunn_type type;
        int rank;
        int64_t shape[3];
    } operands[VERIFY_SOLVE_OPERANDS] = {
        {true, has_values ? real : type, has_values ? 2 : 3, {batch, rows, has_b ? columns : n}},
        {true, type, 3, {batch, m, n}},
        {has_b, type, 3, {batch, m, columns}},
        {true, GPUNN_I32, 1, {batch}},
        {task == VERIFY_LU, GPUNN_I32, 2, {batch, k}},
        {task == VERIFY_QR || has_values, type, 3, {batch, m, k}},
        {task == VERIFY_SVD, type, 3, {batch, k, n}},
    };
    verify_solve_spec spec = {.task = task, .kinds = 1};
    for (int i = 0; i < VERIFY_SOLVE_OPERANDS; i++)
        if (operands[i].present)
            spec.operand[i] =
                gpunn_tensor_dense(NULL, operands[i].type, operands[i].rank, operands[i].shape);
    return spec;
}

static int replaced_input(const verify_solve_spec *spec)
{
    return spec->task == VERIFY_SOLVE ? VERIFY_SOLVE_B : VERIFY_SOLVE_A;
}

gpunn_status verify_solve_call(gpunn_context *context, const verify_solve_spec *spec,
                               const gpunn_tensor *operands)
{
    const gpunn_tensor *given[VERIFY_SOLVE_OPERANDS];
    for (int i = 0; i < VERIFY_SOLVE_OPERANDS; i++)
        given[i] = operands[i].type ? &operands[i] : NULL;
    if (spec->in_place)
        given[replaced_input(spec)] = operands;
    const gpunn_tensor *a = given[VERIFY_SOLVE_A];
    const gpunn_tensor *b = given[VERIFY_SOLVE_B];
    const gpunn_tensor *left = given[VERIFY_SOLVE_LEFT];
    const gpunn_tensor *statuses = given[VERIFY_SOLVE_STATUSES];
    gpunn_solve_params solve = {sizeof solve, spec->structure, spec->unit_diagonal};
    gpunn_least_squares_params fit = GPUNN_LEAST_SQUARES_INIT;
    fit.full_rank = spec->full_rank;
    switch (spec->task) {
    case VERIFY_CHOLESKY:
        return gpunn_cholesky(context, a, operands, statuses);
    case VERIFY_LU:
        return gpunn_lu(context, a, operands, given[VERIFY_SOLVE_PIVOTS], statuses);
    case VERIFY_INVERSE:
        return gpunn_inverse(context, a, operands, statuses);
    case VERIFY_SOLVE:
        return gpunn_solve(context, &solve, a, b, operands, statuses);
    case VERIFY_QR:
        return gpunn_qr(context, a, left, operands, statuses);
    case VERIFY_EIGH:
        return gpunn_eigh(context, a, operands, left, statuses);
    case VERIFY_SVD:
        return gpunn_svd(context, a, left, operands, given[VERIFY_SOLVE_RIGHT], statuses);
    default:
        return gpunn_least_squares(context, &fit, a, b, operands, statuses);
    }
}

static gpunn_status call(gpunn_context *context, const verify_job *job,
                         const gpunn_tensor *operands)
{
    return verify_solve_call(context, &((const verify_solve_job *)job)->spec, operands);
}

/* The textbook counts, for square matrices. */
static double count_operations(const verify_solve_spec *spec)
{
    static const double cubes[VERIFY_SOLVE_TASKS] = {1.0 / 3, 2.0 / 3, 2,  2.0 / 3,
                                                     8.0 / 3, 9,       21, 21};
    const gpunn_tensor *a = &spec->operand[VERIFY_SOLVE_A];
    return cubes[spec->task] * (gn_type_is_complex(a->type) ? 4 : 1) * (double)verify_count(a) *
           (double)GN_MIN(a->shape[a->rank - 2], a->shape[a->rank - 1]);
}

gpunn_status verify_solve_create(gpunn_context *context, const verify_solve_spec *spec,
                                 verify_job **job)
{
    verify_solve_job *made = calloc(1, sizeof *made);
    if (!made)
        return GPUNN_ERROR_OUT_OF_MEMORY;
    made->spec = *spec;
    made->job.also_writes = (1U << VERIFY_SOLVE_OPERANDS) - (1U << VERIFY_SOLVE_STATUSES);
    made->job.operations = count_operations(spec);
    made->job.call = call;
    made->job.judge = verify_solve_judge;
    verify_buffer *operand = made->job.operand;
    gpunn_status status = GPUNN_OK;
    for (int i = 0; i < VERIFY_SOLVE_OPERANDS && status == GPUNN_OK; i++)
        if (spec->operand[i].type)
            status = verify_buffer_create(context, &spec->operand[i], spec->offset, &operand[i]);
    if (status == GPUNN_OK)
        status = verify_solve_fill(spec, &operand[VERIFY_SOLVE_A]);
    if (status != GPUNN_OK) {
        verify_job_destroy(&made->job);
        return status;
    }
    if (operand[VERIFY_SOLVE_B].context)
        verify_buffer_randomize(&operand[VERIFY_SOLVE_B], 2);
    if (spec->in_place)
        memcpy(operand->host_base, operand[replaced_input(spec)].host_base, operand->bytes);
    *job = &made->job;
    return GPUNN_OK;
}
