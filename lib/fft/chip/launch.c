/* Turns a method's tensors into a task, a kernel and its parameters, and launches that. */
#include "fft/chip/chip.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MACROS_SIZE = 640,
    WAVES = 2,           /* of blocks that add frames */
    LEAST_RUN = 3,       /* in proportion to the frames that such a block repeats */
    SHORTEST_APART = 512 /* lines of fewer bytes keep the order that they have in memory */
};

static int64_t axis_stride(const gn_chip_job *job, int operand, int axis)
{
    const gpunn_tensor *tensor = &job->operand[operand];
    return tensor->type && axis < job->axes ? gn_fft_stride(tensor, axis) : 0;
}

/* Fills in the batch axes, fastest first, and returns how many there are. */
static int describe_batch(const gn_chip_job *job, fft_batch_axis *batch)
{
    gpunn_tensor merged[FFT_OPERANDS];
    int leading = job->batch_rank;
    for (int operand = 0; operand < FFT_OPERANDS; operand++) {
        merged[operand] = job->operand[FFT_OUTPUT];
        merged[operand].rank = leading;
        for (int axis = 0; axis < leading; axis++)
            merged[operand].strides[axis] = job->operand[operand].strides[axis];
    }
    gn_tensors_merge_axes(merged, FFT_OPERANDS);

    int count = 0;
    if (job->inner.length.value > 0)
        batch[count++] = job->inner;

    /* Lines that share a filter run together, so that they find it in the cache. */
    bool regroups = job->flow == GN_CHIP_CONVOLVE &&
                    job->length[0] * (int64_t)gpunn_type_size(merged[0].type) >= SHORTEST_APART;
    for (int round = 0; round < 2; round++) {
        for (int axis = merged[0].rank - 1; axis >= 0; axis--) {
            if ((regroups && merged[FFT_FILTER].strides[axis] != 0) != round)
                continue;
            batch[count].length = gn_divider_of(merged[0].shape[axis]);
            for (int operand = 0; operand < FFT_OPERANDS; operand++)
                batch[count].stride[operand] = merged[operand].strides[axis];
            count++;
        }
    }
    return GN_MAX(count, 1);
}

static gn_chip_side describe_side(const gn_chip_job *job, const fft_batch_axis *batch,
                                  int batch_rank, int operand)
{
    const gpunn_tensor *tensor = &job->operand[operand];
    int framed = job->adds_frames ? FFT_OUTPUT : FFT_INPUT;
    bool is_cut = job->flow == GN_CHIP_CONVOLVE || (job->frames.count > 0 && operand == framed);
    gn_chip_side side = {.element_size = (int)gpunn_type_size(tensor->type),
                         .spread = job->dct && (operand == FFT_INPUT) != job->dct->backward ? 2 : 1,
                         .may_stage = !is_cut && job->alignment[operand] == FFT_VECTOR_BYTES};
    int64_t dense = 1;
    for (int axis = 0; axis < job->axes; axis++) {
        side.stride[axis] = axis_stride(job, operand, axis);
        side.may_stage &= side.stride[axis] == dense;
        dense *= gn_fft_length(tensor, axis);
    }
    for (int axis = 0, counted = 0; axis < batch_rank; axis++) {
        if (batch[axis].length.value <= 1)
            continue;
        side.line_stride = counted++ ? side.line_stride : batch[axis].stride[operand];
        side.may_stage &= batch[axis].stride[operand] == dense;
        dense *= batch[axis].length.value;
    }
    side.may_stage &= side.line_stride != 0;
    return side;
}

/* The kernels count lines, and the offsets within one, in 32 bits. */
static gpunn_status check_limits(const gn_chip_job *job, int64_t *lines)
{
    *lines = GN_MAX(GN_MAX(job->frames.count, job->inner.length.value), 1);
    for (int axis = 0; axis < job->batch_rank; axis++)
        *lines *= job->operand[FFT_OUTPUT].shape[axis];
    if (*lines > INT32_MAX)
        return gn_decline("it takes fewer than 2^31 transforms");
    for (int operand = 0; operand < FFT_OPERANDS; operand++) {
        gpunn_type type = job->operand[operand].type;
        double span = 0;
        for (int axis = 0; axis < job->axes; axis++)
            span += (double)llabs(axis_stride(job, operand, axis)) * (double)job->length[axis];
        if (span > INT32_MAX)
            return gn_decline("a transform spans 2^31 elements or more");
        if (type && job->alignment[operand] < gpunn_type_size(type))
            return gn_decline("it needs complex data to be aligned to whole elements");
    }
    return GPUNN_OK;
}

