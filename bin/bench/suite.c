/* Reads files of cases and of baseline times. */
#include "bin/bench/suite.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_CASES = 100000,
    MOST_LINES = 1000000,
    MOST_FAULTS = 20 /* that one file reports */
};

/* Takes one line, and returns false to stop at a fault that spoils the rest of the file. */
typedef bool (*line_reader)(void *user, const char *path, int number, char *line);

typedef struct reading {
    bench_suite *suite;
    int faults;
    int case_column, time_column; /* in a baseline; -1 until the header is read */
} reading;

bool bench_complain(const char *file, int line, const char *text)
{
    if (line > 0)
        fprintf(stderr, "gpunn-bench: %s:%d: %s\n", file, line, text);
    else
        fprintf(stderr, "gpunn-bench: %s: %s\n", file, text);
    return false;
}

static bool append(bench_suite *suite, const bench_entry *entry)
{
    if (suite->count == MOST_CASES)
        return bench_complain(entry->file, entry->line, "one run takes at most 100000 cases");
    if (suite->count == suite->room) {
        size_t room = 2 * suite->room + 16;
        bench_entry *grown = realloc(suite->entries, room * sizeof *grown);
        if (!grown)
            return bench_complain(entry->file, entry->line, strerror(ENOMEM));
        suite->entries = grown;
        suite->room = room;
    }
    suite->entries[suite->count++] = *entry;
    return true;
}

static bool read_lines(const char *path, line_reader reader, reading *state)
{
    bool is_input = strcmp(path, "-") == 0;
    FILE *file = is_input ? stdin : fopen(path, "r");
    if (!file)
        return bench_complain(path, 0, strerror(errno));
    size_t before = state->suite->count;
    char line[BENCH_LINE_SIZE];
    bool going = true;
    for (int number = 1; going && fgets(line, sizeof line, file); number++) {
        size_t mark = strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        const char *ending = line + strcspn(line, "\r");
        if (number > MOST_LINES)
            going = bench_complain(path, 0, "a file may have 1000000 lines at most");
        else if (state->faults == MOST_FAULTS)
            going = bench_complain(path, number, "the rest is not read, after 20 bad lines");
        else if (ending[strspn(ending, "\r\n")] != '\0')
            going = bench_complain(path, number, "lines end in CR alone; save it with LF or CRLF");
        else if (!strchr(line, '\n') && !feof(file))
            going = bench_complain(path, number,
                                   "the line has over 4094 bytes, or the file is not UTF-8 text");
        else
            going = reader(state, path, number, line + mark);
    }
    if (ferror(file))
        going = bench_complain(path, 0, strerror(errno));
    if (!is_input)
        fclose(file);
    if (going && state->faults == 0 && state->suite->count == before)
        return bench_complain(path, 0, "it holds no case");
    return going && state->faults == 0;
}

bool bench_suite_add(const char *file, int line, const char *text, bench_suite *suite)
{
    bench_entry entry = {.file = file, .line = line};
    bench_message why;
    if (!bench_case_parse(text, &entry.c, &why))
        return bench_complain(file, line, why.text);
    if (!entry.c.operation)
        return line > 0 || bench_complain(file, line, "it holds no case");
    return append(suite, &entry);
}

static bool read_case(void *user, const char *path, int number, char *line)
{
    reading *state = user;
    bool added = bench_suite_add(path, number, line, state->suite);
    state->faults += !added;
    return added || state->suite->count < MOST_CASES;
}

bool bench_suite_read(const char *path, bench_suite *suite)
{
    reading state = {.suite = suite};
    return read_lines(path, read_case, &state);
}

/* The next field, without the spaces and quotes around it, or NULL after the last. */
static char *next_field(char **rest, const char *separators)
{
    static const char padding[] = " \t\r\n\"'";
    char *field = strsep(rest, separators);
    if (!field)
        return NULL;
    field += strspn(field, padding);
    for (size_t length = strlen(field); length > 0 && strchr(padding, field[length - 1]);)
        field[--length] = '\0';
    return field;
}

