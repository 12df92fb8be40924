/* The layers and copies for a GPU that has no NVRTC: the operands go to the host and back.
 * It is slow and it synchronises, but the vendor's methods keep their epilogues and layouts. */
#include "layers/via_host.h"

#include "core/context.h"
#include "core/planner.h"

#include <stdlib.h>
#include <string.h>

typedef struct host_state {
    gn_problem problem;
} host_state;

static gpunn_status plan_host(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    if (!strstr(context->settings.methods, plan->method->name) &&
        gn_library_load(GN_LIBRARY_NVRTC) == GPUNN_OK)
        return gn_decline("it only stands in for NVRTC");
    const gn_method *on_cpu = NULL;
    for (const gn_method *const *method = problem->operation->methods; *method; method++)
        on_cpu = (*method)->device == GN_CPU ? *method : on_cpu;
    host_state *state = plan->state;
    state->problem = *problem;
    state->problem.workspace_limit = SIZE_MAX / 4;
    plan->synchronises = true;
    return gn_plan_create(context, &state->problem, on_cpu, 0, &plan->first_child);
}

/* Takes from the tensor the axes that make up dense runs, and returns the bytes of one. */
static int64_t cut_into_runs(gpunn_tensor *tensor)
{
    int64_t run = 1;
    for (int pass = 0; pass < tensor->rank; pass++) {
        for (int axis = 0; axis < tensor->rank; axis++) {
            if (tensor->strides[axis] == run) {
                run *= tensor->shape[axis];
                tensor->shape[axis] = 1;
            }
        }
    }
    return run * (int64_t)gpunn_type_size(tensor->type);
}

/* One transfer for each dense run. An output's gaps are not ours to write, but an input's are
 * `harmless`, and cross too where that is quicker. */
static gpunn_status transfer(const gn_device *device, gpunn_tensor tensor, bool harmless,
                             const char *from, char *to)
{
    constexpr int64_t WORTH_A_TRANSFER = 64 << 10;
    gn_extent extent = gn_tensor_extent(&tensor);
    int64_t bytes = cut_into_runs(&tensor);
    int64_t runs = gn_tensor_count(&tensor);
    if (harmless && (extent.end - extent.begin) / runs <= bytes + WORTH_A_TRANSFER)
        return gn_device_copy(device, from + extent.begin, (size_t)(extent.end - extent.begin),
                              to + extent.begin);
    for (int64_t position = 0; position < runs; position++) {
        int64_t offset = 0;
        for (int64_t axis = 0, rest = position; axis < tensor.rank; rest /= tensor.shape[axis++])
            offset += rest % tensor.shape[axis] * tensor.strides[axis];
        offset *= (int64_t)gpunn_type_size(tensor.type);
        GN_TRY(gn_device_copy(device, from + offset, (size_t)bytes, to + offset));
    }
    return GPUNN_OK;
}

/* `memory` has a place for each operand, and then one for the workspace. */
static gpunn_status round_trip(gpunn_context *context, const gn_plan *plan,
                               const gn_arguments *arguments, char **memory)
{
    const gn_problem *problem = &((const host_state *)plan->state)->problem;
    const gn_device *device = &context->device;
    gn_arguments on_host = *arguments;
    on_host.workspace = memory[GN_MAX_OPERANDS] = malloc(plan->first_child->workspace + 1);
    if (!on_host.workspace)
        return gn_no_memory();
    for (int index = 0; index < problem->operand_count; index++) {
        if (!gn_problem_has(problem, index) || gn_tensor_count(&problem->operand[index]) == 0)
            continue;
        gn_extent extent = gn_tensor_extent(&problem->operand[index]);
        memory[index] = malloc((size_t)(extent.end - extent.begin));
        if (!memory[index])
            return gn_no_memory();
        on_host.data[index] = memory[index] - extent.begin;
        if (index != GN_OUTPUT || problem->reads_output)
            GN_TRY(transfer(device, problem->operand[index], true, arguments->data[index],
                            on_host.data[index]));
    }
    GN_TRY(gn_device_synchronize(device));
    GN_TRY(gn_plan_run(context, plan->first_child, &on_host));
    for (int index = 0; index < problem->operand_count; index++)
        if (memory[index] && gn_operation_writes(problem->operation, index))
            GN_TRY(transfer(device, problem->operand[index], false, on_host.data[index],
                            arguments->data[index]));
    return GPUNN_OK;
}

static gpunn_status run_host(gpunn_context *context, const gn_plan *plan,
                             const gn_arguments *arguments)
{
    char *memory[GN_MAX_OPERANDS + 1] = {};
    gpunn_status status = round_trip(context, plan, arguments, memory);
    gpunn_status waited = gn_device_synchronize(&context->device);
    for (size_t index = 0; index < GN_COUNT(memory); index++)
        free(memory[index]);
    return status == GPUNN_OK ? waited : status;
}

const gn_method gn_via_host = {
    .name = "via-host",
    .device = GN_CUDA,
    .state_size = sizeof(host_state),
    .plan = plan_host,
    .run = run_host,
};
