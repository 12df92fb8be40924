/* Statuses, error messages and the library's version. */
#ifndef GPUNN_STATUS_H
#define GPUNN_STATUS_H

#ifdef __cplusplus
#define GPUNN_LINKAGE extern "C"
#else
#define GPUNN_LINKAGE extern
#endif

#ifdef __GNUC__
#define GPUNN_API GPUNN_LINKAGE __attribute__((visibility("default")))
#else
#define GPUNN_API GPUNN_LINKAGE
#endif

#define GPUNN_VERSION_MAJOR 0
#define GPUNN_VERSION_MINOR 1
#define GPUNN_VERSION_PATCH 0

/* A call that fails with any status but DEVICE or NUMERICAL has not touched its output. */
typedef enum gpunn_status {
    GPUNN_OK = 0,
    GPUNN_ERROR_INVALID = 1,       /* an argument or a setting breaks a rule */
    GPUNN_ERROR_UNSUPPORTED = 2,   /* a valid problem that no allowed method accepts */
    GPUNN_ERROR_NOT_INSTALLED = 3, /* a library or a card is missing or unusable */
    GPUNN_ERROR_OUT_OF_MEMORY = 4,
    GPUNN_ERROR_DEVICE = 5,     /* the driver or a vendor library reported a fault */
    GPUNN_ERROR_NUMERICAL = 6,  /* the data has no result, such as a singular matrix */
    GPUNN_ERROR_NOT_PLANNED = 7 /* a frozen context met a new problem */
} gpunn_status;

/* A static word or two for a status, such as "not installed". */
GPUNN_API const char *gpunn_status_name(gpunn_status status);

/* Why this thread's latest failed call failed. Valid until the thread's next gpunn call. */
GPUNN_API const char *gpunn_last_error(void);

/* The version of the library that is running, such as "0.1.0". */
GPUNN_API const char *gpunn_version(void);

#endif
