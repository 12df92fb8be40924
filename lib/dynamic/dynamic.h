/* A call by name: its row in the table, and its arguments once they are read. */
#ifndef GN_DYNAMIC_DYNAMIC_H
#define GN_DYNAMIC_DYNAMIC_H

#include "core/tensor.h"

#include <gpunn.h>

constexpr int gn_dynamic_most_tensors = 6;

/* The rank of a result that has yet to be described. */
constexpr int gn_undescribed = -2;

typedef struct gn_integers {
    int count; /* -1: not given */
    int64_t values[GPUNN_MAX_RANK];
} gn_integers;

typedef union gn_any_params {
    gpunn_activation_params activation;
    gpunn_arithmetic_params arithmetic;
    gpunn_conv_params conv;
    gpunn_dct_params dct;
    gpunn_dropout_params dropout;
    gpunn_fft_params fft;
    gpunn_fftconv_params fftconv;
    gpunn_gemm_params gemm;
    gpunn_least_squares_params least_squares;
    gpunn_lrn_params lrn;
    gpunn_norm_params norm;
    gpunn_pool_params pool;
    gpunn_softmax_params softmax;
    gpunn_solve_params solve;
    gpunn_stft_params stft;
    gpunn_upsample_params upsample;
    struct {
        double scale;
    } copy;
} gn_any_params;

/* NOLINTNEXTLINE(bugprone-tagged-union-member-count): the call tags the union, not the type */
typedef struct gn_dynamic {
    const struct gn_dynamic_call *call;
    gn_any_params params;
    gpunn_tensor *tensor[gn_dynamic_most_tensors]; /* in the order of the declaration */

    /* What the C functions learn from their outputs, or are given through pointers. */
    gn_integers shape, axes, lengths, taps;
    int narrow_axes[GPUNN_MAX_RANK];
    int64_t output_padding[GPUNN_CONV_MAX_AXES];
    gpunn_type type;
    int same_padding, power, as_complex, check;
} gn_dynamic;

typedef enum gn_field_kind {
    GN_FIELD_INT,
    GN_FIELD_INT64,
    GN_FIELD_DOUBLE,
    GN_FIELD_WORD,
    GN_FIELD_TYPE,
    GN_FIELD_SPATIAL, /* an int64_t for each spatial axis, or one for all */
    GN_FIELD_INTEGERS,
    GN_FIELD_TENSOR
} gn_field_kind;

typedef struct gn_field {
    const char *name;
    gn_field_kind kind;
    size_t offset;            /* in gn_dynamic */
    const char *const *words; /* in the order of the enumeration; NULL ends them */
} gn_field;

typedef struct gn_dynamic_params {
    const gn_field *fields; /* a NULL name ends them */
    gn_any_params defaults;
    gpunn_status (*complete)(gn_dynamic *dynamic); /* fills in what follows from the fields */
} gn_dynamic_params;

typedef gpunn_status gn_rule(gn_dynamic *dynamic);

typedef struct gn_dynamic_call {
    const char *name;
    const gn_dynamic_params *params;
    gn_rule *describe;
    gpunn_status (*run)(gpunn_context *context, const gn_dynamic *dynamic);
    const char *tensors[gn_dynamic_most_tensors];
} gn_dynamic_call;

/* calls.c. A NULL name ends them. */
extern const gn_dynamic_call gn_dynamic_calls[];

/* fields.c */
extern const gn_dynamic_params gn_dynamic_activation, gn_dynamic_arithmetic, gn_dynamic_conv,
    gn_dynamic_copy, gn_dynamic_dct, gn_dynamic_dropout, gn_dynamic_fft, gn_dynamic_fftconv,
    gn_dynamic_gemm, gn_dynamic_least_squares, gn_dynamic_lrn, gn_dynamic_matrix, gn_dynamic_norm,
    gn_dynamic_pool, gn_dynamic_resize, gn_dynamic_softmax, gn_dynamic_solve, gn_dynamic_stft,
    gn_dynamic_upsample;

/* results*.c */
gn_rule gn_like_input, gn_broadcast_result, gn_sum_result, gn_resize_result, gn_gemm_result,
    gn_conv_result, gn_conv_data_grad_result, gn_conv_filter_grad_result, gn_conv_bias_grad_result,
    gn_rfft_result, gn_irfft_result, gn_fftconv_result, gn_spectrum_result, gn_stft_result,
    gn_istft_result, gn_square_results, gn_lu_results, gn_qr_results, gn_solve_results,
    gn_eigh_results, gn_svd_results, gn_cross_entropy_results, gn_batch_norm_results,
    gn_layer_norm_results, gn_group_norm_results, gn_norm_grad_results, gn_layer_norm_grad_results,
    gn_pool_results, gn_pool_grad_result, gn_resampled_result;

/* extras.c: what bindings need besides the public functions. */
gpunn_status gn_resize(gpunn_context *context, const gpunn_tensor *source,
                       const gpunn_tensor *destination);

/* Waits, and fails with NUMERICAL if a matrix did. */
gpunn_status gn_statuses_check(gpunn_context *context, const gpunn_tensor *statuses);

#endif
