/* Judges one copy: its files, its parts, and whether it suits the driver and the card. */
#include "discover/fix.h"

#include <elf.h>
#include <string.h>

void gn_copy_reject(gn_search *search, gn_copy *copy, gn_verdict verdict, const char *code,
                    const char *fix, const char *format, ...)
{
    if (verdict <= copy->verdict)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *message = gn_format_list(search->pool, format, arguments);
    va_end(arguments);
    copy->verdict = verdict;
    copy->flaw = (gn_flaw){code, message, fix ? fix : gn_fix_reinstall(search, copy)};
}

void gn_copy_remark(gn_search *search, gn_copy *copy, const char *code, const char *fix,
                    const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = gn_format_list(search->pool, format, arguments);
    va_end(arguments);
    GN_EACH (const gn_flaw, known, copy->remarks)
        if (strcmp(known->code, code) == 0)
            return;
    gn_flaw *remark = gn_allocate(search->pool, sizeof *remark);
    *remark = (gn_flaw){code, message, fix ? fix : gn_fix_reinstall(search, copy)};
    gn_list_add(search->pool, &copy->remarks, remark);
}

/* A stub has the real soname. Away from its folder it is known by what it does: the driver's
 * returns 34 from cuInit at once, and the others print that they are stubs. */
static bool is_stub(gn_file *file)
{
    static const unsigned char x86[] = {0xb8, 0x22, 0x00, 0x00, 0x00}; /* mov eax, 34 */
    static const unsigned char arm[] = {0x40, 0x04, 0x80, 0x52};       /* mov w0, 34 */
    if (strstr(file->path, "/stubs/") || strstr(file->path, "-stubs/"))
        return true;
    if (file->size > 1 << 20)
        return false;
    const unsigned char *code = gn_file_contents(file, "cuInit", 16);
    if (code && file->machine == EM_AARCH64)
        return memcmp(code, arm, sizeof arm) == 0;
    return code ? memmem(code, 16, x86, sizeof x86) != NULL
                : gn_file_string(file, "using the stub version", false) != NULL;
}

/* Whether a file with that soname may go by that name. */
static bool is_named_rightly(const char *name, const char *soname)
{
    const char *suffix = strstr(name, ".so");
    size_t stem = suffix ? (size_t)(suffix - name) + strlen(".so") : strlen(name);
    if (strncmp(name, soname, stem) != 0)
        return false;
    gn_version claimed = gn_version_of_name(name);
    gn_version real = gn_version_of_name(soname);
    if (gn_family_of_file(name) == GN_DRIVER_FAMILY)
        return true;
    return gn_version_compare(claimed, real, claimed.count == real.count ? claimed.count : 1) == 0;
}

gn_flaw gn_file_flaw(gn_search *search, gn_file *file, const char *found)
{
    static const char *const codes[] = {
        [GN_FILE_ABSENT] = "file-missing",        [GN_FILE_DANGLING] = "link-dangling",
        [GN_FILE_UNREADABLE] = "file-unreadable", [GN_FILE_EMPTY] = "file-empty",
        [GN_FILE_NOT_ELF] = "file-not-elf",       [GN_FILE_TRUNCATED] = "file-truncated",
        [GN_FILE_CORRUPT] = "file-corrupt"};
    gn_pool *pool = search->pool;
    const gn_host *host = &search->host;
    const char *name = strcmp(found, file->path) == 0
                           ? found
                           : gn_format(pool, "%s (a link to %s)", found, file->path);
    if (file->state != GN_FILE_SOUND)
        return (gn_flaw){codes[file->state], gn_format(pool, "%s %s", name, file->problem),
                         file->state == GN_FILE_UNREADABLE
                             ? gn_format(pool, "sudo chmod -R a+rX %s",
                                         gn_quote(pool, gn_folder(pool, file->path)))
                             : NULL};
    if (!gn_host_can_load(host, file))
        return (gn_flaw){"wrong-architecture",
                         gn_format(pool, "%s has the wrong %s: it is %s, and this system is %s",
                                   name,
                                   file->bits == host->bits ? "architecture"
                                   : file->bits == 32       ? "ELF class (ELFCLASS32)"
                                                            : "ELF class (ELFCLASS64)",
                                   gn_architecture_name(pool, file->bits, file->machine),
                                   gn_architecture_name(pool, host->bits, host->machine)),
                         NULL};
    const char *base = gn_basename(found);
    if (!gn_is_toolkit_file(base) && gn_family_of_file(base) != GN_DRIVER_FAMILY)
        return (gn_flaw){0};
    if (is_stub(file))
        return (gn_flaw){"stub-library",
                         gn_format(pool, "%s is a stub, which is for linking and cannot run", name),
                         gn_fix_remove(search, found)};
    if (file->soname && !is_named_rightly(base, file->soname))
        return (gn_flaw){
            "soname-mismatch",
            gn_format(pool, "%s is really %s (its SONAME) under another name", name, file->soname),
            gn_format(pool, "sudo rm %s  # then install the real %s", gn_quote(pool, found), base)};
    return (gn_flaw){0};
}

