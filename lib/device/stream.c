/* Streams and graphs. */
#include "core/context.h"
#include "vendor/driver.h"

#include <gpunn/stream.h>

#include <stdlib.h>

struct gpunn_graph {
    const gpunn_context *context;
    CUgraphExec executable;
};

static bool recording(const gn_device *device)
{
    return device->recording_stream && device->stream == device->recording_stream;
}

static gpunn_status set_stream(gn_device *device, void *stream)
{
    if (stream == device->stream)
        return GPUNN_OK;
    if (device->kind == GN_CPU)
        return gn_invalid("the CPU device has no streams, so the stream must be NULL");
    if (recording(device))
        return gn_invalid("the stream cannot change between gpunn_graph_begin and gpunn_graph_end");

    /* An event may not cross the edge of a capture; whoever captures orders the streams. The
     * legacy default stream may not be touched at all while a blocking stream is captured. */
    gn_device next = {.stream = stream};
    if (!gn_device_capturing(device) && !gn_device_capturing(&next)) {
        if (!device->switch_event)
            GN_TRY(GN_DRIVER(cuEventCreate, &device->switch_event, CU_EVENT_DISABLE_TIMING));
        GN_TRY(GN_DRIVER(cuEventRecord, device->switch_event, device->stream));
        GN_TRY(GN_DRIVER(cuStreamWaitEvent, stream, device->switch_event, 0));
    }
    device->stream = stream;
    return GPUNN_OK;
}

static gpunn_status create_stream(const gn_device *device, void **stream)
{
    if (!stream)
        return gn_invalid("the pointer for the new stream is NULL");
    *stream = NULL;
    return device->kind == GN_CPU ? GPUNN_OK
                                  : GN_DRIVER(cuStreamCreate, stream, CU_STREAM_NON_BLOCKING);
}

static gpunn_status destroy_stream(gn_device *device, void *stream)
{
    if (!stream || device->kind == GN_CPU)
        return GPUNN_OK;
    if (stream == device->stream)
        GN_TRY(set_stream(device, NULL));
    return GN_DRIVER(cuStreamDestroy_v2, stream);
}

/* Records on a stream of our own, since the default stream cannot be captured. */
static gpunn_status begin_graph(gn_device *device)
{
    if (device->kind == GN_CPU)
        return gn_decline("the CPU device has no graphs");
    if (gn_device_capturing(device))
        return gn_invalid("the context is already recording a graph");
    if (!device->recording_stream)
        GN_TRY(create_stream(device, &device->recording_stream));
    GN_TRY(GN_DRIVER(cuStreamBeginCapture_v2, device->recording_stream,
                     CU_STREAM_CAPTURE_MODE_RELAXED));
    device->stream_before_recording = device->stream;
    device->stream = device->recording_stream;
    return GPUNN_OK;
}

static gpunn_status end_graph(gpunn_context *context, gpunn_graph **result)
{
    gn_device *device = &context->device;
    if (!result)
        return gn_invalid("the pointer for the new graph is NULL");
    *result = NULL;
    if (!recording(device))
        return gn_invalid("the context is not recording; call gpunn_graph_begin first");
    device->stream = device->stream_before_recording;
    CUgraph recorded = NULL;
    GN_TRY(GN_DRIVER(cuStreamEndCapture, device->recording_stream, &recorded));

    gpunn_graph *graph = calloc(1, sizeof *graph);
    gpunn_status status = gn_no_memory();
    if (graph)
        status = GN_DRIVER(cuGraphInstantiateWithFlags, &graph->executable, recorded, 0);
    gn_driver.cuGraphDestroy(recorded);
    if (status != GPUNN_OK) {
        free(graph);
        return status;
    }
    graph->context = context;
    *result = graph;
    return GPUNN_OK;
}

static gpunn_status launch_graph(const gpunn_context *context, const gpunn_graph *graph)
{
    if (!graph || graph->context != context)
        return gn_invalid("the graph %s", graph ? "was recorded by another context" : "is NULL");
    return GN_DRIVER(cuGraphLaunch, graph->executable, context->device.stream);
}

gpunn_status gpunn_context_synchronize(gpunn_context *context)
{
    GN_RETURN_ENTERED(context, gn_device_synchronize(&context->device));
}

gpunn_status gpunn_context_set_stream(gpunn_context *context, void *stream)
{
    GN_RETURN_ENTERED(context, set_stream(&context->device, stream));
}

void *gpunn_context_stream(const gpunn_context *context)
{
    return context ? context->device.stream : NULL;
}

gpunn_status gpunn_stream_create(gpunn_context *context, void **stream)
{
    GN_RETURN_ENTERED(context, create_stream(&context->device, stream));
}

gpunn_status gpunn_stream_destroy(gpunn_context *context, void *stream)
{
    GN_RETURN_ENTERED(context, destroy_stream(&context->device, stream));
}

gpunn_status gpunn_graph_begin(gpunn_context *context)
{
    GN_RETURN_ENTERED(context, begin_graph(&context->device));
}

gpunn_status gpunn_graph_end(gpunn_context *context, gpunn_graph **graph)
{
    GN_RETURN_ENTERED(context, end_graph(context, graph));
}

gpunn_status gpunn_graph_launch(gpunn_context *context, const gpunn_graph *graph)
{
    GN_RETURN_ENTERED(context, launch_graph(context, graph));
}

void gpunn_graph_destroy(gpunn_graph *graph)
{
    if (graph)
        gn_driver.cuGraphExecDestroy(graph->executable);
    free(graph);
}
