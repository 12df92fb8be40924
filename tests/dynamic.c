/* Calls by name, from C. The bindings' tests compare every call with a reference. */
#include "tests/harness.h"

#include <gpunn.h>

#include <string.h>

static gpunn_argument tensor(const char *name, gpunn_tensor value)
{
    return (gpunn_argument){name, GPUNN_ARGUMENT_TENSOR, .value.tensor = value};
}

static gpunn_argument integer(const char *name, int64_t value)
{
    return (gpunn_argument){name, GPUNN_ARGUMENT_INTEGERS, 1, .value.integers = {value}};
}

static gpunn_argument result(const char *name)
{
    return (gpunn_argument){.name = name, .kind = GPUNN_ARGUMENT_RESULT};
}

START_TEST(describes_and_runs)
{
    float x[] = {1, 2, -9, 4, 5}, w[] = {1, 10}, y[3];
    gpunn_argument arguments[] = {
        result("output"),
        integer("stride", 2),
        {"padding", GPUNN_ARGUMENT_WORD, .value.word = "SAME"},
        tensor("input", gpunn_tensor_dense(x, GPUNN_F32, 3, (int64_t[]){1, 1, 5})),
        tensor("filter", gpunn_tensor_dense(w, GPUNN_F32, 3, (int64_t[]){1, 1, 2})),
    };
    assert_ok(gpunn_dynamic_describe("conv", arguments, 5));
    ck_assert_uint_eq(gpunn_tensor_bytes(&arguments[0].value.tensor), sizeof y);
    arguments[0].value.tensor.data = y;
    assert_ok(gpunn_dynamic_run(test_context(NULL), "conv", arguments, 5));
    ck_assert(y[0] == 21 && y[1] == 31 && y[2] == 5);
}
END_TEST

START_TEST(refuses_what_it_cannot_read)
{
    const gpunn_tensor image = gpunn_tensor_dense(NULL, GPUNN_F32, 3, (int64_t[]){1, 1, 5});
    const struct {
        gpunn_argument last;
        const char *text;
    } cases[] = {
        {{}, "has no name"},
        {integer("filter", 1), "filter takes a tensor"},
        {integer("activation", 1), "one of the words identity, relu"},
        {integer("residual_last", INT64_C(1) << 40), "out of range"},
        {integer("stride", INT64_MAX), "overflows"},
        {integer("beta", 1), "the output must be given"},
        {{"stride", GPUNN_ARGUMENT_INTEGERS, .count = 9}, "9 values"},
        {{"groups", GPUNN_ARGUMENT_NUMBERS, 1, .value.numbers = {0.5}}, "must be an integer"},
        {tensor("bias", (gpunn_tensor){.type = GPUNN_F32, .rank = 99}), "rank"},
        {result("bias"), "bias is no result"},
        {result("filter"), "'filter' is missing"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gpunn_argument arguments[] = {tensor("output_grad", image), tensor("filter", image),
                                      result("input_grad"), cases[i].last};
        assert_fails(gpunn_dynamic_describe("conv_data_grad", arguments, 4), GPUNN_ERROR_INVALID,
                     cases[i].text);
        ck_assert(strncmp(gpunn_last_error(), "gpunn_conv_data_grad: ", 22) == 0);
    }
    assert_fails(gpunn_dynamic_describe(NULL, NULL, 0), GPUNN_ERROR_INVALID, "no such call");
    assert_fails(gpunn_dynamic_run(NULL, "gemm", NULL, 1), GPUNN_ERROR_INVALID, "1 arguments");
}
END_TEST

void test_register(void)
{
    test_add(describes_and_runs, 1);
    test_add(refuses_what_it_cannot_read, 1);
}
