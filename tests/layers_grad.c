/* Each layer's gradients against finite differences of its forward pass, in f64. */
#include "tests/harness.h"
#include "tests/layers_cases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    trial t = {.backward =
                   random_layer(layer, true, true, 1000 * (uint64_t)layer + (uint64_t)number)};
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
    test_add_devices(gradients_agree_with_differences, LAYER_KINDS - VERIFY_DROPOUT);
}
