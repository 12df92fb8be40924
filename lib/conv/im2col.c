/* Convolution on the CPU as matrix products in the BLAS, a block of positions at a time.
 *
 * A block's patches are a matrix with a row for each position, and a column for each source channel
 * and tap. The target's block is the same with one tap. A matrix is used where it lies if its
 * tensor allows, and is otherwise packed in the workspace, whose size does not grow with the
 * images. */
#include "conv/im2col.h"
#include "conv/across.h"
#include "core/context.h"
#include "vendor/blas.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    BLOCK_ELEMENTS = 1 << 20, /* what a block's patches aim at */
    MOST_BLOCK_ELEMENTS = 1 << 22,
    LEAST_BLOCK = 512, /* positions; the BLAS packs the filter anew for each block */
    LEAST_IMAGE = 128  /* positions for which a block need not span images */
};

static bool lies_by_rows(gn_plane plane, int64_t columns)
{
    return plane.column_stride == 1 && plane.row_stride >= columns;
}

static gn_blas_matrix blas_matrix(gn_plane plane, int64_t columns)
{
    if (lies_by_rows(plane, columns))
        return (gn_blas_matrix){plane.data, 'N', (int)plane.row_stride};
    return (gn_blas_matrix){plane.data, 'T', (int)plane.column_stride};
}

/* c [m, n] = alpha a [m, k] b [k, n] + beta c */
static void multiply(const gn_im2col_job *work, int64_t m, int64_t n, int64_t k, double alpha,
                     gn_plane a, gn_plane b, double beta, gn_plane c)
{
    gpunn_type type = work->lines.type == GPUNN_F64 ? GPUNN_F64 : GPUNN_F32;
    const double alphas[2] = {alpha};
    const double betas[2] = {beta};
    if (lies_by_rows(c, n))
        gn_blas_gemm(type, (int)m, (int)n, (int)k, alphas, blas_matrix(a, k), blas_matrix(b, n),
                     betas, c.data, (int)c.row_stride);
    else
        gn_blas_gemm(type, (int)n, (int)m, (int)k, alphas, blas_matrix(gn_plane_transposed(b), k),
                     blas_matrix(gn_plane_transposed(a), m), betas, c.data, (int)c.column_stride);
}

/* Moves on to the next block. Blocks are of equal size, and stay in one image if that is large. */
static bool next_block(gn_im2col_job *work)
{
    int64_t image = work->phase.positions;
    int64_t total = work->lines.conv->batch * image;
    bool spans = image < LEAST_IMAGE || (work->state->source_last && work->state->target_last);
    work->begin += work->count;
    int64_t left = spans ? total - work->begin : image - work->begin % image;
    work->count =
        work->begin < total ? gn_ceil_div(left, gn_ceil_div(left, work->state->block)) : 0;
    return work->count > 0;
}

static bool is_bare(const gn_lines *lines)
{
    return !lines->arguments.data[GN_CONV_BIAS] && !lines->arguments.data[GN_CONV_RESIDUAL] &&
           lines->conv->activation.kind == GPUNN_IDENTITY;
}

static void gather(gn_im2col_job *work)
{
    const gn_conv *conv = work->lines.conv;
    const gn_arguments *arguments = &work->lines.arguments;
    gn_lines scaled = work->lines; /* for sums to which the BLAS has applied alpha and beta */
    scaled.arguments.alpha[0] = 1;
    scaled.arguments.beta[0] = 0;
    gn_plane filter = {0};
    if (work->depth > 0 && !gn_im2col_filter_in_place(work, &filter))
        gn_im2col_move_filter(work, filter);
    while (next_block(work)) {
        gn_plane target;
        bool in_place = gn_im2col_target_in_place(work, &target);
        if (work->depth > 0)
            multiply(work, work->count, conv->target_channels, work->depth,
                     in_place ? arguments->alpha[0] : 1, gn_im2col_patches(work),
                     gn_plane_transposed(filter), in_place ? arguments->beta[0] : 0, target);
        else
            memset(target.data, 0,
                   (size_t)(work->count * conv->target_channels * scaled.math->size));
        if (!in_place || !is_bare(&scaled))
            gn_im2col_finish(work, in_place ? &scaled : &work->lines, target);
    }
}

static void filter_grad(gn_im2col_job *work)
{
    gn_plane filter;
    bool in_place = gn_im2col_filter_in_place(work, &filter);
    double alpha = in_place ? work->lines.arguments.alpha[0] : 1;
    double beta = in_place ? work->lines.arguments.beta[0] : 0;
    while (next_block(work))
        multiply(work, work->lines.conv->target_channels, work->depth, work->count, alpha,
                 gn_plane_transposed(gn_im2col_target(work)), gn_im2col_patches(work),
                 work->begin == 0 ? beta : 1, filter);
    if (!in_place)
        gn_im2col_move_filter(work, filter);
}

