/* The public strided, converting copy. */
#include "layers/map.h"

#include <gpunn/memory.h>

gpunn_status gpunn_copy(gpunn_context *context, double scale, const gpunn_tensor *source,
                        const gpunn_tensor *destination)
{
    if (!source)
        return gn_finish("gpunn_copy", gn_invalid("the source is NULL"));
    gn_request request = {
        .operation = &gn_map_operation,
        .operand = {[GN_OUTPUT] = destination, [GN_MAP_INPUT] = source},
        .alpha = {scale},
    };
    return gn_call(context, &request);
}
