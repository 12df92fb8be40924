// PTX wrappers for the tensor cores: mma.sync from compute capability 8.0, and wgmma on sm_90a.
//
// In both, lane 4g + q of a warp holds, of each 16 x 8 block of sums, row g and then row g + 8, at
// columns 2q and 2q + 1. Shared operands are made of core matrices: 8 lines of 16 bytes each.
#pragma once

#include "kernel/async.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define HAS_WGMMA 1
#else
#define HAS_WGMMA 0
#endif

// Four core matrices. Lane 8i + r gives the address of line r of matrix i.
DEVICE void load_matrices(uint32_t (&fragment)[4], uint32_t address)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(fragment[0]), "=r"(fragment[1]), "=r"(fragment[2]), "=r"(fragment[3])
                 : "r"(address)
                 : "memory");
}

// The same, with each matrix transposed.
DEVICE void load_matrices_transposed(uint32_t (&fragment)[4], uint32_t address)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(fragment[0]), "=r"(fragment[1]), "=r"(fragment[2]), "=r"(fragment[3])
                 : "r"(address)
                 : "memory");
}

DEVICE void load_matrices_transposed(uint32_t (&fragment)[2], uint32_t address)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                 : "=r"(fragment[0]), "=r"(fragment[1])
                 : "r"(address)
                 : "memory");
}

template <class T> constexpr bool IS_BF16 = false;
template <> constexpr bool IS_BF16<bf16> = true;

#define MMA(types)                                                                                 \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." types ".f32"                                      \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                         \
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])                                   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// sum += a b, for 16 x 8 sums over 16 steps of f16, or of bf16.
template <class Half = f16>
DEVICE void mma_f16(f32 (&sum)[4], const uint32_t (&a)[4], const uint32_t *b)
{
    if constexpr (IS_BF16<Half>)
        MMA("bf16.bf16");
    else
        MMA("f16.f16");
}

// Moves registers between warpgroups, where the card can.
template <int COUNT, bool MORE> DEVICE void set_register_count()
{
#if HAS_WGMMA
    if constexpr (MORE)
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
    else
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
#endif
}

#if HAS_WGMMA
// The inverse of load_matrices.
DEVICE void store_matrices(const uint32_t (&fragment)[4], uint32_t address)
{
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};" ::"r"(fragment[0]),
        "r"(fragment[1]), "r"(fragment[2]), "r"(fragment[3]), "r"(address)
        : "memory");
}

// An unswizzled operand whose core matrices are these many bytes apart along k and along lines.
// Adding 1 moves it on by 16 bytes.
DEVICE uint64_t wgmma_descriptor(uint32_t address, uint32_t k_pitch, uint32_t line_pitch)
{
    return uint64_t(line_pitch >> 4) << 32 | (k_pitch >> 4) << 16 | (address & 0x3ffff) >> 4;
}

// Or-ed into a descriptor: rows of 128 bytes, each with its 16-byte parts xor-ed by row % 8.
constexpr uint64_t WGMMA_SWIZZLE_128 = uint64_t(1) << 62;

DEVICE void wgmma_begin()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void wgmma_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits for the committed products, and keeps the compiler from reading their sums earlier.
template <int COUNT> DEVICE void wgmma_wait(f32 (&sum)[COUNT])
{
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        asm volatile("" : "+f"(sum[i])::"memory");
}

// clang-format off
#define SUMS_8(mode, i) mode(sum[i]), mode(sum[(i) + 1]), mode(sum[(i) + 2]), mode(sum[(i) + 3]), \
    mode(sum[(i) + 4]), mode(sum[(i) + 5]), mode(sum[(i) + 6]), mode(sum[(i) + 7])
#define SUMS_16(mode, i) SUMS_8(mode, i), SUMS_8(mode, (i) + 8)
#define SUMS_32(mode, i) SUMS_16(mode, i), SUMS_16(mode, (i) + 16)
#define SUMS_48(mode, i) SUMS_32(mode, i), SUMS_16(mode, (i) + 32)
#define SUMS_64(mode, i) SUMS_32(mode, i), SUMS_32(mode, (i) + 32)
#define NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define NAMES_16 NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_32 NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, " \
    "%29, %30, %31"
#define NAMES_48 NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, " \
    "%45, %46, %47"
#define NAMES_64 NAMES_48 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, " \
    "%61, %62, %63"
#define INPUTS_16 "{%16, %17, %18, %19}, %20"
#define INPUTS_32 "{%32, %33, %34, %35}, %36"
#define INPUTS_48 "{%48, %49, %50, %51}, %52"
#define INPUTS_64 "{%64, %65, %66, %67}, %68"

#define WGMMA(shape, count, mode, tail) \
    asm volatile("wgmma.mma_async.sync.aligned." shape " {" NAMES_##count "}, " INPUTS_##count tail \
                 : SUMS_##count(mode, 0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))

// sum = a b if `first`, else sum += a b, for a warpgroup's 64 rows and 2 * count columns.
#define DEFINE_WGMMA(name, shape, count, flags) \
    DEVICE void name(f32 (&sum)[count], const uint32_t (&a)[4], uint64_t b, bool first) \
    { \
        if (first) \
            WGMMA(shape, count, "=f", ", 0, " flags ";"); \
        else \
            WGMMA(shape, count, "+f", ", 1, " flags ";"); \
    }

// The forms over 16 steps of 16 bits. In a transposed one, b's columns are neighbours in memory.
#define DEFINE_WGMMA_16(shape, count) \
    DEFINE_WGMMA(wgmma_f16, shape ".f32.f16.f16", count, "1, 1, 0") \
    DEFINE_WGMMA(wgmma_bf16, shape ".f32.bf16.bf16", count, "1, 1, 0") \
    DEFINE_WGMMA(wgmma_f16_transposed, shape ".f32.f16.f16", count, "1, 1, 1") \
    DEFINE_WGMMA(wgmma_bf16_transposed, shape ".f32.bf16.bf16", count, "1, 1, 1")

DEFINE_WGMMA_16("m64n32k16", 16)
DEFINE_WGMMA_16("m64n64k16", 32)
DEFINE_WGMMA_16("m64n96k16", 48)
DEFINE_WGMMA_16("m64n128k16", 64)
DEFINE_WGMMA(wgmma_tf32, "m64n32k8.f32.tf32.tf32", 16, "1, 1")
DEFINE_WGMMA(wgmma_tf32, "m64n64k8.f32.tf32.tf32", 32, "1, 1")
DEFINE_WGMMA(wgmma_tf32, "m64n128k8.f32.tf32.tf32", 64, "1, 1")
// clang-format on
#endif
