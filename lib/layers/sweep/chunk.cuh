// A thread's lines in sweep/kernel.cu, and the elements of them that it holds at one time.
#pragma once

#include "kernel/async.cuh"
#include "layers/lanes.cuh"
#include "layers/sweep/kernel.h"

#define GENERIC DEVICE
#define NAME(function) function
#define LARGER fmax
#define QUICK(function) quick_##function
#define ROOT_INVERSE rsqrt
#if ROUGH
#define MATH(function) rough::function
#define QUOTIENT(a, b) ((a) * rough::inverse(b))
#else
#define MATH(function) function
#define QUOTIENT quick_quotient
#endif
#include "layers/sweep/math.h"

#define KIND (sweep_kind{FORMULA, ACTIVATION, OPTIONS, READS, WRITES})

constexpr int LINES = COLUMNS ? WIDTH : 1; // of one thread

template <int SLOT> using stored = typename numbered<(TYPES >> 4 * SLOT) & 15>::type;

constexpr int access(int slot)
{
    return int(ACCESS >> 4 * slot) & 15;
}

constexpr unsigned line_slots(int slot = 0)
{
    return slot == SWEEP_SLOTS ? 0 : (access(slot) == ACCESS_LINE) << slot | line_slots(slot + 1);
}

template <int N> struct number {
    static constexpr int value = N;
};

template <unsigned SLOTS, int SLOT = 0, class Visit>
DEVICE void each_slot([[maybe_unused]] Visit visit)
{
    if constexpr (SLOTS >> SLOT & 1)
        visit(number<SLOT>());
    if constexpr (SLOTS >> SLOT > 1)
        each_slot<SLOTS, SLOT + 1>(visit);
}

// Where one element lies in each slot.
struct place {
    INDEX offset[SWEEP_SLOTS];

    template <int FIRST, int COUNT> DEVICE place moved(const sweep_parameters &p, INDEX index) const
    {
        place at = *this;
#pragma unroll
        for (int axis = FIRST; axis < FIRST + COUNT; axis++) {
            INDEX step = axis + 1 < FIRST + COUNT ? take_digit(index, p.axis[axis].length) : index;
#pragma unroll
            for (int slot = 0; slot < SWEEP_SLOTS; slot++)
                at.offset[slot] += step * INDEX(p.axis[axis].stride[slot]);
        }
        return at;
    }

    template <int SLOT> DEVICE stored<SLOT> *address(const sweep_parameters &p) const
    {
        return static_cast<stored<SLOT> *>(p.data[SLOT]) + offset[SLOT];
    }
};

DEVICE place line_place(const sweep_parameters &p, INDEX line)
{
    return place{}.moved<ALONG_AXES, ACROSS_AXES>(p, line);
}

// The distance between the elements of a pack.
DEVICE INDEX lane_stride(const sweep_parameters &p, int slot)
{
    return access(slot) == ACCESS_SAME ? 0 : INDEX(p.axis[COLUMNS ? ALONG_AXES : 0].stride[slot]);
}

// One line's own operands, factors and sums.
struct line_state {
    sweep_element operands;
    sweep_line factors;
    sweep_sums sums;

    DEVICE void start(const sweep_parameters &p, INDEX line)
    {
        place at = line_place(p, line);
        operands = {};
        each_slot<READS & line_slots() & ~(1U << SLOT_POSITION)>([&](auto slot) {
            constexpr int SLOT = decltype(slot)::value;
            if constexpr (SLOT == SLOT_INTEGER)
                operands.integer = *at.address<SLOT>(p);
            else
                operands.value[SLOT] = REAL(widen(*at.address<SLOT>(p)));
        });
        factors = sweep_start(KIND, &p.scalars, &operands);
        sums = sweep_no_sums(KIND);
    }

    DEVICE void finish(const sweep_parameters &p)
    {
        sweep_finish(KIND, &p.scalars, sums, &operands, &factors);
    }

    DEVICE void store(const sweep_parameters &p, INDEX line) const
    {
        place at = line_place(p, line);
        each_slot<WRITES & line_slots()>([&](auto slot) {
            constexpr int SLOT = decltype(slot)::value;
            lanes<stored<SLOT>, 1, false>::store(at.address<SLOT>(p), 0, {operands.value[SLOT]});
        });
    }
};

// N elements of a slot that varies along the line. For any other slot it does nothing.
template <int SLOT, int N> struct slot_pack {
    static constexpr bool VARIES = access(SLOT) != ACCESS_LINE;
    using held = lanes<stored<SLOT>, N, access(SLOT) == ACCESS_PACKED>;
    held values;

    DEVICE void load([[maybe_unused]] const sweep_parameters &p, [[maybe_unused]] const place &at)
    {
        if constexpr (VARIES && (READS >> SLOT & 1))
            values.load(at.address<SLOT>(p), lane_stride(p, SLOT));
    }

    static DEVICE void prefetch([[maybe_unused]] const sweep_parameters &p,
                                [[maybe_unused]] const place &at)
    {
        if constexpr (VARIES && (READS >> SLOT & 1))
            prefetch_to_l2(at.address<SLOT>(p));
    }

    DEVICE void give([[maybe_unused]] int lane, [[maybe_unused]] sweep_element &e) const
    {
        if constexpr (VARIES && (READS >> SLOT & 1))
            e.value[SLOT] = REAL(values[lane]);
    }

    static DEVICE void store([[maybe_unused]] const sweep_parameters &p,
                             [[maybe_unused]] const place &at,
                             [[maybe_unused]] const REAL (&results)[N])
    {
        if constexpr (WRITES >> SLOT & 1)
            held::store(at.address<SLOT>(p), lane_stride(p, SLOT), results);
    }
};

