/* Holds the outputs of a GEMM or a convolution to the promise in doc/accuracy.md. */
#ifndef VERIFY_TALLY_H
#define VERIFY_TALLY_H

#include "verify/job.h"

/* One output's sum of products, kept both exactly and as plain f32 would. Starts as {0}. */
typedef struct verify_sum {
    double complex exact;
    float complex plain;
    double magnitude; /* the sum of |a b| */
    int64_t length;
} verify_sum;

/* What follows the sum: activation(alpha * sum + beta * before + added) + last. */
typedef struct verify_epilogue {
    double complex alpha, beta;
    double complex before;   /* ignored when beta is 0 */
    double complex added[2]; /* bias and residual */
    gpunn_activation activation;
    double slope;
    double last; /* a residual that is added after the activation */
} verify_epilogue;

/* Set the first four fields and leave the rest 0. */
typedef struct verify_tally {
    gpunn_type type;  /* of the output */
    bool half_inputs; /* 16-bit inputs, whose f32 sums tensor cores truncate */
    bool tf32;        /* f32 inputs may be cut to 11 bits */
    double normwise;  /* the least normwise limit for f32: 0 means 4e-7, and Inf no limit */
    int64_t count;
    long double squared_error, squared_plain_error, squared_norm;
    long double squared_typical; /* of outputs as large as random signs would make them */
    char violation[200];
} verify_tally;

void verify_sum_add(verify_sum *sum, double a, double b);
void verify_sum_add_complex(verify_sum *sum, double complex a, double complex b);

double verify_activate(double value, gpunn_activation activation, double slope);

/* Adds the output at row-major `position`, checking its own error bound and its Inf or NaN. */
void verify_tally_add(verify_tally *tally, int64_t position, const verify_sum *sum,
                      const verify_epilogue *epilogue, double complex result);

/* Applies the normwise limit of the type and of the method's kind. */
void verify_tally_finish(const verify_tally *tally, const char *method, verify_verdict *verdict);

/* Calls `visit` with the row-major position of every output if that costs few enough products at
 * `length` each, and otherwise with the first, the last and a seeded sample. It returns whether
 * that was all of them; if not, the caller covers the rest with an identity. A negative length asks
 * for all. */
bool verify_visit_outputs(int64_t outputs, int64_t length,
                          void (*visit)(void *user, int64_t position), void *user);

#endif
