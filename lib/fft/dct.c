/* The public cosine transforms: their rules and their methods. */
#include "fft/dct.h"

#include "fft/methods.h"

#include <math.h>

gn_dct_axis gn_dct_describe(const gn_problem *problem)
{
    bool inverse = problem->option[GN_FFT_KIND] == GN_IFFT;
    return (gn_dct_axis){
        .length = problem->operand[GN_OUTPUT].shape[gn_fft_axis(problem, 0)],
        .norm = (gpunn_fft_norm)problem->option[GN_FFT_NORM],
        .inverse = inverse,
        .backward = (problem->option[GN_DCT_TYPE] == 3) != inverse,
    };
}

size_t gn_dct_table_bytes(const gn_dct_axis *axis, bool wide)
{
    return (size_t)(axis->length / 2 + 1) * (wide ? sizeof(double complex) : sizeof(float complex));
}

void gn_dct_fill_table(const gn_dct_axis *axis, bool wide, void *table)
{
    double scale = gn_fft_norm_scale(axis->norm, axis->inverse, 2 * (double)axis->length) *
                   (axis->backward ? 1 : 2);
    for (int64_t k = 0; k <= axis->length / 2; k++)
        gn_fft_put(wide, table, k, scale * gn_fft_root(k, 4 * axis->length));
    if (axis->norm == GPUNN_NORM_ORTHO)
        gn_fft_put(wide, table, 0, 1 / sqrt((double)axis->length));
}

static gpunn_status validate(const gn_problem *problem)
{
    const gpunn_tensor *input = &problem->operand[GN_FFT_INPUT];
    int64_t type = problem->option[GN_DCT_TYPE];
    if (type != 2 && type != 3)
        return gn_invalid("type is %lld, but must be 2 or 3", (long long)type);
    GN_TRY(gn_fft_check_options(problem));
    if (input->type != GPUNN_F32 && input->type != GPUNN_F64)
        return gn_invalid("the input is %s, but must be f32 or f64", gpunn_type_name(input->type));
    GN_TRY(gn_fft_check_like(&problem->operand[GN_OUTPUT], input, "the output"));
    return gn_fft_check_in_place(problem, -1);
}

static const gn_method *const methods[] = {&gn_dct_on_chip, GN_COMPOSED_ROWS(gn_dct_composed),
                                           NULL};

#define OPERATION(public_name)                                                                     \
    {                                                                                              \
        .name = "dct",                                                                             \
        .call = (public_name),                                                                     \
        .operand_names = {"the output", "the input"},                                              \
        .required = GN_FFT_SIDES,                                                                  \
        .may_be_in_place = 1U << GN_FFT_INPUT,                                                     \
        .validate = validate,                                                                      \
        .methods = methods,                                                                        \
    }

const gn_operation gn_dct_operation = OPERATION("gpunn_dct");
static const gn_operation idct_operation = OPERATION("gpunn_idct");

static gpunn_status transform(gpunn_context *context, gn_fft_kind kind,
                              const gpunn_dct_params *given, const gpunn_tensor *input,
                              const gpunn_tensor *output)
{
    const gn_operation *operation = kind == GN_FFT ? &gn_dct_operation : &idct_operation;
    gpunn_dct_params params = GPUNN_DCT_INIT;
    gpunn_status status =
        gn_params_read(given, sizeof params, "GPUNN_DCT_INIT", &params, sizeof params);
    if (status == GPUNN_OK)
        status = gn_fft_check_axis_count(params.axis_count);
    if (status != GPUNN_OK)
        return gn_finish(operation->call, status);

    gn_request request = gn_fft_request(kind, params.norm, params.axis_count, params.axes);
    request.operation = operation;
    request.operand[GN_OUTPUT] = output;
    request.operand[GN_FFT_INPUT] = input;
    request.option[GN_DCT_TYPE] = params.type;
    return gn_call(context, &request);
}

gpunn_status gpunn_dct(gpunn_context *context, const gpunn_dct_params *params,
                       const gpunn_tensor *input, const gpunn_tensor *output)
{
    return transform(context, GN_FFT, params, input, output);
}

gpunn_status gpunn_idct(gpunn_context *context, const gpunn_dct_params *params,
                        const gpunn_tensor *input, const gpunn_tensor *output)
{
    return transform(context, GN_IFFT, params, input, output);
}
