/* Holds the outputs of a GEMM or a convolution to the promise in doc/accuracy.md. */
#include "verify/tally.h"

#include "core/tensor.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    PRODUCT_BUDGET = 1 << 22, /* for the exact references of one job */
    LEAST_SAMPLES = 64,
    MOST_SAMPLES = 1 << 12,
    ENOUGH_OUTPUTS = 256 /* below this, a normwise error is too noisy to compare closely */
};

typedef struct format {
    double unit, tiny, largest; /* rounding, the least subnormal, and the overflow threshold */
} format;

static format format_of(gpunn_type type)
{
    if (type == GPUNN_F16)
        return (format){0x1p-11, 0x1p-24, 65504};
    if (type == GPUNN_BF16)
        return (format){0x1p-8, 0x1p-133, 0x1.fep127};
    if (type == GPUNN_F32 || type == GPUNN_COMPLEX_F32)
        return (format){0x1p-24, 0x1p-149, FLT_MAX};
    return (format){0x1p-53, DBL_TRUE_MIN, DBL_MAX};
}

static bool is_double(gpunn_type type)
{
    return type == GPUNN_F64 || type == GPUNN_COMPLEX_F64;
}

void verify_sum_add(verify_sum *sum, double a, double b)
{
    /* An f32 product is exact in f64, so this is a fused multiply-add but for double rounding. */
    sum->exact += a * b;
    sum->plain = (float)(crealf(sum->plain) + a * b);
    sum->magnitude += fabs(a * b);
    sum->length++;
}

void verify_sum_add_complex(verify_sum *sum, double complex a, double complex b)
{
    double complex first = creal(a) * b;
    double complex second = cimag(a) * CMPLX(-cimag(b), creal(b));
    sum->exact += first + second;
    sum->plain = (float complex)((float complex)(sum->plain + first) + second);
    sum->magnitude += (fabs(creal(a)) + fabs(cimag(a))) * (fabs(creal(b)) + fabs(cimag(b)));
    sum->length += 2;
}

double verify_activate(double value, gpunn_activation activation, double slope)
{
    if (activation == GPUNN_LEAKY_RELU)
        return value < 0 ? slope * value : value;
    if (activation == GPUNN_SIGMOID)
        return 1 / (1 + exp(-value));
    if (activation == GPUNN_TANH)
        return tanh(value);
    if (activation == GPUNN_MISH)
        return value * tanh(log1p(exp(value)));
    if (activation == GPUNN_RELU)
        return value < 0 ? 0 : value;
    if (activation == GPUNN_GELU)
        return 0.5 * value * erfc(-value * M_SQRT1_2);
    return activation == GPUNN_SILU ? value / (1 + exp(-value)) : value;
}

/* Real values stay out of complex arithmetic, which would turn an Inf into a NaN. */
static double complex apply(const verify_epilogue *epilogue, double complex sum, bool complex_type)
{
    double complex before = epilogue->beta == 0 ? 0 : epilogue->before;
    double complex added = epilogue->added[0] + epilogue->added[1];
    sum = epilogue->alpha == 0 ? 0 : sum;
    if (complex_type)
        return epilogue->alpha * sum + epilogue->beta * before + added;
    return verify_activate(creal(epilogue->alpha) * creal(sum) +
                               creal(epilogue->beta) * creal(before) + creal(added),
                           epilogue->activation, epilogue->slope) +
           epilogue->last;
}

/* (K + 16) u S + K tiny, carried through the epilogue and the rounding of the output. */
static double bound_of(const verify_tally *tally, const verify_sum *sum,
                       const verify_epilogue *epilogue)
{
    format output = format_of(tally->type);
    format inner = format_of(is_double(tally->type) ? GPUNN_F64 : GPUNN_F32);
    double length = (double)sum->length;
    double scale = cabs(epilogue->alpha);
    double bound = 0;
    double terms = cabs(epilogue->added[0]) + cabs(epilogue->added[1]);
    if (epilogue->beta != 0)
        terms += cabs(epilogue->beta * epilogue->before);
    bool bare = epilogue->alpha == 1 && terms == 0 && epilogue->activation == GPUNN_IDENTITY;
    if (scale != 0) {
        /* An f64 reference errs as much as an f64 result; truncation errs twice as rounding does.
         */
        double unit = inner.unit * (is_double(tally->type) || tally->half_inputs ? 2 : 1);
        double cut = tally->tf32 && !is_double(tally->type) ? 0x1p-9 : 0;
        bound = scale * (((length + 16) * unit + cut) * sum->magnitude + length * inner.tiny);
        terms += scale * cabs(sum->exact);
    }
    if (bare)
        return output.unit == inner.unit ? bound : bound + output.unit * terms + output.tiny;
    /* Only a leaky ReLU can be steeper than 1.13. A separate epilogue rounds the output twice. */
    double steepest =
        epilogue->activation == GPUNN_LEAKY_RELU ? fmax(fabs(epilogue->slope), 1) : 1.13;
    terms += fabs(epilogue->last) + (epilogue->activation == GPUNN_SIGMOID);
    return steepest * (bound + (3 * output.unit + 8 * inner.unit) * terms) + 4 * output.tiny;
}

