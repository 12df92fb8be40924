/* Times the candidate plans of a problem on scratch buffers. */
#include "core/context.h"
#include "core/half.h"
#include "core/planner.h"

#include <gpunn/stream.h>

enum {
    PATTERN_BYTES = 1 << 14,
    MAX_REPEATS = 16,
    MAX_SETS = 64,
    ROUNDS = 3
};

#define ROUND_SECONDS 1e-3 /* repeat a short plan until a round lasts about this long */
#define HOPELESS 3         /* stop timing a plan that takes this many times the best */
#define MARGIN 0.99        /* a later candidate must win by this, so noise keeps the rule's order */

typedef struct bench {
    gpunn_context *context;
    void *memory[GN_MAX_OPERANDS];
    gn_arguments arguments;
    size_t pitch[GN_MAX_OPERANDS]; /* from one set of operands to the next */
    int sets;
    gpunn_event *start, *end;
    gn_plan *best;
    double best_seconds;
} bench;

/* Zeros run faster than real data, so operands hold a repeating pattern of values in (-1, 1).
 * Indices are 0, which is in range. */
static gpunn_status fill(const gn_device *device, gpunn_type type, size_t bytes, char *memory)
{
    union {
        uint16_t half[PATTERN_BYTES / 2];
        float single[PATTERN_BYTES / 4];
        double wide[PATTERN_BYTES / 8];
    } pattern;
    size_t part = GN_MAX(gpunn_type_size(type) >> gn_type_is_complex(type), 2);
    uint32_t state = 1;
    for (size_t i = 0; i < PATTERN_BYTES / part; i++) {
        state = state * 1664525 + 1013904223;
        float value = (float)(int32_t)state * 0x1p-31F;
        if (type == GPUNN_I32)
            pattern.single[i] = 0;
        else if (part == 8)
            pattern.wide[i] = value;
        else if (part == 4)
            pattern.single[i] = value;
        else
            pattern.half[i] = type == GPUNN_BF16 ? gn_f32_to_bf16(value) : gn_f32_to_f16(value);
    }
    GN_TRY(gn_device_copy(device, &pattern, GN_MIN(bytes, PATTERN_BYTES), memory));
    GN_TRY(gn_device_synchronize(device));
    for (size_t done = PATTERN_BYTES; done < bytes; done *= 2)
        GN_TRY(gn_device_copy(device, memory, GN_MIN(done, bytes - done), memory + done));
    return GPUNN_OK;
}

static gpunn_status make_operand(bench *trial, const gn_problem *problem, int index)
{
    gn_extent extent = gn_tensor_extent(&problem->operand[index]);
    for (int i = 0; i < problem->operand_count; i++) {
        gn_extent shared =
            gn_problem_owner(problem, i) == index ? gn_tensor_extent(&problem->operand[i]) : extent;
        extent = (gn_extent){GN_MIN(extent.begin, shared.begin), GN_MAX(extent.end, shared.end)};
    }
    int64_t start = gn_round_up(-extent.begin, GN_WORKSPACE_ALIGNMENT) +
                    problem->alignment[index] % GN_MAX_ALIGNMENT;
    trial->pitch[index] = (size_t)gn_round_up(start + extent.end + 1, GN_WORKSPACE_ALIGNMENT);
    size_t bytes = trial->pitch[index] * (size_t)trial->sets;
    const gn_device *device = &trial->context->device;
    GN_TRY(gn_device_allocate(device, bytes, &trial->memory[index]));
    trial->arguments.data[index] = (char *)trial->memory[index] + start;
    return fill(device, problem->operand[index].type, bytes, trial->memory[index]);
}

/* Runs rotate among sets of operands that together pass the GPU's L2 cache. With one set, methods
 * are ranked by a speed that only a loop over the same data would see. */
static int count_sets(const gn_device *device, const gn_problem *problem)
{
    double bytes = 1;
    for (int i = 0; i < GN_MAX_OPERANDS; i++)
        if (gn_problem_has(problem, i) && !problem->in_place[i])
            bytes += (double)gpunn_tensor_bytes(&problem->operand[i]);
    return (int)fmin(1 + 2.0 * device->l2_size / bytes, MAX_SETS);
}

static gpunn_status prepare(bench *trial, const gn_problem *problem)
{
    trial->sets = count_sets(&trial->context->device, problem);
    for (int i = 0; i < problem->operand_count; i++)
        if (gn_problem_has(problem, i) && !problem->in_place[i])
            GN_TRY(make_operand(trial, problem, i));
    for (int i = 0; i < problem->operand_count; i++) {
        trial->arguments.data[i] = trial->arguments.data[gn_problem_owner(problem, i)];
        trial->pitch[i] = trial->pitch[gn_problem_owner(problem, i)];
    }
    for (int i = 0; i < GN_MAX_SCALARS; i++)
        trial->arguments.scalar[i] = 0.5;
    trial->arguments.alpha[0] = problem->unscaled ? 1 : 0.5;
    trial->arguments.beta[0] = problem->reads_output ? 0.5 : 0;
    GN_TRY(gpunn_event_create(trial->context, &trial->start));
    return gpunn_event_create(trial->context, &trial->end);
}

