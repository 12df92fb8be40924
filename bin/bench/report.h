/* Prints results: a table for people, or tab-separated values with the rest on standard error. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "bin/bench/run.h"

/* The geometric mean and the lowest of some ratios. */
typedef struct bench_figure {
    int count;
    double log_sum, worst;
    const char *worst_case;
} bench_figure;

/* Set the first three fields and leave the rest 0. */
typedef struct bench_report {
    bool tsv, times;
    size_t total, done;
    int outcomes[BENCH_OUTCOMES]; /* this and the rest are of the present suite */
    bench_figure speedup, share_of_floor;
} bench_report;

void bench_report_header(const bench_report *report, const gpunn_context *context);

/* Shows on a terminal which case is running, until its row replaces that. */
void bench_report_progress(const bench_report *report, const bench_entry *entry);
void bench_report_row(bench_report *report, const bench_entry *entry, const bench_result *result);

/* Sums up the rows since the last summary. */
void bench_report_summary(bench_report *report, const char *suite);

#endif
