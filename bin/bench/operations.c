/* Turns a case into a job of the verifier. */
#include "bin/bench/build.h"
#include "verify/conv.h"
#include "verify/gemm.h"

int64_t bench_number(const bench_case *c, bench_key key)
{
    return c->value[key].item[0];
}

gpunn_status bench_explain(gpunn_status status, bench_message *why)
{
    if (status != GPUNN_OK)
        bench_fail(why, "%s", *gpunn_last_error() ? gpunn_last_error() : gpunn_status_name(status));
    return status;
}

gpunn_status bench_add_bytes(const gpunn_tensor *const *tensors, double *bytes, bench_message *why)
{
    for (*bytes = 0; *tensors; tensors++) {
        size_t size = gpunn_tensor_bytes(*tensors);
        if (size == SIZE_MAX) {
            bench_fail(why, "an operand's size in bytes does not fit in %zu bits", 8 * sizeof size);
            return GPUNN_ERROR_INVALID;
        }
        *bytes += (double)size;
    }
    return GPUNN_OK;
}

gpunn_status bench_check_type(const bench_case *c, gpunn_type first, const char *choices,
                              bench_message *why)
{
    gpunn_type type = (gpunn_type)bench_number(c, KEY_TYPE);
    if (type >= first && type <= GPUNN_F64)
        return GPUNN_OK;
    bench_fail(why, "type is '%s', but %s takes: %s", gpunn_type_name(type), c->operation->name,
               choices);
    return GPUNN_ERROR_INVALID;
}

static gpunn_status build_gemm(const bench_case *c, gpunn_context *context, double *bytes,
                               verify_job **job, bench_message *why)
{
    verify_gemm_spec spec =
        verify_gemm_dense((gpunn_type)bench_number(c, KEY_TYPE), bench_number(c, KEY_BATCH),
                          bench_number(c, KEY_M), bench_number(c, KEY_N), bench_number(c, KEY_K),
                          bench_number(c, KEY_TRANS) / 2, bench_number(c, KEY_TRANS) % 2);
    gpunn_status status =
        bench_add_bytes((const gpunn_tensor *[]){&spec.a, &spec.b, &spec.c, NULL}, bytes, why);
    return status == GPUNN_OK && context
               ? bench_explain(verify_gemm_create(context, &spec, job), why)
               : status;
}

static gpunn_status build_conv(const bench_case *c, gpunn_context *context, double *bytes,
                               verify_job **job, bench_message *why)
{
    gpunn_conv_params params = GPUNN_CONV_INIT;
    params.groups = bench_number(c, KEY_GROUPS);
    if (bench_check_type(c, GPUNN_F16, "f16 bf16 f32 f64", why) != GPUNN_OK)
        return GPUNN_ERROR_INVALID;
    if (bench_number(c, KEY_C) % params.groups != 0) {
        bench_fail(why, "c is %lld, which is not a multiple of groups, %lld",
                   (long long)bench_number(c, KEY_C), (long long)params.groups);
        return GPUNN_ERROR_INVALID;
    }
    int64_t input[2 + BENCH_MAX_AXES] = {bench_number(c, KEY_N), bench_number(c, KEY_C)};
    int64_t filter[2 + BENCH_MAX_AXES] = {bench_number(c, KEY_K),
                                          bench_number(c, KEY_C) / params.groups};
    int axes = (int)c->value[KEY_SIZE].count;
    for (int axis = 0; axis < axes; axis++) {
        input[2 + axis] = c->value[KEY_SIZE].item[axis];
        filter[2 + axis] = c->value[KEY_FILTER].item[axis];
        params.stride[axis] = c->value[KEY_STRIDE].item[axis];
        params.dilation[axis] = c->value[KEY_DILATION].item[axis];
        params.pad[axis] = c->value[KEY_PAD].item[axis];
        params.pad_end[axis] = c->value[KEY_PAD_END].item[axis];
    }

    verify_conv_spec spec;
    verify_conv_pass pass = (verify_conv_pass)bench_number(c, KEY_PASS);
    gpunn_status status = bench_explain(
        verify_conv_dense(pass, (gpunn_type)bench_number(c, KEY_TYPE), bench_number(c, KEY_LAYOUT),
                          2 + axes, input, filter, &params, &spec),
        why);
    const gpunn_tensor *factors[] = {&spec.input, &spec.filter, &spec.output, NULL};
    const gpunn_tensor *sums[] = {&spec.output, &spec.bias, NULL};
    if (status == GPUNN_OK)
        status = bench_add_bytes(pass == VERIFY_CONV_BIAS_GRAD ? sums : factors, bytes, why);
    return status == GPUNN_OK && context
               ? bench_explain(verify_conv_create(context, &spec, job), why)
               : status;
}

