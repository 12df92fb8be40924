/* The method for the CPU: LAPACK, on a column-major copy of one matrix at a time. */
#include "vendor/lapack.h"
#include "solve/staging.h"

#include <limits.h>

enum {
    WORK,
    REAL_WORK,
    INTEGER_WORK,
    ARRAYS
};

typedef struct state {
    gn_staging staging;
    int length[ARRAYS];
    size_t place[ARRAYS];
} state;

/* One matrix's arguments. A length of -1 asks for the best one, in the array's first element. */
typedef struct call {
    int type; /* counted from f32 */
    int m, n, k, columns;
    void *data[GN_SOLVE_OPERANDS];
    void *work[ARRAYS];
    int length[ARRAYS];
    const char *job;
    int info;
} call;

#define REAL(c, name) ((c)->type % 2 ? gn_lapack.d##name##_ : gn_lapack.s##name##_)
#define COMPLEX(c, name) ((c)->type % 2 ? gn_lapack.z##name##_ : gn_lapack.c##name##_)
#define ROUTINE(c, name) ((c)->type < 2 ? REAL(c, name) : COMPLEX(c, name))

static call call_of(const gn_staging *staging)
{
    const gn_stack *stack = staging->system.stack;
    bool has_vectors = stack[GN_SOLVE_LEFT].element_size || stack[GN_SOLVE_RIGHT].element_size;
    const char *vectors = staging->system.task == GN_TASK_SVD ? "S" : "V";
    return (call){.type = (int)(staging->type - GPUNN_F32),
                  .m = (int)stack[GN_SOLVE_A].rows,
                  .n = (int)stack[GN_SOLVE_A].columns,
                  .k = (int)GN_MIN(stack[GN_SOLVE_A].rows, stack[GN_SOLVE_A].columns),
                  .columns = (int)stack[GN_SOLVE_RESULT].columns,
                  .job = has_vectors ? vectors : "N"};
}

static void eliminate(const gn_system *system, call *c)
{
    void *a = c->data[GN_SOLVE_A];
    void *b = c->data[GN_SOLVE_B];
    int *pivots = c->data[GN_SOLVE_PIVOTS];
    if (system->task == GN_TASK_TRIANGULAR) {
        ROUTINE(c, trtrs)(system->part & GN_BELOW ? "L" : "U", "N", "N", &c->n, &c->columns, a,
                          &c->n, b, &c->n, &c->info, 1, 1, 1);
    } else if (pivots) {
        ROUTINE(c, getrf)(&c->m, &c->n, a, &c->m, pivots, &c->info);
        /* For two columns or more OpenBLAS wakes its threads, which takes longer than a tiny
         * system. */
        int step = c->n <= 8 && c->columns <= 8 ? 1 : c->columns;
        size_t bytes = (size_t)c->n * gpunn_type_size(GPUNN_F32 + c->type);
        for (int done = 0; b && c->info == 0 && done < c->columns; done += step)
            ROUTINE(c, getrs)("N", &c->n, &step, a, &c->n, pivots, (char *)b + (size_t)done * bytes,
                              &c->n, &c->info, 1);
    } else {
        ROUTINE(c, potrf)("L", &c->n, a, &c->n, &c->info, 1);
        if (b && c->info == 0)
            ROUTINE(c, potrs)("L", &c->n, &c->columns, a, &c->n, b, &c->n, &c->info, 1);
    }
}

static void orthogonalise(int task, bool forms_q, call *c)
{
    void *a = c->data[GN_SOLVE_A];
    void *values = c->data[GN_SOLVE_RESULT];
    void *u = c->data[GN_SOLVE_LEFT];
    void *vh = c->data[GN_SOLVE_RIGHT];
    void *const *work = c->work;
    const int *length = c->length;
    bool real = c->type < 2;
    if (forms_q)
        (real ? REAL(c, orgqr) : COMPLEX(c, ungqr))(&c->m, &c->k, &c->k, a, &c->m, values,
                                                    work[WORK], length, &c->info);
    else if (task == GN_TASK_QR)
        ROUTINE(c, geqrf)(&c->m, &c->n, a, &c->m, values, work[WORK], length, &c->info);
    else if (task == GN_TASK_EIGH && real)
        REAL(c, syevd)(c->job, "L", &c->n, a, &c->n, values, work[WORK], length, work[INTEGER_WORK],
                       &length[INTEGER_WORK], &c->info, 1, 1);
    else if (task == GN_TASK_EIGH)
        COMPLEX(c, heevd)(c->job, "L", &c->n, a, &c->n, values, work[WORK], length, work[REAL_WORK],
                          &length[REAL_WORK], work[INTEGER_WORK], &length[INTEGER_WORK], &c->info,
                          1, 1);
    else if (real)
        REAL(c, gesdd)(c->job, &c->m, &c->n, a, &c->m, values, u, &c->m, vh, &c->k, work[WORK],
                       length, work[INTEGER_WORK], &c->info, 1);
    else
        COMPLEX(c, gesdd)(c->job, &c->m, &c->n, a, &c->m, values, u, &c->m, vh, &c->k, work[WORK],
                          length, work[REAL_WORK], work[INTEGER_WORK], &c->info, 1);
}

