/* Events: a CUDA event on a GPU, and a reading of the clock on the CPU. */
#include "core/context.h"
#include "vendor/driver.h"

#include <gpunn/stream.h>

#include <stdlib.h>
#include <time.h>

struct gpunn_event {
    CUcontext primary; /* NULL on the CPU */
    CUevent event;
    struct timespec time;
    bool recorded;
};

static gpunn_status create(const gn_device *device, gpunn_event **result)
{
    if (!result)
        return gn_invalid("the pointer for the new event is NULL");
    gpunn_event *event = *result = calloc(1, sizeof *event);
    if (!event)
        return gn_no_memory();
    event->primary = device->primary;
    gpunn_status status =
        event->primary ? GN_DRIVER(cuEventCreate, &event->event, CU_EVENT_DEFAULT) : GPUNN_OK;
    if (status != GPUNN_OK) {
        free(event);
        *result = NULL;
    }
    return status;
}

static gpunn_status record(const gn_device *device, gpunn_event *event)
{
    if (!event || event->primary != device->primary)
        return gn_invalid("the event %s", event ? "belongs to another device" : "is NULL");
    if (event->primary)
        GN_TRY(GN_DRIVER(cuEventRecord, event->event, device->stream));
    else
        clock_gettime(CLOCK_MONOTONIC, &event->time);
    event->recorded = true;
    return GPUNN_OK;
}

static gpunn_status synchronize(const gpunn_event *event)
{
    if (!event)
        return gn_invalid("the event is NULL");
    return event->primary ? GN_DRIVER(cuEventSynchronize, event->event) : GPUNN_OK;
}

static gpunn_status wait_for(const gn_device *device, const gpunn_event *event)
{
    if (event && event->primary && device->primary)
        return GN_DRIVER(cuStreamWaitEvent, device->stream, event->event, 0);
    return synchronize(event);
}

static gpunn_status elapsed(const gpunn_event *start, const gpunn_event *end, double *seconds)
{
    GN_TRY(synchronize(start));
    GN_TRY(synchronize(end));
    if (!seconds)
        return gn_invalid("the pointer for the time is NULL");
    if (!start->recorded || !end->recorded)
        return gn_invalid("the %s event has not been recorded", start->recorded ? "end" : "start");
    if (start->primary != end->primary)
        return gn_invalid("the two events belong to different devices");
    if (!start->primary) {
        *seconds = (double)(end->time.tv_sec - start->time.tv_sec) +
                   1e-9 * (double)(end->time.tv_nsec - start->time.tv_nsec);
        return GPUNN_OK;
    }
    float milliseconds = 0;
    GN_TRY(GN_DRIVER(cuEventElapsedTime, &milliseconds, start->event, end->event));
    *seconds = 1e-3 * milliseconds;
    return GPUNN_OK;
}

gpunn_status gpunn_event_create(gpunn_context *context, gpunn_event **event)
{
    GN_RETURN_ENTERED(context, create(&context->device, event));
}

void gpunn_event_destroy(gpunn_event *event)
{
    if (event && event->event)
        gn_driver.cuEventDestroy_v2(event->event);
    free(event);
}

gpunn_status gpunn_event_record(gpunn_context *context, gpunn_event *event)
{
    GN_RETURN_ENTERED(context, record(&context->device, event));
}

gpunn_status gpunn_event_wait(gpunn_context *context, const gpunn_event *event)
{
    GN_RETURN_ENTERED(context, wait_for(&context->device, event));
}

gpunn_status gpunn_event_synchronize(const gpunn_event *event)
{
    return gn_finish(__func__, synchronize(event));
}

gpunn_status gpunn_event_elapsed(const gpunn_event *start, const gpunn_event *end, double *seconds)
{
    return gn_finish(__func__, elapsed(start, end, seconds));
}
