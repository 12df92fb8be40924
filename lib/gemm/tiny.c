/* GEMM for large batches of matrices of at most 32 x 32, compiled for the size. */
#include "device/kernel.h"
#include "gemm/gemm.h"

#include <stdio.h>

enum {
    MOST_LENGTH = 32,
    LEAST_BATCH = 512, /* that repays a compilation */
    THREADS = 256,
    SHARED_BYTES = 48 << 10,
    VARIANTS = 3
};

typedef struct state {
    gn_product product;
    gn_kernel kernel;
    int64_t blocks;
} state;

static bool is_tiny(const gn_product *product)
{
    return product->k > 0 && GN_MAX(GN_MAX(product->m, product->n), product->k) <= MOST_LENGTH;
}

static bool preferred(const gpunn_context *context, const gn_problem *problem)
{
    (void)context;
    gn_product product = gn_product_of(problem);
    return is_tiny(&product) && product.batch >= LEAST_BATCH;
}

static int matrix_bytes(const gn_product *product, int operand)
{
    return (int)(gn_product_rows(product, operand) * gn_product_columns(product, operand)) *
           product->matrix[operand].element_size;
}

/* Whether the whole batch is one aligned run of memory. */
static bool is_flat(const gn_problem *problem, const gn_product *product, int operand)
{
    const gn_matrix *matrix = &product->matrix[operand];
    int64_t rows = gn_product_rows(product, operand);
    int64_t columns = gn_product_columns(product, operand);
    bool rows_first = gn_product_by_rows(product, operand);
    return product->batch_rank == 1 && matrix->batch_stride[0] == rows * columns &&
           (rows == 1 || matrix->row_stride == (rows_first ? columns : 1)) &&
           (columns == 1 || matrix->column_stride == (rows_first ? 1 : rows)) &&
           problem->alignment[gn_product_source(product, operand)] == GN_MAX_ALIGNMENT;
}

typedef struct tiling {
    int rows, columns; /* of one thread */
    int threads;       /* for one product */
} tiling;

/* The tile with the least work, in multiply-adds and the loads that feed them, of those that leave
 * a thread at most `bytes` of input to fetch. */
static tiling choose_tile(const gn_product *product, int bytes)
{
    int most = product->matrix[GN_GEMM_A].element_size > 8 ? 8 : 24;
    int inputs = matrix_bytes(product, GN_GEMM_A) + matrix_bytes(product, GN_GEMM_B);
    tiling best = {1, 1, (int)(product->m * product->n)};
    int least = INT32_MAX;
    for (int rows = 1; rows <= GN_MIN(product->m, 6); rows++) {
        for (int columns = 1; columns <= GN_MIN(product->n, 6) && rows * columns <= most;
             columns++) {
            int threads = (int)(gn_ceil_div(product->m, rows) * gn_ceil_div(product->n, columns));
            int work = threads * (rows * columns + 4 * (rows + columns));
            if (inputs <= bytes * threads && work < least) {
                best = (tiling){rows, columns, threads};
                least = work;
            }
        }
    }
    return best;
}

/* The products for one block: whole vectors of each operand, within shared memory. */
static int choose_group(const gn_product *product, int threads_each)
{
    int bytes[GN_GEMM_BIAS];
    int multiple = 1;
    for (int i = 0; i < GN_GEMM_BIAS; i++) {
        bytes[i] = matrix_bytes(product, i);
        while (multiple * bytes[i] % GN_MAX_ALIGNMENT != 0)
            multiple *= 2;
        bytes[i] += bytes[i] % (2 * GN_MAX_ALIGNMENT) == 0 ? GN_MAX_ALIGNMENT : 0;
    }
    int fit = SHARED_BYTES / GN_MAX(bytes[GN_GEMM_A] + bytes[GN_GEMM_B], bytes[GN_GEMM_C]);
    return GN_MAX(GN_MIN(fit, THREADS / threads_each) / multiple, 1) * multiple;
}

static gpunn_status plan_tiny(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    static const int bytes_for_each_thread[VARIANTS] = {64, 32, 128};
    state *self = plan->state;
    const gn_product *product = &self->product;
    self->product = gn_product_of(problem);
    if (!is_tiny(product))
        return gn_decline("m, n and k must be from 1 to %d", MOST_LENGTH);
    tiling tile = choose_tile(product, bytes_for_each_thread[plan->variant % VARIANTS]);
    int group = choose_group(product, tile.threads);
    int threads = (int)gn_round_up((int64_t)group * tile.threads, 32);
    self->blocks = gn_ceil_div(product->batch, group);
    if (threads > 1024 || self->blocks > INT32_MAX)
        return gn_decline("it would need too many threads");
    plan->variants = VARIANTS;
    snprintf(plan->detail, sizeof plan->detail, "%d products a block, %dx%d outputs a thread",
             group, tile.rows, tile.columns);

    char macros[320];
    snprintf(macros, sizeof macros,
             "INPUT=%s OUTPUT=%s M=%d N=%d K=%d TILE_M=%d TILE_N=%d GROUP=%d THREADS=%d",
             gn_type_kernel_name(problem->operand[GN_GEMM_A].type),
             gn_type_kernel_name(problem->operand[GN_GEMM_C].type), (int)product->m,
             (int)product->n, (int)product->k, tile.rows, tile.columns, group, threads);
    for (int i = 0; i < GN_GEMM_BIAS; i++)
        gn_append(macros, sizeof macros, " %c_FLAT=%d %c_BY_ROWS=%d", "CAB"[i],
                  is_flat(problem, product, i), "CAB"[i], gn_product_by_rows(product, i));
    GN_TRY(gn_kernel_get(context, "gemm/tiny.cu", macros, "tiny_gemm", (unsigned)threads, 0,
                         &self->kernel));
    self->kernel.overlaps = true;
    return GPUNN_OK;
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    state *self = plan->state;
    gn_product_bind(&self->product, arguments);
    return gn_kernel_launch(context, &self->kernel, self->blocks, &self->product);
}

const gn_method gn_gemm_tiny = {
    .name = "tiny",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .state_size = sizeof(state),
    .preferred = preferred,
    .plan = plan_tiny,
    .run = run,
};
