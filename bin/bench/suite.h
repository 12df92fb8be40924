/* Reads files of cases and of baseline times. Each fault is printed with its file and line. */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

#include "bin/bench/case.h"

typedef struct bench_entry {
    bench_case c;
    const char *file;    /* or the option that gave the case */
    int line;            /* 0 outside a file */
    double microseconds; /* in a baseline */
} bench_entry;

typedef struct bench_suite {
    bench_entry *entries;
    size_t count, room;
} bench_suite;

/* Prints "gpunn-bench: FILE:LINE: TEXT" and returns false. */
bool bench_complain(const char *file, int line, const char *text);

/* These append to the suite, and return whether there was no fault. "-" is standard input. */
bool bench_suite_read(const char *path, bench_suite *suite);
bool bench_suite_add(const char *file, int line, const char *text, bench_suite *suite);
bool bench_baseline_read(const char *path, bench_suite *baseline);

/* Given "key=a,b", replaces each case that takes the key by one for each value. */
bool bench_suite_expand(const char *each, bench_suite *suite);

/* The least time that the baseline has for a case, or NaN. */
double bench_baseline_find(const bench_suite *baseline, const bench_case *c);

#endif
