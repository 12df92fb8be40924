/* Opens the CPU or a CUDA device, and makes it current for a call. */
#include "device/device.h"

#include "device/kernel.h"
#include "vendor/driver.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool forked;

static void note_fork(void)
{
    forked = true;
}

static void watch_for_fork(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

static gpunn_status refuse_fork(void)
{
    return gn_fail(GPUNN_ERROR_DEVICE, "CUDA cannot be used after fork, once the parent has used "
                                       "it; start the child with exec, or fork first");
}

static gpunn_status find_card(int ordinal, CUdevice *card)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (forked)
        return refuse_fork();
    GN_TRY(gn_library_load(GN_LIBRARY_DRIVER));
    int count = 0;
    if (GN_DRIVER(cuInit, 0) != GPUNN_OK || GN_DRIVER(cuDeviceGetCount, &count) != GPUNN_OK)
        return gn_fail(GPUNN_ERROR_NOT_INSTALLED,
                       "%s; gpunn-config --check names the cause and the fix", gpunn_last_error());
    pthread_once(&once, watch_for_fork);
    if (ordinal >= count)
        return gn_fail(GPUNN_ERROR_NOT_INSTALLED, "there is no cuda:%d, since %d GPU%s visible",
                       ordinal, count, count == 1 ? " is" : "s are");
    return GN_DRIVER(cuDeviceGet, card, ordinal);
}

static gpunn_status open_cuda(int ordinal, int capability_limit, gn_device *device)
{
    CUdevice card = 0;
    GN_TRY(find_card(ordinal, &card));
    int major = 0;
    int minor = 0;
    int pageable = 0;
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } queries[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &device->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &device->shared_memory},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &device->l2_size},
        {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, &pageable},
    };
    for (size_t i = 0; i < GN_COUNT(queries); i++)
        GN_TRY(GN_DRIVER(cuDeviceGetAttribute, queries[i].value, queries[i].attribute, card));
    GN_TRY(GN_DRIVER(cuDeviceGetName, device->name, sizeof device->name, card));
    int driver_version = 0;
    GN_TRY(GN_DRIVER(cuDriverGetVersion, &driver_version));

    int capability = 10 * major + minor;
    gn_library_suit_card(capability);
    device->kind = GN_CUDA;
    device->ordinal = ordinal;
    device->capability = GN_MIN(capability, capability_limit);
    device->emulating = capability > capability_limit;
    device->has_clusters = device->capability >= 90 && gn_driver.cuLaunchKernelEx &&
                           gn_driver.cuOccupancyMaxActiveClusters;
    device->can_overlap = device->has_clusters && driver_version >= 12030;
    device->reads_pageable_memory = pageable != 0;
    snprintf(device->id, sizeof device->id, "cuda:%d", ordinal);

    /* Never released: memory and events outlive contexts, and remaking it takes a third of a
     * second. */
    return GN_DRIVER(cuDevicePrimaryCtxRetain, &device->primary, card);
}

gpunn_status gn_device_open(const char *id, int capability_limit, gn_device *device)
{
    *device = (gn_device){.kind = GN_CPU, .id = "cpu", .name = "CPU"};
    if (strcmp(id, "cpu") == 0)
        return GPUNN_OK;
    const char *colon = strchr(id, ':');
    return open_cuda(colon ? (int)strtol(colon + 1, NULL, 10) : 0, capability_limit, device);
}

void gn_device_retire(gn_device *device)
{
    if (device->stream)
        gn_driver.cuCtxSynchronize();
    device->stream = NULL;
    gn_device_drain(device);
}

void gn_device_close(gn_device *device)
{
    gn_workspace_release(device);
    gn_kernels_unload(device);
    if (device->switch_event)
        gn_driver.cuEventDestroy_v2(device->switch_event);
    if (device->recording_stream)
        gn_driver.cuStreamDestroy_v2(device->recording_stream);
}

gpunn_status gn_device_enter(const gn_device *device, bool *pushed)
{
    *pushed = false;
    if (device->kind == GN_CPU)
        return GPUNN_OK;
    if (forked)
        return refuse_fork();
    CUcontext current = NULL;
    GN_TRY(GN_DRIVER(cuCtxGetCurrent, &current));
    if (current != device->primary) {
        GN_TRY(GN_DRIVER(cuCtxPushCurrent_v2, device->primary));
        *pushed = true;
    }
    return GPUNN_OK;
}

void gn_device_leave(bool pushed)
{
    CUcontext popped = NULL;
    if (pushed)
        gn_driver.cuCtxPopCurrent_v2(&popped);
}

gpunn_status gn_device_synchronize(const gn_device *device)
{
    if (gn_device_capturing(device))
        return gn_invalid("a stream cannot be waited for while it is being captured in a graph");
    return device->kind == GN_CPU ? GPUNN_OK : GN_DRIVER(cuStreamSynchronize, device->stream);
}

void gn_device_drain(const gn_device *device)
{
    if (device->kind == GN_CUDA && !gn_device_capturing(device))
        gn_driver.cuStreamSynchronize(device->stream);
}

bool gn_device_capturing(const gn_device *device)
{
    /* The legacy default stream, like the CPU, cannot be captured. */
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    if (device->stream)
        gn_driver.cuStreamIsCapturing(device->stream, &state);
    return state != CU_STREAM_CAPTURE_STATUS_NONE;
}

int gn_device_relax_capture(const gn_device *device)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (device->kind == GN_CUDA)
        gn_driver.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void gn_device_restore_capture(const gn_device *device, int mode)
{
    if (device->kind == GN_CUDA)
        gn_driver.cuThreadExchangeStreamCaptureMode(&mode);
}
