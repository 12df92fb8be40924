/* first gemm|conv|fft: a whole program that gets one f32 result on the GPU. bench/startup times it
 * beside first_vendor.c. */
#include "bench/first.h"
#include "bench/require.h"

#include <gpunn.h>

#include <string.h>

int main(int argc, char **argv)
{
    const char *operation = argc == 2 ? argv[1] : "";
    gpunn_context *context = NULL;
    float *x = NULL;
    REQUIRE(gpunn_context_create("cuda", NULL, &context));
    REQUIRE(gpunn_memory_allocate(context, 2 * sizeof first_data, (void **)&x));
    REQUIRE(gpunn_memory_transfer(context, first_fill(), sizeof first_data, x));
    float *y = x + FIRST_COUNT;
    if (strcmp(operation, "gemm") == 0) {
        gpunn_tensor a = gpunn_tensor_matrix(x, GPUNN_F32, FIRST_SIDE, FIRST_SIDE);
        gpunn_tensor c = gpunn_tensor_matrix(y, GPUNN_F32, FIRST_SIDE, FIRST_SIDE);
        REQUIRE(gpunn_gemm(context, NULL, &a, &a, &c));
    } else if (strcmp(operation, "conv") == 0) {
        static const int64_t image[] = {1, FIRST_CHANNELS, FIRST_IMAGE, FIRST_IMAGE};
        static const int64_t taps[] = {FIRST_CHANNELS, FIRST_CHANNELS, 3, 3};
        gpunn_conv_params params = GPUNN_CONV_INIT;
        params.pad[0] = params.pad[1] = 1;
        gpunn_tensor input = gpunn_tensor_dense(x, GPUNN_F32, 4, image);
        gpunn_tensor filter = gpunn_tensor_dense(x, GPUNN_F32, 4, taps);
        gpunn_tensor output = gpunn_tensor_dense(y, GPUNN_F32, 4, image);
        REQUIRE(gpunn_conv(context, &params, &input, &filter, &output));
    } else {
        REQUIRE(strcmp(operation, "fft"));
        gpunn_tensor input = gpunn_tensor_matrix(x, GPUNN_COMPLEX_F32, FIRST_SIDE / 2, FIRST_SIDE);
        gpunn_tensor output = gpunn_tensor_matrix(y, GPUNN_COMPLEX_F32, FIRST_SIDE / 2, FIRST_SIDE);
        REQUIRE(gpunn_fft(context, NULL, &input, &output));
    }
    float result = 0;
    REQUIRE(gpunn_memory_transfer(context, y, sizeof result, &result));
    first_report(result);
}
