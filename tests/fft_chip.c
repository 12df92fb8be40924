/* The on-chip transform: its designs for several cards, and each kind of design on a GPU. */
#include "tests/fft_cases.h"
#include "tests/variants.h"

#include "fft/chip/chip.h"
#include "fft/methods.h"

#include <stdlib.h>

static const gn_device cards[] = {
    {.capability = 90, .has_clusters = true, .multiprocessors = 132, .shared_memory = 227 << 10},
    {.capability = 86, .multiprocessors = 82, .shared_memory = 99 << 10},
    {.capability = 52, .multiprocessors = 16, .shared_memory = 48 << 10},
};

static gn_chip_task dense_task(int64_t length, bool is_real, bool wide)
{
    int size = wide ? 16 : 8;
    return (gn_chip_task){
        .flow = GN_CHIP_FORWARD,
        .wide = wide,
        .is_real = is_real,
        .axes = 1,
        .length = {length},
        .signal = {size >> is_real, {1}, length, 1, true},
        .spectrum = {size, {1}, is_real ? length / 2 + 1 : length, 1, true},
    };
}

/* Every value that a pass holds has a place of its own within the block's shared memory. */
static void check_places(const fft_shape *shape, int bytes)
{
    int room = bytes / gn_chip_number_size(shape);
    bool *taken = calloc((size_t)room, sizeof *taken);
    int count = fft_held(shape, 0) * fft_held(shape, FFT_LINE);
    for (int digit = 1; digit < shape->digits; digit++)
        count *= fft_held(shape, digit);
    int faults = 0;
    for (int index = 0; index < count; index++) {
        int offset = 0;
        int rest = index;
        for (int digit = 0; digit < shape->digits; rest /= fft_held(shape, digit++))
            offset += rest % fft_held(shape, digit) * shape->stride[digit];
        offset += rest * shape->stride[FFT_LINE];
        if (offset < 0 || offset >= room || taken[offset])
            faults++;
        else
            taken[offset] = true;
    }
    free(taken);
    ck_assert_int_eq(faults, 0);
}

START_TEST(a_design_fits_its_card)
{
    const gn_device *card = &cards[_i];
    uint64_t seed = (uint64_t)_i;
    for (int trial = 0; trial < 60; trial++) {
        int64_t length = 1 + (int64_t)(verify_uniform(&seed) * (trial % 3 ? 1400 : 70));
        gn_chip_task task = dense_task(length, trial % 2, trial % 5 == 0);
        fft_shape shape;
        assert_ok(gn_chip_design(card, &task, 0, &shape));
        int bytes = gn_chip_lay_out(card, &task, &shape);
        ck_assert_int_eq(fft_length(&shape, 0) << shape.packed, length);
        ck_assert_int_le(bytes, card->shared_memory);
        ck_assert_int_eq(shape.threads % FFT_WARP, 0);
        if (shape.digits > 1)
            check_places(&shape, bytes);
    }
    gn_chip_task vast = dense_task((int64_t)1 << 40, false, false);
    assert_fails(gn_chip_design(card, &vast, 0, &(fft_shape){}), GPUNN_ERROR_UNSUPPORTED,
                 "does not fit");
}
END_TEST

static const struct {
    const gn_method *method;
    int64_t shape[4];
    int axis_count;
} designs[] = {
    {&gn_fft_on_chip, {1, 1, 70, 60}, 1},     /* short lines, staged */
    {&gn_fft_on_chip, {1, 1, 11, 6 * 73}, 1}, /* Rader */
    {&gn_fft_on_chip, {1, 1, 5, 2 * 359}, 1}, /* Bluestein, since 358 = 2 * 179 */
    {&gn_fft_on_chip, {1, 1, 2, 67 * 71}, 1}, /* two large primes */
    {&gn_fft_on_chip, {1, 1, 2, 63000}, 1},   /* a cluster */
    {&gn_fft_on_chip, {3, 6, 10, 12}, 3},      {&gn_fft_by_axes, {1, 2, 67, 40}, 2},
    {&gn_fft_two_pass, {1, 1, 3, 64 * 48}, 1}, {&gn_fft_two_pass, {1, 1, 2, 45 * 67}, 1},
};

/* Each design meets every kind, and each kind both precisions. */
START_TEST(every_variant)
{
    int design = _i / 4;
    verify_fft_spec spec =
        verify_fft_dense(KIND, (design + _i) % 3 ? GPUNN_F32 : GPUNN_F64, 4, designs[design].shape,
                         designs[design].axis_count, NULL);
    verify_job *job = NULL;
    assert_ok(verify_fft_create(test_context(NULL), &spec, &job));
    test_every_variant(test_context(NULL), job, designs[design].method, describe(&spec).text);
    verify_job_destroy(job);
}
END_TEST

START_TEST(only_a_large_problem_compiles)
{
    int compilations = 0;
    gpunn_context *context = test_counting_context(test_folder(), &compilations);
    context->settings.experimental = true;
    for (int64_t length = 611; length < 615; length++) {
        verify_fft_spec spec = rows(VERIFY_FFT, GPUNN_F32, 16, length);
        check_on(context, &spec);
    }
    ck_assert_int_eq(compilations, 0);
    for (int64_t batch = 2000; batch < 2003; batch++) {
        verify_fft_spec spec = rows(VERIFY_FFT, GPUNN_F32, batch, 613);
        check_on(context, &spec);
        ck_assert_str_eq(gpunn_context_last_method(context), "on-chip");
    }
    ck_assert_int_eq(compilations, 1);
    gpunn_context_destroy(context);
}
END_TEST

void test_register(void)
{
    test_add(a_design_fits_its_card, COUNT(cards));
    test_add_gpu(only_a_large_problem_compiles, 1);
    test_add_gpu(every_variant, 4 * COUNT(designs));
}