#define HAS(key) (1U << KEY_##key)
#define COMMON (HAS(BATCH) | HAS(TYPE))
#define LAYER(name, required, optional)                                                            \
    {name, HAS(N) | HAS(C) | (required), HAS(SIZE) | HAS(TYPE) | HAS(LAYOUT) | (optional),         \
     bench_build_layer}
#define FUSED (HAS(PASS) | HAS(ACTIVATION) | HAS(RESIDUAL))
#define POOLED (HAS(PASS) | HAS(STRIDE) | HAS(PAD) | HAS(PAD_END))

const bench_operation bench_operations[] = {
    {"gemm", HAS(M) | HAS(N) | HAS(K), COMMON | HAS(TRANS), build_gemm},
    {"conv", HAS(N) | HAS(C) | HAS(K) | HAS(SIZE) | HAS(FILTER),
     HAS(STRIDE) | HAS(PAD) | HAS(PAD_END) | HAS(DILATION) | HAS(GROUPS) | HAS(PASS) | HAS(TYPE) |
         HAS(LAYOUT),
     build_conv},
    {"fft", HAS(SIZE), COMMON | HAS(KIND), bench_build_fft},
    {"fftconv", HAS(SIZE) | HAS(FILTER), COMMON | HAS(CHANNELS), bench_build_fftconv},
    {"stft", HAS(SIZE) | HAS(FRAME) | HAS(HOP), COMMON, bench_build_stft},
    {"cholesky", HAS(N), COMMON, bench_build_solve},
    {"lu", HAS(N), COMMON, bench_build_solve},
    {"inverse", HAS(N), COMMON, bench_build_solve},
    {"solve", HAS(N), COMMON, bench_build_solve},
    {"least_squares", HAS(N), COMMON, bench_build_solve},
    {"qr", HAS(N), COMMON, bench_build_solve},
    {"eigh", HAS(N), COMMON, bench_build_solve},
    {"svd", HAS(N), COMMON, bench_build_solve},
    LAYER("scale", 0, 0),
    LAYER("add", 0, HAS(PER)),
    LAYER("multiply", 0, HAS(PER)),
    LAYER("sum", HAS(PER), 0),
    LAYER("activate", HAS(ACTIVATION), HAS(PASS)),
    LAYER("dropout", 0, 0),
    LAYER("softmax", 0, HAS(PASS)),
    LAYER("log-softmax", 0, HAS(PASS)),
    LAYER("cross-entropy", 0, 0),
    LAYER("batch-norm", 0, FUSED),
    LAYER("batch-norm-inference", 0, FUSED),
    LAYER("layer-norm", 0, FUSED),
    LAYER("group-norm", HAS(GROUPS), FUSED),
    LAYER("lrn", HAS(LENGTH), HAS(PASS)),
    LAYER("max-pool", HAS(FILTER), POOLED),
    LAYER("average-pool", HAS(FILTER), POOLED),
    LAYER("upsample-nearest", HAS(FACTOR), HAS(PASS)),
    LAYER("upsample-linear", HAS(FACTOR), HAS(PASS)),
    {NULL, 0, 0, NULL},
};
