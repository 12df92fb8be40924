/* A bump allocator, and the string and list helpers built on it. */
#include "discover/pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_SIZE = 32768
};

struct gn_block {
    struct gn_block *next;
    size_t used, size;
    _Alignas(max_align_t) char bytes[];
};

gpunn_status gn_pool_run(gn_pool *pool, gpunn_status (*work)(void *user), void *user)
{
    jmp_buf escape;
    gpunn_status status = GPUNN_OK;
    pool->escape = &escape;
    switch (setjmp(escape)) {
    case GPUNN_OK:
        status = work(user);
        break;
    case GPUNN_ERROR_INVALID:
        status = GPUNN_ERROR_INVALID;
        break;
    default:
        status = gn_no_memory();
    }
    pool->escape = NULL;
    return status;
}

void gn_pool_limit(gn_pool *pool, const char *source, size_t entries)
{
    if (entries > GN_MAX_ENTRIES)
        longjmp(*pool->escape, gn_invalid("%s has over %zu entries, which is the most that the "
                                          "search for libraries takes",
                                          source, GN_MAX_ENTRIES));
}

void gn_pool_free(gn_pool *pool)
{
    while (pool->blocks) {
        struct gn_block *next = pool->blocks->next;
        free(pool->blocks);
        pool->blocks = next;
    }
}

void *gn_allocate(gn_pool *pool, size_t size)
{
    size = (size_t)gn_round_up((int64_t)size, _Alignof(max_align_t));
    struct gn_block *block = pool->blocks;
    if (!block || block->size - block->used < size) {
        size_t room = GN_MAX(size, (size_t)BLOCK_SIZE);
        block = calloc(1, sizeof *block + room);
        if (!block)
            longjmp(*pool->escape, GPUNN_ERROR_OUT_OF_MEMORY);
        block->next = pool->blocks;
        block->size = room;
        pool->blocks = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

void gn_list_add(gn_pool *pool, gn_list *list, const void *item)
{
    if (list->count == list->capacity) {
        list->capacity = GN_MAX(2 * list->capacity, 8);
        const void **items = (const void **)gn_allocate(pool, list->capacity * sizeof *items);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = item;
}

bool gn_list_has(const gn_list *strings, const char *text)
{
    for (size_t i = 0; i < strings->count; i++)
        if (strcmp(strings->items[i], text) == 0)
            return true;
    return false;
}

bool gn_list_add_new(gn_pool *pool, gn_list *strings, const char *text)
{
    bool absent = !gn_list_has(strings, text);
    if (absent)
        gn_list_add(pool, strings, text);
    return absent;
}

static int newest_first(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)b, *(const char *const *)a);
}

void gn_list_sort_newest(gn_list *strings)
{
    if (strings->count > 1)
        qsort((void *)strings->items, strings->count, sizeof *strings->items, newest_first);
}

char *gn_format_list(gn_pool *pool, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = (size_t)GN_MAX(length, 0) + 1;
    char *text = gn_allocate(pool, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *gn_format(gn_pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = gn_format_list(pool, format, arguments);
    va_end(arguments);
    return text;
}

char *gn_substring(gn_pool *pool, const char *text, size_t length)
{
    return memcpy(gn_allocate(pool, length + 1), text, length);
}

gn_list gn_split(gn_pool *pool, const char *text, const char *separators)
{
    gn_list pieces = {0};
    while (text && *(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        gn_list_add(pool, &pieces, gn_substring(pool, text, length));
        text += length;
    }
    return pieces;
}

const char *gn_join(gn_pool *pool, const gn_list *strings, const char *separator)
{
    size_t size = 1;
    for (size_t i = 0; i < strings->count; i++)
        size += strlen(strings->items[i]) + strlen(separator);
    char *text = gn_allocate(pool, size);
    char *end = text;
    for (size_t i = 0; i < strings->count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), strings->items[i]);
    return text;
}

const char *gn_replace(gn_pool *pool, const char *text, const char *old, const char *replacement)
{
    gn_list pieces = {0};
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        gn_list_add(pool, &pieces, gn_substring(pool, text, (size_t)(at - text)));
    if (!pieces.count)
        return text;
    gn_list_add(pool, &pieces, text);
    return gn_join(pool, &pieces, replacement);
}

const char *gn_trim(gn_pool *pool, const char *text)
{
    static const char padding[] = " \t\r\n\"'";
    text += strspn(text, padding);
    size_t length = strlen(text);
    while (length && strchr(padding, text[length - 1]))
        length--;
    return gn_substring(pool, text, length);
}

const char *gn_quote(gn_pool *pool, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*text && !text[strspn(text, plain)])
        return text;
    return gn_format(pool, "'%s'", gn_replace(pool, text, "'", "'\\''"));
}

bool gn_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool gn_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

const char *gn_path(gn_pool *pool, const char *folder, const char *name)
{
    char *path = gn_allocate(pool, strlen(folder) + strlen(name) + 2);
    stpcpy(stpcpy(stpcpy(path, folder), gn_ends(folder, "/") ? "" : "/"), name);
    return path;
}

const char *gn_folder(gn_pool *pool, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash != path ? gn_substring(pool, path, (size_t)(slash - path)) : "/";
}

const char *gn_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
