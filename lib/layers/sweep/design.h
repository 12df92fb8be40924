/* How a sweep is spread over a GPU's threads. sweep/kernel.cu explains the terms. */
#ifndef GN_LAYERS_SWEEP_DESIGN_H
#define GN_LAYERS_SWEEP_DESIGN_H

#include "layers/sweep/kernel.h"
#include "layers/sweep/sweep.h"

typedef struct gn_sweep_grid {
    int along, across, rounds;
    int64_t splits, line_blocks;
} gn_sweep_grid;

typedef struct gn_sweep_design {
    gn_sweep_layout layout; /* in which some axes may have moved from along the lines to across */
    int64_t pieces;         /* the product of those axes' lengths */
    int span;               /* how many of the first axes a pack may cross */
    int variant;
    int width, held;
    bool columns, ragged, staged, clustered;
    int most_threads, least_blocks;  /* the kernel's launch bounds */
    gn_sweep_grid grid, second_grid; /* the second is for the last of three stages */
} gn_sweep_design;

/* Returns false if the layout asks for SWEEP_CROSSES, and its lines do not allow that. */
bool gn_sweep_design_make(const gn_program *program, const gn_sweep_layout *layout,
                          gn_sweep_design *design);

/* One of ACCESS_*. */
int gn_sweep_access(const gn_sweep_design *design, int slot);

#endif