/* Raises `wanted` to the lengths that the routine asks for. */
static void query(const gn_staging *staging, bool forms_q, double wanted[ARRAYS])
{
    union {
        float narrow;
        double wide[2];
        int integer;
    } answer[ARRAYS] = {};
    call c = call_of(staging);
    for (int i = 0; i < ARRAYS; i++) {
        c.work[i] = &answer[i];
        c.length[i] = -1;
    }
    orthogonalise(staging->system.task, forms_q, &c);
    /* An f32 answer may have been rounded down. */
    for (int i = WORK; i <= REAL_WORK; i++)
        wanted[i] = fmax(wanted[i], c.type % 2 ? answer[i].wide[0] : answer[i].narrow * 1.000001);
    wanted[INTEGER_WORK] = fmax(wanted[INTEGER_WORK], answer[INTEGER_WORK].integer);
}

static gpunn_status reserve_work(gn_plan *plan)
{
    state *self = plan->state;
    const gn_staging *staging = &self->staging;
    call c = call_of(staging);
    int task = staging->system.task;
    double k = c.k;
    double square = *c.job == 'N' || task == GN_TASK_QR ? 0 : k * k;
    double wanted[ARRAYS] = {1, 1, 8 * k};
    if (task == GN_TASK_SVD && c.type >= 2)
        wanted[REAL_WORK] = 7 * k + (square ? fmax(5 * square, 2 * k * c.m + 2 * square) : 0);

    /* LAPACK's own sums of lengths overflow in silence. */
    double most = fmax(wanted[REAL_WORK], (task == GN_TASK_SVD ? 4 : 2) * square);
    if (most + 128.0 * (task == GN_TASK_QR ? c.n : c.m + c.n) > INT_MAX)
        return gn_decline("LAPACK's 32-bit work arrays are too short for %d x %d", c.m, c.n);
    query(staging, false, wanted);
    if (task == GN_TASK_QR)
        query(staging, true, wanted);
    const size_t sizes[ARRAYS] = {gpunn_type_size(staging->type),
                                  gpunn_type_size(gn_real_type(staging->type)), sizeof(int)};
    for (int i = 0; i < ARRAYS; i++) {
        self->length[i] = (int)fmin(wanted[i], INT_MAX);
        self->place[i] = gn_plan_reserve(plan, (size_t)self->length[i] * sizes[i]);
    }
    return GPUNN_OK;
}

static gpunn_status plan_lapack(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    state *self = plan->state;
    GN_TRY(gn_staging_describe(problem, &self->staging));
    GN_TRY(gn_library_load(GN_LIBRARY_LAPACK));
    self->staging.slots = 1;
    if (self->staging.system.task >= GN_TASK_QR)
        GN_TRY(reserve_work(plan));
    return gn_staging_plan(context, problem, plan, 0, &self->staging);
}

static gpunn_status work(gpunn_context *, const gn_plan *plan, const gn_arguments *arguments, int,
                         bool forms_q)
{
    const state *self = plan->state;
    const gn_staging *staging = &self->staging;
    call c = call_of(staging);
    for (int i = 0; i < GN_SOLVE_OPERANDS; i++)
        c.data[i] = staging->dense[i].data;
    for (int i = 0; i < ARRAYS; i++) {
        c.work[i] = (char *)arguments->workspace + self->place[i];
        c.length[i] = self->length[i];
    }
    if (staging->system.task < GN_TASK_QR)
        eliminate(&staging->system, &c);
    else
        orthogonalise(staging->system.task, forms_q, &c);
    *staging->broken |= c.info != 0;
    return GPUNN_OK;
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    return gn_staging_run(context, plan, arguments, &((state *)plan->state)->staging, work);
}

const gn_method gn_solve_lapack = {
    .name = "lapack",
    .device = GN_CPU,
    .library = GN_LIBRARY_LAPACK,
    .state_size = sizeof(state),
    .plan = plan_lapack,
    .run = run,
};
