/* The reference of batch, layer and group normalisation. */
#include "verify/layer_reference.h"
#include "verify/tally.h"

#include <math.h>
#include <stdlib.h>

/* Element i belongs to number i / run % count. */
typedef struct grouping {
    int64_t run, count;
} grouping;

typedef struct line {
    long double sum, squares;
    double mean, variance, factor;
    double first_size, second_size;
} line;

typedef struct norm {
    const gpunn_norm_params *p;
    const verify_arrays *a;
    int64_t count;
    double length;
    grouping statistic, parameter;
    line *lines;
} norm;

/* One element on its way through the layer. */
typedef struct element {
    line *line;
    int64_t parameter;
    double standard, scale, argument, size;
} element;

static line *line_of(const norm *n, int64_t i)
{
    return &n->lines[i / n->statistic.run % n->statistic.count];
}

static bool describe(const verify_layer_spec *spec, const verify_arrays *a, norm *n)
{
    const gpunn_tensor *input = &spec->tensor[ROLE_INPUT];
    int64_t inner = verify_count_from(input, 2);
    grouping channels = {inner, input->shape[1]};
    *n = (norm){&spec->norm, a, verify_count(input), 0, channels, channels, NULL};
    if (spec->layer == VERIFY_LAYER_NORM) {
        int64_t length = verify_count_from(input, input->rank - spec->norm.axes);
        n->statistic = (grouping){length, n->count / length};
        n->parameter = (grouping){1, length};
    } else if (spec->layer == VERIFY_GROUP_NORM) {
        n->statistic = (grouping){input->shape[1] / spec->norm.groups * inner,
                                  input->shape[0] * spec->norm.groups};
    }
    n->length = (double)n->count / (double)n->statistic.count;
    n->lines = calloc((size_t)n->statistic.count + 1, sizeof *n->lines);
    return n->lines;
}

static void find_statistics(const norm *n, bool computes)
{
    const double *x = n->a->value[ROLE_INPUT];
    for (int64_t i = 0; computes && i < n->count; i++)
        line_of(n, i)->sum += x[i];
    for (int64_t i = 0; computes && i < n->count; i++) {
        line *own = line_of(n, i);
        long double distance = x[i] - own->sum / n->length;
        own->squares += distance * distance;
    }
    for (int64_t i = 0; i < n->statistic.count; i++) {
        line *own = &n->lines[i];
        *own = (line){.mean = computes ? (double)(own->sum / n->length) : n->a->value[ROLE_MEAN][i],
                      .variance = computes ? (double)(own->squares / n->length)
                                           : n->a->value[ROLE_VARIANCE][i]};
        own->factor = 1 / sqrt(own->variance + n->p->epsilon);
    }
}

static element element_at(const norm *n, int64_t i)
{
    double *const *value = n->a->value;
    element e = {.line = line_of(n, i), .parameter = i / n->parameter.run % n->parameter.count};
    e.standard = (value[ROLE_INPUT][i] - e.line->mean) * e.line->factor;
    e.scale = value[ROLE_SCALE] ? value[ROLE_SCALE][e.parameter] : 1;
    double bias = value[ROLE_BIAS] ? value[ROLE_BIAS][e.parameter] : 0;
    double residual = value[ROLE_RESIDUAL] ? value[ROLE_RESIDUAL][i] : 0;
    e.argument = e.standard * e.scale + bias + (n->p->residual_last ? 0 : residual);
    e.size = (fabs(e.standard) + 1) * fabs(e.scale) + fabs(bias) + fabs(residual);
    return e;
}

static void put(const norm *n, verify_role role, int64_t i, double value, double size)
{
    if (n->a->value[role] && n->a->size[role]) {
        n->a->value[role][i] = value;
        n->a->size[role][i] = size;
    }
}

static void blend(const norm *n, verify_role role, int64_t i, double value, double size)
{
    double momentum = n->p->momentum;
    double old = n->a->value[role] ? n->a->value[role][i] : 0;
    put(n, role, i, old + momentum * (value - old), fabs(old) + size);
}

