/* A dense layer, y = ReLU(x w + bias), on the GPU if there is one and else on the CPU.
 *     cc gemm.c $(pkg-config --cflags --libs gpunn) -lm */
#include <gpunn.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    M = 2048,
    N = 2048,
    K = 1024
};

static float x[M][K], w[K][N], bias[N], y[M][N];
static gpunn_context *context;

static void check(gpunn_status status)
{
    if (status != GPUNN_OK) {
        fprintf(stderr, "%s\n", gpunn_last_error());
        exit(EXIT_FAILURE);
    }
}

/* A row-major matrix on the context's device, copied from the host. */
static gpunn_tensor upload(const void *host, int rows, int columns)
{
    gpunn_tensor matrix = gpunn_tensor_matrix(NULL, GPUNN_F32, rows, columns);
    check(gpunn_memory_allocate(context, gpunn_tensor_bytes(&matrix), &matrix.data));
    check(gpunn_memory_transfer(context, host, gpunn_tensor_bytes(&matrix), matrix.data));
    return matrix;
}

int main(void)
{
    for (int k = 0; k < K; k++) {
        for (int i = 0; i < M; i++)
            x[i][k] = sinf((float)(i + 3 * k + 1));
        for (int j = 0; j < N; j++)
            w[k][j] = cosf((float)(j * k + 1));
    }
    for (int j = 0; j < N; j++)
        bias[j] = 0.5F;

    check(gpunn_context_create("auto", NULL, &context));
    gpunn_tensor tensors[] = {upload(x, M, K), upload(w, K, N), upload(y, M, N),
                              upload(bias, 1, N)};
    gpunn_gemm_params params = GPUNN_GEMM_INIT;
    params.bias = &tensors[3];
    params.activation = GPUNN_RELU;
    check(gpunn_gemm(context, &params, &tensors[0], &tensors[1], &tensors[2]));
    check(gpunn_memory_transfer(context, tensors[2].data, sizeof y, y));

    double worst = 0;
    for (int i = 0; i < M; i++) {
        double sum = bias[i];
        for (int k = 0; k < K; k++)
            sum += (double)x[i][k] * w[k][i];
        worst = fmax(worst, isnan(y[i][i]) ? INFINITY : fabs(y[i][i] - fmax(sum, 0)));
    }
    printf("%dx%dx%d on %s by the method %s; the diagonal is within %.1e of f64\n", M, N, K,
           gpunn_context_device_name(context), gpunn_context_last_method(context), worst);

    for (int i = 0; i < 4; i++)
        check(gpunn_memory_free(context, tensors[i].data));
    gpunn_context_destroy(context);
    return worst < 1e-3 ? EXIT_SUCCESS : EXIT_FAILURE;
}
