/* The job of a case, for the programs that time cases in their own way. */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H

#include "bench/require.h"
#include "bin/bench/suite.h"

/* With its operands on the device. */
static inline verify_job *bench_job_of(gpunn_context *context, const bench_case *c)
{
    double bytes = 0;
    verify_job *job = NULL;
    bench_message why;
    if (c->operation->build(c, context, &bytes, &job, &why) != GPUNN_OK) {
        fprintf(stderr, "%s: %s\n", c->text, why.text);
        exit(EXIT_FAILURE);
    }
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++)
        if (job->operand[i].context)
            REQUIRE(verify_buffer_upload(&job->operand[i]));
    return job;
}

/* The seconds that one call takes on the host. */
static inline double bench_job_call(gpunn_context *context, const verify_job *job)
{
    gpunn_tensor operands[VERIFY_MAX_OPERANDS];
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++)
        operands[i] = job->operand[i].device;
    double start = bench_seconds();
    REQUIRE(job->call(context, job, operands));
    return bench_seconds() - start;
}

#endif
