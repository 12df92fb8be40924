/* When default planning prefers our kernels to cuFFT. Each of them is compiled for one length. */
#include "fft/methods.h"

/* A fused kernel saves several launches at any size, so only the smallest do not repay compiling.
 */
static const int64_t least_fused_outputs = 1 << 12;

bool gn_fused_repays(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    return gn_tensor_count(&problem->operand[GN_OUTPUT]) >= least_fused_outputs;
}
