// A ring of up to 8 shared-memory slots between the warps that fill them and those that use them.
#pragma once

#include "kernel/async.cuh"

struct ring_barriers {
    uint64_t full[8], empty[8];

    // Threads 0 to 7 call it, before a barrier of the block.
    DEVICE void init(int fillers, int users)
    {
        barrier_init(shared_address(&full[threadIdx.x]), fillers);
        barrier_init(shared_address(&empty[threadIdx.x]), users);
    }
};

// One side's place in the ring.
template <bool FILLS> struct ring_cursor {
    ring_barriers &ring;
    int slots;
    int index = 0;
    uint32_t parity = FILLS;

    // Waits until the slot is this side's.
    DEVICE void wait() const
    {
        barrier_wait(shared_address(FILLS ? &ring.empty[index] : &ring.full[index]), parity);
    }

    // The barrier that the other side waits for.
    DEVICE uint32_t signal() const
    {
        return shared_address(FILLS ? &ring.full[index] : &ring.empty[index]);
    }

    DEVICE void advance()
    {
        bool wraps = ++index == slots;
        parity ^= wraps;
        index = wraps ? 0 : index;
    }

    // Hands the slot over, as one arrival for the warp.
    DEVICE void pass_on()
    {
        __syncwarp();
        if (threadIdx.x % 32 == 0)
            barrier_arrive(signal());
        advance();
    }
};
