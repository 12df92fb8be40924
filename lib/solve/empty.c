/* The method for problems with nothing to factor: whatever output has elements becomes 0. That is
 * the statuses, and the solution of a least-squares problem with no equations. */
#include "layers/map.h"
#include "solve/solve.h"

typedef struct state {
    gn_plan *clear[GN_SOLVE_OPERANDS];
} state;

static bool preferred(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    return gn_solve_is_empty(problem);
}

static gpunn_status plan_empty(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    if (!gn_solve_is_empty(problem))
        return gn_decline("the matrices are not empty");
    state *self = plan->state;
    for (int i = 0; i < GN_SOLVE_OPERANDS; i++) {
        gpunn_tensor output = gn_problem_operand(problem, i);
        gn_request request = {.operation = &gn_map_operation, .operand = {&output}};
        if (gn_operation_writes(problem->operation, i) && gn_problem_has(problem, i) &&
            gn_tensor_count(&output) > 0)
            GN_TRY(gn_plan_child(context, plan, problem, &request, 0, &self->clear[i]));
    }
    return GPUNN_OK;
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    const state *self = plan->state;
    for (int i = 0; i < GN_SOLVE_OPERANDS; i++)
        if (self->clear[i])
            GN_TRY(gn_plan_run(context, self->clear[i],
                               &(gn_arguments){.data = {arguments->data[i]}}));
    return GPUNN_OK;
}

#define EMPTY(kind)                                                                                \
    [kind] = {.name = "empty",                                                                     \
              .device = (kind),                                                                    \
              .state_size = sizeof(state),                                                         \
              .preferred = preferred,                                                              \
              .plan = plan_empty,                                                                  \
              .run = run}

const gn_method gn_solve_empty[2] = {EMPTY(GN_CPU), EMPTY(GN_CUDA)};
