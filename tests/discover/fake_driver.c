/* A libcuda.so.1 that gives the answers named in FAKE_DRIVER: "INIT CAPABILITY CONTEXT", "crash"
 * or "hang". Every other call fails. */
#define GN_REAL_HEADERS
#include "vendor/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int setting(int index)
{
    char *text = getenv("FAKE_DRIVER");
    long value = 0;
    for (; text && index >= 0; index--)
        value = strtol(text, &text, 10);
    return (int)value;
}

static int initialise(void)
{
    const char *text = getenv("FAKE_DRIVER");
    if (text && strcmp(text, "crash") == 0) {
        fputs("the fake driver gives up\n", stderr);
        abort();
    }
    while (text && strcmp(text, "hang") == 0)
        pause();
    return setting(0);
}

static int answer(const char *call, void *out, int second)
{
    if (strcmp(call, "cuInit") == 0)
        return initialise();
    if (strcmp(call, "cuDevicePrimaryCtxRetain") == 0)
        return setting(2);
    if (strcmp(call, "cuDeviceGetName") == 0)
        snprintf(out, (size_t)second, "Fake GPU");
    else if (strcmp(call, "cuDriverGetVersion") == 0)
        *(int *)out = 13000;
    else if (strcmp(call, "cuDeviceGetCount") == 0 || strcmp(call, "cuDeviceGet") == 0)
        *(int *)out = strcmp(call, "cuDeviceGetCount") == 0;
    else if (strcmp(call, "cuDeviceGetAttribute") == 0)
        *(int *)out = second == 75 ? setting(1) / 10 : second == 76 ? setting(1) % 10 : 1024;
    else
        return 999;
    return 0;
}

#define DEFINE(need, result, name, parameters)                                                     \
    int name(void *out, int second);                                                               \
    int name(void *out, int second)                                                                \
    {                                                                                              \
        return answer(#name, out, second);                                                         \
    }
GN_DRIVER_FUNCTIONS(DEFINE)
