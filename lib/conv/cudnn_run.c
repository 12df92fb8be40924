/* Keeps a context's cuDNN handle, and runs a cuDNN plan. */
#include "conv/cudnn.h"

#include "layers/map.h"

#include <stdlib.h>
#include <string.h>

static void close_session(void *value)
{
    gn_cudnn_session *session = value;
    gn_cudnn.cudnnDestroy(session->handle);
    free(session);
}

gpunn_status gn_cudnn_open(gpunn_context *context, gn_cudnn_session **session)
{
    gn_handle *slot = &context->handles[GN_LIBRARY_CUDNN];
    if (!slot->value) {
        GN_TRY(gn_library_load(GN_LIBRARY_CUDNN));
        gn_cudnn_session *made = calloc(1, sizeof *made);
        if (!made)
            return gn_no_memory();
        gpunn_status status = GN_CUDNN(cudnnCreate, &made->handle);
        if (status != GPUNN_OK) {
            free(made);
            return gn_fail(GPUNN_ERROR_NOT_INSTALLED,
                           "%s; gpunn-config --check looks for the cause", gpunn_last_error());
        }
        *slot = (gn_handle){made, close_session};
    }
    *session = slot->value;
    return GPUNN_OK;
}

static gpunn_status execute(const gpunn_context *context, gn_cudnn_state *state, void **addresses)
{
    if (state->session->stream != context->device.stream) {
        GN_TRY(GN_CUDNN(cudnnSetStream, state->session->handle, context->device.stream));
        state->session->stream = context->device.stream;
    }
    if (!state->pack || memcmp(state->packed, addresses, sizeof state->packed) != 0) {
        int64_t ids[GN_MAX_OPERANDS];
        void *data[GN_MAX_OPERANDS];
        int count = 0;
        for (int index = 0; index < GN_MAX_OPERANDS; index++) {
            ids[count] = index + 1;
            data[count] = addresses[index];
            count += state->operand[index].used;
        }
        const gn_cudnn_attribute attributes[] = {
            {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, data},
            {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, ids},
            {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1,
             &addresses[GN_MAX_OPERANDS]},
            {0},
        };
        gn_cudnn_destroy(state->pack);
        if (gn_cudnn_make(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, attributes, &state->pack))
            return GPUNN_ERROR_DEVICE;
        memcpy(state->packed, addresses, sizeof state->packed);
    }
    return GN_CUDNN(cudnnBackendExecute, state->session->handle, state->engine.execution,
                    state->pack);
}

static gpunn_status run_piece(gpunn_context *context, gn_cudnn_state *state,
                              const gn_arguments *given)
{
    char *workspace = given->workspace;
    void *addresses[GN_MAX_OPERANDS + 1] = {0};
    for (int index = 0; index < GN_MAX_OPERANDS; index++) {
        const gn_cudnn_operand *operand = &state->operand[index];
        if (operand->used)
            addresses[index] = operand->staged ? workspace + operand->offset : given->data[index];
        if (operand->staged && index != GN_OUTPUT) {
            gn_arguments copy = {.data = {addresses[index], given->data[index]}, .alpha = {1}};
            GN_TRY(gn_plan_run(context, operand->staging, &copy));
        }
    }
    if (state->engine.workspace > 0)
        addresses[GN_MAX_OPERANDS] = workspace + state->engine_offset;
    GN_TRY(execute(context, state, addresses));
    if (!state->operand[GN_OUTPUT].staging)
        return GPUNN_OK;
    gn_arguments epilogue = {
        .data = {[GN_OUTPUT] = given->data[GN_OUTPUT],
                 [GN_MAP_INPUT] = addresses[GN_OUTPUT],
                 [GN_MAP_BIAS] = given->data[GN_CONV_BIAS],
                 [GN_MAP_RESIDUAL] = given->data[GN_CONV_RESIDUAL]},
        .alpha = {state->scales ? 1 : given->alpha[0]},
        .beta = {given->beta[0]},
    };
    return gn_plan_run(context, state->operand[GN_OUTPUT].staging, &epilogue);
}

gpunn_status gn_cudnn_run(gpunn_context *context, const gn_plan *plan,
                          const gn_arguments *arguments)
{
    gn_cudnn_state *state = plan->state;
    gn_arguments piece = *arguments;
    for (int64_t done = 1;; done++) {
        GN_TRY(run_piece(context, state, &piece));
        if (done == state->pieces)
            return GPUNN_OK;
        for (int index = 0; index < GN_MAX_OPERANDS; index++)
            if (piece.data[index])
                piece.data[index] = (char *)piece.data[index] + state->operand[index].advance;
    }
}
