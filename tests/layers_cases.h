/* Random problems of each layer. The same seed gives the same one. */
#ifndef TESTS_LAYERS_CASES_H
#define TESTS_LAYERS_CASES_H

#include "tests/scramble.h"
#include "verify/layer.h"

#include <stdio.h>

enum {
    LAYER_KINDS = VERIFY_UPSAMPLE + 1
};

typedef struct dice {
    uint64_t seed;
    bool plain; /* small dense f64 tensors, none absent or in place */
    gpunn_type type;
    int layout; /* channels first, channels last, or anything */
} dice;

static inline int roll(dice *d, int choices)
{
    return draw(&d->seed, choices);
}

static inline bool now_and_then(dice *d)
{
    return !d->plain && roll(d, 4) == 0;
}

static inline bool rarely(dice *d)
{
    return !d->plain && roll(d, 16) == 0;
}

static inline gpunn_tensor arranged(dice *d, gpunn_type type, int rank, const int64_t *shape)
{
    if (d->layout == 1 && rank > 1)
        return gpunn_tensor_channels_last(NULL, type, rank, shape);
    gpunn_tensor tensor = gpunn_tensor_dense(NULL, type, rank, shape);
    return d->layout == 2 ? scramble(tensor, false, &d->seed) : tensor;
}

static inline gpunn_tensor real_like(dice *d, const gpunn_tensor *model)
{
    bool mixes = d->type != GPUNN_F64 && rarely(d);
    return arranged(d, mixes ? (gpunn_type)(GPUNN_F16 + roll(d, 3)) : d->type, model->rank,
                    model->shape);
}

static inline gpunn_tensor random_image(dice *d, int least_rank)
{
    static const int64_t channels[] = {2, 3, 6, 8, 1, 16, 24, 40};
    static const int64_t lengths[] = {2, 3, 4, 5, 1, 7, 8, 12, 16};
    gpunn_tensor image = {.rank = least_rank + roll(d, 6 - least_rank)};
    for (int axis = 0; axis < image.rank; axis++)
        image.shape[axis] = axis == 1 ? channels[roll(d, d->plain ? 4 : 8)]
                                      : lengths[roll(d, d->plain || image.rank == 5 ? 6 : 9)];
    return arranged(d, d->type, image.rank, image.shape);
}

/* Some axes shrink to 1, and perhaps the first goes. */
static inline gpunn_tensor smaller(dice *d, gpunn_tensor tensor)
{
    for (int axis = 0; axis < tensor.rank; axis++)
        tensor.shape[axis] = roll(d, 2) ? 1 : tensor.shape[axis];
    int dropped = tensor.rank > 0 && roll(d, 3) == 0;
    return arranged(d, d->type, tensor.rank - dropped, tensor.shape + dropped);
}

static inline void random_arithmetic(dice *d, verify_layer_spec *spec)
{
    gpunn_tensor *t = spec->tensor;
    bool sums = spec->layer == VERIFY_SUM;
    spec->arithmetic.alpha = roll(d, 8) ? 1.5 : 0;
    spec->arithmetic.beta = roll(d, 2) ? -0.5 : 0;
    spec->arithmetic.gamma = roll(d, 8) ? 0.25 : 0;
    spec->arithmetic.epsilon = 0.125;
    if (spec->layer != VERIFY_SCALE && (!sums || roll(d, 2)))
        t[ROLE_OTHER] = roll(d, 2) ? smaller(d, t[ROLE_INPUT]) : real_like(d, &t[ROLE_INPUT]);
    if (sums || now_and_then(d))
        t[sums ? ROLE_RESULT : ROLE_INPUT] = smaller(d, t[ROLE_INPUT]);
}

static inline void random_softmax(dice *d, verify_layer_spec *spec)
{
    gpunn_tensor *t = spec->tensor;
    gpunn_tensor line = t[ROLE_INPUT];
    int axis = roll(d, line.rank);
    spec->softmax = (gpunn_softmax_params){sizeof spec->softmax, axis - roll(d, 2) * line.rank,
                                           roll(d, 2), 0.5};
    if (spec->layer == VERIFY_SOFTMAX)
        return;
    for (line.rank--; axis < line.rank; axis++)
        line.shape[axis] = line.shape[axis + 1];
    t[ROLE_RESULT2] = now_and_then(d) ? (gpunn_tensor){} : t[ROLE_RESULT];
    t[ROLE_RESULT] = real_like(d, &line);
    t[ROLE_INTEGERS] = arranged(d, GPUNN_I32, line.rank, line.shape);
}

