// One row of a strip, as it moves between memory and registers.
#pragma once

#include "conv/depthwise/axes.cuh"

template <class T> DEVICE wide_t<T> element_of(const uint32_t *words, int index)
{
    if constexpr (sizeof(T) == 2)
        return widen(T{uint16_t(words[index / 2] >> index % 2 * 16)});
    else if constexpr (sizeof(T) == 4)
        return __uint_as_float(words[index]);
    else
        return __longlong_as_double(
            int64_t(uint64_t(words[2 * index + 1]) << 32 | words[2 * index]));
}

template <> DEVICE f32 element_of<bf16>(const uint32_t *words, int index)
{
    return __uint_as_float(index % 2 ? words[index / 2] & 0xffff0000U : words[index / 2] << 16);
}

template <bool LONG> struct mask_for {
    using type = uint32_t;
};
template <> struct mask_for<true> {
    using type = uint64_t;
};

// COUNT columns of LANE_CHANNELS channels. Each piece is one access: a column's channels, or else
// a part of an aligned pack of PACK columns. The line starts SKEW columns into its first pack.
template <int COUNT, int PACK, int SKEW> struct line {
    static constexpr int PIECES = (SKEW + COUNT + PACK - 1) / PACK;
    static constexpr int WORDS = words_for(PACK * LANE_CHANNELS);
    using mask = typename mask_for<(PIECES > 32)>::type;
    using values = Sum[COUNT][LANE_CHANNELS];

    uint32_t words[PIECES][WORDS] = {};

    static constexpr int first_used(int piece)
    {
        return piece == 0 ? SKEW : 0;
    }

    // The smallest aligned part of the pack that holds the line's columns.
    static constexpr int width(int piece)
    {
        int last = piece == PIECES - 1 ? (SKEW + COUNT - 1) % PACK : PACK - 1;
        int columns = 1;
        while (first_used(piece) / columns != last / columns)
            columns *= 2;
        return columns;
    }

    static constexpr int column(int piece)
    {
        return piece * PACK + first_used(piece) / width(piece) * width(piece) - SKEW;
    }

    // The pieces whose columns are in [first, end).
    static DEVICE mask between(int first, int end)
    {
        mask found = 0;
#pragma unroll
        for (int piece = 0; piece < PIECES; piece++)
            found |= mask(max(column(piece), 0) >= first && max(column(piece), 0) < end) << piece;
        return found;
    }

    // The pieces that lie within [0, length), if column i is at start + i * step. Those that are
    // `sure` do, and no others than the `possible`.
    static DEVICE mask inside(int start, int step, int length, mask sure, mask possible = ~mask(0))
    {
        mask found = 0;
#pragma unroll
        for (int piece = 0; piece < PIECES; piece++)
            if ((possible & ~sure) >> piece & 1)
                found |= mask(uint32_t(start + column(piece) * step) < uint32_t(length)) << piece;
        // The compiler would otherwise repeat these comparisons for every row.
        if constexpr (PIECES > 32)
            asm("" : "+l"(found));
        else
            asm("" : "+r"(found));
        return (found & possible) | sure;
    }

    // A piece that is not present keeps its value, which is 0 if it never was.
    template <int PIECE = 0> DEVICE void load(const TYPE *row, Index pitch, mask present)
    {
        constexpr int COLUMN = column(PIECE);
        if (present >> PIECE & 1)
            load_words<width(PIECE) * LANE_CHANNELS>(row + COLUMN * pitch, words[PIECE]);
        if constexpr (PIECE + 1 < PIECES)
            load<PIECE + 1>(row, pitch, present);
    }

    template <int AT = 0> DEVICE void unpack(values &to) const
    {
        constexpr int PIECE = (AT + SKEW) / PACK;
        constexpr int FIRST = (AT - column(PIECE)) * LANE_CHANNELS;
#pragma unroll
        for (int channel = 0; channel < LANE_CHANNELS; channel++)
            to[AT][channel] = element_of<TYPE>(words[PIECE], FIRST + channel);
        if constexpr (AT + 1 < COUNT)
            unpack<AT + 1>(to);
    }

    // For a line of whole packs. value(column, channel) is asked only about those present.
    template <class Value>
    static DEVICE void store(TYPE *row, Index pitch, mask present, Value value)
    {
#pragma unroll
        for (int piece = 0; piece < PIECES; piece++) {
            if (!(present >> piece & 1))
                continue;
            pack<TYPE, PACK * LANE_CHANNELS> packed;
#pragma unroll
            for (int i = 0; i < PACK * LANE_CHANNELS; i++)
                packed.item[i] =
                    narrow<TYPE>(value(piece * PACK + i / LANE_CHANNELS, i % LANE_CHANNELS));
            *reinterpret_cast<decltype(packed) *>(row + piece * PACK * pitch) = packed;
        }
    }
};
