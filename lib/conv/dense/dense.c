/* Convolution with many channels on both sides, on the tensor cores of compute capability 9.0. */
#include "conv/dense/tiling.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FILTER = GN_CONV_SECOND - 1, /* among the factors */
    LEAST_CHANNELS = 8,
    REPAIR_THREADS = 256
};

typedef struct dense_state {
    gn_dense p;
    gn_kernel filter, multiply, repair, combine;
    int64_t filter_blocks, blocks;
    size_t form_at, slab_bytes, rejected_at, masks_at;
} dense_state;

/* Whether `count` neighbours along an axis with this stride are always one aligned vector. */
static bool has_vectors(const gn_conv_strides *strides, int64_t along, int64_t other, int count,
                        size_t alignment, size_t bytes)
{
    return along == 1 && alignment >= bytes &&
           (strides->group | other | strides->axis[0] | strides->axis[1] | strides->axis[2]) %
                   count ==
               0;
}

static void choose_accesses(const gn_problem *problem, const gn_dense_form *form, gn_dense *p)
{
    const gn_conv *conv = &p->launch.conv;
    bool of_filter = conv->pass == GN_CONV_FILTER_GRAD;
    const gn_conv_strides *factors[] = {&conv->source, of_filter ? &conv->target : &conv->filter};
    for (int i = 0; i < 2; i++)
        p->aligned[i] = has_vectors(factors[i], factors[i]->channel, factors[i]->outer,
                                    16 / form->size, problem->alignment[GN_CONV_SOURCE + i], 16);

    const gn_conv_strides *stored = &p->launch.stored;
    bool sliced = p->launch.slices > 1;
    p->stores_by_rows = of_filter || !gn_conv_channels_last(conv, stored);
    p->stores_vectors =
        !p->stores_by_rows &&
        has_vectors(stored, stored->channel, stored->outer, 4,
                    sliced ? 16 : problem->alignment[GN_OUTPUT], 4 * (size_t)form->size);
}

/* A block takes more columns where there are enough to fill the card, or their sums are short. */
static int filter_lanes(const gpunn_context *context, const gn_dense *p, int64_t columns)
{
    int64_t octets = gn_conv_taps(&p->launch.conv) * p->chunks * GN_DENSE_CHUNK / 8;
    int lanes = 8;
    while (lanes > 1 && columns / lanes < context->device.multiprocessors * 3 / 4 &&
           octets * lanes > GN_DENSE_THREADS)
        lanes /= 2;
    return lanes;
}

static gpunn_status get_kernels(gpunn_context *context, const gn_problem *problem,
                                const gn_dense_form *form, unsigned shared_memory,
                                dense_state *state)
{
    gn_dense *p = &state->p;
    bool of_filter = p->launch.conv.pass == GN_CONV_FILTER_GRAD;
    char macros[160];
    snprintf(macros, sizeof macros, "TYPE=%s BLOCKS=%d TILE_N=%d",
             gn_type_kernel_name(problem->operand[GN_OUTPUT].type), form->blocks, form->columns);
    state->blocks = of_filter ? p->items : gn_kernel_grid(context, p->items, 1);
    if (!of_filter) {
        int64_t columns =
            p->launch.conv.groups * p->launch.phases.value * p->column_tiles.value * form->columns;
        p->filter_lanes = filter_lanes(context, p, columns);
        state->filter_blocks = columns / p->filter_lanes;
        GN_TRY(gn_kernel_get(context, "conv/dense/filter.cu", macros, "dense_filter",
                             GN_DENSE_THREADS, 0, &state->filter));
    }
    gn_append(macros, sizeof macros, " SOURCE_LAST=%d", form->source_last);
    if (of_filter)
        gn_append(macros, sizeof macros, " TARGET_LAST=%d", form->target_last);
    GN_TRY(gn_kernel_get(context, of_filter ? "conv/dense/filter_grad.cu" : "conv/dense/forward.cu",
                         macros, "dense_multiply", GN_DENSE_THREADS, shared_memory,
                         &state->multiply));
    gn_append(macros, sizeof macros, " ITEM=%s_item", of_filter ? "filter" : "forward");
    if (form->size == 4)
        GN_TRY(gn_kernel_get(context, "conv/dense/repair.cu", macros, "dense_repair",
                             REPAIR_THREADS, 0, &state->repair));
    state->filter.overlaps = state->multiply.overlaps = state->repair.overlaps = true;
    return GPUNN_OK;
}

static gpunn_status check_problem(const gpunn_context *context, const gn_problem *problem,
                                  const gn_conv *conv)
{
    gpunn_type type = problem->operand[GN_OUTPUT].type;
    if (type == GPUNN_F64 || (type == GPUNN_F32 && problem->precision == GPUNN_PRECISION_IEEE))
        return gn_decline("it uses the tensor cores, in f16, bf16 and f32");
    if (conv->batch == 0 || GN_MIN(conv->source_channels, conv->target_channels) < LEAST_CHANNELS)
        return gn_decline("a group has fewer than %d channels", LEAST_CHANNELS);
    if (!gn_conv_fits_32_bits(problem, conv))
        return gn_decline("its offsets do not fit 32 bits");
    bool has_wgmma = false;
    GN_TRY(gn_kernels_have_wgmma(context, &has_wgmma));
    return has_wgmma ? GPUNN_OK : gn_decline("it needs compute capability 9.0 and NVRTC 12");
}

