/* Reads settings: the program's options, then GPUNN_* variables, then gpunn.conf. */
#include "core/settings.h"

#include "core/crew.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define CONFIG_FILE GN_SYSCONFDIR "/gpunn.conf"
#define DEFAULT_WORKSPACE_LIMIT ((size_t)1 << 30)

typedef struct span {
    const char *text;
    size_t length;
} span;

typedef struct keyword {
    const char *word;
    int value;
} keyword;

static const keyword precisions[] = {{"accurate", GPUNN_PRECISION_ACCURATE},
                                     {"ieee", GPUNN_PRECISION_IEEE},
                                     {"fast", GPUNN_PRECISION_FAST},
                                     {0}};
static const keyword plannings[] = {
    {"estimate", GPUNN_PLAN_ESTIMATE}, {"measure", GPUNN_PLAN_MEASURE}, {0}};
static const keyword switches[] = {{"off", false}, {"on", true}, {"0", false}, {"1", true}, {0}};
static const keyword log_levels[] = {{"warning", GPUNN_LOG_WARNING}, {"off", GPUNN_LOG_OFF},
                                     {"info", GPUNN_LOG_INFO},       {"debug", GPUNN_LOG_DEBUG},
                                     {"0", GPUNN_LOG_OFF},           {"1", GPUNN_LOG_INFO},
                                     {"2", GPUNN_LOG_DEBUG},         {0}};

/* Drops the spaces and the pairs of quotes around a value. */
static span trim(const char *text, size_t length)
{
    for (;;) {
        for (; length > 0 && isspace((unsigned char)*text); length--)
            text++;
        while (length > 0 && isspace((unsigned char)text[length - 1]))
            length--;
        if (length < 2 || (*text != '"' && *text != '\'') || text[length - 1] != *text)
            return (span){text, length};
        text++;
        length -= 2;
    }
}

static gpunn_status store(const char *name, const char *text, char *value, size_t size)
{
    span clean = trim(text, strlen(text));
    if (clean.length >= size)
        return gn_invalid("the setting GPUNN_%s has %zu characters, but at most %zu fit", name,
                          clean.length, size - 1);
    memcpy(value, clean.text, clean.length);
    value[clean.length] = '\0';
    return GPUNN_OK;
}

/* A comment starts at a # that begins the line or follows a space, outside quotes. */
static void cut_comment(char *line)
{
    char quote = 0;
    for (char *at = line; *at; at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else if (!quote && *at == '#' && (at == line || isspace((unsigned char)at[-1])))
            at[0] = at[1] = '\0';
    }
}

static gpunn_status read_line(char *line, const char *path, int number, const char *name,
                              char *value, size_t size)
{
    if (number == 1 && strncmp(line, "\xef\xbb\xbf", 3) == 0)
        line += 3;
    cut_comment(line);
    if (trim(line, strlen(line)).length == 0)
        return GPUNN_OK;
    const char *equals = strchr(line, '=');
    if (!equals)
        return gn_invalid("%s:%d: expected NAME = VALUE", path, number);
    span key = trim(line, (size_t)(equals - line));
    if (strncasecmp(key.text, "GPUNN_", 6) == 0)
        key = (span){key.text + 6, key.length - 6};
    if (key.length != strlen(name) || strncasecmp(key.text, name, key.length) != 0)
        return GPUNN_OK;
    return store(name, equals + 1, value, size);
}

gpunn_status gn_setting_read_file(const char *path, const char *name, char *value, size_t size)
{
    constexpr int MAX_LINES = 1000;
    value[0] = '\0';
    FILE *file = fopen(path, "re");
    if (!file)
        return GPUNN_OK;
    char line[GN_SETTING_SIZE + 2] = "";
    gpunn_status status = GPUNN_OK;
    for (int number = 1; status == GPUNN_OK && fgets(line, GN_SETTING_SIZE + 1, file); number++) {
        if (strlen(line) == GN_SETTING_SIZE)
            status = gn_invalid("%s:%d: a line may have %d characters at most", path, number,
                                GN_SETTING_SIZE - 2);
        else if (number > MAX_LINES)
            status = gn_invalid("%s: it may have %d lines at most", path, MAX_LINES);
        else
            status = read_line(line, path, number, name, value, size);
    }
    fclose(file);
    return status;
}