static void clear(const void *arguments, int64_t begin, int64_t end)
{
    char *result = ((const gn_arguments *)arguments)->data[GN_OUTPUT];
    memset(result + begin, 0, (size_t)(end - begin));
}

static gpunn_status run_im2col(gpunn_context *context, const gn_plan *plan,
                               const gn_arguments *arguments)
{
    const gn_im2col *state = plan->state;
    const gn_conv *conv = &state->conv;
    int of_blas = gn_blas.openblas_get_num_threads ? gn_blas.openblas_get_num_threads() : INT_MAX;
    gn_crew crew = GN_CREW_INIT(GN_MIN(context->settings.threads, of_blas));
    gn_im2col_job work = {
        .state = state, .crew = &crew, .lines = gn_lines_start(conv, state->type, arguments)};
    /* One pass over the result costs less than a strided one for each empty phase. */
    bool cleared = state->sparse_bytes && is_bare(&work.lines) && arguments->beta[0] == 0 &&
                   isfinite(arguments->alpha[0]);
    if (cleared)
        gn_crew_share(&crew, state->sparse_bytes, 1, clear, arguments);
    for (int64_t phase = 0; phase < gn_conv_phases(conv); phase++) {
        work.phase = gn_phase_of(conv, phase);
        work.depth = work.phase.taps * conv->source_channels;
        for (work.group = 0; work.group < conv->groups && (work.depth > 0 || !cleared);
             work.group++) {
            work.begin = work.count = 0;
            (conv->pass == GN_CONV_FILTER_GRAD ? filter_grad : gather)(&work);
        }
    }
    gn_crew_dismiss(&crew);
    return GPUNN_OK;
}

/* Packing pays unless a group has only one or two channels, or many groups have up to eight. */
static bool prefers_im2col(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    gn_conv conv = gn_conv_describe(problem);
    if (gn_across_takes(&conv) && conv.source_channels * conv.target_channels <= 64)
        return false;
    return conv.source_channels >= 4 ||
           (conv.target_channels > 1 && (conv.groups < 8 || conv.source_channels > 1));
}

static gpunn_status plan_im2col(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    (void)context;
    gn_im2col *state = plan->state;
    const gn_conv *conv = &state->conv;
    state->conv = gn_conv_describe(problem);
    state->type = problem->operand[GN_OUTPUT].type;
    if (conv->batch == 0 || conv->source_channels == 0)
        return gn_decline("there is nothing to sum");
    if (gn_conv_taps(conv) > INT_MAX / conv->source_channels || conv->target_channels > INT_MAX / 8)
        return gn_decline("the filter is too large for the BLAS's 32-bit indices");
    GN_TRY(gn_library_load(GN_LIBRARY_BLAS));
    state->source_last = conv->source_channels >= 4 && gn_conv_channels_last(conv, &conv->source);
    state->target_last = conv->target_channels >= 4 && gn_conv_channels_last(conv, &conv->target);

    const gpunn_tensor *result = &problem->operand[GN_OUTPUT];
    gn_extent extent = gn_tensor_extent(result);
    if (gn_phase_of(conv, gn_conv_phases(conv) - 1).taps == 0 && extent.begin == 0 &&
        extent.end == gn_tensor_count(result) * (int64_t)gpunn_type_size(result->type))
        state->sparse_bytes = extent.end;

    int64_t size = state->type == GPUNN_F64 ? 8 : 4;
    int64_t depth = gn_conv_taps(conv) * conv->source_channels;
    int64_t width = depth + conv->target_channels;
    state->filter = gn_plan_reserve(plan, (size_t)(conv->target_channels * depth) * (size_t)size);
    int64_t room =
        (int64_t)(problem->workspace_limit - GN_MIN(plan->workspace, problem->workspace_limit));
    room = GN_MIN((room - 2 * GN_WORKSPACE_ALIGNMENT) / size, MOST_BLOCK_ELEMENTS);
    state->block = GN_MIN(GN_MAX(BLOCK_ELEMENTS / width, LEAST_BLOCK), room / width);
    state->block = GN_MIN(GN_MAX(state->block, 1), gn_conv_positions(conv));
    state->patches = gn_plan_reserve(plan, (size_t)(state->block * depth * size));
    state->target = gn_plan_reserve(plan, (size_t)(state->block * conv->target_channels * size));
    snprintf(plan->detail, sizeof plan->detail, "blocks of %lld positions",
             (long long)state->block);
    return GPUNN_OK;
}

const gn_method gn_conv_im2col = {
    .name = "im2col",
    .device = GN_CPU,
    .library = GN_LIBRARY_BLAS,
    .state_size = sizeof(gn_im2col),
    .preferred = prefers_im2col,
    .plan = plan_im2col,
    .run = run_im2col,
};
