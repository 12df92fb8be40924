/* Keeps compiled kernels on disk. */
#ifndef GN_DEVICE_KERNEL_CACHE_H
#define GN_DEVICE_KERNEL_CACHE_H

#include "core/context.h"
#include "device/compile.h"

/* The image from the site's cache or the user's, or else compiled now and stored for the user. */
gpunn_status gn_kernel_cache_get(const gpunn_context *context, const char *file, const char *macros,
                                 const gn_target *target, gn_image *image);

#endif
