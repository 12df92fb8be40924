// PTX wrappers for shared-memory barriers, asynchronous copies, clusters and overlapped launches.
#pragma once

#include "kernel/types.cuh"

DEVICE uint32_t shared_address(const void *pointer)
{
    return uint32_t(__cvta_generic_to_shared(pointer));
}

DEVICE uint32_t load_shared(uint32_t address)
{
    uint32_t word;
    asm volatile("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
    return word;
}

// __syncthreads for warps that come to it from different places in the code.
DEVICE void barrier_of_block()
{
    asm volatile("barrier.sync 1;" ::: "memory");
}

DEVICE void prefetch(const void *global)
{
    asm volatile("prefetch.global.L1 [%0];" ::"l"(global));
}

// This may precede follow_previous_kernel: that kernel's writes go through the same cache.
DEVICE void prefetch_to_l2(const void *global)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

// The first step of a kernel that is launched with `overlaps`: it lets the next kernel be scheduled
// and waits for the last one's results.
DEVICE void follow_previous_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

#if __CUDA_ARCH__ >= 800
DEVICE void barrier_init(uint32_t barrier, int arrivals)
{
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

DEVICE void barrier_arrive(uint32_t barrier)
{
    asm volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" ::"r"(barrier)
                 : "memory");
}

#if __CUDA_ARCH__ >= 900
#define BARRIER_POLL "mbarrier.try_wait.parity.shared.b64"
#else
#define BARRIER_POLL "mbarrier.test_wait.parity.shared.b64"
#endif

// Waits until the phase of this parity is complete.
DEVICE void barrier_wait(uint32_t barrier, uint32_t parity)
{
    asm volatile("{ .reg .pred done; again: " BARRIER_POLL " done, [%0], %1; @!done bra again; }"
                 :
                 : "r"(barrier), "r"(parity)
                 : "memory");
}

#define COPY_16 "cp.async.cg.shared.global.L2::128B [%0], [%1], 16"
#define COPY_8 "cp.async.ca.shared.global.L2::128B [%0], [%1], 8"
#define COPY_4 "cp.async.ca.shared.global.L2::128B [%0], [%1], 4"

// SIZE is 4 or 16.
template <int SIZE> DEVICE void copy_async(uint32_t destination, const void *source)
{
    if constexpr (SIZE == 16)
        asm volatile(COPY_16 ";" ::"r"(destination), "l"(source) : "memory");
    else
        asm volatile(COPY_4 ";" ::"r"(destination), "l"(source) : "memory");
}

// Copies the first `used` bytes and writes zeros for the rest. SIZE may be 8 too.
template <int SIZE> DEVICE void copy_async(uint32_t destination, const void *source, int used)
{
    if constexpr (SIZE == 16)
        asm volatile(COPY_16 ", %2;" ::"r"(destination), "l"(source), "r"(used) : "memory");
    else if constexpr (SIZE == 8)
        asm volatile(COPY_8 ", %2;" ::"r"(destination), "l"(source), "r"(used) : "memory");
    else
        asm volatile(COPY_4 ", %2;" ::"r"(destination), "l"(source), "r"(used) : "memory");
}

DEVICE void copies_commit()
{
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits until at most PENDING of this thread's committed groups are under way.
template <int PENDING> DEVICE void copies_wait()
{
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// Keeps the barrier's phase open until this thread's copy_async calls have landed.
DEVICE void barrier_hold_for_copies(uint32_t barrier)
{
    asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(barrier) : "memory");
}

// Counts as this thread's arrival, once its copy_async calls have landed.
DEVICE void barrier_arrive_after_copies(uint32_t barrier)
{
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(barrier) : "memory");
}
#endif

#if __CUDA_ARCH__ >= 900
DEVICE void barrier_arrive(uint32_t barrier, int count)
{
    asm volatile("mbarrier.arrive.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(count) : "memory");
}

// Orders this thread's shared-memory accesses before those of the copy engine and of wgmma.
DEVICE void fence_for_async()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Counts as one arrival; the phase ends when the bytes have landed too.
DEVICE void copy_bulk_async(uint32_t destination, const void *source, int bytes, uint32_t barrier)
{
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%3], %2;"
                 "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1], %2, [%3];"
                 :
                 : "r"(destination), "l"(source), "r"(bytes), "r"(barrier)
                 : "memory");
}
#endif

// Before compute capability 9.0 a cluster is one block.

// Says that this thread has come this far, without ordering memory. cluster_wait then waits for the
// others to say so.
DEVICE void cluster_announce()
{
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
#elif __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive;" ::: "memory");
#endif
}

DEVICE void cluster_wait()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
}

DEVICE void cluster_sync()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#else
    __syncthreads();
#endif
}

// As cluster_sync, but it publishes only this block's writes to its own shared memory, and so need
// not wait for global memory.
DEVICE void cluster_sync_shared()
{
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;"
                 "barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::
                     : "memory");
#else
    cluster_sync();
#endif
}

// This block's rank in its cluster, and the cluster's place in the grid.
DEVICE void cluster_place(int &rank, uint32_t &index)
{
#if __CUDA_ARCH__ >= 900
    asm("mov.u32 %0, %%cluster_ctarank; mov.u32 %1, %%clusterid.x;" : "=r"(rank), "=r"(index));
#else
    rank = 0;
    index = blockIdx.x;
#endif
}

// The same shared variable in another block of the cluster.
template <class T> DEVICE T *cluster_map(T *variable, [[maybe_unused]] int rank)
{
#if __CUDA_ARCH__ >= 900
    asm("mapa.u64 %0, %0, %1;" : "+l"(variable) : "r"(rank));
#endif
    return variable;
}
