/* Our side of the comparisons that both devices make. */
#ifndef BENCH_PROBLEMS_H
#define BENCH_PROBLEMS_H

#include "bench/overhead.h"
#include "verify/fft.h"

/* A direct call's state has one of these as its first member. */

typedef struct overhead_product {
    char label[64];
    gpunn_tensor a, b, c;
} overhead_product;

/* Batched rows, not normalised, as the outside libraries leave them. */
typedef struct overhead_transform {
    char label[64];
    verify_fft_kind kind;
    gpunn_fft_params params;
    gpunn_tensor input, output;
    int64_t lengths[2], batch;
    bool wide;
} overhead_transform;

typedef struct overhead_transform_case {
    verify_fft_kind kind;
    gpunn_type type;
    int64_t batch, rows, columns; /* one row makes it 1-D */
} overhead_transform_case;

overhead_product overhead_product_make(gpunn_context *context, gpunn_type type, int64_t side);
void overhead_product_call(gpunn_context *context, void *user);

overhead_transform overhead_transform_make(gpunn_context *context,
                                           const overhead_transform_case *c);
void overhead_transform_call(gpunn_context *context, void *user);

#endif
