/* Calls the vendor's routine for each task and route. */
#include "solve/cusolver.h"

#include <limits.h>
#include <stdlib.h>

enum {
    MOST_JACOBI = 32,
    LOWER = CUBLAS_FILL_MODE_LOWER
};

static void release(void *value)
{
    gn_vendor_handles *handles = value;
    if (handles->singular)
        gn_cusolver.cusolverDnDestroyGesvdjInfo(handles->singular);
    if (handles->eigen)
        gn_cusolver.cusolverDnDestroySyevjInfo(handles->eigen);
    if (handles->params)
        gn_cusolver.cusolverDnDestroyParams(handles->params);
    if (handles->blas)
        gn_cusolver.cublasDestroy_v2(handles->blas);
    if (handles->solver)
        gn_cusolver.cusolverDnDestroy(handles->solver);
    free(handles);
}

static gpunn_status create(gn_vendor_handles *handles)
{
    GN_TRY(gn_library_load(GN_LIBRARY_CUSOLVER));
    GN_TRY(GN_CUSOLVER(cusolverDnCreate, &handles->solver));
    GN_TRY(GN_CUSOLVER(cublasCreate_v2, &handles->blas));
    GN_TRY(GN_CUSOLVER(cusolverDnCreateParams, &handles->params));
    GN_TRY(GN_CUSOLVER(cusolverDnCreateSyevjInfo, &handles->eigen));
    return GN_CUSOLVER(cusolverDnCreateGesvdjInfo, &handles->singular);
}

gpunn_status gn_vendor_handles_get(gpunn_context *context, const gn_vendor_handles **handles)
{
    gn_handle *slot = &context->handles[GN_LIBRARY_CUSOLVER];
    if (!slot->value) {
        gn_vendor_handles *made = calloc(1, sizeof *made);
        if (!made)
            return gn_no_memory();
        gpunn_status status = create(made);
        if (status != GPUNN_OK) {
            release(made);
            return status;
        }
        *slot = (gn_handle){made, release};
    }
    *handles = slot->value;
    GN_TRY(GN_CUSOLVER(cusolverDnSetStream, (*handles)->solver, context->device.stream));
    return GN_CUSOLVER(cublasSetStream_v2, (*handles)->blas, context->device.stream);
}

static cudaDataType_t data_type(gpunn_type type)
{
    static const cudaDataType_t types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    return types[type - GPUNN_F32];
}

/* What a routine needs: bytes on each side, or elements on the device. */
typedef struct sizes {
    size_t device, host;
    int elements;
} sizes;

/* The functions below have the call `c`, and `need`, which is NULL unless they are to size it. */
#define A c->data[GN_SOLVE_A]
#define B c->data[GN_SOLVE_B]
#define VALUES c->data[GN_SOLVE_RESULT]
#define SOLVER(real, complex, ...)                                                                 \
    GN_CUSOLVER_FOR(c->type, cusolverDn, real, complex, c->handles->solver, __VA_ARGS__)
#define BLAS(name, ...) GN_CUSOLVER_FOR(c->type, cublas, name, name, c->handles->blas, __VA_ARGS__)
#define GENERIC(name, ...)                                                                         \
    (need ? GN_CUSOLVER(cusolverDnX##name##_bufferSize, c->handles->solver, c->handles->params,    \
                        __VA_ARGS__, data_type(c->type), &need->device, &need->host)               \
          : GN_CUSOLVER(cusolverDnX##name, c->handles->solver, c->handles->params, __VA_ARGS__,    \
                        data_type(c->type), c->work, c->work_bytes, c->host_work, c->host_bytes,   \
                        c->infos))

static int work_elements(const gn_vendor_call *c)
{
    return (int)GN_MIN(c->work_bytes / gpunn_type_size(c->type), INT_MAX);
}

static cublasFillMode_t fill_of(const gn_vendor_call *c)
{
    return c->part & GN_BELOW ? LOWER : CUBLAS_FILL_MODE_UPPER;
}

static gpunn_status triangular(const gn_vendor_call *c, cublasOperation_t form)
{
    static const float narrow[2] = {1};
    static const double wide[2] = {1};
    const void *one = gn_real_type(c->type) == GPUNN_F32 ? (const void *)narrow : wide;
    cublasFillMode_t fill = fill_of(c);
    if (c->route == GN_ONE_BY_ONE)
        return BLAS(trsm_v2, CUBLAS_SIDE_LEFT, fill, form, CUBLAS_DIAG_NON_UNIT, c->n, c->columns,
                    one, A, c->n, B, c->n);
    return BLAS(trsmBatched, CUBLAS_SIDE_LEFT, fill, form, CUBLAS_DIAG_NON_UNIT, c->n, c->columns,
                one, c->list[GN_SOLVE_A], c->n, c->list[GN_SOLVE_B], c->n, c->count);
}

