/* Reads the distribution, the kernel module and the cards from /etc, /proc, /sys and /dev. */
#include "discover/host.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    PCI_NVIDIA = 0x10de,
    PCI_CLASS_DISPLAY = 0x03,
    PCI_CLASS_OTHER_BRIDGE = 0x0680
};

/* The rest of the first line that starts with `key`, or NULL. */
static const char *field(const gn_host *host, const char *text, const char *key)
{
    gn_list lines = gn_split(host->pool, text, "\n");
    GN_EACH (const char, line, lines)
        if (gn_starts(line, key))
            return gn_trim(host->pool, line + strlen(key));
    return NULL;
}

static gn_distribution distribution_named(const gn_host *host, const char *names)
{
    static const struct {
        const char *name;
        gn_distribution distribution;
    } known[] = {{"ubuntu", GN_UBUNTU},    {"debian", GN_DEBIAN}, {"fedora", GN_FEDORA},
                 {"rhel", GN_FEDORA},      {"centos", GN_FEDORA}, {"rocky", GN_FEDORA},
                 {"almalinux", GN_FEDORA}, {"amzn", GN_FEDORA},   {"suse", GN_SUSE},
                 {"sles", GN_SUSE},        {"arch", GN_ARCH},     {"nixos", GN_NIXOS}};
    gn_list words = gn_split(host->pool, names, " ");
    GN_EACH (const char, word, words)
        for (size_t i = 0; i < GN_COUNT(known); i++)
            if (strcasecmp(word, known[i].name) == 0)
                return known[i].distribution;
    return GN_OTHER_LINUX;
}

static void read_distribution(gn_host *host)
{
    const char *text = gn_root_read(&host->root, "/etc/os-release", NULL);
    if (!text)
        text = gn_root_read(&host->root, "/usr/lib/os-release", NULL);
    host->distribution = distribution_named(host, field(host, text, "ID="));
    if (host->distribution == GN_OTHER_LINUX)
        host->distribution = distribution_named(host, field(host, text, "ID_LIKE="));
    const char *name = field(host, text, "PRETTY_NAME=");
    host->system_name = name ? name : "Linux";
}

/* The proprietary and the open module word the line differently, so take its first version. */
static gn_version read_module_version(const gn_host *host)
{
    const char *text = gn_root_read(&host->root, "/proc/driver/nvidia/version", NULL);
    gn_list words = gn_split(host->pool, field(host, text, "NVRM version:"), " \t");
    GN_EACH (const char, word, words)
        if (gn_version_parse(word).count >= 2)
            return gn_version_parse(word);
    return gn_version_parse(gn_root_read(&host->root, "/sys/module/nvidia/version", NULL));
}

void gn_host_read_machine(gn_host *host)
{
    const gn_root *root = &host->root;
    read_distribution(host);
    const char *kernel = gn_root_read(root, "/proc/sys/kernel/osrelease", NULL);
    if (!kernel)
        kernel = gn_root_read(root, "/proc/version", NULL);
    host->wsl = gn_root_exists(root, "/dev/dxg") || (kernel && strcasestr(kernel, "microsoft"));
    host->tegra = gn_root_exists(root, "/etc/nv_tegra_release") ||
                  gn_root_exists(root, "/usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1") ||
                  gn_root_exists(root, "/usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1.1") ||
                  gn_root_exists(root, "/usr/lib/aarch64-linux-gnu/nvidia/libcuda.so.1.1");
    host->container =
        gn_root_exists(root, "/.dockerenv") || gn_root_exists(root, "/run/.containerenv") ||
        gn_root_exists(root, "/.singularity.d") ||
        ((!host->foreign || host->pid) && gn_host_variable(host, "KUBERNETES_SERVICE_HOST"));
    host->module = read_module_version(host);
}

static unsigned read_hexadecimal(const gn_host *host, const char *folder, const char *name)
{
    const char *text = gn_root_read(&host->root, gn_path(host->pool, folder, name), NULL);
    return text ? (unsigned)strtoul(text, NULL, 16) : 0;
}

static gn_card *add_card(gn_host *host, const char *address, const char *name)
{
    const char *path = gn_format(host->pool, "/proc/driver/nvidia/gpus/%s/information", address);
    const char *model = field(host, gn_root_read(&host->root, path, NULL), "Model:");
    gn_card *card = gn_allocate(host->pool, sizeof *card);
    *card = (gn_card){.address = address, .name = model ? model : name};
    gn_list_add(host->pool, &host->cards, card);
    return card;
}

static void find_pci_cards(gn_host *host)
{
    static const char bus[] = "/sys/bus/pci/devices";
    gn_pool *pool = host->pool;
    gn_list addresses = gn_root_list(&host->root, bus, "*");
    for (size_t i = addresses.count; i-- > 0;) {
        const char *folder = gn_path(pool, bus, addresses.items[i]);
        if (read_hexadecimal(host, folder, "vendor") != PCI_NVIDIA)
            continue;
        unsigned class = read_hexadecimal(host, folder, "class");
        host->nvswitch |= class >> 8 == PCI_CLASS_OTHER_BRIDGE;
        if (class >> 16 != PCI_CLASS_DISPLAY)
            continue;
        unsigned id = read_hexadecimal(host, folder, "device");
        gn_card *card = add_card(host, addresses.items[i], gn_format(pool, "NVIDIA 10de:%04x", id));
        card->capability = gn_capability_of_device(id);
        const char *module = gn_root_link(&host->root, gn_path(pool, folder, "driver"));
        card->module = module ? gn_basename(module) : NULL;
    }
}

void gn_host_find_cards(gn_host *host)
{
    const gn_root *root = &host->root;
    if (host->cards.count)
        return;
    find_pci_cards(host);
    host->nvswitch |= gn_root_list(root, "/dev", "nvidia-nvswitch[0-9]*").count > 0;
    if (host->cards.count)
        return;

    /* Sandboxes, WSL and Jetsons show no NVIDIA device on the PCI bus. */
    gn_list addresses = gn_root_list(root, "/proc/driver/nvidia/gpus", "*");
    GN_EACH (const char, address, addresses)
        add_card(host, address, "NVIDIA GPU");
    size_t nodes = gn_root_list(root, "/dev", "nvidia[0-9]*").count;
    while (host->cards.count < nodes && !addresses.count)
        add_card(host, "", "NVIDIA GPU");
    if (host->cards.count)
        return;
    if (gn_root_exists(root, "/dev/dxg") &&
        gn_root_list(root, "/usr/lib/wsl/lib", "libcuda.*").count)
        add_card(host, "", "NVIDIA GPU of the Windows host");
    else if (gn_root_exists(root, "/dev/nvhost-gpu") || gn_root_exists(root, "/dev/nvgpu"))
        add_card(host, "", "NVIDIA Tegra");
}
