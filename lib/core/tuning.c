/* The tuning file. After its header, each line is, with tabs between:
 *     card  problem  versions  method  variant  microseconds  checksum */
#include "core/tuning.h"

#include "core/context.h"
#include "core/planner.h"
#include "core/problem.h"
#include "core/store.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define FILE_NAME "tuning.tsv"
#define HEADER "gpunn-tuning"

enum {
    FORMAT = 1,
    MAX_BYTES = 4 << 20,
    VERSIONS_SIZE = 256,
    LINE_SIZE = GN_MESSAGE_SIZE + 1024,
    CHECKSUM_DIGITS = 8
};

/* The text of the site's file and of the user's, as first read. Either may be NULL. */
struct gn_tuning {
    char *text[2];
};

static long format_of(const char *text)
{
    const char *header = strstr(text, HEADER);
    return header && header - text <= 3 ? strtol(header + strlen(HEADER), NULL, 10) : FORMAT;
}

/* "\ncard\tproblem\t", which starts each of the problem's lines. */
static void print_key(const gpunn_context *context, const gn_problem *problem, char *key)
{
    char text[GN_MESSAGE_SIZE];
    gn_problem_print(problem, text);
    const gn_device *device = &context->device;
    snprintf(key, LINE_SIZE, "\n%s", device->name);
    if (device->kind == GN_CUDA)
        gn_append(key, LINE_SIZE, " sm_%d x%d", device->capability, device->multiprocessors);
    gn_append(key, LINE_SIZE, "\t%s\t", text);
}

/* " name=version", or " name=none" for a library that does not load. */
static void print_version(gn_library library, char *text)
{
    if (library == GN_LIBRARY_NONE)
        gn_append(text, VERSIONS_SIZE, " gpunn=%s", PACKAGE_VERSION);
    else
        gn_append(text, VERSIONS_SIZE, " %s=%s", gn_library_name(library),
                  gn_library_load(library) == GPUNN_OK ? gn_library_version(library) : "none");
}

static unsigned libraries_of(const gn_selection *selection)
{
    unsigned libraries = 1U << GN_LIBRARY_NONE;
    for (int i = 0; i < selection->count; i++)
        libraries |= 1U << selection->method[i]->library;
    return libraries;
}

static bool versions_match(const char *stored, unsigned libraries)
{
    char padded[VERSIONS_SIZE + 2];
    snprintf(padded, sizeof padded, " %s ", stored);
    for (int library = 0; library < GN_LIBRARY_COUNT; library++) {
        char word[VERSIONS_SIZE] = "";
        if (!(libraries >> library & 1))
            continue;
        print_version((gn_library)library, word);
        gn_append(word, sizeof word, " ");
        if (!strstr(padded, word))
            return false;
    }
    return true;
}

static bool checksum_holds(const char *line)
{
    size_t length = strcspn(line, "\r\n");
    return length > CHECKSUM_DIGITS && strtoul(line + length - CHECKSUM_DIGITS, NULL, 16) ==
                                           XXH32(line, length - CHECKSUM_DIGITS, 0);
}

/* `fields` is the rest of a line, after its key. */
static bool remake(gpunn_context *context, const gn_problem *problem, const gn_selection *selection,
                   const char *fields, gn_plan **plan)
{
    char versions[VERSIONS_SIZE];
    char name[64];
    char number[5];
    if (sscanf(fields, "%255[^\t]\t%63[^\t]\t%4[0-9]", versions, name, number) != 3)
        return false;
    for (int i = 0; i < selection->count; i++) {
        const gn_method *method = selection->method[i];
        if (strcmp(method->name, name) != 0)
            continue;
        /* Planning by rule loads no library just to learn that a loser has changed. */
        unsigned libraries = context->settings.planning == GPUNN_PLAN_MEASURE
                                 ? libraries_of(selection)
                                 : 1U << GN_LIBRARY_NONE | 1U << method->library;
        int variant = (int)strtol(number, NULL, 10);
        return versions_match(versions, libraries) &&
               gn_plan_create(context, problem, method, variant, plan) == GPUNN_OK;
    }
    return false;
}

