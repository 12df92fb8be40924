/* Streams, events and graphs: ordering, timing and replaying a context's work. */
#ifndef GPUNN_STREAM_H
#define GPUNN_STREAM_H

#include <gpunn/context.h>

typedef struct gpunn_event gpunn_event;
typedef struct gpunn_graph gpunn_graph;

/* Waits for the context's work. A fault in an earlier asynchronous call is reported here. */
GPUNN_API gpunn_status gpunn_context_synchronize(gpunn_context *context);

/* Sends later calls to a cudaStream_t or CUstream, after the work on the present stream, which
 * must still exist. NULL is the legacy default stream. The caller keeps ownership. */
GPUNN_API gpunn_status gpunn_context_set_stream(gpunn_context *context, void *stream);

GPUNN_API void *gpunn_context_stream(const gpunn_context *context);

/* A stream that does not wait for the default stream. The CPU device gives NULL. */
GPUNN_API gpunn_status gpunn_stream_create(gpunn_context *context, void **stream);

/* If it is the context's own stream, the context returns to the default one. NULL is allowed. */
GPUNN_API gpunn_status gpunn_stream_destroy(gpunn_context *context, void *stream);

/* An event serves every context of its device, and may outlive the one that made it. */
GPUNN_API gpunn_status gpunn_event_create(gpunn_context *context, gpunn_event **event);

/* NULL is allowed. */
GPUNN_API void gpunn_event_destroy(gpunn_event *event);

/* Marks the present end of the context's stream. */
GPUNN_API gpunn_status gpunn_event_record(gpunn_context *context, gpunn_event *event);

/* Makes the context's later work wait for the mark. The host does not wait. */
GPUNN_API gpunn_status gpunn_event_wait(gpunn_context *context, const gpunn_event *event);

/* Blocks until the mark is reached. */
GPUNN_API gpunn_status gpunn_event_synchronize(const gpunn_event *event);

/* Blocks until both marks are reached, and gives the time between them. */
GPUNN_API gpunn_status gpunn_event_elapsed(const gpunn_event *start, const gpunn_event *end,
                                           double *seconds);

/* Records the context's operations, without running them, until gpunn_graph_end. It is
 * UNSUPPORTED on the CPU device. */
GPUNN_API gpunn_status gpunn_graph_begin(gpunn_context *context);

/* The graph uses the context's plans and workspace: destroy it before the context. */
GPUNN_API gpunn_status gpunn_graph_end(gpunn_context *context, gpunn_graph **graph);

/* Replays the operations on the stream of the context that recorded them, without waiting. */
GPUNN_API gpunn_status gpunn_graph_launch(gpunn_context *context, const gpunn_graph *graph);

/* NULL is allowed. */
GPUNN_API void gpunn_graph_destroy(gpunn_graph *graph);

#endif
