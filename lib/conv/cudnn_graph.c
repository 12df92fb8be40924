/* Builds the cuDNN operation graph of a convolution, with its epilogue if that is fused. */
#include "conv/cudnn_graph.h"

enum {
    MAX_OPERATIONS = 4,
    FIRST_VIRTUAL_ID = 100
};

typedef struct builder {
    const gn_cudnn_task *task;
    gn_cudnn_parts *parts;
    cudnnDataType_t type, sum_type;
    cudnnBackendDescriptor_t tensor[GN_MAX_OPERANDS], operation[MAX_OPERATIONS];
    int operations;
} builder;

static const struct pass_names {
    cudnnBackendDescriptorType_t operation;
    cudnnBackendAttributeName_t alpha, beta, convolution, input, filter, output;
} pass_names[] = {
    [GN_CONV_FORWARD] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                         CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                         CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
                         CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                         CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                         CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                         CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
    [GN_CONV_DATA_GRAD] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY},
    [GN_CONV_FILTER_GRAD] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY},
};

static const cudnnDataType_t data_types[] = {
    [GPUNN_F16] = CUDNN_DATA_HALF,
    [GPUNN_BF16] = CUDNN_DATA_BFLOAT16,
    [GPUNN_F32] = CUDNN_DATA_FLOAT,
    [GPUNN_F64] = CUDNN_DATA_DOUBLE,
};

static const cudnnPointwiseMode_t activations[] = {
    [GPUNN_RELU] = CUDNN_POINTWISE_RELU_FWD,
    [GPUNN_GELU] = CUDNN_POINTWISE_GELU_FWD,
    [GPUNN_SILU] = CUDNN_POINTWISE_SWISH_FWD,
};

void gn_cudnn_destroy(cudnnBackendDescriptor_t descriptor)
{
    if (descriptor)
        gn_cudnn.cudnnBackendDestroyDescriptor(descriptor);
}

void gn_cudnn_parts_destroy(gn_cudnn_parts *parts)
{
    while (parts->count > 0)
        gn_cudnn_destroy(parts->part[--parts->count]);
}

gpunn_status gn_cudnn_make(cudnnBackendDescriptorType_t type, const gn_cudnn_attribute *attributes,
                           cudnnBackendDescriptor_t *descriptor)
{
    cudnnBackendDescriptor_t made = NULL;
    gpunn_status status = GN_CUDNN_ASK(cudnnBackendCreateDescriptor, type, &made);
    for (const gn_cudnn_attribute *at = attributes; at->count > 0 && status == GPUNN_OK; at++)
        status =
            GN_CUDNN_ASK(cudnnBackendSetAttribute, made, at->name, at->type, at->count, at->values);
    if (status == GPUNN_OK)
        status = GN_CUDNN_ASK(cudnnBackendFinalize, made);
    if (status != GPUNN_OK)
        gn_cudnn_destroy(made);
    *descriptor = status == GPUNN_OK ? made : NULL;
    return status;
}

static gpunn_status add_part(builder *build, cudnnBackendDescriptorType_t type,
                             const gn_cudnn_attribute *attributes,
                             cudnnBackendDescriptor_t *descriptor)
{
    GN_TRY(gn_cudnn_make(type, attributes, descriptor));
    build->parts->part[build->parts->count++] = *descriptor;
    return GPUNN_OK;
}

/* An operand's tensor, or one of the result's shape between two operations. cuDNN has no
 * convolution of one axis, so such a tensor gets a height of 1. */
static gpunn_status add_tensor(builder *build, int operand, bool is_virtual,
                               cudnnBackendDescriptor_t *descriptor)
{
    gpunn_tensor given = build->task->tensor[operand];
    if (given.rank == 3) {
        given.rank = 4;
        given.shape[3] = given.shape[2];
        given.shape[2] = 1;
    }
    gpunn_tensor dense = (build->task->channels_last
                              ? gpunn_tensor_channels_last
                              : gpunn_tensor_dense)(NULL, given.type, given.rank, given.shape);
    int64_t id = is_virtual ? FIRST_VIRTUAL_ID + build->operations : operand + 1;
    const gn_cudnn_attribute attributes[] = {
        {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1,
         is_virtual ? &build->sum_type : &build->type},
        {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, dense.rank, dense.shape},
        {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, dense.rank, dense.strides},
        {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &id},
        {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &(int64_t){GN_MAX_ALIGNMENT}},
        {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, 1, &is_virtual},
        {0},
    };
    return add_part(build, CUDNN_BACKEND_TENSOR_DESCRIPTOR, attributes, descriptor);
}

