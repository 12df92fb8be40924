/* Tensors: plain descriptions of memory that the caller owns. */
#ifndef GPUNN_TENSOR_H
#define GPUNN_TENSOR_H

#include <gpunn/status.h>

#include <stddef.h>
#include <stdint.h>

#define GPUNN_MAX_RANK 8

/* Complex types are named after their parts, which are stored real first. */
typedef enum gpunn_type {
    GPUNN_F16 = 1,
    GPUNN_BF16 = 2,
    GPUNN_F32 = 3,
    GPUNN_F64 = 4,
    GPUNN_COMPLEX_F32 = 5,
    GPUNN_COMPLEX_F64 = 6,
    GPUNN_I8 = 7, /* the integer types are for gpunn_copy */
    GPUNN_U8 = 8,
    GPUNN_I16 = 9,
    GPUNN_U16 = 10,
    GPUNN_I32 = 11 /* also labels, pivots and statuses */
} gpunn_type;

/* A function of one element, alone or fused into another call. Each passes NaN on. */
typedef enum gpunn_activation {
    GPUNN_IDENTITY = 0,
    GPUNN_RELU = 1,
    GPUNN_GELU = 2, /* the erf form */
    GPUNN_SILU = 3,
    GPUNN_LEAKY_RELU = 4, /* slope * x below 0 */
    GPUNN_SIGMOID = 5,
    GPUNN_TANH = 6,
    GPUNN_MISH = 7 /* x tanh(log(1 + exp(x))) */
} gpunn_activation;

/* Element (i, j, ...) lies at data + i * strides[0] + j * strides[1] + ..., counted in elements.
 * Strides may be negative. An input's stride may be 0, which repeats one element along the axis. */
typedef struct gpunn_tensor {
    void *data;
    gpunn_type type;
    int rank;
    int64_t shape[GPUNN_MAX_RANK];
    int64_t strides[GPUNN_MAX_RANK];
} gpunn_tensor;

/* The bytes in one element, or 0 for a value that is no type. */
GPUNN_API size_t gpunn_type_size(gpunn_type type);

/* "f16", "bf16", "f32", "f64", "complex-f32", "complex-f64", "i8", ...; NULL for no type. */
GPUNN_API const char *gpunn_type_name(gpunn_type type);

/* Tells GCC that a constructor does not read the memory, which may be uninitialised. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 11
#define GPUNN_DESCRIBES __attribute__((access(none, 1)))
#else
#define GPUNN_DESCRIBES
#endif

/* The functions below only fill in the struct. Given bad arguments they return a tensor of
 * rank -1, which every operation refuses. */

/* A dense tensor whose last axis varies fastest: row-major, or NCHW. */
GPUNN_API gpunn_tensor gpunn_tensor_dense(const void *data, gpunn_type type, int rank,
                                          const int64_t *shape) GPUNN_DESCRIBES;

/* A dense tensor whose axis 1 varies fastest (NHWC). The shape is still given as N, C, H, W. */
GPUNN_API gpunn_tensor gpunn_tensor_channels_last(const void *data, gpunn_type type, int rank,
                                                  const int64_t *shape) GPUNN_DESCRIBES;

GPUNN_API gpunn_tensor gpunn_tensor_vector(const void *data, gpunn_type type,
                                           int64_t length) GPUNN_DESCRIBES;

/* A row-major matrix. Transpose a columns x rows one to describe column-major storage. */
GPUNN_API gpunn_tensor gpunn_tensor_matrix(const void *data, gpunn_type type, int64_t rows,
                                           int64_t columns) GPUNN_DESCRIBES;

/* The same memory with two axes exchanged. A negative axis counts from the end. */
GPUNN_API gpunn_tensor gpunn_tensor_transpose(gpunn_tensor tensor, int axis, int other_axis);

/* The `count` indices start, start + step, ... of one axis. The step may be negative. */
GPUNN_API gpunn_tensor gpunn_tensor_slice(gpunn_tensor tensor, int axis, int64_t start,
                                          int64_t count, int64_t step);

/* The bytes from the tensor's lowest element to the end of its highest: what to allocate.
 * 0 for an empty tensor, and SIZE_MAX for an invalid one. */
GPUNN_API size_t gpunn_tensor_bytes(const gpunn_tensor *tensor);

#endif
