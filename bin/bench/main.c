/* gpunn-bench: verifies and times the cases of benchmark suites. */
#include "bin/bench/report.h"
#include "bin/bench/warm.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    EXIT_CASE_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    CARRY_ON = -1
};

typedef struct command {
    const char *device;
    gpunn_options options;
    bool verify, warm, compare, tsv;
    const char *each[KEY_COUNT];
    int each_count;
    bench_suite suite, baseline;
} command;

static const char usage[] =
    "Usage: gpunn-bench [OPTION]... FILE...\n"
    "  or:  gpunn-bench [OPTION]... --case 'LINE'\n"
    "Verify and time libgpunn on each case of the FILEs (- is standard input).\n"
    "\n"
    "  --case LINE          run this case; may be repeated\n"
    "  --device DEVICE      auto (the default), cpu, cuda or cuda:N\n"
    "  --verify             check the results without timing\n"
    "  --warm               likewise, and store kernels and measured plans in the cache\n"
    "  --compare            time the vendor's library too, with all its algorithms\n"
    "  --baseline FILE      take the peer's time from FILE, or the faster with --compare\n"
    "  --method NAMES       force methods, or ban them with -NAME; commas join them\n"
    "  --plan HOW           estimate (the default) or measure\n"
    "  --precision LEVEL    accurate (the default), ieee or fast\n"
    "  --each KEY=A,B       run each case with every one of these values; may be repeated\n"
    "  --tsv                print tab-separated values\n"
    "  --help               print this text\n"
    "  --version            print the library's version\n"
    "\n"
    "A case is one line, such as:\n"
    "  gemm m=4096 n=4096 k=4096 trans=NT type=f32\n"
    "  conv n=8 c=64 k=64 size=56x56 filter=3x3 pad=1x1 pass=data-grad layout=nhwc\n"
    "  fft kind=r2c size=512x512 batch=64\n"
    "  batch-norm n=64 c=256 size=56x56 activation=relu layout=nhwc type=f16\n"
    "\n"
    "The exit status is 1 if a case is wrong or refused, and 2 for a bad option or line.\n";

