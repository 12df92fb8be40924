/* The vocabulary of a sweep, which the host and the kernels share.
 *
 * A sweep divides its tensors' elements into lines. A formula may add up each line, then turns the
 * sums into a few factors, and may then compute one or two results for each element. */
#ifndef GN_LAYERS_SWEEP_TERMS_H
#define GN_LAYERS_SWEEP_TERMS_H

#include "kernel/activation.h"

/* The places for a sweep's tensors. */
enum {
    SLOT_OUT, /* results, one for each element */
    SLOT_OUT2,
    SLOT_X, /* large inputs */
    SLOT_Y,
    SLOT_Z,
    SLOT_SCALE, /* small inputs */
    SLOT_BIAS,
    SLOT_MEAN, /* inputs or results, one for each line */
    SLOT_VARIANCE,
    SLOT_FIRST,
    SLOT_SECOND,
    SLOT_INTEGER,  /* an input, one for each line, that keeps all its bits */
    SLOT_POSITION, /* it has no memory: an element's value is its offset */
    SWEEP_SLOTS,

    SWEEP_ELEMENT_RESULTS = 1 << SLOT_OUT | 1 << SLOT_OUT2,
    SWEEP_LARGE_INPUTS = 1 << SLOT_X | 1 << SLOT_Y | 1 << SLOT_Z,
    SWEEP_AXES = 8
};

/* sweep/math.h has the arithmetic. */
enum {
    SWEEP_ADD,           /* out = alpha x + gamma y + beta z */
    SWEEP_MULTIPLY,      /* out = alpha x y + beta z */
    SWEEP_DIVIDE_ROOT,   /* out = alpha x / (sqrt(y) + epsilon) + beta z */
    SWEEP_ACTIVATE,      /* out = f(x) */
    SWEEP_ACTIVATE_GRAD, /* out = y f'(x) */
    SWEEP_DROPOUT,       /* out = alpha x or 0, by position and by seed + integer */
    SWEEP_LRN,           /* y is the mean of squares, z any gradient and scale the mean of terms */
    SWEEP_SUM,           /* first = alpha sum(x y) + beta first; second = sum(z y) */
    SWEEP_LARGEST,       /* first = max(x), second = its position; out = y there, 0 elsewhere */
    SWEEP_SOFTMAX,      /* out = softmax(x); with a label in integer, first = loss and out = grad */
    SWEEP_SOFTMAX_GRAD, /* x is the softmax and y its gradient */
    SWEEP_NORM,         /* z is the residual; first and second are the running statistics */
    SWEEP_NORM_GRAD,    /* y is the gradient; first and second are those of bias and scale */
};

/* Options. */
enum {
    SWEEP_GIVEN = 1, /* nothing is added up, since the slots hold what the sums would give */
    SWEEP_LOGARITHM = 2,
    SWEEP_FROM_OUTPUT = 4,
    SWEEP_RESIDUAL_LAST = 8,
    SWEEP_WEIGHTED = 16, /* the scale differs along a line, so it is inside the gradient's sums */
    SWEEP_CROSSES = 32,  /* first and second are sums across the lines, in several parts */
    SWEEP_STATISTICS_VARY = 64,      /* the mean and the variance differ along a line */
    SWEEP_CONSTANT_STATISTICS = 128, /* the sums are results, and do not enter the elements' own */
    SWEEP_FOLDS = 256 /* first and second are sums of a few neighbours each, all along the line */
};

/* Constants in a kernel. */
typedef struct sweep_kind {
    int formula, activation;
    unsigned options;
    unsigned reads, writes; /* sets of slots */
} sweep_kind;

typedef struct sweep_scalars {
    double alpha, beta, gamma, epsilon, slope;
    double length, share; /* the elements that the statistics cover, and 1 / length */
    uint64_t seed;
    uint32_t threshold; /* dropout keeps an element whose 31 random bits are at least this */
} sweep_scalars;

#ifdef __CUDACC_RTC__
#define SWEEP_CONSTANT constexpr
#else
#define SWEEP_CONSTANT static inline
#endif

SWEEP_CONSTANT bool sweep_reduces(sweep_kind kind)
{
    return kind.formula >= SWEEP_SUM && !(kind.options & SWEEP_GIVEN);
}

SWEEP_CONSTANT bool sweep_applies(sweep_kind kind)
{
    return (kind.writes & SWEEP_ELEMENT_RESULTS) != 0;
}

#endif
