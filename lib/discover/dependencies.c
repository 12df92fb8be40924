/* Follows what a copy's files need, down to symbols and symbol versions. */
#include "discover/fix.h"

#include <string.h>

enum {
    MAX_DEPTH = 16
};

const char *gn_missing_symbol(gn_file *file, gn_file *library)
{
    /* A symbol without a version is the library's if it has the library's prefix. */
    static const char *const prefixes[][2] = {{"libnvJitLink.", "__nvJitLink"},
                                              {"libnvJitLink.", "nvJitLink"},
                                              {"libcusparse.", "cusparse"},
                                              {"libcublasLt.", "cublasLt"}};
    const char *name = library->soname ? library->soname : gn_basename(library->path);
    gn_list imports = gn_file_imports(file);
    GN_EACH (const gn_import, import, imports) {
        bool asked = import->need && strcmp(import->need->library, name) == 0;
        for (size_t i = 0; i < GN_COUNT(prefixes) && !import->need; i++)
            asked |= gn_starts(name, prefixes[i][0]) && gn_starts(import->name, prefixes[i][1]);
        if (asked && !gn_file_exports(library, import->name))
            return import->name;
    }
    return NULL;
}

static bool has_file(const gn_list *files, const gn_file *file)
{
    GN_EACH (const gn_file, known, *files)
        if (known == file)
            return true;
    return false;
}

static gn_file *with_soname(const gn_list *files, const char *name)
{
    GN_EACH (gn_file, file, *files)
        if (strcmp(file->soname ? file->soname : gn_basename(file->path), name) == 0)
            return file;
    return NULL;
}

static const char *chain(gn_search *search, const gn_copy *copy, const gn_requester *requester)
{
    const char *text = gn_basename(requester->file->path);
    for (const gn_requester *at = requester->parent; at; at = at->parent)
        text = gn_format(search->pool, "%s -> %s", gn_basename(at->file->path), text);
    return gn_format(search->pool, "%s cannot load: %s", gn_copy_describe(search, copy), text);
}

/* libcusparse.so.12 is CUDA 12 or 13, and its nvJitLink tells which. */
static bool is_for_cuda(gn_file *file, int cuda)
{
    GN_EACH (const char, name, file->needed)
        if (gn_starts(name, "libnvJitLink.") && cuda)
            return gn_version_of_name(name).part[0] == cuda;
    return true;
}

/* A library of the toolkit that is in no family, such as nvJitLink: from the copy's own install
 * if that has a fit one. Failing any fit one, the first unfit. */
static gn_lookup find_companion(gn_search *search, const gn_copy *copy, gn_file *user,
                                const char *name)
{
    gn_list folders = {0};
    gn_list_add(search->pool, &folders, gn_folder(search->pool, user->path));
    gn_list_add_new(search->pool, &folders, copy->place->folder);
    GN_EACH (const char, root, copy->place->install->roots) {
        gn_list own = gn_library_folders(search, root);
        GN_EACH (const char, folder, own)
            gn_list_add_new(search->pool, &folders, folder);
    }
    const gn_list *places = gn_places(search, copy->family);
    GN_EACH (const gn_place, place, *places)
        gn_list_add_new(search->pool, &folders, place->folder);

    gn_lookup unfit = {0};
    GN_EACH (const char, folder, folders) {
        const char *path = gn_path(search->pool, folder, name);
        gn_lookup lookup = {gn_host_file(&search->host, path), path, NULL, NULL};
        if (lookup.file->state == GN_FILE_ABSENT || !is_for_cuda(lookup.file, copy->cuda))
            continue;
        if (!gn_file_flaw(search, lookup.file, path).code && !gn_missing_symbol(user, lookup.file))
            return lookup;
        unfit = unfit.file ? unfit : lookup;
    }
    return unfit;
}

static gn_lookup find_toolkit_file(gn_search *search, gn_copy *copy, gn_file *user,
                                   const char *name)
{
    gn_file *file = with_soname(&copy->parts, name);
    if (!file)
        file = gn_host_loaded(&search->host, name);
    gn_family family = gn_family_of_file(name);
    if (!file && family != GN_FAMILY_COUNT && family != copy->family) {
        const gn_copy *other = gn_choose_for(search, family, copy->cuda);
        file = other ? with_soname(&other->parts, name) : NULL;
    }
    return file ? (gn_lookup){file, file->path, NULL, NULL}
                : find_companion(search, copy, user, name);
}

static bool follow_needs(gn_search *search, gn_copy *copy, const gn_requester *requester,
                         gn_list *visited, int depth);

