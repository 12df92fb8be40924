/* The shape of an on-chip transform, which the host designs and a kernel is compiled for.
 *
 * Each length is a product of radices, so an index is a row of digits. A block holds a tile of
 * `lines` transforms in shared memory, as an array with an axis for each digit and one for the
 * line. Pass d does the butterflies along digit d in place, and then multiplies by twiddles. In a
 * signal's index the first digit is the most significant, and in a spectrum's the least, so only
 * the first and the last pass touch global memory and nothing is ever permuted. An inverse
 * transform runs the passes backwards.
 *
 * A real signal keeps only outputs 0 to radix / 2 of its first pass. The frequencies that the
 * others lead to are conjugates of ones that are computed, so even and odd lengths work alike.
 *
 * An even length may instead be `packed`: pairs of samples are taken as complex values, and the
 * spectrum of half the length is untangled at the end.
 *
 * A factor with large primes is left to the end, and done as a cyclic convolution: Bluestein's, of
 * twice the length or more, or for one prime p Rader's, of length p - 1. The digits from
 * `chirp_digit` on are those of that convolution's length. Rader's takes the samples in the order
 * of a generator's powers, and keeps sample 0 just past them.
 *
 * A shape that `gathers` leaves the spectrum in the tile, and moves it in a step of its own by a
 * table of places. Packing and Rader's convolution both need that.
 *
 * The blocks of a cluster share out the values of digit 0, so only pass 0 leaves its block. */
#ifndef GN_FFT_CHIP_SHAPE_H
#define GN_FFT_CHIP_SHAPE_H

#include "fft/frames.h"
#include "kernel/divider.h"

#ifdef __CUDACC_RTC__
#define FFT_CONSTEXPR constexpr
#else
#define FFT_CONSTEXPR static inline
#endif

enum {
    FFT_AXES = 3,
    FFT_MAX_DIGITS = 8,
    FFT_LINE = FFT_MAX_DIGITS, /* the line, where it is treated as a digit */
    FFT_ORDER_BITS = 4,
    FFT_BATCH_AXES = 8,
    FFT_WARP = 32,
    FFT_VECTOR_BYTES = 16,
    FFT_PLACE_BITS = 16,
    FFT_CONJUGATED = 1 << (FFT_PLACE_BITS - 1), /* in a place, which is then the mirror image's */
    FFT_NO_PLACE = (1 << FFT_PLACE_BITS) - 1
};

/* Which way the lanes of a warp run while they gather. */
enum {
    FFT_ALONG_LINES = 1,
    FFT_ACROSS_LINES
};

/* The tensors of a kernel. The first two are as in a problem. */
enum {
    FFT_OUTPUT,
    FFT_INPUT,
    FFT_FILTER, /* or the window */
    FFT_HISTORY,
    FFT_OPERANDS
};

typedef struct fft_shape {
    int wide;   /* f64 */
    int halved; /* the signal is real, and not packed */
    int packed, rader;
    int gathers; /* 0, FFT_ALONG_LINES or FFT_ACROSS_LINES */
    int digits;
    int chirp_digit;  /* `digits` if there is no convolution */
    int chirp_length; /* the factor that the convolution transforms */
    int lines, threads;
    int blocks;  /* that a multiprocessor should hold */
    int cluster; /* blocks */

    /* Nonzero: the output or the input passes through shared memory, in lines this far apart, so
     * that it moves in whole runs. */
    int pitch[2];

    int radix[FFT_MAX_DIGITS];
    int axis[FFT_MAX_DIGITS]; /* which never falls; 0 is the halved one */
    int stride[FFT_LINE + 1]; /* in the tile */

    /* For each pass, the other digits in the order that threads count through them, the fastest in
     * the lowest bits. Entry `digits` is for pass `chirp_digit` where it meets the spectrum. */
    uint32_t order[FFT_MAX_DIGITS + 1];
} fft_shape;

typedef struct fft_batch_axis {
    gn_divider length;
    int64_t stride[FFT_OPERANDS];
} fft_batch_axis;

typedef struct fft_parameters {
    void *data[FFT_OPERANDS];
    const void *tables;
    double scale;
    uint32_t lines;
    uint32_t column_length; /* of a transform in two passes */
    int32_t stride[FFT_OPERANDS][FFT_AXES];
    fft_batch_axis
        batch[FFT_BATCH_AXES]; /* the fastest first, which is the frame if there is one */
    fft_frames frames;
    int64_t history_length, outputs;

    /* For an inverse spectrogram. */
    gn_divider runs; /* in a signal */
    uint32_t run_length, tile_size;
} fft_parameters;

