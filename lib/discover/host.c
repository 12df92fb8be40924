/* Reads a process's environment and libraries, and tells the system's processor. */
#include "discover/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

const char *gn_host_variable(const gn_host *host, const char *name)
{
    size_t length = strlen(name);
    GN_EACH (const char, entry, host->environment)
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    return NULL;
}

gn_list gn_host_path_variable(const gn_host *host, const char *name)
{
    gn_list entries = gn_split(host->pool, gn_host_variable(host, name), ":;");
    gn_pool_limit(host->pool, name, entries.count);
    gn_list folders = {0};
    GN_EACH (const char, entry, entries)
        if (*entry == '/')
            gn_list_add_new(host->pool, &folders, entry);
    return folders;
}

const char *gn_host_program(const gn_host *host, const char *name)
{
    gn_list folders = gn_host_path_variable(host, "PATH");
    GN_EACH (const char, folder, folders) {
        const char *path = gn_path(host->pool, folder, name);
        if (gn_root_exists(&host->root, path))
            return path;
    }
    return NULL;
}

gn_file *gn_host_file(gn_host *host, const char *path)
{
    return gn_file_open(&host->root, &host->files, path);
}

bool gn_host_can_load(const gn_host *host, const gn_file *file)
{
    return file->bits == host->bits && file->machine == host->machine;
}

gn_file *gn_host_loaded(gn_host *host, const char *soname)
{
    const char *suffix = strstr(soname, ".so");
    size_t stem = suffix ? (size_t)(suffix - soname) : strlen(soname);
    GN_EACH (const char, path, host->loaded) {
        if (strncmp(gn_basename(path), soname, stem) != 0)
            continue;
        gn_file *file = gn_host_file(host, path);
        if (file->state == GN_FILE_SOUND && gn_host_can_load(host, file) &&
            strcmp(file->soname ? file->soname : gn_basename(path), soname) == 0)
            return file;
    }
    return NULL;
}

const char *gn_own_file(gn_pool *pool)
{
    Dl_info info;
    const gn_root root = gn_own_root(pool);
    if (!dladdr(gn_library_path, &info) || !info.dli_fname || !strchr(info.dli_fname, '/'))
        return NULL;
    return gn_root_resolve(&root, info.dli_fname);
}

/* Gathers names into a stream of NUL-ended strings: the pool may not run out of memory while the
 * loader's lock is held. */
static int note_object(struct dl_phdr_info *object, size_t size, void *stream)
{
    (void)size;
    if (object->dlpi_name && strchr(object->dlpi_name, '/'))
        fwrite(object->dlpi_name, 1, strlen(object->dlpi_name) + 1, stream);
    return 0;
}

static gn_list split_at_nul(gn_pool *pool, const char *text, size_t size)
{
    gn_list strings = {0};
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        gn_list_add(pool, &strings, text + at);
    return strings;
}

static void add_program(gn_host *host, const char *path)
{
    if (path && *path == '/')
        gn_list_add_new(host->pool, &host->programs, path);
}

static gpunn_status read_own_process(gn_host *host)
{
    if (!getauxval(AT_SECURE))
        for (char **entry = environ; entry && *entry; entry++)
            gn_list_add(host->pool, &host->environment,
                        gn_substring(host->pool, *entry, strlen(*entry)));
    if (host->foreign) {
        host->loaded = gn_split(host->pool, gn_host_variable(host, "LD_PRELOAD"), ": ");
        return GPUNN_OK;
    }

    char *names = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&names, &size);
    if (!stream)
        return gn_no_memory();
    dl_iterate_phdr(note_object, stream);
    fclose(stream);
    if (names)
        host->loaded = split_at_nul(host->pool, gn_substring(host->pool, names, size), size);
    free(names);

    add_program(host, gn_root_resolve(&host->root, "/proc/self/exe"));
    if (!getauxval(AT_SECURE)) {
        add_program(host, program_invocation_name);
        add_program(host, (const char *)getauxval(AT_EXECFN)); // NOLINT(performance-no-int-to-ptr)
    }
    return GPUNN_OK;
}

static gpunn_status read_other_process(gn_host *host)
{
    gn_pool *pool = host->pool;
    const char *folder = gn_format(pool, "/proc/%d", host->pid);
    if (!gn_root_is_folder(&host->root, folder))
        return gn_invalid("there is no process %d", host->pid);
    size_t size = 0;
    const char *variables = gn_root_read(&host->root, gn_path(pool, folder, "environ"), &size);
    if (!variables)
        return gn_invalid("cannot read %s/environ: run as the owner of process %d, or as root",
                          folder, host->pid);
    host->environment = split_at_nul(pool, variables, size);

    gn_list lines =
        gn_split(pool, gn_root_read(&host->root, gn_path(pool, folder, "maps"), NULL), "\n");
    GN_EACH (const char, line, lines) {
        const char *path = strchr(line, '/');
        if (path && gn_ends(path, " (deleted)"))
            gn_list_add_new(pool, &host->replaced, gn_replace(pool, path, " (deleted)", ""));
        else if (path && strstr(gn_basename(path), ".so"))
            gn_list_add_new(pool, &host->loaded, path);
    }
    add_program(host, gn_root_link(&host->root, gn_path(pool, folder, "exe")));
    add_program(host, gn_root_read(&host->root, gn_path(pool, folder, "cmdline"), NULL));

    /* A process in a container sees other files than we do. */
    struct stat ours;
    struct stat theirs;
    const char *its_root = gn_path(pool, folder, "root");
    if (!host->foreign && stat("/", &ours) == 0 && stat(its_root, &theirs) == 0 &&
        (ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino)) {
        host->root.prefix = its_root;
        host->foreign = true;
    }
    return GPUNN_OK;
}

