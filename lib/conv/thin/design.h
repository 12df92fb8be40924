/* The design of a sliding convolution kernel, which it is compiled for, and its argument.
 *
 * A block holds a box of the source in shared memory and covers a tile of the target. A worker
 * (a thread, or on tensor cores a warp) takes a patch of the tile, and keeps the source's rows in
 * registers while the filter's taps slide over them. A filter too large for that goes in sections.
 *
 * All three passes pair source index i with position o and tap t where
 *     i * up = o * down + t * dilation + phase
 * The forward pass has up = 1 and down = stride. The data gradient has the reverse, and the filter
 * flipped, so it multiplies none of the zeros between the strides. */
#ifndef GN_CONV_THIN_DESIGN_H
#define GN_CONV_THIN_DESIGN_H

#include "conv/launch.h"

#ifdef __CUDACC_RTC__
#define GN_CONSTANT constexpr
#else
#define GN_CONSTANT static inline
#endif

/* The axes of every tensor. For the filter, GN_IMAGE is the target's channel. */
enum {
    GN_IMAGE,
    GN_GROUP,
    GN_CHANNEL,
    GN_DEPTH,
    GN_ROW,
    GN_COLUMN,
    GN_BOX_AXES
};

enum {
    GN_UNIT = 8,          /* 16-bit elements in a row of a core matrix */
    GN_BATCH_WORDS = 32,  /* that a thread loads before it rearranges them */
    GN_WARP_PATCHES = 16, /* that a warp takes at once on tensor cores */
    GN_SPLIT_CHAIN = 4,   /* tensor-core instructions that a sum of split f32 may span */
    GN_SPLIT_LINE_BYTES = 16,
    GN_SPLIT_SURVEY_BYTES = 1280 /* of shared memory, before the buffers */
};

/* A part of a tensor in shared memory. Channels lie in planes of `interleave` each. The pads after
 * every few rows and columns put neighbouring patches in different banks. */
typedef struct gn_box {
    int extent[GN_BOX_AXES];
    int pitch[GN_BOX_AXES]; /* in elements; for the channels, of a plane */
    int interleave, rows, skew, columns, gap;
    int size;
    int read; /* the elements of a row that a thread loads at once */

    /* How many of its entries on an axis exist, where all tiles have the same number, or else 0. */
    int existing[GN_BOX_AXES];

    /* A thread moves an item at a time, as vectors of global memory. It steps along one axis, on
     * which `abreast` threads go side by side. */
    int item[GN_BOX_AXES];
    int vector_axis, vector, contiguous; /* whether that axis has stride 1 */
    int step_axis, abreast;
    int channels_last; /* neighbouring threads take neighbouring channels */
} gn_box;

typedef struct gn_slide_axis {
    int up, down, dilation, phase;
    int taps;  /* of a section: a whole number of chunks, but for Toeplitz rows */
    int chunk; /* the taps that are unrolled */
    int patch; /* positions */
} gn_slide_axis;

typedef struct gn_slide_work {
    int threads, resident; /* the blocks that share a multiprocessor */
    int absent;            /* bit a: axis a has length 1 and is not slid along */
    int buffers, buffer;   /* their number, and the elements of each */
    int channels;          /* of the target, in a patch */
    int cell;              /* the columns that one Toeplitz matrix makes, or 1 */
    int paired;            /* a step of the tensor cores takes two planes, not a longer row */

    /* Filter gradient. */
    int depth; /* a worker's steps through the source's channels */
    int lanes; /* workers that share the same taps, and divide the tile's patches */

    /* The other passes. */
    int streams;               /* a block's weights change, so each buffer has its own */
    int weight_pitch;          /* of one patch's channels in one group */
    int weights;               /* of one step of a block, in all pieces */
    int line, period, advance; /* see mma.cuh */
    int flush;                 /* chunks after which the sums start again, or 0 */
    int padded;                /* some weights are zeros that the filter lacks */
} gn_slide_work;

typedef struct gn_design {
    gn_slide_axis axis[GN_CONV_AXES];
    gn_slide_axis run; /* the last axis, in the steps that the workers take along it */
    gn_slide_work work;
    gn_box source, target;         /* as the workers read them */
    gn_box raw_source, raw_target; /* as they are moved: the same, but for split f32 */
} gn_design;

/* The bits of the macro EPILOGUE. */
enum {
    GN_SCALES = 1,
    GN_ADDS_RESULT = 2,
    GN_ADDS_BIAS = 4,
    GN_ADDS_RESIDUAL = 8,
    GN_RESIDUAL_LAST = 16
};

/* It is open if the guard doubts an output, or has seen nothing to show that the factors are no
 * permutation or diagonal matrices, whose products must round once. */
typedef struct gn_split_gate {
    int doubts, dense;
} gn_split_gate;

/* Of a block's part of the filter gradient. */
typedef struct gn_split_note {
    float needed;
    int dense; /* one bit for each factor */
} gn_split_note;

typedef struct gn_view {
    void *data;
    int64_t stride[GN_BOX_AXES]; /* in bytes */
    int length[GN_BOX_AXES];
} gn_view;

typedef struct gn_slide_launch {
    gn_view source, target, filter, bias, residual;
    void *workspace; /* the packed weights, or the slices' parts of the filter gradient */
    double alpha, beta, slope;

    /* For split f32, and for the kernels that follow it and end at once unless it is open. */
    gn_split_gate *gate;
    void *notes; /* a line for each target channel, or a gn_split_note for each block */
    float small_limit;
    float slice_share; /* of the filter gradient's terms: no slice has more */

    int origin[GN_CONV_AXES]; /* of the first box */

    /* A key says which groups and target channels a tile has, and a spot where it lies. A step is
     * some of the source's channels and a section of the filter. */
    gn_divider tiles[GN_BOX_AXES], sections[GN_BOX_AXES];
    gn_divider keys, steps;
    int spots;
    int slices, adders; /* of the filter gradient, and the threads that add up one entry's parts */
} gn_slide_launch;

/* The source's entries that so many positions and taps span. */
GN_CONSTANT int gn_slide_span(gn_slide_axis axis, int positions, int taps)
{
    return ((positions - 1) * axis.down + (taps - 1) * axis.dilation + axis.phase) / axis.up + 1;
}

/* The axes from the fastest to the slowest, as threads take them. */
GN_CONSTANT int gn_axis_in_order(int channels_last, int rank)
{
    if (!channels_last || rank == GN_BOX_AXES - 1)
        return GN_COLUMN - rank;
    return rank < 2 ? GN_CHANNEL - rank : GN_COLUMN + 2 - rank;
}

#endif
