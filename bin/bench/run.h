/* Runs one case: verifies it, then times it and its peer. */
#ifndef BENCH_RUN_H
#define BENCH_RUN_H

#include "bin/bench/suite.h"

typedef struct bench_runner {
    gpunn_context *context, *peer; /* there may be no peer */
    const bench_suite *baseline;
    bool times;
    gpunn_precision precision;
} bench_runner;

typedef enum bench_outcome {
    BENCH_PASSED,
    BENCH_WRONG,
    BENCH_REFUSED,
    BENCH_OUTCOMES
} bench_outcome;

/* Times are in microseconds. A figure that was not taken is NaN. */
typedef struct bench_result {
    bench_outcome outcome;
    char method[64];
    double time, peer, floor, error;
    bench_message note; /* why it did not pass, or has no peer */
} bench_result;

void bench_run(const bench_runner *runner, const bench_case *c, bench_result *result);

#endif
