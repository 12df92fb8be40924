/* Compiles an embedded kernel source with NVRTC. None of this needs a GPU. */
#ifndef GN_DEVICE_COMPILE_H
#define GN_DEVICE_COMPILE_H

#include "core/error.h"

typedef struct gn_target {
    char name[24]; /* "sm_90a" gives a cubin, "compute_80" PTX */
    int capability;
} gn_target;

/* Machine code or PTX, to be freed. */
typedef struct gn_image {
    char *data;
    size_t size;
} gn_image;

/* Loads NVRTC and picks its best target for a card: machine code unless NVRTC predates the card
 * or `as_ptx` is set. */
gpunn_status gn_target_choose(int capability, bool as_ptx, gn_target *target);

/* A file name that changes with the sources, the macros, the target and NVRTC's version. */
void gn_compile_key(const char *file, const char *macros, const gn_target *target, char *name,
                    size_t size);

/* With `strict`, a compiler warning is a failure. */
gpunn_status gn_compile(const char *file, const char *macros, const gn_target *target, bool strict,
                        gn_image *image);

#endif
