/* Turns the table of layouts, the hints and the loader's folders into an ordered list of places. */
#include "discover/layouts.h"

#include <string.h>

enum {
    DRIVER_ONLY = 1U << GN_DRIVER_FAMILY,
    CUDNN_ONLY = 1U << GN_CUDNN_FAMILY,
    TOOLKIT = ((1U << GN_FAMILY_COUNT) - 1) & ~DRIVER_ONLY
};

static gn_install *new_install(gn_search *search, gn_install like)
{
    gn_install *install = gn_allocate(search->pool, sizeof *install);
    *install = (gn_install){{0}, like.origin, like.rank, like.families};
    gn_list_add(search->pool, &search->installs, install);
    return install;
}

static void add_place(gn_search *search, const gn_install *install, const char *folder,
                      const char *named)
{
    gn_list *places = install->families == DRIVER_ONLY ? &search->driver_places : &search->places;
    const char *real = gn_root_resolve(&search->host.root, folder);
    if (!real || (search->avoided && strcmp(gn_root_of(search, real), search->avoided) == 0))
        return;
    gn_place *place = gn_allocate(search->pool, sizeof *place);
    *place = (gn_place){.folder = real, .install = install, .named = named, .index = places->count};
    GN_EACH (const gn_place, known, *places)
        if (!known->named && strcmp(known->folder, real) == 0 &&
            !(install->families & ~known->install->families))
            return;
    gn_list_add(search->pool, places, place);
}

static bool is_known_root(const gn_search *search, const char *root, unsigned families)
{
    GN_EACH (const gn_install, install, search->installs)
        if (!(families & ~install->families) && gn_list_has(&install->roots, root))
            return true;
    return false;
}

/* Adds a root and its siblings as one install, starting with `first` unless that is NULL. */
static void add_install(gn_search *search, gn_install like, const char *root, const char *first,
                        const char *named)
{
    if (!first && is_known_root(search, root, like.families))
        return;
    gn_install *install = new_install(search, like);
    if (named)
        add_place(search, install, first, named);
    if (first && like.rank != GN_LOADED)
        add_place(search, install, first, NULL);
    gn_list_add(search->pool, &install->roots, root);

    gn_add_siblings(search, &install->roots);
    if (like.rank == GN_LOADED)
        return;
    GN_EACH (const char, member, install->roots) {
        gn_list folders = gn_library_folders(search, member);
        GN_EACH (const char, folder, folders)
            add_place(search, install, folder, NULL);
    }
}

static void add_inner_installs(gn_search *search, gn_install like, const char *root)
{
    gn_list inner = gn_layout_folders(search, root, GN_ROW_INNER);
    GN_EACH (const char, folder, inner)
        add_install(search, like, folder, NULL, NULL);
}

static void add_library_folder(gn_search *search, gn_install like, const char *folder,
                               const char *named)
{
    const char *real = gn_root_resolve(&search->host.root, folder);
    if (real && like.families == DRIVER_ONLY)
        add_place(search, new_install(search, like), real, named);
    else if (real)
        add_install(search, like, gn_root_of(search, real), real, named);
}

/* Takes a root, an include folder, a library folder or a file. */
static bool add_anything(gn_search *search, gn_install like, const char *path)
{
    const gn_root *view = &search->host.root;
    const char *real = gn_root_resolve(view, path);
    if (!real)
        return false;
    bool is_file = !gn_root_is_folder(view, real);
    const char *folder = is_file ? gn_folder(search->pool, real) : real;
    bool is_library = is_file && gn_family_of_file(gn_basename(real)) != GN_FAMILY_COUNT;
    add_library_folder(search, like, folder, is_library ? real : NULL);
    add_inner_installs(search, like, gn_root_of(search, folder));
    /* A header or a program may be a link that leads away from its root. */
    if (is_file && !is_library)
        add_library_folder(search, like, gn_folder(search->pool, path), NULL);
    return true;
}

static void add_hint(gn_search *search, gn_hint *hint, gn_rank rank, unsigned families)
{
    gn_pool *pool = search->pool;
    const gn_install like = {{0}, hint->variable, rank, families};
    const char *home = gn_host_variable(&search->host, "HOME");
    gn_list paths = gn_split(pool, hint->value, "");
    if (!gn_root_exists(&search->host.root, hint->value))
        paths = gn_split(pool, hint->value, ":;");
    gn_pool_limit(pool, hint->variable, paths.count);
    hint->problem = "does not exist";
    GN_EACH (const char, raw, paths) {
        const char *path = gn_trim(pool, raw);
        if (home && (gn_starts(path, "~/") || strcmp(path, "~") == 0))
            path = gn_format(pool, "%s%s", home, path + 1);
        if (*path == '/' && add_anything(search, like, path))
            hint->problem = NULL;
        else if (*path != '/' && hint->problem)
            hint->problem = "is not an absolute path, and libraries are never taken from the "
                            "current folder";
    }
}

