/* Times a job on its device. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include "verify/job.h"

/* Copies of a job's operands that together exceed the L2 cache. Set 0 is the job's own. */
typedef struct bench_sets {
    const verify_job *job;
    gpunn_context *context;
    unsigned char *copies;
    size_t bytes; /* of one set */
    int count;
} bench_sets;

/* Takes the job's operands as they are on the device. */
gpunn_status bench_sets_create(gpunn_context *context, const verify_job *job, bench_sets *sets);
void bench_sets_destroy(bench_sets *sets);

/* The median time of one call on `context`, which is any context of the sets' device. */
gpunn_status bench_time(gpunn_context *context, const bench_sets *sets, double *microseconds);

#endif
