/* The device of a context: its properties, stream, memory and workspace. */
#ifndef GN_DEVICE_DEVICE_H
#define GN_DEVICE_DEVICE_H

#include "core/plan.h"

typedef struct gn_device {
    gn_device_kind kind;
    char id[24]; /* "cuda:0" */
    char name[128];

    /* CUDA only. */
    int ordinal;
    int capability;    /* 10 * major + minor */
    bool emulating;    /* the card is newer than `capability` says, so kernels load as PTX */
    bool has_clusters; /* and so does our code for it */
    bool can_overlap;  /* a kernel may start before the one ahead of it ends, in a graph too */
    int multiprocessors;
    int shared_memory; /* the most that one block may have, in bytes */
    int l2_size;
    bool reads_pageable_memory;
    void *primary; /* CUcontext */
    void *stream;  /* CUstream. It can change between runs of one plan. */
    void *switch_event;
    void *recording_stream, *stream_before_recording;
    struct gn_module *modules;

    struct gn_workspace *workspace;
} gn_device;

/* Opens "cpu", "cuda" or "cuda:N". Leaves nothing open on failure. */
gpunn_status gn_device_open(const char *id, int capability_limit, gn_device *device);

/* With the device entered: waits for all its work and forgets the stream, which the caller may have
 * destroyed already. Then plans can be freed, and the device closed. */
void gn_device_retire(gn_device *device);
void gn_device_close(gn_device *device);

/* Makes the primary context current. Pass `*pushed` to gn_device_leave. */
gpunn_status gn_device_enter(const gn_device *device, bool *pushed);
void gn_device_leave(bool pushed);

/* The rest need the device entered. */

gpunn_status gn_device_allocate(const gn_device *device, size_t bytes, void **memory);
void gn_device_free(const gn_device *device, void *memory);

/* Queues a copy between host or device addresses. */
gpunn_status gn_device_copy(const gn_device *device, const void *source, size_t bytes,
                            void *destination);

gpunn_status gn_device_synchronize(const gn_device *device);

/* Waits before something is freed. It reports nothing and leaves the message alone. */
void gn_device_drain(const gn_device *device);

/* Whether the stream is being captured into a graph. */
bool gn_device_capturing(const gn_device *device);

/* Lets this thread allocate and load while a stream is being captured. Pass the result to
 * gn_device_restore_capture. */
int gn_device_relax_capture(const gn_device *device);
void gn_device_restore_capture(const gn_device *device, int mode);

/* Grows the workspace to at least `bytes`. */
gpunn_status gn_workspace_reserve(gn_device *device, size_t bytes);

/* The workspace, for one run. Once `captured`, its address stays valid until the device closes. */
void *gn_workspace_take(gn_device *device, bool captured);

void gn_workspace_release(gn_device *device);

/* Changes whenever gpunn_memory_free frees GPU memory. */
unsigned gn_memory_epoch(void);

/* Refuses memory that the device cannot reach. `name` is as in "the input". */
gpunn_status gn_device_check_memory(const gn_device *device, const void *data, gn_extent extent,
                                    const char *name);

#endif
