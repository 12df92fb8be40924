// The tensors that an on-chip transform reads and writes, as sides (engine.cuh).
//
// BATCH_RANK counts the batch axes. Bit i of UNIT_STRIDES says that operand i has stride 1 on axis
// 0, and of ALIGNED_PAIRS, that besides each of its lines starts on a multiple of two elements.
#pragma once

#include "fft/chip/engine.cuh"

template <bool FIRST, class A, class B> struct either {
    using type = A;
};

template <class A, class B> struct either<false, A, B> {
    using type = B;
};

template <bool IS_COMPLEX> using sample = typename either<IS_COMPLEX, number, real>::type;

constexpr int BINS = IS_REAL ? SAMPLES / 2 + 1 : SAMPLES;

DEVICE void put(number &element, number value)
{
    element = value;
}

DEVICE void put(real &element, number value)
{
    element = value.re;
}

// Where an operand's line starts, and that line's index on the fastest batch axis.
template <class T, int OPERAND> DEVICE T *find_line(const block &own, int line, uint32_t &fastest)
{
    uint32_t rest = own.first_line + line;
    int64_t offset = 0;
#pragma unroll
    for (int axis = 0; axis < BATCH_RANK; axis++) {
        const fft_batch_axis &batch = own.p.batch[axis];
        uint32_t index = axis == BATCH_RANK - 1 ? rest : take_digit(rest, batch.length);
        fastest = axis == 0 ? index : fastest;
        offset += index * batch.stride[OPERAND];
    }
    return static_cast<T *>(own.p.data[OPERAND]) + offset;
}

template <int OPERAND> DEVICE int first_stride(const block &own)
{
    return UNIT_STRIDES >> OPERAND & 1 ? 1 : own.p.stride[OPERAND][0];
}

// A tensor of T with WIDTH elements on axis 0, which multiplies what it stores by a scale. Staged,
// it is dense and aligned, and the block's lines of it pass through shared memory.
template <class T, int OPERAND, int WIDTH> struct tensor_side : plain_side {
    static constexpr int PITCH = OPERAND <= FFT_INPUT ? shape.pitch[OPERAND % 2] : 0;
    static constexpr bool STAGED = PITCH > 0;
    static constexpr bool HAS_PAIRS = !STAGED && (ALIGNED_PAIRS >> OPERAND & 1);
    static constexpr int COUNT = WIDTH * LENGTH<1> * LENGTH<2>;

    const block &own;
    real scale;

    DEVICE explicit tensor_side(const block &of, real factor = 1) : own(of), scale(factor)
    {
    }

    struct row {
        T *data;
        int stride[FFT_AXES];
        real scale;

        DEVICE T &operator[](point at) const
        {
            int outer =
                (RANK > 1 ? at.on[1] * stride[1] : 0) + (RANK > 2 ? at.on[2] * stride[2] : 0);
            return at.in(data, stride[0])[outer];
        }

        DEVICE number load(point at) const
        {
            return as_number(OPERAND == FFT_FILTER ? load_constant(&(*this)[at]) : (*this)[at]);
        }

        DEVICE void store(point at, number value) const
        {
            put((*this)[at], value * scale);
        }

        DEVICE number load_pair(point at) const
        {
            return reinterpret_cast<const number &>((*this)[at]);
        }

        DEVICE void store_pair(point at, number value) const
        {
            reinterpret_cast<number &>((*this)[at]) = value * scale;
        }
    };

    DEVICE row open(int line) const
    {
        if constexpr (STAGED)
            return {
                reinterpret_cast<T *>(tile) + line * PITCH, {1, WIDTH, WIDTH * LENGTH<1>}, scale};
        uint32_t fastest = 0;
        const int32_t *stride = own.p.stride[OPERAND];
        return {find_line<T, OPERAND>(own, line, fastest),
                {first_stride<OPERAND>(own), stride[1], stride[2]},
                scale};
    }

    // Calls move(in global memory, in shared memory, i) for this thread's i-th share of the lines.
    static constexpr int MOST = FFT_VECTOR_BYTES / sizeof(T);
    static constexpr int VECTOR = COUNT % MOST == 0 && PITCH % MOST == 0 ? MOST : 1;
    static constexpr int SHARES = fft_divide_up(LINES * COUNT / VECTOR, THREADS);
    using share = pack<T, VECTOR>;

    template <class Move> DEVICE void for_each_share(Move move) const
    {
        T *first = static_cast<T *>(own.p.data[OPERAND]) + int64_t(own.first_line) * COUNT;
        share *global = reinterpret_cast<share *>(first) + threadIdx.x;
        share *staging = reinterpret_cast<share *>(tile);
#pragma unroll
        for (int i = 0; i < SHARES; i++) {
            uint32_t at = i * THREADS + threadIdx.x;
            if (at < uint32_t(own.lines * (COUNT / VECTOR)))
                move(global[i * THREADS],
                     staging[at + at / (COUNT / VECTOR) * ((PITCH - COUNT) / VECTOR)], i);
        }
    }

    DEVICE void fetch() const
    {
        if constexpr (STAGED) {
            share held[SHARES];
            for_each_share([&](share &global, share &, int i) { held[i] = global; });
            for_each_share([&](share &, share &staged, int i) { staged = held[i]; });
            __syncthreads();
        }
    }

    DEVICE void flush() const
    {
        if constexpr (STAGED) {
            __syncthreads();
            for_each_share([](share &global, share &staged, int) { global = staged; });
        }
    }
};

