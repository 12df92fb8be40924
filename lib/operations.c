/* Lists the operations, so that method names can be checked and enumerated. */
#include "core/plan.h"
#include "fft/fft.h"
#include "layers/map.h"

const gn_operation *const gn_operations[] = {
    &gn_fft_operations[GN_FFT],
    &gn_map_operation,
    NULL,
};
