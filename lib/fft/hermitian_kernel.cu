// Copies dense spectra for an inverse real transform, scaling them and making them Hermitian: at
// frequencies 0 and n / 2 of the halved axis, X[k] becomes the mean of X[k] and conj(X[-k]).
// A block takes consecutive elements, and each thread every HERMITIAN_THREADS-th of those.
//
// compile-check: 50-999 REAL=f32
// compile-check: 50-999 REAL=f64
#include "fft/hermitian_kernel.h"
#include "kernel/types.cuh"

using element = pack<REAL, 2>;

// The position of X[-k], or p.count for an element that is only copied.
DEVICE uint32_t find_mirror(const hermitian_parameters &p, uint32_t position)
{
    uint32_t rest = position;
    uint32_t frequency = take_digit(rest, p.axis[0]);
    if (position >= p.count || (frequency != 0 && frequency != p.nyquist))
        return p.count;
    uint32_t stride = 1;
#pragma unroll
    for (int axis = 1; axis < 3; axis++) {
        stride *= uint32_t(p.axis[axis - 1].value);
        uint32_t index = take_digit(rest, p.axis[axis]);
        position += index == 0 ? 0 : (uint32_t(p.axis[axis].value) - 2 * index) * stride;
    }
    return position;
}

extern "C" __global__ void __launch_bounds__(HERMITIAN_THREADS)
    hermitian(GRID_CONSTANT hermitian_parameters p)
{
    const element *input = static_cast<const element *>(p.input);
    uint32_t first = blockIdx.x * HERMITIAN_THREADS * HERMITIAN_PER_THREAD + threadIdx.x;
    element value[HERMITIAN_PER_THREAD] = {}, partner[HERMITIAN_PER_THREAD] = {};
    uint32_t mirror[HERMITIAN_PER_THREAD];
#pragma unroll
    for (int i = 0; i < HERMITIAN_PER_THREAD; i++)
        if (first + i * HERMITIAN_THREADS < p.count)
            value[i] = input[first + i * HERMITIAN_THREADS];
#pragma unroll
    for (int i = 0; i < HERMITIAN_PER_THREAD; i++) {
        mirror[i] = find_mirror(p, first + i * HERMITIAN_THREADS);
        if (mirror[i] < p.count && mirror[i] != first + i * HERMITIAN_THREADS)
            partner[i] = input[mirror[i]];
    }

    REAL scale = REAL(p.scale);
#pragma unroll
    for (int i = 0; i < HERMITIAN_PER_THREAD; i++) {
        uint32_t position = first + i * HERMITIAN_THREADS;
        REAL real = scale * value[i].item[0], imag = scale * value[i].item[1];
        if (mirror[i] == position) {
            imag = 0;
        } else if (mirror[i] < p.count) {
            real = real / 2 + scale * partner[i].item[0] / 2;
            imag = imag / 2 - scale * partner[i].item[1] / 2;
        }
        if (position < p.count)
            static_cast<element *>(p.output)[position] = {{real, imag}};
    }
}
