/* What every measuring program needs: a clock, and an end at the first failure. */
#ifndef BENCH_REQUIRE_H
#define BENCH_REQUIRE_H

#include <gpunn/status.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Ends the program unless the status, ours or a vendor's, is 0. */
#define REQUIRE(call) bench_require((int)(call), #call)

static inline void bench_require(int status, const char *call)
{
    if (status == 0)
        return;
    fprintf(stderr, "%s failed with status %d. %s\n", call, status, gpunn_last_error());
    exit(EXIT_FAILURE);
}

static inline double bench_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

#endif
