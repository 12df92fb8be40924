// One strip of columns of an LU factorisation with partial pivoting.
//
// A lane holds HELD rows, which stay where they are and remember their places. At each step every
// warp shows its best row in shared memory, so a block needs one barrier to agree on the pivot. The
// blocks of a GROUPED strip then post their best rows in global memory, with a tag in every word,
// and agree in the same way. They must all be resident, and more than two rows spill to memory.
// compile-check: 50-999 REAL=f32 HELD=2 WARPS=16 GROUPED=1
// compile-check: 90-90 REAL=f64 HELD=1 WARPS=8 GROUPED=0
#include "solve/blocked/strip.cuh"

constexpr int WORDS = sizeof(real) / 4;
constexpr int UNROLLED = HELD <= 2 ? HELD : 1;
constexpr int RUN = 8; // steps that are unrolled, after which the columns rotate

// A tag prefers the earlier place, and says where the row is shown. No row has the tag 0.
DEVICE uint32_t tag_of(int place, int slot)
{
    return uint32_t(GN_PIVOT_ROWS - place) * GN_PIVOT_GROUP + slot;
}

DEVICE int place_of(uint32_t tag)
{
    return GN_PIVOT_ROWS - int(tag / GN_PIVOT_GROUP);
}

struct pivot_row {
    const real *entries;
    uint32_t tag;
};

// The rows on show, which take over the coefficients' memory.
struct board {
    alignas(16) real rows[2][WARPS * STRIP];
    candidate keys[2][WARPS];
    alignas(16) real posted[GN_PIVOT_GROUP * STRIP]; // these two only if GROUPED
    candidate posted_keys[GN_PIVOT_GROUP];

    static DEVICE board &get()
    {
        return *reinterpret_cast<board *>(coefficients());
    }
};

static_assert(sizeof(board) <= GN_PIVOT_GROUP_LINES * PITCH * sizeof(real) &&
              sizeof board::rows + sizeof board::keys <= GN_PIVOT_LINES * PITCH * sizeof(real));

// Waits for the block, and picks the best of the rows on show.
template <int MOST> DEVICE pivot_row agree(const candidate *keys, const real *rows, int count)
{
    __syncthreads();
    candidate own = this_lane() < count ? keys[this_lane()] : candidate{0, 0};
    if (MOST > 32 && this_lane() + 32 < count)
        own.challenge(keys[this_lane() + 32]);
    uint32_t tag = own.best<32>().tag;
    return {rows + tag % GN_PIVOT_GROUP * STRIP, tag};
}

// A lane's part of a row that one block posts for the others.
struct letter {
    uint64_t word[WORDS];

    DEVICE void post(volatile uint64_t *box, real value, uint32_t tag) const
    {
        uint64_t bits = IS_F32 ? __float_as_uint(f32(value)) : __double_as_longlong(value);
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            box[i * STRIP] = uint64_t(tag) << 32 | uint32_t(bits >> 32 * i);
    }

    DEVICE void collect(const volatile uint64_t *box)
    {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            word[i] = box[i * STRIP];
    }

    DEVICE bool has_come() const
    {
        return tag() != 0 && word[WORDS - 1] >> 32 != 0;
    }

    DEVICE uint32_t tag() const
    {
        return uint32_t(word[0] >> 32);
    }

    DEVICE real value() const
    {
        return IS_F32 ? real(__uint_as_float(uint32_t(word[0])))
                      : real(__longlong_as_double(word[WORDS - 1] << 32 | uint32_t(word[0])));
    }
};

struct post_office {
    static constexpr int BOX = STRIP * WORDS;
    uint64_t *boxes; // [block][turn][step], at this lane's word
    int group, block, turn;

    DEVICE uint64_t *box(int sender, int step, int other_turn = 0) const
    {
        return boxes + ((sender * 2 + (turn ^ other_turn)) * STRIP + step) * BOX;
    }

    DEVICE void clear_next() const
    {
        for (int i = this_warp(); i < STRIP * WORDS; i += warp_count())
            box(block, 0, 1)[i * STRIP] = 0;
    }

