// Small matrices, each in the hands of a team of LANES neighbouring lanes.
//
// A warp moves its teams' matrices between memory and its own shared memory, so that accesses are
// coalesced and no block barrier is needed. a is M x N. ORDERS has two bits for each operand, which
// say how it lies in memory (GN_ABSENT to GN_BY_COLUMNS).
#pragma once

#include "solve/real.cuh"
#include "solve/system.h"

constexpr int TEAMS = 32 / LANES; // NOLINT(misc-redundant-expression): LANES may be 32
constexpr int K = M < N ? M : N;

constexpr int order_of(int operand)
{
    return ORDERS >> 2 * operand & 3;
}

// How many of `count` things, dealt round the team, one lane holds.
constexpr int held(int count)
{
    return (count + LANES - 1) / LANES;
}

DEVICE int member()
{
    return int(threadIdx.x % LANES);
}

DEVICE int own_team()
{
    return int(threadIdx.x % 32 / LANES);
}

template <class T> DEVICE T from_member(T value, int source)
{
    return LANES == 1 ? value : __shfl_sync(~0U, value, source, LANES);
}

// A team's shared memory is SIZE elements: an odd multiple of LANES, so that with an odd pitch the
// warp can walk along rows or down columns without bank conflicts.
template <int SIZE> DEVICE real *team_memory(int team)
{
    static_assert(SIZE == TEAM_SIZE && SIZE / LANES % 2 == 1, "the host gives this much");
    extern __shared__ __align__(16) real memory[];
    return memory + (int(threadIdx.x / 32) * TEAMS + team) * SIZE;
}

constexpr int team_size(int elements)
{
    return (held(elements) | 1) * LANES;
}

// The matrices of the batch that one warp works on.
struct warp_share {
    const gn_system &system;
    int64_t first;
    int count;

    DEVICE warp_share(const gn_system &whole, int64_t warp)
        : system(whole), first(warp * TEAMS),
          count(int(max(min(whole.batch.count - first, int64_t(TEAMS)), int64_t(0))))
    {
    }

    static DEVICE int64_t this_warp()
    {
        return int64_t(blockIdx.x) * (THREADS / 32) + threadIdx.x / 32;
    }

    template <class T> DEVICE T *matrix(int operand, int team) const
    {
        const gn_stack &stack = system.stack[operand];
        return reinterpret_cast<T *>(stack.data) +
               gn_stack_offset(&system.batch, &stack, first + team);
    }

    // Calls visit(slot, team, row, column, address) for up to SLOTS of this lane's elements, from
    // round `begin` on.
    template <class T, int OPERAND, int ROWS, int COLUMNS, int SLOTS, class Visit>
    DEVICE void each(int begin, Visit visit) const
    {
        constexpr int ORDER = order_of(OPERAND);
        constexpr unsigned AREA = ROWS * COLUMNS;
        constexpr unsigned LINE = ORDER == GN_BY_COLUMNS ? ROWS : COLUMNS;
        // Then no index carries between a lane's part and a round's, which is a constant.
        constexpr bool SEPARATES =
            (32 % LINE == 0 || LINE % 32 == 0) && (32 % AREA == 0 || AREA % 32 == 0);
        const gn_stack &stack = system.stack[OPERAND];
        unsigned lane = threadIdx.x % 32;
        T *run = reinterpret_cast<T *>(stack.data) + first * AREA + lane;
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++) {
            unsigned base = 32 * (begin + slot);
            unsigned own = SEPARATES ? lane : lane + base;
            unsigned common = SEPARATES ? base : 0;
            int team = int(own / AREA + common / AREA);
            int line = int(own % AREA / LINE + common % AREA / LINE);
            int along = int(own % LINE + common % LINE);
            int row = ORDER == GN_BY_COLUMNS ? along : line;
            int column = ORDER == GN_BY_COLUMNS ? line : along;
            if (base < TEAMS * AREA && team < count)
                visit(slot, team, row, column,
                      ORDER == GN_STRIDED ? matrix<T>(OPERAND, team) + row * stack.row_stride +
                                                column * stack.column_stride
                                          : run + base);
        }
    }

    // Calls step(begin) for runs of SLOTS rounds that cover the operand.
    template <int OPERAND, int AREA> struct rounds {
        static constexpr int COUNT = (TEAMS * AREA + 31) / 32;
        static constexpr bool UNROLLED = order_of(OPERAND) != GN_STRIDED && COUNT <= 128;
        static constexpr int MOST = UNROLLED ? 64 : order_of(OPERAND) == GN_STRIDED ? 2 : 16;
        static constexpr int COPIES = UNROLLED ? 2 : 1;
        static constexpr int SLOTS = COUNT < MOST ? COUNT : MOST;

        template <class Step> static DEVICE void run(Step step)
        {
#pragma unroll COPIES
            for (int begin = 0; begin < COUNT; begin += SLOTS)
                step(begin);
        }
    };

    // Brings the part READ of a into place(team, row, column), with zeros for the rest.
    template <int READ, class Place> DEVICE void load(Place place) const
    {
        using all = rounds<GN_SOLVE_A, M * N>;
        all::run([&](int begin) {
            real values[all::SLOTS] = {};
            each<const real, GN_SOLVE_A, M, N, all::SLOTS>(
                begin, [&](int slot, int, int row, int column, const real *address) {
                    if (gn_part_holds(READ, row, column))
                        values[slot] = *address;
                });
            each<const real, GN_SOLVE_A, M, N, all::SLOTS>(
                begin, [&](int slot, int team, int row, int column, const real *) {
                    place(team, row, column) = values[slot];
                });
        });
        __syncwarp();
    }

    // Writes value(team, row, column) to an output, if it is present.
    template <class T, int OPERAND, int ROWS, int COLUMNS, class Value>
    DEVICE void store(Value value) const
    {
        if constexpr (order_of(OPERAND) != GN_ABSENT) {
            using all = rounds<OPERAND, ROWS * COLUMNS>;
            __syncwarp();
            all::run([&](int begin) {
                each<T, OPERAND, ROWS, COLUMNS, all::SLOTS>(
                    begin, [&](int, int team, int row, int column, T *address) {
                        *address = value(team, row, column);
                    });
            });
            __syncwarp();
        }
    }

    DEVICE void report(int status) const
    {
        if (system.stack[GN_SOLVE_STATUSES].data && member() == 0 && own_team() < count)
            *matrix<i32>(GN_SOLVE_STATUSES, own_team()) = status;
    }
};
