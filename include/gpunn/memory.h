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

/* A constant filter or GEMM operand, with what the methods would otherwise derive from it in every
 * call. It belongs to one context, and must be destroyed before it. */
typedef struct gpunn_prepared gpunn_prepared;

/* Copies `constant`, from host or device memory, and waits. The original may then change or go. */
GPUNN_API gpunn_status gpunn_prepared_create(gpunn_context *context, const gpunn_tensor *constant,
                                             gpunn_prepared **prepared);

/* The copy, which nothing may write to. Pass it, or its transpose, in place of the original: the
 * result has the same bits. The first call that needs a derived form allocates and keeps it. A call
 * that is frozen, captured or short of memory derives it afresh instead. NULL gives NULL. */
GPUNN_API const gpunn_tensor *gpunn_prepared_tensor(const gpunn_prepared *prepared);

/* Waits for the context's work. Graphs that use it must not be launched again. NULL is allowed. */
GPUNN_API void gpunn_prepared_destroy(gpunn_prepared *prepared);

#endif
