/* Every layer against its reference: random small problems, and shapes that reach each way in which
 * a GPU spreads the work. */
#include "tests/harness.h"
#include "tests/layers_cases.h"

#include "core/context.h"
#include "core/plan_cache.h"
#include "core/planner.h"
#include "layers/sweep/design.h"

#include <string.h>

enum {
    CPU_PROBLEMS = 120, /* of each layer */
    GPU_PROBLEMS = 12
};

/* Puts each other variant that `measure` could choose in the place of the latest plan. */
static void verify_variants(gpunn_context *context, const verify_job *job, const char *label)
{
    gn_cached_plan *entry = (gn_cached_plan *)context->latest;
    gn_plan *first = entry->plan;
    bool pushed = false;
    assert_ok(gn_device_enter(&context->device, &pushed));
    for (int variant = 1; variant < first->variants; variant++) {
        char text[256];
        assert_ok(gn_plan_create(context, &entry->problem, first->method, variant, &entry->plan));
        assert_ok(gn_workspace_reserve(&context->device, entry->plan->workspace));
        snprintf(text, sizeof text, "%s, variant %d (%s)", label, variant, entry->plan->detail);
        test_job(context, job, text);
        gn_plan_destroy(context, entry->plan);
        entry->plan = first;
    }
    gn_device_leave(pushed);
}

static void verify(const verify_layer_spec *spec, const char *methods, int number)
{
    char label[64];
    snprintf(label, sizeof label, "layer %d%s, problem %d", spec->layer,
             spec->backward ? "'s gradient" : "", number);
    verify_job *job = NULL;
    assert_ok(verify_layer_create(test_context(NULL), spec, &job));
    test_job(test_context(methods), job, label);
    verify_variants(test_context(methods), job, label);
    verify_job_destroy(job);
}

static verify_layer_spec numbered_problem(int layer, int number)
{
    return random_layer(layer, number % 2, false, 1000 * (uint64_t)layer + (uint64_t)number);
}

START_TEST(random_problems_on_the_cpu)
{
    for (int number = 0; number < CPU_PROBLEMS; number++) {
        verify_layer_spec spec = numbered_problem(_i, number);
        verify(&spec, NULL, number);
    }
}
END_TEST

START_TEST(random_problem)
{
    verify_layer_spec spec = numbered_problem(_i / GPU_PROBLEMS, _i % GPU_PROBLEMS);
    verify(&spec, NULL, _i % GPU_PROBLEMS);
    verify(&spec, "via-host", _i % GPU_PROBLEMS);
}
END_TEST

/* `plan` is a part of what a GPU must say of its choice for the forward pass. */
static const struct {
    verify_layer layer;
    gpunn_type type;
    bool channels_last;
    int64_t shape[3];
    const char *plan;
} shapes[] = {
    {VERIFY_ACTIVATE, GPUNN_F16, false, {1, 1, 70001}, "ragged rows"},
    {VERIFY_ADD, GPUNN_F32, false, {9, 20, 49}, "columns"},
    {VERIFY_ADD, GPUNN_BF16, false, {3, 5, 1001}, "ragged rows"},
    {VERIFY_SUM, GPUNN_F32, false, {1, 2, 100003}, "staged"},
    {VERIFY_SUM, GPUNN_F16, true, {40, 24, 300}, "staged"},
    {VERIFY_SOFTMAX, GPUNN_F16, false, {7, 5003, 1}, "ragged rows"},
    {VERIFY_SOFTMAX, GPUNN_F32, false, {2, 50257, 1}, "ragged rows"},
    {VERIFY_SOFTMAX, GPUNN_F32, false, {1, 300001, 1}, "staged"},
    {VERIFY_SOFTMAX, GPUNN_BF16, false, {3, 21, 400}, "columns"},
    {VERIFY_SOFTMAX, GPUNN_F64, false, {1, 3000, 10}, "staged"},
    {VERIFY_BATCH_NORM, GPUNN_F32, false, {12, 3, 3136}, "rows"},
    {VERIFY_BATCH_NORM, GPUNN_F32, false, {3, 1, 100000}, "staged"},
    {VERIFY_BATCH_NORM, GPUNN_F32, false, {33, 12, 49}, "staged"},
    {VERIFY_BATCH_NORM, GPUNN_F32, true, {16, 20, 400}, "staged"},
    {VERIFY_BATCH_NORM, GPUNN_F16, true, {9, 200, 150}, "staged"},
    {VERIFY_BATCH_NORM, GPUNN_F32, false, {100, 72, 1}, "columns"},
    {VERIFY_LAYER_NORM, GPUNN_F32, false, {1100, 200, 1}, "rows"},
    {VERIFY_LAYER_NORM, GPUNN_BF16, false, {150, 4096, 1}, "rows"},
    {VERIFY_LAYER_NORM, GPUNN_F32, false, {9, 1023, 1}, "ragged rows"},
    {VERIFY_LAYER_NORM, GPUNN_F16, false, {140, 8200, 1}, "rows"},
    {VERIFY_LAYER_NORM, GPUNN_F32, false, {5, 20000, 1}, "rows"},
    {VERIFY_GROUP_NORM, GPUNN_F32, false, {3, 12, 1024}, "rows"},
    {VERIFY_GROUP_NORM, GPUNN_BF16, false, {2, 8, 24000}, "rows"},
    {VERIFY_GROUP_NORM, GPUNN_F32, false, {5, 4, 24}, "rows"},
    {VERIFY_GROUP_NORM, GPUNN_F16, true, {3, 40, 900}, "staged"},
    {VERIFY_GROUP_NORM, GPUNN_F32, true, {2, 32, 900}, "rows"},
};

