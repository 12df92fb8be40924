/* The layers' refusals, their special values, and results that can be worked out by hand. */
#include "tests/harness.h"
#include "verify/layer.h"

#include <math.h>
#include <string.h>

#define SHAPE(...)                                                                                 \
    (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (int64_t[])                         \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define VALUES(...)                                                                                \
    (const double[])                                                                               \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define REFUSED(call, text) assert_fails(call, GPUNN_ERROR_INVALID, text)

static gpunn_context *context;
static verify_buffer buffers[32];
static size_t buffer_count;

/* Starts a test, and frees the last one's tensors. */
static void begin(void)
{
    while (buffer_count > 0)
        verify_buffer_destroy(&buffers[--buffer_count]);
    context = test_context(NULL);
}

/* A dense tensor on the device. Without values it holds NaN. */
static gpunn_tensor *typed(gpunn_type type, int rank, const int64_t *shape, const double *values)
{
    ck_assert_uint_lt(buffer_count, sizeof buffers / sizeof *buffers);
    verify_buffer *buffer = &buffers[buffer_count++];
    gpunn_tensor layout = gpunn_tensor_dense(NULL, type, rank, shape);
    assert_ok(verify_buffer_create(context, &layout, 0, buffer));
    for (int64_t i = 0; values && i < verify_count(&layout); i++)
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): there is a value for each element
        verify_set(&buffer->host, i, values[i]);
    assert_ok(verify_buffer_upload(buffer));
    return &buffer->device;
}

static gpunn_tensor *real(int rank, const int64_t *shape, const double *values)
{
    return typed(GPUNN_F32, rank, shape, values);
}

static double element(const gpunn_tensor *tensor, int64_t offset)
{
    double room[2] = {};
    size_t size = gpunn_type_size(tensor->type);
    assert_ok(
        gpunn_memory_transfer(context, (char *)tensor->data + offset * (int64_t)size, size, room));
    return creal(verify_get(&(gpunn_tensor){.data = room, .type = tensor->type}, 0));
}

#define HOLDS(tensor, ...) holds(tensor, VALUES(__VA_ARGS__), sizeof VALUES(__VA_ARGS__), __LINE__)
static void holds(const gpunn_tensor *tensor, const double *wanted, size_t bytes, int line)
{
    ck_assert_int_eq(verify_count(tensor), bytes / sizeof *wanted);
    for (int64_t i = 0; i < verify_count(tensor); i++) {
        double got = element(tensor, i);
        ck_assert_msg(isnan(wanted[i]) ? isnan(got)
                                       : got == wanted[i] || fabs(got - wanted[i]) < 2e-6,
                      "line %d: element %d is %.9g, not %.9g", line, (int)i, got, wanted[i]);
    }
}

START_TEST(pooling_by_hand)
{
    begin();
    gpunn_tensor *x = real(SHAPE(1, 1, 6), VALUES(1, 5, 5, 2, 8, 4));
    gpunn_tensor *y = real(SHAPE(1, 1, 4), NULL);
    gpunn_tensor *dx = real(SHAPE(1, 1, 6), NULL);
    gpunn_pool_params p = GPUNN_POOL_INIT;
    p.window[0] = 3;
    p.stride[0] = 2;
    p.pad[0] = p.ceil_mode = 1;
    p.choices = typed(GPUNN_U8, SHAPE(1, 1, 4), NULL);
    assert_ok(gpunn_pool(context, &p, x, y));
    HOLDS(y, 5, 5, 8, 4);
    HOLDS(p.choices, 2, 0, 1, 0);
    assert_ok(gpunn_pool_grad(context, &p, NULL, y, dx));
    HOLDS(dx, 0, 10, 0, 0, 8, 4);

    p.choices = NULL;
    p.kind = GPUNN_POOL_AVERAGE;
    assert_ok(gpunn_pool(context, &p, x, y));
    HOLDS(y, 3, 4, 14. / 3, 4);
    p.kind = GPUNN_POOL_AVERAGE_PADDED;
    assert_ok(gpunn_pool(context, &p, x, y));
    HOLDS(y, 2, 4, 14. / 3, 2);

    int64_t shape[3];
    p = (gpunn_pool_params)GPUNN_POOL_INIT;
    p.pad[0] = p.ceil_mode = 1;
    assert_ok(gpunn_pool_output_shape(&p, SHAPE(1, 1, 5), shape));
    ck_assert_int_eq(shape[2], 3); /* a fourth window would start in the padding */
}
END_TEST

