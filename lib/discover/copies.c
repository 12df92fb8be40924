/* Lists the copies of a family, and tells each one's version and the CUDA it is built for. */
#include "discover/search.h"

#include <string.h>

/* cuDNN's parts export their version as major << 16 | minor << 8 | patch. */
static gn_version embedded_cudnn_version(gn_file *file)
{
    static const char *const names[][2] = {
        {"libcudnn_graph.", "cudnn_graph_version"},
        {"libcudnn_ops_train.", "cudnn_ops_train_version"},
        {"libcudnn_ops", "cudnn_ops_infer_version"},
        {"libcudnn_cnn_infer.", "cudnn_cnn_infer_version"},
        {"libcudnn_adv", "cudnn_adv_infer_version"},
    };
    for (size_t i = 0; i < GN_COUNT(names); i++) {
        if (!gn_starts(gn_basename(file->path), names[i][0]))
            continue;
        const unsigned char *bytes = gn_file_contents(file, names[i][1], 4);
        if (bytes && bytes[2] && !bytes[3])
            return (gn_version){3, {bytes[2], bytes[1], bytes[0]}};
    }
    return (gn_version){0};
}

gn_version gn_file_version(gn_file *file)
{
    gn_version embedded = embedded_cudnn_version(file);
    return embedded.count ? embedded : gn_version_of_name(file->path);
}

static gn_file *neighbour(gn_search *search, const gn_copy *copy, const char *stem)
{
    const char *suffix = strstr(gn_basename(copy->found), ".so");
    const char *name = gn_format(search->pool, "%s%s", stem, suffix);
    return gn_host_file(&search->host, gn_path(search->pool, copy->place->folder, name));
}

static int cublas_needed_by(gn_file *file)
{
    GN_EACH (const char, name, file->needed)
        if (gn_family_of_file(name) == GN_CUBLAS_FAMILY)
            return gn_version_of_name(name).part[0];
    return 0;
}

void gn_identify_cudnn(gn_search *search, gn_copy *copy)
{
    gn_file *core =
        neighbour(search, copy, copy->number < 9 ? "libcudnn_ops_infer" : "libcudnn_graph");
    gn_version version = gn_file_version(core);
    if (version.count < 2)
        version = gn_version_parse(gn_file_string(core, "cudnn_version_", true));
    if (copy->version.count < 2 && version.count >= 2 && version.part[0] == copy->number)
        copy->version = version;

    /* Which cuBLAS it asks for is the only trace of its CUDA. */
    gn_file *askers[] = {copy->number < 9 ? core : neighbour(search, copy, "libcudnn_adv"), core,
                         copy->file};
    for (size_t i = 0; i < GN_COUNT(askers) && !copy->cuda; i++) {
        copy->cuda = cublas_needed_by(askers[i]);
        if (!copy->cuda)
            copy->cuda =
                gn_version_parse(gn_file_string(askers[i], "libcublasLt.so.", true)).part[0];
    }
    const char *archive = strstr(copy->file->path, "_cuda");
    if (!copy->cuda && archive && strstr(archive, "-archive/"))
        copy->cuda = gn_version_parse(archive + strlen("_cuda")).part[0];
}

static void identify(gn_search *search, gn_copy *copy)
{
    copy->version = gn_version_of_name(copy->file->path);
    if (!copy->number && copy->file->soname)
        copy->number = gn_version_of_name(copy->file->soname).part[0];
    if (copy->family == GN_DRIVER_FAMILY) {
        /* The drivers of WSL and Jetson are libcuda.so.1.1, which is no release number. */
        if (copy->version.part[0] < 100)
            copy->version = (gn_version){0};
        return;
    }
    if (copy->version.part[0] != copy->number)
        copy->version = (gn_version){1, {copy->number}};

    if (copy->family == GN_CUDNN_FAMILY)
        return;

    copy->cuda = copy->family == GN_CUSOLVER_FAMILY ? cublas_needed_by(copy->file) : 0;
    if (!copy->cuda)
        copy->cuda = gn_cuda_of_library(copy->family, copy->version);
    /* libcufft.so.10 is CUDA 10 or 11. */
    if (!copy->cuda && copy->number == 10)
        copy->cuda = gn_list_has(gn_place_names(search, copy->place), "libcublas.so.10") ? 10 : 11;
}

