/* Describes a convolution to cuDNN, and gets an execution plan from an engine that we allow. */
#ifndef GN_CONV_CUDNN_GRAPH_H
#define GN_CONV_CUDNN_GRAPH_H

#include "conv/conv.h"
#include "vendor/cudnn.h"

enum {
    GN_CUDNN_MAX_PARTS = 24
};

/* Owns descriptors, which must outlive those that were made from them. Starts as {0}. */
typedef struct gn_cudnn_parts {
    cudnnBackendDescriptor_t part[GN_CUDNN_MAX_PARTS];
    int count;
} gn_cudnn_parts;

typedef struct gn_cudnn_attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count; /* 0 ends a list */
    const void *values;
} gn_cudnn_attribute;

/* Creates a descriptor, sets its attributes and finalises it. It is NULL after a failure. */
gpunn_status gn_cudnn_make(cudnnBackendDescriptorType_t type, const gn_cudnn_attribute *attributes,
                           cudnnBackendDescriptor_t *descriptor);

/* NULL is allowed. */
void gn_cudnn_destroy(cudnnBackendDescriptor_t descriptor);

void gn_cudnn_parts_destroy(gn_cudnn_parts *parts);

typedef struct gn_cudnn_engine {
    cudnnBackendDescriptor_t execution;
    int64_t index, workspace;
    unsigned notes, behaviour; /* sets: bit n stands for note n */
} gn_cudnn_engine;

typedef struct gn_cudnn_policy {
    gn_conv_pass pass;
    unsigned banned_notes, traits;
    bool irregular; /* uneven or oversized padding, or a filter larger than the input */
    bool hazardous; /* some engines would run for minutes */
} gn_cudnn_policy;

/* With `any`, it bans only TF32, down-conversion, and engines that are plainly wrong or too slow.
 */
gn_cudnn_policy gn_cudnn_policy_of(const gn_problem *problem, bool any);
bool gn_cudnn_allows(const gn_cudnn_policy *policy, const gn_cudnn_engine *engine);

/* More engines take even padding, so this is the problem's `pad` if that gives the same output. */
int64_t gn_cudnn_pad_end(const gn_problem *problem, int axis);

/* The tensors are dense, of one layout and aligned to 16 bytes. They are indexed as the problem's
 * operands, and operand i has the unique id i + 1. */
typedef struct gn_cudnn_task {
    const gn_problem *problem;
    gpunn_tensor tensor[GN_MAX_OPERANDS]; /* the bias has the result's rank */
    gn_cudnn_policy policy;
    bool channels_last;
    bool fused; /* the graph adds the residual and the bias, and applies the activation */
} gn_cudnn_task;

gpunn_status gn_cudnn_build_graph(cudnnHandle_t handle, const gn_cudnn_task *task,
                                  gn_cudnn_parts *parts, cudnnBackendDescriptor_t *graph);

/* Which of the engines that a heuristic lists is wanted. */
typedef struct gn_cudnn_wish {
    cudnnBackendHeurMode_t heuristic;
    gn_cudnn_policy policy;
    bool may_compile;
    int rank; /* among the allowed engines, or -1 for the first that can run */
    size_t workspace_limit;
} gn_cudnn_wish;

/* `parts` comes to own the execution plan. */
gpunn_status gn_cudnn_find_engine(cudnnHandle_t handle, cudnnBackendDescriptor_t graph,
                                  const gn_cudnn_wish *wish, gn_cudnn_parts *parts,
                                  gn_cudnn_engine *engine);

#endif