static gpunn_status add_geometry(builder *build, cudnnBackendDescriptor_t *descriptor)
{
    const gn_problem *problem = build->task->problem;
    gn_conv_roles roles = gn_conv_roles_of(problem);
    int given = problem->operand[GN_OUTPUT].rank - 2;
    int64_t axes = GN_MAX(given, 2);
    int64_t stride[GN_CONV_AXES] = {1};
    int64_t dilation[GN_CONV_AXES] = {1};
    int64_t pad[GN_CONV_AXES] = {0};
    int64_t pad_end[GN_CONV_AXES] = {0};
    for (int axis = 0; axis < given; axis++) {
        int64_t to = axes - given + axis;
        int64_t taps = problem->operand[roles.filter].shape[axis + 2];
        stride[to] = problem->option[GN_CONV_STRIDE + axis];
        dilation[to] = taps > 1 ? problem->option[GN_CONV_DILATION + axis] : 1;
        pad[to] = problem->option[GN_CONV_PAD + axis];
        pad_end[to] = gn_cudnn_pad_end(problem, axis);
    }
    const gn_cudnn_attribute attributes[] = {
        {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &build->sum_type},
        {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1,
         &(cudnnConvolutionMode_t){CUDNN_CROSS_CORRELATION}},
        {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, 1, &axes},
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, axes, pad},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, axes, pad_end},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, axes, dilation},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, axes, stride},
        {0},
    };
    return add_part(build, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, attributes, descriptor);
}

static gpunn_status add_convolution(builder *build)
{
    gn_conv_roles roles = gn_conv_roles_of(build->task->problem);
    const struct pass_names *names = &pass_names[roles.pass];
    cudnnBackendDescriptor_t geometry = NULL;
    GN_TRY(add_geometry(build, &geometry));

    bool wide = build->type == CUDNN_DATA_DOUBLE;
    cudnnBackendAttributeType_t scalar = wide ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
    double f64[] = {gn_conv_fixed_alpha(build->task->problem), 0};
    float f32[] = {(float)f64[0], 0};
    const gn_cudnn_attribute attributes[] = {
        {names->input, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &build->tensor[roles.input]},
        {names->filter, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &build->tensor[roles.filter]},
        {names->output, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &build->tensor[roles.output]},
        {names->convolution, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &geometry},
        {names->alpha, scalar, 1, wide ? (void *)&f64[0] : &f32[0]},
        {names->beta, scalar, 1, wide ? (void *)&f64[1] : &f32[1]},
        {0},
    };
    return add_part(build, names->operation, attributes, &build->operation[build->operations++]);
}

/* Applies `mode` to the result so far, and to `operand` unless that is GN_OUTPUT. */
static gpunn_status add_pointwise(builder *build, cudnnPointwiseMode_t mode, int operand, bool last)
{
    cudnnBackendDescriptor_t function = NULL;
    const gn_cudnn_attribute function_attributes[] = {
        {CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &mode},
        {CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, 1, &build->sum_type},
        {CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION,
         mode == CUDNN_POINTWISE_RELU_FWD, &(int){CUDNN_PROPAGATE_NAN}},
        {0},
    };
    GN_TRY(add_part(build, CUDNN_BACKEND_POINTWISE_DESCRIPTOR, function_attributes, &function));

    cudnnBackendDescriptor_t before = build->tensor[GN_OUTPUT];
    GN_TRY(add_tensor(build, GN_OUTPUT, !last, &build->tensor[GN_OUTPUT]));
    if (operand != GN_OUTPUT)
        GN_TRY(add_tensor(build, operand, false, &build->tensor[operand]));
    const gn_cudnn_attribute attributes[] = {
        {CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &function},
        {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &before},
        {CUDNN_ATTR_OPERATION_POINTWISE_YDESC, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
         &build->tensor[GN_OUTPUT]},
        {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, CUDNN_TYPE_BACKEND_DESCRIPTOR, operand != GN_OUTPUT,
         &build->tensor[operand]},
        {0},
    };
    cudnnBackendDescriptor_t *operation = &build->operation[build->operations++];
    return add_part(build, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, attributes, operation);
}

/* The residual comes before the bias, as in the pattern of cuDNN's precompiled engines. */
static gpunn_status add_epilogue(builder *build)
{
    const gn_problem *problem = build->task->problem;
    int64_t activation = problem->option[GN_CONV_ACTIVATION];
    bool linear = activation == GPUNN_IDENTITY;
    bool biased = gn_problem_has(problem, GN_CONV_BIAS);
    if (gn_problem_has(problem, GN_CONV_RESIDUAL))
        GN_TRY(add_pointwise(build, CUDNN_POINTWISE_ADD, GN_CONV_RESIDUAL, linear && !biased));
    if (biased)
        GN_TRY(add_pointwise(build, CUDNN_POINTWISE_ADD, GN_CONV_BIAS, linear));
    return linear ? GPUNN_OK : add_pointwise(build, activations[activation], GN_OUTPUT, true);
}

gpunn_status gn_cudnn_build_graph(cudnnHandle_t handle, const gn_cudnn_task *task,
                                  gn_cudnn_parts *parts, cudnnBackendDescriptor_t *graph)
{
    gpunn_type type = task->tensor[GN_OUTPUT].type;
    builder build = {
        .task = task,
        .parts = parts,
        .type = data_types[type],
        .sum_type = type == GPUNN_F64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT,
    };
    for (int operand = GN_OUTPUT; operand <= GN_CONV_SECOND; operand++)
        GN_TRY(add_tensor(&build, operand, operand == GN_OUTPUT && task->fused,
                          &build.tensor[operand]));
    GN_TRY(add_convolution(&build));
    if (task->fused)
        GN_TRY(add_epilogue(&build));
    const gn_cudnn_attribute attributes[] = {
        {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, build.operations,
         build.operation},
        {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle},
        {0},
    };
    return add_part(&build, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, attributes, graph);
}
