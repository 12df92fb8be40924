/* What holds for every operation, shown with GEMM: bad pointers, overlap, modes, streams, graphs.
 */
#include "tests/harness.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIDE = 4,
    COUNT = SIDE * SIDE
};

/* Three matrices in one allocation: a is all 1, b all 2, and c starts as all 7. */
typedef struct fixture {
    gpunn_context *context;
    float *memory;
    gpunn_tensor a, b, c;
} fixture;

static fixture set_up(void)
{
    fixture made = {0};
    assert_ok(gpunn_context_create(test_device(), NULL, &made.context));
    float host[3 * COUNT];
    for (int i = 0; i < 3 * COUNT; i++)
        host[i] = i < COUNT ? 1 : i < 2 * COUNT ? 2 : 7;
    assert_ok(gpunn_memory_allocate(made.context, sizeof host, (void **)&made.memory));
    assert_ok(gpunn_memory_transfer(made.context, host, sizeof host, made.memory));
    made.a = gpunn_tensor_matrix(made.memory, GPUNN_F32, SIDE, SIDE);
    made.b = gpunn_tensor_matrix(made.memory + COUNT, GPUNN_F32, SIDE, SIDE);
    made.c = gpunn_tensor_matrix(made.memory + (ptrdiff_t)2 * COUNT, GPUNN_F32, SIDE, SIDE);
    return made;
}

static void expect_c(const fixture *f, float value)
{
    float host[COUNT];
    assert_ok(gpunn_memory_transfer(f->context, f->c.data, sizeof host, host));
    for (int i = 0; i < COUNT; i++)
        ck_assert_float_eq(host[i], value);
}

static void tear_down(fixture *f)
{
    assert_ok(gpunn_memory_free(f->context, f->memory));
    gpunn_context_destroy(f->context);
}

static gpunn_status accumulate(const fixture *f)
{
    gpunn_gemm_params params = GPUNN_GEMM_INIT;
    params.beta = 1;
    return gpunn_gemm(f->context, &params, &f->a, &f->b, &f->c);
}

START_TEST(bad_arguments_leave_the_output_alone)
{
    fixture f = set_up();
    gpunn_status invalid = GPUNN_ERROR_INVALID;
    assert_fails(gpunn_gemm(NULL, NULL, &f.a, &f.b, &f.c), invalid, "the context is NULL");
    assert_fails(gpunn_gemm(f.context, NULL, &f.a, NULL, &f.c), invalid, "b is NULL");
    assert_fails(gpunn_gemm(f.context, NULL, &f.a, &f.b, NULL), invalid, "c is NULL");
    assert_fails(gpunn_gemm(f.context, NULL, &f.c, &f.b, &f.c), invalid, "c overlaps a");

    static const char *const causes[] = {
        "the data of a is NULL", "a has rank 9",      "a has type 77",    "a negative length",
        "size overflows",        "the address space", "not aligned to 4", "c overlaps a"};
    gpunn_tensor bad[] = {f.a, f.a, f.a, f.a, f.a, f.a, f.a, f.a};
    bad[0].data = NULL;
    bad[1].rank = 9;
    bad[2].type = (gpunn_type)77; // NOLINT(*EnumCastOutOfRange)
    bad[3].shape[0] = -1;
    bad[4].shape[0] = bad[4].shape[1] = INT64_C(1) << 40;
    bad[5].strides[0] = INT64_MIN;
    bad[6].data = (char *)f.memory + 2;
    bad[7].data = f.memory + COUNT + 1;
    for (int i = 0; i < 8; i++)
        assert_fails(gpunn_gemm(f.context, NULL, &bad[i], &f.b, &f.c), invalid, causes[i]);
    gpunn_tensor folded = f.c;
    folded.strides[0] = 2;
    assert_fails(gpunn_gemm(f.context, NULL, &f.a, &f.b, &folded), invalid, "c overlaps itself");
    expect_c(&f, 7);
    assert_ok(gpunn_gemm(f.context, NULL, &f.a, &f.b, &f.c));
    expect_c(&f, 8);
    tear_down(&f);
}
END_TEST

START_TEST(interleaved_slices_do_not_overlap)
{
    fixture f = set_up();
    gpunn_tensor left = gpunn_tensor_slice(f.c, 1, 0, 2, 2);
    gpunn_tensor right = gpunn_tensor_slice(f.c, 1, 1, 2, 2);
    assert_ok(gpunn_gemm(f.context, NULL, &f.a, &left, &right));
    float host[2];
    assert_ok(gpunn_memory_transfer(f.context, f.c.data, sizeof host, host));
    ck_assert_float_eq(host[0], 7);
    ck_assert_float_eq(host[1], 28);
    tear_down(&f);
}
END_TEST

