/* Contexts: a device, a stream and a cache of plans. One thread uses a context at a time. */
#ifndef GPUNN_CONTEXT_H
#define GPUNN_CONTEXT_H

#include <gpunn/status.h>

#include <stddef.h>

typedef struct gpunn_context gpunn_context;

typedef enum gpunn_precision {
    GPUNN_PRECISION_DEFAULT = 0,  /* GPUNN_PRECISION, else accurate */
    GPUNN_PRECISION_ACCURATE = 1, /* f32 has f32's error bound, on whichever unit is fastest */
    GPUNN_PRECISION_IEEE = 2,     /* f32 uses plain f32 multiply-adds only */
    GPUNN_PRECISION_FAST = 3      /* TF32, Winograd and FFT convolution are allowed */
} gpunn_precision;

typedef enum gpunn_planning {
    GPUNN_PLAN_DEFAULT = 0,  /* GPUNN_PLAN, else estimate */
    GPUNN_PLAN_ESTIMATE = 1, /* choose by rule */
    GPUNN_PLAN_MEASURE = 2   /* time the methods on scratch buffers, and store the winner */
} gpunn_planning;

typedef enum gpunn_log_level {
    GPUNN_LOG_DEFAULT = 0, /* GPUNN_LOG, else warning */
    GPUNN_LOG_OFF = 1,
    GPUNN_LOG_WARNING = 2,
    GPUNN_LOG_INFO = 3, /* each choice of method */
    GPUNN_LOG_DEBUG = 4 /* each refusal, timing and compilation too */
} gpunn_log_level;

/* Receives one line, without its newline. */
typedef void (*gpunn_log_function)(void *user, gpunn_log_level level, const char *message);

/* A field left at 0 or NULL takes its GPUNN_* variable, then gpunn.conf, then its default. */
typedef struct gpunn_options {
    size_t size;
    gpunn_precision precision;
    gpunn_planning planning;
    const char *methods;    /* "split" forces a method and "-cudnn" bans one; commas join them */
    size_t workspace_limit; /* in bytes; 1 allows none */
    const char *cache_dir;  /* holds compiled kernels and the tuning file */
    int ignore_tuning;      /* nonzero: neither read nor write the tuning file */
    int ignore_environment; /* nonzero: these settings do not come from GPUNN_* variables */
    gpunn_log_level log_level;
    gpunn_log_function log; /* the default writes to stderr */
    void *log_user;
} gpunn_options;

/* clang-format off */
#define GPUNN_OPTIONS_INIT \
    {sizeof(gpunn_options), GPUNN_PRECISION_DEFAULT, GPUNN_PLAN_DEFAULT, NULL, 0, NULL, 0, 0, \
     GPUNN_LOG_DEFAULT, NULL, NULL}
/* clang-format on */

typedef enum gpunn_mode {
    GPUNN_MODE_RUN = 0,        /* plan when needed, then run */
    GPUNN_MODE_PLAN_AHEAD = 1, /* plan and pin, but do not run; data pointers may be NULL */
    GPUNN_MODE_FROZEN = 2      /* run what is planned; refuse the rest with NOT_PLANNED */
} gpunn_mode;

/* Opens "cuda", "cuda:N", "cpu" or "auto". NULL and "auto" follow GPUNN_DEVICE, and otherwise take
 * the first GPU, or the CPU when none is usable. `options` may be NULL and is not kept. */
GPUNN_API gpunn_status gpunn_context_create(const char *device, const gpunn_options *options,
                                            gpunn_context **context);

/* Waits for the context's work, then frees its plans and workspace. NULL is allowed. */
GPUNN_API void gpunn_context_destroy(gpunn_context *context);

/* "cpu" or "cuda:N". The context owns this string and the three below. */
GPUNN_API const char *gpunn_context_device(const gpunn_context *context);

/* The card's name, such as "NVIDIA H100 80GB HBM3", or "CPU". */
GPUNN_API const char *gpunn_context_device_name(const gpunn_context *context);

/* The name of the method that the latest successful operation used, or "" if it needed none. */
GPUNN_API const char *gpunn_context_last_method(const gpunn_context *context);

/* That method's plan, why it was chosen, and why those ahead of it were not. Valid until the
 * context's next operation. */
GPUNN_API const char *gpunn_context_last_choice(const gpunn_context *context);

GPUNN_API gpunn_status gpunn_context_set_mode(gpunn_context *context, gpunn_mode mode);

/* DEFAULT restores the precision that the context started with. */
GPUNN_API gpunn_status gpunn_context_set_precision(gpunn_context *context,
                                                   gpunn_precision precision);

/* The index-th method that an operation ("gemm", "conv", "fft", ...) has on the context's device,
 * or NULL past the last. */
GPUNN_API const char *gpunn_context_method(const gpunn_context *context, const char *operation,
                                           int index);

#endif
