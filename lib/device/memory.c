/* Allocates, copies and checks memory on either device. */
#include "core/context.h"
#include "vendor/driver.h"

#include <gpunn/memory.h>

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* What the driver knows of an address. All zero for pageable memory. */
typedef struct pointer_facts {
    unsigned memory_type;
    CUdeviceptr device_address, start;
    size_t size;
} pointer_facts;

static atomic_uint epoch;

unsigned gn_memory_epoch(void)
{
    return atomic_load_explicit(&epoch, memory_order_relaxed);
}

static pointer_facts facts_of(CUdeviceptr address)
{
    pointer_facts facts = {0};
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&facts.memory_type, &facts.device_address, &facts.start, &facts.size};
    gn_driver.cuPointerGetAttributes(GN_COUNT(names), names, values, address);
    return facts;
}

gpunn_status gn_device_check_memory(const gn_device *device, const void *data, gn_extent extent,
                                    const char *name)
{
    if (device->kind == GN_CPU || device->reads_pageable_memory)
        return GPUNN_OK;
    CUdeviceptr first = gn_address(data) + (CUdeviceptr)extent.begin;
    CUdeviceptr last = gn_address(data) + (CUdeviceptr)extent.end - 1;
    pointer_facts facts = facts_of(first);
    if (facts.device_address != first && facts.memory_type == 0)
        return gn_invalid("the data of %s (%p) is pageable host memory, which %s cannot reach; use "
                          "gpunn_memory_allocate and gpunn_memory_transfer",
                          name, data, device->id);
    if (facts.device_address != first)
        return gn_invalid("the data of %s (%p) is not mapped on %s", name, data, device->id);

    /* An allocator that maps pages one by one may spread a tensor over several ranges. */
    if (last - facts.start >= facts.size && facts_of(last).device_address != last)
        return gn_invalid("%s spans %" PRId64 " bytes, but its allocation ends after %llu", name,
                          extent.end - extent.begin, facts.start + facts.size - first);
    return GPUNN_OK;
}

static gpunn_status allocate(const gn_device *device, size_t bytes, bool pinned, void **memory)
{
    if (!memory)
        return gn_invalid("the pointer for the new memory is NULL");
    *memory = NULL;
    if (bytes == 0)
        return GPUNN_OK;
    gpunn_status status = GPUNN_OK;
    if (bytes > PTRDIFF_MAX) {
        status = GPUNN_ERROR_OUT_OF_MEMORY;
    } else if (device->kind == GN_CPU) {
        if (posix_memalign(memory, GN_WORKSPACE_ALIGNMENT, bytes) != 0)
            status = GPUNN_ERROR_OUT_OF_MEMORY;
    } else if (pinned) {
        status = GN_DRIVER(cuMemHostAlloc, memory, bytes,
                           CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    } else {
        CUdeviceptr address = 0;
        status = GN_DRIVER(cuMemAlloc_v2, &address, bytes);
        *memory = (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
    }
    if (status == GPUNN_ERROR_OUT_OF_MEMORY)
        gn_message_set("%s has no room for %zu bytes", pinned ? "the host" : device->id, bytes);
    return status;
}

gpunn_status gn_device_allocate(const gn_device *device, size_t bytes, void **memory)
{
    return allocate(device, bytes, false, memory);
}

void gn_device_free(const gn_device *device, void *memory)
{
    if (device->kind == GN_CPU)
        free(memory);
    else if (memory)
        gn_driver.cuMemFree_v2(gn_address(memory));
}

gpunn_status gn_device_copy(const gn_device *device, const void *source, size_t bytes,
                            void *destination)
{
    if (device->kind == GN_CUDA)
        return GN_DRIVER(cuMemcpyAsync, gn_address(destination), gn_address(source), bytes,
                         device->stream);
    memcpy(destination, source, bytes);
    return GPUNN_OK;
}

static gpunn_status release(const gn_device *device, void *memory)
{
    if (!memory || device->kind == GN_CPU) {
        free(memory);
        return GPUNN_OK;
    }
    pointer_facts facts = facts_of(gn_address(memory));
    if (facts.memory_type == 0)
        return gn_invalid("%p was not allocated on %s, or is already free", memory, device->id);
    gn_device_drain(device);
    epoch++;
    return facts.memory_type == CU_MEMORYTYPE_HOST ? GN_DRIVER(cuMemFreeHost, memory)
                                                   : GN_DRIVER(cuMemFree_v2, gn_address(memory));
}

static gpunn_status transfer(const gn_device *device, const void *source, size_t bytes,
                             void *destination, bool wait)
{
    if (bytes == 0)
        return GPUNN_OK;
    if (!source || !destination)
        return gn_invalid("the %s is NULL", source ? "destination" : "source");
    uintptr_t from = (uintptr_t)source;
    uintptr_t to = (uintptr_t)destination;
    if (GN_MAX(from, to) - GN_MIN(from, to) < bytes)
        return gn_invalid("the destination overlaps the source's %zu bytes", bytes);
    if (wait && gn_device_capturing(device))
        return gn_invalid("a graph can hold only gpunn_memory_transfer_async");
    GN_TRY(gn_device_copy(device, source, bytes, destination));
    return wait ? gn_device_synchronize(device) : GPUNN_OK;
}

gpunn_status gpunn_memory_allocate(gpunn_context *context, size_t bytes, void **memory)
{
    GN_RETURN_ENTERED(context, allocate(&context->device, bytes, false, memory));
}

gpunn_status gpunn_memory_allocate_pinned(gpunn_context *context, size_t bytes, void **memory)
{
    GN_RETURN_ENTERED(context, allocate(&context->device, bytes, true, memory));
}

gpunn_status gpunn_memory_free(gpunn_context *context, void *memory)
{
    GN_RETURN_ENTERED(context, release(&context->device, memory));
}

gpunn_status gpunn_memory_transfer(gpunn_context *context, const void *source, size_t bytes,
                                   void *destination)
{
    GN_RETURN_ENTERED(context, transfer(&context->device, source, bytes, destination, true));
}

gpunn_status gpunn_memory_transfer_async(gpunn_context *context, const void *source, size_t bytes,
                                         void *destination)
{
    GN_RETURN_ENTERED(context, transfer(&context->device, source, bytes, destination, false));
}
