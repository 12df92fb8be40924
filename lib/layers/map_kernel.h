/* The parameters of map_kernel.cu. */
#ifndef GN_LAYERS_MAP_KERNEL_H
#define GN_LAYERS_MAP_KERNEL_H

#include "kernel/divider.h"

enum {
    MAP_OPERANDS = 4, /* output, input, bias, residual */
    MAP_AXES = 8,
    MAP_THREADS = 256,
    MAP_ELEMENTS_PER_THREAD = 4, /* of the row kernel, when it does not use packs */
    MAP_PACKS_PER_THREAD = 2,
    MAP_TILE_BYTES = 16384, /* an element counts as at least 4 */
};

/* Work is numbered along all axes, in steps of a pack or a tile on the first two. */
typedef struct map_axis {
    int64_t stride[MAP_OPERANDS]; /* between elements */
    gn_long_divider steps;
} map_axis;

typedef struct map_parameters {
    void *data[MAP_OPERANDS];
    double alpha[2], beta[2], slope;
    int64_t work;          /* packs or tiles */
    int64_t columns, rows; /* the lengths of the first two axes */
    int rank;
    int needs_64_bits; /* if not, the dividers are of 32 bits */
    int conjugates;
    int packed[MAP_OPERANDS];         /* every whole pack is dense and aligned */
    int column_bits, row_bits, pitch; /* a tile's sides as powers of two, and its row in memory */
    map_axis axis[MAP_AXES];          /* fastest first */
} map_parameters;

#endif