START_TEST(only_memory_that_the_gpu_reaches_is_taken)
{
    fixture f = set_up();
    assert_ok(accumulate(&f));
    float pageable[COUNT] = {0};
    f.a.data = pageable;
    gpunn_status status = accumulate(&f);
    if (status != GPUNN_OK) /* a GPU that shares the host's page tables does reach it */
        assert_fails(status, GPUNN_ERROR_INVALID, "pageable host memory");
    expect_c(&f, 15);

    assert_ok(gpunn_memory_allocate_pinned(f.context, sizeof pageable, &f.a.data));
    for (int i = 0; i < COUNT; i++)
        ((float *)f.a.data)[i] = 3;
    assert_ok(accumulate(&f));
    expect_c(&f, 39);
    assert_ok(gpunn_memory_free(f.context, f.a.data));
    if (status != GPUNN_OK) {
        assert_fails(accumulate(&f), GPUNN_ERROR_INVALID, "the data of a");
        f.a.data = f.memory;
        f.a.strides[0] = INT64_C(1) << 36;
        assert_fails(accumulate(&f), GPUNN_ERROR_INVALID, "its allocation ends");
    }
    tear_down(&f);
}
END_TEST

START_TEST(a_frozen_context_runs_only_what_was_planned)
{
    fixture f = set_up();
    fixture ahead = f;
    ahead.a.data = ahead.b.data = ahead.c.data = NULL;
    assert_ok(gpunn_context_set_mode(f.context, GPUNN_MODE_PLAN_AHEAD));
    assert_ok(accumulate(&ahead));
    assert_ok(accumulate(&f));
    expect_c(&f, 7);

    /* More problems than the cache holds do not push out the pinned plan. */
    assert_ok(gpunn_context_set_mode(f.context, GPUNN_MODE_RUN));
    gpunn_tensor empty = gpunn_tensor_matrix(NULL, GPUNN_F32, 0, SIDE);
    for (empty.strides[0] = 1; empty.strides[0] < 1500; empty.strides[0]++)
        assert_ok(gpunn_gemm(f.context, NULL, &empty, &f.b, &empty));
    assert_ok(gpunn_context_set_mode(f.context, GPUNN_MODE_FROZEN));
    empty.strides[0] = 1;
    assert_fails(gpunn_gemm(f.context, NULL, &empty, &f.b, &empty), GPUNN_ERROR_NOT_PLANNED,
                 "frozen");
    assert_ok(accumulate(&f));
    expect_c(&f, 15);
    ck_assert_str_ne(gpunn_context_last_method(f.context), "");
    ck_assert_ptr_nonnull(strstr(gpunn_context_last_choice(f.context), "chosen by rule"));
    tear_down(&f);
}
END_TEST

START_TEST(streams_and_events_keep_order)
{
    fixture f = set_up();
    void *stream = NULL;
    gpunn_event *events[2];
    double seconds = -1;
    assert_ok(gpunn_stream_create(f.context, &stream));
    for (int i = 0; i < 2; i++)
        assert_ok(gpunn_event_create(f.context, &events[i]));
    assert_fails(gpunn_event_elapsed(events[0], events[1], &seconds), GPUNN_ERROR_INVALID,
                 "not been recorded");
    assert_ok(gpunn_event_record(f.context, events[0]));
    for (int i = 0; i < 200; i++) {
        assert_ok(gpunn_context_set_stream(f.context, i % 2 ? stream : NULL));
        assert_ok(accumulate(&f));
    }
    assert_ok(gpunn_event_record(f.context, events[1]));
    assert_ok(gpunn_event_wait(test_context(NULL), events[1]));
    assert_ok(gpunn_event_elapsed(events[0], events[1], &seconds));
    ck_assert_double_gt(seconds, 0);
    assert_ok(gpunn_stream_destroy(f.context, stream));
    ck_assert_ptr_null(gpunn_context_stream(f.context));
    expect_c(&f, 7 + 200 * 8);
    tear_down(&f);
    gpunn_event_destroy(events[0]);
    gpunn_event_destroy(events[1]);
}
END_TEST

START_TEST(a_context_may_outlive_its_stream)
{
    fixture f = set_up();
    fixture other = f;
    other.context = test_context(NULL);
    void *stream = NULL;
    assert_ok(gpunn_stream_create(other.context, &stream));
    assert_ok(gpunn_context_set_stream(f.context, stream));
    assert_ok(accumulate(&f));
    assert_ok(gpunn_stream_destroy(other.context, stream));
    gpunn_context_destroy(f.context);
    expect_c(&other, 15);
    assert_ok(gpunn_memory_free(other.context, f.memory));
}
END_TEST

