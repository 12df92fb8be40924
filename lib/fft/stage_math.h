/* The arithmetic of the element-wise stages, for the CPU and for the kernel. The includer defines
 * REAL, and NAMED(name) to keep the precisions apart. */

typedef struct NAMED(pair) {
    REAL re, im;
} NAMED(pair);

/* One row of an operand. */
typedef struct NAMED(row) {
    REAL *data;
    int64_t stride;
    bool is_complex;
} NAMED(row);

GN_SHARED NAMED(pair) NAMED(get)(NAMED(row) row, int64_t index)
{
    const REAL *at = row.data + index * row.stride;
    NAMED(pair) value = {at[0], row.is_complex ? at[1] : 0};
    return value;
}

GN_SHARED void NAMED(set)(NAMED(row) row, int64_t index, REAL re, REAL im)
{
    REAL *at = row.data + index * row.stride;
    at[0] = re;
    if (row.is_complex)
        at[1] = im;
}

GN_SHARED NAMED(pair) NAMED(product)(NAMED(pair) a, NAMED(pair) b, bool conjugates_b)
{
    REAL im = conjugates_b ? -b.im : b.im;
    NAMED(pair) value = {a.re * b.re - a.im * im, a.re * im + a.im * b.re};
    return value;
}

GN_SHARED void NAMED(frame)(const stage_parameters *p, const NAMED(row) * rows, int64_t frame,
                            stage_columns columns)
{
    const fft_frames frames = p->frames;
    int64_t start = frames.begin + frame * frames.hop;
    int64_t column = columns.first;
    if (start >= 0) { /* most of most frames needs no thought for the edges */
        int64_t plain =
            frames.samples - start < frames.width ? frames.samples - start : frames.width;
        for (plain = plain < columns.end ? plain : columns.end; column < plain;
             column += columns.step) {
            NAMED(pair) value = NAMED(get)(rows[STAGE_INPUT], start + column);
            REAL weight = rows[STAGE_FACTOR].data ? NAMED(get)(rows[STAGE_FACTOR], column).re : 1;
            NAMED(set)(rows[STAGE_OUTPUT], column, value.re * weight, value.im * weight);
        }
    }
    for (; column < columns.end; column += columns.step) {
        int64_t which = fft_sample_at(frames.edge, frames.samples, start + column);
        NAMED(pair) value = {0, 0};
        REAL weight = 1;
        if (column < frames.width && which != FFT_NO_SAMPLE) {
            value = which < 0 ? NAMED(get)(rows[STAGE_HISTORY], p->history_length + which)
                              : NAMED(get)(rows[STAGE_INPUT], which);
            weight = rows[STAGE_FACTOR].data ? NAMED(get)(rows[STAGE_FACTOR], column).re : 1;
        }
        NAMED(set)(rows[STAGE_OUTPUT], column, value.re * weight, value.im * weight);
    }
}

GN_SHARED void NAMED(join)(const stage_parameters *p, const NAMED(row) * rows,
                           stage_columns columns)
{
    int64_t hop = p->frames.hop;
    int64_t index = columns.first % hop;
    NAMED(row) segment = rows[STAGE_INPUT];
    segment.data += columns.first / hop * p->frame_stride;
    for (int64_t column = columns.first; column < columns.end; column += columns.step) {
        for (; index >= hop; index -= hop)
            segment.data += p->frame_stride;
        NAMED(pair) value = NAMED(get)(segment, p->frames.skip + index);
        NAMED(set)(rows[STAGE_OUTPUT], column, value.re, value.im);
        index += columns.step;
    }
}