    // The best of all the blocks' rows, by their entries in `column`.
    DEVICE pivot_row exchange(pivot_row best, int step, int column) const
    {
        candidate *keys = board::get().posted_keys;
        real *rows = board::get().posted;
        if (this_warp() == 0)
            letter().post(box(block, step), best.entries[this_lane()],
                          tag_of(place_of(best.tag), block));
#pragma unroll 1
        for (int first = this_warp(); first < group; first += 2 * WARPS) {
            const int senders[2] = {first, first + WARPS < group ? first + WARPS : first};
            letter got[2];
            do {
                got[0].collect(box(senders[0], step));
                got[1].collect(box(senders[1], step));
            } while (!__all_sync(~0U, got[0].has_come() && got[1].has_come()));
#pragma unroll
            for (int i = 0; i < 2; i++) {
                rows[senders[i] * STRIP + this_lane()] = got[i].value();
                if (this_lane() == column)
                    keys[senders[i]] = {magnitude_key(got[i].value()), got[i].tag()};
            }
        }
        return agree<GN_PIVOT_GROUP>(keys, rows, group);
    }
};

struct held_rows {
    real a[HELD][STRIP];
    int place[HELD]; // -1 past the matrix's last row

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
            place[h] = exists ? top + this_lane() : -1;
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

    // The block's row with the largest entry in `column`, of those whose places are from `row` on.
    DEVICE pivot_row choose(int column, int row) const
    {
        candidate *keys = board::get().keys[column % 2];
        real *rows = board::get().rows[column % 2];
        candidate own = {0, 0};
        each([&](int h) {
            if (place[h] >= row)
                own.challenge({magnitude_key(a[h][column]), tag_of(place[h], this_warp())});
        });
        candidate best = own.best<32>();
        keys[this_warp()] = best;
        each([&](int h) {
            if (place[h] == place_of(best.tag))
                store_line(a[h], rows + this_warp() * STRIP);
        });
        return agree<WARPS>(keys, rows, warp_count());
    }

    // Only the first `open` columns are still to be eliminated.
    DEVICE void eliminate(pivot_row pivot, int column, int row, int open)
    {
        real largest = pivot.entries[column];
        divisor divide(largest == 0 ? 1 : largest);
        real amount[HELD];
        each([&](int h) {
            place[h] = exchanged(place[h], row, place_of(pivot.tag));
            amount[h] = place[h] > row ? divide(a[h][column]) : 0;
            a[h][column] = place[h] > row ? amount[h] : a[h][column];
        });
        auto update = [&](int begin, int end) {
            each([&](int h) { subtract_line(a[h], amount[h], pivot.entries, begin, end); });
        };
        if (open == STRIP)
            update(column + 1, STRIP);
        else if (open == STRIP - RUN)
            update(column + 1, STRIP - RUN);
        else if (open == 2 * RUN)
            update(column + 1, 2 * RUN);
        else
            update(column + 1, RUN);
    }

    DEVICE void rotate()
    {
        each([&](int h) {
            real before[STRIP];
#pragma unroll
            for (int i = 0; i < STRIP; i++)
                before[i] = a[h][i];
#pragma unroll
            for (int i = 0; i < STRIP; i++)
                a[h][i] = before[(i + RUN) % STRIP];
        });
    }
};

extern "C" __global__ void __launch_bounds__(32 * WARPS, 1) lu(gn_strip p)
{
    unsigned index = GROUPED ? blockIdx.x / p.group : blockIdx.x;
    int block = GROUPED ? int(blockIdx.x % p.group) : 0;
    matrix a(p.a, index);
    [[maybe_unused]] post_office office = {p.mail + index * p.mail_stride + this_lane(), p.group,
                                           block, p.turn};
    follow_previous_kernel();
    if (GROUPED)
        office.clear_next();
    held_rows own;
    own.load(p, a, block);
    __syncthreads();

    int lanes_pivot = 0; // lane k keeps that of step k
    bool singular = false;
#pragma unroll 1
    for (int done = 0; done < STRIP; done += RUN) {
#pragma unroll
        for (int column = 0; column < RUN; column++) {
            int row = p.first + done + column;
            pivot_row pivot = own.choose(column, row);
            if (GROUPED)
                pivot = office.exchange(pivot, done + column, column);
            lanes_pivot = this_lane() == done + column ? place_of(pivot.tag) : lanes_pivot;
            singular |= pivot.entries[column] == 0 && row < p.steps;
            own.eliminate(pivot, column, row, STRIP - done);
        }
        own.rotate();
    }

    own.each([&](int h) {
        if (own.place[h] >= 0)
            store_rows(own.a[h], a, own.place[h], p.first);
    });
    if (block == 0 && this_warp() == 0) {
        p.pivots[index * p.pivots_stride + p.first + this_lane()] = lanes_pivot;
        if (singular)
            p.broken[index] = 1;
    }
    // The next kernel reads these columns as it moves the others.
#pragma unroll 1
    for (int column = p.left + (block * warp_count() + this_warp()) * STRIP; column < p.first;
         column += p.group * warp_count() * STRIP)
        exchange_rows(a, column, p.first, lanes_pivot);
}
