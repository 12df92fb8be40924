/* gpunn_copy, and the element-wise operation behind it. */
#include "layers/map.h"
#include "tests/harness.h"
#include "tests/scramble.h"
#include "verify/tally.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPERANDS = GN_MAP_RESIDUAL + 1
};

/* A type of 0 is an absent operand. */
typedef struct recipe {
    gpunn_type type[OPERANDS];
    double alpha[2], beta[2];
    gpunn_activation activation;
    bool conjugates, in_place;
} recipe;

typedef struct map_job {
    verify_job job;
    recipe r;
} map_job;

static gpunn_status call_map(gpunn_context *context, const verify_job *job,
                             const gpunn_tensor *operands)
{
    const recipe *r = &((const map_job *)job)->r;
    gn_request request = {
        .operation = &gn_map_operation,
        .option = {[GN_MAP_ACTIVATION] = r->activation, [GN_MAP_CONJUGATE] = r->conjugates},
        .alpha = {r->alpha[0], r->alpha[1]},
        .beta = {r->beta[0], r->beta[1]},
    };
    for (int index = 0; index < OPERANDS; index++)
        request.operand[index] = r->type[index] ? &operands[index] : NULL;
    if (r->in_place)
        request.operand[GN_MAP_INPUT] = &operands[GN_OUTPUT];
    return gn_call(context, &request);
}

static double complex term_at(const map_job *own, int operand, const int64_t *index)
{
    bool is_input = operand == GN_MAP_INPUT;
    const verify_buffer *buffer = &own->job.operand[is_input && own->r.in_place ? 0 : operand];
    double complex beta = CMPLX(own->r.beta[0], own->r.beta[1]);
    if (!buffer->context || (operand == GN_OUTPUT && beta == 0))
        return 0;
    double complex value = verify_get(&buffer->host, verify_offset(&buffer->host, index));
    if (is_input)
        return CMPLX(own->r.alpha[0], own->r.alpha[1]) * (own->r.conjugates ? conj(value) : value);
    return operand == GN_OUTPUT ? beta * value : value;
}

/* An output must be the rounding of something within the arithmetic's error of the exact sum. */
static void judge_map(const verify_job *job, const gpunn_tensor *result, const char *method,
                      verify_verdict *verdict)
{
    const map_job *own = (const map_job *)job;
    double epsilon = FLT_EPSILON;
    for (int index = 0; index < OPERANDS; index++)
        if (own->r.type[index] == GPUNN_F64 || own->r.type[index] == GPUNN_COMPLEX_F64)
            epsilon = DBL_EPSILON;
    double complex room[2] = {0};
    gpunn_tensor bounds = gpunn_tensor_vector(room, result->type, 2);

    for (int64_t position = 0; position < verify_count(result) && verdict->passed; position++) {
        int64_t index[GPUNN_MAX_RANK];
        verify_unravel(result, position, index);
        double complex sum = 0;
        double slack = 0;
        for (int operand = 0; operand < OPERANDS; operand++) {
            double complex term = term_at(own, operand, index);
            sum += term;
            slack += 4 * epsilon * cabs(term);
        }
        sum = CMPLX(verify_activate(creal(sum), own->r.activation, 0), cimag(sum));
        verify_set(&bounds, 0, sum - CMPLX(slack, slack));
        verify_set(&bounds, 1, sum + CMPLX(slack, slack));
        double complex got = verify_get(result, verify_offset(result, index));
        double complex above = got - verify_get(&bounds, 0);
        double complex below = verify_get(&bounds, 1) - got;
        verdict->passed =
            creal(above) >= 0 && cimag(above) >= 0 && creal(below) >= 0 && cimag(below) >= 0;
        if (!verdict->passed)
            snprintf(verdict->reason, sizeof verdict->reason,
                     "%s gave %.9g%+.9gi for %.9g%+.9gi at element %lld", method, creal(got),
                     cimag(got), creal(sum), cimag(sum), (long long)position);
    }
}

static void check_map(const recipe *r, const gpunn_tensor *layouts, uint64_t *seed, bool misaligns)
{
    map_job *own = calloc(1, sizeof *own);
    ck_assert_ptr_nonnull(own);
    *own = (map_job){{.call = call_map, .judge = judge_map}, *r};
    for (int index = 0; index < OPERANDS; index++) {
        verify_buffer *buffer = &own->job.operand[index];
        if (r->type[index] == 0)
            continue;
        assert_ok(verify_buffer_create(test_context(NULL), &layouts[index],
                                       misaligns ? draw(seed, 2) : 0, buffer));
        if (index != GN_OUTPUT || r->in_place || r->beta[0] != 0)
            verify_buffer_randomize(buffer, verify_random(seed));
    }
    /* Without a kernel, a scattered output takes one transfer for each element. */
    if (verify_count(&layouts[GN_OUTPUT]) < 1000)
        ck_assert_int_ge(test_every_method("copy", &own->job, "map"), 1);
    else
        test_job(test_context(NULL), &own->job, "map");
    verify_job_destroy(&own->job);
}

