/* Words each repair for the distribution, or for pip or conda where those installed the file. */
#include "discover/fix.h"

#include <string.h>

static bool uses_apt(const gn_host *host)
{
    return host->distribution == GN_DEBIAN || host->distribution == GN_UBUNTU;
}

static const char *install(const gn_host *host, const char *packages, bool again)
{
    static const char *const commands[][2] = {
        [GN_OTHER_LINUX] = {"# install the package", "# install again the package"},
        [GN_DEBIAN] = {"sudo apt install", "sudo apt install --reinstall"},
        [GN_UBUNTU] = {"sudo apt install", "sudo apt install --reinstall"},
        [GN_FEDORA] = {"sudo dnf install", "sudo dnf reinstall"},
        [GN_SUSE] = {"sudo zypper install", "sudo zypper install --force"},
        [GN_ARCH] = {"sudo pacman -S", "sudo pacman -S"},
        [GN_NIXOS] = {"nix-shell -p", "nix-shell -p"},
    };
    return gn_format(host->pool, "%s %s", commands[host->distribution][again], packages);
}

const char *gn_fix_package(const gn_host *host, const char *debian, const char *fedora,
                           const char *arch)
{
    bool uses_rpm = host->distribution == GN_FEDORA || host->distribution == GN_SUSE;
    return install(host, uses_rpm ? fedora : host->distribution == GN_ARCH ? arch : debian, false);
}

/* What to install, and where. */
typedef struct order {
    const char *package, *wheel; /* as in gn_family_facts; NULL for the whole toolkit */
    gn_version cuda;
    int cudnn; /* its major, if the package is cuDNN */
    bool again, headers;
    const char *near; /* a file of the install to add to, or NULL */
} order;

static int fitting_cuda(gn_search *search)
{
    int driver = gn_search_driver_cuda(search) / 1000;
    int cuda = GN_MIN(driver ? driver : 12, GN_NEWEST_CUDA);
    if (search->capability)
        cuda = GN_MIN(cuda, gn_last_cuda_for_card(search->capability));
    return GN_MAX(cuda, GN_OLDEST_CUDA);
}

/* The release that cuDNN must be held at for an old card or program, or NULL. */
static const char *cudnn_pin(const gn_search *search, const order *wanted)
{
    int card = search->capability;
    if (!wanted->cudnn)
        return NULL;
    if (card && card < 50)
        return "8.5.0";
    if (wanted->cudnn < 9)
        return wanted->cudnn == 8 ? "8.9.7" : "7.6.5";
    return card && card < 75 ? "9.10.2" : NULL;
}

static const char *with_pip(gn_search *search, const order *wanted)
{
    gn_pool *pool = search->pool;
    int cuda = wanted->cuda.part[0];
    const char *suffix = cuda < 13 || wanted->cudnn ? gn_format(pool, "-cu%d", cuda) : "";
    const char *pin = cudnn_pin(search, wanted);
    const char *names = wanted->wheel
                            ? gn_format(pool, "%s%s", wanted->wheel, suffix)
                            : gn_format(pool,
                                        "nvidia-cuda-nvrtc%s nvidia-cublas%s nvidia-cufft%s "
                                        "nvidia-cusolver%s",
                                        suffix, suffix, suffix, suffix);
    if (pin)
        names = gn_format(pool, "'%s==%s.*'", names, pin);
    const char *python = "python3";
    const char *library = wanted->near ? strstr(wanted->near, "/lib/python3") : NULL;
    if (library) {
        const char *own =
            gn_format(pool, "%.*s/bin/python3", (int)(library - wanted->near), wanted->near);
        python = gn_root_exists(&search->host.root, own) ? gn_quote(pool, own) : python;
    }
    return gn_format(pool, "%s -m pip install %s%s", python,
                     wanted->again ? "--force-reinstall --no-deps " : "", names);
}

static const char *conda_prefix(gn_search *search, const char *path)
{
    for (; path && strcmp(path, "/") != 0; path = gn_folder(search->pool, path))
        if (gn_root_is_folder(&search->host.root, gn_path(search->pool, path, "conda-meta")))
            return path;
    return NULL;
}

