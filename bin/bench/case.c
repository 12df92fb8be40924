/* Parses a case. */
#include "bin/bench/case.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct key_rule {
    const char *name;
    const char *words; /* the choices, between spaces; NULL for numbers */
    int64_t least;     /* the lowest value, and the default */
    bool per_axis;
} key_rule;

static const key_rule rules[KEY_COUNT] = {
    [KEY_M] = {"m", NULL, 1, false},
    [KEY_N] = {"n", NULL, 1, false},
    [KEY_C] = {"c", NULL, 1, false},
    [KEY_K] = {"k", NULL, 1, false},
    [KEY_KIND] = {"kind", "c2c r2c c2r dct2 dct3", 0, false},
    [KEY_SIZE] = {"size", NULL, 1, true},
    [KEY_FILTER] = {"filter", NULL, 1, true},
    [KEY_STRIDE] = {"stride", NULL, 1, true},
    [KEY_PAD] = {"pad", NULL, 0, true},
    [KEY_PAD_END] = {"pad-end", NULL, 0, true},
    [KEY_DILATION] = {"dilation", NULL, 1, true},
    [KEY_GROUPS] = {"groups", NULL, 1, false},
    [KEY_CHANNELS] = {"channels", NULL, 1, false},
    [KEY_FRAME] = {"frame", NULL, 1, false},
    [KEY_HOP] = {"hop", NULL, 1, false},
    [KEY_LENGTH] = {"length", NULL, 1, false},
    [KEY_FACTOR] = {"factor", NULL, 1, true},
    [KEY_ACTIVATION] = {"activation", "none relu gelu silu leaky-relu sigmoid tanh mish", 0, false},
    [KEY_RESIDUAL] = {"residual", "no yes", 0, false},
    [KEY_PER] = {"per", "element channel sample tensor", 0, false},
    [KEY_BATCH] = {"batch", NULL, 1, false},
    [KEY_TRANS] = {"trans", "NN NT TN TT", 0, false},
    [KEY_PASS] = {"pass", "forward data-grad filter-grad bias-grad", 0, false},
    [KEY_TYPE] = {"type", "f16 bf16 f32 f64 complex-f32 complex-f64", GPUNN_F16, false},
    [KEY_LAYOUT] = {"layout", "nchw nhwc", 0, false},
};

