/* Turns the cases of the solvers into jobs. */
#include "bin/bench/build.h"

gpunn_status bench_build_solve(const bench_case *c, gpunn_context *context, double *bytes,
                               verify_job **job, bench_message *why)
{
    (void)context;
    (void)job;
    *bytes = 0;
    bench_fail(why, "this release of the library has no %s", c->operation->name);
    return GPUNN_ERROR_UNSUPPORTED;
}