GN_SHARED void NAMED(overlap_add)(const stage_parameters *p, const NAMED(row) * rows,
                                  stage_columns columns)
{
    const fft_frames frames = p->frames;
    int64_t latest = (columns.first - frames.begin) / frames.hop;
    for (int64_t column = columns.first; column < columns.end; column += columns.step) {
        int64_t position = column - frames.begin;
        while (position - latest * frames.hop >= frames.hop)
            latest++;
        NAMED(pair) sum = {0, 0};
        REAL energy = 0;
        int64_t frame = latest < frames.count ? latest : frames.count - 1;
        for (int64_t index = position - frame * frames.hop; frame >= 0 && index < frames.width;
             frame--, index += frames.hop) {
            NAMED(row) samples = rows[STAGE_INPUT];
            samples.data += frame * p->frame_stride;
            NAMED(pair) value = NAMED(get)(samples, index);
            REAL weight = NAMED(get)(rows[STAGE_FACTOR], index).re;
            sum.re += weight * value.re;
            sum.im += weight * value.im;
            energy += weight * weight;
        }
        NAMED(set)
        (rows[STAGE_OUTPUT], column, energy == 0 ? 0 : sum.re / energy,
         energy == 0 ? 0 : sum.im / energy);
    }
}

GN_SHARED void NAMED(multiply)(const stage_parameters *p, const NAMED(row) * rows,
                               stage_columns columns)
{
    for (int64_t column = columns.first; column < columns.end; column += columns.step) {
        NAMED(pair)
        value = NAMED(product)(NAMED(get)(rows[STAGE_INPUT], column),
                               NAMED(get)(rows[STAGE_FACTOR], column), p->conjugates);
        NAMED(set)(rows[STAGE_OUTPUT], column, value.re, value.im);
    }
}

GN_SHARED void NAMED(permute)(const stage_parameters *p, const NAMED(row) * rows,
                              stage_columns columns)
{
    int64_t length = p->columns;
    for (int64_t column = columns.first; column < columns.end; column += columns.step) {
        int64_t source = 2 * column < length ? 2 * column : 2 * (length - column) - 1;
        if (p->backward)
            source = column % 2 ? length - 1 - column / 2 : column / 2;
        NAMED(set)(rows[STAGE_OUTPUT], column, NAMED(get)(rows[STAGE_INPUT], source).re, 0);
    }
}

GN_SHARED void NAMED(rotate)(const stage_parameters *p, const NAMED(row) * rows,
                             stage_columns columns)
{
    const NAMED(pair) *rotations = (const NAMED(pair) *)p->table;
    int64_t length = p->frames.length;
    for (int64_t column = columns.first; column < columns.end; column += columns.step) {
        int64_t k = 2 * column <= length ? column : length - column;
        NAMED(pair) value = NAMED(get)(rows[STAGE_INPUT], k);
        if (p->backward && k > 0)
            value.im = -NAMED(get)(rows[STAGE_INPUT], length - k).re;
        value = NAMED(product)(value, rotations[k], p->backward);
        NAMED(set)(rows[STAGE_OUTPUT], column, k == column ? value.re : -value.im, value.im);
    }
}

/* Computes some columns of one row of the output. */
GN_SHARED void NAMED(compute)(const stage_parameters *p, stage_kind kind, int64_t row,
                              stage_columns columns)
{
    int64_t offset[STAGE_OPERANDS] = {0};
    int64_t frame = row % p->axis[0].length;
    for (int axis = 0; axis < p->rank; row /= p->axis[axis++].length)
        for (int index = 0; index < STAGE_OPERANDS; index++)
            offset[index] += row % p->axis[axis].length * p->axis[axis].stride[index];
    NAMED(row) rows[STAGE_OPERANDS];
    for (int index = 0; index < STAGE_OPERANDS; index++) {
        REAL *data = (REAL *)p->data[index];
        NAMED(row)
        one = {data ? data + offset[index] : data, p->stride[index], p->is_complex[index]};
        rows[index] = one;
    }

    if (kind == STAGE_FRAME)
        NAMED(frame)(p, rows, frame, columns);
    else if (kind == STAGE_JOIN)
        NAMED(join)(p, rows, columns);
    else if (kind == STAGE_OVERLAP_ADD)
        NAMED(overlap_add)(p, rows, columns);
    else if (kind == STAGE_MULTIPLY)
        NAMED(multiply)(p, rows, columns);
    else if (kind == STAGE_PERMUTE)
        NAMED(permute)(p, rows, columns);
    else
        NAMED(rotate)(p, rows, columns);
}