static bool accept_file(gn_search *search, gn_copy *copy, gn_file *file, const char *found)
{
    gn_pool *pool = search->pool;
    gn_flaw flaw = gn_file_flaw(search, file, found);
    if (flaw.code) {
        const char *origin = copy->place->install->origin;
        gn_copy_reject(search, copy, GN_DAMAGED, flaw.code, flaw.fix, "%s%s", flaw.message,
                       origin == gn_library_path || copy->place->install->rank == GN_HINTED
                           ? gn_format(pool, "; %s leads to it", origin)
                           : "");
        return false;
    }
    gn_file *loaded = file->soname ? gn_host_loaded(&search->host, file->soname) : NULL;
    if (loaded && !gn_file_same(loaded, file)) {
        gn_copy_reject(search, copy, GN_DAMAGED, "mixed-installs",
                       "unset LD_LIBRARY_PATH  # then start the program again",
                       "the process has loaded %s, which is not from the same install as %s",
                       loaded->path, copy->file->path);
        return false;
    }

    const char *folder = gn_folder(pool, found);
    if (file->is_private && (gn_starts(file->path, "/usr/") || gn_starts(file->path, "/opt/")))
        gn_copy_remark(
            search, copy, "file-unreadable",
            gn_format(pool, "sudo chmod -R a+rX %s", gn_quote(pool, folder)),
            "%s is not readable by other users than root: they get \"permission denied\"",
            file->path);
    const char *link = file->soname ? gn_path(pool, folder, file->soname) : found;
    if (!gn_root_exists(&search->host.root, link) && strcmp(found, file->path) == 0)
        gn_copy_remark(search, copy, "link-missing",
                       gn_format(pool, "sudo ldconfig -n %s", gn_quote(pool, folder)),
                       "the link %s is missing or dangling, so other programs cannot load %s", link,
                       file->path);
    return true;
}

/* cp without -P turns the soname into a file, which the next upgrade leaves behind. */
static void notice_stale_file(gn_search *search, gn_copy *copy)
{
    gn_pool *pool = search->pool;
    const char *prefix = gn_format(pool, "%s.", gn_basename(copy->found));
    if (strcmp(copy->found, copy->file->path) != 0 || search->host.wsl)
        return;
    const gn_list *names = gn_place_names(search, copy->place);
    GN_EACH (const char, name, *names) {
        if (!gn_starts(name, prefix) || gn_version_of_name(name).count < 2)
            continue;
        gn_file *other = gn_host_file(&search->host, gn_path(pool, copy->place->folder, name));
        if (other->state != GN_FILE_SOUND || gn_file_alike(other, copy->file))
            return;
        const char *fix =
            gn_format(pool, "sudo ln -sf %s %s", gn_quote(pool, name), gn_quote(pool, copy->found));
        const char *message = gn_format(pool,
                                        "%s is a regular file, not a link, and differs from %s "
                                        "beside it: it is probably a stale copy",
                                        copy->found, name);
        /* Where the other parts have the newer version, it certainly is. */
        if (copy->version.count >= 3 &&
            gn_version_compare(copy->version, gn_version_of_name(name), 3) == 0)
            gn_copy_reject(search, copy, GN_DAMAGED, "stale-copy", fix, "%s", message);
        else
            gn_copy_remark(search, copy, "stale-copy", fix, "%s", message);
        return;
    }
}

