/* One block of a convolution on the CPU, as three matrices: patches, target and filter. */
#ifndef GN_CONV_IM2COL_H
#define GN_CONV_IM2COL_H

#include "conv/lines.h"
#include "core/crew.h"

typedef struct gn_im2col {
    gn_conv conv;
    gpunn_type type;
    int64_t block;
    int64_t sparse_bytes; /* of a dense result that has phases which no tap reaches, or else 0 */
    bool source_last, target_last;  /* their channels are innermost */
    size_t patches, target, filter; /* offsets in the workspace */
} gn_im2col;

typedef struct gn_im2col_job {
    const gn_im2col *state;
    gn_crew *crew;
    gn_lines lines;
    gn_phase phase;
    int64_t group, depth; /* the columns of the patches */
    int64_t begin, count; /* the block's positions */
} gn_im2col_job;

static inline gn_plane gn_plane_transposed(gn_plane plane)
{
    return (gn_plane){plane.data, plane.column_stride, plane.row_stride};
}

/* The block's patches, packed if they must be. */
gn_plane gn_im2col_patches(const gn_im2col_job *work);

/* The same for the target's block, which the filter gradient reads. */
gn_plane gn_im2col_target(const gn_im2col_job *work);

/* The target's block where it lies, or else room for it in the workspace. */
bool gn_im2col_target_in_place(const gn_im2col_job *work, gn_plane *target);

/* The filter as [target channels, depth] where it lies, or else room for it in the workspace. */
bool gn_im2col_filter_in_place(const gn_im2col_job *work, gn_plane *filter);

/* Fills the packed filter, or for the filter gradient writes it to the result. */
void gn_im2col_move_filter(const gn_im2col_job *work, gn_plane packed);

/* Takes the block's sums through the epilogue of `lines` to the target. */
void gn_im2col_finish(const gn_im2col_job *work, const gn_lines *lines, gn_plane sums);

#endif
