/* Turns the probe's results into findings, and reports the CPU libraries. */
#include "check/check.h"

#include <string.h>

/* An operation runs on the card if it has any of these families. */
static const struct {
    int step;
    const char *title;
    gn_family families[2];
} operations[] = {
    {GN_STEP_GEMM, "GEMM", {GN_NVRTC_FAMILY, GN_CUBLAS_FAMILY}},
    {GN_STEP_CONV, "convolution", {GN_NVRTC_FAMILY, GN_CUDNN_FAMILY}},
    {GN_STEP_FFT, "FFT", {GN_CUFFT_FAMILY, GN_CUFFT_FAMILY}},
};

static bool lacks_means(gn_check *check, size_t operation)
{
    const gn_family *families = operations[operation].families;
    return !gn_choose(&check->search, families[0]) && !gn_choose(&check->search, families[1]) &&
           !check->probe.steps[operations[operation].step].verified;
}

bool gn_is_indispensable(gn_check *check, gn_family family)
{
    if (!check->has_card || family == GN_DRIVER_FAMILY)
        return check->has_card;
    for (size_t i = 0; i < GN_COUNT(operations); i++)
        if ((operations[i].families[0] == family ||
             (operations[i].families[1] == family && family != GN_CUDNN_FAMILY)) &&
            lacks_means(check, i))
            return true;
    return false;
}

static bool has_failed(const gn_step *step)
{
    return step->outcome > GN_STEP_ENDED ||
           (step->outcome == GN_STEP_ENDED && step->status != GPUNN_OK);
}

static void report_busy(gn_check *check, const char *message)
{
    gn_error(
        check, "card-busy", "card",
        "nvidia-smi  # lists the programs that use the card; GPUNN_DEVICE=cuda:N takes another",
        "the card is busy: another program holds it or its memory (%s). The install is not the "
        "cause",
        message);
}

static void report_failure(gn_check *check, const gn_step *step, const char *component,
                           const char *what, const char *fix)
{
    if (step->outcome == GN_STEP_HUNG)
        gn_error(check, "probe-timeout", component, fix,
                 "%s hangs: it timed out, with no answer in %d s", what, check->options.timeout);
    else if (step->outcome == GN_STEP_CRASHED)
        gn_error(check, "probe-crash", component, fix, "%s crashes: %s", what, step->message);
    else if (step->status == GPUNN_ERROR_OUT_OF_MEMORY && check->gpu_ready)
        report_busy(check, "out of memory");
    else if (step->status == GPUNN_ERROR_NOT_INSTALLED)
        gn_error(check, "load-failed", component, fix, "%s", step->message);
    else
        gn_error(check, step->status == GPUNN_ERROR_NUMERICAL ? "wrong-result" : "compute-failed",
                 component, fix, "%s does not work: %s", what, step->message);
}

/* Returns whether the libraries had a working card to compute on. */
static bool check_card_use(gn_check *check)
{
    static const char look[] = "sudo dmesg | grep NVRM  # names the fault; then reboot";
    gn_search *search = &check->search;
    const gn_probe *probe = &check->probe;
    const gn_copy *driver = gn_choose(search, GN_DRIVER_FAMILY);
    const gn_step *step = &probe->steps[GN_LIBRARY_DRIVER];
    if (driver && has_failed(step) &&
        (!probe->answered || check->gpu_ready || step->outcome != GN_STEP_ENDED))
        report_failure(
            check, step, "driver", gn_copy_describe(search, driver),
            step->outcome == GN_STEP_ENDED ? gn_fix_driver(search, gn_driver_for_cuda(12)) : look);
    if (!check->gpu_ready || has_failed(step))
        return false;
    if ((size_t)probe->ordinal >= probe->cards.count ||
        ((const gn_card *)probe->cards.items[probe->ordinal])->capability < GN_OLDEST_CAPABILITY) {
        gn_error(check, "card-unusable", "card",
                 "export GPUNN_DEVICE=cuda:N  # a card listed here, from 0",
                 "the card that gpunn would use, cuda:%d, is absent or too old", probe->ordinal);
        return false;
    }
    step = &probe->steps[GN_STEP_CONTEXT];
    if (probe->context == 46 || probe->context == 2 || probe->context == 216 ||
        probe->context == 101)
        report_busy(check, step->message ? step->message : "");
    else if (has_failed(step))
        report_failure(check, step, "card", "the card", look);
    return !has_failed(step);
}

