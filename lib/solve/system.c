/* Brings a solver's problem into normal form. */
#include "solve/solve.h"

#include <gpunn/solve.h>

#include <inttypes.h>

_Static_assert(GN_SINGULAR == +GPUNN_MATRIX_SINGULAR && GN_INDEFINITE == +GPUNN_MATRIX_INDEFINITE &&
                   GN_NOT_FINITE == +GPUNN_MATRIX_NOT_FINITE &&
                   GN_NOT_CONVERGED == +GPUNN_MATRIX_NOT_CONVERGED,
               "kernels write the public statuses");

enum {
    MOST_LENGTH = 1 << 30
};

int gn_solve_own_axes(const gn_problem *problem, int operand)
{
    gn_task task = gn_solve_task(problem);
    bool is_values = operand == GN_SOLVE_RESULT && (task == GN_TASK_EIGH || task == GN_TASK_SVD);
    return operand == GN_SOLVE_STATUSES ? 0 : operand == GN_SOLVE_PIVOTS || is_values ? 1 : 2;
}

gpunn_tensor gn_solve_batched(const gn_problem *problem, const gpunn_tensor *last, int axes)
{
    const gpunn_tensor *leader =
        &problem->operand[gn_task_has_b(gn_solve_task(problem)) ? GN_SOLVE_RESULT : GN_SOLVE_A];
    gpunn_tensor tensor = {.type = last->type};
    for (; tensor.rank < leader->rank - 2; tensor.rank++)
        tensor.shape[tensor.rank] = leader->shape[tensor.rank];
    for (int axis = GN_MAX(last->rank - axes, 0); axis < last->rank; axis++)
        tensor.shape[tensor.rank++] = last->shape[axis];
    return tensor;
}

bool gn_solve_is_empty(const gn_problem *problem)
{
    return gn_tensor_count(&problem->operand[GN_SOLVE_A]) == 0 ||
           gn_tensor_count(&problem->operand[GN_SOLVE_RESULT]) == 0;
}

void gn_stack_transpose(gn_stack *stack)
{
    gn_stack before = *stack;
    stack->rows = before.columns;
    stack->columns = before.rows;
    stack->row_stride = before.column_stride;
    stack->column_stride = before.row_stride;
}

/* Describes the matrices, and leaves their batch axes in `batch`. */
static gn_stack stack_of(const gn_problem *problem, int operand, gpunn_tensor *batch)
{
    const gpunn_tensor *tensor = &problem->operand[operand];
    int axes = gn_solve_own_axes(problem, operand);
    int last = GN_MAX(tensor->rank - 1, 0);
    int before = GN_MAX(last - 1, 0);
    gpunn_tensor target = gn_solve_batched(problem, tensor, axes);
    gn_tensor_broadcast(tensor, &target, batch);
    batch->rank -= axes;
    return (gn_stack){
        .rows = axes > 1 ? tensor->shape[before] : 1,
        .columns = axes > 0 ? tensor->shape[last] : 1,
        .row_stride = axes > 1 ? tensor->strides[before] : 0,
        .column_stride = axes > 0 ? tensor->strides[last] : 0,
        .element_size = (int32_t)gpunn_type_size(tensor->type),
        .source = operand,
    };
}

static void transpose_svd(gn_stack *stack)
{
    gn_stack left = stack[GN_SOLVE_LEFT];
    stack[GN_SOLVE_LEFT] = stack[GN_SOLVE_RIGHT];
    stack[GN_SOLVE_RIGHT] = left;
    gn_stack_transpose(&stack[GN_SOLVE_A]);
    gn_stack_transpose(&stack[GN_SOLVE_LEFT]);
    gn_stack_transpose(&stack[GN_SOLVE_RIGHT]);
}

gpunn_status gn_system_of(const gn_problem *problem, gn_system *system)
{
    if (gn_solve_is_empty(problem))
        return gn_decline("the matrices are empty");
    *system = (gn_system){.batch.count = 1,
                          .task = gn_solve_task(problem),
                          .part = (int32_t)problem->option[GN_SOLVE_PART],
                          .divides = (int32_t)problem->option[GN_SOLVE_DIVIDES]};
    gpunn_tensor batches[GN_SOLVE_OPERANDS];
    gn_stack *present[GN_SOLVE_OPERANDS];
    int count = 0;
    for (int i = 0; i < GN_SOLVE_OPERANDS; i++) {
        if (!gn_problem_has(problem, i))
            continue;
        system->stack[i] = stack_of(problem, i, &batches[count]);
        present[count++] = &system->stack[i];
        int64_t longest = GN_MAX(system->stack[i].rows, system->stack[i].columns);
        if (longest > MOST_LENGTH)
            return gn_decline("%s has an axis of %" PRId64 ", and the limit is 2^30",
                              problem->operation->operand_names[i], longest);
    }
    gn_tensors_merge_axes(batches, count);
    gn_batch *batch = &system->batch;
    batch->rank = batches[0].rank;
    for (int axis = 0; axis < batch->rank; axis++) {
        batch->shape[axis] = batches[0].shape[batch->rank - 1 - axis];
        batch->count *= batch->shape[axis];
        for (int i = 0; i < count; i++)
            present[i]->batch_stride[axis] = batches[i].strides[batch->rank - 1 - axis];
    }
    const gn_stack *a = &system->stack[GN_SOLVE_A];
    if (system->task == GN_TASK_SVD && a->rows < a->columns)
        transpose_svd(system->stack);
    return GPUNN_OK;
}

void gn_system_bind(gn_system *system, const gn_arguments *arguments)
{
    for (gn_stack *stack = system->stack; stack < system->stack + GN_SOLVE_OPERANDS; stack++)
        stack->data = stack->element_size ? arguments->data[stack->source] : NULL;
    system->cutoff = arguments->scalar[0];
}

static bool is_by_rows(const gn_stack *stack)
{
    return (stack->rows == 1 || stack->row_stride == stack->columns) &&
           (stack->columns == 1 || stack->column_stride == 1);
}

int gn_stack_order(const gn_batch *batch, const gn_stack *stack)
{
    if (!stack->element_size)
        return GN_ABSENT;
    if (batch->count > 1 &&
        (batch->rank > 1 || stack->batch_stride[0] != stack->rows * stack->columns))
        return GN_STRIDED;
    gn_stack transposed = *stack;
    gn_stack_transpose(&transposed);
    return is_by_rows(stack) ? GN_BY_ROWS : is_by_rows(&transposed) ? GN_BY_COLUMNS : GN_STRIDED;
}
