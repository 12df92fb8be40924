/* Lists the operations, so that method names can be checked and enumerated. */
#include "conv/conv.h"
#include "core/plan.h"
#include "fft/fft.h"
#include "gemm/gemm.h"
#include "layers/map.h"

const gn_operation *const gn_operations[] = {
    &gn_conv_operation,
    &gn_conv_data_grad_operation,
    &gn_conv_filter_grad_operation,
    &gn_conv_bias_grad_operation,
    &gn_fft_operations[GN_FFT],
    &gn_gemm_operation,
    &gn_map_operation,
    NULL,
};