static const char *with_conda(gn_search *search, const order *wanted, const char *prefix)
{
    gn_pool *pool = search->pool;
    const char *pin = cudnn_pin(search, wanted);
    const char *name = wanted->package ? wanted->package : "cuda-libraries";
    if (pin)
        name = gn_format(pool, "cudnn=%s", pin);
    else if (!wanted->cudnn && wanted->cuda.part[0] < 12)
        name = wanted->headers ? "cudatoolkit-dev" : "cudatoolkit";
    else if (!wanted->cudnn && wanted->headers)
        name = gn_format(pool, "%s-dev", name);
    return gn_format(pool, "conda install -p %s -c conda-forge %s%s cuda-version=%d",
                     gn_quote(pool, prefix), wanted->again ? "--force-reinstall " : "", name,
                     wanted->cuda.part[0]);
}

/* NVIDIA's repository names each package for its CUDA release. */
static const char *from_nvidia(gn_search *search, const order *wanted)
{
    gn_pool *pool = search->pool;
    const gn_host *host = &search->host;
    const char *dev = !wanted->headers ? "" : uses_apt(host) ? "-dev" : "-devel";
    int cuda = wanted->cuda.part[0];
    int minor = wanted->cuda.count > 1 ? wanted->cuda.part[1]
                : cuda == 10           ? 2
                : cuda == 11           ? 8
                : cuda == 12           ? 9
                                       : 0;
    const char *pin = cudnn_pin(search, wanted);
    const char *name = gn_format(
        pool, "%s%s-%d-%d", wanted->package ? wanted->package : "cuda-libraries", dev, cuda, minor);
    if (wanted->cudnn)
        name = pin && *pin < '9' ? gn_format(pool, "libcudnn%c%s", *pin, dev)
                                 : gn_format(pool, "libcudnn9%s-cuda-%d", dev, cuda);
    if (pin)
        name = gn_format(pool, "'%s%s%s.*'", name, uses_apt(host) ? "=" : "-", pin);
    return gn_format(pool, "%s  # from NVIDIA's repository", install(host, name, wanted->again));
}

static const char *from_debian(gn_search *search, const order *wanted)
{
    const char *name = wanted->cudnn ? "nvidia-cudnn" : "nvidia-cuda-toolkit";
    if (wanted->again && wanted->near)
        return gn_format(search->pool, "sudo apt install --reinstall $(dpkg -S %s | cut -d: -f1)",
                         gn_quote(search->pool, wanted->near));
    return gn_format(search->pool, "%s  # from %s", install(&search->host, name, false),
                     search->host.distribution == GN_DEBIAN ? "non-free" : "multiverse");
}

static const char *place_order(gn_search *search, order wanted)
{
    const gn_host *host = &search->host;
    int fitting = fitting_cuda(search);
    bool any_release = !wanted.cuda.part[0] && fitting >= 12 && !search->capability;
    if (!wanted.cuda.part[0])
        wanted.cuda = (gn_version){1, {fitting}};
    const char *near = wanted.near ? wanted.near : "";
    const char *release = strstr(near, "/cuda-");
    gn_version of_folder = gn_version_parse(release ? release + strlen("/cuda-") : NULL);
    if (of_folder.count == 2 && of_folder.part[0] == wanted.cuda.part[0])
        wanted.cuda = of_folder;

    const char *prefix = conda_prefix(search, wanted.near);
    if (strstr(near, "-packages/"))
        return with_pip(search, &wanted);
    if (prefix)
        return with_conda(search, &wanted, prefix);
    if (host->tegra)
        return install(host, "nvidia-jetpack", wanted.again);
    if (host->distribution == GN_NIXOS)
        return install(host, wanted.cudnn ? "cudaPackages.cudnn" : "cudaPackages.cudatoolkit",
                       false);
    /* Arch keeps only the newest release. */
    if (host->distribution == GN_ARCH &&
        (any_release || wanted.cuda.part[0] >= GN_NEWEST_CUDA || wanted.again))
        return install(host, wanted.cudnn ? "cudnn" : "cuda", wanted.again);
    if (host->distribution == GN_ARCH || host->distribution == GN_OTHER_LINUX)
        return with_pip(search, &wanted);
    bool has_debians = gn_root_exists(&host->root, "/usr/lib/nvidia-cuda-toolkit");
    if (uses_apt(host) && has_debians && !release && !cudnn_pin(search, &wanted) &&
        gn_host_is_system_folder(host, gn_folder(search->pool, near)))
        return from_debian(search, &wanted);
    return from_nvidia(search, &wanted);
}