static gpunn_status cholesky(const gn_vendor_call *c, sizes *need)
{
    if (c->route == GN_ONE_BY_ONE)
        GN_TRY(GENERIC(potrf, fill_of(c), c->n, data_type(c->type), A, c->n));
    else if (!need)
        GN_TRY(SOLVER(potrfBatched, potrfBatched, fill_of(c), c->n, c->list[GN_SOLVE_A], c->n,
                      c->infos, c->count));
    if (!B)
        return GPUNN_OK;
    GN_TRY(triangular(c, CUBLAS_OP_N));
    return triangular(c, CUBLAS_OP_C);
}

static gpunn_status lu(const gn_vendor_call *c, sizes *need)
{
    int *pivots = c->data[GN_SOLVE_PIVOTS];
    if (need)
        return SOLVER(getrf_bufferSize, getrf_bufferSize, c->m, c->n, A, c->m, &need->elements);
    GN_TRY(SOLVER(getrf, getrf, c->m, c->n, A, c->m, c->work, pivots, c->infos));
    return B ? SOLVER(getrs, getrs, CUBLAS_OP_N, c->n, c->columns, A, c->n, pivots, B, c->n,
                      c->spare_info)
             : GPUNN_OK;
}

static gpunn_status lu_together(const gn_vendor_call *c, sizes *need)
{
    if (need)
        return c->m == c->n ? GPUNN_OK : gn_decline("the batched LU is for square matrices");
    int *pivots = c->data[GN_SOLVE_PIVOTS];
    int invalid = 0;
    GN_TRY(BLAS(getrfBatched, c->n, c->list[GN_SOLVE_A], c->n, pivots, c->infos, c->count));
    return B ? BLAS(getrsBatched, CUBLAS_OP_N, c->n, c->columns, c->list[GN_SOLVE_A], c->n, pivots,
                    c->list[GN_SOLVE_B], c->n, &invalid, c->count)
             : GPUNN_OK;
}

static gpunn_status form_q(const gn_vendor_call *c, sizes *need)
{
    int k = GN_MIN(c->m, c->n);
    return need ? SOLVER(orgqr_bufferSize, ungqr_bufferSize, c->m, k, k, A, c->m, VALUES,
                         &need->elements)
                : SOLVER(orgqr, ungqr, c->m, k, k, A, c->m, VALUES, c->work, work_elements(c),
                         c->spare_info);
}

static gpunn_status qr(const gn_vendor_call *c, sizes *need)
{
    cudaDataType_t type = data_type(c->type);
    int invalid = 0;
    if (c->route == GN_ONE_BY_ONE)
        return GENERIC(geqrf, c->m, c->n, type, A, c->m, type, VALUES);
    return need ? GPUNN_OK
                : BLAS(geqrfBatched, c->m, c->n, c->list[GN_SOLVE_A], c->m,
                       c->list[GN_SOLVE_RESULT], &invalid, c->count);
}

