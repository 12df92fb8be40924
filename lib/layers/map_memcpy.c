/* Dense copies of one type as one transfer of bytes, which needs no kernel and so no NVRTC. */
#include "core/context.h"
#include "layers/map_layout.h"

static bool is_one_block(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    gn_map_layout layout;
    gn_map_lay_out(problem, &layout);
    const gpunn_tensor *output = &layout.operand[GN_OUTPUT];
    int64_t count = gn_tensor_count(output);
    bool dense = output->shape[layout.column] == count && output->strides[layout.column] == 1 &&
                 layout.operand[GN_MAP_INPUT].strides[layout.column] == 1;
    return layout.copies && (dense || count == 1);
}

static gpunn_status plan_memcpy(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    const gpunn_tensor *output = &problem->operand[GN_OUTPUT];
    if (!is_one_block(context, problem))
        return gn_decline("it takes only unscaled copies between dense tensors of one type and "
                          "layout");
    size_t *bytes = plan->state;
    *bytes = problem->in_place[GN_MAP_INPUT] ? 0 : (size_t)gn_tensor_extent(output).end;
    return GPUNN_OK;
}

static gpunn_status run_memcpy(gpunn_context *context, const gn_plan *plan,
                               const gn_arguments *arguments)
{
    const size_t *bytes = plan->state;
    if (*bytes == 0)
        return GPUNN_OK;
    return gn_device_copy(&context->device, arguments->data[GN_MAP_INPUT], *bytes,
                          arguments->data[GN_OUTPUT]);
}

#define MEMCPY_METHOD(kind)                                                                        \
    {                                                                                              \
        .name = "memcpy",                                                                          \
        .device = (kind),                                                                          \
        .state_size = sizeof(size_t),                                                              \
        .preferred = is_one_block,                                                                 \
        .plan = plan_memcpy,                                                                       \
        .run = run_memcpy,                                                                         \
    }

const gn_method gn_map_memcpy_cpu = MEMCPY_METHOD(GN_CPU);
const gn_method gn_map_memcpy_cuda = MEMCPY_METHOD(GN_CUDA);