START_TEST(a_graph_outlives_its_workspace_and_other_plans)
{
    gpunn_context *context = NULL;
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.methods = "split,portable";
    assert_ok(gpunn_context_create(test_device(), &options, &context));
    float *memory = NULL;
    enum {
        LONG = 1024,
        AREA = LONG * LONG
    };
    float *host = malloc(AREA * sizeof *host);
    for (int i = 0; i < AREA; i++)
        host[i] = 0.5F;
    assert_ok(gpunn_memory_allocate(context, 2 * sizeof(float[AREA]), (void **)&memory));
    assert_ok(gpunn_memory_transfer(context, host, sizeof(float[AREA]), memory));

    gpunn_graph *graph = NULL;
    assert_ok(gpunn_graph_begin(context));
    for (int side = 16; side <= LONG; side *= LONG / 16) {
        gpunn_tensor a = gpunn_tensor_matrix(memory, GPUNN_F32, side, LONG);
        gpunn_tensor b = gpunn_tensor_transpose(a, 0, 1);
        gpunn_tensor c = gpunn_tensor_matrix(memory + AREA, GPUNN_F32, side, side);
        gpunn_gemm_params params = GPUNN_GEMM_INIT;
        params.alpha = side;
        assert_ok(gpunn_gemm(context, &params, &a, &b, &c));
        if (!graph) {
            assert_fails(gpunn_context_synchronize(context), GPUNN_ERROR_INVALID, "captured");
            assert_ok(gpunn_graph_end(context, &graph));
        }
    }

    /* More problems than a context keeps plans for. */
    for (int k = 1; k <= LONG; k++) {
        for (int rows = 1; rows <= 2; rows++) {
            gpunn_tensor a = gpunn_tensor_matrix(memory, GPUNN_F32, rows, k);
            gpunn_tensor b = gpunn_tensor_matrix(memory, GPUNN_F32, k, 1);
            gpunn_tensor c = gpunn_tensor_matrix(memory + AREA, GPUNN_F32, rows, 1);
            assert_ok(gpunn_gemm(context, NULL, &a, &b, &c));
        }
    }
    assert_ok(gpunn_graph_launch(context, graph));
    assert_ok(gpunn_memory_transfer(context, memory + AREA, sizeof(float[AREA]), host));
    ck_assert_float_eq(host[255], 16 * 256);
    ck_assert_float_eq(host[256], LONG * 256);
    gpunn_graph_destroy(graph);
    assert_ok(gpunn_memory_free(context, memory));
    gpunn_context_destroy(context);
    free(host);
}
END_TEST

START_TEST(a_forked_child_gets_an_error)
{
    fixture f = set_up();
    pid_t child = fork();
    if (child == 0)
        _exit(accumulate(&f) == GPUNN_ERROR_DEVICE && strstr(gpunn_last_error(), "fork") ? 0 : 1);
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    tear_down(&f);
}
END_TEST

START_TEST(memory_calls_refuse_nonsense)
{
    fixture f = set_up();
    void *memory = &f;
    assert_fails(gpunn_memory_allocate(f.context, SIZE_MAX, &memory), GPUNN_ERROR_OUT_OF_MEMORY,
                 "no room");
    ck_assert_ptr_null(memory);
    assert_fails(gpunn_memory_transfer(f.context, NULL, 4, f.memory), GPUNN_ERROR_INVALID,
                 "source is NULL");
    assert_fails(gpunn_memory_transfer(f.context, f.memory, 8, f.memory + 1), GPUNN_ERROR_INVALID,
                 "overlaps");
    assert_ok(gpunn_memory_free(f.context, NULL));
    assert_ok(gpunn_memory_transfer_async(f.context, f.b.data, sizeof(float[COUNT]), f.c.data));
    expect_c(&f, 2);
    tear_down(&f);
}
END_TEST

void test_register(void)
{
    test_add_devices(bad_arguments_leave_the_output_alone, 1);
    test_add_devices(interleaved_slices_do_not_overlap, 1);
    test_add_gpu(only_memory_that_the_gpu_reaches_is_taken, 1);
    test_add_devices(a_frozen_context_runs_only_what_was_planned, 1);
    test_add_devices(streams_and_events_keep_order, 1);
    test_add_gpu(a_context_may_outlive_its_stream, 1);
    test_add_gpu(a_graph_outlives_its_workspace_and_other_plans, 1);
    test_add_gpu(a_forked_child_gets_an_error, 1);
    test_add_devices(memory_calls_refuse_nonsense, 1);
}
