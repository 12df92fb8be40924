/* --cflags, --libs, --env and --prefix. */
#include "check/toolkit.h"

#include "check/check.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct errand {
    gn_toolkit *toolkit;
    gpunn_status (*work)(gn_toolkit *toolkit);
} errand;

static gpunn_status open_and_work(void *user)
{
    const errand *job = user;
    gn_toolkit *toolkit = job->toolkit;
    GN_TRY(gn_search_open(&toolkit->search, &toolkit->pool, toolkit->options.sysroot,
                          toolkit->options.pid));
    toolkit->search.for_builds = true;
    gn_host_find_cards(&toolkit->search.host);
    GN_EACH (const gn_card, card, toolkit->search.host.cards)
        toolkit->search.capability = GN_MAX(toolkit->search.capability, card->capability);
    return job->work(toolkit);
}

gpunn_status gn_toolkit_run(const gpunn_check_options *options, gn_toolkit *toolkit,
                            gpunn_status (*work)(gn_toolkit *toolkit), char **text)
{
    GN_TRY(gn_check_options_read(options, &toolkit->options));
    gpunn_status status = gn_pool_run(&toolkit->pool, open_and_work, &(errand){toolkit, work});
    if (status == GPUNN_OK && text) {
        *text = strdup(toolkit->text);
        status = *text ? GPUNN_OK : gn_no_memory();
    }
    gn_search_close(&toolkit->search);
    gn_pool_free(&toolkit->pool);
    return status;
}

gn_copy *gn_toolkit_copy(gn_search *search, gn_family family)
{
    gn_copy *copy = gn_nearest(search, family);
    int cuda = gn_search_cuda(search);
    bool fits = copy && (!cuda || !copy->cuda || copy->cuda == cuda);
    return fits && copy->verdict != GN_DAMAGED ? copy : NULL;
}

gn_list gn_toolkit_includes(gn_search *search, const gn_copy *copy)
{
    static const char *const marks[] = {"crt/host_defines.h", "nv/target", "cccl/nv/target"};
    gn_list folders = {0};
    const gn_copy *runtime = gn_toolkit_copy(search, GN_CUDART_FAMILY);
    const char *main = runtime ? gn_headers_of(search, runtime).folder : NULL;
    gn_list near = gn_header_folders(search, runtime ? runtime : copy, true);
    int cuda = gn_search_cuda(search);
    GN_EACH (const char, folder, near) {
        gn_headers headers = gn_headers_in(search, GN_CUDART_FAMILY, folder);
        if (!main && headers.folder &&
            (!cuda || !headers.version.count || headers.version.part[0] == cuda))
            main = folder;
    }
    if (!main)
        return folders;
    gn_list_add(search->pool, &folders, main);
    near = gn_header_folders(search, runtime ? runtime : copy, false);
    for (size_t i = 0; i < GN_COUNT(marks); i++) {
        const char *home = NULL;
        for (size_t j = 0; j <= near.count && !home; j++) {
            const char *folder = j ? near.items[j - 1] : main;
            home = gn_root_exists(&search->host.root, gn_path(search->pool, folder, marks[i]))
                       ? folder
                       : NULL;
        }
        if (home)
            gn_list_add_new(search->pool, &folders,
                            gn_starts(marks[i], "cccl/") ? gn_path(search->pool, home, "cccl")
                                                         : home);
    }
    return folders;
}

/* The folder of libgpunn.so if it is not the one that it was configured for, else NULL. */
static const char *moved_libdir(gn_pool *pool)
{
    const char *own = gn_own_file(pool);
    const char *folder = own ? gn_folder(pool, own) : NULL;
    const gn_root here = gn_own_root(pool);
    const char *configured = gn_root_resolve(&here, GN_LIBDIR);
    bool stays =
        !folder || gn_ends(folder, "/.libs") || (configured && strcmp(folder, configured) == 0);
    return stays ? NULL : folder;
}

