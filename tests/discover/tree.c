/* Generates installs as NVIDIA's packages lay them out. */
#include "tests/discover/tree.h"

#include "tests/discover/elf.h"

#include <check.h>
#include <elf.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[PATH_MAX];
static int machine;

/* The string lasts for the next 63 calls. */
__attribute__((format(printf, 1, 2))) static char *text(const char *format, ...)
{
    static char ring[64][1024];
    static unsigned next;
    char *buffer = ring[next++ % 64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer, sizeof *ring, format, arguments);
    va_end(arguments);
    return buffer;
}

/* The outside name of a path, whose folder then exists and which itself does not. */
static const char *fresh(const char *path)
{
    char *outside = text("%s%s", root, path);
    for (char *slash = outside + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(outside, 0755);
    }
    unlink(outside);
    return outside;
}

static void put(const char *path, const char *content)
{
    FILE *file = fopen(fresh(path), "w");
    ck_assert_msg(file, "cannot write %s", path);
    fputs(content, file);
    fclose(file);
}

static void link_to(const char *path, const char *target)
{
    ck_assert_int_eq(symlink(target, fresh(path)), 0);
}

/* With a `full` version, the chain libx.so -> libx.so.N -> libx.so.FULL; else only libx.so.N. */
static void library(const char *folder, const char *stem, const char *number, const char *full,
                    const char *traits)
{
    const char *soname = text("%s.so.%s", stem, number);
    const char *real = full ? text("%s.so.%s", stem, full) : soname;
    write_elf(fresh(text("%s/%s", folder, real)), machine, text("soname=%s %s", soname, traits));
    if (full) {
        link_to(text("%s/%s", folder, soname), real);
        link_to(text("%s/%s.so", folder, stem), soname);
    }
}

static int part(const char *version, int index)
{
    for (; index > 0 && version; index--)
        version = strchr(version, '.') ? strchr(version, '.') + 1 : NULL;
    return version ? (int)strtol(version, NULL, 10) : 0;
}