START_TEST(resampling_by_hand)
{
    begin();
    gpunn_tensor *x = real(SHAPE(1, 1, 2), VALUES(0, 12));
    gpunn_tensor *y = real(SHAPE(1, 1, 4), NULL);
    gpunn_upsample_params p = GPUNN_UPSAMPLE_INIT;
    assert_ok(gpunn_upsample(context, &p, x, y));
    HOLDS(y, 0, 0, 12, 12);
    p.kind = GPUNN_UPSAMPLE_LINEAR;
    assert_ok(gpunn_upsample(context, &p, x, y));
    HOLDS(y, 0, 3, 9, 12);
    p.kind = GPUNN_UPSAMPLE_LINEAR_ALIGNED;
    assert_ok(gpunn_upsample(context, &p, x, y));
    HOLDS(y, 0, 4, 8, 12);
}
END_TEST

START_TEST(nan_and_inf_stay_in_their_windows)
{
    begin();
    gpunn_tensor *x =
        real(SHAPE(1, 1, 8), VALUES(-INFINITY, -INFINITY, 1, NAN, NAN, 2, 4, INFINITY));
    gpunn_tensor *y = real(SHAPE(1, 1, 8), NULL);
    gpunn_pool_params p = GPUNN_POOL_INIT;
    p.stride[0] = p.pad[0] = 1;
    p.pad_end[0] = 0;
    for (int choosing = 0; choosing < 2; choosing++) {
        p.choices = choosing ? typed(GPUNN_I32, SHAPE(1, 1, 8), NULL) : NULL;
        assert_ok(gpunn_pool(context, &p, x, y));
        HOLDS(y, -INFINITY, -INFINITY, 1, NAN, NAN, NAN, 4, INFINITY);
    }
    HOLDS(p.choices, 1, 0, 1, 1, 0, 0, 1, 1);
    p.global = 1;
    p.choices = typed(GPUNN_I32, SHAPE(1, 1, 1), NULL);
    assert_ok(gpunn_pool(context, &p, x, real(SHAPE(1, 1, 1), NULL)));
    HOLDS(p.choices, 3);

    p.choices = NULL;
    p.global = 0;
    p.kind = GPUNN_POOL_AVERAGE;
    assert_ok(gpunn_pool(context, &p, x, y));
    HOLDS(y, -INFINITY, -INFINITY, -INFINITY, NAN, NAN, NAN, 3, INFINITY);
}
END_TEST

START_TEST(activations_at_the_extremes)
{
    static const double at_minus_200[] = {
        [GPUNN_IDENTITY] = -200, [GPUNN_LEAKY_RELU] = -2, [GPUNN_TANH] = -1, [GPUNN_MISH] = 0};
    begin();
    gpunn_type type = _i / 8 ? GPUNN_F16 : GPUNN_F32;
    gpunn_tensor *x = typed(type, SHAPE(3), VALUES(NAN, -200, 200));
    gpunn_tensor *y = typed(type, SHAPE(3), NULL);
    gpunn_activation_params p = GPUNN_ACTIVATION_INIT;
    p.activation = _i % 8;
    bool levels = p.activation == GPUNN_SIGMOID || p.activation == GPUNN_TANH;
    assert_ok(gpunn_activate(context, &p, x, y));
    HOLDS(y, NAN, at_minus_200[p.activation], levels ? 1 : 200);
    assert_ok(gpunn_activate_grad(context, &p, x, typed(type, SHAPE(3), VALUES(NAN, -200, 1)), y));
    HOLDS(y, NAN, levels ? 0 : at_minus_200[p.activation], !levels);
}
END_TEST

START_TEST(softmax_with_masks_and_odd_labels)
{
    begin();
    gpunn_tensor *x = real(SHAPE(3, 3), VALUES(-INFINITY, 1e30, 1e30, 1, 2, 3, 0, 0, 0));
    gpunn_tensor *y = real(SHAPE(3, 3), NULL);
    gpunn_tensor *loss = real(SHAPE(3), NULL);
    assert_ok(gpunn_softmax(context, NULL, x, y));
    HOLDS(y, 0, 0.5, 0.5, 0.09003057, 0.24472847, 0.66524096, 1. / 3, 1. / 3, 1. / 3);
    assert_ok(gpunn_softmax_cross_entropy(context, NULL, x,
                                          typed(GPUNN_I32, SHAPE(3), VALUES(1, -100, 3)), loss, y));
    HOLDS(loss, M_LN2, 0, NAN);
    HOLDS(y, 0, -0.5, 0.5, 0, 0, 0, NAN, NAN, NAN);
}
END_TEST

