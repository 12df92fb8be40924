/* Works out a strip's registers, instructions and macros. */
#include "conv/depthwise/shape.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_TAPS = 32,       /* on an axis */
    MOST_PLANE_TAPS = 81, /* in the registers at once */
    MOST_ENTRIES = 343,   /* of a channel's filter: a longer plain sum errs too much */
    MOST_CHANNELS = 4,    /* the least of a group's two counts */
    MOST_PRODUCTS = 1600, /* in straight code, which the instruction cache must hold */
    MOST_REGISTERS = 255,
    OTHER_REGISTERS = 34
};

static int lowest_bit(int64_t value)
{
    return (int)(value & -value);
}

static int words_of(const gn_strip_shape *shape)
{
    return shape->size == 8 ? 2 : 1;
}

void gn_strip_walk_images(gn_conv *conv)
{
    gn_conv_axis *rows = &conv->axis[GN_ROWS];
    bool is_unit = rows->source == 1 && rows->target == 1 && rows->filter == 1 && rows->pad == 0;
    if (!is_unit || conv->batch == 0 || conv->axis[GN_COLUMNS].target < 128)
        return;
    *rows = (gn_conv_axis){conv->batch, 1, conv->batch, 1, 1, 0};
    conv->batch = 1;
    gn_conv_strides *all[] = {&conv->source, &conv->target, &conv->residual};
    for (size_t i = 0; i < GN_COUNT(all); i++) {
        all[i]->axis[GN_ROWS] = all[i]->outer;
        all[i]->outer = 0;
    }
}

/* How many columns, and how many groups, one aligned access can take from an operand. */
static void find_packs(const gn_problem *problem, int operand, const gn_conv_strides *strides,
                       int64_t columns, gn_strip_choice *choice, int *most_pack)
{
    const gn_conv *conv = &choice->launch.base.conv;
    gn_strip_shape *shape = &choice->shape;
    int64_t all = problem->alignment[operand] / shape->size | strides->outer |
                  strides->axis[GN_DEPTH] | strides->axis[GN_ROWS];
    shape->adjacent &= strides->axis[GN_COLUMNS] == 1 || columns == 1;
    *most_pack = lowest_bit(all | strides->group | strides->channel | columns);
    bool lone = strides->group == 1 && conv->source_channels == 1 && conv->target_channels == 1;
    int groups = lone ? lowest_bit(all | strides->axis[GN_COLUMNS] | conv->groups) : 1;
    shape->most_lane_channels = GN_MIN(shape->most_lane_channels, groups);
}

gpunn_status gn_strip_start(const gn_problem *problem, const gn_conv *conv, gn_plan *plan,
                            gn_strip_choice *choice)
{
    GN_TRY(gn_strip_start_axes(problem, conv, MOST_TAPS, choice));
    if (GN_MIN(conv->source_channels, conv->target_channels) > MOST_CHANNELS)
        return gn_decline("its groups have more than %d channels on both sides", MOST_CHANNELS);
    if (conv->axis[GN_ROWS].filter * conv->axis[GN_COLUMNS].filter > MOST_PLANE_TAPS ||
        conv->source_channels > MOST_ENTRIES / gn_conv_taps(conv))
        return gn_decline("its filter is too large");
    for (const gn_conv_axis *axis = conv->axis; axis < conv->axis + GN_CONV_AXES; axis++)
        if (conv->pass == GN_CONV_DATA_GRAD && axis->stride > 1 && axis->dilation > 1)
            return gn_decline("an axis of the data gradient has both a stride and a dilation");

    gn_strip_shape *shape = &choice->shape;
    plan->variants = 1 + GN_STRIP_VARIANTS;
    shape->fitted = plan->variant > 0;
    shape->lag = GN_MAX(shape->taps[GN_ROWS] - 1 - shape->phase[GN_ROWS], 0) / shape->down[GN_ROWS];
    shape->slots = GN_MAX(shape->lag + shape->phase[GN_ROWS] + 1, shape->up[GN_ROWS]);

    /* The filter gradient gives each source channel blocks of its own. */
    shape->all_layers = (int)conv->source_channels * shape->taps[GN_DEPTH];
    shape->layers = shape->of_filter ? shape->taps[GN_DEPTH] : shape->all_layers;
    if (shape->layers * shape->taps[GN_ROWS] * shape->taps[GN_COLUMNS] * words_of(shape) >
            MOST_PLANE_TAPS ||
        shape->layers * shape->down[GN_ROWS] > 8)
        shape->layers = 1;
    choice->launch.parts = gn_divider_of(shape->of_filter ? shape->all_layers / shape->layers : 1);
    choice->launch.members = gn_divider_of(conv->target_channels);

    const gn_conv_axis *columns = &conv->axis[GN_COLUMNS];
    shape->adjacent = columns->dilation == 1;
    shape->most_lane_channels = GN_MAX_ALIGNMENT;
    find_packs(problem, GN_CONV_SOURCE, &conv->source, columns->source, choice,
               &shape->most_source_pack);
    find_packs(problem, shape->of_filter ? GN_CONV_SECOND : GN_OUTPUT, &conv->target,
               columns->target, choice, &shape->most_target_pack);
    if (!shape->adjacent)
        shape->most_source_pack = shape->most_target_pack = 1;
    return GPUNN_OK;
}

