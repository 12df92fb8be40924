/* GEMM: every method against the f64 reference, over types, shapes, layouts and epilogues. */
#include "verify/gemm.h"
#include "tests/harness.h"

#include "core/plan.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static const struct {
    gpunn_type input, output;
} types[] = {
    {GPUNN_F32, GPUNN_F32},
    {GPUNN_F16, GPUNN_F16},
    {GPUNN_BF16, GPUNN_BF16},
    {GPUNN_F64, GPUNN_F64},
    {GPUNN_F16, GPUNN_F32},
    {GPUNN_BF16, GPUNN_F32},
    {GPUNN_COMPLEX_F32, GPUNN_COMPLEX_F32},
    {GPUNN_COMPLEX_F64, GPUNN_COMPLEX_F64},
};

static const struct {
    int64_t batch, m, n, k;
} shapes[] = {
    {1, 1, 1, 1},       {1, 1, 300, 77},   {1, 259, 1, 130}, {1, 128, 256, 64}, {1, 131, 387, 203},
    {1, 40, 520, 1100}, {3, 70, 150, 96},  {1, 300, 13, 33}, {1, 9, 11, 5000},  {777, 3, 5, 4},
    {50, 17, 19, 21},   {1, 1030, 90, 40}, {1, 5, 7, 0},     {1, 0, 7, 3},      {0, 2, 2, 2},
};

static verify_gemm_spec spec_of(int type, int64_t batch, int64_t m, int64_t n, int64_t k, int order)
{
    verify_gemm_spec spec =
        verify_gemm_dense(types[type].input, batch, m, n, k, order & 1, order & 2);
    spec.c.type = types[type].output;
    return spec;
}

static void check(const verify_gemm_spec *spec, const char *what, int number)
{
    char label[160];
    const gpunn_tensor *c = &spec->c;
    ck_assert(c->rank >= 2 && c->rank <= GPUNN_MAX_RANK && spec->a.rank >= 2 &&
              spec->a.rank <= GPUNN_MAX_RANK);
    snprintf(label, sizeof label, "%s %d: %s to %s, m=%" PRId64 " n=%" PRId64 " k=%" PRId64, what,
             number, gpunn_type_name(spec->a.type), gpunn_type_name(c->type), c->shape[c->rank - 2],
             c->shape[c->rank - 1], spec->a.shape[spec->a.rank - 1]);
    verify_job *job = NULL;
    assert_ok(verify_gemm_create(test_context(NULL), spec, &job));
    ck_assert_int_ge(test_every_method("gemm", job, label), 1);
    verify_job_destroy(job);
}

START_TEST(dense_products)
{
    for (int i = 0; i < COUNT(shapes); i++) {
        for (int order = 0; order < 4; order++) {
            verify_gemm_spec spec =
                spec_of(_i, shapes[i].batch, shapes[i].m, shapes[i].n, shapes[i].k, order);
            check(&spec, "order", order);
        }
    }
}
END_TEST

/* A dense, padded, spaced or reversed layout, in either order. */
static gpunn_tensor random_layout(gpunn_tensor tensor, uint64_t *state)
{
    int last = tensor.rank - 1;
    int fast = last - (int)(verify_random(state) % 2);
    int64_t stride = verify_random(state) % 4 == 0 ? 2 : 1;
    for (int step = last; step >= 0; step--) {
        int axis = step < last - 1 ? step : step == last ? fast : 2 * last - 1 - fast;
        tensor.strides[axis] = verify_random(state) % 8 == 0 ? -stride : stride;
        stride *= tensor.shape[axis] + (int64_t)(verify_random(state) % 2 * 3);
    }
    return tensor;
}

static void random_epilogue(verify_gemm_spec *spec, int type, uint64_t *state)
{
    gpunn_gemm_params *params = &spec->params;
    params->alpha = verify_random(state) % 2 ? 1 : -0.375;
    params->beta = verify_random(state) % 2 ? 0 : 1.5;
    if (gn_type_is_complex(types[type].input)) {
        params->alpha_imag = (double)(verify_random(state) % 2);
        params->beta_imag = params->beta / 2;
        params->conjugate_a = (int)(verify_random(state) % 2);
        params->conjugate_b = (int)(verify_random(state) % 2);
    } else {
        uint64_t bits = verify_random(state);
        params->activation = (gpunn_activation)(bits % (GPUNN_MISH + 1));
        params->slope = 0.1;
        params->residual_last = (int)(bits >> 8 & 1);
    }
    int64_t m = spec->c.shape[spec->c.rank - 2];
    int64_t n = spec->c.shape[spec->c.rank - 1];
    const gpunn_tensor biases[] = {{0},
                                   gpunn_tensor_vector(NULL, spec->c.type, n),
                                   gpunn_tensor_matrix(NULL, spec->c.type, m, 1),
                                   spec->c};
    spec->bias = biases[verify_random(state) % 4];
}

