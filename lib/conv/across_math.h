/* The inner loops of across.c, which includes this once for each wide type, with REAL and
 * NAME(function) defined. */

#define LANES ((int)(VECTOR_BYTES / sizeof(REAL)))
/* Over vector j of those in registers, and its lanes. */
#define EACH_HELD                                                                                  \
    _Pragma("GCC unroll 4") for (int j = 0; j < TOGETHER; j++)                                     \
        GN_INDEPENDENT for (int lane = 0; lane < LANES; lane++)

/* sums[x] = the sum over t of weights[t] * patch[offset of t + x * step], for whole blocks of x. */
GN_VECTORISED static void NAME(correlate)(const row_terms *terms, const void *weights, void *sums)
{
    const int64_t step = terms->step * LANES;
    for (int64_t x = 0; x < terms->count; x += TOGETHER) {
        REAL held[TOGETHER][LANES] = {};
        const REAL *weight = weights;
        for (int64_t t = 0; t < terms->taps; t++, weight += LANES) {
            const REAL *source = (const REAL *)terms->patch + terms->offset[t] * LANES + x * step;
            EACH_HELD held[j][lane] += weight[lane] * source[j * step + lane];
        }
        EACH_HELD((REAL *)sums)[(x + j) * LANES + lane] = held[j][lane];
    }
}

/* sums[t] += the sum over x of target[x] * patch[offset of t + x * step], for whole blocks of t. */
GN_VECTORISED static void NAME(accumulate)(const row_terms *terms, const void *target, void *sums)
{
    const int64_t step = terms->step * LANES;
    for (int64_t t = 0; t < terms->taps; t += TOGETHER) {
        REAL held[TOGETHER][LANES] = {};
        const REAL *source = terms->patch;
        const REAL *factor = target;
        for (int64_t x = 0; x < terms->count; x++, source += step, factor += LANES)
            EACH_HELD held[j][lane] += factor[lane] * source[terms->offset[t + j] * LANES + lane];
        EACH_HELD((REAL *)sums)[(t + j) * LANES + lane] += held[j][lane];
    }
}

#undef EACH_HELD
#undef LANES
#undef NAME
#undef REAL
