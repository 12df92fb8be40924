/* --for: follows somebody else's binary as the system's loader would, without running it. */
#include "check/check.h"

#include <string.h>

enum {
    MAX_OBJECTS = 2000
};

typedef struct walk {
    gn_check *check;
    gn_host *host;
    gn_list objects; /* of gn_requester, in order of loading */
    gn_list names;   /* that have been asked for */
    gn_list copies;  /* of gn_copy: NVIDIA's libraries among the objects */
    bool incomplete; /* a library is missing, so a symbol that nothing defines may be its */
} walk;

static const char *component_of(const char *name)
{
    gn_family family = gn_family_of_file(name);
    return family != GN_FAMILY_COUNT  ? gn_families[family].name
           : gn_is_toolkit_file(name) ? "cuda"
                                      : "file";
}

static const char *chain(walk *w, const gn_requester *requester)
{
    const gn_requester *top = w->objects.items[0];
    const char *text = gn_basename(requester->opened_as);
    for (const gn_requester *at = requester; at != top && at->parent; at = at->parent)
        text = gn_format(w->host->pool, "%s -> %s", gn_basename(at->parent->opened_as), text);
    return text;
}

/* "libcublas.so.11 (cuBLAS of CUDA 11)" */
static const char *describe_need(walk *w, const char *name)
{
    gn_family family = gn_family_of_file(name);
    gn_version version = gn_version_of_name(name);
    if (family == GN_CUDNN_FAMILY && version.count)
        return gn_format(w->host->pool, "%s (cuDNN %d)", name, version.part[0]);
    int cuda = family == GN_FAMILY_COUNT ? 0 : gn_cuda_of_library(family, version);
    return cuda ? gn_format(w->host->pool, "%s (%s of CUDA %d)", name, gn_families[family].title,
                            cuda)
                : name;
}

/* A plug-in gets these from the program that loads it. */
static bool comes_with_host_program(const walk *w, const char *name)
{
    static const char *const prefixes[] = {"libmex.",   "libmx.",
                                           "libmat.",   "libmw",
                                           "libMatlab", "libjvm.",
                                           "libjava.",  "libjawt.",
                                           "libpython", "liboct",
                                           "libR.so",   "libtorch",
                                           "libc10",    "libtensorflow_framework",
                                           "libjulia"};
    const gn_requester *top = w->objects.items[0];
    for (size_t i = 0; i < GN_COUNT(prefixes) && !top->file->is_program && !w->host->pid; i++)
        if (gn_starts(name, prefixes[i]))
            return true;
    return false;
}

static void report_missing(walk *w, const gn_requester *requester, const char *name,
                           const gn_lookup *lookup, gpunn_severity severity)
{
    gn_search *search = &w->check->search;
    gn_pool *pool = search->pool;
    gn_family family = gn_family_of_file(name);
    const char *code = "dependency-missing";
    const char *fix =
        gn_version_of_name(name).count && family != GN_FAMILY_COUNT && family != GN_DRIVER_FAMILY
            ? gn_fix_soname(search, name)
            : gn_fix_dependency(search, name, search->settled ? search->cuda : 0);
    const char *more = "";
    const gn_copy *other = family == GN_FAMILY_COUNT ? NULL : gn_nearest(search, family);
    if (other && other->verdict != GN_DAMAGED && gn_version_of_name(name).count &&
        other->number != gn_version_of_name(name).part[0]) {
        code = "other-release-installed";
        more = gn_format(pool,
                         "; found only %s%s. Install the release that it needs beside that one, "
                         "and never rename a file",
                         gn_copy_describe(search, other),
                         other->cuda ? gn_format(pool, ", for CUDA %d", other->cuda) : "");
    }
    const gn_list *places =
        gn_places(search, family == GN_FAMILY_COUNT ? GN_CUDART_FAMILY : family);
    GN_EACH (const gn_place, place, *places) {
        const char *path = gn_path(pool, place->folder, name);
        if (gn_file_flaw(search, gn_host_file(w->host, path), path).code)
            continue;
        code = "library-off-path";
        more = gn_format(pool, "; it is installed in %s, where the loader does not look",
                         place->folder);
        fix = gn_fix_add_folder(search, place->folder);
        break;
    }
    if (lookup->skipped) {
        gn_flaw flaw = gn_file_flaw(search, lookup->skipped, lookup->skipped->path);
        more = gn_format(pool, "%s; %s", more, flaw.message);
    }
    if (comes_with_host_program(w, name)) {
        severity = GPUNN_SEVERITY_NOTE;
        more = "; the program that loads this file should bring it, which --pid can confirm";
        fix = "";
    }
    gn_finding(w->check, severity, code, component_of(name), fix,
               "%s needs %s, which the loader does not find%s", chain(w, requester),
               describe_need(w, name), more);
}

