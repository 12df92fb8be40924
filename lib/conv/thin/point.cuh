// Points on the six axes of design.h, and the elements of tensors at them.
#pragma once

#include "conv/thin/design.h"
#include "conv/thin/ptx.cuh"

struct point {
    int at[GN_BOX_AXES];

    DEVICE constexpr point operator+(const point &other) const
    {
        const int *more = other.at;
        return {{at[0] + more[0], at[1] + more[1], at[2] + more[2], at[3] + more[3],
                 at[4] + more[4], at[5] + more[5]}};
    }
};

DEVICE constexpr point along(int axis, int distance)
{
    point step = {};
    step.at[axis] = distance;
    return step;
}

template <int VALUE> struct constant {
    DEVICE constexpr operator int() const
    {
        return VALUE;
    }
};

// Calls body(i) for each constant i below COUNT. In the innermost code it stands for unrolled
// loops, of which the compiler needs many seconds for a few hundred.
template <int COUNT, int FIRST = 0, class Body> DEVICE void repeat(const Body &body)
{
    if constexpr (COUNT == 1) {
        body(constant<FIRST>());
    } else if constexpr (COUNT > 1) {
        repeat<COUNT / 2, FIRST>(body);
        repeat<COUNT - COUNT / 2, FIRST + COUNT / 2>(body);
    }
}

// Takes the lowest digit off `number`.
DEVICE int take(uint32_t &number, int base)
{
    int digit = int(number % base);
    number /= base;
    return digit;
}

DEVICE int take(uint32_t &number, const gn_divider &base)
{
    return int(take_digit(number, base));
}

DEVICE bool contains(const gn_view &view, const point &at)
{
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        inside &= uint32_t(at.at[axis]) < uint32_t(view.length[axis]);
    return inside;
}

DEVICE TYPE &element(const gn_view &view, const point &at)
{
    char *data = static_cast<char *>(view.data);
#pragma unroll
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        data += at.at[axis] * view.stride[axis];
    return *reinterpret_cast<TYPE *>(data);
}

// A tensor as seen from a point of a box, which may lie in the padding. Each stride that is taken
// within a box fits 32 bits.
template <const gn_box &B, bool CONTIGUOUS = B.contiguous != 0> struct frame {
    const gn_view &view;
    point corner, inner = {};
    char *data;

    DEVICE frame(const gn_view &tensor, const point &first)
        : view(tensor), corner(first), data(reinterpret_cast<char *>(&element(tensor, first)))
    {
    }

    // For a constant step.
    DEVICE char *address(const point &step) const
    {
        char *there = data;
#pragma unroll
        for (int axis = 0; axis < GN_BOX_AXES; axis++)
            if (step.at[axis] != 0 && !(CONTIGUOUS && axis == B.vector_axis))
                there = advanced(there, step.at[axis], int(view.stride[axis]));
        return there + (CONTIGUOUS ? step.at[B.vector_axis] * sizeof(TYPE) : 0);
    }

    DEVICE frame moved(const point &step) const
    {
        frame there = *this;
        there.inner = inner + step;
#pragma unroll
        for (int axis = 0; axis < GN_BOX_AXES; axis++)
            if (B.extent[axis] > 1)
                there.data = advanced(there.data, step.at[axis], int(view.stride[axis]));
        return there;
    }

    DEVICE bool has(const point &step) const
    {
        bool inside = true;
#pragma unroll
        for (int axis = 0; axis < GN_BOX_AXES; axis++) {
            int at = inner.at[axis] + step.at[axis];
            if (B.existing[axis] == 0)
                inside &= uint32_t(corner.at[axis] + at) < uint32_t(view.length[axis]);
            else if (B.existing[axis] < B.extent[axis])
                inside &= at < B.existing[axis];
        }
        return inside;
    }
};