// COUNT packs of N elements, at first, first + step, ... along a line, as far as they are before
// `end`. The large inputs stay in registers, and the small ones come from the cache at each use.
template <int N, int COUNT> struct chunk {
    place line = {};
    INDEX first = 0, step = 0, end = 0, spare = 0;
    slot_pack<SLOT_X, N> x[COUNT];
    slot_pack<SLOT_Y, N> y[COUNT];
    slot_pack<SLOT_Z, N> z[COUNT];

    // A pack past the end stands on a real one, so that only sums and stores need to know.
    template <class Visit> DEVICE void each_pack(const sweep_parameters &p, Visit visit) const
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            visit(i, line.moved<0, ALONG_AXES>(p, has(i) ? first + i * step : spare));
    }

    DEVICE bool has(int i) const
    {
        return first + i * step < end;
    }

    // Between two passes over a large chunk, this frees the registers of what can be worked out
    // again.
    DEVICE void forget([[maybe_unused]] const sweep_parameters &p)
    {
        if constexpr (COUNT > 2) {
            first ^= p.zero;
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                x[i].values.forget(p.zero);
                y[i].values.forget(p.zero);
            }
        }
    }

    DEVICE void load(const sweep_parameters &p)
    {
        each_pack(p, [&](int i, const place &at) {
            x[i].load(p, at);
            y[i].load(p, at);
            z[i].load(p, at);
        });
    }

    // Starts the same packs of another line on their way to the cache.
    DEVICE void prefetch(const sweep_parameters &p, INDEX other_line) const
    {
        chunk other = *this;
        other.line = line_place(p, other_line);
        other.each_pack(p, [&](int, const place &at) {
            slot_pack<SLOT_X, N>::prefetch(p, at);
            slot_pack<SLOT_Y, N>::prefetch(p, at);
            slot_pack<SLOT_Z, N>::prefetch(p, at);
        });
    }

    // Calls visit(lane, the lane's line, its element) for one pack.
    template <class Visit>
    DEVICE void each_element(const sweep_parameters &p, const line_state (&lines)[LINES], int i,
                             const place &at, Visit visit) const
    {
        slot_pack<SLOT_SCALE, N> scale;
        slot_pack<SLOT_BIAS, N> bias;
        slot_pack<SLOT_MEAN, N> mean;
        slot_pack<SLOT_VARIANCE, N> variance;
        mean.load(p, at);
        variance.load(p, at);
        scale.load(p, at);
        bias.load(p, at);
#pragma unroll
        for (int lane = 0; lane < N; lane++) {
            sweep_element e = lines[lane % LINES].operands;
            x[i].give(lane, e);
            y[i].give(lane, e);
            z[i].give(lane, e);
            mean.give(lane, e);
            variance.give(lane, e);
            scale.give(lane, e);
            bias.give(lane, e);
            INDEX apart =
                access(SLOT_POSITION) == ACCESS_PACKED ? 1 : lane_stride(p, SLOT_POSITION);
            e.position = at.offset[SLOT_POSITION] + lane * apart;
            visit(lane, lane % LINES, e);
        }
    }

    DEVICE void add(const sweep_parameters &p, line_state (&lines)[LINES])
    {
        REAL pivot[LINES];
#pragma unroll
        for (int line = 0; line < LINES; line++)
            pivot[line] = lines[line].sums.pivot;
        each_pack(p, [&](int i, const place &at) {
            each_element(p, lines, i, at, [&](int, int line, const sweep_element &e) {
                pivot[line] = sweep_pivot(KIND, &lines[line].sums, pivot[line], e.value[SLOT_X]);
            });
        });
#pragma unroll
        for (int line = 0; line < LINES; line++)
            sweep_rebase(KIND, &lines[line].sums, pivot[line]);
        if constexpr (FORMULA == SWEEP_SOFTMAX && COUNT > 4)
            forget(p);
        each_pack(p, [&](int i, const place &at) {
            sweep_sums sums;
            each_element(p, lines, i, at, [&](int lane, int line, const sweep_element &e) {
                if (COLUMNS || lane == 0)
                    sums = lines[line].sums;
                sweep_add(KIND, &p.scalars, &lines[line].factors, &e, &sums);
                if ((COLUMNS || lane == N - 1) && has(i))
                    lines[line].sums = sums;
            });
        });
    }

    // Writes the results, and shows each element to after(pack, lane, element).
    template <class After>
    DEVICE void apply(const sweep_parameters &p, const line_state (&lines)[LINES],
                      After after) const
    {
        each_pack(p, [&](int i, const place &at) {
            REAL out[N], out2[N];
            each_element(p, lines, i, at, [&](int lane, int line, sweep_element &e) {
                out[lane] = sweep_apply(KIND, &p.scalars, &lines[line].factors, &e);
                out2[lane] = e.value[SLOT_OUT2];
                after(i, lane, e);
            });
            if (has(i)) {
                slot_pack<SLOT_OUT, N>::store(p, at, out);
                slot_pack<SLOT_OUT2, N>::store(p, at, out2);
            }
        });
    }

    DEVICE void apply(const sweep_parameters &p, const line_state (&lines)[LINES]) const
    {
        apply(p, lines, [](int, int, const sweep_element &) {});
    }
};
