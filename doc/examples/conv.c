/* Finds the rising edges of an image: a convolution, a bias and a ReLU in one call.
 *     cc conv.c $(pkg-config --cflags --libs gpunn) -lm */
#include <gpunn.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 64,
    TOP = 20,
    LEFT = 30
};

static void check(gpunn_status status)
{
    if (status != GPUNN_OK) {
        fprintf(stderr, "%s\n", gpunn_last_error());
        exit(EXIT_FAILURE);
    }
}

static void *upload(gpunn_context *context, const void *data, size_t bytes)
{
    void *memory = NULL;
    check(gpunn_memory_allocate(context, bytes, &memory));
    check(gpunn_memory_transfer(context, data, bytes, memory));
    return memory;
}

int main(void)
{
    /* A bright lower right corner, and Sobel's filters for steps to the right and downward. */
    static float image[SIDE][SIDE];
    static float edges[SIDE - 2][SIDE - 2][2];
    const float sobel[2][9] = {{-1, 0, 1, -2, 0, 2, -1, 0, 1}, {-1, -2, -1, 0, 0, 0, 1, 2, 1}};
    const float thresholds[2] = {-3, -3};
    for (int row = TOP; row < SIDE; row++)
        for (int column = LEFT; column < SIDE; column++)
            image[row][column] = 1;

    gpunn_context *context = NULL;
    check(gpunn_context_create("auto", NULL, &context));
    gpunn_tensor input = gpunn_tensor_dense(upload(context, image, sizeof image), GPUNN_F32, 4,
                                            (int64_t[]){1, 1, SIDE, SIDE});
    gpunn_tensor filter = gpunn_tensor_dense(upload(context, sobel, sizeof sobel), GPUNN_F32, 4,
                                             (int64_t[]){2, 1, 3, 3});
    gpunn_tensor bias =
        gpunn_tensor_vector(upload(context, thresholds, sizeof thresholds), GPUNN_F32, 2);
    gpunn_conv_params params = GPUNN_CONV_INIT;
    params.bias = &bias;
    params.activation = GPUNN_RELU;

    /* Each tensor has its own layout: this one keeps a pixel's two channels together. */
    int64_t shape[4];
    check(gpunn_conv_output_shape(&params, 4, input.shape, filter.shape, shape));
    gpunn_tensor output = gpunn_tensor_channels_last(NULL, GPUNN_F32, 4, shape);
    check(gpunn_memory_allocate(context, gpunn_tensor_bytes(&output), &output.data));
    check(gpunn_conv(context, &params, &input, &filter, &output));
    check(gpunn_memory_transfer(context, output.data, sizeof edges, edges));

    /* Only a window that lies wholly across an edge passes the threshold. */
    int wrong = 0;
    for (int row = 0; row < SIDE - 2; row++) {
        for (int column = 0; column < SIDE - 2; column++) {
            int left = row >= TOP && (column == LEFT - 2 || column == LEFT - 1);
            int top = column >= LEFT && (row == TOP - 2 || row == TOP - 1);
            wrong += !(fabsf(edges[row][column][0] - (float)left) < 0.01F);
            wrong += !(fabsf(edges[row][column][1] - (float)top) < 0.01F);
        }
    }
    printf("edges by %s on %s: %d wrong pixels\n", gpunn_context_last_method(context),
           gpunn_context_device_name(context), wrong);

    void *memory[] = {input.data, filter.data, bias.data, output.data};
    for (int index = 0; index < 4; index++)
        check(gpunn_memory_free(context, memory[index]));
    gpunn_context_destroy(context);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
