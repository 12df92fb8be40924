/* Diagnoses the cards, the kernel module, the device nodes and the driver's answers. */
#include "check/check.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

static const char reload_uvm[] =
    "sudo rmmod nvidia_uvm; sudo modprobe nvidia_uvm && nvidia-modprobe -u -c 0  # with no GPU "
    "program running";

static const char *capability_text(gn_check *check, int capability)
{
    return capability ? gn_format(check->pool, "%d.%d", capability / 10, capability % 10) : "";
}

static bool is_passed_through(const gn_card *card)
{
    return card->module && (gn_starts(card->module, "vfio") || gn_starts(card->module, "pci-stub"));
}

static bool is_too_old(const gn_card *card)
{
    return card->capability && card->capability < GN_OLDEST_CAPABILITY;
}

static void list_kernel_side(gn_check *check)
{
    gn_host *host = check->host;
    if (host->module.count)
        gn_component(check, "kernel_module", "/proc/driver/nvidia/version",
                     gn_version_text(check->pool, host->module), "");
    gn_list names = gn_root_list(&host->root, "/dev", host->wsl ? "dxg" : "nvidia*");
    gn_list nodes = {0};
    for (size_t i = names.count; i-- > 0;)
        gn_list_add(check->pool, &nodes, gn_path(check->pool, "/dev", names.items[i]));
    if (nodes.count)
        gn_component(check, "device_nodes", gn_join(check->pool, &nodes, " "), "", "");
}

void gn_check_cards(gn_check *check)
{
    gn_host_find_cards(check->host);
    const gn_probe *probe = &check->probe;
    const gn_list *cards = probe->cards.count ? &probe->cards : &check->host->cards;
    int best = 0;
    GN_EACH (const gn_card, card, *cards) {
        gn_component(check, "card", card->address, capability_text(check, card->capability),
                     card->name);
        if (is_passed_through(card) || is_too_old(card))
            continue;
        check->has_card = true;
        best = GN_MAX(best, card->capability);
    }
    list_kernel_side(check);

    bool reported = false;
    GN_EACH (const gn_card, card, *cards) {
        if (is_passed_through(card)) {
            gn_note(check, "card-passed-through", "card", "",
                    "%s at %s is set aside for a virtual machine (%s)", card->name, card->address,
                    card->module);
        } else if (is_too_old(card)) {
            reported = true;
            gn_finding(check, check->has_card ? GPUNN_SEVERITY_WARNING : GPUNN_SEVERITY_ERROR,
                       "card-too-old", "card",
                       check->has_card ? "export CUDA_VISIBLE_DEVICES=N  # the newer card's number"
                                       : "export GPUNN_DEVICE=cpu  # or fit a newer card; no "
                                         "install can make this one work",
                       "%s has compute capability %s and is too old for any CUDA that gpunn uses: "
                       "CUDA %d needs 3.5 or more, and the last CUDA for this card is %d",
                       card->name, capability_text(check, card->capability), GN_OLDEST_CUDA,
                       gn_last_cuda_for_card(card->capability));
        }
    }
    if ((size_t)probe->ordinal < probe->cards.count &&
        !is_too_old(probe->cards.items[probe->ordinal]))
        best = ((const gn_card *)probe->cards.items[probe->ordinal])->capability;
    check->search.capability = best;
    check->search.driver_cuda = probe->cuda;
    check->gpu_ready = probe->cards.count && check->has_card;

    const char *visible = gn_host_variable(check->host, "CUDA_VISIBLE_DEVICES");
    if (!check->has_card && !reported &&
        (!probe->answered || probe->init == 100 || probe->init == 0))
        gn_finding(check, check->requires_gpu ? GPUNN_SEVERITY_ERROR : GPUNN_SEVERITY_NOTE,
                   "no-card", "card",
                   check->requires_gpu ? "lspci -d 10de:  # lists NVIDIA devices" : "",
                   "no NVIDIA card was found%s%s",
                   visible ? gn_format(check->pool, " (CUDA_VISIBLE_DEVICES='%s')", visible) : "",
                   check->requires_gpu ? ", and one is required"
                                       : ". That is fine: gpunn runs on the CPU");
}

