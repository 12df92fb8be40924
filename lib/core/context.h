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
    const struct gn_cached_plan *latest;
    unsigned warned; /* bit i: the absence of library i has been reported */
    gn_settings settings;
};

void gn_log(const gpunn_context *context, gpunn_log_level level, const char *format, ...)
    GN_PRINTF(3, 4);

/* Refuses a NULL context, and one that a forked child inherited from a parent that used CUDA. */
gpunn_status gn_context_check(const gpunn_context *context);

#endif
