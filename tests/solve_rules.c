/* The solvers' refusals, empty problems and known answers, and that their judge can be displeased.
 */
#include "tests/solve_cases.h"

#include <math.h>

static gpunn_status plan_only(const verify_solve_spec *spec)
{
    gpunn_context *context = NULL;
    gpunn_tensor operands[VERIFY_SOLVE_OPERANDS];
    static double places[VERIFY_SOLVE_OPERANDS];
    for (int i = 0; i < VERIFY_SOLVE_OPERANDS; i++) {
        operands[i] = spec->operand[i];
        operands[i].data = operands[i].data ? operands[i].data : &places[i];
    }
    assert_ok(gpunn_context_create(test_device(), NULL, &context));
    assert_ok(gpunn_context_set_mode(context, GPUNN_MODE_PLAN_AHEAD));
    gpunn_status status = verify_solve_call(context, spec, operands);
    gpunn_context_destroy(context);
    return status;
}

/* A valid call on two 4 x n matrices is refused after `change`. */
#define REFUSED(task, n, change, text)                                                             \
    do {                                                                                           \
        verify_solve_spec spec = verify_solve_dense(task, GPUNN_F32, 2, 4, n, 5);                  \
        [[maybe_unused]] gpunn_tensor *t = spec.operand;                                           \
        change;                                                                                    \
        assert_fails(plan_only(&spec), GPUNN_ERROR_INVALID, text);                                 \
    } while (0)

START_TEST(wrong_shapes_are_named)
{
    REFUSED(VERIFY_CHOLESKY, 3, ,
            "gpunn_cholesky: a has shape [2, 4, 3], but its matrices must be");
    REFUSED(VERIFY_EIGH, 4, t[VERIFY_SOLVE_A].rank = 1, "a has rank 1");
    REFUSED(VERIFY_QR, 3, t[VERIFY_SOLVE_LEFT].shape[2] = 2,
            "q has shape [2, 4, 2], but must have");
    REFUSED(VERIFY_SVD, 3, t[VERIFY_SOLVE_STATUSES].shape[0] = 1, "statuses has shape [1]");
    REFUSED(VERIFY_SOLVE, 4, t[VERIFY_SOLVE_B].shape[1] = 3, "must have a's 4 rows");
    REFUSED(VERIFY_SOLVE, 4, t[VERIFY_SOLVE_B].shape[0] = 3, "do not broadcast");
}
END_TEST

START_TEST(wrong_types_and_options_are_named)
{
    static float shared[1];
    REFUSED(VERIFY_LU, 3, t[VERIFY_SOLVE_A].type = GPUNN_F16, "a has type f16");
    REFUSED(VERIFY_LU, 3, t[VERIFY_SOLVE_PIVOTS].type = GPUNN_F32, "must be i32");
    REFUSED(VERIFY_LU, 3, t[VERIFY_SOLVE_PIVOTS] = (gpunn_tensor){}, "pivots is NULL");
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): on purpose
    REFUSED(VERIFY_SOLVE, 4, spec.structure = 9, "the structure is 9");
    REFUSED(VERIFY_SOLVE, 4, spec.unit_diagonal = true, "the structure is not triangular");
    REFUSED(VERIFY_INVERSE, 4,
            (t[0] = gpunn_tensor_transpose(t[0], 1, 2), t[0].data = t[1].data = shared),
            "in place they must have one shape and the same strides");
    gpunn_least_squares_params params = GPUNN_LEAST_SQUARES_INIT;
    params.cutoff = NAN;
    assert_fails(gpunn_least_squares(test_context(NULL), &params, NULL, NULL, NULL, NULL),
                 GPUNN_ERROR_INVALID, "the cutoff is nan");
}
END_TEST

/* One f64 matrix with chosen entries, whose results are compared with known ones. */
static verify_job *known;

static const gpunn_tensor *pose(verify_solve_task task, int m, int n, const double *a,
                                const double *b)
{
    static gpunn_tensor operands[VERIFY_SOLVE_OPERANDS];
    verify_solve_spec spec = verify_solve_dense(task, GPUNN_F64, 1, m, n, 1);
    verify_job_destroy(known);
    assert_ok(verify_solve_create(test_context(NULL), &spec, &known));
    for (int i = 0; i < VERIFY_SOLVE_OPERANDS; i++) {
        const verify_buffer *buffer = &known->operand[i];
        const double *values = i == VERIFY_SOLVE_A ? a : i == VERIFY_SOLVE_B ? b : NULL;
        for (int64_t j = 0; values && j < verify_count(&buffer->host); j++)
            verify_set(&buffer->host, j, values[j]);
        if (buffer->context)
            assert_ok(verify_buffer_upload(buffer));
        operands[i] = buffer->device;
    }
    return operands;
}

