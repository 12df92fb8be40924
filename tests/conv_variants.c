/* Every variant that `measure` planning could choose for a convolution gives the right result. */
#include "tests/conv_cases.h"
#include "tests/variants.h"

#include <math.h>

static const conv_case cases[] = {
    {"plain", 4, 32, 72, 1, {14, 14}, {3, 3}, .pad = {1, 1}},
    {"uneven", 2, 16, 16, 1, {12, 12}, {3, 3}, .stride = {2, 2}, .extra = {1, 1}},
    {"cropped", 2, 16, 16, 1, {9, 9}, {3, 3}, .pad = {2, 1}, .extra = {-2, -1}},
    {"odd pointwise", 2, 147, 155, 1, {5, 5}, {1, 1}, .pad = {0}},
    {"wide", 3, 96, 64, 1, {20, 70}, {3, 3}, .stride = {2, 1}, .pad = {1, 1}},
    {"depthwise", 4, 32, 32, 32, {12, 12}, {3, 3}, .pad = {1, 1}},
    {"groups of 16", 2, 64, 64, 4, {8, 8}, {3, 3}, .pad = {1, 1}},
    {"groups of 20 and 24", 2, 80, 96, 4, {8, 8}, {3, 3}, .stride = {2, 2}, .pad = {1, 1}},
    {"ragged depthwise", 3, 12, 12, 12, {19, 23}, {5, 5}, .stride = {2, 2}, .pad = {2, 2}},
    {"dilated depthwise volume",
     2,
     6,
     6,
     6,
     {4, 9, 11},
     {3, 3, 3},
     .dilation = {1, 2, 2},
     .pad = {1, 2, 2}},
    {"grouped", 2, 32, 32, 8, {4, 6, 6}, {3, 3, 3}, .stride = {1, 2, 2}, .pad = {1, 1, 1}},
};

enum {
    CASES = sizeof cases / sizeof *cases
};

/* One NaN in the source shows an engine that spreads it, or whose ReLU drops it. */
static void verify_variants(const verify_conv_spec *spec, const char *name)
{
    verify_job *job = conv_job(spec);
    verify_set(&job->operand[VERIFY_CONV_FIRST].host, 40, NAN);
    test_every_variant(test_context(NULL), job, NULL, name);
    verify_job_destroy(job);
}

START_TEST(every_variant)
{
    const conv_case *shape = &cases[_i / 12];
    verify_conv_spec spec = conv_spec(shape, _i % 3, conv_types[_i / 6 % 2], _i / 3 % 2);
    verify_variants(&spec, shape->name);
}
END_TEST

START_TEST(every_fused_variant)
{
    verify_conv_spec spec =
        conv_spec(&cases[0], VERIFY_CONV_FORWARD, conv_types[_i % 2], _i / 2 % 2);
    spec.params.activation = (gpunn_activation)(_i / 4 % 4);
    conv_add_terms(&spec, _i / 16);
    verify_variants(&spec, "with an epilogue");
}
END_TEST

void test_register(void)
{
    test_add(every_variant, 3);
    test_add_gpu(every_variant, 12 * CASES);
    test_add_gpu(every_fused_variant, 24);
}
