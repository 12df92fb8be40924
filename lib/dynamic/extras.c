/* What every binding needs besides the public functions: padding, and a verdict on statuses. */
#include "dynamic/dynamic.h"
#include "layers/map.h"

#include <stdlib.h>

gpunn_status gn_resize(gpunn_context *context, const gpunn_tensor *source,
                       const gpunn_tensor *destination)
{
    if (!source || !destination || source->rank != destination->rank)
        return gn_invalid("it takes a source and a destination of one rank");
    gpunn_tensor from = *source;
    gpunn_tensor to = *destination;
    for (int axis = 0; axis < to.rank; axis++)
        from.shape[axis] = to.shape[axis] = GN_MIN(from.shape[axis], to.shape[axis]);
    if (gn_tensors_overlap(source, destination))
        return gn_invalid("the destination overlaps the source");
    const gn_request zeros = {.operation = &gn_map_operation, .operand[GN_OUTPUT] = destination};
    if (gn_tensor_count(&to) < gn_tensor_count(destination))
        GN_TRY(gn_call(context, &zeros));
    return gpunn_copy(context, 1, &from, &to);
}

static gpunn_status judge(const int32_t *statuses, int64_t count)
{
    static const char *const faults[] = {
        [GPUNN_MATRIX_SINGULAR] = "is singular",
        [GPUNN_MATRIX_INDEFINITE] = "is not positive definite",
        [GPUNN_MATRIX_NOT_FINITE] = "holds a NaN or an infinity",
        [GPUNN_MATRIX_NOT_CONVERGED] = "did not converge",
    };
    for (int64_t i = 0; i < count; i++) {
        if (statuses[i] == GPUNN_MATRIX_OK)
            continue;
        const char *fault = (size_t)statuses[i] < GN_COUNT(faults) ? faults[statuses[i]] : "failed";
        if (count == 1)
            return gn_fail(GPUNN_ERROR_NUMERICAL, "the matrix %s", fault);
        return gn_fail(GPUNN_ERROR_NUMERICAL, "matrix %lld of the batch, counted from 0, %s",
                       (long long)i, fault);
    }
    return GPUNN_OK;
}

gpunn_status gn_statuses_check(gpunn_context *context, const gpunn_tensor *statuses)
{
    int64_t count = gn_tensor_count(statuses);
    gn_extent extent = gn_tensor_extent(statuses);
    if (extent.end != count * (int64_t)sizeof(int32_t) || extent.begin != 0)
        return gn_invalid("check is set, so the statuses must be dense");
    if (count == 0)
        return GPUNN_OK;
    int32_t *values = malloc((size_t)extent.end);
    if (!values)
        return gn_no_memory();
    gpunn_status status =
        gpunn_memory_transfer(context, statuses->data, (size_t)extent.end, values);
    if (status == GPUNN_OK)
        status = judge(values, count);
    free(values);
    return status;
}
