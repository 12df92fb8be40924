/* Builds and judges matrix products. */
#include "verify/gemm.h"

#include "core/tensor.h"
#include "verify/tally.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    OPERANDS = 4
};

typedef struct gemm_job {
    verify_job job;
    verify_gemm_spec spec;
} gemm_job;

/* One matrix of a batch, on the host. */
typedef struct matrix {
    gpunn_tensor tensor;
    int64_t start, row_stride, column_stride;
    bool conjugate;
} matrix;

typedef struct judgement {
    const gemm_job *job;
    const gpunn_tensor *result;
    int64_t m, n, k;
    bool is_complex;
    verify_tally tally;
} judgement;

/* `index` has the rank of c, to which the tensor broadcasts. */
static matrix matrix_at(const gpunn_tensor *tensor, const int64_t *index, int rank, bool conjugate)
{
    int64_t strides[GPUNN_MAX_RANK] = {0};
    for (int back = 1; back <= tensor->rank; back++)
        if (tensor->shape[tensor->rank - back] != 1)
            strides[rank - back] = tensor->strides[tensor->rank - back];
    matrix found = {*tensor, 0, strides[rank - 2], strides[rank - 1], conjugate};
    for (int axis = 0; axis < rank - 2; axis++)
        found.start += index[axis] * strides[axis];
    return found;
}

static inline double complex element(const matrix *source, int64_t row, int64_t column)
{
    int64_t offset = source->start + row * source->row_stride + column * source->column_stride;
    if (source->tensor.type == GPUNN_F32)
        return ((const float *)source->tensor.data)[offset];
    double complex value = source->tensor.type ? verify_get(&source->tensor, offset) : 0;
    return source->conjugate ? conj(value) : value;
}

/* The operands' matrices at this position of c, and then the result's. */
static void matrices_at(const judgement *judge, int64_t position, matrix found[OPERANDS + 1])
{
    const gpunn_gemm_params *params = &judge->job->spec.params;
    int64_t index[GPUNN_MAX_RANK];
    verify_unravel(judge->result, position, index);
    for (int i = 0; i <= OPERANDS; i++)
        found[i] = matrix_at(i < OPERANDS ? &judge->job->job.operand[i].host : judge->result, index,
                             judge->result->rank,
                             (i == VERIFY_GEMM_A && params->conjugate_a) ||
                                 (i == VERIFY_GEMM_B && params->conjugate_b));
}

static void judge_output(void *user, int64_t position)
{
    judgement *judge = user;
    const gpunn_gemm_params *params = &judge->job->spec.params;
    matrix at[OPERANDS + 1];
    matrices_at(judge, position, at);
    int64_t row = position / judge->n % judge->m;
    int64_t column = position % judge->n;
    verify_sum sum = {0};
    for (int64_t k = 0; k < judge->k; k++) {
        double complex a = element(&at[VERIFY_GEMM_A], row, k);
        double complex b = element(&at[VERIFY_GEMM_B], k, column);
        if (judge->is_complex)
            verify_sum_add_complex(&sum, a, b);
        else
            verify_sum_add(&sum, creal(a), creal(b));
    }
    verify_epilogue epilogue = {
        .alpha = CMPLX(params->alpha, params->alpha_imag),
        .beta = CMPLX(params->beta, params->beta_imag),
        .before = element(&at[VERIFY_GEMM_C], row, column),
        .added = {element(&at[VERIFY_GEMM_BIAS], row, column)},
        .activation = params->activation,
        .slope = params->slope,
    };
    if (params->residual_last && params->activation && params->beta != 0) {
        epilogue.last = params->beta * creal(epilogue.before);
        epilogue.beta = 0;
    }
    double complex result = element(&at[OPERANDS], row, column);
    verify_tally_add(&judge->tally, position, &sum, &epilogue, result);
    if (judge->job->spec.exact && result != sum.plain)
        snprintf(judge->tally.violation, sizeof judge->tally.violation,
                 "output %" PRId64 " is %.9g, but must be exactly %.9g", position, creal(result),
                 crealf(sum.plain));
}

