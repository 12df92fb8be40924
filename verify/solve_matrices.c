/* Makes each kind of test matrix, as LAPACK's xLATMS does: chosen values between random unitary
 * matrices. */
#include "core/tensor.h"
#include "verify/solve_norms.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_REFLECTIONS = 6 /* on each side. They fill the matrix, in far less than cubic time */
};

static bool is_definite(const verify_solve_spec *spec)
{
    return spec->task == VERIFY_CHOLESKY || spec->structure == GPUNN_POSITIVE_DEFINITE;
}

static bool is_triangular(const verify_solve_spec *spec)
{
    return spec->structure >= GPUNN_LOWER_TRIANGULAR;
}

static bool needs_full_rank(const verify_solve_spec *spec)
{
    return spec->task < VERIFY_QR || spec->full_rank;
}

verify_matrix_kind verify_solve_kind(const verify_solve_spec *spec, int64_t index)
{
    verify_matrix_kind kind = (spec->first_kind + index % spec->kinds) % VERIFY_MATRIX_KINDS;
    /* Whether elimination meets an exact zero in these is a matter of rounding. */
    bool borderline = kind == VERIFY_MATRIX_LOW_RANK || kind == VERIFY_MATRIX_CLUSTERED ||
                      kind == VERIFY_MATRIX_TRIDIAGONAL ||
                      (kind == VERIFY_MATRIX_ZERO_COLUMN && spec->full_rank);
    bool scaled = kind == VERIFY_MATRIX_NEAR_OVERFLOW || kind == VERIFY_MATRIX_NEAR_UNDERFLOW;
    if ((borderline && needs_full_rank(spec)) || (scaled && spec->unit_diagonal))
        return VERIFY_MATRIX_MODERATE;
    return kind;
}

gpunn_matrix_status verify_solve_status(const verify_solve_spec *spec, verify_matrix_kind kind)
{
    const gpunn_tensor *a = &spec->operand[VERIFY_SOLVE_A];
    bool reads_nothing = spec->unit_diagonal && a->shape[a->rank - 1] == 1;
    if ((kind == VERIFY_MATRIX_NAN || kind == VERIFY_MATRIX_INFINITE) && !reads_nothing)
        return GPUNN_MATRIX_NOT_FINITE;
    bool singular = kind == VERIFY_MATRIX_ZERO || kind == VERIFY_MATRIX_ZERO_COLUMN;
    if (is_definite(spec) && (singular || kind == VERIFY_MATRIX_INDEFINITE))
        return GPUNN_MATRIX_INDEFINITE;
    return singular && needs_full_rank(spec) && !spec->unit_diagonal ? GPUNN_MATRIX_SINGULAR
                                                                     : GPUNN_MATRIX_OK;
}

/* LAPACK's: the least normal number over 4 epsilon, or its reciprocal. */
double verify_kind_scale(verify_matrix_kind kind, gpunn_type type)
{
    double small = verify_epsilon(type) > 1e-10 ? 0x1p-104 : 0x1p-972;
    return kind == VERIFY_MATRIX_NEAR_UNDERFLOW  ? small
           : kind == VERIFY_MATRIX_NEAR_OVERFLOW ? 1 / small
                                                 : 1;
}

typedef struct maker {
    const verify_solve_spec *spec;
    verify_view view;
    verify_matrix_kind kind;
    int64_t m, n, k;
    double complex *entries, *vector; /* m x n, and the longer side */
    uint64_t state;
} maker;

/* Value i of the spectrum. */
static double value_of(maker *make, int64_t i)
{
    double epsilon = verify_epsilon(make->view.tensor->type);
    double along = make->k > 1 ? (double)i / (double)(make->k - 1) : 0;
    double size = (double)make->k;
    double margin = needs_full_rank(make->spec) ? 10 + 2 * size : 10;
    switch (make->kind) {
    case VERIFY_MATRIX_ILL_CONDITIONED:
        return pow(margin * epsilon, along);
    case VERIFY_MATRIX_MODERATE:
        return pow(10 * epsilon, along / 2);
    case VERIFY_MATRIX_CLUSTERED:
        return i == 0 ? 1 : epsilon;
    case VERIFY_MATRIX_REPEATED:
        return (double)(1 + i % 3);
    case VERIFY_MATRIX_LOW_RANK:
        return 2 * i < make->k ? 1 - along : 0;
    case VERIFY_MATRIX_INDEFINITE:
        return i == make->k / 2 ? -size : 1;
    case VERIFY_MATRIX_TRIDIAGONAL:
        return fabs((double)i - (size - 1) / 2);
    case VERIFY_MATRIX_IDENTITY:
        return 1;
    case VERIFY_MATRIX_ZERO:
        return 0;
    default:
        return 0.5 + verify_uniform(&make->state) / 2;
    }
}