gpunn_status gn_setting_read(const char *name, bool use_environment, char *value, size_t size)
{
    char variable[64];
    snprintf(variable, sizeof variable, "GPUNN_%s", name);
    const char *text = use_environment ? secure_getenv(variable) : NULL;
    GN_TRY(store(name, text ? text : "", value, size));
    return value[0] ? GPUNN_OK : gn_setting_read_file(CONFIG_FILE, name, value, size);
}

static gpunn_status resolve_text(const char *name, const char *given, bool use_environment,
                                 char *value, size_t size)
{
    GN_TRY(store(name, given ? given : "", value, size));
    return value[0] ? GPUNN_OK : gn_setting_read(name, use_environment, value, size);
}

/* The first keyword is the default. */
static gpunn_status resolve_keyword(const char *name, int given, bool use_environment,
                                    const keyword *keywords, int *value)
{
    char text[64] = "";
    if (given == 0)
        GN_TRY(gn_setting_read(name, use_environment, text, sizeof text));
    char choices[96] = "";
    for (const keyword *row = keywords; row->word; row++) {
        if (given ? row->value == given : !text[0] || strcasecmp(text, row->word) == 0) {
            *value = row->value;
            return GPUNN_OK;
        }
        gn_append(choices, sizeof choices, "%s%s", row == keywords ? "" : ", ", row->word);
    }
    if (given)
        return gn_invalid("the option for GPUNN_%s is %d, which is not in its enum", name, given);
    return gn_invalid("GPUNN_%s is '%s', but must be one of %s", name, text, choices);
}

static gpunn_status resolve_workspace(size_t given, bool use_environment, gn_settings *settings)
{
    size_t *limit = &settings->workspace_limit;
    char text[64] = "";
    if (given == 0)
        GN_TRY(gn_setting_read("WORKSPACE_LIMIT", use_environment, text, sizeof text));
    *limit = given ? GN_MIN(given, SIZE_MAX / 2) : DEFAULT_WORKSPACE_LIMIT;
    settings->workspace_limit_is_default = !given && !text[0];
    if (!text[0])
        return GPUNN_OK;

    static const char units[] = "kmgt";
    char *rest = NULL;
    double bytes = (double)strtoull(text, &rest, 10);
    rest += strspn(rest, " ");
    const char *unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        rest += 1 + (tolower((unsigned char)rest[1]) == 'i');
    }
    if (!isdigit((unsigned char)text[0]) || (*rest && strcasecmp(rest, "b") != 0))
        return gn_invalid("GPUNN_WORKSPACE_LIMIT is '%s', but must be a whole number of bytes, "
                          "such as 1000000, 512M or 2GiB",
                          text);
    *limit = bytes < (double)(SIZE_MAX / 2) ? (size_t)bytes : SIZE_MAX / 2;
    return GPUNN_OK;
}

static gpunn_status resolve_cache_dir(const char *given, bool use_environment, char *path,
                                      size_t size)
{
    char named[GN_SETTING_SIZE];
    GN_TRY(resolve_text("CACHE_DIR", given, use_environment, named, sizeof named));
    const char *home = secure_getenv("HOME");
    const char *xdg = secure_getenv("XDG_CACHE_HOME");
    path[0] = '\0';
    if (home && strncmp(named, "~/", 2) == 0)
        gn_append(path, size, "%s%s", home, named + 1);
    else if (named[0])
        gn_append(path, size, "%s", named);
    else if (xdg && xdg[0] == '/')
        gn_append(path, size, "%s/gpunn", xdg);
    else if (home && home[0] == '/')
        gn_append(path, size, "%s/.cache/gpunn", home);
    return GPUNN_OK;
}

