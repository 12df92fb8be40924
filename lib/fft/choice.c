/* When default planning prefers our kernels to cuFFT. */
#include "fft/history.h"
#include "fft/methods.h"

bool gn_fft_prefers_chip(const gpunn_context *context, const gn_problem *problem)
{
    return !context && !problem;
}

bool gn_fft_prefers_axes(const gpunn_context *context, const gn_problem *problem)
{
    return !context && !problem;
}

bool gn_fused_repays(const gpunn_context *context, const gn_problem *problem)
{
    return !context && !problem;
}
