/* GEMM through copies of the operands that the vendor cannot take, or takes slowly: odd strides and
 * conjugations on either device, 16-bit types on the CPU, and unaligned 16-bit rows on a GPU.
 * The product goes in blocks whose copies fit in the workspace. */
#include "gemm/gemm.h"
#include "layers/map.h"

#include <inttypes.h>
#include <stdio.h>

/* The axes along which blocks are cut. A set of them, as bits, says where a block is a short one.
 */
enum {
    BATCH,
    M,
    N,
    K,
    AXES,
    EDGES = 1 << AXES
};

enum {
    CPU_ROOM = 32 << 20,    /* larger blocks gain nothing there */
    VENDOR_ROOM = 32 << 20, /* for the product itself, on a GPU */
    ROW_ALIGNMENT = 128,
    LEAST_SIDE = 64 /* of a block, before k is cut too */
};

static const int row_axis[GN_GEMM_OPERANDS] = {M, M, K, M};
static const int column_axis[GN_GEMM_OPERANDS] = {N, K, N, N};

typedef struct state {
    gn_product product;
    int64_t length[AXES], block[AXES];
    int64_t multiple[AXES]; /* the product sees a block's length rounded up to this */
    struct side {
        bool packed;
        gpunn_tensor copy; /* of a whole block */
        size_t offset;
    } side[GN_GEMM_BIAS];
    size_t vendor_offset;
    gn_plan *map[GN_GEMM_BIAS][EDGES], *clear[GN_GEMM_BIAS][EDGES];
    gn_plan *multiply[2][EDGES]; /* for the first block of k, and for those that add to it */
} state;

static bool is_half_on_gpu(const gpunn_context *context, const gn_problem *problem)
{
    return context->device.kind == GN_CUDA && gn_type_is_half(problem->operand[GN_GEMM_A].type);
}

/* The axis along which an operand's memory runs. */
static int fast_axis(const gn_product *product, int operand)
{
    return gn_product_by_rows(product, operand) ? column_axis[operand] : row_axis[operand];
}

static bool is_padded(const state *self, int axis)
{
    return self->length[axis] % self->multiple[axis] != 0;
}

static bool needs_copy(const gpunn_context *context, const gn_problem *problem, const state *self,
                       int operand)
{
    const gn_matrix *matrix = &self->product.matrix[operand];
    gn_storage storage = gn_product_storage(&self->product, operand);
    if (!storage.form || storage.leading > INT32_MAX ||
        (operand == GN_GEMM_C && self->product.activation.residual_last))
        return true;
    if (context->device.kind == GN_CPU)
        return gn_type_is_half(problem->operand[operand].type);
    int alignment = is_half_on_gpu(context, problem) ? GN_MAX_ALIGNMENT : matrix->element_size;
    return matrix->batch_stride[0] < 0 ||
           gn_product_alignment(problem, &self->product, operand) < alignment ||
           is_padded(self, row_axis[operand]) || is_padded(self, column_axis[operand]);
}

/* On a GPU, when there is arithmetic enough to repay the copies and their launches, or when
 * cuBLASLt cannot go without them. */
static bool preferred(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    gn_product product = gn_product_of(problem);
    return product.activation.residual_last ||
           (GN_MIN(GN_MIN(product.m, product.n), product.k) >= 256 &&
            gn_product_operations(&product) >= 3e9);
}

static int64_t block_length(const state *self, int axis, int edge)
{
    return edge >> axis & 1 ? self->length[axis] % self->block[axis] : self->block[axis];
}

static bool is_shared(const state *self, int operand)
{
    return operand != GN_GEMM_C && self->product.matrix[operand].batch_stride[0] == 0;
}