static const recipe recipes[] = {
    {.type = {GPUNN_F32, GPUNN_F32}, .alpha = {1}},
    {.type = {GPUNN_U8, GPUNN_U8}, .alpha = {1}},
    {.type = {GPUNN_F16, GPUNN_F16}, .alpha = {1}},
    {.type = {GPUNN_COMPLEX_F64, GPUNN_COMPLEX_F64}, .alpha = {1}},
    {.type = {GPUNN_F16, GPUNN_F32}, .alpha = {-0.3}},
    {.type = {GPUNN_I8, GPUNN_BF16}, .alpha = {70}},
    {.type = {GPUNN_I32, GPUNN_F32, GPUNN_I32}, .alpha = {2e9}},
    {.type = {GPUNN_F64, GPUNN_I16}, .alpha = {1.0 / 3}},
    {.type = {GPUNN_COMPLEX_F32, GPUNN_F16}, .alpha = {2}},
    {.type = {GPUNN_F32}, .alpha = {1}},
    {.type = {GPUNN_COMPLEX_F32}, .alpha = {0.25}, .in_place = true},
    {.type = {GPUNN_F32, 0, GPUNN_F32}, .beta = {1}, .activation = GPUNN_RELU},
    {.type = {GPUNN_BF16, GPUNN_F32, GPUNN_BF16, GPUNN_BF16},
     .alpha = {1.5},
     .beta = {-0.5},
     .activation = GPUNN_GELU},
    {.type = {GPUNN_F64, GPUNN_F64, 0, GPUNN_F64}, .alpha = {1}, .activation = GPUNN_SILU},
    {.type = {GPUNN_COMPLEX_F32, GPUNN_COMPLEX_F32, GPUNN_COMPLEX_F32},
     .alpha = {1, -2},
     .beta = {0.5, 3},
     .conjugates = true},
};

START_TEST(any_layout)
{
    static const struct {
        int rank;
        int64_t shape[GPUNN_MAX_RANK];
    } shapes[] = {{0, {0}},
                  {1, {1}},
                  {1, {5003}},
                  {2, {7, 16}},
                  {2, {65, 131}},
                  {3, {2, 3, 1500}},
                  {3, {3, 64, 48}},
                  {4, {2, 5, 3, 3}},
                  {4, {2, 37, 9, 8}},
                  {3, {4, 0, 3}},
                  {8, {2, 3, 2, 1, 2, 3, 2, 5}}};
    const recipe *r = &recipes[_i];
    uint64_t seed = (uint64_t)_i;
    for (size_t trial = 0; trial < 6 * GN_COUNT(shapes); trial++) {
        size_t shape = trial % GN_COUNT(shapes);
        gpunn_tensor layouts[OPERANDS];
        for (int index = 0; index < OPERANDS; index++) {
            layouts[index] =
                gpunn_tensor_dense(NULL, r->type[index], shapes[shape].rank, shapes[shape].shape);
            if (trial >= GN_COUNT(shapes))
                layouts[index] = scramble(layouts[index], index != GN_OUTPUT, &seed);
        }
        check_map(r, layouts, &seed, trial >= 3 * GN_COUNT(shapes));
    }
}
END_TEST

/* gpunn_copy of a host vector, through device memory. */
static void convert(double scale, gpunn_tensor from, gpunn_tensor to)
{
    gpunn_context *context = test_context(NULL);
    gpunn_tensor source = from;
    gpunn_tensor destination = to;
    assert_ok(gpunn_memory_allocate(context, gpunn_tensor_bytes(&from), &source.data));
    assert_ok(gpunn_memory_allocate(context, gpunn_tensor_bytes(&to), &destination.data));
    assert_ok(gpunn_memory_transfer(context, from.data, gpunn_tensor_bytes(&from), source.data));
    assert_ok(gpunn_copy(context, scale, &source, &destination));
    assert_ok(gpunn_memory_transfer(context, destination.data, gpunn_tensor_bytes(&to), to.data));
    assert_ok(gpunn_memory_free(context, source.data));
    assert_ok(gpunn_memory_free(context, destination.data));
}

#define VECTOR(array, type) gpunn_tensor_vector(array, type, GN_COUNT(array))

START_TEST(integers_round_to_even_and_saturate)
{
    const float values[] = {0.5F, 1.5F, 2.5F, -0.5F, -1.5F, 200, -200, 1e9F, -INFINITY, NAN};
    const int8_t i8[] = {0, 2, 2, 0, -2, 127, -128, 127, -128, 0};
    const uint8_t u8[] = {0, 2, 2, 0, 0, 200, 0, 255, 0, 0};
    const int16_t i16[] = {0, 2, 2, 0, -2, 200, -200, 32767, -32768, 0};
    const uint16_t u16[] = {0, 2, 2, 0, 0, 200, 0, 65535, 0, 0};
    const void *const wanted[] = {i8, u8, i16, u16};
    uint16_t got[GN_COUNT(values)] = {0};
    gpunn_tensor result = VECTOR(got, (gpunn_type)(GPUNN_I8 + _i));
    convert(1, VECTOR(values, GPUNN_F32), result);
    ck_assert_mem_eq(got, wanted[_i], gpunn_tensor_bytes(&result));
}
END_TEST

