/* The state of a cuDNN plan, which cudnn.c makes and cudnn_run.c runs. */
#ifndef GN_CONV_CUDNN_H
#define GN_CONV_CUDNN_H

#include "conv/cudnn_graph.h"

/* A context's cuDNN handle, and the stream that it was last given. */
typedef struct gn_cudnn_session {
    cudnnHandle_t handle;
    void *stream;
} gn_cudnn_session;

typedef struct gn_cudnn_operand {
    bool used;        /* by cuDNN */
    int64_t advance;  /* in bytes, from one piece of the batch to the next */
    gn_plan *staging; /* copies it to the workspace, or for the result applies the epilogue */
    bool staged;      /* cuDNN sees it at `offset` in the workspace */
    size_t offset;
} gn_cudnn_operand;

typedef struct gn_cudnn_state {
    gn_cudnn_session *session;
    gn_cudnn_parts parts;
    gn_cudnn_engine engine;
    size_t engine_offset;
    int64_t pieces;
    bool scales; /* cuDNN applies alpha */
    gn_cudnn_operand operand[GN_MAX_OPERANDS];

    /* The latest variant pack, which serves again while the addresses stay. */
    cudnnBackendDescriptor_t pack;
    void *packed[GN_MAX_OPERANDS + 1];
} gn_cudnn_state;

/* Loads cuDNN and makes the context's session, the first time. */
gpunn_status gn_cudnn_open(gpunn_context *context, gn_cudnn_session **session);

gpunn_status gn_cudnn_run(gpunn_context *context, const gn_plan *plan,
                          const gn_arguments *arguments);

#endif
