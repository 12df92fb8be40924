/* The inside of a context. */
#ifndef GN_CORE_CONTEXT_H
#define GN_CORE_CONTEXT_H

#include "core/plan.h"
#include "core/settings.h"
#include "device/device.h"

/* A vendor library's handle. The first method that needs it makes it; the context releases it
 * after the last plan. */
typedef struct gn_handle {
    void *value;
    void (*release)(void *value);
} gn_handle;

struct gpunn_context {
    gn_device device;
    gpunn_mode mode;
    gpunn_precision precision;
    gn_handle handles[GN_LIBRARY_COUNT];
    struct gn_plan_cache *plans;
    struct gn_tuning *tuning;
    void *prepared; /* a tsearch tree of gpunn_prepared, by data */
    const struct gn_cached_plan *latest;
    unsigned warned; /* bit i: the absence of library i has been reported */
    gn_settings settings;
};

void gn_log(const gpunn_context *context, gpunn_log_level level, const char *format, ...)
    GN_PRINTF(3, 4);

/* Begins a public call: refuses a NULL context, or a GPU one in a forked child, and enters the
 * device. Follow it with gn_context_leave whether or not it fails. */
gpunn_status gn_context_enter(const gpunn_context *context, bool *pushed);

/* Ends the call named `call`, as gn_finish does. */
gpunn_status gn_context_leave(const char *call, bool pushed, gpunn_status status);

/* The whole body of a public function that evaluates `work` with the device entered. */
#define GN_RETURN_ENTERED(context, work)                                                           \
    bool pushed = false;                                                                           \
    gpunn_status entered = gn_context_enter(context, &pushed);                                     \
    gpunn_status outcome = entered == GPUNN_OK ? (work) : entered;                                 \
    return gn_context_leave(__func__, pushed, outcome)

#endif
