/* Times a call of ours against the same call of an outside library, made directly. */
#ifndef BENCH_OVERHEAD_H
#define BENCH_OVERHEAD_H

#include "bench/require.h"
#include "verify/buffer.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Makes one call. A direct one uses gpunn_context_stream(context), which changes between calls. */
typedef void (*overhead_call)(gpunn_context *context, void *user);

/* One file's comparisons, on a context that has `methods` forced. */
typedef struct overhead_group {
    const char *name, *methods;
    void (*run)(gpunn_context *context);
} overhead_group;

/* Runs the groups that the arguments name, or all. The table ends with a NULL name. */
int overhead_main(int argc, char **argv, const char *device, const overhead_group *groups);

/* Prints one row. */
void overhead_compare(gpunn_context *context, const char *label, overhead_call ours,
                      overhead_call direct, void *user);

/* Random device data in this layout, until the end of the row that follows. */
gpunn_tensor overhead_operand(gpunn_context *context, gpunn_tensor layout);

void overhead_blas(gpunn_context *context);
void overhead_copy(gpunn_context *context);
void overhead_cublaslt(gpunn_context *context);
void overhead_cudnn(gpunn_context *context);
void overhead_cufft(gpunn_context *context);
void overhead_fftw(gpunn_context *context);

#endif
