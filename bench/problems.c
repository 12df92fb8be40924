/* Our side of the comparisons that both devices make. */
#include "bench/problems.h"

#include <stdio.h>

overhead_product overhead_product_make(gpunn_context *context, gpunn_type type, int64_t side)
{
    overhead_product made;
    gpunn_tensor square = gpunn_tensor_matrix(NULL, type, side, side);
    made.a = overhead_operand(context, square);
    made.b = overhead_operand(context, square);
    made.c = overhead_operand(context, square);
    snprintf(made.label, sizeof made.label, "gemm %s %d^3", gpunn_type_name(type), (int)side);
    return made;
}

void overhead_product_call(gpunn_context *context, void *user)
{
    const overhead_product *product = user;
    REQUIRE(gpunn_gemm(context, NULL, &product->a, &product->b, &product->c));
}

overhead_transform overhead_transform_make(gpunn_context *context, const overhead_transform_case *c)
{
    static const char *const names[] = {"fft", "ifft", "rfft", "irfft"};
    overhead_transform made = {.kind = c->kind,
                               .params = GPUNN_FFT_INIT,
                               .lengths = {c->rows > 1 ? c->rows : c->columns, c->columns},
                               .batch = c->batch,
                               .wide = c->type == GPUNN_F64};
    made.params.axis_count = c->rows > 1 ? 2 : 1;
    made.params.norm = c->kind == VERIFY_IRFFT ? GPUNN_NORM_FORWARD : GPUNN_NORM_BACKWARD;
    verify_fft_spec spec =
        verify_fft_dense(c->kind, c->type, 3, (const int64_t[]){c->batch, c->rows, c->columns},
                         made.params.axis_count, NULL);
    made.input = overhead_operand(context, spec.input);
    made.output = overhead_operand(context, spec.output);
    snprintf(made.label, sizeof made.label, "%s %s %dx%d, batch %d", names[c->kind],
             gpunn_type_name(c->type), (int)c->rows, (int)c->columns, (int)c->batch);
    return made;
}

void overhead_transform_call(gpunn_context *context, void *user)
{
    const overhead_transform *t = user;
    if (t->kind == VERIFY_RFFT)
        REQUIRE(gpunn_rfft(context, &t->params, &t->input, &t->output));
    else if (t->kind == VERIFY_IRFFT)
        REQUIRE(gpunn_irfft(context, &t->params, &t->input, &t->output));
    else
        REQUIRE(gpunn_fft(context, &t->params, &t->input, &t->output));
}