static const char *find_part(gn_search *search, const gn_copy *copy, const char *stem,
                             const char *number)
{
    gn_pool *pool = search->pool;
    const char *suffix = strstr(gn_basename(copy->file->path), ".so");
    const char *soname = gn_format(pool, "%s.so.%s", stem, number);
    const char *full = gn_format(pool, "%s%s", stem, suffix ? suffix : "");
    bool by_full_name = gn_version_of_name(copy->found).count > 2;
    const char *folders[] = {copy->place->folder, gn_folder(pool, copy->file->path)};
    for (size_t i = 0; i < 2 * GN_COUNT(folders); i++) {
        const char *path = gn_path(pool, folders[i / 2], i % 2 == by_full_name ? soname : full);
        if (gn_root_exists(&search->host.root, path))
            return path;
    }
    return gn_path(pool, copy->place->folder, soname);
}

static void reject_for_missing_part(gn_search *search, gn_copy *copy, const char *name)
{
    const char *elsewhere = "";
    const gn_list *places = gn_places(search, copy->family);
    GN_EACH (gn_place, place, *places)
        if (!*elsewhere && gn_list_has(gn_place_names(search, place), name))
            elsewhere = gn_format(search->pool, "; the one in %s belongs to another install",
                                  place->folder);
    gn_copy_reject(search, copy, GN_DAMAGED, "part-missing", NULL,
                   "%s is incomplete: %s is missing from its folder%s",
                   gn_copy_describe(search, copy), name, elsewhere);
}

gn_file *gn_copy_add_part(gn_search *search, gn_copy *copy, const char *stem, const char *number)
{
    const char *path = find_part(search, copy, stem, number);
    gn_file *file = gn_host_file(&search->host, path);
    if (file->state == GN_FILE_ABSENT) {
        reject_for_missing_part(search, copy, gn_basename(path));
        return NULL;
    }
    if (!accept_file(search, copy, file, path))
        return NULL;
    gn_version version = gn_file_version(file);
    if (gn_version_compare(version, copy->version, copy->family == GN_NVRTC_FAMILY ? 2 : 3) != 0)
        gn_copy_reject(search, copy, GN_DAMAGED, "mixed-versions", NULL,
                       "%s is mixed with another version: %s is %s", gn_copy_describe(search, copy),
                       file->path, gn_version_text(search->pool, version));
    gn_list_add(search->pool, &copy->parts, file);
    return file;
}

static void add_builtins(gn_search *search, gn_copy *copy)
{
    static const char stem[] = "libnvrtc-builtins";
    const char *number = gn_format(search->pool, "%d.%d", copy->number, copy->version.part[1]);
    if (copy->version.count < 2) {
        number = gn_format(search->pool, "%d.N", copy->number);
        const char *prefix = gn_format(search->pool, "%s.so.%d.", stem, copy->number);
        const gn_list *names = gn_place_names(search, copy->place);
        GN_EACH (const char, name, *names)
            if (gn_starts(name, prefix))
                number = name + strlen(stem) + strlen(".so.");
    }
    gn_copy_add_part(search, copy, stem, number);
}

/* libnvrtc.so.11.2 serves 11.2 to 11.8, so a bare soname does not give the minor. The name under
 * which it asks for its builtins does. */
