/* Sets the thread's error message, and small helpers that every file uses. */
#ifndef GN_CORE_ERROR_H
#define GN_CORE_ERROR_H

#include <gpunn/status.h>

#include <stddef.h>
#include <stdint.h>

#define GN_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define GN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define GN_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GN_MAX(a, b) ((a) > (b) ? (a) : (b))

enum {
    GN_MESSAGE_SIZE = 2048
};

/* Replaces the message. An argument may be gpunn_last_error() itself. */
void gn_message_set(const char *format, ...) GN_PRINTF(1, 2);

/* Sets the message and yields the status. A macro, so that analysers see which status it is. */
#define gn_fail(status, ...) (gn_message_set(__VA_ARGS__), (gpunn_status)(status))
#define gn_invalid(...) gn_fail(GPUNN_ERROR_INVALID, __VA_ARGS__)
#define gn_decline(...) gn_fail(GPUNN_ERROR_UNSUPPORTED, __VA_ARGS__)
#define gn_no_memory() gn_fail(GPUNN_ERROR_OUT_OF_MEMORY, "the host is out of memory")

#define GN_TRY(expression)                                                                         \
    do {                                                                                           \
        gpunn_status try_status = (expression);                                                    \
        if (try_status != GPUNN_OK)                                                                \
            return try_status;                                                                     \
    } while (0)

/* Ends a public call: on failure, puts the call's name before the message. */
static inline gpunn_status gn_finish(const char *call, gpunn_status status)
{
    return status == GPUNN_OK ? status : gn_fail(status, "%s: %s", call, gpunn_last_error());
}

/* Appends to the string in `text`, cutting what does not fit. */
void gn_append(char *text, size_t size, const char *format, ...) GN_PRINTF(3, 4);

/* Overlays the caller's parameter struct, which may be NULL or of another release, on the defaults
 * in `params`. `first_size` is the struct's size in its first release. */
gpunn_status gn_params_read(const void *given, size_t first_size, const char *initialiser,
                            void *params, size_t size);

static inline int64_t gn_ceil_div(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

/* The smallest power of two, as an exponent, that is at least `value`. */
static inline int gn_bits_for(int64_t value)
{
    return value > 1 ? 64 - __builtin_clzll((uint64_t)value - 1) : 0;
}

static inline int64_t gn_round_up(int64_t value, int64_t multiple)
{
    return gn_ceil_div(value, multiple) * multiple;
}

#endif
