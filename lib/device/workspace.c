/* The one scratch buffer that a context's plans share. It grows only while planning. */
#include "device/device.h"

#include <stdlib.h>

struct gn_workspace {
    void *memory;
    size_t size;
    bool captured;               /* a graph holds its address */
    struct gn_workspace *former; /* smaller ones that graphs still hold */
};

static void drop(gn_device *device, struct gn_workspace **link)
{
    struct gn_workspace *workspace = *link;
    *link = workspace->former;
    gn_device_free(device, workspace->memory);
    free(workspace);
}

gpunn_status gn_workspace_reserve(gn_device *device, size_t bytes)
{
    struct gn_workspace *present = device->workspace;
    if (bytes <= (present ? present->size : 0))
        return GPUNN_OK;

    /* The present one stays until the new one exists, so that a failure breaks no plan. */
    struct gn_workspace *grown = calloc(1, sizeof *grown);
    gpunn_status status =
        grown ? gn_device_allocate(device, bytes, &grown->memory) : gn_no_memory();
    if (status != GPUNN_OK) {
        free(grown);
        return status;
    }
    grown->size = bytes;
    grown->former = present;
    device->workspace = grown;
    if (present && !present->captured && !gn_device_capturing(device)) {
        gn_device_drain(device);
        drop(device, &grown->former);
    }
    return GPUNN_OK;
}

void *gn_workspace_take(gn_device *device, bool captured)
{
    if (!device->workspace)
        return NULL;
    device->workspace->captured |= captured;
    return device->workspace->memory;
}

void gn_workspace_release(gn_device *device)
{
    while (device->workspace)
        drop(device, &device->workspace);
}
