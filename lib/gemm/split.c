/* f32 GEMM on tensor cores: splits the operands into f16 pieces, multiplies those, and repairs what
 * the guard rejects. A product too large for the workspace goes in panels. */
#include "gemm/split.h"

#include "device/kernel.h"
#include "gemm/gemm.h"
#include "gemm/split_schedule.h"

#include <math.h>
#include <stdio.h>

enum {
    LEAST_K = 32, /* below this the error bound has no room for the split's own error */
    MOST_K = 1 << 28,
    MOST_SLOTS = 6,
    BRIEF = 40, /* microseconds */
    REPAIR_THREADS = 256,
    SQUARE_BYTES = GN_SPLIT_LINES * GN_SPLIT_LINES * 4,
    VARIANTS = 5 /* the rule's; then widths 1 and 2, each with and without shared tiles */
};

#define MOST_PANEL_BYTES 0x1p34 /* keeps a panel's indices within 32 bits */

typedef struct panel {
    int64_t matrices, slabs[2];
} panel;

typedef struct state {
    gn_split_gemm parameters;
    int parts;        /* 2 for complex */
    int64_t lines[2]; /* real rows and columns */
    bool shared[2];   /* one matrix serves the whole batch */
    panel largest;
    int width;
    bool may_share;
    size_t forms[2], rejected, counters, partial; /* places in the workspace */
    size_t piece_bytes[2];                        /* a form is a side's pieces, then its lines */
    gn_kernel split, multiply, repair;
} state;

/* Whether the repair runs on the f64 tensor cores, by half squares. That kernel is experimental. */
static bool repairs_wide(const gpunn_context *context, int parts)
{
    return parts == 1 && gn_gemm_has_fast_f64(context) && context->settings.experimental;
}

double gn_gemm_split_estimate(const gpunn_context *context, const gn_product *product, int parts)
{
    double down = ceil((double)product->m / GN_SPLIT_LINES) * (double)product->batch;
    double across = ceil((double)product->n * parts / GN_SPLIT_LINES);
    double blocks = ceil((double)product->k * parts / GN_SPLIT_DEPTH);
    double pieces = (down + across * (double)product->batch) * blocks * GN_SPLIT_SLAB_BYTES;
    int multiprocessors = context->device.multiprocessors;
    double usual = 9 + (gn_product_input_bytes(product) + pieces) / 2.5e6 +
                   gn_split_schedule_estimate(multiprocessors, down * across, blocks);
    if (!repairs_wide(context, parts))
        return usual;
    double halves =
        ceil((double)product->m / (GN_SPLIT_LINES / 2.0)) * (double)product->batch * across;
    double repair = ceil(halves / multiprocessors) * (2 + blocks * 2.5);
    return gn_gemm_time_for_rule((gn_gemm_time){usual, usual + repair}, product);
}

/* Three f16 products beat one of f32 where tensor cores are well over three times as fast: on the
 * data-centre cards. The others get this method from `measure`, or by name. */
static bool preferred(const gpunn_context *context, const gn_problem *problem)
{
    int capability = context->device.capability;
    if (problem->precision != GPUNN_PRECISION_ACCURATE ||
        (capability != 80 && capability != 90 && capability / 10 != 10))
        return false;
    gn_product product = gn_product_of(problem);
    int parts = 1 + gn_type_is_complex(problem->operand[GN_GEMM_A].type);
    return gn_gemm_split_estimate(context, &product, parts) <
           0.9 * gn_gemm_vendor_estimate(&product, parts);
}

static int64_t side_slabs(const state *self, const panel *size, int which)
{
    return size->slabs[which] * (self->shared[which] ? 1 : size->matrices);
}

static double panel_bytes(const state *self, const panel *size)
{
    double slab = (double)self->parameters.blocks * GN_SPLIT_SLAB_BYTES +
                  GN_SPLIT_LINES * sizeof(gn_split_line);
    return (double)(side_slabs(self, size, 0) + side_slabs(self, size, 1)) * slab +
           (double)size->matrices * (double)size->slabs[0] * (double)size->slabs[1] *
               GN_SPLIT_MASK_WORDS * 4;
}

