/* Judges each matrix of a solver's batch: its status, its form, and LAPACK's test ratios. */
#include "core/tensor.h"
#include "verify/solve_norms.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define THRESHOLD 30.0 /* LAPACK's */
#define EXACT_WORK 3e7 /* products to spend on exact norms; later matrices get estimates */

typedef struct trial {
    const verify_solve_spec *spec;
    verify_verdict *verdict;
    int64_t index;
    verify_matrix_kind kind;
    verify_view view[VERIFY_SOLVE_OPERANDS];
    verify_view a, result; /* scaled back to about 1 */
    int64_t m, n, k;
    double epsilon, norm; /* of a */
    bool exact;
    double complex *scratch;
    int64_t longest;
} trial;

#define PRODUCT(...) (&(verify_product){.factor = {__VA_ARGS__}})

static void demand(trial *t, bool holds, const char *what, double value)
{
    if (!holds && t->verdict->passed)
        snprintf(t->verdict->reason, sizeof t->verdict->reason,
                 "matrix %" PRId64 ", of kind %d: %s: %g", t->index, (int)t->kind, what, value);
    t->verdict->passed &= holds;
}

static verify_view adjoint(verify_view view)
{
    view.adjoint = !view.adjoint;
    return view;
}

static verify_view in_form(verify_view view, verify_form form)
{
    view.form = form;
    return view;
}

static double norm_of(const trial *t, verify_view view)
{
    return verify_distance(PRODUCT(view), NULL, view.adjoint ? view.rows : view.columns, t->exact,
                           t->scratch, t->longest);
}

/* Holds |first - second| / (norm * size * epsilon) under the threshold. */
static void compare(trial *t, const char *what, const verify_product *first,
                    const verify_product *second, int64_t columns, double norm, double size)
{
    double distance = verify_distance(first, second, columns, t->exact, t->scratch, t->longest);
    double error = distance == 0 ? 0 : distance / norm;
    t->verdict->error = fmax(t->verdict->error, error);
    demand(t, error / (size * t->epsilon) < THRESHOLD, what, error / (size * t->epsilon));
}

/* LAPACK's n, held back past 256: at 16384 it would let an error of 3% through. */
static double size_of(const trial *t)
{
    double longer = (double)GN_MAX(t->m, t->n);
    return fmin(fmax(longer, 1), fmax(256, longer / 8));
}

static void check_factors(trial *t, const verify_product *factors)
{
    const verify_view *pivots = &t->view[VERIFY_SOLVE_PIVOTS];
    compare(t, "the residual's ratio",
            &(verify_product){.factor = {t->a}, .pivots = pivots->tensor ? pivots : NULL}, factors,
            t->n, t->norm, size_of(t));
}

static void check_orthonormal(trial *t, verify_view columns)
{
    if (columns.tensor)
        compare(t, "the ratio of orthogonality", PRODUCT(adjoint(columns), columns),
                &(verify_product){}, t->k, 1, size_of(t));
}

static void check_zeros(trial *t, bool above)
{
    for (int64_t i = 0; i < t->result.rows; i++) {
        for (int64_t j = above ? i + 1 : 0; j < (above ? t->result.columns : i); j++) {
            double complex entry = verify_view_get(&t->result, i, j);
            if (entry != 0)
                demand(t, false, "an entry outside the triangle", cabs(entry));
        }
    }
}

static void judge_cholesky(trial *t)
{
    verify_view l = in_form(t->result, VERIFY_LOWER);
    l.scale = sqrt(l.scale);
    check_zeros(t, true);
    for (int64_t i = 0; i < t->n; i++) {
        double complex entry = verify_view_get(&l, i, i);
        demand(t, creal(entry) > 0 && cimag(entry) == 0, "an entry of l's diagonal", creal(entry));
    }
    check_factors(t, PRODUCT(l, adjoint(l)));
}

static void judge_lu(trial *t)
{
    for (int64_t i = 0; i < t->k; i++) {
        double pivot = creal(verify_view_get(&t->view[VERIFY_SOLVE_PIVOTS], 0, i));
        demand(t, pivot >= (double)i && pivot < (double)t->m, "a pivot's index", pivot);
    }
    for (int64_t i = 0; i < t->m; i++) {
        for (int64_t j = 0; j < GN_MIN(i, t->k); j++) {
            double complex entry = verify_view_get(&t->result, i, j);
            if (fabs(creal(entry)) > (gn_type_is_complex(t->a.tensor->type) ? 1.5 : 1.000001))
                demand(t, false, "a multiplier", cabs(entry));
        }
    }
    verify_view l = in_form(t->view[VERIFY_SOLVE_RESULT], VERIFY_LOWER);
    verify_view u = in_form(t->result, VERIFY_UPPER);
    l.unit = true;
    l.columns = u.rows = t->k;
    if (t->verdict->passed)
        check_factors(t, PRODUCT(l, u));
}

