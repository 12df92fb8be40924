/* Jobs that do one thing to each line of a batch, and their judge. */
#ifndef VERIFY_FFT_LINES_H
#define VERIFY_FFT_LINES_H

#include "verify/job.h"

/* The operands of such a job. A spectrum is not judged, and stands in for the filter's taps. */
enum {
    VERIFY_LINE_OUTPUT,
    VERIFY_LINE_INPUT,
    VERIFY_LINE_FILTER,
    VERIFY_LINE_HISTORY,
    VERIFY_LINE_SPECTRUM,
    VERIFY_LINE_OPERANDS = VERIFY_LINE_SPECTRUM
};

/* One line of each operand, dense. An absent one has a count of 0. */
typedef struct verify_line {
    gpunn_tensor layout[VERIFY_LINE_OPERANDS];
    int64_t count[VERIFY_LINE_OPERANDS];
    double complex *values[VERIFY_LINE_OPERANDS];
} verify_line;

typedef struct verify_lines_job verify_lines_job;
struct verify_lines_job {
    verify_job job;
    int own[VERIFY_LINE_OPERANDS]; /* a line's axes, which are the last ones */
    const int *axes;   /* if not NULL, where the input and the output have them instead */
    bool in_place;     /* the input is what the output holds before the call */
    bool is_linear;    /* in the input and the history */
    double least_size; /* errors are measured against at least this root mean square */

    /* Computes the output's line, which starts as zeros. Returns false if memory runs out. */
    bool (*reference)(const verify_lines_job *job, const verify_line *line);
};

/* Allocates `size` bytes that start with a job, and its operands with standard normal inputs. A
 * layout of type 0 is absent. */
gpunn_status verify_lines_create(gpunn_context *context, size_t size,
                                 const gpunn_tensor layouts[VERIFY_LINE_OPERANDS], int offset,
                                 verify_job **job);

#endif
