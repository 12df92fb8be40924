/* The system that is searched: its root, a process on it, its loader, its cards and its driver. */
#ifndef GN_DISCOVER_HOST_H
#define GN_DISCOVER_HOST_H

#include "discover/facts.h"
#include "discover/file.h"

typedef enum gn_distribution {
    GN_OTHER_LINUX,
    GN_DEBIAN,
    GN_UBUNTU,
    GN_FEDORA, /* and the Red Hat family */
    GN_SUSE,
    GN_ARCH,
    GN_NIXOS
} gn_distribution;

typedef struct gn_card {
    const char *address; /* on the PCI bus, or "" */
    const char *name;
    const char *module; /* the kernel module bound to it, or NULL */
    int capability;     /* 90 for 9.0; 0 if unknown */
} gn_card;

/* A folder that the system's loader searches. */
typedef struct gn_loader_folder {
    const char *path;
    const char *origin; /* "LD_LIBRARY_PATH", "the loader cache", ... */
} gn_loader_folder;

extern const char gn_library_path[]; /* the origin "LD_LIBRARY_PATH" */

typedef struct gn_host {
    gn_pool *pool;
    gn_root root;
    gn_files files;
    bool foreign; /* another root: nothing of our own installation applies */

    /* The process. */
    int pid;             /* 0 for our own */
    gn_list environment; /* of "NAME=value" */
    gn_list loaded;      /* of paths */
    gn_list replaced;    /* of the paths of loaded files that have since been deleted */
    gn_list programs;    /* of the paths by which its program is known */

    /* The processor. */
    int bits, machine;
    bool other_processor; /* the process is not for the one that this library is for */
    const char *multiarch;
    const char *targets[3]; /* the toolkit's names for it, best first; ends with NULL */

    /* The loader. */
    gn_list library_path, system_folders; /* of gn_loader_folder */
    const char *cache;
    size_t cache_size;
    gn_list uncached_folders; /* of paths that ld.so.conf names; the cache may lack them */

    /* The machine. */
    gn_distribution distribution;
    const char *system_name;
    bool wsl, tegra, container;
    gn_version module; /* of the loaded kernel module */
    gn_list cards;     /* of gn_card; see gn_host_find_cards */
    bool nvswitch;
} gn_host;

/* `sysroot` may be NULL and `pid` 0. Close the host even if this fails. Closing only unmaps its
 * files: it can be used on, and closed again, as long as its pool lasts. */
gpunn_status gn_host_open(gn_host *host, gn_pool *pool, const char *sysroot, int pid);
void gn_host_close(gn_host *host);

/* NULL if the variable is unset. */
const char *gn_host_variable(const gn_host *host, const char *name);

/* The absolute folders in a variable such as PATH. */
gn_list gn_host_path_variable(const gn_host *host, const char *name);

/* The first program of that name on PATH, or NULL. */
const char *gn_host_program(const gn_host *host, const char *name);

gn_file *gn_host_file(gn_host *host, const char *path);

/* Whether a sound file is for this host's processor. */
bool gn_host_can_load(const gn_host *host, const gn_file *file);

/* The library with that soname that the process has loaded, or NULL. An emulator's guest has its
 * own, which do not count. */
gn_file *gn_host_loaded(gn_host *host, const char *soname);

/* The file that holds this code, without links; NULL if unknown. */
const char *gn_own_file(gn_pool *pool);

/* machine.c */
void gn_host_read_machine(gn_host *host);
void gn_host_find_cards(gn_host *host);

/* ldso.c */
void gn_host_read_loader(gn_host *host);

/* The chain of files through which a library is asked for. */
typedef struct gn_requester {
    gn_file *file;
    const char *opened_as; /* its folder is $ORIGIN */
    const struct gn_requester *parent;
} gn_requester;

typedef struct gn_lookup {
    gn_file *file; /* NULL if the loader would find none; it may be damaged */
    const char *path, *origin;
    gn_file *skipped; /* the first dangling link, or file for another processor, on the way */
} gn_lookup;

/* What the system's loader would open for `name`. `requester` may be NULL. */
gn_lookup gn_host_lookup(gn_host *host, const char *name, const gn_requester *requester);

/* The absolute folders in an RPATH or a RUNPATH of the file at `path`. */
gn_list gn_host_run_path(const gn_host *host, const char *value, const char *path);

/* The paths in the loader cache whose names start with `prefix`. */
gn_list gn_host_cached(const gn_host *host, const char *prefix);

/* Whether the loader searches this folder on every system, such as /usr/lib64. */
bool gn_host_is_system_folder(const gn_host *host, const char *folder);

#endif
