// The inverse of a spectrogram. A block makes the samples in one run of hops of one signal. It
// transforms LINES frames at a time (shape.h), starting with the earlier ones that reach into its
// run, adds them up, and carries what reaches further to the next round.
//
// After the tile, shared memory holds those frames, and two buffers for what is carried.
//
// compile-check: 50-999 REAL=f32 FRAME=30 HOP=8 BATCH_RANK=2 UNIT_STRIDES=7 ALIGNED_PAIRS=0 SIZES=0,1,0,0,0,2,2,0,16,64,4,1,0,0 RADICES=8,4 AXES=0 STRIDES=5,1,0,0,0,0,0,0,25 ORDERS=0x81,0x80
#include "fft/chip/sides.cuh"

using element = sample<!IS_REAL>;

// How far a frame reaches into the next hops, in samples and in frames.
constexpr int TAIL = FRAME > HOP ? FRAME - HOP : 0, REACH = (FRAME - 1) / HOP;
constexpr int PITCH = fft_frame_pitch(FRAME), SPAN = LINES * HOP;

DEVICE real weight_at(const block &own, point at)
{
    const real *window = static_cast<const real *>(own.p.data[FFT_FILTER]);
    return load_constant(at.in(window, first_stride<FFT_FILTER>(own)));
}

// Frames in shared memory, multiplied by the window.
struct weighed_side : plain_side {
    const block &own;
    element *frames;

    struct row {
        const block &own;
        element *frame;
        real scale;

        DEVICE void store(point at, number value) const
        {
            if (FRAME == SAMPLES || at.first() < FRAME)
                put(*at.in(frame, 1), value * (scale * weight_at(own, at)));
        }
    };

    DEVICE row open(int line) const
    {
        return {own, frames + line * PITCH, real(own.p.scale) * INVERSE_GAIN};
    }
};

// Calls add(frame, index in it) for those of the frames from `first` to `end` that hold a position.
template <class Add> DEVICE void for_each_frame(uint32_t position, int first, int end, Add add)
{
#pragma unroll 4
    for (int back = 0; back <= REACH; back++) {
        int frame = int(position / HOP) - back, index = int(position % HOP) + back * HOP;
        if (frame >= first && frame < end && index < FRAME)
            add(frame, index);
    }
}

// The sum over the window's energy at a position, which counts from the start of frame `origin`.
DEVICE number normalised(const block &own, number sum, int origin, int position)
{
    real energy = 0;
    for_each_frame(position, -origin, int(own.p.frames.count) - origin, [&](int, int index) {
        real weight = weight_at(own, {{index}, 0});
        energy += weight * weight;
    });
    return energy == 0 ? number{} : sum * (1 / energy);
}

FFT_KERNEL transform(GRID_CONSTANT fft_parameters p)
{
    block own(p);
    uint32_t signal = blockIdx.x, unused = 0;
    int count = int(p.frames.count), start = int(take_digit(signal, p.runs) * p.run_length);
    int end = start + int(p.run_length);
    own.first_line = signal * count;
    element *output = find_line<element, FFT_OUTPUT>(own, 0, unused);
    element *frames = reinterpret_cast<element *>(tile + p.tile_size);
    element *carried = frames + LINES * PITCH, *carry = carried + TAIL;

    int first = max(start - REACH, 0);
    for (int frame = first; frame < end; frame += LINES) {
        own.first_line = signal * count + frame;
        own.lines = min(min(count, end) - frame, LINES);
        if (own.lines > 0)
            transform_backward(own, tensor_side<number, FFT_INPUT, BINS>(own),
                               weighed_side{{}, own, frames});
        __syncthreads();

        int64_t origin = p.frames.begin + int64_t(frame) * HOP;
        for (int position = int(threadIdx.x); position < SPAN + TAIL; position += THREADS) {
            number sum = position < TAIL && frame > first ? as_number(carried[position]) : number{};
            for_each_frame(position, 0, own.lines, [&](int line, int index) {
                sum = sum + as_number(frames[line * PITCH + index]);
            });
            int hop = frame + position / HOP;
            int64_t sample = origin + position;
            if (position >= SPAN)
                put(carry[position - SPAN], sum);
            else if (hop >= start && hop < end && uint64_t(sample) < uint64_t(p.frames.samples))
                put(output[sample * first_stride<FFT_OUTPUT>(own)],
                    normalised(own, sum, frame, position));
        }
        __syncthreads();
        element *spare = carried;
        carried = carry;
        carry = spare;
    }
}
