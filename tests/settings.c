/* Settings as people type them, the choice of device and methods, and the tuning file. */
#include "tests/harness.h"

#include "core/context.h"
#include "core/selection.h"
#include "core/settings.h"
#include "core/store.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static gpunn_status resolve_with(const char *variable, const char *value,
                                 const gpunn_options *options, gn_settings *settings)
{
    setenv(variable, value, 1);
    gpunn_status status = gn_settings_resolve(NULL, options, settings);
    unsetenv(variable);
    return status;
}

START_TEST(variables_are_read_as_typed)
{
    gn_settings settings;
    assert_ok(resolve_with("GPUNN_DEVICE", " \"CUDA:1\"\r\n", NULL, &settings));
    ck_assert_str_eq(settings.device, "cuda:1");
    assert_ok(resolve_with("GPUNN_PRECISION", "'IEEE' ", NULL, &settings));
    ck_assert_int_eq(settings.precision, GPUNN_PRECISION_IEEE);
    assert_ok(resolve_with("GPUNN_WORKSPACE_LIMIT", "64 MiB", NULL, &settings));
    ck_assert_uint_eq(settings.workspace_limit, 64 << 20);
    assert_ok(resolve_with("GPUNN_WORKSPACE_LIMIT", "0", NULL, &settings));
    ck_assert_uint_eq(settings.workspace_limit, 0);

    assert_ok(resolve_with("GPUNN_THREADS", " 3\r", NULL, &settings));
    ck_assert_int_eq(settings.threads, 3);
    assert_ok(resolve_with("OMP_NUM_THREADS", "7,2", NULL, &settings));
    ck_assert_int_eq(settings.threads, 7);

    static const char *const bad[][2] = {
        {"GPUNN_DEVICE", "gpu0"},        {"GPUNN_DEVICE", "cuda:-1"},
        {"GPUNN_PLAN", "patient"},       {"GPUNN_WORKSPACE_LIMIT", "1.5G"},
        {"GPUNN_WORKSPACE_LIMIT", "-1"}, {"GPUNN_CAPABILITY", "sm_80"},
        {"GPUNN_THREADS", "0"},          {"GPUNN_THREADS", "all"}};
    for (size_t i = 0; i < GN_COUNT(bad); i++) {
        assert_fails(resolve_with(bad[i][0], bad[i][1], NULL, &settings), GPUNN_ERROR_INVALID,
                     bad[i][0]);
        ck_assert_ptr_nonnull(strstr(gpunn_last_error(), bad[i][1]));
    }
}
END_TEST

START_TEST(the_program_outranks_variables)
{
    gn_settings settings;
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.precision = GPUNN_PRECISION_IEEE;
    assert_ok(resolve_with("GPUNN_PRECISION", "fast", &options, &settings));
    ck_assert_int_eq(settings.precision, GPUNN_PRECISION_IEEE);
    options.ignore_environment = 1;
    assert_ok(resolve_with("GPUNN_PLAN", "measure", &options, &settings));
    ck_assert_int_eq(settings.planning, GPUNN_PLAN_ESTIMATE);
}
END_TEST

START_TEST(the_file_is_read_as_typed)
{
    static const char text[] = "\xef\xbb\xbf# site\r\n\r\n  Plan = measure # slow\r\n"
                               "GPUNN_CACHE_DIR=\"/a b #c\"\r\n";
    const char *folder = test_folder();
    char path[512];
    char value[64];
    snprintf(path, sizeof path, "%s/gpunn.conf", folder);
    ck_assert(gn_store_write(folder, "gpunn.conf", text, strlen(text)));
    assert_ok(gn_setting_read_file(path, "PLAN", value, sizeof value));
    ck_assert_str_eq(value, "measure");
    assert_ok(gn_setting_read_file(path, "CACHE_DIR", value, sizeof value));
    ck_assert_str_eq(value, "/a b #c");
    assert_ok(gn_setting_read_file(path, "LOG", value, sizeof value));
    ck_assert_str_eq(value, "");
    ck_assert(gn_store_write(folder, "gpunn.conf", "\nplan measure\n", 14));
    assert_fails(gn_setting_read_file(path, "PLAN", value, sizeof value), GPUNN_ERROR_INVALID,
                 "gpunn.conf:2");
    assert_fails(gn_setting_read_file("/dev/zero", "PLAN", value, sizeof value),
                 GPUNN_ERROR_INVALID, "1000 lines at most");
}
END_TEST

/* Plans a square product in a new context, and gives the words of its choice or its error. */
static const char *plan(const gpunn_options *options, int64_t side)
{
    static char words[GN_MESSAGE_SIZE];
    gpunn_context *context = NULL;
    gpunn_tensor square = gpunn_tensor_matrix(NULL, GPUNN_F32, side, side);
    bool planned = gpunn_context_create(test_device(), options, &context) == GPUNN_OK &&
                   gpunn_context_set_mode(context, GPUNN_MODE_PLAN_AHEAD) == GPUNN_OK &&
                   gpunn_gemm(context, NULL, &square, &square, &square) == GPUNN_OK;
    snprintf(words, sizeof words, "%s",
             planned ? gpunn_context_last_choice(context) : gpunn_last_error());
    gpunn_context_destroy(context);
    return words;
}

