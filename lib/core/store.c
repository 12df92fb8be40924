/* Files in the site cache and the user's cache. */
#include "core/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    LOCK_TRIES = 2500,
    LOCK_PAUSE_NS = 2000000
};

static bool join(char path[PATH_MAX], const char *folder, const char *name, const char *suffix)
{
    int length = snprintf(path, PATH_MAX, "%s/%s%s", folder, name, suffix);
    errno = ENOENT;
    return folder[0] && length > 0 && length < PATH_MAX;
}

/* Root fills the site cache for everyone to read. */
static mode_t access_mode(const char *folder)
{
    return strcmp(folder, GN_SITE_CACHE) == 0 ? 0755 : 0700;
}

static void make_parents(char *path, mode_t mode)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, mode);
        *slash = '/';
    }
}

static bool trusted(const struct stat *info)
{
    return S_ISREG(info->st_mode) && (info->st_uid == 0 || info->st_uid == geteuid()) &&
           !(info->st_mode & (S_IWGRP | S_IWOTH));
}

char *gn_store_read(const char *folder, const char *name, size_t *size)
{
    char path[PATH_MAX];
    int file = join(path, folder, name, "") ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return NULL;
    struct stat info;
    char *data = NULL;
    bool usable = fstat(file, &info) == 0 && trusted(&info);
    bool too_large = usable && info.st_size > GN_STORE_MAX_FILE;
    if (usable && !too_large)
        data = calloc(1, (size_t)info.st_size + 1);
    if (data && read(file, data, (size_t)info.st_size) != info.st_size) {
        free(data);
        data = NULL;
    }
    close(file);
    *size = data ? (size_t)info.st_size : 0;
    errno = too_large ? EFBIG : EPERM;
    return data;
}

bool gn_store_write(const char *folder, const char *name, const void *data, size_t size)
{
    char path[PATH_MAX];
    char temporary[PATH_MAX];
    if (!join(path, folder, name, "") || !join(temporary, folder, name, ".XXXXXX"))
        return false;
    make_parents(path, access_mode(folder));
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return false;
    errno = ENOSPC; /* the cause of a short write */
    bool written = write(file, data, size) == (ssize_t)size &&
                   fchmod(file, access_mode(folder) & 0666) == 0 && fsync(file) == 0;
    written = close(file) == 0 && written && rename(temporary, path) == 0;
    int cause = errno;
    if (!written)
        unlink(temporary);
    errno = cause;
    return written;
}

int gn_store_lock(const char *folder, const char *name)
{
    char path[PATH_MAX];
    if (!join(path, folder, name, ".lock"))
        return -1;
    make_parents(path, access_mode(folder));
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    for (int tries = 1; file >= 0 && flock(file, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES) {
            close(file);
            return -1;
        }
        nanosleep(&(struct timespec){.tv_nsec = LOCK_PAUSE_NS}, NULL);
    }
    return file;
}

typedef struct stored_file {
    const char *name;
    time_t written;
    size_t size;
} stored_file;

static int newest_first(const void *first, const void *second)
{
    time_t a = ((const stored_file *)first)->written;
    time_t b = ((const stored_file *)second)->written;
    return (a < b) - (a > b);
}

void gn_store_trim(const char *folder, const char *pattern, size_t limit)
{
    int directory = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return;
    struct dirent **entries = NULL;
    int count = scandirat(directory, ".", &entries, NULL, NULL);
    stored_file *files = count > 0 ? calloc((size_t)count, sizeof *files) : NULL;
    size_t matched = 0;
    for (int i = 0; files && i < count; i++) {
        const char *name = entries[i]->d_name;
        struct stat info;
        if (fnmatch(pattern, name, 0) == 0 &&
            fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) == 0)
            files[matched++] = (stored_file){name, info.st_mtime, (size_t)info.st_size};
    }
    if (matched > 0)
        qsort(files, matched, sizeof *files, newest_first);
    for (size_t i = 0, total = 0; i < matched; i++) {
        total += files[i].size;
        if (total > limit)
            unlinkat(directory, files[i].name, 0);
    }
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    free(files);
    close(directory);
}
