/* Problems, methods and plans: what an operation gives the planner, and what it gets back.
 *
 * A public call hands its tensors and options to gn_call. That builds the problem, finds or makes
 * its plan, checks the pointers and runs. A problem is validated once, when it is first planned. */
#ifndef GN_CORE_PLAN_H
#define GN_CORE_PLAN_H

#include "core/tensor.h"
#include "vendor/loader.h"

#include <gpunn/context.h>

enum {
    GN_OUTPUT = 0, /* the operand that every operation writes */
    GN_MAX_OPERANDS = 12,
    GN_MAX_OPTIONS = 20,
    GN_MAX_SCALARS = 3,
    GN_FACTORS = 2, /* operands 1 and 2, which may be prepared constants */
    GN_MAX_ALIGNMENT = 16,
    GN_WORKSPACE_ALIGNMENT = 256
};

typedef enum gn_device_kind {
    GN_CPU,
    GN_CUDA
} gn_device_kind;

typedef struct gn_operation gn_operation;
typedef struct gn_plan gn_plan;

/* Everything that a plan may depend on. It is hashed and compared as bytes, up to the end of
 * the last operand that is present. */
typedef struct gn_problem {
    const gn_operation *operation;
    size_t workspace_limit;
    gpunn_precision precision;
    uint8_t operand_count;                 /* all from this one on are absent */
    bool reads_output;                     /* beta is not 0 */
    bool unscaled;                         /* alpha is 1 */
    uint8_t alignment[GN_MAX_OPERANDS];    /* of `data`, in bytes, up to GN_MAX_ALIGNMENT */
    bool in_place[GN_MAX_OPERANDS];        /* this input starts at its output's address */
    int64_t option[GN_MAX_OPTIONS];        /* the operation's own, indexed by its own enum */
    gpunn_tensor operand[GN_MAX_OPERANDS]; /* without data; an absent one has type 0 */
} gn_problem;

/* What a plan derives from one factor alone, such as its split pieces. Plans of one method whose
 * keys and factor layouts are equal must derive the same bytes. */
typedef struct gn_form {
    size_t bytes; /* 0: nothing */
    uint64_t key;
} gn_form;

/* Where a prepared constant keeps a form. With NULL the run uses its workspace. Otherwise it uses
 * this memory instead, and fills it unless it is ready. */
typedef struct gn_kept_form {
    void *memory;
    bool ready;
} gn_kept_form;

/* What may change between runs of one plan. */
typedef struct gn_arguments {
    void *data[GN_MAX_OPERANDS];
    double alpha[2], beta[2];      /* real and imaginary */
    double scalar[GN_MAX_SCALARS]; /* the operation's own, on which no plan depends */
    void *workspace;               /* plan->workspace bytes, aligned to GN_WORKSPACE_ALIGNMENT */
    gn_kept_form kept[GN_FACTORS];
} gn_arguments;

/* One way to do an operation: one file and one row of the operation's table. On a GPU the
 * functions are called with the device's primary context current. */
typedef struct gn_method {
    const char *name;
    gn_device_kind device;
    gn_library library; /* its version keys tuning; NVRTC for our kernels */
    bool by_name_only;  /* used only when forced: a benchmark's peer, free of our promises */
    bool experimental;  /* unproven on a GPU: planning takes it only if forced or allowed to */
    size_t state_size;

    /* Whether the rule wants this method. One that is not wanted is tried after all that are.
     * NULL means always. It must be quick and load nothing. */
    bool (*preferred)(const gpunn_context *context, const gn_problem *problem);

    /* Fills in the plan, or declines: gn_decline, or the loader's NOT_INSTALLED. */
    gpunn_status (*plan)(gpunn_context *context, const gn_problem *problem, gn_plan *plan);

    /* Neither allocates, compiles nor (unless the plan says so) synchronises. */
    gpunn_status (*run)(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments);

    /* Frees what the state holds, after a failed `plan` too. Children go by themselves. Optional.
     */
    void (*destroy)(gpunn_context *context, gn_plan *plan);
} gn_method;

struct gn_plan {
    const gn_method *method;
    void *state; /* state_size zeroed bytes, aligned to 64 */