static order order_of(gn_family family, int cuda)
{
    order wanted = {.cuda = {cuda > 0, {cuda}}, .cudnn = family == GN_CUDNN_FAMILY ? 9 : 0};
    if (family != GN_FAMILY_COUNT) {
        wanted.package = gn_families[family].package;
        wanted.wheel = gn_families[family].wheel;
    }
    return wanted;
}

/* A file of the toolkit that is there, to tell how it was installed. */
static const char *toolkit_file(gn_search *search, int cuda)
{
    for (gn_family family = GN_NVRTC_FAMILY; family < GN_FAMILY_COUNT; family++) {
        const gn_list *copies = gn_copies(search, family);
        GN_EACH (const gn_copy, copy, *copies)
            if (family != GN_CUDNN_FAMILY && cuda && copy->cuda == cuda)
                return copy->file->path;
    }
    return NULL;
}

const char *gn_fix_install(gn_search *search, gn_family family, int cuda)
{
    order wanted = order_of(family, cuda < GN_OLDEST_CUDA || cuda > GN_NEWEST_CUDA ? 0 : cuda);
    wanted.near = toolkit_file(search, cuda ? cuda : fitting_cuda(search));
    return place_order(search, wanted);
}

/* Before CUDA 13 the wheels have no nvcc, so it comes from the distribution or from conda. */
const char *gn_fix_nvcc(gn_search *search, int cuda)
{
    order wanted = {.package = "cuda-nvcc", .wheel = "nvidia-cuda-nvcc", .cuda = {1, {cuda}}};
    const char *near = toolkit_file(search, cuda);
    wanted.near = near && (cuda >= 13 || !strstr(near, "-packages/")) &&
                          (cuda >= 12 || !conda_prefix(search, near))
                      ? near
                      : NULL;
    return place_order(search, wanted);
}

const char *gn_fix_soname(gn_search *search, const char *soname)
{
    gn_family family = gn_family_of_file(soname);
    gn_version version = gn_version_of_name(soname);
    int cuda = family == GN_FAMILY_COUNT ? 0 : gn_cuda_of_library(family, version);
    order wanted = order_of(family, cuda || !search->settled ? cuda : search->cuda);
    if (family == GN_CUDNN_FAMILY)
        wanted.cudnn = version.part[0];
    else if (family != GN_FAMILY_COUNT && !cuda)
        wanted.cuda = version.part[0] == 10
                          ? (gn_version){1 + (family == GN_CUSOLVER_FAMILY), {11, 0}}
                          : (gn_version){1, {GN_MIN(fitting_cuda(search), 12)}};
    return place_order(search, wanted);
}

const char *gn_fix_reinstall(gn_search *search, const gn_copy *copy)
{
    gn_pool *pool = search->pool;
    if (copy->family == GN_DRIVER_FAMILY && copy->file->state == GN_FILE_EMPTY)
        return gn_format(pool, "sudo rm %s && sudo ldconfig  # a mount point saved into an image",
                         gn_quote(pool, copy->file->path));
    if (copy->family == GN_DRIVER_FAMILY)
        return gn_fix_driver(search, 0);
    order wanted = order_of(copy->family, copy->cuda);
    if (wanted.cudnn && copy->number)
        wanted.cudnn = copy->number;
    if (!copy->cuda && search->settled)
        wanted.cuda = (gn_version){1, {search->cuda}};
    wanted.near = copy->file->path;
    wanted.again = gn_starts(wanted.near, "/usr/") || gn_starts(wanted.near, "/opt/cuda/") ||
                   strstr(wanted.near, "-packages/") || conda_prefix(search, wanted.near);
    return place_order(search, wanted);
}

