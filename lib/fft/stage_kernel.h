/* The element-wise stages around the transforms of a composed operation, and their parameters. */
#ifndef GN_FFT_STAGE_KERNEL_H
#define GN_FFT_STAGE_KERNEL_H

#include "fft/frames.h"

/* Each tensor has the same batch axes first, and then those shown. */
typedef enum stage_kind {
    STAGE_FRAME,       /* [samples] to [frames, length], times a window if there is one */
    STAGE_JOIN,        /* [segments, length] to [outputs], keeping what overlap-save keeps */
    STAGE_OVERLAP_ADD, /* [frames, length] to [samples], the least-squares inverse of STAGE_FRAME */
    STAGE_MULTIPLY,    /* by the factor or its conjugate; a real output takes the real part */
    STAGE_PERMUTE,     /* the cosine transform's order of samples, or back */
    STAGE_ROTATE       /* a spectrum to the cosine transform's coefficients, or back */
} stage_kind;

enum {
    STAGE_OUTPUT,
    STAGE_INPUT,
    STAGE_FACTOR, /* or the window */
    STAGE_HISTORY,
    STAGE_OPERANDS
};

enum {
    STAGE_MAX_AXES = 8,
    STAGE_THREADS = 256,
    STAGE_PER_THREAD = 8
};

typedef struct stage_columns {
    int64_t first, end, step;
} stage_columns;

/* Strides count real numbers. */
typedef struct stage_parameters {
    void *data[STAGE_OPERANDS];
    const void *table;
    int64_t rows, columns; /* of the output */
    int rank;
    struct {
        int64_t length, stride[STAGE_OPERANDS];
    } axis[STAGE_MAX_AXES]; /* of the rows, fastest first */
    int64_t stride[STAGE_OPERANDS];
    int64_t frame_stride; /* of an input that has frames */
    int64_t history_length;
    fft_frames frames;
    int team; /* the threads that share a part of a row, a power of two */
    bool is_complex[STAGE_OPERANDS];
    bool conjugates, backward;
} stage_parameters;

#endif
