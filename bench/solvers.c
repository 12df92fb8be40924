/* Times each of the vendor's routines for the solver cases on standard input, and prints the
 * fastest as a baseline for gpunn-bench. Only the routine is timed: no copy, no check, and for QR
 * no q. */
#include "solve/cusolver.h"
#include "verify/solve.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    REPEATS = 4,
    MOST_CALLS = 64, /* of a routine for one matrix */
    /* After the routes of gn_vendor_call: */
    UPPER = GN_VENDOR_ROUTES, /* Cholesky on the other triangle, one by one and together */
    GETRI = UPPER + 2,
    MATINV,
    WAYS
};

static gpunn_context *context;
static gpunn_event *start, *end;

static void must(gpunn_status status)
{
    if (status != GPUNN_OK) {
        fprintf(stderr, "%s\n", gpunn_last_error());
        exit(EXIT_FAILURE);
    }
}

static void *allocate(size_t bytes)
{
    void *memory = NULL;
    must(gpunn_memory_allocate(context, bytes + 1, &memory));
    return memory;
}

/* Gives an operand room for `bytes` in each matrix, and a list of pointers to them. */
static void add_operand(gn_vendor_call *call, int operand, size_t bytes)
{
    size_t count = (size_t)call->count;
    char **list = (char **)calloc(count, sizeof(char *));
    must(list ? GPUNN_OK : gn_no_memory());
    call->data[operand] = allocate(count * bytes);
    call->list[operand] = allocate(count * sizeof(char *));
    for (size_t i = 0; i < count; i++)
        list[i] = (char *)call->data[operand] + i * bytes;
    must(gpunn_memory_transfer(context, (void *)list, count * sizeof(char *), call->list[operand]));
    free((void *)list);
}

static gpunn_status run(gn_vendor_call c, int way)
{
    void *a = c.list[GN_SOLVE_A];
    void *b = c.list[GN_SOLVE_B];
    if (way == MATINV)
        return GN_CUSOLVER_FOR(c.type, cublas, matinvBatched, matinvBatched, c.handles->blas, c.n,
                               a, c.n, b, c.n, c.infos, c.count);
    if (way == GETRI)
        c.data[GN_SOLVE_B] = NULL;
    for (int i = 0; i < (c.route < GN_TOGETHER ? c.count : 1); i++) {
        GN_TRY(gn_vendor_run(&c));
        c.data[GN_SOLVE_A] =
            (char *)c.data[GN_SOLVE_A] + (size_t)c.n * (size_t)c.n * gpunn_type_size(c.type);
    }
    return way == GETRI
               ? GN_CUSOLVER_FOR(c.type, cublas, getriBatched, getriBatched, c.handles->blas, c.n,
                                 a, c.n, c.data[GN_SOLVE_PIVOTS], b, c.n, c.infos, c.count)
               : GPUNN_OK;
}

/* Microseconds, or infinity if there is no such routine. */
static double time_way(gn_vendor_call call, int way, const gpunn_tensor *input)
{
    call.route = way < UPPER ? way : way == UPPER ? GN_ONE_BY_ONE : GN_TOGETHER;
    call.part = way < UPPER ? GN_LOWER : GN_UPPER;
    if ((way >= UPPER && call.task != (way < GETRI ? GN_TASK_CHOLESKY : GN_TASK_INVERSE)) ||
        (call.route < GN_TOGETHER ? call.count > MOST_CALLS : call.count == 1) ||
        gn_vendor_size(&call) != GPUNN_OK)
        return INFINITY;
    call.work = allocate(call.work_bytes);
    call.host_work = malloc(call.host_bytes + 1);
    double best = INFINITY;
    for (int i = 0; i < REPEATS && (i < 2 || best < 5e3); i++) {
        double seconds = 0;
        must(gpunn_memory_transfer_async(context, input->data, gpunn_tensor_bytes(input),
                                         call.data[GN_SOLVE_A]));
        must(gpunn_event_record(context, start));
        bool ran = run(call, way) == GPUNN_OK;
        must(gpunn_event_record(context, end));
        must(gpunn_event_elapsed(start, end, &seconds));
        best = ran ? fmin(best, seconds * 1e6) : best;
    }
    free(call.host_work);
    gpunn_memory_free(context, call.work);
    return best;
}

static double time_case(verify_solve_task task, gpunn_type type, int n, int batch)
{
    static const gn_task tasks[] = {GN_TASK_CHOLESKY, GN_TASK_LU, GN_TASK_INVERSE,
                                    GN_TASK_GENERAL,  GN_TASK_QR, GN_TASK_EIGH,
                                    GN_TASK_SVD};
    verify_solve_spec spec = verify_solve_dense(task, type, batch, n, n, 1);
    verify_buffer input;
    must(verify_buffer_create(context, &spec.operand[VERIFY_SOLVE_A], 0, &input));
    must(verify_solve_fill(&spec, &input));
    must(verify_buffer_upload(&input));
    gn_vendor_call call = {.type = type,
                           .task = tasks[task],
                           .m = n,
                           .n = n,
                           .count = batch,
                           .columns = task == VERIFY_SOLVE ? 1 : n,
                           .has_vectors = true};
    must(gn_vendor_handles_get(context, &call.handles));
    size_t line = (size_t)n * gpunn_type_size(type);
    for (int i = 0; i < GN_SOLVE_OPERANDS; i++) {
        bool is_matrix = i == GN_SOLVE_A || (i >= GN_SOLVE_LEFT && task == VERIFY_SVD) ||
                         (i == GN_SOLVE_B && (task == VERIFY_INVERSE || task == VERIFY_SOLVE));
        if (is_matrix || i != GN_SOLVE_B)
            add_operand(&call, i, is_matrix ? line * (size_t)n : line);
    }
    call.infos = call.spare_info = call.data[GN_SOLVE_STATUSES];
    double best = INFINITY;
    for (int way = 0; way < WAYS; way++)
        best = fmin(best, time_way(call, way, &input.device));
    for (int i = 0; i < GN_SOLVE_OPERANDS; i++) {
        gpunn_memory_free(context, call.data[i]);
        gpunn_memory_free(context, call.list[i]);
    }
    verify_buffer_destroy(&input);
    return best;
}

static int number_after(const char *line, const char *key)
{
    const char *found = strstr(line, key);
    return found ? (int)strtol(found + strlen(key), NULL, 10) : 1;
}

int main(void)
{
    bool pushed = false;
    must(gpunn_context_create("cuda", NULL, &context));
    must(gn_context_enter(context, &pushed));
    must(gpunn_event_create(context, &start));
    must(gpunn_event_create(context, &end));
    puts("case\tvendor_us");
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "#\r\n")] = '\0';
        for (verify_solve_task task = 0; task < VERIFY_LEAST_SQUARES; task++) {
            if (strstr(line, verify_solve_names[task]) != line)
                continue;
            double time = time_case(task, strstr(line, "type=f64") ? GPUNN_F64 : GPUNN_F32,
                                    number_after(line, " n="), number_after(line, " batch="));
            printf("%s\t%.1f\n", line, time);
            fflush(stdout);
        }
    }
    return EXIT_SUCCESS;
}
