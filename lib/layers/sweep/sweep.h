/* The step behind every layer without a window. sweep/terms.h has the model. */
#ifndef GN_LAYERS_SWEEP_SWEEP_H
#define GN_LAYERS_SWEEP_SWEEP_H

#include "layers/program.h"
#include "layers/sweep/terms.h"

/* A request's scalars, for the sweeps that take them. Alpha and beta are the request's own. */
enum {
    GN_SWEEP_GAMMA,
    GN_SWEEP_EPSILON,

    GN_SWEEP_SEED_HIGH = 0, /* dropout's */
    GN_SWEEP_SEED_LOW,
    GN_SWEEP_THRESHOLD
};

typedef struct gn_sweep {
    int formula;
    unsigned options;
    gn_activation activation;
    gpunn_tensor space;        /* only its shape counts */
    unsigned along;            /* the set of its axes that lie along a line */
    gn_view slot[SWEEP_SLOTS]; /* each broadcasts to the space */
    unsigned gives, updates;   /* the line's slots that are only written, or read and written */
    double alpha;              /* if not 0, it replaces the request's */
    int fold_bits; /* of SWEEP_FOLDS, whose slots have the strides of a whole dense tensor */
} gn_sweep;

gpunn_status gn_sweep_add(gn_program *program, const gn_sweep *sweep);

/* How many rows of partial sums this sweep would write with SWEEP_CROSSES, or 0 if it cannot. */
int64_t gn_sweep_crossing_rows(const gn_program *program, const gn_sweep *sweep);

/* The `fold_bits` with which this sweep could use SWEEP_FOLDS, adding only neighbours within runs
 * of `run` elements; or 0 if it cannot. */
int gn_sweep_folding_bits(const gn_program *program, const gn_sweep *sweep, int64_t run);

/* A view whose elements are their own row-major positions among the axes of the set. */
gn_view gn_sweep_positions(const gpunn_tensor *space, unsigned axes);

/* What the two devices share. */

typedef struct gn_sweep_axis {
    int64_t length, stride[SWEEP_SLOTS];
    bool along;
} gn_sweep_axis;

typedef struct gn_sweep_layout {
    sweep_kind kind;
    sweep_scalars scalars; /* those that are the same in every call */
    gpunn_type type[SWEEP_SLOTS];
    gn_origin origin[SWEEP_SLOTS];
    size_t alignment[SWEEP_SLOTS];
    int fold_bits;
    int lead; /* the slot whose order in memory the axes have */
    int rank;
    gn_sweep_axis axis[SWEEP_AXES]; /* fastest first, joined where they can be */
} gn_sweep_layout;

void gn_sweep_lay_out(const gn_sweep *sweep, gn_sweep_layout *layout);

/* The product of the lengths of the axes along a line, or of the others. */
int64_t gn_sweep_count(const gn_sweep_layout *layout, bool along);

/* Whether the slot can differ between the elements of a line. */
bool gn_sweep_varies(const gn_sweep_layout *layout, int slot);

bool gn_sweep_needs_64_bits(const gn_sweep_layout *layout);

/* Completes the scalars and finds the data for one call. */
void gn_sweep_bind(const gn_sweep_layout *layout, const gn_arguments *arguments,
                   sweep_scalars *scalars, void **data);

gpunn_status gn_sweep_add_cpu(gn_program *program, const gn_sweep_layout *layout);
gpunn_status gn_sweep_add_gpu(gn_program *program, const gn_sweep_layout *layout);

#endif
