// Multiplies out the reflectors of a QR factorisation into q, in place, as LAPACK's xUNG2R does.
// The vendor has no batched routine for that. A block takes a matrix, and a warp a column.
// compile-check: 50-999 REAL=f32 PARTS=2
#include "solve/transfer.h"

#if PARTS == 2
using element = complex<REAL>;
#else
using element = REAL;
#endif

DEVICE element number(f64 value)
{
    const f64 parts[2] = {value, 0};
    return scalar<element>::from(parts);
}

extern "C" __global__ void reflectors(gn_reflectors p)
{
    element *q = reinterpret_cast<element *>(p.matrices) + blockIdx.x * p.stride;
    const element *gains =
        reinterpret_cast<const element *>(p.gains) + int64_t(blockIdx.x) * p.count;
    int lane = int(threadIdx.x % 32);
    for (int k = p.count - 1; k >= 0; k--) {
        element *v = q + int64_t(k) * p.rows; // with a 1 at row k
        element gain = gains[k] * number(-1);
        for (int j = k + 1 + int(threadIdx.x / 32); j < p.count; j += int(blockDim.x / 32)) {
            element *column = q + int64_t(j) * p.rows; // still 0 at row k
            element amount = {};
            for (int i = k + 1 + lane; i < p.rows; i += 32)
                amount = multiply_add(conjugate(v[i]), column[i], amount);
            for (int distance = 1; distance < 32; distance *= 2)
                amount = amount + shuffle_xor(amount, distance);
            amount = amount * gain;
            for (int i = k + lane; i < p.rows; i += 32)
                column[i] = i == k ? amount : multiply_add(amount, v[i], column[i]);
        }
        __syncthreads();
        for (int i = int(threadIdx.x); i < p.rows; i += int(blockDim.x))
            v[i] = i < k ? element{} : i == k ? gain + number(1) : gain * v[i];
        __syncthreads();
    }
}