static cusolverEigMode_t mode_of(const gn_vendor_call *c)
{
    return c->has_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

static gpunn_status eigh(const gn_vendor_call *c, sizes *need)
{
    cudaDataType_t type = data_type(c->type);
    cudaDataType_t real = data_type(gn_real_type(c->type));
    const gn_vendor_handles *handles = c->handles;
    if (c->route == GN_ONE_BY_ONE)
        return GENERIC(syevd, mode_of(c), LOWER, c->n, type, A, c->n, real, VALUES);
    if (!gn_cusolver.cusolverDnXsyevBatched)
        return gn_decline("this cuSOLVER has no XsyevBatched");
    return need ? GN_CUSOLVER(cusolverDnXsyevBatched_bufferSize, handles->solver, handles->params,
                              mode_of(c), LOWER, c->n, type, A, c->n, real, VALUES, type,
                              &need->device, &need->host, c->count)
                : GN_CUSOLVER(cusolverDnXsyevBatched, handles->solver, handles->params, mode_of(c),
                              LOWER, c->n, type, A, c->n, real, VALUES, type, c->work,
                              c->work_bytes, c->host_work, c->host_bytes, c->infos, c->count);
}

static gpunn_status eigh_jacobi(const gn_vendor_call *c, sizes *need)
{
    return need ? SOLVER(syevjBatched_bufferSize, heevjBatched_bufferSize, mode_of(c), LOWER, c->n,
                         A, c->n, VALUES, &need->elements, c->handles->eigen, c->count)
                : SOLVER(syevjBatched, heevjBatched, mode_of(c), LOWER, c->n, A, c->n, VALUES,
                         c->work, work_elements(c), c->infos, c->handles->eigen, c->count);
}

static gpunn_status svd(const gn_vendor_call *c, sizes *need)
{
    if (c->route != GN_ONE_BY_ONE)
        return gn_decline("the only batched SVD is Jacobi's");
    cudaDataType_t type = data_type(c->type);
    signed char job = c->has_vectors ? 'S' : 'N';
    return GENERIC(gesvd, job, job, c->m, c->n, type, A, c->m, data_type(gn_real_type(c->type)),
                   VALUES, type, c->data[GN_SOLVE_LEFT], c->m, type, c->data[GN_SOLVE_RIGHT], c->n);
}

static gpunn_status svd_polar(const gn_vendor_call *c, sizes *need)
{
    cudaDataType_t type = data_type(c->type);
    double perturbation = 0;
#define ARGUMENTS                                                                                  \
    c->handles->solver, c->handles->params, mode_of(c), 1, c->m, c->n, type, A, c->m,              \
        data_type(gn_real_type(c->type)), VALUES, type, c->data[GN_SOLVE_LEFT], c->m, type,        \
        c->data[GN_SOLVE_RIGHT], c->n, type
    return need ? GN_CUSOLVER(cusolverDnXgesvdp_bufferSize, ARGUMENTS, &need->device, &need->host)
                : GN_CUSOLVER(cusolverDnXgesvdp, ARGUMENTS, c->work, c->work_bytes, c->host_work,
                              c->host_bytes, c->infos, &perturbation);
}

static gpunn_status svd_jacobi(const gn_vendor_call *c, sizes *need)
{
    void *u = c->data[GN_SOLVE_LEFT];
    void *v = c->data[GN_SOLVE_RIGHT];
    return need ? SOLVER(gesvdjBatched_bufferSize, gesvdjBatched_bufferSize, mode_of(c), c->m, c->n,
                         A, c->m, VALUES, u, c->m, v, c->n, &need->elements, c->handles->singular,
                         c->count)
                : SOLVER(gesvdjBatched, gesvdjBatched, mode_of(c), c->m, c->n, A, c->m, VALUES, u,
                         c->m, v, c->n, c->work, work_elements(c), c->infos, c->handles->singular,
                         c->count);
}

static gpunn_status dispatch(const gn_vendor_call *c, sizes *need)
{
    if (c->route == GN_POLAR)
        return c->task == GN_TASK_SVD && c->has_vectors
                   ? svd_polar(c, need)
                   : gn_decline("the polar route is for singular vectors");
    if (c->task == GN_TASK_SVD)
        return c->route == GN_JACOBI ? svd_jacobi(c, need) : svd(c, need);
    if (c->task == GN_TASK_EIGH)
        return c->route == GN_JACOBI ? eigh_jacobi(c, need) : eigh(c, need);
    if (c->task == GN_TASK_QR)
        return c->forms_q ? form_q(c, need) : qr(c, need);
    if (c->task == GN_TASK_TRIANGULAR)
        return need ? GPUNN_OK : triangular(c, CUBLAS_OP_N);
    if (gn_task_pivots(c->task))
        return c->route == GN_ONE_BY_ONE ? lu(c, need) : lu_together(c, need);
    return cholesky(c, need);
}

gpunn_status gn_vendor_size(gn_vendor_call *call)
{
    if (call->route == GN_JACOBI && (call->task < GN_TASK_EIGH || call->m > MOST_JACOBI))
        return gn_decline("Jacobi's method is for eigh and the SVD, up to %d", MOST_JACOBI);
    sizes need = {};
    GN_TRY(dispatch(call, &need));
    if (need.elements < 0)
        return gn_decline("cuSOLVER's 32-bit work size overflows");
    need.device += (size_t)need.elements * gpunn_type_size(call->type);
    call->work_bytes = GN_MAX(call->work_bytes, need.device);
    call->host_bytes = GN_MAX(call->host_bytes, need.host);
    return GPUNN_OK;
}

gpunn_status gn_vendor_run(const gn_vendor_call *call)
{
    return dispatch(call, NULL);
}
