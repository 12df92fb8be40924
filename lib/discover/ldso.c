/* Predicts what glibc's loader would open for a name, from the files alone. */
#include "discover/host.h"

#include <string.h>

const char gn_library_path[] = "LD_LIBRARY_PATH";

enum {
    MAX_INCLUDED_FILES = 256,
    /* The layout of /etc/ld.so.cache. Offsets of strings count from its magic. */
    CACHE_COUNT_OFFSET = 20,
    CACHE_HEADER_SIZE = 48,
    CACHE_ENTRY_SIZE = 24,
    ENTRY_NAME_OFFSET = 4,
    ENTRY_PATH_OFFSET = 8
};

static void add_folder(gn_host *host, gn_list *folders, const char *path, const char *origin)
{
    gn_loader_folder *folder = gn_allocate(host->pool, sizeof *folder);
    *folder = (gn_loader_folder){path, origin};
    gn_list_add(host->pool, folders, folder);
}

static gn_list read_configured_folders(const gn_host *host)
{
    gn_pool *pool = host->pool;
    gn_list folders = {0};
    gn_list files = {0};
    gn_list_add(pool, &files, "/etc/ld.so.conf");
    gn_list standard = gn_root_glob(&host->root, "/etc/ld.so.conf.d", "*.conf");
    for (size_t i = standard.count; i-- > 0;)
        gn_list_add(pool, &files, standard.items[i]);

    size_t all_lines = 0;
    GN_EACH (const char, file, files) {
        gn_list lines = gn_split(pool, gn_root_read(&host->root, file, NULL), "\n");
        all_lines += lines.count;
        gn_pool_limit(pool, "/etc/ld.so.conf, with the files that it includes,", all_lines);
        GN_EACH (const char, raw, lines) {
            const char *line = gn_trim(pool, gn_substring(pool, raw, strcspn(raw, "#")));
            if (*line == '/')
                gn_list_add_new(pool, &folders, line);
            if (!gn_starts(line, "include") || files.count > MAX_INCLUDED_FILES)
                continue;
            const char *pattern = gn_trim(pool, line + strlen("include"));
            gn_list included = gn_root_glob(&host->root, *pattern == '/' ? "/" : "/etc", pattern);
            for (size_t i = included.count; i-- > 0;)
                gn_list_add_new(pool, &files, included.items[i]);
        }
    }
    return folders;
}

static gn_list default_folders(const gn_host *host)
{
    return gn_split(host->pool,
                    gn_format(host->pool, "/lib/%s:/usr/lib/%s:%s/lib:/usr/lib", host->multiarch,
                              host->multiarch, host->bits == 64 ? "/lib64:/usr/lib64:" : ""),
                    ":");
}

void gn_host_read_loader(gn_host *host)
{
    static const char magic[] = "glibc-ld.so.cache1.1";
    gn_list folders = gn_host_path_variable(host, gn_library_path);
    GN_EACH (const char, folder, folders)
        add_folder(host, &host->library_path, folder, gn_library_path);

    /* Before glibc 2.32 a table in an older format comes first. */
    size_t size = 0;
    const char *file = gn_root_read(&host->root, "/etc/ld.so.cache", &size);
    host->cache = file ? memmem(file, size, magic, strlen(magic)) : NULL;
    if (host->cache)
        host->cache_size = size - (size_t)(host->cache - file);

    /* A tree on which ldconfig has not yet run is judged as if it had. */
    folders = read_configured_folders(host);
    if (host->cache)
        host->uncached_folders = folders;
    else
        GN_EACH (const char, folder, folders)
            add_folder(host, &host->system_folders, folder, "ld.so.conf");
    folders = default_folders(host);
    GN_EACH (const char, folder, folders)
        add_folder(host, &host->system_folders, folder, "the system's library folders");
}

bool gn_host_is_system_folder(const gn_host *host, const char *folder)
{
    gn_list folders = default_folders(host);
    return gn_list_has(&folders, folder);
}

static uint32_t cache_word(const gn_host *host, size_t offset)
{
    uint32_t word = 0;
    if (offset + sizeof word <= host->cache_size)
        memcpy(&word, host->cache + offset, sizeof word);
    return word;
}

static const char *cache_string(const gn_host *host, size_t offset)
{
    uint32_t at = cache_word(host, offset);
    return at < host->cache_size ? host->cache + at : "";
}

