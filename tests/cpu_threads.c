/* Convolution on the CPU, at sizes whose packing is shared among threads. */
#include "tests/conv_cases.h"

#include "conv/crew.h"
#include "core/error.h"

#include <stdatomic.h>
#include <stdlib.h>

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

void test_register(void)
{
    test_add(a_crew_does_each_item_once, 4);
    test_add(shared_packing_is_right, 18);
}
