// Transforms of a signal's frames in shared memory (shape.h): a spectrogram, or without a window
// and with one frame, the spectrum of a filter's taps.
//
// compile-check: 50-999 REAL=f32 COMPLEX_INPUT=0 EDGE=2 READS=32 WINDOW=1 POWER=1 BATCH_RANK=2 UNIT_STRIDES=7 ALIGNED_PAIRS=0 SIZES=0,1,0,0,0,2,2,0,16,64,4,1,17,0 RADICES=8,4 AXES=0 STRIDES=5,1,0,0,0,0,0,0,25 ORDERS=0x81,0x80
// compile-check: 50-999 REAL=f64 COMPLEX_INPUT=1 EDGE=1 READS=5 WINDOW=0 POWER=0 BATCH_RANK=1 UNIT_STRIDES=0 ALIGNED_PAIRS=0 SIZES=1,0,0,0,0,1,1,0,64,64,4,1,0,0 RADICES=6 AXES=0 STRIDES=1,0,0,0,0,0,0,0,7 ORDERS=0x8
#include "fft/chip/sides.cuh"

// Squared magnitudes.
struct power_side : tensor_side<real, FFT_OUTPUT, BINS> {
    using tensor_side::tensor_side;

    struct row {
        tensor_side::row line;

        DEVICE void store(point at, number value) const
        {
            value = value * line.scale;
            line[at] = value.re * value.re + value.im * value.im;
        }
    };

    DEVICE row open(int line) const
    {
        return {tensor_side::open(line)};
    }
};

FFT_KERNEL transform(GRID_CONSTANT fft_parameters p)
{
    using output_side = either<POWER, power_side, tensor_side<number, FFT_OUTPUT, BINS>>::type;
    block own(p);
    transform_forward(own, frames_side<sample<COMPLEX_INPUT>, fft_edge(EDGE), READS, WINDOW>(own),
                      output_side(own, real(p.scale)));
}
