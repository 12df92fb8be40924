/* Converts between strided elements and runs of f64. */
#include "layers/runs.h"

#include "core/half.h"
#include "core/vector.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
/* Runs `statement` with i in the run and `at` in memory. */
#define EACH(statement)                                                                            \
    do {                                                                                           \
        int whole = stride == 1 ? count & -GN_LANES : 0;                                           \
        GN_EACH_LANE (i, lane, whole) {                                                            \
            int64_t at = offset + i;                                                               \
            statement;                                                                             \
        }                                                                                          \
        _Pragma("GCC unroll 4") for (int64_t i = whole, at = offset + whole * stride; i < count;   \
                                     i++, at += stride) statement;                                 \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

GN_VECTORISED static void read_run(gpunn_type type, const void *restrict data, int64_t offset,
                                   int64_t stride, int count, double *restrict values)
{
    if (type == GPUNN_F32)
        EACH(values[i] = ((const float *)data)[at]);
    else if (type == GPUNN_F64)
        EACH(values[i] = ((const double *)data)[at]);
    else if (type == GPUNN_F16)
        EACH(values[i] = gn_f16_to_f32(((const uint16_t *)data)[at]));
    else if (type == GPUNN_BF16)
        EACH(values[i] = gn_bf16_to_f32(((const uint16_t *)data)[at]));
    else if (type == GPUNN_U8)
        EACH(values[i] = ((const uint8_t *)data)[at]);
    else
        EACH(values[i] = ((const int32_t *)data)[at]);
}

GN_VECTORISED static void fill_run(double value, int count, double *values)
{
    GN_EACH_LANE (i, lane, count)
        values[i] = value;
}

/* A 16-bit result is rounded to f32 first, as it is on a GPU. */
GN_VECTORISED static void write_run(gpunn_type type, void *restrict data, int64_t offset,
                                    int64_t stride, int count, const double *restrict values)
{
    if (type == GPUNN_F32)
        EACH(((float *)data)[at] = (float)values[i]);
    else if (type == GPUNN_F64)
        EACH(((double *)data)[at] = values[i]);
    else if (type == GPUNN_F16)
        EACH(((uint16_t *)data)[at] = gn_f32_to_f16((float)values[i]));
    else if (type == GPUNN_BF16)
        EACH(((uint16_t *)data)[at] = gn_f32_to_bf16((float)values[i]));
    else if (type == GPUNN_U8)
        EACH(((uint8_t *)data)[at] = (uint8_t)(int32_t)values[i]);
    else
        EACH(((int32_t *)data)[at] = (int32_t)values[i]);
}

void gn_run_read(gpunn_type type, const void *data, int64_t offset, int64_t stride, int count,
                 double *values)
{
    bool repeats = stride == 0 && count > 0;
    read_run(type, data, offset, stride, repeats ? 1 : count, values);
    if (repeats)
        fill_run(values[0], count, values);
}

void gn_run_write(gpunn_type type, void *data, int64_t offset, int64_t stride, int count,
                  const double *values)
{
    write_run(type, data, offset, stride, count, values);
}