static int count_registers(const gn_strip_shape *shape)
{
    int channels = shape->lane_channels;
    int source = shape->span * channels;
    int target = shape->columns * channels;
    int taps = shape->layers * shape->taps[GN_ROWS] * shape->taps[GN_COLUMNS];
    int open = shape->slots;
    if (shape->rows > 0)
        open = shape->of_filter || shape->all_layers == 1 ? GN_MIN(open, shape->rows) : shape->rows;
    int sums = taps * channels + open * target;
    if (shape->size == 2 || shape->ahead == 1 || shape->rows > 0)
        sums += source;
    int source_words = GN_MAX(source * shape->size / 4, shape->source_pieces);
    int target_words = GN_MAX(target * shape->size / 4, shape->target_pieces);
    int step = (shape->rows > 0 ? 1 : shape->layers * shape->down[GN_ROWS]) * source_words;
    int queued = shape->ahead * (step + (shape->of_filter ? target_words : 0));
    return sums * words_of(shape) + queued + 2 * shape->layers + OTHER_REGISTERS +
           (shape->of_filter || shape->rows > 0 ? 12 : 0);
}

int gn_strip_span(const gn_strip_shape *shape, int axis, int length)
{
    int last = (length - 1) * shape->down[axis] + shape->taps[axis] - 1 - shape->phase[axis];
    return GN_MAX(last, 0) / shape->up[axis] + 1;
}

/* The first target of the last strip, or the farthest that it could be for any length of strips. */
static int64_t last_start(const gn_strip_choice *choice, int axis, int length, int pack)
{
    const gn_strip_axis *along = &choice->launch.axis[axis];
    int64_t step = along->dilation;
    if (!choice->shape.fitted)
        return along->target - pack;
    return GN_MIN((along->target - 1) / (length * step) * length * step + step - 1,
                  along->target - 1);
}

static gn_strip_bounds bounds_of(const gn_strip_choice *choice, int axis, int length, int pack)
{
    const gn_strip_shape *shape = &choice->shape;
    const gn_strip_axis *along = &choice->launch.axis[axis];
    int64_t start = last_start(choice, axis, length, pack);
    int64_t farthest = start / shape->up[axis] * shape->down[axis] + along->first;
    int span = gn_strip_span(shape, axis, length);
    const int64_t distances[] = {-farthest, -along->first, along->source - farthest,
                                 along->source - along->first};
    int found[4];
    for (int i = 0; i < 4; i++)
        found[i] = (int)GN_MIN(gn_ceil_div(GN_MAX(distances[i], 0), along->dilation), span);
    return (gn_strip_bounds){
        shape->fitted ? found[0] : 0, found[1], found[2], shape->fitted ? found[3] : span,
        (int)GN_MIN(gn_ceil_div(along->target - start, along->dilation), length)};
}

/* The pairs of a target and a tap, on one axis of a strip, whose source may exist. */
static int count_pairs(const gn_strip_shape *shape, int axis, int length)
{
    int pairs = 0;
    for (int i = 0; i < length * shape->taps[axis]; i++) {
        int spread = i % length * shape->down[axis] + i / length - shape->phase[axis];
        int source = spread / shape->up[axis];
        pairs += spread >= 0 && spread % shape->up[axis] == 0 &&
                 source >= shape->bounds[axis].first && source < shape->bounds[axis].end;
    }
    return pairs;
}

static int straight_products(const gn_strip_shape *shape)
{
    return count_pairs(shape, GN_ROWS, shape->rows) *
           count_pairs(shape, GN_COLUMNS, shape->columns) * shape->lane_channels;
}

