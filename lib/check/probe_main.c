/* What the probe does: asks the driver, then loads and tries each library, and reports each step.
 */
#include "check/probe.h"

#include "core/settings.h"
#include "discover/libraries.h"
#include "vendor/driver.h"

#include <gpunn/check.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    FIRST_FILE_ARGUMENT = 5
};

typedef struct task {
    int step;
    int ordinal; /* of the card to use, or -1 */
    pthread_t thread;
    bool started;
} task;

/* Writes one line, in one piece. In `format`, | stands for the tab between fields. */
GN_PRINTF(1, 2) static void answer(const char *format, ...)
{
    char pattern[64];
    char line[4000]; /* under PIPE_BUF */
    snprintf(pattern, sizeof pattern, "%s", format);
    for (char *bar = pattern; (bar = strchr(bar, '|'));)
        *bar = '\001';
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, pattern, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    for (size_t i = 0; i < length; i++)
        line[i] = line[i] == '\001' ? '\t' : line[i] == '\t' || line[i] == '\n' ? ' ' : line[i];
    line[length] = '\n';
    if (write(GN_PROBE_DESCRIPTOR, line, length + 1) < 0)
        _exit(EXIT_FAILURE);
}

static void end_step(int step, gpunn_status status, bool verified)
{
    bool is_library = step < GN_LIBRARY_COUNT;
    answer("end|%d|%d|%d|%s|%s|%s", step, status, verified && status == GPUNN_OK,
           is_library ? gn_library_version((gn_library)step) : "",
           is_library ? gn_library_path_of((gn_library)step) : "",
           status == GPUNN_OK ? "" : gpunn_last_error());
}

static int wanted_ordinal(void)
{
    gn_settings settings;
    const char *colon = gn_settings_resolve(NULL, NULL, &settings) == GPUNN_OK
                            ? strchr(settings.device, ':')
                            : NULL;
    return colon ? (int)strtol(colon + 1, NULL, 10) : 0;
}

static int describe_card(const gn_driver_table *driver, int ordinal)
{
    CUdevice device = ordinal;
    char name[128] = "NVIDIA GPU";
    int major = 0;
    int minor = 0;
    if (driver->cuDeviceGet)
        driver->cuDeviceGet(&device, ordinal);
    if (driver->cuDeviceGetName)
        driver->cuDeviceGetName(name, sizeof name - 1, device);
    if (driver->cuDeviceGetAttribute) {
        driver->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
        driver->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    }
    answer("card|%d|%s", 10 * major + minor, name);
    return 10 * major + minor;
}

/* A driver too old for the library can still say which cards it has, so this needs no more of it
 * than cuInit. Returns the ordinal of the card to use, or -1. */
static int ask_driver(void)
{
    answer("begin|%d", GN_LIBRARY_DRIVER);
    gpunn_status status = gn_library_load(GN_LIBRARY_DRIVER);
    const gn_driver_table *driver = &gn_driver;
    int ordinal = -1;
    if (driver->cuInit) {
        char message[GN_MESSAGE_SIZE];
        snprintf(message, sizeof message, "%s", gpunn_last_error());
        int cuda = 0;
        int count = 0;
        if (driver->cuDriverGetVersion)
            driver->cuDriverGetVersion(&cuda);
        CUresult result = driver->cuInit(0);
        if (result == CUDA_SUCCESS && driver->cuDeviceGetCount)
            result = driver->cuDeviceGetCount(&count);
        int wanted = wanted_ordinal();
        answer("init|%d|%d|%d", result, cuda, wanted);
        for (int i = 0; result == CUDA_SUCCESS && i < GN_MIN(count, 256); i++) {
            int capability = describe_card(driver, i);
            if (i == wanted)
                gn_library_suit_card(capability);
            if (i == wanted && status == GPUNN_OK && capability >= GN_OLDEST_CAPABILITY)
                ordinal = i;
        }
        gn_message_set("%s", message);
    }
    end_step(GN_LIBRARY_DRIVER, status, false);
    return ordinal;
}

