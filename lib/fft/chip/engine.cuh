// Whole on-chip transforms, as sequences of passes between a signal and a spectrum.
//
// An operation supplies the two as sides. side.open(line) gives a row with load(point) or
// store(point, value). A real signal's spectrum is asked only for frequencies up to n / 2 of axis
// 0.
#pragma once

#include "fft/chip/gather.cuh"

// The inverse of a real transform leaves half the signal, for the scale to make up.
constexpr int INVERSE_GAIN = IS_REAL ? 2 : 1;

// What a side has unless it says otherwise.
struct plain_side {
    static constexpr bool STAGED = false;
    static constexpr bool HAS_EDGES = false; // a row with `at_edge` set is read by load_edge(point)
    static constexpr bool HAS_PAIRS = false; // load_pair and store_pair move two real samples

    DEVICE void fetch() const
    {
    } // before the first pass
    DEVICE void flush() const
    {
    } // after the last
};

template <class Side> struct signal_end {
    static constexpr bool STAGED = Side::STAGED, NEEDS_LINE = true;
    const Side &side;

    // Of the j-th value, or in a packed one, of this part of it.
    template <int PASS> static DEVICE point index(const place &at, int j, int part = 0)
    {
        __builtin_assume(uint32_t(at.signal.on[0]) < SIGNAL_WEIGHT<PASS>);
        return at.signal.mapped(PACKING, PACKING * j * SIGNAL_WEIGHT<PASS> + part);
    }

    template <int PASS, int LIMIT, bool IN_PARTS, class Read>
    static DEVICE void load_by(Read read, const place &at, number (&v)[RADIX<PASS>])
    {
#pragma unroll
        for (int j = 0; j < RADIX<PASS>; j++) {
            v[j] = {};
            if (within<PASS, LIMIT>(at, j)) {
                v[j] = read(index<PASS>(at, j));
                if constexpr (IN_PARTS)
                    v[j].im = read(index<PASS>(at, j, 1)).re;
            }
        }
    }

    template <int PASS, int LIMIT> DEVICE void load(const place &at, number (&v)[RADIX<PASS>]) const
    {
        auto row = side.open(at.line);
        if constexpr (Side::HAS_EDGES)
            if (row.at_edge)
                return load_by<PASS, LIMIT, PACKED>([&](point i) { return row.load_edge(i); }, at,
                                                    v);
        if constexpr (PACKED && Side::HAS_PAIRS)
            load_by<PASS, LIMIT, false>([&](point i) { return row.load_pair(i); }, at, v);
        else
            load_by<PASS, LIMIT, PACKED>([&](point i) { return row.load(i); }, at, v);
    }

    template <int PASS, int LIMIT>
    DEVICE void store(const place &at, const number (&v)[RADIX<PASS>]) const
    {
        auto row = side.open(at.line);
#pragma unroll
        for (int j = 0; j < RADIX<PASS>; j++) {
            if (!within<PASS, LIMIT>(at, j))
                continue;
            if constexpr (PACKED && Side::HAS_PAIRS) {
                row.store_pair(index<PASS>(at, j), v[j]);
            } else {
                row.store(index<PASS>(at, j), v[j]);
                if constexpr (PACKED)
                    row.store(index<PASS>(at, j, 1), as_number(v[j].im));
            }
        }
    }
};

