/* Copies and transforms whose offsets and counts pass 2^31 elements. */
#include "tests/harness.h"

#include <math.h>
#include <sys/mman.h>

enum {
    LENGTH = 1024,
    BINS = LENGTH / 2 + 1,
    TONE = 5,
    PLANES = 1296,
    ROWS_PER_PLANE = 1620
};

static const int64_t rows = (int64_t)PLANES * ROWS_PER_PLANE; /* just over 2^31 / LENGTH */
static const uint64_t room = (uint64_t)rows * BINS * 2 * sizeof(float);

static void *allocate(size_t bytes)
{
    void *memory = NULL;
    assert_ok(gpunn_memory_allocate(test_context(NULL), bytes, &memory));
    return memory;
}

static void expect_row(const gpunn_tensor *tensor, int64_t row, const float *wanted, double slack)
{
    float got[2 * BINS];
    int64_t size = (int64_t)gpunn_type_size(tensor->type);
    size_t bytes = (size_t)(tensor->shape[2] * size);
    assert_ok(gpunn_memory_transfer(
        test_context(NULL), (char *)tensor->data + row * tensor->strides[1] * size, bytes, got));
    for (size_t index = 0; index < bytes / sizeof *got; index++)
        if (!(fabsf(got[index] - wanted[index]) <= slack))
            ck_abort_msg("row %lld has %g for %g at %zu", (long long)row, got[index], wanted[index],
                         index);
}

/* Fills every `step`-th row of the memory with a tone, and transforms those in place and back: each
 * by itself, or all as one volume, whose spectrum is 0 outside its first row. */
static void round_trip(gpunn_context *context, void *memory, int64_t step, bool as_volume)
{
    float tone[LENGTH];
    const float peak[2 * BINS] = {[2 * TONE] = 0.5F};
    const float silence[2 * BINS] = {0};
    for (int index = 0; index < LENGTH; index++)
        tone[index] = (float)cos(2 * M_PI * TONE * index / LENGTH);
    gpunn_tensor source = gpunn_tensor_vector(allocate(sizeof tone), GPUNN_F32, LENGTH);
    assert_ok(gpunn_memory_transfer(context, tone, sizeof tone, source.data));

    int64_t count = (rows - 1) / step + 1;
    int64_t planes = as_volume ? PLANES : 1;
    int64_t plane = count / planes * step * BINS;
    gpunn_tensor signal = {
        memory, GPUNN_F32, 3, {planes, count / planes, LENGTH}, {2 * plane, 2 * step * BINS, 1}};
    gpunn_tensor spectrum = {
        memory, GPUNN_COMPLEX_F32, 3, {planes, count / planes, BINS}, {plane, step * BINS, 1}};
    gpunn_fft_params params = GPUNN_FFT_INIT;
    params.axis_count = as_volume ? 3 : 1;
    params.norm = GPUNN_NORM_FORWARD;

    assert_ok(gpunn_copy(context, 1, &source, &signal));
    assert_ok(gpunn_rfft(context, &params, &signal, &spectrum));
    expect_row(&spectrum, 0, peak, 3e-6);
    for (int64_t row = count - 1; row > 0; row -= 1 + count / 200)
        expect_row(&spectrum, row, as_volume ? silence : peak, 3e-6);
    assert_ok(gpunn_irfft(context, &params, &spectrum, &signal));
    for (int64_t row = count - 1; row >= 0; row -= 1 + count / 200)
        expect_row(&signal, row, tone, 2e-5);
    assert_ok(gpunn_memory_free(context, source.data));
}

/* Only the few pages that are touched take memory. */
static void *map_sparsely(void)
{
    return room > SIZE_MAX ? MAP_FAILED
                           : mmap(NULL, (size_t)room, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

START_TEST(far_apart_rows)
{
    void *memory = map_sparsely();
    ck_assert_ptr_ne(memory, MAP_FAILED);
    round_trip(test_context(NULL), memory, rows - 1, false);
    munmap(memory, (size_t)room);
}
END_TEST

START_TEST(many_rows)
{
    void *memory = allocate((size_t)room);
    round_trip(test_context(NULL), memory, _i ? rows - 1 : 1, false);
    assert_ok(gpunn_memory_free(test_context(NULL), memory));
}
END_TEST

START_TEST(one_volume)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.workspace_limit = (size_t)(4 * room);
    gpunn_context *context = NULL;
    assert_ok(gpunn_context_create(test_device(), &options, &context));
    void *memory = allocate((size_t)room);
    round_trip(context, memory, 1, true);
    assert_ok(gpunn_memory_free(context, memory));
    gpunn_context_destroy(context);
}
END_TEST

START_TEST(a_transposition_of_many_bytes)
{
    gpunn_context *context = test_context(NULL);
    uint8_t ramp[LENGTH];
    uint8_t got[LENGTH];
    for (int index = 0; index < LENGTH; index++)
        ramp[index] = (uint8_t)(index % 251);
    uint8_t *memory = allocate((size_t)room);
    size_t bytes = (size_t)(rows * LENGTH);
    gpunn_tensor source = gpunn_tensor_vector(memory + 2 * bytes, GPUNN_U8, LENGTH);
    gpunn_tensor by_rows = gpunn_tensor_matrix(memory + bytes, GPUNN_U8, rows, LENGTH);
    gpunn_tensor by_columns = {memory, GPUNN_U8, 2, {rows, LENGTH}, {1, rows}};
    assert_ok(gpunn_memory_transfer(context, ramp, sizeof ramp, source.data));
    assert_ok(gpunn_copy(context, 1, &source, &by_columns));
    assert_ok(gpunn_copy(context, 1, &by_columns, &by_rows));
    for (int64_t row = rows - 1; row >= 0; row -= rows / 200) {
        assert_ok(
            gpunn_memory_transfer(context, (uint8_t *)by_rows.data + row * LENGTH, LENGTH, got));
        ck_assert_mem_eq(got, ramp, LENGTH);
    }
    assert_ok(gpunn_memory_free(context, memory));
}
END_TEST

void test_register(void)
{
    void *memory = map_sparsely();
    if (memory == MAP_FAILED) {
        test_skip("far_apart_rows", 1, "there is no 9 GB of address space");
    } else {
        munmap(memory, (size_t)room);
        test_add(far_apart_rows, 1);
    }
    if (test_gpu_lacks(room + room / 8)) {
        test_skip("many_rows and a_transposition_of_many_bytes", 3, "the GPU has no 10 GB free");
    } else {
        test_add_gpu(many_rows, 2);
        test_add_gpu(a_transposition_of_many_bytes, 1);
    }
    if (test_gpu_lacks(5 * room))
        test_skip("one_volume", 1, "the GPU has no 43 GB free");
    else
        test_add_gpu(one_volume, 1);
}
