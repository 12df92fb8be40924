/* Direct convolution on the CPU with a vector's lanes across the groups, whatever the layout. */
#ifndef GN_CONV_ACROSS_H
#define GN_CONV_ACROSS_H

#include "conv/lines.h"

/* A tile is `rows` by `width` positions of one plane. Its patch is the source under it, padding
 * included. These count vectors, each of which has one element of each group of a block. */
typedef struct gn_across {
    int64_t rows, width;
    int64_t patch, weights, target; /* in one thread's share of the workspace */
    int threads;
    size_t place;
} gn_across;

/* Not where the groups are few or the filter is large. */
bool gn_across_takes(const gn_conv *conv);

/* Returns false, and reserves nothing, if it does not take the layer or the workspace has no room.
 */
bool gn_across_plan(const gpunn_context *context, const gn_problem *problem, const gn_conv *conv,
                    gn_plan *plan, gn_across *across);

void gn_across_run(const gn_across *across, const gn_lines *lines);

#endif
