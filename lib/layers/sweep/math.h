/* The formulas of the sweeps, for the CPU and the kernels. The including file defines INDEX,
 * LARGER(a, b), ROOT_INVERSE(x), QUICK(exp, inverse or power) and what kernel/activation_math.h
 * needs. For each line, the order of calls is start; (pivot, rebase, add) for each run; close;
 * merge; finish; apply. */
#include "kernel/activation_math.h"
#include "layers/sweep/terms.h"

#define READ(slot) (kind.reads >> (slot) & 1)

/* One element's operands and results. */
typedef struct sweep_element {
    REAL value[SLOT_INTEGER];
    int32_t integer;
    INDEX position;
} sweep_element;

/* Sums are kept relative to a pivot where that makes them stable:
 *     softmax   the largest x   sum exp(x - pivot)   the label's x
 *     norm      any x           sum (x - pivot)      sum (x - pivot)^2
 *     closed    the mean        what that lacks      sum (x - mean)^2 */
typedef struct sweep_sums {
    REAL pivot, first, second, count;
} sweep_sums;

/* What the elements of a line have in common. */
typedef struct sweep_line {
    REAL centre, factor, first, second;
    uint64_t key;
    INDEX chosen;
} sweep_line;

/* The first value of SplitMix64. */
GENERIC uint64_t dropout_key(uint64_t seed)
{
    uint64_t bits = seed + 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
    return bits ^ bits >> 31;
}

/* 31 bits of Wellons's triple32 hash, keyed before its first two rounds. A 64-bit hash would be
 * slower than memory for 16-bit tensors. */
GENERIC uint32_t dropout_bits(uint64_t key, INDEX position)
{
    uint32_t high = sizeof(INDEX) == 4 ? 0 : (uint32_t)((uint64_t)position >> 32);
    uint32_t bits = (uint32_t)position + (uint32_t)key;
    bits = (bits ^ bits >> 17) * 0xed5ad4bb;
    bits = (bits ^ bits >> 11 ^ ((uint32_t)(key >> 32) + high * 0x9e3779b9)) * 0xac4c1b51;
    return (bits ^ bits >> 15) * 0x31848bab >> 1;
}

/* grad * f'(x), where x is f's input or, for ReLU, leaky ReLU, sigmoid and tanh, its output. */
GENERIC REAL activation_grad(int kind, bool from_output, REAL slope, REAL x, REAL grad)
{
    switch (kind) {
    case GN_RELU:
        return x <= 0 ? 0 : grad;
    case GN_LEAKY_RELU:
        return x <= 0 ? slope * grad : grad;
    case GN_GELU:
        return grad *
               (normal_share(x) + x * (REAL)0.39894228040143267794 * MATH(exp)(x * x * (REAL)-0.5));
    case GN_SILU: {
        REAL sigmoid = activation_at(GN_SIGMOID, slope, x);
        return grad * sigmoid * (1 + x * (1 - sigmoid));
    }
    case GN_SIGMOID:
    case GN_TANH: {
        if (from_output)
            return grad * (1 - x) * (kind == GN_TANH ? 1 + x : x);
        REAL steep = kind == GN_TANH ? 2 : 1;
        REAL e = MATH(exp)(-steep * fabs(x));
        return grad * QUOTIENT(steep * steep * e, (1 + e) * (1 + e));
    }
    case GN_MISH: {
        REAL limited = x > 20 ? 20 : x;
        REAL e = MATH(exp)(limited);
        REAL n = mish_term(x);
        REAL inverse = QUOTIENT((REAL)1, n + 2);
        return grad * inverse * (n + 4 * limited * inverse * e * (e + 1));
    }
    default:
        return grad;
    }
}

GENERIC sweep_sums sweep_no_sums(sweep_kind kind)
{
    sweep_sums sums = {0, 0, 0, 0};
    if (kind.formula == SWEEP_SOFTMAX) /* finite, so that -Inf gives 0 */
        sums.pivot = (REAL)(sizeof(REAL) == 4 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023);
    if (kind.formula == SWEEP_LARGEST) {
        sums.pivot = -(REAL)INFINITY;
        sums.first = (REAL)INFINITY;
    }
    return sums;
}

GENERIC sweep_line sweep_start(sweep_kind kind, const sweep_scalars *s, const sweep_element *e)
{
    sweep_line line = {0, 0, 0, 0, 0, e->integer};
    if (kind.formula == SWEEP_DROPOUT)
        line.key = dropout_key(s->seed + (uint64_t)(int64_t)e->integer);
    if (READ(SLOT_MEAN)) {
        line.centre = e->value[SLOT_MEAN];
        line.factor = ROOT_INVERSE(e->value[SLOT_VARIANCE] + (REAL)s->epsilon);
    }
    return line;
}

