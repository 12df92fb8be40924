/* Reports one family: the copy chosen or why there is none, and the copies that lost. */
#include "check/check.h"

#include <string.h>

gn_version gn_full_version(gn_search *search, const gn_copy *copy)
{
    bool is_bare =
        copy->version.count == 1 || (copy->family == GN_CUDART_FAMILY && copy->version.count == 2);
    gn_version of_headers = is_bare ? gn_headers_of(search, copy).version : copy->version;
    return of_headers.count && of_headers.part[0] == copy->version.part[0] ? of_headers
                                                                           : copy->version;
}

static const char *name_of(const gn_copy *copy)
{
    return gn_families[copy->family].name;
}

static void add_component(gn_check *check, const gn_copy *copy)
{
    gn_pool *pool = check->pool;
    const gn_step *step =
        copy->family == GN_CUDART_FAMILY ? NULL : &check->probe.steps[gn_library_of(copy->family)];
    bool probed =
        step && step->outcome == GN_STEP_ENDED && strcmp(step->path, copy->file->path) == 0;
    gn_version version = gn_full_version(&check->search, copy);
    const char *detail = gn_format(pool, "through %s", copy->place->install->origin);
    if (copy->family == GN_DRIVER_FAMILY) {
        int cuda = gn_search_driver_cuda(&check->search);
        if (!version.count && copy->verdict == GN_SOUND)
            version = check->host->module;
        if (!version.count && probed)
            version = gn_version_parse(step->version);
        if (cuda)
            detail = gn_format(pool, "%s; serves CUDA up to %d.%d", detail, cuda / 1000,
                               cuda % 1000 / 10);
    } else if (probed && (copy->version.count < 3 ||
                          gn_version_compare(version, gn_version_parse(step->version), 3) != 0)) {
        version = gn_version_parse(step->version);
    }
    if (copy->cuda && copy->family != GN_NVRTC_FAMILY && copy->family != GN_CUDART_FAMILY)
        detail = gn_format(pool, "%s; for CUDA %d", detail, copy->cuda);
    gn_component(check, name_of(copy), copy->file->path, gn_version_text(pool, version), detail)
        ->verified = probed && step->verified;
}

static bool is_wanted_by_user(const gn_copy *copy)
{
    return copy->place->install->rank <= GN_HINTED &&
           strcmp(copy->place->install->origin, "CONDA_PREFIX") != 0;
}

/* A copy for another CUDA is no fault where it belongs to that CUDA's own complete install. */
static bool is_stray(gn_check *check, const gn_copy *copy)
{
    gn_search *search = &check->search;
    const gn_copy *its_own = gn_choose_for(search, GN_CUBLAS_FAMILY, copy->cuda);
    const gn_copy *ours = gn_choose(search, GN_CUBLAS_FAMILY);
    return copy->family != GN_CUDART_FAMILY &&
           (!its_own || is_wanted_by_user(copy) ||
            (ours && ours->place == copy->place && its_own->place != copy->place));
}

/* A whole toolkit is too old, or too new for the driver, at once: one finding says so. */
static void report_flaw(gn_check *check, gpunn_severity severity, const gn_copy *copy, gn_flaw flaw,
                        const char *more)
{
    bool is_of_toolkit =
        (copy->family != GN_CUDNN_FAMILY || strcmp(flaw.code, "driver-too-old") == 0) &&
        (copy->verdict == GN_UNSUPPORTED || copy->verdict == GN_UNSUITED);
    GN_EACH (const gpunn_finding, known, check->report->findings)
        if (is_of_toolkit && known->severity <= severity && strcmp(known->code, flaw.code) == 0)
            return;
    gn_finding(check, severity, flaw.code,
               strcmp(flaw.code, "driver-too-old") == 0 ? "driver" : name_of(copy), flaw.fix,
               "%s%s", flaw.message, more);
}

static void report_absence(gn_check *check, gn_family family, const gn_copy *nearest)
{
    gn_flaw flaw = gn_explain(&check->search, family);
    bool is_fault = false;
    if (nearest)
        is_fault = strcmp(flaw.code, "cuda-major-mismatch") == 0
                       ? is_stray(check, nearest)
                       : nearest->verdict > GN_UNSUPPORTED;
    if (family == GN_CUDART_FAMILY && (!nearest || nearest->verdict == GN_UNSUPPORTED))
        return;
    bool required = family != GN_CUDART_FAMILY && check->required >> gn_library_of(family) & 1;
    bool needed = gn_is_indispensable(check, family);
    gpunn_severity severity = is_fault || required || needed ? GPUNN_SEVERITY_ERROR
                              : family == GN_DRIVER_FAMILY   ? GPUNN_SEVERITY_NOTE
                                                             : GPUNN_SEVERITY_WARNING;
    const char *more = "";
    if (!nearest && family == GN_DRIVER_FAMILY)
        more = !check->has_card ? ""
               : check->host->container
                   ? ": this container was started without the GPU (--gpus all)"
                   : ", though there is a card. Programs report this as \"CUDA "
                     "driver version is insufficient\"";
    else if (!is_fault)
        more = required ? ", and it is required"
               : needed ? ", and the card cannot be used without it"
                        : "";
    if (nearest)
        report_flaw(check, severity, nearest, flaw, more);
    else
        gn_finding(check, severity, flaw.code, gn_families[family].name,
                   severity == GPUNN_SEVERITY_NOTE ? "" : flaw.fix, "%s%s", flaw.message, more);
}

