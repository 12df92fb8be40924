// Convolution by overlap-save: each segment is transformed, multiplied by the filter's spectrum and
// transformed back without leaving shared memory (shape.h).
//
// compile-check: 50-999 REAL=f32 COMPLEX_INPUT=0 EDGE=1 CORRELATES=0 BATCH_RANK=3 UNIT_STRIDES=15 SIZES=0,1,2,2,0,16,64,4,1,0,0 RADICES=8,4 AXES=0 STRIDES=5,1,0,0,0,0,0,0,25 ORDERS=0x81,0x80
// compile-check: 50-999 REAL=f64 COMPLEX_INPUT=1 EDGE=3 CORRELATES=1 BATCH_RANK=1 UNIT_STRIDES=0 SIZES=1,0,1,1,0,64,64,4,1,0,0 RADICES=6 AXES=0 STRIDES=1,0,0,0,0,0,0,0,7 ORDERS=0x8
#include "fft/chip/sides.cuh"

// The part of each segment's result that has not wrapped around.
struct segments_side : plain_side {
    const block &own;

    struct row {
        sample<!HALVED> *data; // where the segment's index 0 would go
        int stride, first;
        uint32_t count;
        real scale;

        DEVICE void store(point at, number value) const
        {
            value = value * scale;
            if (uint32_t(at.on[0] - first) < count)
                put(data[at.on[0] * stride], value);
        }
    };

    DEVICE row open(int line) const
    {
        const fft_frames &frames = own.p.frames;
        uint32_t segment = 0;
        auto *output = find_line<sample<!HALVED>, FFT_OUTPUT>(own, line, segment);
        int64_t start = segment * frames.hop;
        int stride = first_stride<FFT_OUTPUT>(own);
        return {output + (start - frames.skip) * stride, stride, int(frames.skip),
                uint32_t(min(frames.hop, own.p.outputs - start)),
                real(INVERSE_GAIN / f64(LENGTH<0>))};
    }
};

FFT_KERNEL transform(GRID_CONSTANT fft_parameters p)
{
    block own(p);
    convolve(own, frames_side<sample<COMPLEX_INPUT>, fft_edge(EDGE), false>(own),
             tensor_side<number, FFT_FILTER, BINS>(own), CORRELATES, segments_side{{}, own});
}