static void add_hints(gn_search *search, gn_row_kind kind)
{
    gn_list variables = gn_layout_rows(search, kind);
    GN_EACH (const char, variable, variables) {
        const char *value = gn_host_variable(&search->host, variable);
        value = value ? gn_trim(search->pool, value) : "";
        if (!*value)
            continue;
        gn_hint *hint = gn_allocate(search->pool, sizeof *hint);
        *hint = (gn_hint){variable, value, kind == GN_ROW_CUDNN_HINT, NULL};
        gn_list_add(search->pool, &search->hints, hint);
        add_hint(search, hint, GN_HINTED, hint->for_cudnn ? CUDNN_ONLY : TOOLKIT);
    }
}

static void add_loaded(gn_search *search, unsigned families)
{
    GN_EACH (const char, path, search->host.loaded) {
        gn_family family = gn_family_of_file(gn_basename(path));
        const char *real =
            families >> family & 1 ? gn_root_resolve(&search->host.root, path) : NULL;
        if (real && !gn_starts(gn_basename(real), "libcudnn_") && !strstr(real, "-builtins"))
            add_library_folder(search,
                               (gn_install){{0}, "the running process", GN_LOADED, 1U << family},
                               gn_folder(search->pool, real), real);
    }
}

/* A libgpunn.so in a system folder is no bundle: that folder keeps its usual turn. */
static void add_beside(gn_search *search, unsigned families)
{
    const char *own = search->host.foreign ? NULL : gn_own_file(search->pool);
    if (!own || gn_host_is_system_folder(&search->host, gn_folder(search->pool, own)))
        return;
    gn_install *install =
        new_install(search, (gn_install){{0}, "the folder of libgpunn", GN_BESIDE, families});
    add_place(search, install, gn_folder(search->pool, own), NULL);
}

static void add_python(gn_search *search, gn_install like, const char *root)
{
    gn_list inner = gn_layout_folders(search, root, GN_ROW_INNER);
    GN_EACH (const char, folder, inner)
        if (strstr(folder, "-packages/"))
            add_install(search, like, folder, NULL, NULL);
}

/* A module that the interpreter imports later gets the copies that we load, so take its own. */
static void add_interpreter(gn_search *search)
{
    gn_pool *pool = search->pool;
    const gn_install like = {{0}, "the running Python", GN_INTERPRETER, TOOLKIT};
    const gn_list *programs = &search->host.programs;
    if (!programs->count || !gn_starts(gn_basename(programs->items[0]), "python"))
        return;
    for (size_t i = programs->count; i-- > 0;)
        add_python(search, like, gn_folder(pool, gn_folder(pool, programs->items[i])));
}

static void add_recorded(gn_search *search)
{
    static const struct {
        const char *path;
        unsigned families;
    } recorded[] = {{GN_CUDNN_LIBDIR, CUDNN_ONLY},
                    {GN_CUDNN_INCLUDEDIR, CUDNN_ONLY},
                    {GN_CUDA_LIBDIR, TOOLKIT},
                    {GN_CUDA_INCLUDEDIR, TOOLKIT}};
    for (size_t i = 0; i < GN_COUNT(recorded) && !search->host.foreign; i++)
        if (*recorded[i].path)
            add_library_folder(search,
                               (gn_install){{0}, "configure", GN_RECORDED, recorded[i].families},
                               recorded[i].path, NULL);
}

static void add_folders(gn_search *search, const gn_list *folders, const char *origin,
                        unsigned families)
{
    GN_EACH (const char, folder, *folders)
        add_library_folder(search, (gn_install){{0}, origin, GN_REST, families}, folder, NULL);
}

static void add_loader_folders(gn_search *search, const gn_list *folders, unsigned families)
{
    GN_EACH (const gn_loader_folder, folder, *folders)
        add_library_folder(search, (gn_install){{0}, folder->origin, GN_REST, families},
                           folder->path, NULL);
}

static void add_cached(gn_search *search, const char *prefix, unsigned families)
{
    gn_list paths = gn_host_cached(&search->host, prefix);
    gn_list folders = {0};
    GN_EACH (const char, path, paths)
        gn_list_add_new(search->pool, &folders, gn_folder(search->pool, path));
    add_folders(search, &folders, "the loader cache", families);
}

static void add_program_run_path(gn_search *search, unsigned families)
{
    if (!search->host.programs.count)
        return;
    const gn_file *program = gn_host_file(&search->host, search->host.programs.items[0]);
    gn_list folders = gn_host_run_path(
        &search->host, program->runpath ? program->runpath : program->rpath, program->path);
    add_folders(search, &folders, "the program's run path", families);
}

