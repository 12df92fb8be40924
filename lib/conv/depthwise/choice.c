/* Estimates, ranks and plans the choices of the depthwise and narrow-group methods. */
#include "conv/depthwise/choice.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_STRIDE = 4,
    MOST_LENGTH = 1 << 28
};

static void start_axis(int index, gn_strip_choice *choice)
{
    gn_strip_shape *shape = &choice->shape;
    const gn_conv *conv = &choice->launch.base.conv;
    const gn_conv_axis *axis = &conv->axis[index];
    bool backward = conv->pass == GN_CONV_DATA_GRAD;
    int up = backward ? (int)axis->stride : 1;
    int64_t pad = backward ? (axis->filter - 1) * axis->dilation - axis->pad : axis->pad;
    shape->taps[index] = (int)axis->filter;
    shape->up[index] = up;
    shape->down[index] = backward ? 1 : (int)axis->stride;
    shape->phase[index] = (int)((pad % up + up) % up);
    choice->launch.axis[index] = (gn_strip_axis){
        .source = (int)axis->source,
        .target = (int)axis->target,
        .first = (int)((shape->phase[index] - pad) / up),
        .dilation = (int)axis->dilation,
        .length = 1,
        .residues = gn_divider_of(index == GN_DEPTH ? 1 : axis->dilation),
    };
}

gpunn_status gn_strip_start_axes(const gn_problem *problem, const gn_conv *conv, int most_taps,
                                 gn_strip_choice *choice)
{
    if (conv->batch == 0 || conv->source_channels == 0 || gn_conv_positions(conv) == 0)
        return gn_decline("there is nothing to sum");
    if (conv->batch > MOST_LENGTH ||
        conv->groups * GN_MAX(conv->source_channels, conv->target_channels) > MOST_LENGTH)
        return gn_decline("it has more than %d images or channels", MOST_LENGTH);
    for (const gn_conv_axis *axis = conv->axis; axis < conv->axis + GN_CONV_AXES; axis++) {
        if (axis->filter > most_taps || axis->stride > MOST_STRIDE)
            return gn_decline("an axis has over %d taps or a stride over %d", most_taps,
                              MOST_STRIDE);
        if (GN_MAX(axis->source, axis->target) > MOST_LENGTH || axis->pad > MOST_LENGTH ||
            axis->dilation > MOST_LENGTH >> 12)
            return gn_decline("an axis, its padding or its dilation is too long");
    }

    *choice = (gn_strip_choice){.slices = 1, .launch.rounds = 1};
    choice->shape.of_filter = conv->pass == GN_CONV_FILTER_GRAD;
    choice->shape.size = (int)gpunn_type_size(problem->operand[GN_OUTPUT].type);
    gn_conv_launch_start(conv, &choice->launch.base);
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        start_axis(axis, choice);
    return GPUNN_OK;
}

int64_t gn_strip_reach(const gn_strip_choice *choice, int axis)
{
    const gn_strip_shape *shape = &choice->shape;
    const gn_strip_axis *along = &choice->launch.axis[axis];
    if (choice->launch.tiles[axis + 1].value == 1)
        return along->source;
    int64_t last = (int64_t)(choice->launch.tile[axis + 1] - 1) * shape->down[axis] +
                   (int64_t)(shape->taps[axis] - 1) * along->dilation - shape->phase[axis];
    return GN_MIN(GN_MAX(last, 0) / shape->up[axis] + 1, along->source);
}

void gn_strip_make_dividers(gn_divider *dividers, int count)
{
    for (int i = 0; i < count; i++)
        dividers[i] = gn_divider_of(dividers[i].value);
}

static int resident_blocks(const gn_strip_shape *shape)
{
    int warps = GN_MIN(512 / shape->registers, 8) * 4; /* each scheduler has its own registers */
    return GN_MAX(GN_MIN(warps * GN_CONV_WARP / shape->threads, 16), 1);
}

static double resident_with_memory(const gn_device *device, const gn_strip_choice *choice)
{
    const double reserved = 1024; /* for each block */
    return fmin(resident_blocks(&choice->shape), floor((device->shared_memory + reserved) /
                                                       ((double)choice->shared_memory + reserved)));
}

/* The figures follow an H100's data sheet, in a multiprocessor's clocks.
 */
void gn_strip_estimate(const gn_device *device, const gn_strip_load *load, gn_strip_choice *choice)
{
    const double bytes_a_clock = 12;
    const gn_strip_shape *shape = &choice->shape;
    double resident = resident_with_memory(device, choice);
    double share = (double)choice->launch.base.blocks / device->multiprocessors;
    double warps = fmin(resident, ceil(share)) * shape->threads / GN_CONV_WARP;
    double waves = ceil(share) / resident;
    double limits[] = {
        ceil(share) * load->instructions * shape->threads / 128 * (1.1 + 2 / warps),
        ceil(share) * load->accesses,
        share * load->bytes / bytes_a_clock,
        (waves < 3 ? ceil(waves) : waves + 0.5) *
            (load->latency + fmax(2, shape->threads / 110.0) * load->instructions),
    };
    double cubes = 0;
    for (size_t i = 0; i < GN_COUNT(limits); i++)
        cubes += pow(limits[i], 3);
    choice->clocks = cbrt(cubes);

    /* Only another block's copy can hide such a block's work, and none does at the start or end. */
    if (load->tiles > 0)
        choice->clocks += fmin(limits[0], limits[2]) * (0.5 / fmin(resident, ceil(share)) +
                                                        0.4 / (fmax(waves, 1) * load->tiles));
    if (choice->slices > 1)
        choice->clocks += 3000 + 10 * (double)choice->slices;
    if (resident < 1 || choice->launch.base.blocks > INT32_MAX)
        choice->clocks = 0;
}

