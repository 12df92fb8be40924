/* The corners of the methods for thin layers, patch embeddings and large filters. */
#include "tests/conv_cases.h"

#include "conv/thin/search.h"
#include "verify/families.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const conv_case slid_cases[] = {
    {"stem", 3, 3, 40, 1, {61, 70}, {7, 7}, {2, 2}, .pad = {3, 3}},
    {"odd image", 2, 1, 1, 1, {83, 131}, {15, 12}, .pad = {7, 3}, .extra = {0, 5}},
    {"large depthwise", 3, 20, 20, 20, {24, 24}, {13, 13}, .pad = {6, 6}},
    {"causal signal", 2, 1, 1, 1, {6000}, {1025}, .pad = {1024}, .extra = {-1024}},
    {"last layer", 2, 64, 3, 1, {36, 40}, {3, 3}, .pad = {1, 1}},
    {"volume", 1, 2, 5, 1, {12, 17, 24}, {5, 3, 7}, {2, 1, 3}, {1, 2, 1}, .pad = {2, 2, 1}},
    {"dilated multiplier", 2, 3, 6, 3, {40, 48}, {9, 8}, {1, 2}, {2, 3}, .pad = {8, 9}},
    {"filter over the image", 2, 1, 2, 1, {9, 11}, {45, 51}, .pad = {22, 25}},
    {"many tiles", 9, 4, 8, 1, {200, 264}, {3, 3}, .pad = {1, 1}},
    {"filter in sections", 1, 1, 1, 1, {36, 860}, {33, 100}, .dilation = {1, 8}, .pad = {1, 0}},
    {"stride over the filter", 2, 1, 24, 1, {5000}, {3}, {40}, .pad = {1}},
};

static const conv_case patch_cases[] = {
    {"patches", 3, 3, 72, 1, {32, 48}, {16, 16}, {16, 16}, .pad = {0}},
    {"tubes", 2, 2, 20, 1, {4, 8, 12}, {2, 4, 3}, {2, 4, 3}, .pad = {0}},
    {"one patch", 5, 1, 9, 1, {7}, {7}, {7}, .pad = {0}},
    {"overlapping frames", 2, 1, 50, 1, {2003}, {100}, {40}, {2}, .pad = {0}},
};

enum {
    PASSES = 3,
    GUARDED_CASES = 4,
    ORDINARY_FAMILIES = 4, /* normal, uniform, ReLU and lognormal */
    SLID_CASES = GN_COUNT(slid_cases),
    TILING_CASES = GN_COUNT(patch_cases) - 1
};

static const struct setting {
    const char *method;
    gpunn_type type;
    bool channels_last;
} settings[] = {
    {"slide", GPUNN_F32, false},     {"toeplitz", GPUNN_F16, true}, {"toeplitz", GPUNN_F32, false},
    {"toeplitz", GPUNN_BF16, false}, {"slide", GPUNN_F32, true},    {"slide", GPUNN_F64, true},
    {"toeplitz", GPUNN_F32, true},   {"slide", GPUNN_F16, false},
};

/* Old cards and short sums of f32 have no `toeplitz`, and `slide` stands in there. */
static void verify_by(const char *method, const verify_job *job, const char *name)
{
    verify_verdict verdict;
    bool may_refuse = job->operand[VERIFY_CONV_RESULT].host.type == GPUNN_F32 ||
                      test_context(NULL)->device.capability < 80;
    bool stands_in = may_refuse && strcmp(method, "toeplitz") == 0 &&
                     verify_job_run(job, test_context(method), &verdict) == GPUNN_ERROR_UNSUPPORTED;
    test_job(test_context(stands_in ? "slide" : method), job, name);
}

static void verify_and_free(const char *method, verify_job *job, const char *name)
{
    verify_by(method, job, name);
    verify_job_destroy(job);
}

/* Each setting meets each pass in a third of the cases. */
START_TEST(sliding_corners)
{
    const conv_case *shape = &slid_cases[_i / GN_COUNT(settings)];
    const struct setting *setting = &settings[_i % GN_COUNT(settings)];
    int pass = _i % PASSES;
    verify_conv_spec spec = conv_spec(shape, pass, setting->type, setting->channels_last);
    spec.offset = _i % 7 == 0;
    if (pass != VERIFY_CONV_FILTER_GRAD && _i % 5 < 2) {
        conv_add_terms(&spec, _i % 5);
        spec.params.activation = GPUNN_SILU;
    }
    verify_and_free(setting->method, conv_job(&spec), shape->name);
}
END_TEST

