/* Reads files and folders so that no link leads out of the root. */
#include "discover/root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    MAX_LINKS = 40,
    MAX_READ = 16 << 20,
    SLOTS = 1024
};

/* What is known of a path whose folder has no links. A newer path takes an older one's slot. */
typedef struct fact {
    const char *path;
    const char *target; /* if it is a link */
    int error;          /* if it cannot be reached */
    bool listed;
    gn_list names;
} fact;

struct gn_root_memory {
    fact *slots[SLOTS];
};

void gn_root_remember(gn_root *root)
{
    root->memory = gn_allocate(root->pool, sizeof *root->memory);
}

static const char *read_link(gn_pool *pool, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    return length > 0 ? gn_substring(pool, target, (size_t)length) : NULL;
}

static const char *with_prefix(const gn_root *root, const char *real)
{
    return *root->prefix ? gn_path(root->pool, root->prefix, real + 1) : real;
}

static fact *learn(const gn_root *root, const char *path)
{
    fact **slot =
        root->memory ? &root->memory->slots[XXH3_64bits(path, strlen(path)) % SLOTS] : NULL;
    if (slot && *slot && strcmp((*slot)->path, path) == 0)
        return *slot;
    fact *known = gn_allocate(root->pool, sizeof *known);
    known->path = path;
    known->target = read_link(root->pool, with_prefix(root, path));
    known->error = known->target || errno == EINVAL ? 0 : errno;
    if (slot)
        *slot = known;
    return known;
}

static const char *resolve_inside(const gn_root *root, const char *rest)
{
    gn_pool *pool = root->pool;
    const char *done = "/";
    for (int links = 0; *(rest += strspn(rest, "/"));) {
        const char *name = gn_substring(pool, rest, strcspn(rest, "/"));
        rest += strlen(name);
        if (strcmp(name, "..") == 0)
            done = gn_folder(pool, done);
        if (strcmp(name, "..") == 0 || strcmp(name, ".") == 0)
            continue;
        const fact *next = learn(root, gn_path(pool, done, name));
        const char *target = next->target;
        if (next->error) {
            errno = next->error;
            return NULL;
        }
        if (!target) {
            done = next->path;
        } else if (++links > MAX_LINKS) {
            errno = ELOOP;
            return NULL;
        } else {
            done = *target == '/' ? "/" : done;
            rest = gn_format(pool, "%s%s", target, rest);
        }
    }
    return done;
}

const char *gn_root_resolve(const gn_root *root, const char *path)
{
    if (*root->prefix || (root->memory && *path == '/'))
        return resolve_inside(root, path);
    char real[PATH_MAX];
    if (!realpath(path, real))
        return NULL;
    return gn_substring(root->pool, real, strlen(real));
}

const char *gn_root_outside(const gn_root *root, const char *path)
{
    const char *real = gn_root_resolve(root, path);
    return real ? with_prefix(root, real) : NULL;
}

static mode_t file_type(const gn_root *root, const char *path)
{
    struct stat status;
    const char *outside = gn_root_outside(root, path);
    return outside && stat(outside, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

bool gn_root_exists(const gn_root *root, const char *path)
{
    return gn_root_resolve(root, path) != NULL;
}

bool gn_root_is_folder(const gn_root *root, const char *path)
{
    return file_type(root, path) == S_IFDIR;
}

const char *gn_root_link(const gn_root *root, const char *path)
{
    const char *folder = gn_root_outside(root, gn_folder(root->pool, path));
    return folder ? read_link(root->pool, gn_path(root->pool, folder, gn_basename(path))) : NULL;
}

const char *gn_root_read(const gn_root *root, const char *path, size_t *size)
{
    struct stat status;
    const char *outside = gn_root_outside(root, path);
    if (!outside || stat(outside, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;

    /* Files in /proc claim to be empty, so the size is only a first guess. */
    size_t room = (size_t)GN_MIN(GN_MAX(status.st_size + 1, 1024), MAX_READ);
    char *text = gn_allocate(root->pool, room + 1);
    int file = open(outside, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    size_t length = 0;
    for (ssize_t got; (got = read(file, text + length, room - length)) > 0;) {
        length += (size_t)got;
        if (length == room && room < MAX_READ) {
            room = GN_MIN(4 * room, MAX_READ);
            text = memcpy(gn_allocate(root->pool, room + 1), text, length);
        }
    }
    close(file);
    if (size)
        *size = length;
    return text;
}

gn_list gn_root_list(const gn_root *root, const char *folder, const char *pattern)
{
    gn_list names = {0};
    const char *real = gn_root_resolve(root, folder);
    if (!real)
        return names;
    fact *known = learn(root, real);
    DIR *listing = known->listed ? NULL : opendir(with_prefix(root, real));
    known->listed = true;
    if (listing) {
        for (const struct dirent *entry; (entry = readdir(listing));)
            gn_list_add(root->pool, &known->names,
                        gn_substring(root->pool, entry->d_name, strlen(entry->d_name)));
        closedir(listing);
    }
    size_t literal = strcspn(pattern, "*?[");
    GN_EACH (const char, name, known->names)
        if (strncmp(pattern, name, literal) == 0 && fnmatch(pattern, name, FNM_PERIOD) == 0)
            gn_list_add(root->pool, &names, name);
    gn_list_sort_newest(&names);
    return names;
}

gn_list gn_root_glob(const gn_root *root, const char *folder, const char *pattern)
{
    gn_pool *pool = root->pool;
    gn_list paths = {0};
    gn_list_add(pool, &paths, folder);
    gn_list steps = gn_split(pool, pattern, "/");
    GN_EACH (const char, step, steps) {
        gn_list deeper = {0};
        GN_EACH (const char, path, paths) {
            if (!strpbrk(step, "*?[")) {
                gn_list_add(pool, &deeper, gn_path(pool, path, step));
                continue;
            }
            gn_list names = gn_root_list(root, path, step);
            GN_EACH (const char, name, names)
                gn_list_add(pool, &deeper, gn_path(pool, path, name));
        }
        paths = deeper;
    }
    gn_list found = {0};
    GN_EACH (const char, path, paths)
        if (gn_root_exists(root, path))
            gn_list_add(pool, &found, path);
    return found;
}
