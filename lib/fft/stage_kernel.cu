// An element-wise stage. A team of threads takes STAGE_PER_THREAD columns each of one row.
//
// compile-check: 50-999 REAL=f32 KIND=0
// compile-check: 50-999 REAL=f64 KIND=2
#include "fft/stage_kernel.h"
#include "kernel/async.cuh"

#define NAMED(name) stage_##name
#include "fft/stage_math.h"

extern "C" __global__ void __launch_bounds__(STAGE_THREADS) stage(GRID_CONSTANT stage_parameters p)
{
    follow_previous_kernel();
    int64_t width = p.team * STAGE_PER_THREAD, parts = (p.columns + width - 1) / width;
    int teams = STAGE_THREADS / p.team;
    for (int64_t part = int64_t(blockIdx.x) * teams + threadIdx.x / p.team; part < p.rows * parts;
         part += int64_t(gridDim.x) * teams) {
        int64_t row = part / parts, first = (part - row * parts) * width;
        NAMED(compute)
        (&p, stage_kind(KIND), row,
         {first + threadIdx.x % p.team, min(first + width, p.columns), p.team});
    }
}
