/* Every layer against its reference: random small problems, and shapes that reach each way in which
 * a GPU spreads the work. Then the gradients against finite differences. */
#include "tests/harness.h"
#include "tests/layers_cases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CPU_PROBLEMS = 120, /* of each layer */
    GPU_PROBLEMS = 12
};

static void verify(const verify_layer_spec *spec, const char *methods, int number)
{
    char label[64];
    snprintf(label, sizeof label, "layer %d%s, problem %d", spec->layer,
             spec->backward ? "'s gradient" : "", number);
    verify_job *job = NULL;
    assert_ok(verify_layer_create(test_context(NULL), spec, &job));
    test_job(test_context(methods), job, label);
    verify_job_destroy(job);
}

static verify_layer_spec numbered_problem(int layer, int number, bool plain)
{
    return random_layer(layer, number % 2 || plain, plain,
                        1000 * (uint64_t)layer + (uint64_t)number);
}

START_TEST(random_problems_on_the_cpu)
{
    for (int number = 0; number < CPU_PROBLEMS; number++) {
        verify_layer_spec spec = numbered_problem(_i, number, false);
        verify(&spec, NULL, number);
    }
}
END_TEST

START_TEST(random_problem)
{
    verify_layer_spec spec = numbered_problem(_i / GPU_PROBLEMS, _i % GPU_PROBLEMS, false);
    verify(&spec, NULL, _i % GPU_PROBLEMS);
    verify(&spec, "via-host", _i % GPU_PROBLEMS);
}
END_TEST

/* `plan` is a part of what a GPU must say of its choice for the forward pass. */
static const struct {
    verify_layer layer;
    gpunn_type type;
    bool channels_last;
    int64_t shape[3];
    const char *plan;
} shapes[] = {
    {VERIFY_ACTIVATE, GPUNN_F16, false, {1, 1, 70001}, "ragged rows"},
    {VERIFY_ADD, GPUNN_F32, false, {9, 20, 49}, "columns"},
    {VERIFY_ADD, GPUNN_BF16, false, {3, 5, 1001}, "ragged rows"},
    {VERIFY_SUM, GPUNN_F32, false, {1, 2, 100003}, "staged"},
    {VERIFY_SUM, GPUNN_F16, true, {40, 24, 300}, "staged"},
    {VERIFY_SOFTMAX, GPUNN_F16, false, {7, 5003, 1}, "ragged rows"},
    {VERIFY_SOFTMAX, GPUNN_F32, false, {2, 50257, 1}, "ragged rows"},
    {VERIFY_SOFTMAX, GPUNN_F32, false, {1, 300001, 1}, "staged"},
    {VERIFY_SOFTMAX, GPUNN_BF16, false, {3, 21, 400}, "columns"},
    {VERIFY_SOFTMAX, GPUNN_F64, false, {1, 3000, 10}, "staged"},
    {VERIFY_BATCH_NORM, GPUNN_F32, false, {12, 3, 3136}, "rows"},
    {VERIFY_BATCH_NORM, GPUNN_F32, false, {3, 1, 100000}, "staged"},
    {VERIFY_BATCH_NORM, GPUNN_F32, false, {33, 12, 49}, "staged"},
    {VERIFY_BATCH_NORM, GPUNN_F32, true, {16, 20, 400}, "staged"},
    {VERIFY_BATCH_NORM, GPUNN_F16, true, {9, 200, 150}, "staged"},
    {VERIFY_BATCH_NORM, GPUNN_F32, false, {100, 72, 1}, "columns"},
    {VERIFY_LAYER_NORM, GPUNN_F32, false, {1100, 200, 1}, "rows"},
    {VERIFY_LAYER_NORM, GPUNN_BF16, false, {150, 4096, 1}, "rows"},
    {VERIFY_LAYER_NORM, GPUNN_F32, false, {9, 1023, 1}, "ragged rows"},
    {VERIFY_LAYER_NORM, GPUNN_F32, false, {5, 20000, 1}, "rows"},
    {VERIFY_GROUP_NORM, GPUNN_F32, false, {3, 12, 1024}, "rows"},
    {VERIFY_GROUP_NORM, GPUNN_BF16, false, {2, 8, 24000}, "rows"},
    {VERIFY_GROUP_NORM, GPUNN_F32, false, {5, 4, 24}, "rows"},
    {VERIFY_GROUP_NORM, GPUNN_F16, true, {3, 40, 900}, "staged"},
    {VERIFY_GROUP_NORM, GPUNN_F32, true, {2, 32, 900}, "rows"},
};

