// The rows of a transform in two passes (two_pass.c). Row k1 of the signal is multiplied by its
// twiddles and transformed, which gives the frequencies k1 + n1 k2. With MIRRORS the whole signal
// is real, and only the rows up to n1 / 2 exist.
//
// compile-check: 50-999 REAL=f32 INVERSE_FFT=0 MIRRORS=1 BATCH_RANK=2 UNIT_STRIDES=2 ALIGNED_PAIRS=0 SIZES=0,0,0,0,2,2,2,0,16,64,8,1,0,0 RADICES=4,4 AXES=0 STRIDES=4,1,0,0,0,0,0,0,17 ORDERS=0x81,0x8
// compile-check: 50-999 REAL=f64 INVERSE_FFT=1 MIRRORS=0 BATCH_RANK=2 UNIT_STRIDES=1 ALIGNED_PAIRS=0 SIZES=1,0,0,0,0,1,1,0,64,64,8,1,9,0 RADICES=8 AXES=0 STRIDES=1,0,0,0,0,0,0,0,9 ORDERS=0x8
#include "fft/chip/sides.cuh"

// The twiddle of sample on + j * WEIGHT is the product of entries `on` and WEIGHT + j of the row's
// part of the table.
template <int OPERAND> struct twiddled_side : tensor_side<number, OPERAND, SAMPLES> {
    using plain = tensor_side<number, OPERAND, SAMPLES>;
    using plain::plain;
    static constexpr int WEIGHT = SIGNAL_WEIGHT<0>;

    struct row {
        typename plain::row line;
        const number *table;

        DEVICE number twiddle(point at) const
        {
            return load_constant(table + at.on[0]) *
                   load_constant(table + WEIGHT + at.fixed / WEIGHT);
        }

        DEVICE number load(point at) const
        {
            return line.load(at) * twiddle(at);
        }

        DEVICE void store(point at, number value) const
        {
            line.store(at, value * conjugate(twiddle(at)));
        }
    };

    DEVICE row open(int line) const
    {
        uint32_t k1 = 0;
        find_line<number, OPERAND>(this->own, line, k1);
        return {plain::open(line),
                table_of<number, FFT_OWN_TABLE>(this->own) + k1 * (WEIGHT + RADIX<0>)};
    }
};

// The frequencies of a real signal, of which those above n / 2 are kept as their mirror images.
template <int OPERAND> struct mirrored_side : plain_side {
    const block &own;
    real scale;

    DEVICE explicit mirrored_side(const block &of, real factor = 1) : own(of), scale(factor)
    {
    }

    struct row {
        number *direct, *mirror; // of k2 = 0 and k2 = n2
        int stride;
        bool is_first, is_middle; // k1 is 0 or n1 / 2, so the row holds its own mirror images
        real scale;

        DEVICE bool mirrors(point k) const
        {
            return 2 * k.first() + !is_first > SAMPLES;
        }

        DEVICE number &operator[](point k) const
        {
            return *(mirrors(k) ? k.mapped(-1, SAMPLES).in(mirror, stride) : k.in(direct, stride));
        }

        DEVICE number as_kept(point k, number value) const
        {
            bool is_real = (is_first && k.first() == 0) ||
                           (k.first() == SAMPLES / 2 && (SAMPLES % 2 ? is_middle : is_first));
            return {value.re, is_real ? 0 : mirrors(k) ? -value.im : value.im};
        }

        DEVICE number load(point k) const
        {
            return as_kept(k, (*this)[k]);
        }

        DEVICE void store(point k, number value) const
        {
            if (!mirrors(k) || !(is_first || is_middle))
                (*this)[k] = as_kept(k, value * scale);
        }
    };

    DEVICE row open(int line) const
    {
        uint32_t k1 = 0;
        number *direct = find_line<number, OPERAND>(own, line, k1);
        return {direct,
                direct - 2 * k1 * own.p.batch[0].stride[OPERAND],
                own.p.stride[OPERAND][0],
                k1 == 0,
                2 * k1 == own.p.column_length,
                scale};
    }
};

template <int OPERAND>
using spectrum_side =
    typename either<MIRRORS, mirrored_side<OPERAND>, tensor_side<number, OPERAND, SAMPLES>>::type;

FFT_KERNEL transform(GRID_CONSTANT fft_parameters p)
{
    block own(p);
#if INVERSE_FFT
    transform_backward(own, spectrum_side<FFT_INPUT>(own),
                       twiddled_side<FFT_OUTPUT>(own, real(p.scale)));
#else
    transform_forward(own, twiddled_side<FFT_INPUT>(own),
                      spectrum_side<FFT_OUTPUT>(own, real(p.scale)));
#endif
}
