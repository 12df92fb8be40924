/* Diagnoses what only builds need: the headers, nvcc and its host compiler. Never an error. */
#include "check/check.h"
#include "check/child.h"

#include <string.h>

static const char *text_of(gn_check *check, gn_version version)
{
    return gn_version_text(check->pool, version);
}

/* The version that follows `marker` in what the program prints. */
static gn_version ask(gn_check *check, const char *program, const char *option, const char *marker)
{
    gn_list arguments = {0};
    gn_list_add(check->pool, &arguments, program);
    gn_list_add(check->pool, &arguments, option);
    gn_child child =
        gn_child_run(check->pool, arguments, check->host->environment, check->options.timeout);
    const char *at = strstr(child.output, marker);
    return gn_version_parse(at ? at + strlen(marker) : NULL);
}

static gn_headers first_headers(gn_check *check, gn_family family, gn_list folders)
{
    GN_EACH (const char, folder, folders) {
        gn_headers headers = gn_headers_in(&check->search, family, folder);
        if (headers.folder)
            return headers;
    }
    return (gn_headers){0};
}

/* The first headers anywhere, unless they go with another copy than ours, whose business they are.
 */
static gn_headers orphan_headers(gn_check *check, gn_family family, const gn_copy *ours)
{
    gn_search *search = &check->search;
    gn_headers headers = first_headers(check, family, gn_header_folders(search, NULL, true));
    GN_EACH (const gn_copy, copy, search->copies[family])
        if (copy != ours && gn_version_compare(copy->version, headers.version,
                                               family == GN_CUDNN_FAMILY ? 2 : 1) == 0)
            return (gn_headers){0};
    return headers;
}

static gn_headers check_cuda_headers(gn_check *check)
{
    gn_search *search = &check->search;
    const gn_copy *runtime = gn_nearest(search, GN_CUDART_FAMILY);
    gn_headers headers = runtime ? gn_headers_of(search, runtime) : (gn_headers){0};
    if (!headers.folder)
        headers = orphan_headers(check, GN_CUDART_FAMILY, runtime);
    if (!headers.folder)
        return headers;
    gn_component(check, "cuda_headers", headers.folder, text_of(check, headers.version), "");
    if (runtime && headers.version.count && headers.version.part[0] != runtime->cuda)
        gn_warning(
            check, "header-library-mismatch", "cuda", "eval \"$(gpunn-config --env)\"",
            "the headers in %s are CUDA %s, but the library is %s. Take both from one toolkit",
            headers.folder, text_of(check, headers.version), gn_copy_describe(search, runtime));

    for (gn_family family = GN_CUBLAS_FAMILY; family <= GN_CUSOLVER_FAMILY; family++) {
        const gn_copy *copy = gn_nearest(search, family);
        if (gn_headers_in(search, family, headers.folder).folder ||
            (copy ? gn_headers_of(search, copy)
                  : first_headers(check, family, gn_header_folders(search, runtime, !runtime)))
                .folder)
            continue;
        /* Wheels and run-time images have some headers without being meant for builds. */
        bool builds = gn_toolkit_program(search, "nvcc") || gn_host_program(check->host, "nvcc");
        gn_finding(check, builds ? GPUNN_SEVERITY_WARNING : GPUNN_SEVERITY_NOTE, "headers-missing",
                   gn_families[family].name,
                   gn_fix_headers(search, family, headers.path, headers.version),
                   "CUDA's headers are in %s, but not %s's %s, so builds that use it fail",
                   headers.folder, gn_families[family].title, gn_families[family].header);
    }
    return headers;
}

/* The linker takes the first libcudart.so in sight, whatever the headers were. */
static void check_link_path(gn_check *check, gn_version cuda)
{
    static const char *const variables[] = {"LIBRARY_PATH", "LD_LIBRARY_PATH"};
    for (size_t i = 0; i < GN_COUNT(variables) && cuda.count; i++) {
        gn_list folders = gn_host_path_variable(check->host, variables[i]);
        GN_EACH (const char, folder, folders) {
            const gn_file *file =
                gn_host_file(check->host, gn_path(check->pool, folder, "libcudart.so"));
            if (!file->soname)
                continue;
            if (gn_version_compare(gn_version_of_name(file->soname), cuda, 1) != 0)
                gn_warning(check, "header-library-mismatch", "cuda",
                           "eval \"$(gpunn-config --env)\"",
                           "the headers are CUDA %s, but %s leads first to %s (%s). Take both from "
                           "one toolkit",
                           text_of(check, cuda), variables[i], file->path, file->soname);
            break;
        }
    }
}

static void check_cudnn_headers(gn_check *check)
{
    gn_search *search = &check->search;
    const gn_copy *cudnn = gn_nearest(search, GN_CUDNN_FAMILY);
    gn_headers headers = cudnn ? gn_headers_of(search, cudnn) : (gn_headers){0};
    if (cudnn && !headers.folder)
        headers = orphan_headers(check, GN_CUDNN_FAMILY, cudnn);
    if (!headers.folder)
        return;
    gn_component(check, "cudnn_headers", headers.folder, text_of(check, headers.version), "");
    const char *fix = gn_fix_headers(search, GN_CUDNN_FAMILY, cudnn->file->path,
                                     (gn_version){1, {gn_search_cuda(search)}});
    const char *text = gn_root_read(&check->host->root, headers.path, NULL);
    const gpunn_component *library = NULL;
    GN_EACH (const gpunn_component, component, check->report->components)
        library = strcmp(component->name, "cudnn") == 0 ? component : library;
    gn_version version = library ? gn_version_parse(library->version) : cudnn->version;
    if (!headers.version.count && text && strstr(text, "cudnn_version.h"))
        gn_warning(check, "headers-incomplete", "cudnn", fix,
                   "%s includes cudnn_version.h, which is missing: since cuDNN 8, all of cudnn*.h "
                   "must be copied",
                   headers.path);
    else if (gn_version_compare(headers.version, version, 1) != 0 ||
             gn_version_compare(headers.version, version, 2) > 0)
        gn_warning(
            check, "header-library-mismatch", "cudnn", gn_fix_reinstall(search, cudnn),
            "%s is cuDNN %s, but the library %s is %s. A program needs the major that it was "
            "built with, and at least its minor",
            headers.path, text_of(check, headers.version), cudnn->file->path,
            text_of(check, version));
}