START_TEST(f64_is_rounded_once)
{
    /* The first two lie just past a tie, which rounding to f32 first would land on. */
    const double values[] = {1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-8 + 0x1p-40, 1e300, -0.0, 0x1p-24};
    const uint16_t f16[] = {0x3c01, 0x3c04, 0x7c00, 0x8000, 0x0001};
    const uint16_t bf16[] = {0x3f80, 0x3f81, 0x7f80, 0x8000, 0x3380};
    uint16_t got[GN_COUNT(values)] = {0};
    convert(1, VECTOR(values, GPUNN_F64), VECTOR(got, GPUNN_F16));
    ck_assert_mem_eq(got, f16, sizeof got);
    convert(1, VECTOR(values, GPUNN_F64), VECTOR(got, GPUNN_BF16));
    ck_assert_mem_eq(got, bf16, sizeof got);
}
END_TEST

START_TEST(a_transposition_keeps_every_bit)
{
    static uint16_t every[1 << 16];
    static uint16_t got[1 << 16];
    for (size_t bits = 0; bits < GN_COUNT(every); bits++)
        every[bits] = (uint16_t)bits;
    convert(1, gpunn_tensor_transpose(gpunn_tensor_matrix(every, GPUNN_F16, 256, 256), 0, 1),
            gpunn_tensor_matrix(got, GPUNN_F16, 256, 256));
    for (size_t at = 0; at < GN_COUNT(got); at++)
        if (got[at] != at % 256 * 256 + at / 256)
            ck_abort_msg("element %zu is %#x", at, got[at]);
}
END_TEST

START_TEST(the_source_broadcasts)
{
    const uint8_t row[] = {0, 51, 255};
    float got[2][3] = {0};
    convert(1 / 255.0, VECTOR(row, GPUNN_U8), gpunn_tensor_matrix(got, GPUNN_F32, 2, 3));
    for (int at = 0; at < 6; at++)
        ck_assert_float_eq_tol(got[at / 3][at % 3], (float)row[at % 3] / 255, 1e-6F);
}
END_TEST

START_TEST(a_real_scale_keeps_infinity_in_its_own_part)
{
    const float value[] = {INFINITY, 1};
    float got[2] = {0};
    convert(2, gpunn_tensor_vector(value, GPUNN_COMPLEX_F32, 1),
            gpunn_tensor_vector(got, GPUNN_COMPLEX_F32, 1));
    ck_assert(got[0] == INFINITY && got[1] == 2);
}
END_TEST

START_TEST(a_dense_copy_needs_no_kernel)
{
    const double values[] = {1, 2, 3};
    double got[3] = {0};
    convert(1, VECTOR(values, GPUNN_F64), VECTOR(got, GPUNN_F64));
    ck_assert_mem_eq(got, values, sizeof got);
    ck_assert_str_eq(gpunn_context_last_method(test_context(NULL)), "memcpy");
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    gpunn_context *context = test_context(NULL);
    float memory[16] = {1, 2, 3, 4};
    const float before[16] = {1, 2, 3, 4};
    gpunn_tensor square = gpunn_tensor_matrix(memory, GPUNN_F32, 2, 2);
    const struct {
        gpunn_tensor source;
        const char *message;
    } cases[] = {
        {gpunn_tensor_vector(memory + 8, GPUNN_F32, 3), "gpunn_copy: the source has shape [3]"},
        {gpunn_tensor_vector(memory + 8, GPUNN_COMPLEX_F32, 2), "cannot hold imaginary parts"},
        {gpunn_tensor_transpose(square, 0, 1), "the source overlaps the destination"},
        {gpunn_tensor_matrix(memory, GPUNN_F16, 2, 2), "the same element size"},
        {gpunn_tensor_matrix(memory + 1, GPUNN_F32, 2, 2), "overlaps"},
        {gpunn_tensor_matrix(NULL, GPUNN_F32, 2, 2), "NULL"},
    };
    for (size_t index = 0; index < GN_COUNT(cases); index++)
        assert_fails(gpunn_copy(context, 2, &cases[index].source, &square), GPUNN_ERROR_INVALID,
                     cases[index].message);
    assert_fails(gpunn_copy(context, 1, NULL, &square), GPUNN_ERROR_INVALID, "the source is NULL");
    assert_fails(gpunn_copy(context, 1, &square, NULL), GPUNN_ERROR_INVALID, "the destination");
    ck_assert_mem_eq(memory, before, sizeof memory);
}
END_TEST

void test_register(void)
{
    test_add_devices(any_layout, GN_COUNT(recipes));
    test_add_devices(integers_round_to_even_and_saturate, 4);
    test_add_devices(f64_is_rounded_once, 1);
    test_add_devices(a_transposition_keeps_every_bit, 1);
    test_add_devices(the_source_broadcasts, 1);
    test_add_devices(a_real_scale_keeps_infinity_in_its_own_part, 1);
    test_add_devices(a_dense_copy_needs_no_kernel, 1);
    test_add(bad_arguments_are_named, 1);
}
