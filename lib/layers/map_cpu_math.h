/* The arithmetic of map_cpu.c on one dense tile. It is included once for f32 and once for f64, with
 * REAL, REAL_TYPE, NAME(function), MATH(libm function) and TO_F32(value) defined. */

// NOLINTBEGIN(clang-analyzer-core.*): it cannot see that gather fills every group of lanes
#define EACH(statement)                                                                            \
    GN_EACH_LANE (i, lane, count)                                                                  \
    statement

GN_VECTORISED static void NAME(widen)(gpunn_type type, size_t count,
                                      const tile_buffer *restrict from, REAL *restrict to)
{
    switch (type) {
    case GPUNN_F16:
        EACH(to[i] = gn_f16_to_f32(from->u16[i]));
        break;
    case GPUNN_BF16:
        EACH(to[i] = gn_bf16_to_f32(from->u16[i]));
        break;
    case GPUNN_I8:
        EACH(to[i] = from->i8[i]);
        break;
    case GPUNN_U8:
        EACH(to[i] = from->u8[i]);
        break;
    case GPUNN_I16:
        EACH(to[i] = from->i16[i]);
        break;
    case GPUNN_U16:
        EACH(to[i] = from->u16[i]);
        break;
    case GPUNN_I32:
        EACH(to[i] = (REAL)from->i32[i]);
        break;
    default:
        EACH(to[i] = from->f32[i]);
    }
}

GN_INLINE int NAME(saturate)(REAL value, int lowest, int highest)
{
    REAL known = isnan(value) ? 0 : value;
    return (int)MATH(rint)(GN_MIN(GN_MAX(known, (REAL)lowest), (REAL)highest));
}

GN_VECTORISED static void NAME(narrow)(gpunn_type type, size_t count, const REAL *restrict from,
                                       tile_buffer *restrict to)
{
    switch (type) {
    case GPUNN_F16:
        EACH(to->u16[i] = gn_f32_to_f16(TO_F32(from[i])));
        break;
    case GPUNN_BF16:
        EACH(to->u16[i] = gn_f32_to_bf16(TO_F32(from[i])));
        break;
    case GPUNN_I8:
        EACH(to->i8[i] = (int8_t)NAME(saturate)(from[i], INT8_MIN, INT8_MAX));
        break;
    case GPUNN_U8:
        EACH(to->u8[i] = (uint8_t)NAME(saturate)(from[i], 0, UINT8_MAX));
        break;
    case GPUNN_I16:
        EACH(to->i16[i] = (int16_t)NAME(saturate)(from[i], INT16_MIN, INT16_MAX));
        break;
    case GPUNN_U16:
        EACH(to->u16[i] = (uint16_t)NAME(saturate)(from[i], 0, UINT16_MAX));
        break;
    case GPUNN_I32:
        EACH(to->i32[i] = NAME(saturate)(from[i], INT32_MIN, INT32_MAX));
        break;
    default:
        EACH(to->f32[i] = (float)from[i]);
    }
}

GN_VECTORISED static void NAME(scale)(const double *factor, size_t count, REAL *values)
{
    REAL real = (REAL)factor[0];
    REAL imaginary = (REAL)factor[1];
    if (imaginary != 0) {
        for (size_t i = 0; i < (size_t)gn_whole_lanes((int64_t)count); i += 2) {
            REAL first = values[i];
            values[i] = real * first - imaginary * values[i + 1];
            values[i + 1] = real * values[i + 1] + imaginary * first;
        }
    } else if (real != 1) {
        EACH(values[i] *= real);
    }
}

GN_VECTORISED static void NAME(add)(size_t count, const REAL *restrict term, REAL *restrict sum)
{
    EACH(sum[i] += term[i]);
}

/* Reads one operand's tile as values of the arithmetic type. */
static void NAME(load)(const map_state *state, const map_tile *tile, int index, REAL *values)
{
    gpunn_type type = state->layout.operand[index].type;
    size_t elements = (size_t)(tile->rows * tile->columns);
    if (part_type(type) == REAL_TYPE) {
        gather(state, tile, index, values);
    } else {
        tile_buffer stored;
        gather(state, tile, index, &stored);
        NAME(widen)(type, elements * parts_of(type), &stored, values);
    }
    if (parts_of(type) == parts_of(state->layout.arithmetic))
        return;
    for (size_t i = (size_t)gn_whole_lanes((int64_t)elements); i-- > 0;) {
        values[2 * i] = values[i];
        values[2 * i + 1] = 0;
    }
}

static void NAME(map_tile)(const map_state *state, const map_tile *tile,
                           const gn_arguments *arguments)
{
    gpunn_type type = state->layout.operand[GN_OUTPUT].type;
    size_t count = (size_t)(tile->rows * tile->columns) * parts_of(type);
    _Alignas(64) REAL sum[TILE_PARTS];
    _Alignas(64) REAL term[TILE_PARTS];
    if (state->term_count == 0)
        memset(sum, 0, sizeof sum);

    for (int position = 0; position < state->term_count; position++) {
        int index = state->terms[position];
        REAL *values = position == 0 ? sum : term;
        NAME(load)(state, tile, index, values);
        if (index == GN_MAP_INPUT && state->conjugates)
            for (size_t i = 1; i < count; i += 2)
                values[i] = -values[i];
        if (index == GN_MAP_INPUT || index == GN_OUTPUT) {
            const double *given = index == GN_OUTPUT ? arguments->beta : arguments->alpha;
            double factor[2] = {given[0], gn_type_is_complex(type) ? given[1] : 0};
            if (index == GN_OUTPUT || !state->unscaled)
                NAME(scale)(factor, count, values);
        }
        if (position > 0)
            NAME(add)(count, term, sum);
    }
    NAME(gn_activate)(&state->layout.activation, (size_t)gn_whole_lanes((int64_t)count), sum);
    if (state->layout.last_term >= 0) {
        NAME(load)(state, tile, state->layout.last_term, term);
        if (state->layout.last_term == GN_OUTPUT)
            NAME(scale)((double[]){arguments->beta[0], 0}, count, term);
        NAME(add)(count, term, sum);
    }

    if (part_type(type) == REAL_TYPE) {
        scatter(state, tile, sum);
    } else {
        tile_buffer stored;
        NAME(narrow)(type, count, sum, &stored);
        scatter(state, tile, &stored);
    }
}
// NOLINTEND(clang-analyzer-core.*)

#undef EACH
#undef REAL
#undef REAL_TYPE
#undef NAME
#undef MATH
#undef TO_F32