/* The pivot for a run that includes x, given that for the run without it. */
GENERIC REAL sweep_pivot(sweep_kind kind, const sweep_sums *sums, REAL pivot, REAL x)
{
    if (kind.formula == SWEEP_SOFTMAX)
        return LARGER(pivot, x);
    return kind.formula == SWEEP_NORM && sums->count == 0 ? x : pivot;
}

GENERIC void sweep_rebase(sweep_kind kind, sweep_sums *sums, REAL pivot)
{
    if (kind.formula == SWEEP_SOFTMAX && pivot != sums->pivot)
        sums->first *= QUICK(exp)(sums->pivot - pivot);
    sums->pivot = pivot;
}

/* Keeps the first NaN, or else the first of the largest. */
GENERIC void keep_largest(sweep_sums *sums, REAL x, REAL position)
{
    bool earlier = position < sums->first;
    bool wins = isnan(sums->pivot) ? isnan(x) && earlier
                                   : !(x <= sums->pivot) || (x == sums->pivot && earlier);
    sums->pivot = wins ? x : sums->pivot;
    sums->first = wins ? position : sums->first;
}

/* The activation's argument in a normalisation. */
GENERIC REAL norm_argument(sweep_kind kind, const sweep_element *e, REAL standard)
{
    REAL z = READ(SLOT_SCALE) ? standard * e->value[SLOT_SCALE] : standard;
    z = READ(SLOT_BIAS) ? z + e->value[SLOT_BIAS] : z;
    return READ(SLOT_Z) && !(kind.options & SWEEP_RESIDUAL_LAST) ? z + e->value[SLOT_Z] : z;
}

/* The gradient at the activation's argument, which `standard` leads to. */
GENERIC REAL norm_inner_grad(sweep_kind kind, const sweep_scalars *s, const sweep_element *e,
                             REAL standard)
{
    return activation_grad(kind.activation, false, (REAL)s->slope, norm_argument(kind, e, standard),
                           e->value[SLOT_Y]);
}

GENERIC void sweep_add(sweep_kind kind, const sweep_scalars *s, const sweep_line *line,
                       const sweep_element *e, sweep_sums *sums)
{
    REAL x = e->value[SLOT_X];
    REAL y = e->value[SLOT_Y];
    switch (kind.formula) {
    case SWEEP_SUM:
        sums->first += READ(SLOT_Y) ? x * y : x;
        if (READ(SLOT_Z))
            sums->second += READ(SLOT_Y) ? e->value[SLOT_Z] * y : e->value[SLOT_Z];
        break;
    case SWEEP_LARGEST:
        keep_largest(sums, x, READ(SLOT_POSITION) ? (REAL)e->position : 0);
        break;
    case SWEEP_SOFTMAX:
        sums->first += QUICK(exp)(x - sums->pivot);
        if (READ(SLOT_INTEGER) && e->position == line->chosen)
            sums->second = x;
        break;
    case SWEEP_SOFTMAX_GRAD:
        sums->first += kind.options & SWEEP_LOGARITHM ? y : x * y;
        break;
    case SWEEP_NORM:
        sums->first += x - sums->pivot;
        sums->second += (x - sums->pivot) * (x - sums->pivot);
        sums->count += 1;
        break;
    default: {
        sweep_line own = kind.options & SWEEP_STATISTICS_VARY ? sweep_start(kind, s, e) : *line;
        REAL standard = (x - own.centre) * own.factor;
        REAL grad = norm_inner_grad(kind, s, e, standard);
        grad = kind.options & SWEEP_WEIGHTED ? grad * e->value[SLOT_SCALE] : grad;
        sums->first += grad;
        sums->second += grad * standard;
    }
    }
}

/* Moves `first` into the pivot, and leaves in it what the pivot cannot hold. */
GENERIC void carry_mean(sweep_sums *sums)
{
    REAL mean = sums->pivot + sums->first;
    sums->first += sums->pivot - mean;
    sums->pivot = mean;
}

GENERIC void sweep_close(sweep_kind kind, sweep_sums *sums)
{
    if (kind.formula != SWEEP_NORM || sums->count == 0)
        return;
    REAL shift = sums->first * QUICK(inverse)(sums->count);
    REAL squares = sums->second - shift * sums->first;
    sums->second = squares < 0 ? 0 : squares;
    sums->first = shift;
    carry_mean(sums);
}

