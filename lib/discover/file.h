/* Inspects a shared library or a program without loading it. */
#ifndef GN_DISCOVER_FILE_H
#define GN_DISCOVER_FILE_H

#include "discover/root.h"

typedef enum gn_file_state {
    GN_FILE_SOUND,
    GN_FILE_ABSENT,
    GN_FILE_DANGLING, /* a link that leads nowhere */
    GN_FILE_UNREADABLE,
    GN_FILE_EMPTY,
    GN_FILE_NOT_ELF,
    GN_FILE_TRUNCATED,
    GN_FILE_CORRUPT
} gn_file_state;

/* A symbol version, such as GLIBC_2.27, that a file asks of a library. */
typedef struct gn_version_need {
    const char *library, *version;
    unsigned index;
    bool weak;
} gn_version_need;

typedef struct gn_import {
    const char *name;
    const gn_version_need *need; /* or NULL */
} gn_import;

typedef struct gn_file {
    const char *path; /* without links, if the file exists */
    gn_file_state state;
    const char *problem; /* completes "PATH ...", unless the file is sound */
    int bits, machine;   /* 64, EM_X86_64 */
    bool is_program;
    bool is_private; /* owned by root, and not readable by all */
    uint64_t device, inode, size;
    const char *soname, *rpath, *runpath; /* or NULL */
    gn_list needed;                       /* of names */
    gn_list version_needs;                /* of gn_version_need */
    gn_list versions;                     /* of the names that it defines */

    gn_pool *pool;
    const char *outside; /* the name to open it by */
    struct Elf *elf;     /* NULL while it is not mapped */
    struct gn_symbol_table *symbols;
} gn_file;

/* The files opened so far. Starts as {0}. */
typedef gn_list gn_files;

/* Never NULL. Two names of one file give the same object. */
gn_file *gn_file_open(const gn_root *root, gn_files *files, const char *path);

/* Unmaps the files. They stay usable, and are mapped again when their contents are asked for. */
void gn_files_close(gn_files *files);

/* Whether both are one file, through hard links too. */
bool gn_file_same(const gn_file *a, const gn_file *b);

/* Whether two sound files look like copies of one: the same size and the same first megabyte. */
bool gn_file_alike(gn_file *a, gn_file *b);

/* The symbols that the file cannot do without, as gn_import. They last while it is mapped. */
gn_list gn_file_imports(gn_file *file);

bool gn_file_exports(gn_file *file, const char *name);

/* The first `size` bytes of an exported function or constant, or NULL. */
const unsigned char *gn_file_contents(gn_file *file, const char *name, size_t size);

/* What follows `prefix` in the first constant string that has it, or NULL. With `digit`, a digit
 * must come next. */
const char *gn_file_string(gn_file *file, const char *prefix, bool digit);

/* "64-bit x86-64" */
const char *gn_architecture_name(gn_pool *pool, int bits, int machine);

#endif
