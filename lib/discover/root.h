/* A view of one root folder. Every path given or returned is as seen from inside it. */
#ifndef GN_DISCOVER_ROOT_H
#define GN_DISCOVER_ROOT_H

#include "discover/pool.h"

typedef struct gn_root {
    gn_pool *pool;
    const char *prefix;            /* "" for our own root */
    struct gn_root_memory *memory; /* of folders and links already looked at; or NULL */
} gn_root;

/* Our own root, without memory. */
static inline gn_root gn_own_root(gn_pool *pool)
{
    return (gn_root){pool, "", NULL};
}

/* From now on, takes each folder to stay as it was when first seen. */
void gn_root_remember(gn_root *root);

/* The path without links, "." or "..", or NULL with errno set if there is no such file. */
const char *gn_root_resolve(const gn_root *root, const char *path);

/* The name by which this process can open the file, or NULL. */
const char *gn_root_outside(const gn_root *root, const char *path);

bool gn_root_exists(const gn_root *root, const char *path);
bool gn_root_is_folder(const gn_root *root, const char *path);

/* What a link points to, or NULL if the path is no link. */
const char *gn_root_link(const gn_root *root, const char *path);

/* A regular file's first 16 MiB with a NUL after them, or NULL. `size` may be NULL. */
const char *gn_root_read(const gn_root *root, const char *path, size_t *size);

/* The names in a folder that match a shell pattern, newest version first. */
gn_list gn_root_list(const gn_root *root, const char *folder, const char *pattern);

/* What exists under `folder`, which is taken literally, and matches a pattern such as "lib/p*". */
gn_list gn_root_glob(const gn_root *root, const char *folder, const char *pattern);

#endif
