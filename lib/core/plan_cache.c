/* A context's plans, by problem. */
#include "core/plan_cache.h"

#include "core/context.h"
#include "core/planner.h"
#include "core/problem.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct gn_plan_cache {
    gn_cached_plan *bucket[GN_PLAN_CACHE_SIZE];
    gn_cached_plan *recent; /* a loop over one problem needs no hash */
    uint64_t clock;
};

static gn_cached_plan **bucket_of(struct gn_plan_cache *cache, const gn_problem *problem)
{
    return &cache->bucket[XXH3_64bits(problem, gn_problem_size(problem)) % GN_PLAN_CACHE_SIZE];
}

static bool matches(const gn_cached_plan *entry, const gn_problem *problem, bool for_capture)
{
    return entry->for_capture == for_capture &&
           // NOLINTNEXTLINE(*-memory-comparison,cert-*): gn_problem_build zeroes the padding
           !memcmp(&entry->problem, problem, gn_problem_size(problem));
}

gn_cached_plan *gn_plan_cache_find(gpunn_context *context, const gn_problem *problem,
                                   bool for_capture)
{
    struct gn_plan_cache *cache = context->plans;
    if (!cache)
        return NULL;
    if (cache->recent && matches(cache->recent, problem, for_capture))
        return cache->recent;
    for (gn_cached_plan *entry = *bucket_of(cache, problem); entry; entry = entry->next) {
        if (matches(entry, problem, for_capture)) {
            entry->last_use = ++cache->clock;
            return cache->recent = entry;
        }
    }
    return NULL;
}

static void remove_entry(gpunn_context *context, gn_cached_plan **link)
{
    gn_cached_plan *entry = *link;
    *link = entry->next;
    if (context->latest == entry)
        context->latest = NULL;
    gn_plan_destroy(context, entry->plan);
    free(entry);
}

static void make_room(gpunn_context *context)
{
    gn_cached_plan **oldest = NULL;
    int unpinned = 0;
    for (int i = 0; i < GN_PLAN_CACHE_SIZE; i++) {
        for (gn_cached_plan **link = &context->plans->bucket[i]; *link; link = &(*link)->next) {
            unpinned += !(*link)->pinned;
            if (!(*link)->pinned && (!oldest || (*link)->last_use < (*oldest)->last_use))
                oldest = link;
        }
    }
    /* The stream may still be running the plan. A plan made during capture is pinned anyway. */
    if (oldest && unpinned >= GN_PLAN_CACHE_SIZE && !gn_device_capturing(&context->device)) {
        gn_device_drain(&context->device);
        remove_entry(context, oldest);
    }
}

gpunn_status gn_plan_cache_add(gpunn_context *context, const gn_problem *problem, bool for_capture,
                               gn_plan *plan, const char *choice, gn_cached_plan **entry)
{
    if (!context->plans)
        context->plans = calloc(1, sizeof *context->plans);
    size_t choice_size = strlen(choice) + 1;
    gn_cached_plan *added = context->plans ? calloc(1, sizeof *added + choice_size) : NULL;
    if (!added) {
        gn_plan_destroy(context, plan);
        return gn_no_memory();
    }
    if (context->plans->clock >= GN_PLAN_CACHE_SIZE)
        make_room(context);

    memcpy(&added->problem, problem, sizeof *problem);
    memcpy(added->choice, choice, choice_size);
    added->for_capture = for_capture;
    added->plan = plan;
    for (int i = 0; i < GN_MAX_OPERANDS; i++)
        if (gn_problem_has(problem, i))
            added->extent[i] = gn_tensor_extent(&problem->operand[i]);
    added->last_use = ++context->plans->clock;
    gn_cached_plan **bucket = bucket_of(context->plans, problem);
    added->next = *bucket;
    *entry = *bucket = context->plans->recent = added;
    return GPUNN_OK;
}

void gn_plan_cache_destroy(gpunn_context *context)
{
    for (int i = 0; context->plans && i < GN_PLAN_CACHE_SIZE; i++)
        while (context->plans->bucket[i])
            remove_entry(context, &context->plans->bucket[i]);
    free(context->plans);
}