static bool has_aligned_pairs(const gn_chip_job *job, const fft_parameters *p, int operand)
{
    gpunn_type type = job->operand[operand].type;
    int64_t offsets = operand == FFT_INPUT ? job->frames.begin | job->frames.hop : 0;
    for (int axis = 0; axis < FFT_BATCH_AXES; axis++)
        offsets |= p->batch[axis].stride[operand];
    return p->stride[operand][0] == 1 && offsets % 2 == 0 &&
           job->alignment[operand] >= 2 * gpunn_type_size(type);
}

static void print_list(char *text, const char *name, const int *values, int count)
{
    for (int index = 0; index < count; index++)
        gn_append(text, MACROS_SIZE, "%s%d", index ? "," : name, values[index]);
}

static void print_shape(const fft_shape *shape, char *text)
{
    const int sizes[] = {shape->wide,     shape->halved,  shape->packed,      shape->rader,
                         shape->gathers,  shape->digits,  shape->chirp_digit, shape->chirp_length,
                         shape->lines,    shape->threads, shape->blocks,      shape->cluster,
                         shape->pitch[0], shape->pitch[1]};
    print_list(text, " SIZES=", sizes, GN_COUNT(sizes));
    print_list(text, " RADICES=", shape->radix, shape->digits);
    print_list(text, " AXES=", shape->axis, shape->digits);
    print_list(text, " STRIDES=", shape->stride, GN_COUNT(shape->stride));
    for (int slot = 0; slot < shape->digits + fft_has_chirp(shape); slot++)
        gn_append(text, MACROS_SIZE, "%s0x%x", slot ? "," : " ORDERS=", shape->order[slot]);
}

static void print_detail(const fft_shape *shape, char *text, size_t size)
{
    for (int digit = 0; digit < shape->digits; digit++)
        gn_append(text, size, "%s%s%d", digit ? " x " : "",
                  digit != shape->chirp_digit ? ""
                  : shape->rader              ? "Rader on "
                                              : "Bluestein on ",
                  shape->radix[digit]);
    gn_append(text, size, ", %d for %d threads", shape->lines, shape->threads);
    if (shape->cluster > 1)
        gn_append(text, size, " x %d", shape->cluster);
    if (shape->pitch[FFT_OUTPUT] || shape->pitch[FFT_INPUT])
        gn_append(text, size, ", staged");
    if (shape->gathers)
        gn_append(text, size, shape->packed ? ", packed" : ", gathered");
}

/* Shares each signal's hops out among blocks (istft.cu), and returns their shared memory. */
static int divide_into_runs(const gn_device *device, const fft_shape *shape, int element_size,
                            int tile_bytes, gn_chip_state *state)
{
    fft_parameters *p = &state->parameters;
    const fft_frames *frames = &p->frames;
    int64_t signals = p->lines / frames->count;
    int64_t hops = gn_ceil_div(frames->samples - frames->begin, frames->hop);
    int64_t reach = (frames->width - 1) / frames->hop;
    int64_t blocks = (int64_t)WAVES * device->multiprocessors * shape->blocks;
    int64_t length = gn_ceil_div(hops, GN_MAX(blocks / signals, 1));
    length = gn_round_up(GN_MAX(length, LEAST_RUN * reach) + reach, shape->lines) - reach;
    p->run_length = (uint32_t)length;
    p->runs = gn_divider_of(gn_ceil_div(hops, length));
    p->tile_size = (uint32_t)gn_ceil_div(tile_bytes, gn_chip_number_size(shape));
    state->blocks = signals * p->runs.value;
    int elements = shape->lines * fft_frame_pitch((int)frames->width) +
                   2 * (int)GN_MAX(frames->width - frames->hop, 0);
    return (int)p->tile_size * gn_chip_number_size(shape) + elements * element_size;
}

