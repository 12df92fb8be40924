/* The references of the layers that have neither statistics nor a window. */
#include "verify/layer_reference.h"

#include "verify/tally.h"

#include <math.h>
#include <stdlib.h>

int64_t verify_count_from(const gpunn_tensor *tensor, int first)
{
    int64_t count = 1;
    for (int axis = first; axis < tensor->rank; axis++)
        count *= tensor->shape[axis];
    return count;
}

/* The position in `tensor` of the element that broadcasts to this position of `space`. */
static int64_t broadcast_from(const gpunn_tensor *tensor, const gpunn_tensor *space,
                              int64_t position)
{
    int64_t own = 0;
    int64_t stride = 1;
    for (int back = 1; back <= tensor->rank; back++) {
        int64_t length = space->shape[space->rank - back];
        own += tensor->shape[tensor->rank - back] == 1 ? 0 : position % length * stride;
        stride *= tensor->shape[tensor->rank - back];
        position /= length;
    }
    return own;
}

bool verify_arithmetic_reference(const verify_layer_spec *spec, const verify_arrays *a)
{
    const gpunn_arithmetic_params *p = &spec->arithmetic;
    const gpunn_tensor *t = spec->tensor;
    const gpunn_tensor *space = &t[spec->layer == VERIFY_SUM ? ROLE_INPUT : ROLE_RESULT];
    double *result = a->value[ROLE_RESULT];
    double *size = a->size[ROLE_RESULT];
    for (int64_t i = 0, count = verify_count(&t[ROLE_RESULT]); i < count; i++) {
        result[i] = p->beta == 0 ? 0 : p->beta * result[i];
        size[i] = fabs(result[i]);
    }
    for (int64_t i = 0, count = verify_count(space); i < count; i++) {
        double x = a->value[ROLE_INPUT][broadcast_from(&t[ROLE_INPUT], space, i)];
        double y = a->value[ROLE_OTHER]
                       ? a->value[ROLE_OTHER][broadcast_from(&t[ROLE_OTHER], space, i)]
                       : 1;
        double added = spec->layer == VERIFY_ADD && p->gamma != 0 ? p->gamma * y : 0;
        if (spec->layer != VERIFY_ADD)
            x = spec->layer == VERIFY_DIVIDE_ROOT ? x / (sqrt(y) + p->epsilon) : x * y;
        x = p->alpha == 0 ? 0 : p->alpha * x;
        int64_t at = spec->layer == VERIFY_SUM ? broadcast_from(&t[ROLE_RESULT], space, i) : i;
        result[at] += x + added;
        size[at] += fabs(x) + fabs(added);
    }
    return true;
}

double verify_activation_slope(double x, gpunn_activation activation, double slope)
{
    double sigmoid = activation == GPUNN_RELU ? 0 : 1 / (1 + exp(-x));
    switch (activation) {
    case GPUNN_RELU:
        return x > 0;
    case GPUNN_LEAKY_RELU:
        return x > 0 ? 1 : slope;
    case GPUNN_GELU:
        return erfc(-x * M_SQRT1_2) / 2 + x * exp(-x * x / 2) / sqrt(2 * M_PI);
    case GPUNN_SILU:
        return sigmoid + x * sigmoid / (1 + exp(x));
    case GPUNN_SIGMOID:
        return sigmoid / (1 + exp(x));
    case GPUNN_TANH:
        return 1 / (cosh(x) * cosh(x));
    case GPUNN_MISH:
        return tanh(log1p(exp(x))) + x * sigmoid / pow(cosh(log1p(exp(x))), 2);
    default:
        return 1;
    }
}

bool verify_activation_reference(const verify_layer_spec *spec, const verify_arrays *a)
{
    const gpunn_activation_params *p = &spec->activation;
    for (int64_t i = 0, count = verify_count(&spec->tensor[ROLE_INPUT]); i < count; i++) {
        double x = a->value[ROLE_INPUT][i];
        if (!spec->backward) {
            a->value[ROLE_RESULT][i] = verify_activate(x, p->activation, p->slope);
            a->size[ROLE_RESULT][i] = fabs(a->value[ROLE_RESULT][i]) * (1 + x * x / 8);
            continue;
        }
        if (p->from_output && p->activation == GPUNN_SIGMOID)
            x = log(x / (1 - x));
        else if (p->from_output && p->activation == GPUNN_TANH)
            x = atanh(x);
        double grad = a->value[ROLE_OTHER][i];
        a->value[ROLE_RESULT][i] = grad * verify_activation_slope(x, p->activation, p->slope);
        a->size[ROLE_RESULT][i] = fabs(grad);
    }
    return true;
}

/* As doc/layers.md defines it. */
bool verify_dropout_reference(const verify_layer_spec *spec, const verify_arrays *a)
{
    const double *step = a->value[ROLE_INTEGERS];
    uint64_t state = spec->dropout.seed + (uint64_t)(step ? (int64_t)*step : 0);
    uint64_t key = verify_random(&state);
    double probability = spec->dropout.probability;
    for (int64_t i = 0, count = verify_count(&spec->tensor[ROLE_INPUT]); i < count; i++) {
        uint32_t bits = (uint32_t)(key + (uint64_t)i);
        bits = (bits ^ bits >> 17) * 0xed5ad4bb;
        bits = (bits ^ bits >> 11 ^ (uint32_t)((key >> 32) + (uint64_t)(i >> 32) * 0x9e3779b9)) *
               0xac4c1b51;
        bits = (bits ^ bits >> 15) * 0x31848bab;
        bool drops = (bits >> 1) < round(probability * 0x1p31);
        a->value[ROLE_RESULT][i] = drops ? 0 : a->value[ROLE_INPUT][i] / (1 - probability);
        a->size[ROLE_RESULT][i] = fabs(a->value[ROLE_RESULT][i]);
    }
    return true;
}