/* Why the environment lets CUDA see no card, or NULL. With `certain`, the driver has said so. */
static const char *hiding_value(gn_check *check, bool certain)
{
    const char *value = gn_host_variable(check->host, "CUDA_VISIBLE_DEVICES");
    if (!value || certain)
        return value;
    /* CUDA stops at the first entry that names no card. */
    value += strspn(value, " ");
    if (gn_starts(value, "GPU-") || gn_starts(value, "MIG-") ||
        (isdigit((unsigned char)*value) &&
         (size_t)gn_version_parse(value).part[0] < check->host->cards.count))
        return NULL;
    return value;
}

static bool report_hidden(gn_check *check, bool certain)
{
    static const char *const schedulers[][3] = {
        {"SLURM_JOB_ID", "Slurm", "srun --gpus=1 --pty bash"},
        {"PBS_JOBID", "PBS", "qsub -I -l select=1:ngpus=1"},
        {"LSB_JOBID", "LSF", "bsub -gpu num=1 -Is bash"},
    };
    gpunn_severity severity = check->has_card ? GPUNN_SEVERITY_ERROR : GPUNN_SEVERITY_WARNING;
    const char *value = hiding_value(check, certain);
    for (size_t i = 0; i < GN_COUNT(schedulers) && (value || certain); i++) {
        if (!gn_host_variable(check->host, schedulers[i][0]))
            continue;
        gn_finding(check, severity, "card-hidden-by-scheduler", "card", schedulers[i][2],
                   "the scheduler (%s) gave this job no GPU and hides the cards%s. The install is "
                   "not the cause",
                   schedulers[i][1],
                   value ? gn_format(check->pool, " (CUDA_VISIBLE_DEVICES='%s')", value) : "");
        return true;
    }
    if (value)
        gn_finding(check, severity, "card-hidden", "card", "unset CUDA_VISIBLE_DEVICES",
                   "CUDA_VISIBLE_DEVICES='%s' hides every card. The install is not the cause",
                   value);
    return value != NULL;
}

static void report_missing_module(gn_check *check)
{
    gn_host *host = check->host;
    const gn_root *root = &host->root;
    const char *text = gn_root_read(root, "/proc/sys/kernel/osrelease", NULL);
    const char *kernel = text ? gn_trim(check->pool, text) : NULL;
    const char *modules =
        kernel ? gn_root_read(root, gn_format(check->pool, "/lib/modules/%s/modules.dep", kernel),
                              NULL)
               : NULL;
    size_t size = 0;
    const char *secure = gn_root_read(
        root, "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", &size);
    static const char what[] = "the NVIDIA kernel module is not loaded";
    if (modules && !strstr(modules, "/nvidia.ko") && !strstr(modules, "/nvidia-current"))
        gn_error(check, "module-not-built", "driver",
                 gn_format(check->pool, "%s && sudo dkms autoinstall",
                           gn_fix_package(host, "linux-headers-$(uname -r)",
                                          "kernel-devel-$(uname -r)", "linux-headers")),
                 "%s: there is none for the running kernel, %s", what, kernel);
    else if (size == 5 && secure[4] == 1)
        gn_error(
            check, "module-not-signed", "driver",
            "sudo modprobe nvidia || sudo mokutil --import /var/lib/dkms/mok.pub  # then reboot",
            "%s, and Secure Boot is on, which refuses a module whose key is not enrolled", what);
    else
        gn_error(check, "module-not-loaded", "driver", "sudo modprobe nvidia  # or reboot", "%s",
                 what);
}

