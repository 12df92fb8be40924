/* The state of one check, which the files of this folder fill in turn. */
#ifndef GN_CHECK_CHECK_H
#define GN_CHECK_CHECK_H

#include "check/probe.h"
#include "discover/fix.h"
#include "discover/libraries.h"

#include <gpunn/check.h>

struct gpunn_report {
    gn_pool pool;
    gn_list findings, components, trace;
    const char *host, *json;
};

typedef struct gn_check {
    gpunn_check_options options;
    gpunn_report *report;
    gn_pool *pool;
    gn_search search;
    gn_host *host;

    unsigned off, required; /* sets of libraries */
    bool requires_gpu;
    bool live; /* programs may be run */
    gn_probe probe;

    bool has_card;  /* one that this system's CUDA should be able to use */
    bool gpu_ready; /* the driver has shown a card */
} gn_check;

/* check.c: the caller's options, which may be NULL, over the defaults. */
gpunn_status gn_check_options_read(const gpunn_check_options *given, gpunn_check_options *options);

/* Returns whether the library is turned off, and if so says it. */
bool gn_report_disabled(gn_check *check, gn_library library);

/* report.c */
void gn_finding(gn_check *check, gpunn_severity severity, const char *code, const char *component,
                const char *fix, const char *format, ...) GN_PRINTF(6, 7);
gpunn_component *gn_component(gn_check *check, const char *name, const char *path,
                              const char *version, const char *detail);
void gn_trace(gn_check *check, const char *format, ...) GN_PRINTF(2, 3);

/* Orders the findings and writes the JSON. */
gpunn_status gn_report_finish(gn_check *check);

#define gn_error(check, ...) gn_finding(check, GPUNN_SEVERITY_ERROR, __VA_ARGS__)
#define gn_warning(check, ...) gn_finding(check, GPUNN_SEVERITY_WARNING, __VA_ARGS__)
#define gn_note(check, ...) gn_finding(check, GPUNN_SEVERITY_NOTE, __VA_ARGS__)

/* In the order in which they run, which is that of cause and effect. */
void gn_check_cards(gn_check *check);                    /* gpu.c */
void gn_check_family(gn_check *check, gn_family family); /* families.c */
void gn_check_driver(gn_check *check);                   /* gpu.c */
void gn_check_results(gn_check *check);                  /* results.c */
void gn_check_cpu(gn_check *check);                      /* results.c */
void gn_check_environment(gn_check *check);              /* environment.c */
void gn_check_build_tools(gn_check *check);              /* tools.c */

/* binary.c: instead of all those. */
gpunn_status gn_check_binary(gn_check *check);

/* families.c: the copy's version, from its headers if its files give only the major. */
gn_version gn_full_version(gn_search *search, const gn_copy *copy);

/* results.c: whether GEMM, convolution or FFT cannot run on the card for want of this family. */
bool gn_is_indispensable(gn_check *check, gn_family family);

#endif
