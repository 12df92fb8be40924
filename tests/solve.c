/* Runs every method of every solver on every kind of matrix, at sizes that reach each of its paths.
 */
#include "tests/scramble.h"
#include "tests/solve_cases.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    gpunn_type type;
    int batch, m, n, columns;
} sizes[] = {
    {GPUNN_F32, 20000, 3, 3, 1},        {GPUNN_F64, 70, 7, 10, 5},    {GPUNN_F32, 35, 100, 70, 33},
    {GPUNN_COMPLEX_F32, 18, 9, 6, 2},   {GPUNN_F32, 140, 32, 32, 40}, {GPUNN_F64, 17, 150, 161, 3},
    {GPUNN_COMPLEX_F64, 17, 33, 40, 3}, {GPUNN_F32, 34, 1, 1, 2},     {GPUNN_F64, 3000, 20, 16, 1},
    {GPUNN_F32, 140, 49, 50, 2},
};

START_TEST(every_kind_passes_lapacks_ratios)
{
    typeof(*sizes) *size = &sizes[_i / COUNT(calls)];
    bool on_cpu = strcmp(test_device(), "cpu") == 0;
    int batch = on_cpu && size->batch > 34 ? 34 : size->batch;
    verify_solve_spec spec =
        spec_of(&calls[_i % COUNT(calls)], size->type, batch, size->m, size->n, size->columns);
    check(&spec, NULL);
}
END_TEST

/* Splits the batch axis of 18 into 3 x 6. */
static void split_batch(gpunn_tensor *tensor)
{
    int64_t shape[] = {3, 6, tensor->shape[1], tensor->shape[2]};
    *tensor = gpunn_tensor_dense(NULL, tensor->type, tensor->rank + 1, shape);
}

START_TEST(any_layout_works_and_outputs_may_be_absent_or_in_place)
{
    static const gpunn_type types[] = {GPUNN_F32, GPUNN_F64, GPUNN_COMPLEX_F32};
    uint64_t seed = (uint64_t)_i;
    const solver *c = &calls[_i % COUNT(calls)];
    int round = _i / COUNT(calls);
    verify_solve_spec spec = spec_of(c, types[round % 3], 18, 2 + draw(&seed, 7),
                                     2 + draw(&seed, 7), 1 + draw(&seed, 5));
    for (int i = 0; i < VERIFY_SOLVE_OPERANDS; i++) {
        gpunn_tensor *tensor = &spec.operand[i];
        bool optional = i == VERIFY_SOLVE_STATUSES || i >= VERIFY_SOLVE_LEFT;
        if (!tensor->type || (optional && draw(&seed, 3) == 0)) {
            *tensor = (gpunn_tensor){};
            continue;
        }
        split_batch(tensor);
        ck_assert(tensor->rank > 0 && tensor->rank <= 4);
        *tensor = scramble(*tensor, false, &seed);
    }
    spec.offset = draw(&seed, 2);
    spec.in_place = c->task <= VERIFY_SOLVE && round % 2;
    if (spec.in_place)
        spec.operand[VERIFY_SOLVE_RESULT] =
            spec.operand[c->task == VERIFY_SOLVE ? VERIFY_SOLVE_B : VERIFY_SOLVE_A];
    check(&spec, NULL);
}
END_TEST

START_TEST(a_and_b_broadcast)
{
    static const int solving[] = {3, 4, 6, 10, 11};
    verify_solve_spec spec = spec_of(&calls[solving[_i % 5]], GPUNN_F32, 18, 4, _i < 5 ? 3 : 70, 2);
    for (int i = 0; i <= VERIFY_SOLVE_STATUSES; i++)
        split_batch(&spec.operand[i]);
    gpunn_tensor *a = &spec.operand[VERIFY_SOLVE_A];
    *a = gpunn_tensor_dense(NULL, a->type, 3, a->shape + 1);
    spec.operand[VERIFY_SOLVE_B].shape[1] = 1;
    check(&spec, NULL);
}
END_TEST

/* The limit holds only a few matrices, and the last slice is shorter. */
START_TEST(a_small_workspace_slices_the_batch)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.workspace_limit = 4 << 20;
    options.methods = "-registers,-compact";
    gpunn_context *context = NULL;
    assert_ok(gpunn_context_create(test_device(), &options, &context));
    verify_solve_spec spec = spec_of(&calls[_i], GPUNN_F32, 53, 280, 270, 3);
    check(&spec, context);
    ck_assert_ptr_nonnull(strstr(gpunn_context_last_choice(context), "slices"));
    gpunn_context_destroy(context);
}
END_TEST

START_TEST(cusolver_is_not_needed)
{
    const solver *c = &calls[_i % COUNT(calls)];
    int n = _i < COUNT(calls) ? 32 : 300;
    verify_solve_spec spec = spec_of(c, GPUNN_F32, _i < COUNT(calls) ? 140 : 1, n, n, 40);
    setenv("GPUNN_EXPERIMENTAL", "on", 1);
    check(&spec, test_context("-cusolver"));
}
END_TEST

void test_register(void)
{
    test_add_devices(every_kind_passes_lapacks_ratios, COUNT(sizes) * COUNT(calls));
    test_add_devices(any_layout_works_and_outputs_may_be_absent_or_in_place, 4 * COUNT(calls));
    test_add_devices(a_and_b_broadcast, 10);
    test_add_gpu(a_small_workspace_slices_the_batch, ELIMINATIONS);
    test_add_gpu(cusolver_is_not_needed, COUNT(calls) + ELIMINATIONS);
}