/* A block of the caller's operand. */
static gpunn_tensor outside(const state *self, const gn_problem *problem, int operand, int edge)
{
    const gn_matrix *matrix = &self->product.matrix[operand];
    int alignment = gn_product_alignment(problem, &self->product, operand);
    return (gpunn_tensor){gn_stand_in(operand, (size_t)alignment),
                          problem->operand[operand].type,
                          3,
                          {is_shared(self, operand) ? 1 : block_length(self, BATCH, edge),
                           block_length(self, row_axis[operand], edge),
                           block_length(self, column_axis[operand], edge)},
                          {matrix->batch_stride[0], matrix->row_stride, matrix->column_stride}};
}

static int64_t padded_length(const state *self, int axis, int edge)
{
    return gn_round_up(block_length(self, axis, edge), self->multiple[axis]);
}

/* The same block as the product sees it. */
static gpunn_tensor inside(const state *self, const gn_problem *problem, int operand, int edge)
{
    gpunn_tensor block = outside(self, problem, operand, edge);
    if (!self->side[operand].packed)
        return block;
    gpunn_tensor copy = self->side[operand].copy;
    copy.shape[0] = block.shape[0];
    copy.shape[1] = padded_length(self, row_axis[operand], edge);
    copy.shape[2] = padded_length(self, column_axis[operand], edge);
    return copy;
}

/* A copy keeps its operand's order. Sums that go on over several blocks of k stay in f32. */
static void lay_out(const gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    state *self = plan->state;
    plan->workspace = 0;
    for (int i = 0; i < GN_GEMM_BIAS; i++) {
        bool cut_sum = i == GN_GEMM_C && self->block[K] < self->length[K];
        self->side[i].packed = needs_copy(context, problem, self, i) || cut_sum;
        if (!self->side[i].packed)
            continue;
        gpunn_tensor copy = inside(self, problem, i, 0);
        copy.type = problem->operand[i].type;
        if (gn_type_is_half(copy.type) && (context->device.kind == GN_CPU || cut_sum))
            copy.type = GPUNN_F32;
        int64_t size = (int64_t)gpunn_type_size(copy.type);
        int fast = fast_axis(&self->product, i) == column_axis[i] ? 2 : 1;
        int64_t row_bytes = GN_MAX(copy.shape[fast], 1) * size;
        int alignment = row_bytes > 8 * (int64_t)ROW_ALIGNMENT ? ROW_ALIGNMENT : GN_MAX_ALIGNMENT;
        copy.data = gn_stand_in(GN_GEMM_OPERANDS + i, GN_MAX_ALIGNMENT);
        copy.rank = 3;
        copy.strides[fast] = 1;
        copy.strides[3 - fast] = gn_round_up(row_bytes, alignment) / size;
        copy.strides[0] = copy.strides[3 - fast] * copy.shape[3 - fast];
        self->side[i].copy = copy;
        self->side[i].offset =
            gn_plan_reserve(plan, (size_t)(copy.strides[0] * copy.shape[0] * size));
    }
}

/* The axis of k in a block of a or b. */
static int k_place(int operand)
{
    return operand == GN_GEMM_A ? 2 : 1;
}

/* Halves the batch, then the longer of m and n, and k only when it is much the longest. Blocks stay
 * multiples of 8, which keeps their alignment. */
static bool shrink(state *self)
{
    int64_t *block = self->block;
    int axis = block[N] > block[M] ? N : M;
    if (block[K] > 8 * block[axis] || (block[axis] <= LEAST_SIDE && block[K] > block[axis]))
        axis = K;
    if (block[BATCH] > 1)
        block[BATCH] = gn_ceil_div(block[BATCH], 2);
    else if (block[axis] > 8)
        block[axis] = gn_round_up(block[axis] / 2, 8);
    else
        return false;
    return true;
}