const char *gn_fix_headers(gn_search *search, gn_family family, const char *near, gn_version cuda)
{
    order wanted = order_of(family, 0);
    wanted.cuda = cuda;
    wanted.near = near;
    wanted.headers = true;
    return place_order(search, wanted);
}

/* Some builds of cuDNN 8 ask for the link that only developers' packages have. */
static const char *fix_bare_name(gn_search *search, const char *name, gn_family family, int cuda)
{
    gn_pool *pool = search->pool;
    const gn_copy *copy = gn_choose_for(search, family, cuda);
    if (!copy)
        return family == GN_DRIVER_FAMILY ? gn_fix_driver(search, 0)
                                          : gn_fix_install(search, GN_CUDNN_FAMILY, cuda);
    const char *link = gn_path(pool, copy->place->folder, name);
    const char *add = gn_fix_add_folder(search, copy->place->folder);
    return gn_root_exists(&search->host.root, link)
               ? add
               : gn_format(pool, "sudo ln -s %s %s && %s", gn_quote(pool, gn_basename(copy->found)),
                           gn_quote(pool, link), add);
}

const char *gn_fix_dependency(gn_search *search, const char *name, int cuda)
{
    static const char *const packages[][4] = {
        {"libz.so", "zlib1g", "zlib", "zlib"},
        {"libstdc++.so", "libstdc++6", "libstdc++", "gcc-libs"},
        {"libgcc_s.so", "libgcc-s1", "libgcc", "gcc-libs"},
        {"libgomp.so", "libgomp1", "libgomp", "gcc-libs"},
    };
    const gn_host *host = &search->host;
    for (size_t i = 0; i < GN_COUNT(packages); i++)
        if (gn_starts(name, packages[i][0]))
            return gn_fix_package(host, packages[i][1], packages[i][2], packages[i][3]);
    gn_family family = gn_family_of_file(name);
    if (family != GN_FAMILY_COUNT && !gn_version_of_name(name).count)
        return fix_bare_name(search, name, family, family == GN_DRIVER_FAMILY ? 0 : cuda);
    if (family == GN_DRIVER_FAMILY)
        return gn_fix_driver(search, 0);
    if (gn_is_toolkit_file(name)) {
        order wanted = order_of(family, cuda);
        if (gn_starts(name, "libnvJitLink."))
            wanted = (order){
                .package = "libnvjitlink", .wheel = "nvidia-nvjitlink", .cuda = wanted.cuda};
        else if (gn_starts(name, "libcusparse."))
            wanted =
                (order){.package = "libcusparse", .wheel = "nvidia-cusparse", .cuda = wanted.cuda};
        wanted.near = toolkit_file(search, cuda);
        return place_order(search, wanted);
    }
    if (gn_root_list(&host->root, "/lib", "ld-musl-*").count)
        return "# NVIDIA's libraries need glibc, not musl: use a Debian or Ubuntu image";
    const char *quoted = gn_quote(search->pool, name);
    return gn_format(search->pool, "%s %s  # names the package to install",
                     uses_apt(host)                  ? "apt-file search"
                     : host->distribution == GN_ARCH ? "pacman -F"
                                                     : "dnf provides",
                     quoted);
}

/* LD_LIBRARY_PATH without the entries that lead to the folder, or NULL if none does. */
static const char *path_without(gn_search *search, const char *folder)
{
    const gn_root *root = &search->host.root;
    const char *real = gn_root_resolve(root, folder);
    gn_list kept = {0};
    GN_EACH (const gn_loader_folder, entry, search->host.library_path) {
        const char *other = gn_root_resolve(root, entry->path);
        if (!real || !other || strcmp(real, other) != 0)
            gn_list_add(search->pool, &kept, entry->path);
    }
    if (kept.count == search->host.library_path.count)
        return NULL;
    if (!kept.count)
        return gn_format(search->pool, "unset LD_LIBRARY_PATH");
    return gn_format(search->pool, "export LD_LIBRARY_PATH=%s",
                     gn_quote(search->pool, gn_join(search->pool, &kept, ":")));
}

