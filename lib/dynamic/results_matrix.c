/* The results of products, factorisations and linear systems. */
#include "dynamic/results.h"

static int64_t rows_of(const gpunn_tensor *matrix)
{
    return matrix->shape[matrix->rank - 2];
}

static int64_t columns_of(const gpunn_tensor *matrix)
{
    return matrix->shape[matrix->rank - 1];
}

static int64_t shorter_side(const gpunn_tensor *matrix)
{
    return GN_MIN(rows_of(matrix), columns_of(matrix));
}

/* These three have the batch axes of `batch`. */
static void matrices(gpunn_tensor *result, gpunn_tensor batch, int64_t rows, int64_t columns)
{
    batch.shape[batch.rank - 2] = rows;
    batch.shape[batch.rank - 1] = columns;
    gn_result_dense(result, &batch);
}

static void diagonals(gpunn_tensor *result, gpunn_tensor batch, gpunn_type type)
{
    batch.shape[batch.rank - 2] = shorter_side(&batch);
    batch.rank--;
    batch.type = type;
    gn_result_dense(result, &batch);
}

static gpunn_status statuses(gpunn_tensor *result, gpunn_tensor batch)
{
    batch.rank -= 2;
    batch.type = GPUNN_I32;
    gn_result_dense(result, &batch);
    return GPUNN_OK;
}

static gpunn_status read_pair(const gn_dynamic *dynamic, gpunn_tensor *a, gpunn_tensor *b,
                              gpunn_tensor *batch)
{
    GN_TRY(gn_result_input(dynamic, 0, 2, a));
    GN_TRY(gn_result_input(dynamic, 1, 2, b));
    *batch = gn_result_broadcast(a, b);
    return GPUNN_OK;
}

gpunn_status gn_gemm_result(gn_dynamic *dynamic)
{
    gpunn_tensor a, b, batch;
    GN_TRY(read_pair(dynamic, &a, &b, &batch));
    batch.type = dynamic->type ? dynamic->type : batch.type;
    matrices(dynamic->tensor[2], batch, rows_of(&a), columns_of(&b));
    return GPUNN_OK;
}

gpunn_status gn_solve_results(gn_dynamic *dynamic)
{
    gpunn_tensor a, b, batch;
    GN_TRY(read_pair(dynamic, &a, &b, &batch));
    matrices(dynamic->tensor[2], batch, columns_of(&a), columns_of(&b));
    return statuses(dynamic->tensor[3], batch);
}

gpunn_status gn_square_results(gn_dynamic *dynamic)
{
    gpunn_tensor a;
    GN_TRY(gn_result_input(dynamic, 0, 2, &a));
    gn_result_dense(dynamic->tensor[1], &a);
    return statuses(dynamic->tensor[2], a);
}

gpunn_status gn_lu_results(gn_dynamic *dynamic)
{
    gpunn_tensor a;
    GN_TRY(gn_result_input(dynamic, 0, 2, &a));
    gn_result_dense(dynamic->tensor[1], &a);
    diagonals(dynamic->tensor[2], a, GPUNN_I32);
    return statuses(dynamic->tensor[3], a);
}

gpunn_status gn_qr_results(gn_dynamic *dynamic)
{
    gpunn_tensor a;
    GN_TRY(gn_result_input(dynamic, 0, 2, &a));
    matrices(dynamic->tensor[1], a, rows_of(&a), shorter_side(&a));
    matrices(dynamic->tensor[2], a, shorter_side(&a), columns_of(&a));
    return statuses(dynamic->tensor[3], a);
}

gpunn_status gn_eigh_results(gn_dynamic *dynamic)
{
    gpunn_tensor a;
    GN_TRY(gn_result_input(dynamic, 0, 2, &a));
    diagonals(dynamic->tensor[1], a, gn_result_real(a.type));
    gn_result_dense(dynamic->tensor[2], &a);
    return statuses(dynamic->tensor[3], a);
}

gpunn_status gn_svd_results(gn_dynamic *dynamic)
{
    gpunn_tensor a;
    GN_TRY(gn_result_input(dynamic, 0, 2, &a));
    matrices(dynamic->tensor[1], a, rows_of(&a), shorter_side(&a));
    diagonals(dynamic->tensor[2], a, gn_result_real(a.type));
    matrices(dynamic->tensor[3], a, shorter_side(&a), columns_of(&a));
    return statuses(dynamic->tensor[4], a);
}
