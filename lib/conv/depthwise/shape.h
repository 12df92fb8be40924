/* The strips of the two depthwise methods: their kernels' parameters, and what they cost. */
#ifndef GN_CONV_DEPTHWISE_SHAPE_H
#define GN_CONV_DEPTHWISE_SHAPE_H

#include "conv/depthwise/choice.h"

/* Makes the images the rows of a problem that has one long row, so that a strip has some length. */
void gn_strip_walk_images(gn_conv *conv);

/* Fills in what the problem fixes, or declines. `conv` may have its axes in another order.
 * Variant 0 keeps to a few kernels that serve every image size. The others are fitted to the size.
 */
gpunn_status gn_strip_start(const gn_problem *problem, const gn_conv *conv, gn_plan *plan,
                            gn_strip_choice *choice);

/* The choice in a ranking that the variant names. */
static inline const gn_strip_choice *gn_strip_pick(const gn_strip_choice *best, const gn_plan *plan)
{
    return &best[GN_MIN(GN_MAX(plan->variant - 1, 0), GN_STRIP_VARIANTS - 1)];
}

/* Returns false if a thread cannot hold such a strip. */
bool gn_strip_complete(gn_strip_choice *choice);

/* Sets the length of the strips on an axis, and returns how many cover it. */
int64_t gn_strip_cut(gn_strip_launch *launch, int axis, int length);

/* The next length to try for the strips of an axis, after `length` or from 0. 0 ends the list. */
int gn_strip_next_length(const gn_strip_choice *choice, int axis, int length);

/* The sources that a strip of this length reaches. */
int gn_strip_span(const gn_strip_shape *shape, int axis, int length);

int gn_strip_steps(const gn_strip_shape *shape, int rows);

/* Whether the multiply-adds beyond a walk's ends cost more than the branches around them. */
bool gn_strip_skips(const gn_strip_shape *shape, int rows);

double gn_strip_instructions(const gn_strip_shape *shape, int rows);

/* Whether the problem has no depth. */
bool gn_strip_is_flat(const gn_conv *conv);

/* Gets the kernel, which is built with `macros` and those that strip.cuh describes. */
gpunn_status gn_strip_plan_shape(gpunn_context *context, const gn_problem *problem,
                                 const char *file, const char *macros,
                                 const gn_strip_choice *choice, gn_plan *plan);

#endif
