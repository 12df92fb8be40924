/* The report of gpunn-config --check, its help for other builds, and turning libraries off. */
#ifndef GPUNN_CHECK_H
#define GPUNN_CHECK_H

#include <gpunn/status.h>

#include <stddef.h>

/* Keeps libraries from ever being loaded in this process, as GPUNN_DISABLE does. `names` joins with
 * commas any of driver, nvrtc, cublas, cufft, cusolver, cudnn, cuda (all those), blas, lapack and
 * fftw. It is INVALID, and changes nothing, if one of them is already in use. */
GPUNN_API gpunn_status gpunn_library_disable(const char *names);

/* Each field is the gpunn-config option of that name; 0 or NULL leaves it out. */
typedef struct gpunn_check_options {
    size_t size;
    const char *sysroot;
    const char *for_file;
    const char *require;
    int pid;
    int files_only;
    int timeout; /* in seconds, for each step of the probe; 0 means 10 */
} gpunn_check_options;

/* clang-format off */
#define GPUNN_CHECK_INIT {sizeof(gpunn_check_options), NULL, NULL, NULL, 0, 0, 0}
/* clang-format on */

typedef enum gpunn_severity {
    GPUNN_SEVERITY_ERROR = 0,
    GPUNN_SEVERITY_WARNING = 1,
    GPUNN_SEVERITY_NOTE = 2
} gpunn_severity;

/* No string in a report is NULL. */
typedef struct gpunn_finding {
    const char *code; /* stable, such as "file-truncated" */
    gpunn_severity severity;
    const char *component;
    const char *message;
    const char *fix; /* a line for a shell, or "" */
} gpunn_finding;

typedef struct gpunn_component {
    const char *name; /* "cudnn" */
    const char *path, *version;
    const char *detail; /* for people: where it came from, or a card's name */
    int verified;       /* nonzero: it computed a right result */
} gpunn_component;

typedef struct gpunn_report gpunn_report;

/* Examines the machine, which takes up to a few seconds. Vendor code runs only in a child process,
 * and no file is written. A broken install is no failure of this call: see gpunn_report_ok.
 * `options` may be NULL. */
GPUNN_API gpunn_status gpunn_check(const gpunn_check_options *options, gpunn_report **report);

/* Nonzero if no finding is an error. */
GPUNN_API int gpunn_report_ok(const gpunn_report *report);

/* The index-th item, or NULL past the last; the report owns them. Causes come before their effects,
 * and errors before warnings. The trace has a line for each place tried and each copy judged. */
GPUNN_API const gpunn_finding *gpunn_report_finding(const gpunn_report *report, int index);
GPUNN_API const gpunn_component *gpunn_report_component(const gpunn_report *report, int index);
GPUNN_API const char *gpunn_report_trace(const gpunn_report *report, int index);

/* One line on the system, and the whole report as JSON. The report owns both. */
GPUNN_API const char *gpunn_report_host(const gpunn_report *report);
GPUNN_API const char *gpunn_report_json(const gpunn_report *report);

/* NULL is allowed. */
GPUNN_API void gpunn_report_destroy(gpunn_report *report);

/* What gpunn-config --cflags, --libs and --env print, quoted for a shell; release it with free().
 * `library` is cuda, nvrtc, cublas, cufft, cusolver, cudnn or cudnn7, or NULL for gpunn itself.
 * These use only `sysroot` and `pid` of the options, load nothing, and fail with NOT_INSTALLED. */
GPUNN_API gpunn_status gpunn_toolkit_cflags(const gpunn_check_options *options, const char *library,
                                            char **text);
GPUNN_API gpunn_status gpunn_toolkit_libs(const gpunn_check_options *options, const char *library,
                                          char **text);
GPUNN_API gpunn_status gpunn_toolkit_exports(const gpunn_check_options *options, char **text);

/* What gpunn-config --link-root does. It is INVALID, and changes nothing, if a file that it did not
 * make is in the way. */
GPUNN_API gpunn_status gpunn_toolkit_link(const gpunn_check_options *options, const char *folder,
                                          int cudnn7);

/* The prefix under which the running library lies, also after a move. Release it with free(). */
GPUNN_API gpunn_status gpunn_prefix(char **text);

/* The main function of the probe program. Nothing else should call it. */
GPUNN_API int gpunn_probe_main(int argc, char **argv);

#endif
