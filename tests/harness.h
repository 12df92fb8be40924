/* The main function of every test program: runs tests on each device and counts those skipped. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "verify/job.h"

#include <check.h>

/* Each program defines this, and adds its tests in it. A test runs `count` times, with _i. */
void test_register(void);

void test_add(const TTest *test, int count);         /* on the CPU device */
void test_add_gpu(const TTest *test, int count);     /* on the GPU; skipped without one */
void test_add_devices(const TTest *test, int count); /* on both */
void test_skip(const char *name, int count, const char *reason);

/* Whether there is a GPU, and it has not this much memory free. */
bool test_gpu_lacks(uint64_t bytes);

/* The running test's device: "cpu" or "cuda". */
const char *test_device(void);

/* A new empty folder, which goes when the program ends. The next call reuses the string. */
const char *test_folder(void);

/* A context of that device with `methods` forced, or none if NULL. The harness owns it. */
gpunn_context *test_context(const char *methods);

/* Verifies the job with the default choice, which must accept it, and then with each method of
 * `operation` that does. Returns how many did. */
int test_every_method(const char *operation, const verify_job *job, const char *label);

/* Verifies the job on this context, which must accept it. */
void test_job(gpunn_context *context, const verify_job *job, const char *label);

/* The same, with each call recorded in a graph and launched from that. */
void test_job_in_graph(gpunn_context *context, verify_job *job, const char *label);

/* A new context, for the caller to destroy, that counts the kernels it compiles. */
gpunn_context *test_counting_context(const char *cache_dir, int *compilations);

#define assert_ok(call) ck_assert_msg((call) == GPUNN_OK, "%s", gpunn_last_error())

/* The call returns `status` with `text` in its message. */
#define assert_fails(call, status, text) test_check_failure(call, status, text, __FILE__, __LINE__)
void test_check_failure(gpunn_status got, gpunn_status wanted, const char *text, const char *file,
                        int line);

#endif
