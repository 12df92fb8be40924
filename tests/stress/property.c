/* Every method of every operation, on random shapes in random layouts at random alignments.
 * GPUNN_TEST_CASES sets how many cases. */
#include "core/context.h"
#include "core/plan_cache.h"
#include "tests/harness.h"
#include "tests/scramble.h"
#include "tests/stress/samples.h"

#include <stdlib.h>
#include <string.h>

enum {
    CASES_IN_TEST = 8
};

static gpunn_status (*plain_call)(gpunn_context *, const verify_job *, const gpunn_tensor *);
static verify_buffer moved[VERIFY_MAX_OPERANDS];

static void copy_elements(const gpunn_tensor *from, const gpunn_tensor *to)
{
    int64_t size = (int64_t)gpunn_type_size(from->type);
    for (int64_t position = 0, count = verify_count(from); position < count; position++) {
        int64_t index[GPUNN_MAX_RANK];
        verify_unravel(from, position, index);
        memcpy((char *)to->data + verify_offset(to, index) * size,
               (const char *)from->data + verify_offset(from, index) * size, (size_t)size);
    }
}

/* Brings an output back to the job's layout. All else in the buffer must be as it was. */
static void bring_back(gpunn_context *context, const verify_buffer *buffer,
                       const verify_buffer *original, bool is_output)
{
    unsigned char *got = malloc(buffer->bytes);
    unsigned char *whole = malloc(original->bytes);
    assert_ok(gpunn_memory_transfer(context, buffer->device_base, buffer->bytes, got));
    gpunn_tensor from = buffer->host;
    gpunn_tensor to = original->host;
    from.data = got + ((unsigned char *)from.data - buffer->host_base);
    to.data = whole + ((unsigned char *)to.data - original->host_base);
    if (is_output) {
        memcpy(whole, original->host_base, original->bytes);
        copy_elements(&from, &to);
        assert_ok(gpunn_memory_transfer(context, whole, original->bytes, original->device_base));
        copy_elements(&buffer->host, &from);
    }
    ck_assert_msg(memcmp(got, buffer->host_base, buffer->bytes) == 0,
                  "%s wrote outside its outputs", gpunn_context_last_choice(context));
    free(whole);
    free(got);
}

static gpunn_status call_moved(gpunn_context *context, const verify_job *job,
                               const gpunn_tensor *operands)
{
    gpunn_tensor tensors[VERIFY_MAX_OPERANDS];
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++) {
        tensors[i] = moved[i].context ? moved[i].device : operands[i];
        if (moved[i].context)
            assert_ok(verify_buffer_upload(&moved[i]));
    }
    gpunn_status status = plain_call(context, job, tensors);
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++)
        if (moved[i].context)
            bring_back(context, &moved[i], &job->operand[i],
                       status == GPUNN_OK && (i == 0 || (job->also_writes >> i & 1)));
    return status;
}

/* A third of the cases keep their layouts, which the fastest methods want, and are only moved. */
static void verify_case(int number)
{
    char line[BENCH_TEXT_SIZE];
    gpunn_context *context = test_context(NULL);
    verify_job *job = sample_job(context, number, line);
    ck_assert_msg(job, "%s cannot be built", line);
    gn_append(line, sizeof line, " (case %d)", number);
    uint64_t seed = (uint64_t)number;
    bool scrambles = draw(&seed, 3);
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++) {
        const gpunn_tensor *tensor = &job->operand[i].host;
        if (!job->operand[i].context)
            continue;
        gpunn_tensor layout =
            scrambles && draw(&seed, 3) ? scramble(*tensor, false, &seed) : *tensor;
        assert_ok(
            verify_buffer_create(context, &layout, draw(&seed, 2) * draw(&seed, 8), &moved[i]));
        copy_elements(tensor, &moved[i].host);
    }
    plain_call = job->call;
    job->call = call_moved;
    test_job(context, job, line);
    test_every_method(context->latest->problem.operation->name, job, line);
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++)
        verify_buffer_destroy(&moved[i]);
    verify_job_destroy(job);
}

START_TEST(random_cases)
{
    for (int i = 0; i < CASES_IN_TEST; i++)
        verify_case(_i * CASES_IN_TEST + i);
}
END_TEST

void test_register(void)
{
    const char *wanted = getenv("GPUNN_TEST_CASES");
    test_add_devices(random_cases,
                     (wanted ? (int)strtol(wanted, NULL, 10) : 20 * sample_kinds) / CASES_IN_TEST);
}
