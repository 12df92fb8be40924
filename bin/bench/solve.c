/* Turns the cases of the solvers into jobs. */
#include "verify/solve.h"
#include "bin/bench/build.h"

#include <string.h>

gpunn_status bench_build_solve(const bench_case *c, gpunn_context *context, double *bytes,
                               verify_job **job, bench_message *why)
{
    gpunn_type type = (gpunn_type)bench_number(c, KEY_TYPE);
    if (type != GPUNN_COMPLEX_F32 && type != GPUNN_COMPLEX_F64 &&
        bench_check_type(c, GPUNN_F32, "f32, f64 or a complex type", why) != GPUNN_OK)
        return GPUNN_ERROR_INVALID;
    verify_solve_task task = VERIFY_CHOLESKY;
    while (task < VERIFY_LEAST_SQUARES && strcmp(verify_solve_names[task], c->operation->name) != 0)
        task++;
    int64_t n = bench_number(c, KEY_N);
    verify_solve_spec spec = verify_solve_dense(task, type, bench_number(c, KEY_BATCH), n, n, 1);
    const gpunn_tensor *present[VERIFY_SOLVE_OPERANDS + 1] = {};
    for (int i = 0, count = 0; i < VERIFY_SOLVE_OPERANDS; i++)
        if (spec.operand[i].type)
            present[count++] = &spec.operand[i];
    gpunn_status status = bench_add_bytes(present, bytes, why);
    return status == GPUNN_OK && context
               ? bench_explain(verify_solve_create(context, &spec, job), why)
               : status;
}
