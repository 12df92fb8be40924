/* Finds the headers that go with a library, and reads their versions. */
#include "discover/search.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int gn_number_after(gn_search *search, const char *path, const char *marker)
{
    const char *text = gn_root_read(&search->host.root, path, NULL);
    while (text && (text = strstr(text, marker))) {
        text += strlen(marker);
        size_t gap = strspn(text, " \t");
        if (gap && isdigit((unsigned char)text[gap]))
            return gn_version_parse(text + gap).part[0];
    }
    return -1;
}

static gn_version read_macros(gn_search *search, gn_family family, const char *path)
{
    const char *parts[] = {"MAJOR", "MINOR", family == GN_CUDNN_FAMILY ? "PATCHLEVEL" : "PATCH"};
    gn_version version = {0};
    for (size_t i = 0; i < GN_COUNT(parts); i++) {
        const char *marker =
            gn_format(search->pool, "define %s%s", gn_families[family].macro, parts[i]);
        int number = gn_number_after(search, path, marker);
        if (number < 0)
            break;
        version.part[version.count++] = number;
    }
    return version;
}

/* Where the alternatives system has not made cudnn.h, there is only cudnn_v9.h. */
static gn_headers cudnn_headers_in(gn_search *search, const char *folder, int major)
{
    gn_pool *pool = search->pool;
    const gn_root *root = &search->host.root;
    gn_list names = gn_root_list(root, folder, "cudnn_v[0-9]*.h");
    gn_headers best = {0};
    for (size_t i = 0; i <= names.count; i++) {
        const char *name = i ? names.items[i - 1] : "cudnn.h";
        gn_headers headers = {folder, gn_path(pool, folder, name), "", {0}};
        if (!gn_root_exists(root, headers.path))
            continue;
        headers.suffix =
            gn_substring(pool, name + strlen("cudnn"), strlen(name) - strlen("cudnn.h"));
        const char *split = gn_format(pool, "cudnn_version%s.h", headers.suffix);
        headers.version = read_macros(search, GN_CUDNN_FAMILY, headers.path);
        if (!headers.version.count)
            headers.version = read_macros(search, GN_CUDNN_FAMILY, gn_path(pool, folder, split));
        if (!best.folder || (!best.version.count && headers.version.count) ||
            (best.version.part[0] != major && headers.version.part[0] == major))
            best = headers;
    }
    return best;
}

static gn_headers headers_for(gn_search *search, gn_family family, const char *folder, int major)
{
    if (family == GN_CUDNN_FAMILY)
        return cudnn_headers_in(search, folder, major);
    const gn_family_facts *facts = &gn_families[family];
    gn_headers headers = {folder, gn_path(search->pool, folder, facts->header), "", {0}};
    const char *versioned =
        facts->version_header ? gn_path(search->pool, folder, facts->version_header) : headers.path;
    bool is_runtime = family == GN_CUDART_FAMILY;
    if (is_runtime && !gn_root_exists(&search->host.root, headers.path))
        headers.path = versioned;
    if (!gn_root_exists(&search->host.root, headers.path))
        return (gn_headers){0};
    int number = is_runtime ? gn_number_after(search, versioned, "define CUDART_VERSION") : -1;
    if (number > 0)
        headers.version = (gn_version){2, {number / 1000, number % 1000 / 10}};
    else if (facts->macro)
        headers.version = read_macros(search, family, versioned);
    return headers;
}

gn_headers gn_headers_in(gn_search *search, gn_family family, const char *folder)
{
    return headers_for(search, family, folder, 0);
}

static void add_install_folders(gn_search *search, const gn_install *install, gn_list *folders)
{
    GN_EACH (const char, root, install->roots) {
        gn_list own = gn_include_folders(search, root);
        GN_EACH (const char, folder, own)
            gn_list_add_new(search->pool, folders, folder);
        /* Some people keep headers and libraries in one folder. */
        gn_list_add_new(search->pool, folders, root);
    }
}

gn_list gn_header_folders(gn_search *search, const gn_copy *copy, bool others)
{
    gn_list folders = {0};
    if (copy) {
        add_install_folders(search, copy->place->install, &folders);
        const char *parent = gn_folder(search->pool, gn_folder(search->pool, copy->file->path));
        gn_list_add_new(search->pool, &folders, gn_path(search->pool, parent, "include"));
    }
    if (!others)
        return folders;
    gn_places(search, GN_CUDART_FAMILY);
    GN_EACH (const gn_install, install, search->installs)
        add_install_folders(search, install, &folders);
    static const char *const variables[] = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"};
    for (size_t i = 0; i < GN_COUNT(variables); i++) {
        gn_list listed = gn_host_path_variable(&search->host, variables[i]);
        GN_EACH (const char, folder, listed)
            gn_list_add_new(search->pool, &folders, folder);
    }
    return folders;
}

gn_headers gn_headers_of(gn_search *search, const gn_copy *copy)
{
    /* libcudart.so.11.0 serves all of CUDA 11. */
    int parts = copy->family == GN_CUDART_FAMILY && copy->version.count < 3 ? 1 : 2;
    size_t own = gn_header_folders(search, copy, false).count;
    gn_list folders = gn_header_folders(search, copy, true);
    gn_headers first = {0};
    for (size_t i = 0; i < folders.count; i++) {
        gn_headers headers = headers_for(search, copy->family, folders.items[i], copy->number);
        if (headers.version.count && gn_version_compare(headers.version, copy->version, parts) == 0)
            return headers;
        if (!first.folder && i < own)
            first = headers;
        /* Headers of another release beside the library are what a build would get. */
        if (i + 1 == own && first.folder)
            break;
    }
    return first;
}
