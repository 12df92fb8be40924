/* Turns the cases of the layers into jobs. */
#include "bin/bench/build.h"
#include "verify/conv.h"
#include "verify/layer.h"

#include <string.h>

/* The values of `per`. */
enum {
    PER_ELEMENT,
    PER_CHANNEL,
    PER_SAMPLE,
    PER_TENSOR
};

/* `variety` is a kind of pooling or of upsampling, or says log-softmax or inference. */
static const struct {
    const char *name;
    verify_layer layer;
    int variety;
} layers[] = {
    {"scale", VERIFY_SCALE, 0},
    {"add", VERIFY_ADD, 0},
    {"multiply", VERIFY_MULTIPLY, 0},
    {"sum", VERIFY_SUM, 0},
    {"activate", VERIFY_ACTIVATE, 0},
    {"dropout", VERIFY_DROPOUT, 0},
    {"softmax", VERIFY_SOFTMAX, false},
    {"log-softmax", VERIFY_SOFTMAX, true},
    {"cross-entropy", VERIFY_CROSS_ENTROPY, 0},
    {"batch-norm", VERIFY_BATCH_NORM, GPUNN_STATISTICS_COMPUTED},
    {"batch-norm-inference", VERIFY_BATCH_NORM, GPUNN_STATISTICS_FIXED},
    {"layer-norm", VERIFY_LAYER_NORM, 0},
    {"group-norm", VERIFY_GROUP_NORM, 0},
    {"lrn", VERIFY_LRN, 0},
    {"max-pool", VERIFY_POOL, GPUNN_POOL_MAX},
    {"average-pool", VERIFY_POOL, GPUNN_POOL_AVERAGE_PADDED},
    {"upsample-nearest", VERIFY_UPSAMPLE, GPUNN_UPSAMPLE_NEAREST},
    {"upsample-linear", VERIFY_UPSAMPLE, GPUNN_UPSAMPLE_LINEAR},
};

static gpunn_tensor laid_out(const bench_case *c, gpunn_type type, int rank, const int64_t *shape)
{
    return (bench_number(c, KEY_LAYOUT) ? gpunn_tensor_channels_last
                                        : gpunn_tensor_dense)(NULL, type, rank, shape);
}

static gpunn_tensor one_for_each(const bench_case *c, gpunn_tensor image)
{
    int64_t per = bench_number(c, KEY_PER);
    for (int axis = 0; axis < image.rank && per != PER_ELEMENT; axis++)
        if (axis != (per == PER_CHANNEL ? 1 : per == PER_SAMPLE ? 0 : -1))
            image.shape[axis] = 1;
    return laid_out(c, image.type, image.rank, image.shape);
}

static bool describe_norm(const bench_case *c, gpunn_tensor image, verify_layer_spec *spec,
                          bench_message *why)
{
    gpunn_tensor *t = spec->tensor;
    gpunn_type wide = image.type == GPUNN_F64 ? GPUNN_F64 : GPUNN_F32;
    gpunn_tensor statistic = gpunn_tensor_vector(NULL, wide, image.shape[1]);
    gpunn_tensor parameter = statistic;
    if (spec->layer == VERIFY_LAYER_NORM) {
        spec->norm.axes = image.rank - 1;
        statistic = gpunn_tensor_vector(NULL, wide, image.shape[0]);
        parameter = gpunn_tensor_dense(NULL, image.type, image.rank - 1, image.shape + 1);
    } else if (spec->layer == VERIFY_GROUP_NORM) {
        spec->norm.groups = bench_number(c, KEY_GROUPS);
        statistic = gpunn_tensor_matrix(NULL, wide, image.shape[0], spec->norm.groups);
        parameter.type = image.type;
    }
    t[ROLE_MEAN] = t[ROLE_VARIANCE] = statistic;
    t[ROLE_SCALE] = t[ROLE_BIAS] = parameter;
    if (spec->backward || (spec->layer == VERIFY_BATCH_NORM && !spec->norm.statistics))
        t[ROLE_FIRST] = t[ROLE_SECOND] = parameter;
    spec->norm.activation = spec->activation.activation;
    if (bench_number(c, KEY_RESIDUAL))
        t[ROLE_RESIDUAL] = image;
    if (spec->backward)
        t[ROLE_RESULT2] = t[ROLE_RESIDUAL];
    return image.shape[1] % spec->norm.groups == 0 ||
           bench_fail(why, "c is %lld, which is not a multiple of groups, %lld",
                      (long long)image.shape[1], (long long)spec->norm.groups);
}