/* A RUNPATH ranks below LD_LIBRARY_PATH, so a site's module can hide the copy that came with the
 * file. */
static void notice_shadow(walk *w, const gn_requester *requester, const char *name,
                          const gn_lookup *lookup)
{
    gn_search *search = &w->check->search;
    if (lookup->origin != gn_library_path || !gn_is_toolkit_file(name) || !requester->file->runpath)
        return;
    gn_list folders = gn_host_run_path(w->host, requester->file->runpath, requester->opened_as);
    GN_EACH (const char, folder, folders) {
        gn_file *own = gn_host_file(w->host, gn_path(search->pool, folder, name));
        if (own->state != GN_FILE_SOUND || gn_file_same(own, lookup->file))
            continue;
        gn_version got = gn_file_version(lookup->file);
        gn_version hidden = gn_file_version(own);
        gn_finding(w->check,
                   gn_version_compare(got, hidden, 2) < 0 ? GPUNN_SEVERITY_ERROR
                                                          : GPUNN_SEVERITY_WARNING,
                   "shadowed", component_of(name), gn_fix_remove(search, lookup->path),
                   "LD_LIBRARY_PATH entry %s gives %s the library %s, which hides its own %s",
                   gn_folder(search->pool, lookup->path), chain(w, requester), lookup->file->path,
                   own->path);
        return;
    }
}

static const gn_requester *find_object(const walk *w, const char *name)
{
    GN_EACH (const gn_requester, object, w->objects)
        if (strcmp(gn_basename(object->opened_as), name) == 0 ||
            (object->file->soname && strcmp(object->file->soname, name) == 0))
            return object;
    return NULL;
}

static gn_requester *add_object(walk *w, gn_file *file, const char *path,
                                const gn_requester *parent)
{
    gn_requester *object = gn_allocate(w->host->pool, sizeof *object);
    *object = (gn_requester){file, path, parent};
    gn_list_add(w->host->pool, &w->objects, object);
    return object;
}

static void add_library(walk *w, const char *name, const gn_lookup *lookup)
{
    gn_search *search = &w->check->search;
    gn_family family = gn_family_of_file(name);
    if (family == GN_FAMILY_COUNT ||
        !gn_starts(name, gn_format(search->pool, "%s.so", gn_families[family].stem)))
        return;
    gn_copy *copy = gn_copy_at(search, family, lookup->path);
    gn_copy_judge(search, copy);
    gn_list_add(search->pool, &w->copies, copy);
    gn_component(w->check, gn_families[family].name, lookup->file->path,
                 gn_version_text(search->pool, copy->version),
                 gn_format(search->pool, "for %s, through %s", name, lookup->origin));

    if (copy->verdict >= GN_UNSUITED)
        gn_error(w->check, copy->flaw.code, gn_families[family].name, copy->flaw.fix, "%s",
                 copy->flaw.message);
}

