/* gpunn-config: reads the command line, and calls the library for each request. */
#include "bin/config/print.h"

#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char help[] =
    "Usage: gpunn-config OPTION...\n"
    "Checks CUDA and cuDNN, and prints flags for building with them or with gpunn.\n"
    "\n"
    "Checking:\n"
    "  --check              report what is installed, and the cause and fix of any fault\n"
    "  --for FILE           diagnose a program or a library instead, without running it\n"
    "  --require LIST       make absence an error: cuda, gpu, driver, nvrtc, cublas, cufft,\n"
    "                       cusolver, cudnn, blas, lapack, fftw, joined by commas\n"
    "  --files-only         load and run nothing\n"
    "  --timeout SECONDS    how long one library may take to answer (10)\n"
    "  --json               print the report as JSON\n"
    "  --verbose            also list every place tried and why it lost\n"
    "  --brief              print only the verdict and the first error\n"
    "\n"
    "Where to look:\n"
    "  --sysroot DIR        in another root, such as a container image; runs nothing from it\n"
    "  --pid N              with the environment and the libraries of a running process\n"
    "\n"
    "Building:\n"
    "  --cflags [LIBRARY]   compiler flags for gpunn, or for cuda, nvrtc, cublas, cufft,\n"
    "                       cusolver, cudnn, or cudnn7 (cuDNN with the calls that 8 removed)\n"
    "  --libs [LIBRARY]     linker flags, likewise\n"
    "  --env                shell exports for the chosen CUDA and cuDNN\n"
    "  --link-root DIR [cudnn7]\n"
    "                       make DIR/bin, DIR/include and DIR/lib64 of links to them\n"
    "  --prefix             where gpunn is installed\n"
    "  --version            gpunn's version\n"
    "  --help               this text\n"
    "\n"
    "Exit status: 0 healthy, 1 an error was found, 2 wrong usage.\n";

enum {
    HEALTHY,
    FAULT,
    USAGE
};

enum {
    CHECK = 1,
    FOR,
    REQUIRE,
    FILES_ONLY,
    TIMEOUT,
    JSON,
    VERBOSE,
    BRIEF, /* the last that implies --check */
    CFLAGS,
    LIBS,
    ENV,
    LINK_ROOT,
    PREFIX,
    RELEASE,
    SYSROOT,
    PID,
    HELP
};

static const struct option options[] = {
    {"check", no_argument, NULL, CHECK},
    {"for", required_argument, NULL, FOR},
    {"require", required_argument, NULL, REQUIRE},
    {"files-only", no_argument, NULL, FILES_ONLY},
    {"timeout", required_argument, NULL, TIMEOUT},
    {"json", no_argument, NULL, JSON},
    {"verbose", no_argument, NULL, VERBOSE},
    {"brief", no_argument, NULL, BRIEF},
    {"cflags", optional_argument, NULL, CFLAGS},
    {"libs", optional_argument, NULL, LIBS},
    {"env", no_argument, NULL, ENV},
    {"link-root", required_argument, NULL, LINK_ROOT},
    {"prefix", no_argument, NULL, PREFIX},
    {"version", no_argument, NULL, RELEASE},
    {"sysroot", required_argument, NULL, SYSROOT},
    {"pid", required_argument, NULL, PID},
    {"help", no_argument, NULL, HELP},
    {0},
};

enum {
    MAX_NAMES = 32
};

typedef struct request {
    bool given[HELP + 1];
    gpunn_check_options options;
    char required[1024];
    const char *folder;
    const char *names[MAX_NAMES]; /* of libraries */
    int name_count;
} request;

__attribute__((format(printf, 1, 2))) static int misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("gpunn-config: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\nTry 'gpunn-config --help'.\n", stderr);
    va_end(arguments);
    return USAGE;
}

/* The library's message starts with the name of its call, which means nothing here. */
static int complain(int exit_status)
{
    const char *message = gpunn_last_error();
    const char *colon = strstr(message, ": ");
    fprintf(stderr, "gpunn-config: %s\n", colon ? colon + 2 : message);
    return exit_status;
}

