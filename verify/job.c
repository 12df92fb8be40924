/* Runs a job, and checks what holds for every operation. */
#include "verify/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_BYTES = 8 << 20
};

static void reject(verify_verdict *verdict, const char *reason)
{
    if (verdict->passed)
        snprintf(verdict->reason, sizeof verdict->reason, "%s", reason);
    verdict->passed = false;
}

/* Rejects with `reason` unless the device copy equals `expected`. */
static gpunn_status compare(gpunn_context *context, const verify_buffer *buffer,
                            const unsigned char *expected, const char *reason,
                            verify_verdict *verdict)
{
    unsigned char *chunk = malloc(buffer->bytes < CHUNK_BYTES ? buffer->bytes : CHUNK_BYTES);
    gpunn_status status = chunk ? GPUNN_OK : GPUNN_ERROR_OUT_OF_MEMORY;
    for (size_t done = 0; done < buffer->bytes && status == GPUNN_OK; done += CHUNK_BYTES) {
        size_t bytes = buffer->bytes - done < CHUNK_BYTES ? buffer->bytes - done : CHUNK_BYTES;
        status = gpunn_memory_transfer(context, buffer->device_base + done, bytes, chunk);
        if (status == GPUNN_OK && memcmp(chunk, expected + done, bytes) != 0)
            reject(verdict, reason);
    }
    free(chunk);
    return status;
}

/* Puts the output's elements back as they were, so that whatever still differs lies outside it. */
static bool only_elements_changed(const verify_buffer *output, const gpunn_tensor *result,
                                  const unsigned char *base)
{
    int64_t size = (int64_t)gpunn_type_size(result->type);
    verify_runs runs = verify_runs_of(result);
    int64_t step = runs.stride == 1 ? runs.length : 1;
    for (int64_t run = 0; run < runs.count; run++) {
        int64_t start = verify_run_offset(&runs, run);
        for (int64_t i = 0; i < runs.length; i += step) {
            int64_t at = (start + i * runs.stride) * size;
            memcpy((char *)result->data + at, (char *)output->host.data + at,
                   (size_t)(step * size));
        }
    }
    return memcmp(base, output->host_base, output->bytes) == 0;
}

static bool is_output(const verify_job *job, int index)
{
    return job->operand[index].context && (index == 0 || (job->also_writes >> index & 1));
}

/* Uploads the outputs, and the inputs if `all`, and makes the call. */
static gpunn_status launch(const verify_job *job, gpunn_context *context, bool all)
{
    gpunn_tensor operands[VERIFY_MAX_OPERANDS];
    gpunn_status status = GPUNN_OK;
    for (int i = 0; i < VERIFY_MAX_OPERANDS && status == GPUNN_OK; i++) {
        operands[i] = job->operand[i].device;
        if (is_output(job, i) || (all && job->operand[i].context))
            status = verify_buffer_upload(&job->operand[i]);
    }
    return status == GPUNN_OK ? job->call(context, job, operands) : status;
}

/* Gives `*base`, for the caller to free, a copy of the device's bytes, and `result` its tensor. */
static gpunn_status download(gpunn_context *context, const verify_buffer *output,
                             unsigned char **base, gpunn_tensor *result)
{
    *base = malloc(output->bytes);
    if (!*base)
        return GPUNN_ERROR_OUT_OF_MEMORY;
    result->data = *base + ((unsigned char *)output->host.data - output->host_base);
    return gpunn_memory_transfer(context, output->device_base, output->bytes, *base);
}

static gpunn_status examine(const verify_job *job, gpunn_context *context,
                            const gpunn_tensor *result, unsigned char *const *base,
                            verify_verdict *verdict)
{
    verdict->passed = true;
    job->judge(job, result, gpunn_context_last_method(context), verdict);

    gpunn_status status = job->may_vary ? GPUNN_OK : launch(job, context, false);
    for (int i = 0; i < VERIFY_MAX_OPERANDS && status == GPUNN_OK; i++) {
        const verify_buffer *buffer = &job->operand[i];
        if (base[i] && !job->may_vary)
            status = compare(context, buffer, base[i], "a second call gave other bits", verdict);
        else if (!base[i] && buffer->context)
            status = compare(context, buffer, buffer->host_base, "an input was changed", verdict);
        if (base[i] && !only_elements_changed(buffer, &result[i], base[i]))
            reject(verdict, "memory outside the output was written");
    }
    return status;
}

gpunn_status verify_job_run(const verify_job *job, gpunn_context *context, verify_verdict *verdict)
{
    *verdict = (verify_verdict){0};
    gpunn_tensor result[VERIFY_MAX_OPERANDS];
    unsigned char *base[VERIFY_MAX_OPERANDS] = {0};
    gpunn_status status = launch(job, context, true);
    for (int i = 0; i < VERIFY_MAX_OPERANDS && status == GPUNN_OK; i++) {
        result[i] = job->operand[i].host;
        if (is_output(job, i))
            status = download(context, &job->operand[i], &base[i], &result[i]);
    }
    if (status == GPUNN_OK)
        status = examine(job, context, result, base, verdict);
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++)
        free(base[i]);
    return status;
}

void verify_job_destroy(verify_job *job)
{
    for (int i = 0; job && i < VERIFY_MAX_OPERANDS; i++)
        verify_buffer_destroy(&job->operand[i]);
    free(job);
}
