/* Fills a cache of kernels and timings. */
#include "bin/bench/warm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void watch(void *user, gpunn_log_level level, const char *message)
{
    bench_warming *warming = user;
    bool failed = strstr(message, " was not stored in ");
    warming->kernels += strstr(message, "compiling ") == message;
    if (failed ? warming->failures++ == 0 : level == GPUNN_LOG_WARNING)
        fprintf(stderr, "gpunn-bench: %s\n", message);
}

void bench_warm_begin(bench_warming *warming, gpunn_options *options)
{
    const char *named = getenv("GPUNN_CACHE_DIR");
    *warming = (bench_warming){.folder = "this user's cache (root would fill " GN_SITE_CACHE ")"};
    if (named && *named)
        warming->folder = named;
    else if (geteuid() == 0)
        warming->folder = options->cache_dir = GN_SITE_CACHE;
    if (options->planning == GPUNN_PLAN_DEFAULT)
        options->planning = GPUNN_PLAN_MEASURE;
    options->log_level = GPUNN_LOG_DEBUG;
    options->log = watch;
    options->log_user = warming;
}

bool bench_warm_end(const bench_warming *warming)
{
    if (warming->failures > 0)
        fprintf(stderr, "gpunn-bench: %d kernels or timings did not reach %s\n", warming->failures,
                warming->folder);
    else
        fprintf(stderr, "gpunn-bench: warmed %s, with %d new kernels\n", warming->folder,
                warming->kernels);
    return warming->failures == 0;
}
