/* Memory and copies. On the CPU device all of it is ordinary memory and every call blocks. */
#ifndef GPUNN_MEMORY_H
#define GPUNN_MEMORY_H

#include <gpunn/context.h>
#include <gpunn/tensor.h>

/* Uninitialised memory on the context's device, aligned to 256 bytes. Any context of that device
 * can use and free it. 0 bytes give NULL. */
GPUNN_API gpunn_status gpunn_memory_allocate(gpunn_context *context, size_t bytes, void **memory);

/* Page-locked host memory: the host and the GPU can both use it, and transfers are fastest. */
GPUNN_API gpunn_status gpunn_memory_allocate_pinned(gpunn_context *context, size_t bytes,
                                                    void **memory);

/* Frees either kind, after waiting for the context's work. NULL is allowed. */
GPUNN_API gpunn_status gpunn_memory_free(gpunn_context *context, void *memory);

/* Copies bytes between any two of host, pinned and device memory, after the work already on the
 * context's stream. It returns when they have arrived. */
GPUNN_API gpunn_status gpunn_memory_transfer(gpunn_context *context, const void *source,
                                             size_t bytes, void *destination);

/* The same without waiting. Both buffers must stay valid until the stream has passed the copy. */
GPUNN_API gpunn_status gpunn_memory_transfer_async(gpunn_context *context, const void *source,
                                                   size_t bytes, void *destination);

/* destination = scale * source, between any strides and types, on the context's device and stream.
 * The source broadcasts as in NumPy. Integers round to nearest even and saturate; NaN gives 0.
 * Real widens to complex; complex to real is refused. */
GPUNN_API gpunn_status gpunn_copy(gpunn_context *context, double scale, const gpunn_tensor *source,
                                  const gpunn_tensor *destination);

#endif