FFT_CONSTEXPR int fft_divide_up(int value, int divisor)
{
    return (value + divisor - 1) / divisor;
}

/* Between the frames that an inverse spectrogram keeps in shared memory. */
FFT_CONSTEXPR int fft_frame_pitch(int width)
{
    return width | 1;
}

FFT_CONSTEXPR bool fft_has_chirp(const fft_shape *shape)
{
    return shape->chirp_digit < shape->digits;
}

/* The step of a digit in the signal's index, or in the convolution's. */
FFT_CONSTEXPR int fft_signal_weight(const fft_shape *shape, int digit)
{
    int end = digit < shape->chirp_digit ? shape->chirp_digit : shape->digits;
    int weight = end < shape->digits ? shape->chirp_length : 1;
    for (int later = digit + 1; later < end; later++)
        weight *= shape->axis[later] == shape->axis[digit] ? shape->radix[later] : 1;
    return weight;
}

FFT_CONSTEXPR int fft_spectrum_weight(const fft_shape *shape, int digit)
{
    int weight = digit < shape->chirp_digit ? 1 : fft_signal_weight(shape, digit);
    for (int earlier = 0; earlier < digit && earlier < shape->chirp_digit; earlier++)
        weight *= shape->axis[earlier] == shape->axis[digit] ? shape->radix[earlier] : 1;
    return weight;
}

FFT_CONSTEXPR int fft_length(const fft_shape *shape, int axis)
{
    int length = axis == 0 && fft_has_chirp(shape) ? shape->chirp_length : 1;
    for (int digit = 0; digit < shape->chirp_digit; digit++)
        length *= shape->axis[digit] == axis ? shape->radix[digit] : 1;
    return length;
}

/* The convolution's length. */
FFT_CONSTEXPR int fft_padded_length(const fft_shape *shape)
{
    return shape->radix[shape->chirp_digit] * fft_signal_weight(shape, shape->chirp_digit);
}

/* How many of its outputs are wanted. */
FFT_CONSTEXPR int fft_chirp_bins(const fft_shape *shape)
{
    return shape->halved && shape->chirp_digit == 0 ? shape->chirp_length / 2 + 1
                                                    : shape->chirp_length;
}

FFT_CONSTEXPR bool fft_pass_is_real(const fft_shape *shape, int pass)
{
    return shape->halved && pass == 0 && shape->chirp_digit > 0;
}

/* The outputs of a pass's butterflies that are kept. */
FFT_CONSTEXPR int fft_kept(const fft_shape *shape, int pass)
{
    return fft_pass_is_real(shape, pass) ? shape->radix[0] / 2 + 1 : shape->radix[pass];
}

/* The values of a digit that one block's tile holds. */
FFT_CONSTEXPR int fft_held(const fft_shape *shape, int digit)
{
    if (digit == FFT_LINE)
        return shape->lines;
    return fft_divide_up(fft_kept(shape, digit), digit == 0 ? shape->cluster : 1);
}

/* The values of a digit that a pass counts through. Before the convolution it has no padding. */
FFT_CONSTEXPR int fft_extent(const fft_shape *shape, int pass, int digit)
{
    if (digit == pass)
        return 1;
    bool precedes = digit != FFT_LINE && pass < shape->chirp_digit && fft_has_chirp(shape);
    if (precedes && shape->rader && digit >= shape->chirp_digit) /* one digit stands for them all */
        return digit == shape->chirp_digit ? shape->chirp_length : 1;
    if (precedes && digit == shape->chirp_digit)
        return fft_divide_up(shape->chirp_length, fft_signal_weight(shape, digit));
    return fft_held(shape, digit);
}

/* In pass 0 these are the whole cluster's, and in the others one block's. */
FFT_CONSTEXPR int fft_butterflies(const fft_shape *shape, int pass)
{
    int count = shape->lines;
    for (int digit = 0; digit < shape->digits; digit++)
        count *= fft_extent(shape, pass, digit);
    return count;
}

FFT_CONSTEXPR int fft_block_butterflies(const fft_shape *shape, int pass)
{
    int count = fft_butterflies(shape, pass);
    if (pass > 0 || shape->cluster == 1)
        return count;
    return fft_divide_up(count, shape->cluster * FFT_WARP) * FFT_WARP;
}

