// Pooling, resampling and their gradients.
//
// A thread computes a tile of TILE1 x TILE2 results on the last two of AXES axes, in WIDTH
// channels. It works out each axis's weights once, reads each of the tile's FOOT0 x FOOT1 x FOOT2
// sources once, and combines them one axis at a time. A FOOT of 0 is a loop of any length.
// PATTERN1 and PATTERN2 say which pairs can have a weight. It does that for ROUNDS images.
//
// With CHANNELS_LAST=1 neighbouring threads take neighbouring channels, which with PACKED=1 move as
// one access. Otherwise they take neighbouring tiles, and PAIRS=1 writes a tile's row as one.
// RESULT, SOURCE and CHOICE are values of gpunn_type, or 0.
//
// clang-format off
// compile-check: 50-999 KIND=0 BACKWARD=0 RESULT=1 SOURCE=1 CHOICE=8 REAL=f32 INDEX=int32_t AXES=2 WIDTH=8 CHANNELS_LAST=1 PACKED=1 PAIRS=0 TILE1=1 TILE2=1 FOOT0=1 FOOT1=2 FOOT2=2 PATTERN1=0x303 PATTERN2=0x301 ROUNDS=2
// compile-check: 50-999 KIND=0 BACKWARD=1 RESULT=2 SOURCE=3 CHOICE=11 REAL=f32 INDEX=int32_t AXES=2 WIDTH=2 CHANNELS_LAST=0 PACKED=0 PAIRS=1 TILE1=2 TILE2=2 FOOT0=1 FOOT1=2 FOOT2=2 PATTERN1=0x303 PATTERN2=0x301 ROUNDS=2
// compile-check: 50-999 KIND=4 BACKWARD=1 RESULT=4 SOURCE=4 CHOICE=0 REAL=f64 INDEX=int64_t AXES=3 WIDTH=1 CHANNELS_LAST=0 PACKED=0 PAIRS=0 TILE1=1 TILE2=1 FOOT0=0 FOOT1=0 FOOT2=2 PATTERN1=0x303 PATTERN2=0x301 ROUNDS=2
// clang-format on
#include "kernel/async.cuh"
#include "layers/lanes.cuh"
#include "layers/window/kernel.h"

#define GENERIC DEVICE
#define INVERSE quick_inverse
#include "layers/window/math.h"

using Result = numbered<RESULT>::type;
using Source = numbered<SOURCE>::type;
using Choice = numbered<CHOICE>::type;

constexpr bool FINDS_MAXIMUM = KIND == WINDOW_MAX && !BACKWARD;
constexpr bool FOLLOWS_CHOICES = KIND == WINDOW_MAX && BACKWARD;

// A tile's results and sources along one axis.
template <int AXIS, int TILE, int FOOT, unsigned PATTERN> struct reach {
    static constexpr bool USED = AXIS >= WINDOW_AXES - AXES;
    const window_axis &axis;
    INDEX result, first, count;

    DEVICE reach(const window_parameters &p, INDEX &position) : axis(p.axis[AXIS])
    {
        result = USED ? take_digit(position, p.tiles[AXIS]) * TILE : 0;
        first = USED ? window_first(KIND, BACKWARD, &axis, result) : 0;
        INDEX end = window_end(KIND, BACKWARD, &axis, result + TILE - 1);
        first = FOOT ? first : window_bound(BACKWARD, &axis, first);
        count = FOOT ? FOOT : window_bound(BACKWARD, &axis, end) - first;
    }

    // A source past an end has no weight, and the nearest is read in its place.
    DEVICE INDEX offset(const window_strides &strides, INDEX source) const
    {
        INDEX last = INDEX(BACKWARD ? axis.outputs : axis.inputs) - 1;
        return USED ? max(min(first + source, last), INDEX(0)) * INDEX(strides.axis[AXIS]) : 0;
    }

    DEVICE REAL weight(int i, INDEX source) const
    {
        if (FOOT && !(PATTERN >> (i * WINDOW_MOST_FOOT + source) & 1))
            return 0;
        return USED ? window_weight(KIND, BACKWARD, &axis, result + i, first + source) : 1;
    }

    DEVICE int place(int i, INDEX source) const
    {
        return USED ? int(window_place(BACKWARD, &axis, result + i, first + source)) : 0;
    }

    DEVICE int first_place(int i) const
    {
        return USED ? int(max(-window_origin(&axis, result + i), INDEX(0))) : 0;
    }

    DEVICE bool has(int i) const
    {
        return i == 0 || result + i < INDEX(BACKWARD ? axis.inputs : axis.outputs);
    }

    template <class Visit> DEVICE void each(Visit visit) const
    {
        if constexpr (FOOT > 0) {
#pragma unroll
            for (int source = 0; source < FOOT; source++)
                visit(source);
        } else {
            constexpr int AT_ONCE = AXIS == WINDOW_AXES - 1 || FOOT2 == 1 ? 2 : 1;
#pragma unroll AT_ONCE
            for (INDEX source = 0; source < count; source++)
                visit(source);
        }
    }
};

