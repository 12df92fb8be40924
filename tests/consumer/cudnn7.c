/* A program written for cuDNN 7: runs the three passes of a convolution of ones with each of the
 * old preferences. It is both C and C++, and exits 77 where there is no GPU. */
/* lint-flags: -include cudnn7/gpunn_cudnn7.h */
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            printf("line %d: %s is false\n", __LINE__, #condition);                                \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
#define MUST(call) REQUIRE((call) == 0)

enum {
    BATCH = 4,
    CHANNELS = 32,
    SIDE = 16,
    OUT_SIDE = SIDE - 2,
    COUNT = BATCH * CHANNELS * SIDE * SIDE,
    LIMIT = 1 << 16
};

static const float one = 1, zero = 0;
static cudnnHandle_t handle;
static cudnnTensorDescriptor_t x, y;
static cudnnFilterDescriptor_t w;
static cudnnConvolutionDescriptor_t convolution;
static void *ones, *result, *workspace;

static void reserve(const char *pass, int preference, int algorithm, size_t bytes)
{
    const size_t limits[] = {0, (size_t)-1, LIMIT};
    printf("%s, preference %d: algorithm %d, %zu bytes\n", pass, preference, algorithm, bytes);
    REQUIRE(bytes <= limits[preference]);
    MUST(cudaFree(workspace));
    MUST(cudaMalloc(&workspace, bytes + 1));
    MUST(cudaMemset(result, 0, COUNT * sizeof(float)));
}

/* The first element of the result is a sum of `terms` ones. */
static void expect(float terms)
{
    float first = 0;
    MUST(cudaMemcpy(&first, result, sizeof first, cudaMemcpyDeviceToHost));
    REQUIRE(first > terms * 0.99f && first < terms * 1.01f);
}

static void forward(cudnnConvolutionFwdPreference_t preference)
{
    cudnnConvolutionFwdAlgo_t algorithm;
    size_t bytes;
    MUST(cudnnGetConvolutionForwardAlgorithm(handle, x, w, convolution, y, preference, LIMIT,
                                             &algorithm));
    MUST(cudnnGetConvolutionForwardWorkspaceSize(handle, x, w, convolution, y, algorithm, &bytes));
    reserve("forward", preference, algorithm, bytes);
    MUST(cudnnConvolutionForward(handle, &one, x, ones, w, ones, convolution, algorithm, workspace,
                                 bytes, &zero, y, result));
    expect(CHANNELS * 9);
}

static void backward_data(cudnnConvolutionBwdDataPreference_t preference)
{
    cudnnConvolutionBwdDataAlgo_t algorithm;
    size_t bytes;
    MUST(cudnnGetConvolutionBackwardDataAlgorithm(handle, w, y, convolution, x, preference, LIMIT,
                                                  &algorithm));
    MUST(cudnnGetConvolutionBackwardDataWorkspaceSize(handle, w, y, convolution, x, algorithm,
                                                      &bytes));
    reserve("backward data", preference, algorithm, bytes);
    MUST(cudnnConvolutionBackwardData(handle, &one, w, ones, y, ones, convolution, algorithm,
                                      workspace, bytes, &zero, x, result));
    expect(CHANNELS);
}

static void backward_filter(cudnnConvolutionBwdFilterPreference_t preference)
{
    cudnnConvolutionBwdFilterAlgo_t algorithm;
    size_t bytes;
    MUST(cudnnGetConvolutionBackwardFilterAlgorithm(handle, x, y, convolution, w, preference, LIMIT,
                                                    &algorithm));
    MUST(cudnnGetConvolutionBackwardFilterWorkspaceSize(handle, x, y, convolution, w, algorithm,
                                                        &bytes));
    reserve("backward filter", preference, algorithm, bytes);
    MUST(cudnnConvolutionBackwardFilter(handle, &one, x, ones, y, ones, convolution, algorithm,
                                        workspace, bytes, &zero, w, result));
    expect(BATCH * OUT_SIDE * OUT_SIDE);
}

int main(void)
{
    static float host[COUNT];
    int cards = 0;
    if (cudaGetDeviceCount(&cards) != cudaSuccess || cards == 0) {
        puts("no GPU");
        return 77;
    }
    for (int i = 0; i < COUNT; i++)
        host[i] = 1;
    MUST(cudaMalloc(&ones, sizeof host));
    MUST(cudaMalloc(&result, sizeof host));
    MUST(cudaMemcpy(ones, host, sizeof host, cudaMemcpyHostToDevice));

    MUST(cudnnCreate(&handle));
    MUST(cudnnCreateTensorDescriptor(&x));
    MUST(cudnnCreateTensorDescriptor(&y));
    MUST(cudnnCreateFilterDescriptor(&w));
    MUST(cudnnCreateConvolutionDescriptor(&convolution));
    MUST(cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, BATCH, CHANNELS, SIDE,
                                    SIDE));
    MUST(cudnnSetTensor4dDescriptor(y, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, BATCH, CHANNELS,
                                    OUT_SIDE, OUT_SIDE));
    MUST(cudnnSetFilter4dDescriptor(w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, CHANNELS, CHANNELS, 3,
                                    3));
    MUST(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                         CUDNN_DATA_FLOAT));

    forward(CUDNN_CONVOLUTION_FWD_NO_WORKSPACE);
    forward(CUDNN_CONVOLUTION_FWD_PREFER_FASTEST);
    forward(CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT);
    backward_data(CUDNN_CONVOLUTION_BWD_DATA_NO_WORKSPACE);
    backward_data(CUDNN_CONVOLUTION_BWD_DATA_PREFER_FASTEST);
    backward_data(CUDNN_CONVOLUTION_BWD_DATA_SPECIFY_WORKSPACE_LIMIT);
    backward_filter(CUDNN_CONVOLUTION_BWD_FILTER_NO_WORKSPACE);
    backward_filter(CUDNN_CONVOLUTION_BWD_FILTER_PREFER_FASTEST);
    backward_filter(CUDNN_CONVOLUTION_BWD_FILTER_SPECIFY_WORKSPACE_LIMIT);
    return 0;
}
