/* Applies the table of layouts to a root. */
#include "discover/layouts.h"

#include <fnmatch.h>
#include <string.h>

#define CUDNN_HINT(text) {GN_ROW_CUDNN_HINT, text, NULL},
#define CUDA_HINT(text) {GN_ROW_CUDA_HINT, text, NULL},
#define DEFAULT_ROOT(text) {GN_ROW_DEFAULT_ROOT, text, NULL},
#define ROOT(text) {GN_ROW_ROOT, text, NULL},
#define INNER(text) {GN_ROW_INNER, text, NULL},
#define SIBLING(when, text) {GN_ROW_SIBLING, text, when},
#define LIBDIR(text) {GN_ROW_LIBDIR, text, NULL},
#define INCLUDEDIR(text) {GN_ROW_INCLUDEDIR, text, NULL},
#define DRIVERDIR(text) {GN_ROW_DRIVERDIR, text, NULL},

static const struct {
    gn_row_kind kind;
    const char *text, *when;
} rows[] = {
#include "discover/layouts.def"
};

gn_list gn_layout_rows(const gn_search *search, gn_row_kind kind)
{
    const gn_host *host = &search->host;
    gn_list list = {0};
    for (size_t i = 0; i < GN_COUNT(rows); i++) {
        if (rows[i].kind != kind)
            continue;
        const char *text = gn_replace(host->pool, rows[i].text, "@MA@", host->multiarch);
        if (!strstr(text, "@TARGET@"))
            gn_list_add(host->pool, &list, text);
        else
            for (const char *const *target = host->targets; *target; target++)
                gn_list_add(host->pool, &list, gn_replace(host->pool, text, "@TARGET@", *target));
    }
    return list;
}

/* The folders under `root` that match the pattern, without links. */
static void add_matches(const gn_search *search, const char *root, const char *pattern,
                        gn_list *folders)
{
    const gn_root *view = &search->host.root;
    if (*pattern == '~') {
        root = gn_host_variable(&search->host, "HOME");
        pattern++;
    }
    if (!root || *root != '/')
        return;
    gn_list paths = gn_root_glob(view, root, pattern);
    GN_EACH (const char, path, paths) {
        const char *real = gn_root_is_folder(view, path) ? gn_root_resolve(view, path) : NULL;
        if (real)
            gn_list_add_new(search->pool, folders, real);
    }
}

gn_list gn_layout_folders(const gn_search *search, const char *root, gn_row_kind kind)
{
    gn_list folders = {0};
    gn_list list = gn_layout_rows(search, kind);
    GN_EACH (const char, pattern, list)
        add_matches(search, root, pattern, &folders);
    return folders;
}

gn_list gn_library_folders(const gn_search *search, const char *root)
{
    return gn_layout_folders(search, root, GN_ROW_LIBDIR);
}

gn_list gn_include_folders(const gn_search *search, const char *root)
{
    return gn_layout_folders(search, root, GN_ROW_INCLUDEDIR);
}

const char *gn_root_of(const gn_search *search, const char *folder)
{
    gn_pool *pool = search->pool;
    if (gn_ends(folder, "/stubs"))
        folder = gn_folder(pool, folder);
    gn_list tails = gn_layout_rows(search, GN_ROW_LIBDIR);
    gn_list includes = gn_layout_rows(search, GN_ROW_INCLUDEDIR);
    GN_EACH (const char, tail, includes)
        gn_list_add(pool, &tails, tail);
    gn_list_add(pool, &tails, "bin");

    size_t cut = 0;
    GN_EACH (const char, tail, tails)
        if (gn_ends(folder, gn_path(pool, "", tail)))
            cut = GN_MAX(cut, strlen(tail) + 1);
    return cut == strlen(folder) ? "/" : gn_substring(pool, folder, strlen(folder) - cut);
}

const char *gn_copy_root(const gn_search *search, const gn_copy *copy)
{
    return gn_root_of(search, copy->place->folder);
}

const char *gn_toolkit_program(gn_search *search, const char *name)
{
    for (gn_family family = GN_FAMILY_COUNT - 1; family > GN_DRIVER_FAMILY; family--) {
        const gn_copy *copy = family == GN_CUDNN_FAMILY ? NULL : gn_nearest(search, family);
        if (!copy || copy->cuda != gn_search_cuda(search))
            continue;
        GN_EACH (const char, root, copy->place->install->roots) {
            const char *path = gn_path(search->pool, gn_path(search->pool, root, "bin"), name);
            if (gn_root_exists(&search->host.root, path))
                return path;
        }
    }
    return NULL;
}

void gn_add_siblings(const gn_search *search, gn_list *roots)
{
    gn_list tried = {0};
    GN_EACH (const char, member, *roots) {
        for (size_t i = 0; i < GN_COUNT(rows); i++) {
            if (rows[i].kind != GN_ROW_SIBLING || fnmatch(rows[i].when, member, 0) != 0)
                continue;
            const char *text =
                gn_replace(search->pool, rows[i].text, "@NAME@", gn_basename(member));
            if (gn_list_add_new(search->pool, &tried,
                                gn_path(search->pool, gn_folder(search->pool, member), text)))
                add_matches(search, member, text, roots);
        }
    }
}
