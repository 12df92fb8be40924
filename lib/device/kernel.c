/* Loads and launches our kernels. */
#include "device/kernel.h"

#include "device/kernel_cache.h"
#include "vendor/driver.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_SHARED_MEMORY = 48 << 10
};

struct gn_module {
    CUmodule module;
    struct gn_module *next;
    char key[1024]; /* file and macros */
};

static gpunn_status load_module(gpunn_context *context, const char *file, const char *macros,
                                CUmodule *module)
{
    gn_target target;
    gn_image image;
    GN_TRY(gn_target_choose(context->device.capability, context->device.emulating, &target));
    GN_TRY(gn_kernel_cache_get(context, file, macros, &target, &image));
    gpunn_status status = GN_DRIVER(cuModuleLoadData, module, image.data);
    free(image.data);
    return status;
}

static gpunn_status find_module(gpunn_context *context, const char *file, const char *macros,
                                CUmodule *module)
{
    struct gn_module wanted = {.next = context->device.modules};
    snprintf(wanted.key, sizeof wanted.key, "%s %s", file, macros);
    for (const struct gn_module *loaded = wanted.next; loaded; loaded = loaded->next) {
        if (strcmp(loaded->key, wanted.key) == 0) {
            *module = loaded->module;
            return GPUNN_OK;
        }
    }
    GN_TRY(load_module(context, file, macros, &wanted.module));
    struct gn_module *added = malloc(sizeof *added);
    if (!added) {
        gn_driver.cuModuleUnload(wanted.module);
        return gn_no_memory();
    }
    *added = wanted;
    context->device.modules = added;
    *module = added->module;
    return GPUNN_OK;
}

gpunn_status gn_kernel_get(gpunn_context *context, const char *file, const char *macros,
                           const char *entry, unsigned threads, unsigned shared_memory,
                           gn_kernel *kernel)
{
    if (shared_memory > (unsigned)context->device.shared_memory)
        return gn_decline("it needs %u bytes of shared memory, and the card has %d", shared_memory,
                          context->device.shared_memory);
    CUmodule module = NULL;
    GN_TRY(find_module(context, file, macros, &module));
    *kernel = (gn_kernel){.threads = threads, .shared_memory = shared_memory};
    GN_TRY(GN_DRIVER(cuModuleGetFunction, &kernel->function, module, entry));
    if (shared_memory <= DEFAULT_SHARED_MEMORY)
        return GPUNN_OK;

    /* Plans share the function, so its limit only rises. */
    int limit = 0;
    CUfunction_attribute attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    GN_TRY(GN_DRIVER(cuFuncGetAttribute, &limit, attribute, kernel->function));
    return GN_DRIVER(cuFuncSetAttribute, kernel->function, attribute,
                     GN_MAX(limit, (int)shared_memory));
}

static CUlaunchConfig describe_launch(const gn_device *device, const gn_kernel *kernel,
                                      unsigned blocks, CUlaunchAttribute attributes[2])
{
    CUlaunchConfig launch = {{blocks, 1, 1},
                             {kernel->threads, 1, 1},
                             kernel->shared_memory,
                             device->stream,
                             attributes,
                             0};
    if (kernel->cluster > 0 && device->has_clusters)
        attributes[launch.attribute_count++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {kernel->cluster, 1, 1}};
    if (kernel->overlaps && device->can_overlap)
        attributes[launch.attribute_count++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    return launch;
}

gpunn_status gn_kernel_launch(const gpunn_context *context, const gn_kernel *kernel, int64_t blocks,
                              const void *parameters)
{
    if (blocks > INT32_MAX)
        return gn_decline("a grid of %" PRId64 " blocks is too large", blocks);
    void *values[] = {(void *)parameters};
    CUlaunchAttribute attributes[2];
    CUlaunchConfig launch = describe_launch(&context->device, kernel, (unsigned)blocks, attributes);
    if (launch.attribute_count > 0)
        return GN_DRIVER(cuLaunchKernelEx, &launch, kernel->function, values, NULL);
    return GN_DRIVER(cuLaunchKernel, kernel->function, (unsigned)blocks, 1, 1, kernel->threads, 1,
                     1, kernel->shared_memory, launch.stream, values, NULL);
}

int gn_kernel_resident_clusters(const gpunn_context *context, const gn_kernel *kernel)
{
    CUlaunchAttribute attributes[2];
    CUlaunchConfig launch = describe_launch(&context->device, kernel, kernel->cluster, attributes);
    launch.stream = NULL;
    launch.attribute_count = 1;
    int count = 0;
    return GN_DRIVER(cuOccupancyMaxActiveClusters, &count, kernel->function, &launch) == GPUNN_OK
               ? count
               : 0;
}

gpunn_status gn_kernels_have_wgmma(const gpunn_context *context, bool *have)
{
    gn_target target;
    GN_TRY(gn_target_choose(context->device.capability, context->device.emulating, &target));
    *have = strcmp(target.name, "sm_90a") == 0;
    return GPUNN_OK;
}

void gn_kernels_unload(gn_device *device)
{
    while (device->modules) {
        struct gn_module *loaded = device->modules;
        device->modules = loaded->next;
        gn_driver.cuModuleUnload(loaded->module);
        free(loaded);
    }
}