static bool follow_need(gn_search *search, gn_copy *copy, const gn_requester *requester,
                        const char *name, gn_list *visited, int depth)
{
    gn_host *host = &search->host;
    /* Loading by path satisfies a soname, but a name such as libnvrtc.so is the loader's to find.
     */
    bool ours = gn_is_toolkit_file(name) && gn_version_of_name(name).count;
    gn_lookup lookup = ours ? find_toolkit_file(search, copy, requester->file, name)
                            : gn_host_lookup(host, name, requester);
    if (!lookup.file && gn_may_be_absent(search, name))
        return true;
    if (!lookup.file) {
        gn_copy_reject(
            search, copy, GN_DAMAGED, "dependency-missing",
            gn_fix_dependency(search, name, copy->cuda), "%s needs %s, which %s",
            chain(search, copy, requester), name,
            lookup.skipped
                ? gn_format(search->pool, "is unusable: %s",
                            gn_file_flaw(search, lookup.skipped, lookup.skipped->path).message)
                : "is missing from the loader's path");
        return false;
    }
    gn_flaw flaw = gn_file_flaw(search, lookup.file, lookup.path);
    if (flaw.code) {
        gn_copy_reject(search, copy, GN_DAMAGED, flaw.code,
                       flaw.fix ? flaw.fix : gn_fix_dependency(search, name, copy->cuda),
                       "%s needs %s, but %s", chain(search, copy, requester), name, flaw.message);
        return false;
    }
    bool is_one_release = has_file(&copy->parts, lookup.file) &&
                          gn_version_of_name(lookup.file->path).count >= 3 &&
                          gn_version_of_name(requester->file->path).count >= 3;
    const char *symbol =
        ours && !is_one_release ? gn_missing_symbol(requester->file, lookup.file) : NULL;
    if (symbol) {
        gn_copy_reject(search, copy, GN_DAMAGED, "symbol-missing",
                       gn_fix_dependency(search, name, copy->cuda),
                       "%s needs the symbol %s, which %s lacks: that is an older or other release",
                       chain(search, copy, requester), symbol, lookup.file->path);
        return false;
    }
    const char *version = gn_missing_version(requester->file, name, lookup.file);
    if (version) {
        gn_copy_reject(search, copy, GN_DAMAGED, "symbol-version-missing",
                       gn_fix_old_library(search, &lookup),
                       "%s needs version %s of %s, and %s is too old for that",
                       chain(search, copy, requester), version, name, lookup.file->path);
        return false;
    }
    const gn_requester next = {lookup.file, lookup.path, requester};
    if (!follow_needs(search, copy, &next, visited, depth + 1))
        return false;
    if (ours && !has_file(&copy->files, lookup.file))
        gn_list_add(search->pool, &copy->files, lookup.file);
    return true;
}

static bool follow_needs(gn_search *search, gn_copy *copy, const gn_requester *requester,
                         gn_list *visited, int depth)
{
    if (depth > MAX_DEPTH || has_file(visited, requester->file))
        return true;
    gn_list_add(search->pool, visited, requester->file);
    GN_EACH (const char, name, requester->file->needed)
        if (strcmp(name, "libcuda.so.1") != 0 &&
            !follow_need(search, copy, requester, name, visited, depth))
            return false;
    return true;
}

void gn_copy_resolve(gn_search *search, gn_copy *copy)
{
    gn_list visited = {0};
    GN_EACH (gn_file, part, copy->parts) {
        const gn_requester requester = {part, part->path, NULL};
        if (!follow_needs(search, copy, &requester, &visited, 0))
            return;
        if (!has_file(&copy->files, part))
            gn_list_add(search->pool, &copy->files, part);
    }
}

const char *gn_missing_version(const gn_file *file, const char *name, const gn_file *library)
{
    const char *newest = NULL;
    GN_EACH (const gn_version_need, need, file->version_needs)
        if (!need->weak && library->versions.count && strcmp(need->library, name) == 0 &&
            !gn_list_has(&library->versions, need->version) &&
            (!newest || strverscmp(need->version, newest) > 0))
            newest = need->version;
    return newest;
}

bool gn_may_be_absent(gn_search *search, const char *name)
{
    static const char *const glibc[] = {"libc.so.6", "libm.so.",    "libdl.so.", "libpthread.so.",
                                        "librt.so.", "libutil.so.", "ld-linux",  "ld64.so."};
    gn_host *host = &search->host;
    bool is_glibc = false;
    for (size_t i = 0; i < GN_COUNT(glibc); i++)
        is_glibc |= gn_starts(name, glibc[i]);
    if (!is_glibc && !gn_starts(name, "libstdc++.") && !gn_starts(name, "libgcc_s."))
        return false;
    if (gn_host_lookup(host, "libc.so.6", NULL).file)
        return is_glibc;
    return !gn_root_list(&host->root, "/lib", "ld-musl-*").count;
}