static bool is_finite(double complex value)
{
    return isfinite(creal(value)) && isfinite(cimag(value));
}

static long double squared(double complex value)
{
    return (long double)creal(value) * creal(value) + (long double)cimag(value) * cimag(value);
}

void verify_tally_add(verify_tally *tally, int64_t position, const verify_sum *sum,
                      const verify_epilogue *epilogue, double complex result)
{
    bool complex_type = gn_type_is_complex(tally->type);
    double complex exact = apply(epilogue, sum->exact, complex_type);
    double complex plain =
        is_double(tally->type) ? exact : (float complex)apply(epilogue, sum->plain, complex_type);
    double bound = bound_of(tally, sum, epilogue);
    bool right = false;
    if (!is_finite(plain)) {
        right =
            complex_type || is_finite(exact)
                ? !is_finite(result)
                : creal(result) == creal(plain) || (isnan(creal(result)) && isnan(creal(plain)));
    } else if (!is_finite(result)) {
        right = cabs(exact) + bound > format_of(tally->type).largest && isinf(cabs(result));
    } else {
        right = cabs(result - exact) <= bound || result == exact;
        tally->count++;
        tally->squared_error += squared(result - exact);
        tally->squared_plain_error += squared(plain - exact);
        tally->squared_norm += squared(exact);
        /* A bounded function shrinks the norm by more than the sums' errors. */
        if (epilogue->activation == GPUNN_SIGMOID || epilogue->activation == GPUNN_TANH)
            tally->squared_norm += epilogue->alpha != 0 && is_finite(sum->exact)
                                       ? squared(epilogue->alpha * sum->exact)
                                       : 0;
        if (epilogue->alpha != 0 && sum->length > 0)
            tally->squared_typical += squared(epilogue->alpha * sum->magnitude) / sum->length;
    }
    if (!right && !tally->violation[0])
        snprintf(tally->violation, sizeof tally->violation,
                 "output %" PRId64 " is %.9g, but must be within %.3g of %.9g", position,
                 creal(result), bound, creal(is_finite(plain) ? exact : plain));
}

/* Vendor and CPU methods sum in plain f32, in an order that we do not choose. */
static bool is_outside(const char *method)
{
    static const char *const prefixes[] = {"cublas", "cudnn", "blas", "repack", "im2col", "direct"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(method, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static double normwise_limit(const verify_tally *tally, const char *method)
{
    if (is_double(tally->type))
        return 1e-13;
    double plain = (double)sqrtl(tally->squared_plain_error / tally->squared_norm);
    double least = tally->normwise ? tally->normwise : 4e-7;
    if (gn_type_is_half(tally->type))
        return fmax(2 * format_of(tally->type).unit, least);
    if (tally->half_inputs || tally->tf32)
        return fmax(2 * format_of(GPUNN_F16).unit, least);
    return fmax(is_outside(method) ? 2 * plain : plain, least);
}

void verify_tally_finish(const verify_tally *tally, const char *method, verify_verdict *verdict)
{
    bool measurable = tally->squared_norm > 0;
    verdict->error = measurable ? (double)sqrtl(tally->squared_error / tally->squared_norm) : 0;
    verdict->passed = !tally->violation[0];
    snprintf(verdict->reason, sizeof verdict->reason, "%s", tally->violation);
    if (!verdict->passed || !measurable)
        return;

    /* The error of a few outputs is noisy, and they can all be small by cancellation. */
    double limit = normwise_limit(tally, method);
    if (tally->count < ENOUGH_OUTPUTS)
        limit *= (1 + 8 / sqrt((double)tally->count)) *
                 fmax(1, (double)sqrtl(tally->squared_typical / tally->squared_norm));
    if (verdict->error > limit) {
        verdict->passed = false;
        snprintf(verdict->reason, sizeof verdict->reason,
                 "the normwise error is %.3g, above the limit of %.3g", verdict->error, limit);
    }
}

bool verify_visit_outputs(int64_t outputs, int64_t length,
                          void (*visit)(void *user, int64_t position), void *user)
{
    int64_t affordable = PRODUCT_BUDGET / (length + 16);
    if (length < 0 || outputs <= affordable || outputs <= LEAST_SAMPLES) {
        for (int64_t position = 0; position < outputs; position++)
            visit(user, position);
        return true;
    }
    visit(user, 0);
    visit(user, outputs - 1);
    uint64_t state = (uint64_t)outputs;
    int64_t samples = affordable < MOST_SAMPLES ? affordable : MOST_SAMPLES;
    for (int64_t i = 0; i < samples || i < LEAST_SAMPLES; i++)
        visit(user, (int64_t)(verify_random(&state) % (uint64_t)outputs));
    return false;
}