gpunn_status gn_chip_plan(gpunn_context *context, const gn_chip_job *job, gn_plan *plan)
{
    gn_chip_state *state = plan->state;
    fft_parameters *p = &state->parameters;
    int64_t lines = 0;
    GN_TRY(check_limits(job, &lines));
    p->lines = (uint32_t)lines;
    p->column_length = (uint32_t)job->column_length;
    p->scale = job->scale;
    p->frames = job->frames;
    p->outputs = gn_fft_length(&job->operand[FFT_OUTPUT], 0);
    if (job->operand[FFT_HISTORY].type)
        p->history_length = gn_fft_length(&job->operand[FFT_HISTORY], 0);
    int batch_rank = describe_batch(job, p->batch);
    int unit_strides = 0;
    int aligned_pairs = 0;
    for (int operand = 0; operand < FFT_OPERANDS; operand++) {
        for (int axis = 0; axis < FFT_AXES; axis++)
            p->stride[operand][axis] = (int32_t)axis_stride(job, operand, axis);
        unit_strides |= (p->stride[operand][0] == 1) << operand;
        aligned_pairs |= has_aligned_pairs(job, p, operand) << operand;
    }

    static const int signals[] = {[GN_CHIP_FORWARD] = FFT_INPUT,
                                  [GN_CHIP_BACKWARD] = FFT_OUTPUT,
                                  [GN_CHIP_CONVOLVE] = FFT_OUTPUT};
    static const int spectra[] = {[GN_CHIP_FORWARD] = FFT_OUTPUT,
                                  [GN_CHIP_BACKWARD] = FFT_INPUT,
                                  [GN_CHIP_CONVOLVE] = FFT_FILTER};
    gn_chip_task task = {
        .flow = job->flow,
        .wide = gn_fft_is_wide(job->operand[FFT_OUTPUT].type),
        .is_real = job->is_real,
        .axes = job->axes,
        .length = {job->length[0], job->length[1], job->length[2]},
        .signal = describe_side(job, p->batch, batch_rank, signals[job->flow]),
        .spectrum = describe_side(job, p->batch, batch_rank, spectra[job->flow]),
    };
    if (job->adds_frames)
        task.frame_bytes = (int)job->frames.width * task.signal.element_size;
    fft_shape shape;
    GN_TRY(gn_library_load(GN_LIBRARY_NVRTC));
    GN_TRY(gn_chip_design(&context->device, &task, plan->variant, &shape));
    int bytes = gn_chip_lay_out(&context->device, &task, &shape);
    state->blocks = gn_ceil_div(lines, shape.lines) * shape.cluster;
    if (job->adds_frames)
        bytes = divide_into_runs(&context->device, &shape, task.signal.element_size, bytes, state);
    plan->variants = GN_CHIP_VARIANTS;
    print_detail(&shape, plan->detail, sizeof plan->detail);

    char macros[MACROS_SIZE];
    snprintf(macros, sizeof macros, "REAL=%s %s BATCH_RANK=%d UNIT_STRIDES=%d ALIGNED_PAIRS=%d",
             task.wide ? "f64" : "f32", job->macros, batch_rank, unit_strides,
             shape.packed ? aligned_pairs : 0);
    print_shape(&shape, macros);
    GN_TRY(gn_kernel_get(context, job->file, macros, "transform", (unsigned)shape.threads,
                         (unsigned)bytes, &state->kernel));
    state->kernel.cluster = shape.cluster > 1 ? (unsigned)shape.cluster : 0;
    state->kernel.overlaps = true;
    if (shape.cluster > 1 && gn_kernel_resident_clusters(context, &state->kernel) == 0)
        return gn_decline("the card has no room for a cluster of %d blocks", shape.cluster);
    return gn_chip_make_tables(&context->device, &shape, job, &state->tables);
}

gpunn_status gn_chip_run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    const gn_chip_state *state = plan->state;
    fft_parameters p = state->parameters;
    p.tables = state->tables;
    for (int operand = 0; operand < FFT_OPERANDS; operand++)
        p.data[operand] = arguments->data[operand];
    return gn_kernel_launch(context, &state->kernel, state->blocks, &p);
}

void gn_chip_destroy(gpunn_context *context, gn_plan *plan)
{
    gn_device_free(&context->device, ((gn_chip_state *)plan->state)->tables);
}