// With DROPS, the imaginary parts that a real signal cannot have are read as zero.
template <class Side, bool DROPS = true> struct spectrum_end {
    static constexpr bool STAGED = Side::STAGED, NEEDS_LINE = true;
    const Side &side;

    // Of the j-th value. Returns whether it is kept as the conjugate of its mirror image.
    template <int PASS> static DEVICE bool find(const place &at, int j, point &k)
    {
        constexpr int WEIGHT = SPECTRUM_WEIGHT<PASS>, HALF = LENGTH<0> / 2;
        k = at.spectrum;
        __builtin_assume(uint32_t(k.on[AXIS<PASS>]) < WEIGHT);
        (RANK == 1 ? k.fixed : k.on[AXIS<PASS>]) += j * WEIGHT;
        if (!HALVED || CHIRP == 0 || (RANK == 1 && (j + 1) * WEIGHT - 1 <= HALF))
            return false;
        bool mirrors = (RANK == 1 && j * WEIGHT > HALF) || k.first() > HALF;
        if (mirrors) {
            k = k.mapped(-1, LENGTH<0>);
            k.on[1] = k.on[1] ? LENGTH<1> - k.on[1] : 0;
            k.on[2] = k.on[2] ? LENGTH<2> - k.on[2] : 0;
        }
        return mirrors;
    }

    // Whether the j-th value, at k, has no imaginary part if the signal is real.
    template <int PASS> static DEVICE bool is_real(int j, point k)
    {
        constexpr int N = LENGTH<0>;
        return HALVED && RANK == 1 &&
               ((j == 0 && k.first() == 0) ||
                (N % 2 == 0 && j == N / 2 / SPECTRUM_WEIGHT<PASS> && k.first() == N / 2));
    }

    template <int PASS, int LIMIT> DEVICE void load(const place &at, number (&v)[RADIX<PASS>]) const
    {
        auto row = side.open(at.line);
#pragma unroll
        for (int j = 0; j < RADIX<PASS>; j++) {
            point k;
            bool mirrors = find<PASS>(at, j, k);
            v[j] = within<PASS, LIMIT>(at, j) ? row.load(k) : number{};
            v[j].im = mirrors ? -v[j].im : v[j].im;
            if (DROPS && is_real<PASS>(j, k))
                v[j] = {CHIRP == 0 ? v[j].re / 2 : v[j].re, 0};
        }
    }

    template <int PASS, int LIMIT>
    DEVICE void store(const place &at, const number (&v)[RADIX<PASS>]) const
    {
        // Such a digit leads to both a frequency and its mirror image.
        bool repeats = at.first_digit == 0 || 2 * at.first_digit == RADIX<0>;
        auto row = side.open(at.line);
#pragma unroll
        for (int j = 0; j < RADIX<PASS>; j++) {
            point k;
            bool mirrors = find<PASS>(at, j, k);
            real imaginary = is_real<PASS>(j, k) ? 0 : v[j].im;
            if (within<PASS, LIMIT>(at, j) && !(mirrors && repeats))
                row.store(k, {v[j].re, mirrors ? -imaginary : imaginary});
        }
    }
};

template <int PASS>
DEVICE void step_forward(const block &own, const place &at, number (&v)[RADIX<PASS>])
{
    if constexpr (HALVED && PASS == 0 && CHIRP > 0)
        real_butterfly(v);
    else
        butterfly(v);
    multiply_by_table<PASS, 1, false>(own, at.later, v);
}

template <int PASS>
DEVICE void step_backward(const block &own, const place &at, number (&v)[RADIX<PASS>])
{
    multiply_by_table<PASS, 1, true>(own, at.later, v);
    if constexpr (HALVED && PASS == 0 && CHIRP > 0)
        inverse_real_butterfly(v);
    else
        inverse_butterfly(v);
}

template <int PASS> constexpr int KEPT_LIMIT = PASS == CHIRP ? EVERY : KEPT<PASS>;

// The signal's end for pass 0, and the tile for the others.
template <int PASS, class End> DEVICE auto end_of(const End &signal)
{
    if constexpr (PASS == 0)
        return signal;
    else
        return tile_end();
}

template <int PASS, class From, class To>
DEVICE void pass_forward(const block &own, const From &from, const To &to)
{
    auto work = [&](const place &at, number(&v)[RADIX<PASS>]) { step_forward<PASS>(own, at, v); };
    run_pass<PASS, PASS, EVERY, KEPT_LIMIT<PASS>>(own, from, work, to);
}

