/* The session's context and its blocks of device memory. Freeing a block waits for the GPU, so the
 * latest few are kept for the next results of their size. */
#include "device.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    MOST_SPARE = 16
};

typedef struct block {
    LIST_ENTRY(block) link;
    void *memory;
    size_t bytes;
    double number;
} block;

static LIST_HEAD(block_list, block) in_call, kept, spare;
static gpunn_context *context;

void fail(gpunn_status status, const char *format, ...)
{
    static char identifier[64], message[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    snprintf(identifier, sizeof identifier, "gpunn:%s", gpunn_status_name(status));
    for (char *letter = identifier; *letter; letter++)
        *letter = *letter == ' ' ? '_' : *letter;
    device_end_call();
    mexErrMsgIdAndTxt(identifier, "%s", message);
    abort();
}

void check(gpunn_status status)
{
    if (status != GPUNN_OK)
        fail(status, "%s", gpunn_last_error());
}

static void move(block *moved, struct block_list *list)
{
    LIST_REMOVE(moved, link);
    LIST_INSERT_HEAD(list, moved, link);
}

/* A fault of the device is for the next operation to report. */
static void trim(int most)
{
    for (block *next, *at = LIST_FIRST(&spare); at; at = next) {
        next = LIST_NEXT(at, link);
        if (most-- > 0)
            continue;
        LIST_REMOVE(at, link);
        gpunn_memory_free(context, at->memory);
        free(at);
    }
}

void device_select(const char *name)
{
    if (!LIST_EMPTY(&kept))
        fail(GPUNN_ERROR_INVALID, "clear every gpunn_array before the device changes");
    gpunn_context *chosen = NULL;
    check(gpunn_context_create(name, NULL, &chosen));
    if (!context)
        mexLock(); /* `clear all` would lose the blocks of arrays that outlive it */
    trim(0);
    gpunn_context_destroy(context);
    context = chosen;
}

gpunn_context *device_context(void)
{
    if (!context)
        device_select(NULL);
    return context;
}

bool device_is_cpu(void)
{
    return strcmp(gpunn_context_device(device_context()), "cpu") == 0;
}

void *device_take(size_t bytes)
{
    bytes = bytes ? bytes : 1; /* each block has an address of its own */
    block *found = LIST_FIRST(&spare);
    while (found && found->bytes != bytes)
        found = LIST_NEXT(found, link);
    if (found) {
        move(found, &in_call);
        return found->memory;
    }
    void *memory = NULL;
    if (gpunn_memory_allocate(device_context(), bytes, &memory) != GPUNN_OK) {
        trim(0);
        check(gpunn_memory_allocate(context, bytes, &memory));
    }
    found = malloc(sizeof *found);
    if (!found) {
        gpunn_memory_free(context, memory);
        fail(GPUNN_ERROR_OUT_OF_MEMORY, "the host is out of memory");
    }
    *found = (block){.memory = memory, .bytes = bytes};
    LIST_INSERT_HEAD(&in_call, found, link);
    return memory;
}

double device_keep(const void *memory)
{
    static double latest;
    block *found = LIST_FIRST(&in_call);
    while (found->memory != memory)
        found = LIST_NEXT(found, link);
    move(found, &kept);
    found->number = ++latest;
    return latest;
}

static block *kept_block(double number)
{
    block *found = LIST_FIRST(&kept);
    while (found && found->number != number)
        found = LIST_NEXT(found, link);
    return found;
}

void *device_find(double number, size_t bytes)
{
    const block *found = kept_block(number);
    if (!found || found->bytes < bytes)
        fail(GPUNN_ERROR_INVALID, "the gpunn_array has no memory in this session");
    return found->memory;
}

void device_release(double number)
{
    block *found = kept_block(number);
    if (found)
        move(found, &spare);
    trim(MOST_SPARE);
}

void device_end_call(void)
{
    while (!LIST_EMPTY(&in_call))
        move(LIST_FIRST(&in_call), &spare);
    trim(MOST_SPARE);
}
