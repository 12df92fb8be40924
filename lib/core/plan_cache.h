/* A context's plans, by problem. Beyond a bound, the least recently used that is not pinned goes.
 */
#ifndef GN_CORE_PLAN_CACHE_H
#define GN_CORE_PLAN_CACHE_H

#include "core/plan.h"

enum {
    GN_PLAN_CACHE_SIZE = 1024
};

typedef struct gn_cached_plan {
    gn_problem problem;
    bool for_capture; /* stands in, during capture, for a plan that synchronises */
    bool pinned;
    gn_plan *plan; /* NULL when every output is empty */
    gn_extent extent[GN_MAX_OPERANDS];

    /* The pointers of the latest call, which passed their checks while gn_memory_epoch was this. */
    void *checked[GN_MAX_OPERANDS];
    unsigned checked_epoch;

    uint64_t last_use;
    struct gn_cached_plan *next;
    char choice[];
} gn_cached_plan;

gn_cached_plan *gn_plan_cache_find(gpunn_context *context, const gn_problem *problem,
                                   bool for_capture);

/* Takes the plan, even on failure. */
gpunn_status gn_plan_cache_add(gpunn_context *context, const gn_problem *problem, bool for_capture,
                               gn_plan *plan, const char *choice, gn_cached_plan **entry);

void gn_plan_cache_destroy(gpunn_context *context);

#endif
