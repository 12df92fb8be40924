/* The fields of each parameter struct by name, and those that only a call by name has. */
#include "dynamic/dynamic.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are members */
#define KIND_OF(member)                                                                            \
    _Generic(typeof((gn_dynamic){}.member), int: GN_FIELD_INT, int64_t: GN_FIELD_INT64,            \
             uint64_t: GN_FIELD_INT64, double: GN_FIELD_DOUBLE, gpunn_type: GN_FIELD_TYPE,         \
             int64_t[GPUNN_CONV_MAX_AXES]: GN_FIELD_SPATIAL, gn_integers: GN_FIELD_INTEGERS,       \
             const gpunn_tensor *: GN_FIELD_TENSOR)
#define FIELD(of, name) {#name, KIND_OF(params.of.name), offsetof(gn_dynamic, params.of.name), NULL}
#define WORD(of, name, words) {#name, GN_FIELD_WORD, offsetof(gn_dynamic, params.of.name), words}
#define EXTRA(name) {#name, KIND_OF(name), offsetof(gn_dynamic, name), NULL}
/* NOLINTEND(bugprone-macro-parentheses) */
#define FIELDS(...) .fields = (const gn_field[]){__VA_ARGS__, {}}
#define EPILOGUE(of) WORD(of, activation, activations), FIELD(of, slope), FIELD(of, residual_last)
#define WORDS(...) (const char *const[]){__VA_ARGS__, NULL}
/* clang-format on */

static const char *const activations[] = {"identity", "relu", "gelu", "silu", "leaky_relu",
                                          "sigmoid",  "tanh", "mish", NULL};
static const char *const norms[] = {"backward", "ortho", "forward", NULL};

/* The padding that gives one output for each `stride` inputs. The end gets the odd one. */
static gpunn_status complete_conv(gn_dynamic *dynamic)
{
    gpunn_conv_params *params = &dynamic->params.conv;
    const gpunn_tensor *input = dynamic->tensor[0];
    const gpunn_tensor *filter = dynamic->tensor[1];
    if (!dynamic->same_padding || !input || !filter)
        return GPUNN_OK;
    if (dynamic->call->describe != gn_conv_result)
        return gn_invalid("the padding is 'same', but only the forward pass takes that word");
    for (int i = 0; i < GN_MIN(GN_MIN(input->rank, filter->rank) - 2, GPUNN_CONV_MAX_AXES); i++) {
        int64_t stride = GN_MAX(params->stride[i], 1);
        int64_t beyond_last = (GN_MAX(input->shape[2 + i], 1) - 1) % stride;
        double total =
            (double)params->dilation[i] * (double)(filter->shape[2 + i] - 1) - (double)beyond_last;
        int64_t pad = (int64_t)GN_MAX(0, GN_MIN(total, 0x1p52));
        params->pad[i] = pad / 2;
        params->pad_end[i] = pad - pad / 2;
    }
    return GPUNN_OK;
}

static gpunn_status point_to_axes(gn_dynamic *dynamic, int *count, const int **axes)
{
    if (dynamic->axes.count < 0)
        return GPUNN_OK;
    for (int i = 0; i < dynamic->axes.count; i++)
        dynamic->narrow_axes[i] =
            (int)GN_MAX(INT32_MIN, GN_MIN(dynamic->axes.values[i], INT32_MAX));
    *count = dynamic->axes.count;
    *axes = dynamic->narrow_axes;
    return GPUNN_OK;
}

static gpunn_status complete_fft(gn_dynamic *dynamic)
{
    return point_to_axes(dynamic, &dynamic->params.fft.axis_count, &dynamic->params.fft.axes);
}

static gpunn_status complete_dct(gn_dynamic *dynamic)
{
    return point_to_axes(dynamic, &dynamic->params.dct.axis_count, &dynamic->params.dct.axes);
}

static gpunn_status complete_fftconv(gn_dynamic *dynamic)
{
    if (dynamic->taps.count < 0)
        return GPUNN_OK;
    dynamic->params.fftconv.axis_count = dynamic->taps.count;
    dynamic->params.fftconv.taps = dynamic->taps.values;
    return GPUNN_OK;
}

const gn_dynamic_params gn_dynamic_copy = {
    FIELDS(FIELD(copy, scale), EXTRA(type), EXTRA(shape)),
    .defaults.copy = {1},
};

const gn_dynamic_params gn_dynamic_resize = {
    FIELDS(EXTRA(axes), EXTRA(lengths), EXTRA(as_complex)),
};

const gn_dynamic_params gn_dynamic_gemm = {
    FIELDS(FIELD(gemm, alpha), FIELD(gemm, beta), FIELD(gemm, alpha_imag), FIELD(gemm, beta_imag),
           FIELD(gemm, conjugate_a), FIELD(gemm, conjugate_b), FIELD(gemm, bias), EPILOGUE(gemm),
           EXTRA(type)),
    .defaults.gemm = GPUNN_GEMM_INIT,
};