template <int PASS, class From, class To>
DEVICE void pass_backward(const block &own, const From &from, const To &to)
{
    auto work = [&](const place &at, number(&v)[RADIX<PASS>]) { step_backward<PASS>(own, at, v); };
    run_pass<PASS, PASS, KEPT_LIMIT<PASS>, EVERY>(own, from, work, to);
}

// Passes FIRST to END - 1, each followed by a barrier.
template <int FIRST, int END, class Signal>
DEVICE void descend(const block &own, const Signal &signal)
{
    if constexpr (FIRST < END) {
        pass_forward<FIRST>(own, end_of<FIRST>(signal), tile_end());
        barrier<FIRST>();
        descend<FIRST + 1, END>(own, signal);
    }
}

// The same passes backwards, each after a barrier.
template <int FIRST, int END, class Signal>
DEVICE void ascend(const block &own, const Signal &signal)
{
    if constexpr (FIRST < END) {
        barrier<END - 1>();
        pass_backward<END - 1>(own, tile_end(), end_of<END - 1>(signal));
        ascend<FIRST, END - 1>(own, signal);
    }
}

// Passes FIRST and on, then multiply(place, values) on the spectrum, and the same passes backwards.
template <int FIRST, class From, class Multiply, class To>
DEVICE void filter_passes(const block &own, const From &from, Multiply multiply, const To &to)
{
    constexpr int LAST = DIGITS - 1;
    descend<FIRST, LAST>(own, from);
    auto work = [&](const place &at, number(&v)[RADIX<LAST>]) {
        step_forward<LAST>(own, at, v);
        multiply(at, v);
        step_backward<LAST>(own, at, v);
    };
    run_pass<LAST, LAST, EVERY, EVERY>(own, end_of<LAST>(from), work, end_of<LAST>(to));
    ascend<FIRST, LAST>(own, to);
}

template <bool INVERSE, int N>
DEVICE void multiply_by_chirp_spectrum(const block &own, const place &at, number (&v)[N])
{
    multiply_by_table<FFT_CHIRP_SPECTRUM_TABLE, 0, INVERSE>(own, int(uint32_t(at.in_chirp) / N), v);
}

// The transform of a prime factor, in the tile. With g a generator, output g^-m is x[0] plus entry
// m of the convolution of x[g^j] with exp(-2 pi i g^-j / n). The inverse is the adjoint.
template <bool INVERSE> DEVICE void rader(const block &own)
{
    constexpr int FIRST = CHIRP < DIGITS ? CHIRP : 0, LAST = DIGITS - 1;
    auto multiply = [&](const place &at, number(&v)[RADIX<LAST>]) {
        number sum = v[0];
        multiply_by_chirp_spectrum<INVERSE>(own, at, v);
        if (at.in_chirp == 0) {
            number &first = tile_end::element<FIRST>(at, RADIX<FIRST>);
            v[0] = v[0] + first;
            first = first + sum;
        }
    };
    filter_passes<FIRST>(own, tile_end(), multiply, tile_end());
}

