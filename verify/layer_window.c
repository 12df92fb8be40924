/* The reference of pooling and resampling. It goes by outputs, and scatters a gradient. */
#include "verify/layer_reference.h"

#include <math.h>

enum {
    AXES = GPUNN_CONV_MAX_AXES
};

/* The inputs of one output along one axis. */
typedef struct taps {
    int64_t first, end, origin, window;
    double weight, first_weight;
} taps;

static taps pool_taps(const gpunn_pool_params *p, int axis, int64_t inputs, int64_t output)
{
    int64_t window = p->global ? inputs : p->window[axis];
    int64_t pad = p->global ? 0 : p->pad[axis];
    int64_t pad_end = p->global || p->pad_end[axis] == GPUNN_PAD_SYMMETRIC ? pad : p->pad_end[axis];
    int64_t origin = output * (p->stride[axis] ? p->stride[axis] : window) - pad;
    int64_t end = origin + window < inputs + pad_end ? origin + window : inputs + pad_end;
    taps t = {origin < 0 ? 0 : origin, end < inputs ? end : inputs, origin, window, 0, 0};
    t.first_weight = t.weight =
        1 / (double)(p->kind == GPUNN_POOL_AVERAGE ? t.end - t.first : end - origin);
    return t;
}

static taps upsample_taps(gpunn_upsample_kind kind, int64_t inputs, int64_t outputs, int64_t output)
{
    int64_t nearest = output * inputs / outputs;
    long double place = nearest;
    if (kind == GPUNN_UPSAMPLE_LINEAR)
        place = fminl(fmaxl((output + 0.5L) * inputs / outputs - 0.5L, 0), inputs - 1);
    else if (kind == GPUNN_UPSAMPLE_LINEAR_ALIGNED)
        place = outputs > 1 ? (long double)output * (inputs - 1) / (outputs - 1) : 0;
    int64_t first = (int64_t)place;
    double rest = (double)(place - first);
    return (taps){first, first + 1 + (rest > 0), first, 2, rest, (double)(1 - (place - first))};
}

/* One output: its position, and that of the start of its channel in the input. */
typedef struct output {
    int64_t position, plane, length[AXES];
    taps taps[AXES];
} output;

static void connect(const verify_layer_spec *spec, const verify_arrays *a, const output *o,
                    int64_t input, double weight)
{
    int64_t to = spec->backward ? input : o->position;
    double term =
        weight * (spec->backward ? a->value[ROLE_OTHER][o->position] : a->value[ROLE_INPUT][input]);
    a->value[ROLE_RESULT][to] += term;
    a->size[ROLE_RESULT][to] += fabs(term);
}

static void visit(const verify_layer_spec *spec, const verify_arrays *a, const output *o)
{
    bool maximum = spec->layer == VERIFY_POOL && spec->pool.kind == GPUNN_POOL_MAX;
    const double *x = a->value[ROLE_INPUT];
    double *choices = a->value[ROLE_INTEGERS];
    int64_t best = -1;
    int64_t at[AXES] = {o->taps[0].first, o->taps[1].first, o->taps[2].first};
    for (int axis = 0; axis >= 0;) {
        int64_t input = 0;
        int64_t place = 0;
        double weight = 1;
        for (axis = 0; axis < AXES; axis++) {
            const taps *t = &o->taps[axis];
            input = input * o->length[axis] + at[axis];
            place = place * t->window + at[axis] - t->origin;
            weight *= at[axis] == t->first ? t->first_weight : t->weight;
        }
        input += o->plane;
        if (!maximum) {
            connect(spec, a, o, input, weight);
        } else if (spec->backward && choices) {
            best = choices[o->position] == (double)place ? input : best;
        } else if (best < 0 || (!isnan(x[best]) && (isnan(x[input]) || x[input] > x[best]))) {
            best = input;
            if (choices)
                choices[o->position] = (double)place;
        }
        for (axis = AXES - 1; axis >= 0 && ++at[axis] == o->taps[axis].end; axis--)
            at[axis] = o->taps[axis].first;
    }
    if (best >= 0)
        connect(spec, a, o, best, 1);
}

bool verify_window_reference(const verify_layer_spec *spec, const verify_arrays *a)
{
    const gpunn_tensor *input = &spec->tensor[spec->backward ? ROLE_RESULT : ROLE_INPUT];
    const gpunn_tensor *pooled = &spec->tensor[spec->backward ? ROLE_OTHER : ROLE_RESULT];
    for (int64_t i = 0, count = verify_count(&spec->tensor[ROLE_RESULT]); i < count; i++)
        a->value[ROLE_RESULT][i] = 0;
    for (int64_t position = 0, count = verify_count(pooled); position < count; position++) {
        output o = {.position = position};
        int64_t rest = position;
        for (int axis = AXES - 1; axis >= 0; axis--) {
            bool exists = axis + 2 < input->rank;
            int64_t outputs = exists ? pooled->shape[axis + 2] : 1;
            o.length[axis] = exists ? input->shape[axis + 2] : 1;
            o.taps[axis] =
                spec->layer == VERIFY_POOL && exists
                    ? pool_taps(&spec->pool, axis, o.length[axis], rest % outputs)
                    : upsample_taps(spec->upsample.kind, o.length[axis], outputs, rest % outputs);
            o.taps[axis].window = exists ? o.taps[axis].window : 1;
            rest /= outputs;
        }
        o.plane = rest * verify_count_from(input, 2);
        visit(spec, a, &o);
    }
    return true;
}
