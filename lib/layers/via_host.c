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

/* One transfer for each dense run, since the gaps between them are not ours to write. */
static gpunn_status send_back(const gn_device *device, gpunn_tensor output, const char *host,
                              char *data)
{
    int64_t size = (int64_t)gpunn_type_size(output.type);
    int64_t run = 1;
    for (int pass = 0; pass < output.rank; pass++) {
        for (int axis = 0; axis < output.rank; axis++) {
            if (output.strides[axis] == run) {
                run *= output.shape[axis];
                output.shape[axis] = 1;
            }
        }
    }
    for (int64_t position = 0; position < gn_tensor_count(&output); position++) {
        int64_t offset = 0;
        for (int64_t axis = 0, rest = position; axis < output.rank; rest /= output.shape[axis++])
            offset += rest % output.shape[axis] * output.strides[axis] * size;
        GN_TRY(gn_device_copy(device, host + offset, (size_t)(run * size), data + offset));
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
        size_t bytes = (size_t)(extent.end - extent.begin);
        memory[index] = malloc(bytes);
        if (!memory[index])
            return gn_no_memory();
        on_host.data[index] = memory[index] - extent.begin;
        if (index != GN_OUTPUT || problem->reads_output)
            GN_TRY(gn_device_copy(device, (char *)arguments->data[index] + extent.begin, bytes,
                                  memory[index]));
    }
    GN_TRY(gn_device_synchronize(device));
    GN_TRY(gn_plan_run(context, plan->first_child, &on_host));
    for (int index = 0; index < problem->operand_count; index++)
        if (memory[index] && gn_operation_writes(problem->operation, index))
            GN_TRY(send_back(device, problem->operand[index], on_host.data[index],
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
