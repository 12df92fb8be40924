/* The corners of the GPU methods for depthwise layers and narrow groups. */
#include "tests/conv_cases.h"
#include "tests/scramble.h"
#include "tests/variants.h"

#include "conv/depthwise/methods.h"

#include <math.h>
#include <stdio.h>

#define COUNT(array) ((int)GN_COUNT(array))

static const conv_case layers[] = {
    {"3x3", 3, 40, 40, 40, {17, 16}, {3, 3}, .pad = {1, 1}},
    {"odd 3x3", 2, 37, 37, 37, {7, 7}, {3, 3}, .pad = {1, 1}},
    {"large planes", 1, 2, 2, 2, {150, 147}, {3, 3}, .pad = {1, 1}},
    {"strided 5x5", 2, 12, 12, 12, {19, 24}, {5, 5}, {2, 2}, .pad = {2, 2}},
    {"7x7", 2, 8, 8, 8, {14, 14}, {7, 7}, .pad = {3, 3}},
    {"dilated", 2, 8, 8, 8, {21, 20}, {3, 3}, .dilation = {2, 6}, .pad = {2, 6}},
    {"causal", 3, 16, 16, 16, {2500}, {4}, .pad = {3}, .extra = {-3}},
    {"31 taps", 2, 6, 6, 6, {100}, {31}, .pad = {15}},
    {"multiplier", 2, 5, 15, 5, {11, 12}, {3, 3}, {2, 1}, .pad = {1, 1}},
    {"volume", 2, 6, 6, 6, {5, 9, 10}, {3, 3, 3}, {2, 1, 2}, .pad = {1, 1, 1}},
    {"5x5x5", 1, 4, 4, 4, {6, 7, 8}, {5, 5, 5}, .pad = {2, 2, 2}},
    {"many images", 48, 32, 32, 32, {40, 36}, {3, 3}, .pad = {1, 1}},
    {"over time", 2, 4, 4, 4, {6, 20, 20}, {5, 1, 1}, .pad = {2, 0, 0}},
};

static const char *const depthwise_methods[] = {"strips", "planes"};

/* A NaN and an Inf, at a corner and inside, must reach only the results whose windows hold them. */
static void verify_by(const char *method, const verify_conv_spec *spec, const char *name)
{
    char label[128];
    snprintf(label, sizeof label, "%s, %s, %s, %s", name, method, verify_conv_operation(spec->pass),
             gpunn_type_name(spec->output.type));
    verify_job *job = conv_job(spec);
    test_job(test_context(method), job, label);
    const gpunn_tensor *source = &job->operand[VERIFY_CONV_FIRST].host;
    int64_t index[GPUNN_MAX_RANK];
    verify_unravel(source, verify_count(source) - 1, index);
    verify_set(source, verify_offset(source, index), NAN);
    verify_unravel(source, verify_count(source) / 3, index);
    verify_set(source, verify_offset(source, index), INFINITY);
    verify_set(source, 0, NAN);
    test_job(test_context(method), job, label);
    verify_job_destroy(job);
}

START_TEST(common_layers)
{
    int index = _i / 6;
    int pass = _i % 3;
    bool last = _i / 3 % 2;
    verify_conv_spec spec = conv_spec(&layers[index], pass, conv_types[(index + _i) % 4], last);
    for (int method = 0; method < (last ? 1 : 2); method++)
        verify_by(depthwise_methods[method], &spec, layers[index].name);
}
END_TEST

static const conv_case grouped_layers[] = {
    {"groups of 4", 3, 48, 48, 12, {14, 14}, {3, 3}, .pad = {1, 1}},
    {"strided groups of 8", 2, 40, 40, 5, {29, 30}, {3, 3}, {2, 2}, .pad = {1, 1}},
    {"16 into 32", 2, 32, 64, 2, {2, 9, 9}, {3, 3, 3}, .pad = {1, 1, 1}},
    {"4 into 16", 2, 20, 80, 5, {4, 12, 12}, {1, 1, 1}, .pad = {0}},
    {"groups of 24", 5, 72, 72, 3, {7, 7}, {3, 3}, .pad = {1, 1}},
    {"strided volume", 1, 32, 32, 2, {6, 11, 12}, {3, 3, 3}, {2, 2, 2}, .pad = {1, 1, 1}},
};

START_TEST(common_grouped_layers)
{
    const conv_case *shape = &grouped_layers[_i / 12];
    gpunn_type type = _i / 6 % 2 ? conv_types[1 + _i / 12 % 2 * 2] : GPUNN_F32;
    verify_conv_spec spec = conv_spec(shape, _i % 3, type, _i / 3 % 2);
    verify_by("groups", &spec, shape->name);
}
END_TEST

static conv_case random_layer(uint64_t *seed, int pass)
{
    conv_case shape = {"", 1 + draw(seed, 4), .groups = (1 + draw(seed, 9)) << draw(seed, 4)};
    shape.inputs = shape.groups * (draw(seed, 4) ? 1 : 1 + draw(seed, 2));
    shape.outputs = shape.groups * (draw(seed, 4) ? 1 : 1 + draw(seed, 2));
    for (int axis = 0, axes = 1 + draw(seed, 3); axis < axes; axis++) {
        shape.filter[axis] = 1 + draw(seed, 5);
        shape.stride[axis] = draw(seed, 2) ? 1 + draw(seed, 4) : 1;
        bool may_dilate = pass != VERIFY_CONV_DATA_GRAD || shape.stride[axis] == 1;
        shape.dilation[axis] = may_dilate && draw(seed, 4) == 0 ? 2 + draw(seed, 2) : 1;
        shape.pad[axis] = draw(seed, 2) ? draw(seed, 7) : shape.filter[axis] / 2;
        shape.extra[axis] = draw(seed, 3) ? 0 : draw(seed, 4) - shape.pad[axis];
        int64_t least = shape.dilation[axis] * (shape.filter[axis] - 1) + 1 - 2 * shape.pad[axis] -
                        shape.extra[axis];
        static const int longest[] = {3000, 70, 16};
        shape.size[axis] = (least > 1 ? least : 1) + draw(seed, longest[axes - 1]);
        shape.size[axis] += draw(seed, 2) ? -shape.size[axis] & 7 : 0;
    }
    return shape;
}