START_TEST(strides_and_epilogues)
{
    uint64_t state = (uint64_t)_i;
    for (int trial = 0; trial < 48; trial++) {
        int i = trial % 12;
        verify_gemm_spec spec =
            spec_of(_i, shapes[i].batch, shapes[i].m, shapes[i].n, shapes[i].k, trial / 12);
        random_epilogue(&spec, _i, &state);
        if (trial % 5 != 0) {
            spec.a = random_layout(spec.a, &state);
            spec.b = random_layout(spec.b, &state);
            spec.c = random_layout(spec.c, &state);
            spec.offset = trial % 3;
        }
        check(&spec, "trial", trial);
    }
}
END_TEST

START_TEST(batches_broadcast)
{
    static const int64_t leading[][4] = {{2, 3, 2, 3}, {2, 1, 1, 3}, {1, 1, 2, 3},
                                         {2, 3, 1, 1}, {1, 3, 2, 3}, {1, 1, 1, 1}};
    for (int i = 0; i < 2 * COUNT(leading); i++) {
        const int64_t *lead = leading[i / 2];
        int64_t m = i % 2 ? 140 : 6;
        int64_t n = i % 2 ? 136 : 4;
        int64_t k = i % 2 ? 72 : 5;
        verify_gemm_spec spec = spec_of(_i, 1, m, n, k, 0);
        spec.a = gpunn_tensor_dense(NULL, spec.a.type, 4, (int64_t[]){lead[0], lead[1], m, k});
        spec.b = gpunn_tensor_dense(NULL, spec.b.type, 4, (int64_t[]){lead[2], lead[3], k, n});
        spec.c = gpunn_tensor_dense(NULL, spec.c.type, 4, (int64_t[]){2, 3, m, n});
        spec.bias = gpunn_tensor_dense(NULL, spec.c.type, 3, (int64_t[]){3, 1, n});
        check(&spec, "batch", i);
    }
}
END_TEST

START_TEST(zero_alpha_reads_no_factor)
{
    verify_gemm_spec spec = spec_of(_i, 1, 140, 150, 64, 0);
    spec.params.alpha = 0;
    spec.params.beta = 2;
    verify_job *job = NULL;
    assert_ok(verify_gemm_create(test_context(NULL), &spec, &job));
    verify_set(&job->operand[VERIFY_GEMM_A].host, 0, NAN);
    test_every_method("gemm", job, "alpha = 0");
    verify_job_destroy(job);
}
END_TEST

START_TEST(activations_pass_nan_on)
{
    verify_gemm_spec spec = spec_of(_i % 4, 1, 136, 144, 64, 0);
    spec.params.activation = (gpunn_activation)(1 + _i / 4);
    spec.bias = gpunn_tensor_vector(NULL, spec.c.type, 144);
    verify_job *job = NULL;
    assert_ok(verify_gemm_create(test_context(NULL), &spec, &job));
    verify_set(&job->operand[VERIFY_GEMM_A].host, 70, NAN);
    test_every_method("gemm", job, "NaN");
    verify_job_destroy(job);
}
END_TEST

/* Each method either works within a small workspace or declines. */
START_TEST(workspace_stays_under_its_limit)
{
    verify_gemm_spec spec = spec_of(_i, 2, 700, 523, 161, 1);
    spec.params.beta = 1;
    verify_job *job = NULL;
    assert_ok(verify_gemm_create(test_context(NULL), &spec, &job));
    const char *method = NULL;
    int accepted = 0;
    for (int i = 0; (method = gpunn_context_method(test_context(NULL), "gemm", i)); i++) {
        gpunn_options options = GPUNN_OPTIONS_INIT;
        options.methods = method;
        options.workspace_limit = 700000;
        gpunn_context *context = NULL;
        verify_verdict verdict;
        assert_ok(gpunn_context_create(test_device(), &options, &context));
        gpunn_status status = verify_job_run(job, context, &verdict);
        if (status != GPUNN_ERROR_UNSUPPORTED && status != GPUNN_ERROR_NOT_INSTALLED) {
            assert_ok(status);
            ck_assert_msg(verdict.passed, "%s: %s", method, verdict.reason);
            accepted++;
        }
        gpunn_context_destroy(context);
    }
    ck_assert_int_ge(accepted, 1);
    verify_job_destroy(job);
}
END_TEST

/* Two calls with each set of prepared operands: the first derives their forms, the second uses
 * them. Under the small limit a side goes in panels, and cannot be kept. */
