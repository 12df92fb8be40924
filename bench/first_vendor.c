/* The program of first.c on NVIDIA's libraries. It is built once for
 * each, with FIRST_GEMM, FIRST_CONV or neither, so that it loads only the library that it calls. */
#include "bench/first.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

static void require(int status)
{
    if (status != 0) {
        fprintf(stderr, "a call failed with status %d\n", status);
        exit(EXIT_FAILURE);
    }
}

[[maybe_unused]] static const float one = 1, zero = 0;

#if defined FIRST_GEMM
#include <cublas_v2.h>

static void compute(float *x, float *y)
{
    cublasHandle_t handle = NULL;
    require(cublasCreate(&handle));
    require(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, FIRST_SIDE, FIRST_SIDE, FIRST_SIDE, &one,
                        x, FIRST_SIDE, x, FIRST_SIDE, &zero, y, FIRST_SIDE));
}
#elif defined FIRST_CONV
#include <cudnn.h>

static void compute(float *x, float *y)
{
    cudnnHandle_t handle = NULL;
    cudnnTensorDescriptor_t image = NULL;
    cudnnFilterDescriptor_t filter = NULL;
    cudnnConvolutionDescriptor_t conv = NULL;
    cudnnConvolutionFwdAlgoPerf_t choice;
    int found = 0;
    void *workspace = NULL;
    require(cudnnCreate(&handle));
    require(cudnnCreateTensorDescriptor(&image));
    require(cudnnSetTensor4dDescriptor(image, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1,
                                       FIRST_CHANNELS, FIRST_IMAGE, FIRST_IMAGE));
    require(cudnnCreateFilterDescriptor(&filter));
    require(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, FIRST_CHANNELS,
                                       FIRST_CHANNELS, 3, 3));
    require(cudnnCreateConvolutionDescriptor(&conv));
    require(cudnnSetConvolution2dDescriptor(conv, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                            CUDNN_DATA_FLOAT));
    require(cudnnSetConvolutionMathType(conv, CUDNN_FMA_MATH));
    require(cudnnGetConvolutionForwardAlgorithm_v7(handle, image, filter, conv, image, 1, &found,
                                                   &choice));
    require(cudaMalloc(&workspace, choice.memory));
    require(cudnnConvolutionForward(handle, &one, image, x, filter, x, conv, choice.algo, workspace,
                                    choice.memory, &zero, image, y));
}
#else
#include <cufft.h>

static void compute(float *x, float *y)
{
    cufftHandle plan = 0;
    require(cufftPlan1d(&plan, FIRST_SIDE, CUFFT_C2C, FIRST_SIDE / 2));
    require(cufftExecC2C(plan, (cufftComplex *)x, (cufftComplex *)y, CUFFT_FORWARD));
}
#endif

int main(void)
{
    float *x = NULL;
    float result = 0;
    require(cudaMalloc((void **)&x, 2 * sizeof first_data));
    require(cudaMemcpy(x, first_fill(), sizeof first_data, cudaMemcpyHostToDevice));
    compute(x, x + FIRST_COUNT);
    require(cudaMemcpy(&result, x + FIRST_COUNT, sizeof result, cudaMemcpyDeviceToHost));
    first_report(result);
}
