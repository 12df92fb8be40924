/* The part of DLPack 1 that a reader of capsules needs. */
#ifndef GPUNN_PYTHON_DLPACK_H
#define GPUNN_PYTHON_DLPACK_H

#include <stdint.h>

enum {
    DL_CPU = 1,
    DL_CUDA = 2,
    DL_CUDA_HOST = 3,
    DL_CUDA_MANAGED = 13
};

enum {
    DL_INT = 0,
    DL_UINT = 1,
    DL_FLOAT = 2,
    DL_BFLOAT = 4,
    DL_COMPLEX = 5
};

enum {
    DL_READ_ONLY = 1
};

/* A capsule named "dltensor" starts with this. */
typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* NULL strides: row-major */
    uint64_t byte_offset;
} dl_tensor;

/* A capsule named "dltensor_versioned". */
typedef struct dl_versioned {
    uint32_t major, minor;
    void *owner;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

#endif
