/* The GEMM operation: its options, its normal form and its methods. */
#ifndef GN_GEMM_GEMM_H
#define GN_GEMM_GEMM_H

#include "core/context.h"
#include "gemm/side.h"
#include "layers/activation.h"

/* Options. The operands are GN_GEMM_C, GN_GEMM_A, GN_GEMM_B and GN_GEMM_BIAS. */
enum {
    GN_GEMM_ACTIVATION, /* by gn_activation_store; the residual is beta * c */
    GN_GEMM_CONJUGATE_A = GN_ACTIVATION_OPTIONS,
    GN_GEMM_CONJUGATE_B,
    GN_GEMM_ZERO_ALPHA
};

extern const gn_operation gn_gemm_operation;
extern const gn_method gn_gemm_blas, gn_gemm_cublaslt, gn_gemm_cublaslt_any, gn_gemm_portable,
    gn_gemm_small, gn_gemm_fused, gn_gemm_split, gn_gemm_stream, gn_gemm_tiny, gn_gemm_repack,
    gn_gemm_repack_cpu;

/* Gives an operand the batch axes of c, and the bias its whole shape. False if it cannot. */
bool gn_gemm_broadcast(const gn_problem *problem, int operand, gpunn_tensor *wide);

/* The normal form of a valid problem, without data. c's rows are its slower axis, batch axes are
 * merged, and a batch that shares one b is folded into m. */
gn_product gn_product_of(const gn_problem *problem);

/* The same product of the transposes, in the other order. */
void gn_product_transpose(gn_product *product);

/* Fills in one call's pointers, alpha and beta. */
void gn_product_bind(gn_product *product, const gn_arguments *arguments);

/* The problem's operand that plays this part in the product. */
static inline int gn_product_source(const gn_product *product, int operand)
{
    bool factor = operand == GN_GEMM_A || operand == GN_GEMM_B;
    return factor && product->swapped ? GN_GEMM_A + GN_GEMM_B - operand : operand;
}

/* Lets a prepared constant keep what the plan derives from the whole of a or b: from one matrix if
 * the batch shares it. The key need tell only what the product does not. */
void gn_product_offer_form(const gn_product *product, int operand, bool shared, gn_form form,
                           gn_plan *plan);

static inline gn_kept_form gn_product_kept(const gn_product *product, int operand,
                                           const gn_arguments *arguments)
{
    return arguments->kept[gn_product_source(product, operand) == GN_GEMM_B];
}

static inline int64_t gn_product_rows(const gn_product *product, int operand)
{
    return operand == GN_GEMM_B ? product->k : product->m;
}

static inline int64_t gn_product_columns(const gn_product *product, int operand)
{
    return operand == GN_GEMM_A ? product->k : product->n;
}

/* Real floating-point operations, were the type real. */
static inline double gn_product_operations(const gn_product *product)
{
    return 2 * (double)product->batch * (double)product->m * (double)product->n *
           (double)product->k;
}

/* Of a and b, counting each matrix of the batch. */
static inline double gn_product_input_bytes(const gn_product *product)
{
    return (double)product->batch * (double)(product->m + product->n) * (double)product->k *
           product->matrix[GN_GEMM_A].element_size;
}

/* The same with c. */
static inline double gn_product_bytes(const gn_product *product)
{
    return gn_product_input_bytes(product) + (double)product->batch * (double)product->m *
                                                 (double)product->n *
                                                 product->matrix[GN_GEMM_C].element_size;
}

static inline char *gn_matrix_at(const gn_matrix *matrix, char *start, int64_t row, int64_t column)
{
    int64_t offset = row * matrix->row_stride + column * matrix->column_stride;
    return start ? start + offset * matrix->element_size : NULL;
}

/* How the BLAS interfaces would name a matrix: row-major as it is ('N'), transposed ('T') or also
 * conjugated ('C'). The form is 0 if they cannot. */
typedef struct gn_storage {
    char form;
    int64_t leading;
} gn_storage;

gn_storage gn_product_storage(const gn_product *product, int operand);

/* Declines unless a, b and c all have a storage, with 32-bit sizes, and beta * c is added first. */
gpunn_status gn_product_check_storage(const gn_product *product);

/* The power of two, up to 16 bytes, that divides the start of each row or column of a matrix. */
int gn_product_alignment(const gn_problem *problem, const gn_product *product, int operand);

/* Whether memory runs along k in a or b, rather than along the rows of a or the columns of b. */
bool gn_product_along_k(const gn_product *product, int operand);

/* Whether memory runs along the rows of a, b or c, as it always does for c. */
static inline bool gn_product_by_rows(const gn_product *product, int operand)
{
    return operand == GN_GEMM_C || gn_product_along_k(product, operand) == (operand == GN_GEMM_A);
}

/* Whether a or b can be read as aligned groups of 16 bytes, along k or else along its lines. */
bool gn_product_has_vectors(const gn_problem *problem, const gn_product *product, int operand,
                            bool along_k);

/* a or b, in tiles of `extent` lines. */
gn_side gn_product_side(const gn_problem *problem, const gn_product *product, int operand,
                        int extent);

/* The long side and then the short one. */
void gn_product_sides(const gn_problem *problem, const gn_product *product, const int extent[2],
                      gn_side sides[2]);

/* Whether the card's tensor cores multiply f64 as fast as its plain units do f32. */
static inline bool gn_gemm_has_fast_f64(const gpunn_context *context)
{
    return context->device.capability == 80 || context->device.capability == 90;
}

/* Declines unless the problem is f32 that may run on tensor cores. */
gpunn_status gn_gemm_check_f32(const gn_problem *problem);

/* Rough microseconds on an H100 for an f32 product, or a complex one if `parts` is 2. Only their
 * order matters: the rules choose by it. */
double gn_gemm_vendor_estimate(const gn_product *product, int parts);
double gn_gemm_fused_estimate(const gpunn_context *context, const gn_product *product);
double gn_gemm_split_estimate(const gpunn_context *context, const gn_product *product, int parts);

/* A guarded method's time on ordinary data, and when every output is computed again. */
typedef struct gn_gemm_time {
    double usual, worst;
} gn_gemm_time;

/* The usual time, unless the worst is over twice the vendor's: then it cannot win. */
double gn_gemm_time_for_rule(gn_gemm_time time, const gn_product *product);

/* Plans the bias (if `adds_bias`) and the activation as a pass over c. `*epilogue` stays NULL when
 * there is neither, and running that does nothing. */
gpunn_status gn_gemm_plan_epilogue(gpunn_context *context, gn_plan *plan, const gn_problem *problem,
                                   bool adds_bias, gn_plan **epilogue);
gpunn_status gn_gemm_run_epilogue(gpunn_context *context, const gn_plan *epilogue,
                                  const gn_arguments *arguments);

#endif