/* The solution, scaled to go with the scaled a. */
static verify_view solution(const trial *t)
{
    verify_view x = t->result;
    x.scale = 1 / x.scale;
    return x;
}

static void judge_inverse(trial *t)
{
    compare(t, "the residual's ratio", PRODUCT(solution(t), t->a), &(verify_product){}, t->n,
            t->norm * norm_of(t, solution(t)), size_of(t));
}

static void judge_solve(trial *t)
{
    verify_view x = solution(t);
    compare(t, "the residual's ratio", PRODUCT(t->a, x), PRODUCT(t->view[VERIFY_SOLVE_B]),
            x.columns, t->norm * norm_of(t, x), fmax(1, size_of(t) / 32));
}

static void judge_least_squares(trial *t)
{
    verify_view x = solution(t);
    verify_view b = t->view[VERIFY_SOLVE_B];
    double norm = fmax(t->norm, norm_of(t, adjoint(t->a)));
    compare(t, "the normal equations' ratio", PRODUCT(adjoint(t->a), t->a, x),
            PRODUCT(adjoint(t->a), b), x.columns, norm * (norm * norm_of(t, x) + norm_of(t, b)),
            size_of(t));

    /* Where the rank is plain, the shortest x is no longer than the least value allows. */
    if (t->kind == VERIFY_MATRIX_LOW_RANK && GN_MAX(t->m, t->n) >= 8) {
        double growth = norm_of(t, x) / norm_of(t, b);
        demand(t, growth <= 4 * sqrt((double)t->n), "|x| / |b|", growth);
    }
}

static void judge_qr(trial *t)
{
    verify_view q = t->view[VERIFY_SOLVE_LEFT];
    check_zeros(t, false);
    check_orthonormal(t, q);
    if (q.tensor)
        check_factors(t, PRODUCT(q, t->result));
    else
        compare(t, "the ratio of r^H r", PRODUCT(adjoint(t->a), t->a),
                PRODUCT(adjoint(t->result), t->result), t->n, t->norm * norm_of(t, adjoint(t->a)),
                size_of(t));
}

/* The values are in order, and their squares add up to those of a's entries. */
static void check_values(trial *t, bool ascend)
{
    double squares = 0;
    double before = INFINITY;
    for (int64_t i = 0; i < t->k; i++) {
        double value = creal(verify_view_get(&t->result, 0, i)) * t->result.scale;
        double key = ascend ? -value : value;
        demand(t, key <= before && (ascend || value >= 0), "a value out of order", value);
        before = key;
        squares += value * value;
    }
    double wanted = 0;
    for (int64_t i = 0; i < t->m; i++) {
        for (int64_t j = 0; j < (ascend ? i + 1 : t->n); j++) {
            double complex entry = verify_view_get(&t->a, i, j) * t->a.scale;
            wanted += (ascend && j < i ? 2 : 1) *
                      (creal(entry) * creal(entry) + cimag(entry) * cimag(entry));
        }
    }
    demand(t, fabs(squares - wanted) <= 2 * THRESHOLD * size_of(t) * t->epsilon * wanted,
           "the values' squares over the entries'", squares / wanted);
}

static void judge_eigh(trial *t)
{
    verify_view v = t->view[VERIFY_SOLVE_LEFT];
    check_values(t, true);
    check_orthonormal(t, v);
    if (v.tensor)
        check_factors(t, PRODUCT(v, in_form(t->result, VERIFY_DIAGONAL), adjoint(v)));
}