static void build_system(char **words)
{
    machine = strcmp(words[2], "aarch64") == 0 ? EM_AARCH64 : EM_X86_64;
    bool multiarch = strcmp(words[1], "debian") == 0 || strcmp(words[1], "ubuntu") == 0;
    const char *folder = !multiarch             ? "/usr/lib64"
                         : machine == EM_X86_64 ? "/usr/lib/x86_64-linux-gnu"
                                                : "/usr/lib/aarch64-linux-gnu";
    put("/etc/os-release", text("PRETTY_NAME=\"Some %s\"\nID=%s\n", words[1], words[1]));
    write_elf(fresh("/bin/sh"), machine, "");
    library(folder, "libc", "6", NULL, "defines=GLIBC_2.17 defines=GLIBC_2.28");
    library(folder, "libstdc++", "6", NULL, "defines=GLIBCXX_3.4.30");
    library(folder, "libz", "1", NULL, "");
    static const char *const others[] = {"libblas", "liblapack", "libfftw3", "libfftw3f"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        library(folder, others[i], "3", NULL, "");
}

static void component(char **words, const char *wheel, const char *stem, int major, int minor,
                      const char *number, const char *traits)
{
    const char *folder =
        strcmp(words[3], "split") == 0 ? text("%s/%s/lib", words[1], wheel) : words[1];
    library(folder, stem, number ? number : text("%d", major),
            *words[3] ? NULL : text("%d.%d.5", major, minor), traits);
}

static void build_cuda(char **words)
{
    int cuda = part(words[2], 0);
    int minor = part(words[2], 1);
    int shifted = cuda < 11 ? cuda : cuda - 1;
    const char *release = words[2];
    component(words, "cuda_runtime", "libcudart", cuda, minor,
              cuda == 11  ? "11.0"
              : cuda < 11 ? release
                          : NULL,
              "");
    component(words, "cuda_nvrtc", "libnvrtc-builtins", cuda, minor, release,
              "needs=libstdc++.so.6");
    component(words, "cuda_nvrtc", "libnvrtc", cuda, minor,
              cuda == 11  ? "11.2"
              : cuda < 11 ? release
                          : NULL,
              text("string=libnvrtc-builtins.so.%s", release));
    component(words, "cublas", "libcublasLt", cuda, minor, NULL, "needs=libc.so.6");
    component(words, "cublas", "libcublas", cuda, minor, NULL,
              text("needs=libcublasLt.so.%d runpath=$ORIGIN", cuda));
    component(words, "cufft", "libcufft", shifted, cuda == 10 ? 1 : 9, NULL, "");
    if (cuda >= 12) {
        component(words, "nvjitlink", "libnvJitLink", cuda, minor, NULL,
                  text("exports=__nvJitLinkCreate_%d_0 exports=__nvJitLinkCreate_%d_%d", cuda, cuda,
                       minor));
        component(words, "cusparse", "libcusparse", 12, minor, NULL,
                  text("needs=libnvJitLink.so.%d imports=__nvJitLinkCreate_%d_%d "
                       "runpath=$ORIGIN:$ORIGIN/../../nvjitlink/lib",
                       cuda, cuda, minor));
    }
    component(words, "cusolver", "libcusolver", cuda < 13 ? (cuda < 11 ? 10 : 11) : 12, 4, NULL,
              text("needs=libcublas.so.%d %s runpath=$ORIGIN", cuda,
                   cuda >= 12 ? "needs=libcusparse.so.12" : ""));
}

static void build_cudnn(char **words)
{
    static const char *const parts[][8] = {
        {NULL},
        {"ops_infer", "ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train", NULL},
        {"graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled",
         "engines_runtime_compiled", NULL}};
    int major = part(words[2], 0);
    const char *full = *words[4] ? NULL : words[2];
    const char *const *names = parts[major < 8 ? 0 : major - 7];
    library(words[1], "libcudnn", text("%d", major), full, "runpath=$ORIGIN");
    for (int i = 0; names[i]; i++) {
        int version = major << 16 | part(words[2], 1) << 8 | part(words[2], 2);
        const char *traits =
            i ? text("needs=libcudnn_%s.so.%d needs=libz.so.1", names[0], major) : "";
        if (i == 0 || strcmp(names[i], "ops") == 0)
            traits =
                text("%s exports=cudnn_%s_version:%d", traits, i ? "ops_infer" : names[0], version);
        if (strcmp(names[i], major == 8 ? "ops_infer" : "adv") == 0)
            traits = text("%s string=libcublasLt.so.%s", traits, words[3]);
        library(words[1], text("libcudnn_%s", names[i]), text("%d", major), full,
                text("%s runpath=$ORIGIN", traits));
    }
}

static void build_headers(char **words)
{
    static const char *const names[] = {"cuda.h",  "cuda_runtime.h", "cublas_v2.h",
                                        "cufft.h", "cusolverDn.h",   "nvrtc.h"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        put(text("%s/%s", words[1], names[i]), "\n");
    put(text("%s/cuda_runtime_api.h", words[1]),
        text("#define CUDART_VERSION  %d\n", 1000 * part(words[2], 0) + 10 * part(words[2], 1)));
}

static void build_cudnn_headers(char **words)
{
    const char *macros =
        text("#define CUDNN_MAJOR %d\n#define CUDNN_MINOR %d\n#define CUDNN_PATCHLEVEL %d\n",
             part(words[2], 0), part(words[2], 1), part(words[2], 2));
    bool split = part(words[2], 0) >= 8;
    put(text("%s/cudnn%s.h", words[1], words[3]),
        split ? "#include \"cudnn_version.h\"\n" : macros);
    if (split)
        put(text("%s/cudnn_version%s.h", words[1], words[3]), macros);
}

static void build_driver(char **words)
{
    library(words[1], "libcuda", "1", words[2], "exports=cuInit");
}

static void build_card(char **words)
{
    const char *address = text("0000:%.2s:00.0", words[1] + 2);
    put(text("/sys/devices/pci/%s/vendor", address), "0x10de\n");
    put(text("/sys/devices/pci/%s/class", address), "0x030200\n");
    put(text("/sys/devices/pci/%s/device", address), text("0x%s\n", words[1]));
    link_to(text("/sys/bus/pci/devices/%s", address), text("/sys/devices/pci/%s", address));
    if (*words[2])
        put(text("/proc/driver/nvidia/gpus/%s/information", address),
            text("Model: \t\t %s\n", words[2]));
}

static void build_module(char **words)
{
    put("/proc/driver/nvidia/version",
        text("NVRM version: NVIDIA UNIX x86_64 Kernel Module  %s  Thu Feb 22 01:44:30 UTC 2024\n"
             "GCC version:  gcc version 12.3.0\n",
             words[1]));
    put("/dev/nvidiactl", "");
    put("/dev/nvidia0", "");
    put("/dev/nvidia-uvm", "");
}

static char *joined(char **words)
{
    char *all = text("%s", "");
    for (; *words && **words; words++)
        all = text("%s%s%s", all, *all ? " " : "", *words);
    return all;
}

static void build_elf(char **words)
{
    write_elf(fresh(words[1]), machine, joined(words + 2));
}

static void build_file(char **words)
{
    put(words[1], joined(words + 2));
}

static void build_link(char **words)
{
    link_to(words[1], words[2]);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void build_change(char **words)
{
    glob_t found;
    struct stat status;
    ck_assert_msg(glob(text("%s%s", root, words[1]), 0, NULL, &found) == 0, "nothing matches %s",
                  words[1]);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (strcmp(words[0], "remove") == 0)
            ck_assert_int_eq(nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
        else if (strcmp(words[0], "move") == 0)
            ck_assert_int_eq(rename(path, fresh(text("%s%s", words[2], strrchr(path, '/')))), 0);
        else
            ck_assert(stat(path, &status) == 0 && truncate(path, status.st_size / 2) == 0);
    }
    globfree(&found);
}

bool tree_build(char **words)
{
    static const struct {
        const char *word;
        void (*build)(char **words);
    } statements[] = {
        {"system", build_system}, {"cuda", build_cuda},
        {"cudnn", build_cudnn},   {"headers", build_headers},
        {"driver", build_driver}, {"cudnn-headers", build_cudnn_headers},
        {"card", build_card},     {"module", build_module},
        {"elf", build_elf},       {"file", build_file},
        {"link", build_link},     {"remove", build_change},
        {"move", build_change},   {"cut", build_change},
    };
    for (size_t i = 0; i < sizeof statements / sizeof *statements; i++) {
        if (strcmp(words[0], statements[i].word) == 0) {
            statements[i].build(words);
            return true;
        }
    }
    return false;
}

const char *tree_create(void)
{
    snprintf(root, sizeof root, "/tmp/gpunn-scene-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(root));
    machine = EM_X86_64;
    return root;
}

void tree_destroy(void)
{
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
