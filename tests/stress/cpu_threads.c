/* The CPU's methods, at sizes that are shared among threads. */
#include "tests/conv_cases.h"

#include "core/crew.h"
#include "core/error.h"
#include "tests/stress/samples.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static void count_visits(const void *argument, int64_t begin, int64_t end)
{
    atomic_int *visits = *(atomic_int *const *)argument;
    for (int64_t i = begin; i < end; i++)
        visits[i]++;
}

START_TEST(a_crew_does_each_item_once)
{
    static const int threads[] = {1, 2, 7, 1000};
    enum {
        ITEMS = 1009,
        ROUNDS = 50
    };
    atomic_int *visits = calloc(ITEMS, sizeof *visits);
    gn_crew crew = GN_CREW_INIT(threads[_i]);
    for (int round = 1; round <= ROUNDS; round++) {
        gn_crew_share(&crew, ITEMS, (int64_t)1 << round % 20, count_visits, (const void *)&visits);
        int wrong = 0;
        for (int i = 0; i < ITEMS; i++)
            wrong += visits[i] != round;
        ck_assert_int_eq(wrong, 0);
    }
    ck_assert_int_eq(crew.started, GN_MIN(threads[_i], GN_CREW_MOST) - 1);
    gn_crew_dismiss(&crew);
    free(visits);
}
END_TEST

START_TEST(shared_packing_is_right)
{
    static const conv_case cases[] = {
        {"padded", 2, 24, 40, 1, {70, 61}, {3, 3}, {1, 1}, .pad = {1, 1}},
        {"strided", 2, 48, 40, 1, {120, 131}, {1, 1}, .stride = {2, 2}},
        {"large filter", 1, 130, 140, 1, {6, 5}, {3, 3}, {1, 1}, .pad = {1, 1}},
    };
    verify_conv_spec spec = conv_spec(&cases[_i / 6], _i % 3, conv_types[_i % 4 == 3], _i / 3 % 2);
    verify_job *job = conv_job(&spec);
    test_job(test_context("im2col"), job, cases[_i / 6].name);
    verify_job_destroy(job);
}
END_TEST

static const char *const shared_cases[] = {
    "add n=3 c=5 size=99x101 per=channel",
    "sum n=700 c=301 per=tensor type=f64",
    "sum n=2100 c=70 per=channel type=f64",
    "dropout n=333 c=401",
    "activate n=333 c=401 activation=gelu pass=data-grad type=f64",
    "softmax n=2 c=100003 type=f64",
    "softmax n=500 c=300 type=f16",
    "cross-entropy n=3 c=70001",
    "batch-norm n=9 c=40 size=23x23 layout=nhwc activation=relu residual=yes type=f64",
    "batch-norm n=9 c=3 size=90x91 pass=data-grad type=f64",
    "layer-norm n=400 c=300 pass=data-grad type=f64",
    "group-norm n=2 c=48 size=40x41 groups=6 layout=nhwc activation=silu",
    "max-pool n=1 c=2 size=300x301 filter=300x301 pass=data-grad",
    "max-pool n=2 c=3 size=40x900 filter=3 stride=2 pad=1",
    "max-pool n=2 c=150 size=21x20 filter=3 stride=2 pad=1 layout=nhwc pass=data-grad",
    "average-pool n=2 c=3 size=9x9000 filter=2x17 stride=1x9",
    "upsample-linear n=2 c=3 size=30x200 factor=3 pass=data-grad",
    "conv n=2 c=40 k=40 groups=40 size=70x75 filter=3 pad=1",
    "conv n=2 c=34 k=68 groups=17 size=40x130 filter=5 stride=2 pad=2 pass=data-grad layout=nhwc",
    "conv n=2 c=40 k=40 groups=40 size=50x70 filter=7 dilation=2 pad=1 pass=filter-grad type=f64",
    "conv n=1 c=2 k=2 groups=2 size=60x1100 filter=3x9 pad=1",
    "conv n=1 c=2 k=2 groups=2 size=90x110 filter=9 pass=filter-grad",
};

START_TEST(the_number_of_threads_changes_no_bit)
{
    char line[BENCH_TEXT_SIZE];
    verify_job *job = sample_job_like(test_context(NULL), shared_cases[_i], 0, line);
    ck_assert_msg(job, "%s cannot be built", line);
    const verify_buffer *output = &job->operand[0];
    unsigned char *first = malloc(output->bytes);
    for (int many = 0; many < 2; many++) {
        gpunn_context *context = NULL;
        setenv("GPUNN_THREADS", many ? "5" : "1", 1);
        assert_ok(gpunn_context_create("cpu", NULL, &context));
        test_job(context, job, line);
        gpunn_context_destroy(context);
        if (!many)
            memcpy(first, output->device_base, output->bytes);
    }
    unsetenv("GPUNN_THREADS");
    ck_assert_msg(memcmp(first, output->device_base, output->bytes) == 0, "%s", line);
    free(first);
    verify_job_destroy(job);
}
END_TEST

void test_register(void)
{
    test_add(the_number_of_threads_changes_no_bit, GN_COUNT(shared_cases));
    test_add(a_crew_does_each_item_once, 4);
    test_add(shared_packing_is_right, 18);
}
