/* Adds the bias and applies the activation after a vendor's product, in a pass of their own. */
#include "gemm/gemm.h"
#include "layers/map.h"

gpunn_status gn_gemm_plan_epilogue(gpunn_context *context, gn_plan *plan, const gn_problem *problem,
                                   bool adds_bias, gn_plan **epilogue)
{
    adds_bias &= gn_problem_has(problem, GN_GEMM_BIAS);
    if (!adds_bias && !problem->option[GN_GEMM_ACTIVATION])
        return GPUNN_OK;
    gpunn_tensor c = gn_problem_operand(problem, GN_GEMM_C);
    gpunn_tensor bias = gn_problem_operand(problem, GN_GEMM_BIAS);
    gn_request request = {
        .operation = &gn_map_operation,
        .operand = {[GN_OUTPUT] = &c,
                    [GN_MAP_INPUT] = &c,
                    [GN_MAP_BIAS] = adds_bias ? &bias : NULL},
        .alpha = {1},
    };
    gn_activation_store(gn_activation_load(&problem->option[GN_GEMM_ACTIVATION]),
                        &request.option[GN_MAP_ACTIVATION]);
    return gn_plan_child(context, plan, problem, &request, 0, epilogue);
}

gpunn_status gn_gemm_run_epilogue(gpunn_context *context, const gn_plan *epilogue,
                                  const gn_arguments *arguments)
{
    if (!epilogue)
        return GPUNN_OK;
    gn_arguments in_place = {
        .data = {[GN_OUTPUT] = arguments->data[GN_GEMM_C],
                 [GN_MAP_INPUT] = arguments->data[GN_GEMM_C],
                 [GN_MAP_BIAS] = arguments->data[GN_GEMM_BIAS]},
        .alpha = {1},
    };
    return gn_plan_run(context, epilogue, &in_place);
}