gn_list gn_host_cached(const gn_host *host, const char *prefix)
{
    gn_list paths = {0};
    size_t count =
        GN_MIN(cache_word(host, CACHE_COUNT_OFFSET), host->cache_size / CACHE_ENTRY_SIZE);
    size_t length = strlen(prefix);
    for (size_t i = 0; i < count; i++) {
        size_t entry = CACHE_HEADER_SIZE + i * CACHE_ENTRY_SIZE;
        if (strncmp(cache_string(host, entry + ENTRY_NAME_OFFSET), prefix, length) == 0)
            gn_list_add(host->pool, &paths, cache_string(host, entry + ENTRY_PATH_OFFSET));
    }
    return paths;
}

gn_list gn_host_run_path(const gn_host *host, const char *value, const char *path)
{
    gn_pool *pool = host->pool;
    gn_list entries = gn_split(pool, value, ":");
    gn_pool_limit(pool, gn_format(pool, "the run path of %s", path), entries.count);
    gn_list folders = {0};
    GN_EACH (const char, entry, entries) {
        const char *folder = gn_replace(pool, entry, "${ORIGIN}", "$ORIGIN");
        folder = gn_replace(pool, folder, "$ORIGIN", gn_folder(pool, path));
        if (*folder == '/')
            gn_list_add(pool, &folders, folder);
    }
    return folders;
}

/* The loader passes over a file that it cannot open or that is for another processor, and stops at
 * any other, however damaged. */
static bool try_path(gn_host *host, const char *path, const char *origin, gn_lookup *lookup)
{
    gn_file *file = gn_host_file(host, path);
    if (file->state == GN_FILE_ABSENT)
        return false;
    if (file->state == GN_FILE_DANGLING || file->state == GN_FILE_UNREADABLE ||
        (file->state == GN_FILE_SOUND && !gn_host_can_load(host, file))) {
        lookup->skipped = lookup->skipped ? lookup->skipped : file;
        return false;
    }
    *lookup = (gn_lookup){file, path, origin, lookup->skipped};
    return true;
}

static bool try_folders(gn_host *host, const gn_list *folders, const char *name, gn_lookup *lookup)
{
    GN_EACH (const gn_loader_folder, folder, *folders)
        if (try_path(host, gn_path(host->pool, folder->path, name), folder->origin, lookup))
            return true;
    return false;
}

static bool try_run_path(gn_host *host, const gn_requester *owner, const char *name,
                         gn_lookup *lookup)
{
    const gn_file *file = owner->file;
    gn_list folders =
        gn_host_run_path(host, file->runpath ? file->runpath : file->rpath, owner->opened_as);
    GN_EACH (const char, folder, folders)
        if (try_path(host, gn_path(host->pool, folder, name), NULL, lookup)) {
            lookup->origin =
                gn_format(host->pool, "the %s of %s", file->runpath ? "RUNPATH" : "RPATH",
                          gn_basename(file->path));
            return true;
        }
    return false;
}

gn_lookup gn_host_lookup(gn_host *host, const char *name, const gn_requester *requester)
{
    gn_lookup lookup = {0};
    if (strchr(name, '/')) {
        if (*name == '/')
            try_path(host, name, "its full path", &lookup);
        return lookup;
    }
    gn_file *loaded = gn_host_loaded(host, name);
    if (loaded)
        return (gn_lookup){loaded, loaded->path, "the running process", NULL};

    /* An RPATH is inherited and beats LD_LIBRARY_PATH. A RUNPATH is neither, and cancels it. */
    bool has_runpath = requester && requester->file->runpath;
    for (const gn_requester *at = has_runpath ? NULL : requester; at; at = at->parent)
        if (!at->file->runpath && try_run_path(host, at, name, &lookup))
            return lookup;
    if (try_folders(host, &host->library_path, name, &lookup) ||
        (has_runpath && try_run_path(host, requester, name, &lookup)))
        return lookup;
    gn_list cached = gn_host_cached(host, name);
    GN_EACH (const char, path, cached)
        if (strcmp(gn_basename(path), name) == 0 &&
            try_path(host, path, "the loader cache", &lookup))
            return lookup;
    try_folders(host, &host->system_folders, name, &lookup);
    return lookup;
}
