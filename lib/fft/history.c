/* Moves a block's samples into a stream's history. This is an operation of its own because a block
 * may be too short to give any output. */
#include "fft/history.h"

#include "core/context.h"
#include "fft/sequence.h"

gpunn_status gn_history_check(const gn_problem *problem, int64_t length)
{
    if (!gn_problem_has(problem, GN_FFT_HISTORY))
        return GPUNN_OK;
    const gpunn_tensor *history = &problem->operand[GN_FFT_HISTORY];
    gpunn_tensor wanted = problem->operand[GN_FFT_INPUT];
    wanted.shape[wanted.rank - 1] = length;
    GN_TRY(gn_fft_check_like(history, &wanted, "the history"));
    if (gn_tensor_overlaps_itself(history))
        return gn_invalid("the history overlaps itself: its strides are %s",
                          gn_shape_print(history->strides, history->rank).text);
    return GPUNN_OK;
}

static gpunn_status plan_shift(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_sequence sequence = {.context = context, .problem = problem, .plan = plan};
    gn_view history = gn_view_operand(problem, GN_OUTPUT);
    gn_view block = gn_view_operand(problem, GN_FFT_INPUT);
    int axis = history.tensor.rank - 1;
    int64_t length = history.tensor.shape[axis];
    int64_t fresh = GN_MIN(length, block.tensor.shape[axis]);
    int64_t kept = length - fresh;
    if (kept > 0 && fresh > 0) {
        gn_view old = gn_view_slice(history, axis, fresh, kept, 1);
        gn_view held = gn_sequence_scratch(&sequence, old.tensor.type, &old.tensor);
        GN_TRY(gn_sequence_copy(&sequence, &old, held));
        GN_TRY(gn_sequence_copy(&sequence, &held, gn_view_slice(history, axis, 0, kept, 1)));
    }
    block = gn_view_slice(block, axis, block.tensor.shape[axis] - fresh, fresh, 1);
    return gn_sequence_copy(&sequence, &block, gn_view_slice(history, axis, kept, fresh, 1));
}

static const gn_method on_cpu = {GN_SEQUENCE_FIELDS("shift", GN_CPU, plan_shift)};
static const gn_method on_cuda = {GN_SEQUENCE_FIELDS("shift", GN_CUDA, plan_shift)};
static const gn_method *const methods[] = {&on_cpu, &on_cuda, NULL};

#define OPERATION(public_name)                                                                     \
    {                                                                                              \
        .name = "history",                                                                         \
        .call = (public_name),                                                                     \
        .operand_names = {"the history", "the input"},                                             \
        .required = GN_FFT_SIDES,                                                                  \
        .validate = gn_fft_trust,                                                                  \
        .methods = methods,                                                                        \
    }

static const gn_operation after_fftconv = OPERATION("gpunn_fftconv");
static const gn_operation after_stft = OPERATION("gpunn_stft");

/* The transform only reads the history, so its own checks would let this pass. */
static gpunn_status check_apart(const gn_request *request)
{
    const gpunn_tensor *history = request->operand[GN_FFT_HISTORY];
    GN_TRY(gn_tensor_check(history, "the history"));
    for (int index = GN_FFT_INPUT; index <= GN_FFT_FILTER; index++) {
        const gpunn_tensor *other = request->operand[index];
        const char *name = request->operation->operand_names[index];
        if (!other || !other->data || !history->data)
            continue;
        GN_TRY(gn_tensor_check(other, name));
        if (gn_tensors_overlap(history, other))
            return gn_invalid("the history overlaps %s, but the call writes to it", name);
    }
    return GPUNN_OK;
}

gpunn_status gn_history_call(gpunn_context *context, const gn_request *request)
{
    if (!request->operand[GN_FFT_HISTORY])
        return gn_call(context, request);
    gpunn_status status = check_apart(request);
    if (status != GPUNN_OK)
        return gn_finish(request->operation->call, status);
    GN_TRY(gn_call(context, request));
    gn_request update = {
        .operation = request->operation == &gn_stft_operation ? &after_stft : &after_fftconv,
        .operand = {[GN_OUTPUT] = request->operand[GN_FFT_HISTORY],
                    [GN_FFT_INPUT] = request->operand[GN_FFT_INPUT]},
    };

    /* The context goes on naming the transform's method. The cache keeps its newest plans. */
    const struct gn_cached_plan *latest = context->latest;
    status = gn_call(context, &update);
    context->latest = latest;
    return status;
}