static gpunn_status resolve_device(const char *given, bool use_environment, char *device,
                                   size_t size)
{
    GN_TRY(store("DEVICE", given ? given : "", device, size));
    bool from_setting = !device[0] || strcasecmp(device, "auto") == 0;
    if (from_setting)
        GN_TRY(gn_setting_read("DEVICE", use_environment, device, size));
    if (!device[0])
        snprintf(device, size, "auto");
    for (char *at = device; *at; at++)
        *at = (char)tolower((unsigned char)*at);

    size_t digits = strncmp(device, "cuda:", 5) == 0 ? strspn(device + 5, "0123456789") : 0;
    if (strcmp(device, "auto") == 0 || strcmp(device, "cpu") == 0 || strcmp(device, "cuda") == 0 ||
        (digits > 0 && digits < 6 && device[5 + digits] == '\0'))
        return GPUNN_OK;
    return gn_invalid("%s is '%s', but must be auto, cpu, cuda or cuda:N",
                      from_setting ? "GPUNN_DEVICE" : "the device", device);
}

static gpunn_status resolve_capability(bool use_environment, int *capability)
{
    char text[16];
    GN_TRY(gn_setting_read("CAPABILITY", use_environment, text, sizeof text));
    char *rest = NULL;
    long major = strtol(text, &rest, 10);
    bool valid = major > 0 && major < 100 && rest[0] == '.' && isdigit((unsigned char)rest[1]) &&
                 rest[2] == '\0';
    *capability = valid ? (int)major * 10 + rest[1] - '0' : INT_MAX;
    if (text[0] && !valid)
        return gn_invalid("GPUNN_CAPABILITY is '%s', but must be a version such as 8.0", text);
    return GPUNN_OK;
}

/* OMP_NUM_THREADS is how batch systems and users limit numerical libraries. It is not ours, so a
 * value that is no number is passed over. */
static gpunn_status resolve_threads(bool use_environment, int *threads)
{
    char text[16];
    GN_TRY(gn_setting_read("THREADS", use_environment, text, sizeof text));
    char *rest = NULL;
    long count = strtol(text, &rest, 10);
    if (text[0] && (*rest || count < 1))
        return gn_invalid("GPUNN_THREADS is '%s', but must be a whole number from 1", text);
    const char *usual = use_environment ? secure_getenv("OMP_NUM_THREADS") : NULL;
    if (count < 1 && usual)
        count = strtol(usual, NULL, 10);
    cpu_set_t allowed;
    if (count < 1)
        count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : INT_MAX;
    *threads = (int)GN_MIN(count, GN_CREW_MOST);
    return GPUNN_OK;
}

gpunn_status gn_settings_resolve(const char *device, const gpunn_options *options,
                                 gn_settings *settings)
{
    gpunn_options given = GPUNN_OPTIONS_INIT;
    GN_TRY(gn_params_read(options, sizeof given, "GPUNN_OPTIONS_INIT", &given, sizeof given));
    bool environment = !given.ignore_environment;
    int precision = 0;
    int planning = 0;
    int level = 0;
    int experimental = 0;
    GN_TRY(resolve_device(device, environment, settings->device, sizeof settings->device));
    GN_TRY(resolve_text("METHOD", given.methods, environment, settings->methods,
                        sizeof settings->methods));
    GN_TRY(resolve_cache_dir(given.cache_dir, environment, settings->cache_dir,
                             sizeof settings->cache_dir));
    GN_TRY(resolve_keyword("PRECISION", (int)given.precision, environment, precisions, &precision));
    GN_TRY(resolve_keyword("PLAN", (int)given.planning, environment, plannings, &planning));
    GN_TRY(resolve_keyword("LOG", (int)given.log_level, environment, log_levels, &level));
    GN_TRY(resolve_keyword("EXPERIMENTAL", 0, environment, switches, &experimental));
    GN_TRY(resolve_workspace(given.workspace_limit, environment, settings));
    GN_TRY(resolve_capability(environment, &settings->capability_limit));
    GN_TRY(resolve_threads(environment, &settings->threads));
    settings->precision = (gpunn_precision)precision;
    settings->planning = (gpunn_planning)planning;
    settings->log_level = (gpunn_log_level)level;
    settings->experimental = experimental;
    settings->log = given.log;
    settings->log_user = given.log_user;
    settings->ignore_tuning = given.ignore_tuning != 0;
    return GPUNN_OK;
}
