/* libFuzzer's entry for each parser that is ours. GPUNN_FUZZ names one, and tests/stress/fuzz runs
 * them. The current folder is scratch. */
#include "bin/bench/suite.h"
#include "core/context.h"
#include "core/plan_cache.h"
#include "core/tuning.h"
#include "discover/search.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[PATH_MAX];

static void write_file(const char *name, const void *data, size_t size)
{
    FILE *file = fopen(name, "we");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

static void read_cases(char *text, size_t size)
{
    bench_suite suites[2] = {};
    write_file("input", text, size);
    bench_suite_read("input", &suites[0]);
    bench_baseline_read("input", &suites[1]);
    for (size_t i = 0; i < suites[0].count; i++)
        bench_baseline_find(&suites[1], &suites[0].entries[i].c);
    free(suites[0].entries);
    free(suites[1].entries);
}

/* Lines get their checksums, or nearly all would be dropped unread. Whatever the file says, the
 * product must be right. */
static void read_tuning(char *text, size_t size)
{
    for (char *line = text, *end = NULL; (end = strchr(line, '\n')); line = end + 1) {
        if (end - line < 9 || end[-9] != '\t')
            continue;
        snprintf(end - 8, 9, "%08x", (unsigned)XXH32(line, (size_t)(end - 8 - line), 0));
        *end = '\n';
    }
    write_file("tuning.tsv", text, size);
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.cache_dir = folder;
    options.log_level = GPUNN_LOG_OFF;
    gpunn_context *context = NULL;
    float a[4] = {1, 2, 3, 4};
    float c[4] = {};
    gpunn_tensor factor = gpunn_tensor_matrix(a, GPUNN_F32, 2, 2);
    gpunn_tensor product = gpunn_tensor_matrix(c, GPUNN_F32, 2, 2);
    if (gpunn_context_create("cpu", &options, &context) != GPUNN_OK ||
        gpunn_gemm(context, NULL, &factor, &factor, &product) != GPUNN_OK || c[3] != 22)
        abort();
    gn_selection selection = gn_selection_make(context, &context->latest->problem, false);
    gn_tuning_store(context, &context->latest->problem, &selection, context->latest->plan, 1e-6);
    gpunn_context_destroy(context);
}

static gpunn_status search_root(void *pool)
{
    gn_search search;
    if (gn_search_open(&search, pool, folder, 0) == GPUNN_OK)
        for (int family = 0; family < GN_FAMILY_COUNT; family++)
            if (!gn_choose(&search, (gn_family)family))
                gn_explain(&search, (gn_family)family);
    gn_search_close(&search);
    return GPUNN_OK;
}

static void with_pool(gpunn_status (*work)(void *pool))
{
    gn_pool pool = {};
    gn_pool_run(&pool, work, &pool);
    gn_pool_free(&pool);
}

/* The text is gpunn.conf and ld.so.conf, and its lines are the variables, in a root of our own. */
static void read_hints(char *text, size_t size)
{
    static const char *const variables[] = {
        "CUDA_HOME",     "CUDNN_PATH",   "LD_LIBRARY_PATH",       "PATH",
        "GPUNN_DISABLE", "GPUNN_METHOD", "GPUNN_WORKSPACE_LIMIT", "GPUNN_CAPABILITY",
        "GPUNN_DEVICE"};
    char value[GN_SETTING_SIZE];
    write_file("etc/ld.so.conf", text, size);
    gn_setting_read_file("etc/ld.so.conf", "PLAN", value, sizeof value);
    for (size_t i = 0; i < GN_COUNT(variables); i++)
        setenv(variables[i], text ? strsep(&text, "\n") : "", 1);
    gn_settings settings;
    if (gn_settings_resolve(NULL, NULL, &settings) == GPUNN_OK)
        gn_selection_check(settings.methods);
    with_pool(search_root);
}

static gpunn_status inspect_library(void *pool)
{
    gn_root root = {pool, folder, NULL};
    gn_files files = {};
    gn_file *file = gn_file_open(&root, &files, "/input");
    if (file->state == GN_FILE_SOUND) {
        volatile size_t seen = 0;
        gn_list imports = gn_file_imports(file);
        GN_EACH (const gn_import, import, imports)
            seen += strlen(import->name) + (import->need ? strlen(import->need->version) : 0);
        const unsigned char *contents = gn_file_contents(file, "cudnnGetVersion", 16);
        const char *string = gn_file_string(file, "release ", true);
        seen += gn_file_exports(file, "cuInit") + (contents ? contents[15] : 0) +
                (string ? strlen(string) : 0);
        (void)seen;
    }
    gn_files_close(&files);
    return GPUNN_OK;
}

static void read_library(char *text, size_t size)
{
    write_file("input", text, size);
    with_pool(inspect_library);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        const char *name;
        void (*read)(char *text, size_t size);
    } parsers[] = {{"cases", read_cases},
                   {"tuning", read_tuning},
                   {"hints", read_hints},
                   {"library", read_library}};
    const char *wanted = getenv("GPUNN_FUZZ");
    char *text = calloc(1, size + 1);
    if (!text || !wanted || !getcwd(folder, sizeof folder))
        abort();
    memcpy(text, data, size);
    for (size_t i = 0; i < GN_COUNT(parsers); i++)
        if (strcmp(wanted, parsers[i].name) == 0)
            parsers[i].read(text, size);
    free(text);
    return 0;
}
