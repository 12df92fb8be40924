// One strip of columns of an LU factorisation with partial pivoting.
//
// A lane holds HELD rows, which stay where they are and remember their places. More than two spill
// to memory. Each step shifts the rows along by one as it updates them, so that it is the same code
// for every column, and the entry that it finishes goes to local memory.
// compile-check: 50-999 REAL=f32 HELD=2 WARPS=16 SHARING=1
// compile-check: 90-90 REAL=f64 HELD=1 WARPS=8 SHARING=2
#include "solve/blocked/pivot.cuh"

constexpr bool GROUPED = SHARING != GN_ALONE;
constexpr int UNROLLED = HELD <= 2 ? HELD : 1;
constexpr int RUN = 8; // steps, after which the rows are shorter
constexpr uint32_t NO_ROW = ~0U;

struct held_rows {
    real a[HELD][STRIP];
    uint32_t tag[HELD];  // of its place, in this warp's slot
    int lanes_pivot = 0; // lane k keeps that of step k
    bool singular = false;

    template <class Visit> static DEVICE void each(Visit visit)
    {
#pragma unroll UNROLLED
        for (int h = 0; h < HELD; h++)
            visit(h);
    }

    DEVICE void load(const gn_strip &p, const matrix &from, int block)
    {
        int depth = p.first - p.left;
        each([&](int h) {
            int top = p.first + ((block * warp_count() + this_warp()) * HELD + h) * STRIP;
            bool exists = top < p.rows;
            tag[h] = exists ? tag_of(top + this_lane(), this_warp()) : NO_ROW;
            top = exists ? top : p.first;
            square<true> own;
            own.begin(from.at(top, p.first), from.at(top, p.left), from.pitch, exists ? depth : 0);
            if (h == 0) {
                load_coefficients<false>(from.at(p.left, p.first), from.pitch, depth);
                __syncthreads();
            }
            own.finish(coefficients(), a[h]);
        });
    }

    // The block's row with the largest first entry, of those whose tags are at most `due`.
    template <int WIDTH> DEVICE pivot_row choose(int step, uint32_t due) const
    {
        candidate *keys = board::get().keys[step % 2];
        real *rows = board::get().rows[step % 2];
        candidate own = {0, 0};
        each([&](int h) {
            candidate next = {tag[h] <= due ? magnitude_key(a[h][0]) : 0,
                              tag[h] <= due ? tag[h] : 0};
            if (h == 0)
                own = next;
            else
                own.challenge(next);
        });
        candidate best = own.best<32>();
        keys[this_warp()] = best;
        each([&](int h) {
            if (tag[h] == best.tag)
                store_line(a[h], rows + this_warp() * STRIP, WIDTH);
        });
        return agree<WARPS>(keys, rows, warp_count());
    }

    // RUN steps, at the first of which WIDTH columns are left.
    template <int WIDTH>
    DEVICE void eliminate(const gn_strip &p, const post_office &office, real *finished)
    {
#pragma unroll 1
        for (int step = STRIP - WIDTH; step < STRIP - WIDTH + RUN; step++) {
            uint32_t due = tag_of(p.first + step, this_warp());
            pivot_row pivot = choose<WIDTH>(step, due);
            if constexpr (GROUPED)
                pivot = office.exchange(pivot, step);
            real above[WIDTH];
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                above[i] = quad_at(pivot.entries + i / 4 * 4).item[i % 4];
            divisor divide(above[0] == 0 ? 1 : above[0]);
            uint32_t chosen = pivot.tag / GN_PIVOT_GROUP * GN_PIVOT_GROUP | this_warp();
            each([&](int h) {
                tag[h] = exchanged(tag[h], due, chosen);
                real quotient = divide(a[h][0]);
                real amount = tag[h] < due ? quotient : 0;
                finished[step * HELD + h] = tag[h] < due ? quotient : a[h][0];
#pragma unroll
                for (int i = 1; i < WIDTH; i++)
                    a[h][i - 1] = fma(-amount, above[i], a[h][i]);
            });
            lanes_pivot = this_lane() == step ? place_of(pivot.tag) : lanes_pivot;
            singular |= above[0] == 0 && p.first + step < p.steps;
        }
        if constexpr (WIDTH > RUN)
            eliminate<WIDTH - RUN>(p, office, finished);
    }

    DEVICE void store(const matrix &to, int column, const real *finished)
    {
        each([&](int h) {
#pragma unroll
            for (int i = 0; i < STRIP; i++)
                a[h][i] = finished[i * HELD + h];
        });
        each([&](int h) {
            store_line(a[h], warp_tile() + this_lane() * PITCH);
            __syncwarp();
            if (tag[h] != NO_ROW)
                store_tile(to, place_of(tag[h]), column);
        });
    }
};

extern "C" __global__ void __launch_bounds__(32 * WARPS, 1) lu(gn_strip p)
{
    unsigned index = GROUPED ? blockIdx.x / p.group : blockIdx.x;
    int block = GROUPED ? int(blockIdx.x % p.group) : 0;
    matrix a(p.a, index);
    post_office office = {p.mail + index * p.mail_stride, p.group, block, p.turn};
    follow_previous_kernel();
    held_rows own;
    own.load(p, a, block);
    __syncthreads();
    if (GROUPED)
        office.open();
    // An index that the compiler cannot bound keeps it from moving the array to registers.
    real memory[STRIP * HELD + 1];
    real *finished = memory + p.turn;
    own.eliminate<STRIP>(p, office, finished);
    own.store(a, p.first, finished);

    if (block == 0 && this_warp() == 0) {
        p.pivots[index * p.pivots_stride + p.first + this_lane()] = own.lanes_pivot;
        if (own.singular)
            p.broken[index] = 1;
    }
    // The next kernel reads these columns as it moves the others.
#pragma unroll 1
    for (int column = p.left + (block * warp_count() + this_warp()) * STRIP; column < p.first;
         column += p.group * warp_count() * STRIP)
        exchange_rows(a, column, p.first, own.lanes_pivot);
}