/* Halves the batch, and then the longer side, until a panel fits or is one square. */
static panel largest_panel(const state *self, double room)
{
    panel size = {
        self->parameters.product.batch,
        {gn_ceil_div(self->lines[0], GN_SPLIT_LINES), gn_ceil_div(self->lines[1], GN_SPLIT_LINES)}};
    while (panel_bytes(self, &size) > GN_MIN(room, MOST_PANEL_BYTES)) {
        int64_t *cut =
            size.matrices > 1 ? &size.matrices : &size.slabs[size.slabs[1] > size.slabs[0]];
        if (*cut == 1)
            break;
        *cut = gn_ceil_div(*cut, 2);
    }
    return size;
}

static gn_split_schedule schedule_of(const gpunn_context *context, const state *self,
                                     const panel *size, int width)
{
    return gn_split_schedule_make(context->device.multiprocessors, (int)size->matrices,
                                  (int)size->slabs[0], (int)size->slabs[1], self->parameters.blocks,
                                  width, self->may_share);
}

/* A prepared constant can keep the form of a side that one panel covers. */
static void lay_out_side(gn_plan *plan, int which)
{
    state *self = plan->state;
    const gn_product *product = &self->parameters.product;
    size_t slabs = (size_t)side_slabs(self, &self->largest, which);
    self->piece_bytes[which] = slabs * (size_t)self->parameters.blocks * GN_SPLIT_SLAB_BYTES;
    size_t bytes = self->piece_bytes[which] + slabs * GN_SPLIT_LINES * sizeof(gn_split_line);
    self->forms[which] = gn_plan_reserve(plan, bytes);
    if (self->largest.slabs[which] * GN_SPLIT_LINES < self->lines[which] ||
        (!self->shared[which] && self->largest.matrices < product->batch))
        return;
    gn_product_offer_form(product, GN_GEMM_A + which, self->shared[which], (gn_form){bytes, 0},
                          plan);
}

static void lay_out(const gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                    int widest)
{
    state *self = plan->state;
    int multiprocessors = context->device.multiprocessors;
    size_t partial_bytes = (size_t)multiprocessors * 2 * (size_t)widest * SQUARE_BYTES;
    self->may_share = partial_bytes <= problem->workspace_limit / 2 && plan->variant < 3;
    self->parameters.counter_count = 1 + multiprocessors * GN_SPLIT_WARPS;
    self->counters = gn_plan_reserve(plan, (size_t)self->parameters.counter_count * 4);
    self->partial = gn_plan_reserve(plan, self->may_share ? partial_bytes : 0);

    self->largest = largest_panel(self, (double)problem->workspace_limit - (double)plan->workspace);
    const panel *size = &self->largest;
    for (int which = 0; which < 2; which++)
        lay_out_side(plan, which);
    self->rejected = gn_plan_reserve(
        plan, (size_t)(size->matrices * size->slabs[0] * size->slabs[1]) * GN_SPLIT_MASK_WORDS * 4);

    bool wide = schedule_of(context, self, size, 2).microseconds <
                schedule_of(context, self, size, 1).microseconds;
    self->width = GN_MIN(widest, plan->variant ? 2 - plan->variant % 2 : 1 + wide);
    plan->variants = VARIANTS;
    gn_split_schedule schedule = schedule_of(context, self, size, self->width);
    snprintf(plan->detail, sizeof plan->detail,
             "%d tiles of 128x%d, the last %d in shares of %d/%d", schedule.tiles,
             GN_SPLIT_LINES * self->width, schedule.tiles - schedule.whole_tiles, schedule.share,
             self->parameters.blocks);
}

