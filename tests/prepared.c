/* A prepared constant gives the bits that the plain tensor gives, whatever happens to the original.
 */
#include "tests/conv_cases.h"
#include "verify/gemm.h"

#include <stdlib.h>
#include <string.h>

/* The output's buffer after a call in which operand `index` is `tensor`. */
static unsigned char *output_with(gpunn_context *context, const verify_job *job, int index,
                                  const gpunn_tensor *tensor)
{
    gpunn_tensor operands[VERIFY_MAX_OPERANDS];
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++)
        operands[i] = i == index ? *tensor : job->operand[i].device;
    const verify_buffer *output = &job->operand[0];
    unsigned char *bytes = malloc(output->bytes);
    assert_ok(verify_buffer_upload(output));
    assert_ok(job->call(context, job, operands));
    assert_ok(gpunn_memory_transfer(context, output->device_base, output->bytes, bytes));
    return bytes;
}

/* The calls come frozen before a form is kept, then keep it, then use it, and then come frozen. */
static void expect_same_bits(verify_job *job, int index, const gpunn_prepared *prepared)
{
    gpunn_context *context = test_context(NULL);
    verify_buffer *constant = &job->operand[index];
    test_job(context, job, "plain");
    unsigned char *expected = output_with(context, job, index, &constant->device);
    memset(constant->host_base, 0xff, constant->bytes);
    assert_ok(verify_buffer_upload(constant));
    for (int round = 0; round < 4; round++) {
        assert_ok(gpunn_context_set_mode(context, round % 3 ? GPUNN_MODE_RUN : GPUNN_MODE_FROZEN));
        unsigned char *got = output_with(context, job, index, gpunn_prepared_tensor(prepared));
        ck_assert_msg(memcmp(got, expected, job->operand[0].bytes) == 0, "call %d differs", round);
        free(got);
    }
    assert_ok(gpunn_context_set_mode(context, GPUNN_MODE_RUN));
    free(expected);
    verify_job_destroy(job);
}

START_TEST(one_filter_serves_every_size_and_pass)
{
    gpunn_prepared *prepared = NULL;
    for (int use = 0; use < 6; use++) {
        int64_t side = 14 + 9 * (use / 2);
        const conv_case shape = {"",           2, 64, 96, 1, {side, 20}, {3, 3}, {1 + use / 4, 1},
                                 .pad = {1, 1}};
        verify_conv_spec spec = conv_spec(&shape, use % 2, conv_types[_i / 2], _i % 2);
        spec.offset = _i == 1;
        verify_job *job = conv_job(&spec);
        if (!prepared)
            assert_ok(gpunn_prepared_create(test_context(NULL),
                                            &job->operand[VERIFY_CONV_SECOND].host, &prepared));
        expect_same_bits(job, VERIFY_CONV_SECOND, prepared);
    }
    gpunn_prepared_destroy(prepared);
}
END_TEST

START_TEST(either_operand_of_a_product)
{
    int index = _i % 2 ? VERIFY_GEMM_A : VERIFY_GEMM_B;
    int64_t side = strcmp(test_device(), "cpu") == 0 ? 70 : 1500;
    verify_gemm_spec spec =
        verify_gemm_dense(GPUNN_F32, 1, side, side + 36, side - 4, _i / 2, false);
    verify_job *job = NULL;
    assert_ok(verify_gemm_create(test_context(NULL), &spec, &job));
    assert_ok(verify_buffer_upload(&job->operand[index]));
    gpunn_prepared *prepared = NULL;
    assert_ok(gpunn_prepared_create(test_context(NULL), &job->operand[index].device, &prepared));
    expect_same_bits(job, index, prepared);
    gpunn_prepared_destroy(prepared);
}
END_TEST

START_TEST(bad_constants)
{
    gpunn_context *context = test_context(NULL);
    gpunn_prepared *prepared = NULL;
    gpunn_tensor tensor = gpunn_tensor_matrix(NULL, GPUNN_F32, 2, 3);
    assert_fails(gpunn_prepared_create(context, NULL, &prepared), GPUNN_ERROR_INVALID,
                 "the constant is NULL");
    assert_fails(gpunn_prepared_create(context, &tensor, &prepared), GPUNN_ERROR_INVALID,
                 "the data of the constant is NULL");
    assert_fails(gpunn_prepared_create(context, &tensor, NULL), GPUNN_ERROR_INVALID,
                 "the pointer for the new object");
    ck_assert_ptr_null(gpunn_prepared_tensor(prepared));

    tensor.shape[0] = 0;
    assert_ok(gpunn_prepared_create(context, &tensor, &prepared));
    ck_assert_int_eq(gpunn_prepared_tensor(prepared)->shape[1], 3);
    gpunn_prepared_destroy(prepared);
}
END_TEST

void test_register(void)
{
    test_add_devices(one_filter_serves_every_size_and_pass, 4);
    test_add_devices(either_operand_of_a_product, 4);
    test_add_devices(bad_constants, 1);
}
