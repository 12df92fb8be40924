/* Gives cuDNN 8 and 9 the three cudnnGetConvolution*Algorithm calls of cuDNN 7, so that old source
 * builds unchanged: add `gpunn-config --cflags cudnn7` to its flags. With cuDNN 7 it adds nothing.
 * It needs only cuDNN, not libgpunn. */
#ifndef GPUNN_CUDNN7_H
#define GPUNN_CUDNN7_H

#ifndef CUDNN_MAJOR
#include <cudnn.h>
#endif

#if CUDNN_MAJOR >= 8

#include <stddef.h>

typedef enum {
    CUDNN_CONVOLUTION_FWD_NO_WORKSPACE = 0,
    CUDNN_CONVOLUTION_FWD_PREFER_FASTEST = 1,
    CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT = 2
} cudnnConvolutionFwdPreference_t;

typedef enum {
    CUDNN_CONVOLUTION_BWD_DATA_NO_WORKSPACE = 0,
    CUDNN_CONVOLUTION_BWD_DATA_PREFER_FASTEST = 1,
    CUDNN_CONVOLUTION_BWD_DATA_SPECIFY_WORKSPACE_LIMIT = 2
} cudnnConvolutionBwdDataPreference_t;

typedef enum {
    CUDNN_CONVOLUTION_BWD_FILTER_NO_WORKSPACE = 0,
    CUDNN_CONVOLUTION_BWD_FILTER_PREFER_FASTEST = 1,
    CUDNN_CONVOLUTION_BWD_FILTER_SPECIFY_WORKSPACE_LIMIT = 2
} cudnnConvolutionBwdFilterPreference_t;

/* Each call takes the first algorithm of cuDNN's ranking whose workspace the preference allows.
 *
 * The ranking can list an algorithm once for each math type, with that math type's workspace. Old
 * callers keep their descriptor's math type and allocate what Get*WorkspaceSize says, so that is
 * the size that is held against the limit. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define GPUNN_CUDNN7_DEFINE(Pass, Short, SHORT, First, Second, Result)                             \
    static __inline__ cudnnStatus_t cudnnGetConvolution##Pass##Algorithm(                          \
        cudnnHandle_t handle, First first, Second second,                                          \
        cudnnConvolutionDescriptor_t convolution, Result result,                                   \
        cudnnConvolution##Short##Preference_t preference, size_t limit,                            \
        cudnnConvolution##Short##Algo_t *algorithm)                                                \
    {                                                                                              \
        cudnnConvolution##Short##AlgoPerf_t ranked[4 * CUDNN_CONVOLUTION_##SHORT##_ALGO_COUNT];    \
        int count = 4 * CUDNN_CONVOLUTION_##SHORT##_ALGO_COUNT;                                    \
        int rank;                                                                                  \
        cudnnStatus_t status;                                                                      \
                                                                                                   \
        if (!algorithm)                                                                            \
            return CUDNN_STATUS_BAD_PARAM;                                                         \
        if (preference == CUDNN_CONVOLUTION_##SHORT##_NO_WORKSPACE)                                \
            limit = 0;                                                                             \
        else if (preference == CUDNN_CONVOLUTION_##SHORT##_PREFER_FASTEST)                         \
            limit = (size_t)-1;                                                                    \
        else if (preference != CUDNN_CONVOLUTION_##SHORT##_SPECIFY_WORKSPACE_LIMIT)                \
            return CUDNN_STATUS_BAD_PARAM;                                                         \
                                                                                                   \
        status = cudnnGetConvolution##Pass##Algorithm_v7(handle, first, second, convolution,       \
                                                         result, count, &count, ranked);           \
        if (status != CUDNN_STATUS_SUCCESS)                                                        \
            return status;                                                                         \
        for (rank = 0; rank < count; rank++) {                                                     \
            size_t bytes = 0;                                                                      \
            if (ranked[rank].status != CUDNN_STATUS_SUCCESS)                                       \
                continue;                                                                          \
            status = cudnnGetConvolution##Pass##WorkspaceSize(handle, first, second, convolution,  \
                                                              result, ranked[rank].algo, &bytes);  \
            if (status == CUDNN_STATUS_SUCCESS && bytes <= limit) {                                \
                *algorithm = ranked[rank].algo;                                                    \
                return CUDNN_STATUS_SUCCESS;                                                       \
            }                                                                                      \
        }                                                                                          \
        return CUDNN_STATUS_NOT_SUPPORTED;                                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
GPUNN_CUDNN7_DEFINE(Forward, Fwd, FWD,
                    cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t)
GPUNN_CUDNN7_DEFINE(BackwardData, BwdData, BWD_DATA,
                    cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t)
GPUNN_CUDNN7_DEFINE(BackwardFilter, BwdFilter, BWD_FILTER,
                    cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t)
/* clang-format on */

#undef GPUNN_CUDNN7_DEFINE

#endif

#endif