/* As many as the workspace has room for. */
static int64_t most_slices(const gn_problem *problem)
{
    const gpunn_tensor *result = &problem->operand[GN_OUTPUT];
    int64_t room = (int64_t)(problem->workspace_limit & ~(size_t)(GN_WORKSPACE_ALIGNMENT - 1));
    return GN_MAX(room / (result->type == GPUNN_F64 ? 8 : 4) / gn_tensor_count(result), 1);
}

void gn_strip_share_out(const gn_device *device, const gn_problem *problem, int64_t pieces,
                        int64_t across, int waves, gn_strip_choice *choice)
{
    int64_t room =
        (int64_t)(resident_with_memory(device, choice) * device->multiprocessors) * waves;
    int64_t shares = GN_MAX(room / across, 1);
    if (choice->shape.of_filter)
        shares = GN_MIN(shares, most_slices(problem));
    choice->launch.rounds = (int)gn_ceil_div(pieces, shares);
    shares = gn_ceil_div(pieces, choice->launch.rounds);
    choice->slices = choice->shape.of_filter ? shares : 1;
    choice->launch.base.blocks = shares * across;
}

void gn_strip_keep_quicker(const gn_strip_choice *choice, gn_strip_choice *best)
{
    if (choice->clocks > 0 && (best->clocks == 0 || choice->clocks < best->clocks))
        *best = *choice;
}

void gn_strip_rank(const gn_strip_choice *choice, gn_strip_choice best[GN_STRIP_VARIANTS])
{
    int place = 0;
    while (place < GN_STRIP_VARIANTS - 1 && best[place].clocks > 0 &&
           best[place].family != choice->family)
        place++;
    if (choice->clocks == 0 || (best[place].clocks > 0 && best[place].clocks <= choice->clocks))
        return;
    for (; place > 0 && best[place - 1].clocks > choice->clocks; place--)
        best[place] = best[place - 1];
    best[place] = *choice;
}

gpunn_status gn_strip_check(const gn_strip_choice *choice)
{
    return choice->clocks > 0 ? GPUNN_OK : gn_decline("no tile of it fits the card");
}

gpunn_status gn_strip_plan(gpunn_context *context, const gn_problem *problem, const char *file,
                           const char *macros, const gn_strip_choice *choice, gn_plan *plan)
{
    const gn_strip_shape *shape = &choice->shape;
    const gn_conv *conv = &choice->launch.base.conv;
    char all[960];
    bool dilated = false;
    snprintf(all, sizeof all, "TYPE=%s INDEX=%s PASS=%d %s",
             gn_type_kernel_name(problem->operand[GN_OUTPUT].type),
             gn_conv_fits_32_bits(problem, conv) ? "int32_t" : "int64_t", (int)conv->pass, macros);
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        char name = "ZYX"[axis];
        gn_append(all, sizeof all, " TAPS_%c=%d STRIDE_%c=%d PHASE_%c=%d", name, shape->taps[axis],
                  name, (int)conv->axis[axis].stride, name, shape->phase[axis]);
        dilated |= conv->axis[axis].dilation > 1;
    }
    gn_append(all, sizeof all, " DILATED=%d THREADS=%d BLOCKS=%d", dilated, shape->threads,
              resident_blocks(shape));
    if (!shape->of_filter)
        gn_append(all, sizeof all, " FUSED=%d TERMS=%d ACTIVATION=%d",
                  !problem->unscaled || gn_problem_has(problem, GN_CONV_BIAS),
                  problem->reads_output || gn_problem_has(problem, GN_CONV_RESIDUAL),
                  conv->activation.kind);

    gn_strip_state *state = plan->state;
    state->launch = choice->launch;
    GN_TRY(gn_conv_slices_plan(context, problem, plan, choice->slices, false, &state->launch.base,
                               &state->combine));
    GN_TRY(gn_kernel_get(context, file, all, "convolve", (unsigned)shape->threads,
                         (unsigned)choice->shared_memory, &state->kernel));
    state->kernel.overlaps = true;
    return GPUNN_OK;
}

gpunn_status gn_strip_run(gpunn_context *context, const gn_plan *plan,
                          const gn_arguments *arguments)
{
    gn_strip_state *state = plan->state;
    gn_conv_launch *launch = &state->launch.base;
    gn_conv_launch_bind(launch, arguments);
    GN_TRY(gn_kernel_launch(context, &state->kernel, launch->blocks, &state->launch));
    return gn_conv_combine(context, launch, &state->combine);
}