/* Toeplitz matrices and rounded-up filters hold zeros, which these values must not meet. */
START_TEST(padded_products_keep_windows)
{
    const conv_case *shape = &slid_cases[_i / 6];
    const struct setting *setting = &settings[_i / PASSES % 2];
    verify_conv_spec spec = conv_spec(shape, _i % PASSES, setting->type, setting->channels_last);
    verify_job *job = conv_job(&spec);
    const gpunn_tensor *source = &job->operand[VERIFY_CONV_FIRST].host;
    verify_set(source, 0, NAN);
    verify_set(source, verify_count(source) - 1, -INFINITY);
    if (spec.pass != VERIFY_CONV_FILTER_GRAD)
        verify_set(source, verify_count(source) / 3, INFINITY);
    verify_and_free(setting->method, job, shape->name);
}
END_TEST

/* On data of one sign, rounding errors and a tensor core's truncation do not cancel. */
START_TEST(long_sums_of_one_sign)
{
    const conv_case shape = {"one sign", 1, 1, 1, 1, {100, 136}, {63, 63}, .pad = {31, 31}};
    const struct setting *setting = &settings[_i / PASSES];
    verify_conv_spec spec = conv_spec(&shape, _i % PASSES, setting->type, false);
    verify_job *job = conv_job(&spec);
    uint64_t seed = 1;
    for (int factor = VERIFY_CONV_FIRST; factor <= VERIFY_CONV_SECOND; factor++)
        for (int64_t at = 0; at < verify_count(&job->operand[factor].host); at++)
            verify_set(&job->operand[factor].host, at, verify_uniform(&seed));
    verify_and_free(setting->method, job, shape.name);
}
END_TEST

/* The first axis is a family's line and the others its k, or for a filter gradient the reverse. */
static void fill(const gpunn_tensor *tensor, bool of_filter, double (*entry)(verify_entry),
                 double parameter)
{
    static uint64_t state = 1;
    int64_t row = verify_count(tensor) / tensor->shape[0];
    for (int64_t at = 0; at < verify_count(tensor); at++) {
        verify_entry along_row = {at / row, at % row, row, &state, parameter};
        verify_entry across_rows = {at % row, at / row, tensor->shape[0], &state, parameter};
        verify_set(tensor, at, entry(of_filter ? across_rows : along_row));
    }
}

/* A filter as long as its signals gives the family's very product, and another slides over it. */
static const conv_case guarded_cases[] = {
    {"product", 40, 1, 15, 1, {160}, {160}, .pad = {0}},
    {"product", 1024, 1, 15, 1, {24}, {24}, .pad = {0}},
    {"sliding", 3, 1, 2, 1, {36, 40}, {13, 13}, .pad = {0}},
    {"sliding", 3, 1, 2, 1, {36, 40}, {13, 13}, .pad = {0}},
};

static verify_job *family_job(const verify_family *family, int layer)
{
    bool of_filter = layer % 2;
    verify_conv_spec spec =
        conv_spec(&guarded_cases[layer], of_filter * VERIFY_CONV_FILTER_GRAD, GPUNN_F32, false);
    spec.normwise = family->normwise;
    spec.exact = family->exact && layer < 2;
    verify_job *job = conv_job(&spec);
    fill(&job->operand[VERIFY_CONV_FIRST].host, of_filter, family->a, family->parameter);
    fill(&job->operand[VERIFY_CONV_SECOND].host, of_filter, family->b, family->parameter);
    return job;
}

START_TEST(split_keeps_the_promise)
{
    const verify_family *family = &verify_families[_i / GUARDED_CASES];
    char label[64];
    snprintf(label, sizeof label, "%s, layer %d", family->name, _i % GUARDED_CASES);
    verify_and_free("toeplitz", family_job(family, _i % GUARDED_CASES), label);
}
END_TEST

/* Had the guard doubted them, they would have the bits of multiply-adds. */
START_TEST(split_takes_ordinary_data)
{
    verify_job *job = family_job(&verify_families[_i / 2], 2 + _i % 2);
    const gpunn_tensor *result = &job->operand[VERIFY_CONV_RESULT].device;
    const size_t size = gpunn_tensor_bytes(result);
    char *bits = malloc(2 * size);
    ck_assert_ptr_nonnull(bits);
    for (int plain = 0; plain < 2; plain++) {
        verify_by(plain ? "slide" : "toeplitz", job, "ordinary");
        assert_ok(
            gpunn_memory_transfer(test_context(NULL), result->data, size, bits + plain * size));
    }
    ck_assert_int_eq(memcmp(bits, bits + size, size) != 0,
                     test_context(NULL)->device.capability >= 80);
    free(bits);
    verify_job_destroy(job);
}
END_TEST

