/* The element-wise stages (stage_kernel.h) as steps of a sequence. */
#ifndef GN_FFT_STAGE_H
#define GN_FFT_STAGE_H

#include "fft/dct.h"
#include "fft/sequence.h"
#include "fft/stage_kernel.h"

/* Only the fields that the kind uses need be set. */
typedef struct gn_stage {
    stage_kind kind;
    fft_frames frames;
    bool conjugates;
    gn_dct_axis dct;
} gn_stage;

extern const gn_operation gn_stage_operation;

/* `factor` and `history` may be NULL. The inputs' batch axes broadcast to the output's. */
gpunn_status gn_stage_add(const gn_sequence *sequence, gn_stage stage, gn_view input,
                          const gn_view *factor, const gn_view *history, gn_view output);

#endif
