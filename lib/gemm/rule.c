/* What the f32 methods' rules share. */
#include "gemm/gemm.h"

#include <math.h>

#define SLOWEST 2.0 /* times the vendor's, on any data */

gpunn_status gn_gemm_check_f32(const gn_problem *problem)
{
    if (problem->operand[GN_GEMM_A].type != GPUNN_F32)
        return gn_decline("it is for f32");
    if (problem->precision == GPUNN_PRECISION_IEEE)
        return gn_decline("the precision is ieee");
    return GPUNN_OK;
}

double gn_gemm_time_for_rule(gn_gemm_time time, const gn_product *product)
{
    double vendor = gn_gemm_vendor_estimate(product, 1);
    return time.worst <= SLOWEST * vendor ? time.usual : fmax(time.usual, vendor);
}