static void add_roots(gn_search *search, gn_row_kind kind)
{
    const gn_install like = {{0}, "a usual place", GN_REST, TOOLKIT};
    gn_list roots = gn_layout_folders(search, "/", kind);
    GN_EACH (const char, root, roots)
        add_install(search, like, root, NULL, NULL);
    GN_EACH (const char, root, roots)
        add_inner_installs(search, like, root);
}

/* The folder above the bin folder of a program on PATH, or NULL. */
static const char *program_root(const gn_search *search, const char *name, bool follow)
{
    const char *path = gn_host_program(&search->host, name);
    if (path && follow)
        path = gn_root_resolve(&search->host.root, path);
    return path ? gn_folder(search->pool, gn_folder(search->pool, path)) : NULL;
}

static void add_rest(gn_search *search)
{
    gn_host *host = &search->host;
    add_loader_folders(search, &host->library_path, TOOLKIT);
    add_program_run_path(search, TOOLKIT);
    GN_EACH (gn_hint, hint, search->hints)
        if (hint->for_cudnn)
            add_hint(search, hint, GN_REST, TOOLKIT);
    static const char *const pythons[] = {"VIRTUAL_ENV", "PYTHONPATH"};
    for (size_t i = 0; i < GN_COUNT(pythons); i++) {
        gn_list roots = gn_host_path_variable(host, pythons[i]);
        GN_EACH (const char, root, roots)
            add_inner_installs(search, (gn_install){{0}, pythons[i], GN_REST, TOOLKIT}, root);
    }
    const char *root = program_root(search, "nvcc", true);
    if (root)
        add_install(search, (gn_install){{0}, "nvcc on PATH", GN_REST, TOOLKIT}, root, NULL, NULL);

    add_roots(search, GN_ROW_DEFAULT_ROOT);
    add_cached(search, "libcu", TOOLKIT);
    add_loader_folders(search, &host->system_folders, TOOLKIT);
    add_roots(search, GN_ROW_ROOT);
    add_folders(search, &host->uncached_folders, "ld.so.conf", TOOLKIT);
    root = program_root(search, "python3", false);
    if (root)
        add_python(search, (gn_install){{0}, "python3 on PATH", GN_REST, TOOLKIT}, root);

    gn_list folders = {0};
    GN_EACH (const gn_place, place, search->places)
        if (place->install->rank == GN_LOADED)
            gn_list_add_new(search->pool, &folders, place->folder);
    add_folders(search, &folders, "beside a loaded library", TOOLKIT);
}

static void add_hinted_drivers(gn_search *search)
{
    gn_list variables = gn_layout_rows(search, GN_ROW_CUDA_HINT);
    GN_EACH (const char, variable, variables) {
        const char *value = gn_host_variable(&search->host, variable);
        gn_list folders = gn_library_folders(search, value ? gn_trim(search->pool, value) : NULL);
        GN_EACH (const char, folder, folders)
            if (!gn_host_is_system_folder(&search->host, folder))
                add_library_folder(search, (gn_install){{0}, variable, GN_HINTED, DRIVER_ONLY},
                                   folder, NULL);
    }
}

/* The driver is no part of a toolkit, so the system's loader nearly always has the word. */
static void add_driver_places(gn_search *search)
{
    gn_host *host = &search->host;
    add_loaded(search, DRIVER_ONLY);
    add_hinted_drivers(search);
    add_beside(search, DRIVER_ONLY);
    add_loader_folders(search, &host->library_path, DRIVER_ONLY);
    add_program_run_path(search, DRIVER_ONLY);
    add_cached(search, "libcuda.so", DRIVER_ONLY);
    add_loader_folders(search, &host->system_folders, DRIVER_ONLY);
    gn_list folders = gn_layout_folders(search, "/", GN_ROW_DRIVERDIR);
    add_folders(search, &folders, "a usual place", DRIVER_ONLY);
    add_folders(search, &host->uncached_folders, "ld.so.conf", DRIVER_ONLY);
}

const gn_list *gn_places(gn_search *search, gn_family family)
{
    if (family == GN_DRIVER_FAMILY) {
        if (!search->driver_places.count)
            add_driver_places(search);
        return &search->driver_places;
    }
    if (!search->placed) {
        search->placed = true;
        add_loaded(search, TOOLKIT);
        add_hints(search, GN_ROW_CUDNN_HINT);
        add_hints(search, GN_ROW_CUDA_HINT);
        add_beside(search, TOOLKIT);
        add_interpreter(search);
        add_recorded(search);
        add_rest(search);
    }
    return &search->places;
}

const gn_list *gn_place_names(gn_search *search, gn_place *place)
{
    if (!place->listed)
        place->names = gn_root_list(&search->host.root, place->folder, "lib[cn][uv]*.so*");
    place->listed = true;
    return &place->names;
}