static void describe_sides(const gpunn_context *context, const gn_problem *problem, state *self)
{
    gn_split_gemm *parameters = &self->parameters;
    const gn_product *product = &parameters->product;
    self->lines[0] = product->m;
    self->lines[1] = product->n * self->parts;
    for (int which = 0; which < 2; which++) {
        const gn_matrix *matrix = &product->matrix[GN_GEMM_A + which];
        self->shared[which] = true;
        for (int axis = 0; axis < product->batch_rank; axis++)
            self->shared[which] &= matrix->batch_stride[axis] == 0;
        parameters->unsplit[which] =
            gn_product_side(problem, product, GN_GEMM_A + which, GN_SPLIT_LINES);
        parameters->side[which].along_k = parameters->unsplit[which].along_k;
        parameters->side[which].aligned =
            gn_product_has_vectors(problem, product, GN_GEMM_A + which, true);
    }
    parameters->blocks = (int)gn_ceil_div(product->k * self->parts, GN_SPLIT_DEPTH);
    parameters->cluster = 1;
    /* Enough blocks for a line to stay in registers, and more while the card has room for them. */
    int64_t length = product->k * self->parts;
    int64_t strips = product->batch * gn_ceil_div(self->lines[0] + self->lines[1], GN_SPLIT_STRIP);
    int *cluster = &parameters->cluster;
    while (context->device.has_clusters && *cluster < GN_SPLIT_MAX_CLUSTER &&
           (length > (int64_t)*cluster * GN_SPLIT_STRIP_HELD ||
            (length > (int64_t)*cluster * GN_SPLIT_STRIP_HELD / 4 &&
             strips * *cluster <= context->device.multiprocessors)))
        *cluster *= 2;
}

static gpunn_status get_kernels(gpunn_context *context, state *self)
{
    int slots = (context->device.shared_memory - GN_SPLIT_OTHER_SHARED) / GN_SPLIT_SLAB_BYTES;
    slots = GN_MAX(GN_MIN(slots, MOST_SLOTS), 2);
    char macros[64];
    snprintf(macros, sizeof macros, "PARTS=%d SLABS=%d SLOTS=%d", self->parts, self->width, slots);
    GN_TRY(gn_kernel_get(
        context, "gemm/split_multiply.cu", macros, "split_multiply", GN_SPLIT_THREADS,
        (unsigned)(slots * GN_SPLIT_SLAB_BYTES + GN_SPLIT_OTHER_SHARED), &self->multiply));
    snprintf(macros, sizeof macros, "PARTS=%d", self->parts);
    GN_TRY(gn_kernel_get(context, "gemm/split_operands.cu", macros, "split_operands",
                         GN_SPLIT_STRIP_THREADS, 0, &self->split));
    if (repairs_wide(context, self->parts)) {
        GN_TRY(gn_kernel_get(context, "gemm/split_wide.cu", "", "split_wide", REPAIR_THREADS,
                             GN_SPLIT_WIDE_SHARED, &self->repair));
    } else {
        gn_append(macros, sizeof macros, " A_ALONG_K=%d B_ALONG_K=%d",
                  self->parameters.side[0].along_k, self->parameters.side[1].along_k);
        GN_TRY(gn_kernel_get(context, "gemm/split_repair.cu", macros, "split_repair",
                             REPAIR_THREADS, 0, &self->repair));
    }
    self->split.cluster = (unsigned)self->parameters.cluster;
    /* Overlapped launches save a microsecond each, but slow a long product by 2%. */
    bool brief = schedule_of(context, self, &self->largest, self->width).microseconds < BRIEF;
    self->split.overlaps = self->multiply.overlaps = brief;
    self->repair.overlaps = true;
    return GPUNN_OK;
}

static gpunn_status plan_split(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gpunn_type type = problem->operand[GN_GEMM_A].type;
    if (type != GPUNN_F32 && type != GPUNN_COMPLEX_F32)
        return gn_decline("it is for f32 and complex f32");
    if (problem->precision == GPUNN_PRECISION_IEEE)
        return gn_decline("the precision is ieee");
    if (context->device.capability < 80)
        return gn_decline("it needs compute capability 8.0");
    state *self = plan->state;
    self->parameters.product = gn_product_of(problem);
    self->parts = type == GPUNN_F32 ? 1 : 2;
    if (self->parameters.product.k < LEAST_K || self->parameters.product.k > MOST_K)
        return gn_decline("k must be from %d to 2^28", LEAST_K);

    bool wgmma = false;
    GN_TRY(gn_kernels_have_wgmma(context, &wgmma));
    describe_sides(context, problem, self);
    lay_out(context, problem, plan, wgmma ? 2 : 1);
    return get_kernels(context, self);
}