static gn_tuning *tuning_of(gpunn_context *context)
{
    if (context->tuning)
        return context->tuning;
    context->tuning = calloc(1, sizeof *context->tuning);
    const char *folders[] = {GN_SITE_CACHE, context->settings.cache_dir};
    for (int i = 0; context->tuning && i < 2; i++) {
        size_t size = 0;
        char *text = gn_store_read(folders[i], FILE_NAME, &size);
        if (text && format_of(text) == FORMAT)
            context->tuning->text[i] = text;
        else
            free(text);
    }
    return context->tuning;
}

bool gn_tuning_recall(gpunn_context *context, const gn_problem *problem,
                      const gn_selection *selection, gn_plan **plan)
{
    const gn_tuning *tuning = tuning_of(context);
    if (!tuning || (!tuning->text[0] && !tuning->text[1]))
        return false;
    char key[LINE_SIZE];
    print_key(context, problem, key);
    for (int i = 0; i < 2; i++)
        for (const char *at = tuning->text[i]; at && (at = strstr(at, key)); at++)
            if (checksum_holds(at + 1) &&
                remake(context, problem, selection, at + strlen(key), plan))
                return true;
    return false;
}

/* Writes `line` and then the old lines, less those that start as its first `key_length` bytes do.
 * The newest come first, so the bound on the file drops the oldest. */
static bool rewrite(const char *folder, const char *old, size_t old_size, const char *line,
                    size_t key_length)
{
    char *text = malloc(old_size + 2 * (size_t)LINE_SIZE);
    if (!text)
        return false;
    size_t size = (size_t)snprintf(text, 2 * (size_t)LINE_SIZE, HEADER " %d%s\n", FORMAT, line);
    for (size_t at = 0, length = 0; at < old_size && size < MAX_BYTES; at += length + 1) {
        length = strcspn(old + at, "\r\n");
        if (checksum_holds(old + at) && strncmp(old + at, line + 1, key_length - 1) != 0) {
            memcpy(text + size, old + at, length);
            size += length;
            text[size++] = '\n';
        }
    }
    bool written = gn_store_write(folder, FILE_NAME, text, size);
    free(text);
    return written;
}

void gn_tuning_store(gpunn_context *context, const gn_problem *problem,
                     const gn_selection *selection, const gn_plan *plan, double seconds)
{
    char versions[VERSIONS_SIZE] = "";
    for (int library = 0; library < GN_LIBRARY_COUNT; library++)
        if (libraries_of(selection) >> library & 1)
            print_version((gn_library)library, versions);
    char line[LINE_SIZE];
    print_key(context, problem, line);
    gn_append(line, sizeof line, "%s\t", versions + 1);
    size_t key_length = strlen(line);
    long tenths = (long)(seconds * 1e7 + 0.5); /* %f would follow the caller's locale */
    gn_append(line, sizeof line, "%s\t%d\t%ld.%ld\t", plan->method->name, plan->variant,
              tenths / 10, tenths % 10);
    gn_append(line, sizeof line, "%08x", (unsigned)XXH32(line + 1, strlen(line + 1), 0));

    const char *folder = context->settings.cache_dir;
    int lock = gn_store_lock(folder, FILE_NAME);
    size_t size = 0;
    char *old = lock < 0 ? NULL : gn_store_read(folder, FILE_NAME, &size);
    bool usable = lock >= 0 && (old || errno == ENOENT);
    const char *cause = NULL;
    if (old && format_of(old) != FORMAT)
        cause = "a later release of libgpunn wrote it";
    else if (!usable || !rewrite(folder, old, size, line, key_length))
        cause = folder[0] ? strerror(errno) : "neither HOME nor GPUNN_CACHE_DIR is set";
    if (cause)
        gn_log(context, GPUNN_LOG_WARNING, "a timing was not stored in %s/" FILE_NAME ": %s",
               folder, cause);
    free(old);
    if (lock >= 0)
        close(lock);
}

void gn_tuning_destroy(gn_tuning *tuning)
{
    for (int i = 0; tuning && i < 2; i++)
        free(tuning->text[i]);
    free(tuning);
}