/* The frequencies that are gathered. In a packed shape each stands for its mirror image too. */
FFT_CONSTEXPR int fft_gathered(const fft_shape *shape)
{
    int length = fft_length(shape, 0);
    return !shape->gathers ? 0 : shape->halved || shape->packed ? length / 2 + 1 : length;
}

/* The threads that gather one line. */
FFT_CONSTEXPR int fft_team(const fft_shape *shape)
{
    int least = shape->gathers == FFT_ACROSS_LINES   ? 1
                : fft_gathered(shape) < 4 * FFT_WARP ? FFT_WARP / 2
                                                     : FFT_WARP;
    return shape->threads / shape->lines > least ? shape->threads / shape->lines : least;
}

/* A table has a row for each butterfly's input or output. Rows are interleaved so that one load of
 * 16 bytes serves as many as it can. */
FFT_CONSTEXPR int fft_interleave(const fft_shape *shape)
{
    return shape->wide ? 1 : 2;
}

/* The tables follow one another: each pass's twiddles, then these. */
enum {
    FFT_CHIRP_TABLE = FFT_MAX_DIGITS,
    FFT_CHIRP_SPECTRUM_TABLE,

    /* These are plain arrays. */
    FFT_UNTANGLING_TABLE, /* -i / 2 times the root of unity, for each frequency that is gathered */
    FFT_SPECTRUM_PLACES,  /* for each of those, its place and any other's for its mirror image */
    FFT_SIGNAL_PLACES,    /* the place of each of Rader's samples, in 32 bits */
    FFT_OWN_TABLE         /* the operation's */
};

FFT_CONSTEXPR int fft_table_rows(const fft_shape *shape, int table)
{
    if (table < FFT_CHIRP_TABLE)
        return table < shape->digits && fft_signal_weight(shape, table) > 1
                   ? fft_kept(shape, table) - 1
                   : 0;
    if (!fft_has_chirp(shape))
        return 0;
    if (table == FFT_CHIRP_TABLE)
        return shape->rader ? 0
                            : fft_divide_up(shape->chirp_length,
                                            fft_signal_weight(shape, shape->chirp_digit));
    return shape->radix[shape->digits - 1];
}

FFT_CONSTEXPR int fft_table_columns(const fft_shape *shape, int table)
{
    if (fft_table_rows(shape, table) == 0)
        return 0;
    if (table == FFT_CHIRP_SPECTRUM_TABLE)
        return fft_padded_length(shape) / shape->radix[shape->digits - 1];
    return fft_signal_weight(shape, table == FFT_CHIRP_TABLE ? shape->chirp_digit : table);
}

/* In complex numbers, as is a table's start. */
FFT_CONSTEXPR int fft_table_size(const fft_shape *shape, int table)
{
    int places_in_number = shape->wide ? 4 : 2;
    if (table == FFT_UNTANGLING_TABLE)
        return shape->packed ? fft_gathered(shape) : 0;
    if (table == FFT_SPECTRUM_PLACES)
        return fft_divide_up(fft_gathered(shape), places_in_number);
    if (table == FFT_SIGNAL_PLACES)
        return shape->rader ? fft_divide_up(shape->chirp_length, places_in_number) : 0;
    return fft_divide_up(fft_table_rows(shape, table), fft_interleave(shape)) *
           fft_interleave(shape) * fft_table_columns(shape, table);
}

FFT_CONSTEXPR int fft_table_start(const fft_shape *shape, int table)
{
    int start = 0;
    for (int earlier = 0; earlier < table; earlier++)
        start += fft_table_size(shape, earlier);
    return start;
}

/* The first of the two factors that a butterfly in registers is made of, or a prime radix itself.
 * Coprime factors come first, since they need no twiddles. */
FFT_CONSTEXPR int fft_first_factor(int radix)
{
    int prime = 2;
    while (prime < radix && radix % prime != 0)
        prime++;
    int power = prime;
    while (radix % (power * prime) == 0)
        power *= prime;
    if (power < radix)
        return power;
    if (prime == 2 && radix >= 16)
        return radix >= 64 ? 8 : 4;
    return radix == 1 ? 1 : prime;
}

FFT_CONSTEXPR bool fft_are_coprime(int first, int second)
{
    for (int factor = 2; factor <= first; factor++)
        if (first % factor == 0 && second % factor == 0)
            return false;
    return true;
}

#endif