static inline void random_norm(dice *d, verify_layer_spec *spec)
{
    gpunn_tensor *t = spec->tensor;
    const gpunn_tensor *image = &t[ROLE_INPUT];
    gpunn_norm_params *p = &spec->norm;
    p->epsilon = 1e-2;
    p->activation = roll(d, 2) ? roll(d, 2) : roll(d, GPUNN_MISH + 1);
    p->residual_last = roll(d, 3) == 0;
    p->statistics =
        roll(d, 3) ? 0 : 1 + roll(d, spec->layer == VERIFY_BATCH_NORM && !d->plain ? 2 : 1);
    gpunn_tensor statistic = {.rank = 1, .shape = {image->shape[1]}};
    gpunn_tensor parameter = statistic;
    if (spec->layer == VERIFY_GROUP_NORM) {
        for (p->groups = 1 + roll(d, 8); image->shape[1] % p->groups != 0;)
            p->groups--;
        statistic = (gpunn_tensor){.rank = 2, .shape = {image->shape[0], p->groups}};
    } else if (spec->layer == VERIFY_LAYER_NORM) {
        statistic = *image;
        statistic.rank -= parameter.rank = p->axes = 1 + roll(d, image->rank);
        for (int axis = 0; axis < p->axes; axis++)
            parameter.shape[axis] = image->shape[statistic.rank + axis];
    }
    bool computes = !spec->backward && p->statistics == GPUNN_STATISTICS_COMPUTED;
    bool shares = spec->backward && p->statistics == GPUNN_STATISTICS_SHARED;
    bool has_pair = spec->backward || (computes && spec->layer == VERIFY_BATCH_NORM);
    for (int role = ROLE_MEAN; role <= ROLE_VARIANCE; role++)
        if (!computes || !now_and_then(d))
            t[role] = arranged(d, d->type == GPUNN_F64 ? GPUNN_F64 : GPUNN_F32, statistic.rank,
                               statistic.shape);
    for (int role = ROLE_FIRST; role <= ROLE_SECOND && has_pair; role++)
        t[role] = !shares && now_and_then(d) ? (gpunn_tensor){} : real_like(d, &parameter);
    for (int role = ROLE_SCALE; role <= ROLE_BIAS; role++)
        t[role] = now_and_then(d) ? (gpunn_tensor){} : real_like(d, &parameter);
    if (roll(d, 2))
        t[ROLE_RESIDUAL] = real_like(d, image);
    if (spec->backward && t[ROLE_RESIDUAL].type && !now_and_then(d))
        t[ROLE_RESULT2] = real_like(d, image);
    else if (rarely(d) && t[ROLE_FIRST].type && !shares)
        t[ROLE_RESULT] = (gpunn_tensor){};
}

static inline void random_window(dice *d, verify_layer_spec *spec)
{
    gpunn_tensor *t = spec->tensor;
    gpunn_tensor output = t[ROLE_INPUT];
    gpunn_pool_params *p = &spec->pool;
    spec->upsample.kind = roll(d, 3);
    p->kind = roll(d, 2) ? GPUNN_POOL_MAX : roll(d, 3);
    p->global = roll(d, 5) == 0;
    p->ceil_mode = roll(d, 2);
    for (int axis = 0; axis + 2 < output.rank; axis++) {
        int length = (int)output.shape[axis + 2];
        p->window[axis] = 1 + roll(d, roll(d, 4) && length > 3 ? 3 : length);
        p->stride[axis] = roll(d, 4);
        p->pad[axis] = roll(d, (int)p->window[axis]);
        p->pad_end[axis] = roll(d, 2) ? GPUNN_PAD_SYMMETRIC : roll(d, (int)p->window[axis]);
        output.shape[axis + 2] = roll(d, 2) ? 2 * length : 1 + roll(d, 3 * length);
    }
    if (spec->layer == VERIFY_POOL)
        gpunn_pool_output_shape(p, output.rank, t[ROLE_INPUT].shape, output.shape);
    t[spec->backward ? ROLE_OTHER : ROLE_RESULT] = real_like(d, &output);
    if (spec->layer == VERIFY_POOL && p->kind == GPUNN_POOL_MAX && !d->plain && roll(d, 2)) {
        bool small = verify_count(&t[ROLE_INPUT]) <= 256 * output.shape[0] * output.shape[1];
        t[ROLE_INTEGERS] =
            arranged(d, small && roll(d, 4) ? GPUNN_U8 : GPUNN_I32, output.rank, output.shape);
    }
}

