/* Builds convolutions and their gradients, and judges them against the definition in f64. */
#include "verify/conv_job.h"
#include "verify/tally.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct judgement {
    verify_conv_view view;
    verify_tally tally;
} judgement;

gpunn_status verify_conv_dense(verify_conv_pass pass, gpunn_type type, bool channels_last, int rank,
                               const int64_t *input_shape, const int64_t *filter_shape,
                               const gpunn_conv_params *params, verify_conv_spec *spec)
{
    int64_t output_shape[GPUNN_MAX_RANK];
    gpunn_status status =
        gpunn_conv_output_shape(params, rank, input_shape, filter_shape, output_shape);
    if (status != GPUNN_OK)
        return status;
    gpunn_tensor (*lay_out)(const void *, gpunn_type, int, const int64_t *) =
        channels_last ? gpunn_tensor_channels_last : gpunn_tensor_dense;
    *spec = (verify_conv_spec){
        .pass = pass,
        .input = lay_out(NULL, type, rank, input_shape),
        .filter = lay_out(NULL, type, rank, filter_shape),
        .output = lay_out(NULL, type, rank, output_shape),
        .params = params ? *params : (gpunn_conv_params)GPUNN_CONV_INIT,
    };
    if (pass == VERIFY_CONV_BIAS_GRAD)
        spec->bias = gpunn_tensor_vector(NULL, type, filter_shape[0]);
    return GPUNN_OK;
}

const char *verify_conv_operation(verify_conv_pass pass)
{
    static const char *const names[] = {"conv", "conv_data_grad", "conv_filter_grad",
                                        "conv_bias_grad"};
    return names[pass];
}

/* For each pass, the operands that are the forward pass's input, filter and output, or -1. */
static const int roles[][3] = {
    [VERIFY_CONV_FORWARD] = {VERIFY_CONV_FIRST, VERIFY_CONV_SECOND, VERIFY_CONV_RESULT},
    [VERIFY_CONV_DATA_GRAD] = {VERIFY_CONV_RESULT, VERIFY_CONV_SECOND, VERIFY_CONV_FIRST},
    [VERIFY_CONV_FILTER_GRAD] = {VERIFY_CONV_FIRST, VERIFY_CONV_RESULT, VERIFY_CONV_SECOND},
    [VERIFY_CONV_BIAS_GRAD] = {-1, -1, VERIFY_CONV_FIRST},
};

static gpunn_status call(gpunn_context *context, const verify_job *job,
                         const gpunn_tensor *operands)
{
    const verify_conv_spec *spec = &((const verify_conv_job *)job)->spec;
    gpunn_conv_params params = spec->params;
    params.bias = job->operand[VERIFY_CONV_BIAS].context ? &operands[VERIFY_CONV_BIAS] : NULL;
    params.residual =
        job->operand[VERIFY_CONV_RESIDUAL].context ? &operands[VERIFY_CONV_RESIDUAL] : NULL;
    const gpunn_tensor *first = &operands[VERIFY_CONV_FIRST];
    const gpunn_tensor *second = &operands[VERIFY_CONV_SECOND];
    const gpunn_tensor *result = &operands[VERIFY_CONV_RESULT];
    if (spec->pass == VERIFY_CONV_FORWARD)
        return gpunn_conv(context, &params, first, second, result);
    if (spec->pass == VERIFY_CONV_DATA_GRAD)
        return gpunn_conv_data_grad(context, &params, first, second, result);
    if (spec->pass == VERIFY_CONV_FILTER_GRAD)
        return gpunn_conv_filter_grad(context, &params, first, second, result);
    return gpunn_conv_bias_grad(context, &params, first, result);
}

/* Adds axes of length 1 after the channels. A vector is taken as the channels. */
static gpunn_tensor with_all_axes(const gpunn_tensor *tensor)
{
    gpunn_tensor full = {tensor->data, tensor->type, VERIFY_CONV_RANK, {1, 1, 1, 1, 1}, {0}};
    for (int axis = 0; axis < tensor->rank; axis++) {
        int to = tensor->rank == 1 ? 1 : axis < 2 ? axis : axis + VERIFY_CONV_RANK - tensor->rank;
        full.shape[to] = tensor->shape[axis];
        full.strides[to] = tensor->strides[axis];
    }
    return full;
}

static gpunn_tensor broadcast(const gpunn_tensor *tensor, const gpunn_tensor *like)
{
    gpunn_tensor spread = *like;
    spread.data = tensor->data;
    spread.type = tensor->type;
    for (int axis = 0; axis < like->rank; axis++) {
        int from = axis + tensor->rank - like->rank;
        spread.strides[axis] = from >= 0 && tensor->shape[from] > 1 ? tensor->strides[from] : 0;
    }
    return spread;
}

