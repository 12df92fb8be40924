/* Brings a GEMM problem into normal form, and describes its storage. */
#include "gemm/gemm.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

bool gn_gemm_broadcast(const gn_problem *problem, int operand, gpunn_tensor *wide)
{
    const gpunn_tensor *tensor = &problem->operand[operand];
    gpunn_tensor target = problem->operand[GN_GEMM_C];
    for (int back = 1; back <= 2 && operand != GN_GEMM_BIAS; back++)
        target.shape[target.rank - back] = tensor->shape[tensor->rank - back];
    return gn_tensor_broadcast(tensor, &target, wide);
}

void gn_product_transpose(gn_product *product)
{
    gn_product old = *product;
    product->m = old.n;
    product->n = old.m;
    product->swapped = !old.swapped;
    product->matrix[GN_GEMM_A] = old.matrix[GN_GEMM_B];
    product->matrix[GN_GEMM_B] = old.matrix[GN_GEMM_A];
    for (int i = 0; i < GN_GEMM_OPERANDS; i++) {
        gn_matrix *matrix = &product->matrix[i];
        int64_t row_stride = matrix->row_stride;
        matrix->row_stride = matrix->column_stride;
        matrix->column_stride = row_stride;
    }
}

/* Folds the fastest batch axis into m, if b stays the same along it and the rows run on. */
static bool fold_batch(gn_product *product)
{
    if (product->batch_rank == 0 || product->matrix[GN_GEMM_B].batch_stride[0] != 0)
        return false;
    for (int i = 0; i < GN_GEMM_OPERANDS && product->m > 1; i++) {
        const gn_matrix *matrix = &product->matrix[i];
        if (i != GN_GEMM_B && matrix->batch_stride[0] != matrix->row_stride * product->m)
            return false;
    }
    size_t rest = (GN_GEMM_BATCH_AXES - 1) * sizeof(int64_t);
    for (int i = 0; i < GN_GEMM_OPERANDS; i++) {
        gn_matrix *matrix = &product->matrix[i];
        if (i != GN_GEMM_B && product->m == 1)
            matrix->row_stride = matrix->batch_stride[0];
        memmove(matrix->batch_stride, matrix->batch_stride + 1, rest);
        matrix->batch_stride[GN_GEMM_BATCH_AXES - 1] = 0;
    }
    product->m *= product->batch_shape[0];
    product->batch /= product->batch_shape[0];
    memmove(product->batch_shape, product->batch_shape + 1, rest);
    product->batch_shape[GN_GEMM_BATCH_AXES - 1] = 1;
    product->batch_rank--;
    return true;
}

gn_product gn_product_of(const gn_problem *problem)
{
    const gpunn_tensor *a = &problem->operand[GN_GEMM_A];
    const gpunn_tensor *c = &problem->operand[GN_GEMM_C];
    int rank = c->rank;
    gn_product product = {
        .m = c->shape[rank - 2],
        .n = c->shape[rank - 1],
        .k = problem->option[GN_GEMM_ZERO_ALPHA] ? 0 : a->shape[a->rank - 1],
        .batch = 1,
        .reads_output = problem->reads_output,
        .is_bare = problem->unscaled && !problem->reads_output &&
                   !problem->option[GN_GEMM_ACTIVATION] && !gn_problem_has(problem, GN_GEMM_BIAS),
        .activation = gn_activation_load(&problem->option[GN_GEMM_ACTIVATION]),
    };
    product.matrix[GN_GEMM_A].conjugate = (int32_t)problem->option[GN_GEMM_CONJUGATE_A];
    product.matrix[GN_GEMM_B].conjugate = (int32_t)problem->option[GN_GEMM_CONJUGATE_B];

    gpunn_tensor wide[GN_GEMM_OPERANDS] = {0};
    int count = gn_problem_has(problem, GN_GEMM_BIAS) ? GN_GEMM_OPERANDS : GN_GEMM_BIAS;
    for (int i = 0; i < count; i++) {
        gn_gemm_broadcast(problem, i, &wide[i]);
        product.matrix[i].row_stride = wide[i].strides[rank - 2];
        product.matrix[i].column_stride = wide[i].strides[rank - 1];
        product.matrix[i].element_size = (int32_t)gpunn_type_size(wide[i].type);
        wide[i].rank = rank - 2;
    }
    gn_tensors_merge_axes(wide, count);
    product.batch_rank = wide[0].rank;
    for (int axis = 0; axis < GN_GEMM_BATCH_AXES; axis++) {
        int from = product.batch_rank - 1 - axis;
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): merging never raises a rank
        product.batch_shape[axis] = from < 0 ? 1 : wide[0].shape[from];
        product.batch *= product.batch_shape[axis];
        for (int i = 0; i < count && from >= 0; i++)
            product.matrix[i].batch_stride[axis] = wide[i].strides[from];
    }

    for (int side = 0; side < 2; side++) {
        while (fold_batch(&product))
            continue;
        gn_product_transpose(&product);
    }
    const gn_matrix *output = &product.matrix[GN_GEMM_C];
    if (product.m > 1 && product.n > 1 &&
        imaxabs(output->row_stride) < imaxabs(output->column_stride))
        gn_product_transpose(&product);
    return product;
}

