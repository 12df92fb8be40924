/* Lists the operations, so that method names can be checked and enumerated. */
#include "conv/conv.h"
#include "core/plan.h"
#include "fft/fft.h"
#include "gemm/gemm.h"
#include "layers/layers.h"
#include "solve/solve.h"

const gn_operation *const gn_operations[] = {
    &gn_conv_operation,
    &gn_conv_data_grad_operation,
    &gn_conv_filter_grad_operation,
    &gn_conv_bias_grad_operation,
    &gn_gemm_operation,
    GN_FFT_OPERATIONS GN_SOLVE_OPERATIONS GN_LAYERS_OPERATIONS NULL,
};
