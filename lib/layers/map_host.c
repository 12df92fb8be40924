/* The element-wise operation for a GPU that has no NVRTC: the operands go to the host and back.
 * It is slow and it synchronises, but the vendor's methods keep their epilogues and layouts. */
#include "core/context.h"
#include "layers/map_layout.h"

#include <stdlib.h>
#include <string.h>

typedef struct host_state {
    gn_map_layout layout;
    gn_plan on_cpu;
    bool reads_output;
} host_state;

static gpunn_status plan_host(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    if (!strstr(context->settings.methods, plan->method->name) &&
        gn_library_load(GN_LIBRARY_NVRTC) == GPUNN_OK)
        return gn_decline("it only stands in for NVRTC");
    host_state *state = plan->state;
    gn_map_lay_out(problem, &state->layout);
    state->reads_output = problem->reads_output;
    plan->synchronises = true;
    state->on_cpu = (gn_plan){.method = &gn_map_cpu, .state = calloc(1, gn_map_cpu.state_size)};
    return state->on_cpu.state ? gn_map_cpu.plan(context, problem, &state->on_cpu) : gn_no_memory();
}

/* One transfer for each dense run, since the gaps between them are not ours to write. */
static gpunn_status send_back(const gn_device *device, const gpunn_tensor *output, const char *host,
                              char *data)
{
    int64_t size = (int64_t)gpunn_type_size(output->type);
    int last = output->rank - 1;
    int64_t run = output->strides[last] == 1 ? output->shape[last] : 1;
    for (int64_t position = 0; position < gn_tensor_count(output); position += run) {
        int64_t offset = 0;
        for (int64_t axis = last, rest = position; axis >= 0; rest /= output->shape[axis--])
            offset += rest % output->shape[axis] * output->strides[axis] * size;
        GN_TRY(gn_device_copy(device, host + offset, (size_t)(run * size), data + offset));
    }
    return GPUNN_OK;
}

static gpunn_status round_trip(gpunn_context *context, const host_state *state,
                               const gn_arguments *arguments, char **memory)
{
    const gn_device *device = &context->device;
    gn_arguments on_host = *arguments;
    for (int index = 0; index < GN_MAP_OPERANDS; index++) {
        if (state->layout.operand[index].type == 0)
            continue;
        gn_extent extent = gn_tensor_extent(&state->layout.operand[index]);
        size_t bytes = (size_t)(extent.end - extent.begin);
        memory[index] = malloc(bytes);
        if (!memory[index])
            return gn_no_memory();
        on_host.data[index] = memory[index] - extent.begin;
        if (index != GN_OUTPUT || state->reads_output)
            GN_TRY(gn_device_copy(device, (char *)arguments->data[index] + extent.begin, bytes,
                                  memory[index]));
    }
    GN_TRY(gn_device_synchronize(device));
    GN_TRY(gn_plan_run(context, &state->on_cpu, &on_host));
    return send_back(device, &state->layout.operand[GN_OUTPUT], on_host.data[GN_OUTPUT],
                     arguments->data[GN_OUTPUT]);
}

static gpunn_status run_host(gpunn_context *context, const gn_plan *plan,
                             const gn_arguments *arguments)
{
    char *memory[GN_MAP_OPERANDS] = {0};
    gpunn_status status = round_trip(context, plan->state, arguments, memory);
    gpunn_status waited = gn_device_synchronize(&context->device);
    for (int index = 0; index < GN_MAP_OPERANDS; index++)
        free(memory[index]);
    return status == GPUNN_OK ? waited : status;
}

static void destroy_host(gpunn_context *context, gn_plan *plan)
{
    (void)context;
    free(((host_state *)plan->state)->on_cpu.state);
}

const gn_method gn_map_host = {
    .name = "via-host",
    .device = GN_CUDA,
    .state_size = sizeof(host_state),
    .plan = plan_host,
    .run = run_host,
    .destroy = destroy_host,
};
