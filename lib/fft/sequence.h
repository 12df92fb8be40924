/* Methods that are a sequence of other operations, on views of the operands and of the workspace.
 */
#ifndef GN_FFT_SEQUENCE_H
#define GN_FFT_SEQUENCE_H

#include "fft/fft.h"

enum {
    GN_VIEW_WORKSPACE = GN_MAX_OPERANDS,
    GN_MAX_STEPS = 12
};

/* A tensor, without data, that starts `offset` bytes into an operand or into the workspace. */
typedef struct gn_view {
    gpunn_tensor tensor;
    int buffer;
    int64_t offset;
    int64_t advance; /* in bytes, from one repeat of a step to the next */
} gn_view;

typedef struct gn_step {
    gn_plan *plan;
    int64_t repeats;
    size_t workspace; /* where the plan's own begins */
    struct {
        int buffer; /* -1 for an absent operand */
        int64_t offset, advance;
    } operand[GN_MAX_OPERANDS];
} gn_step;

typedef struct gn_sequence_state {
    gn_step step[GN_MAX_STEPS];
    int count;
    size_t scratch; /* the bytes that gn_sequence_scratch has given out */
} gn_sequence_state;

/* A sequence that is being planned. */
typedef struct gn_sequence {
    gpunn_context *context;
    const gn_problem *problem;
    gn_plan *plan;
    const gn_method *transforms; /* the method for its Fourier transforms; NULL goes by rule */
    double piece_bytes;          /* the most scratch for one piece; 0 is the device's default */
} gn_sequence;

#define GN_SEQUENCE_FIELDS(method_name, on, planner)                                               \
    .name = (method_name), .device = (on), .state_size = sizeof(gn_sequence_state),                \
    .plan = (planner), .run = gn_sequence_run

/* A sequence of passes over the same data. Its variants differ in the size of a piece, which may
 * stay in the L2 cache from one pass to the next. */
gn_sequence gn_sequence_through_cache(gpunn_context *context, const gn_problem *problem,
                                      gn_plan *plan);

gn_view gn_view_operand(const gn_problem *problem, int index);
gn_view gn_view_slice(gn_view whole, int axis, int64_t start, int64_t count, int64_t step);

/* A dense tensor in the workspace, with the shape of `like`. It lasts to the sequence's end. */
gn_view gn_sequence_scratch(const gn_sequence *sequence, gpunn_type type, const gpunn_tensor *like);

/* Appends a step. `views` has an entry for each operand, which is NULL if that is absent. A NULL
 * `method` goes by rule. A step with an empty output is left out. */
gpunn_status gn_sequence_add(const gn_sequence *sequence, const gn_method *method,
                             gn_request request, const gn_view *const views[GN_MAX_OPERANDS],
                             int64_t repeats);

/* The same for the step that does the work, whose variants and detail become the sequence's. */
gpunn_status gn_sequence_add_main(const gn_sequence *sequence, const gn_method *method, int variant,
                                  gn_request request, const gn_view *const views[GN_MAX_OPERANDS]);

/* Appends a copy, or with a NULL `from`, a fill with zeros. */
gpunn_status gn_sequence_copy(const gn_sequence *sequence, const gn_view *from, gn_view to);

/* Appends a Fourier transform of the last axes. The views' types say whether it is a real one. */
gpunn_status gn_sequence_transform(const gn_sequence *sequence, bool inverse, gpunn_fft_norm norm,
                                   int axis_count, gn_view from, gn_view to);

/* A request for the problem's own operation and options. */
gn_request gn_sequence_same_request(const gn_problem *problem);

/* If a problem that needs `scratch` bytes should be done in pieces, makes those the whole sequence
 * and sets `*divided`. Pieces are cut along batch axes, which are the output's axes whose bit in
 * `batch_axes` is set. Operand i has own[i] axes at its end, and its others are aligned with the
 * output's as in broadcasting. */
gpunn_status gn_sequence_divide(const gn_sequence *sequence, double scratch, unsigned batch_axes,
                                const int own[GN_MAX_OPERANDS], bool *divided);

gpunn_status gn_sequence_run(gpunn_context *context, const gn_plan *plan,
                             const gn_arguments *arguments);

#endif
