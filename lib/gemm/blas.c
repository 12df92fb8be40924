/* GEMM on the CPU through the BLAS. An operand that the BLAS cannot take, for its type or its
 * strides, passes through the workspace block by block. */
#include "vendor/blas.h"
#include "gemm/gemm.h"
#include "layers/map.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

enum {
    PACKED_BLOCK = 1024,
    DIRECT_BLOCK = 1 << 30
};

typedef struct state {
    gn_product product;
    gpunn_type type; /* that the BLAS works in */
    int64_t block;   /* along m, n and k */
    struct side {
        gn_storage storage;
        bool packed;
        size_t offset;
        gn_plan *map[2][2]; /* for a whole or a last block of rows, and of columns */
    } side[GN_GEMM_BIAS];
} state;

/* A block of one operand. */
typedef struct window {
    int64_t row, column, rows, columns;
} window;

static int64_t block_length(const state *self, int64_t length, bool last)
{
    return last ? length % self->block : GN_MIN(length, self->block);
}

static gpunn_tensor block_tensor(const state *self, const gn_problem *problem, int operand,
                                 int64_t rows, int64_t columns)
{
    const gn_matrix *matrix = &self->product.matrix[operand];
    gpunn_type type = problem->operand[operand].type;
    size_t part = gpunn_type_size(type) >> gn_type_is_complex(type);
    return (gpunn_tensor){gn_stand_in(operand, part),
                          type,
                          2,
                          {rows, columns},
                          {matrix->row_stride, matrix->column_stride}};
}

/* Packs a block of a or b, or finishes one of c. A packed block keeps its operand's order. */
static gpunn_status plan_map(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                             int operand, int64_t rows, int64_t columns, gn_plan **map)
{
    const state *self = plan->state;
    const struct side *side = &self->side[operand];
    gpunn_tensor outside = block_tensor(self, problem, operand, rows, columns);
    gpunn_tensor bias = block_tensor(self, problem, GN_GEMM_BIAS, rows, columns);
    gpunn_tensor inside = gpunn_tensor_matrix(gn_stand_in(GN_GEMM_OPERANDS, GN_MAX_ALIGNMENT),
                                              self->type, rows, columns);
    inside.strides[0] = side->storage.form == 'N' ? side->storage.leading : 1;
    inside.strides[1] = side->storage.form == 'N' ? 1 : side->storage.leading;

    gn_request request = {.operation = &gn_map_operation, .alpha = {1}};
    if (operand == GN_GEMM_C) {
        request.operand[GN_OUTPUT] = &outside;
        request.operand[GN_MAP_INPUT] = side->packed ? &inside : &outside;
        request.operand[GN_MAP_BIAS] = bias.type ? &bias : NULL;
        request.option[GN_MAP_ACTIVATION] = self->product.activation;
        request.beta[0] = side->packed && problem->reads_output;
    } else {
        request.operand[GN_OUTPUT] = &inside;
        request.operand[GN_MAP_INPUT] = &outside;
        request.option[GN_MAP_CONJUGATE] = self->product.matrix[operand].conjugate;
    }
    return gn_plan_child(context, plan, problem, &request, 0, map);
}

static gpunn_status plan_side(gpunn_context *context, const gn_problem *problem, gn_plan *plan,
                              int operand)
{
    state *self = plan->state;
    struct side *side = &self->side[operand];
    bool epilogue = gn_problem_has(problem, GN_GEMM_BIAS) || self->product.activation;
    for (int edge = 0; edge < 4 && (side->packed || (operand == GN_GEMM_C && epilogue)); edge++) {
        int64_t rows = block_length(self, gn_product_rows(&self->product, operand), edge / 2);
        int64_t columns = block_length(self, gn_product_columns(&self->product, operand), edge % 2);
        if (rows > 0 && columns > 0)
            GN_TRY(plan_map(context, problem, plan, operand, rows, columns,
                            &side->map[edge / 2][edge % 2]));
    }
    return GPUNN_OK;
}

static void lay_out_blocks(gn_plan *plan)
{
    state *self = plan->state;
    plan->workspace = 0;
    for (int i = 0; i < GN_GEMM_BIAS; i++) {
        if (!self->side[i].packed)
            continue;
        int64_t rows = block_length(self, gn_product_rows(&self->product, i), false);
        int64_t columns = block_length(self, gn_product_columns(&self->product, i), false);
        bool by_rows = i == GN_GEMM_C || gn_product_along_k(&self->product, i) == (i == GN_GEMM_A);
        self->side[i].storage =
            (gn_storage){by_rows ? 'N' : 'T', GN_MAX(by_rows ? columns : rows, 1)};
        self->side[i].offset =
            gn_plan_reserve(plan, (size_t)(rows * columns) * gpunn_type_size(self->type));
    }
}