/* Whether other programs would get this copy, or people would take it for part of the chosen one.
 */
static bool is_in_the_way(gn_check *check, const gn_copy *copy, const gn_copy *chosen)
{
    gn_lookup lookup = gn_host_lookup(check->host, gn_basename(copy->found), NULL);
    bool is_soname = gn_version_of_name(copy->found).count <= 2;
    return strcmp(copy->flaw.code, "linux-driver-in-wsl") == 0 ||
           (is_soname && (lookup.file == copy->file || (chosen && chosen->place == copy->place)));
}

static void report_loser(gn_check *check, const gn_copy *copy, const gn_copy *chosen, bool ahead)
{
    gn_search *search = &check->search;
    const char *instead =
        chosen ? gn_format(check->pool, ". gpunn uses %s instead", chosen->file->path) : "";
    bool asked_for = is_wanted_by_user(copy) || copy->place->install->origin == gn_library_path;
    if (copy->verdict == GN_DAMAGED) {
        bool is_other_processors = strcmp(copy->flaw.code, "wrong-architecture") == 0;
        if (is_other_processors ? asked_for && ahead : ahead || is_in_the_way(check, copy, chosen))
            gn_warning(check, copy->flaw.code, name_of(copy), copy->flaw.fix, "%s%s",
                       copy->flaw.message, instead);
    } else if (ahead && chosen && copy->verdict != GN_SOUND) {
        gn_flaw flaw = copy->flaw;
        if (copy->place->install->rank == GN_HINTED && copy->verdict == GN_UNSUPPORTED)
            flaw.fix = gn_format(check->pool, "unset %s", copy->place->install->origin);
        report_flaw(check, is_wanted_by_user(copy) ? GPUNN_SEVERITY_WARNING : GPUNN_SEVERITY_NOTE,
                    copy, flaw, instead);
    } else if (ahead && chosen && is_wanted_by_user(copy) &&
               copy->place->install->origin != chosen->place->install->origin) {
        gn_warning(
            check, "cuda-major-mismatch", name_of(copy),
            gn_fix_install(search, copy->family, gn_search_cuda(search)),
            "%s, which %s names, is built for CUDA %d, but the other libraries are CUDA %d%s",
            gn_copy_describe(search, copy), copy->place->install->origin, copy->cuda,
            gn_search_cuda(search), instead);
    }
}

static void trace_family(gn_check *check, gn_family family, const gn_copy *chosen)
{
    gn_search *search = &check->search;
    const gn_list *copies = gn_copies(search, family);
    const gn_list *places = gn_places(search, family);
    GN_EACH (const gn_place, place, *places) {
        if (!(place->install->families >> family & 1) || place->named)
            continue;
        bool empty = true;
        GN_EACH (const gn_copy, copy, *copies)
            empty &= strcmp(copy->place->folder, place->folder) != 0;
        if (empty)
            gn_trace(check, "%s: %s (%s): not there", gn_families[family].name, place->folder,
                     place->install->origin);
    }
    int cuda = family == GN_DRIVER_FAMILY ? 0 : gn_search_cuda(search);
    GN_EACH (const gn_copy, copy, *copies)
        gn_trace(check, "%s: %s (%s): %s", name_of(copy), copy->found, copy->place->install->origin,
                 copy == chosen              ? "chosen"
                 : copy->verdict != GN_SOUND ? copy->flaw.message
                 : copy->cuda && copy->cuda != cuda
                     ? gn_format(check->pool, "is for CUDA %d, and the best set is CUDA %d",
                                 copy->cuda, cuda)
                     : "is sound, but comes later in the order");
}

