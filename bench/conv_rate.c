/* The rate of each case on the CPU, as a share of the BLAS's on a large square product. The two
 * take turns and the best times count, so that other work on the machine matters less.
 *     bench/conv-rate FILE */
#include "bench/job.h"

#include <math.h>

enum {
    TURNS = 5
};

static const char square_case[] = "gemm m=1024 n=1024 k=1024";

/* In GFLOP/s. */
static double rate_of(gpunn_context *context, const verify_job *job)
{
    return 1e-9 * job->operations / bench_job_call(context, job);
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

    verify_job *square = bench_job_of(context, &suite.entries[0].c);
    double peak = 0;
    double logarithms = 0;
    double least = INFINITY;
    printf("%8s %8s  case\n", "GFLOP/s", "BLAS");
    for (size_t i = 1; i < suite.count; i++) {
        verify_job *job = bench_job_of(context, &suite.entries[i].c);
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
