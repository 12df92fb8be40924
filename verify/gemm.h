/* Builds and judges matrix products. */
#ifndef VERIFY_GEMM_H
#define VERIFY_GEMM_H

#include "verify/job.h"

/* The job's operands. */
enum {
    VERIFY_GEMM_C,
    VERIFY_GEMM_A,
    VERIFY_GEMM_B,
    VERIFY_GEMM_BIAS
};

typedef struct verify_gemm_spec {
    gpunn_tensor a, b, c, bias; /* layouts without data; a bias of type 0 is absent */
    gpunn_gemm_params params;   /* its bias is ignored */
    int offset;                 /* misaligns every operand by this many elements */
    double normwise;            /* as in verify_tally */
    bool exhaustive;            /* compare every output with its reference, whatever that costs */
    bool exact;                 /* each output must equal that of a plain f32 loop */
} verify_gemm_spec;

/* Dense row-major operands, with a leading batch axis unless `batch` is 1. */
verify_gemm_spec verify_gemm_dense(gpunn_type type, int64_t batch, int64_t m, int64_t n, int64_t k,
                                   bool transpose_a, bool transpose_b);

/* A job with standard normal inputs, which the caller may overwrite on the host. */
gpunn_status verify_gemm_create(gpunn_context *context, const verify_gemm_spec *spec,
                                verify_job **job);

#endif
