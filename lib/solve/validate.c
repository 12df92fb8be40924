/* The rules for the types and shapes of the solvers' operands. */
#include "solve/solve.h"

#include <inttypes.h>
#include <string.h>

static gpunn_status check_type(const gn_problem *problem, int operand)
{
    gpunn_type a = problem->operand[GN_SOLVE_A].type;
    gpunn_type wanted = a;
    if (operand == GN_SOLVE_STATUSES || operand == GN_SOLVE_PIVOTS)
        wanted = GPUNN_I32;
    else if (gn_solve_own_axes(problem, operand) == 1)
        wanted = gn_real_type(a);
    gpunn_type type = problem->operand[operand].type;
    if (type == wanted)
        return GPUNN_OK;
    return gn_invalid("%s has type %s, but must be %s when a is %s",
                      problem->operation->operand_names[operand], gpunn_type_name(type),
                      gpunn_type_name(wanted), gpunn_type_name(a));
}

/* The operand's own axes as they must be, in a matrix's last two places. */
static gpunn_tensor wanted_matrix(const gn_problem *problem, int operand)
{
    const gpunn_tensor *a = &problem->operand[GN_SOLVE_A];
    const gpunn_tensor *b = &problem->operand[GN_SOLVE_B];
    int64_t m = a->shape[a->rank - 2];
    int64_t n = a->shape[a->rank - 1];
    int64_t k = GN_MIN(m, n);
    gn_task task = gn_solve_task(problem);
    gpunn_tensor matrix = {.rank = 2, .shape = {m, n}};
    if (operand == GN_SOLVE_RIGHT || (operand == GN_SOLVE_RESULT && task == GN_TASK_QR))
        matrix.shape[0] = k;
    if (operand == GN_SOLVE_LEFT || gn_solve_own_axes(problem, operand) == 1)
        matrix.shape[1] = k;
    if (operand == GN_SOLVE_RESULT && gn_task_has_b(task))
        matrix.shape[0] = n;
    if (operand != GN_SOLVE_A && gn_task_has_b(task))
        matrix.shape[1] = b->shape[b->rank - 1];
    return matrix;
}

static gpunn_status check_shape(const gn_problem *problem, int operand)
{
    const gpunn_tensor *a = &problem->operand[GN_SOLVE_A];
    const gpunn_tensor *tensor = &problem->operand[operand];
    const char *name = problem->operation->operand_names[operand];
    gpunn_tensor matrix = wanted_matrix(problem, operand);
    gpunn_tensor wanted = gn_solve_batched(problem, &matrix, gn_solve_own_axes(problem, operand));
    gn_shape_text shape = gn_shape_print(tensor->shape, tensor->rank);
    if (gn_operation_writes(problem->operation, operand)) {
        if (tensor->rank == wanted.rank &&
            memcmp(tensor->shape, wanted.shape, (size_t)wanted.rank * sizeof(int64_t)) == 0)
            return GPUNN_OK;
        return gn_invalid("%s has shape %s, but must have %s when a has %s", name, shape.text,
                          gn_shape_print(wanted.shape, wanted.rank).text,
                          gn_shape_print(a->shape, a->rank).text);
    }
    if (tensor->shape[tensor->rank - 2] != matrix.shape[0])
        return gn_invalid("b has shape %s, but must have a's %" PRId64 " rows", shape.text,
                          matrix.shape[0]);
    const gpunn_tensor *x = &problem->operand[GN_SOLVE_RESULT];
    if (!gn_tensor_broadcast(tensor, &wanted, &matrix))
        return gn_invalid("%s has shape %s, whose batch axes do not broadcast to x's shape %s",
                          name, shape.text, gn_shape_print(x->shape, x->rank).text);
    return GPUNN_OK;
}

static gpunn_status check_in_place(const gn_problem *problem, int operand)
{
    const gpunn_tensor *input = &problem->operand[operand];
    const gpunn_tensor *output = &problem->operand[GN_SOLVE_RESULT];
    bool same = input->rank == output->rank;
    for (int axis = 0; axis < input->rank; axis++)
        same &= input->shape[axis] == output->shape[axis] &&
                (input->shape[axis] <= 1 || input->strides[axis] == output->strides[axis]);
    if (same)
        return GPUNN_OK;
    const char *const *names = problem->operation->operand_names;
    return gn_invalid("%s starts where %s does, with strides %s against %s, but in place they must "
                      "have one shape and the same strides",
                      names[GN_SOLVE_RESULT], names[operand],
                      gn_shape_print(output->strides, output->rank).text,
                      gn_shape_print(input->strides, input->rank).text);
}

static gpunn_status check_matrices(const gn_problem *problem)
{
    const char *const *names = problem->operation->operand_names;
    gn_task task = gn_solve_task(problem);
    int needed = task == GN_TASK_LU ? GN_SOLVE_PIVOTS : gn_task_has_b(task) ? GN_SOLVE_B : 0;
    if (!gn_problem_has(problem, needed))
        return gn_invalid("%s is NULL", names[needed]);
    for (int i = GN_SOLVE_RESULT; i <= GN_SOLVE_B; i++)
        if ((i == GN_SOLVE_A || gn_task_has_b(task)) && problem->operand[i].rank < 2)
            return gn_invalid("%s has rank %d, but a matrix has at least 2 axes", names[i],
                              problem->operand[i].rank);
    const gpunn_tensor *a = &problem->operand[GN_SOLVE_A];
    if (gn_type_is_half(a->type) || gn_type_is_integer(a->type))
        return gn_invalid("a has type %s, but must be f32, f64 or complex; gpunn_copy converts it",
                          gpunn_type_name(a->type));
    bool any_shape = task == GN_TASK_LU || task == GN_TASK_QR || task >= GN_TASK_SVD;
    if (!any_shape && a->shape[a->rank - 2] != a->shape[a->rank - 1])
        return gn_invalid("a has shape %s, but its matrices must be square",
                          gn_shape_print(a->shape, a->rank).text);
    return GPUNN_OK;
}

gpunn_status gn_solve_validate(const gn_problem *problem)
{
    GN_TRY(check_matrices(problem));
    for (int step = 0; step < GN_SOLVE_OPERANDS; step++) {
        int operand = step <= GN_SOLVE_B ? GN_SOLVE_B - step : step; /* the inputs first */
        if (!gn_problem_has(problem, operand))
            continue;
        GN_TRY(check_type(problem, operand));
        GN_TRY(check_shape(problem, operand));
        if (problem->in_place[operand])
            GN_TRY(check_in_place(problem, operand));
    }
    return GPUNN_OK;
}
