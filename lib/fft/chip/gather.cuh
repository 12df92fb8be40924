// Moves a spectrum between the tile and its side by a table of places (shape.h), in whole runs.
#pragma once

#include "fft/chip/pass.cuh"

// Calls visit(row, line's tile, frequency, its place, its mirror image's) for this thread's share.
template <class Side, class Visit>
DEVICE void for_each_frequency(const block &own, const Side &side, Visit visit)
{
    constexpr int COUNT = fft_gathered(&shape), TEAM = fft_team(&shape);
    constexpr int TEAMS = THREADS / TEAM < LINES ? THREADS / TEAM : LINES;
    constexpr bool ACROSS = shape.gathers == FFT_ACROSS_LINES;
    if (TEAM * TEAMS < THREADS && threadIdx.x >= TEAM * TEAMS)
        return;
    int member = int(ACROSS ? threadIdx.x / TEAMS : threadIdx.x % TEAM);
    int team = int(ACROSS ? threadIdx.x % TEAMS : threadIdx.x / TEAM);
    const uint32_t *table = table_of<uint32_t, FFT_SPECTRUM_PLACES>(own) + member;
    GN_ROLLED
    for (int line = LINES == 1 ? 0 : team; line < own.lines; line += TEAMS) {
        auto row = side.open(line);
#pragma unroll
        for (int first = 0; first < COUNT; first += TEAM) {
            if (first + TEAM <= COUNT || member < COUNT - first) {
                uint32_t places = load_constant(table + first);
                visit(row, tile + line * STRIDE<FFT_LINE>, point{{member}, first},
                      IS_REAL ? places & FFT_NO_PLACE : places, places >> FFT_PLACE_BITS);
            }
        }
    }
}

// Frequencies k and n / 2 - k of a real signal from those of its packed form, or half the reverse.
template <bool INVERSE> DEVICE void untangle(const block &own, point k, number &low, number &high)
{
    number root = load_constant(k.in(table_of<number, FFT_UNTANGLING_TABLE>(own), 1));
    number even = (low + conjugate(high)) * real(0.5);
    number odd = (low - conjugate(high)) * (INVERSE ? conjugate(root) : root);
    low = even + odd;
    high = conjugate(even - odd);
}

// The value without the imaginary part that frequency k of a real signal cannot have.
DEVICE number made_possible(number value, point k)
{
    constexpr int LAST = SAMPLES / 2 - SAMPLES / 2 % fft_team(&shape);
    bool is_real =
        IS_REAL && ((k.fixed == 0 && k.on[0] == 0) ||
                    (HALVED && SAMPLES % 2 == 0 && k.fixed == LAST && k.first() == SAMPLES / 2));
    return {value.re, is_real ? 0 : value.im};
}

DEVICE int offset_of(int place)
{
    return HALVED ? place % FFT_CONJUGATED : place;
}

DEVICE number as_placed(number value, int place)
{
    return {value.re, HALVED && place >= FFT_CONJUGATED ? -value.im : value.im};
}

template <class Side> DEVICE void gather(const block &own, const Side &side)
{
    __syncthreads();
    for_each_frequency(
        own, side, [&](auto &row, number *line, point k, int place, [[maybe_unused]] int mirror) {
            number value = as_placed(line[offset_of(place)], place);
            if constexpr (PACKED) {
                number high = line[mirror];
                untangle<false>(own, k, value, high);
                row.store(k.mapped(-1, LENGTH<0>), made_possible(high, k));
            }
            row.store(k, made_possible(value, k));
        });
}

template <class Side> DEVICE void scatter(const block &own, const Side &side)
{
    for_each_frequency(own, side, [&](auto &row, number *line, point k, int place, int mirror) {
        number value = made_possible(row.load(k), k), high = conjugate(value);
        if constexpr (PACKED) {
            high = made_possible(row.load(k.mapped(-1, LENGTH<0>)), k);
            untangle<true>(own, k, value, high);
        }
        if (PACKED || (HALVED && mirror != FFT_NO_PLACE))
            line[mirror] = high;
        line[offset_of(place)] = as_placed(value, place);
    });
    __syncthreads();
}