/* The classes of one line: from `first` to before `end`, `step` apart. */
typedef struct classes {
    int64_t line, first, step, end;
} classes;

static void softmax_grad_line(bool logarithm, const verify_arrays *a, classes c)
{
    const double *y = a->value[ROLE_INPUT];
    const double *grad = a->value[ROLE_OTHER];
    long double sum = 0;
    double size = 0;
    for (int64_t i = c.first; i < c.end; i += c.step) {
        sum += logarithm ? grad[i] : grad[i] * y[i];
        size += fabs(logarithm ? grad[i] : grad[i] * y[i]);
    }
    for (int64_t i = c.first; i < c.end; i += c.step) {
        double own = logarithm ? grad[i] : grad[i] * y[i];
        double share = logarithm ? exp(y[i]) : y[i];
        a->value[ROLE_RESULT][i] = own - share * (double)sum;
        a->size[ROLE_RESULT][i] = fabs(own) + share * size;
    }
}

static void softmax_line(const verify_layer_spec *spec, const verify_arrays *a, classes c)
{
    const double *x = a->value[ROLE_INPUT];
    double largest = -INFINITY;
    long double sum = 0;
    for (int64_t i = c.first; i < c.end; i += c.step)
        largest = fmax(largest, x[i]);
    for (int64_t i = c.first; i < c.end; i += c.step)
        sum += exp(x[i] - largest);
    double logarithm = (double)logl(sum);

    bool is_loss = spec->layer == VERIFY_CROSS_ENTROPY;
    int64_t label = is_loss ? (int64_t)a->value[ROLE_INTEGERS][c.line] : -1;
    int64_t chosen = c.first + label * c.step;
    double factor = label < 0 ? 0 : chosen < c.end ? spec->softmax.alpha : NAN;
    if (is_loss) {
        double loss = label < 0 ? 0 : chosen < c.end ? largest - x[chosen] + logarithm : NAN;
        a->value[ROLE_RESULT][c.line] = loss;
        a->size[ROLE_RESULT][c.line] = label < 0 ? 0 : loss + 1;
    }
    verify_role role = is_loss ? ROLE_RESULT2 : ROLE_RESULT;
    for (int64_t i = c.first; a->value[role] && i < c.end; i += c.step) {
        double log_share = x[i] - largest - logarithm;
        double share = exp(log_share);
        a->value[role][i] = is_loss ? factor * (share - (i == chosen)) : share;
        a->size[role][i] = fabs(is_loss ? factor : 1) * share * (1 + fabs(log_share) / 8);
        if (spec->softmax.log && !is_loss) {
            a->value[role][i] = log_share;
            a->size[role][i] = 1 - log_share;
        }
    }
}

bool verify_softmax_reference(const verify_layer_spec *spec, const verify_arrays *a)
{
    const gpunn_tensor *input = &spec->tensor[ROLE_INPUT];
    int axis = spec->softmax.axis + (spec->softmax.axis < 0 ? input->rank : 0);
    int64_t inner = verify_count_from(input, axis + 1);
    int64_t block = inner * input->shape[axis];
    for (int64_t line = 0, count = verify_count(input); line * input->shape[axis] < count; line++) {
        int64_t first = line / inner * block + line % inner;
        classes c = {line, first, inner, first + block};
        if (spec->backward)
            softmax_grad_line(spec->softmax.log, a, c);
        else
            softmax_line(spec, a, c);
    }
    return true;
}

bool verify_lrn_reference(const verify_layer_spec *spec, const verify_arrays *a)
{
    const gpunn_lrn_params *p = &spec->lrn;
    const gpunn_tensor *input = &spec->tensor[ROLE_INPUT];
    const double *x = a->value[ROLE_INPUT];
    double *result = a->value[ROLE_RESULT];
    double *size = a->size[ROLE_RESULT];
    int64_t count = verify_count(input);
    int64_t inner = verify_count_from(input, 2);
    int64_t before = p->before == GPUNN_LRN_CENTRED ? (p->length - 1) / 2 : p->before;
    double weight = p->alpha / (double)p->length;
    for (int64_t i = 0; i < count; i++)
        result[i] = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t channel = i / inner % input->shape[1];
        int64_t after = p->length - 1 - before;
        int64_t left = input->shape[1] - 1 - channel;
        int64_t first = i - (before < channel ? before : channel) * inner;
        int64_t last = i + (after < left ? after : left) * inner;
        double base = p->k;
        for (int64_t j = first; j <= last; j += inner)
            base += weight * x[j] * x[j];
        double own = (spec->backward ? a->value[ROLE_OTHER][i] : x[i]) * pow(base, -p->beta);
        result[i] += own;
        size[i] += fabs(own);
        for (int64_t j = first; spec->backward && j <= last; j += inner) {
            double term = -2 * p->beta * weight * own * x[i] * x[j] / base;
            result[j] += term;
            size[j] += fabs(term);
        }
    }
    return true;
}
