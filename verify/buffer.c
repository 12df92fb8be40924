/* A tensor with a host and a device copy, guard bands around it, and random contents. */
#include "verify/buffer.h"

#include "core/half.h"
#include "core/tensor.h"

#include <stdlib.h>

enum {
    GUARD_BYTES = 1024,
    QUANTILES = 1 << 12
};

gpunn_status verify_buffer_create(gpunn_context *context, const gpunn_tensor *layout, int offset,
                                  verify_buffer *buffer)
{
    *buffer = (verify_buffer){.context = context, .host = *layout, .device = *layout};
    size_t span = gpunn_tensor_bytes(layout);
    if (span == SIZE_MAX)
        return GPUNN_ERROR_INVALID;
    int64_t before = offset;
    for (int axis = 0; span > 0 && axis < layout->rank; axis++)
        if (layout->strides[axis] < 0)
            before -= layout->strides[axis] * (layout->shape[axis] - 1);
    size_t size = gpunn_type_size(layout->type);
    buffer->bytes = span + (size_t)offset * size + 2 * (size_t)GUARD_BYTES;

    gpunn_status status =
        gpunn_memory_allocate(context, buffer->bytes, (void **)&buffer->device_base);
    if (status != GPUNN_OK)
        return status;
    buffer->host_base = malloc(buffer->bytes);
    if (!buffer->host_base)
        return GPUNN_ERROR_OUT_OF_MEMORY;
    memset(buffer->host_base, 0xff, buffer->bytes);
    buffer->host.data = buffer->host_base + GUARD_BYTES + (size_t)before * size;
    buffer->device.data = buffer->device_base + GUARD_BYTES + (size_t)before * size;
    return GPUNN_OK;
}

void verify_buffer_destroy(verify_buffer *buffer)
{
    if (buffer->context)
        gpunn_memory_free(buffer->context, buffer->device_base);
    free(buffer->host_base);
    *buffer = (verify_buffer){0};
}

gpunn_status verify_buffer_upload(const verify_buffer *buffer)
{
    return gpunn_memory_transfer(buffer->context, buffer->host_base, buffer->bytes,
                                 buffer->device_base);
}

uint64_t verify_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15); /* SplitMix64 */
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

double verify_uniform(uint64_t *state)
{
    return (double)(verify_random(state) >> 11) * 0x1p-53;
}

double verify_normal(uint64_t *state)
{
    double radius = sqrt(-2 * log(1 - verify_uniform(state)));
    return radius * cos(2 * M_PI * verify_uniform(state));
}

/* Ten times as fast as verify_normal: a rotation of two draws from a table of normal values. */
static inline double quick_normal(const double *table, uint64_t *state)
{
    uint64_t bits = verify_random(state);
    double first = table[bits % QUANTILES];
    double second = table[(bits >> 16) % QUANTILES];
    return 0.6 * first + 0.8 * second + (double)(int32_t)(bits >> 32) * 0x1p-43;
}

static void randomize_run(const gpunn_tensor *tensor, int64_t offset, int64_t length,
                          int64_t stride, const double *table, uint64_t *state)
{
    if (tensor->type == GPUNN_F32) {
        for (int64_t i = 0; i < length; i++)
            ((float *)tensor->data)[offset + i * stride] = (float)quick_normal(table, state);
        return;
    }
    if (gn_type_is_half(tensor->type)) {
        for (int64_t i = 0; i < length; i++) {
            float value = (float)quick_normal(table, state);
            ((uint16_t *)tensor->data)[offset + i * stride] =
                tensor->type == GPUNN_F16 ? gn_f32_to_f16(value) : gn_f32_to_bf16(value);
        }
        return;
    }
    bool is_complex = gn_type_is_complex(tensor->type);
    for (int64_t i = 0; i < length; i++) {
        double real = quick_normal(table, state);
        verify_set(tensor, offset + i * stride,
                   CMPLX(real, is_complex ? quick_normal(table, state) : 0));
    }
}

void verify_buffer_randomize(verify_buffer *buffer, uint64_t seed)
{
    static _Thread_local double table[QUANTILES];
    uint64_t state = 0;
    for (int i = table[0] == 0 ? 0 : QUANTILES; i < QUANTILES; i += 2) {
        table[i] = verify_normal(&state);
        table[i + 1] = -table[i];
    }
    state = verify_random(&seed);
    verify_runs runs = verify_runs_of(&buffer->host);
    for (int64_t run = 0; run < runs.count; run++)
        randomize_run(&buffer->host, verify_run_offset(&runs, run), runs.length, runs.stride, table,
                      &state);
}