static bool adopt_processor(gn_host *host, const char *pattern)
{
    gn_list paths = gn_root_glob(&host->root, "/", pattern);
    GN_EACH (const char, path, paths) {
        const gn_file *file = gn_host_file(host, path);
        if (file->state == GN_FILE_SOUND) {
            host->bits = file->bits;
            host->machine = file->machine;
            return true;
        }
    }
    return false;
}

static bool has_any(const gn_host *host, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (gn_root_glob(&host->root, "/", *patterns).count)
            return true;
    return false;
}

/* Returns the processor that the root's folders are named for. Its shell tells; a tree without one
 * is judged by its folders, and by the libraries in them if they are another processor's. */
static int read_foreign_processor(gn_host *host)
{
    static const char *const x86[] = {"usr/lib/x86_64-linux-gnu/lib*", "lib64/ld-linux-x86-64*",
                                      "usr/local/cuda*/targets/x86_64-linux", NULL};
    static const char *const arm[] = {"usr/lib/aarch64-linux-gnu/lib*",
                                      "usr/lib/aarch64-linux-gnu/*/lib*",
                                      "usr/local/cuda*/targets/[as]*-linux/lib/lib*",
                                      "opt/*/targets/[as]*-linux/lib/lib*",
                                      "opt/nvidia/hpc_sdk/Linux_aarch64/*/cuda/*/lib64/lib*",
                                      "lib/ld-linux-aarch64*",
                                      NULL};
    if (adopt_processor(host, "bin/sh") || adopt_processor(host, "usr/bin/env"))
        return host->machine;
    if (has_any(host, x86)) {
        host->bits = 64;
        host->machine = EM_X86_64;
        return EM_X86_64;
    }
    for (const char *const *pattern = arm; *pattern; pattern++)
        if (adopt_processor(host, *pattern))
            return EM_AARCH64;
    return host->machine;
}

/* An emulator is a program for another processor, but its guest's loader is for ours. */
static bool has_our_loader(gn_host *host)
{
    GN_EACH (const char, path, host->loaded)
        if (gn_starts(gn_basename(path), "ld-linux") &&
            gn_host_can_load(host, gn_host_file(host, path)))
            return true;
    return false;
}

static void read_processor(gn_host *host)
{
    static const struct {
        int machine;
        const char *multiarch, *target, *other_target;
    } processors[] = {
        {EM_X86_64, "x86_64-linux-gnu", "x86_64-linux", NULL},
        {EM_AARCH64, "aarch64-linux-gnu", "sbsa-linux", "aarch64-linux"},
        {EM_PPC64, "powerpc64le-linux-gnu", "ppc64le-linux", NULL},
        {EM_386, "i386-linux-gnu", NULL, NULL},
        {EM_ARM, "arm-linux-gnueabihf", NULL, NULL},
    };
    /* The linker's name for the ELF header of the file that holds this code. */
    extern const ElfW(Ehdr) own_header __asm__("__ehdr_start")
        __attribute__((visibility("hidden")));
    host->bits = 8 * sizeof(void *);
    host->machine = own_header.e_machine;
    int named_for = host->foreign ? read_foreign_processor(host) : host->machine;
    const gn_file *program =
        host->pid && host->programs.count ? gn_host_file(host, host->programs.items[0]) : NULL;
    host->other_processor = program && program->state == GN_FILE_SOUND &&
                            !gn_host_can_load(host, program) && !has_our_loader(host);
    if (host->other_processor) {
        host->bits = program->bits;
        host->machine = named_for = program->machine;
    }

    host->multiarch = GN_MULTIARCH;
    for (size_t i = 0; i < GN_COUNT(processors); i++) {
        if (processors[i].machine != named_for)
            continue;
        bool swap = host->tegra && processors[i].other_target;
        host->multiarch = processors[i].multiarch;
        host->targets[swap] = processors[i].target;
        host->targets[!swap] = processors[i].other_target;
    }
}

gpunn_status gn_host_open(gn_host *host, gn_pool *pool, const char *sysroot, int pid)
{
    *host =
        (gn_host){.pool = pool, .root = gn_own_root(pool), .pid = pid, .foreign = sysroot != NULL};
    if (sysroot) {
        const char *prefix = gn_root_resolve(&host->root, sysroot);
        if (!prefix || !gn_root_is_folder(&host->root, prefix))
            return gn_invalid("the sysroot '%s' is not a folder", sysroot);
        host->root.prefix = strcmp(prefix, "/") == 0 ? "" : prefix;
    }
    GN_TRY(pid ? read_other_process(host) : read_own_process(host));
    gn_root_remember(&host->root);
    gn_host_read_machine(host);
    read_processor(host);
    gn_host_read_loader(host);
    return GPUNN_OK;
}

void gn_host_close(gn_host *host)
{
    gn_files_close(&host->files);
}
