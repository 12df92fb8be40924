/* The solvers on large matrices and huge batches, in every variant, and in a graph. */
#include "tests/solve_cases.h"
#include "tests/variants.h"

typedef struct large_case {
    int call;
    gpunn_type type;
    int batch, m, n, columns;
} large_case;

static verify_solve_spec large_spec(const large_case *c)
{
    return spec_of(&calls[c->call], c->type, c->batch, c->m, c->n, c->columns);
}

static const large_case varied[] = {
    {0, GPUNN_F32, 3, 0, 1312, 0},         {1, GPUNN_F32, 1, 3200, 3200, 0},
    {1, GPUNN_F64, 3, 1200, 700, 0},       {1, GPUNN_F32, 17, 256, 256, 0},
    {1, GPUNN_F32, 3, 300, 2100, 0},       {0, GPUNN_F32, 17, 0, 256, 0},
    {2, GPUNN_F32, 3, 0, 576, 0},          {4, GPUNN_F32, 3, 0, 600, 70},
    {0, GPUNN_F32, 40, 0, 12, 0},          {1, GPUNN_F32, 40, 12, 12, 0},
    {2, GPUNN_F64, 40, 0, 6, 0},           {7, GPUNN_F32, 40, 12, 9, 0},
    {8, GPUNN_F32, 17, 0, 24, 0},          {9, GPUNN_F32, 17, 24, 20, 0},
    {9, GPUNN_COMPLEX_F32, 17, 50, 40, 0}, {9, GPUNN_F64, 17, 130, 150, 0},
};

START_TEST(every_variant)
{
    verify_solve_spec spec = large_spec(&varied[_i]);
    verify_job *job = NULL;
    assert_ok(verify_solve_create(test_context(NULL), &spec, &job));
    test_every_variant(test_context(NULL), job, NULL, verify_solve_names[spec.task]);
    verify_job_destroy(job);
}
END_TEST

/* Tall matrices make a group of blocks hold more rows than fit in its registers. */
static const large_case extremes[] = {
    {1, GPUNN_F32, 1, 20000, 70, 0},  {1, GPUNN_F32, 1, 150000, 33, 0},
    {3, GPUNN_F32, 1, 0, 5, 300000},  {7, GPUNN_F32, 1, 50000, 20, 0},
    {10, GPUNN_F32, 1, 20000, 10, 2}, {9, GPUNN_F32, 2, 300, 400, 0},
    {8, GPUNN_F64, 3, 0, 300, 0},     {1, GPUNN_F32, 100, 1100, 64, 0},
};

START_TEST(extreme_shapes)
{
    verify_solve_spec spec = large_spec(&extremes[_i]);
    check(&spec, NULL);
}
END_TEST

START_TEST(a_batch_of_millions)
{
    static const int tasks[] = {0, 1, 2, 7, 8, 9};
    gpunn_type type = _i < COUNT(tasks) ? GPUNN_F32 : GPUNN_COMPLEX_F32;
    verify_solve_spec spec = spec_of(&calls[tasks[_i % COUNT(tasks)]], type, 2100000, 2, 2, 0);
    spec.kinds = 2;
    check(&spec, test_context(NULL));
}
END_TEST

static const large_case recorded[] = {
    {1, GPUNN_F32, 1, 6400, 6400, 0},       {9, GPUNN_F32, 17, 24, 20, 0},
    {3, GPUNN_COMPLEX_F32, 17, 0, 20, 3},   {4, GPUNN_COMPLEX_F32, 1, 0, 200, 3},
    {7, GPUNN_COMPLEX_F32, 1, 200, 100, 0}, {2, GPUNN_COMPLEX_F32, 1, 0, 200, 0},
};

START_TEST(a_graph_replays_the_call)
{
    verify_solve_spec spec = large_spec(&recorded[_i]);
    verify_job *job = NULL;
    assert_ok(verify_solve_create(test_context(NULL), &spec, &job));
    test_job_in_graph(test_context(NULL), job, verify_solve_names[spec.task]);
    verify_job_destroy(job);
}
END_TEST

void test_register(void)
{
    test_add_gpu(every_variant, COUNT(varied));
    test_add_gpu(extreme_shapes, COUNT(extremes));
    test_add_gpu(a_graph_replays_the_call, COUNT(recorded));
    test_add_gpu(a_batch_of_millions, 12);
}
