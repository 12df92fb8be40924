/* The rules of cuDNN, whose front library names none of its parts and aborts if one is missing. */
#include "discover/fix.h"

#include <string.h>

/* In order of loading. */
static const char *const parts_of_8[] = {"ops_infer", "ops_train", "cnn_infer", "cnn_train",
                                         "adv_infer", "adv_train", NULL};
static const char *const parts_of_9[] = {
    "graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled",
    NULL};

const char *const *gn_cudnn_parts(int major)
{
    static const char *const none[] = {NULL};
    return major == 8 ? parts_of_8 : major == 9 ? parts_of_9 : none;
}

/* "libcudnn_ops" for libcudnn_ops.so.9, if it is a part of this major; else NULL. */
static const char *part_stem(gn_search *search, const gn_copy *copy, const char *name)
{
    if (!gn_starts(name, "libcudnn_") || gn_version_of_name(name).part[0] != copy->number)
        return NULL;
    return gn_substring(search->pool, name, (size_t)(strstr(name, ".so.") - name));
}

/* The set is open-ended: a newer release brings more parts than those that every release has. */
static gn_list add_parts(gn_search *search, gn_copy *copy)
{
    gn_list stems = {0};
    for (const char *const *part = gn_cudnn_parts(copy->number); *part; part++)
        gn_list_add(search->pool, &stems, gn_format(search->pool, "libcudnn_%s", *part));
    const gn_list *names = gn_place_names(search, copy->place);
    GN_EACH (const char, name, *names) {
        const char *stem = part_stem(search, copy, name);
        if (stem && gn_version_compare(gn_version_of_name(name), copy->version, 3) == 0)
            gn_list_add_new(search->pool, &stems, stem);
    }
    GN_EACH (const char, stem, stems)
        gn_copy_add_part(search, copy, stem, gn_format(search->pool, "%d", copy->number));
    return stems;
}

/* cuDNN 9 asks for each part by its full version before its soname, so a file of that name
 * anywhere on the loader's path beats the one that we have loaded. */
static void reject_twins(gn_search *search, gn_copy *copy, const gn_requester *front)
{
    gn_file *graph = (gn_file *)copy->parts.items[0];
    for (int parts = GN_MIN(copy->version.count, 3); parts >= 2; parts--) {
        gn_version version = copy->version;
        version.count = parts;
        const char *name =
            gn_format(search->pool, "libcudnn_graph.so.%s", gn_version_text(search->pool, version));
        gn_lookup twin = gn_host_lookup(&search->host, name, front);
        if (!twin.file)
            continue;
        if (!gn_file_same(twin.file, graph))
            gn_copy_reject(search, copy, GN_DAMAGED, "mixed-installs",
                           gn_fix_remove(search, twin.path),
                           "%s would load %s from another install, which %s leads to",
                           gn_copy_describe(search, copy), twin.path, twin.origin);
        return;
    }
}

/* 9.20 asks for an engine that it does not ship, and takes that of any newer install in reach. */
static void notice_strangers(gn_search *search, gn_copy *copy, const gn_list *stems,
                             const gn_requester *front)
{
    gn_list others = {0};
    const gn_list *places = gn_places(search, GN_CUDNN_FAMILY);
    GN_EACH (gn_place, place, *places) {
        const gn_list *names = gn_place_names(search, place);
        GN_EACH (const char, name, *names) {
            const char *stem = part_stem(search, copy, name);
            if (stem && !gn_list_has(stems, stem))
                gn_list_add_new(search->pool, &others, stem);
        }
    }
    GN_EACH (const char, stem, others) {
        const char *name = gn_format(search->pool, "%s.so.%d", stem, copy->number);
        gn_lookup stranger = gn_host_lookup(&search->host, name, front);
        if (!stranger.file)
            continue;
        const char *fix = gn_fix_remove(search, stranger.path);
        const char *message =
            gn_format(search->pool, "%s lacks %s, and %s leads to that of another install, %s",
                      gn_copy_describe(search, copy), name, stranger.origin, stranger.file->path);
        if (gn_version_compare(copy->version, (gn_version){2, {9, 20}}, 2) >= 0 ||
            gn_file_string((gn_file *)copy->parts.items[0], stem, false))
            gn_copy_reject(search, copy, GN_DAMAGED, "mixed-installs",
                           gn_fix_reinstall(search, copy),
                           "%s: cuDNN would load it and fail with SUBLIBRARY_VERSION_MISMATCH. "
                           "Move to 9.21 or later, or remove one of the two",
                           message);
        else
            gn_copy_remark(search, copy, "foreign-part", fix, "%s", message);
    }
}

static bool is_at_least(const gn_copy *copy, int major, int minor)
{
    return copy->number > major ||
           (copy->number == major && copy->version.count >= 2 && copy->version.part[1] >= minor);
}

void gn_judge_cudnn(gn_search *search, gn_copy *copy)
{
    const char *what = gn_copy_describe(search, copy);
    bool is_old = copy->number < 8 || (copy->version.count >= 2 && !is_at_least(copy, 8, 5));
    if (is_old || copy->number > 9)
        gn_copy_reject(search, copy, GN_UNSUPPORTED, "unsupported-version",
                       gn_fix_install(search, GN_CUDNN_FAMILY, copy->cuda),
                       "%s is too %s for gpunn, which uses cuDNN 8.5 to 9", what,
                       is_old ? "old" : "new");

    int card = search->capability;
    int oldest = is_at_least(copy, 9, 11) ? 75 : is_at_least(copy, 8, 9) ? 50 : 30;
    if (card && card < oldest)
        gn_copy_reject(search, copy, GN_UNSUITED, "cudnn-too-new-for-card",
                       gn_fix_install(search, GN_CUDNN_FAMILY, 0),
                       "the card (compute capability %d.%d) is too old for %s, which needs %d.%d; "
                       "the last cuDNN for it is %s",
                       card / 10, card % 10, what, oldest / 10, oldest % 10,
                       card < 50 ? "8.5" : "9.10.2");
    else if (card >= 100 && copy->number < 9)
        gn_copy_reject(search, copy, GN_UNSUITED, "cudnn-too-old-for-card",
                       gn_fix_install(search, GN_CUDNN_FAMILY, 0),
                       "the card (compute capability %d.%d) is too new for %s, and needs cuDNN 9",
                       card / 10, card % 10, what);

    if (copy->version.count >= 3 &&
        gn_version_compare(copy->version, (gn_version){3, {9, 10, 0}}, 3) == 0)
        gn_copy_reject(search, copy, GN_UNSUPPORTED, "faulty-release",
                       gn_fix_install(search, GN_CUDNN_FAMILY, copy->cuda),
                       "%s is a faulty release that changed the values of constants; use 9.10.1 or "
                       "later",
                       what);
}

void gn_inspect_cudnn(gn_search *search, gn_copy *copy)
{
    if (!*gn_cudnn_parts(copy->number))
        return;
    gn_list stems = add_parts(search, copy);
    if (copy->number == 8 || copy->verdict == GN_DAMAGED)
        return;
    const gn_requester front = {copy->file, copy->file->path, NULL};
    reject_twins(search, copy, &front);
    notice_strangers(search, copy, &stems, &front);
}