START_TEST(patch_embeddings)
{
    int index = _i / 12;
    int pass = index < TILING_CASES ? _i % PASSES : _i % 2 * VERIFY_CONV_FILTER_GRAD;
    verify_conv_spec spec = conv_spec(&patch_cases[index], pass, conv_types[_i % 4], _i / 3 % 2);
    spec.params.alpha = _i / 6 % 2 ? -0.5 : 1;
    spec.params.beta = _i / 6 % 2 * 2;
    if (pass != VERIFY_CONV_FILTER_GRAD) {
        conv_add_terms(&spec, _i % 5 < 2);
        spec.params.activation = GPUNN_RELU;
        spec.params.residual_last = _i % 5 == 0;
    }
    verify_and_free("patches", conv_job(&spec), patch_cases[index].name);
}
END_TEST

START_TEST(patches_refuse_padding)
{
    verify_conv_spec spec = conv_spec(&slid_cases[0], _i, GPUNN_F32, false);
    verify_job *job = conv_job(&spec);
    verify_verdict verdict;
    assert_fails(verify_job_run(job, test_context("patches"), &verdict), GPUNN_ERROR_UNSUPPORTED,
                 "no padding");
    verify_job_destroy(job);
}
END_TEST

static gn_slide_tensor dense_tensor(const conv_case *shape, int64_t channels)
{
    return (gn_slide_tensor){
        .length = {(int)shape->batch, (int)shape->groups, (int)(channels / shape->groups), 1, 1, 1},
        .vector_axis = GN_COLUMN,
        .vector = 1,
    };
}

/* The search must find a kernel that fits the oldest card and the newest, and the same one twice.
 */
START_TEST(every_card_gets_a_design)
{
    const conv_case *shape = &slid_cases[_i / 4];
    bool is_new = _i % 2;
    gn_slide_task task = {
        .source = dense_tensor(shape, shape->inputs),
        .target = dense_tensor(shape, shape->outputs),
        .size = is_new ? 2 : 8,
        .of_filter = _i / 2 % 2,
        .tensor_cores = is_new,
        .multiprocessors = is_new ? 132 : 5,
        .shared_memory = (is_new ? 227 : 48) << 10,
        .copies_overlap = is_new,
    };
    verify_conv_spec spec = conv_spec(shape, VERIFY_CONV_FORWARD, GPUNN_F32, false);
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        int own = axis + spec.input.rank - 2 - GN_CONV_AXES;
        task.axis[axis] = (gn_slide_axis){.up = 1, .down = 1, .dilation = 1, .taps = 1};
        if (own < 0)
            continue;
        task.axis[axis].down = (int)spec.params.stride[own];
        task.axis[axis].dilation = (int)spec.params.dilation[own];
        task.axis[axis].taps = (int)shape->filter[own];
        task.source.length[GN_DEPTH + axis] = (int)shape->size[own];
        task.target.length[GN_DEPTH + axis] = (int)spec.output.shape[2 + own];
    }
    int knobs[2][GN_KNOBS];
    gn_design design;
    ck_assert(gn_design_search(&task, 0, knobs[0]) && gn_design_search(&task, 0, knobs[1]));
    ck_assert_mem_eq(knobs[0], knobs[1], sizeof knobs[0]);
    ck_assert(gn_design_make(&task, knobs[0], &design));
    ck_assert_int_le(gn_design_memory(&task, &design), task.shared_memory);
    ck_assert_int_le(design.work.threads, GN_SLIDE_MOST_THREADS);
    gn_slide_counts counts = gn_design_counts(&task, &design);
    for (int axis = 0; axis < GN_BOX_AXES; axis++)
        ck_assert_int_ge(counts.tiles[axis] * design.target.extent[axis], task.target.length[axis]);
}
END_TEST

void test_register(void)
{
    int families = 0;
    while (verify_families[families].name)
        families++;
    test_add(every_card_gets_a_design, 4 * SLID_CASES);
    test_add_gpu(sliding_corners, SLID_CASES * GN_COUNT(settings));
    test_add_gpu(padded_products_keep_windows, 4 * 6);
    test_add_gpu(long_sums_of_one_sign, 3 * PASSES);
    test_add_gpu(split_keeps_the_promise, families * GUARDED_CASES);
    test_add_gpu(split_takes_ordinary_data, 2 * ORDINARY_FAMILIES);
    test_add_gpu(patch_embeddings, 12 * GN_COUNT(patch_cases));
    test_add_gpu(patches_refuse_padding, PASSES);
}
