/* The outside libraries by name: which are turned off, and where those for the CPU are. */
#ifndef GN_DISCOVER_LIBRARIES_H
#define GN_DISCOVER_LIBRARIES_H

#include "discover/host.h"
#include "vendor/loader.h"

/* Sets of libraries have bit i for library i. */
enum {
    GN_NVIDIA_LIBRARIES = (1U << GN_LIBRARY_BLAS) - (1U << GN_LIBRARY_DRIVER)
};

/* The families and NVIDIA's libraries are in one order. */
static inline gn_library gn_library_of(gn_family family)
{
    return (gn_library)(GN_LIBRARY_DRIVER + family);
}

/* The set for one name, in any case; 0 if there is none. "fftw" is both precisions. */
unsigned gn_libraries_named(const char *name);

/* Those turned off by configure, by GPUNN_DISABLE and by gpunn_library_disable. */
gpunn_status gn_libraries_disabled(unsigned *set);

/* The same for another process, whose GPUNN_DISABLE is `value`. */
gpunn_status gn_libraries_disabled_by(const char *value, unsigned *set);

const char *gn_why_disabled(gn_library library);

/* Fails if the library is turned off; else marks it as in use, after which it cannot be. */
gpunn_status gn_library_claim(gn_library library);

/* The files that may serve as a CPU library, as gn_file, best first. Some may be damaged. */
gn_list gn_cpu_files(gn_host *host, gn_library library);

/* "BLAS", and the command that installs it. */
const char *gn_cpu_title(gn_library library);
const char *gn_cpu_fix(const gn_host *host, gn_library library);

/* In vendor/loader.c: the file that a loaded library was bound from. */
const char *gn_library_path_of(gn_library library);

#endif
