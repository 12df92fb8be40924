/* A transform that is too long for shared memory, in two on-chip passes.
 *
 * With n = n1 * n2, the signal is a matrix of n1 rows. Its columns are transformed into the
 * workspace, and then its rows (chip/rows.cu) into the spectrum. An inverse goes the other way. */
#include "fft/chip/chip.h"
#include "fft/methods.h"

#include <math.h>
#include <stdio.h>

enum {
    LONGEST_FACTOR = 8192,
    ALIGNED_RUN = 16 /* elements */
};

enum {
    COLUMN_LENGTH = GN_FFT_AXES /* the option of the rows' problem that holds n1 */
};

static gpunn_status plan_rows(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_fft_kind kind = (gn_fft_kind)problem->option[GN_FFT_KIND];
    bool inverse = gn_fft_is_inverse(kind);
    int matrix_side = gn_fft_signal_side(kind);
    const gpunn_tensor *matrix = &problem->operand[matrix_side];
    gn_chip_job job = {
        .file = "fft/chip/rows.cu",
        .flow = inverse ? GN_CHIP_BACKWARD : GN_CHIP_FORWARD,
        .axes = 1,
        .length = {gn_fft_length(matrix, 0)},
        .operand = {problem->operand[GN_OUTPUT], problem->operand[GN_FFT_INPUT]},
        .batch_rank = matrix->rank - 2,
        .alignment = problem->alignment,
        .inner = {.length = gn_divider_of(gn_fft_length(matrix, 1))},
        .column_length = problem->option[COLUMN_LENGTH],
    };
    job.scale = gn_fft_norm_scale((gpunn_fft_norm)problem->option[GN_FFT_NORM], inverse,
                                  (double)job.length[0]);
    for (int side = 0; side < GN_FFT_SIDES; side++)
        job.inner.stride[side] = job.operand[side].strides[job.batch_rank];
    job.operand[!matrix_side].strides[job.batch_rank] *= job.column_length;
    snprintf(job.macros, sizeof job.macros, "INVERSE_FFT=%d MIRRORS=%d", inverse,
             gn_fft_is_real(kind));
    return gn_chip_plan(context, &job, plan);
}

static const gn_method rows_on_chip = {GN_CHIP_FIELDS(plan_rows)};

static const gn_operation rows_operation = {
    .name = "fft-rows",
    .call = "the rows of a transform in two passes",
    .operand_names = {"the output", "the input"},
    .required = GN_FFT_SIDES,
    .validate = gn_fft_trust,
};

/* The shared memory that one line takes, in proportion, and more if its runs are not aligned. */
static double burden(int64_t factor)
{
    return (double)factor * (gn_fft_largest_prime(factor) > GN_FFT_SMALL_PRIME ? 1.5 : 1) *
           (factor % ALIGNED_RUN ? 1.3 : 1);
}

int64_t gn_fft_column_length(int64_t length)
{
    int64_t best = 0;
    double least = INFINITY;
    for (int64_t first = 2; first <= LONGEST_FACTOR && first < length; first++) {
        int64_t second = length / first;
        if (first * second != length || second > LONGEST_FACTOR)
            continue;
        double cost = burden(first) + burden(second);
        best = cost < least ? first : best;
        least = fmin(least, cost);
    }
    return best;
}

static gpunn_status add_passes(const gn_sequence *sequence, const gn_fft_layout *layout,
                               int64_t column_length)
{
    const gn_problem *problem = sequence->problem;
    gn_view ends[GN_FFT_SIDES];
    for (int side = 0; side < GN_FFT_SIDES; side++) {
        ends[side] = gn_view_operand(problem, side);
        ends[side].tensor = layout->side[side];
    }
    int axis = layout->batch_rank;
    gpunn_tensor *signal = &ends[gn_fft_signal_side(layout->kind)].tensor;
    signal->shape[signal->rank] = signal->shape[axis] / column_length;
    signal->strides[signal->rank] = signal->strides[axis];
    signal->shape[axis] = column_length;
    signal->strides[axis] *= signal->shape[signal->rank++];
    gpunn_tensor like = *signal;
    like.shape[axis] = gn_fft_is_real(layout->kind) ? column_length / 2 + 1 : column_length;
    gn_view matrix = gn_sequence_scratch(sequence, gn_fft_type(like.type, true), &like);

    gn_request columns =
        gn_fft_request(layout->kind, (gpunn_fft_norm)problem->option[GN_FFT_NORM], 1, &axis);
    gn_request rows = columns;
    rows.operation = &rows_operation;
    rows.option[COLUMN_LENGTH] = column_length;
    const gn_view *steps[2][GN_MAX_OPERANDS] = {{&matrix, &ends[GN_FFT_INPUT]},
                                                {&ends[GN_OUTPUT], &matrix}};
    for (int step = 0; step < 2; step++) {
        bool is_rows = step != gn_fft_is_inverse(layout->kind);
        GN_TRY(gn_sequence_add(sequence, is_rows ? &rows_on_chip : &gn_fft_on_chip,
                               is_rows ? rows : columns, steps[step], 1));
    }
    return GPUNN_OK;
}

static gpunn_status plan_two_passes(gpunn_context *context, const gn_problem *problem,
                                    gn_plan *plan)
{
    gn_fft_layout layout;
    gn_fft_lay_out(problem, &layout);
    const gpunn_tensor *signal = &layout.side[gn_fft_signal_side(layout.kind)];
    if (problem->option[GN_FFT_AXIS_COUNT] > 1 || signal->rank == GPUNN_MAX_RANK)
        return gn_decline("it transforms one axis, beside at most %d others", GPUNN_MAX_RANK - 2);
    int64_t length = gn_fft_length(signal, 0);
    int64_t column_length = gn_fft_column_length(length);
    if (column_length == 0)
        return gn_decline("the length is no product of two numbers from 2 to %d", LONGEST_FACTOR);
    snprintf(plan->detail, sizeof plan->detail, "%lld x %lld", (long long)column_length,
             (long long)(length / column_length));

    gn_sequence sequence = gn_sequence_through_cache(context, problem, plan);
    bool divided = false;
    GN_TRY(gn_sequence_divide(&sequence, gn_fft_bytes(signal), ~(1U << gn_fft_axis(problem, 0)),
                              (const int[GN_MAX_OPERANDS]){}, &divided));
    return divided ? GPUNN_OK : add_passes(&sequence, &layout, column_length);
}

const gn_method gn_fft_two_pass = {
    GN_SEQUENCE_FIELDS("two-pass", GN_CUDA, plan_two_passes),
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .preferred = gn_fft_prefers_two_passes,
};
