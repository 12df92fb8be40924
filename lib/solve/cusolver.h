/* The routines of cuSOLVER and cuBLAS for each task, behind one signature. */
#ifndef GN_SOLVE_CUSOLVER_H
#define GN_SOLVE_CUSOLVER_H

#include "solve/solve.h"
#include "vendor/cusolver.h"

typedef struct gn_vendor_handles {
    cusolverDnHandle_t solver;
    cublasHandle_t blas;
    cusolverDnParams_t params;
    syevjInfo_t eigen;
    gesvdjInfo_t singular;
} gn_vendor_handles;

typedef enum gn_vendor_route {
    GN_ONE_BY_ONE,
    GN_POLAR, /* one by one too: an SVD through the polar decomposition */
    GN_TOGETHER,
    GN_JACOBI, /* together too, for eigh and the SVD up to 32 */
    GN_VENDOR_ROUTES
} gn_vendor_route;

typedef struct gn_vendor_call {
    const gn_vendor_handles *handles;
    gn_vendor_route route;
    gpunn_type type;
    int task, part;
    int m, n, columns;
    int count; /* of matrices */
    bool has_vectors;
    bool forms_q; /* the second half of a QR */

    /* Laid out as in solve/staging.h. Batched routines take `list`: arrays of pointers to each. */
    void *data[GN_SOLVE_OPERANDS];
    void *list[GN_SOLVE_OPERANDS];
    int *infos; /* nonzero for each matrix that fails */
    int *spare_info;

    void *work, *host_work;
    size_t work_bytes, host_bytes;
} gn_vendor_call;

/* The context's handles, on its present stream. */
gpunn_status gn_vendor_handles_get(gpunn_context *context, const gn_vendor_handles **handles);

/* Declines a route that has no routine for the call. Otherwise it raises the two work sizes. */
gpunn_status gn_vendor_size(gn_vendor_call *call);

gpunn_status gn_vendor_run(const gn_vendor_call *call);

#endif