static gn_version compiler_version(gn_check *check, const char *path)
{
    gn_host *host = check->host;
    if (check->live)
        return ask(check, path, "-dumpversion", "");
    const char *real = gn_root_resolve(&host->root, path);
    const char *dash = real ? strrchr(gn_basename(real), '-') : NULL;
    gn_version version = gn_version_parse(dash ? dash + 1 : NULL);
    gn_list folders = gn_root_glob(&host->root, "/usr/lib/gcc", "*/[0-9]*");
    return version.count || folders.count != 1 ? version
                                               : gn_version_parse(gn_basename(folders.items[0]));
}

static void check_host_compiler(gn_check *check, const char *nvcc, gn_version cuda,
                                const char *include)
{
    gn_host *host = check->host;
    const char *chosen = gn_host_variable(host, "NVCC_CCBIN");
    const char *path =
        chosen && *chosen == '/' ? chosen : gn_host_program(host, chosen ? chosen : "gcc");
    if (path && gn_root_is_folder(&host->root, path))
        path = gn_path(check->pool, path, "gcc");
    /* Debian's nvcc is a wrapper that brings a gcc of the right age. */
    if (!chosen && strcmp(nvcc, "/usr/bin/nvcc") == 0 &&
        gn_root_exists(&host->root, "/usr/lib/nvidia-cuda-toolkit/bin/gcc"))
        return;
    if (!path || !gn_root_exists(&host->root, path)) {
        gn_finding(check, host->foreign ? GPUNN_SEVERITY_NOTE : GPUNN_SEVERITY_WARNING,
                   "host-compiler-missing", "nvcc", gn_fix_package(host, "g++", "gcc-c++", "gcc"),
                   "nvcc needs a host compiler, and %s was not found", chosen ? chosen : "gcc");
        return;
    }
    gn_version version = compiler_version(check, path);
    gn_component(check, "host_compiler", path, text_of(check, version), "");
    int newest = include ? gn_number_after(&check->search,
                                           gn_path(check->pool, include, "crt/host_config.h"),
                                           "#if __GNUC__ >")
                         : -1;
    if (newest < 0)
        newest = gn_newest_gcc(cuda);
    if (newest > 0 && version.part[0] > newest && !strstr(path, "clang"))
        gn_warning(check, "host-compiler-too-new", "nvcc",
                   gn_format(check->pool, "%s && export NVCC_PREPEND_FLAGS='-ccbin g++-%d'",
                             gn_fix_package(host, gn_format(check->pool, "g++-%d", newest),
                                            gn_format(check->pool, "gcc%d-c++", newest),
                                            gn_format(check->pool, "gcc%d", newest)),
                             newest),
                   "nvcc %s takes gcc up to %d, but %s is %s (\"unsupported GNU version\")",
                   text_of(check, cuda), newest, path, text_of(check, version));
}

static void check_nvcc(gn_check *check)
{
    gn_search *search = &check->search;
    gn_pool *pool = check->pool;
    const char *ours = gn_toolkit_program(search, "nvcc");
    const char *on_path = gn_host_program(check->host, "nvcc");
    const char *nvcc = on_path ? on_path : ours;
    const char *real = nvcc ? gn_root_resolve(&check->host->root, nvcc) : NULL;
    if (!real)
        return;
    gn_headers own =
        first_headers(check, GN_CUDART_FAMILY,
                      gn_include_folders(search, gn_folder(pool, gn_folder(pool, real))));
    gn_version version = check->live ? ask(check, nvcc, "--version", ", V") : (gn_version){0};
    if (!version.count)
        version = gn_version_parse(gn_file_string(gn_host_file(check->host, real),
                                                  "Cuda compilation tools, release ", true));
    if (!version.count)
        version = own.version;
    gn_component(check, "nvcc", real, text_of(check, version), on_path ? "" : "not on PATH");

    int cuda = gn_search_cuda(search);
    if (version.count && cuda && version.part[0] != cuda)
        gn_warning(check, "nvcc-mismatch", "nvcc",
                   ours ? "eval \"$(gpunn-config --env)\"" : gn_fix_nvcc(search, cuda),
                   "the first nvcc on PATH, %s, is CUDA %s, but the chosen libraries are CUDA %d%s",
                   nvcc, text_of(check, version), cuda,
                   ours ? gn_format(pool, ", whose nvcc is %s", ours) : "");
    check_host_compiler(check, nvcc, version, own.folder);
}

void gn_check_build_tools(gn_check *check)
{
    if (check->off >> GN_LIBRARY_DRIVER & 1)
        return;
    check_link_path(check, check_cuda_headers(check).version);
    check_cudnn_headers(check);
    check_nvcc(check);
}
