/* --warm: chooses the cache to fill, and watches what the library stores there. */
#ifndef BENCH_WARM_H
#define BENCH_WARM_H

#include <gpunn.h>

typedef struct bench_warming {
    const char *folder;
    int kernels, failures;
} bench_warming;

/* Sets the cache, the planning and the log. `warming` must outlast the context. */
void bench_warm_begin(bench_warming *warming, gpunn_options *options);

/* Says what was stored, and returns whether that was everything. */
bool bench_warm_end(const bench_warming *warming);

#endif
