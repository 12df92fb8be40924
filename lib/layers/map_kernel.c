/* The element-wise operation on a GPU: chooses packs or tiles, and launches map_kernel.cu. */
#include "layers/map_kernel.h"

#include "device/kernel.h"
#include "layers/map_layout.h"

#include <stdio.h>
#include <string.h>

_Static_assert((int)MAP_OPERANDS == (int)GN_MAP_OPERANDS && MAP_AXES == GPUNN_MAX_RANK,
               "the kernel's parameters hold any layout");

typedef struct map_state {
    gn_kernel kernel;
    int64_t blocks;
    map_parameters parameters;
    bool unscaled;
} map_state;

static bool is_packed(const gn_problem *problem, const gn_map_layout *layout, int index, int width)
{
    const gpunn_tensor *tensor = &layout->operand[index];
    bool packed = problem->alignment[index] >= (size_t)width * gpunn_type_size(tensor->type) &&
                  (width == 1 || tensor->strides[layout->column] == 1);
    for (int axis = 0; axis < layout->column; axis++)
        packed &= tensor->strides[axis] % width == 0;
    return packed;
}

/* As many elements as make 16 bytes of the widest operand, if the output can take them. */
static int choose_width(const gn_problem *problem, const gn_map_layout *layout)
{
    size_t widest = 1;
    for (int index = 0; index < GN_MAP_OPERANDS; index++)
        widest = GN_MAX(widest, gpunn_type_size(layout->operand[index].type));
    int width = (int)(GN_MAX_ALIGNMENT / widest);
    return is_packed(problem, layout, GN_OUTPUT, width) ? width : 1;
}

/* Shapes a tile, and returns its bytes; or 0 if the planes are so small that caches do better. */
static unsigned choose_tile(const gn_map_layout *layout, map_parameters *p)
{
    size_t size = gpunn_type_size(layout->operand[GN_MAP_INPUT].type);
    int64_t elements = (int64_t)(MAP_TILE_BYTES / GN_MAX(size, 4));
    if (!layout->transposes || p->rows * p->columns < elements / 4)
        return 0;
    int bits = gn_bits_for(elements);
    p->row_bits = GN_MIN(gn_bits_for(p->rows), GN_MAX(bits / 2, bits - gn_bits_for(p->columns)));
    p->column_bits = bits - p->row_bits;
    // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): gn_bits_for is never negative
    p->pitch = (1 << p->column_bits) + GN_MAX(1, 32 >> p->row_bits); /* a column in all 32 banks */
    return (unsigned)(((size_t)p->pitch << p->row_bits) * size);
}

static void describe_axes(const gn_map_layout *layout, int64_t column_step, int64_t row_step,
                          map_parameters *p)
{
    /* Half the range, because the last block and the last pack count past the end. */
    for (int index = 0; index < GN_MAP_OPERANDS; index++) {
        const gpunn_tensor *tensor = &layout->operand[index];
        if (tensor->type != 0)
            p->needs_64_bits |=
                gpunn_tensor_bytes(tensor) / gpunn_type_size(tensor->type) > INT32_MAX / 2;
    }

    const int64_t step[MAP_AXES] = {column_step, row_step, 1, 1, 1, 1, 1, 1};
    p->rank = p->rows == 1 ? 1 : layout->column + 1;
    p->work = 1;
    for (int axis = 0; axis < p->rank; axis++) {
        int64_t length = layout->operand[GN_OUTPUT].shape[layout->column - axis];
        int64_t steps = gn_ceil_div(length, step[axis]);
        p->axis[axis].steps = gn_long_divider_of(steps, p->needs_64_bits);
        p->work *= steps;
        for (int index = 0; index < GN_MAP_OPERANDS; index++)
            p->axis[axis].stride[index] = layout->operand[index].strides[layout->column - axis];
    }
}

static const char *type_name(const gn_map_layout *layout, int index)
{
    gpunn_type type = layout->operand[index].type;
    return type ? gn_type_kernel_name(type) : "absent";
}

static gpunn_status plan_kernel(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    map_state *state = plan->state;
    map_parameters *p = &state->parameters;
    gn_map_layout layout;
    gn_map_lay_out(problem, &layout);
    state->unscaled = problem->unscaled;
    p->columns = layout.operand[GN_OUTPUT].shape[layout.column];
    p->rows = layout.operand[GN_OUTPUT].shape[layout.row];
    p->conjugates = problem->option[GN_MAP_CONJUGATE] != 0;
    p->alpha[0] = 1;
    p->slope = layout.activation.slope;

    unsigned tile_bytes = choose_tile(&layout, p);
    int width = tile_bytes ? 1 : choose_width(problem, &layout);
    for (int index = 0; index < GN_MAP_OPERANDS; index++)
        p->packed[index] = is_packed(problem, &layout, index, width);
    if (tile_bytes) {
        describe_axes(&layout, 1 << p->column_bits, 1 << p->row_bits, p);
        state->blocks = p->work;
        snprintf(plan->detail, sizeof plan->detail, "%dx%d transposing tiles", 1 << p->row_bits,
                 1 << p->column_bits);
    } else {
        describe_axes(&layout, width, 1, p);
        int64_t per_thread = width == 1 ? MAP_ELEMENTS_PER_THREAD : MAP_PACKS_PER_THREAD;
        state->blocks = gn_ceil_div(p->work, per_thread * MAP_THREADS);
        snprintf(plan->detail, sizeof plan->detail, "packs of %d", width);
    }
    if (state->blocks > INT32_MAX)
        return gn_decline("it would need %lld blocks, more than one launch has",
                          (long long)state->blocks);

    char macros[256];
    snprintf(macros, sizeof macros,
             "TILED=%d WIDTH=%d COPIES=%d OUTPUT=%s INPUT=%s BEFORE=%s BIAS=%s RESIDUAL=%s "
             "VALUE=%s ACTIVATION=%d LAST=%d",
             tile_bytes != 0, width, layout.copies, type_name(&layout, GN_OUTPUT),
             type_name(&layout, GN_MAP_INPUT),
             problem->reads_output ? type_name(&layout, GN_OUTPUT) : "absent",
             type_name(&layout, GN_MAP_BIAS), type_name(&layout, GN_MAP_RESIDUAL),
             gn_type_kernel_name(layout.arithmetic), layout.activation.kind, layout.last_term);
    return gn_kernel_get(context, "layers/map_kernel.cu", macros, "map", MAP_THREADS, tile_bytes,
                         &state->kernel);
}

static gpunn_status run_kernel(gpunn_context *context, const gn_plan *plan,
                               const gn_arguments *arguments)
{
    const map_state *state = plan->state;
    map_parameters p = state->parameters;
    memcpy(p.data, arguments->data, sizeof p.data);
    memcpy(p.beta, arguments->beta, sizeof p.beta);
    if (!state->unscaled)
        memcpy(p.alpha, arguments->alpha, sizeof p.alpha);
    return gn_kernel_launch(context, &state->kernel, state->blocks, &p);
}

const gn_method gn_map_kernel = {
    .name = "elementwise",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .state_size = sizeof(map_state),
    .plan = plan_kernel,
    .run = run_kernel,
};
