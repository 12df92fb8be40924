/* Benchmark cases: one line of text each, an operation followed by key=value pairs. */
#ifndef BENCH_CASE_H
#define BENCH_CASE_H

#include "verify/job.h"

enum {
    BENCH_LINE_SIZE = 4096,
    BENCH_TEXT_SIZE = 512,
    BENCH_MAX_AXES = 3
};

typedef enum bench_key {
    KEY_M,
    KEY_N,
    KEY_C,
    KEY_K,
    KEY_KIND,
    KEY_SIZE,
    KEY_FILTER,
    KEY_STRIDE,
    KEY_PAD,
    KEY_PAD_END,
    KEY_DILATION,
    KEY_GROUPS,
    KEY_CHANNELS,
    KEY_FRAME,
    KEY_HOP,
    KEY_LENGTH,
    KEY_FACTOR,
    KEY_ACTIVATION,
    KEY_RESIDUAL,
    KEY_PER,
    KEY_BATCH,
    KEY_TRANS,
    KEY_PASS,
    KEY_TYPE,
    KEY_LAYOUT,
    KEY_COUNT
} bench_key;

/* The values of `kind`. Those of `pass` and `type` are the verifier's and the library's. */
enum {
    KIND_C2C,
    KIND_R2C,
    KIND_C2R
};

/* A number for each axis, one number, or the index of a word. */
typedef struct bench_value {
    int64_t count, item[BENCH_MAX_AXES];
} bench_value;

typedef struct bench_message {
    char text[BENCH_TEXT_SIZE];
} bench_message;

typedef struct bench_case bench_case;

typedef struct bench_operation {
    const char *name;
    unsigned required, optional; /* bit sets of keys */

    /* Adds up the operands' bytes, and builds the job unless `context` is NULL. INVALID means that
     * the line is at fault. */
    gpunn_status (*build)(const bench_case *c, gpunn_context *context, double *bytes,
                          verify_job **job, bench_message *why);
} bench_operation;

struct bench_case {
    const bench_operation *operation;
    bench_value value[KEY_COUNT]; /* with the defaults filled in */
    char text[BENCH_TEXT_SIZE];   /* as it was typed, with single spaces */
};

/* Ends with a NULL name. */
extern const bench_operation bench_operations[];

/* Sets the message, with anything unprintable replaced, and returns false. */
bool bench_fail(bench_message *why, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* `operation` is NULL for a line that holds no case. */
bool bench_case_parse(const char *line, bench_case *c, bench_message *why);

/* Gives one key another value, in the text too. */
bool bench_case_override(bench_case *c, bench_key key, const char *value, bench_message *why);

bool bench_case_takes(const bench_case *c, bench_key key);

/* Whether two cases are one problem, however they were typed. */
bool bench_case_equal(const bench_case *a, const bench_case *b);

/* KEY_COUNT for a name that is no key. */
bench_key bench_key_find(const char *name, size_t length);

#endif
