/* The session's context and its blocks of device memory. MATLAB's and Octave's own compilers build
 * the gateway, so it is C11. */
#ifndef GPUNN_OCTAVE_DEVICE_H
#define GPUNN_OCTAVE_DEVICE_H

#include <gpunn.h>
#include <mex.h>

#include <stdbool.h>

/* Raises an error, which does not return. The identifier is "gpunn:" and the status's name. */
_Noreturn void fail(gpunn_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Raises the library's error unless the status is success. */
void check(gpunn_status status);

/* Opens the default device on first use. */
gpunn_context *device_context(void);

void device_select(const char *name);
bool device_is_cpu(void);

/* Memory that lasts until device_end_call, or after device_keep until device_release. */
void *device_take(size_t bytes);

/* Returns the block's number, which is never used again. */
double device_keep(const void *memory);

void *device_find(double number, size_t bytes);
void device_release(double number);
void device_end_call(void);

#endif