static gpunn_status plan_dense(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    dense_state *state = plan->state;
    gn_dense *p = &state->p;
    gn_conv conv = gn_conv_describe(problem);
    GN_TRY(check_problem(context, problem, &conv));
    gn_conv_launch_start(&conv, &p->launch);
    p->launch.outputs = gn_tensor_count(&problem->operand[GN_OUTPUT]);
    GN_TRY(gn_dense_sweep_all(p));

    gn_dense_form form = gn_dense_form_of(problem, &conv);
    size_t slabs = gn_dense_slab_bytes(p, &form);
    size_t columns = gn_dense_column_bytes(p, &form);
    double room = (double)gn_conv_workspace_allowed(problem) - (double)(slabs + columns) -
                  5 * GN_WORKSPACE_ALIGNMENT;
    unsigned shared_memory = 0;
    GN_TRY(gn_dense_tile(&context->device, &form, room, plan->variant, p, &shared_memory));
    plan->variants = GN_DENSE_VARIANTS;
    snprintf(plan->detail, sizeof plan->detail, "%dx%d tiles, %lld wide, %d patches of %d",
             form.blocks * GN_DENSE_BLOCK, form.columns,
             (long long)p->axis[GN_CONV_LAST].positions.value, p->patch_slots, p->capacity);

    bool parts_last = conv.pass == GN_CONV_FILTER_GRAD || form.target_last;
    GN_TRY(gn_conv_slices_plan(context, problem, plan, p->slices.value, parts_last, &p->launch,
                               &state->combine));
    choose_accesses(problem, &form, p);
    size_t counts = form.size == 4 ? (size_t)p->items * GN_DENSE_WARPS * sizeof(uint32_t) : 0;
    plan->form[FILTER] = (gn_form){slabs + columns, gn_dense_slab_key(p, &form)};
    state->slab_bytes = slabs;
    state->form_at = gn_plan_reserve(plan, slabs + columns);
    state->rejected_at = gn_plan_reserve(plan, counts);
    state->masks_at =
        gn_plan_reserve(plan, counts * 32 * (size_t)GN_DENSE_MASK_WORDS(form.blocks, form.columns));
    return get_kernels(context, problem, &form, shared_memory, state);
}

/* For the debug log. It waits for the GPU. */
static gpunn_status log_rejections(const gpunn_context *context, const gn_dense *p)
{
    size_t count = (size_t)p->items * GN_DENSE_WARPS;
    uint32_t *counts = calloc(count, sizeof *counts);
    gpunn_status status =
        counts ? gn_device_copy(&context->device, p->rejected, count * sizeof *counts, counts)
               : gn_no_memory();
    if (status == GPUNN_OK)
        status = gn_device_synchronize(&context->device);
    long long rejected = 0;
    for (size_t i = 0; i < count && status == GPUNN_OK; i++)
        rejected += counts[i];
    free(counts);
    if (rejected > 0)
        gn_log(context, GPUNN_LOG_DEBUG, "the guard left %lld of %" PRId64 " sums to plain f32",
               rejected, p->launch.outputs * p->launch.slices);
    return status;
}

static gpunn_status run_dense(gpunn_context *context, const gn_plan *plan,
                              const gn_arguments *arguments)
{
    dense_state *state = plan->state;
    gn_dense *p = &state->p;
    char *workspace = arguments->workspace;
    gn_conv_launch_bind(&p->launch, arguments);
    const gn_kept_form *kept = &arguments->kept[FILTER];
    p->slabs = kept->memory ? kept->memory : workspace + state->form_at;
    p->columns = (float *)(p->slabs + state->slab_bytes);
    p->rejected = (uint32_t *)(workspace + state->rejected_at);
    p->masks = (uint32_t *)(workspace + state->masks_at);
    if (state->filter.function && !kept->ready)
        GN_TRY(gn_kernel_launch(context, &state->filter, state->filter_blocks, p));
    GN_TRY(gn_kernel_launch(context, &state->multiply, state->blocks, p));
    if (state->repair.function)
        GN_TRY(gn_kernel_launch(context, &state->repair, gn_kernel_grid(context, p->items, 2), p));
    if (state->repair.function && context->settings.log_level >= GPUNN_LOG_DEBUG &&
        !gn_device_capturing(&context->device))
        GN_TRY(log_rejections(context, p));
    return gn_conv_combine(context, &p->launch, &state->combine);
}

const gn_method gn_conv_dense = {
    .name = "dense",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(dense_state),
    .preferred = gn_conv_prefers_dense,
    .plan = plan_dense,
    .run = run_dense,
};