static gpunn_status plan_map(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                             int operand, int edge)
{
    state *self = plan->state;
    gpunn_tensor block = outside(self, problem, operand, edge);
    gpunn_tensor copy = inside(self, problem, operand, edge);
    gpunn_tensor bias = outside(self, problem, GN_GEMM_BIAS, edge);
    int64_t padding = padded_length(self, K, edge) - block_length(self, K, edge);
    if (operand != GN_GEMM_C && padding > 0) {
        /* Padding along m or n gives outputs that nothing reads. Along k it must be zero. */
        gpunn_tensor strip = copy;
        strip.shape[k_place(operand)] = padding;
        strip.data = gn_stand_in(0, gpunn_type_size(strip.type));
        gn_request zero = {.operation = &gn_map_operation, .operand = {&strip}, .alpha = {1}};
        GN_TRY(gn_plan_child(context, plan, problem, &zero, 0, &self->clear[operand][edge]));
    }
    copy.shape[1] = block.shape[1];
    copy.shape[2] = block.shape[2];
    gn_request request = {.operation = &gn_map_operation, .operand = {&copy, &block}, .alpha = {1}};
    request.option[GN_MAP_CONJUGATE] = self->product.matrix[operand].conjugate;
    if (operand == GN_GEMM_C) {
        request.operand[GN_OUTPUT] = &block;
        request.operand[GN_MAP_INPUT] = &copy;
        request.operand[GN_MAP_BIAS] = bias.type ? &bias : NULL;
        gn_activation_store(self->product.activation, &request.option[GN_MAP_ACTIVATION]);
        request.beta[0] = problem->reads_output;
    }
    return gn_plan_child(context, plan, problem, &request, 0, &self->map[operand][edge]);
}

/* When c is used as it is, the product does the whole epilogue too. */
static gpunn_status plan_product(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                                 bool adds, int edge)
{
    state *self = plan->state;
    gpunn_tensor tensors[GN_GEMM_OPERANDS] = {[GN_GEMM_BIAS] =
                                                  outside(self, problem, GN_GEMM_BIAS, edge)};
    gn_request request = {
        .operation = &gn_gemm_operation, .alpha = {problem->unscaled ? 1 : 2}, .beta = {adds}};
    for (int i = 0; i < GN_GEMM_BIAS; i++) {
        tensors[i] = inside(self, problem, i, edge);
        request.operand[i] = &tensors[i];
    }
    request.option[GN_GEMM_CONJUGATE_A] =
        !self->side[GN_GEMM_A].packed && self->product.matrix[GN_GEMM_A].conjugate;
    request.option[GN_GEMM_CONJUGATE_B] =
        !self->side[GN_GEMM_B].packed && self->product.matrix[GN_GEMM_B].conjugate;
    if (!self->side[GN_GEMM_C].packed) {
        request.operand[GN_GEMM_BIAS] = tensors[GN_GEMM_BIAS].type ? &tensors[GN_GEMM_BIAS] : NULL;
        gn_activation_store(self->product.activation, &request.option[GN_GEMM_ACTIVATION]);
        request.beta[0] = problem->reads_output;
    }
    size_t room =
        (problem->workspace_limit - self->vendor_offset) & ~(size_t)(GN_WORKSPACE_ALIGNMENT - 1);
    gn_plan **child = &self->multiply[adds][edge];
    GN_TRY(gn_plan_child(context, plan, problem, &request, room, child));
    plan->workspace = GN_MAX(plan->workspace, self->vendor_offset + (*child)->workspace);
    return GPUNN_OK;
}

static gpunn_status plan_block(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                               int edge)
{
    state *self = plan->state;
    for (int axis = 0; axis < AXES; axis++)
        if (edge >> axis & 1 && (self->length[axis] == 0 || block_length(self, axis, edge) == 0))
            return GPUNN_OK;
    for (int i = 0; i < GN_GEMM_BIAS; i++)
        if (self->side[i].packed && (i == GN_GEMM_C || self->length[K] > 0))
            GN_TRY(plan_map(context, problem, plan, i, edge));
    for (int adds = edge >> K & 1; adds <= (self->block[K] < self->length[K]); adds++)
        GN_TRY(plan_product(context, problem, plan, adds, edge));
    return GPUNN_OK;
}