static verify_conv_view view_of(const verify_job *job, const gpunn_tensor *result)
{
    const verify_conv_spec *spec = &((const verify_conv_job *)job)->spec;
    verify_conv_view view = {
        .spec = spec,
        .normwise = spec->normwise,
        .result = with_all_axes(result),
        .before = with_all_axes(&job->operand[VERIFY_CONV_RESULT].host),
        .stride = {1, 1, 1, 1, 1},
        .dilation = {1, 1, 1, 1, 1},
    };
    gpunn_tensor *named[] = {&view.input, &view.filter, &view.output};
    for (int role = 0; role < 3; role++)
        if (roles[spec->pass][role] >= 0)
            *named[role] = with_all_axes(&job->operand[roles[spec->pass][role]].host);
    gpunn_tensor bias = with_all_axes(&job->operand[VERIFY_CONV_BIAS].host);
    gpunn_tensor residual = broadcast(&job->operand[VERIFY_CONV_RESIDUAL].host, result);
    view.bias = broadcast(&bias, &view.result);
    view.residual = with_all_axes(&residual);
    int axes = result->rank - 2 < GPUNN_CONV_MAX_AXES ? result->rank - 2 : GPUNN_CONV_MAX_AXES;
    for (int axis = 0; axis < axes; axis++) {
        int to = VERIFY_CONV_RANK - axes + axis;
        view.stride[to] = spec->params.stride[axis];
        view.dilation[to] = spec->params.dilation[axis];
        view.pad[to] = spec->params.pad[axis];
    }

    const int64_t *taps = view.filter.shape;
    const int64_t *output = view.output.shape;
    view.length = output[0] * output[2] * output[3] * output[4];
    if (spec->pass == VERIFY_CONV_FORWARD || spec->pass == VERIFY_CONV_DATA_GRAD)
        view.length = taps[2] * taps[3] * taps[4] *
                      (spec->pass == VERIFY_CONV_FORWARD ? taps[1] : taps[0] / spec->params.groups);
    return view;
}

/* Given the result's index and the running one on a spatial axis, finds the indices of the two
 * factors there. Returns false if the product falls in the padding or between the strides. */
static inline bool locate(const verify_conv_view *view, int axis, int64_t at, int64_t running,
                          int64_t *first, int64_t *second)
{
    verify_conv_pass pass = view->spec->pass;
    int64_t stride = view->stride[axis];
    *second = running;
    if (pass == VERIFY_CONV_DATA_GRAD) {
        int64_t scaled = at + view->pad[axis] - running * view->dilation[axis];
        *first = stride == 1 ? scaled : scaled / stride;
        return scaled >= 0 && *first * stride == scaled && *first < view->output.shape[axis];
    }
    int64_t position = pass == VERIFY_CONV_FORWARD ? at : running;
    int64_t tap = pass == VERIFY_CONV_FORWARD ? running : at;
    *first = position * stride + tap * view->dilation[axis] - view->pad[axis];
    return *first >= 0 && *first < view->input.shape[axis];
}

/* Adds the products of one channel of each factor, from the given offsets. */
static void add_volume(const verify_conv_view *view, const int64_t *at, const gpunn_tensor *first,
                       int64_t first_offset, const gpunn_tensor *second, int64_t second_offset,
                       verify_sum *sum)
{
    int64_t a[VERIFY_CONV_RANK];
    int64_t b[VERIFY_CONV_RANK];
    for (int64_t depth = 0; depth < second->shape[2]; depth++) {
        for (int64_t row = 0; row < second->shape[3]; row++) {
            if (!locate(view, 2, at[2], depth, &a[2], &b[2]) ||
                !locate(view, 3, at[3], row, &a[3], &b[3]))
                continue;
            int64_t a_row = first_offset + a[2] * first->strides[2] + a[3] * first->strides[3];
            int64_t b_row = second_offset + b[2] * second->strides[2] + b[3] * second->strides[3];
            for (int64_t column = 0; column < second->shape[4]; column++)
                if (locate(view, 4, at[4], column, &a[4], &b[4]))
                    verify_sum_add(sum, verify_conv_get(first, a_row + a[4] * first->strides[4]),
                                   verify_conv_get(second, b_row + b[4] * second->strides[4]));
        }
    }
}

static int64_t plane(const gpunn_tensor *tensor, int64_t outer, int64_t channel)
{
    return outer * tensor->strides[0] + channel * tensor->strides[1];
}

static void add_channel(const gpunn_tensor *gradient, int64_t channel, verify_sum *sum)
{
    const int64_t *shape = gradient->shape;
    for (int64_t row = 0; row < shape[0] * shape[2] * shape[3]; row++) {
        int64_t index[] = {row / shape[3] / shape[2], channel, row / shape[3] % shape[2],
                           row % shape[3], 0};
        int64_t offset = verify_offset(gradient, index);
        for (int64_t column = 0; column < shape[4]; column++)
            verify_sum_add(sum, verify_conv_get(gradient, offset + column * gradient->strides[4]),
                           1);
    }
}