bool gn_strip_complete(gn_strip_choice *choice)
{
    gn_strip_shape *shape = &choice->shape;
    int up = shape->up[GN_COLUMNS];
    int down = shape->down[GN_COLUMNS];
    shape->span = gn_strip_span(shape, GN_COLUMNS, shape->columns);
    shape->target_pack = lowest_bit(shape->most_target_pack | shape->columns);
    shape->bounds[GN_COLUMNS] = bounds_of(choice, GN_COLUMNS, shape->columns, shape->target_pack);
    if (shape->rows > 0) {
        shape->height = gn_strip_span(shape, GN_ROWS, shape->rows);
        shape->bounds[GN_ROWS] = bounds_of(choice, GN_ROWS, shape->rows, 1);
        if (straight_products(shape) > MOST_PRODUCTS)
            return false;
    }
    shape->source_pack = lowest_bit(shape->most_source_pack | shape->columns / up * down);

    shape->source_skew = choice->launch.axis[GN_COLUMNS].first & (shape->source_pack - 1);
    shape->source_pieces = (int)gn_ceil_div(shape->source_skew + shape->span, shape->source_pack);
    shape->target_pieces = shape->columns / shape->target_pack;
    shape->table_pitch = shape->lane_channels * shape->taps[GN_ROWS] * shape->taps[GN_COLUMNS] *
                             (shape->of_filter ? shape->layers : shape->all_layers) |
                         1;
    shape->registers = (int)GN_MIN(gn_round_up(count_registers(shape), 8), MOST_REGISTERS);
    bool smallest = shape->columns == up && shape->lane_channels == 1 && shape->ahead == 1 &&
                    shape->rows <= shape->up[GN_ROWS];
    return (smallest || shape->registers < MOST_REGISTERS) && shape->source_pieces <= 64;
}

int64_t gn_strip_cut(gn_strip_launch *launch, int axis, int length)
{
    gn_strip_axis *along = &launch->axis[axis];
    along->length = length;
    return gn_ceil_div(along->target, length * along->residues.value) * along->residues.value;
}

/* The few lengths for kernels that serve every image size. 7 divides the most common sizes, and 10
 * columns spread pairs of 16 bits over the banks. */
static int next_common_length(const gn_strip_choice *choice, int axis, int length)
{
    static const int lengths[] = {1, 2, 4, 5, 7, 8, 10};
    const gn_strip_axis *along = &choice->launch.axis[axis];
    int64_t all = gn_ceil_div(along->target, along->dilation);
    for (size_t i = 0; i < GN_COUNT(lengths) && length < all; i++) {
        int next = (int)gn_round_up(lengths[i], choice->shape.up[axis]);
        if (next > length)
            return next;
    }
    return 0;
}

int gn_strip_next_length(const gn_strip_choice *choice, int axis, int length)
{
    if (!choice->shape.fitted && (axis == GN_COLUMNS || !choice->shape.walks))
        return next_common_length(choice, axis, length);
    const gn_strip_axis *along = &choice->launch.axis[axis];
    int64_t all = gn_ceil_div(along->target, along->dilation);
    int up = choice->shape.up[axis];
    if (axis == GN_COLUMNS)
        return length >= GN_MIN(gn_round_up(all, choice->shape.most_target_pack), 16) ? 0
                                                                                      : length + up;
    if (length >= all || length >= 256)
        return 0;

    /* The shortest that divides the rows among somewhat fewer strips. */
    int64_t strips = GN_MAX(gn_ceil_div(all, length + length / 8 + up), 1);
    if (length > 0)
        strips = GN_MAX(GN_MIN(strips, gn_ceil_div(all, length) - 1), 1);
    return (int)gn_round_up(gn_ceil_div(all, strips), up);
}

int gn_strip_steps(const gn_strip_shape *shape, int rows)
{
    return (int)gn_ceil_div(rows + shape->lag, shape->up[GN_ROWS]);
}

/* The multiply-adds of a source row for one slot. */
static double slot_products(const gn_strip_shape *shape)
{
    return (double)shape->taps[GN_COLUMNS] * shape->columns * shape->lane_channels *
           words_of(shape) / shape->up[GN_COLUMNS];
}

bool gn_strip_skips(const gn_strip_shape *shape, int rows)
{
    return shape->lag > 0 && (shape->lag - shape->lag / 3.0) * slot_products(shape) > 8.0 * rows;
}

