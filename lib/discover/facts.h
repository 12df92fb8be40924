/* What NVIDIA's release notes say about names, versions, drivers and cards. */
#ifndef GN_DISCOVER_FACTS_H
#define GN_DISCOVER_FACTS_H

#include "discover/pool.h"

enum {
    GN_OLDEST_CUDA = 11,
    GN_NEWEST_CUDA = 13,
    GN_OLDEST_CAPABILITY = 35
};

/* Libraries whose files must all come from one install. The order is that of the report. */
typedef enum gn_family {
    GN_DRIVER_FAMILY,
    GN_NVRTC_FAMILY,
    GN_CUBLAS_FAMILY,
    GN_CUFFT_FAMILY,
    GN_CUSOLVER_FAMILY,
    GN_CUDNN_FAMILY,
    GN_CUDART_FAMILY, /* only for other people's programs */
    GN_FAMILY_COUNT
} gn_family;

typedef struct gn_family_facts {
    const char *name, *title; /* "cublas", "cuBLAS" */
    const char *stem;         /* "libcublas" */
    const char *header;
    const char *macro; /* with MAJOR or MINOR after it, names the version in `version_header` */
    const char *version_header;
    const char *package; /* in NVIDIA's repository and in conda-forge */
    const char *wheel;
} gn_family_facts;

extern const gn_family_facts gn_families[GN_FAMILY_COUNT];

/* The family with that name, or that a file of that name belongs to; else GN_FAMILY_COUNT. */
gn_family gn_family_named(const char *name);
gn_family gn_family_of_file(const char *name);

/* Whether the name is that of a library of the toolkit or of cuDNN. */
bool gn_is_toolkit_file(const char *name);

typedef struct gn_version {
    int count; /* 0 when unknown */
    int part[4];
} gn_version;

/* The numbers at the start of "12.4.127" or "9_19_0". NULL has none. */
gn_version gn_version_parse(const char *text);

/* The numbers after ".so." in a file's name. */
gn_version gn_version_of_name(const char *path);

/* Compares at most `parts` leading parts, and only those that both have. */
int gn_version_compare(gn_version a, gn_version b, int parts);

/* "" when unknown. */
const char *gn_version_text(gn_pool *pool, gn_version version);

/* The major of the CUDA release that ships this version of the family, or 0 if it does not say. */
int gn_cuda_of_library(gn_family family, gn_version version);

/* The newest CUDA release that a driver (535.104) serves, as 12020; 0 if unknown. */
int gn_cuda_of_driver(gn_version driver);

/* The oldest driver branch that runs a CUDA major. */
int gn_driver_for_cuda(int major);

/* The CUDA releases that have code for a compute capability: the first as 11080, the last major. */
int gn_first_cuda_for_card(int capability);
int gn_last_cuda_for_card(int capability);

/* The newest gcc that a release's nvcc accepts, or 0 if unknown. */
int gn_newest_gcc(gn_version cuda);

/* The compute capability of a PCI device ID, or 0 if unknown. */
int gn_capability_of_device(unsigned id);

#endif
