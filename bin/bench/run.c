/* Runs one case: verifies it, then times it and its peer. */
#include "bin/bench/run.h"

#include "bin/bench/timing.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* An H100's limits, in each microsecond. */
static const double launch_time = 2, bandwidth = 3.0e6;
static const double half_rate = 750e6, split_rate = 250e6, plain_rate = 60e6;

static double floor_time(const bench_runner *runner, const bench_case *c, double bytes,
                         double operations)
{
    int64_t type = c->value[KEY_TYPE].item[0];
    double rate = plain_rate;
    if (type == GPUNN_F16 || type == GPUNN_BF16)
        rate = half_rate;
    else if (type == GPUNN_F32 && runner->precision != GPUNN_PRECISION_IEEE &&
             !bench_case_takes(c, KEY_KIND))
        rate = split_rate;
    return fmax(launch_time, fmax(bytes / bandwidth, operations / rate));
}

/* The kernel would grant more memory than there is, and end the process when it is touched. */
static bool fits_host(const bench_runner *runner, double bytes, bench_message *why)
{
    double needed = bytes * (strcmp(gpunn_context_device(runner->context), "cpu") == 0 ? 3 : 2);
    double present = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return needed <= present ||
           bench_fail(why, "checking it takes about %.3g GB of host memory, and there is %.3g GB",
                      needed / 1e9, present / 1e9);
}

static gpunn_status time_job(const bench_runner *runner, const verify_job *job,
                             bench_result *result)
{
    bench_sets sets;
    gpunn_status status = bench_sets_create(runner->context, job, &sets);
    if (status == GPUNN_OK)
        status = bench_time(runner->context, &sets, &result->time);
    double peer = NAN;
    if (status != GPUNN_OK)
        bench_fail(&result->note, "%s", gpunn_last_error());
    else if (runner->peer && bench_time(runner->peer, &sets, &peer) != GPUNN_OK)
        bench_fail(&result->note, "the peer did not run: %s", gpunn_last_error());
    result->peer = fmin(result->peer, peer);
    bench_sets_destroy(&sets);
    return status;
}

static bench_outcome run_job(const bench_runner *runner, const verify_job *job,
                             bench_result *result)
{
    verify_verdict verdict;
    if (verify_job_run(job, runner->context, &verdict) != GPUNN_OK) {
        bench_fail(&result->note, "%s", gpunn_last_error());
        return BENCH_REFUSED;
    }
    snprintf(result->method, sizeof result->method, "%s",
             gpunn_context_last_method(runner->context));
    result->error = verdict.error;
    if (!verdict.passed) {
        bench_fail(&result->note, "%s", verdict.reason);
        return BENCH_WRONG;
    }
    return !runner->times || time_job(runner, job, result) == GPUNN_OK ? BENCH_PASSED
                                                                       : BENCH_REFUSED;
}

void bench_run(const bench_runner *runner, const bench_case *c, bench_result *result)
{
    *result = (bench_result){BENCH_REFUSED, "-", NAN, NAN, NAN, NAN, {""}};
    result->peer = bench_baseline_find(runner->baseline, c);
    const bench_operation *operation = c->operation;
    double bytes = 0;
    verify_job *job = NULL;
    if (operation->build(c, NULL, &bytes, NULL, &result->note) != GPUNN_OK ||
        !fits_host(runner, bytes, &result->note) ||
        operation->build(c, runner->context, &bytes, &job, &result->note) != GPUNN_OK)
        return;
    result->floor = floor_time(runner, c, bytes, job->operations);
    job->fast = runner->precision == GPUNN_PRECISION_FAST;
    result->outcome = run_job(runner, job, result);
    verify_job_destroy(job);
}
