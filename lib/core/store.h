/* Files in the site cache and the user's cache. A failure here costs only time. */
#ifndef GN_CORE_STORE_H
#define GN_CORE_STORE_H

#include "core/error.h"

enum {
    GN_STORE_MAX_FILE = 32 << 20
};

/* The contents of folder/name with a NUL added, to be freed. NULL, with errno set, if it is
 * missing, too large, or could have been written by anyone but this user and root. */
char *gn_store_read(const char *folder, const char *name, size_t *size);

/* Replaces folder/name at one stroke, making private folders on the way. */
bool gn_store_write(const char *folder, const char *name, const void *data, size_t size);

/* Waits a few seconds at most for folder/name's lock. Gives a descriptor to close, or -1. */
int gn_store_lock(const char *folder, const char *name);

/* Deletes the oldest of the files that match folder/pattern until they fit in `limit` bytes. */
void gn_store_trim(const char *folder, const char *pattern, size_t limit);

#endif
