/* Compiles an embedded kernel source with NVRTC. */
#include "device/compile.h"

#include "device/embedded.h"
#include "vendor/nvrtc.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    MAX_ARCHITECTURES = 64,
    MAX_SOURCES = 256,
    MAX_OPTIONS = 64,
    OPTIONS_SIZE = 2048
};

gpunn_status gn_target_choose(int capability, bool as_ptx, gn_target *target)
{
    GN_TRY(gn_library_load(GN_LIBRARY_NVRTC));
    int known[MAX_ARCHITECTURES];
    int count = 0;
    int major = 0;
    int minor = 0;
    GN_TRY(GN_NVRTC(nvrtcVersion, &major, &minor));
    GN_TRY(GN_NVRTC(nvrtcGetNumSupportedArchs, &count));
    if (count > MAX_ARCHITECTURES)
        return gn_decline("NVRTC %d.%d lists %d targets", major, minor, count);
    GN_TRY(GN_NVRTC(nvrtcGetSupportedArchs, known));
    int best = 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= capability)
            best = GN_MAX(best, known[i]);
    if (best == 0)
        return gn_fail(GPUNN_ERROR_NOT_INSTALLED,
                       "NVRTC %d.%d cannot compile for compute capability %d.%d; install an older "
                       "CUDA (gpunn-config --check names one)",
                       major, minor, capability / 10, capability % 10);

    bool native = best == capability && !as_ptx;
    bool wgmma = native && capability == 90 && major >= 12;
    snprintf(target->name, sizeof target->name, "%s_%d%s", native ? "sm" : "compute", best,
             wgmma ? "a" : "");
    target->capability = best;
    return GPUNN_OK;
}

/* NVRTC's options, with spaces between. */
static void print_options(const char *macros, const gn_target *target, char *text)
{
    snprintf(text, OPTIONS_SIZE,
             "--std=c++17 --device-as-default-execution-space --gpu-architecture=%s", target->name);
    while (*(macros += strspn(macros, " "))) {
        size_t length = strcspn(macros, " ");
        gn_append(text, OPTIONS_SIZE, " -D%.*s", (int)length, macros);
        macros += length;
    }
}

static uint64_t sources_hash;

static void hash_sources(void)
{
    for (const gn_source *source = gn_sources; source->name; source++)
        sources_hash = XXH3_64bits_withSeed(source->text, strlen(source->text), sources_hash);
}

void gn_compile_key(const char *file, const char *macros, const gn_target *target, char *name,
                    size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hash_sources);
    char text[OPTIONS_SIZE];
    print_options(macros, target, text);
    gn_append(text, sizeof text, " %s %s", file, gn_library_version(GN_LIBRARY_NVRTC));
    XXH128_hash_t hash = XXH3_128bits_withSeed(text, strlen(text), sources_hash);
    snprintf(name, size, "kernel-%016" PRIx64 "%016" PRIx64, (uint64_t)hash.high64,
             (uint64_t)hash.low64);
}

static gpunn_status create_program(const char *file, nvrtcProgram *program)
{
    const char *names[MAX_SOURCES];
    const char *texts[MAX_SOURCES];
    const char *main_text = NULL;
    int count = 0;
    for (const gn_source *source = gn_sources; source->name && count < MAX_SOURCES; source++) {
        if (strcmp(source->name, file) == 0) {
            main_text = source->text;
        } else {
            names[count] = source->name;
            texts[count++] = source->text;
        }
    }
    if (!main_text)
        return gn_fail(GPUNN_ERROR_DEVICE, "the kernel source %s is not in the library", file);
    return GN_NVRTC(nvrtcCreateProgram, program, main_text, file, count, texts, names);
}

static gpunn_status build(nvrtcProgram program, const char *file, const char *macros,
                          const gn_target *target, bool strict)
{
    char text[OPTIONS_SIZE];
    print_options(macros, target, text);
    const char *options[MAX_OPTIONS];
    int count = 0;
    for (char *rest = text; rest && count < MAX_OPTIONS;)
        options[count++] = strsep(&rest, " ");
    nvrtcResult result = gn_nvrtc.nvrtcCompileProgram(program, count, options);

    size_t log_size = 0;
    gn_nvrtc.nvrtcGetProgramLogSize(program, &log_size);
    char *log = calloc(1, log_size + 1);
    if (!log)
        return gn_no_memory();
    gn_nvrtc.nvrtcGetProgramLog(program, log);

    /* Warnings about the code come from these two. NVRTC's own are about old targets. */
    bool warned = strstr(log, "warning #") || strstr(log, "ptxas");
    gpunn_status status = GPUNN_OK;
    if (result != NVRTC_SUCCESS || (strict && warned))
        status = gn_fail(GPUNN_ERROR_DEVICE, "NVRTC %s on %s (%s) for %s: %s: %s",
                         gn_library_version(GN_LIBRARY_NVRTC), file, macros, target->name,
                         gn_nvrtc.nvrtcGetErrorString(result), log);
    free(log);
    return status;
}

static gpunn_status extract(nvrtcProgram program, bool ptx, gn_image *image)
{
    GN_TRY(ptx ? GN_NVRTC(nvrtcGetPTXSize, program, &image->size)
               : GN_NVRTC(nvrtcGetCUBINSize, program, &image->size));
    image->data = malloc(image->size);
    if (!image->data)
        return gn_no_memory();
    return ptx ? GN_NVRTC(nvrtcGetPTX, program, image->data)
               : GN_NVRTC(nvrtcGetCUBIN, program, image->data);
}

gpunn_status gn_compile(const char *file, const char *macros, const gn_target *target, bool strict,
                        gn_image *image)
{
    *image = (gn_image){0};
    nvrtcProgram program = NULL;
    GN_TRY(create_program(file, &program));
    gpunn_status status = build(program, file, macros, target, strict);
    if (status == GPUNN_OK)
        status = extract(program, strncmp(target->name, "sm_", 3) != 0, image);
    gn_nvrtc.nvrtcDestroyProgram(&program);
    if (status != GPUNN_OK) {
        free(image->data);
        image->data = NULL;
    }
    return status;
}