static double straight_instructions(const gn_strip_shape *shape)
{
    const gn_strip_bounds *rows = &shape->bounds[GN_ROWS];
    const gn_strip_bounds *columns = &shape->bounds[GN_COLUMNS];
    int widening = shape->size == 2 ? shape->lane_channels : 0;
    int used = columns->end - columns->first;
    double pieces = (double)shape->source_pieces * used / shape->span;
    double unsure = ceil((double)(used - GN_MAX(columns->end_sure - columns->first_sure, 0)) /
                         shape->source_pack);
    int lines = rows->end - rows->first;
    int unsure_lines = lines - GN_MAX(rows->end_sure - rows->first_sure, 0);
    double layer = straight_products(shape) * words_of(shape) +
                   lines * (pieces + unsure + used * widening + 5) + unsure_lines * (pieces + 6);
    double target = shape->target_pieces + 2 +
                    shape->columns * widening *
                        (shape->of_filter || shape->target_pack * widening == 1 ? 1 : 0.5);
    if (shape->of_filter || shape->all_layers == 1)
        return layer + shape->rows * target + 80;
    layer += 25 + 2 * shape->taps[GN_ROWS] * shape->taps[GN_COLUMNS] * shape->lane_channels;
    return layer * shape->all_layers +
           shape->rows * (target + 0.5 * shape->columns * shape->lane_channels) + 60;
}

double gn_strip_instructions(const gn_strip_shape *shape, int rows)
{
    if (shape->rows > 0)
        return straight_instructions(shape);
    double widening = shape->size == 2 || shape->ahead == 1 ? shape->lane_channels : 0;
    int layers = shape->of_filter ? shape->layers : shape->all_layers;
    int taps = shape->taps[GN_ROWS] * shape->taps[GN_COLUMNS];
    int targets = shape->columns * shape->lane_channels;
    int steps = gn_strip_steps(shape, rows);
    bool branches = shape->of_filter || gn_strip_skips(shape, rows);
    double line = 1.5 * shape->source_pieces + shape->span * widening + 12 +
                  (branches ? 4 * shape->slots : 0);
    double step = layers * shape->down[GN_ROWS] * line + 10;
    if (shape->of_filter)
        step += shape->slots * targets * words_of(shape);
    else if (shape->layers < layers)
        step += layers * (taps * shape->lane_channels + 20);
    double products = layers * shape->taps[GN_ROWS] * slot_products(shape) *
                      (branches ? (double)rows / shape->up[GN_ROWS] : steps);
    double row = 1.5 * shape->target_pieces + (shape->size == 2 ? targets / 2.0 : 0);
    return steps * step + products + rows * row + 100 + 4 * shape->source_pieces;
}

/* The elements between a strip's columns, if only the channels decide that, and otherwise 0. */
static int fixed_step(const gn_conv *conv, const gn_conv_strides *strides, int64_t channels)
{
    int64_t stride = strides->axis[GN_COLUMNS];
    int64_t step = stride * conv->axis[GN_COLUMNS].dilation;
    bool fixed = stride == 1 || stride == conv->groups * channels;
    return fixed && step < 1 << 14 ? (int)step : 0;
}

bool gn_strip_is_flat(const gn_conv *conv)
{
    const gn_conv_axis *depth = &conv->axis[GN_DEPTH];
    return depth->source == 1 && depth->target == 1 && depth->filter == 1 && depth->pad == 0;
}

gpunn_status gn_strip_plan_shape(gpunn_context *context, const gn_problem *problem,
                                 const char *file, const char *macros,
                                 const gn_strip_choice *choice, gn_plan *plan)
{
    const gn_strip_shape *shape = &choice->shape;
    const gn_conv *conv = &choice->launch.base.conv;
    char all[640];
    snprintf(all, sizeof all,
             "%s ROWS=%d COLUMNS=%d LANE_CHANNELS=%d ALL_LAYERS=%d AHEAD=%d SOURCE_PACK=%d"
             " SOURCE_SKEW=%d TARGET_PACK=%d SOURCE_STEP=%d TARGET_STEP=%d DEPTH_FIRST=%d FLAT=%d",
             macros, shape->rows, shape->columns, shape->lane_channels, shape->all_layers,
             shape->ahead, shape->source_pack, shape->source_skew, shape->target_pack,
             fixed_step(conv, &conv->source, conv->source_channels),
             fixed_step(conv, &conv->target, conv->target_channels), shape->across,
             gn_strip_is_flat(conv));
    for (int axis = shape->rows > 0 ? GN_ROWS : GN_COLUMNS; axis < GN_CONV_AXES; axis++) {
        const gn_strip_bounds *bounds = &shape->bounds[axis];
        gn_append(all, sizeof all, " %s_BOUNDS=%d,%d,%d,%d,%d", axis == GN_ROWS ? "ROW" : "COLUMN",
                  bounds->first, bounds->first_sure, bounds->end_sure, bounds->end,
                  bounds->targets);
    }
    return gn_strip_plan(context, problem, file, all, choice, plan);
}
