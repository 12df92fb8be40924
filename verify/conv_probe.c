/* Checks a whole convolution by adjointness. The three passes are the gradients of one form,
 *     T(x, w, y) = sum of x[n, c, o * stride + r * dilation - pad] * w[k, c, r] * y[n, k, o],
 * so the dot product of a result with any probe is T with the probe in the result's place. A probe
 * that is a product of random signs, one for each axis, lets T be summed one axis at a time. */
#include "verify/conv_job.h"

#include <stdio.h>
#include <stdlib.h>

#define DEVIATIONS 6 /* the identity's error is a sum of rounding errors with random signs */

typedef struct probe {
    const verify_conv_view *view;
    double *sign[VERIFY_CONV_RANK]; /* for each axis of the result; entry 0 is 1 */
    bool out_of_memory;
} probe;

/* A dense array over the three spatial axes. */
typedef struct volume {
    double *value;
    int64_t shape[VERIFY_CONV_RANK], count;
} volume;

static volume volume_create(const int64_t *shape)
{
    volume made = {NULL, {1, 1, shape[2], shape[3], shape[4]}, shape[2] * shape[3] * shape[4]};
    made.value = calloc((size_t)made.count + 1, sizeof *made.value);
    return made;
}

/* Adds `weight` times one channel of a tensor. */
static void volume_add(const volume *sum, const gpunn_tensor *tensor, int64_t outer,
                       int64_t channel, double weight)
{
    double *value = sum->value;
    for (int64_t depth = 0; depth < sum->shape[2]; depth++) {
        for (int64_t row = 0; row < sum->shape[3]; row++) {
            int64_t offset = verify_offset(tensor, (int64_t[]){outer, channel, depth, row, 0});
            for (int64_t column = 0; column < sum->shape[4]; column++)
                *value++ += weight * verify_conv_get(tensor, offset + column * tensor->strides[4]);
        }
    }
}

/* Sums T over one axis: `from` is a factor, the probe is the result, and `to` is what is left. */
static void contract_axis(const probe *state, int axis, const volume *from, const volume *to)
{
    const verify_conv_view *view = state->view;
    verify_conv_pass pass = view->spec->pass;
    int64_t inner = 1;
    for (int later = axis + 1; later < VERIFY_CONV_RANK; later++)
        inner *= from->shape[later];
    for (int64_t outer = 0; outer * inner * from->shape[axis] < from->count; outer++) {
        for (int64_t o = 0; o < view->output.shape[axis]; o++) {
            for (int64_t r = 0; r < view->filter.shape[axis]; r++) {
                int64_t i = o * view->stride[axis] + r * view->dilation[axis] - view->pad[axis];
                if (i < 0 || i >= view->input.shape[axis])
                    continue;
                int64_t read = pass == VERIFY_CONV_DATA_GRAD ? o : i;
                int64_t written = pass == VERIFY_CONV_FILTER_GRAD ? o : r;
                double sign = state->sign[axis][pass == VERIFY_CONV_FORWARD     ? o
                                                : pass == VERIFY_CONV_DATA_GRAD ? i
                                                                                : r];
                const double *terms = from->value + (outer * from->shape[axis] + read) * inner;
                double *sums = to->value + (outer * to->shape[axis] + written) * inner;
                for (int64_t at = 0; at < inner; at++)
                    sums[at] += sign * terms[at];
            }
        }
    }
}

/* T of two volumes and the probe's spatial signs. It frees both. */
static double contract(probe *state, volume first, volume second)
{
    for (int axis = 2; axis < VERIFY_CONV_RANK && first.value; axis++) {
        int64_t shape[] = {1, 1, first.shape[2], first.shape[3], first.shape[4]};
        shape[axis] = second.shape[axis];
        if (first.shape[axis] == 1 && shape[axis] == 1 && state->view->result.shape[axis] == 1 &&
            state->view->pad[axis] == 0)
            continue;
        volume next = volume_create(shape);
        if (next.value)
            contract_axis(state, axis, &first, &next);
        free(first.value);
        first = next;
    }
    double sum = 0;
    state->out_of_memory |= !first.value || !second.value;
    for (int64_t at = 0; first.value && second.value && at < second.count; at++)
        sum += first.value[at] * second.value[at];
    free(first.value);
    free(second.value);
    return sum;
}

/* The part of T from one of the source's channels, or for the filter gradient one image's group. */
static double form_part(probe *state, int64_t part)
{
    const verify_conv_view *view = state->view;
    verify_conv_pass pass = view->spec->pass;
    int64_t groups = view->spec->params.groups;
    int64_t inputs = view->filter.shape[1];
    int64_t outputs = view->filter.shape[0] / groups;
    const gpunn_tensor *source = pass == VERIFY_CONV_DATA_GRAD ? &view->output : &view->input;
    const gpunn_tensor *other = pass == VERIFY_CONV_FILTER_GRAD ? &view->output : &view->filter;
    volume first = volume_create(source->shape);
    volume second = volume_create(other->shape);
    if (!first.value || !second.value)
        return contract(state, first, second);

    if (pass == VERIFY_CONV_FILTER_GRAD) {
        int64_t group = part % groups;
        for (int64_t c = 0; c < inputs; c++)
            volume_add(&first, source, part / groups, group * inputs + c, state->sign[1][c]);
        for (int64_t k = group * outputs; k < (group + 1) * outputs; k++)
            volume_add(&second, other, part / groups, k, state->sign[0][k]);
        return contract(state, first, second);
    }
    for (int64_t n = 0; n < source->shape[0]; n++)
        volume_add(&first, source, n, part, state->sign[0][n]);
    if (pass == VERIFY_CONV_FORWARD)
        for (int64_t k = part / inputs * outputs, end = k + outputs; k < end; k++)
            volume_add(&second, other, k, part % inputs, state->sign[1][k]);
    else
        for (int64_t c = 0; c < inputs; c++)
            volume_add(&second, other, part, c, state->sign[1][part / outputs * inputs + c]);
    return contract(state, first, second);
}

