/* The thread's error message, status names and versioned parameter structs. */
#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[GN_MESSAGE_SIZE];

void gn_message_set(const char *format, ...)
{
    char text[GN_MESSAGE_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    memcpy(message, text, strlen(text) + 1);
}

void gn_append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list values;
    va_start(values, format);
    vsnprintf(text + used, size - used, format, values);
    va_end(values);
}

gpunn_status gn_params_read(const void *given, size_t first_size, const char *initialiser,
                            void *params, size_t size)
{
    if (!given)
        return GPUNN_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < first_size)
        return gn_invalid("the parameters' size field is %zu; start them from %s", given_size,
                          initialiser);
    if (given_size > size)
        return gn_invalid("the parameters' size field is %zu, but libgpunn %s knows %zu bytes; "
                          "start them from %s, or upgrade the library",
                          given_size, PACKAGE_VERSION, size, initialiser);
    memcpy(params, given, given_size);
    return GPUNN_OK;
}

const char *gpunn_last_error(void)
{
    return message;
}

const char *gpunn_status_name(gpunn_status status)
{
    static const char *const names[] = {
        [GPUNN_OK] = "ok",
        [GPUNN_ERROR_INVALID] = "invalid",
        [GPUNN_ERROR_UNSUPPORTED] = "unsupported",
        [GPUNN_ERROR_NOT_INSTALLED] = "not installed",
        [GPUNN_ERROR_OUT_OF_MEMORY] = "out of memory",
        [GPUNN_ERROR_DEVICE] = "device fault",
        [GPUNN_ERROR_NUMERICAL] = "numerical",
        [GPUNN_ERROR_NOT_PLANNED] = "not planned",
    };
    return (size_t)status < GN_COUNT(names) ? names[status] : "unknown status";
}

const char *gpunn_version(void)
{
    return PACKAGE_VERSION;
}