/* Returns the object that answers to the name, or NULL. */
static const gn_requester *load(walk *w, const gn_requester *requester, const char *name,
                                gpunn_severity severity)
{
    gn_search *search = &w->check->search;
    const gn_requester *known = find_object(w, name);
    if (known || w->objects.count > MAX_OBJECTS || !gn_list_add_new(search->pool, &w->names, name))
        return known;
    gn_lookup lookup = gn_host_lookup(w->host, name, requester);
    gn_trace(w->check, "%s needs %s: %s", gn_basename(requester->opened_as), name,
             lookup.file ? gn_format(search->pool, "%s (%s)", lookup.file->path, lookup.origin)
                         : "not found");
    gn_flaw flaw = lookup.file ? gn_file_flaw(search, lookup.file, lookup.path) : (gn_flaw){0};
    if (!lookup.file || flaw.code)
        w->incomplete |=
            lookup.file || gn_is_toolkit_file(name) || gn_family_of_file(name) != GN_FAMILY_COUNT;
    if (!lookup.file && !gn_may_be_absent(search, name))
        report_missing(w, requester, name, &lookup, severity);
    if (flaw.code)
        gn_finding(w->check, severity, flaw.code, component_of(name),
                   flaw.fix ? flaw.fix : gn_fix_dependency(search, name, 0),
                   "%s needs %s, but %s; %s leads to it", chain(w, requester),
                   describe_need(w, name), flaw.message, lookup.origin);
    if (!lookup.file || flaw.code)
        return NULL;
    notice_shadow(w, requester, name, &lookup);
    add_library(w, name, &lookup);
    return add_object(w, lookup.file, lookup.path, requester);
}

static void load_cudnn_parts(walk *w, const gn_requester *front, const gn_copy *copy)
{
    gn_search *search = &w->check->search;
    gn_pool *pool = search->pool;
    const char *home = gn_folder(pool, front->file->path);
    for (const char *const *part = gn_cudnn_parts(copy->number); *part; part++) {
        const char *name =
            gn_format(pool, "libcudnn_%s.so.%s", *part, gn_version_text(pool, copy->version));
        if (copy->number < 9 || !gn_host_lookup(w->host, name, front).file)
            name = gn_format(pool, "libcudnn_%s.so.%d", *part, copy->number);
        const gn_requester *object = load(w, front, name, GPUNN_SEVERITY_ERROR);
        if (!object)
            return;
        gn_version version = gn_file_version(object->file);
        bool differs = gn_version_compare(version, copy->version, 3) != 0;
        if (!differs && strcmp(gn_folder(pool, object->file->path), home) == 0)
            continue;
        gn_finding(w->check, differs ? GPUNN_SEVERITY_ERROR : GPUNN_SEVERITY_WARNING,
                   "mixed-installs", "cudnn", gn_fix_add_folder(search, home),
                   "%s would take a part from another install or version: %s",
                   gn_copy_describe(search, copy), object->file->path);
        return;
    }
    if (copy->cuda && copy->number >= 8)
        load(w, w->objects.items[w->objects.count - 1],
             gn_format(pool, "libcublasLt.so.%d", copy->cuda), GPUNN_SEVERITY_ERROR);
}

/* What the object opens by name while it runs. */
static void load_hidden_needs(walk *w, const gn_requester *object)
{
    gn_pool *pool = w->host->pool;
    GN_EACH (const gn_copy, copy, w->copies) {
        if (copy->file != object->file)
            continue;
        if (copy->family == GN_CUDNN_FAMILY)
            load_cudnn_parts(w, object, copy);
        if (copy->family != GN_NVRTC_FAMILY || copy->version.count < 2 ||
            copy->number < GN_OLDEST_CUDA)
            continue;
        const char *name =
            gn_format(pool, "libnvrtc-builtins.so.%d.%d", copy->number, copy->version.part[1]);
        bool is_beside =
            gn_root_exists(&w->host->root, gn_path(pool, gn_folder(pool, copy->file->path), name));
        load(w, object, name, is_beside ? GPUNN_SEVERITY_WARNING : GPUNN_SEVERITY_ERROR);
    }
    if (object != w->objects.items[0] || gn_is_toolkit_file(gn_basename(object->opened_as)))
        return;
    for (gn_family family = GN_NVRTC_FAMILY; family < GN_FAMILY_COUNT; family++) {
        const char *prefix = gn_format(pool, "%s.so.", gn_families[family].stem);
        gn_version version = gn_version_parse(gn_file_string(object->file, prefix, true));
        if (version.count)
            load(w, object, gn_format(pool, "%s%s", prefix, gn_version_text(pool, version)),
                 GPUNN_SEVERITY_WARNING);
    }
}