static gpunn_status plan_blas(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    GN_TRY(gn_library_load(GN_LIBRARY_BLAS));
    state *self = plan->state;
    self->product = gn_product_of(problem);
    gpunn_type input = problem->operand[GN_GEMM_A].type;
    self->type = gn_type_is_half(input) ? GPUNN_F32 : input;
    self->block = DIRECT_BLOCK;
    for (int i = 0; i < GN_GEMM_BIAS; i++) {
        struct side *side = &self->side[i];
        side->storage = gn_product_storage(&self->product, i);
        side->packed = problem->operand[i].type != self->type || !side->storage.form ||
                       side->storage.leading > INT_MAX;
        if (side->packed)
            self->block = PACKED_BLOCK;
    }
    for (lay_out_blocks(plan); plan->workspace > problem->workspace_limit && self->block > 1;) {
        self->block /= 2;
        lay_out_blocks(plan);
    }
    if (self->block != DIRECT_BLOCK)
        snprintf(plan->detail, sizeof plan->detail, "packed in blocks of %" PRId64, self->block);
    for (int i = 0; i < GN_GEMM_BIAS; i++)
        GN_TRY(plan_side(context, problem, plan, i));
    return GPUNN_OK;
}

static char *block_data(const gn_product *product, int operand, int64_t index, window at)
{
    return gn_matrix_at(&product->matrix[operand], gn_product_data(product, operand, index), at.row,
                        at.column);
}

static const gn_plan *map_of(const state *self, int operand, window at)
{
    return self->side[operand].map[at.rows < self->block][at.columns < self->block];
}

static gpunn_status get_factor(gpunn_context *context, const state *self, int operand,
                               int64_t index, window at, char *workspace, gn_blas_matrix *factor)
{
    const struct side *side = &self->side[operand];
    char *data = block_data(&self->product, operand, index, at);
    char *used = side->packed && workspace ? workspace + side->offset : data;
    *factor = (gn_blas_matrix){used, side->storage.form, (int)side->storage.leading};
    if (!side->packed || at.rows == 0 || at.columns == 0)
        return GPUNN_OK;
    gn_arguments packing = {.data = {[GN_OUTPUT] = used, [GN_MAP_INPUT] = data}, .alpha = {1}};
    return gn_plan_run(context, map_of(self, operand, at), &packing);
}

static gpunn_status run_block(gpunn_context *context, const state *self, int64_t index, window at,
                              char *workspace)
{
    static const double zero[2] = {0};
    static const double one[2] = {1};
    const gn_product *product = &self->product;
    const struct side *side = &self->side[GN_GEMM_C];
    char *output = block_data(product, GN_GEMM_C, index, at);
    char *sum = side->packed ? workspace + side->offset : output;
    const double *beta = side->packed ? zero : product->beta;

    for (int64_t k = 0; k == 0 || k < product->k; k += self->block, beta = one) {
        int64_t depth = GN_MIN(self->block, product->k - k);
        gn_blas_matrix a;
        gn_blas_matrix b;
        GN_TRY(get_factor(context, self, GN_GEMM_A, index, (window){at.row, k, at.rows, depth},
                          workspace, &a));
        GN_TRY(get_factor(context, self, GN_GEMM_B, index,
                          (window){k, at.column, depth, at.columns}, workspace, &b));
        gn_blas_gemm(self->type, (int)at.rows, (int)at.columns, (int)depth, product->alpha, a, b,
                     beta, sum, (int)side->storage.leading);
    }

    const gn_plan *map = map_of(self, GN_GEMM_C, at);
    if (!map)
        return GPUNN_OK;
    beta = side->packed ? product->beta : zero;
    gn_arguments finish = {.data = {[GN_OUTPUT] = output,
                                    [GN_MAP_INPUT] = sum,
                                    [GN_MAP_BIAS] = block_data(product, GN_GEMM_BIAS, index, at)},
                           .alpha = {1},
                           .beta = {beta[0], beta[1]}};
    return gn_plan_run(context, map, &finish);
}

static gpunn_status run_blas(gpunn_context *context, const gn_plan *plan,
                             const gn_arguments *arguments)
{
    state *self = plan->state;
    gn_product *product = &self->product;
    gn_product_bind(product, arguments);
    for (int64_t index = 0; index < product->batch; index++) {
        for (int64_t row = 0; row < product->m; row += self->block) {
            for (int64_t column = 0; column < product->n; column += self->block) {
                window at = {row, column, GN_MIN(self->block, product->m - row),
                             GN_MIN(self->block, product->n - column)};
                GN_TRY(run_block(context, self, index, at, arguments->workspace));
            }
        }
    }
    return GPUNN_OK;
}

const gn_method gn_gemm_blas = {
    .name = "blas",
    .device = GN_CPU,
    .library = GN_LIBRARY_BLAS,
    .state_size = sizeof(state),
    .plan = plan_blas,
    .run = run_blas,
};