const char *gn_fix_remove(gn_search *search, const char *path)
{
    gn_pool *pool = search->pool;
    const char *fix = path_without(search, gn_folder(pool, path));
    return fix ? fix : gn_format(pool, "sudo rm %s && sudo ldconfig", gn_quote(pool, path));
}

const char *gn_fix_old_library(gn_search *search, const gn_lookup *lookup)
{
    gn_pool *pool = search->pool;
    const char *name = gn_basename(lookup->path);
    const char *fix = path_without(search, gn_folder(pool, lookup->path));
    if (fix)
        return fix;
    if (gn_is_toolkit_file(name))
        return gn_fix_soname(search, name);
    if (!gn_starts(name, "libstdc++"))
        return "# use a build made for this system, or a newer release of the distribution";
    if (gn_host_is_system_folder(&search->host, gn_folder(pool, lookup->path)))
        return gn_fix_dependency(search, name, 0);
    return "export LD_PRELOAD=$(c++ -print-file-name=libstdc++.so.6)";
}

const char *gn_fix_add_folder(gn_search *search, const char *folder)
{
    GN_EACH (const char, listed, search->host.uncached_folders) {
        const char *real = gn_root_resolve(&search->host.root, listed);
        if (real && strcmp(real, folder) == 0 && !search->host.wsl)
            return "sudo ldconfig  # the loader's cache is out of date";
    }
    return gn_format(search->pool, "export LD_LIBRARY_PATH=%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
                     gn_quote(search->pool, folder));
}

const char *gn_fix_driver(gn_search *search, int branch)
{
    const gn_host *host = &search->host;
    const char *least = branch ? gn_format(search->pool, " %d or later", branch) : "";
    if (host->wsl)
        return gn_format(search->pool,
                         "wsl.exe --shutdown  # after installing NVIDIA's driver%s "
                         "in Windows, never inside WSL",
                         least);
    if (host->container)
        return gn_format(search->pool,
                         "docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES="
                         "compute,utility IMAGE  # on a host with NVIDIA's driver%s",
                         least);
    if (host->tegra)
        return install(host, "nvidia-l4t-cuda", false);
    if (host->distribution == GN_NIXOS)
        return "sudo nixos-rebuild switch  # with services.xserver.videoDrivers = [ \"nvidia\" ]";
    if (host->distribution == GN_OTHER_LINUX)
        return gn_format(search->pool, "# install NVIDIA's driver%s, then reboot", least);
    const char *command =
        gn_fix_package(host, branch ? "cuda-drivers" : "nvidia-driver libcuda1",
                       "nvidia-driver-cuda kmod-nvidia-latest-dkms", "nvidia-dkms nvidia-utils");
    if (host->distribution == GN_UBUNTU)
        command = branch ? install(host, gn_format(search->pool, "nvidia-driver-%d", branch), false)
                         : "sudo ubuntu-drivers install";
    return gn_format(search->pool, "%s  # %sthen reboot", command,
                     branch ? gn_format(search->pool, "driver%s; ", least) : "");
}

static const char *remove_packages(const gn_host *host, const char *patterns)
{
    return gn_format(host->pool, "sudo %s %s",
                     host->distribution == GN_ARCH     ? "pacman -R"
                     : host->distribution == GN_SUSE   ? "zypper remove"
                     : host->distribution == GN_FEDORA ? "dnf remove"
                                                       : "apt purge",
                     patterns);
}

const char *gn_fix_remove_compat(gn_search *search, const gn_copy *copy)
{
    const char *fix = path_without(search, copy->place->folder);
    return fix ? fix : remove_packages(&search->host, "'cuda-compat-*'");
}

const char *gn_fix_remove_linux_driver(gn_search *search)
{
    static const char *const packages[] = {
        [GN_OTHER_LINUX] = "'libnvidia-compute-*'", [GN_DEBIAN] = "libcuda1",
        [GN_UBUNTU] = "'libnvidia-compute-*'",      [GN_FEDORA] = "'nvidia-driver*'",
        [GN_SUSE] = "'nvidia-compute-*'",           [GN_ARCH] = "nvidia-utils",
        [GN_NIXOS] = "'libnvidia-compute-*'"};
    return remove_packages(&search->host, packages[search->host.distribution]);
}