/* Joins closed sums. If one has no elements, it must be the second. */
GENERIC sweep_sums sweep_merge(sweep_kind kind, sweep_sums a, sweep_sums b)
{
    if (kind.formula == SWEEP_LARGEST) {
        keep_largest(&a, b.pivot, b.first);
        return a;
    }
    if (kind.formula == SWEEP_NORM) { /* the update of Chan, Golub and LeVeque */
        REAL distance = (b.pivot - a.pivot) + (b.first - a.first);
        REAL shift = b.count == 0 ? 0 : distance * b.count * QUICK(inverse)(a.count + b.count);
        b.first = shift;
        b.second += shift * a.count * distance;
        a.count += b.count;
    }
    if (kind.formula == SWEEP_SOFTMAX) {
        REAL lesser = QUICK(exp)(-fabs(a.pivot - b.pivot));
        a.first *= a.pivot < b.pivot ? lesser : 1;
        b.first *= a.pivot < b.pivot ? 1 : lesser;
        a.pivot = LARGER(a.pivot, b.pivot);
    }
    a.first += b.first;
    a.second += b.second;
    return a;
}

GENERIC void finish_softmax(sweep_kind kind, const sweep_scalars *s, sweep_sums sums,
                            sweep_element *e, sweep_line *line)
{
    line->centre = sums.pivot;
    line->first = log(sums.first);
    line->factor = QUICK(inverse)(sums.first);
    if (!READ(SLOT_INTEGER))
        return;
    REAL loss = (sums.pivot - sums.second) + line->first;
    bool known = line->chosen < (INDEX)s->length;
    e->value[SLOT_FIRST] = line->chosen < 0 ? 0 : known ? loss : (REAL)NAN;
    line->second = known ? (REAL)s->alpha : (REAL)NAN;
    line->factor *= line->second;
}

GENERIC void finish_norm(const sweep_scalars *s, sweep_sums sums, sweep_element *e,
                         sweep_line *line)
{
    REAL *value = e->value;
    carry_mean(&sums);
    value[SLOT_MEAN] = line->centre = sums.pivot;
    value[SLOT_VARIANCE] = sums.second * (REAL)s->share;
    line->factor = ROOT_INVERSE(value[SLOT_VARIANCE] + (REAL)s->epsilon);
    line->first = sums.first * line->factor;

    REAL momentum = s->length > 0 ? (REAL)s->gamma : 0;
    REAL unbiased = s->length > 1 ? sums.second * QUICK(inverse)((REAL)s->length - 1) : 0;
    value[SLOT_FIRST] = (1 - momentum) * value[SLOT_FIRST] + momentum * sums.pivot;
    value[SLOT_SECOND] = (1 - momentum) * value[SLOT_SECOND] + momentum * unbiased;
}

/* Completes `line`, and puts the line's own results in `e`. */
GENERIC void sweep_finish(sweep_kind kind, const sweep_scalars *s, sweep_sums sums,
                          sweep_element *e, sweep_line *line)
{
    REAL *value = e->value;
    bool reduced = sweep_reduces(kind);
    if (kind.formula == SWEEP_SUM) {
        REAL sum = (REAL)s->alpha * sums.first;
        value[SLOT_FIRST] = READ(SLOT_FIRST) ? sum + (REAL)s->beta * value[SLOT_FIRST] : sum;
        value[SLOT_SECOND] = sums.second;
    } else if (kind.formula == SWEEP_LARGEST && reduced) {
        value[SLOT_FIRST] = sums.pivot;
        value[SLOT_SECOND] = sums.first;
        line->chosen = (INDEX)sums.first;
    } else if (kind.formula == SWEEP_SOFTMAX) {
        finish_softmax(kind, s, sums, e, line);
    } else if (kind.formula == SWEEP_SOFTMAX_GRAD) {
        line->first = sums.first;
    } else if (kind.formula == SWEEP_NORM && reduced) {
        finish_norm(s, sums, e, line);
    } else if (kind.formula == SWEEP_NORM_GRAD && (reduced || READ(SLOT_FIRST))) {
        value[SLOT_FIRST] = reduced ? sums.first : value[SLOT_FIRST];
        value[SLOT_SECOND] = reduced ? sums.second : value[SLOT_SECOND];
        line->first = value[SLOT_FIRST] * (REAL)s->share;
        line->second = value[SLOT_SECOND] * (REAL)s->share;
    }
}