bool bench_fail(bench_message *why, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
    for (char *at = why->text; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = '?';
    return false;
}

static bool is_word(const char *text, size_t length, const char *word, size_t word_length)
{
    return length == word_length && strncasecmp(text, word, length) == 0;
}

bench_key bench_key_find(const char *name, size_t length)
{
    bench_key key = 0;
    while (key < KEY_COUNT && !is_word(name, length, rules[key].name, strlen(rules[key].name)))
        key++;
    return key;
}

bool bench_case_takes(const bench_case *c, bench_key key)
{
    return (c->operation->required | c->operation->optional) >> key & 1;
}

bool bench_case_equal(const bench_case *a, const bench_case *b)
{
    return a->operation == b->operation && memcmp(a->value, b->value, sizeof a->value) == 0;
}

static void append_word(char *list, size_t size, const char *word)
{
    size_t used = strlen(list);
    snprintf(list + used, size - used, "%s%s", used ? " " : "", word);
}

/* Drops the comment, quotes and spaces around '=', and leaves one space between words. */
static bool tidy(const char *line, char *text, bench_message *why)
{
    size_t length = 0;
    bool gap = false;
    for (; *line && *line != '#'; line++) {
        if (isspace((unsigned char)*line) || *line == '"' || *line == '\'') {
            gap = length > 0;
            continue;
        }
        if (length + 2 >= BENCH_TEXT_SIZE)
            return bench_fail(why, "a case has at most %d characters", BENCH_TEXT_SIZE - 2);
        if (gap && *line != '=' && text[length - 1] != '=')
            text[length++] = ' ';
        text[length++] = *line;
        gap = false;
    }
    text[length] = '\0';
    return true;
}

static bool parse_word(const key_rule *rule, const char *text, bench_value *value,
                       bench_message *why)
{
    *value = (bench_value){1, {rule->least}};
    for (const char *word = rule->words; *word; value->item[0]++) {
        size_t length = strcspn(word, " ");
        if (is_word(text, strlen(text), word, length))
            return true;
        word += length + (word[length] == ' ');
    }
    return bench_fail(why, "%s is '%s', but must be one of: %s", rule->name, text, rule->words);
}

static bool parse_numbers(const key_rule *rule, const char *text, bench_value *value,
                          bench_message *why)
{
    const char *at = text;
    while (value->count < (rule->per_axis ? BENCH_MAX_AXES : 1) && isdigit((unsigned char)*at)) {
        char *end = NULL;
        errno = 0;
        int64_t number = value->item[value->count++] = strtoll(at, &end, 10);
        if (errno != 0)
            return bench_fail(why, "%s is '%s', which does not fit in 64 bits", rule->name, text);
        if (number >= rule->least && *end == '\0')
            return true;
        if (number < rule->least || tolower((unsigned char)*end) != 'x')
            break;
        at = end + 1;
    }
    return bench_fail(why, "%s is '%s', but must be %s, at least %d", rule->name, text,
                      rule->per_axis ? "1 to 3 whole numbers joined by x" : "a whole number",
                      (int)rule->least);
}

static bool parse_pair(const char *pair, bench_case *c, bench_message *why)
{
    size_t length = strcspn(pair, "=");
    if (pair[length] != '=')
        return bench_fail(why, "'%s' is not of the form key=value", pair);
    bench_key key = bench_key_find(pair, length);
    if (key == KEY_COUNT || !bench_case_takes(c, key)) {
        char known[BENCH_TEXT_SIZE] = "";
        for (key = 0; key < KEY_COUNT; key++)
            if (bench_case_takes(c, key))
                append_word(known, sizeof known, rules[key].name);
        return bench_fail(why, "%s has no key '%.*s'; its keys are: %s", c->operation->name,
                          (int)length, pair, known);
    }
    if (c->value[key].count != 0)
        return bench_fail(why, "%s is given twice", rules[key].name);
    return (rules[key].words ? parse_word : parse_numbers)(&rules[key], pair + length + 1,
                                                           &c->value[key], why);
}

/* Fills in the defaults, and repeats a single number for each axis of `size`. */
static bool complete(bench_case *c, bench_message *why)
{
    for (bench_key key = 0; key < KEY_COUNT; key++) {
        bench_value *value = &c->value[key];
        if (!bench_case_takes(c, key))
            continue;
        if (value->count == 0 && (c->operation->required >> key & 1))
            return bench_fail(why, "%s needs a value for %s", c->operation->name, rules[key].name);
        if (value->count == 0 && key == KEY_PAD_END)
            *value = c->value[KEY_PAD];
        else if (value->count == 0)
            *value = (bench_value){1, {key == KEY_TYPE ? GPUNN_F32 : rules[key].least}};

        int64_t axes = rules[key].per_axis ? c->value[KEY_SIZE].count : 1;
        if (value->count != 1 && value->count != axes)
            return bench_fail(why, "%s has %d numbers, but size has %d", rules[key].name,
                              (int)value->count, (int)axes);
        while (value->count < axes)
            value->item[value->count++] = value->item[0];
    }
    return true;
}

static bool find_operation(const char *name, bench_case *c, bench_message *why)
{
    char known[BENCH_TEXT_SIZE] = "";
    for (c->operation = bench_operations; c->operation->name; c->operation++) {
        if (strcasecmp(name, c->operation->name) == 0)
            return true;
        append_word(known, sizeof known, c->operation->name);
    }
    return bench_fail(why, "'%s' is no operation; a case starts with one of: %s", name, known);
}

bool bench_case_parse(const char *line, bench_case *c, bench_message *why)
{
    *c = (bench_case){0};
    if (!tidy(line, c->text, why))
        return false;
    char words[BENCH_TEXT_SIZE];
    memcpy(words, c->text, sizeof words);
    char *rest = NULL;
    const char *word = strtok_r(words, " ", &rest);
    if (!word)
        return true;
    if (!find_operation(word, c, why))
        return false;
    while ((word = strtok_r(NULL, " ", &rest)))
        if (!parse_pair(word, c, why))
            return false;
    if (!complete(c, why))
        return false;
    double bytes = 0;
    return c->operation->build(c, NULL, &bytes, NULL, why) != GPUNN_ERROR_INVALID;
}

bool bench_case_override(bench_case *c, bench_key key, const char *value, bench_message *why)
{
    char line[BENCH_LINE_SIZE] = "";
    char *rest = NULL;
    for (char *word = strtok_r(c->text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        if (bench_key_find(word, strcspn(word, "=")) != key)
            append_word(line, sizeof line, word);
    size_t used = strlen(line);
    snprintf(line + used, sizeof line - used, " %s=%s", rules[key].name, value);
    return bench_case_parse(line, c, why);
}