static void judge_svd(trial *t)
{
    verify_view u = t->view[VERIFY_SOLVE_LEFT];
    verify_view v = adjoint(t->view[VERIFY_SOLVE_RIGHT]);
    verify_view s = in_form(t->result, VERIFY_DIAGONAL);
    check_values(t, false);
    check_orthonormal(t, u);
    check_orthonormal(t, v);
    verify_view side = u.tensor ? u : v;
    verify_view a = u.tensor ? t->a : adjoint(t->a);
    if (u.tensor && v.tensor)
        check_factors(t, PRODUCT(u, s, adjoint(v)));
    else if (side.tensor)
        compare(t, "the ratio of one side", PRODUCT(a, adjoint(a), side), PRODUCT(side, s, s), t->k,
                t->norm * norm_of(t, adjoint(t->a)), size_of(t));
}

static void judge_failure(trial *t)
{
    for (int operand = 0; operand < VERIFY_SOLVE_OPERANDS; operand++) {
        const verify_view *view = &t->view[operand];
        if (operand != VERIFY_SOLVE_RESULT && operand < VERIFY_SOLVE_PIVOTS)
            continue;
        for (int64_t i = 0; i < view->rows * view->columns; i++) {
            double entry = creal(verify_view_get(view, i / view->columns, i % view->columns));
            demand(t, operand == VERIFY_SOLVE_PIVOTS ? entry == (double)i : isnan(entry),
                   "an output of a matrix that failed", entry);
        }
    }
}

static void judge_matrix(trial *t)
{
    static void (*const judges[VERIFY_SOLVE_TASKS])(trial *) = {
        judge_cholesky, judge_lu,   judge_inverse, judge_solve,
        judge_qr,       judge_eigh, judge_svd,     judge_least_squares};
    gpunn_matrix_status wanted = verify_solve_status(t->spec, t->kind);
    if (t->view[VERIFY_SOLVE_STATUSES].tensor) {
        double status = creal(verify_view_get(&t->view[VERIFY_SOLVE_STATUSES], 0, 0));
        demand(t, status == wanted, "the status", status);
    }
    if (wanted != GPUNN_MATRIX_OK) {
        judge_failure(t);
        return;
    }
    t->result = t->view[VERIFY_SOLVE_RESULT];
    t->a.scale = t->result.scale = 1 / verify_kind_scale(t->kind, t->a.tensor->type);
    t->norm = norm_of(t, t->a);
    judges[t->spec->task](t);
}

/* Which of a's matrices serves this one of the batch. */
static int64_t index_in(const gpunn_tensor *a, const gpunn_tensor *leader, int64_t index)
{
    gpunn_tensor counter = gpunn_tensor_dense(NULL, a->type, a->rank - 2, a->shape);
    return verify_view_of(&counter, 0, leader, index).offset;
}

void verify_solve_judge(const verify_job *job, const gpunn_tensor *result, const char *,
                        verify_verdict *verdict)
{
    const verify_solve_spec *spec = &((const verify_solve_job *)job)->spec;
    const gpunn_tensor *a = &result[VERIFY_SOLVE_A];
    const gpunn_tensor *leader = result[VERIFY_SOLVE_B].type ? result : a;
    trial t = {.spec = spec,
               .verdict = verdict,
               .m = a->shape[a->rank - 2],
               .n = a->shape[a->rank - 1],
               .epsilon = verify_epsilon(a->type)};
    t.k = GN_MIN(t.m, t.n);
    t.longest = GN_MAX(GN_MAX(t.m, t.n), result->shape[result->rank - 1]);
    t.scratch = calloc(3 * (size_t)t.longest, sizeof *t.scratch);
    demand(&t, t.scratch, "no memory for vectors of length", (double)t.longest);
    int64_t count = 1;
    for (int axis = 0; axis < leader->rank - 2; axis++)
        count *= leader->shape[axis];
    bool has_values = spec->task == VERIFY_EIGH || spec->task == VERIFY_SVD;
    const int axes[VERIFY_SOLVE_OPERANDS] = {has_values ? 1 : 2, 2, 2, 0, 1, 2, 2};
    double cost = 8.0 * (double)t.m * (double)t.n * (double)t.longest + 1000;
    for (; t.index < count && verdict->passed; t.index++) {
        for (int i = 0; i < VERIFY_SOLVE_OPERANDS; i++)
            t.view[i] = verify_view_of(&result[i], axes[i], leader, t.index);
        t.a = verify_view_of_a(spec, a, leader, t.index);
        t.kind = verify_solve_kind(spec, index_in(a, leader, t.index));
        t.exact = (double)(t.index + 1) * cost <= EXACT_WORK || t.longest < 8;
        judge_matrix(&t);
    }
    free(t.scratch);
}
