/* The frame of every method that factors dense copies: LAPACK, cuSOLVER and `blocked`. It cuts the
 * batch into slices, loads each, calls the method, and stores the results and statuses.
 *
 * The method works in place on dense[GN_SOLVE_A], and on dense[GN_SOLVE_B] for a linear system. An
 * inverse is the system a^T x^T = I, which gives LAPACK's small residual of x a - I. Values go to
 * dense[GN_SOLVE_RESULT], eigenvectors and q replace a, and u and vh have their own places. */
#ifndef GN_SOLVE_STAGING_H
#define GN_SOLVE_STAGING_H

#include "device/kernel.h"
#include "solve/solve.h"
#include "solve/transfer.h"

typedef struct gn_staging {
    gn_system system;
    gpunn_type type;

    /* The method may set these between gn_staging_describe and gn_staging_plan. */
    int padding;      /* 0: column-major, guarded, pivots from 1. Else row-major, padded to this */
    bool gives_v;     /* the SVD gives v rather than vh */
    bool gives_all;   /* and it writes u and v in full, wanted or not */
    bool moves_a;     /* it loads and surveys a itself, and stores a result that replaces a */
    size_t own_bytes; /* of workspace that it needs for each slot */
    int64_t slots;    /* the most matrices in a slice; gn_staging_plan lowers it */

    /* Bound for each run. dense[GN_SOLVE_RESULT] holds the reflectors' scalars in a QR. */
    gn_stack dense[GN_SOLVE_OPERANDS];
    int32_t *grades, *broken;
    char *own;
    int64_t first; /* of the batch, in this slice */

    int direct; /* the dense operand that is the caller's result itself, or 0 */
    size_t place[GN_SOLVE_OPERANDS], grades_place, broken_place, own_place;
    bool has_kernels;
    gn_kernel kernel[2][GN_PASSES]; /* for the matrices' type, and for the values' */
    gn_kernel pointers;
} gn_staging;

/* Factors `count` matrices, and sets `broken` where that fails. A QR whose q is wanted is called
 * again, with `forms_q`, once r has been stored. */
typedef gpunn_status gn_staged_work(gpunn_context *context, const gn_plan *plan,
                                    const gn_arguments *arguments, int count, bool forms_q);

gpunn_status gn_staging_describe(const gn_problem *problem, gn_staging *staging);

/* Reserves the workspace, leaving at least `spare` bytes of the limit if it can. */
gpunn_status gn_staging_plan(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                             size_t spare, gn_staging *staging);

gpunn_status gn_staging_run(gpunn_context *context, const gn_plan *plan,
                            const gn_arguments *arguments, gn_staging *staging,
                            gn_staged_work *work);

/* One slot of a dense operand, or NULL if there is no such operand. */
static inline void *gn_staging_slot(const gn_staging *staging, int operand, int64_t slot)
{
    const gn_stack *dense = &staging->dense[operand];
    return dense->data ? dense->data + slot * dense->batch_stride[0] * dense->element_size : NULL;
}

/* Fills a device array with the addresses of a dense operand's first `count` slots. */
gpunn_status gn_staging_list(const gpunn_context *context, const gn_staging *staging, int operand,
                             int count, void *array);

void gn_transfer_on_host(const gn_transfer *transfer, gn_pass pass, gpunn_type real_type);

/* The same for device memory. It synchronises. */
gpunn_status gn_transfer_through_host(const gn_device *device, const gn_transfer *transfer,
                                      gn_pass pass, gpunn_type real_type);

#endif