GENERIC REAL apply_arithmetic(sweep_kind kind, const sweep_scalars *s, REAL x, REAL y, REAL z)
{
    REAL sum = READ(SLOT_X) ? (REAL)s->alpha * x : 0;
    if (kind.formula == SWEEP_ADD)
        sum = READ(SLOT_Y) ? sum + (REAL)s->gamma * y : sum;
    else if (kind.formula == SWEEP_MULTIPLY)
        sum *= y;
    else
        sum = QUOTIENT(sum, MATH(sqrt)(y) + (REAL)s->epsilon);
    return READ(SLOT_Z) ? sum + (REAL)s->beta * z : sum;
}

GENERIC REAL apply_softmax(sweep_kind kind, const sweep_line *line, const sweep_element *e)
{
    REAL shifted = e->value[SLOT_X] - line->centre;
    if (kind.options & SWEEP_LOGARITHM)
        return shifted - line->first;
    REAL share = QUICK(exp)(shifted) * line->factor;
    if (!READ(SLOT_INTEGER))
        return share;
    return line->chosen < 0 ? 0 : e->position == line->chosen ? share - line->second : share;
}

/* It also leaves the element's terms of the parameters' gradients in `first` and `second`. */
GENERIC REAL apply_norm_grad(sweep_kind kind, const sweep_scalars *s, const sweep_line *line,
                             sweep_element *e)
{
    REAL *value = e->value;
    REAL standard = (value[SLOT_X] - line->centre) * line->factor;
    REAL grad = norm_inner_grad(kind, s, e, standard);
    value[SLOT_OUT2] = kind.options & SWEEP_RESIDUAL_LAST ? value[SLOT_Y] : grad;
    value[SLOT_FIRST] = grad;
    value[SLOT_SECOND] = grad * standard;

    REAL scale = READ(SLOT_SCALE) ? value[SLOT_SCALE] : 1;
    bool weighted = kind.options & SWEEP_WEIGHTED;
    grad = weighted ? grad * scale : grad;
    if (sweep_reduces(kind) ? !(kind.options & SWEEP_CONSTANT_STATISTICS) : READ(SLOT_FIRST))
        grad = grad - line->first - standard * line->second;
    return grad * (weighted ? line->factor : line->factor * scale);
}

/* The output; or a term of the gradient; or, given the window's mean of those, the gradient. */
GENERIC REAL apply_lrn(sweep_kind kind, const sweep_scalars *s, const sweep_element *e)
{
    REAL x = e->value[SLOT_X];
    REAL base = (REAL)s->epsilon + (REAL)s->alpha * e->value[SLOT_Y];
    REAL factor = QUICK(power)(base, (REAL)-s->gamma);
    if (!READ(SLOT_Z))
        return x * factor;
    if (!READ(SLOT_SCALE))
        return QUOTIENT(x * e->value[SLOT_Z] * factor, base);
    return e->value[SLOT_Z] * factor - (REAL)(2 * s->alpha * s->gamma) * x * e->value[SLOT_SCALE];
}

/* The element's result. */
GENERIC REAL sweep_apply(sweep_kind kind, const sweep_scalars *s, const sweep_line *line,
                         sweep_element *e)
{
    REAL x = e->value[SLOT_X];
    REAL y = e->value[SLOT_Y];
    REAL z = e->value[SLOT_Z];
    switch (kind.formula) {
    case SWEEP_ACTIVATE:
        return activation_at(kind.activation, (REAL)s->slope, x);
    case SWEEP_ACTIVATE_GRAD:
        return activation_grad(kind.activation, kind.options & SWEEP_FROM_OUTPUT, (REAL)s->slope, x,
                               y);
    case SWEEP_DROPOUT:
        return dropout_bits(line->key, e->position) < s->threshold ? 0 : (REAL)s->alpha * x;
    case SWEEP_LRN:
        return apply_lrn(kind, s, e);
    case SWEEP_LARGEST:
        return e->position == line->chosen ? y : 0;
    case SWEEP_SOFTMAX:
        return apply_softmax(kind, line, e);
    case SWEEP_SOFTMAX_GRAD:
        return kind.options & SWEEP_LOGARITHM ? y - QUICK(exp)(x) * line->first
                                              : x * (y - line->first);
    case SWEEP_NORM: {
        REAL standard = (x - line->centre) * line->factor - line->first;
        REAL result =
            activation_at(kind.activation, (REAL)s->slope, norm_argument(kind, e, standard));
        return READ(SLOT_Z) && kind.options & SWEEP_RESIDUAL_LAST ? result + z : result;
    }
    case SWEEP_NORM_GRAD:
        return apply_norm_grad(kind, s, line, e);
    default:
        return apply_arithmetic(kind, s, x, y, z);
    }
}

#undef READ
