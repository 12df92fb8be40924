/* Plays a scene's statements, and judges the reports. */
#include "tests/discover/scene.h"

#include "tests/discover/tree.h"
#include "tests/harness.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_WORDS = 24
};

static bool has_words(const char *text, const char *more, char **words)
{
    for (; *words && **words; words++)
        if (!strstr(text, *words) && !strstr(more, *words))
            return false;
    return true;
}

static bool has_finding(const gpunn_report *report, gpunn_severity severity, char **words)
{
    const gpunn_finding *finding = NULL;
    for (int i = 0; (finding = gpunn_report_finding(report, i)); i++) {
        if (finding->severity == severity &&
            (!words || (strcmp(finding->code, words[0]) == 0 &&
                        has_words(finding->message, finding->fix, words + 1))))
            return true;
        if (severity == GPUNN_SEVERITY_ERROR)
            break;
    }
    return false;
}

static const gpunn_component *component_named(const gpunn_report *report, const char *name)
{
    const gpunn_component *component = NULL;
    for (int i = 0; (component = gpunn_report_component(report, i)); i++)
        if (strcmp(component->name, name) == 0)
            break;
    return component;
}

static bool holds(const gpunn_report *report, char **words)
{
    const gpunn_component *component = component_named(report, words[1]);
    if (strcmp(words[0], "healthy") == 0)
        return gpunn_report_ok(report) && !has_finding(report, GPUNN_SEVERITY_WARNING, NULL);
    if (strcmp(words[0], "ok") == 0)
        return gpunn_report_ok(report);
    if (strcmp(words[0], "lacks") == 0)
        return !component;
    if (strcmp(words[0], "uses") == 0)
        return component && strncmp(component->path, words[2], strlen(words[2])) == 0 &&
               (!*words[3] || strcmp(component->version, words[3]) == 0);
    if (strcmp(words[0], "error") == 0)
        return has_finding(report, GPUNN_SEVERITY_ERROR, words + 1) && !gpunn_report_ok(report);
    if (strcmp(words[0], "warning") == 0)
        return has_finding(report, GPUNN_SEVERITY_WARNING, words + 1);
    return strcmp(words[0], "note") == 0 && has_finding(report, GPUNN_SEVERITY_NOTE, words + 1);
}

static void judge(const scene *play, const gpunn_check_options *options, char **words)
{
    char *text = NULL;
    bool is_exports = strcmp(words[0], "exports") == 0;
    if (is_exports)
        assert_ok(gpunn_toolkit_exports(options, &text));
    else if (strcmp(words[0], "cflags") == 0)
        assert_ok(gpunn_toolkit_cflags(options, words[1], &text));
    else if (strcmp(words[0], "libs") == 0)
        assert_ok(gpunn_toolkit_libs(options, words[1], &text));
    if (text) {
        ck_assert_msg(has_words(text, "", words + (is_exports ? 1 : 2)), "%s: %s gives %s",
                      play->name, words[0], text);
        free(text);
        return;
    }
    gpunn_report *report = NULL;
    assert_ok(gpunn_check(options, &report));
    const char *json = gpunn_report_json(report);
    ck_assert_msg(!strstr(json, options->sysroot), "%s: the report names the root's outside path",
                  play->name);
    ck_assert_msg(holds(report, words), "%s: not \"%s %s %s\":\n%.3500s", play->name, words[0],
                  words[1], words[2],
                  strstr(json, strcmp(words[0], "uses") == 0 ? "\"components\"" : "\"findings\""));
    gpunn_report_destroy(report);
}

static void split(char *statement, char **words)
{
    static char none[] = "";
    int count = 0;
    for (char *word = NULL; (word = strsep(&statement, " "));) {
        ck_assert_int_lt(count, MAX_WORDS - 1);
        if (*word)
            words[count++] = word;
        while ((word = strchr(word, '^')))
            *word = ' ';
    }
    while (count < MAX_WORDS - 1)
        words[count++] = none;
    words[count] = NULL;
}

void scene_play(const scene *play)
{
    /* Only what the scene sets may count as a hint. */
    char **outer = environ;
    static char *variables[MAX_WORDS];
    memset((void *)variables, 0, sizeof variables);
    int variable_count = 0;
    environ = variables;

    gpunn_check_options options = GPUNN_CHECK_INIT;
    options.sysroot = tree_create();
    char *script = strdup(play->script);
    for (char *rest = script, *statement = NULL; (statement = strsep(&rest, ";"));) {
        char *words[MAX_WORDS];
        split(statement, words);
        if (strcmp(words[0], "env") == 0) {
            int at = 0;
            while (at < variable_count &&
                   strncmp(variables[at], words[1], strcspn(words[1], "=") + 1) != 0)
                at++;
            variables[at] = words[1];
            variable_count += at == variable_count;
        } else if (strcmp(words[0], "for") == 0) {
            options.for_file = *words[1] ? words[1] : NULL;
        } else if (strcmp(words[0], "pid") == 0) {
            options.pid = (int)strtol(words[1], NULL, 10);
        } else if (strcmp(words[0], "require") == 0) {
            options.require = words[1];
        } else if (*words[0] && !tree_build(words)) {
            judge(play, &options, words);
        }
    }
    environ = outer;
    free(script);
    tree_destroy();
}