static void read_nvrtc_minor(gn_copy *copy)
{
    if (copy->family != GN_NVRTC_FAMILY || copy->version.count >= 3 ||
        copy->number < GN_OLDEST_CUDA)
        return;
    gn_version version =
        gn_version_parse(gn_file_string(copy->file, "libnvrtc-builtins.so.", true));
    copy->version = version.count >= 2 ? version : (gn_version){1, {copy->number}};
}

void gn_copy_judge(gn_search *search, gn_copy *copy)
{
    read_nvrtc_minor(copy);
    if (copy->family == GN_DRIVER_FAMILY)
        gn_judge_driver(search, copy);
    if (copy->family == GN_CUDNN_FAMILY)
        gn_judge_cudnn(search, copy);
    gn_pool *pool = search->pool;
    const char *what = gn_copy_describe(search, copy);
    int cuda = copy->cuda;
    if (!cuda)
        return;
    if (cuda < GN_OLDEST_CUDA || cuda > GN_NEWEST_CUDA)
        gn_copy_reject(search, copy, GN_UNSUPPORTED, "unsupported-version",
                       gn_fix_install(search, GN_FAMILY_COUNT, 0),
                       "%s is for CUDA %d, too %s for gpunn, which uses CUDA %d to %d", what, cuda,
                       cuda < GN_OLDEST_CUDA ? "old" : "new", GN_OLDEST_CUDA, GN_NEWEST_CUDA);

    int card = search->capability;
    if (card && cuda > gn_last_cuda_for_card(card))
        gn_copy_reject(search, copy, GN_UNSUITED, "toolkit-too-new-for-card",
                       gn_fix_install(search, GN_FAMILY_COUNT, 0),
                       "the card (compute capability %d.%d) is too old for CUDA %d and needs CUDA "
                       "%d or earlier; found %s",
                       card / 10, card % 10, cuda, gn_last_cuda_for_card(card), what);

    int driver = gn_search_driver_cuda(search);
    if (driver && cuda > driver / 1000) {
        const gn_copy *library = gn_choose(search, GN_DRIVER_FAMILY);
        const char *release = library ? gn_version_text(pool, library->version) : "";
        gn_copy_reject(search, copy, GN_UNSUITED, "driver-too-old",
                       gn_fix_driver(search, gn_driver_for_cuda(cuda)),
                       "the driver%s%s is too old: it serves CUDA up to %d.%d, and CUDA %d needs "
                       "driver %d or later; found %s",
                       *release ? " " : "", release, driver / 1000, driver % 1000 / 10, cuda,
                       gn_driver_for_cuda(cuda), what);
    }
    if (search->host.tegra && cuda <= 12 && strstr(copy->file->path, "sbsa"))
        gn_copy_reject(search, copy, GN_UNSUITED, "server-build-on-jetson",
                       "sudo apt install nvidia-jetpack",
                       "%s is for Arm servers (sbsa), but this is a Jetson (Tegra), which needs "
                       "JetPack's targets/aarch64-linux",
                       what);
}

void gn_copy_inspect(gn_search *search, gn_copy *copy)
{
    if (copy->inspected)
        return;
    copy->inspected = true;
    if (copy->family == GN_CUDNN_FAMILY)
        gn_identify_cudnn(search, copy);
    if (!accept_file(search, copy, copy->file, copy->found))
        return;
    notice_stale_file(search, copy);
    gn_copy_judge(search, copy);

    if (copy->family == GN_CUDNN_FAMILY)
        gn_inspect_cudnn(search, copy);
    else if (copy->family == GN_NVRTC_FAMILY && copy->number >= GN_OLDEST_CUDA)
        add_builtins(search, copy);
    else if (copy->number >= GN_OLDEST_CUDA && gn_starts(gn_basename(copy->found), "libcublas."))
        gn_copy_add_part(search, copy, "libcublasLt", gn_format(search->pool, "%d", copy->number));
    gn_list_add(search->pool, &copy->parts, copy->file);

    if (copy->verdict != GN_DAMAGED)
        gn_copy_resolve(search, copy);
}
