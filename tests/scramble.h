/* Random layouts in memory for a given shape. */
#ifndef TESTS_SCRAMBLE_H
#define TESTS_SCRAMBLE_H

#include "verify/buffer.h"

static inline int draw(uint64_t *seed, int choices)
{
    return (int)(verify_random(seed) % (uint64_t)choices);
}

/* Gives a dense tensor's axes another order, gaps and directions, each now and then. With
 * `repeats`, an axis may also get stride 0. */
static inline gpunn_tensor scramble(gpunn_tensor tensor, bool repeats, uint64_t *seed)
{
    int order[GPUNN_MAX_RANK] = {0};
    bool shuffles = draw(seed, 2);
    bool pads = draw(seed, 2);
    for (int axis = 0; axis < tensor.rank; axis++) {
        int other = shuffles ? draw(seed, axis + 1) : axis;
        order[axis] = order[other];
        order[other] = axis;
    }
    int64_t stride = draw(seed, 6) == 0 ? 2 : 1;
    for (int place = tensor.rank - 1; place >= 0; place--) {
        // NOLINTNEXTLINE(*ArrayBound): a rank is at most GPUNN_MAX_RANK
        int axis = order[place];
        int oddity = draw(seed, 16);
        tensor.strides[axis] = oddity == 0 ? -stride : stride;
        if (oddity == 1 && repeats)
            tensor.strides[axis] = 0;
        stride *= tensor.shape[axis] + (pads ? draw(seed, 4) : 0);
    }
    return tensor;
}

#endif
