/* Keeps compiled kernels on disk. A file is the image, then a checksum of its name and the image.
 */
#include "device/kernel_cache.h"

#include "core/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define CACHE_LIMIT ((size_t)256 << 20)

static uint64_t checksum(const char *name, const gn_image *image)
{
    return XXH3_64bits_withSeed(image->data, image->size, XXH3_64bits(name, strlen(name)));
}

static bool read_image(const char *folder, const char *name, gn_image *image)
{
    uint64_t stored = 0;
    image->data = gn_store_read(folder, name, &image->size);
    if (image->data && image->size > sizeof stored) {
        image->size -= sizeof stored;
        memcpy(&stored, image->data + image->size, sizeof stored);
        if (stored == checksum(name, image))
            return true;
    }
    free(image->data);
    return false;
}

static bool write_image(const char *folder, const char *name, gn_image *image)
{
    uint64_t sum = checksum(name, image);
    char *longer = realloc(image->data, image->size + sizeof sum);
    if (!longer)
        return false;
    image->data = longer;
    memcpy(longer + image->size, &sum, sizeof sum);
    return gn_store_write(folder, name, longer, image->size + sizeof sum);
}

gpunn_status gn_kernel_cache_get(const gpunn_context *context, const char *file, const char *macros,
                                 const gn_target *target, gn_image *image)
{
    const char *folder = context->settings.cache_dir;
    char name[64];
    gn_compile_key(file, macros, target, name, sizeof name);
    if (read_image(GN_SITE_CACHE, name, image) || read_image(folder, name, image))
        return GPUNN_OK;

    gn_log(context, GPUNN_LOG_DEBUG, "compiling %s (%s) for %s", file, macros, target->name);
    GN_TRY(gn_compile(file, macros, target, false, image));
    if (write_image(folder, name, image))
        gn_store_trim(folder, "kernel-????????????????????????????????*", CACHE_LIMIT);
    else
        gn_log(context, GPUNN_LOG_INFO, "a kernel was not stored in '%s': %s", folder,
               strerror(errno));
    return GPUNN_OK;
}
