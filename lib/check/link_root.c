/* --link-root: a conventional tree of links to the chosen set, with a list of what it made. */
#include "check/toolkit.h"

#include <errno.h>

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char manifest[] = ".gpunn-links";
static const char heading[] = "# Links made by gpunn-config --link-root\n";
static const char *const subfolders[] = {"bin", "include", "lib64", "lib64/stubs"};

typedef struct entry {
    const char *name;   /* below the folder */
    const char *target; /* of the link */
} entry;

typedef struct tree {
    gn_search *search;
    gn_pool *pool;
    gn_root here; /* the tree is made in our root, whichever is searched */
    const char *folder;
    gn_list wanted, made; /* of entry: the new tree, and what the last run left */
} tree;

static const entry *find(const gn_list *entries, const char *name)
{
    GN_EACH (const entry, item, *entries)
        if (strcmp(item->name, name) == 0)
            return item;
    return NULL;
}

/* The first wish for a name counts. */
static void add_entry(gn_pool *pool, gn_list *entries, const char *name, const char *target)
{
    if (find(entries, name) || strpbrk(name, "\t\n") || strchr(target, '\n'))
        return;
    entry *item = gn_allocate(pool, sizeof *item);
    *item = (entry){name, target};
    gn_list_add(pool, entries, item);
}

static void want(tree *t, const char *subfolder, const char *name, const char *target)
{
    add_entry(t->pool, &t->wanted, *subfolder ? gn_path(t->pool, subfolder, name) : name, target);
}

static void want_matches(tree *t, const char *subfolder, const char *folder, const char *patterns)
{
    gn_list list = gn_split(t->pool, patterns, " ");
    GN_EACH (const char, pattern, list) {
        gn_list paths = gn_root_glob(&t->search->host.root, folder, pattern);
        GN_EACH (const char, path, paths)
            if (!gn_starts(gn_basename(path), "cudnn") && !gn_starts(gn_basename(path), "__"))
                want(t, subfolder, gn_basename(path), path);
    }
}

/* A library under its own name, its soname and the linker's name, which wheels lack. */
static void want_library(tree *t, const gn_file *file)
{
    const char *base = gn_basename(file->path);
    want(t, "lib64", base, file->path);
    if (!file->soname || strchr(file->soname, '/') || !strstr(file->soname, ".so"))
        return;
    want(t, "lib64", file->soname, file->path);
    size_t stem = (size_t)(strstr(file->soname, ".so") - file->soname) + strlen(".so");
    want(t, "lib64", gn_substring(t->pool, file->soname, stem), file->path);
}

/* The rest of the toolkit, such as cuRAND, but no other release of a family that was chosen. */
static void want_neighbours(tree *t, const gn_copy *copy)
{
    gn_host *host = &t->search->host;
    gn_list folders = {0};
    gn_list_add(t->pool, &folders, copy->place->folder);
    GN_EACH (const char, root, copy->place->install->roots) {
        gn_list more =
            strcmp(root, "/usr") == 0 ? (gn_list){0} : gn_library_folders(t->search, root);
        GN_EACH (const char, folder, more)
            gn_list_add_new(t->pool, &folders, folder);
    }
    GN_EACH (const char, folder, folders) {
        gn_list names = gn_root_list(&host->root, folder, "lib*");
        GN_EACH (const char, name, names) {
            if (!gn_is_toolkit_file(name) || gn_starts(name, "libcudnn") ||
                gn_family_of_file(name) != GN_FAMILY_COUNT)
                continue;
            const char *path = gn_path(t->pool, folder, name);
            if (gn_ends(name, ".a"))
                want(t, "lib64", name, path);
            else if (gn_host_file(host, path)->state == GN_FILE_SOUND)
                want_library(t, gn_host_file(host, path));
        }
        want_matches(t, "lib64/stubs", folder, "stubs/libcuda.so stubs/libnvidia-ml.so");
    }
}

