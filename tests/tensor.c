/* Tensor constructors, overlap against brute force, and the 16-bit conversions. */
#include "tests/harness.h"

#include "core/half.h"
#include "core/tensor.h"

static void expect_four(const int64_t *values, const char *expected)
{
    gn_shape_text printed = gn_shape_print(values, 4);
    ck_assert_str_eq(printed.text, expected);
}

START_TEST(constructors_fill_in_strides)
{
    static float data[120];
    const int64_t shape[] = {2, 3, 4, 5};
    gpunn_tensor first = gpunn_tensor_dense(data, GPUNN_F32, 4, shape);
    gpunn_tensor last = gpunn_tensor_channels_last(data, GPUNN_F32, 4, shape);
    expect_four(first.strides, "[60, 20, 5, 1]");
    expect_four(last.strides, "[60, 1, 15, 3]");
    ck_assert_uint_eq(gpunn_tensor_bytes(&last), sizeof data);

    gpunn_tensor part = gpunn_tensor_transpose(gpunn_tensor_slice(first, 2, 3, 2, -2), 0, -1);
    ck_assert_ptr_eq(part.data, data + 15);
    expect_four(part.shape, "[5, 3, 2, 2]");
    expect_four(part.strides, "[1, 20, -10, 60]");
    ck_assert_int_eq(gpunn_tensor_slice(first, 2, 3, 2, 1).rank, -1);
    ck_assert_int_eq(gpunn_tensor_slice(first, 2, 0, 3, INT64_MAX).rank, -1);
    ck_assert_int_eq(gpunn_tensor_transpose(first, 0, 4).rank, -1);
    ck_assert_int_eq(gpunn_tensor_dense(data, GPUNN_F32, 0, NULL).rank, 0);
}
END_TEST

enum {
    ARENA = 2048
};

static unsigned char arena[ARENA];

static gpunn_tensor random_tensor(uint64_t *state)
{
    gpunn_tensor tensor = {.data = arena + ARENA / 2 + verify_random(state) % 16 * 2,
                           .type = verify_random(state) % 2 ? GPUNN_F16 : GPUNN_F32,
                           .rank = (int)(verify_random(state) % 4)};
    for (int axis = 0; axis < tensor.rank; axis++) {
        tensor.shape[axis] = (int64_t)(verify_random(state) % 5);
        tensor.strides[axis] = (int64_t)(verify_random(state) % 33) - 16;
    }
    return tensor;
}

/* Sets `bit` in each byte of the tensor, and gives the bits that were there already. */
static unsigned mark(const gpunn_tensor *tensor, unsigned bit)
{
    int64_t size = (int64_t)gpunn_type_size(tensor->type);
    unsigned found = 0;
    for (int64_t i = 0; i < verify_count(tensor) * size; i++) {
        int64_t index[GPUNN_MAX_RANK];
        verify_unravel(tensor, i / size, index);
        unsigned char *byte =
            (unsigned char *)tensor->data + verify_offset(tensor, index) * size + i % size;
        found |= *byte;
        *byte |= bit;
    }
    return found;
}

START_TEST(overlap_is_exact)
{
    uint64_t state = 0;
    int wrong = 0;
    for (int trial = 0; trial < 50000; trial++) {
        gpunn_tensor first = random_tensor(&state);
        gpunn_tensor second = random_tensor(&state);
        memset(arena, 0, sizeof arena);
        wrong += gn_tensor_overlaps_itself(&first) != (mark(&first, 1) != 0);
        wrong += gn_tensors_overlap(&first, &second) != (mark(&second, 2) & 1);
    }
    ck_assert_int_eq(wrong, 0);

    gpunn_tensor whole =
        gpunn_tensor_channels_last(arena, GPUNN_F32, 4, (int64_t[]){4096, 64, 512, 512});
    gpunn_tensor low = gpunn_tensor_slice(whole, 1, 0, 32, 1);
    gpunn_tensor high = gpunn_tensor_slice(whole, 1, 32, 32, 1);
    ck_assert(!gn_tensors_overlap(&low, &high));
}
END_TEST

/* Each value survives a round trip, and each midpoint goes to its even neighbour. */
START_TEST(halves_round_to_nearest_even)
{
    float (*widen)(uint16_t) = _i ? gn_bf16_to_f32 : gn_f16_to_f32;
    uint16_t (*narrow)(float) = _i ? gn_f32_to_bf16 : gn_f32_to_f16;
    uint16_t infinity = narrow(INFINITY);
    int wrong = 0;
    for (uint16_t bits = 0; bits + 1 < infinity; bits++) {
        double middle = ((double)widen(bits) + widen(bits + 1)) / 2;
        wrong += narrow(-widen(bits)) != (bits | 0x8000);
        wrong += narrow((float)middle) != bits + bits % 2;
        wrong += narrow(gn_f64_to_f32_odd(middle * (1 + 1e-12))) != bits + 1;
        wrong += narrow(gn_f64_to_f32_odd(middle * (1 - 1e-12))) != bits;
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert_float_eq(widen(_i ? 0x3fc0 : 0x3e00), 1.5F);
    ck_assert_float_infinite(widen(narrow(_i ? 3.4e38F : 65520)));
    ck_assert_float_nan(widen(narrow(NAN)));
}
END_TEST

void test_register(void)
{
    test_add(constructors_fill_in_strides, 1);
    test_add(overlap_is_exact, 1);
    test_add(halves_round_to_nearest_even, 2);
}