static gn_copy *new_copy(gn_search *search, gn_family family, gn_place *place, const char *found)
{
    gn_copy *copy = gn_allocate(search->pool, sizeof *copy);
    *copy = (gn_copy){.family = family, .place = place, .found = found};
    copy->file = gn_host_file(&search->host, found);
    copy->number = family == GN_DRIVER_FAMILY ? 1 : gn_version_of_name(found).part[0];
    identify(search, copy);
    return copy;
}

gn_copy *gn_copy_at(gn_search *search, gn_family family, const char *path)
{
    static const gn_install nowhere = {{0}, "the loader", GN_REST, 0};
    gn_place *place = gn_allocate(search->pool, sizeof *place);
    *place = (gn_place){.folder = gn_folder(search->pool, path), .install = &nowhere};
    gn_copy *copy = new_copy(search, family, place, path);
    if (family == GN_CUDNN_FAMILY)
        gn_identify_cudnn(search, copy);
    return copy;
}

static void add_copy(gn_search *search, gn_family family, gn_place *place, const char *name)
{
    const char *found = gn_path(search->pool, place->folder, name);
    const gn_file *file = gn_host_file(&search->host, found);
    int number = gn_version_of_name(name).part[0];
    GN_EACH (const gn_copy, known, search->copies[family])
        if (strcmp(known->found, found) == 0 ||
            (known->file == file && known->place == place &&
             (known->number == number || family == GN_DRIVER_FAMILY)))
            return;
    gn_list_add(search->pool, &search->copies[family], new_copy(search, family, place, found));
}

/* The names in the place that start with `stem`.so: sonames first, then full versions. */
static gn_list names_of(gn_search *search, gn_place *place, const char *stem)
{
    const char *prefix = gn_format(search->pool, "%s.so.", stem);
    const gn_list *names = gn_place_names(search, place);
    gn_list found = {0};
    for (int parts = 1; parts <= 4; parts++) {
        GN_EACH (const char, name, *names) {
            if (!gn_starts(name, prefix))
                continue;
            const char *version = name + strlen(prefix);
            if (gn_version_parse(version).count == parts &&
                !version[strspn(version, "0123456789.")])
                gn_list_add(search->pool, &found, name);
        }
    }
    return found;
}

/* A place may show a family without its main file. */
static gn_list traces_of(gn_search *search, gn_family family, gn_place *place)
{
    const char *stem = gn_families[family].stem;
    gn_list found =
        family == GN_CUBLAS_FAMILY ? names_of(search, place, "libcublasLt") : (gn_list){0};
    const gn_list *names = gn_place_names(search, place);
    GN_EACH (const char, name, *names) {
        int number = gn_version_of_name(name).part[0];
        if (family == GN_CUDNN_FAMILY && gn_starts(name, "libcudnn_ops") && number)
            gn_list_add_new(search->pool, &found,
                            gn_format(search->pool, "%s.so.%d", stem, number));
    }
    const char *bare = gn_format(search->pool, "%s.so", stem);
    if (!found.count && (family != GN_DRIVER_FAMILY || place->named) && gn_list_has(names, bare))
        gn_list_add(search->pool, &found, bare);
    return found;
}

static void gather_place(gn_search *search, gn_family family, gn_place *place)
{
    const char *named = place->named ? gn_basename(place->named) : NULL;
    if (named && gn_family_of_file(named) != family)
        return;
    gn_list names = names_of(search, place, gn_families[family].stem);
    if (!names.count)
        names = traces_of(search, family, place);
    GN_EACH (const char, name, names) {
        /* The named file may be another of the family, such as cuBLASLt: go by its version. */
        const char *path = gn_path(search->pool, place->folder, name);
        if (!named ||
            gn_version_compare(gn_version_of_name(named),
                               gn_version_of_name(gn_host_file(&search->host, path)->path), 4) == 0)
            add_copy(search, family, place, name);
    }
}

const gn_list *gn_copies(gn_search *search, gn_family family)
{
    if (!search->gathered[family]) {
        search->gathered[family] = true;
        const gn_list *places = gn_places(search, family);
        GN_EACH (gn_place, place, *places)
            if (place->install->families >> family & 1)
                gather_place(search, family, place);
    }
    return &search->copies[family];
}

const char *gn_copy_describe(gn_search *search, const gn_copy *copy)
{
    const char *version = gn_version_text(search->pool, copy->version);
    return gn_format(search->pool, "%s%s%s at %s", gn_families[copy->family].title,
                     *version ? " " : "", version, copy->file->path);
}
