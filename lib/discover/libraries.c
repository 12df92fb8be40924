/* Names the outside libraries, keeps the set that is turned off, and finds those for the CPU. */
#include "discover/libraries.h"

#include "core/settings.h"
#include "discover/fix.h"

#include <gpunn/check.h>

#include <pthread.h>
#include <string.h>
#include <strings.h>

static_assert(GN_LIBRARY_CUDNN - GN_LIBRARY_DRIVER == GN_CUDNN_FAMILY, "see gn_library_of");

/* FlexiBLAS is Fedora's switch between implementations, and libblas.so.3 is Debian's. FFTW's
 * threads library brings the main one with it, and the call that makes its planner thread-safe. */
static const struct {
    const char *name, *title, *sonames;
    const char *debian, *fedora, *arch;
} libraries[GN_LIBRARY_COUNT] = {
    [GN_LIBRARY_NONE] = {.name = "none"},
    [GN_LIBRARY_BLAS] = {"blas", "BLAS",
                         "libflexiblas.so.3 libblas.so.3 libopenblas.so.0 libblis.so.4",
                         "libopenblas0", "flexiblas", "blas-openblas"},
    [GN_LIBRARY_LAPACK] = {"lapack", "LAPACK", "libflexiblas.so.3 liblapack.so.3 libopenblas.so.0",
                           "liblapack3", "flexiblas", "lapack"},
    [GN_LIBRARY_FFTW] = {"fftw", "FFTW", "libfftw3_threads.so.3 libfftw3.so.3", "libfftw3-double3",
                         "fftw-libs-double", "fftw"},
    [GN_LIBRARY_FFTWF] = {"fftwf", "FFTW for f32", "libfftw3f_threads.so.3 libfftw3f.so.3",
                          "libfftw3-single3", "fftw-libs-single", "fftw"},
};

static const unsigned configured_off =
    (GN_WITHOUT_CUDA ? GN_NVIDIA_LIBRARIES : 0) | (GN_WITHOUT_CUDNN ? 1U << GN_LIBRARY_CUDNN : 0);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned called_off, claimed;

const char *gn_library_name(gn_library library)
{
    return libraries[library].name ? libraries[library].name
                                   : gn_families[library - GN_LIBRARY_DRIVER].name;
}

unsigned gn_libraries_named(const char *name)
{
    if (strcasecmp(name, "cuda") == 0)
        return GN_NVIDIA_LIBRARIES;
    if (strcasecmp(name, "fftw") == 0)
        return 1U << GN_LIBRARY_FFTW | 1U << GN_LIBRARY_FFTWF;
    for (gn_library library = GN_LIBRARY_DRIVER; library < GN_LIBRARY_COUNT; library++)
        if (strcasecmp(name, gn_library_name(library)) == 0)
            return 1U << library;
    return 0;
}

static gpunn_status parse(const char *what, const char *text, unsigned *set)
{
    static const char separators[] = ",;: \t\r\n\"'";
    while (*(text += strspn(text, separators))) {
        char name[16] = "";
        size_t length = strcspn(text, separators);
        memcpy(name, text, GN_MIN(length, sizeof name - 1));
        if (!gn_libraries_named(name))
            return gn_invalid("%s names '%.*s', but the libraries are cuda, driver, nvrtc, cublas, "
                              "cufft, cusolver, cudnn, blas, lapack and fftw",
                              what, (int)GN_MIN(length, 100), text);
        *set |= gn_libraries_named(name);
        text += length;
    }
    return GPUNN_OK;
}

gpunn_status gn_libraries_disabled_by(const char *value, unsigned *set)
{
    *set |= configured_off;
    GN_TRY(parse("GPUNN_DISABLE", value, set));
    /* These two would load cuBLAS themselves. */
    if (*set >> GN_LIBRARY_CUBLAS & 1)
        *set |= 1U << GN_LIBRARY_CUSOLVER | 1U << GN_LIBRARY_CUDNN;
    return GPUNN_OK;
}

gpunn_status gn_libraries_disabled(unsigned *set)
{
    char value[256];
    pthread_mutex_lock(&lock);
    *set = called_off;
    pthread_mutex_unlock(&lock);
    GN_TRY(gn_setting_read("DISABLE", true, value, sizeof value));
    return gn_libraries_disabled_by(value, set);
}

const char *gn_why_disabled(gn_library library)
{
    return !(configured_off >> library & 1) ? "GPUNN_DISABLE or gpunn_library_disable"
           : GN_WITHOUT_CUDA                ? "configure --without-cuda"
                                            : "configure --without-cudnn";
}

gpunn_status gn_library_claim(gn_library library)
{
    unsigned off = 0;
    GN_TRY(gn_libraries_disabled(&off));
    pthread_mutex_lock(&lock);
    bool is_off = (off | called_off) >> library & 1;
    claimed |= (unsigned)!is_off << library;
    pthread_mutex_unlock(&lock);
    return is_off ? gn_fail(GPUNN_ERROR_NOT_INSTALLED, "%s is turned off by %s",
                            gn_library_name(library), gn_why_disabled(library))
                  : GPUNN_OK;
}

static gpunn_status disable(const char *names)
{
    unsigned set = 0;
    if (!names)
        return gn_invalid("names is NULL");
    GN_TRY(parse("the list", names, &set));
    pthread_mutex_lock(&lock);
    unsigned late = set & claimed;
    if (!late)
        called_off |= set;
    pthread_mutex_unlock(&lock);
    return late
               ? gn_invalid("%s is already in use: turn it off before the first call that needs it",
                            gn_library_name((gn_library)__builtin_ctz(late)))
               : GPUNN_OK;
}

gpunn_status gpunn_library_disable(const char *names)
{
    return gn_finish("gpunn_library_disable", disable(names));
}

gn_list gn_cpu_files(gn_host *host, gn_library library)
{
    gn_pool *pool = host->pool;
    gn_list names = gn_split(pool, libraries[library].sonames, " ");
    gn_list files = {0};
    const char *own = host->foreign ? NULL : gn_own_file(pool);
    if (own && !gn_host_is_system_folder(host, gn_folder(pool, own))) {
        GN_EACH (const char, name, names) {
            gn_file *file = gn_host_file(host, gn_path(pool, gn_folder(pool, own), name));
            if (file->state != GN_FILE_ABSENT)
                gn_list_add(pool, &files, file);
        }
    }
    const char *path = host->programs.count ? host->programs.items[0] : NULL;
    const gn_requester program = {path ? gn_host_file(host, path) : NULL, path, NULL};
    const gn_requester us = {own ? gn_host_file(host, own) : NULL, own, path ? &program : NULL};
    GN_EACH (const char, name, names) {
        gn_file *file = gn_host_lookup(host, name, own ? &us : NULL).file;
        if (file)
            gn_list_add(pool, &files, file);
    }
    return files;
}

const char *gn_cpu_title(gn_library library)
{
    return libraries[library].title;
}

const char *gn_cpu_fix(const gn_host *host, gn_library library)
{
    return gn_fix_package(host, libraries[library].debian, libraries[library].fedora,
                          libraries[library].arch);
}