/* A mean of 10^4 and a spread of 1; and a first element that lies far from all the others. */
START_TEST(variance_is_stable)
{
    enum {
        COUNT = 1 << 16
    };
    static double values[COUNT];
    begin();
    for (int i = 0; i < COUNT; i++)
        values[i] = 1e4 + (i % 2 ? 1 : -1);
    gpunn_norm_params p = GPUNN_NORM_INIT;
    p.mean = real(SHAPE(1), NULL);
    p.variance = real(SHAPE(1), NULL);
    assert_ok(gpunn_batch_norm(context, &p, real(SHAPE(COUNT, 1), values), NULL));
    HOLDS(p.mean, 1e4);
    HOLDS(p.variance, 1);
    values[0] = 0;
    double shift = 9999.0 / COUNT;
    assert_ok(gpunn_batch_norm(context, &p, real(SHAPE(COUNT, 1), values), NULL));
    ck_assert_double_eq_tol(element(p.variance, 0), (1e8 + COUNT - 1) / COUNT - shift * shift,
                            2e-2);
}
END_TEST

START_TEST(dropout_is_fair_and_follows_its_seed)
{
    enum {
        COUNT = 1 << 16
    };
    static float kept[3][COUNT];
    begin();
    gpunn_tensor one = *real(SHAPE(1), VALUES(3));
    gpunn_tensor *y = real(SHAPE(COUNT), NULL);
    one.shape[0] = COUNT;
    one.strides[0] = 0;
    for (int run = 0; run < 3; run++) {
        gpunn_dropout_params p = {sizeof p, 0.25, run == 1 ? 8 : 7, NULL};
        p.step = run == 2 ? typed(GPUNN_I32, SHAPE(1), VALUES(1)) : NULL;
        assert_ok(gpunn_dropout(context, &p, &one, y));
        assert_ok(gpunn_memory_transfer(context, y->data, sizeof *kept, kept[run]));
    }
    double sum = 0, neighbours = 0, seeds = 0;
    for (int i = 0; i < COUNT; i++) {
        sum += kept[0][i];
        neighbours += kept[0][i] * kept[0][(i + 1) % COUNT];
        seeds += kept[0][i] * kept[1][i];
    }
    ck_assert_double_eq_tol(sum / COUNT, 3, 0.03);
    ck_assert_double_eq_tol(neighbours / COUNT, 9, 0.2);
    ck_assert_double_eq_tol(seeds / COUNT, 9, 0.2);
    ck_assert_mem_eq(kept[1], kept[2], sizeof *kept);
}
END_TEST

START_TEST(empty_tensors_and_unread_terms)
{
    begin();
    gpunn_tensor none = gpunn_tensor_dense(NULL, GPUNN_F32, SHAPE(0, 2, 3));
    gpunn_tensor *pair = real(SHAPE(2), VALUES(4, 6));
    gpunn_tensor *sums = real(SHAPE(2, 1), NULL);
    assert_ok(gpunn_softmax(context, NULL, &none, &none));
    assert_ok(gpunn_lrn(context, NULL, &none, &none));
    assert_ok(gpunn_sum(context, NULL, &none, NULL, sums));
    HOLDS(sums, 0, 0);

    gpunn_norm_params norm = GPUNN_NORM_INIT;
    norm.running_mean = pair;
    assert_ok(gpunn_batch_norm(context, &norm, &none, &none));
    HOLDS(pair, 4, 6);
    gpunn_tensor *grad = real(SHAPE(2), NULL);
    norm.mean = norm.variance = pair;
    assert_ok(gpunn_batch_norm_grad(context, &norm, &none, &none, &none, grad, NULL, NULL));
    HOLDS(grad, 0, 0);

    gpunn_arithmetic_params zero = {sizeof zero, 0, 0.5, 0, 0};
    gpunn_tensor *poison = real(SHAPE(2), NULL);
    assert_ok(gpunn_add(context, &zero, poison, poison, pair));
    assert_ok(gpunn_sum(context, &zero, poison, poison, pair));
    HOLDS(pair, 1, 1.5);
}
END_TEST