static const char *newest_like(const gn_file *library, const char *version)
{
    const char *newest = "none";
    size_t stem = strcspn(version, "0123456789");
    GN_EACH (const char, name, library->versions)
        if (strncmp(name, version, stem) == 0 && gn_version_parse(name + stem).count &&
            (*newest == 'n' || strverscmp(name, newest) > 0))
            newest = name;
    return newest;
}

static bool check_versions(walk *w, const gn_requester *object)
{
    bool whole = true;
    GN_EACH (const char, name, object->file->needed) {
        const gn_requester *library = find_object(w, name);
        const char *version =
            library ? gn_missing_version(object->file, name, library->file) : NULL;
        if (!version)
            continue;
        whole = false;
        gn_error(w->check, "symbol-version-missing", component_of(name),
                 gn_fix_old_library(&w->check->search,
                                    &(gn_lookup){library->file, library->opened_as, NULL, NULL}),
                 "%s needs version %s of %s, but the newest that %s has is %s%s", chain(w, object),
                 version, name, library->file->path, newest_like(library->file, version),
                 gn_starts(version, "GLIBC_") ? ": it was built for a newer glibc" : "");
    }
    return whole;
}

/* The family that a symbol's name belongs to; GN_FAMILY_COUNT for the rest of NVIDIA's; else -1. */
static int family_of_symbol(const char *name)
{
    for (gn_family family = GN_NVRTC_FAMILY; family < GN_CUDART_FAMILY; family++)
        if (gn_starts(name, gn_families[family].name))
            return (int)family;
    if (gn_starts(name, "cuda") || gn_starts(name, "__cuda"))
        return GN_CUDART_FAMILY;
    if (gn_starts(name, "cu") && name[2] >= 'A' && name[2] <= 'Z')
        return GN_DRIVER_FAMILY;
    return strstr(name, "nvJitLink") || gn_starts(name, "cusparse") || gn_starts(name, "curand")
               ? GN_FAMILY_COUNT
               : -1;
}

static void report_symbol(walk *w, const gn_requester *object, const gn_import *import, int family)
{
    gn_search *search = &w->check->search;
    const gn_requester *library = import->need ? find_object(w, import->need->library) : NULL;
    GN_EACH (const gn_requester, other, w->objects) {
        const char *name = gn_basename(other->opened_as);
        bool fits = family == GN_FAMILY_COUNT
                        ? strstr(import->name, "nvJitLink") && gn_starts(name, "libnvJitLink")
                        : (int)gn_family_of_file(name) == family;
        if (!library && other != object && fits)
            library = other;
    }
    bool removed =
        gn_starts(import->name, "cudnnGetConvolution") && gn_ends(import->name, "Algorithm");
    const char *fix = "# build the file again against the installed libraries";
    if (removed)
        fix = "gpunn-config --cflags cudnn7  # build it again with these flags";
    else if (library)
        fix =
            gn_fix_old_library(search, &(gn_lookup){library->file, library->opened_as, NULL, NULL});
    gn_error(w->check, "symbol-missing",
             family >= 0 && family < GN_FAMILY_COUNT ? gn_families[family].name : "file", fix,
             "%s needs the symbol %s, which %s%s", chain(w, object), import->name,
             library ? gn_format(search->pool, "%s lacks", library->file->path)
                     : "none of its libraries defines",
             removed ? ": cuDNN 8 removed it" : "");
}

/* A plug-in may leave symbols for its host program to define, but not NVIDIA's. */
static void check_symbols(walk *w, const gn_requester *object)
{
    int reported = 0;
    const gn_requester *top = w->objects.items[0];
    bool is_closed = top->file->is_program && w->objects.count > w->names.count;
    gn_list imports = gn_file_imports(object->file);
    GN_EACH (const gn_import, import, imports) {
        int family = family_of_symbol(import->name);
        if (import->need ? !find_object(w, import->need->library)
                         : (family < 0 && !is_closed) || w->incomplete)
            continue;
        bool defined = false;
        GN_EACH (const gn_requester, other, w->objects)
            defined = defined || gn_file_exports(other->file, import->name);
        if (!defined && reported++ < 10)
            report_symbol(w, object, import, family);
    }
}