// The input, cut into frames (frames.h), and multiplied by the window if there is one. From index
// USED on, every frame is zeros.
template <class T, fft_edge OUTSIDE, int USED, bool HAS_WINDOW> struct frames_side : plain_side {
    static constexpr bool HAS_EDGES = true;
    static constexpr bool HAS_PAIRS = USED % 2 == 0 && (ALIGNED_PAIRS >> FFT_INPUT & 1) &&
                                      (!HAS_WINDOW || (ALIGNED_PAIRS >> FFT_FILTER & 1));
    const block &own;

    DEVICE explicit frames_side(const block &of) : own(of)
    {
    }

    struct row {
        const block &own;
        int line;
        const T *data; // where the frame would start
        int64_t start;
        bool at_edge;

        DEVICE T weigh(T value, point at) const
        {
            if constexpr (!HAS_WINDOW)
                return value;
            const real *window = static_cast<const real *>(own.p.data[FFT_FILTER]);
            return value * load_constant(at.in(window, first_stride<FFT_FILTER>(own)));
        }

        DEVICE number load(point at) const
        {
            if (USED < SAMPLES && at.on[0] >= USED - at.fixed)
                return {};
            return as_number(weigh(*at.in(data, first_stride<FFT_INPUT>(own)), at));
        }

        DEVICE number load_pair(point at) const
        {
            if (USED < SAMPLES && at.on[0] >= USED - at.fixed)
                return {};
            number pair = *reinterpret_cast<const number *>(at.in(data, 1));
            if constexpr (!HAS_WINDOW)
                return pair;
            const real *window = static_cast<const real *>(own.p.data[FFT_FILTER]);
            number weights = load_constant(reinterpret_cast<const number *>(at.in(window, 1)));
            return {pair.re * weights.re, pair.im * weights.im};
        }

        DEVICE number load_edge(point at) const
        {
            const fft_parameters &p = own.p;
            if constexpr (OUTSIDE == EDGE_ZEROS) {
                int first = int(max(-start, int64_t(0)));
                int end = int(max(min(p.frames.samples - start, int64_t(USED)), int64_t(0)));
                bool exists = first - at.on[0] <= at.fixed && at.fixed < end - at.on[0];
                return exists ? load(at) : number{};
            } else {
                int64_t which = fft_sample_at(OUTSIDE, p.frames.samples, start + at.first());
                const T *address = data + (which - start) * first_stride<FFT_INPUT>(own);
                if constexpr (OUTSIDE == EDGE_HISTORY) {
                    uint32_t frame = 0;
                    const T *history = find_line<T, FFT_HISTORY>(own, line, frame);
                    if (which < 0)
                        address = history +
                                  int(p.history_length + which) * first_stride<FFT_HISTORY>(own);
                }
                return as_number(which != FFT_NO_SAMPLE && at.first() < USED ? weigh(*address, at)
                                                                             : T{});
            }
        }
    };

    DEVICE row open(int line) const
    {
        const fft_frames &frames = own.p.frames;
        uint32_t frame = 0;
        const T *signal = find_line<T, FFT_INPUT>(own, line, frame);
        int64_t start = frames.begin + frame * frames.hop;
        return {own, line, signal + start * first_stride<FFT_INPUT>(own), start,
                start < 0 || start + USED > frames.samples};
    }
};
