/* Small problems with known answers, one for each library and each operation. */
#include "check/probe.h"

#include "core/context.h"
#include "device/compile.h"

#include <gpunn.h>

#include <math.h>
#include <stdlib.h>

enum {
    SIDE = 16,
    COUNT = SIDE * SIDE, /* the values in each operand */
    SLOT = COUNT * sizeof(double)
};

/* Three operands, of which the first two are filled in and the third is the result. */
typedef struct trial {
    gpunn_context *context;
    gpunn_type type; /* F32 or F64 */
    double a[COUNT], b[COUNT], wanted[COUNT];
    int results;
    char *memory;
} trial;

static gpunn_status multiply(trial *t)
{
    t->results = COUNT;
    for (int i = 0; i < COUNT; i++)
        for (int k = 0; k < SIDE; k++)
            t->wanted[i] += t->a[i / SIDE * SIDE + k] * t->b[k * SIDE + i % SIDE];
    gpunn_tensor a = gpunn_tensor_matrix(t->memory, t->type, SIDE, SIDE);
    gpunn_tensor b = gpunn_tensor_matrix(t->memory + SLOT, t->type, SIDE, SIDE);
    gpunn_tensor c = gpunn_tensor_matrix(t->memory + 2 * SLOT, t->type, SIDE, SIDE);
    return gpunn_gemm(t->context, NULL, &a, &b, &c);
}

/* Four channels of 8 x 8 to four of 6 x 6. */
static gpunn_status convolve(trial *t)
{
    t->results = 4 * 6 * 6;
    for (int i = 0; i < t->results; i++)
        for (int tap = 0; tap < 4 * 9; tap++)
            t->wanted[i] += t->b[i / 36 * 36 + tap] *
                            t->a[tap / 9 * 64 + (i % 36 / 6 + tap % 9 / 3) * 8 + i % 6 + tap % 3];
    gpunn_tensor input = gpunn_tensor_dense(t->memory, t->type, 4, (int64_t[]){1, 4, 8, 8});
    gpunn_tensor filter = gpunn_tensor_dense(t->memory + SLOT, t->type, 4, (int64_t[]){4, 4, 3, 3});
    gpunn_tensor output =
        gpunn_tensor_dense(t->memory + 2 * SLOT, t->type, 4, (int64_t[]){1, 4, 6, 6});
    return gpunn_conv(t->context, NULL, &input, &filter, &output);
}

static gpunn_status transform(trial *t)
{
    const int n = COUNT / 2;
    t->results = COUNT;
    for (int k = 0; k < n; k++) {
        for (int j = 0; j < n; j++) {
            double angle = -2 * M_PI * (j * k % n) / n;
            t->wanted[2 * k] += t->a[2 * j] * cos(angle) - t->a[2 * j + 1] * sin(angle);
            t->wanted[2 * k + 1] += t->a[2 * j] * sin(angle) + t->a[2 * j + 1] * cos(angle);
        }
    }
    gpunn_type type = t->type == GPUNN_F64 ? GPUNN_COMPLEX_F64 : GPUNN_COMPLEX_F32;
    gpunn_tensor input = gpunn_tensor_vector(t->memory, type, n);
    gpunn_tensor output = gpunn_tensor_vector(t->memory + 2 * SLOT, type, n);
    return gpunn_fft(t->context, NULL, &input, &output);
}

/* [4 2; 2 10] = L L' for L = [2 0; 1 3]. */
static gpunn_status factor(trial *t)
{
    static const double given[] = {4, 2, 2, 10};
    static const double lower[] = {2, 0, 1, 3};
    for (t->results = 0; t->results < 4; t->results++)
        t->wanted[t->results] = lower[t->results];
    gpunn_tensor a = gpunn_tensor_matrix(t->memory, t->type, 2, 2);
    gpunn_tensor l = gpunn_tensor_matrix(t->memory + 2 * SLOT, t->type, 2, 2);
    GN_TRY(gpunn_memory_transfer(t->context, given, sizeof given, a.data));
    return gpunn_cholesky(t->context, &a, &l, NULL);
}

static const struct {
    gpunn_status (*run)(trial *t);
    const char *methods;
    gpunn_type type;
} trials[GN_STEP_COUNT] = {
    [GN_LIBRARY_NVRTC] = {multiply, "portable", GPUNN_F32},
    [GN_LIBRARY_CUBLAS] = {multiply, "cublaslt", GPUNN_F32},
    [GN_LIBRARY_CUFFT] = {transform, "cufft", GPUNN_F32},
    [GN_LIBRARY_CUSOLVER] = {factor, "cusolver", GPUNN_F64},
    [GN_LIBRARY_CUDNN] = {convolve, "cudnn", GPUNN_F32},
    [GN_LIBRARY_BLAS] = {multiply, "blas", GPUNN_F64},
    [GN_LIBRARY_LAPACK] = {factor, "lapack", GPUNN_F64},
    [GN_LIBRARY_FFTW] = {transform, "fftw", GPUNN_F64},
    [GN_LIBRARY_FFTWF] = {transform, "fftw", GPUNN_F32},
    [GN_STEP_GEMM] = {multiply, "", GPUNN_F32},
    [GN_STEP_CONV] = {convolve, "", GPUNN_F32},
    [GN_STEP_FFT] = {transform, "", GPUNN_F32},
};

typedef union slot {
    double wide[COUNT];
    float narrow[COUNT];
} slot;

static gpunn_status try_out(trial *t, int step)
{
    slot host[3];
    for (int i = 0; i < COUNT; i++) {
        double values[] = {t->a[i] = i * 7 % 11 - 5, t->b[i] = i * 5 % 7 - 3, NAN};
        for (int operand = 0; operand < 3; operand++)
            if (t->type == GPUNN_F64)
                host[operand].wide[i] = values[operand];
            else
                host[operand].narrow[i] = (float)values[operand];
    }
    GN_TRY(gpunn_memory_allocate(t->context, sizeof host, (void **)&t->memory));
    GN_TRY(gpunn_memory_transfer(t->context, host, sizeof host, t->memory));
    GN_TRY(trials[step].run(t));
    GN_TRY(gpunn_memory_transfer(t->context, t->memory + 2 * SLOT, SLOT, &host[2]));
    for (int i = 0; i < t->results; i++) {
        double got = t->type == GPUNN_F64 ? host[2].wide[i] : host[2].narrow[i];
        if (!(fabs(got - t->wanted[i]) <= 1e-3))
            return gn_fail(GPUNN_ERROR_NUMERICAL, "value %d of the result is %g instead of %g", i,
                           got, t->wanted[i]);
    }
    return GPUNN_OK;
}

gpunn_status gn_verify_step(int step, const char *device)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.methods = trials[step].methods;
    options.precision = GPUNN_PRECISION_ACCURATE;
    options.planning = GPUNN_PLAN_ESTIMATE;
    options.log_level = GPUNN_LOG_OFF;
    options.ignore_environment = options.ignore_tuning = 1;
    trial t = {.type = trials[step].type};
    GN_TRY(gpunn_context_create(device, &options, &t.context));
    t.context->settings.cache_dir[0] = '\0';
    /* The probe is about to exit, and freeing would only wait for the other steps. */
    return try_out(&t, step);
}

gpunn_status gn_verify_compiler(void)
{
    gn_target target;
    gn_image image = {0};
    GN_TRY(gn_target_choose(80, false, &target));
    GN_TRY(gn_compile("check/empty.cu", "", &target, false, &image));
    free(image.data);
    return GPUNN_OK;
}