static void make_context(int ordinal)
{
    CUdevice device = 0;
    CUcontext context = NULL;
    CUresult result = gn_driver.cuDeviceGet(&device, ordinal);
    if (result == CUDA_SUCCESS)
        result = gn_driver.cuDevicePrimaryCtxRetain(&context, device);
    answer("context|%d", result);
    end_step(GN_STEP_CONTEXT, gn_driver_check(result, "cuDevicePrimaryCtxRetain"), true);
}

static void *run_step(void *user)
{
    const task *work = user;
    int step = work->step;
    answer("begin|%d", step);
    if (step == GN_STEP_CONTEXT) {
        make_context(work->ordinal);
        return NULL;
    }
    bool on_cpu = step >= GN_LIBRARY_BLAS && step < GN_LIBRARY_COUNT;
    bool computes = on_cpu || work->ordinal >= 0;
    char device[32] = "cpu";
    if (!on_cpu)
        snprintf(device, sizeof device, "cuda:%d", work->ordinal);
    gpunn_status status = step < GN_LIBRARY_COUNT ? gn_library_load((gn_library)step) : GPUNN_OK;
    if (status == GPUNN_OK && computes)
        status = gn_verify_step(step, device);
    else if (status == GPUNN_OK && step == GN_LIBRARY_NVRTC)
        status = gn_verify_compiler();
    end_step(step, status, computes);
    return NULL;
}

int gpunn_probe_main(int argc, char **argv)
{
    if (argc < FIRST_FILE_ARGUMENT || fcntl(GN_PROBE_DESCRIPTOR, F_SETFD, FD_CLOEXEC) != 0)
        return 2;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    unsigned long done = strtoul(argv[3], NULL, 10);
    unsigned long blamed = strtoul(argv[4], NULL, 10);
    for (gn_library library = GN_LIBRARY_DRIVER; library < GN_LIBRARY_COUNT; library++)
        if (blamed >> library & 1)
            gpunn_library_disable(gn_library_name(library));
    answer("start");
    for (int i = FIRST_FILE_ARGUMENT; i < argc; i++)
        dlopen(argv[i], RTLD_LAZY | RTLD_LOCAL);

    int ordinal = blamed >> GN_LIBRARY_DRIVER & 1 ? -1 : ask_driver();
    if (blamed >> GN_STEP_CONTEXT & 1)
        ordinal = -1;
    bool together = ordinal >= 0 && strcmp(argv[2], "together") == 0;

    /* The slowest first. */
    task tasks[] = {
        {.step = GN_STEP_CONTEXT},  {.step = GN_LIBRARY_NVRTC},  {.step = GN_LIBRARY_CUBLAS},
        {.step = GN_LIBRARY_CUDNN}, {.step = GN_LIBRARY_CUFFT},  {.step = GN_LIBRARY_CUSOLVER},
        {.step = GN_STEP_GEMM},     {.step = GN_STEP_CONV},      {.step = GN_STEP_FFT},
        {.step = GN_LIBRARY_BLAS},  {.step = GN_LIBRARY_LAPACK}, {.step = GN_LIBRARY_FFTW},
        {.step = GN_LIBRARY_FFTWF}};
    for (task *work = tasks; work < tasks + GN_COUNT(tasks); work++) {
        work->ordinal = ordinal;
        if ((done | blamed) >> work->step & 1 || (work->step >= GN_STEP_CONTEXT && ordinal < 0))
            continue;
        work->started = together && pthread_create(&work->thread, NULL, run_step, work) == 0;
        if (!work->started)
            run_step(work);
    }
    for (task *work = tasks; work < tasks + GN_COUNT(tasks); work++)
        if (work->started)
            pthread_join(work->thread, NULL);
    return 0;
}