/* A prepared constant can keep a copy that is one block. Its padding depends on the other operand.
 */
static void offer_copy(gn_plan *plan, int operand)
{
    const state *self = plan->state;
    const gpunn_tensor *copy = &self->side[operand].copy;
    bool whole = self->side[operand].packed && self->block[BATCH] == self->product.batch;
    for (int axis = M; axis <= K; axis++)
        whole &= self->block[axis] == self->length[axis];
    if (!whole)
        return;
    gn_form form = {(size_t)(copy->strides[0] * copy->shape[0]) * gpunn_type_size(copy->type),
                    (uint64_t)self->multiple[K]};
    gn_product_offer_form(&self->product, operand, is_shared(self, operand), form, plan);
}

static gpunn_status plan_repack(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    state *self = plan->state;
    const gn_product *product = &self->product;
    self->product = gn_product_of(problem);
    int64_t lengths[AXES] = {product->batch_shape[0], product->m, product->n, product->k};
    bool needed = false;
    for (int axis = 0; axis < AXES; axis++) {
        self->length[axis] = lengths[axis];
        self->block[axis] = GN_MIN(lengths[axis], INT32_MAX / 8 * 8);
        self->multiple[axis] = 1;
        needed |= axis != BATCH && lengths[axis] > INT32_MAX;
    }
    /* cuBLASLt's fast kernels want whole groups of 8 along memory, besides aligned rows. */
    for (int i = 0; i < GN_GEMM_BIAS && is_half_on_gpu(context, problem); i++)
        self->multiple[fast_axis(product, i)] = 8;
    for (int i = 0; i < GN_GEMM_BIAS; i++)
        needed |= needs_copy(context, problem, self, i);
    if (!needed)
        return gn_decline("no operand needs it");
    /* Without NVRTC the copies would pass through the host: worse than any kernel of cuBLASLt's. */
    if (context->device.kind == GN_CUDA && gn_product_check_storage(product) == GPUNN_OK)
        GN_TRY(gn_library_load(GN_LIBRARY_NVRTC));

    size_t room = problem->workspace_limit;
    room = context->device.kind == GN_CPU ? GN_MIN(room, CPU_ROOM)
                                          : room - GN_MIN(room / 8, VENDOR_ROOM);
    for (lay_out(context, problem, plan); plan->workspace > room; lay_out(context, problem, plan))
        if (!shrink(self))
            return gn_decline("it needs %zu bytes of workspace, and the limit is %zu",
                              plan->workspace, problem->workspace_limit);
    self->vendor_offset = plan->workspace;
    offer_copy(plan, GN_GEMM_A);
    offer_copy(plan, GN_GEMM_B);
    for (int edge = 0; edge < EDGES; edge++)
        GN_TRY(plan_block(context, problem, plan, edge));
    snprintf(plan->detail, sizeof plan->detail,
             "blocks of %" PRId64 "x%" PRId64 "x%" PRId64 " by %s", self->block[M], self->block[N],
             self->block[K], self->multiply[0][0]->method->name);
    return GPUNN_OK;
}

static gpunn_status pack(gpunn_context *context, const state *self, int operand, int edge,
                         void *block, void *copy)
{
    GN_TRY(gn_plan_run(context, self->map[operand][edge],
                       &(gn_arguments){.data = {copy, block}, .alpha = {1}}));
    if (!self->clear[operand][edge])
        return GPUNN_OK;
    const gpunn_tensor *layout = &self->side[operand].copy;
    int64_t start = block_length(self, K, edge) * layout->strides[k_place(operand)];
    char *strip = (char *)copy + (size_t)start * gpunn_type_size(layout->type);
    return gn_plan_run(context, self->clear[operand][edge],
                       &(gn_arguments){.data = {strip}, .alpha = {1}});
}

