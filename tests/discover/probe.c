/* The faults that only a running driver shows, with a fake one; and the check's own interface. */
#include "tests/harness.h"

#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
    const char *driver, *variable, *value;
    const char *code, *words;
} cases[] = {
    {"34", NULL, NULL, "stub-library", "LD_LIBRARY_PATH"},
    {"802", NULL, NULL, NULL, "not yet initialized"},
    {"803", NULL, NULL, "driver-module-mismatch", "803"},
    {"804", NULL, NULL, "compat-unsupported", "804"},
    {"999", NULL, NULL, "uvm-stuck", "nvidia_uvm"},
    {"100", "CUDA_VISIBLE_DEVICES", "-1", "card-hidden", "CUDA_VISIBLE_DEVICES='-1'"},
    {"100", "SLURM_JOB_ID", "7", "card-hidden-by-scheduler", "Slurm"},
    {"0 30 0", NULL, NULL, "card-too-old", "3.0"},
    {"0 90 46", NULL, NULL, "card-busy", "busy"},
    {"0 90 2", NULL, NULL, "card-busy", "busy"},
    {"0 90 214", NULL, NULL, "compute-failed", "214"},
    {"0 90 0", "GPUNN_DEVICE", "cuda:3", "card-unusable", "cuda:3"},
    {"crash", NULL, NULL, "probe-crash", "the fake driver gives up"},
    {"hang", NULL, NULL, "probe-timeout", "1 s"},
};

/* Keeps the machine's own libraries out of it. */
static const char all_but_driver[] = "nvrtc,cublas,cufft,blas,lapack,fftw";

/* Beside this program, or above it when libtool runs it from the build tree. */
static void find_helper(const char *name, char *path)
{
    char program[PATH_MAX];
    ck_assert_ptr_nonnull(realpath("/proc/self/exe", program));
    const char *folder = dirname(program);
    snprintf(path, PATH_MAX, "%.4000s/%s%s", folder, strstr(folder, "/.libs") ? "../" : "", name);
}

static gpunn_report *check_with_fake_driver(int index)
{
    char folder[] = "/tmp/gpunn-driver-XXXXXX";
    char fake[PATH_MAX];
    char link[64];
    ck_assert_ptr_nonnull(mkdtemp(folder));
    find_helper("fake-driver.so", fake);
    snprintf(link, sizeof link, "%s/libcuda.so.1", folder);
    ck_assert_int_eq(symlink(fake, link), 0);

    char settings[4][128];
    snprintf(settings[0], sizeof *settings, "LD_LIBRARY_PATH=%s", folder);
    snprintf(settings[1], sizeof *settings, "FAKE_DRIVER=%s", cases[index].driver);
    snprintf(settings[2], sizeof *settings, "GPUNN_DISABLE=%s", all_but_driver);
    if (cases[index].variable)
        snprintf(settings[3], sizeof *settings, "%s=%s", cases[index].variable, cases[index].value);
    char *variables[] = {"PATH=/usr/bin:/bin",
                         settings[0],
                         settings[1],
                         settings[2],
                         cases[index].variable ? settings[3] : NULL,
                         NULL};

    /* This process may have loaded the real driver, so examine one that has not. Under an
     * emulator, the shell would be of another architecture. */
    char idle[PATH_MAX];
    find_helper("idle", idle);
    int ends[2];
    char ready = 0;
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    char *arguments[] = {idle, NULL};
    ck_assert_int_eq(posix_spawn(&child, idle, &actions, NULL, arguments, variables), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    ck_assert_int_eq(read(ends[0], &ready, 1), 1);

    gpunn_check_options options = GPUNN_CHECK_INIT;
    options.pid = child;
    options.timeout = strcmp(cases[index].driver, "hang") == 0 ? 1 : 0;
    gpunn_report *report = NULL;
    gpunn_status status = gpunn_check(&options, &report);
    close(ends[0]);
    waitpid(child, NULL, 0);
    unlink(link);
    rmdir(folder);
    assert_ok(status);
    return report;
}

START_TEST(names_what_the_driver_says)
{
    gpunn_report *report = check_with_fake_driver(_i);
    const gpunn_finding *first = gpunn_report_finding(report, 0);
    ck_assert_msg(first && (!cases[_i].code || strcmp(first->code, cases[_i].code) == 0) &&
                      strstr(first->message, cases[_i].words) && *first->fix,
                  "%.500s", strstr(gpunn_report_json(report), "\"findings\""));
    if (strcmp(cases[_i].driver, "100") != 0)
        ck_assert(!gpunn_report_ok(report));
    /* Fabric Manager is advice only for a machine with an NVSwitch. */
    ck_assert(!strstr(first->fix, "fabricmanager") == !strstr(first->message, "has an NVSwitch"));
    gpunn_report_destroy(report);
}
END_TEST

START_TEST(refuses_bad_options)
{
    gpunn_report *report = NULL;
    gpunn_check_options options = GPUNN_CHECK_INIT;
    options.sysroot = "/no/such/root";
    assert_fails(gpunn_check(&options, &report), GPUNN_ERROR_INVALID, "/no/such/root");
    options = (gpunn_check_options)GPUNN_CHECK_INIT;
    options.require = "cudnn,cublast";
    assert_fails(gpunn_check(&options, &report), GPUNN_ERROR_INVALID, "'cublast'");
    options = (gpunn_check_options)GPUNN_CHECK_INIT;
    options.pid = INT_MAX;
    assert_fails(gpunn_check(&options, &report), GPUNN_ERROR_INVALID, "no process");
    assert_fails(gpunn_check(NULL, NULL), GPUNN_ERROR_INVALID, "NULL");
    assert_fails(gpunn_library_disable("fftw,mkl"), GPUNN_ERROR_INVALID, "'mkl'");
    ck_assert_ptr_null(report);
    gpunn_report_destroy(NULL);
}
END_TEST

START_TEST(verifies_each_library_on_the_card)
{
    gpunn_report *report = NULL;
    assert_ok(gpunn_check(NULL, &report));
    ck_assert_msg(gpunn_report_ok(report), "%.3000s",
                  strstr(gpunn_report_json(report), "\"findings\""));
    int verified = 0;
    const gpunn_component *component = NULL;
    for (int i = 0; (component = gpunn_report_component(report, i)); i++) {
        if (strstr("nvrtc cublas cufft cusolver cudnn", component->name)) {
            ck_assert_msg(component->verified, "%s was not verified", component->name);
            verified++;
        }
    }
    ck_assert_int_gt(verified, 0);
    gpunn_report_destroy(report);
}
END_TEST

/* Under an emulator, the kernel may be unable to start a program of ours. */
static bool can_probe(void)
{
    char setting[] = "GPUNN_DISABLE=cuda,blas,lapack,fftw";
    char **outer = environ;
    environ = (char *[]){setting, NULL};
    gpunn_report *report = NULL;
    gpunn_check(NULL, &report);
    environ = outer;
    const char *json = gpunn_report_json(report);
    bool can =
        !strstr(json, "Exec format error") && !strstr(json, "ld-linux") && sizeof(void *) == 8;
    gpunn_report_destroy(report);
    return can;
}

void test_register(void)
{
    int count = sizeof cases / sizeof *cases;
    if (can_probe())
        test_add(names_what_the_driver_says, count);
    else
        test_skip("names_what_the_driver_says", count, "a 64-bit probe cannot run here");
    test_add(refuses_bad_options, 1);
    test_add_gpu(verifies_each_library_on_the_card, 1);
}