static void draw_epilogue(verify_conv_spec *spec, uint64_t *seed)
{
    spec->offset = draw(seed, 2) ? draw(seed, 8) : 0;
    spec->params.alpha = draw(seed, 2) ? 1 : -0.75;
    spec->params.beta = draw(seed, 3) ? 0 : 1.5;
    if (spec->pass != VERIFY_CONV_FILTER_GRAD && draw(seed, 2)) {
        conv_add_terms(spec, draw(seed, 2));
        spec->params.activation = (gpunn_activation)draw(seed, GPUNN_MISH + 1);
        spec->params.residual_last = (int)draw(seed, 2);
    }
}

/* Gives some of the output, the input and the filter, from the `first` on, unusual strides. */
static void scramble_some(verify_conv_spec *spec, int first, uint64_t *seed)
{
    gpunn_tensor *by_pass[] = {&spec->output, &spec->input, &spec->filter};
    for (int index = first; index < COUNT(by_pass); index++)
        if (draw(seed, 5) == 0)
            *by_pass[index] = scramble(*by_pass[index], index != (int)spec->pass, seed);
}

START_TEST(any_geometry_alignment_and_epilogue)
{
    uint64_t seed = (uint64_t)_i;
    int pass = _i % 3;
    bool in_planes = _i / 3 % 2;
    conv_case shape = random_layer(&seed, pass);
    verify_conv_spec spec =
        conv_spec(&shape, pass, conv_types[draw(&seed, 4)], !in_planes && draw(&seed, 4));
    draw_epilogue(&spec, &seed);
    scramble_some(&spec, in_planes ? 2 : 0, &seed);
    verify_by(depthwise_methods[in_planes], &spec, "random");
}
END_TEST

START_TEST(any_grouped_layer)
{
    uint64_t seed = (uint64_t)_i + 1000;
    int pass = _i % 3;
    conv_case shape = random_layer(&seed, VERIFY_CONV_FORWARD);
    shape.groups = 1 + draw(&seed, 9);
    shape.inputs = shape.groups * (draw(&seed, 2) ? 2 + draw(&seed, 18) : 4 << draw(&seed, 3));
    shape.outputs = shape.groups * (draw(&seed, 2) ? 1 + draw(&seed, 19) : 4 << draw(&seed, 3));
    for (int axis = 0; shape.filter[2] > 0 && axis < 3; axis++)
        shape.filter[axis] = shape.filter[axis] > 2 ? 3 - axis / 2 : shape.filter[axis];
    verify_conv_spec spec = conv_spec(&shape, pass, conv_types[draw(&seed, 4)], draw(&seed, 2));
    draw_epilogue(&spec, &seed);
    scramble_some(&spec, 0, &seed);
    verify_by("groups", &spec, "random");
}
END_TEST

/* All but the first variant of the depthwise methods are fitted to the image's edges. */
START_TEST(every_variant)
{
    static const gn_method *const methods[] = {&gn_conv_planes, &gn_conv_strips};
    uint64_t seed = (uint64_t)_i + 2000;
    bool last = _i / 3 % 2;
    conv_case shape = _i < 6 ? layers[3] : random_layer(&seed, _i % 3);
    verify_conv_spec spec = conv_spec(&shape, _i % 3, conv_types[draw(&seed, 4)], last);
    verify_job *job = conv_job(&spec);
    const gpunn_tensor *source = &job->operand[VERIFY_CONV_FIRST].host;
    verify_set(source, verify_count(source) - 1, NAN);
    test_every_variant(test_context(methods[last]->name), job, methods[last], "variants");
    verify_job_destroy(job);
}
END_TEST

START_TEST(many_lengths_share_few_kernels)
{
    int count = 0;
    gpunn_context *context = test_counting_context(test_folder(), &count);
    assert_ok(gpunn_context_set_mode(context, GPUNN_MODE_PLAN_AHEAD));
    for (int64_t length = 1000; length < 4000; length += 31) {
        conv_case shape = {"", 8, 1024, 1024, 1024, {length}, {4}, .pad = {3}, .extra = {-3}};
        verify_conv_spec spec = conv_spec(&shape, VERIFY_CONV_FORWARD, GPUNN_F32, _i);
        assert_ok(gpunn_conv(context, &spec.params, &spec.input, &spec.filter, &spec.output));
    }
    gpunn_context_destroy(context);
    ck_assert_int_le(count, 12);
}
END_TEST

void test_register(void)
{
    test_add_gpu(common_layers, 6 * COUNT(layers));
    test_add_gpu(any_geometry_alignment_and_epilogue, 120);
    test_add_gpu(common_grouped_layers, 12 * COUNT(grouped_layers));
    test_add_gpu(any_grouped_layer, 90);
    test_add_gpu(every_variant, 18);
    test_add_gpu(many_lengths_share_few_kernels, 2);
}