void gn_check_results(gn_check *check)
{
    gn_search *search = &check->search;
    const gn_probe *probe = &check->probe;
    const gn_copy *cudnn = gn_choose(search, GN_CUDNN_FAMILY);
    bool cudnn_is_stranded =
        cudnn && cudnn->cuda && !gn_choose_for(search, GN_CUBLAS_FAMILY, cudnn->cuda);
    if (cudnn_is_stranded)
        gn_finding(
            check,
            check->required >> GN_LIBRARY_CUDNN & 1 ? GPUNN_SEVERITY_ERROR : GPUNN_SEVERITY_WARNING,
            "dependency-missing", "cudnn", gn_fix_install(search, GN_CUBLAS_FAMILY, cudnn->cuda),
            "%s cannot be used without libcublasLt.so.%d, of CUDA %d",
            gn_copy_describe(search, cudnn), cudnn->cuda, cudnn->cuda);
    if (probe->failure)
        gn_finding(
            check, check->has_card ? GPUNN_SEVERITY_ERROR : GPUNN_SEVERITY_WARNING, "probe-missing",
            "gpunn", "# install gpunn again, with gpunn/probe-0 beside libgpunn.so",
            "nothing was loaded or computed, since the probe cannot be run: %s", probe->failure);

    bool computed = check_card_use(check);
    for (gn_family family = GN_NVRTC_FAMILY; family <= GN_CUDNN_FAMILY; family++) {
        const gn_copy *copy = gn_choose(search, family);
        const gn_step *step = &probe->steps[gn_library_of(family)];
        bool loaded = step->outcome == GN_STEP_ENDED && *step->path;
        bool needs_failed_cublas = family >= GN_CUSOLVER_FAMILY &&
                                   has_failed(&probe->steps[GN_LIBRARY_CUBLAS]) &&
                                   gn_choose(search, GN_CUBLAS_FAMILY);
        if (!copy || !has_failed(step) || (loaded && check->gpu_ready && !computed) ||
            needs_failed_cublas || (copy == cudnn && cudnn_is_stranded))
            continue;
        report_failure(check, step, gn_families[family].name, gn_copy_describe(search, copy),
                       gn_fix_reinstall(search, copy));
    }

    bool explained = !gpunn_report_ok(check->report);
    for (size_t i = 0; i < GN_COUNT(operations) && computed && !explained; i++) {
        const gn_step *step = &probe->steps[operations[i].step];
        if (has_failed(step) && !lacks_means(check, i))
            report_failure(check, step, "card",
                           gn_format(check->pool, "%s on the card", operations[i].title),
                           "GPUNN_LOG=debug PROGRAM  # shows each method's reason");
    }
}

static void check_cpu_library(gn_check *check, gn_library library)
{
    const char *name = gn_library_name(library);
    const char *fix = gn_cpu_fix(check->host, library);
    const gn_step *step = &check->probe.steps[library];
    bool required = check->required >> library & 1;
    if (gn_report_disabled(check, library))
        return;
    const gn_file *sound = NULL;
    gn_list files = gn_cpu_files(check->host, library);
    GN_EACH (const gn_file, file, files) {
        gn_trace(check, "%s: %s: %s", name, file->path,
                 file->problem ? file->problem
                 : sound       ? "comes later"
                               : "is sound");
        if (!sound && file->state == GN_FILE_SOUND)
            sound = file;
    }
    if (!files.count) {
        gn_finding(check, required ? GPUNN_SEVERITY_ERROR : GPUNN_SEVERITY_WARNING,
                   "library-missing", name, fix, "%s, which the CPU device uses, was not found",
                   gn_cpu_title(library));
    } else if (!sound) {
        gn_file *file = (gn_file *)files.items[0];
        gn_flaw flaw = gn_file_flaw(&check->search, file, file->path);
        gn_error(check, flaw.code, name, fix, "%s", flaw.message);
    } else if (has_failed(step)) {
        report_failure(check, step, name, sound->path, fix);
    } else if (step->outcome == GN_STEP_ENDED) {
        gn_component(check, name, step->path, step->version, "")->verified = step->verified;
    } else {
        gn_component(check, name, sound->path,
                     gn_version_text(check->pool, gn_version_of_name(sound->path)), "");
    }
}

void gn_check_cpu(gn_check *check)
{
    for (gn_library library = GN_LIBRARY_BLAS; library < GN_LIBRARY_COUNT; library++)
        check_cpu_library(check, library);
}
