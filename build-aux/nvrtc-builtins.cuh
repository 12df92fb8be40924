// What NVRTC gives a kernel unasked, declared so that clang-tidy can read the kernels.
#pragma once

#define __CUDACC_RTC__ 1
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __cluster_dims__(...)
#define __grid_constant__

#include <__clang_cuda_builtin_vars.h>

using size_t = unsigned long;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarators
#define BUILTIN_VECTORS(name, T)                                                                   \
    struct alignas(2 * sizeof(T)) name##2                                                          \
    {                                                                                              \
        T x, y;                                                                                    \
    };                                                                                             \
    struct alignas(16) name##4                                                                     \
    {                                                                                              \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    __device__ name##2 make_##name##2(T, T);                                                       \
    __device__ name##4 make_##name##4(T, T, T, T);

#define BUILTIN_MATH(result, name, ...)                                                            \
    template <class T> __device__ result name(__VA_ARGS__);                                        \
    namespace builtin_float                                                                        \
    {                                                                                              \
    using T = float;                                                                               \
    __device__ result name##f(__VA_ARGS__);                                                        \
    }                                                                                              \
    using builtin_float::name##f;
// NOLINTEND(bugprone-macro-parentheses)

BUILTIN_VECTORS(int, int)
BUILTIN_VECTORS(uint, unsigned)
BUILTIN_VECTORS(float, float)
BUILTIN_VECTORS(double, double)

BUILTIN_MATH(T, ceil, T)
BUILTIN_MATH(T, copysign, T, T)
BUILTIN_MATH(T, cos, T)
BUILTIN_MATH(T, cospi, T)
BUILTIN_MATH(T, erf, T)
BUILTIN_MATH(T, erfc, T)
BUILTIN_MATH(T, exp, T)
BUILTIN_MATH(T, exp2, T)
BUILTIN_MATH(T, fabs, T)
BUILTIN_MATH(T, floor, T)
BUILTIN_MATH(T, fma, T, T, T)
BUILTIN_MATH(T, fmax, T, T)
BUILTIN_MATH(T, fmin, T, T)
BUILTIN_MATH(T, frexp, T, int *)
BUILTIN_MATH(int, ilogb, T)
BUILTIN_MATH(T, ldexp, T, int)
BUILTIN_MATH(T, log, T)
BUILTIN_MATH(T, log2, T)
BUILTIN_MATH(T, nearbyint, T)
BUILTIN_MATH(T, pow, T, T)
BUILTIN_MATH(T, rint, T)
BUILTIN_MATH(T, rsqrt, T)
BUILTIN_MATH(T, scalbn, T, int)
BUILTIN_MATH(T, sin, T)
BUILTIN_MATH(void, sincospi, T, T *, T *)
BUILTIN_MATH(T, sinpi, T)
BUILTIN_MATH(T, sqrt, T)
BUILTIN_MATH(T, tanh, T)
BUILTIN_MATH(T, trunc, T)

template <class T> __device__ bool isfinite(T);
template <class T> __device__ bool isinf(T);
template <class T> __device__ bool isnan(T);
template <class T> __device__ T abs(T);
template <class A, class B> __device__ auto min(A a, B b) -> decltype(a + b)
{
    using T = decltype(a + b);
    return T(b) < T(a) ? T(b) : T(a);
}
template <class A, class B> __device__ auto max(A a, B b) -> decltype(a + b)
{
    using T = decltype(a + b);
    return T(a) < T(b) ? T(b) : T(a);
}

__device__ unsigned __float_as_uint(float);
__device__ int __float_as_int(float);
__device__ float __uint_as_float(unsigned);
__device__ float __int_as_float(int);
__device__ long long __double_as_longlong(double);
__device__ double __longlong_as_double(long long);
__device__ float __double2float_rn(double);
__device__ float __double2float_rz(double);
__device__ float __fadd_rn(float, float);
__device__ float __fsub_rn(float, float);
__device__ float __fmul_rn(float, float);
__device__ float __fmul_ru(float, float);
__device__ float __fdividef(float, float);
__device__ float __fmaf_rn(float, float, float);
__device__ int __clz(int);
__device__ int __ffs(int);
__device__ int __popc(unsigned);
__device__ unsigned __brev(unsigned);
__device__ unsigned __byte_perm(unsigned, unsigned, unsigned);
__device__ unsigned __umulhi(unsigned, unsigned);
__device__ unsigned long long __umul64hi(unsigned long long, unsigned long long);
__device__ size_t __cvta_generic_to_shared(const void *);
__device__ unsigned __isGlobal(const void *);
__device__ void *__cvta_shared_to_generic(size_t);
__device__ void *memcpy(void *, const void *, size_t);

template <class T> __device__ T __ldg(const T *);
template <class T> __device__ T __ldcg(const T *);
template <class T> __device__ T __ldcs(const T *);
template <class T> __device__ void __stcg(T *, T);
template <class T> __device__ void __stcs(T *, T);
template <class T, class V> __device__ T atomicAdd(T *, V);
template <class T, class V> __device__ T atomicExch(T *, V);
template <class T, class V> __device__ T atomicMax(T *, V);
template <class T, class V> __device__ T atomicMin(T *, V);
template <class T, class V> __device__ T atomicOr(T *, V);

template <class T> __device__ T __shfl_sync(unsigned, T, int, int = 32);
template <class T> __device__ T __shfl_down_sync(unsigned, T, unsigned, int = 32);
template <class T> __device__ T __shfl_up_sync(unsigned, T, unsigned, int = 32);
template <class T> __device__ T __shfl_xor_sync(unsigned, T, int, int = 32);
template <class T> __device__ T __reduce_add_sync(unsigned, T);
template <class T> __device__ T __reduce_max_sync(unsigned, T);
template <class T> __device__ T __reduce_min_sync(unsigned, T);
template <class T> __device__ T __reduce_or_sync(unsigned, T);
__device__ int __syncthreads_and(int);
__device__ int __all_sync(unsigned, int);
__device__ int __any_sync(unsigned, int);
__device__ unsigned __ballot_sync(unsigned, int);
__device__ int __syncthreads_or(int);
__device__ void __syncwarp(unsigned = ~0U);
__device__ void __threadfence();
__device__ void __trap();
