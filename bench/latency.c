/* The host's time for each of a million calls on a frozen context, which take the cases in turns,
 * and what the process's memory grows by. GPUNN_DEVICE chooses the device.
 *     bench/latency bench/latency.cases */
#include "bench/job.h"

#include <string.h>
#include <sys/resource.h>

enum {
    CALLS = 1000000,
    MOST_QUEUED = 64 /* few enough calls that the host never waits for room on the stream */
};

static float microseconds[CALLS];

static int ascending(const void *first, const void *second)
{
    float a = *(const float *)first;
    float b = *(const float *)second;
    return (a > b) - (a < b);
}

static long resident_kib(void)
{
    struct rusage usage;
    REQUIRE(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_maxrss;
}

static void call_in_turns(gpunn_context *context, verify_job **jobs, size_t count, size_t calls)
{
    for (size_t i = 0; i < calls; i++) {
        microseconds[i] = (float)(1e6 * bench_job_call(context, jobs[i % count]));
        if (i % MOST_QUEUED == 0)
            REQUIRE(gpunn_context_synchronize(context));
    }
}

int main(int argc, char **argv)
{
    static bench_suite suite;
    if (argc != 2) {
        fprintf(stderr, "usage: %s FILE\n", argv[0]);
        return 2;
    }
    if (!bench_suite_read(argv[1], &suite))
        return 2;
    gpunn_context *context = NULL;
    verify_job **jobs = (verify_job **)calloc(suite.count, sizeof *jobs);
    REQUIRE(!jobs);
    REQUIRE(gpunn_context_create("auto", NULL, &context));
    for (size_t i = 0; i < suite.count; i++)
        jobs[i] = bench_job_of(context, &suite.entries[i].c);
    REQUIRE(gpunn_context_set_mode(context, GPUNN_MODE_PLAN_AHEAD));
    call_in_turns(context, jobs, suite.count, suite.count);
    REQUIRE(gpunn_context_set_mode(context, GPUNN_MODE_FROZEN));

    /* The first round touches all the memory that the calls and the figures need. */
    call_in_turns(context, jobs, suite.count, suite.count);
    memset(microseconds, 0, sizeof microseconds);
    long before = resident_kib();
    call_in_turns(context, jobs, suite.count, CALLS);
    long growth = resident_kib() - before;

    qsort(microseconds, CALLS, sizeof *microseconds, ascending);
    printf("%s, %zu cases: median %.2f us, 99%% %.2f, 99.9%% %.2f, most %.0f; memory grew by %ld "
           "KiB\n",
           gpunn_context_device_name(context), suite.count, microseconds[CALLS / 2],
           microseconds[CALLS - CALLS / 100], microseconds[CALLS - CALLS / 1000],
           microseconds[CALLS - 1], growth);
    for (size_t i = 0; i < suite.count; i++)
        verify_job_destroy(jobs[i]);
    free((void *)jobs);
    gpunn_context_destroy(context);
    return EXIT_SUCCESS;
}
