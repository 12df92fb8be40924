/* Kinds of f32 data on which a product on tensor cores could go wrong, or slow. */
#include "verify/families.h"

#include <float.h>
#include <math.h>

/* A value in [0, 1) that depends only on its arguments. */
static double fixed(int64_t index, uint64_t salt)
{
    uint64_t state = (uint64_t)index * 1000003 + salt;
    return verify_uniform(&state);
}

static double normal(verify_entry at)
{
    return verify_normal(at.state);
}

static double uniform(verify_entry at)
{
    return verify_uniform(at.state);
}

static double relu(verify_entry at)
{
    return fmax(normal(at), 0);
}

static double lognormal(verify_entry at)
{
    return exp(2 * normal(at));
}

/* Softmax of normal scores, but for the row's own constant. */
static double softmax(verify_entry at)
{
    return exp(at.parameter * (normal(at) - at.parameter / 2)) / (double)at.length;
}

static double gradient(verify_entry at)
{
    return uniform(at) < 0.1 ? normal(at) * exp2(-40 * uniform(at)) : 0;
}

static double scaled_line(verify_entry at)
{
    return normal(at) * exp2(at.parameter * (2 * fixed(at.line, 1) - 1));
}

static double times_d(verify_entry at)
{
    return normal(at) * exp2(at.parameter * (2 * fixed(at.k, 2) - 1));
}

static double over_d(verify_entry at)
{
    at.parameter = -at.parameter;
    return times_d(at);
}

static double one_huge(verify_entry at)
{
    return at.k == 3 ? at.parameter : normal(at);
}

static double one_zero(verify_entry at)
{
    return at.k == 3 ? 0 : normal(at);
}

/* Only a few lines meet the huge entry, so that single outputs are recomputed. */
static double rarely_huge(verify_entry at)
{
    return at.line % 61 == 5 ? one_huge(at) : normal(at);
}

static double rarely_zero(verify_entry at)
{
    return at.line % 37 == 7 ? one_zero(at) : normal(at);
}

static double decay(verify_entry at)
{
    return exp(-fabs((double)(at.line - at.k)) / 2);
}

static double triangular(verify_entry at)
{
    return at.k <= at.line ? normal(at) : 0;
}

static double hilbert(verify_entry at)
{
    return 1 / (double)(at.line + at.k + 1);
}

static double permutation(verify_entry at)
{
    return at.k == (7 * at.line + 3) % at.length;
}

static double diagonal(verify_entry at)
{
    return permutation(at) * normal(at);
}

static double small_integer(verify_entry at)
{
    return floor(uniform(at) * 127) - 63;
}

/* Two odd entries in each line, below 2^parameter. */
static double long_integer(verify_entry at)
{
    return at.k == 1 || at.k == 9 ? 2 * floor(exp2(at.parameter - 1) * uniform(at)) + 1 : 0;
}

static double near_2049(verify_entry at)
{
    return at.k == 1 || at.k == 9 ? 2049 + 2 * floor(400 * uniform(at)) : 0;
}

static double sign(verify_entry at)
{
    return floor(uniform(at) * 3) - 1;
}

static double huge(verify_entry at)
{
    return FLT_MAX * (1 - uniform(at) * 0x1p-10);
}

static double scaled(verify_entry at)
{
    return normal(at) * exp2(at.parameter);
}

static double subnormal(verify_entry at)
{
    return normal(at) * 0x1p-135;
}

static double above_one(verify_entry at)
{
    return 1 + uniform(at);
}

static double special(verify_entry at)
{
    static const double values[] = {INFINITY, -INFINITY, NAN};
    if (at.line % 11 == 10)
        return 0;
    return at.line % 13 == 2 && at.k == at.line % at.length ? values[at.line % 3] : relu(at);
}

const verify_family verify_families[] = {
    {"normal", normal, normal, 0, 4e-7, false},
    {"uniform", uniform, uniform, 0, 4e-7, false},
    {"relu", relu, normal, 0, 4e-7, false},
    {"lognormal", lognormal, lognormal, 0, 1e-6, false},
    {"softmax", softmax, uniform, 3, 1e-6, false},
    {"peaked-softmax", softmax, normal, 8, INFINITY, false},
    {"gradient", gradient, normal, 0, INFINITY, false},
    {"gradient-relu", gradient, relu, 0, INFINITY, false},
    {"scaled-rows", scaled_line, scaled_line, 40, INFINITY, false},
    {"d-10", times_d, over_d, 10, INFINITY, false},
    {"d-20", times_d, over_d, 20, INFINITY, false},
    {"d-60", times_d, over_d, 60, INFINITY, false},
    {"huge-times-zero", one_huge, one_zero, 1e12, INFINITY, false},
    {"rare-huge-times-zero", rarely_huge, rarely_zero, 1e12, INFINITY, false},
    {"decay", decay, decay, 0, INFINITY, false},
    {"triangular", triangular, normal, 0, 4e-7, false},
    {"hilbert", hilbert, hilbert, 0, 1e-6, false},
    {"permutation", permutation, normal, 0, INFINITY, true},
    {"diagonal", normal, diagonal, 0, INFINITY, true},
    {"small-integers", small_integer, small_integer, 0, INFINITY, true},
    {"integers-near-2049", near_2049, near_2049, 0, INFINITY, true},
    {"long-integers", long_integer, sign, 23, INFINITY, true},
    {"near-overflow", huge, scaled, -20, INFINITY, false},
    {"overflow", huge, above_one, 0, INFINITY, false},
    {"subnormal", subnormal, scaled, 100, INFINITY, false},
    {"underflow", scaled, scaled, -70, INFINITY, false},
    {"tiny", scaled, normal, -105, INFINITY, false},
    {"inf-nan", special, special, 0, INFINITY, false},
    {0},
};

gpunn_status verify_family_create(gpunn_context *context, const verify_family *family,
                                  verify_gemm_spec spec, verify_job **job)
{
    spec.normwise = family->normwise;
    spec.exact = family->exact;
    gpunn_status status = verify_gemm_create(context, &spec, job);
    uint64_t state = 1;
    for (int side = 0; side < 2 && status == GPUNN_OK; side++) {
        const gpunn_tensor *tensor = &(*job)->operand[VERIFY_GEMM_A + side].host;
        verify_entry at = {
            .length = tensor->shape[1 - side], .state = &state, .parameter = family->parameter};
        for (at.line = 0; at.line < tensor->shape[side]; at.line++)
            for (at.k = 0; at.k < at.length; at.k++)
                verify_set(tensor,
                           at.line * tensor->strides[side] + at.k * tensor->strides[1 - side],
                           (side ? family->b : family->a)(at));
    }
    return status;
}