static void assert_says(const char *words, const char *part)
{
    ck_assert_msg(strstr(words, part), "\"%s\" is not in: %s", part, words);
}

START_TEST(methods_are_forced_and_banned)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.methods = " BLAS, cudnn ";
    assert_says(plan(&options, 8), "blas, forced");
    options.methods = "-blas";
    assert_says(plan(&options, 8), "no allowed method on cpu");
    options.methods = "blass";
    assert_says(plan(&options, 8), "no method is named 'blass'");
}
END_TEST

START_TEST(an_experimental_method_must_be_asked_for)
{
    const gn_method usual = {.name = "usual", .device = GN_CPU};
    const gn_method untried = {.name = "untried", .device = GN_CPU, .experimental = true};
    const gn_operation operation = {.methods = (const gn_method *[]){&untried, &usual, NULL}};
    const gn_problem problem = {.operation = &operation};
    gpunn_context context = {};
    assert_ok(resolve_with("GPUNN_EXPERIMENTAL", _i == 1 ? " On" : "", NULL, &context.settings));
    gn_append(context.settings.methods, sizeof context.settings.methods, "%s",
              _i == 2 ? "untried" : "");
    gn_selection selection = gn_selection_make(&context, &problem, false);
    ck_assert_ptr_eq(selection.method[0], _i == 0 ? &usual : &untried);
    ck_assert_int_eq(selection.count, _i == 1 ? 2 : 1);
}
END_TEST

START_TEST(measured_winners_are_stored)
{
    gpunn_options measure = GPUNN_OPTIONS_INIT;
    measure.cache_dir = test_folder();
    gpunn_options estimate = measure;
    measure.planning = GPUNN_PLAN_MEASURE;
    assert_says(plan(&estimate, 96), "chosen by rule");
    assert_says(plan(&measure, 96), "measured fastest");
    assert_says(plan(&measure, 64), "measured fastest");
    assert_says(plan(&measure, 96), "from the tuning file");
    assert_says(plan(&estimate, 64), "from the tuning file");

    /* A damaged line costs only its own entry, which is the newest and so the first. */
    size_t size = 0;
    char *text = gn_store_read(measure.cache_dir, "tuning.tsv", &size);
    ck_assert_ptr_eq(strstr(text, "gpunn-tuning 1\n"), text);
    strchr(strchr(text, '\n') + 1, '\n')[-12] ^= 1;
    ck_assert(gn_store_write(measure.cache_dir, "tuning.tsv", text, size));
    free(text);
    assert_says(plan(&estimate, 64), "chosen by rule");
    assert_says(plan(&estimate, 96), "from the tuning file");
    estimate.ignore_tuning = 1;
    assert_says(plan(&estimate, 96), "chosen by rule");
}
END_TEST

static void keep_warning(void *words, gpunn_log_level level, const char *message)
{
    if (level == GPUNN_LOG_WARNING)
        snprintf(words, GN_MESSAGE_SIZE, "%s", message);
}

START_TEST(a_later_format_is_left_alone)
{
    static const char later[] = "gpunn-tuning 2\nsomething new\n";
    char warning[GN_MESSAGE_SIZE] = "";
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.cache_dir = test_folder();
    options.planning = GPUNN_PLAN_MEASURE;
    options.log = keep_warning;
    options.log_user = warning;
    ck_assert(gn_store_write(options.cache_dir, "tuning.tsv", later, strlen(later)));
    assert_says(plan(&options, 32), "measured fastest");
    assert_says(warning, "a later release");
    size_t size = 0;
    char *text = gn_store_read(options.cache_dir, "tuning.tsv", &size);
    ck_assert_str_eq(text, later);
    free(text);

    /* So is a file that is too large to read. */
    char path[512];
    struct stat info;
    snprintf(path, sizeof path, "%s/tuning.tsv", options.cache_dir);
    ck_assert_int_eq(truncate(path, GN_STORE_MAX_FILE + 1), 0);
    assert_says(plan(&options, 32), "measured fastest");
    assert_says(warning, strerror(EFBIG));
    ck_assert(stat(path, &info) == 0 && info.st_size == GN_STORE_MAX_FILE + 1);
}
END_TEST

START_TEST(the_cache_is_trimmed_to_its_bound)
{
    const char *folder = test_folder();
    static const char *const names[] = {"kernel-a", "kernel-b", "kernel-c", "other"};
    for (int i = 0; i < 4; i++)
        ck_assert(gn_store_write(folder, names[i], "12345", 5));
    gn_store_trim(folder, "kernel-*", 10);
    size_t sizes[4] = {0};
    for (int i = 0; i < 4; i++)
        free(gn_store_read(folder, names[i], &sizes[i]));
    ck_assert_uint_eq(sizes[0] + sizes[1] + sizes[2], 10);
    ck_assert_uint_eq(sizes[3], 5);
}
END_TEST

void test_register(void)
{
    test_add(variables_are_read_as_typed, 1);
    test_add(the_program_outranks_variables, 1);
    test_add(the_file_is_read_as_typed, 1);
    test_add(methods_are_forced_and_banned, 1);
    test_add_devices(measured_winners_are_stored, 1);
    test_add(an_experimental_method_must_be_asked_for, 3);
    test_add(a_later_format_is_left_alone, 1);
    test_add(the_cache_is_trimmed_to_its_bound, 1);
}