/* In f32 and f64, the inputs have a mean of 10^4 and a spread of 1. */
static verify_layer_spec shaped_problem(int row, bool backward)
{
    verify_layer layer = shapes[row].layer;
    gpunn_type type = shapes[row].type;
    const int64_t *shape = shapes[row].shape;
    verify_layer_spec spec = verify_layer_default(layer, backward);
    gpunn_tensor *t = spec.tensor;
    t[ROLE_INPUT] = t[ROLE_RESULT] =
        (shapes[row].channels_last ? gpunn_tensor_channels_last : gpunn_tensor_dense)(NULL, type, 3,
                                                                                      shape);
    if (backward)
        t[ROLE_OTHER] = t[ROLE_INPUT];
    if (layer == VERIFY_ADD || layer == VERIFY_SUM)
        t[layer == VERIFY_SUM ? ROLE_RESULT : ROLE_OTHER] =
            gpunn_tensor_matrix(NULL, type, shape[1], 1);
    spec.input_mean = type >= GPUNN_F32 ? 1e4 : 0;
    spec.softmax.axis = 1;
    spec.activation.activation = GPUNN_GELU;
    if (layer < VERIFY_BATCH_NORM)
        return spec;

    spec.norm.axes = 2;
    spec.norm.groups = 4;
    spec.norm.activation = row % 2 ? GPUNN_RELU : GPUNN_IDENTITY;
    t[ROLE_MEAN] = t[ROLE_SCALE] = gpunn_tensor_vector(NULL, GPUNN_F32, shape[1]);
    if (layer == VERIFY_LAYER_NORM) {
        t[ROLE_MEAN].shape[0] = shape[0];
        t[ROLE_SCALE] = gpunn_tensor_dense(NULL, type, 2, shape + 1);
    } else if (layer == VERIFY_GROUP_NORM) {
        t[ROLE_MEAN] = gpunn_tensor_matrix(NULL, GPUNN_F32, shape[0], spec.norm.groups);
    }
    t[ROLE_VARIANCE] = t[ROLE_MEAN];
    t[ROLE_BIAS] = t[ROLE_SCALE];
    if (backward || layer == VERIFY_BATCH_NORM)
        t[ROLE_FIRST] = t[ROLE_SECOND] = t[ROLE_SCALE];
    return spec;
}

START_TEST(large_shape)
{
    verify_layer_spec spec = shaped_problem(_i, false);
    verify(&spec, NULL, _i);
    const char *choice = gpunn_context_last_choice(test_context(NULL));
    if (strcmp(test_device(), "cuda") == 0)
        ck_assert_msg(strstr(choice, shapes[_i].plan), "shape %d: %s", _i, choice);
    if (spec.layer >= VERIFY_ACTIVATE) {
        spec = shaped_problem(_i, true);
        verify(&spec, NULL, _i);
    }
}
END_TEST

/* These go one axis at a time. */
START_TEST(wide_window)
{
    bool resamples = _i >= 4;
    verify_layer_spec spec =
        verify_layer_default(resamples ? VERIFY_UPSAMPLE : VERIFY_POOL, _i >= 2);
    auto layout = _i % 2 ? gpunn_tensor_channels_last : gpunn_tensor_dense;
    gpunn_tensor input = layout(NULL, GPUNN_F32, 5, (int64_t[]){2, 4, 3, 9, 8});
    gpunn_tensor output =
        resamples ? layout(NULL, GPUNN_F32, 5, (int64_t[]){2, 4, 5, 50, 64}) : input;
    spec.upsample.kind = _i % 2;
    spec.pool = (gpunn_pool_params){sizeof spec.pool, _i % 3, {2, 7, 9}, {1, 1, 1}, {1, 3, 4},
                                    {0, 3, 4},        0,      0,         NULL};
    spec.tensor[ROLE_INPUT] = input;
    spec.tensor[ROLE_RESULT] = spec.backward ? input : output;
    if (spec.backward)
        spec.tensor[ROLE_OTHER] = output;
    verify(&spec, NULL, _i);
}
END_TEST

/* A layer in f64, with its forward and backward calls on the same operands. */
typedef struct trial {
    verify_layer_spec forward, backward;
    verify_buffer operand[ROLE_COUNT], output;
} trial;

static double *values_of(const verify_buffer *buffer)
{
    return buffer->host.data;
}

static void download(verify_buffer *buffer)
{
    if (buffer->context)
        assert_ok(gpunn_memory_transfer(buffer->context, buffer->device_base, buffer->bytes,
                                        buffer->host_base));
}

static void run(trial *t, bool backward)
{
    gpunn_tensor tensors[ROLE_COUNT];
    for (int role = 0; role < ROLE_COUNT; role++)
        tensors[role] = t->operand[role].device;
    bool takes_output = t->backward.layer == VERIFY_SOFTMAX || t->backward.activation.from_output;
    if (!backward || takes_output)
        tensors[backward ? ROLE_INPUT : ROLE_RESULT] = t->output.device;
    assert_ok(
        verify_layer_call(test_context(NULL), backward ? &t->backward : &t->forward, tensors));
}

