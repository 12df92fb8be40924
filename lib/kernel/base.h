/* Integer types and arithmetic that the host and the kernels share. NVRTC has no <stdint.h>. */
#ifndef GN_KERNEL_BASE_H
#define GN_KERNEL_BASE_H

#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define GN_SHARED __device__ __forceinline__
#define GN_ROLLED _Pragma("unroll 1")
#else
#include <stdint.h>
#define GN_SHARED static inline /* a function that the host and the kernels both call */
#define GN_ROLLED               /* before a loop that a kernel should not unroll */
#endif

GN_SHARED int64_t gn_common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

#endif