static int read_number(const char *option, const char *text, int *number)
{
    char *end = NULL;
    long value = strtol(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r\n")] || value < 1 || value > INT_MAX)
        return misuse("--%s needs a positive whole number, not '%s'", option, text);
    *number = (int)value;
    return HEALTHY;
}

static int add_names(request *wish, char *list)
{
    for (char *name = NULL; (name = strsep(&list, ", "));) {
        if (wish->name_count == MAX_NAMES)
            return misuse("at most %d libraries can be named", MAX_NAMES);
        if (*name)
            wish->names[wish->name_count++] = name;
    }
    return HEALTHY;
}

static int read_option(request *wish, int option)
{
    size_t used = strlen(wish->required);
    switch (option) {
    case FOR:
        wish->options.for_file = optarg;
        return HEALTHY;
    case SYSROOT:
        wish->options.sysroot = optarg;
        return HEALTHY;
    case LINK_ROOT:
        wish->folder = optarg;
        return HEALTHY;
    case REQUIRE:
        wish->options.require = wish->required;
        if (strlen(optarg) + 2 > sizeof wish->required - used)
            return misuse("the list of --require is too long");
        snprintf(wish->required + used, sizeof wish->required - used, "%s,", optarg);
        return HEALTHY;
    case TIMEOUT:
        return read_number("timeout", optarg, &wish->options.timeout);
    case PID:
        return read_number("pid", optarg, &wish->options.pid);
    default:
        return optarg ? add_names(wish, optarg) : HEALTHY;
    }
}

static int read_request(int argc, char **argv, request *wish)
{
    int status = HEALTHY;
    for (int option;
         status == HEALTHY && (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == '?')
            return misuse("wrong usage");
        option = option == 'h' ? HELP : option;
        wish->given[option] = true;
        status = read_option(wish, option);
    }
    for (int i = optind; i < argc && status == HEALTHY; i++)
        status = add_names(wish, argv[i]);
    wish->options.files_only = wish->given[FILES_ONLY];
    return status;
}

static int check(const request *wish)
{
    gpunn_report *report = NULL;
    gpunn_status status = gpunn_check(&wish->options, &report);
    if (status != GPUNN_OK)
        return complain(status == GPUNN_ERROR_INVALID ? USAGE : FAULT);
    const char *line = NULL;
    for (int i = 0; wish->given[VERBOSE] && (line = gpunn_report_trace(report, i)); i++)
        fprintf(wish->given[JSON] ? stderr : stdout, "%s\n%s", line,
                gpunn_report_trace(report, i + 1) ? "" : "\n");
    if (wish->given[JSON])
        puts(gpunn_report_json(report));
    else if (wish->given[BRIEF])
        print_brief(report);
    else
        print_report(report);
    int verdict = gpunn_report_ok(report) ? HEALTHY : FAULT;
    gpunn_report_destroy(report);
    return verdict;
}

/* Prints nothing unless all the flags are known, since a build would go on with half of them. */
static int print_flags(const request *wish)
{
    char *texts[2 * MAX_NAMES] = {0};
    int count = 0;
    gpunn_status status = GPUNN_OK;
    for (int option = CFLAGS; option <= LIBS; option++) {
        for (int i = 0;
             wish->given[option] && status == GPUNN_OK && (i == 0 || i < wish->name_count); i++) {
            const char *name =
                wish->names[i] && strcmp(wish->names[i], "gpunn") != 0 ? wish->names[i] : NULL;
            status = (option == CFLAGS ? gpunn_toolkit_cflags
                                       : gpunn_toolkit_libs)(&wish->options, name, &texts[count++]);
        }
    }
    const char *gap = "";
    for (int i = 0; i < count; i++) {
        if (status == GPUNN_OK && *texts[i]) {
            printf("%s%s", gap, texts[i]);
            gap = " ";
        }
        free(texts[i]);
    }
    if (status != GPUNN_OK)
        return complain(status == GPUNN_ERROR_INVALID ? USAGE : FAULT);
    putchar('\n');
    return HEALTHY;
}

static int print_text(gpunn_status status, char **text, const char *ending)
{
    if (status != GPUNN_OK)
        return complain(status == GPUNN_ERROR_INVALID ? USAGE : FAULT);
    printf("%s%s", *text, ending);
    free(*text);
    return HEALTHY;
}

static int serve(const request *wish)
{
    const bool *given = wish->given;
    bool checks = false;
    bool builds = false;
    for (int option = CHECK; option <= RELEASE; option++)
        *(option <= BRIEF ? &checks : &builds) |= given[option];
    bool flags = given[CFLAGS] || given[LIBS];
    bool cudnn7 = wish->name_count == 1 && strcasecmp(wish->names[0], "cudnn7") == 0;
    if (wish->name_count && !flags && !(given[LINK_ROOT] && cudnn7))
        return misuse("unexpected argument '%s'", wish->names[0]);
    if (checks && builds)
        return misuse("the options for checking and those for building do not go together");
    if (given[JSON] && given[BRIEF])
        return misuse("--json and --brief do not go together");
    if (!builds)
        return checks || given[SYSROOT] || given[PID] ? check(wish) : misuse("an option is needed");

    int status = HEALTHY;
    char *text = NULL;
    if (given[RELEASE])
        puts(gpunn_version());
    if (given[PREFIX])
        status = print_text(gpunn_prefix(&text), &text, "\n");
    if (status == HEALTHY && flags)
        status = print_flags(wish);
    if (status == HEALTHY && given[ENV])
        status = print_text(gpunn_toolkit_exports(&wish->options, &text), &text, "");
    if (status == HEALTHY && given[LINK_ROOT] &&
        gpunn_toolkit_link(&wish->options, wish->folder, cudnn7) != GPUNN_OK)
        status = complain(FAULT);
    return status;
}

int main(int argc, char **argv)
{
    request wish = {.options = GPUNN_CHECK_INIT};
    int status = read_request(argc, argv, &wish);
    if (status == HEALTHY && wish.given[HELP])
        fputs(help, stdout);
    else if (status == HEALTHY)
        status = serve(&wish);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("gpunn-config: cannot write the output");
        return FAULT;
    }
    return status;
}
