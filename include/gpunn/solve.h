/* Factorisations and linear systems, for one matrix or a batch.
 *
 * A matrix is a tensor's last two axes, with any strides, and the axes before them are the batch.
 * Matrices have one type: f32, f64 or a complex one. ^H is the conjugate transpose, and k is the
 * smaller of m and n. Inputs are left as they were, unless a call is made in place: then the two
 * tensors have the same data and strides. On a GPU no call waits, except inside cuSOLVER.
 *
 * `statuses` is an i32 tensor of the batch's shape (rank 0 for one matrix), or NULL. It receives a
 * gpunn_matrix_status for each matrix. One that fails has its outputs filled with NaN and does not
 * disturb the rest, and the call still returns GPUNN_OK. */
#ifndef GPUNN_SOLVE_H
#define GPUNN_SOLVE_H

#include <gpunn/context.h>
#include <gpunn/tensor.h>

typedef enum gpunn_matrix_status {
    GPUNN_MATRIX_OK = 0,
    GPUNN_MATRIX_SINGULAR = 1,   /* a pivot, or a diagonal entry of a triangle, is exactly 0 */
    GPUNN_MATRIX_INDEFINITE = 2, /* it is not positive definite */
    GPUNN_MATRIX_NOT_FINITE = 3, /* the part of a that is read holds a NaN or an infinity */
    GPUNN_MATRIX_NOT_CONVERGED = 4
} gpunn_matrix_status;

/* What gpunn_solve may assume of its matrix, and so which part of it is read. */
typedef enum gpunn_structure {
    GPUNN_GENERAL = 0,
    GPUNN_POSITIVE_DEFINITE = 1, /* Hermitian; the lower triangle is read */
    GPUNN_LOWER_TRIANGULAR = 2,
    GPUNN_UPPER_TRIANGULAR = 3
} gpunn_structure;

typedef struct gpunn_solve_params {
    size_t size;
    gpunn_structure structure;
    int unit_diagonal; /* nonzero: a triangle's diagonal is taken as ones, and is not read */
} gpunn_solve_params;

typedef struct gpunn_least_squares_params {
    size_t size;
    double cutoff; /* singular values up to this times the largest count as 0; negative means
                      max(m, n) times the type's epsilon */
    int full_rank; /* nonzero: the caller knows that a has rank k, so the faster QR is used */
} gpunn_least_squares_params;

/* clang-format off */
#define GPUNN_SOLVE_INIT {sizeof(gpunn_solve_params), GPUNN_GENERAL, 0}
#define GPUNN_LEAST_SQUARES_INIT {sizeof(gpunn_least_squares_params), -1, 0}
/* clang-format on */

/* a = l l^H, for a positive definite a [..., n, n], of which the lower triangle is read. l gets
 * zeros above its diagonal, and may be a. Transpose both tensors to use the upper triangle. */
GPUNN_API gpunn_status gpunn_cholesky(gpunn_context *context, const gpunn_tensor *a,
                                      const gpunn_tensor *l, const gpunn_tensor *statuses);

/* p a = l u with partial pivoting, for a [..., m, n]. lu, which may be a, gets u on and above its
 * diagonal, and l, whose diagonal is ones, below it. pivots is i32 [..., k]: step i exchanged rows
 * i and pivots[i], counted from 0. A matrix that fails gets pivots[i] = i. */
GPUNN_API gpunn_status gpunn_lu(gpunn_context *context, const gpunn_tensor *a,
                                const gpunn_tensor *lu, const gpunn_tensor *pivots,
                                const gpunn_tensor *statuses);

/* a = q r, for a [..., m, n] of any rank. q [..., m, k] has orthonormal columns, and may be NULL.
 * r [..., k, n] gets zeros below its diagonal, whose signs are arbitrary. */
GPUNN_API gpunn_status gpunn_qr(gpunn_context *context, const gpunn_tensor *a,
                                const gpunn_tensor *q, const gpunn_tensor *r,
                                const gpunn_tensor *statuses);

/* Solves a x = b, for a [..., n, n], and b and x [..., n, columns]. The batch axes of a and b
 * broadcast to those of x, which may be b. `params` may be NULL. */
GPUNN_API gpunn_status gpunn_solve(gpunn_context *context, const gpunn_solve_params *params,
                                   const gpunn_tensor *a, const gpunn_tensor *b,
                                   const gpunn_tensor *x, const gpunn_tensor *statuses);

/* The inverse of a [..., n, n]. It may be a. */
GPUNN_API gpunn_status gpunn_inverse(gpunn_context *context, const gpunn_tensor *a,
                                     const gpunn_tensor *inverse, const gpunn_tensor *statuses);

/* For each column, the shortest x that minimises |a x - b|, for a [..., m, n] of any rank,
 * b [..., m, columns] and x [..., n, columns]. The batch axes of a and b broadcast to those of x.
 * `params` may be NULL. */
GPUNN_API gpunn_status gpunn_least_squares(gpunn_context *context,
                                           const gpunn_least_squares_params *params,
                                           const gpunn_tensor *a, const gpunn_tensor *b,
                                           const gpunn_tensor *x, const gpunn_tensor *statuses);

/* a = vectors diag(values) vectors^H, for a Hermitian a [..., n, n], of which the lower triangle is
 * read. values [..., n] is real and ascends. The columns of vectors [..., n, n], which may be NULL,
 * are orthonormal. */
GPUNN_API gpunn_status gpunn_eigh(gpunn_context *context, const gpunn_tensor *a,
                                  const gpunn_tensor *values, const gpunn_tensor *vectors,
                                  const gpunn_tensor *statuses);

/* The thin a = u diag(values) vh, for a [..., m, n]. values [..., k] is real and descends. The
 * columns of u [..., m, k] and the rows of vh [..., k, n] are orthonormal; either may be NULL. */
GPUNN_API gpunn_status gpunn_svd(gpunn_context *context, const gpunn_tensor *a,
                                 const gpunn_tensor *u, const gpunn_tensor *values,
                                 const gpunn_tensor *vh, const gpunn_tensor *statuses);

#endif
