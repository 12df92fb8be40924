/* What the methods of the element-wise operation share: its operands, laid out for a loop. */
#ifndef GN_LAYERS_MAP_LAYOUT_H
#define GN_LAYERS_MAP_LAYOUT_H

#include "layers/map.h"

enum {
    GN_MAP_OPERANDS = GN_MAP_RESIDUAL + 1
};

typedef struct gn_map_layout {
    /* One shape of at least two axes, in the output's order in memory, with as many axes joined as
     * can be. An absent operand has type 0 and strides of 0. */
    gpunn_tensor operand[GN_MAP_OPERANDS];
    int row, column; /* the last two axes */
    bool transposes; /* the input's fastest axis is not the output's, and has been moved to `row` */
    bool copies;     /* the output is the input, bit for bit */
    gpunn_type arithmetic; /* f32 or f64, and complex if the output is */
    gn_activation activation;
    int last_term; /* the operand that is added after the activation, or -1 */
} gn_map_layout;

void gn_map_lay_out(const gn_problem *problem, gn_map_layout *layout);

extern const gn_method gn_map_memcpy_cpu, gn_map_memcpy_cuda, gn_map_cpu, gn_map_kernel;

#endif
