/* Copies and transforms whose offsets and counts pass 2^31 elements. */
#include "tests/harness.h"

#include <math.h>
#include <sys/mman.h>

enum {
    LENGTH = 1024,
    BINS = LENGTH / 2 + 1,
    TONE = 5
};

static const int64_t rows = ((int64_t)1 << 31) / LENGTH + 3;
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
    size_t bytes = (size_t)(tensor->shape[1] * size);
    assert_ok(gpunn_memory_transfer(
        test_context(NULL), (char *)tensor->data + row * tensor->strides[0] * size, bytes, got));
    for (size_t index = 0; index < bytes / sizeof *got; index++)
        if (!(fabsf(got[index] - wanted[index]) <= slack))
            ck_abort_msg("row %lld has %g for %g at %zu", (long long)row, got[index], wanted[index],
                         index);
}

/* Fills every `step`-th row of the memory with a tone, and transforms those in place and back. */
static void round_trip(void *memory, int64_t step)
{
    gpunn_context *context = test_context(NULL);
    float tone[LENGTH];
    float peak[2 * BINS] = {[2 * TONE] = LENGTH / 2.0F};
    for (int index = 0; index < LENGTH; index++)
        tone[index] = (float)cos(2 * M_PI * TONE * index / LENGTH);
    gpunn_tensor source = gpunn_tensor_vector(allocate(sizeof tone), GPUNN_F32, LENGTH);
    assert_ok(gpunn_memory_transfer(context, tone, sizeof tone, source.data));

    int64_t count = (rows - 1) / step + 1;
    gpunn_tensor signal = {memory, GPUNN_F32, 2, {count, LENGTH}, {step * 2 * BINS, 1}};
    gpunn_tensor spectrum = {memory, GPUNN_COMPLEX_F32, 2, {count, BINS}, {step * BINS, 1}};
    assert_ok(gpunn_copy(context, 1, &source, &signal));
    assert_ok(gpunn_rfft(context, NULL, &signal, &spectrum));
    for (int64_t row = count - 1; row >= 0; row -= 1 + count / 200)
        expect_row(&spectrum, row, peak, 1e-3);
    assert_ok(gpunn_irfft(context, NULL, &spectrum, &signal));
    for (int64_t row = count - 1; row >= 0; row -= 1 + count / 200)
        expect_row(&signal, row, tone, 1e-5);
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
    round_trip(memory, (rows - 1) / 2);
    munmap(memory, (size_t)room);
}
END_TEST

START_TEST(many_rows)
{
    void *memory = allocate((size_t)room);
    round_trip(memory, _i ? (rows - 1) / 2 : 1);
    assert_ok(gpunn_memory_free(test_context(NULL), memory));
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
    gpunn_tensor source = gpunn_tensor_vector(memory + 2 * rows * LENGTH, GPUNN_U8, LENGTH);
    gpunn_tensor by_rows = gpunn_tensor_matrix(memory + rows * LENGTH, GPUNN_U8, rows, LENGTH);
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

static bool gpu_lacks_room(void)
{
    gpunn_context *context = NULL;
    void *memory = NULL;
    if (gpunn_context_create("cuda", NULL, &context) != GPUNN_OK)
        return false;
    bool lacks = room > SIZE_MAX / 2 ||
                 gpunn_memory_allocate(context, (size_t)(room + room / 8), &memory) != GPUNN_OK;
    gpunn_memory_free(context, memory);
    gpunn_context_destroy(context);
    return lacks;
}

void test_register(void)
{
    void *memory = map_sparsely();
    if (memory == MAP_FAILED) {
        test_skip("far_apart_rows", 1, "there is no 9 GB of address space");
    } else {
        munmap(memory, (size_t)room);
        test_add(far_apart_rows, 1);
    }
    if (gpu_lacks_room()) {
        test_skip("many_rows and a_transposition_of_many_bytes", 3, "the GPU has no 10 GB free");
    } else {
        test_add_gpu(many_rows, 2);
        test_add_gpu(a_transposition_of_many_bytes, 1);
    }
}
