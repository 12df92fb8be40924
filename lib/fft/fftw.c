/* Fourier transforms on the CPU, through FFTW's guru64 interface. */
#include "vendor/fftw.h"

#include "fft/engine.h"

#include <pthread.h>

/* A staged chunk stays in the L2 cache. */
static const size_t most_staging = (size_t)256 << 10;

/* FFTW's planner is global. Its own lock, which also covers the program's calls, is optional. */
static pthread_mutex_t planner_lock = PTHREAD_MUTEX_INITIALIZER;

/* FFTW cannot keep the input of an inverse real transform of several axes, and the planner of
 * 3.3.10 can recurse without end on strides that are not positive. */
static bool takes(const gn_fft_layout *layout, int side)
{
    for (int axis = 0; axis < layout->side[side].rank; axis++)
        if (layout->side[side].strides[axis] <= 0)
            return false;
    return side == GN_OUTPUT || layout->kind != GN_IRFFT || layout->in_place ||
           layout->side[side].rank - layout->batch_rank == 1;
}

static bool may_assume_alignment(const gn_fft_layout *layout)
{
    /* An aligned plan serves only addresses that equal its own modulo 16. */
    for (int side = 0; side < GN_FFT_SIDES; side++)
        if (layout->alignment[side] < GN_MAX_ALIGNMENT / 2 || layout->alignment_varies[side])
            return false;

    /* The AVX codelets of 3.3.10 that transpose f32 make aligned stores at odd strides too. */
    const gpunn_tensor *output = &layout->side[GN_OUTPUT];
    for (int axis = 0; axis < output->rank && !gn_fft_is_f64(layout); axis++)
        if (layout->side[GN_FFT_INPUT].strides[axis] == 1 && output->strides[axis] > 1 &&
            output->strides[axis] % 2 != 0)
            return false;
    return true;
}

/* FFTW_ESTIMATE follows no pointer, and gives the same plan, so the same bits, in every process. */
static gpunn_status plan_core(gn_fft_core *core)
{
    const gn_fft_layout *layout = &core->layout;
    const gpunn_tensor *signal = &layout->side[gn_fft_signal_side(layout->kind)];
    gn_fftw_axis batch[GPUNN_MAX_RANK];
    for (int axis = 0; axis < signal->rank; axis++)
        batch[axis] = (gn_fftw_axis){signal->shape[axis], layout->side[GN_FFT_INPUT].strides[axis],
                                     layout->side[GN_OUTPUT].strides[axis]};
    int batch_rank = layout->batch_rank;
    int rank = signal->rank - batch_rank;
    const gn_fftw_axis *axes = batch + batch_rank;

    unsigned flags = FFTW_ESTIMATE;
    if (!layout->in_place && (layout->kind != GN_IRFFT || rank == 1))
        flags |= FFTW_PRESERVE_INPUT;
    if (!may_assume_alignment(layout))
        flags |= FFTW_UNALIGNED;
    void *output = gn_stand_in(GN_OUTPUT, layout->alignment[GN_OUTPUT]);
    void *input =
        layout->in_place ? output : gn_stand_in(GN_FFT_INPUT, layout->alignment[GN_FFT_INPUT]);

    bool wide = gn_fft_is_f64(layout);
    void *made = NULL;
    pthread_mutex_lock(&planner_lock);
    if (layout->kind == GN_RFFT)
        made =
            GN_FFTW(wide, plan_guru64_dft_r2c, rank, axes, batch_rank, batch, input, output, flags);
    else if (layout->kind == GN_IRFFT)
        made =
            GN_FFTW(wide, plan_guru64_dft_c2r, rank, axes, batch_rank, batch, input, output, flags);
    else
        made = GN_FFTW(wide, plan_guru64_dft, rank, axes, batch_rank, batch, input, output,
                       layout->kind == GN_FFT ? FFTW_FORWARD : FFTW_BACKWARD, flags);
    pthread_mutex_unlock(&planner_lock);
    core->handle.pointer = made;
    core->exists = made != NULL;
    return made ? GPUNN_OK : gn_decline("FFTW has no plan for it");
}

static gpunn_status run_core(const gpunn_context *context, const gn_fft_core *core, void *input,
                             void *output, void *workspace)
{
    (void)context;
    (void)workspace;
    bool wide = gn_fft_is_f64(&core->layout);
    if (core->layout.kind == GN_RFFT)
        GN_FFTW(wide, execute_dft_r2c, core->handle.pointer, input, output);
    else if (core->layout.kind == GN_IRFFT)
        GN_FFTW(wide, execute_dft_c2r, core->handle.pointer, input, output);
    else
        GN_FFTW(wide, execute_dft, core->handle.pointer, input, output);
    return GPUNN_OK;
}

static void destroy_core(gn_fft_core *core)
{
    pthread_mutex_lock(&planner_lock);
    GN_FFTW(gn_fft_is_f64(&core->layout), destroy_plan, core->handle.pointer);
    pthread_mutex_unlock(&planner_lock);
}

static const gn_fft_engine engine = {
    .most_elements = PTRDIFF_MAX,
    .takes = takes,
    .plan = plan_core,
    .run = run_core,
    .destroy = destroy_core,
};

static gpunn_status plan_fftw(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gpunn_type type = problem->operand[GN_OUTPUT].type;
    bool wide = type == GPUNN_F64 || type == GPUNN_COMPLEX_F64;
    GN_TRY(gn_library_load(wide ? GN_LIBRARY_FFTW : GN_LIBRARY_FFTWF));
    return gn_fft_engine_plan(context, problem, &engine, most_staging, plan);
}

const gn_method gn_fft_fftw = {
    .name = "fftw",
    .device = GN_CPU,
    .state_size = sizeof(gn_fft_state),
    .plan = plan_fftw,
    .run = gn_fft_engine_run,
    .destroy = gn_fft_engine_destroy,
};
