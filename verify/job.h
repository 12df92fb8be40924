/* One call with its operands and its judge: what the tests and gpunn-bench both run. */
#ifndef VERIFY_JOB_H
#define VERIFY_JOB_H

#include "verify/buffer.h"

enum {
    VERIFY_MAX_OPERANDS = 12
};

typedef struct verify_verdict {
    bool passed;
    double error;     /* normwise, against f64 */
    char reason[256]; /* why it did not pass */
} verify_verdict;

/* Each operation's job is allocated with malloc and has this as its first member. */
typedef struct verify_job verify_job;
struct verify_job {
    verify_buffer operand[VERIFY_MAX_OPERANDS]; /* [0] is the output, as it is before the call */
    unsigned also_writes;                       /* bit i: operand i is an output too */
    double operations;                          /* floating-point, for the benchmark's floor */
    bool fast;     /* the precision is `fast`: allow for TF32 and Winograd */
    bool may_vary; /* do not demand the same bits twice */

    /* Makes the call on these device tensors, which have the operands' layouts. */
    gpunn_status (*call)(gpunn_context *context, const verify_job *job,
                         const gpunn_tensor *operands);

    /* Judges what `method` computed. For each output i, result[i] is a host tensor with its
     * layout; for an input it is the operand's host tensor. */
    void (*judge)(const verify_job *job, const gpunn_tensor *result, const char *method,
                  verify_verdict *verdict);
};

/* Uploads the operands, calls and judges. It also demands that the inputs and every byte around
 * the outputs are unchanged, and that a second call gives the same bits. `context` is any context
 * of the job's device. A failed call returns its status; a wrong result returns OK and a verdict.
 */
gpunn_status verify_job_run(const verify_job *job, gpunn_context *context, verify_verdict *verdict);

/* Frees the operands and the job. NULL is allowed. */
void verify_job_destroy(verify_job *job);

#endif