START_TEST(tensors_past_two_to_the_31)
{
    constexpr int64_t rows = (INT64_C(1) << 21) + 1;
    begin();
    gpunn_tensor x = gpunn_tensor_dense(NULL, GPUNN_F16, SHAPE(rows, 1, 1024));
    assert_ok(gpunn_memory_allocate(context, gpunn_tensor_bytes(&x), &x.data));
    gpunn_tensor last = gpunn_tensor_slice(x, 0, rows - 1, 1, 1);
    gpunn_tensor *sum = real(SHAPE(1), NULL);
    gpunn_tensor *maxima = typed(GPUNN_F16, SHAPE(rows, 1, 2), NULL);
    gpunn_pool_params pool = GPUNN_POOL_INIT;
    pool.stride[0] = 1022;
    assert_ok(gpunn_scale(context, NULL, real(SHAPE(1), VALUES(3)), &x));
    assert_ok(gpunn_softmax(context, NULL, &x, &x));
    assert_ok(gpunn_add(context, NULL, &last, real(SHAPE(1), VALUES(1)), &last));
    assert_ok(gpunn_sum(context, NULL, &x, NULL, sum));
    assert_ok(gpunn_pool(context, &pool, &x, maxima));
    ck_assert_double_eq(element(sum, 0), rows + 1024);
    ck_assert_double_eq(element(maxima, 2 * rows - 3), 0x1p-10);
    ck_assert_double_eq(element(maxima, 2 * rows - 1), 1 + 0x1p-10);
    assert_ok(gpunn_memory_free(context, x.data));
}
END_TEST

START_TEST(bad_tensors_are_named)
{
    begin();
    gpunn_tensor *x = real(SHAPE(2, 6, 4), NULL), *y = real(SHAPE(2, 6, 4), NULL);
    gpunn_tensor *other = real(SHAPE(2, 5, 4), NULL),
                 *whole = typed(GPUNN_I32, SHAPE(2, 6, 4), NULL);
    gpunn_tensor moved = gpunn_tensor_channels_last(x->data, GPUNN_F32, SHAPE(2, 6, 4));
    REFUSED(gpunn_add(context, NULL, x, other, y),
            "gpunn_add: b has shape [2, 5, 4], which does not broadcast");
    REFUSED(gpunn_add(context, NULL, x, NULL, y), "b is NULL");
    REFUSED(gpunn_sum(context, NULL, x, NULL, other), "the output has shape [2, 5, 4]");
    REFUSED(gpunn_sum(context, NULL, x, NULL, x), "overlaps");
    REFUSED(gpunn_activate(context, NULL, whole, y), "the input is i32, but must be f16");
    REFUSED(gpunn_activate(context, NULL, x, &moved),
            "in place, both need the same type and strides");
    REFUSED(gpunn_softmax(context, NULL, x, other), "but the input calls for [2, 6, 4]");
    REFUSED(gpunn_softmax_cross_entropy(context, NULL, x, y, y, NULL),
            "labels are f32, but must be i32");
    REFUSED(gpunn_softmax_cross_entropy(context, NULL, x, whole, y, NULL), "calls for [2, 6]");
    REFUSED(gpunn_lrn(context, NULL, x, x), "overlaps");
    REFUSED(gpunn_pool(context, NULL, x, y), "the pooling calls for [2, 6, 2]");
    REFUSED(gpunn_pool_grad(context, NULL, NULL, real(SHAPE(2, 6, 2), NULL), y),
            "the input is NULL");
    REFUSED(gpunn_upsample(context, NULL, x, other), "same rank, batch and channels");
    REFUSED(gpunn_batch_norm_grad(context, NULL, x, x, y, NULL, NULL, NULL), "the mean is NULL");

    gpunn_norm_params norm = GPUNN_NORM_INIT;
    norm.scale = real(SHAPE(4), NULL);
    REFUSED(gpunn_batch_norm(context, &norm, x, y),
            "the scale has shape [4], but the input calls for [6]");
    norm.mean = typed(GPUNN_F16, SHAPE(2, 6), NULL);
    REFUSED(gpunn_layer_norm(context, &norm, x, y), "the mean is f16");
}
END_TEST