/* In f32 and f64, the inputs have a mean of 10^4 and a spread of 1. */
static verify_layer_spec shaped_problem(int row, bool backward)
{
    verify_layer layer = shapes[row].layer;
    gpunn_type type = shapes[row].type;
    const int64_t *shape = shapes[row].shape;
    verify_layer_spec spec = verify_layer_default(layer, backward);
    gpunn_tensor *t = spec.tensor;
    t[ROLE_INPUT] = t[ROLE_RESULT] =
        (shapes[row].channels_last ? gpunn_tensor_channels_last : gpunn_tensor_dense)(NULL, type, 3,
                                                                                      shape);
    if (backward)
        t[ROLE_OTHER] = t[ROLE_INPUT];
    if (layer == VERIFY_ADD || layer == VERIFY_SUM)
        t[layer == VERIFY_SUM ? ROLE_RESULT : ROLE_OTHER] =
            gpunn_tensor_matrix(NULL, type, shape[1], 1);
    spec.input_mean = type >= GPUNN_F32 ? 1e4 : 0;
    spec.softmax.axis = 1;
    spec.activation.activation = GPUNN_GELU;
    if (layer < VERIFY_BATCH_NORM)
        return spec;

    spec.norm.axes = 2;
    spec.norm.groups = 4;
    spec.norm.activation = row % 2 ? GPUNN_RELU : GPUNN_IDENTITY;
    t[ROLE_MEAN] = t[ROLE_SCALE] = gpunn_tensor_vector(NULL, GPUNN_F32, shape[1]);
    if (layer == VERIFY_LAYER_NORM) {
        t[ROLE_MEAN].shape[0] = shape[0];
        t[ROLE_SCALE] = gpunn_tensor_dense(NULL, type, 2, shape + 1);
    } else if (layer == VERIFY_GROUP_NORM) {
        t[ROLE_MEAN] = gpunn_tensor_matrix(NULL, GPUNN_F32, shape[0], spec.norm.groups);
    }
    t[ROLE_VARIANCE] = t[ROLE_MEAN];
    t[ROLE_BIAS] = t[ROLE_SCALE];
    if (backward || layer == VERIFY_BATCH_NORM)
        t[ROLE_FIRST] = t[ROLE_SECOND] = t[ROLE_SCALE];
    return spec;
}

START_TEST(large_shape)
{
    verify_layer_spec spec = shaped_problem(_i, false);
    verify(&spec, NULL, _i);
    const char *choice = gpunn_context_last_choice(test_context(NULL));
    if (strcmp(test_device(), "cuda") == 0)
        ck_assert_msg(strstr(choice, shapes[_i].plan), "shape %d: %s", _i, choice);
    if (spec.layer >= VERIFY_ACTIVATE) {
        spec = shaped_problem(_i, true);
        verify(&spec, NULL, _i);
    }
}
END_TEST

