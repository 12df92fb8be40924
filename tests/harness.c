/* The main function of every test program: runs tests on each device and counts those skipped. */
#include "tests/harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CONTEXTS = 64,
    TIMEOUT_SECONDS = 600
};

static TCase *cpu_tests, *gpu_tests;
static bool have_gpu;
static int skipped;
static const char *device;
static char scratch[256];

static struct {
    const char *device;
    char methods[64];
    gpunn_context *context;
} contexts[MAX_CONTEXTS];

/* GPUNN_TEST_SHARD=3/8 runs every eighth test from the third on, so that processes can share them.
 */
static void add_shard(TCase *tests, const TTest *test, int count)
{
    static long added;
    const char *text = getenv("GPUNN_TEST_SHARD");
    char *rest = NULL;
    long shard = strtol(text ? text : "1/1", &rest, 10);
    long shards = *rest == '/' ? strtol(rest + 1, NULL, 10) : 0;
    for (int i = 0; i < count; i++)
        if (shards < 1 || added++ % shards == shard - 1)
            tcase_add_loop_test(tests, test, i, i + 1);
}

void test_add(const TTest *test, int count)
{
    add_shard(cpu_tests, test, count);
}

void test_add_gpu(const TTest *test, int count)
{
    if (have_gpu)
        add_shard(gpu_tests, test, count);
    else
        test_skip(test->name, count, "no usable GPU");
}

void test_add_devices(const TTest *test, int count)
{
    test_add(test, count);
    test_add_gpu(test, count);
}

void test_skip(const char *name, int count, const char *reason)
{
    printf("skipped %s (%d): %s\n", name, count, reason);
    skipped += count;
}

const char *test_device(void)
{
    return device;
}

const char *test_folder(void)
{
    static char path[sizeof scratch + 16];
    snprintf(path, sizeof path, "%s/XXXXXX", scratch);
    ck_assert_ptr_nonnull(mkdtemp(path));
    return path;
}

gpunn_context *test_context(const char *methods)
{
    methods = methods ? methods : "";
    int slot = 0;
    for (; contexts[slot].context; slot++) {
        if (contexts[slot].device == device && strcmp(contexts[slot].methods, methods) == 0)
            return contexts[slot].context;
        ck_assert_int_lt(slot + 1, MAX_CONTEXTS);
    }
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.methods = methods;
    options.ignore_tuning = 1;
    assert_ok(gpunn_context_create(device, &options, &contexts[slot].context));
    contexts[slot].device = device;
    snprintf(contexts[slot].methods, sizeof contexts[slot].methods, "%s", methods);
    return contexts[slot].context;
}

static bool run_job(gpunn_context *context, const verify_job *job, const char *label,
                    bool may_decline)
{
    verify_verdict verdict;
    gpunn_status status = verify_job_run(job, context, &verdict);
    if (may_decline && (status == GPUNN_ERROR_UNSUPPORTED || status == GPUNN_ERROR_NOT_INSTALLED))
        return false;
    ck_assert_msg(status == GPUNN_OK, "%s: %s", label, gpunn_last_error());
    ck_assert_msg(verdict.passed, "%s by %.300s: %s", label, gpunn_context_last_choice(context),
                  verdict.reason);
    return true;
}

void test_job(gpunn_context *context, const verify_job *job, const char *label)
{
    run_job(context, job, label, false);
}

static gpunn_status (*plain_call)(gpunn_context *, const verify_job *, const gpunn_tensor *);

static gpunn_status call_in_graph(gpunn_context *context, const verify_job *job,
                                  const gpunn_tensor *operands)
{
    gpunn_graph *graph = NULL;
    assert_ok(gpunn_graph_begin(context));
    gpunn_status status = plain_call(context, job, operands);
    assert_ok(gpunn_graph_end(context, &graph));
    assert_ok(gpunn_graph_launch(context, graph));
    assert_ok(gpunn_context_synchronize(context));
    gpunn_graph_destroy(graph);
    return status;
}