/* `at` is the panel's first matrix and first slabs. A side that is `ready` is already split. */
static gpunn_status run_panel(gpunn_context *context, state *self, const panel *at,
                              const bool ready[2])
{
    gn_split_gemm *parameters = &self->parameters;
    panel size = {GN_MIN(self->largest.matrices, parameters->product.batch - at->matrices), {0}};
    for (int which = 0; which < 2; which++) {
        gn_split_side *side = &parameters->side[which];
        int64_t first = at->slabs[which] * GN_SPLIT_LINES;
        side->first = which ? first / self->parts : first;
        side->count =
            (int)GN_MIN(self->lines[which] - first, self->largest.slabs[which] * GN_SPLIT_LINES);
        size.slabs[which] = side->slabs = (int)gn_ceil_div(side->count, GN_SPLIT_LINES);
        side->matrices = self->shared[which] ? 1 : (int)size.matrices;
        side->strips = side->matrices * side->slabs * (GN_SPLIT_LINES / GN_SPLIT_STRIP);
    }
    if (ready[1] || at->slabs[0] > 0)
        parameters->side[1].strips = 0;
    if (ready[0]) /* the splitting kernel must still run, to clear the counters */
        parameters->side[0].strips = parameters->side[1].strips == 0;
    gn_split_schedule schedule = schedule_of(context, self, &size, self->width);
    parameters->first_matrix = at->matrices;
    parameters->matrices = (int)size.matrices;
    parameters->tiles = schedule.tiles;
    parameters->whole_tiles = schedule.whole_tiles;
    parameters->share = schedule.share;

    int64_t strips = (int64_t)parameters->side[0].strips + parameters->side[1].strips;
    int64_t squares = size.matrices * size.slabs[0] * size.slabs[1];
    GN_TRY(gn_kernel_launch(context, &self->split, strips * parameters->cluster, parameters));
    GN_TRY(gn_kernel_launch(context, &self->multiply, schedule.grid, parameters));
    int each = 1 + repairs_wide(context, self->parts);
    return gn_kernel_launch(context, &self->repair, gn_kernel_grid(context, each * squares, each),
                            parameters);
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    state *self = plan->state;
    gn_split_gemm *parameters = &self->parameters;
    gn_product_bind(&parameters->product, arguments);
    char *workspace = arguments->workspace;
    parameters->counters = (uint32_t *)(workspace + self->counters);
    parameters->partial = (float *)(workspace + self->partial);
    parameters->rejected = (uint32_t *)(workspace + self->rejected);
    bool ready[2];
    for (int which = 0; which < 2; which++) {
        gn_kept_form kept = gn_product_kept(&parameters->product, GN_GEMM_A + which, arguments);
        char *form = kept.memory ? kept.memory : workspace + self->forms[which];
        parameters->side[which].pieces = form;
        parameters->side[which].lines = (gn_split_line *)(form + self->piece_bytes[which]);
        ready[which] = kept.ready;
    }

    const panel *step = &self->largest;
    for (int64_t matrix = 0; matrix < parameters->product.batch; matrix += step->matrices)
        for (int64_t right = 0; right * GN_SPLIT_LINES < self->lines[1]; right += step->slabs[1])
            for (int64_t down = 0; down * GN_SPLIT_LINES < self->lines[0]; down += step->slabs[0])
                GN_TRY(run_panel(context, self, &(panel){matrix, {down, right}}, ready));
    return GPUNN_OK;
}

const gn_method gn_gemm_split = {
    .name = "split",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .state_size = sizeof(state),
    .preferred = preferred,
    .plan = plan_split,
    .run = run,
};
