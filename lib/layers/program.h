/* The plan of a layer: a list of steps, each a sweep or a window over views of the operands.
 *
 * A layer says once which steps it consists of. Each kind of step has a CPU and a GPU form. */
#ifndef GN_LAYERS_PROGRAM_H
#define GN_LAYERS_PROGRAM_H

#include "core/context.h"

enum {
    GN_IN_WORKSPACE = -1
};

/* The variants of a GPU's plan, among which `measure` chooses. */
enum {
    GN_LAYER_BY_RULE,
    GN_LAYER_LIGHT,    /* a thread takes less, and blocks are smaller */
    GN_LAYER_HEAVY,    /* a thread takes more */
    GN_LAYER_STREAMED, /* long lines are read twice rather than held, and rounds differ */
    GN_LAYER_VARIANTS
};

/* Where a view's data will be. */
typedef struct gn_origin {
    int operand; /* or GN_IN_WORKSPACE */
    size_t offset;
} gn_origin;

/* An operand or a part of the workspace, with any shape and strides. All zeros is no view. */
typedef struct gn_view {
    gpunn_tensor tensor;
    gn_origin origin;
    size_t alignment;
} gn_view;

/* Each kind of step has this as its first member. */
typedef struct gn_step gn_step;
typedef gpunn_status gn_step_function(gpunn_context *context, const gn_step *step,
                                      const gn_arguments *arguments);
struct gn_step {
    gn_step_function *run;
    gn_step *next;
};

typedef struct gn_program {
    gpunn_context *context;
    const gn_problem *problem; /* only while it is planned */
    gn_plan *plan;
    bool on_cpu;
    bool wide; /* the arithmetic must be f64 */
    gn_step *first, *last;
} gn_program;

typedef struct gn_layer {
    gn_operation operation;
    gpunn_status (*compose)(gn_program *program);
} gn_layer;

extern const gn_method *const gn_layer_methods[];

/* The first fields of the operation behind gpunn_WORD. */
#define GN_LAYER(word) .name = #word, .call = "gpunn_" #word, .methods = gn_layer_methods

/* Appends a zeroed step of `size` bytes, which the program owns. NULL if memory is short. */
void *gn_program_add(gn_program *program, size_t size, gn_step_function *run);

/* Adds to the plan's description. */
void gn_program_note(gn_program *program, const char *format, ...) GN_PRINTF(2, 3);

/* The view of an absent operand is no view. */
gn_view gn_view_of(const gn_program *program, int operand);

/* A dense tensor in the workspace. */
gn_view gn_view_temporary(gn_program *program, gpunn_type type, int rank, const int64_t *shape);

/* The same with the shape of an image, and with its channels last if the image's are. */
gn_view gn_view_temporary_like(gn_program *program, gpunn_type type, const gpunn_tensor *image);

/* Adds an axis of length 1 before `axis`. No view stays none. */
gn_view gn_view_insert_axis(gn_view view, int axis);

static inline gpunn_type gn_program_real(const gn_program *program)
{
    return program->wide ? GPUNN_F64 : GPUNN_F32;
}

static inline void *gn_origin_data(gn_origin origin, const gn_arguments *arguments)
{
    char *base = origin.operand < 0 ? arguments->workspace : arguments->data[origin.operand];
    return base ? base + origin.offset : NULL;
}

/* Rules that most layers share. Each passes over an absent operand. */

/* The operands outside the set `integers` are real, and those in place have their output's layout.
 */
gpunn_status gn_layer_check_operands(const gn_problem *problem, unsigned integers);

/* `source` says where the shape comes from, as in "the input". */
gpunn_status gn_layer_check_shape(const gn_problem *problem, int operand, int rank,
                                  const int64_t *shape, const char *source);

/* Each operand of the set has the shape of operand `model`. */
gpunn_status gn_layer_check_alike(const gn_problem *problem, unsigned operands, int model);

gpunn_status gn_layer_check_rank(const gn_problem *problem, int operand, int least, int most);

/* Reads a public call's parameters, and names the call if they are refused. */
#define GN_LAYER_PARAMS(call, given, INIT, params)                                                 \
    GN_TRY(gn_finish(call, gn_params_read(given, sizeof(params), #INIT, &(params), sizeof(params))))

#endif