static void check_one_cuda(walk *w)
{
    gn_search *search = &w->check->search;
    const gn_copy *first = NULL;
    GN_EACH (const gn_copy, copy, w->copies) {
        if (first && copy->cuda && copy->cuda != first->cuda)
            gn_warning(w->check, "cuda-major-mismatch", gn_families[copy->family].name,
                       gn_fix_install(
                           search, copy->family == GN_CUDNN_FAMILY ? copy->family : first->family,
                           copy->family == GN_CUDNN_FAMILY ? first->cuda : copy->cuda),
                       "%s is built for CUDA %d, but %s for CUDA %d",
                       gn_copy_describe(search, copy), copy->cuda, gn_copy_describe(search, first),
                       first->cuda);
        if (!first && copy->cuda)
            first = copy;
    }
    gn_list needs = {0};
    GN_EACH (const char, name, w->names)
        if (gn_family_of_file(name) != GN_FAMILY_COUNT && !gn_starts(name, "libcudnn_") &&
            !strstr(name, "-builtins"))
            gn_list_add(search->pool, &needs, describe_need(w, name));
    const gn_requester *top = w->objects.items[0];
    gn_note(w->check, "needs", "file", "", "%s needs %s", top->opened_as,
            needs.count ? gn_join(search->pool, &needs, ", ") : "no NVIDIA library by name");
}

/* The file is inside the root, unless only this machine has one of that name. */
static gn_file *open_subject(gn_check *check, const char **path)
{
    gn_host *host = check->host;
    const gn_root here = gn_own_root(check->pool);
    const char *real = gn_root_resolve(&here, *path);
    const char *prefix = host->root.prefix;
    if (*prefix && real && gn_starts(real, prefix) && real[strlen(prefix)] == '/')
        *path = real + strlen(prefix);
    else if (*prefix && gn_root_exists(&host->root, *path))
        *path = gn_path(check->pool, "/", *path + (**path == '/'));
    else if (real)
        return gn_file_open(&here, &host->files, *path = real);
    return gn_host_file(host, *path);
}

gpunn_status gn_check_binary(gn_check *check)
{
    walk w = {.check = check, .host = check->host};
    const char *path = check->options.for_file;
    gn_file *file = open_subject(check, &path);
    if (file->state == GN_FILE_ABSENT)
        return gn_invalid("there is no file '%s'", check->options.for_file);
    gn_flaw flaw = gn_file_flaw(&check->search, file, path);
    if (flaw.code) {
        gn_error(check, flaw.code, "file", "# get a build of this file for this system", "%s",
                 flaw.message);
        return GPUNN_OK;
    }
    gn_host_find_cards(w.host);
    GN_EACH (const gn_card, card, w.host->cards)
        check->search.capability = GN_MAX(check->search.capability, card->capability);

    /* Our own libraries are no part of the file's process. */
    gn_requester program = {0};
    if (w.host->pid && w.host->programs.count)
        program = (gn_requester){gn_host_file(w.host, w.host->programs.items[0]),
                                 w.host->programs.items[0], NULL};
    if (!w.host->pid)
        w.host->loaded = w.host->programs = (gn_list){0};
    add_object(&w, file, file->is_program ? file->path : path, program.file ? &program : NULL);

    for (size_t linked = 0, opened = 0; opened < w.objects.count;) {
        const gn_requester *object = w.objects.items[linked < w.objects.count ? linked : opened];
        if (linked == w.objects.count) {
            opened++;
            load_hidden_needs(&w, object);
            continue;
        }
        linked++;
        GN_EACH (const char, name, object->file->needed)
            load(&w, object, name, GPUNN_SEVERITY_ERROR);
    }
    GN_EACH (const gn_requester, object, w.objects)
        if (check_versions(&w, object))
            check_symbols(&w, object);
    check_one_cuda(&w);
    return GPUNN_OK;
}
