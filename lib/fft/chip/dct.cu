// Cosine transforms of one axis, as real Fourier transforms in shared memory (shape.h) with the
// permutation and the rotation of dct.h in their loads and stores. The table holds the scale too.
//
// compile-check: 50-999 REAL=f32 INVERSE_FFT=0 BATCH_RANK=1 UNIT_STRIDES=3 SIZES=0,1,2,2,0,16,64,4,1,36,0 RADICES=8,4 AXES=0 STRIDES=5,1,0,0,0,0,0,0,25 ORDERS=0x81,0x80
// compile-check: 50-999 REAL=f64 INVERSE_FFT=1 BATCH_RANK=1 UNIT_STRIDES=0 SIZES=1,1,1,1,0,64,64,4,1,0,0 RADICES=7 AXES=0 STRIDES=1,0,0,0,0,0,0,0,5 ORDERS=0x8
#include "fft/chip/sides.cuh"

constexpr int POINTS = LENGTH<0>;

template <int OPERAND> using samples = tensor_side<real, OPERAND, POINTS>;

// The even samples, and then the odd ones in reverse.
template <int OPERAND> struct permuted_side : samples<OPERAND> {
    using samples<OPERAND>::samples;

    struct row {
        typename samples<OPERAND>::row line;

        DEVICE real &operator[](int n) const
        {
            return line[{2 * n < POINTS ? 2 * n : 2 * (POINTS - n) - 1}];
        }

        DEVICE number load(point at) const
        {
            return as_number((*this)[at.on[0]]);
        }

        DEVICE void store(point at, number value) const
        {
            (*this)[at.on[0]] = value.re * INVERSE_GAIN;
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
            int k = at.on[0];
            number pair = {line[{k}], k == 0 ? 0 : -line[{POINTS - k}]};
            return pair * conjugate(load_constant(rotation + k));
        }

        DEVICE void store(point at, number value) const
        {
            int k = at.on[0];
            value = value * load_constant(rotation + k);
            line[{k}] = value.re;
            if (k != 0 && 2 * k != POINTS)
                line[{POINTS - k}] = -value.im;
        }
    };

    DEVICE row open(int line) const
    {
        constexpr int START = fft_table_start(&shape, FFT_OWN_TABLE);
        return {samples<OPERAND>::open(line),
                static_cast<const number *>(this->own.p.tables) + START};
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
