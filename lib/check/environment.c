/* Diagnoses the hints, and how another process's environment differs from ours. */
#include "check/check.h"

#include <stdlib.h>
#include <string.h>

static bool any_hinted_copy(gn_search *search, bool of_cudnn)
{
    for (gn_family family = GN_NVRTC_FAMILY; family < GN_FAMILY_COUNT; family++) {
        const gn_list *copies = gn_copies(search, family);
        GN_EACH (const gn_copy, copy, *copies)
            if (copy->place->install->rank <= GN_HINTED && (!of_cudnn || family == GN_CUDNN_FAMILY))
                return true;
    }
    return false;
}

static bool is_within(const char *path, const char *folder)
{
    return gn_starts(path, folder) && (!path[strlen(folder)] || path[strlen(folder)] == '/');
}

static void check_hints(gn_check *check)
{
    gn_search *search = &check->search;
    const gn_hint *first = NULL;
    const char *first_path = NULL;
    GN_EACH (const gn_hint, hint, search->hints) {
        const char *component = hint->for_cudnn ? "cudnn" : "cuda";
        const char *unset = gn_format(check->pool, "unset %s", hint->variable);
        /* These two are set for other reasons than CUDA. */
        if (strcmp(hint->variable, "CONDA_PREFIX") == 0 ||
            strcmp(hint->variable, "NVHPC_ROOT") == 0)
            continue;
        if (hint->problem) {
            gn_warning(check, "hint-invalid", component, unset, "%s=%s %s", hint->variable,
                       hint->value, hint->problem);
            continue;
        }
        if (!any_hinted_copy(search, hint->for_cudnn) && !gn_ends(hint->variable, "INCLUDE_DIR"))
            gn_warning(check, "hint-empty", component, unset, "%s=%s leads to no %s library",
                       hint->variable, hint->value, hint->for_cudnn ? "cuDNN" : "CUDA");
        const char *path =
            hint->for_cudnn ? NULL : gn_root_resolve(&check->host->root, hint->value);
        if (path && first && !is_within(path, first_path) && !is_within(first_path, path))
            gn_warning(
                check, "hints-disagree", component, unset,
                "%s=%s and %s=%s name different toolkits. gpunn prefers the first, and other "
                "tools may take either",
                first->variable, first->value, hint->variable, hint->value);
        if (path && !first) {
            first = hint;
            first_path = path;
        }
    }
}

static void check_process(gn_check *check)
{
    static const char *const variables[] = {"LD_LIBRARY_PATH",     "LD_PRELOAD", "CUDA_HOME",
                                            "CUDA_PATH",           "CUDNN_ROOT", "CONDA_PREFIX",
                                            "CUDA_VISIBLE_DEVICES"};
    gn_host *host = check->host;
    GN_EACH (const char, path, host->replaced) {
        gn_family family = gn_family_of_file(gn_basename(path));
        if (family != GN_FAMILY_COUNT)
            gn_warning(check, "library-replaced", gn_families[family].name,
                       "# start the program again",
                       "process %d still runs %s, which has since been deleted or replaced",
                       host->pid, path);
    }
    for (size_t i = 0; i < GN_COUNT(variables) && !check->options.sysroot; i++) {
        const char *ours = secure_getenv(variables[i]);
        const char *its = gn_host_variable(host, variables[i]);
        if (ours && its ? strcmp(ours, its) == 0 : ours == its)
            continue;
        gn_note(check, "environment-differs", "process",
                ours ? gn_format(check->pool, "export %s=%s  # in what starts the program",
                                 variables[i], gn_quote(check->pool, ours))
                     : "",
                "%s is %s in process %d, but %s here", variables[i],
                its ? gn_quote(check->pool, its) : "unset", host->pid,
                ours ? gn_quote(check->pool, ours) : "unset");
    }
    if (!check->live && !check->options.files_only && !check->options.sysroot)
        gn_note(check, "files-only", "process", "",
                "process %d has another owner or another root, so only its files were examined",
                host->pid);
}

void gn_check_environment(gn_check *check)
{
    check_hints(check);
    const gn_file *root = gn_host_file(check->host, "/usr/local/cuda");
    if (root->state == GN_FILE_DANGLING)
        gn_warning(check, "link-dangling", "cuda",
                   "sudo rm /usr/local/cuda  # then link it to a toolkit that exists",
                   "/usr/local/cuda %s, and most builds look only there", root->problem);
    if (check->host->pid)
        check_process(check);
}
