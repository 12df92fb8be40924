/* Threads with their own contexts, processes that share one cache, caches in a bad state, and a
 * long run. */
#include "core/error.h"
#include "tests/harness.h"
#include "tests/stress/samples.h"

#include <glob.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WORKERS = 16,
    ENTRIES = 3, /* that each process stores */
    MESSAGE_SIZE = 2048
};

typedef struct worker {
    pthread_t thread;
    int first, count;
    gpunn_options options;
    char failure[MESSAGE_SIZE];
} worker;

/* Check's assertions are not for threads, so it leaves a message. */
static void *work(void *argument)
{
    worker *own = argument;
    gpunn_context *context = NULL;
    if (gpunn_context_create(test_device(), &own->options, &context) != GPUNN_OK)
        snprintf(own->failure, MESSAGE_SIZE, "%s", gpunn_last_error());
    for (int i = 0; i < own->count && !own->failure[0]; i++) {
        char line[BENCH_TEXT_SIZE];
        verify_verdict verdict;
        verify_job *job = sample_job(context, own->first + i, line);
        if (!job || verify_job_run(job, context, &verdict) != GPUNN_OK)
            snprintf(own->failure, MESSAGE_SIZE, "%s: %.1000s", line, gpunn_last_error());
        else if (!verdict.passed)
            snprintf(own->failure, MESSAGE_SIZE, "%s: %s", line, verdict.reason);
        verify_job_destroy(job);
    }
    gpunn_context_destroy(context);
    return NULL;
}

START_TEST(threads_have_their_own_contexts)
{
    static worker workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = (worker){.first = 3 * i, .count = sample_kinds, .options = GPUNN_OPTIONS_INIT};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < WORKERS; i++)
        ck_assert_str_eq(workers[i].failure, "");
}
END_TEST

/* Plans a product with this many rows, and says whether the tuning file gave its method. */
static bool is_recalled(const char *folder, gpunn_planning planning, int64_t rows)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.cache_dir = folder;
    options.planning = planning;
    gpunn_context *context = NULL;
    gpunn_tensor a = gpunn_tensor_matrix(NULL, GPUNN_F32, rows, 4);
    gpunn_tensor b = gpunn_tensor_matrix(NULL, GPUNN_F32, 4, 4);
    assert_ok(gpunn_context_create("cpu", &options, &context));
    assert_ok(gpunn_context_set_mode(context, GPUNN_MODE_PLAN_AHEAD));
    assert_ok(gpunn_gemm(context, NULL, &a, &b, &a));
    bool recalled = strstr(gpunn_context_last_choice(context), "from the tuning file");
    gpunn_context_destroy(context);
    return recalled;
}

/* Every other process dies of SIGXFSZ, with the lock held, as it writes the file. */
START_TEST(processes_lose_no_entry)
{
    const char *folder = test_folder();
    pid_t children[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        children[i] = fork();
        ck_assert_int_ge(children[i], 0);
        if (children[i] > 0)
            continue;
        if (i % 2) {
            signal(SIGXFSZ, SIG_DFL);
            setrlimit(RLIMIT_CORE, &(struct rlimit){});
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){});
        }
        for (int entry = 0; entry < ENTRIES; entry++)
            is_recalled(folder, GPUNN_PLAN_MEASURE, 1 + i * ENTRIES + entry);
        _exit(0);
    }
    for (int i = 0; i < WORKERS; i++) {
        int status = 0;
        waitpid(children[i], &status, 0);
        ck_assert(i % 2 ? WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ : status == 0);
    }
    for (int i = 0; i < WORKERS * ENTRIES; i++)
        ck_assert_int_eq(is_recalled(folder, GPUNN_PLAN_ESTIMATE, 1 + i), i / ENTRIES % 2 == 0);
}
END_TEST

static void flip_a_byte(const char *path)
{
    struct stat info;
    FILE *file = fopen(path, "r+e");
    ck_assert(file && fstat(fileno(file), &info) == 0);
    fseek(file, info.st_size / 2, SEEK_SET);
    fputc(0xff, file);
    fclose(file);
}

static void cut_short(const char *path)
{
    ck_assert_int_eq(truncate(path, 37), 0);
}

static void open_to_others(const char *path)
{
    ck_assert_int_eq(chmod(path, 0666), 0);
}

static void make_a_folder(const char *path)
{
    ck_assert(unlink(path) == 0 && mkdir(path, 0500) == 0);
}

static void make_a_pipe(const char *path)
{
    ck_assert(unlink(path) == 0 && mkfifo(path, 0600) == 0);
}

static void make_a_full_device(const char *path)
{
    ck_assert(unlink(path) == 0 && symlink("/dev/full", path) == 0);
}

static void (*const spoilers[])(const char *) = {flip_a_byte,   cut_short,   open_to_others,
                                                 make_a_folder, make_a_pipe, make_a_full_device};

START_TEST(a_spoilt_cache_costs_only_time)
{
    worker own = {.count = 3, .options = GPUNN_OPTIONS_INIT};
    own.options.cache_dir = test_folder();
    own.options.planning = GPUNN_PLAN_MEASURE;
    own.options.log_level = GPUNN_LOG_OFF;
    work(&own);
    char pattern[MESSAGE_SIZE];
    snprintf(pattern, sizeof pattern, "%s/*", own.options.cache_dir);
    glob_t files;
    ck_assert_int_eq(glob(pattern, 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        spoilers[_i](files.gl_pathv[i]);
    globfree(&files);
    work(&own);
    ck_assert_str_eq(own.failure, "");
}
END_TEST

static size_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Four times as many shapes as a context keeps plans for. */
START_TEST(changing_shapes_keep_memory_flat)
{
    enum {
        SIDE = 64,
        SHAPES = SIDE * SIDE
    };
    gpunn_context *context = NULL;
    float *memory = NULL;
    assert_ok(gpunn_context_create(test_device(), NULL, &context));
    assert_ok(gpunn_memory_allocate(context, 2 * sizeof(float[SHAPES]), (void **)&memory));
    const char *wanted = getenv("GPUNN_TEST_CALLS");
    long calls = wanted ? strtol(wanted, NULL, 10) : 3 * SHAPES;
    size_t settled = 0;
    for (long i = 0; i < calls; i++) {
        gpunn_tensor a = gpunn_tensor_matrix(memory, GPUNN_F32, 1 + i % SIDE, 1 + i / SIDE % SIDE);
        gpunn_tensor b = gpunn_tensor_matrix(memory, GPUNN_F32, a.shape[1], 4);
        gpunn_tensor c = gpunn_tensor_matrix(memory + SHAPES, GPUNN_F32, a.shape[0], 4);
        if (gpunn_gemm(context, NULL, &a, &b, &c) != GPUNN_OK)
            ck_abort_msg("%s", gpunn_last_error());
        if (i == SHAPES - 1)
            settled = heap_in_use();
    }
    ck_assert_uint_le(heap_in_use(), settled + (64 << 10));
    assert_ok(gpunn_memory_free(context, memory));
    gpunn_context_destroy(context);
}
END_TEST

void test_register(void)
{
    test_add(processes_lose_no_entry, 1);
    test_add_devices(threads_have_their_own_contexts, 1);
    test_add_devices(changing_shapes_keep_memory_flat, 1);
    test_add_devices(a_spoilt_cache_costs_only_time, GN_COUNT(spoilers));
}
