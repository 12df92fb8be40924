/* Our kernels: compiled from the embedded sources for the context's card, cached, and launched.
 *
 * A .cu file defines extern "C" kernels, is specialised by macros, and may include any embedded
 * header by its path under lib/. A kernel takes one struct, declared in a header that the host
 * shares. `make check` compiles the file once for each of its lines of the form
 *     // compile-check: 50-999 TYPE=f32 TILE=64
 * which gives the range of compute capabilities and the macros. */
#ifndef GN_DEVICE_KERNEL_H
#define GN_DEVICE_KERNEL_H

#include "core/context.h"

typedef struct gn_kernel {
    void *function; /* CUfunction */
    unsigned threads, shared_memory;

    /* The caller may set these two after gn_kernel_get. */
    unsigned cluster; /* blocks in a cluster, where the device has_clusters */
    bool overlaps;    /* it starts with follow_previous_kernel, so its launch need not wait */
} gn_kernel;

/* Finds `entry` in `file` ("gemm/portable.cu") built with `macros` ("TYPE=f32 TILE=64"), and notes
 * its block size and dynamic shared memory. It lasts as long as the context. */
gpunn_status gn_kernel_get(gpunn_context *context, const char *file, const char *macros,
                           const char *entry, unsigned threads, unsigned shared_memory,
                           gn_kernel *kernel);

/* Launches a one-dimensional grid on the context's stream. `parameters` is copied. */
gpunn_status gn_kernel_launch(const gpunn_context *context, const gn_kernel *kernel, int64_t blocks,
                              const void *parameters);

/* How many of the kernel's clusters the card runs at once. The device must have clusters. */
int gn_kernel_resident_clusters(const gpunn_context *context, const gn_kernel *kernel);

/* Whether kernels are built with wgmma, which needs compute capability 9.0 and NVRTC 12. */
gpunn_status gn_kernels_have_wgmma(const gpunn_context *context, bool *have);

/* A grid for a kernel that strides over `wanted` blocks of work: no more than `waves` for each
 * multiprocessor. */
static inline int64_t gn_kernel_grid(const gpunn_context *context, int64_t wanted, int waves)
{
    return GN_MIN(wanted, (int64_t)context->device.multiprocessors * waves);
}

void gn_kernels_unload(gn_device *device);

#endif
