// Convolution by overlap-save: each segment is transformed, multiplied by the filter's spectrum and
// transformed back without leaving shared memory (shape.h). No segment has samples from index READS
// on, or outputs from WRITES on.
//
// compile-check: 50-999 REAL=f32 COMPLEX_INPUT=0 EDGE=1 READS=32 WRITES=32 CORRELATES=0 BATCH_RANK=3 UNIT_STRIDES=15 ALIGNED_PAIRS=0 SIZES=0,1,0,0,0,2,2,0,16,64,4,1,0,0 RADICES=8,4 AXES=0 STRIDES=5,1,0,0,0,0,0,0,25 ORDERS=0x81,0x80
// compile-check: 50-999 REAL=f64 COMPLEX_INPUT=1 EDGE=3 READS=3 WRITES=3 CORRELATES=1 BATCH_RANK=1 UNIT_STRIDES=0 ALIGNED_PAIRS=0 SIZES=1,0,0,0,0,1,1,0,64,64,4,1,0,0 RADICES=6 AXES=0 STRIDES=1,0,0,0,0,0,0,0,7 ORDERS=0x8
#include "fft/chip/sides.cuh"

// The part of each segment's result that has not wrapped around.
struct segments_side : plain_side {
    const block &own;

    struct row {
        sample<!HALVED> *data; // where the segment's index 0 would go
        int stride, first, end;
        real scale;

        DEVICE void store(point at, number value) const
        {
            value = value * scale;
            if ((WRITES == LENGTH<0> || at.on[0] < WRITES - at.fixed) &&
                first - at.on[0] <= at.fixed && at.fixed < end - at.on[0])
                put(*at.in(data, stride), value);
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
                int(frames.skip + min(frames.hop, own.p.outputs - start)),
                real(INVERSE_GAIN / f64(LENGTH<0>))};
    }
};

FFT_KERNEL transform(GRID_CONSTANT fft_parameters p)
{
    block own(p);
    convolve(own, frames_side<sample<COMPLEX_INPUT>, fft_edge(EDGE), READS, false>(own),
             tensor_side<number, FFT_FILTER, BINS>(own), CORRELATES, segments_side{{}, own});
}