static bool report_node(gn_check *check, const char *name, const char *pattern, bool certain)
{
    gn_host *host = check->host;
    gn_list nodes = gn_root_glob(&host->root, "/dev", pattern);
    bool is_uvm = strcmp(name, "nvidia-uvm") == 0;
    if (!nodes.count) {
        /* The driver library runs this helper to make the nodes on first use. */
        bool heals =
            !certain && !host->container && gn_root_exists(&host->root, "/usr/bin/nvidia-modprobe");
        gn_finding(check, heals ? GPUNN_SEVERITY_WARNING : GPUNN_SEVERITY_ERROR,
                   is_uvm ? "uvm-missing" : "device-node-missing", "driver",
                   host->container ? gn_fix_driver(&check->search, 0)
                                   : "sudo nvidia-modprobe -u -c 0",
                   "the device node /dev/%s is missing%s", name,
                   host->container ? ": it was not passed to this container"
                   : is_uvm        ? ": the nvidia_uvm module is not loaded (CUDA error 999)"
                                   : "");
        return true;
    }
    if (host->foreign || host->pid)
        return false;
    GN_EACH (const char, node, nodes)
        if (access(node, R_OK | W_OK) == 0)
            return false;
    const char *node = nodes.items[0];
    if (!report_hidden(check, certain))
        gn_error(check, "device-permission", "driver",
                 gn_format(check->pool,
                           "sudo usermod -aG $(stat -c %%G %s) $USER  # then log in again", node),
                 "this user has no permission to open %s", node);
    return true;
}

/* Returns whether it found a fault below the driver library. */
static bool report_kernel_side(gn_check *check, bool certain)
{
    gn_host *host = check->host;
    if (host->wsl || host->tegra || !host->cards.count)
        return false;
    bool has_nodes = gn_root_glob(&host->root, "/dev", "nvidia[0-9c]*").count > 0;
    if (host->module.count || has_nodes)
        return report_node(check, "nvidiactl", "nvidiactl", certain) ||
               report_node(check, "nvidia0", "nvidia[0-9]*", certain) ||
               report_node(check, "nvidia-uvm", "nvidia-uvm", certain);
    GN_EACH (const gn_card, card, host->cards) {
        if (!card->module || strcmp(card->module, "nouveau") != 0)
            continue;
        gn_error(
            check, "nouveau", "driver",
            gn_format(check->pool,
                      "echo 'blacklist nouveau' | sudo tee /etc/modprobe.d/"
                      "no-nouveau.conf && sudo %s  # then reboot",
                      host->distribution == GN_DEBIAN || host->distribution == GN_UBUNTU
                          ? "update-initramfs -u"
                      : host->distribution == GN_ARCH ? "mkinitcpio -P"
                                                      : "dracut --force"),
            "the nouveau module holds %s, so NVIDIA's kernel module cannot, and nouveau has no "
            "CUDA",
            card->name);
        return true;
    }
    report_missing_module(check);
    return true;
}

static void report_refusal(gn_check *check, const gn_copy *driver, int result)
{
    gn_search *search = &check->search;
    gn_host *host = check->host;
    const char *path = driver->file->path;
    const char *said = gn_format(check->pool, "cuInit fails with CUDA error %d", result);
    if (result == 34)
        gn_error(check, "stub-library", "driver", gn_fix_remove(search, driver->found),
                 "%s is a stub, which is for linking and cannot run (%s); %s leads to it", path,
                 said, driver->place->install->origin);
    else if (result == 802 && host->nvswitch)
        gn_error(check, "fabric-manager", "driver",
                 gn_format(check->pool,
                           "sudo systemctl enable --now nvidia-fabricmanager  # of the "
                           "driver's version %s",
                           gn_version_text(check->pool, host->module)),
                 "this machine has an NVSwitch, and Fabric Manager is not running (%s, system not "
                 "yet initialized)",
                 said);
    else if (result == 802)
        gn_error(check, "system-not-ready", "driver",
                 "sudo reboot  # in a virtual machine, ask "
                 "its provider: the host's NVLink may not be set up",
                 "the driver says that the system is not yet initialized (%s). That usually means "
                 "an NVSwitch without Fabric Manager, but no NVSwitch is visible here",
                 said);
    else if (result == 804)
        gn_error(check, "compat-unsupported", "driver", gn_fix_remove_compat(search, driver),
                 "%s is a forward-compatibility (cuda-compat) library, which this card does not "
                 "support (%s)",
                 path, said);
    else if (result == 803)
        gn_error(check, "driver-module-mismatch", "driver",
                 gn_driver_is_compat(search, driver) ? gn_fix_remove_compat(search, driver)
                                                     : "sudo reboot",
                 "driver/library version mismatch: %s does not go with the kernel module (%s). A "
                 "driver upgrade needs a reboot, and a cuda-compat library must be newer than the "
                 "module",
                 path, said);
    else if (result == 46 || result == 2)
        gn_error(check, "card-busy", "card", "nvidia-smi  # lists the programs that use the card",
                 "the card is busy, or this process may not map enough memory (ulimit -v): %s. The "
                 "install is not the cause",
                 said);
    else if (result == 35)
        gn_error(check, "driver-too-old", "driver", gn_fix_driver(search, 0),
                 "the driver is too old for %s (%s)", path, said);
    else if (result == 999)
        gn_error(check, "uvm-stuck", "driver", reload_uvm,
                 "the nvidia_uvm module is missing or stuck, as it can be after a suspend (%s)",
                 said);
    else
        gn_error(check, "driver-fails", "driver",
                 "sudo dmesg | grep NVRM  # names the fault; then reboot",
                 "the driver %s finds no working card (%s)", path, said);
}