/* The sum of output * output_grad, with one operand moved by `step` in this direction. */
static double loss_at(trial *t, int role, const verify_buffer *direction, double step)
{
    verify_buffer *moved = &t->operand[role];
    size_t bytes = gpunn_tensor_bytes(&moved->host);
    double *values = malloc(bytes);
    ck_assert_ptr_nonnull(values);
    for (size_t i = 0; i < bytes / sizeof *values; i++)
        values[i] = values_of(moved)[i] + step * values_of(direction)[i];
    assert_ok(gpunn_memory_transfer(moved->context, values, bytes, moved->device.data));
    free(values);
    run(t, false);
    download(&t->output);
    assert_ok(verify_buffer_upload(moved));
    double loss = 0;
    for (int64_t i = 0; i < verify_count(&t->output.host); i++)
        loss += values_of(&t->output)[i] * (t->forward.layer == VERIFY_CROSS_ENTROPY
                                                ? t->forward.softmax.alpha
                                                : values_of(&t->operand[ROLE_OTHER])[i]);
    return loss;
}

static void compare_slopes(trial *t, int role, int grad_role, int number)
{
    verify_buffer direction;
    assert_ok(verify_buffer_create(test_context(NULL), &t->operand[role].host, 0, &direction));
    verify_buffer_randomize(&direction, 99);
    download(&t->operand[grad_role]);
    double slope = 0;
    double size = 1;
    for (int64_t i = 0; i < verify_count(&direction.host); i++) {
        slope += values_of(&t->operand[grad_role])[i] * values_of(&direction)[i];
        size += fabs(values_of(&t->operand[grad_role])[i] * values_of(&direction)[i]);
    }
    const double step = 1e-7;
    double difference =
        (loss_at(t, role, &direction, step) - loss_at(t, role, &direction, -step)) / (2 * step);
    ck_assert_msg(fabs(difference - slope) < 1e-6 * size,
                  "layer %d, problem %d, operand %d: the slope is %.10g, and the difference %.10g",
                  t->forward.layer, number, role, slope, difference);
    verify_buffer_destroy(&direction);
}

static void check_gradients(verify_layer layer, int number)
{
    trial t = {.backward = numbered_problem(layer, number, true)};
    for (int role = 0; role < ROLE_COUNT; role++) {
        if (t.backward.tensor[role].type == 0)
            continue;
        verify_buffer *buffer = &t.operand[role];
        assert_ok(verify_buffer_create(test_context(NULL), &t.backward.tensor[role], 0, buffer));
        verify_buffer_randomize(buffer, (uint64_t)role);
        for (int64_t i = 0; i < verify_count(&buffer->host); i++)
            if (role == ROLE_VARIANCE || role == ROLE_INTEGERS)
                verify_set(&buffer->host, i, role == ROLE_VARIANCE ? 1.5 : 0);
        assert_ok(verify_buffer_upload(buffer));
    }
    bool is_loss = layer == VERIFY_CROSS_ENTROPY;
    t.forward = t.backward;
    t.forward.backward = false;
    t.forward.tensor[ROLE_FIRST].type = t.forward.tensor[ROLE_SECOND].type = 0;
    t.forward.tensor[ROLE_RESULT2].type = 0;
    assert_ok(verify_buffer_create(
        test_context(NULL), &t.backward.tensor[is_loss ? ROLE_RESULT : ROLE_OTHER], 0, &t.output));
    run(&t, false);
    run(&t, true);
    static const int grads[][2] = {
        {ROLE_SCALE, ROLE_SECOND}, {ROLE_BIAS, ROLE_FIRST}, {ROLE_RESIDUAL, ROLE_RESULT2}};
    compare_slopes(&t, ROLE_INPUT, is_loss ? ROLE_RESULT2 : ROLE_RESULT, number);
    for (size_t pair = 0; pair < sizeof grads / sizeof *grads; pair++)
        if (t.operand[grads[pair][0]].context)
            compare_slopes(&t, grads[pair][0], grads[pair][1], number);
    for (int role = 0; role < ROLE_COUNT; role++)
        verify_buffer_destroy(&t.operand[role]);
    verify_buffer_destroy(&t.output);
}

START_TEST(gradients_agree_with_differences)
{
    verify_layer layer = _i == 0 ? VERIFY_ACTIVATE : VERIFY_DROPOUT + _i;
    int count = strcmp(test_device(), "cpu") == 0 ? 42 : 2;
    for (int number = 0; number < count; number++)
        check_gradients(layer, number);
}
END_TEST

void test_register(void)
{
    test_add_devices(large_shape, sizeof shapes / sizeof *shapes);
    test_add_devices(wide_window, 6);
    test_add(random_problems_on_the_cpu, LAYER_KINDS);
    test_add_gpu(random_problem, LAYER_KINDS * GPU_PROBLEMS);
    test_add_devices(gradients_agree_with_differences, LAYER_KINDS - VERIFY_DROPOUT);
}