/* y += scale M x, and the same with the squares of every term, in the order of M's memory. */
typedef struct probe {
    double complex value;
    double square;
} probe;

static void accumulate(const matrix *source, int64_t rows, int64_t columns, double complex scale,
                       const probe *x, probe *y)
{
    bool by_rows = llabs(source->column_stride) <= llabs(source->row_stride) || rows == 1;
    double scale_squared = creal(scale * conj(scale));
    for (int64_t outer = 0; outer < (by_rows ? rows : columns) && scale != 0; outer++) {
        for (int64_t inner = 0; inner < (by_rows ? columns : rows); inner++) {
            int64_t row = by_rows ? outer : inner;
            int64_t column = by_rows ? inner : outer;
            double complex value = element(source, row, column);
            double real = creal(value);
            double imag = cimag(value);
            double complex term = real * x[column].value;
            if (imag != 0)
                term += CMPLX(0, imag) * x[column].value;
            y[row].value += scale == 1 ? term : scale * term;
            y[row].square += scale_squared * (real * real + imag * imag) * x[column].square;
        }
    }
}

/* Rounding errors add up like noise, so a row's probe errs by a few times the error of one output
 * of its size. A wrong output stands far above that. */
static double probe_tolerance(const judgement *judge)
{
    gpunn_type output = judge->result->type;
    double growth = 64 + 8 * sqrt((double)judge->k);
    if (output == GPUNN_F64 || output == GPUNN_COMPLEX_F64)
        return 0x1p-53 * (growth + 8 * sqrt((double)judge->n));
    double rounding = output == GPUNN_BF16 ? 0x1p-8 : 0x1p-11;
    return 0x1p-24 * growth + (judge->tally.half_inputs || judge->tally.tf32 ? 16 * rounding : 0);
}

/* Covers every output of one matrix: c x must equal alpha a (b x) + beta c' x + bias x. */
static void probe_matrix(judgement *judge, int64_t position, probe *room)
{
    const gpunn_gemm_params *params = &judge->job->spec.params;
    matrix at[OPERANDS + 1];
    matrices_at(judge, position, at);
    probe *x = room;
    probe *inner = x + judge->n;
    probe *wanted = inner + judge->k;
    probe *got = wanted + judge->m;
    uint64_t state = (uint64_t)position;
    for (probe *each = room; each < got + judge->m; each++)
        *each = each < inner ? (probe){verify_random(&state) & 1 ? 1 : -1, 1} : (probe){0};

    accumulate(&at[VERIFY_GEMM_B], judge->k, judge->n, 1, x, inner);
    accumulate(&at[VERIFY_GEMM_A], judge->m, judge->k, CMPLX(params->alpha, params->alpha_imag),
               inner, wanted);
    accumulate(&at[VERIFY_GEMM_C], judge->m, judge->n, CMPLX(params->beta, params->beta_imag), x,
               wanted);
    accumulate(&at[VERIFY_GEMM_BIAS], judge->m, judge->n, at[VERIFY_GEMM_BIAS].tensor.type != 0, x,
               wanted);
    accumulate(&at[OPERANDS], judge->m, judge->n, 1, x, got);

    double tolerance = probe_tolerance(judge);
    double tiny = judge->result->type == GPUNN_F16 ? 0x1p-24 : 0x1p-149 * (double)judge->k;
    for (int64_t row = 0; row < judge->m && !judge->tally.violation[0]; row++) {
        double size = sqrt(wanted[row].square) +
                      sqrt(fmin(got[row].square, wanted[row].square * (double)judge->k));
        bool checkable = size < 0x1p120; /* Inf, NaN and overflow are for the sampled outputs */
        /* An activation is not linear, so there the probe finds only what is not finite. */
        double error =
            params->activation ? 0 * got[row].square : cabs(got[row].value - wanted[row].value);
        if (checkable && !(error <= tolerance * size + tiny * (double)judge->n))
            snprintf(judge->tally.violation, sizeof judge->tally.violation,
                     "a signed sum of row %" PRId64 " is %.9g, but must be %.9g",
                     position / judge->n + row, creal(got[row].value), creal(wanted[row].value));
    }
}

