/* gpunn_check: reads the options, runs the probe, and calls each part of the diagnosis in turn. */
#include "check/check.h"

#include "core/settings.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DEFAULT_TIMEOUT = 10,
    MAX_TIMEOUT = 3600
};

/* An image has no card and no driver until it runs, so there "cuda" asks only for the libraries. */
static gpunn_status read_requirements(gn_check *check)
{
    gn_list names = gn_split(check->pool, check->options.require, ",; \t\r\n\"'");
    if (check->options.require && !names.count)
        return gn_invalid("the list of requirements is empty");
    GN_EACH (const char, name, names) {
        bool is_cuda = strcasecmp(name, "cuda") == 0;
        if (strcasecmp(name, "gpu") == 0 || (is_cuda && !check->options.sysroot)) {
            check->requires_gpu = true;
            check->required |= 1U << GN_LIBRARY_DRIVER;
        } else if (!gn_libraries_named(name)) {
            return gn_invalid("'%s' cannot be required: the names are cuda, gpu, driver, nvrtc, "
                              "cublas, cufft, cusolver, cudnn, blas, lapack and fftw",
                              name);
        }
        check->required |=
            is_cuda ? 1U << GN_LIBRARY_NVRTC | 1U << GN_LIBRARY_CUBLAS | 1U << GN_LIBRARY_CUFFT
                    : gn_libraries_named(name);
    }
    return GPUNN_OK;
}

/* Another user's environment would choose the code that we run with our rights. */
static bool may_run_programs(const gn_check *check)
{
    struct stat status;
    if (check->options.files_only || check->options.for_file || check->host->foreign ||
        check->host->other_processor)
        return false;
    return !check->options.pid ||
           (stat(gn_format(check->pool, "/proc/%d", check->options.pid), &status) == 0 &&
            status.st_uid == geteuid());
}

/* Settings are this installation's, so they say nothing about another root. */
static void read_settings(gn_check *check)
{
    gn_settings settings;
    char value[256] = "";
    gpunn_status status = GPUNN_OK;
    if (check->host->foreign)
        return;
    if (check->host->pid) {
        const char *its = gn_host_variable(check->host, "GPUNN_DISABLE");
        status = gn_setting_read("DISABLE", false, value, sizeof value);
        if (status == GPUNN_OK)
            status = gn_libraries_disabled_by(its && *its ? its : value, &check->off);
    } else {
        status = gn_libraries_disabled(&check->off);
        if (status == GPUNN_OK)
            status = gn_settings_resolve(NULL, NULL, &settings);
    }
    if (status != GPUNN_OK) {
        gn_error(check, "setting-invalid", "gpunn",
                 "env | grep ^GPUNN_; cat " GN_SYSCONFDIR "/gpunn.conf  # then correct it", "%s",
                 gpunn_last_error());
        check->live = false;
    }
    check->search.disabled = (check->off & GN_NVIDIA_LIBRARIES) >> GN_LIBRARY_DRIVER;
}

bool gn_report_disabled(gn_check *check, gn_library library)
{
    if (check->off >> library & 1)
        gn_finding(check,
                   check->required >> library & 1 ? GPUNN_SEVERITY_ERROR : GPUNN_SEVERITY_NOTE,
                   "turned-off", gn_library_name(library), "", "%s is turned off by %s",
                   gn_library_name(library), gn_why_disabled(library));
    return check->off >> library & 1;
}

static void check_cuda(gn_check *check)
{
    bool wanted = check->required & GN_NVIDIA_LIBRARIES;
    if (check->host->bits < 64) {
        gn_host_find_cards(check->host);
        gn_finding(check,
                   wanted || check->host->cards.count ? GPUNN_SEVERITY_ERROR : GPUNN_SEVERITY_NOTE,
                   "32-bit", "driver", "# use a 64-bit build of the program and of gpunn",
                   "CUDA cannot work in a 32-bit program: NVIDIA makes NVRTC, cuBLAS, cuFFT and "
                   "cuDNN only for 64-bit systems. The CPU device works");
        return;
    }
    if (!(check->off >> GN_LIBRARY_DRIVER & 1))
        gn_check_cards(check);
    gn_check_family(check, GN_DRIVER_FAMILY);
    gn_check_driver(check);
    for (gn_family family = GN_NVRTC_FAMILY; family < GN_FAMILY_COUNT; family++)
        gn_check_family(check, family);
    gn_check_results(check);
    gn_check_environment(check);
    gn_check_build_tools(check);
}

static gpunn_status diagnose(void *user)
{
    gn_check *check = user;
    const gpunn_check_options *options = &check->options;
    GN_TRY(read_requirements(check));
    GN_TRY(gn_search_open(&check->search, check->pool, options->sysroot, options->pid));
    check->host = &check->search.host;
    check->live = may_run_programs(check);
    if (options->for_file) {
        GN_TRY(gn_check_binary(check));
        return gn_report_finish(check);
    }
    read_settings(check);
    if (check->live)
        gn_probe_run(check->host, check->off, options->timeout, &check->probe);
    check_cuda(check);
    gn_check_cpu(check);
    return gn_report_finish(check);
}

gpunn_status gn_check_options_read(const gpunn_check_options *given, gpunn_check_options *options)
{
    *options = (gpunn_check_options)GPUNN_CHECK_INIT;
    GN_TRY(gn_params_read(given, sizeof *options, "GPUNN_CHECK_INIT", options, sizeof *options));
    if (options->pid < 0)
        return gn_invalid("the pid is %d, but must be positive", options->pid);
    if (options->timeout < 0 || options->timeout > MAX_TIMEOUT)
        return gn_invalid("the timeout is %d, but must be 1 to %d seconds", options->timeout,
                          MAX_TIMEOUT);
    if (!options->timeout)
        options->timeout = DEFAULT_TIMEOUT;
    return GPUNN_OK;
}

static gpunn_status run(const gpunn_check_options *options, gpunn_report **result)
{
    if (!result)
        return gn_invalid("the pointer for the report is NULL");
    *result = NULL;
    gn_check check = {0};
    GN_TRY(gn_check_options_read(options, &check.options));
    check.report = calloc(1, sizeof *check.report);
    if (!check.report)
        return gn_no_memory();
    check.pool = &check.report->pool;
    gpunn_status status = gn_pool_run(check.pool, diagnose, &check);
    gn_search_close(&check.search);
    if (status == GPUNN_OK)
        *result = check.report;
    else
        gpunn_report_destroy(check.report);
    return status;
}

gpunn_status gpunn_check(const gpunn_check_options *options, gpunn_report **report)
{
    return gn_finish("gpunn_check", run(options, report));
}
