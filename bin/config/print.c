/* The errors come first, then what was found, the lesser findings and the verdict. */
#include "bin/config/print.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *colour(const char *code)
{
    const char *refused = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    bool wanted = isatty(STDOUT_FILENO) && !(refused && *refused) &&
                  !(terminal && strcmp(terminal, "dumb") == 0);
    return wanted ? code : "";
}

#define RED colour("\033[1;31m")
#define YELLOW colour("\033[1;33m")
#define GREEN colour("\033[1;32m")
#define BOLD colour("\033[1m")
#define PLAIN colour("\033[0m")

static void print_finding(const gpunn_finding *finding)
{
    const char *labels[][2] = {{RED, "error"}, {YELLOW, "warning"}, {BOLD, "note"}};
    printf("%s%s:%s %s\n", labels[finding->severity][0], labels[finding->severity][1], PLAIN,
           finding->message);
    if (*finding->fix)
        printf("  fix: %s%s%s\n", BOLD, finding->fix, PLAIN);
}

static int count(const gpunn_report *report, gpunn_severity severity)
{
    int total = 0;
    const gpunn_finding *finding = NULL;
    for (int i = 0; (finding = gpunn_report_finding(report, i)); i++)
        total += finding->severity == severity;
    return total;
}

static void print_findings(const gpunn_report *report, int first, int end)
{
    for (int i = first; i < end; i++)
        print_finding(gpunn_report_finding(report, i));
    if (first < end)
        putchar('\n');
}

static void print_verdict(const gpunn_report *report, const char *ending)
{
    int errors = count(report, GPUNN_SEVERITY_ERROR);
    int warnings = count(report, GPUNN_SEVERITY_WARNING);
    if (errors)
        printf("%sgpunn: %d error%s%s", RED, errors, errors == 1 ? "" : "s", PLAIN);
    else
        printf("%sgpunn: healthy%s", GREEN, PLAIN);
    if (warnings)
        printf(", %d warning%s", warnings, warnings == 1 ? "" : "s");
    printf(".%s\n", errors || warnings ? ending : "");
}

void print_report(const gpunn_report *report)
{
    int errors = count(report, GPUNN_SEVERITY_ERROR);
    print_findings(report, 0, errors);
    printf("%s\n", gpunn_report_host(report));
    const gpunn_component *item = NULL;
    for (int i = 0; (item = gpunn_report_component(report, i)); i++) {
        bool is_card = strcmp(item->name, "card") == 0;
        const char *aside = is_card ? item->path : item->detail;
        printf("  %-14s %-11s %s", item->name, item->version, is_card ? item->detail : item->path);
        if (*aside)
            printf(" (%s)", aside);
        if (item->verified)
            printf(" %sverified%s", GREEN, PLAIN);
        putchar('\n');
    }
    putchar('\n');
    print_findings(report, errors,
                   errors + count(report, GPUNN_SEVERITY_WARNING) +
                       count(report, GPUNN_SEVERITY_NOTE));
    print_verdict(report, errors > 1 ? " Fix the first one first." : "");
}

void print_brief(const gpunn_report *report)
{
    const gpunn_finding *finding = NULL;
    for (int i = 0; (finding = gpunn_report_finding(report, i)); i++) {
        if (finding->severity == GPUNN_SEVERITY_ERROR || strcmp(finding->code, "no-card") == 0 ||
            strcmp(finding->code, "32-bit") == 0) {
            print_finding(finding);
            break;
        }
    }
    print_verdict(report, " For the details, run: gpunn-config --check");
}
