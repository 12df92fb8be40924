// The PTX that only these kernels use.
#pragma once

#include "kernel/mma.cuh"

DEVICE char *block_memory()
{
    extern __shared__ __align__(16) char memory[];
    return memory;
}

// Hides how an address in shared memory was made. The compiler would otherwise add each later
// constant to one of its terms, at two instructions for every access.
template <class T> DEVICE T *settled(T *shared)
{
    uint32_t address = shared_address(shared);
    asm("" : "+r"(address));
    return static_cast<T *>(__cvta_shared_to_generic(address));
}

// One instruction, which the compiler would otherwise spread over several.
DEVICE char *advanced(char *pointer, int count, int bytes)
{
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(pointer) : "r"(bytes), "r"(count));
    return pointer;
}

// Accesses to global memory under a predicate, where an `if` would cost a branch.

#define GUARDED(operand, access) "{ .reg .pred p; setp.ne.s32 p, %" #operand ", 0; @p " access "; }"

template <int SIZE> DEVICE void load_if(bool exists, const void *global, uint32_t *word)
{
    if constexpr (SIZE == 16)
        asm volatile(GUARDED(5, "ld.global.v4.u32 {%0, %1, %2, %3}, [%4]")
                     : "+r"(word[0]), "+r"(word[1]), "+r"(word[2]), "+r"(word[3])
                     : "l"(global), "r"(int(exists)));
    else if constexpr (SIZE == 8)
        asm volatile(GUARDED(3, "ld.global.v2.u32 {%0, %1}, [%2]")
                     : "+r"(word[0]), "+r"(word[1])
                     : "l"(global), "r"(int(exists)));
    else
        asm volatile(GUARDED(2, "ld.global.u%3 %0, [%1]")
                     : "+r"(word[0])
                     : "l"(global), "r"(int(exists)), "n"(8 * SIZE));
}

template <int SIZE> DEVICE void store_if(bool exists, void *global, const uint32_t *word)
{
    if constexpr (SIZE == 16)
        asm volatile(GUARDED(0, "st.global.v4.u32 [%1], {%2, %3, %4, %5}")::"r"(int(exists)),
                     "l"(global), "r"(word[0]), "r"(word[1]), "r"(word[2]), "r"(word[3]));
    else if constexpr (SIZE == 8)
        asm volatile(GUARDED(0, "st.global.v2.u32 [%1], {%2, %3}")::"r"(int(exists)), "l"(global),
                     "r"(word[0]), "r"(word[1]));
    else
        asm volatile(GUARDED(0, "st.global.u%3 [%1], %2")::"r"(int(exists)), "l"(global),
                     "r"(word[0]), "n"(8 * SIZE));
}

// Starts to copy 4, 8 or 16 bytes, or zeros if they do not exist. Older cards copy at once.
template <int SIZE> DEVICE void start_copy(void *shared, const void *global, bool exists)
{
#if __CUDA_ARCH__ >= 800
    copy_async<SIZE>(shared_address(shared), global, exists ? SIZE : 0);
#else
    using Words = pack<uint32_t, SIZE / 4>;
    *static_cast<Words *>(shared) = exists ? *static_cast<const Words *>(global) : Words{};
#endif
}

// Waits for the copies of the whole block.
DEVICE void finish_copies()
{
#if __CUDA_ARCH__ >= 800
    copies_commit();
    copies_wait<0>();
#endif
    __syncthreads();
}
