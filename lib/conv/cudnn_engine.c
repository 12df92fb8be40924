/* Picks an engine from those that cuDNN's heuristics list for a graph. */
#include "conv/cudnn_graph.h"

enum {
    MAX_CONFIGS = 128,
    MAX_NOTES = 32
};

typedef struct listing {
    cudnnBackendDescriptor_t heuristic, config[MAX_CONFIGS];
    int64_t count;
} listing;

static gpunn_status list_engines(cudnnBackendDescriptor_t graph, cudnnBackendHeurMode_t mode,
                                 listing *list)
{
    const gn_cudnn_attribute attributes[] = {
        {CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &graph},
        {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode},
        {0},
    };
    int64_t wanted = 0;
    GN_TRY(gn_cudnn_make(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, attributes, &list->heuristic));
    GN_TRY(GN_CUDNN_ASK(cudnnBackendGetAttribute, list->heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                        CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &wanted, NULL));
    wanted = GN_MIN(wanted, MAX_CONFIGS);
    if (wanted <= 0)
        return GPUNN_OK;
    for (int64_t i = 0; i < wanted; i++)
        GN_TRY(GN_CUDNN_ASK(cudnnBackendCreateDescriptor, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                            &list->config[i]));
    GN_TRY(GN_CUDNN_ASK(cudnnBackendGetAttribute, list->heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                        CUDNN_TYPE_BACKEND_DESCRIPTOR, wanted, &list->count, list->config));
    list->count = GN_MIN(list->count, wanted);
    return GPUNN_OK;
}

static gpunn_status read_notes(cudnnBackendDescriptor_t engine, cudnnBackendAttributeName_t name,
                               cudnnBackendAttributeType_t type, unsigned *set)
{
    int notes[MAX_NOTES];
    int64_t count = 0;
    GN_TRY(GN_CUDNN_ASK(cudnnBackendGetAttribute, engine, name, type, MAX_NOTES, &count, notes));
    for (int64_t i = 0; i < count && i < MAX_NOTES; i++)
        *set |= notes[i] < MAX_NOTES ? 1U << notes[i] : 0;
    return GPUNN_OK;
}

static gpunn_status read_engine(cudnnBackendDescriptor_t config,
                                cudnnBackendDescriptor_t descriptor, gn_cudnn_engine *engine)
{
    int64_t count = 0;
    GN_TRY(GN_CUDNN_ASK(cudnnBackendGetAttribute, config, CUDNN_ATTR_ENGINECFG_ENGINE,
                        CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &descriptor));
    GN_TRY(GN_CUDNN_ASK(cudnnBackendGetAttribute, descriptor, CUDNN_ATTR_ENGINE_GLOBAL_INDEX,
                        CUDNN_TYPE_INT64, 1, &count, &engine->index));
    GN_TRY(read_notes(descriptor, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                      &engine->notes));
    return read_notes(descriptor, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                      &engine->behaviour);
}

/* An engine whose notes cannot be read is not allowed. */
static bool is_allowed(cudnnBackendDescriptor_t config, const gn_cudnn_wish *wish,
                       gn_cudnn_engine *engine)
{
    cudnnBackendDescriptor_t descriptor = NULL;
    *engine = (gn_cudnn_engine){0};
    gpunn_status status =
        GN_CUDNN_ASK(cudnnBackendCreateDescriptor, CUDNN_BACKEND_ENGINE_DESCRIPTOR, &descriptor);
    if (status == GPUNN_OK)
        status = read_engine(config, descriptor, engine);
    gn_cudnn_destroy(descriptor);
    bool compiles = engine->behaviour >> CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION & 1;
    return status == GPUNN_OK && gn_cudnn_allows(&wish->policy, engine) &&
           (wish->may_compile || !compiles);
}

static gpunn_status make_execution(cudnnHandle_t handle, cudnnBackendDescriptor_t config,
                                   size_t workspace_limit, gn_cudnn_engine *engine)
{
    const gn_cudnn_attribute attributes[] = {
        {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle},
        {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &config},
        {0},
    };
    int64_t count = 0;
    GN_TRY(gn_cudnn_make(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, attributes, &engine->execution));
    gpunn_status status = GN_CUDNN_ASK(cudnnBackendGetAttribute, engine->execution,
                                       CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                                       1, &count, &engine->workspace);
    if (status == GPUNN_OK && (uint64_t)engine->workspace > workspace_limit)
        status =
            gn_decline("engine %lld needs %lld bytes of workspace, and %zu are left",
                       (long long)engine->index, (long long)engine->workspace, workspace_limit);
    if (status != GPUNN_OK)
        gn_cudnn_destroy(engine->execution);
    return status;
}

static gpunn_status pick(cudnnHandle_t handle, listing *list, const gn_cudnn_wish *wish,
                         gn_cudnn_parts *parts, gn_cudnn_engine *engine)
{
    gpunn_status status =
        gn_decline("cuDNN has no engine for it that keeps the precision and repeats its bits");
    for (int i = 0, rank = 0; i < list->count && (wish->rank < 0 || rank <= wish->rank); i++) {
        if (!is_allowed(list->config[i], wish, engine) || rank++ < wish->rank)
            continue;
        status =
            make_execution(handle, list->config[i],
                           wish->workspace_limit & ~(size_t)(GN_WORKSPACE_ALIGNMENT - 1), engine);
        if (status == GPUNN_OK) {
            parts->part[parts->count++] = list->heuristic;
            parts->part[parts->count++] = list->config[i];
            parts->part[parts->count++] = engine->execution;
            list->heuristic = list->config[i] = NULL;
            break;
        }
    }
    return status;
}

gpunn_status gn_cudnn_find_engine(cudnnHandle_t handle, cudnnBackendDescriptor_t graph,
                                  const gn_cudnn_wish *wish, gn_cudnn_parts *parts,
                                  gn_cudnn_engine *engine)
{
    listing list = {0};
    gpunn_status status = list_engines(graph, wish->heuristic, &list);
    if (status == GPUNN_OK)
        status = pick(handle, &list, wish, parts, engine);
    for (int i = 0; i < MAX_CONFIGS; i++)
        gn_cudnn_destroy(list.config[i]);
    gn_cudnn_destroy(list.heuristic);
    return status;
}