static void forward(const norm *n)
{
    for (int64_t i = 0; i < n->count; i++) {
        element e = element_at(n, i);
        const double *last = n->p->residual_last ? n->a->value[ROLE_RESIDUAL] : NULL;
        double result = verify_activate(e.argument, n->p->activation, n->p->slope);
        put(n, ROLE_RESULT, i, last ? result + last[i] : result, e.size);
    }
    for (int64_t i = 0; i < n->statistic.count; i++) {
        const line *own = &n->lines[i];
        double unbiased = own->variance * n->length / fmax(n->length - 1, 1);
        put(n, ROLE_MEAN, i, own->mean, sqrt(own->variance));
        put(n, ROLE_VARIANCE, i, own->variance, own->variance);
        blend(n, ROLE_FIRST, i, own->mean, fabs(own->mean) + sqrt(own->variance));
        blend(n, ROLE_SECOND, i, unbiased, unbiased);
    }
}

static double inner_grad(const norm *n, int64_t i, const element *e, double *size)
{
    double grad = n->a->value[ROLE_OTHER][i];
    gpunn_activation f = n->p->activation;
    bool curved = f != GPUNN_IDENTITY && f != GPUNN_RELU && f != GPUNN_LEAKY_RELU;
    *size = fabs(grad) * (curved ? 1 + e->size : 1);
    return f == GPUNN_IDENTITY ? grad : grad * verify_activation_slope(e->argument, f, n->p->slope);
}

static void accumulate(const norm *n, verify_role role, int64_t i, double value, double size)
{
    if (n->a->size[role])
        put(n, role, i, n->a->value[role][i] + value, n->a->size[role][i] + size);
}

/* A line's `sum` and `squares` take the sums of scale * grad, and of that times `standard`. */
static void backward(const norm *n)
{
    for (int64_t i = 0; i < n->parameter.count; i++) {
        put(n, ROLE_FIRST, i, 0, 0);
        put(n, ROLE_SECOND, i, 0, 0);
    }
    for (int64_t i = 0; i < n->count; i++) {
        element e = element_at(n, i);
        double size = 0;
        double grad = inner_grad(n, i, &e, &size);
        accumulate(n, ROLE_FIRST, e.parameter, grad, size);
        accumulate(n, ROLE_SECOND, e.parameter, grad * e.standard, size * fabs(e.standard));
        put(n, ROLE_RESULT2, i, n->p->residual_last ? n->a->value[ROLE_OTHER][i] : grad, size);
        if (n->p->statistics == GPUNN_STATISTICS_COMPUTED) {
            e.line->sum += e.scale * grad;
            e.line->squares += e.scale * grad * e.standard;
        } else if (n->p->statistics == GPUNN_STATISTICS_SHARED) {
            e.line->sum = e.scale * n->a->value[ROLE_FIRST][e.parameter];
            e.line->squares = e.scale * n->a->value[ROLE_SECOND][e.parameter];
        }
        e.line->first_size += fabs(e.scale) * size;
        e.line->second_size += fabs(e.scale * e.standard) * size;
    }
    for (int64_t i = 0; i < n->count; i++) {
        element e = element_at(n, i);
        const line *own = e.line;
        double size = 0;
        double grad = e.scale * inner_grad(n, i, &e, &size);
        double common = (double)(own->sum + e.standard * own->squares) / n->length;
        size = fabs(e.scale) * size + fabs(common) +
               (own->first_size + fabs(e.standard) * own->second_size) / n->length;
        put(n, ROLE_RESULT, i, (grad - common) * own->factor, size * own->factor);
    }
}

bool verify_norm_reference(const verify_layer_spec *spec, const verify_arrays *a)
{
    norm n;
    if (!describe(spec, a, &n))
        return false;
    find_statistics(&n, !spec->backward && spec->norm.statistics == GPUNN_STATISTICS_COMPUTED);
    (spec->backward ? backward : forward)(&n);
    free(n.lines);
    return true;
}

bool verify_norm_prepare(const verify_layer_spec *spec, const verify_arrays *a)
{
    norm n;
    if (!describe(spec, a, &n))
        return false;
    find_statistics(&n, true);
    for (int64_t i = 0; i < n.statistic.count; i++) {
        a->value[ROLE_MEAN][i] = n.lines[i].mean;
        a->value[ROLE_VARIANCE][i] = n.lines[i].variance;
    }
    gpunn_activation f = spec->norm.activation;
    bool kinked = spec->backward && (f == GPUNN_RELU || f == GPUNN_LEAKY_RELU);
    for (int64_t i = 0; kinked && i < n.count; i++)
        if (fabs(element_at(&n, i).argument) < 1e-5 * (1 + fabs(spec->input_mean)))
            a->value[ROLE_OTHER][i] = 0;
    free(n.lines);
    return true;
}
