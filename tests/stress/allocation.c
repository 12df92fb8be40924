/* Each of the library's allocations fails in turn. The call then gives a right result or says that
 * memory ran out; the context goes on working, and nothing leaks. */
#include "core/context.h"
#include "tests/harness.h"
#include "tests/stress/samples.h"
#include "vendor/driver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LIVE = 4096
};

/* Only the thread of the test counts, and only while it is inside the library. */
static thread_local bool watching;
static int countdown;
static size_t most_device_bytes = SIZE_MAX;
static void *live[MOST_LIVE];
static int live_count;

static bool fails(void)
{
    errno = ENOMEM;
    return watching && --countdown == 0;
}

static void *noted(void *memory)
{
    if (watching && memory && live_count < MOST_LIVE)
        live[live_count++] = memory;
    return memory;
}

static void forget(const void *memory)
{
    for (int i = 0; i < live_count; i++)
        if (live[i] == memory)
            live[i] = live[--live_count];
}

/* The linker sends the library's calls here. */
#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

WRAP(void *, malloc, (size_t bytes))
{
    return fails() ? NULL : noted(__real_malloc(bytes));
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    return fails() ? NULL : noted(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, (size_t alignment, size_t bytes))
{
    return fails() ? NULL : noted(__real_aligned_alloc(alignment, bytes));
}

WRAP(void *, realloc, (void *memory, size_t bytes))
{
    if (fails())
        return NULL;
    forget(memory);
    return noted(__real_realloc(memory, bytes));
}

WRAP(int, posix_memalign, (void **memory, size_t alignment, size_t bytes))
{
    int error = fails() || (watching && bytes > most_device_bytes)
                    ? ENOMEM
                    : __real_posix_memalign(memory, alignment, bytes);
    noted(error ? NULL : *memory);
    return error;
}

WRAP(void, free, (void *memory))
{
    forget(memory);
    __real_free(memory);
}

static gn_driver_table real_driver;

static CUresult allocate_on_gpu(CUdeviceptr *address, size_t bytes)
{
    if (fails() || (watching && bytes > most_device_bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = real_driver.cuMemAlloc_v2(address, bytes);
    noted(result == CUDA_SUCCESS ? (void *)(uintptr_t)*address : NULL);
    return result;
}

static CUresult free_on_gpu(CUdeviceptr address)
{
    forget((void *)(uintptr_t)address);
    return real_driver.cuMemFree_v2(address);
}

static gpunn_status (*plain_call)(gpunn_context *, const verify_job *, const gpunn_tensor *);

static gpunn_status call_watched(gpunn_context *context, const verify_job *job,
                                 const gpunn_tensor *operands)
{
    watching = true;
    gpunn_status status = plain_call(context, job, operands);
    watching = false;
    return status;
}

/* Returns whether the allocation of this number was reached. */
static bool survives(const verify_job *job, const char *line, int failing, bool measures)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.planning = measures ? GPUNN_PLAN_MEASURE : GPUNN_PLAN_ESTIMATE;
    options.ignore_tuning = measures;
    options.log_level = GPUNN_LOG_OFF;
    gpunn_context *context = NULL;
    countdown = failing;
    watching = true;
    gpunn_status status = gpunn_context_create(test_device(), &options, &context);
    watching = false;
    verify_verdict verdict = {.passed = true};
    if (status == GPUNN_OK)
        status = verify_job_run(job, context, &verdict);
    bool reached = countdown <= 0;
    countdown = 0;
    most_device_bytes = SIZE_MAX;
    if (status == GPUNN_OK)
        ck_assert_msg(verdict.passed, "%s, allocation %d: %s", line, failing, verdict.reason);
    else
        ck_assert_msg(status == GPUNN_ERROR_OUT_OF_MEMORY && *gpunn_last_error(),
                      "%s, allocation %d: %s: %s", line, failing, gpunn_status_name(status),
                      gpunn_last_error());
    if (context)
        test_job(context, job, line);
    gpunn_context_destroy(context);
    ck_assert_msg(live_count == 0, "%s, allocation %d: %d blocks leak", line, failing, live_count);
    return reached;
}

/* The first run loads what the process keeps for good. The BLAS is loaded too, since a method that
 * needs it may stand in for one whose allocation failed. */
static verify_job *watched_job(int number, char *line, bool measures)
{
    verify_job *job = sample_job(test_context(NULL), number, line);
    ck_assert_ptr_nonnull(job);
    gn_library_load(GN_LIBRARY_BLAS);
    survives(job, line, 0, measures);
    plain_call = job->call;
    job->call = call_watched;
    if (gn_driver.cuMemAlloc_v2 && !real_driver.cuMemAlloc_v2) {
        real_driver = gn_driver;
        gn_driver.cuMemAlloc_v2 = allocate_on_gpu;
        gn_driver.cuMemFree_v2 = free_on_gpu;
    }
    return job;
}

START_TEST(each_allocation_fails)
{
    char line[BENCH_TEXT_SIZE];
    bool measures = _i >= sample_kinds;
    verify_job *job = watched_job(_i, line, measures);
    int failing = 1;
    while (survives(job, line, failing, measures))
        failing++;
    ck_assert_int_gt(failing, 3);
    verify_job_destroy(job);
}
END_TEST

START_TEST(the_device_is_nearly_full)
{
    char line[BENCH_TEXT_SIZE];
    verify_job *job = watched_job(2 * sample_kinds + _i, line, false);
    for (size_t room = 1 << 16; room > 0; room >>= 8) {
        most_device_bytes = room;
        survives(job, line, 0, false);
    }
    verify_job_destroy(job);
}
END_TEST

void test_register(void)
{
    test_add_devices(each_allocation_fails, sample_kinds + 4);
    test_add_devices(the_device_is_nearly_full, sample_kinds);
}