template <int COUNT, class Visit> DEVICE void unrolled(Visit visit)
{
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        visit(i);
}

DEVICE REAL larger(REAL largest, REAL x)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (CHOICE == 0 && sizeof(REAL) == 4) {
        f32 either_one;
        asm("max.NaN.f32 %0, %1, %2;" : "=f"(either_one) : "f"(f32(largest)), "f"(f32(x)));
        return either_one;
    }
#endif
    return window_beats(x, largest) ? x : largest;
}

// A weight of 0 must not bring in a NaN. Left to itself, the compiler would branch.
template <class T> DEVICE T add_weighted(T weight, T x, T sum)
{
    if constexpr (sizeof(T) == 4)
        asm("{ .reg .pred has; setp.neu.f32 has, %1, 0f00000000; @has fma.rn.f32 %0, %1, %2, %0; }"
            : "+f"(sum)
            : "f"(weight), "f"(x));
    else
        sum = weight != 0 ? fma(weight, x, sum) : sum;
    return sum;
}

// One result in each channel, as far as it has been gathered.
struct partial {
    REAL value[WIDTH];
    int choice[WIDTH];

    DEVICE void clear(int first_place)
    {
        unrolled<WIDTH>([&](int c) {
            value[c] = FINDS_MAXIMUM ? -REAL(INFINITY) : 0;
            choice[c] = first_place;
        });
    }

    DEVICE void take(const partial &part, REAL weight, int place)
    {
        unrolled<WIDTH>([&](int c) {
            REAL x = part.value[c];
            if constexpr (FINDS_MAXIMUM) {
                bool beats = weight != 0 && window_beats(x, value[c]);
                choice[c] = beats ? place + part.choice[c] : choice[c];
                value[c] = CHOICE ? (beats ? x : value[c])
                                  : (weight != 0 ? larger(value[c], x) : value[c]);
            } else if constexpr (FOLLOWS_CHOICES) {
                value[c] = weight != 0 && part.choice[c] == place ? value[c] + x : value[c];
            } else {
                value[c] = add_weighted(weight, x, value[c]);
            }
        });
    }
};

template <class T, class Value>
DEVICE void store_row(T *first, const window_strides &strides, bool has_second,
                      const Value (&left)[WIDTH], const Value (&right)[WIDTH])
{
    if constexpr (PAIRS) {
        unrolled<WIDTH>([&](int c) {
            lanes<T, 2, true>::store(first + c * INDEX(strides.channel), 1, {left[c], right[c]});
        });
    } else {
        lanes<T, WIDTH, PACKED>::store(first, INDEX(strides.channel), left);
        if (TILE2 > 1 && has_second)
            lanes<T, WIDTH, PACKED>::store(first + INDEX(strides.axis[2]), INDEX(strides.channel),
                                           right);
    }
}

struct tile_reach {
    reach<2, TILE2, FOOT2, PATTERN2> column;
    reach<1, TILE1, FOOT1, PATTERN1> row;
    reach<0, 1, FOOT0, ~0U> plane;
};