START_TEST(bad_parameters_are_named)
{
    begin();
    gpunn_tensor *x = real(SHAPE(2, 6, 4), NULL), *y = real(SHAPE(2, 6, 4), NULL);
    gpunn_activation_params f = {sizeof f, GPUNN_GELU, 0, 1};
    REFUSED(gpunn_activate_grad(context, &f, x, x, y), "from_output");
    f.activation = GPUNN_MISH + 1; // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)
    REFUSED(gpunn_activate(context, &f, x, y), "no gpunn_activation");
    f.size = 1;
    REFUSED(gpunn_activate(context, &f, x, y), "GPUNN_ACTIVATION_INIT");
    gpunn_dropout_params dropout = {sizeof dropout, NAN, 0, NULL};
    REFUSED(gpunn_dropout(context, &dropout, x, y), "gpunn_dropout: the probability is nan");
    gpunn_softmax_params softmax = {sizeof softmax, -4, 0, 1};
    REFUSED(gpunn_softmax(context, &softmax, x, y), "the axis is -4");

    gpunn_norm_params norm = GPUNN_NORM_INIT;
    norm.groups = norm.axes = 4;
    REFUSED(gpunn_group_norm(context, &norm, x, y), "does not divide the input's 6 channels");
    REFUSED(gpunn_layer_norm(context, &norm, x, y), "axes is 4");
    norm.statistics = GPUNN_STATISTICS_FIXED;
    REFUSED(gpunn_batch_norm(context, &norm, x, y), "the mean is NULL");
    norm.epsilon = -1;
    REFUSED(gpunn_batch_norm(context, &norm, x, y), "epsilon is -1");
    gpunn_lrn_params lrn = GPUNN_LRN_INIT;
    lrn.before = 5;
    REFUSED(gpunn_lrn(context, &lrn, x, y), "before is 5");

    int64_t shape[3] = {};
    gpunn_pool_params pool = GPUNN_POOL_INIT;
    pool.pad[0] = 2;
    REFUSED(gpunn_pool(context, &pool, x, y), "less than the window");
    pool.window[0] = 9;
    REFUSED(gpunn_pool_output_shape(&pool, 3, x->shape, shape), "the padded input has only 8");
    pool.window[0] = INT64_MAX;
    REFUSED(gpunn_pool_output_shape(&pool, 3, x->shape, shape), "from 1 to 2^60");
    ck_assert_int_eq(shape[0], 0);
}
END_TEST

/* The library is asked for a slightly different problem than the judge expects. */
static gpunn_status call_wrongly(gpunn_context *on, const verify_job *, const gpunn_tensor *tensors)
{
    gpunn_norm_params p = GPUNN_NORM_INIT;
    p.epsilon = 1e-4;
    return gpunn_layer_norm(on, &p, &tensors[ROLE_INPUT], &tensors[ROLE_RESULT]);
}

START_TEST(the_judge_sees_a_small_error)
{
    begin();
    verify_layer_spec spec = verify_layer_default(VERIFY_LAYER_NORM, false);
    spec.tensor[ROLE_INPUT] = spec.tensor[ROLE_RESULT] =
        gpunn_tensor_matrix(NULL, GPUNN_F32, 5, 50);
    verify_job *job = NULL;
    verify_verdict verdict;
    assert_ok(verify_layer_create(context, &spec, &job));
    test_job(context, job, "layer norm");
    job->call = call_wrongly;
    assert_ok(verify_job_run(job, context, &verdict));
    ck_assert(!verdict.passed && strstr(verdict.reason, "should be within"));
    verify_job_destroy(job);
}
END_TEST

void test_register(void)
{
    test_add_devices(pooling_by_hand, 1);
    test_add_devices(resampling_by_hand, 1);
    test_add_devices(nan_and_inf_stay_in_their_windows, 1);
    test_add_devices(activations_at_the_extremes, 16);
    test_add_devices(softmax_with_masks_and_odd_labels, 1);
    test_add_devices(variance_is_stable, 1);
    test_add_devices(dropout_is_fair_and_follows_its_seed, 1);
    test_add_devices(empty_tensors_and_unread_terms, 1);
    test_add_gpu(tensors_past_two_to_the_31, 1);
    test_add(bad_tensors_are_named, 1);
    test_add(bad_parameters_are_named, 1);
    test_add(the_judge_sees_a_small_error, 1);
}
