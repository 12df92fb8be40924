/* Applies views to vectors, which gives norms of products without forming them. */
#include "verify/solve_norms.h"

#include <math.h>
#include <string.h>

verify_view verify_view_of(const gpunn_tensor *tensor, int axes, const gpunn_tensor *leader,
                           int64_t index)
{
    if (!tensor->type)
        return (verify_view){};
    int last = tensor->rank - 1;
    verify_view view = {.tensor = tensor,
                        .rows = axes > 1 ? tensor->shape[last - 1] : 1,
                        .columns = axes > 0 ? tensor->shape[last] : 1,
                        .row_stride = axes > 1 ? tensor->strides[last - 1] : 0,
                        .column_stride = axes > 0 ? tensor->strides[last] : 0,
                        .scale = 1};
    for (int axis = last - axes, lead = leader->rank - 3; axis >= 0; axis--, lead--) {
        view.offset += index % leader->shape[lead] % tensor->shape[axis] * tensor->strides[axis];
        index /= leader->shape[lead];
    }
    return view;
}

verify_view verify_view_of_a(const verify_solve_spec *spec, const gpunn_tensor *a,
                             const gpunn_tensor *leader, int64_t index)
{
    static const verify_form forms[] = {[GPUNN_POSITIVE_DEFINITE] = VERIFY_HERMITIAN,
                                        [GPUNN_LOWER_TRIANGULAR] = VERIFY_LOWER,
                                        [GPUNN_UPPER_TRIANGULAR] = VERIFY_UPPER};
    verify_view view = verify_view_of(a, 2, leader, index);
    bool hermitian = spec->task == VERIFY_CHOLESKY || spec->task == VERIFY_EIGH;
    view.form = hermitian ? VERIFY_HERMITIAN : forms[spec->structure];
    view.unit = spec->unit_diagonal;
    return view;
}

/* Without the library's recovery of infinities, which makes C's own product slow. */
static inline double complex times(double complex a, double complex b)
{
    return CMPLX(creal(a) * creal(b) - cimag(a) * cimag(b),
                 creal(a) * cimag(b) + cimag(a) * creal(b));
}

/* y = view x. Returns y's length. */
static int64_t apply(const verify_view *view, const double complex *x, double complex *y)
{
    if (view->form == VERIFY_DIAGONAL) {
        for (int64_t i = 0; i < view->columns; i++)
            y[i] = times(verify_view_get(view, 0, i) * view->scale, x[i]);
        return view->columns;
    }
    int64_t length = view->adjoint ? view->columns : view->rows;
    bool hermitian = view->form == VERIFY_HERMITIAN;
    memset(y, 0, (size_t)length * sizeof *y);
    for (int64_t i = 0; i < view->rows; i++) {
        bool stops = (view->form == VERIFY_LOWER || hermitian) && i < view->columns;
        double complex sum = 0;
        for (int64_t j = view->form == VERIFY_UPPER ? i : 0; j < (stops ? i + 1 : view->columns);
             j++) {
            double complex entry =
                view->unit && i == j ? 1 : verify_view_get(view, i, j) * view->scale;
            if (!view->adjoint || hermitian)
                sum += times(entry, x[j]);
            if (hermitian ? i != j : view->adjoint)
                y[j] += times(conj(entry), x[i]);
        }
        if (!view->adjoint || hermitian)
            y[i] += sum;
    }
    return length;
}

/* Replaces `vector`, of this length, with the product times it. Returns its new length. */
static int64_t apply_product(const verify_product *product, double complex *vector, int64_t length,
                             double complex *spare)
{
    for (int i = 2; i >= 0; i--) {
        if (product->factor[i].tensor) {
            length = apply(&product->factor[i], vector, spare);
            memcpy(vector, spare, (size_t)length * sizeof *vector);
        }
    }
    for (int64_t i = 0; product->pivots && i < product->pivots->columns; i++) {
        int64_t other = (int64_t)creal(verify_view_get(product->pivots, 0, i));
        double complex moved = vector[other];
        vector[other] = vector[i];
        vector[i] = moved;
    }
    return length;
}

double verify_distance(const verify_product *first, const verify_product *second, int64_t columns,
                       bool exact, double complex *scratch, int64_t longest)
{
    double complex *left = scratch;
    double complex *right = scratch + longest;
    double largest = 0;
    for (int64_t probe = 0; probe < (exact ? columns : 1); probe++) {
        uint64_t state = 1;
        for (int64_t j = 0; j < columns; j++)
            left[j] = right[j] =
                exact ? j == probe : (verify_uniform(&state) - 0.5) * sqrt(12.0 / (double)columns);
        int64_t rows = apply_product(first, left, columns, right + longest);
        if (second)
            apply_product(second, right, columns, right + longest);
        double sum = 0;
        for (int64_t i = 0; i < rows; i++)
            sum += cabs(left[i] - (second ? right[i] : 0));
        largest = sum > largest || isnan(sum) ? sum : largest;
    }
    return largest;
}
