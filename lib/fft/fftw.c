/* Fourier transforms on the CPU, through FFTW's guru64 interface. */
#include "vendor/fftw.h"

#include "core/context.h"
#include "core/store.h"
#include "fft/engine.h"
#include "fft/methods.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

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

bool gn_fft_thrashes(const gn_fft_layout *layout, int side)
{
    const gpunn_tensor *tensor = &layout->side[side];
    for (int axis = layout->batch_rank; axis < tensor->rank; axis++)
        if (tensor->shape[axis] >= 256 &&
            tensor->strides[axis] * (int64_t)gpunn_type_size(tensor->type) % 2048 == 0)
            return true;
    return false;
}

static bool takes_gladly(const gn_fft_layout *layout, int side)
{
    bool one_axis = layout->side[side].rank == layout->batch_rank + 1;
    return takes(layout, side) && !(one_axis && gn_fft_thrashes(layout, side));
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

/* `base` holds each side's data. The planner's lock is held here and in the three functions below.
 */
static void *make_plan(const gn_fft_layout *layout, char *const *base, unsigned flags)
{
    const gpunn_tensor *signal = &layout->side[gn_fft_signal_side(layout->kind)];
    gn_fftw_axis batch[GPUNN_MAX_RANK];
    for (int axis = 0; axis < signal->rank; axis++)
        batch[axis] = (gn_fftw_axis){signal->shape[axis], layout->side[GN_FFT_INPUT].strides[axis],
                                     layout->side[GN_OUTPUT].strides[axis]};
    int batch_rank = layout->batch_rank;
    int rank = signal->rank - batch_rank;
    const gn_fftw_axis *axes = batch + batch_rank;

    if (!layout->in_place && (layout->kind != GN_IRFFT || rank == 1))
        flags |= FFTW_PRESERVE_INPUT;
    if (!may_assume_alignment(layout))
        flags |= FFTW_UNALIGNED;
    void *output = base[GN_OUTPUT];
    void *input = layout->in_place ? output : base[GN_FFT_INPUT];
    bool wide = gn_fft_is_f64(layout);
    if (layout->kind == GN_RFFT)
        return GN_FFTW(wide, plan_guru64_dft_r2c, rank, axes, batch_rank, batch, input, output,
                       flags);
    if (layout->kind == GN_IRFFT)
        return GN_FFTW(wide, plan_guru64_dft_c2r, rank, axes, batch_rank, batch, input, output,
                       flags);
    return GN_FFTW(wide, plan_guru64_dft, rank, axes, batch_rank, batch, input, output,
                   layout->kind == GN_FFT ? FFTW_FORWARD : FFTW_BACKWARD, flags);
}

/* For the flags with which FFTW follows no pointer. */
static void *plan_without_data(const gn_fft_layout *layout, unsigned flags)
{
    char *const stand_ins[] = {gn_stand_in(0, layout->alignment[0]),
                               gn_stand_in(1, layout->alignment[1])};
    return make_plan(layout, stand_ins, flags);
}

static void *plan_on_scratch(const gpunn_context *context, const gn_fft_layout *layout)
{
    size_t bytes =
        GN_MAX(gpunn_tensor_bytes(&layout->side[0]), gpunn_tensor_bytes(&layout->side[1]));
    size_t half = (size_t)gn_round_up((int64_t)bytes + GN_MAX_ALIGNMENT, GN_WORKSPACE_ALIGNMENT);
    void *scratch = NULL;
    if (half > SIZE_MAX / 2 || gn_device_allocate(&context->device, 2 * half, &scratch) != GPUNN_OK)
        return NULL;
    char *const arrays[] = {(char *)scratch + layout->alignment[0] % GN_MAX_ALIGNMENT,
                            (char *)scratch + half + layout->alignment[1] % GN_MAX_ALIGNMENT};
    void *made = make_plan(layout, arrays, FFTW_MEASURE);
    gn_device_free(&context->device, scratch);
    return made;
}

/* FFTW's measurements are kept beside the tuning file, so later runs get the same plan at once. */
static void *plan_from_wisdom(const gpunn_context *context, const gn_fft_layout *layout)
{
    const gn_settings *settings = &context->settings;
    bool stored = !settings->ignore_tuning && settings->cache_dir[0];
    bool wide = gn_fft_is_f64(layout);
    const char *name = wide ? "fftw.wisdom" : "fftwf.wisdom";
    const char *const folders[] = {GN_SITE_CACHE, settings->cache_dir};
    for (size_t index = 0; index < GN_COUNT(folders) && !settings->ignore_tuning; index++) {
        size_t size = 0;
        char *wisdom = *folders[index] ? gn_store_read(folders[index], name, &size) : NULL;
        if (wisdom)
            GN_FFTW(wide, import_wisdom_from_string, wisdom);
        free(wisdom);
    }
    void *made = plan_without_data(layout, FFTW_MEASURE | FFTW_WISDOM_ONLY);
    if (made || settings->planning != GPUNN_PLAN_MEASURE)
        return made;

    made = plan_on_scratch(context, layout);
    char *wisdom = made && stored ? GN_FFTW(wide, export_wisdom_to_string, ) : NULL;
    if (wisdom)
        gn_store_write(settings->cache_dir, name, wisdom, strlen(wisdom));
    free(wisdom);
    return made;
}

static gpunn_status plan_core(const gpunn_context *context, gn_fft_core *core, bool measured)
{
    pthread_mutex_lock(&planner_lock);
    core->handle.pointer = measured ? plan_from_wisdom(context, &core->layout)
                                    : plan_without_data(&core->layout, FFTW_ESTIMATE);
    pthread_mutex_unlock(&planner_lock);
    core->exists = core->handle.pointer != NULL;
    return core->exists ? GPUNN_OK : gn_decline("FFTW has no plan for it");
}

static gpunn_status plan_estimated(const gpunn_context *context, gn_fft_core *core)
{
    return plan_core(context, core, false);
}

static gpunn_status plan_measured(const gpunn_context *context, gn_fft_core *core)
{
    return plan_core(context, core, true);
}

static gpunn_status run_core(const gpunn_context *context, gn_fft_core *core, void *input,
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

/* The variants. Measuring sees only a part of a large batch, which keeps it short. */
static const gn_fft_engine engines[] = {
    {.most_elements = PTRDIFF_MAX,
     .takes = takes,
     .plan = plan_estimated,
     .run = run_core,
     .destroy = destroy_core},
    {.most_elements = 1 << 16,
     .takes = takes,
     .plan = plan_measured,
     .run = run_core,
     .destroy = destroy_core},
};

/* The first variant, where the workspace has room to stage what FFTW's estimate handles badly. */
static const gn_fft_engine staging_engine = {.most_elements = PTRDIFF_MAX,
                                             .takes = takes_gladly,
                                             .plan = plan_estimated,
                                             .run = run_core,
                                             .destroy = destroy_core};

static gpunn_status plan_fftw(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    bool wide = gn_fft_is_wide(problem->operand[GN_OUTPUT].type);
    GN_TRY(gn_library_load(wide ? GN_LIBRARY_FFTW : GN_LIBRARY_FFTWF));
    plan->variants = (int)GN_COUNT(engines);
    const gn_fft_engine *engine = &engines[plan->variant != 0];
    if (plan->variant == 0 &&
        (double)problem->workspace_limit / 4 >= gn_fft_bytes(&problem->operand[GN_OUTPUT]))
        engine = &staging_engine;
    return gn_fft_engine_plan(context, problem, engine, most_staging, plan);
}

const gn_method gn_fft_fftw = {
    .name = "fftw",
    .device = GN_CPU,
    .state_size = sizeof(gn_fft_state),
    .plan = plan_fftw,
    .run = gn_fft_engine_run,
    .destroy = gn_fft_engine_destroy,
};