static gpunn_status repeat(const bench *trial, const gn_plan *plan, int repeats)
{
    for (int run = 0; run < repeats; run++) {
        gn_arguments arguments = trial->arguments;
        for (int i = 0; i < GN_MAX_OPERANDS; i++)
            if (arguments.data[i])
                arguments.data[i] =
                    (char *)arguments.data[i] + (size_t)(run % trial->sets) * trial->pitch[i];
        GN_TRY(gn_plan_run(trial->context, plan, &arguments));
    }
    return GPUNN_OK;
}

/* Lowers `*seconds` to the time of one run, if this round is faster. */
static gpunn_status time_round(const bench *trial, const gn_plan *plan, const gpunn_graph *graph,
                               int repeats, double *seconds)
{
    double elapsed = 0;
    GN_TRY(gpunn_event_record(trial->context, trial->start));
    GN_TRY(graph ? gpunn_graph_launch(trial->context, graph) : repeat(trial, plan, repeats));
    GN_TRY(gpunn_event_record(trial->context, trial->end));
    GN_TRY(gpunn_event_elapsed(trial->start, trial->end, &elapsed));
    *seconds = fmin(*seconds, elapsed / repeats);
    return GPUNN_OK;
}

static gpunn_status time_plan(bench *trial, const gn_plan *plan, double *seconds)
{
    gpunn_context *context = trial->context;
    GN_TRY(gn_workspace_reserve(&context->device, plan->workspace));
    trial->arguments.workspace = gn_workspace_take(&context->device, false);

    /* The first run may load code, so only a very long one is judged alone. */
    *seconds = INFINITY;
    GN_TRY(time_round(trial, plan, NULL, 1, seconds));
    if (*seconds > HOPELESS * trial->best_seconds + 0.25)
        return GPUNN_OK;
    GN_TRY(time_round(trial, plan, NULL, 1, seconds));
    if (*seconds > HOPELESS * trial->best_seconds + 50e-6)
        return GPUNN_OK;

    /* Short kernels finish faster than the host can launch them, unless they are in a graph. */
    int repeats = (int)fmax(1, fmin(MAX_REPEATS, ROUND_SECONDS / *seconds));
    if (*seconds < ROUND_SECONDS && trial->sets > 1) {
        repeats = (int)gn_round_up(repeats, trial->sets);
        *seconds = INFINITY; /* those runs found their set in the cache */
    }
    gpunn_graph *graph = NULL;
    gpunn_status status = GPUNN_OK;
    if (repeats > 1 && context->device.kind == GN_CUDA && !plan->synchronises) {
        GN_TRY(gpunn_graph_begin(context));
        status = repeat(trial, plan, repeats);
        gpunn_status ended = gpunn_graph_end(context, &graph);
        status = status == GPUNN_OK ? ended : status;
    }
    for (int round = 0; round < ROUNDS && status == GPUNN_OK; round++)
        status = time_round(trial, plan, graph, repeats, seconds);
    gpunn_graph_destroy(graph);
    return status;
}

static void try_method(bench *trial, const gn_problem *problem, const gn_method *method)
{
    gpunn_context *context = trial->context;
    for (int variant = 0, variants = 1; variant < variants; variant++) {
        gn_plan *plan = NULL;
        double seconds = 0;
        gpunn_status status = gn_plan_create(context, problem, method, variant, &plan);
        if (status == GPUNN_OK) {
            variants = variant == 0 ? plan->variants : variants;
            status = time_plan(trial, plan, &seconds);
        }
        if (status != GPUNN_OK)
            gn_log(context, GPUNN_LOG_DEBUG, "%s variant %d: %s", method->name, variant,
                   gpunn_last_error());
        else
            gn_log(context, GPUNN_LOG_DEBUG, "%s variant %d (%s): %.1f us", method->name, variant,
                   plan->detail, seconds * 1e6);
        if (status == GPUNN_OK && seconds < MARGIN * trial->best_seconds) {
            gn_plan *beaten = trial->best;
            trial->best = plan;
            trial->best_seconds = seconds;
            plan = beaten;
        }
        gn_plan_destroy(context, plan);
    }
}

gpunn_status gn_measure(gpunn_context *context, const gn_problem *problem,
                        const gn_selection *selection, gn_plan **plan, double *seconds)
{
    bench trial = {.context = context, .best_seconds = INFINITY};
    gpunn_status status = prepare(&trial, problem);
    for (int i = 0; i < selection->count && status == GPUNN_OK; i++)
        try_method(&trial, problem, selection->method[i]);
    if (status == GPUNN_OK && !trial.best)
        status = gn_decline("no method could be timed");

    gn_device_drain(&context->device);
    gpunn_event_destroy(trial.start);
    gpunn_event_destroy(trial.end);
    for (int i = 0; i < GN_MAX_OPERANDS; i++)
        gn_device_free(&context->device, trial.memory[i]);
    *plan = trial.best;
    *seconds = trial.best_seconds;
    return status;
}
