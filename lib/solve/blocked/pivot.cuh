// How the warps that share a strip of LU agree on each pivot's row.
//
// Every warp shows its best row in shared memory, so a block needs one barrier. The blocks of a
// group then post their best rows to each other, with a tag in every word, and agree in the same
// way. SHARING says where their boxes are. All the blocks of a group must be resident.
#pragma once

#include "solve/blocked/strip.cuh"

constexpr int WORDS = sizeof(real) / 4;
constexpr int BOX = STRIP * WORDS;
constexpr bool IN_CLUSTER = SHARING == GN_BY_CLUSTER;
constexpr int MOST_BLOCKS = IN_CLUSTER ? GN_PIVOT_CLUSTER : GN_PIVOT_GROUP;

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

// It takes over the coefficients' memory. A block that is alone has only the first two arrays.
struct board {
    alignas(16) real rows[2][WARPS * STRIP];
    candidate keys[2][WARPS];
    alignas(16) real posted[MOST_BLOCKS * STRIP];
    candidate posted_keys[MOST_BLOCKS];
    uint64_t boxes[IN_CLUSTER ? 2 * MOST_BLOCKS * BOX : 1];

    static DEVICE board &get()
    {
        return *reinterpret_cast<board *>(coefficients());
    }
};

static_assert(sizeof(board) <= sizeof(real[GN_PIVOT_GROUP_LINES][PITCH]) &&
              sizeof board::rows + sizeof board::keys <= sizeof(real[GN_PIVOT_LINES][PITCH]));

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

// A lane's entry of a posted row. The slot in its tag is the step, counted from 1.
struct letter {
    uint64_t word[WORDS];

    static DEVICE void post(volatile uint64_t *box, real value, int place, int step)
    {
        uint64_t bits = IS_F32 ? __float_as_uint(f32(value)) : __double_as_longlong(value);
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            box[i * STRIP] = uint64_t(tag_of(place, step + 1)) << 32 | uint32_t(bits >> 32 * i);
    }

    DEVICE void collect(const volatile uint64_t *box)
    {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            word[i] = box[i * STRIP];
    }

    DEVICE bool is_for(int step) const
    {
        auto tag = uint32_t(word[0] >> 32);
        return int(tag % GN_PIVOT_GROUP) == step + 1 && word[WORDS - 1] >> 32 == tag;
    }

    DEVICE int place() const
    {
        return place_of(uint32_t(word[0] >> 32));
    }

    DEVICE real value() const
    {
        return IS_F32 ? real(__uint_as_float(uint32_t(word[0])))
                      : real(__longlong_as_double(word[WORDS - 1] << 32 | uint32_t(word[0])));
    }
};

struct post_office {
    uint64_t *mail; // [block][turn][step]
    int group, block, turn;

    // This lane's word of a box.
    DEVICE uint64_t *box(int sender, int step) const
    {
        if constexpr (IN_CLUSTER)
            return board::get().boxes + (step % 2 * MOST_BLOCKS + sender) * BOX + this_lane();
        else
            return mail + ((sender * 2 + turn) * STRIP + step) * BOX + this_lane();
    }

    // Empties this launch's boxes in a cluster, and else the next one's.
    DEVICE void open() const
    {
        constexpr int COUNT = (IN_CLUSTER ? 2 * MOST_BLOCKS : STRIP) * BOX;
        uint64_t *words =
            IN_CLUSTER ? board::get().boxes : mail + (block * 2 + (turn ^ 1)) * STRIP * BOX;
        for (int i = int(threadIdx.x); i < COUNT; i += 32 * WARPS)
            words[i] = 0;
        if (IN_CLUSTER)
            cluster_sync();
    }

    // The best of all the blocks' rows, by their first entries.
    DEVICE pivot_row exchange(pivot_row best, int step) const
    {
        constexpr int AT_ONCE = IN_CLUSTER ? 1 : 2;
        board &shown = board::get();
#pragma unroll 1
        for (int to = this_warp(); to < (IN_CLUSTER ? group : 1); to += WARPS)
            letter::post(IN_CLUSTER ? cluster_map(box(block, step), to) : box(block, step),
                         best.entries[this_lane()], place_of(best.tag), step);
#pragma unroll 1
        for (int first = this_warp(); first < group; first += AT_ONCE * WARPS) {
            const int senders[2] = {first, first + WARPS < group ? first + WARPS : first};
            letter got[AT_ONCE];
            do {
#pragma unroll
                for (int i = 0; i < AT_ONCE; i++)
                    got[i].collect(box(senders[i], step));
            } while (!__all_sync(~0U, got[0].is_for(step) && got[AT_ONCE - 1].is_for(step)));
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                shown.posted[senders[i] * STRIP + this_lane()] = got[i].value();
                if (this_lane() == 0)
                    shown.posted_keys[senders[i]] = {magnitude_key(got[i].value()),
                                                     tag_of(got[i].place(), senders[i])};
            }
        }
        return agree<MOST_BLOCKS>(shown.posted_keys, shown.posted, group);
    }
};
