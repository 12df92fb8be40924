/* gpunn_gemm: its rules and its table of methods. */
#include "gemm/gemm.h"

#include <gpunn/gemm.h>

#include <inttypes.h>

static const gn_method *const methods[] = {
    &gn_gemm_blas,                      /* CPU */
    &gn_gemm_repack_cpu, &gn_gemm_tiny, /* many small products */
    &gn_gemm_small,                     /* f32 that is bound by latency or by memory */
    &gn_gemm_fused,                     /* skinny and mid-size f32, in f16 pieces */
    &gn_gemm_stream,                    /* the same in TF32 pieces */
    &gn_gemm_split,                     /* large f32 */
    &gn_gemm_repack,                    /* layouts that slow cuBLASLt down */
    &gn_gemm_cublaslt,                  /* the rest */
    &gn_gemm_portable,   &gn_gemm_cublaslt_any, NULL,
};

static gpunn_status validate_types(const gn_problem *problem)
{
    gpunn_type a = problem->operand[GN_GEMM_A].type;
    gpunn_type b = problem->operand[GN_GEMM_B].type;
    gpunn_type c = problem->operand[GN_GEMM_C].type;
    gpunn_type bias = problem->operand[GN_GEMM_BIAS].type;
    int64_t activation = problem->option[GN_GEMM_ACTIVATION];
    if (a != b)
        return gn_invalid("a has type %s and b has type %s, but they must have one type",
                          gpunn_type_name(a), gpunn_type_name(b));
    if (gn_type_is_integer(a))
        return gn_invalid("a has type %s, but must be floating-point; gpunn_copy converts it",
                          gpunn_type_name(a));
    if (c != a && !(gn_type_is_half(a) && c == GPUNN_F32))
        return gn_invalid("c has type %s, but with %s inputs it must be %s%s", gpunn_type_name(c),
                          gpunn_type_name(a), gpunn_type_name(a),
                          gn_type_is_half(a) ? " or f32" : "");
    if (bias && bias != c)
        return gn_invalid("the bias has type %s, but must have c's type, %s", gpunn_type_name(bias),
                          gpunn_type_name(c));
    GN_TRY(gn_activation_check(&problem->option[GN_GEMM_ACTIVATION]));
    if (activation != GPUNN_IDENTITY && gn_type_is_complex(c))
        return gn_invalid("c has type %s, but an activation needs a real type", gpunn_type_name(c));
    return GPUNN_OK;
}

static gpunn_status validate(const gn_problem *problem)
{
    const char *const *names = problem->operation->operand_names;
    gn_shape_text shapes[GN_GEMM_OPERANDS];
    int64_t rows[GN_GEMM_OPERANDS];
    int64_t columns[GN_GEMM_OPERANDS];
    for (int i = 0; i < GN_GEMM_BIAS; i++) {
        const gpunn_tensor *tensor = &problem->operand[i];
        if (tensor->rank < 2)
            return gn_invalid("%s has rank %d, but a matrix has at least 2 axes", names[i],
                              tensor->rank);
        shapes[i] = gn_shape_print(tensor->shape, tensor->rank);
        rows[i] = tensor->shape[tensor->rank - 2];
        columns[i] = tensor->shape[tensor->rank - 1];
    }
    GN_TRY(validate_types(problem));
    if (columns[GN_GEMM_A] != rows[GN_GEMM_B])
        return gn_invalid("a has shape %s and b has shape %s, but a's %" PRId64
                          " columns must equal b's %" PRId64 " rows",
                          shapes[GN_GEMM_A].text, shapes[GN_GEMM_B].text, columns[GN_GEMM_A],
                          rows[GN_GEMM_B]);
    if (rows[GN_GEMM_C] != rows[GN_GEMM_A] || columns[GN_GEMM_C] != columns[GN_GEMM_B])
        return gn_invalid("c has shape %s, but the product has %" PRId64 " rows and %" PRId64
                          " columns",
                          shapes[GN_GEMM_C].text, rows[GN_GEMM_A], columns[GN_GEMM_B]);

    for (int i = GN_GEMM_A; i < GN_GEMM_OPERANDS && gn_problem_has(problem, i); i++) {
        const gpunn_tensor *tensor = &problem->operand[i];
        gpunn_tensor wide;
        if (!gn_gemm_broadcast(problem, i, &wide))
            return gn_invalid("%s has shape %s, %s not broadcast to c's shape %s", names[i],
                              gn_shape_print(tensor->shape, tensor->rank).text,
                              i == GN_GEMM_BIAS ? "which does" : "whose batch axes do",
                              shapes[GN_GEMM_C].text);
    }
    return GPUNN_OK;
}

const gn_operation gn_gemm_operation = {
    .name = "gemm",
    .call = "gpunn_gemm",
    .operand_names = {"c", "a", "b", "the bias"},
    .required = GN_GEMM_BIAS,
    .validate = validate,
    .methods = methods,
};

gpunn_status gpunn_gemm(gpunn_context *context, const gpunn_gemm_params *params,
                        const gpunn_tensor *a, const gpunn_tensor *b, const gpunn_tensor *c)
{
    gpunn_gemm_params given = GPUNN_GEMM_INIT;
    GN_TRY(gn_finish(__func__, gn_params_read(params, offsetof(gpunn_gemm_params, slope),
                                              "GPUNN_GEMM_INIT", &given, sizeof given)));
    bool is_complex = c && gn_type_is_complex(c->type);
    if (!is_complex && (given.alpha_imag != 0 || given.beta_imag != 0))
        return gn_invalid("%s: alpha_imag is %g and beta_imag is %g, but c is not complex",
                          __func__, given.alpha_imag, given.beta_imag);
    gn_request request = {
        .operation = &gn_gemm_operation,
        .operand = {c, a, b, given.bias},
        .option = {[GN_GEMM_CONJUGATE_A] = is_complex && given.conjugate_a,
                   [GN_GEMM_CONJUGATE_B] = is_complex && given.conjugate_b,
                   [GN_GEMM_ZERO_ALPHA] = given.alpha == 0 && given.alpha_imag == 0},
        .alpha = {given.alpha, given.alpha_imag},
        .beta = {given.beta, given.beta_imag},
    };
    gn_activation_store(
        (gn_activation){given.activation, given.residual_last && given.beta != 0, given.slope},
        &request.option[GN_GEMM_ACTIVATION]);
    return gn_call(context, &request);
}
