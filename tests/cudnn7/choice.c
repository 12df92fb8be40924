/* Checks which algorithm the cudnn7 header picks from a scripted ranking. It is both C and C++. */
/* lint-flags: -Itests/cudnn7 */
#include <cudnn7/gpunn_cudnn7.h>

#include <stdio.h>
#include <string.h>

/* The ranking, fastest first; an algorithm's number is its rank. Every entry claims to need no
 * memory, as an entry for another math type may. */
static const struct {
    cudnnStatus_t ranked, sized;
    size_t bytes;
} script[] = {
    {CUDNN_STATUS_NOT_SUPPORTED, CUDNN_STATUS_SUCCESS, 0},
    {CUDNN_STATUS_SUCCESS, CUDNN_STATUS_NOT_SUPPORTED, 0},
    {CUDNN_STATUS_SUCCESS, CUDNN_STATUS_SUCCESS, 4000},
    {CUDNN_STATUS_SUCCESS, CUDNN_STATUS_SUCCESS, 100},
    {CUDNN_STATUS_SUCCESS, CUDNN_STATUS_SUCCESS, 0},
};

/* The preferences are cuDNN 7's numbers: no workspace, fastest, within the limit. */
static const struct {
    int offered, preference;
    size_t limit;
    cudnnStatus_t status;
    int algorithm;
} cases[] = {
    {5, 0, 9999, CUDNN_STATUS_SUCCESS, 4},       {5, 1, 0, CUDNN_STATUS_SUCCESS, 2},
    {5, 2, 4000, CUDNN_STATUS_SUCCESS, 2},       {5, 2, 3999, CUDNN_STATUS_SUCCESS, 3},
    {5, 2, 0, CUDNN_STATUS_SUCCESS, 4},          {4, 0, 0, CUDNN_STATUS_NOT_SUPPORTED, 0},
    {-1, 1, 0, CUDNN_STATUS_NOT_INITIALIZED, 0}, {5, 3, 0, CUDNN_STATUS_BAD_PARAM, 0},
};

static int offered; /* how much of the script the ranking holds; it fails when this is negative */
static char descriptors[5];

#define ARGUMENTS(First, Second, Result)                                                           \
    (cudnnHandle_t) & descriptors[0], (First) & descriptors[1], (Second) & descriptors[2],         \
        (cudnnConvolutionDescriptor_t) & descriptors[3], (Result) & descriptors[4]

static int in_order(void *handle, void *first, void *second, void *convolution, void *result)
{
    return handle == &descriptors[0] && first == &descriptors[1] && second == &descriptors[2] &&
           convolution == &descriptors[3] && result == &descriptors[4];
}

static int wrong(const char *pass, size_t index, cudnnStatus_t status, int algorithm)
{
    if (status == cases[index].status && algorithm == cases[index].algorithm)
        return 0;
    printf("%s, case %zu: status %d and algorithm %d\n", pass, index, (int)status, algorithm);
    return 1;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define SCRIPT(Pass, Short, First, Second, Result)                                                 \
    cudnnStatus_t cudnnGetConvolution##Pass##Algorithm_v7(                                         \
        cudnnHandle_t handle, First first, Second second,                                          \
        cudnnConvolutionDescriptor_t convolution, Result result, int room, int *count,             \
        cudnnConvolution##Short##AlgoPerf_t *ranked)                                               \
    {                                                                                              \
        if (offered < 0 || room < offered ||                                                       \
            !in_order(handle, first, second, convolution, result))                                 \
            return CUDNN_STATUS_NOT_INITIALIZED;                                                   \
        memset(ranked, 0, room * sizeof *ranked);                                                  \
        for (*count = 0; *count < offered; ++*count) {                                             \
            ranked[*count].algo = (cudnnConvolution##Short##Algo_t)(*count);                       \
            ranked[*count].status = script[*count].ranked;                                         \
        }                                                                                          \
        return CUDNN_STATUS_SUCCESS;                                                               \
    }                                                                                              \
                                                                                                   \
    cudnnStatus_t cudnnGetConvolution##Pass##WorkspaceSize(                                        \
        cudnnHandle_t handle, First first, Second second,                                          \
        cudnnConvolutionDescriptor_t convolution, Result result,                                   \
        cudnnConvolution##Short##Algo_t algorithm, size_t *bytes)                                  \
    {                                                                                              \
        *bytes = script[algorithm].bytes;                                                          \
        return in_order(handle, first, second, convolution, result) ? script[algorithm].sized      \
                                                                    : CUDNN_STATUS_BAD_PARAM;      \
    }                                                                                              \
                                                                                                   \
    static int failures_of_##Pass(size_t index)                                                    \
    {                                                                                              \
        cudnnConvolution##Short##Preference_t preference =                                         \
            (cudnnConvolution##Short##Preference_t)cases[index].preference;                        \
        cudnnConvolution##Short##Algo_t algorithm = (cudnnConvolution##Short##Algo_t)0;            \
        cudnnStatus_t status = cudnnGetConvolution##Pass##Algorithm(                               \
            ARGUMENTS(First, Second, Result), preference, cases[index].limit, &algorithm);         \
        return wrong(#Pass, index, status, (int)algorithm) +                                       \
               (cudnnGetConvolution##Pass##Algorithm(ARGUMENTS(First, Second, Result), preference, \
                                                     0, NULL) != CUDNN_STATUS_BAD_PARAM);          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange): one case has no such preference */
/* clang-format off */
SCRIPT(Forward, Fwd, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t)
SCRIPT(BackwardData, BwdData,
       cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t)
SCRIPT(BackwardFilter, BwdFilter,
       cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t)
/* clang-format on */
/* NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange) */

int main(void)
{
    int failures = 0;
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        offered = cases[index].offered;
        failures += failures_of_Forward(index) + failures_of_BackwardData(index) +
                    failures_of_BackwardFilter(index);
    }
    return failures != 0;
}
