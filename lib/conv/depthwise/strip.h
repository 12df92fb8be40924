/* The argument of the depthwise kernels.
 *
 * A thread takes a strip of the target: a few columns, some rows and one depth. It keeps the filter
 * and the unfinished rows in registers, so it reads each source row once.
 *
 * Every pass is put in one form. On each axis, tap t joins target j and source i where
 *     (i - first) * up + phase = j * down + t * dilation.
 * The stride is `down`, or for the data gradient, which reads its filter backwards, `up`. A strip's
 * rows and columns lie one dilation apart, so that within it the filter is dense. */
#ifndef GN_CONV_DEPTHWISE_STRIP_H
#define GN_CONV_DEPTHWISE_STRIP_H

#include "conv/launch.h"

enum {
    GN_DEPTH,
    GN_ROWS,
    GN_COLUMNS,
};

/* A box has the images, then those three axes, and in planes.cu also the channels' planes. */
enum {
    GN_IMAGES,
    GN_BOX_AXES = GN_CONV_AXES + 1,
    GN_PLANES = GN_BOX_AXES,
    GN_PLANE_BOX_AXES
};

typedef struct gn_strip_axis {
    int source, target, first, dilation;
    int length;          /* the targets of a strip */
    gn_divider residues; /* the strips that interleave */
    gn_divider strips;   /* along the whole axis, or along a tile */
} gn_strip_axis;

/* A part of a tensor in shared memory. It is copied in runs, which are dense in both places and
 * have the same remainder of their address by 16 in both. */
typedef struct gn_strip_box {
    int extent[GN_PLANE_BOX_AXES], pitch[GN_PLANE_BOX_AXES];
    int limit[GN_PLANE_BOX_AXES];        /* the tensor's lengths */
    int start;                           /* in elements of shared memory */
    int inner;                           /* the outermost axis that a run spans */
    int run, runs;                       /* the elements of one, and how many there are */
    gn_divider count[GN_PLANE_BOX_AXES]; /* of the runs, along each axis */
    int64_t plane_stride;
} gn_strip_box;

/* The pixels of a part of a tensor, each with a slab of its channels, in shared memory. */
typedef struct gn_pixel_box {
    gn_divider extent[GN_BOX_AXES];
    gn_divider pixels; /* the extents' product, or more to fill with zeros */
    int start;         /* in bytes of shared memory */
} gn_pixel_box;

typedef struct gn_strip_launch {
    gn_conv_launch base;
    gn_strip_axis axis[GN_CONV_AXES];
    gn_divider members; /* the target channels of a group */
    gn_divider chunks;  /* the blocks that go side by side over the target channels */
    gn_divider parts;   /* of a channel's filter gradient, each with blocks of its own */
    int items, rounds;  /* strips or tiles: in all, and for one thread or block */

    /* The neighbouring threads that take packs of channels, or in planes.cu a unit's strips. */
    gn_divider lanes;

    /* planes.cu and groups.cu */
    int tile[GN_PLANE_BOX_AXES]; /* in images, targets and groups */
    gn_divider tiles[GN_PLANE_BOX_AXES];
    int positions; /* of a tile: a unit's strips, or the targets of all phases */

    /* planes.cu */
    gn_strip_box source_box, target_box;

    /* groups.cu. A tile lists its targets by their phase, which is their remainder by `phases`. */
    gn_pixel_box source_pixels, target_pixels;
    gn_divider phases[GN_CONV_AXES];
    int tile_step;   /* the blocks that take turns at the tiles */
    int table_start; /* in bytes of shared memory */
} gn_strip_launch;

#endif
