/* Passes between the caller's operands and dense copies of a slice of the batch. They find the
 * matrices that are not finite, scale, pad, and fill failures with NaN. The host and the kernels
 * share what each does to an element. */
#ifndef GN_SOLVE_TRANSFER_H
#define GN_SOLVE_TRANSFER_H

#include "solve/system.h"

#ifdef __CUDACC_RTC__
#include "kernel/types.cuh"
typedef REAL gn_real;
#define GN_LARGER fmax
#else
#include <math.h>
typedef double gn_real;
#define GN_LARGER(a, b) ((b) > (a) ? (b) : (a)) /* fmax would be a call */
#endif

typedef enum gn_pass {
    GN_PASS_CLEAR,  /* resets each matrix's grade and breakdown */
    GN_PASS_SURVEY, /* sets them from the caller's matrices */
    GN_PASS_LOAD,
    GN_PASS_STORE,
    GN_PASS_STATUSES,
    GN_PASS_PIVOTS,
    GN_PASSES
} gn_pass;

/* Flags. */
enum {
    GN_SURVEYS = 1,   /* a load is its own survey */
    GN_GUARDS = 2,    /* a load gives the identity for a matrix that failed its survey */
    GN_ONES = 4,      /* a load puts ones on whatever of the diagonal it does not read */
    GN_SPARES = 8,    /* a load writes nothing above the diagonal */
    GN_SCALES = 16,   /* a load brings the largest entry near 1, and a store undoes that */
    GN_IN_PLACE = 32, /* a store's dense matrices are the caller's own */
    GN_DIVIDES = 64,  /* a store divides columns by `values`, as in gn_system */
    GN_CONJUGATES = 128,
    GN_FROM_ONE = 256, /* the dense pivots count from 1 */
    GN_ASCENDS = 512   /* a store raises each value to those before it: cuSOLVER leaves repeated
                        * eigenvalues out of order in their last bits */
};

enum {
    GN_GRADE_OF_ONE = 2048, /* a grade is this plus the largest entry's exponent, or 0 for zeros */
    GN_GRADE_NOT_FINITE = 4096,
    GN_TRANSFER_THREADS = 256,
    GN_TRANSFER_ROUNDS = 16
};

typedef struct gn_transfer {
    gn_batch batch;
    gn_stack user, dense; /* dense matrices are batch_stride[0] apart, and may be larger */
    int64_t first, count; /* the slice */
    int32_t *grades;      /* one for each of the slice, as are the next two */
    int32_t *broken;      /* nonzero where the factorisation broke down */
    const char *values;
    double cutoff;
    int32_t task, part, flags;

    /* A block is 2^x_bits threads along the destination's fast axis, by 2^y_bits along the other,
     * by as many matrices as are left. Each thread takes GN_TRANSFER_ROUNDS steps along y. */
    int32_t x_is_column, x_bits, y_bits, x_tiles, y_tiles;
} gn_transfer;

/* An array of pointers to evenly spaced matrices, as the vendor's batched routines take. */
typedef struct gn_pointers {
    char **array;
    char *first;
    int64_t step, count;
} gn_pointers;

/* Column-major matrices, whose first `count` columns hold reflectors. */
typedef struct gn_reflectors {
    char *matrices;
    const char *gains;
    int64_t stride;
    int32_t rows, count;
} gn_reflectors;

typedef struct gn_number {
    gn_real real, imag;
} gn_number;

typedef struct gn_survey {
    gn_real largest;
    gn_real poison; /* 0 while every entry is finite */
    int32_t zero_on_diagonal;
} gn_survey;

GN_SHARED int gn_transfer_status(const gn_transfer *transfer, int64_t slot)
{
    if (transfer->grades[slot] == GN_GRADE_NOT_FINITE)
        return GN_NOT_FINITE;
    return transfer->broken[slot] ? gn_task_failure(transfer->task) : GN_FINE;
}

/* The power of two by which a store multiplies (`sign` is 1), or a load (-1). */
GN_SHARED gn_real gn_transfer_scale(const gn_transfer *transfer, int64_t slot, int sign)
{
    if (!(transfer->flags & (GN_SCALES | GN_DIVIDES)))
        return 1;
    int most = sizeof(gn_real) == 4 ? 126 : 1022;
    int exponent = transfer->grades[slot] - GN_GRADE_OF_ONE;
    exponent = exponent > most ? most : exponent < -most ? -most : exponent;
    return (gn_real)ldexp(1.0, sign * exponent);
}

GN_SHARED int gn_transfer_reads(const gn_transfer *transfer, int row, int column)
{
    return row < transfer->user.rows && column < transfer->user.columns &&
           gn_part_holds(transfer->part, row, column);
}

/* What a load puts where it reads nothing. A rectangle's padding gets no ones beside its entries.
 */
GN_SHARED gn_number gn_transfer_filler(const gn_transfer *transfer, int row, int column)
{
    gn_number filler = {(gn_real)(transfer->flags & GN_ONES && row == column &&
                                  (row < transfer->user.rows) == (row < transfer->user.columns)),
                        0};
    return filler;
}

/* The factor of a stored column. `value` and `largest` are scaled, and only for GN_DIVIDES. */
GN_SHARED gn_real gn_transfer_factor(const gn_transfer *transfer, gn_real scale, gn_real value,
                                     gn_real largest)
{
    if (!(transfer->flags & GN_DIVIDES))
        return scale;
    return value > largest * (gn_real)transfer->cutoff ? 1 / (value * scale) : 0;
}

GN_SHARED void gn_survey_add(gn_survey *survey, gn_number entry, int on_diagonal)
{
    gn_real size = GN_LARGER(fabs(entry.real), fabs(entry.imag));
    survey->largest = GN_LARGER(survey->largest, size);
    survey->poison += entry.real * 0 + entry.imag * 0;
    survey->zero_on_diagonal |= on_diagonal && entry.real == 0 && entry.imag == 0;
}

GN_SHARED int gn_survey_grade(const gn_survey *survey, const gn_transfer *transfer)
{
    if (survey->poison != 0)
        return GN_GRADE_NOT_FINITE;
    return transfer->flags & GN_SCALES && survey->largest > 0
               ? GN_GRADE_OF_ONE + ilogb(survey->largest)
               : 0;
}

/* The whole of the passes that move no matrix, for one column of one slot. */
GN_SHARED void gn_transfer_integer(const gn_transfer *transfer, gn_pass pass, int64_t slot,
                                   int column)
{
    if (pass == GN_PASS_CLEAR) {
        transfer->grades[slot] = transfer->broken[slot] = 0;
        return;
    }
    int32_t value = gn_transfer_status(transfer, slot);
    if (pass == GN_PASS_PIVOTS) {
        const int32_t *pivots =
            (const int32_t *)transfer->dense.data + slot * transfer->dense.batch_stride[0];
        value = value == GN_FINE ? pivots[column] - !!(transfer->flags & GN_FROM_ONE) : column;
    }
    int64_t offset = gn_stack_offset(&transfer->batch, &transfer->user, transfer->first + slot);
    ((int32_t *)transfer->user.data)[offset + column * transfer->user.column_stride] = value;
}

#endif
