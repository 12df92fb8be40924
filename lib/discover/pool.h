/* Memory, strings and lists that live as long as one search and are freed together. */
#ifndef GN_DISCOVER_POOL_H
#define GN_DISCOVER_POOL_H

#include "core/error.h"

#include <setjmp.h>
#include <stdarg.h>

/* Of folders in a search path, and of a library's dependencies or symbol versions. Lists are
 * searched from their start, so longer ones would take minutes. */
constexpr size_t GN_MAX_ENTRIES = 4096;

/* Starts as {0}. */
typedef struct gn_pool {
    struct gn_block *blocks;
    jmp_buf *escape; /* takes the status that gn_pool_run returns */
} gn_pool;

/* Starts as {0}. */
typedef struct gn_list {
    const void **items;
    size_t count, capacity;
} gn_list;

/* Visits each item, also those added meanwhile. break and continue work as usual. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a declarator
#define GN_EACH(type, item, list)                                                                  \
    for (size_t item##_index = 0, item##_go = 1; item##_go && item##_index < (list).count;         \
         item##_index++)                                                                           \
        for (type *item = (item##_go = 0, (type *)(list).items[item##_index]); !item##_go;         \
             item##_go = 1)
// NOLINTEND(bugprone-macro-parentheses)

/* Calls `work`, the only place where the pool may be used: when memory runs out, the allocation
 * does not return and this call does, with OUT_OF_MEMORY. */
gpunn_status gn_pool_run(gn_pool *pool, gpunn_status (*work)(void *user), void *user);
void gn_pool_free(gn_pool *pool);

/* Past GN_MAX_ENTRIES it does not return, and gn_pool_run gives INVALID. */
void gn_pool_limit(gn_pool *pool, const char *source, size_t entries);

/* Zeroed memory. */
void *gn_allocate(gn_pool *pool, size_t size) __attribute__((returns_nonnull));

void gn_list_add(gn_pool *pool, gn_list *list, const void *item);
bool gn_list_has(const gn_list *strings, const char *text);

/* Adds the string unless it is there, and says whether it did. */
bool gn_list_add_new(gn_pool *pool, gn_list *strings, const char *text);

/* Sorts so that "cuda-12.10" comes before "cuda-12.9". */
void gn_list_sort_newest(gn_list *strings);

char *gn_format(gn_pool *pool, const char *format, ...) GN_PRINTF(2, 3)
    __attribute__((returns_nonnull));
char *gn_format_list(gn_pool *pool, const char *format, va_list arguments) GN_PRINTF(2, 0)
    __attribute__((returns_nonnull));
char *gn_substring(gn_pool *pool, const char *text, size_t length) __attribute__((returns_nonnull));

/* The non-empty pieces between separators. NULL has none. */
gn_list gn_split(gn_pool *pool, const char *text, const char *separators);
const char *gn_join(gn_pool *pool, const gn_list *strings, const char *separator);
const char *gn_replace(gn_pool *pool, const char *text, const char *old, const char *replacement);

/* Without the spaces and quotes around it. */
const char *gn_trim(gn_pool *pool, const char *text);

/* As one word for a POSIX shell. */
const char *gn_quote(gn_pool *pool, const char *text);

bool gn_starts(const char *text, const char *prefix);
bool gn_ends(const char *text, const char *suffix);

const char *gn_path(gn_pool *pool, const char *folder, const char *name);
const char *gn_folder(gn_pool *pool, const char *path);
const char *gn_basename(const char *path);

#endif