/* We know more folders than the system's loader, which other programs rely on. */
static void check_reach(gn_check *check, const gn_copy *driver)
{
    gn_search *search = &check->search;
    gn_lookup bare = gn_host_lookup(check->host, "libcuda.so", NULL);
    gn_flaw flaw = bare.file ? gn_file_flaw(search, bare.file, bare.path) : (gn_flaw){0};
    if (flaw.code && strcmp(flaw.code, "stub-library") == 0 && (driver || check->has_card))
        gn_warning(check, flaw.code, "driver", flaw.fix,
                   "%s; %s leads to it, so a program that opens libcuda.so gets CUDA error 34",
                   flaw.message, bare.origin);
    /* These systems tell their programs of it in their own ways. */
    bool is_usual = check->host->distribution == GN_NIXOS || check->host->tegra || check->host->wsl;
    if (driver && !gn_host_lookup(check->host, "libcuda.so.1", NULL).file)
        gn_finding(
            check, is_usual ? GPUNN_SEVERITY_NOTE : GPUNN_SEVERITY_WARNING, "driver-off-path",
            "driver", gn_fix_add_folder(search, driver->place->folder),
            "the driver in %s is on neither LD_LIBRARY_PATH nor the loader's cache. gpunn "
            "finds it, but other programs will say that the driver is missing or insufficient",
            driver->place->folder);
}

void gn_check_driver(gn_check *check)
{
    if (check->off >> GN_LIBRARY_DRIVER & 1)
        return;
    const gn_probe *probe = &check->probe;
    const gn_copy *driver = gn_choose(&check->search, GN_DRIVER_FAMILY);
    check_reach(check, driver);
    if (probe->cards.count || (!check->has_card && check->host->cards.count))
        return;

    /* Without the library the driver is not installed, and that has been said. */
    if (!driver && !gn_nearest(&check->search, GN_DRIVER_FAMILY) && !check->host->module.count) {
        GN_EACH (const gn_card, card, check->host->cards)
            if (card->module && strcmp(card->module, "nouveau") == 0)
                report_kernel_side(check, false);
        return;
    }
    if (!probe->answered || !driver) {
        report_kernel_side(check, false);
        if (check->has_card)
            report_hidden(check, false);
        return;
    }
    bool sees_none = probe->init == 0 || probe->init == 100 || probe->init == 101;
    bool is_vague = sees_none || probe->init == 999 || probe->init == 304 || probe->init == 3;
    if (is_vague && report_kernel_side(check, true))
        return;
    if (sees_none && (report_hidden(check, true) || !check->has_card))
        return;
    report_refusal(check, driver, probe->init ? probe->init : 100);
}
