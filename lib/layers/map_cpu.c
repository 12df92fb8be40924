/* The element-wise operation on the CPU. It cuts the last two axes into tiles that fit the L1
 * cache, gathers each operand's tile into a dense buffer, computes there, and scatters the result.
 */
#include "core/context.h"
#include "core/crew.h"
#include "core/half.h"
#include "core/vector.h"
#include "layers/map_layout.h"

#include <stdlib.h>

enum {
    TILE_SIDE = 32, /* of a transposing tile */
    TILE = TILE_SIDE * TILE_SIDE,
    TILE_PARTS = 2 * TILE
};

typedef struct map_state {
    gn_map_layout layout;
    int64_t tile_rows, tile_columns, tiles;
    int64_t size[GN_MAP_OPERANDS];          /* of an element */
    int terms[GN_MAP_OPERANDS], term_count; /* the operands that are summed first, in order */
    bool conjugates, unscaled;
} map_state;

typedef struct map_tile {
    char *data[GN_MAP_OPERANDS];
    int64_t rows, columns;
} map_tile;

/* A tile of any type but f64, which is never converted. */
typedef union tile_buffer {
    float f32[TILE_PARTS];
    int32_t i32[TILE];
    uint16_t u16[TILE];
    int16_t i16[TILE];
    uint8_t u8[TILE];
    int8_t i8[TILE];
} tile_buffer;

/* A matrix in memory, with its steps in bytes. */
typedef struct map_plane {
    char *data;
    int64_t row_step, column_step;
} map_plane;

static size_t parts_of(gpunn_type type)
{
    return gn_type_is_complex(type) ? 2 : 1;
}

static gpunn_type part_type(gpunn_type type)
{
    if (gn_type_is_complex(type))
        return type == GPUNN_COMPLEX_F32 ? GPUNN_F32 : GPUNN_F64;
    return type;
}

GN_INLINE void move_elements(size_t size, int64_t rows, int64_t columns, map_plane from,
                             map_plane to)
{
    for (int64_t row = 0; row < rows; row++) {
        const char *source = from.data + row * from.row_step;
        char *destination = to.data + row * to.row_step;
#pragma GCC unroll 4
        for (int64_t column = 0; column < columns; column++)
            memcpy(destination + column * to.column_step, source + column * from.column_step, size);
    }
}

static void move(int64_t size, int64_t rows, int64_t columns, map_plane from, map_plane to)
{
    if (from.column_step == size && to.column_step == size && columns >= GN_LANES / 2) {
        for (int64_t row = 0; row < rows; row++)
            memmove(to.data + row * to.row_step, from.data + row * from.row_step,
                    (size_t)(columns * size));
    } else if (size == 1) {
        move_elements(1, rows, columns, from, to);
    } else if (size == 2) {
        move_elements(2, rows, columns, from, to);
    } else if (size == 4) {
        move_elements(4, rows, columns, from, to);
    } else if (size == 8) {
        move_elements(8, rows, columns, from, to);
    } else {
        move_elements(16, rows, columns, from, to);
    }
}

static map_plane plane_of(const map_state *state, const map_tile *tile, int index)
{
    const int64_t *strides = state->layout.operand[index].strides;
    return (map_plane){tile->data[index], strides[state->layout.row] * state->size[index],
                       strides[state->layout.column] * state->size[index]};
}

static map_plane transposed(map_plane plane)
{
    return (map_plane){plane.data, plane.column_step, plane.row_step};
}

/* Reads along the operand's own fastest axis, and zeroes the rest of the last group of lanes. */
static void gather(const map_state *state, const map_tile *tile, int index, void *buffer)
{
    int64_t size = state->size[index];
    map_plane from = plane_of(state, tile, index);
    map_plane to = {buffer, tile->columns * size, size};
    if (from.row_step != 0 && llabs(from.row_step) < llabs(from.column_step) && tile->rows > 4)
        move(size, tile->columns, tile->rows, transposed(from), transposed(to));
    else
        move(size, tile->rows, tile->columns, from, to);
    size_t count = (size_t)(tile->rows * tile->columns);
    memset(to.data + count * (size_t)size, 0,
           ((size_t)gn_whole_lanes((int64_t)count) - count) * (size_t)size);
}

static void scatter(const map_state *state, const map_tile *tile, void *buffer)
{
    int64_t size = state->size[GN_OUTPUT];
    map_plane from = {buffer, tile->columns * size, size};
    move(size, tile->rows, tile->columns, from, plane_of(state, tile, GN_OUTPUT));
}

#define REAL float
#define REAL_TYPE GPUNN_F32
#define NAME(function) function##_f32
#define MATH(function) function##f
#define TO_F32(value) (value)
#include "layers/map_cpu_math.h"

#define REAL double
#define REAL_TYPE GPUNN_F64
#define NAME(function) function##_f64
#define MATH(function) function
#define TO_F32 gn_f64_to_f32_odd
#include "layers/map_cpu_math.h"