static bool read_header(reading *state, const char *path, int number, char *line)
{
    const char *field = NULL;
    for (int column = 0; (field = next_field(&line, "\t")); column++) {
        size_t length = strlen(field);
        if (strcasecmp(field, "case") == 0)
            state->case_column = column;
        else if (state->time_column < 0 && length > 3 && strcasecmp(field + length - 3, "_us") == 0)
            state->time_column = column;
    }
    return (state->case_column >= 0 && state->time_column >= 0) ||
           bench_complain(path, number,
                          "the header needs a column 'case' and one whose name ends in '_us', "
                          "with tabs between them");
}

static bool read_time(void *user, const char *path, int number, char *line)
{
    reading *state = user;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strspn stays within the string
    char first = line[strspn(line, " \t\r\n")];
    if (first == '\0' || first == '#')
        return true;
    if (state->case_column < 0)
        return read_header(state, path, number, line);

    const char *text = "";
    const char *time = "";
    const char *field = NULL;
    for (int column = 0; (field = next_field(&line, "\t")); column++) {
        text = column == state->case_column ? field : text;
        time = column == state->time_column ? field : time;
    }
    bench_entry entry = {.file = path, .line = number};
    bench_message why;
    char *end = NULL;
    entry.microseconds = strtod(time, &end); /* nan, as --tsv prints it, is no time */
    bool valid = bench_case_parse(text, &entry.c, &why);
    if (valid && (end == time || *end || entry.microseconds <= 0 || isinf(entry.microseconds)))
        valid = bench_fail(&why, "the time is '%s', but must be a positive number like 12.5", time);
    return valid ? append(state->suite, &entry) : bench_complain(path, number, why.text);
}

bool bench_baseline_read(const char *path, bench_suite *baseline)
{
    reading state = {baseline, 0, -1, -1};
    return read_lines(path, read_time, &state);
}

double bench_baseline_find(const bench_suite *baseline, const bench_case *c)
{
    double least = NAN;
    for (size_t index = 0; index < baseline->count; index++)
        if (bench_case_equal(&baseline->entries[index].c, c))
            least = fmin(least, baseline->entries[index].microseconds);
    return least;
}

static bool expand_entry(const bench_entry *entry, bench_key key, const char *values,
                         bench_suite *expanded)
{
    if (!bench_case_takes(&entry->c, key))
        return append(expanded, entry);
    char list[BENCH_LINE_SIZE];
    snprintf(list, sizeof list, "%s", values);
    char *rest = list;
    for (const char *value = NULL; (value = next_field(&rest, ","));) {
        bench_entry variant = *entry;
        bench_message why;
        bench_message context;
        if (!bench_case_override(&variant.c, key, value, &why)) {
            bench_fail(&context, "with --each, %s", why.text);
            return bench_complain(entry->file, entry->line, context.text);
        }
        if (!append(expanded, &variant))
            return false;
    }
    return true;
}

bool bench_suite_expand(const char *each, bench_suite *suite)
{
    char copy[BENCH_LINE_SIZE];
    snprintf(copy, sizeof copy, "%s", each);
    char *values = copy;
    const char *name = next_field(&values, "=");
    bench_key key = bench_key_find(name, strlen(name));
    bool used = false;
    for (size_t index = 0; index < suite->count && key != KEY_COUNT; index++)
        used |= bench_case_takes(&suite->entries[index].c, key);
    if (!used || !values) {
        bench_message why;
        bench_fail(&why, "'%s' is not a key of these cases with its values, as in type=f32,f64",
                   each);
        return bench_complain("--each", 0, why.text);
    }

    bench_suite expanded = {0};
    bool faultless = true;
    for (size_t index = 0; index < suite->count && faultless; index++)
        faultless = expand_entry(&suite->entries[index], key, values, &expanded);
    free(suite->entries);
    *suite = expanded;
    return faultless;
}
