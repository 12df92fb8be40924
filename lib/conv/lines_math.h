/* A gn_line_math. lines.c includes this once for each wide type, with REAL and NAME(function)
 * defined. It uses vector types, since -O2 leaves such loops scalar. */

typedef REAL NAME(vector) __attribute__((vector_size(16), aligned(sizeof(REAL)), may_alias));

#define LANES ((int64_t)(16 / sizeof(REAL)))
#define VECTOR(pointer) (*(NAME(vector) *)(pointer))

static inline void NAME(copy)(const REAL *from, int64_t stride, int64_t count, REAL *to)
{
    if (stride == 1 && count >= 16 * LANES) {
        memcpy(to, from, (size_t)count * sizeof *to);
    } else if (stride == 1 && count >= LANES) {
        for (int64_t i = 0; i + LANES < count; i += LANES)
            VECTOR(to + i) = VECTOR(from + i);
        VECTOR(to + count - LANES) = VECTOR(from + count - LANES);
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            to[i] = from[i * stride];
    }
}

static void NAME(widen)(gpunn_type type, gn_plane from, int64_t rows, int64_t columns, void *to,
                        int64_t row_stride)
{
    for (int64_t row = 0; row < rows; row++) {
        REAL *line = (REAL *)to + row * row_stride;
        if (!gn_type_is_half(type)) {
            NAME(copy)((REAL *)from.data + row * from.row_stride, from.column_stride, columns,
                       line);
            continue;
        }
        const uint16_t *halves = (uint16_t *)from.data + row * from.row_stride;
        for (int64_t i = 0; i < columns; i++) {
            uint16_t half = halves[i * from.column_stride];
            line[i] = type == GPUNN_F16 ? gn_f16_to_f32(half) : gn_bf16_to_f32(half);
        }
    }
}

static void NAME(narrow)(gpunn_type type, const void *from, int64_t count, void *to, int64_t stride)
{
    const REAL *values = from;
    if (gn_type_is_half(type))
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)to)[i * stride] = type == GPUNN_F16 ? gn_f32_to_f16((float)values[i])
                                                             : gn_f32_to_bf16((float)values[i]);
    else if (stride == 1)
        NAME(copy)(values, 1, count, to);
    else
        for (int64_t i = 0; i < count; i++)
            ((REAL *)to)[i * stride] = values[i];
}

static void NAME(scale)(int64_t count, double factor, void *values)
{
    for (int64_t i = 0; i < count; i++)
        ((REAL *)values)[i] *= (REAL)factor;
}

static void NAME(activate)(int64_t count, const gn_activation *activation, void *values)
{
    NAME(gn_activate)(activation, (size_t)count, values);
}

static void NAME(add_scaled)(int64_t count, double factor, const void *terms, void *sums)
{
    NAME(vector) factors; /* x87 would widen a scalar operand, which a vector cannot take */
    for (int lane = 0; lane < LANES; lane++)
        factors[lane] = (REAL)factor;
    const REAL *term = terms;
    REAL *sum = sums;
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + LANES <= count; i += LANES)
        VECTOR(sum + i) += factors * VECTOR(term + i);
    for (; i < count; i++)
        sum[i] += (REAL)factor * term[i];
}

/* The sum of a[i] * b[i], or of a[i] if b is NULL. */
static inline __attribute__((always_inline)) double NAME(reduce)(int64_t count, const REAL *a,
                                                                 const REAL *b)
{
    static const REAL ones[] = {1, 1, 1, 1};
    NAME(vector) even = {0};
    NAME(vector) odd = {0};
    int64_t i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        even += VECTOR(a + i) * VECTOR(b ? b + i : ones);
        odd += VECTOR(a + i + LANES) * VECTOR(b ? b + i + LANES : ones);
    }
    REAL sum = 0;
    for (; i < count; i++)
        sum += b ? a[i] * b[i] : a[i];
    even += odd;
    for (int lane = 0; lane < LANES; lane++)
        sum += even[lane];
    return sum;
}

static __attribute__((nonnull)) double NAME(dot)(int64_t count, const void *first,
                                                 const void *second)
{
    return NAME(reduce)(count, first, second);
}

static double NAME(total)(int64_t count, const void *values)
{
    return NAME(reduce)(count, values, NULL);
}

static const gn_line_math NAME(math) = {
    sizeof(REAL),   NAME(widen),      NAME(narrow), NAME(scale),
    NAME(activate), NAME(add_scaled), NAME(dot),    NAME(total),
};

#undef LANES
#undef VECTOR
#undef REAL
#undef NAME