double complex verify_get(const gpunn_tensor *tensor, int64_t offset)
{
    const void *data = tensor->data;
    switch (tensor->type) {
    case GPUNN_F16:
        return gn_f16_to_f32(((const uint16_t *)data)[offset]);
    case GPUNN_BF16:
        return gn_bf16_to_f32(((const uint16_t *)data)[offset]);
    case GPUNN_F32:
        return ((const float *)data)[offset];
    case GPUNN_F64:
        return ((const double *)data)[offset];
    case GPUNN_COMPLEX_F32:
        return ((const float complex *)data)[offset];
    case GPUNN_COMPLEX_F64:
        return ((const double complex *)data)[offset];
    case GPUNN_I8:
        return ((const int8_t *)data)[offset];
    case GPUNN_U8:
        return ((const uint8_t *)data)[offset];
    case GPUNN_I16:
        return ((const int16_t *)data)[offset];
    case GPUNN_U16:
        return ((const uint16_t *)data)[offset];
    case GPUNN_I32:
        return ((const int32_t *)data)[offset];
    }
    return NAN;
}

static long saturate(double value, double least, double most)
{
    return isnan(value) ? 0 : lrint(fmin(fmax(value, least), most));
}

void verify_set(const gpunn_tensor *tensor, int64_t offset, double complex value)
{
    void *data = tensor->data;
    double real = creal(value);
    switch (tensor->type) {
    case GPUNN_F16:
        ((uint16_t *)data)[offset] = gn_f32_to_f16(gn_f64_to_f32_odd(real));
        break;
    case GPUNN_BF16:
        ((uint16_t *)data)[offset] = gn_f32_to_bf16(gn_f64_to_f32_odd(real));
        break;
    case GPUNN_F32:
        ((float *)data)[offset] = (float)real;
        break;
    case GPUNN_F64:
        ((double *)data)[offset] = real;
        break;
    case GPUNN_COMPLEX_F32:
        ((float complex *)data)[offset] = (float complex)value;
        break;
    case GPUNN_COMPLEX_F64:
        ((double complex *)data)[offset] = value;
        break;
    case GPUNN_I8:
        ((int8_t *)data)[offset] = (int8_t)saturate(real, INT8_MIN, INT8_MAX);
        break;
    case GPUNN_U8:
        ((uint8_t *)data)[offset] = (uint8_t)saturate(real, 0, UINT8_MAX);
        break;
    case GPUNN_I16:
        ((int16_t *)data)[offset] = (int16_t)saturate(real, INT16_MIN, INT16_MAX);
        break;
    case GPUNN_U16:
        ((uint16_t *)data)[offset] = (uint16_t)saturate(real, 0, UINT16_MAX);
        break;
    case GPUNN_I32:
        ((int32_t *)data)[offset] = (int32_t)saturate(real, INT32_MIN, INT32_MAX);
        break;
    }
}

int64_t verify_count(const gpunn_tensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= tensor->shape[axis];
    return count;
}

void verify_unravel(const gpunn_tensor *tensor, int64_t position, int64_t *index)
{
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): ranks have been checked
        index[axis] = position % tensor->shape[axis];
        position /= tensor->shape[axis];
    }
}

int64_t verify_offset(const gpunn_tensor *tensor, const int64_t *index)
{
    int64_t offset = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        offset += index[axis] * tensor->strides[axis];
    return offset;
}

verify_runs verify_runs_of(const gpunn_tensor *tensor)
{
    verify_runs runs = {.outer = *tensor, .length = 1, .stride = 1};
    int64_t *shape = runs.outer.shape;
    const int64_t *strides = tensor->strides;
    int fastest = -1;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (shape[axis] > 1 && (fastest < 0 || llabs(strides[axis]) < llabs(strides[fastest])))
            fastest = axis;
    if (fastest >= 0)
        runs.stride = strides[fastest];

    /* Take in every axis that continues the run. */
    for (int pass = 0; pass < tensor->rank; pass++) {
        for (int axis = 0; axis < tensor->rank; axis++) {
            if (shape[axis] > 1 && strides[axis] == runs.stride * runs.length) {
                runs.length *= shape[axis];
                shape[axis] = 1;
            }
        }
    }
    runs.count = verify_count(&runs.outer);
    return runs;
}

int64_t verify_run_offset(const verify_runs *runs, int64_t run)
{
    int64_t index[GPUNN_MAX_RANK] = {0};
    verify_unravel(&runs->outer, run, index);
    return verify_offset(&runs->outer, index);
}
