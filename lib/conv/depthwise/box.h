/* The boxes that `planes` copies to shared memory: their layout, and what the copy costs. */
#ifndef GN_CONV_DEPTHWISE_BOX_H
#define GN_CONV_DEPTHWISE_BOX_H

#include "conv/depthwise/choice.h"

/* A tensor with the axes of a box. */
typedef struct gn_strip_box_view {
    int64_t length[GN_PLANE_BOX_AXES], stride[GN_PLANE_BOX_AXES];
    int order[GN_PLANE_BOX_AXES]; /* from the innermost axis */
} gn_strip_box_view;

gn_strip_box_view gn_strip_box_view_of(const gn_conv *conv, bool is_source);

/* Lays out a box from `start`, and returns where it ends. No two runs share a chunk. */
int64_t gn_strip_box_lay_out(const gn_strip_shape *shape, const gn_strip_box_view *tensor,
                             const int64_t *extent, int64_t start, gn_strip_box *box);

/* The instructions that a thread spends on copying a box. */
double gn_strip_box_instructions(const gn_strip_shape *shape, const gn_strip_box *box, int team);

/* The threads that copy a run together. Their accesses should fill cache lines. */
int gn_strip_box_team(const gn_strip_shape *shape, const gn_strip_box *box);

double gn_strip_box_bytes(const gn_strip_shape *shape, const gn_strip_box *box);

#endif
