/* Least squares from other operations, on either device:
 *     any rank           a = u s vh      x = vh^H ((u / s)^H b)
 *     full rank, tall    a = q r         r x = q^H b
 *     full rank, wide    a^T = q r       r^T y = b,  x = conj(q) y
 * The NaN that fills a failed factorisation carries through to x. */
#include "gemm/gemm.h"
#include "layers/map.h"
#include "solve/solve.h"

enum {
    /* After the problem's own operands come the tensors in the workspace. */
    NONE = -1,
    FIRST_FACTOR = GN_SOLVE_STATUSES + 1,
    SECOND_FACTOR,
    VALUES,
    MIDDLE,
    OWN_STATUSES,
    TENSORS,
    MOST_STEPS = 4
};

typedef struct step {
    gn_plan *plan;
    int tensor[GN_SOLVE_OPERANDS];
} step;

typedef struct state {
    step steps[MOST_STEPS];
    int step_count;
    size_t place[TENSORS], children;
} state;

typedef struct builder {
    gpunn_context *context;
    const gn_problem *problem;
    gn_plan *plan;
    gpunn_tensor tensor[TENSORS];
    size_t child_bytes;
} builder;

/* A dense temporary with the batch axes of `like`, and then `axes` of rows and columns. */
static void add_tensor(builder *b, int which, gpunn_type type, const gpunn_tensor *like, int axes,
                       int64_t rows, int64_t columns)
{
    gpunn_tensor shaped = *like;
    shaped.shape[like->rank - 2] = rows;
    shaped.shape[like->rank - 1] = columns;
    b->tensor[which] = gpunn_tensor_dense(gn_stand_in(which, GN_MAX_ALIGNMENT), type,
                                          like->rank - 2 + axes, shaped.shape);
    state *self = b->plan->state;
    self->place[which] = gn_plan_reserve(b->plan, gpunn_tensor_bytes(&b->tensor[which]));
}

static void transpose(builder *b, int which)
{
    b->tensor[which] = gpunn_tensor_transpose(b->tensor[which], -2, -1);
}

static gpunn_status add_step(builder *b, gn_request request, const int *tensors, int count)
{
    state *self = b->plan->state;
    step *added = &self->steps[self->step_count++];
    for (int i = 0; i < GN_SOLVE_OPERANDS; i++) {
        added->tensor[i] =
            i < count && tensors[i] != NONE && b->tensor[tensors[i]].type ? tensors[i] : NONE;
        request.operand[i] = added->tensor[i] == NONE ? NULL : &b->tensor[tensors[i]];
    }
    request.alpha[0] = 1;
    size_t limit = b->problem->workspace_limit;
    if (b->plan->workspace > limit)
        return gn_decline("its factors need %zu bytes of workspace, and the limit is %zu",
                          b->plan->workspace, limit);
    GN_TRY(gn_plan_child(b->context, b->plan, b->problem, &request, limit - b->plan->workspace,
                         &added->plan));
    b->child_bytes = GN_MAX(b->child_bytes, added->plan->workspace);
    return GPUNN_OK;
}

/* product = conj(left) right */
static gpunn_status multiply(builder *b, int product, int left, int right)
{
    gn_request request = {
        .operation = &gn_gemm_operation,
        .option = {[GN_GEMM_CONJUGATE_A] = gn_type_is_complex(b->tensor[left].type)}};
    return add_step(b, request, (int[]){product, left, right}, 3);
}

static gpunn_status by_svd(builder *b)
{
    gn_request svd = {.operation = &gn_svd_operation,
                      .option = {GN_TASK_SVD, GN_WHOLE, [GN_SOLVE_DIVIDES] = 1}};
    GN_TRY(add_step(
        b, svd, (int[]){VALUES, GN_SOLVE_A, NONE, OWN_STATUSES, NONE, FIRST_FACTOR, SECOND_FACTOR},
        7));
    transpose(b, FIRST_FACTOR);
    transpose(b, SECOND_FACTOR);
    GN_TRY(multiply(b, MIDDLE, FIRST_FACTOR, GN_SOLVE_B));
    GN_TRY(multiply(b, GN_SOLVE_RESULT, SECOND_FACTOR, MIDDLE));
    if (!gn_problem_has(b->problem, GN_SOLVE_STATUSES))
        return GPUNN_OK;
    return add_step(b, (gn_request){.operation = &gn_map_operation},
                    (int[]){GN_SOLVE_STATUSES, OWN_STATUSES}, 2);
}