/* Applies I - 2 v v^H to each of `lines` lines, whose `length` entries are `step` apart. */
static void reflect(maker *make, int64_t lines, int64_t pitch, int64_t length, int64_t step,
                    bool draws)
{
    double complex *v = make->vector;
    double squares = 0;
    bool is_complex = gn_type_is_complex(make->view.tensor->type);
    for (int64_t i = 0; i < length; i++) {
        double real = verify_uniform(&make->state) - 0.5;
        v[i] =
            draws ? CMPLX(real, is_complex ? verify_uniform(&make->state) - 0.5 : 0) : conj(v[i]);
        squares += creal(v[i] * conj(v[i]));
    }
    for (double complex *line = make->entries; lines-- > 0; line += pitch) {
        double complex sum = 0;
        for (int64_t i = 0; i < length; i++)
            sum += conj(v[i]) * line[i * step];
        sum *= 2 / squares;
        for (int64_t i = 0; i < length; i++)
            line[i * step] -= sum * v[i];
    }
}

static void make_entries(maker *make)
{
    verify_matrix_kind kind = make->kind;
    int64_t n = make->n;
    for (int64_t i = 0; i < make->m * n; i++)
        make->entries[i] = kind == VERIFY_MATRIX_TRIDIAGONAL && llabs(i / n - i % n) == 1;
    for (int64_t i = 0; i < make->k; i++)
        make->entries[i * n + i] = value_of(make, i);
    if (kind == VERIFY_MATRIX_DIAGONAL || kind == VERIFY_MATRIX_IDENTITY ||
        kind == VERIFY_MATRIX_TRIDIAGONAL)
        return;
    /* A triangle of a definite matrix is safe to solve with. */
    for (int round = 0; round < MOST_REFLECTIONS; round++) {
        reflect(make, n, 1, make->m, n, true);
        reflect(make, make->m, n, n, 1, make->view.form == VERIFY_FULL);
    }
}

/* An entry as it is stored, once its kind has spoiled or scaled it. */
static double complex finish_entry(const maker *make, int64_t i, int64_t j, int64_t spoiled)
{
    verify_form form = make->view.form;
    bool unread = form == VERIFY_UPPER ? i > j : form != VERIFY_FULL && i < j;
    if (unread || (make->view.unit && i == j))
        return NAN;
    double complex entry = make->entries[i * make->n + j];
    entry = form == VERIFY_HERMITIAN && i == j ? creal(entry) : entry;
    bool corner = form == VERIFY_UPPER ? i == 0 && j == make->n - 1 : i == make->m - 1 && j == 0;
    if (corner && (make->kind == VERIFY_MATRIX_NAN || make->kind == VERIFY_MATRIX_INFINITE))
        return make->kind == VERIFY_MATRIX_NAN ? NAN : -INFINITY;
    if (make->kind == VERIFY_MATRIX_ZERO_COLUMN &&
        (j == spoiled || (i == spoiled && form == VERIFY_HERMITIAN)))
        return 0;
    if (make->kind == VERIFY_MATRIX_GRADED && !make->view.unit)
        return entry * exp2(-12.0 * (double)(i + j) / (double)(make->m + make->n));
    return entry * verify_kind_scale(make->kind, make->view.tensor->type);
}

/* Makes a matrix of normal entries definite, or its triangle well conditioned. */
static void strengthen(const maker *make)
{
    const verify_view *view = &make->view;
    double boost = 4 * sqrt((double)make->n) + 8;
    for (int64_t i = 0; i < make->k && view->form != VERIFY_FULL; i++) {
        double real = creal(verify_view_get(view, i, i));
        bool boosted = is_definite(make->spec) || is_triangular(make->spec);
        verify_set(view->tensor, verify_view_offset(view, i, i),
                   boosted ? fabs(real) + boost : real);
        for (int64_t j = 0; j < make->n && view->unit; j++)
            verify_set(view->tensor, verify_view_offset(view, i, j),
                       verify_view_get(view, i, j) / boost);
    }
}

gpunn_status verify_solve_fill(const verify_solve_spec *spec, verify_buffer *a)
{
    verify_buffer_randomize(a, 1);
    const gpunn_tensor *host = &a->host;
    maker make = {.spec = spec, .m = host->shape[host->rank - 2], .n = host->shape[host->rank - 1]};
    make.k = GN_MIN(make.m, make.n);
    int64_t count = make.k ? verify_count(host) / (make.m * make.n) : 0;
    for (int64_t index = 0; index < count; index++) {
        make.view = verify_view_of_a(spec, host, host, index);
        make.kind = verify_solve_kind(spec, index);
        if (make.kind == VERIFY_MATRIX_NORMAL) {
            strengthen(&make);
            continue;
        }
        if (!make.entries)
            make.entries = calloc((size_t)((make.m + 1) * (make.n + 1)), sizeof *make.entries);
        if (!make.entries)
            return GPUNN_ERROR_OUT_OF_MEMORY;
        make.vector = make.entries + make.m * make.n;
        make_entries(&make);
        int64_t spoiled = (int64_t)(verify_random(&make.state) % (uint64_t)make.k);
        for (int64_t i = 0; i < make.m; i++)
            for (int64_t j = 0; j < make.n; j++)
                verify_set(host, verify_view_offset(&make.view, i, j),
                           finish_entry(&make, i, j, spoiled));
    }
    free(make.entries);
    return GPUNN_OK;
}
