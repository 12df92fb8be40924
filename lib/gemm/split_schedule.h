/* Deals the tiles of a split GEMM to the multiprocessors. */
#ifndef GN_GEMM_SPLIT_SCHEDULE_H
#define GN_GEMM_SPLIT_SCHEDULE_H

#include "core/error.h"

typedef struct gn_split_schedule {
    int grid;
    int tiles, whole_tiles, share; /* as in gn_split_gemm */
    double microseconds;           /* a rough estimate, to compare schedules by */
} gn_split_schedule;

/* For `matrices` of `down` x `across` slabs over `blocks` of k, in tiles `width` slabs wide. Tiles
 * that do not fill the last round share out their k if `may_share` and that pays. */
gn_split_schedule gn_split_schedule_make(int multiprocessors, int matrices, int down, int across,
                                         int blocks, int width, bool may_share);

/* About the time of the best schedule for this many squares of 128 x 128, at any size. */
double gn_split_schedule_estimate(int multiprocessors, double squares, double blocks);

#endif