void gn_product_bind(gn_product *product, const gn_arguments *arguments)
{
    for (int i = 0; i < GN_GEMM_OPERANDS; i++)
        product->matrix[i].data =
            product->matrix[i].element_size ? arguments->data[gn_product_source(product, i)] : NULL;
    memcpy(product->alpha, arguments->alpha, sizeof product->alpha);
    memcpy(product->beta, arguments->beta, sizeof product->beta);
}

void gn_product_offer_form(const gn_product *product, int operand, bool shared, gn_form form,
                           gn_plan *plan)
{
    int64_t role[] = {operand, operand == GN_GEMM_A ? product->m : product->n};
    form.key = XXH3_64bits_withSeed(role, sizeof role, form.key);
    form.key = XXH3_64bits_withSeed(&product->matrix[operand], sizeof(gn_matrix), form.key);
    if (!shared)
        form.key =
            XXH3_64bits_withSeed(product->batch_shape, sizeof product->batch_shape, form.key);
    plan->form[gn_product_source(product, operand) == GN_GEMM_B] = form;
}

/* The leading dimension of `lines` runs of `length` elements, or 0 if they are not so stored. */
static int64_t leading_of(int64_t lines, int64_t line_stride, int64_t length, int64_t stride)
{
    if (lines == 0 || length == 0)
        return GN_MAX(length, 1);
    if (length > 1 && stride != 1)
        return 0;
    if (lines == 1)
        return length;
    return line_stride >= length ? line_stride : 0;
}

gn_storage gn_product_storage(const gn_product *product, int operand)
{
    const gn_matrix *matrix = &product->matrix[operand];
    int64_t rows = gn_product_rows(product, operand);
    int64_t columns = gn_product_columns(product, operand);
    int64_t leading = leading_of(rows, matrix->row_stride, columns, matrix->column_stride);
    if (leading && (!matrix->conjugate || rows == 0 || columns == 0))
        return (gn_storage){'N', leading};
    leading = leading_of(columns, matrix->column_stride, rows, matrix->row_stride);
    if (leading && operand != GN_GEMM_C)
        return (gn_storage){matrix->conjugate ? 'C' : 'T', leading};
    return (gn_storage){0};
}

gpunn_status gn_product_check_storage(const gn_product *product)
{
    if (product->activation.residual_last)
        return gn_decline("it cannot add beta * c after the activation");
    if (GN_MAX(GN_MAX(product->m, product->n), product->k) > INT32_MAX)
        return gn_decline("an axis is too long for it");
    for (int i = 0; i < GN_GEMM_BIAS; i++) {
        gn_storage storage = gn_product_storage(product, i);
        if (!storage.form || storage.leading > INT32_MAX)
            return gn_decline("it cannot take the strides or the conjugation of %s",
                              gn_gemm_operation.operand_names[gn_product_source(product, i)]);
    }
    return GPUNN_OK;
}

int gn_product_alignment(const gn_problem *problem, const gn_product *product, int operand)
{
    const gn_matrix *matrix = &product->matrix[operand];
    uint64_t strides = (uint64_t)(matrix->column_stride == 1 ? 0 : matrix->column_stride);
    if (matrix->row_stride != 1 || matrix->column_stride == 1)
        strides |= (uint64_t)matrix->row_stride;
    for (int axis = 0; axis < product->batch_rank; axis++)
        strides |= (uint64_t)matrix->batch_stride[axis];
    uint64_t bytes = strides * (uint64_t)matrix->element_size | GN_MAX_ALIGNMENT |
                     problem->alignment[gn_product_source(product, operand)];
    return (int)(bytes & -bytes);
}

bool gn_product_along_k(const gn_product *product, int operand)
{
    const gn_matrix *matrix = &product->matrix[operand];
    int64_t k_stride = imaxabs(operand == GN_GEMM_A ? matrix->column_stride : matrix->row_stride);
    int64_t line_stride =
        imaxabs(operand == GN_GEMM_A ? matrix->row_stride : matrix->column_stride);
    return k_stride != 0 && (line_stride == 0 || k_stride <= line_stride);
}

bool gn_product_has_vectors(const gn_problem *problem, const gn_product *product, int operand,
                            bool along_k)
{
    const gn_matrix *matrix = &product->matrix[operand];
    int64_t stride = along_k == (operand == GN_GEMM_A) ? matrix->column_stride : matrix->row_stride;
    return stride == 1 && matrix->row_stride != matrix->column_stride &&
           gn_product_alignment(problem, product, operand) == GN_MAX_ALIGNMENT;
}