DEVICE void compute_tile(const window_parameters &p, const tile_reach &reaches, INDEX batch,
                         INDEX channel)
{
    const auto &column = reaches.column;
    const auto &row = reaches.row;
    const auto &plane = reaches.plane;
    auto image = [&](const window_strides &strides) {
        return batch * INDEX(strides.batch) + channel * INDEX(strides.channel);
    };
    int row_places = int(p.axis[2].taps), plane_places = row_places * int(p.axis[1].taps);

    // Gather each row of sources for the tile's columns, and then give that to the tile's rows.
    partial tile[TILE1][TILE2];
    unrolled<TILE1 * TILE2>([&](int i) {
        tile[i / TILE2][i % TILE2].clear(plane.first_place(0) * plane_places +
                                         row.first_place(i / TILE2) * row_places +
                                         column.first_place(i % TILE2));
    });
    plane.each([&](INDEX z) {
        row.each([&](INDEX y) {
            auto row_weight = [&](int i) {
                REAL own = row.weight(i, y);
                return own == 0 ? 0 : plane.weight(0, z) * own;
            };
            auto row_place = [&](int i) {
                return plane.place(0, z) * plane_places + row.place(i, y) * row_places;
            };
            partial gathered[TILE2];
            unrolled<TILE2>([&](int j) { gathered[j].clear(column.first_place(j)); });
            column.each([&](INDEX x) {
                auto at = [&](const window_strides &s) {
                    return image(s) + plane.offset(s, z) + row.offset(s, y) + column.offset(s, x);
                };
                lanes<Source, WIDTH, PACKED> values;
                lanes<Choice, WIDTH, PACKED> choices = {};
                values.load(static_cast<const Source *>(p.source) + at(p.source_strides),
                            INDEX(p.source_strides.channel));
                if constexpr (FOLLOWS_CHOICES)
                    choices.load(static_cast<const Choice *>(p.choices) + at(p.choice_strides),
                                 INDEX(p.choice_strides.channel));
                partial source;
                unrolled<WIDTH>([&](int c) {
                    source.value[c] = REAL(values[c]);
                    source.choice[c] = int(choices[c]);
                });
                unrolled<(FOLLOWS_CHOICES ? TILE1 : 1) * TILE2>([&](int k) {
                    int i = k / TILE2, j = k % TILE2;
                    if constexpr (FOLLOWS_CHOICES)
                        tile[i][j].take(source,
                                        REAL(row_weight(i) != 0 && column.weight(j, x) != 0),
                                        row_place(i) + column.place(j, x));
                    else
                        gathered[j].take(source, column.weight(j, x), column.place(j, x));
                });
            });
            unrolled<FOLLOWS_CHOICES ? 0 : TILE1 * TILE2>([&](int k) {
                int i = k / TILE2, j = k % TILE2;
                tile[i][j].take(gathered[j], row_weight(i), row_place(i));
            });
        });
    });

    // Write the tile.
    unrolled<TILE1>([&](int i) {
        auto at = [&](const window_strides &s) {
            return image(s) + plane.result * INDEX(s.axis[0]) +
                   (row.result + i) * INDEX(s.axis[1]) + column.result * INDEX(s.axis[2]);
        };
        const partial &left = tile[i][0], &right = tile[i][TILE2 - 1];
        if (RESULT != 0 && row.has(i))
            store_row(static_cast<Result *>(p.result) + at(p.result_strides), p.result_strides,
                      column.has(1), left.value, right.value);
        if (FINDS_MAXIMUM && CHOICE != 0 && row.has(i))
            store_row(static_cast<Choice *>(p.choices) + at(p.choice_strides), p.choice_strides,
                      column.has(1), left.choice, right.choice);
    });
}

extern "C" __global__ void __launch_bounds__(WINDOW_THREADS)
    window(GRID_CONSTANT window_parameters p)
{
    INDEX position = INDEX(blockIdx.x) * WINDOW_THREADS + INDEX(threadIdx.x);
    INDEX pack = CHANNELS_LAST ? take_digit(position, p.packs) : 0;
    const tile_reach reaches = {{p, position}, {p, position}, {p, position}};
    follow_previous_kernel();
    INDEX end = min((position + 1) * ROUNDS, INDEX(p.images));
#pragma unroll 1
    for (INDEX image = position * ROUNDS; image < end; image++) {
        INDEX batch = image;
        pack = CHANNELS_LAST ? pack : take_digit(batch, p.packs);
        compute_tile(p, reaches, batch, pack * WIDTH);
        if (ROUNDS == 1)
            break;
    }
}
