/* Roots of unity, and their way to the device. */
#include "fft/tables.h"

#include "vendor/driver.h"

#include <math.h>

gn_exact gn_fft_root(int64_t numerator, int64_t denominator)
{
    /* From the nearest quarter turn, so that those are exact and the angle is small. */
    static const gn_exact quarters[] = {1, -I, -1, I};
    numerator %= denominator;
    int64_t quarter = (8 * numerator + denominator) / (2 * denominator);
    long double angle =
        M_PI_2l * (long double)(quarter * denominator - 4 * numerator) / (long double)denominator;
    return (cosl(angle) + sinl(angle) * I) * quarters[quarter % 4];
}

void gn_fft_put(bool wide, void *table, int64_t index, gn_exact value)
{
    if (wide)
        ((double complex *)table)[index] = (double complex)value;
    else
        ((float complex *)table)[index] = (float complex)value;
}

gpunn_status gn_fft_upload(const gn_device *device, const void *host, size_t bytes, void **copy)
{
    GN_TRY(gn_device_allocate(device, bytes, copy));
    if (device->kind == GN_CPU)
        return gn_device_copy(device, host, bytes, *copy);
    CUstream stream = NULL;
    GN_TRY(GN_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    gpunn_status status =
        GN_DRIVER(cuMemcpyAsync, gn_address(*copy), gn_address(host), bytes, stream);
    if (status == GPUNN_OK)
        status = GN_DRIVER(cuStreamSynchronize, stream);
    gn_driver.cuStreamDestroy_v2(stream);
    return status;
}
