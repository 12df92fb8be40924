/* Convolutions with offsets, counts and sizes past 2^31. */
#include "tests/conv_cases.h"

enum {
    FAR_BITS = 31
};

static gpunn_status (*plain_call)(gpunn_context *, const verify_job *, const gpunn_tensor *);
static char *far_memory;

/* On the CPU, only the pages that a test touches are ever backed. */
static void allocate_far_memory(void)
{
    size_t bytes = ((size_t)2 << FAR_BITS) + (1 << 20);
    assert_ok(gpunn_memory_allocate(test_context(NULL), bytes, (void **)&far_memory));
}

/* Makes the call on copies whose two images lie 2^31 elements apart. */
static gpunn_status call_far_apart(gpunn_context *context, const verify_job *job,
                                   const gpunn_tensor *operands)
{
    gpunn_tensor far[VERIFY_MAX_OPERANDS];
    for (int index = 0; index < VERIFY_MAX_OPERANDS; index++) {
        far[index] = operands[index];
        if (far[index].rank < 3 || far[index].shape[0] != 2)
            continue;
        far[index].data = far_memory + (index << 16);
        far[index].strides[0] = (int64_t)1 << FAR_BITS;
        assert_ok(gpunn_copy(test_context(NULL), 1, &operands[index], &far[index]));
    }
    gpunn_status status = plain_call(context, job, far);
    if (far[0].data != operands[0].data)
        assert_ok(gpunn_copy(test_context(NULL), 1, &far[0], &operands[0]));
    return status;
}

START_TEST(offsets_past_32_bits)
{
    const conv_case shape = {"", 2, 6, 8, 2, {9, 10}, {3, 3}, .stride = {2, 1}, .pad = {1, 1}};
    verify_conv_spec spec = conv_spec(&shape, _i, GPUNN_BF16, _i % 2);
    verify_job *job = conv_job(&spec);
    allocate_far_memory();
    plain_call = job->call;
    job->call = call_far_apart;
    test_every_method(verify_conv_operation(spec.pass), job, "far apart");
    assert_ok(gpunn_memory_free(test_context(NULL), far_memory));
    verify_job_destroy(job);
}
END_TEST

static float half_at(const gpunn_tensor *tensor, int64_t offset)
{
    uint16_t bits = 0;
    assert_ok(
        gpunn_memory_transfer(test_context(NULL), (uint16_t *)tensor->data + offset, 2, &bits));
    gpunn_tensor host = gpunn_tensor_vector(&bits, GPUNN_BF16, 1);
    return (float)creal(verify_get(&host, 0));
}

/* Every image is the same, so each in a result of over 2^31 elements must equal the first. */
START_TEST(counts_past_32_bits)
{
    static const char *const methods[] = {"", "portable", "narrow"};
    const conv_case shape = {"", 1, 8, 8, 1, {64, 64}, {3, 3}, .pad = {1, 1}};
    verify_conv_spec spec = conv_spec(&shape, _i % 2, GPUNN_BF16, true);
    verify_job *job = conv_job(&spec);
    allocate_far_memory();
    gpunn_context *context = test_context(methods[_i / 2]);
    test_job(context, job, "one image");

    gpunn_tensor operands[VERIFY_MAX_OPERANDS] = {job->operand[0].device, job->operand[1].device,
                                                  job->operand[2].device};
    int64_t image = verify_count(&operands[0]);
    int64_t images = ((int64_t)1 << FAR_BITS) / image + 8;
    operands[0].data = far_memory;
    operands[0].shape[0] = operands[1].shape[0] = images;
    operands[1].strides[0] = 0;
    assert_ok(gpunn_copy(context, 0, &operands[1], &operands[0]));
    assert_ok(job->call(context, job, operands));
    for (int64_t which = 0; which < images; which += which < images - 4096 ? 4093 : 251)
        for (int64_t at = which % 97; at < image; at += 8191)
            ck_assert_float_eq_tol(half_at(&operands[0], (images - 1 - which) * image + at),
                                   half_at(&job->operand[0].device, at), 0.3F);
    assert_ok(gpunn_memory_free(test_context(NULL), far_memory));
    verify_job_destroy(job);
}
END_TEST

void test_register(void)
{
    if (sizeof(void *) < 8) {
        test_skip("offsets and counts past 32 bits", 14, "they need a 64-bit address space");
        return;
    }
    test_add_devices(offsets_past_32_bits, 4);
    test_add_gpu(counts_past_32_bits, 6);
}