static void expect(int operand, const double wanted[static 6])
{
    const verify_buffer *buffer = &known->operand[operand];
    assert_ok(gpunn_memory_transfer(buffer->context, buffer->device_base, buffer->bytes,
                                    buffer->host_base));
    for (int64_t i = 0; i < verify_count(&buffer->host) && i < 6; i++)
        ck_assert_double_eq_tol(creal(verify_get(&buffer->host, i)), wanted[i], 1e-12);
}

#define LIST(...) ((const double[9]){__VA_ARGS__})

START_TEST(pivots_count_from_zero_and_a_tie_takes_the_first_row)
{
    const gpunn_tensor *t = pose(VERIFY_LU, 3, 2, LIST(1, 1, -2, 2, 2, 6), NULL);
    assert_ok(gpunn_lu(test_context(NULL), &t[1], t, &t[VERIFY_SOLVE_PIVOTS], NULL));
    expect(VERIFY_SOLVE_PIVOTS, LIST(1, 2));
    expect(VERIFY_SOLVE_RESULT, LIST(-2, 2, -1, 8, -0.5, 0.25));

    /* Every step is exact, so no LAPACK's rounding can hide the zero pivot. */
    t = pose(VERIFY_INVERSE, 3, 3, LIST(4, 1, 2, 1, 2.25, 1, 4, 1, 2), NULL);
    assert_ok(gpunn_inverse(test_context(NULL), &t[1], t, &t[VERIFY_SOLVE_STATUSES]));
    expect(VERIFY_SOLVE_STATUSES, LIST(GPUNN_MATRIX_SINGULAR));
}
END_TEST

START_TEST(least_squares_gives_the_shortest_solution)
{
    gpunn_context *context = test_context(NULL);
    gpunn_least_squares_params params = GPUNN_LEAST_SQUARES_INIT;
    const gpunn_tensor *t = pose(VERIFY_LEAST_SQUARES, 3, 2, LIST(1, 2, 1, 2, 1, 2), LIST(4, 5, 6));
    assert_ok(gpunn_least_squares(context, NULL, &t[1], &t[2], t, NULL));
    expect(VERIFY_SOLVE_RESULT, LIST(1, 2));

    params.cutoff = 0.2;
    t = pose(VERIFY_LEAST_SQUARES, 2, 2, LIST(10, 0, 0, 1), LIST(5, 5));
    assert_ok(gpunn_least_squares(context, &params, &t[1], &t[2], t, NULL));
    expect(VERIFY_SOLVE_RESULT, LIST(0.5, 0));

    params = (gpunn_least_squares_params){sizeof params, -1, 1};
    t = pose(VERIFY_LEAST_SQUARES, 1, 2, LIST(3, 4), LIST(25));
    assert_ok(gpunn_least_squares(context, &params, &t[1], &t[2], t, NULL));
    expect(VERIFY_SOLVE_RESULT, LIST(3, 4));

    t = pose(VERIFY_LEAST_SQUARES, 0, 2, NULL, NULL);
    assert_ok(gpunn_least_squares(context, NULL, &t[1], &t[2], t, &t[VERIFY_SOLVE_STATUSES]));
    expect(VERIFY_SOLVE_RESULT, LIST(0, 0));
    expect(VERIFY_SOLVE_STATUSES, LIST(GPUNN_MATRIX_OK));
}
END_TEST

START_TEST(empty_problems_succeed)
{
    verify_solve_spec spec = spec_of(&calls[_i], GPUNN_F32, 0, 3, 3, 2);
    check(&spec, test_context(NULL));
    spec = spec_of(&calls[_i], GPUNN_F32, 1, 0, 0, 2);
    check(&spec, test_context(NULL));
}
END_TEST

/* Moves the last entry of the result by a millionth. */
static gpunn_status call_and_spoil(gpunn_context *context, const verify_job *job,
                                   const gpunn_tensor *operands)
{
    assert_ok(verify_solve_call(context, &((const verify_solve_job *)job)->spec, operands));
    ((double *)operands->data)[verify_count(operands) - 1] *= 1 + 1e-6;
    return GPUNN_OK;
}

START_TEST(the_judge_notices_a_small_error)
{
    int n = _i % 2 ? 200 : 5;
    verify_solve_spec spec = spec_of(&calls[_i / 2], GPUNN_F64, 1, n, n, 2);
    verify_job *job = NULL;
    verify_verdict verdict;
    assert_ok(verify_solve_create(test_context(NULL), &spec, &job));
    job->call = call_and_spoil;
    assert_ok(verify_job_run(job, test_context(NULL), &verdict));
    ck_assert(!verdict.passed);
    verify_job_destroy(job);
}
END_TEST

void test_register(void)
{
    test_add(wrong_shapes_are_named, 1);
    test_add(wrong_types_and_options_are_named, 1);
    test_add_devices(pivots_count_from_zero_and_a_tie_takes_the_first_row, 1);
    test_add_devices(least_squares_gives_the_shortest_solution, 1);
    test_add_devices(empty_problems_succeed, COUNT(calls));
    test_add(the_judge_notices_a_small_error, 2 * COUNT(calls));
}
