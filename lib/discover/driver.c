/* The rules of the driver library, which must go with the kernel module. */
#include "discover/fix.h"

#include <string.h>

bool gn_driver_is_compat(gn_search *search, const gn_copy *copy)
{
    /* Older container runtimes mount it beside the host's driver. */
    const char *twin = gn_format(search->pool, "cuda*/compat/%s", gn_basename(copy->file->path));
    return strstr(copy->file->path, "/compat") ||
           (copy->version.count && gn_root_glob(&search->host.root, "/usr/local", twin).count &&
            gn_version_compare(copy->version, search->host.module, 3) != 0);
}

static const char *consumer_card(gn_search *search)
{
    gn_host_find_cards(&search->host);
    GN_EACH (const gn_card, card, search->host.cards)
        if (strstr(card->name, "GeForce") || strstr(card->name, "TITAN"))
            return card->name;
    return NULL;
}

static void judge_compat(gn_search *search, gn_copy *copy, int order, const char *module)
{
    const char *what =
        gn_format(search->pool, "the cuda-compat driver library %s", copy->file->path);
    const char *fix = gn_fix_remove_compat(search, copy);
    const char *card = order > 0 ? consumer_card(search) : NULL;
    if (order < 0)
        gn_copy_reject(search, copy, GN_DAMAGED, "compat-older-than-module", fix,
                       "%s is older than the kernel module, %s (CUDA error 803)", what, module);
    else if (card)
        gn_copy_reject(search, copy, GN_DAMAGED, "compat-unsupported", fix,
                       "%s works only on data-centre cards, not on the %s with kernel module %s "
                       "(CUDA error 804)",
                       what, card, module);
    else if (gn_cuda_of_driver(copy->version) / 1000 ==
             gn_cuda_of_driver(search->host.module) / 1000)
        gn_copy_remark(search, copy, "compat-unneeded", fix,
                       "%s is used over the kernel module's own, %s; within one CUDA major it is "
                       "not needed, and on a GeForce it fails (CUDA error 804)",
                       what, module);
}

/* The driver opens these when it compiles PTX, and they must be of its own release. */
static void notice_helpers(gn_search *search, gn_copy *copy)
{
    static const char *const names[] = {"libnvidia-ptxjitcompiler.so.1", "libnvidia-nvvm.so.4"};
    for (size_t i = 0; i < GN_COUNT(names) && copy->version.count; i++) {
        const char *path = gn_path(search->pool, copy->place->folder, names[i]);
        gn_file *file = gn_host_file(&search->host, path);
        gn_version version = gn_version_of_name(file->path);
        if (file->state != GN_FILE_SOUND && file->state != GN_FILE_ABSENT)
            gn_copy_remark(search, copy, "driver-incomplete", gn_fix_driver(search, 0),
                           "%s %s, so the driver cannot compile PTX (CUDA error 221)", path,
                           file->problem);
        else if (version.part[0] >= 100 && gn_version_compare(version, copy->version, 3) != 0)
            gn_copy_remark(search, copy, "driver-incomplete", gn_fix_driver(search, 0),
                           "%s is from another driver than %s, so compiling PTX fails", file->path,
                           copy->file->path);
    }
}

void gn_judge_driver(gn_search *search, gn_copy *copy)
{
    gn_pool *pool = search->pool;
    const gn_host *host = &search->host;
    if (host->wsl && copy->version.count && !gn_starts(copy->file->path, "/usr/lib/wsl/")) {
        gn_copy_reject(search, copy, GN_DAMAGED, "linux-driver-in-wsl",
                       gn_fix_remove_linux_driver(search),
                       "%s is a Linux driver, which finds no card inside WSL: there the driver "
                       "must be the one from Windows, in /usr/lib/wsl/lib",
                       copy->file->path);
        return;
    }
    notice_helpers(search, copy);
    int order = gn_version_compare(copy->version, host->module, 3);
    if (order == 0 || host->wsl || host->tegra)
        return;
    const char *module = gn_version_text(pool, host->module);
    if (gn_driver_is_compat(search, copy))
        judge_compat(search, copy, order, module);
    else
        gn_copy_reject(search, copy, GN_DAMAGED, "driver-module-mismatch",
                       order > 0 && !host->container ? "sudo reboot"
                                                     : gn_fix_remove(search, copy->found),
                       "driver/library version mismatch: the kernel module is %s, but %s is %s. %s",
                       module, copy->file->path, gn_version_text(pool, copy->version),
                       host->container ? "The image has a driver of its own, which hides the host's"
                       : order > 0     ? "The driver was upgraded and needs a reboot"
                                       : "The library is left over from an older driver");
}