/* The dot product with the probe, which is taken as 1 on an axis where it has one entry. It adds
 * the sum of the squares to `*squares`. */
static double dot(const probe *state, const gpunn_tensor *tensor, double *squares)
{
    gpunn_tensor rows = *tensor;
    const int64_t *probed = state->view->result.shape;
    int inner = VERIFY_CONV_RANK - 1;
    for (int axis = 0; axis < VERIFY_CONV_RANK; axis++)
        if (rows.shape[axis] > 1 &&
            (rows.shape[inner] == 1 || llabs(rows.strides[axis]) < llabs(rows.strides[inner])))
            inner = axis;
    rows.shape[inner] = 1;

    double total = 0;
    for (int64_t row = 0, count = verify_count(&rows); row < count; row++) {
        int64_t index[GPUNN_MAX_RANK];
        verify_unravel(&rows, row, index);
        int64_t offset = verify_offset(&rows, index);
        double sum = 0;
        double square = 0;
        for (int64_t at = 0; at < tensor->shape[inner]; at++) {
            double value = verify_conv_get(tensor, offset + at * tensor->strides[inner]);
            sum += value * state->sign[inner][probed[inner] > 1 ? at : 0];
            square += value * value;
        }
        for (int axis = 0; axis < VERIFY_CONV_RANK; axis++)
            sum *= state->sign[axis][probed[axis] > 1 ? index[axis] : 0];
        total += sum;
        *squares += square;
    }
    return total;
}

/* What the result's dot product with the probe should be, before any activation. */
static double expected_dot(probe *state, double *squares)
{
    const verify_conv_view *view = state->view;
    const gpunn_conv_params *params = &view->spec->params;
    verify_conv_pass pass = view->spec->pass;
    double sum = 0;
    int64_t parts = pass == VERIFY_CONV_FILTER_GRAD ? view->input.shape[0] * params->groups
                    : pass == VERIFY_CONV_FORWARD   ? view->input.shape[1]
                                                    : view->output.shape[1];
    if (params->alpha != 0 && pass == VERIFY_CONV_BIAS_GRAD)
        sum = dot(state, &view->output, &(double){0});
    else if (params->alpha != 0)
        for (int64_t part = 0; part < parts; part++)
            sum += form_part(state, part);
    sum *= params->alpha;
    if (params->beta != 0)
        sum += params->beta * dot(state, &view->before, squares);
    if (view->bias.type)
        sum += dot(state, &view->bias, squares);
    if (view->residual.type)
        sum += dot(state, &view->residual, squares);
    return sum;
}

/* The normwise error to expect of the result, and of the sums in f64 that check it. */
static double relative_error(const verify_conv_view *view)
{
    gpunn_type type = view->result.type;
    double checking = 0x1p-53 * sqrt((double)verify_count(&view->output) + 1e4);
    double summing = (type == GPUNN_F64 ? 0x1p-53 : 0x1p-24) * sqrt((double)view->length + 16);
    double rounding = type == GPUNN_F16 ? 0x1p-11 : type == GPUNN_BF16 ? 0x1p-8 : 0;
    return fmax(checking + summing + rounding, view->normwise);
}

static void compare(probe *state, verify_verdict *verdict)
{
    const verify_conv_view *view = state->view;
    double squares = 0;
    double got = dot(state, &view->result, &squares);
    double wanted = expected_dot(state, &squares);
    if (!isfinite(wanted)) /* the inputs hold Inf or NaN, so only the samples can tell */
        return;

    /* An activation breaks the identity, but an output that was never written still shows. */
    double limit = DEVIATIONS * relative_error(view) * sqrt(squares);
    bool linear = view->spec->params.activation == GPUNN_IDENTITY;
    verdict->passed = isfinite(got) && (!linear || fabs(got - wanted) <= limit);
    if (!verdict->passed)
        snprintf(verdict->reason, sizeof verdict->reason,
                 "the product with a random probe is %.9g, but must be within %.3g of %.9g", got,
                 limit, wanted);
}

void verify_conv_probe(const verify_conv_view *view, verify_verdict *verdict)
{
    probe state = {.view = view};
    uint64_t seed = 1;
    for (int axis = 0; axis < VERIFY_CONV_RANK; axis++) {
        double *sign = state.sign[axis] = calloc((size_t)view->result.shape[axis], sizeof *sign);
        for (int64_t at = 0; sign && at < view->result.shape[axis]; at++)
            sign[at] = at > 0 && verify_random(&seed) & 1 ? -1 : 1;
        state.out_of_memory |= !sign;
    }
    if (!state.out_of_memory)
        compare(&state, verdict);
    if (state.out_of_memory)
        *verdict = (verify_verdict){.reason = "the host has no memory for the probe"};
    for (int axis = 0; axis < VERIFY_CONV_RANK; axis++)
        free(state.sign[axis]);
}
