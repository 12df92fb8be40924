/* Deals the tiles of a split GEMM to the multiprocessors. */
#include "gemm/split_schedule.h"

/* Microseconds that one multiprocessor of an H100 spends on a square of 128 x 128 outputs. */
#define BLOCK_TIME 0.95    /* for 64 steps of k */
#define NARROW_COST 1.1    /* a tile of one slab moves a third more bytes for each product */
#define STRADDLE_COST 1.15 /* blocks at different k share nothing in L2 */
#define FINISH_TIME 2.5
#define SPILL_TIME 3.0  /* to write partial sums and count the arrival */
#define GATHER_TIME 1.2 /* to read one block's */

enum {
    MAX_SHARERS = 16
};

static double round_time(int blocks, int share, int width)
{
    double time = share * BLOCK_TIME * (width == 1 ? NARROW_COST : 1) + FINISH_TIME;
    if (share < blocks) {
        /* A share that straddles two tiles spills twice, and gives a tile one more sharer. */
        int straddles = blocks % share != 0;
        time *= straddles ? STRADDLE_COST : 1;
        time += SPILL_TIME * (1 + straddles) +
                GATHER_TIME * (double)(gn_ceil_div(blocks, share) + straddles);
    }
    return time * width;
}

gn_split_schedule gn_split_schedule_make(int multiprocessors, int matrices, int down, int across,
                                         int blocks, int width, bool may_share)
{
    int tiles = matrices * down * (int)gn_ceil_div(across, width);
    int rounds = tiles / multiprocessors;
    int rest = tiles % multiprocessors;
    int best = blocks;
    if (rest > 0 && may_share) {
        int least = (int)gn_ceil_div((int64_t)rest * blocks, multiprocessors);
        for (int sharers = 2; sharers <= MAX_SHARERS; sharers++) {
            int share = GN_MAX((int)gn_ceil_div(blocks, sharers), least);
            if (round_time(blocks, share, width) < round_time(blocks, best, width))
                best = share;
        }
    }
    return (gn_split_schedule){
        .grid = rounds ? multiprocessors : (int)gn_ceil_div((int64_t)rest * blocks, best),
        .tiles = tiles,
        .whole_tiles = tiles - rest,
        .share = best,
        .microseconds = rounds * round_time(blocks, blocks, width) +
                        (rest ? round_time(blocks, best, width) : 0),
    };
}

double gn_split_schedule_estimate(int multiprocessors, double squares, double blocks)
{
    if (squares > 8.0 * multiprocessors || blocks < 1 || blocks > 1e6)
        return squares / GN_MIN(multiprocessors, squares * MAX_SHARERS) *
               (blocks * BLOCK_TIME + FINISH_TIME);
    return gn_split_schedule_make(multiprocessors, 1, (int)squares, 1, (int)blocks, 1, true)
        .microseconds;
}