static const char *below_prefix(const char *folder, const char *otherwise)
{
    return gn_starts(folder, GN_PREFIX "/") ? folder + strlen(GN_PREFIX) : otherwise;
}

static const char *own_prefix(gn_pool *pool)
{
    const char *libdir = moved_libdir(pool);
    const char *tail = below_prefix(GN_LIBDIR, "/lib");
    if (!libdir)
        return GN_PREFIX;
    return gn_ends(libdir, tail) ? gn_substring(pool, libdir, strlen(libdir) - strlen(tail))
                                 : gn_folder(pool, libdir);
}

static const char *own_includedir(gn_pool *pool)
{
    return moved_libdir(pool)
               ? gn_format(pool, "%s%s", own_prefix(pool), below_prefix(GN_INCLUDEDIR, "/include"))
               : GN_INCLUDEDIR;
}

const char *gn_own_headers(gn_pool *pool, const char *name)
{
    return gn_format(pool, "%s/gpunn/%s", own_includedir(pool), name);
}

static void add_flag(gn_toolkit *toolkit, gn_list *flags, const char *flag, const char *value)
{
    gn_list_add_new(&toolkit->pool, flags,
                    gn_format(&toolkit->pool, "%s%s", flag, gn_quote(&toolkit->pool, value)));
}

static gpunn_status find_library(gn_toolkit *toolkit, const gn_copy **copy)
{
    const char *name = toolkit->argument;
    toolkit->cudnn7 = strcasecmp(name, "cudnn7") == 0;
    gn_family family = strcasecmp(name, "cuda") == 0 ? GN_CUDART_FAMILY
                       : toolkit->cudnn7             ? GN_CUDNN_FAMILY
                                                     : gn_family_named(name);
    if (family == GN_FAMILY_COUNT || family == GN_DRIVER_FAMILY)
        return gn_invalid("there are no flags for '%s': the names are cuda, nvrtc, cublas, cufft, "
                          "cusolver, cudnn and cudnn7",
                          name);
    *copy = gn_toolkit_copy(&toolkit->search, family);
    if (*copy)
        return GPUNN_OK;
    gn_flaw flaw = gn_explain(&toolkit->search, family);
    return gn_fail(GPUNN_ERROR_NOT_INSTALLED, "%s. To fix it: %s", flaw.message, flaw.fix);
}

static gpunn_status write_cflags(gn_toolkit *toolkit)
{
    gn_search *search = &toolkit->search;
    gn_pool *pool = &toolkit->pool;
    gn_list flags = {0};
    if (!toolkit->argument) {
        add_flag(toolkit, &flags, "-I", own_includedir(pool));
        toolkit->text = moved_libdir(pool) ? flags.items[0] : GN_PC_CFLAGS;
        return GPUNN_OK;
    }
    const gn_copy *copy = NULL;
    GN_TRY(find_library(toolkit, &copy));
    gn_headers headers = gn_headers_of(search, copy);
    if (!headers.folder)
        return gn_fail(GPUNN_ERROR_NOT_INSTALLED, "%s has no headers (%s). To fix it: %s",
                       gn_copy_describe(search, copy), gn_families[copy->family].header,
                       gn_fix_headers(search, copy->family, copy->file->path,
                                      (gn_version){1, {gn_search_cuda(search)}}));
    if (toolkit->cudnn7)
        add_flag(toolkit, &flags, "-I", gn_own_headers(pool, "cudnn7"));
    if (*headers.suffix) {
        add_flag(toolkit, &flags, "-I", gn_own_headers(pool, "suffixed"));
        add_flag(toolkit, &flags, "-DGPUNN_CUDNN_SUFFIX=", headers.suffix);
    }
    gn_list folders = {0};
    gn_list_add(pool, &folders, headers.folder);
    /* cuSOLVER's headers include those of cuBLAS and cuSPARSE, which wheels keep apart. */
    gn_list near =
        copy->family == GN_CUSOLVER_FAMILY ? gn_header_folders(search, copy, false) : (gn_list){0};
    GN_EACH (const char, folder, near)
        if (gn_root_glob(&search->host.root, folder, "cu[bs][lp]a*.h").count)
            gn_list_add(pool, &folders, folder);
    gn_list includes = gn_toolkit_includes(search, copy);
    GN_EACH (const char, folder, includes)
        gn_list_add(pool, &folders, folder);
    GN_EACH (const char, folder, folders)
        if (strcmp(folder, "/usr/include") != 0)
            add_flag(toolkit, &flags, "-I", folder);
    toolkit->text = gn_join(pool, &flags, " ");
    return GPUNN_OK;
}