static void run_tile(const map_state *state, const map_tile *tile, const gn_arguments *arguments)
{
    const gn_map_layout *layout = &state->layout;
    if (layout->copies && layout->transposes) {
        _Alignas(64) double buffer[TILE_PARTS];
        gather(state, tile, GN_MAP_INPUT, buffer);
        scatter(state, tile, buffer);
    } else if (layout->copies) {
        if (tile->data[GN_MAP_INPUT] != tile->data[GN_OUTPUT])
            move(state->size[GN_OUTPUT], tile->rows, tile->columns,
                 plane_of(state, tile, GN_MAP_INPUT), plane_of(state, tile, GN_OUTPUT));
    } else if (part_type(layout->arithmetic) == GPUNN_F32) {
        map_tile_f32(state, tile, arguments);
    } else {
        map_tile_f64(state, tile, arguments);
    }
}

typedef struct map_job {
    const map_state *state;
    const gn_arguments *arguments;
} map_job;

static int64_t tile_step(const map_state *state, int axis)
{
    return axis == state->layout.column ? state->tile_columns
           : axis == state->layout.row  ? state->tile_rows
                                        : 1;
}

static void run_tiles(const void *argument, int64_t begin, int64_t end)
{
    const map_state *state = ((const map_job *)argument)->state;
    const gn_arguments *arguments = ((const map_job *)argument)->arguments;
    const gn_map_layout *layout = &state->layout;
    const int64_t *shape = layout->operand[GN_OUTPUT].shape;
    int64_t at[GPUNN_MAX_RANK] = {};
    for (int64_t axis = layout->column, rest = begin; rest > 0; axis--) {
        int64_t step = tile_step(state, (int)axis);
        at[axis] = rest % gn_ceil_div(shape[axis], step) * step;
        rest /= gn_ceil_div(shape[axis], step);
    }
    for (int64_t number = begin; number < end; number++) {
        map_tile tile = {
            .rows = GN_MIN(state->tile_rows, shape[layout->row] - at[layout->row]),
            .columns = GN_MIN(state->tile_columns, shape[layout->column] - at[layout->column]),
        };
        for (int index = 0; index < GN_MAP_OPERANDS; index++) {
            if (state->size[index] == 0)
                continue;
            int64_t offset = 0;
            for (int axis = 0; axis <= layout->column; axis++)
                offset += at[axis] * layout->operand[index].strides[axis];
            tile.data[index] = (char *)arguments->data[index] + offset * state->size[index];
        }
        run_tile(state, &tile, arguments);
        for (int axis = layout->column;
             axis >= 0 && (at[axis] += tile_step(state, axis)) >= shape[axis]; axis--)
            at[axis] = 0;
    }
}

static gpunn_status run_cpu(gpunn_context *context, const gn_plan *plan,
                            const gn_arguments *arguments)
{
    const map_state *state = plan->state;
    gn_crew_run(context->settings.threads, state->tiles,
                state->tile_rows * state->tile_columns * state->size[GN_OUTPUT], run_tiles,
                &(map_job){state, arguments});
    return GPUNN_OK;
}

static gpunn_status plan_cpu(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    (void)context;
    map_state *state = plan->state;
    const gn_map_layout *layout = &state->layout;
    gn_map_lay_out(problem, &state->layout);
    state->conjugates = problem->option[GN_MAP_CONJUGATE] && gn_type_is_complex(layout->arithmetic);
    state->unscaled = problem->unscaled;

    static const int order[] = {GN_MAP_INPUT, GN_OUTPUT, GN_MAP_BIAS, GN_MAP_RESIDUAL};
    for (size_t position = 0; position < GN_COUNT(order); position++) {
        int index = order[position];
        state->size[index] = (int64_t)gpunn_type_size(layout->operand[index].type);
        if (index != layout->last_term &&
            (index == GN_OUTPUT ? problem->reads_output : gn_problem_has(problem, index)))
            state->terms[state->term_count++] = index;
    }

    int64_t rows = layout->operand[GN_OUTPUT].shape[layout->row];
    int64_t columns = layout->operand[GN_OUTPUT].shape[layout->column];
    state->tile_columns =
        GN_MIN(columns, layout->transposes ? TILE / GN_MIN(rows, TILE_SIDE) : TILE);
    state->tile_rows = TILE / state->tile_columns;
    if (layout->copies && !layout->transposes) { /* no buffer, so no limit */
        state->tile_rows = rows;
        state->tile_columns = columns;
    }
    state->tiles = 1;
    for (int axis = 0; axis <= layout->column; axis++)
        state->tiles *= gn_ceil_div(layout->operand[GN_OUTPUT].shape[axis], tile_step(state, axis));
    return GPUNN_OK;
}

const gn_method gn_map_cpu = {
    .name = "elementwise",
    .device = GN_CPU,
    .state_size = sizeof(map_state),
    .plan = plan_cpu,
    .run = run_cpu,
};