/* These go one axis at a time. */
START_TEST(wide_window)
{
    bool resamples = _i >= 4;
    verify_layer_spec spec =
        verify_layer_default(resamples ? VERIFY_UPSAMPLE : VERIFY_POOL, _i >= 2);
    auto layout = _i % 2 ? gpunn_tensor_channels_last : gpunn_tensor_dense;
    gpunn_tensor input = layout(NULL, GPUNN_F32, 5, (int64_t[]){2, 4, 3, 9, 8});
    gpunn_tensor output =
        resamples ? layout(NULL, GPUNN_F32, 5, (int64_t[]){2, 4, 5, 50, 64}) : input;
    spec.upsample.kind = _i % 2;
    spec.pool = (gpunn_pool_params){sizeof spec.pool, _i % 3, {2, 7, 9}, {1, 1, 1}, {1, 3, 4},
                                    {0, 3, 4},        0,      0,         NULL};
    spec.tensor[ROLE_INPUT] = input;
    spec.tensor[ROLE_RESULT] = spec.backward ? input : output;
    if (spec.backward)
        spec.tensor[ROLE_OTHER] = output;
    verify(&spec, NULL, _i);
}
END_TEST

static void check_grid(const gn_sweep_design *d, const gn_sweep_grid *grid, bool one_round)
{
    int64_t length = gn_sweep_count(&d->layout, true);
    int64_t lines = gn_sweep_count(&d->layout, false);
    int along_width = d->columns ? 1 : d->width;
    ck_assert(grid->along * grid->across <= d->most_threads && (!one_round || grid->rounds == 1) &&
              grid->splits * grid->rounds * grid->along * d->held >= length / along_width &&
              grid->line_blocks * grid->across * (d->width / along_width) >= lines);
    ck_assert(d->columns ||
              (grid->along * grid->across % 32 == 0 && (grid->along <= 32 || grid->across == 1)));
    ck_assert(d->ragged ? grid->along >= 2 * d->width
                        : (d->columns ? lines : length) % d->width == 0);
}

/* What the kernel assumes holds for any shape and card, which needs no GPU to see. */
START_TEST(designs_cover_their_sweeps)
{
    uint64_t seed = (uint64_t)_i;
    for (int number = 0; number < 2000; number++) {
        gpunn_context context = {
            .device = {.multiprocessors = 1 + draw(&seed, 150), .has_clusters = _i % 2}};
        gn_program program = {.context = &context, .plan = &(gn_plan){.variant = _i / 2}};
        int64_t shape[3];
        for (int axis = 0; axis < 3; axis++)
            shape[axis] = (int64_t)(1 + draw(&seed, 1 << draw(&seed, 13))) << draw(&seed, 4);
        gn_view view = {gpunn_tensor_dense(NULL, GPUNN_F16 + draw(&seed, 4), 3, shape),
                        .alignment = 16};
        gn_sweep sweep = {.formula = draw(&seed, 3) ? SWEEP_NORM_GRAD : SWEEP_ADD,
                          .space = view.tensor,
                          .along = (unsigned)draw(&seed, 8)};
        for (int slot = SLOT_OUT; slot <= SLOT_Z; slot++)
            if (slot == SLOT_X || (slot == SLOT_OUT && sweep.formula == SWEEP_ADD) ||
                (slot != SLOT_OUT2 && draw(&seed, 2)))
                sweep.slot[slot] = view;
        gn_sweep_layout layout;
        gn_sweep_design d;
        gn_sweep_lay_out(&sweep, &layout);
        ck_assert(gn_sweep_design_make(&program, &layout, &d) && d.held >= 1 && d.held <= 16);
        bool reduces = sweep_reduces(layout.kind);
        bool at_once = reduces && !d.staged;
        check_grid(&d, &d.grid, at_once ? sweep_applies(layout.kind) : !reduces && !d.columns);
        if (d.staged)
            check_grid(&d, &d.second_grid, !d.columns);
        ck_assert(!at_once ||
                  (d.pieces == 1 && d.grid.splits <= (d.clustered ? SWEEP_MOST_CLUSTER : 1)));
        ck_assert(!d.clustered || (context.device.has_clusters && d.grid.across == 1));
    }
}
END_TEST

void test_register(void)
{
    test_add_devices(large_shape, sizeof shapes / sizeof *shapes);
    test_add_devices(wide_window, 6);
    test_add(random_problems_on_the_cpu, LAYER_KINDS);
    test_add_gpu(random_problem, LAYER_KINDS * GPU_PROBLEMS);
    test_add(designs_cover_their_sweeps, 2 * GN_LAYER_VARIANTS);
}
