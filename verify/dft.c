/* Radix 2 for powers of two, and Bluestein's convolution for other lengths. */
#include "verify/dft.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct line_plan {
    int64_t length, padded;
    double complex *roots, *line;   /* `padded` of each */
    double complex *chirp, *filter; /* unused when `length` is a power of two */
} line_plan;

static double complex turn(int64_t numerator, int64_t denominator)
{
    double angle = 2 * M_PI * (double)numerator / (double)denominator;
    return cos(angle) + sin(angle) * I;
}

static void radix_2(const line_plan *plan, double complex *values)
{
    int64_t length = plan->padded;
    for (int64_t index = 1, reversed = 0; index < length; index++) {
        int64_t bit = length / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
        if (index < reversed) {
            double complex held = values[index];
            values[index] = values[reversed];
            values[reversed] = held;
        }
    }
    for (int64_t half = 1; half < length; half *= 2) {
        for (int64_t start = 0; start < length; start += 2 * half) {
            for (int64_t index = 0; index < half; index++) {
                double complex *even = &values[start + index];
                double complex odd = even[half] * plan->roots[half + index];
                even[half] = *even - odd;
                *even += odd;
            }
        }
    }
}

static bool plan_line(int64_t length, int sign, line_plan *plan)
{
    int64_t padded = 1;
    while (padded != length && padded < 2 * length)
        padded *= 2;
    double complex *memory = calloc((size_t)padded, 4 * sizeof *memory);
    if (!memory)
        return false;
    *plan = (line_plan){
        length, padded, memory, memory + padded, memory + 2 * padded, memory + 3 * padded};

    /* roots[half + i] is the i-th of the 2 * half roots of unity. */
    for (int64_t index = padded - 1; index > 0; index--)
        plan->roots[index] = 2 * index >= padded ? turn(sign * (index - padded / 2), padded)
                                                 : plan->roots[2 * index];
    if (padded == length)
        return true;
    for (int64_t index = 0, square = 0; index < length; index++) {
        plan->chirp[index] = turn(sign * square, 2 * length);
        // NOLINTNEXTLINE(*ArrayBound): padded is at least the length
        plan->filter[index] = plan->filter[(padded - index) % padded] = conj(plan->chirp[index]);
        square = (square + 2 * index + 1) % (2 * length);
    }
    radix_2(plan, plan->filter);
    return true;
}

static void transform_line(const line_plan *plan, int64_t stride, double complex *values)
{
    bool convolves = plan->padded != plan->length;
    double complex *line = plan->line;
    memset(line, 0, (size_t)plan->padded * sizeof *line);
    for (int64_t index = 0; index < plan->length; index++)
        line[index] = values[index * stride] * (convolves ? plan->chirp[index] : 1);
    radix_2(plan, line);
    if (convolves) {
        /* The inverse transform is the same one between two conjugations. */
        for (int64_t index = 0; index < plan->padded; index++)
            line[index] = conj(line[index] * plan->filter[index]);
        radix_2(plan, line);
        for (int64_t index = 0; index < plan->length; index++)
            line[index] = conj(line[index]) * plan->chirp[index] / (double)plan->padded;
    }
    for (int64_t index = 0; index < plan->length; index++)
        values[index * stride] = line[index];
}

static bool transform_axis(int64_t count, int64_t length, int64_t stride, int sign,
                           double complex *values)
{
    line_plan plan;
    if (!plan_line(length, sign, &plan))
        return false;
    for (int64_t outer = 0; outer < count; outer += stride * length)
        for (int64_t inner = 0; inner < stride; inner++)
            transform_line(&plan, stride, values + outer + inner);
    free(plan.roots);
    return true;
}

bool verify_dft(int rank, const int64_t *shape, int sign, double complex *values)
{
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= shape[axis];
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0 && count > 0; stride *= shape[axis--])
        if (!transform_axis(count, shape[axis], stride, sign, values))
            return false;
    return true;
}

bool verify_dft_rows(int64_t rows, int64_t length, int sign, double complex *values)
{
    return transform_axis(rows * length, length, 1, sign, values);
}

double verify_norm_scale(gpunn_fft_norm norm, bool inverse, double length)
{
    if (norm == GPUNN_NORM_ORTHO)
        return 1 / sqrt(length);
    return inverse == (norm == GPUNN_NORM_BACKWARD) ? 1 / length : 1;
}
