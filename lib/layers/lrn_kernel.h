/* The parameters of lrn_kernel.cu. */
#ifndef GN_LAYERS_LRN_KERNEL_H
#define GN_LAYERS_LRN_KERNEL_H

#include "kernel/divider.h"

enum {
    LRN_THREADS = 128,
    LRN_OPERANDS = 3, /* the result, the input and output_grad */
    LRN_AXES = 5
};

typedef struct lrn_parameters {
    void *data[LRN_OPERANDS];
    double alpha, beta, k;
    int64_t threads, channels;
    gn_long_divider steps[LRN_AXES]; /* fastest first; the channels go in runs */
    int64_t stride[LRN_AXES][LRN_OPERANDS];
} lrn_parameters;

#endif