static const struct option long_options[] = {
    {"case", required_argument, NULL, 'c'},
    {"device", required_argument, NULL, 'd'},
    {"verify", no_argument, NULL, 'v'},
    {"warm", no_argument, NULL, 'w'},
    {"compare", no_argument, NULL, 'C'},
    {"baseline", required_argument, NULL, 'b'},
    {"method", required_argument, NULL, 'm'},
    {"plan", required_argument, NULL, 'p'},
    {"precision", required_argument, NULL, 'P'},
    {"each", required_argument, NULL, 'e'},
    {"tsv", no_argument, NULL, 't'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {NULL, 0, NULL, 0},
};

/* The word's place among the choices, counted from 1, or 0 after a complaint. */
static int choose(const char *option, const char *word, const char *const *choices,
                  const char *listed)
{
    for (int index = 0; choices[index]; index++)
        if (strcasecmp(word, choices[index]) == 0)
            return index + 1;
    bench_message why;
    bench_fail(&why, "'%s' is not %s", word, listed);
    return bench_complain(option, 0, why.text);
}

static bool take_option(int option, const char *value, command *c)
{
    static const char *const plans[] = {"estimate", "measure", NULL};
    static const char *const precisions[] = {"accurate", "ieee", "fast", NULL};
    switch (option) {
    case 'c':
        return bench_suite_add("--case", 0, value, &c->suite);
    case 'b':
        return bench_baseline_read(value, &c->baseline);
    case 'p':
        c->options.planning = choose("--plan", value, plans, "estimate or measure");
        return c->options.planning != GPUNN_PLAN_DEFAULT;
    case 'P':
        c->options.precision = choose("--precision", value, precisions, "accurate, ieee or fast");
        return c->options.precision != GPUNN_PRECISION_DEFAULT;
    case 'e':
        if (c->each_count == KEY_COUNT)
            return bench_complain("--each", 0, "it is given more times than there are keys");
        c->each[c->each_count++] = value;
        return true;
    case 'd':
        c->device = value;
        return true;
    case 'm':
        c->options.methods = value;
        return true;
    default:
        c->verify |= option == 'v' || option == 'w';
        c->warm |= option == 'w';
        c->compare |= option == 'C';
        c->tsv |= option == 't';
        return option != '?';
    }
}

/* Returns an exit status, or CARRY_ON. Every bad line is reported before any case runs. */
static int read_command(int argc, char **argv, command *c)
{
    bool faultless = true;
    for (int option = 0; (option = getopt_long(argc, argv, "h", long_options, NULL)) != -1;) {
        if (option == 'h' || option == 'V') {
            if (option == 'h')
                fputs(usage, stdout);
            else
                printf("gpunn-bench %s\n", gpunn_version());
            return EXIT_SUCCESS;
        }
        faultless &= take_option(option, optarg, c);
    }
    for (int index = optind; index < argc; index++)
        faultless &= bench_suite_read(argv[index], &c->suite);
    if (faultless && c->suite.count == 0) {
        fputs(usage, stderr);
        return EXIT_BAD_INPUT;
    }
    for (int index = 0; index < c->each_count && faultless; index++)
        faultless = bench_suite_expand(c->each[index], &c->suite);
    return faultless ? CARRY_ON : EXIT_BAD_INPUT;
}

/* The vendor's library at its best: every algorithm timed afresh, with room for any of them. */
static gpunn_status open_peer(const gpunn_context *ours, gpunn_context **peer)
{
    const char *device = gpunn_context_device(ours);
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.precision = GPUNN_PRECISION_ACCURATE;
    options.planning = GPUNN_PLAN_MEASURE;
    options.ignore_tuning = 1;
    options.workspace_limit = SIZE_MAX > UINT32_MAX ? (size_t)(UINT64_C(16) << 30) : SIZE_MAX / 2;
    if (strcmp(device, "cpu") == 0)
        options.ignore_environment = 1;
    else
        options.methods = "cublaslt-any,cudnn-any,cufft,cusolver";
    return gpunn_context_create(device, &options, peer);
}

static int run_suite(const command *c, const bench_runner *runner)
{
    const bench_suite *suite = &c->suite;
    bench_report report = {.tsv = c->tsv, .times = runner->times, .total = suite->count};
    bench_report_header(&report, runner->context);
    bool all_passed = true;
    for (size_t index = 0; index < suite->count; index++) {
        const bench_entry *entry = &suite->entries[index];
        bench_result result;
        bench_report_progress(&report, entry);
        bench_run(runner, &entry->c, &result);
        bench_report_row(&report, entry, &result);
        all_passed &= result.outcome == BENCH_PASSED;
        if (index + 1 == suite->count || entry[1].file != entry->file)
            bench_report_summary(&report, entry->file);
    }
    return all_passed ? EXIT_SUCCESS : EXIT_CASE_FAILED;
}

static int run_command(const command *c)
{
    bench_runner runner = {
        .baseline = &c->baseline,
        .times = !c->verify,
        .precision = c->options.precision,
    };
    gpunn_options options = c->options;
    bench_warming warming;
    if (c->warm)
        bench_warm_begin(&warming, &options);
    gpunn_status status = gpunn_context_create(c->device, &options, &runner.context);
    if (status == GPUNN_OK && c->compare && runner.times)
        status = open_peer(runner.context, &runner.peer);
    int result = status == GPUNN_ERROR_INVALID ? EXIT_BAD_INPUT : EXIT_CASE_FAILED;
    if (status == GPUNN_OK)
        result = run_suite(c, &runner);
    else
        fprintf(stderr, "gpunn-bench: %s\n", gpunn_last_error());
    if (status == GPUNN_OK && c->warm && !bench_warm_end(&warming))
        result = EXIT_CASE_FAILED;
    gpunn_context_destroy(runner.peer);
    gpunn_context_destroy(runner.context);
    return result;
}

int main(int argc, char **argv)
{
    command c = {.options = GPUNN_OPTIONS_INIT};
    int status = read_command(argc, argv, &c);
    if (status == CARRY_ON)
        status = run_command(&c);
    free(c.suite.entries);
    free(c.baseline.entries);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        bench_complain("standard output", 0, "it could not be written");
        return EXIT_CASE_FAILED;
    }
    return status;
}
