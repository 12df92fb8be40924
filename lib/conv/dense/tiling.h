/* Chooses how the dense kernels cut up a convolution. */
#ifndef GN_CONV_DENSE_TILING_H
#define GN_CONV_DENSE_TILING_H

#include "conv/dense/dense.h"

enum {
    GN_DENSE_VARIANTS = 4
};

/* What the kernels are compiled for. It follows from the layer, never from its batch or size. */
typedef struct gn_dense_form {
    int size; /* of an element */
    int blocks, columns;
    bool source_last, target_last;
} gn_dense_form;

gn_dense_form gn_dense_form_of(const gn_problem *problem, const gn_conv *conv);

/* Fills in the sweeps of `p`, whose launch is started, or declines. */
gpunn_status gn_dense_sweep_all(gn_dense *p);

/* The slabs of the whole filter, and what the guard knows of its columns. */
size_t gn_dense_slab_bytes(const gn_dense *p, const gn_dense_form *form);
size_t gn_dense_column_bytes(const gn_dense *p, const gn_dense_form *form);

/* A hash of all that they depend on, beside the filter and its layout. */
uint64_t gn_dense_slab_key(const gn_dense *p, const gn_dense_form *form);

/* Fills in the sheets, items and rings, with at most `room` bytes for slices' parts and the guard's
 * masks. Each variant after 0 differs from it in one choice. Gives the block's shared memory. */
gpunn_status gn_dense_tile(const gn_device *device, const gn_dense_form *form, double room,
                           int variant, gn_dense *p, unsigned *shared_memory);

#endif