// The transform of a factor with large primes. With c[j] = exp(-i pi j^2 / n), output k is c[k]
// times the convolution of c[j] x[j] with conj(c). The inverse conjugates every table.
template <bool INVERSE, class From, class To>
DEVICE void bluestein(const block &own, const From &from, const To &to)
{
    constexpr int FIRST = CHIRP < DIGITS ? CHIRP : 0, LAST = DIGITS - 1;
    constexpr int POINTS = shape.chirp_length, BINS = fft_chirp_bins(&shape);
    constexpr int OUTER = shape.gathers ? FIRST : DIGITS; // the order beside the spectrum
    auto enter = [&](const place &at, number(&v)[RADIX<FIRST>]) {
        multiply_by_table<FFT_CHIRP_TABLE, 0, INVERSE>(own, at.in_chirp, v);
        step_forward<FIRST>(own, at, v);
    };
    auto multiply = [&](const place &at, number(&v)[RADIX<LAST>]) {
        multiply_by_chirp_spectrum<INVERSE>(own, at, v);
    };
    auto leave = [&](const place &at, number(&v)[RADIX<FIRST>]) {
        step_backward<FIRST>(own, at, v);
        multiply_by_table<FFT_CHIRP_TABLE, 0, INVERSE>(own, at.in_chirp, v);
    };
    run_pass<FIRST, INVERSE ? OUTER : FIRST, INVERSE ? BINS : POINTS, EVERY>(own, from, enter,
                                                                             tile_end());
    barrier<FIRST>();
    filter_passes<FIRST + 1>(own, tile_end(), multiply, tile_end());
    barrier<FIRST>();
    run_pass<FIRST, INVERSE ? FIRST : OUTER, EVERY, INVERSE ? POINTS : BINS>(own, tile_end(), leave,
                                                                             to);
}

// After a last pass that read the other blocks' tiles, which must outlast that.
DEVICE void leave_cluster()
{
    if constexpr (CLUSTER > 1) {
        cluster_announce();
        cluster_wait();
    }
}

template <class Spectrum> DEVICE auto end_at(const Spectrum &spectrum)
{
    if constexpr (shape.gathers != 0)
        return tile_end();
    else
        return spectrum_end<Spectrum>{spectrum};
}

template <class Signal, class Spectrum>
DEVICE void transform_forward(const block &own, const Signal &signal, const Spectrum &spectrum)
{
    constexpr int LAST = CHIRP < DIGITS ? CHIRP : DIGITS - 1;
    signal_end<Signal> from = {signal};
    auto to = end_at(spectrum);
    signal.fetch();
    descend<0, LAST>(own, from);
    if constexpr (RADER)
        rader<false>(own);
    else if constexpr (CHIRP < DIGITS)
        bluestein<false>(own, end_of<LAST>(from), to);
    else
        pass_forward<LAST>(own, end_of<LAST>(from), to);
    if constexpr (shape.gathers != 0)
        gather(own, spectrum);
    spectrum.flush();
    if constexpr (LAST == 0)
        leave_cluster();
}

template <class Spectrum, class Signal>
DEVICE void transform_backward(const block &own, const Spectrum &spectrum, const Signal &signal)
{
    constexpr int LAST = CHIRP < DIGITS ? CHIRP : DIGITS - 1;
    auto from = end_at(spectrum);
    signal_end<Signal> to = {signal};
    spectrum.fetch();
    if constexpr (shape.gathers != 0)
        scatter(own, spectrum);
    if constexpr (RADER)
        rader<true>(own);
    else if constexpr (CHIRP < DIGITS)
        bluestein<true>(own, from, end_of<LAST>(to));
    else
        pass_backward<LAST>(own, from, end_of<LAST>(to));
    ascend<0, LAST>(own, to);
    signal.flush();
    leave_cluster();
}

// The cyclic convolution of the input with the filter whose spectrum is given, or with `correlates`
// their correlation.
template <class Input, class Spectrum, class Output>
DEVICE void convolve(const block &own, const Input &input, const Spectrum &spectrum,
                     bool correlates, const Output &output)
{
    constexpr int LAST = DIGITS - 1;
    auto multiply = [&](const place &at, number(&v)[RADIX<LAST>]) {
        number factors[RADIX<LAST>];
        place of_filter = at;
        of_filter.line = min(at.line, own.lines - 1);
        spectrum_end<Spectrum, false>{spectrum}.template load<LAST, KEPT<LAST>>(of_filter, factors);
#pragma unroll
        for (int j = 0; j < KEPT<LAST>; j++)
            v[j] = v[j] * (correlates ? conjugate(factors[j]) : factors[j]);
    };
    filter_passes<0>(own, signal_end<Input>{input}, multiply, signal_end<Output>{output});
    leave_cluster();
}
