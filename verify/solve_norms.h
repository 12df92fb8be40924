/* Views of host matrices, and the norms of differences between their products, in f64. */
#ifndef VERIFY_SOLVE_NORMS_H
#define VERIFY_SOLVE_NORMS_H

#include "verify/solve.h"

/* How a view's stored entries make a matrix. */
typedef enum verify_form {
    VERIFY_FULL,
    VERIFY_LOWER,
    VERIFY_UPPER,
    VERIFY_HERMITIAN, /* from the lower triangle */
    VERIFY_DIAGONAL   /* from a vector */
} verify_form;

typedef struct verify_view {
    const gpunn_tensor *tensor; /* NULL: absent */
    int64_t offset, rows, columns, row_stride, column_stride;
    verify_form form;
    bool unit;    /* ones on the diagonal */
    bool adjoint; /* it stands for the conjugate transpose of all that */
    double scale;
} verify_view;

/* A product of up to three views, which ends at an absent one. With none it is the identity. */
typedef struct verify_product {
    verify_view factor[3];
    const verify_view *pivots; /* exchanges its rows, in order */
} verify_product;

/* Matrix `index` of the batch axes of `leader`, to which the tensor's own broadcast. The tensor has
 * `axes` more: 2, 1 for a row, or 0. */
verify_view verify_view_of(const gpunn_tensor *tensor, int axes, const gpunn_tensor *leader,
                           int64_t index);

/* The view of a as the task reads it. */
verify_view verify_view_of_a(const verify_solve_spec *spec, const gpunn_tensor *a,
                             const gpunn_tensor *leader, int64_t index);

static inline int64_t verify_view_offset(const verify_view *view, int64_t row, int64_t column)
{
    return view->offset + row * view->row_stride + column * view->column_stride;
}

/* A stored entry, whatever the form. */
static inline double complex verify_view_get(const verify_view *view, int64_t row, int64_t column)
{
    int64_t offset = verify_view_offset(view, row, column);
    return view->tensor->type == GPUNN_F32 ? ((const float *)view->tensor->data)[offset]
                                           : verify_get(view->tensor, offset);
}

/* The 1-norm of first - second, which have this many columns, or of `first` if `second` is NULL.
 * Unless it is `exact`, that is estimated from one random vector. `scratch` has room for
 * three vectors as long as any factor's side. */
double verify_distance(const verify_product *first, const verify_product *second, int64_t columns,
                       bool exact, double complex *scratch, int64_t longest);

/* The rounding error of a type: LAPACK's epsilon. */
static inline double verify_epsilon(gpunn_type type)
{
    return type == GPUNN_F32 || type == GPUNN_COMPLEX_F32 ? 0x1p-24 : 0x1p-53;
}

/* The factor by which matrices of this kind are scaled. */
double verify_kind_scale(verify_matrix_kind kind, gpunn_type type);

#endif