/* Wheels have no libNAME.so for -lNAME to find, and where there is one it may be another major's.
 */
static void add_link_flags(gn_toolkit *toolkit, const gn_copy *copy, gn_file *file,
                           gn_list *folders, gn_list *names)
{
    gn_host *host = &toolkit->search.host;
    gn_pool *pool = &toolkit->pool;
    const char *base = gn_basename(file->path);
    const char *stem = gn_substring(pool, base, strcspn(base, "."));
    const char *folder = gn_folder(pool, file->path);
    const char *bare = gn_format(pool, "%s.so", stem);
    if (gn_host_file(host, gn_path(pool, folder, bare)) != file &&
        gn_host_file(host, gn_path(pool, copy->place->folder, bare)) == file)
        folder = copy->place->folder;
    gn_list_add_new(pool, folders, folder);
    if (gn_host_file(host, gn_path(pool, folder, bare)) == file)
        add_flag(toolkit, names, "-l", stem + strlen("lib"));
    else
        add_flag(toolkit, names, "-l:", base);
}

static gpunn_status write_libs(gn_toolkit *toolkit)
{
    gn_pool *pool = &toolkit->pool;
    gn_list folders = {0};
    gn_list names = {0};
    const gn_copy *copy = NULL;
    if (!toolkit->argument && !moved_libdir(pool)) {
        toolkit->text = GN_PC_LIBS;
        return GPUNN_OK;
    }
    if (toolkit->argument) {
        GN_TRY(find_library(toolkit, &copy));
        add_link_flags(toolkit, copy, copy->file, &folders, &names);
        if (copy->family == GN_CUBLAS_FAMILY)
            add_link_flags(toolkit, copy, (gn_file *)copy->parts.items[0], &folders, &names);
        const gn_copy *runtime = gn_toolkit_copy(&toolkit->search, GN_CUDART_FAMILY);
        if (runtime && copy->family != GN_NVRTC_FAMILY)
            add_link_flags(toolkit, runtime, runtime->file, &folders, &names);
        GN_EACH (const gn_file, file, copy->files)
            gn_list_add_new(pool, &folders, gn_folder(pool, file->path));
    } else {
        gn_list_add(pool, &folders, moved_libdir(pool));
        gn_list_add(pool, &names, "-lgpunn");
    }
    gn_list flags = {0};
    GN_EACH (const char, folder, folders) {
        if (gn_host_is_system_folder(&toolkit->search.host, folder))
            continue;
        add_flag(toolkit, &flags, "-L", folder);
        add_flag(toolkit, &flags, strchr(folder, ',') ? "-Xlinker -rpath -Xlinker " : "-Wl,-rpath,",
                 folder);
    }
    GN_EACH (const char, name, names)
        gn_list_add(pool, &flags, name);
    toolkit->text = gn_join(pool, &flags, " ");
    return GPUNN_OK;
}

static void add_export(gn_toolkit *toolkit, gn_list *lines, const char *name, const char *value)
{
    gn_list_add(&toolkit->pool, lines,
                gn_format(&toolkit->pool, "export %s=%s\n", name, gn_quote(&toolkit->pool, value)));
}