/* A folder that CUDA shares with the system or with conda gives only CUDA's own. */
static void want_headers(tree *t, const char *folder)
{
    static const char own[] = "cuda* cub cub[l]* cuComplex.h cuf[fi]* cus[op]* curand* cupti* "
                              "cooperative_groups* crt nv nv[A-Zbfjmprtv]* "
                              "npp* thrust cccl builtin_types.h channel_descriptor.h "
                              "common_functions.h device_* driver_* fatbinary* "
                              "host_config.h host_defines.h library_types.h math_constants.h "
                              "math_functions.h mma.h sm_* surface_* "
                              "texture_* vector_*";
    const gn_root *root = &t->search->host.root;
    bool is_shared = gn_starts(folder, "/usr/include") ||
                     strcmp(folder, "/usr/local/include") == 0 ||
                     gn_root_exists(root, gn_path(t->pool, folder, "../conda-meta"));
    want_matches(t, "include", folder, is_shared && !gn_ends(folder, "/cuda") ? own : "*");
}

static gpunn_status want_cudnn(tree *t, const gn_copy *cudnn, bool cudnn7)
{
    gn_headers headers = cudnn ? gn_headers_of(t->search, cudnn) : (gn_headers){0};
    if (!headers.folder)
        return cudnn7 ? gn_fail(GPUNN_ERROR_NOT_INSTALLED,
                                "cudnn7 needs cuDNN and its headers: run gpunn-config --check")
                      : GPUNN_OK;
    if (cudnn7) {
        const char *own = gn_own_headers(t->pool, "cudnn7");
        want(t, "include", "cudnn.h", gn_path(t->pool, own, "linked_cudnn.h"));
        want(t, "include", "gpunn_cudnn7.h", gn_path(t->pool, own, "gpunn_cudnn7.h"));
        want(t, "include", "gpunn_real_cudnn.h", headers.path);
    }
    const char *ending = gn_format(t->pool, "%s.h", headers.suffix);
    gn_list names =
        gn_root_list(&t->search->host.root, headers.folder, gn_format(t->pool, "cudnn*%s", ending));
    GN_EACH (const char, name, names)
        want(t, "include", gn_format(t->pool, "%.*s.h", (int)(strlen(name) - strlen(ending)), name),
             gn_path(t->pool, headers.folder, name));
    return GPUNN_OK;
}

/* nvcc looks for its profile beside the name that it was run by, and for the rest above that. */
static void want_programs(tree *t)
{
    const char *nvcc = gn_toolkit_program(t->search, "nvcc");
    if (!nvcc)
        return;
    const char *folder = gn_folder(t->pool, nvcc);
    want_matches(t, "bin", folder,
                 "nvcc nvcc.profile crt ptxas fatbinary nvlink cudafe++ bin2c cuobjdump nvdisasm "
                 "nvprune cu++filt "
                 "cuda-gdb compute-sanitizer");
    want_matches(t, "", gn_folder(t->pool, folder), "nvvm targets extras version.txt version.json");
}

static gpunn_status plan(tree *t, bool cudnn7)
{
    gn_search *search = t->search;
    GN_TRY(want_cudnn(t, gn_toolkit_copy(search, GN_CUDNN_FAMILY), cudnn7));
    const gn_copy *any = NULL;
    for (gn_family family = GN_FAMILY_COUNT - 1; family > GN_DRIVER_FAMILY; family--) {
        const gn_copy *copy = gn_toolkit_copy(search, family);
        if (!copy)
            continue;
        any = any ? any : copy;
        GN_EACH (const gn_file, file, copy->files)
            want_library(t, file);
        const char *headers = family == GN_CUDNN_FAMILY ? NULL : gn_headers_of(search, copy).folder;
        if (headers)
            want_headers(t, headers);
    }
    if (!any)
        return gn_fail(GPUNN_ERROR_NOT_INSTALLED,
                       "neither CUDA nor cuDNN was found: run gpunn-config --check");
    gn_list includes = gn_toolkit_includes(search, any);
    GN_EACH (const char, folder, includes)
        if (!gn_ends(folder, "/cccl"))
            want_headers(t, folder);
    if (any->family != GN_CUDNN_FAMILY) {
        want_neighbours(t, any);
        gn_list folders = gn_header_folders(search, any, false);
        GN_EACH (const char, folder, folders)
            if (gn_root_glob(&search->host.root, folder, "cu[rs][ap][na][dr]*.h").count)
                want_headers(t, folder);
    }
    want_programs(t);
    want(t, "", "lib", "lib64");
    return GPUNN_OK;
}

static const char *path_of(const tree *t, const char *name)
{
    return gn_path(t->pool, t->folder, name);
}