static inline void choose_in_place(dice *d, verify_layer_spec *spec)
{
    gpunn_tensor *t = spec->tensor;
    const gpunn_tensor *result =
        &t[spec->layer == VERIFY_CROSS_ENTROPY ? ROLE_RESULT2 : ROLE_RESULT];
    verify_role role = roll(d, 2) ? ROLE_INPUT : spec->backward ? ROLE_OTHER : ROLE_RESIDUAL;
    bool allowed = spec->layer != VERIFY_SUM && spec->layer < VERIFY_LRN && t[role].type &&
                   result->type && spec->arithmetic.beta == 0;
    if (allowed && now_and_then(d)) {
        spec->in_place = role;
        t[role] = *result;
    }
}

static inline verify_layer_spec random_layer(verify_layer layer, bool backward, bool plain,
                                             uint64_t seed)
{
    dice d = {seed, plain, GPUNN_F64, 0};
    d.type = plain ? GPUNN_F64 : GPUNN_F16 + roll(&d, 4);
    d.layout = roll(&d, plain ? 2 : 3);
    backward &=
        layer >= VERIFY_ACTIVATE && layer != VERIFY_DROPOUT && layer != VERIFY_CROSS_ENTROPY;
    verify_layer_spec spec = verify_layer_default(layer, backward);
    gpunn_tensor *t = spec.tensor;
    t[ROLE_INPUT] = random_image(&d, layer >= VERIFY_POOL ? 3 : layer >= VERIFY_BATCH_NORM ? 2 : 1);
    t[ROLE_RESULT] = real_like(&d, &t[ROLE_INPUT]);
    if (backward)
        t[ROLE_OTHER] = real_like(&d, &t[ROLE_INPUT]);
    spec.offset = rarely(&d);

    if (layer <= VERIFY_SUM) {
        random_arithmetic(&d, &spec);
    } else if (layer == VERIFY_ACTIVATE) {
        gpunn_activation f = spec.activation.activation = 1 + seed / 2 % GPUNN_MISH;
        spec.activation.slope = 0.2;
        spec.activation.from_output =
            backward && f != GPUNN_GELU && f != GPUNN_SILU && f != GPUNN_MISH && roll(&d, 2);
    } else if (layer == VERIFY_DROPOUT) {
        spec.dropout.probability = roll(&d, 11) / 10.0;
        spec.dropout.seed = verify_random(&d.seed);
        t[ROLE_INTEGERS] = roll(&d, 2) ? gpunn_tensor_vector(NULL, GPUNN_I32, 1) : (gpunn_tensor){};
    } else if (layer <= VERIFY_CROSS_ENTROPY) {
        random_softmax(&d, &spec);
    } else if (layer <= VERIFY_GROUP_NORM) {
        random_norm(&d, &spec);
    } else if (layer == VERIFY_LRN) {
        int length = 1 + roll(&d, roll(&d, 4) ? 6 : 40);
        spec.lrn = (gpunn_lrn_params){sizeof spec.lrn,
                                      length,
                                      roll(&d, 2) ? GPUNN_LRN_CENTRED : roll(&d, length),
                                      0.7,
                                      0.75,
                                      1.5};
    } else {
        random_window(&d, &spec);
    }
    choose_in_place(&d, &spec);
    return spec;
}

#endif