static gpunn_status by_qr(builder *b, bool wide)
{
    gn_request qr = {.operation = &gn_qr_operation, .option = {GN_TASK_QR, GN_WHOLE}};
    gn_request solve = {.operation = &gn_solve_operation,
                        .option = {GN_TASK_TRIANGULAR, wide ? GN_LOWER : GN_UPPER}};
    GN_TRY(add_step(b, qr, (int[]){SECOND_FACTOR, GN_SOLVE_A, NONE, NONE, NONE, FIRST_FACTOR}, 6));
    transpose(b, wide ? SECOND_FACTOR : FIRST_FACTOR);
    if (!wide)
        GN_TRY(multiply(b, MIDDLE, FIRST_FACTOR, GN_SOLVE_B));
    GN_TRY(add_step(b, solve,
                    (int[]){wide ? MIDDLE : GN_SOLVE_RESULT, SECOND_FACTOR,
                            wide ? GN_SOLVE_B : MIDDLE, GN_SOLVE_STATUSES},
                    4));
    return wide ? multiply(b, GN_SOLVE_RESULT, FIRST_FACTOR, MIDDLE) : GPUNN_OK;
}

static gpunn_status plan_factored(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    if (gn_solve_is_empty(problem))
        return gn_decline("the matrices are empty");
    builder b = {.context = context, .problem = problem, .plan = plan};
    for (int i = 0; i < FIRST_FACTOR; i++)
        b.tensor[i] = gn_problem_operand(problem, i);
    const gpunn_tensor *a = &b.tensor[GN_SOLVE_A];
    const gpunn_tensor *x = &b.tensor[GN_SOLVE_RESULT];
    bool full_rank = problem->option[GN_SOLVE_FULL_RANK];
    bool wide = a->shape[a->rank - 2] < a->shape[a->rank - 1];
    if (full_rank && wide)
        transpose(&b, GN_SOLVE_A);
    int64_t m = a->shape[a->rank - 2];
    int64_t n = a->shape[a->rank - 1];
    int64_t k = GN_MIN(m, n);
    add_tensor(&b, FIRST_FACTOR, a->type, a, 2, m, k);
    add_tensor(&b, SECOND_FACTOR, a->type, a, 2, k, n);
    add_tensor(&b, MIDDLE, a->type, x, 2, k, x->shape[x->rank - 1]);
    add_tensor(&b, VALUES, gn_real_type(a->type), a, 1, k, 0);
    add_tensor(&b, OWN_STATUSES, GPUNN_I32, a, 0, 0, 0);
    GN_TRY(full_rank ? by_qr(&b, wide) : by_svd(&b));
    state *self = plan->state;
    self->children = gn_plan_reserve(plan, b.child_bytes);
    gn_append(plan->detail, sizeof plan->detail, "%s by %s", full_rank ? "QR" : "SVD",
              self->steps[0].plan->method->name);
    return GPUNN_OK;
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    const state *self = plan->state;
    char *workspace = arguments->workspace;
    for (const step *next = self->steps; next < self->steps + self->step_count; next++) {
        gn_arguments part = {.alpha = {1},
                             .scalar = {arguments->scalar[0]},
                             .workspace = workspace + self->children};
        for (int i = 0; i < GN_SOLVE_OPERANDS; i++) {
            int which = next->tensor[i];
            if (which != NONE)
                part.data[i] =
                    which < FIRST_FACTOR ? arguments->data[which] : workspace + self->place[which];
        }
        GN_TRY(gn_plan_run(context, next->plan, &part));
    }
    return GPUNN_OK;
}

#define FACTORED(kind)                                                                             \
    [kind] = {.name = "factored",                                                                  \
              .device = (kind),                                                                    \
              .state_size = sizeof(state),                                                         \
              .plan = plan_factored,                                                               \
              .run = run}

const gn_method gn_solve_factored[2] = {FACTORED(GN_CPU), FACTORED(GN_CUDA)};
