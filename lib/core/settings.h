/* Reads settings: the program's options, then GPUNN_* variables, then gpunn.conf. */
#ifndef GN_CORE_SETTINGS_H
#define GN_CORE_SETTINGS_H

#include "core/error.h"

#include <gpunn/context.h>

enum {
    GN_SETTING_SIZE = 4096
};

typedef struct gn_settings {
    char device[32];
    char methods[256];
    char cache_dir[GN_SETTING_SIZE]; /* empty when the user has none */
    gpunn_precision precision;
    gpunn_planning planning;
    gpunn_log_level log_level;
    gpunn_log_function log;
    void *log_user;
    size_t workspace_limit;
    bool workspace_limit_is_default;
    int capability_limit; /* treat a newer card as having this compute capability */
    int threads;          /* that a CPU method may use */
    bool ignore_tuning;
    bool experimental;
} gn_settings;

/* The value of GPUNN_<name>, else of <name> in gpunn.conf, without spaces or quotes around it.
 * It is empty when neither sets it. Fails on a value that does not fit or a malformed file. */
gpunn_status gn_setting_read(const char *name, bool use_environment, char *value, size_t size);

/* The same from one file, which need not exist. The last line that sets the name wins. */
gpunn_status gn_setting_read_file(const char *path, const char *name, char *value, size_t size);

gpunn_status gn_settings_resolve(const char *device, const gpunn_options *options,
                                 gn_settings *settings);

#endif