START_TEST(prepared_operands_give_the_same_bits)
{
    bool splits = _i % 2 && strcmp(test_device(), "cuda") == 0;
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.methods = splits ? "split,portable" : "repack";
    if (_i / 2 == 2)
        options.workspace_limit = splits ? 300000 : 100000;
    gpunn_context *context = NULL;
    assert_ok(gpunn_context_create(test_device(), &options, &context));
    verify_gemm_spec spec = spec_of(!splits, 1 + _i / 2 % 2, 259, 131, 77, _i % 4);
    if (_i == 3)
        spec.c = gpunn_tensor_transpose(
            gpunn_tensor_dense(NULL, spec.c.type, 3, (int64_t[]){2, 131, 259}), 1, 2);
    verify_job *job = NULL;
    assert_ok(verify_gemm_create(context, &spec, &job));
    test_job(context, job, "plain");
    const verify_buffer *output = &job->operand[VERIFY_GEMM_C];
    unsigned char *results = malloc(2 * output->bytes);
    gpunn_prepared *prepared[GN_FACTORS] = {};
    for (int i = 0; i < GN_FACTORS; i++)
        assert_ok(gpunn_prepared_create(context, &job->operand[1 + i].host, &prepared[i]));
    for (int call = 1; call < 8; call++) {
        gpunn_tensor operands[VERIFY_MAX_OPERANDS] = {output->device};
        for (int i = 0; i < GN_FACTORS; i++)
            operands[1 + i] = call / 2 >> i & 1 ? *gpunn_prepared_tensor(prepared[i])
                                                : job->operand[1 + i].device;
        assert_ok(verify_buffer_upload(output));
        assert_ok(job->call(context, job, operands));
        unsigned char *got = results + (call > 1 ? output->bytes : 0);
        assert_ok(gpunn_memory_transfer(context, output->device_base, output->bytes, got));
        ck_assert_msg(memcmp(got, results, output->bytes) == 0, "call %d differs", call);
    }
    for (int i = 0; i < GN_FACTORS; i++)
        gpunn_prepared_destroy(prepared[i]);
    free(results);
    verify_job_destroy(job);
    gpunn_context_destroy(context);
}
END_TEST

START_TEST(wrong_shapes_and_types_are_named)
{
    gpunn_context *context = test_context(NULL);
    gpunn_tensor a = gpunn_tensor_matrix(NULL, GPUNN_F32, 2, 3);
    gpunn_tensor b = gpunn_tensor_matrix(NULL, GPUNN_F32, 3, 4);
    gpunn_tensor c = gpunn_tensor_matrix(NULL, GPUNN_F32, 2, 4);
    gpunn_tensor vector = gpunn_tensor_vector(NULL, GPUNN_F32, 3);
    gpunn_tensor wide = gpunn_tensor_matrix(NULL, GPUNN_F64, 3, 4);
    gpunn_tensor half = gpunn_tensor_matrix(NULL, GPUNN_F16, 2, 4);
    gpunn_tensor batch = gpunn_tensor_dense(NULL, GPUNN_F32, 3, (int64_t[]){5, 2, 3});
    gpunn_status invalid = GPUNN_ERROR_INVALID;
    assert_fails(gpunn_gemm(context, NULL, &a, &a, &c), invalid, "3 columns must equal b's 2 rows");
    assert_fails(gpunn_gemm(context, NULL, &a, &b, &b), invalid, "gpunn_gemm: c has shape [3, 4]");
    assert_fails(gpunn_gemm(context, NULL, &vector, &b, &c), invalid, "a has rank 1");
    assert_fails(gpunn_gemm(context, NULL, &a, &wide, &c), invalid, "b has type f64");
    assert_fails(gpunn_gemm(context, NULL, &a, &b, &half), invalid, "c has type f16");
    assert_fails(gpunn_gemm(context, NULL, &batch, &b, &c), invalid, "[5, 2, 3], whose batch axes");

    gpunn_gemm_params params = GPUNN_GEMM_INIT;
    params.bias = &vector;
    assert_fails(gpunn_gemm(context, &params, &a, &b, &c), invalid, "the bias has shape [3]");
    params.bias = &half;
    assert_fails(gpunn_gemm(context, &params, &a, &b, &c), invalid, "the bias has type f16");
    params.bias = NULL;
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
    params.activation = (gpunn_activation)99;
    assert_fails(gpunn_gemm(context, &params, &a, &b, &c), invalid, "the activation is 99");
    params.alpha_imag = 1;
    assert_fails(gpunn_gemm(context, &params, &a, &b, &c), invalid, "c is not complex");
    memset(&params, 0, sizeof params);
    assert_fails(gpunn_gemm(context, &params, &a, &b, &c), invalid, "GPUNN_GEMM_INIT");
}
END_TEST

void test_register(void)
{
    test_add_devices(dense_products, COUNT(types));
    test_add_devices(strides_and_epilogues, COUNT(types));
    test_add_devices(batches_broadcast, COUNT(types));
    test_add_devices(zero_alpha_reads_no_factor, COUNT(types));
    test_add_devices(activations_pass_nan_on, 4 * GPUNN_MISH);
    test_add_devices(workspace_stays_under_its_limit, COUNT(types));
    test_add_devices(prepared_operands_give_the_same_bits, 6);
    test_add_devices(wrong_shapes_and_types_are_named, 1);
}
