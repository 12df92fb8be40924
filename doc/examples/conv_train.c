/* Recovers a filter and its bias from an input and an output, by gradient descent. With alpha and
 * beta, each gradient call is also the update.
 *     cc conv_train.c $(pkg-config --cflags --libs gpunn) -lm */
#include <gpunn.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LENGTH = 4096,
    TAPS = 5,
    STEPS = 100
};

static void check(gpunn_status status)
{
    if (status != GPUNN_OK) {
        fprintf(stderr, "%s\n", gpunn_last_error());
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    /* Pinned memory serves the host and the device alike, which suits a small problem. */
    struct {
        float signal[LENGTH], wanted[LENGTH], error[LENGTH], taps[TAPS], offset;
    } *data = NULL;
    gpunn_context *context = NULL;
    check(gpunn_context_create("auto", NULL, &context));
    check(gpunn_memory_allocate_pinned(context, sizeof *data, (void **)&data));

    const float true_taps[TAPS] = {0.1F, -0.2F, 0.3F, 0.5F, 1};
    const float true_offset = 0.25F;
    for (int at = 0; at < LENGTH; at++) {
        data->signal[at] = sinf((float)(at * at % 10007));
        data->wanted[at] = true_offset;
        for (int tap = 0; tap < TAPS; tap++) {
            int from = at + tap - (TAPS - 1);
            data->wanted[at] += from >= 0 ? true_taps[tap] * data->signal[from] : 0;
        }
    }
    for (int tap = 0; tap < TAPS; tap++)
        data->taps[tap] = 0;
    data->offset = 0;

    const int64_t shape[] = {1, 1, LENGTH};
    gpunn_tensor signal = gpunn_tensor_dense(data->signal, GPUNN_F32, 3, shape);
    gpunn_tensor wanted = gpunn_tensor_dense(data->wanted, GPUNN_F32, 3, shape);
    gpunn_tensor error = gpunn_tensor_dense(data->error, GPUNN_F32, 3, shape);
    gpunn_tensor filter = gpunn_tensor_dense(data->taps, GPUNN_F32, 3, (int64_t[]){1, 1, TAPS});
    gpunn_tensor bias = gpunn_tensor_vector(&data->offset, GPUNN_F32, 1);

    gpunn_conv_params causal = GPUNN_CONV_INIT;
    causal.pad[0] = TAPS - 1;
    causal.pad_end[0] = 0;
    gpunn_conv_params predict = causal; /* error = convolution + bias - error */
    predict.bias = &bias;
    predict.beta = -1;
    gpunn_conv_params update = causal; /* weights = weights - rate * gradient */
    update.alpha = -0.5 / LENGTH;
    update.beta = 1;
    for (int step = 0; step < STEPS; step++) {
        check(gpunn_copy(context, 1, &wanted, &error));
        check(gpunn_conv(context, &predict, &signal, &filter, &error));
        check(gpunn_conv_filter_grad(context, &update, &signal, &error, &filter));
        check(gpunn_conv_bias_grad(context, &update, &error, &bias));
    }
    check(gpunn_context_synchronize(context));

    float distance = fabsf(data->offset - true_offset);
    for (int tap = 0; tap < TAPS; tap++)
        distance += fabsf(data->taps[tap] - true_taps[tap]);
    printf("after %d steps on %s, the weights are off by %.1e\n", STEPS,
           gpunn_context_device_name(context), (double)distance);
    check(gpunn_memory_free(context, data));
    gpunn_context_destroy(context);
    return distance < 1e-4F ? EXIT_SUCCESS : EXIT_FAILURE;
}
