// Patches of f32 in shared memory, 64 lines by 64 steps of k: from any layout in global memory, and
// to fragments in registers. A patch keeps its operand's order, so it is always 64 runs of 64
// neighbours, swizzled against bank conflicts.
#pragma once

#include "gemm/side.cuh"
#include "gemm/wide.cuh"
#include "kernel/mma.cuh"

// Unlike threadIdx, this keeps what depends on it from being hoisted out of a loop that has no
// registers to spare.
DEVICE uint32_t thread_index()
{
    uint32_t index = 0;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
    __builtin_assume(index < 1024);
    return index;
}

// 16 lines of a patch: for lane 4g + q, [s][i] is line g + 8 * (i % 2) at k = 8s + 4 * (i / 2) + q.
using fragment = uint32_t[8][4];

// A patch is named by its shared address, a multiple of 128.
struct patch {
    static constexpr int SIDE = 64;
    static constexpr int RUN_BYTES = SIDE * 4;
    static constexpr int COPIERS = 64; // neighbouring threads that fill one

    f32 entry[SIDE * SIDE];

    static DEVICE uint32_t offset(bool along_k, uint32_t run, uint32_t at)
    {
        return run * RUN_BYTES + (at * 4 ^ (along_k ? run % 8 * 16 : run % 4 * 32));
    }

    // Zeros follow the `steps` that exist. Lines past the edge may keep whatever the patch held: no
    // output that is stored depends on them.
    static DEVICE void copy(uint32_t start, const gn_side &side, const f32 *corner, int lines,
                            int steps)
    {
        int runs = side.along_k ? lines : steps;
        int length = side.along_k ? steps : lines;
        int filled = side.along_k ? min(lines, SIDE) : SIDE;
        int64_t pitch = run_stride(side);
        int at = thread_index() % COPIERS;
        if (!side.aligned) {
            const f32 *source = corner + at * (side.along_k ? side.k_stride : side.line_stride);
            runs = at < length ? runs : 0;
#pragma unroll 4
            for (int run = 0; run < filled; run++, source += pitch)
                copy_async<4>(start + offset(side.along_k, run, at), source, run < runs ? 4 : 0);
            return;
        }
        int run = at / 16;
        at = at % 16 * 4;
        const f32 *source = corner + run * pitch + at;
        uint32_t place[] = {start + offset(side.along_k, run, at),
                            start + offset(side.along_k, run + 4, at)};
        if (min(runs, length) >= SIDE) {
#pragma unroll
            for (int i = 0; i < SIDE / 4; i++, source += 4 * pitch)
                copy_async<16>(place[i % 2] + i / 2 * 8 * RUN_BYTES, source);
            return;
        }
        int used = min(max(length - at, 0), 4) * 4;
#pragma unroll 1
        for (int first = 0; first < filled; first += 8)
#pragma unroll
            for (int i = 0; i < 2; i++, source += 4 * pitch)
                copy_async<16>(place[i] + first * RUN_BYTES, source,
                               first + run + 4 * i < runs ? used : 0);
    }

    // Where this lane starts to read the 16 lines from `line` on, which may be in a later patch.
    static DEVICE uint32_t lane_offset(bool along_k, uint32_t line)
    {
        uint32_t lane = thread_index() % 32;
        return line / SIDE * sizeof(patch) +
               (along_k ? offset(true, line % SIDE + lane % 16, lane / 16 * 4)
                        : offset(false, lane % 4, line % SIDE + lane / 4));
    }

    // `start` is a patch's address plus a lane_offset.
    static DEVICE void read(bool along_k, uint32_t start, fragment &value)
    {
        if (along_k) {
#pragma unroll
            for (int s = 0; s < 8; s++)
                load_matrices(value[s], (start ^ s % 4 * 32) + s / 4 * 128);
            return;
        }
#pragma unroll
        for (int i = 0; i < 32; i++)
            value[i / 4][i % 4] = load_shared((start ^ i % 2 * 32) + i / 2 * 4 * RUN_BYTES);
    }

    // Adds to a warp's sums the exact products of 16 lines, from `first` on, of the patches at
    // `rows` and all lines of the patch at `columns`.
    static DEVICE void multiply(uint32_t rows, uint32_t first, uint32_t columns,
                                const gn_side (&side)[2], wide_sums (&sums)[SIDE / 8])
    {
        uint32_t lane = thread_index() % 32;
        uint32_t own[2 + SIDE / 8]; // this lane's entries in the first 4 steps
#pragma unroll
        for (int i = 0; i < 2 + SIDE / 8; i++) {
            uint32_t line = (i < 2 ? first % SIDE + 8 * i : 8 * (i - 2)) + lane / 4;
            own[i] =
                side[i >= 2].along_k ? offset(true, line, lane % 4) : offset(false, lane % 4, line);
        }
        rows += first / SIDE * sizeof(patch);
        add_exact_products(sums, 0, SIDE / 4, 1, [&](int i, uint32_t four) {
            return (i < 2 ? rows : columns) +
                   (own[i] ^ four * (side[i >= 2].along_k ? 16 : 4 * RUN_BYTES));
        });
    }
};
