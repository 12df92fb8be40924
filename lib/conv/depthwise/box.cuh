// Moves a box of a tensor to or from shared memory in aligned chunks of 16 bytes, however its rows
// are aligned.
#pragma once

#include "conv/depthwise/strip.cuh"

// RUNS has a bit for each axis along which the box has several runs. TEAM threads copy a run.
template <class T, int RUNS, int TEAM> struct box {
    const gn_strip_box &shape;
    T *global;
    TYPE *shared;
    Index stride[GN_PLANE_BOX_AXES];
    int origin[GN_PLANE_BOX_AXES], length[GN_PLANE_BOX_AXES];
    int elements; // of a run

    static DEVICE int misalignment(T *address)
    {
        return int(uint32_t(reinterpret_cast<uint64_t>(address)) % 16 / sizeof(TYPE));
    }

    // A box that is read is moved to fit into the tensor, and one that is written is cut.
    DEVICE box(const gn_strip_box &layout, T *data, const gn_conv_strides &strides,
               const int *start, bool is_cut, TYPE *memory)
        : shape(layout), global(data), elements(layout.run)
    {
        Index offset = 0;
#pragma unroll
        for (int axis = 0; axis < GN_PLANE_BOX_AXES; axis++) {
            int extent = shape.extent[axis];
            stride[axis] = Index(axis == GN_IMAGES   ? strides.outer
                                 : axis == GN_PLANES ? shape.plane_stride
                                                     : strides.axis[axis - 1]);
            origin[axis] = 0;
            length[axis] = extent;
            if (!(TILED >> axis & 1))
                continue;
            origin[axis] =
                is_cut ? start[axis] : max(min(start[axis], shape.limit[axis] - extent), 0);
            offset += origin[axis] * stride[axis];
            if (is_cut)
                length[axis] = min(extent, shape.limit[axis] - start[axis]);
            if (is_cut && axis == shape.inner)
                elements = length[axis] * shape.pitch[axis];
        }
        global += offset;
        shared = memory + shape.start + misalignment(global);
    }

    // Calls copy(global, shared, thread) with the team of each run.
    template <class Copy> DEVICE void each_run(Copy copy) const
    {
#pragma unroll 1
        for (int run = int(threadIdx.x / TEAM); run < (RUNS ? shape.runs : 1);
             run += THREADS / TEAM) {
            Index rest = run;
            Index offset = 0;
            int place = 0;
            bool exists = true;
#pragma unroll
            for (int axis = GN_PLANE_BOX_AXES - 1; axis >= 0; axis--) {
                if (!(RUNS >> axis & 1))
                    continue;
                int index = int(RUNS % (1 << axis) ? take_digit(rest, shape.count[axis]) : rest);
                exists &= index < length[axis];
                offset += index * stride[axis];
                place += index * shape.pitch[axis];
            }
            if (exists)
                copy(global + offset, shared + place, int(threadIdx.x % TEAM));
        }
    }

    // Calls copy(element, elements left) for every fourth of the thread's chunks.
    template <class Copy> static DEVICE void each_chunk(int first, int end, Copy copy)
    {
#pragma unroll 1
        for (int at = first; at < end; at += 4 * TEAM * CHUNK)
            copy(at, end - at);
    }

    // Copies a run's whole chunks, and then the elements at its ends.
    DEVICE void copy_exactly(const TYPE *from, TYPE *to, int misaligned, int thread) const
    {
        int head = min(-misaligned & (CHUNK - 1), elements);
        int whole = (elements - head) & -CHUNK;
        each_chunk(head + thread * CHUNK, head + whole, [&](int at, int left) {
            const auto *in = reinterpret_cast<const chunk *>(from + at);
            auto *out = reinterpret_cast<chunk *>(to + at);
            chunk moving[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                if (i * TEAM * CHUNK < left)
                    moving[i] = in[i * TEAM];
#pragma unroll
            for (int i = 0; i < 4; i++)
                if (i * TEAM * CHUNK < left)
                    out[i * TEAM] = moving[i];
        });
#pragma unroll 1
        for (int end = thread; end < elements - whole; end += TEAM) {
            int at = end < head ? end : end + whole;
            to[at] = from[at];
        }
    }

    // Follow it with wait_for_copies.
    DEVICE void load() const
    {
        each_run([&](T *from, TYPE *to, int thread) {
#if __CUDA_ARCH__ >= 800
            // The first chunk may start before the run, which has room for that in shared memory.
            int head = misalignment(from);
            int whole = (elements + head) & -CHUNK;
            uint32_t address = shared_address(to - head);
            from -= head;
            each_chunk(thread * CHUNK, whole, [&](int at, int left) {
#pragma unroll
                for (int i = 0; i < 4; i++)
                    if (i * TEAM * CHUNK < left)
                        copy_async<16>(address + at * sizeof(TYPE) + i * TEAM * 16,
                                       from + at + i * TEAM * CHUNK);
            });
            if (thread == TEAM - 1 && whole < elements + head)
                copy_async<16>(address + whole * sizeof(TYPE), from + whole,
                               (elements + head - whole) * sizeof(TYPE));
#else
            copy_exactly(from, to, misalignment(from), thread);
#endif
        });
    }

    DEVICE void store() const
    {
        each_run([&](T *to, TYPE *from, int thread) {
            copy_exactly(from, to, misalignment(to), thread);
        });
    }

    // One plane, and those after it as its channels.
    DEVICE window<T> plane(int image, int index) const
    {
        window<T> part = {shared + ((image - origin[GN_IMAGES]) * shape.pitch[GN_IMAGES] +
                                    (index - origin[GN_PLANES]) * shape.pitch[GN_PLANES]),
                          shape.pitch[GN_PLANES],
                          {},
                          {}};
#pragma unroll
        for (int axis = 0; axis < GN_CONV_AXES; axis++) {
            part.pitch[axis] = axis == GN_COLUMNS ? 1 : shape.pitch[axis + 1];
            part.origin[axis] = origin[axis + 1];
        }
        return part;
    }
};