/* Only a link that is still as we left it is ours. */
static bool is_ours(const tree *t, const char *name)
{
    const entry *made = find(&t->made, name);
    const char *target = made ? gn_root_link(&t->here, path_of(t, name)) : NULL;
    return target && strcmp(target, made->target) == 0;
}

static gpunn_status refuse(const tree *t, const char *name)
{
    return gn_invalid("%s is in the way, and gpunn did not make it: nothing was changed",
                      path_of(t, name));
}

static gpunn_status survey(tree *t)
{
    struct stat status;
    const char *text = gn_root_read(&t->here, path_of(t, manifest), NULL);
    if (lstat(path_of(t, manifest), &status) == 0 &&
        (!S_ISREG(status.st_mode) || !text || !gn_starts(text, heading)))
        return refuse(t, manifest);
    gn_list lines = gn_split(t->pool, text, "\n");
    GN_EACH (char, line, lines) {
        const char *name = strsep(&line, "\t");
        if (line && !strstr(name, ".."))
            add_entry(t->pool, &t->made, name, line);
    }
    for (size_t i = 0; i < GN_COUNT(subfolders); i++)
        if (lstat(path_of(t, subfolders[i]), &status) == 0 && !S_ISDIR(status.st_mode))
            return refuse(t, subfolders[i]);
    GN_EACH (const entry, item, t->wanted)
        if (lstat(path_of(t, item->name), &status) == 0 && !is_ours(t, item->name))
            return refuse(t, item->name);
    return GPUNN_OK;
}

static gpunn_status cannot(const char *verb, const char *path)
{
    return gn_invalid("cannot %s %s: %s", verb, path, strerror(errno));
}

static gpunn_status make_folders(const tree *t, const char *path)
{
    for (const char *end = path + 1; end[-1]; end++) {
        const char *part =
            *end == '/' || !*end ? gn_substring(t->pool, path, (size_t)(end - path)) : NULL;
        if (part && mkdir(part, 0777) != 0 && errno != EEXIST)
            return cannot("make", part);
    }
    return GPUNN_OK;
}

/* The list is written before the links, so that a run that is cut short leaves none unlisted. */
static gpunn_status build(tree *t)
{
    for (size_t i = 0; i < GN_COUNT(subfolders); i++)
        GN_TRY(make_folders(t, path_of(t, subfolders[i])));
    GN_EACH (const entry, item, t->made)
        if (is_ours(t, item->name) && unlink(path_of(t, item->name)) != 0)
            return cannot("remove", path_of(t, item->name));
    const char *list = path_of(t, manifest);
    FILE *file = fopen(list, "we");
    if (!file)
        return cannot("write", list);
    fputs(heading, file);
    GN_EACH (const entry, item, t->wanted)
        fprintf(file, "%s\t%s\n", item->name, item->target);
    if (fclose(file) != 0)
        return cannot("write", list);
    GN_EACH (const entry, item, t->wanted)
        if (symlink(item->target, path_of(t, item->name)) != 0)
            return cannot("make", path_of(t, item->name));
    return GPUNN_OK;
}

static gpunn_status link_root(gn_toolkit *toolkit)
{
    tree t = {.search = &toolkit->search, .pool = &toolkit->pool, .folder = toolkit->argument};
    t.here = gn_own_root(t.pool);
    if (!t.folder || !*t.folder)
        return gn_invalid("the folder's name is empty");
    if (*t.folder != '/')
        t.folder = gn_path(t.pool, ".", t.folder);
    /* A tree that is searched would otherwise be linked to itself. */
    toolkit->search.avoided = gn_root_resolve(&t.here, t.folder);
    if (toolkit->search.avoided && !gn_root_exists(&t.here, path_of(&t, manifest)))
        toolkit->search.avoided = NULL;
    GN_TRY(plan(&t, toolkit->cudnn7));
    GN_TRY(survey(&t));
    return build(&t);
}

gpunn_status gpunn_toolkit_link(const gpunn_check_options *options, const char *folder, int cudnn7)
{
    gn_toolkit toolkit = {.argument = folder, .cudnn7 = cudnn7 != 0};
    return gn_finish("gpunn_toolkit_link", gn_toolkit_run(options, &toolkit, link_root, NULL));
}
