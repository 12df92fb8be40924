/* A stand-in for the little of <cudnn.h> that choice.c uses. STAND_IN_MAJOR gives its version. */
#ifndef TESTS_CUDNN7_CUDNN_H
#define TESTS_CUDNN7_CUDNN_H

#ifndef STAND_IN_MAJOR
#define STAND_IN_MAJOR 9
#endif
#define CUDNN_MAJOR STAND_IN_MAJOR

#include <stddef.h>

typedef struct handle *cudnnHandle_t;
typedef struct tensor *cudnnTensorDescriptor_t;
typedef struct filter *cudnnFilterDescriptor_t;
typedef struct convolution *cudnnConvolutionDescriptor_t;

typedef enum {
    CUDNN_STATUS_SUCCESS,
    CUDNN_STATUS_NOT_INITIALIZED,
    CUDNN_STATUS_BAD_PARAM,
    CUDNN_STATUS_NOT_SUPPORTED
} cudnnStatus_t;

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define STAND_IN(Pass, Short, SHORT, First, Second, Result)                                        \
    typedef enum {                                                                                 \
        CUDNN_CONVOLUTION_##SHORT##_ALGO_0,                                                        \
        CUDNN_CONVOLUTION_##SHORT##_ALGO_1,                                                        \
        CUDNN_CONVOLUTION_##SHORT##_ALGO_2,                                                        \
        CUDNN_CONVOLUTION_##SHORT##_ALGO_3,                                                        \
        CUDNN_CONVOLUTION_##SHORT##_ALGO_4,                                                        \
        CUDNN_CONVOLUTION_##SHORT##_ALGO_5,                                                        \
        CUDNN_CONVOLUTION_##SHORT##_ALGO_COUNT                                                     \
    } cudnnConvolution##Short##Algo_t;                                                             \
    typedef struct {                                                                               \
        cudnnConvolution##Short##Algo_t algo;                                                      \
        cudnnStatus_t status;                                                                      \
        size_t memory;                                                                             \
    } cudnnConvolution##Short##AlgoPerf_t;                                                         \
    cudnnStatus_t cudnnGetConvolution##Pass##Algorithm_v7(                                         \
        cudnnHandle_t, First, Second, cudnnConvolutionDescriptor_t, Result, int, int *,            \
        cudnnConvolution##Short##AlgoPerf_t *);                                                    \
    cudnnStatus_t cudnnGetConvolution##Pass##WorkspaceSize(                                        \
        cudnnHandle_t, First, Second, cudnnConvolutionDescriptor_t, Result,                        \
        cudnnConvolution##Short##Algo_t, size_t *);
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
STAND_IN(Forward, Fwd, FWD,
         cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t)
STAND_IN(BackwardData, BwdData, BWD_DATA,
         cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t)
STAND_IN(BackwardFilter, BwdFilter, BWD_FILTER,
         cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t)
/* clang-format on */

#endif
