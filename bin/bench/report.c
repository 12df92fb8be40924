/* Prints results. */
#include "bin/bench/report.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

typedef struct cell {
    char text[32];
} cell;

static const char *const outcome_names[BENCH_OUTCOMES] = {"passed", "wrong", "refused"};

static cell figure_cell(const bench_report *report, double value, const char *unit)
{
    cell made;
    if (isnan(value))
        snprintf(made.text, sizeof made.text, "%s", report->tsv ? "nan" : "-");
    else
        snprintf(made.text, sizeof made.text, "%.2f%s", value, unit);
    return made;
}

static int counter_width(const bench_report *report)
{
    return snprintf(NULL, 0, "%zu", report->total);
}

static void print_columns(const bench_report *report, const char *const *cells)
{
    printf("%-12s", cells[0]);
    if (report->times)
        printf(" %10s %10s %8s %10s", cells[1], cells[2], cells[3], cells[4]);
    printf(" %8s  %s\n", cells[5], cells[6]);
}

void bench_report_header(const bench_report *report, const gpunn_context *context)
{
    if (report->tsv) {
        puts("case\tmethod\tgpunn_us\tpeer_us\tfloor_us\terror");
        return;
    }
    printf("gpunn %s on %s (%s)\n%*s", gpunn_version(), gpunn_context_device(context),
           gpunn_context_device_name(context), 2 * counter_width(report) + 4, "");
    print_columns(report, (const char *const[]){"method", "gpunn us", "peer us", "speedup",
                                                "floor us", "error", "case"});
}

void bench_report_progress(const bench_report *report, const bench_entry *entry)
{
    fflush(stdout);
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "[%zu/%zu] %.60s\r", report->done + 1, report->total, entry->c.text);
}

static void add_ratio(bench_figure *figure, double ratio, const char *text)
{
    if (isnan(ratio))
        return;
    figure->log_sum += log(ratio);
    if (figure->count++ == 0 || ratio < figure->worst) {
        figure->worst = ratio;
        figure->worst_case = text;
    }
}

void bench_report_row(bench_report *report, const bench_entry *entry, const bench_result *result)
{
    const char *text = entry->c.text;
    report->done++;
    report->outcomes[result->outcome]++;
    add_ratio(&report->speedup, result->peer / result->time, text);
    add_ratio(&report->share_of_floor, result->floor / result->time, text);

    cell time = figure_cell(report, result->time, "");
    cell peer = figure_cell(report, result->peer, "");
    cell speedup = figure_cell(report, result->peer / result->time, "x");
    cell lowest = figure_cell(report, result->floor, "");
    cell number;
    snprintf(number.text, sizeof number.text, "%.1e", result->error);
    bool passed = result->outcome == BENCH_PASSED;
    const char *error = passed ? number.text : outcome_names[result->outcome];

    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
    if (report->tsv) {
        printf("%s\t%s\t%s\t%s\t%s\t%s\n", text, result->method, time.text, peer.text, lowest.text,
               error);
    } else {
        printf("[%*zu/%zu] ", counter_width(report), report->done, report->total);
        print_columns(report, (const char *const[]){result->method, time.text, peer.text,
                                                    speedup.text, lowest.text, error, text});
    }
    fflush(stdout);
    if (result->note.text[0]) {
        char note[2 * BENCH_TEXT_SIZE];
        snprintf(note, sizeof note, "%s%s%s", passed ? "" : error, passed ? "" : ": ",
                 result->note.text);
        bench_complain(entry->file, entry->line, note);
    }
}

void bench_report_summary(bench_report *report, const char *suite)
{
    FILE *stream = report->tsv ? stderr : stdout;
    const int *outcomes = report->outcomes;
    fprintf(stream, "%s: %d passed, %d wrong, %d refused\n", suite, outcomes[BENCH_PASSED],
            outcomes[BENCH_WRONG], outcomes[BENCH_REFUSED]);
    const bench_figure *figure = &report->speedup;
    if (figure->count > 0)
        fprintf(stream, "  speedup over the peer: mean %.2fx of %d, worst %.2fx (%s)\n",
                exp(figure->log_sum / figure->count), figure->count, figure->worst,
                figure->worst_case);
    figure = &report->share_of_floor;
    if (figure->count > 0)
        fprintf(stream, "  time over the floor: mean %.2fx of %d, worst %.2fx (%s)\n",
                exp(-figure->log_sum / figure->count), figure->count, 1 / figure->worst,
                figure->worst_case);
    *report = (bench_report){
        .tsv = report->tsv, .times = report->times, .total = report->total, .done = report->done};
}