/* LD_LIBRARY_PATH beats the RUNPATH of wheels and most programs, so they get what it leads to. */
static void report_shadows(gn_check *check, const gn_copy *chosen)
{
    gn_search *search = &check->search;
    GN_EACH (gn_file, file, chosen->files) {
        gn_lookup other =
            file->soname ? gn_host_lookup(check->host, file->soname, NULL) : (gn_lookup){0};
        if (!other.file || other.origin != gn_library_path || gn_file_same(other.file, file) ||
            other.file->state != GN_FILE_SOUND)
            continue;
        const char *symbol = NULL;
        GN_EACH (gn_file, user, chosen->files)
            symbol = symbol ? symbol : gn_missing_symbol(user, other.file);
        bool is_main = file == chosen->file && chosen->family != GN_DRIVER_FAMILY;
        if (symbol ||
            ((is_main || gn_starts(file->soname, "libnvJitLink")) &&
             gn_version_compare(gn_file_version(other.file),
                                is_main ? chosen->version : gn_file_version(file), 2) < 0))
            gn_warning(check, "shadowed", name_of(chosen), gn_fix_remove(search, other.path),
                       "LD_LIBRARY_PATH leads other programs to %s (%s), which hides %s. gpunn "
                       "loads the latter",
                       other.file->path,
                       symbol ? gn_format(check->pool, "it lacks %s", symbol) : "an older version",
                       file->path);
    }
    if (chosen->place->install->origin != gn_library_path || chosen->family == GN_DRIVER_FAMILY)
        return;
    GN_EACH (const gn_copy, copy, search->copies[chosen->family])
        if (copy->verdict == GN_SOUND && copy->number == chosen->number &&
            gn_version_compare(chosen->version, copy->version, 2) < 0)
            gn_finding(check,
                       strstr(copy->file->path, "-packages/") ? GPUNN_SEVERITY_WARNING
                                                              : GPUNN_SEVERITY_NOTE,
                       "shadowed", name_of(chosen), gn_fix_remove(search, chosen->found),
                       "LD_LIBRARY_PATH leads to %s, which hides the newer %s",
                       gn_copy_describe(search, chosen), gn_copy_describe(search, copy));
}

static void report_age(gn_check *check, const gn_copy *chosen)
{
    gn_search *search = &check->search;
    int card = search->capability;
    int first = card ? gn_first_cuda_for_card(card) : 0;
    int driver = gn_search_driver_cuda(search);
    if (chosen->family != (gn_choose(search, GN_NVRTC_FAMILY) ? GN_NVRTC_FAMILY : GN_CUDART_FAMILY))
        return;
    gn_version version = gn_full_version(search, chosen);
    if (first &&
        gn_version_compare(version, (gn_version){2, {first / 1000, first % 1000 / 10}}, 2) < 0)
        gn_warning(
            check, "toolkit-too-old-for-card", "nvrtc", gn_fix_install(search, GN_FAMILY_COUNT, 0),
            "CUDA %s predates the card (compute capability %d.%d), which needs CUDA %d.%d or "
            "later: its nvcc does not know the card, and kernels run only through PTX",
            gn_version_text(check->pool, version), card / 10, card % 10, first / 1000,
            first % 1000 / 10);
    if (driver &&
        gn_version_compare(version, (gn_version){2, {driver / 1000, driver % 1000 / 10}}, 2) > 0)
        gn_warning(
            check, "driver-older-minor", "driver",
            "export NVCC_APPEND_FLAGS=-arch=native  # for your own builds",
            "the driver serves CUDA %d.%d and the toolkit is %d.%d. That works, except that PTX "
            "from this toolkit fails with CUDA error 222: build machine code for the card, as "
            "gpunn does, or upgrade the driver",
            driver / 1000, driver % 1000 / 10, version.part[0], version.part[1]);
}

void gn_check_family(gn_check *check, gn_family family)
{
    gn_search *search = &check->search;
    if (family == GN_CUDART_FAMILY ? check->off >> GN_LIBRARY_DRIVER & 1
                                   : gn_report_disabled(check, gn_library_of(family)))
        return;
    const gn_copy *chosen = gn_choose(search, family);
    const gn_copy *nearest = gn_nearest(search, family);
    if (!chosen)
        report_absence(check, family, nearest);
    if (chosen || (nearest && nearest->verdict != GN_DAMAGED && nearest->verdict != GN_SOUND))
        add_component(check, nearest);

    bool ahead = chosen != NULL;
    const gn_list *copies = gn_copies(search, family);
    GN_EACH (gn_copy, copy, *copies) {
        gn_copy_inspect(search, copy);
        ahead &= copy != chosen;
        if (copy != nearest)
            report_loser(check, copy, chosen, ahead);
    }
    trace_family(check, family, chosen);
    if (!chosen)
        return;
    GN_EACH (const gn_flaw, remark, chosen->remarks)
        gn_warning(check, remark->code, name_of(chosen), remark->fix, "%s", remark->message);
    report_shadows(check, chosen);
    report_age(check, chosen);
}
