/* Solves a batch of 3 x 3 systems, one of which is singular.
 *     cc solve.c $(pkg-config --cflags --libs gpunn) -lm */
#include <gpunn.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BATCH = 1000,
    SINGULAR = 7
};

static gpunn_context *context;

static void check(gpunn_status status)
{
    if (status != GPUNN_OK) {
        fprintf(stderr, "%s\n", gpunn_last_error());
        exit(EXIT_FAILURE);
    }
}

/* A copy of a host array on the device. */
static gpunn_tensor upload(const void *host, gpunn_type type, int rank, const int64_t *shape)
{
    gpunn_tensor tensor = gpunn_tensor_dense(NULL, type, rank, shape);
    check(gpunn_memory_allocate(context, gpunn_tensor_bytes(&tensor), &tensor.data));
    check(gpunn_memory_transfer(context, host, gpunn_tensor_bytes(&tensor), tensor.data));
    return tensor;
}

int main(void)
{
    /* Each solution is (1, 2, 3). */
    static float matrices[BATCH][3][3];
    static float vectors[BATCH][3];
    static int32_t outcomes[BATCH];
    for (int i = 0; i < BATCH; i++) {
        for (int row = 0; row < 3 && i != SINGULAR; row++) {
            for (int column = 0; column < 3; column++) {
                matrices[i][row][column] = (float)(row == column ? 9 + i : row - column);
                vectors[i][row] += matrices[i][row][column] * (float)(column + 1);
            }
        }
    }

    check(gpunn_context_create("auto", NULL, &context));
    gpunn_tensor a = upload(matrices, GPUNN_F32, 3, (int64_t[]){BATCH, 3, 3});
    gpunn_tensor b = upload(vectors, GPUNN_F32, 3, (int64_t[]){BATCH, 3, 1});
    gpunn_tensor statuses = upload(outcomes, GPUNN_I32, 1, (int64_t[]){BATCH});
    check(gpunn_solve(context, NULL, &a, &b, &b, &statuses)); /* x replaces b */
    check(gpunn_memory_transfer(context, b.data, sizeof vectors, vectors));
    check(gpunn_memory_transfer(context, statuses.data, sizeof outcomes, outcomes));

    int solved = 0;
    for (int i = 0; i < BATCH; i++) {
        if (outcomes[i] == GPUNN_MATRIX_SINGULAR)
            printf("matrix %d is singular, and its solution is %g\n", i, vectors[i][0]);
        solved += outcomes[i] == GPUNN_MATRIX_OK && fabsf(vectors[i][2] - 3) < 1e-5F;
    }
    printf("%s on %s solved %d systems\n", gpunn_context_last_method(context),
           gpunn_context_device(context), solved);

    check(gpunn_memory_free(context, a.data));
    check(gpunn_memory_free(context, b.data));
    check(gpunn_memory_free(context, statuses.data));
    gpunn_context_destroy(context);
    return solved == BATCH - 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