static verify_sum sum_at(const verify_conv_view *view, const int64_t *at)
{
    const gpunn_tensor *x = &view->input;
    const gpunn_tensor *w = &view->filter;
    const gpunn_tensor *y = &view->output;
    verify_sum sum = {0};
    if (view->spec->pass == VERIFY_CONV_BIAS_GRAD) {
        add_channel(y, at[1], &sum);
        return sum;
    }
    int64_t inputs = w->shape[1];
    int64_t outputs = w->shape[0] / view->spec->params.groups;
    if (view->spec->pass == VERIFY_CONV_FORWARD) {
        for (int64_t c = 0; c < inputs; c++)
            add_volume(view, at, x, plane(x, at[0], at[1] / outputs * inputs + c), w,
                       plane(w, at[1], c), &sum);
    } else if (view->spec->pass == VERIFY_CONV_DATA_GRAD) {
        for (int64_t k = at[1] / inputs * outputs, end = k + outputs; k < end; k++)
            add_volume(view, at, y, plane(y, at[0], k), w, plane(w, k, at[1] % inputs), &sum);
    } else {
        for (int64_t n = 0; n < x->shape[0]; n++)
            add_volume(view, at, x, plane(x, n, at[0] / outputs * inputs + at[1]), y,
                       plane(y, n, at[0]), &sum);
    }
    return sum;
}

static double element(const gpunn_tensor *tensor, const int64_t *index)
{
    return tensor->type ? verify_conv_get(tensor, verify_offset(tensor, index)) : 0;
}

static void judge_output(void *user, int64_t position)
{
    judgement *state = user;
    const verify_conv_view *view = &state->view;
    int64_t at[GPUNN_MAX_RANK];
    verify_unravel(&view->result, position, at);
    verify_sum sum = sum_at(view, at);
    verify_epilogue epilogue = {
        .alpha = view->spec->params.alpha,
        .beta = view->spec->params.beta,
        .before = element(&view->before, at),
        .added = {element(&view->bias, at), element(&view->residual, at)},
        .activation = view->spec->params.activation,
        .slope = view->spec->params.slope,
    };
    if (view->spec->params.residual_last) {
        epilogue.last = creal(epilogue.added[1]);
        epilogue.added[1] = 0;
    }
    double result = element(&view->result, at);
    verify_tally_add(&state->tally, position, &sum, &epilogue, result);
    if (view->spec->exact && result != sum.plain)
        snprintf(state->tally.violation, sizeof state->tally.violation,
                 "output %lld is %.9g, but must be exactly %.9g", (long long)position, result,
                 crealf(sum.plain));
}

static void judge(const verify_job *job, const gpunn_tensor *result, const char *method,
                  verify_verdict *verdict)
{
    judgement state = {.view = view_of(job, result)};
    state.tally.type = result->type;
    state.tally.half_inputs = gpunn_type_size(result->type) == 2;
    bool all = verify_visit_outputs(verify_count(result), state.view.length, judge_output, &state);

    /* The benchmark's peer and `fast` precision may use Winograd or FFT, which keep no bound on
     * each output. The peer's limit still rejects TF32. */
    if (strcmp(method, "cudnn-any") == 0 || (job->fast && result->type != GPUNN_F64)) {
        double single = job->fast ? 2e-3 : 1e-4;
        state.tally.violation[0] = '\0';
        state.view.normwise = fmax(state.view.normwise, state.tally.half_inputs ? 1e-2 : single);
        all = false;
    }
    state.tally.normwise = state.view.normwise;
    verify_tally_finish(&state.tally, method, verdict);
    if (!all && verdict->passed && verify_count(result) > 0)
        verify_conv_probe(&state.view, verdict);
}

gpunn_status verify_conv_create(gpunn_context *context, const verify_conv_spec *spec,
                                verify_job **job)
{
    verify_conv_job *made = calloc(1, sizeof *made);
    if (!made)
        return GPUNN_ERROR_OUT_OF_MEMORY;
    made->spec = *spec;
    made->job.call = call;
    made->job.judge = judge;
    made->job.operations = (double)verify_count(&spec->output);
    for (int axis = 1; axis < spec->filter.rank && spec->pass != VERIFY_CONV_BIAS_GRAD; axis++)
        made->job.operations *= (double)spec->filter.shape[axis] * (axis == 1 ? 2 : 1);

    const gpunn_tensor *layouts[VERIFY_MAX_OPERANDS] = {0};
    const gpunn_tensor *named[] = {&spec->input, &spec->filter, &spec->output};
    for (int role = 0; role < 3; role++)
        if (roles[spec->pass][role] >= 0)
            layouts[roles[spec->pass][role]] = named[role];
    layouts[spec->pass == VERIFY_CONV_BIAS_GRAD ? VERIFY_CONV_RESULT : VERIFY_CONV_BIAS] =
        &spec->bias;
    layouts[VERIFY_CONV_RESIDUAL] = &spec->residual;

    gpunn_status status = GPUNN_OK;
    for (int i = 0; i < VERIFY_MAX_OPERANDS && status == GPUNN_OK; i++) {
        if (!layouts[i] || layouts[i]->type == 0)
            continue;
        status = verify_buffer_create(context, layouts[i], spec->offset, &made->job.operand[i]);
        if (status == GPUNN_OK && (i != VERIFY_CONV_RESULT || spec->params.beta != 0))
            verify_buffer_randomize(&made->job.operand[i], (uint64_t)i + 1);
    }
    if (status != GPUNN_OK)
        verify_job_destroy(&made->job);
    *job = status == GPUNN_OK ? &made->job : NULL;
    return status;
}