/* Max pooling's gradient follows one-byte choices where the window allows. */
static bool describe_window(const bench_case *c, gpunn_tensor image, verify_layer_spec *spec,
                            bench_message *why)
{
    gpunn_tensor output = image;
    double places = 1;
    for (int axis = 0; axis + 2 < image.rank; axis++) {
        spec->pool.window[axis] = c->value[KEY_FILTER].item[axis];
        spec->pool.stride[axis] = c->value[KEY_STRIDE].item[axis];
        spec->pool.pad[axis] = c->value[KEY_PAD].item[axis];
        spec->pool.pad_end[axis] = c->value[KEY_PAD_END].item[axis];
        places *= (double)spec->pool.window[axis];
        int64_t *length = &output.shape[axis + 2];
        if (__builtin_mul_overflow(*length, c->value[KEY_FACTOR].item[axis], length))
            *length = INT64_MAX;
    }
    if (spec->layer == VERIFY_POOL &&
        bench_explain(gpunn_pool_output_shape(&spec->pool, image.rank, image.shape, output.shape),
                      why) != GPUNN_OK)
        return false;
    gpunn_tensor *t = spec->tensor;
    t[spec->backward ? ROLE_OTHER : ROLE_RESULT] =
        laid_out(c, image.type, image.rank, output.shape);
    if (spec->backward)
        t[ROLE_INPUT] = (gpunn_tensor){};
    if (spec->backward && spec->layer == VERIFY_POOL && spec->pool.kind == GPUNN_POOL_MAX)
        t[ROLE_INTEGERS] =
            laid_out(c, places > 256 ? GPUNN_I32 : GPUNN_U8, image.rank, output.shape);
    return true;
}

static bool describe(const bench_case *c, verify_layer_spec *spec, bench_message *why)
{
    size_t row = 0;
    while (strcmp(layers[row].name, c->operation->name) != 0)
        row++;
    *spec = verify_layer_default(layers[row].layer, bench_number(c, KEY_PASS) != 0);
    if (bench_number(c, KEY_PASS) > VERIFY_CONV_DATA_GRAD)
        return bench_fail(why, "the pass of %s must be forward or data-grad", c->operation->name);
    spec->softmax.axis = 1;
    spec->softmax.log = layers[row].variety;
    spec->norm.statistics = (gpunn_statistics)layers[row].variety;
    spec->pool.kind = (gpunn_pool_kind)layers[row].variety;
    spec->upsample.kind = (gpunn_upsample_kind)layers[row].variety;
    spec->activation.activation = (gpunn_activation)bench_number(c, KEY_ACTIVATION);
    spec->lrn.length = bench_number(c, KEY_LENGTH);
    spec->arithmetic.alpha = spec->layer == VERIFY_SCALE ? 0.75 : 1;

    const bench_value *size = &c->value[KEY_SIZE];
    int64_t shape[] = {bench_number(c, KEY_N), bench_number(c, KEY_C), size->item[0], size->item[1],
                       size->item[2]};
    gpunn_tensor image =
        laid_out(c, (gpunn_type)bench_number(c, KEY_TYPE), 2 + (int)size->count, shape);
    gpunn_tensor *t = spec->tensor;
    t[ROLE_INPUT] = t[ROLE_RESULT] = t[ROLE_OTHER] = image;
    if (image.rank < 0)
        return true;
    if (!spec->backward)
        t[ROLE_OTHER] = (gpunn_tensor){};
    if (bench_case_takes(c, KEY_PER))
        t[spec->layer == VERIFY_SUM ? ROLE_RESULT : ROLE_OTHER] = one_for_each(c, image);
    if (spec->layer == VERIFY_CROSS_ENTROPY) {
        shape[1] = shape[0];
        t[ROLE_RESULT2] = image;
        t[ROLE_RESULT] = gpunn_tensor_dense(NULL, image.type, image.rank - 1, shape + 1);
        t[ROLE_INTEGERS] = gpunn_tensor_dense(NULL, GPUNN_I32, image.rank - 1, shape + 1);
    }
    if (spec->layer >= VERIFY_POOL)
        return describe_window(c, image, spec, why);
    return !bench_case_takes(c, KEY_RESIDUAL) || describe_norm(c, image, spec, why);
}

gpunn_status bench_build_layer(const bench_case *c, gpunn_context *context, double *bytes,
                               verify_job **job, bench_message *why)
{
    verify_layer_spec spec;
    if (bench_check_type(c, GPUNN_F16, "f16 bf16 f32 f64", why) != GPUNN_OK ||
        !describe(c, &spec, why))
        return GPUNN_ERROR_INVALID;
    const gpunn_tensor *present[ROLE_COUNT + 1] = {};
    for (int role = 0, count = 0; role < ROLE_COUNT; role++)
        if (spec.tensor[role].type != 0 || spec.tensor[role].rank < 0)
            present[count++] = &spec.tensor[role];
    gpunn_status status = bench_add_bytes(present, bytes, why);
    return status == GPUNN_OK && context
               ? bench_explain(verify_layer_create(context, &spec, job), why)
               : status;
}