const gn_dynamic_params gn_dynamic_conv = {
    FIELDS(FIELD(conv, stride), FIELD(conv, dilation), FIELD(conv, pad), FIELD(conv, pad_end),
           FIELD(conv, groups), FIELD(conv, alpha), FIELD(conv, beta), FIELD(conv, bias),
           FIELD(conv, residual), EPILOGUE(conv), EXTRA(shape), EXTRA(output_padding),
           {"padding", GN_FIELD_WORD, offsetof(gn_dynamic, same_padding), WORDS("valid", "same")}),
    .defaults.conv = GPUNN_CONV_INIT,
    .complete = complete_conv,
};

const gn_dynamic_params gn_dynamic_fft = {
    FIELDS(FIELD(fft, axis_count), EXTRA(axes), WORD(fft, norm, norms), EXTRA(lengths)),
    .defaults.fft = GPUNN_FFT_INIT,
    .complete = complete_fft,
};

const gn_dynamic_params gn_dynamic_dct = {
    FIELDS(FIELD(dct, type), FIELD(dct, axis_count), EXTRA(axes), WORD(dct, norm, norms)),
    .defaults.dct = GPUNN_DCT_INIT,
    .complete = complete_dct,
};

const gn_dynamic_params gn_dynamic_fftconv = {
    FIELDS(FIELD(fftconv, axis_count), FIELD(fftconv, correlate), FIELD(fftconv, history),
           WORD(fftconv, mode, WORDS("full", "same", "valid", "causal", "circular")), EXTRA(taps),
           EXTRA(type)),
    .defaults.fftconv = GPUNN_FFTCONV_INIT,
    .complete = complete_fftconv,
};

const gn_dynamic_params gn_dynamic_stft = {
    FIELDS(FIELD(stft, hop), FIELD(stft, fft_length), WORD(stft, norm, norms),
           WORD(stft, center, WORDS("none", "zeros", "reflect")), FIELD(stft, history),
           FIELD(stft, position), EXTRA(power), EXTRA(lengths), EXTRA(as_complex)),
    .defaults.stft = GPUNN_STFT_INIT,
};

const gn_dynamic_params gn_dynamic_matrix = {FIELDS(EXTRA(check))};

const gn_dynamic_params gn_dynamic_solve = {
    FIELDS(WORD(solve, structure,
                WORDS("general", "positive_definite", "lower_triangular", "upper_triangular")),
           FIELD(solve, unit_diagonal), EXTRA(check)),
    .defaults.solve = GPUNN_SOLVE_INIT,
};

const gn_dynamic_params gn_dynamic_least_squares = {
    FIELDS(FIELD(least_squares, cutoff), FIELD(least_squares, full_rank), EXTRA(check)),
    .defaults.least_squares = GPUNN_LEAST_SQUARES_INIT,
};

const gn_dynamic_params gn_dynamic_arithmetic = {
    FIELDS(FIELD(arithmetic, alpha), FIELD(arithmetic, beta), FIELD(arithmetic, gamma),
           FIELD(arithmetic, epsilon), EXTRA(axes), EXTRA(type)),
    .defaults.arithmetic = GPUNN_ARITHMETIC_INIT,
};

const gn_dynamic_params gn_dynamic_activation = {
    FIELDS(WORD(activation, activation, activations), FIELD(activation, slope),
           FIELD(activation, from_output)),
    .defaults.activation = GPUNN_ACTIVATION_INIT,
};

const gn_dynamic_params gn_dynamic_dropout = {
    FIELDS(FIELD(dropout, probability), FIELD(dropout, seed), FIELD(dropout, step)),
    .defaults.dropout = GPUNN_DROPOUT_INIT,
};

const gn_dynamic_params gn_dynamic_softmax = {
    FIELDS(FIELD(softmax, axis), FIELD(softmax, log), FIELD(softmax, alpha)),
    .defaults.softmax = GPUNN_SOFTMAX_INIT,
};

const gn_dynamic_params gn_dynamic_norm = {
    FIELDS(FIELD(norm, epsilon), FIELD(norm, scale), FIELD(norm, bias), FIELD(norm, mean),
           FIELD(norm, variance), WORD(norm, statistics, WORDS("computed", "fixed", "shared")),
           FIELD(norm, axes), FIELD(norm, groups), FIELD(norm, running_mean),
           FIELD(norm, running_variance), FIELD(norm, momentum), FIELD(norm, residual),
           EPILOGUE(norm)),
    .defaults.norm = GPUNN_NORM_INIT,
};

const gn_dynamic_params gn_dynamic_lrn = {
    FIELDS(FIELD(lrn, length), FIELD(lrn, before), FIELD(lrn, alpha), FIELD(lrn, beta),
           FIELD(lrn, k)),
    .defaults.lrn = GPUNN_LRN_INIT,
};

const gn_dynamic_params gn_dynamic_pool = {
    FIELDS(WORD(pool, kind, WORDS("max", "average", "average_padded")), FIELD(pool, window),
           FIELD(pool, stride), FIELD(pool, pad), FIELD(pool, pad_end), FIELD(pool, ceil_mode),
           FIELD(pool, global), FIELD(pool, choices), EXTRA(shape)),
    .defaults.pool = GPUNN_POOL_INIT,
};

const gn_dynamic_params gn_dynamic_upsample = {
    FIELDS(WORD(upsample, kind, WORDS("nearest", "linear", "linear_aligned")), EXTRA(lengths)),
    .defaults.upsample = GPUNN_UPSAMPLE_INIT,
};