static void judge_gemm(const verify_job *job, const gpunn_tensor *result, const char *method,
                       verify_verdict *verdict)
{
    const gemm_job *self = (const gemm_job *)job;
    const gpunn_tensor *a = &self->spec.a;
    judgement judge = {
        .job = self,
        .result = result,
        .m = result->shape[result->rank - 2],
        .n = result->shape[result->rank - 1],
        .k = a->shape[a->rank - 1],
        .is_complex = gn_type_is_complex(a->type),
        .tally = {.type = result->type,
                  .half_inputs = gn_type_is_half(a->type),
                  .tf32 = job->fast && gpunn_type_size(a->type) > 2,
                  .normwise = self->spec.normwise},
    };
    int64_t outputs = verify_count(result);
    bool complete =
        verify_visit_outputs(outputs, self->spec.exhaustive ? -1 : judge.k, judge_output, &judge);
    probe *room = complete ? NULL : calloc((size_t)(judge.n + judge.k + 2 * judge.m), sizeof *room);
    if (!complete && !room)
        snprintf(judge.tally.violation, sizeof judge.tally.violation, "no memory for the check");
    for (int64_t position = 0; room && position < outputs; position += judge.m * judge.n)
        probe_matrix(&judge, position, room);
    free(room);
    verify_tally_finish(&judge.tally, method, verdict);
}

static gpunn_status call_gemm(gpunn_context *context, const verify_job *job,
                              const gpunn_tensor *operands)
{
    gpunn_gemm_params params = ((const gemm_job *)job)->spec.params;
    params.bias = job->operand[VERIFY_GEMM_BIAS].context ? &operands[VERIFY_GEMM_BIAS] : NULL;
    return gpunn_gemm(context, &params, &operands[VERIFY_GEMM_A], &operands[VERIFY_GEMM_B],
                      &operands[VERIFY_GEMM_C]);
}

static gpunn_tensor dense(gpunn_type type, int64_t batch, int64_t rows, int64_t columns,
                          bool transpose)
{
    int64_t shape[] = {batch, transpose ? columns : rows, transpose ? rows : columns};
    gpunn_tensor tensor = gpunn_tensor_dense(NULL, type, 3 - (batch == 1), shape + (batch == 1));
    return transpose ? gpunn_tensor_transpose(tensor, -1, -2) : tensor;
}

verify_gemm_spec verify_gemm_dense(gpunn_type type, int64_t batch, int64_t m, int64_t n, int64_t k,
                                   bool transpose_a, bool transpose_b)
{
    return (verify_gemm_spec){.a = dense(type, batch, m, k, transpose_a),
                              .b = dense(type, batch, k, n, transpose_b),
                              .c = dense(type, batch, m, n, false),
                              .params = GPUNN_GEMM_INIT};
}

gpunn_status verify_gemm_create(gpunn_context *context, const verify_gemm_spec *spec,
                                verify_job **job)
{
    *job = NULL;
    gemm_job *self = calloc(1, sizeof *self);
    if (!self)
        return GPUNN_ERROR_OUT_OF_MEMORY;
    self->spec = *spec;
    self->job.call = call_gemm;
    self->job.judge = judge_gemm;
    const gpunn_tensor *layouts[OPERANDS] = {&spec->c, &spec->a, &spec->b, &spec->bias};
    bool reads_output = spec->params.beta != 0 || spec->params.beta_imag != 0;
    for (int i = 0; i < OPERANDS && layouts[i]->type; i++) {
        verify_buffer *buffer = &self->job.operand[i];
        gpunn_status status = verify_buffer_create(context, layouts[i], spec->offset, buffer);
        if (status != GPUNN_OK) {
            verify_job_destroy(&self->job);
            return status;
        }
        if (i != VERIFY_GEMM_C || reads_output)
            verify_buffer_randomize(buffer, (uint64_t)i);
    }
    bool is_complex = gn_type_is_complex(spec->a.type);
    self->job.operations = (is_complex ? 8 : 2) * (double)verify_count(&spec->c) *
                           (double)spec->a.shape[spec->a.rank - 1];
    *job = &self->job;
    return GPUNN_OK;
}