void test_job_in_graph(gpunn_context *context, verify_job *job, const char *label)
{
    plain_call = job->call;
    job->call = call_in_graph;
    test_job(context, job, label);
    job->call = plain_call;
}

int test_every_method(const char *operation, const verify_job *job, const char *label)
{
    gpunn_context *context = test_context(NULL);
    test_job(context, job, label);
    const char *chosen = gpunn_context_last_method(context);
    int accepted = 0;
    const char *method = NULL;
    for (int i = 0; (method = gpunn_context_method(context, operation, i)); i++)
        accepted += strcmp(method, chosen) == 0 || run_job(test_context(method), job, label, true);
    return accepted;
}

bool test_gpu_lacks(uint64_t bytes)
{
    gpunn_context *context = NULL;
    void *memory = NULL;
    if (gpunn_context_create("cuda", NULL, &context) != GPUNN_OK)
        return false;
    bool lacks =
        bytes > SIZE_MAX || gpunn_memory_allocate(context, (size_t)bytes, &memory) != GPUNN_OK;
    gpunn_memory_free(context, memory);
    gpunn_context_destroy(context);
    return lacks;
}

static void count_compilations(void *count, gpunn_log_level level, const char *message)
{
    *(int *)count += level == GPUNN_LOG_DEBUG && strstr(message, "compiling") == message;
}

gpunn_context *test_counting_context(const char *cache_dir, int *compilations)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.cache_dir = cache_dir;
    options.log_level = GPUNN_LOG_DEBUG;
    options.log = count_compilations;
    options.log_user = compilations;
    gpunn_context *context = NULL;
    assert_ok(gpunn_context_create(device, &options, &context));
    return context;
}

void test_check_failure(gpunn_status got, gpunn_status wanted, const char *text, const char *file,
                        int line)
{
    ck_assert_msg(got == wanted && strstr(gpunn_last_error(), text),
                  "%s:%d: wanted '%s' with \"%s\", got '%s' with \"%s\"", file, line,
                  gpunn_status_name(wanted), text, gpunn_status_name(got),
                  got == GPUNN_OK ? "" : gpunn_last_error());
}

static void use_cpu(void)
{
    device = "cpu";
}

static void use_gpu(void)
{
    device = "cuda";
}

static TCase *add_case(Suite *suite, const char *name, SFun choose_device)
{
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, choose_device, NULL);
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    suite_add_tcase(suite, tests);
    return tests;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

/* CK_RUN_CASE=cpu leaves the GPU alone. */
static bool find_gpu(void)
{
    gpunn_context *context = NULL;
    const char *only = getenv("CK_RUN_CASE");
    bool found = (!only || strcmp(only, "cpu") != 0) &&
                 gpunn_context_create("cuda", NULL, &context) == GPUNN_OK;
    gpunn_context_destroy(context);
    return found;
}

int main(int argc, char **argv)
{
    const char *slash = argc > 0 ? strrchr(argv[0], '/') : NULL;
    const char *name = slash ? slash + 1 : argv[0];
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/gpunn-test-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(scratch)) {
        perror(scratch);
        return EXIT_FAILURE;
    }
    setenv("GPUNN_CACHE_DIR", scratch, 0);

    Suite *suite = suite_create(name);
    cpu_tests = add_case(suite, "cpu", use_cpu);
    gpu_tests = add_case(suite, "cuda", use_gpu);
    have_gpu = find_gpu();
    test_register();
    SRunner *runner = srunner_create(suite);
    if (have_gpu) /* a forked child cannot use CUDA */
        srunner_set_fork_status(runner, CK_NOFORK);
    fflush(stdout);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    int passed = srunner_ntests_run(runner) - failed;
    srunner_free(runner);

    for (int slot = 0; slot < MAX_CONTEXTS; slot++)
        gpunn_context_destroy(contexts[slot].context);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    printf("%s: %d passed, %d failed, %d skipped\n", name, passed, failed, skipped);
    if (failed)
        return EXIT_FAILURE;
    return passed ? EXIT_SUCCESS : 77; /* Automake's code for a skipped program */
}
