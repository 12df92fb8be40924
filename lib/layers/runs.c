/* Converts between strided elements and runs of f64. */
#include "layers/runs.h"

#include "core/half.h"

enum {
    LANES = 8
};

// NOLINTBEGIN(bugprone-macro-parentheses)
/* Runs `statement` with i in the run and `at` in memory. Dense groups of lanes vectorise at -O2. */
#define EACH(statement)                                                                            \
    do {                                                                                           \
        int whole = stride == 1 ? count / LANES * LANES : 0;                                       \
        for (int64_t group = 0; group < whole; group += LANES)                                     \
            for (int64_t i = group, at = offset + group; i < group + LANES; i++, at++)             \
                statement;                                                                         \
        for (int64_t i = whole, at = offset + whole * stride; i < count; i++, at += stride)        \
            statement;                                                                             \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

void gn_run_read(gpunn_type type, const void *restrict data, int64_t offset, int64_t stride,
                 int count, double *restrict values)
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

/* A 16-bit result is rounded to f32 first, as it is on a GPU. */
void gn_run_write(gpunn_type type, void *restrict data, int64_t offset, int64_t stride, int count,
                  const double *restrict values)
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
