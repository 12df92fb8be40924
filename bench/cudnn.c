/* Convolution against the same cuDNN engine, executed directly. The direct call binds its addresses
 * anew each time, as frameworks do, or in the rows marked "bound" only once. */
#include "bench/overhead.h"
#include "verify/conv.h"

#include <cudnn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SET(descriptor, name, type, count, values)                                                 \
    REQUIRE(cudnnBackendSetAttribute(descriptor, name, CUDNN_TYPE_##type, count, values))
#define GET(descriptor, name, type, most, count, values)                                           \
    REQUIRE(cudnnBackendGetAttribute(descriptor, name, CUDNN_TYPE_##type, most, count, values))
#define LINK(descriptor, name, other) SET(descriptor, name, BACKEND_DESCRIPTOR, 1, &(other))

enum {
    INPUT,
    FILTER,
    OUTPUT,
    MOST_PARTS = 300,
    MOST_CONFIGS = 128
};

typedef struct layer {
    verify_conv_pass pass;
    gpunn_type type;
    bool channels_last, bound;
    int64_t batch, inputs, outputs, side, taps;
} layer;

typedef struct direct {
    const layer *layer;
    gpunn_conv_params params;
    gpunn_tensor tensor[3];
    cudnnHandle_t handle;
    cudnnBackendDescriptor_t part[MOST_PARTS], plan, pack;
    int parts;
    void *stream, *workspace;
} direct;

static void call_ours(gpunn_context *context, void *user)
{
    const direct *d = user;
    const gpunn_tensor *t = d->tensor;
    if (d->layer->pass == VERIFY_CONV_FORWARD)
        REQUIRE(gpunn_conv(context, &d->params, &t[INPUT], &t[FILTER], &t[OUTPUT]));
    else if (d->layer->pass == VERIFY_CONV_DATA_GRAD)
        REQUIRE(gpunn_conv_data_grad(context, &d->params, &t[OUTPUT], &t[FILTER], &t[INPUT]));
    else
        REQUIRE(gpunn_conv_filter_grad(context, &d->params, &t[INPUT], &t[OUTPUT], &t[FILTER]));
}

static void call_cudnn(gpunn_context *context, void *user)
{
    direct *d = user;
    if (d->stream != gpunn_context_stream(context)) {
        d->stream = gpunn_context_stream(context);
        REQUIRE(cudnnSetStream(d->handle, d->stream));
    }
    if (!d->pack || !d->layer->bound) {
        int64_t ids[] = {INPUT, FILTER, OUTPUT};
        void *data[] = {d->tensor[INPUT].data, d->tensor[FILTER].data, d->tensor[OUTPUT].data};
        if (d->pack)
            REQUIRE(cudnnBackendDestroyDescriptor(d->pack));
        REQUIRE(cudnnBackendCreateDescriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, &d->pack));
        SET(d->pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, VOID_PTR, 3, data);
        SET(d->pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, INT64, 3, ids);
        SET(d->pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, VOID_PTR, 1, &d->workspace);
        REQUIRE(cudnnBackendFinalize(d->pack));
    }
    REQUIRE(cudnnBackendExecute(d->handle, d->plan, d->pack));
}

static cudnnBackendDescriptor_t create(direct *d, cudnnBackendDescriptorType_t type)
{
    REQUIRE(cudnnBackendCreateDescriptor(type, &d->part[d->parts]));
    return d->part[d->parts++];
}

static cudnnBackendDescriptor_t describe_tensor(direct *d, int64_t id)
{
    cudnnDataType_t type = d->layer->type == GPUNN_F16 ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
    cudnnBackendDescriptor_t tensor = create(d, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    SET(tensor, CUDNN_ATTR_TENSOR_DATA_TYPE, DATA_TYPE, 1, &type);
    SET(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, INT64, 4, d->tensor[id].shape);
    SET(tensor, CUDNN_ATTR_TENSOR_STRIDES, INT64, 4, d->tensor[id].strides);
    SET(tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, INT64, 1, &id);
    SET(tensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, INT64, 1, &(int64_t){16});
    REQUIRE(cudnnBackendFinalize(tensor));
    return tensor;
}

static cudnnBackendDescriptor_t describe_graph(direct *d)
{
#define NAMES(pass, x, w, y)                                                                       \
    {                                                                                              \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##x,                                             \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##w,                                         \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##y,                                         \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_CONV_DESC                                    \
    }
    static const cudnnBackendAttributeName_t names[][4] = {
        NAMES(FORWARD, X, W, Y), NAMES(BWD_DATA, DX, W, DY), NAMES(BWD_FILTER, X, DW, DY)};
    static const cudnnBackendDescriptorType_t kinds[] = {
        CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
        CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
        CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR};
    cudnnBackendDescriptor_t geometry = create(d, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    SET(geometry, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, DATA_TYPE, 1,
        &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    SET(geometry, CUDNN_ATTR_CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, 1,
        &(cudnnConvolutionMode_t){CUDNN_CROSS_CORRELATION});
    SET(geometry, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, INT64, 1, &(int64_t){2});
    SET(geometry, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, INT64, 2, d->params.pad);
    SET(geometry, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, INT64, 2, d->params.pad);
    SET(geometry, CUDNN_ATTR_CONVOLUTION_DILATIONS, INT64, 2, d->params.dilation);
    SET(geometry, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, INT64, 2, d->params.stride);
    REQUIRE(cudnnBackendFinalize(geometry));

    cudnnBackendDescriptor_t operation = create(d, kinds[d->layer->pass]);
    for (int index = 0; index < 4; index++) {
        cudnnBackendDescriptor_t part = index < 3 ? describe_tensor(d, index) : geometry;
        LINK(operation, names[d->layer->pass][index], part);
    }
    REQUIRE(cudnnBackendFinalize(operation));
    cudnnBackendDescriptor_t graph = create(d, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    LINK(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
    SET(graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, HANDLE, 1, &d->handle);
    REQUIRE(cudnnBackendFinalize(graph));
    return graph;
}

/* The heuristic's first configuration of that engine which can run. */
static void plan_engine(direct *d, int64_t wanted)
{
    cudnnBackendDescriptor_t graph = describe_graph(d);
    cudnnBackendDescriptor_t heuristic = create(d, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    LINK(heuristic, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
    SET(heuristic, CUDNN_ATTR_ENGINEHEUR_MODE, HEUR_MODE, 1,
        &(cudnnBackendHeurMode_t){CUDNN_HEUR_MODE_INSTANT});
    REQUIRE(cudnnBackendFinalize(heuristic));
    cudnnBackendDescriptor_t configs[MOST_CONFIGS];
    int64_t count = 0;
    for (int index = 0; index < MOST_CONFIGS; index++)
        configs[index] = create(d, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    GET(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, MOST_CONFIGS, &count,
        configs);

    for (int index = 0; index < count && d->parts + 2 <= MOST_PARTS; index++) {
        cudnnBackendDescriptor_t engine = create(d, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
        int64_t found = -1;
        GET(configs[index], CUDNN_ATTR_ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, &(int64_t){0},
            &engine);
        GET(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, INT64, 1, &(int64_t){0}, &found);
        if (found != wanted)
            continue;
        d->plan = create(d, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
        SET(d->plan, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, HANDLE, 1, &d->handle);
        LINK(d->plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configs[index]);
        if (cudnnBackendFinalize(d->plan) == CUDNN_STATUS_SUCCESS)
            return;
    }
    bench_require(1, "finding the library's engine in cuDNN's list");
}

static void compare(gpunn_context *context, cudnnHandle_t handle, const layer *shape)
{
    direct d = {.layer = shape, .params = GPUNN_CONV_INIT, .handle = handle};
    d.params.pad[0] = d.params.pad[1] = shape->taps / 2;
    verify_conv_spec spec;
    REQUIRE(verify_conv_dense(shape->pass, shape->type, shape->channels_last, 4,
                              (int64_t[]){shape->batch, shape->inputs, shape->side, shape->side},
                              (int64_t[]){shape->outputs, shape->inputs, shape->taps, shape->taps},
                              &d.params, &spec));
    d.tensor[INPUT] = overhead_operand(context, spec.input);
    d.tensor[FILTER] = overhead_operand(context, spec.filter);
    d.tensor[OUTPUT] = overhead_operand(context, spec.output);
    call_ours(context, &d);
    const char *engine = strstr(gpunn_context_last_choice(context), "engine ");
    plan_engine(&d, engine ? strtol(engine + strlen("engine "), NULL, 10) : -1);
    int64_t bytes = 0;
    GET(d.plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, INT64, 1, &(int64_t){0}, &bytes);
    REQUIRE(gpunn_memory_allocate(context, (size_t)bytes, &d.workspace));

    char label[96];
    snprintf(label, sizeof label, "%s %s %s %dx%dx%d^2 to %d%s", verify_conv_operation(shape->pass),
             gpunn_type_name(shape->type), shape->channels_last ? "nhwc" : "nchw",
             (int)shape->batch, (int)shape->inputs, (int)shape->side, (int)shape->outputs,
             shape->bound ? ", bound" : "");
    overhead_compare(context, label, call_ours, call_cudnn, &d);
    REQUIRE(gpunn_memory_free(context, d.workspace));
    REQUIRE(cudnnBackendDestroyDescriptor(d.pack));
    while (d.parts > 0)
        REQUIRE(cudnnBackendDestroyDescriptor(d.part[--d.parts]));
}

void overhead_cudnn(gpunn_context *context)
{
    static const layer layers[] = {
        {VERIFY_CONV_FORWARD, GPUNN_F16, true, false, 1, 64, 64, 14, 3},
        {VERIFY_CONV_FORWARD, GPUNN_F16, true, true, 1, 64, 64, 14, 3},
        {VERIFY_CONV_FORWARD, GPUNN_F16, true, true, 64, 128, 128, 28, 3},
        {VERIFY_CONV_DATA_GRAD, GPUNN_F16, true, true, 64, 128, 128, 14, 3},
        {VERIFY_CONV_FILTER_GRAD, GPUNN_F16, false, true, 64, 96, 96, 35, 3},
        {VERIFY_CONV_FORWARD, GPUNN_F32, false, true, 1, 32, 32, 14, 1},
        {VERIFY_CONV_FORWARD, GPUNN_F32, false, true, 16, 128, 128, 56, 3},
        {VERIFY_CONV_DATA_GRAD, GPUNN_F32, true, true, 64, 480, 192, 14, 1},
        {VERIFY_CONV_FILTER_GRAD, GPUNN_F32, true, true, 64, 128, 160, 14, 3},
    };
    cudnnHandle_t handle = NULL;
    REQUIRE(cudnnCreate(&handle));
    for (size_t index = 0; index < COUNT(layers); index++)
        compare(context, handle, &layers[index]);
    REQUIRE(cudnnDestroy(handle));
}
