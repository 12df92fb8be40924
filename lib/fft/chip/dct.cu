// Cosine transforms of one axis, as real Fourier transforms in shared memory (shape.h) with the
// permutation and the rotation of dct.h in their loads and stores. The table holds the scale too.
//
// compile-check: 50-999 REAL=f32 INVERSE_FFT=0 BATCH_RANK=1 UNIT_STRIDES=3 ALIGNED_PAIRS=0 SIZES=0,1,0,0,0,2,2,0,16,64,4,1,36,0 RADICES=8,4 AXES=0 STRIDES=5,1,0,0,0,0,0,0,25 ORDERS=0x81,0x80
// compile-check: 50-999 REAL=f64 INVERSE_FFT=1 BATCH_RANK=1 UNIT_STRIDES=0 ALIGNED_PAIRS=0 SIZES=1,1,0,0,0,1,1,0,64,64,4,1,0,0 RADICES=7 AXES=0 STRIDES=1,0,0,0,0,0,0,0,5 ORDERS=0x8
#include "fft/chip/sides.cuh"

template <int OPERAND> using samples = tensor_side<real, OPERAND, SAMPLES>;

// The even samples, and then the odd ones in reverse.
template <int OPERAND> struct permuted_side : samples<OPERAND> {
    using samples<OPERAND>::samples;
    static constexpr bool HAS_PAIRS = false;

    struct row {
        typename samples<OPERAND>::row line;

        DEVICE real &operator[](point at) const
        {
            bool is_even = 2 * (at.fixed + PACKING * (SIGNAL_WEIGHT<0> - 1)) < SAMPLES ||
                           (2 * at.fixed < SAMPLES && 2 * at.first() < SAMPLES);
            return line[is_even ? at.mapped(2, 0) : at.mapped(-2, 2 * SAMPLES - 1)];
        }

        DEVICE number load(point at) const
        {
            return as_number((*this)[at]);
        }

        DEVICE void store(point at, number value) const
        {
            (*this)[at] = value.re * INVERSE_GAIN;
        }
    };

    DEVICE row open(int line) const
    {
        return {samples<OPERAND>::open(line)};
    }
};

// Coefficients k and n - k, as frequency k.
template <int OPERAND> struct paired_side : samples<OPERAND> {
    using samples<OPERAND>::samples;

    struct row {
        typename samples<OPERAND>::row line;
        const number *rotation;

        DEVICE number load(point at) const
        {
            number pair = {line[at], at.first() == 0 ? 0 : -line[at.mapped(-1, SAMPLES)]};
            return pair * conjugate(load_constant(at.in(rotation, 1)));
        }

        DEVICE void store(point at, number value) const
        {
            value = value * load_constant(at.in(rotation, 1));
            line[at] = value.re;
            if (at.first() != 0 && 2 * at.first() != SAMPLES)
                line[at.mapped(-1, SAMPLES)] = -value.im;
        }
    };

    DEVICE row open(int line) const
    {
        return {samples<OPERAND>::open(line), table_of<number, FFT_OWN_TABLE>(this->own)};
    }
};

FFT_KERNEL transform(GRID_CONSTANT fft_parameters p)
{
    block own(p);
#if INVERSE_FFT
    transform_backward(own, paired_side<FFT_INPUT>(own), permuted_side<FFT_OUTPUT>(own));
#else
    transform_forward(own, permuted_side<FFT_INPUT>(own), paired_side<FFT_OUTPUT>(own));
#endif
}
