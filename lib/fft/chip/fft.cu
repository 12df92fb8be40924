// Fourier transforms of one to three axes, whole in shared memory (shape.h).
//
// compile-check: 50-999 REAL=f32 INVERSE_FFT=0 BATCH_RANK=1 UNIT_STRIDES=3 ALIGNED_PAIRS=0 SIZES=0,1,0,0,0,3,1,67,4,64,4,1,0,0 RADICES=3,12,12 AXES=0 STRIDES=157,13,1,0,0,0,0,0,314 ORDERS=0x812,0x802,0x801,0x820
// compile-check: 50-999 REAL=f64 INVERSE_FFT=1 BATCH_RANK=2 UNIT_STRIDES=0 ALIGNED_PAIRS=0 SIZES=1,1,0,0,0,2,2,0,8,64,4,1,41,31 RADICES=8,5 AXES=0,1 STRIDES=1,5,0,0,0,0,0,0,25 ORDERS=0x81,0x80
// compile-check: 50-999 REAL=f32 INVERSE_FFT=1 BATCH_RANK=1 UNIT_STRIDES=3 ALIGNED_PAIRS=3 SIZES=0,0,1,1,1,3,1,37,16,96,8,1,0,0 RADICES=1,6,6 AXES=0 STRIDES=0,7,1,0,0,0,0,0,45 ORDERS=0x812,0x802,0x801
// compile-check: 90-999 REAL=f32 INVERSE_FFT=1 BATCH_RANK=1 UNIT_STRIDES=3 ALIGNED_PAIRS=0 SIZES=0,0,0,0,0,2,2,0,1,64,4,2,0,0 RADICES=7,8 AXES=0 STRIDES=9,1 ORDERS=0x81,0x80
#include "fft/chip/sides.cuh"

FFT_KERNEL transform(GRID_CONSTANT fft_parameters p)
{
    block own(p);
#if INVERSE_FFT
    transform_backward(
        own, tensor_side<number, FFT_INPUT, BINS>(own),
        tensor_side<sample<!IS_REAL>, FFT_OUTPUT, SAMPLES>(own, real(p.scale) * INVERSE_GAIN));
#else
    transform_forward(own, tensor_side<sample<!IS_REAL>, FFT_INPUT, SAMPLES>(own),
                      tensor_side<number, FFT_OUTPUT, BINS>(own, real(p.scale)));
#endif
}