/* An empty entry would mean the current folder, so the colon comes only with an old value. */
static void add_prepend(gn_toolkit *toolkit, gn_list *lines, const char *name,
                        const gn_list *folders)
{
    gn_pool *pool = &toolkit->pool;
    if (folders->count)
        gn_list_add(pool, lines,
                    gn_format(pool, "export %s=%s\"${%s:+:$%s}\"\n", name,
                              gn_quote(pool, gn_join(pool, folders, ":")), name, name));
}

static gpunn_status write_exports(gn_toolkit *toolkit)
{
    gn_search *search = &toolkit->search;
    gn_host *host = &search->host;
    gn_pool *pool = &toolkit->pool;
    gn_list lines = {0};
    gn_list libraries = {0};
    const gn_copy *main = NULL;
    /* cuDNN first, since a toolkit's folder may hold an older one. */
    static const gn_family order[] = {GN_CUDNN_FAMILY, GN_CUDART_FAMILY, GN_CUBLAS_FAMILY,
                                      GN_NVRTC_FAMILY, GN_CUFFT_FAMILY,  GN_CUSOLVER_FAMILY};
    for (size_t i = 0; i < GN_COUNT(order); i++) {
        const gn_copy *copy = gn_toolkit_copy(search, order[i]);
        if (!copy)
            continue;
        if (order[i] == GN_CUDNN_FAMILY) {
            add_export(toolkit, &lines, "CUDNN_ROOT", gn_copy_root(search, copy));
        } else if (!main) {
            main = copy;
            add_export(toolkit, &lines, "CUDA_HOME", gn_copy_root(search, copy));
            add_export(toolkit, &lines, "CUDA_PATH", gn_copy_root(search, copy));
        }
        GN_EACH (const gn_file, file, copy->files)
            if (!gn_host_is_system_folder(host, gn_folder(pool, file->path)))
                gn_list_add_new(pool, &libraries, gn_folder(pool, file->path));
    }
    if (!lines.count)
        return gn_fail(GPUNN_ERROR_NOT_INSTALLED,
                       "neither CUDA nor cuDNN was found: run gpunn-config --check");
    const gn_copy *driver = gn_choose(search, GN_DRIVER_FAMILY);
    if (driver && gn_host_lookup(host, "libcuda.so.1", NULL).file != driver->file)
        gn_list_add_new(pool, &libraries, driver->place->folder);

    gn_list programs = {0};
    const char *nvcc = gn_toolkit_program(search, "nvcc");
    if (nvcc && strcmp(nvcc, "/usr/bin/nvcc") != 0)
        gn_list_add(pool, &programs, gn_folder(pool, nvcc));
    add_prepend(toolkit, &lines, "PATH", &programs);
    add_prepend(toolkit, &lines, "LD_LIBRARY_PATH", &libraries);
    toolkit->text = gn_join(pool, &lines, "");
    return GPUNN_OK;
}

static gpunn_status write_prefix(gn_toolkit *toolkit)
{
    toolkit->text = own_prefix(&toolkit->pool);
    return GPUNN_OK;
}

static gpunn_status give(const char *call, const gpunn_check_options *options, const char *argument,
                         gpunn_status (*work)(gn_toolkit *toolkit), char **text)
{
    gn_toolkit toolkit = {.argument = argument};
    if (!text)
        return gn_finish(call, gn_invalid("the pointer for the text is NULL"));
    *text = NULL;
    return gn_finish(call, gn_toolkit_run(options, &toolkit, work, text));
}

gpunn_status gpunn_toolkit_cflags(const gpunn_check_options *options, const char *library,
                                  char **text)
{
    return give("gpunn_toolkit_cflags", options, library, write_cflags, text);
}

gpunn_status gpunn_toolkit_libs(const gpunn_check_options *options, const char *library,
                                char **text)
{
    return give("gpunn_toolkit_libs", options, library, write_libs, text);
}

gpunn_status gpunn_toolkit_exports(const gpunn_check_options *options, char **text)
{
    return give("gpunn_toolkit_exports", options, NULL, write_exports, text);
}

gpunn_status gpunn_prefix(char **text)
{
    return give("gpunn_prefix", NULL, NULL, write_prefix, text);
}