    /* 0 asks for the method's own choice. `measure` also asks for 1 to variants - 1, after variant
     * 0 has set `variants`. A number must mean the same in every process. */
    int variant, variants;

    size_t workspace;  /* the planner refuses a plan that is over the problem's limit */
    bool synchronises; /* such a plan is passed over during graph capture */
    char detail[96];   /* for the log, as in "128x128 tiles" */
    gn_form form[GN_FACTORS];
    gn_plan *first_child, *sibling;
};

struct gn_operation {
    const char *name; /* "gemm" */
    const char *call; /* "gpunn_gemm" */

    /* As in "the input". Operands from `required` on may be absent. */
    const char *operand_names[GN_MAX_OPERANDS];
    int required;

    /* Bit i: operand i is written, as GN_OUTPUT is. It may be read too. */
    unsigned also_writes;

    /* Bit i: input i may start at the address of the output in_place_of[i], which is GN_OUTPUT
     * unless it is set. `validate` checks that the layouts fit. */
    unsigned may_be_in_place;
    uint8_t in_place_of[GN_MAX_OPERANDS];

    /* Checks shapes, types and options. Each tensor has passed gn_tensor_check. */
    gpunn_status (*validate)(const gn_problem *problem);

    /* In order of preference, ending with NULL. None is asked when every output is empty. */
    const gn_method *const *methods;
};

/* One call's arguments, which need last only for the call. Unused fields are zero. */
typedef struct gn_request {
    const gn_operation *operation;
    const gpunn_tensor *operand[GN_MAX_OPERANDS];
    int64_t option[GN_MAX_OPTIONS];
    double alpha[2], beta[2];
    double scalar[GN_MAX_SCALARS];
} gn_request;

/* Every operation, ending with NULL. */
extern const gn_operation *const gn_operations[];

/* The whole of a public call, gn_finish included. */
gpunn_status gn_call(gpunn_context *context, const gn_request *request);

/* Plans another operation as a part of `parent`, which owns the result. The tensors' data are read
 * only for alignment and aliasing, so pass gn_stand_in values. Of alpha and beta it matters only
 * whether they are 1 and 0. The parent finds room for (*child)->workspace in its own. */
gpunn_status gn_plan_child(gpunn_context *context, gn_plan *parent, const gn_problem *problem,
                           const gn_request *request, size_t workspace_limit, gn_plan **child);

/* A pointer that is never followed, with this alignment. Equal slots are the same address. */
static inline void *gn_stand_in(int slot, size_t alignment)
{
    uintptr_t base = (uintptr_t)(slot + 1) * 2 * GN_WORKSPACE_ALIGNMENT;
    return (void *)(base +
                    GN_MIN(alignment, GN_MAX_ALIGNMENT)); // NOLINT(performance-no-int-to-ptr)
}

static inline bool gn_operation_writes(const gn_operation *operation, int index)
{
    return index == GN_OUTPUT || (operation->also_writes >> index & 1);
}

/* The output whose memory this operand shares, or else the operand itself. */
static inline int gn_problem_owner(const gn_problem *problem, int index)
{
    return problem->in_place[index] ? problem->operation->in_place_of[index] : index;
}

/* The problem's operand with a stand-in of its own alignment, for a child's request. */
static inline gpunn_tensor gn_problem_operand(const gn_problem *problem, int index)
{
    gpunn_tensor tensor = problem->operand[index];
    tensor.data = gn_stand_in(gn_problem_owner(problem, index), problem->alignment[index]);
    return tensor;
}

static inline bool gn_problem_has(const gn_problem *problem, int index)
{
    return problem->operand[index].type != 0;
}

static inline gpunn_status gn_plan_run(gpunn_context *context, const gn_plan *plan,
                                       const gn_arguments *arguments)
{
    return plan->method->run(context, plan, arguments);
}

/* Adds an aligned region to the plan's workspace and returns its offset. */
static inline size_t gn_plan_reserve(gn_plan *plan, size_t bytes)
{
    size_t offset = plan->workspace;
    size_t mask = GN_WORKSPACE_ALIGNMENT - 1;
    bool overflows = bytes > SIZE_MAX / 2 || offset > SIZE_MAX / 2 - bytes;
    plan->workspace = overflows ? SIZE_MAX : offset + ((bytes + mask) & ~mask);
    return offset;
}

#endif
