/* The rate of each case on the CPU, as a share of the BLAS's on a large square product. The two
 * take turns and the best times count, so that other work on the machine matters less.
 *     bench/conv-rate FILE */
#include "bin/bench/suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    TURNS = 5
};

static const char square_case[] = "gemm m=1024 n=1024 k=1024";

static verify_job *job_of(gpunn_context *context, const bench_case *c)
{
    double bytes = 0;
    verify_job *job = NULL;
    bench_message why;
    if (c->operation->build(c, context, &bytes, &job, &why) != GPUNN_OK) {
        fprintf(stderr, "%s: %s\n", c->text, why.text);
        exit(EXIT_FAILURE);
    }
    return job;
}

/* In GFLOP/s. */
static double rate_of(gpunn_context *context, const verify_job *job)
{
    gpunn_tensor operands[VERIFY_MAX_OPERANDS];
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++)
        operands[i] = job->operand[i].host;
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (job->call(context, job, operands) != GPUNN_OK) {
        fprintf(stderr, "%s\n", gpunn_last_error());
        exit(EXIT_FAILURE);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    return job->operations /
           (1e9 * (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec));
}

int main(int argc, char **argv)
{
    static bench_suite suite;
    gpunn_context *context = NULL;
    if (argc != 2) {
        fprintf(stderr, "usage: %s FILE\n", argv[0]);
        return 2;
    }
    if (!bench_suite_add("", 0, square_case, &suite) || !bench_suite_read(argv[1], &suite) ||
        gpunn_context_create("cpu", NULL, &context) != GPUNN_OK)
        return 2;

    verify_job *square = job_of(context, &suite.entries[0].c);
    double peak = 0;
    double logarithms = 0;
    double least = INFINITY;
    printf("%8s %8s  case\n", "GFLOP/s", "BLAS");
    for (size_t i = 1; i < suite.count; i++) {
        verify_job *job = job_of(context, &suite.entries[i].c);
        double best = 0;
        for (int turn = 0; turn < TURNS; turn++) {
            best = fmax(best, rate_of(context, job));
            peak = fmax(peak, rate_of(context, square));
        }
        printf("%8.1f %8.1f  %s\n", best, peak, suite.entries[i].c.text);
        logarithms += log(best);
        least = fmin(least, best);
        verify_job_destroy(job);
    }
    printf("of the BLAS's best rate: mean %.0f%%, worst %.0f%%\n",
           100 * exp(logarithms / (double)(suite.count - 1)) / peak, 100 * least / peak);
    verify_job_destroy(square);
    gpunn_context_destroy(context);
    return EXIT_SUCCESS;
}