/* `at` is the block's corner. An operand's copy serves until the loops move along one of its axes.
 */
static gpunn_status run_block(gpunn_context *context, const state *self, const int64_t at[AXES],
                              const gn_arguments *arguments)
{
    char *workspace = arguments->workspace;
    const gn_product *product = &self->product;
    int edge = 0;
    for (int axis = 0; axis < AXES; axis++)
        edge |= (self->length[axis] - (axis == BATCH ? at[axis] % self->length[axis] : at[axis]) <
                 self->block[axis])
                << axis;
    char *block[GN_GEMM_OPERANDS];
    gn_arguments multiply = {.alpha = {product->alpha[0], product->alpha[1]}};
    for (int i = 0; i < GN_GEMM_OPERANDS; i++) {
        block[i] = gn_matrix_at(&product->matrix[i], gn_product_data(product, i, at[BATCH]),
                                at[row_axis[i]], at[column_axis[i]]);
        multiply.data[i] = i < GN_GEMM_BIAS && self->side[i].packed && workspace
                               ? workspace + self->side[i].offset
                               : block[i];
    }
    multiply.workspace = workspace ? workspace + self->vendor_offset : NULL;

    bool whole_k = self->block[K] == self->length[K];
    bool ready[] = {[GN_GEMM_A] = whole_k && at[N] > 0,
                    [GN_GEMM_B] = whole_k && at[M] > 0 && self->block[N] == self->length[N]};
    for (int i = GN_GEMM_A; i <= GN_GEMM_B; i++) {
        gn_kept_form kept = gn_product_kept(product, i, arguments);
        multiply.data[i] = kept.memory ? kept.memory : multiply.data[i];
        if (self->map[i][edge] && !ready[i] && !kept.ready)
            GN_TRY(pack(context, self, i, edge, block[i], multiply.data[i]));
    }

    bool packed = self->side[GN_GEMM_C].packed;
    multiply.beta[0] = packed ? at[K] > 0 : product->beta[0];
    multiply.beta[1] = packed ? 0 : product->beta[1];
    GN_TRY(gn_plan_run(context, self->multiply[at[K] > 0][edge], &multiply));
    if (!packed || at[K] + self->block[K] < self->length[K])
        return GPUNN_OK;
    gn_arguments finish = {
        .data = {block[GN_GEMM_C], multiply.data[GN_GEMM_C], [GN_MAP_BIAS] = block[GN_GEMM_BIAS]},
        .alpha = {1},
        .beta = {product->beta[0], product->beta[1]}};
    return gn_plan_run(context, self->map[GN_GEMM_C][edge], &finish);
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    state *self = plan->state;
    gn_product_bind(&self->product, arguments);
    const int64_t *length = self->length;
    const int64_t *block = self->block;
    int64_t at[AXES] = {0};
    for (; at[BATCH] < self->product.batch;
         at[BATCH] += GN_MIN(block[BATCH], length[BATCH] - at[BATCH] % length[BATCH]))
        for (at[M] = 0; at[M] < length[M]; at[M] += block[M])
            for (at[N] = 0; at[N] < length[N]; at[N] += block[N])
                for (at[K] = 0; at[K] < GN_MAX(length[K], 1); at[K] += GN_MAX(block[K], 1))
                    GN_TRY(run_block(context, self, at, arguments));
    return GPUNN_OK;
}

const gn_method gn_gemm_repack = {
    .name = "repack",
    .device = GN_CUDA,
    .library = GN_LIBRARY_CUBLAS,
    .state_size = sizeof(state),
    .preferred = preferred,
    .plan = plan_repack,
    .run = run,
};

const gn_method gn_gemm_repack_cpu = {
    .name = "repack",
    .device = GN_CPU,
    .library = GN_LIBRARY_BLAS,
    .state_size = sizeof(state),
    .plan = plan_repack,
    .run = run,
};
