/* The Fourier transform as an operation, and the layout in which its methods see a problem. */
#ifndef GN_FFT_FFT_H
#define GN_FFT_FFT_H

#include "core/plan.h"

#include <gpunn/fft.h>

enum {
    GN_FFT_INPUT = 1,
    GN_FFT_SIDES
};

enum {
    GN_FFT_KIND, /* a gn_fft_kind */
    GN_FFT_NORM, /* a gpunn_fft_norm */
    GN_FFT_AXIS_COUNT,
    GN_FFT_AXES /* as given, so they may be negative */
};

typedef enum gn_fft_kind {
    GN_FFT,
    GN_IFFT,
    GN_RFFT,
    GN_IRFFT,
    GN_FFT_KINDS
} gn_fft_kind;

/* Indexed by kind. They differ only in the call that their messages name. */
extern const gn_operation gn_fft_operations[GN_FFT_KINDS];

extern const gn_operation gn_dct_operation, gn_fftconv_operation, gn_fftconv_spectrum_operation,
    gn_stft_operation, gn_istft_operation;

#define GN_FFT_OPERATIONS                                                                          \
    &gn_fft_operations[GN_FFT], &gn_dct_operation, &gn_fftconv_operation,                          \
        &gn_fftconv_spectrum_operation, &gn_stft_operation, &gn_istft_operation,

/* A transform's request, without its operands. NULL `axes` are the last ones. */
gn_request gn_fft_request(gn_fft_kind kind, gpunn_fft_norm norm, int axis_count, const int *axes);

/* The checks that the family's calls share. `name` is as in "the input". */
gpunn_status gn_fft_check_axis_count(int64_t count);
gpunn_status gn_fft_check_norm(int64_t norm);
gpunn_status gn_fft_check_options(const gn_problem *problem);
gpunn_status gn_fft_check_in_place(const gn_problem *problem, int halved); /* -1 if none is */
gpunn_status gn_fft_check_type(const gpunn_tensor *tensor, const char *name);
gpunn_status gn_fft_check_like(const gpunn_tensor *tensor, const gpunn_tensor *wanted,
                               const char *name);

/* The problem of a request that has no output yet, with its other tensors checked. */
gpunn_status gn_fft_pose(gn_request request, gn_problem *problem);

/* The dense output of such a request, whose type and shape `describe` finds. */
gpunn_status gn_fft_describe(gn_request request,
                             gpunn_status (*describe)(const gn_problem *, gpunn_tensor *),
                             gpunn_tensor *output);

/* The `validate` of an operation whose problems another has checked. */
gpunn_status gn_fft_trust(const gn_problem *problem);

/* The tensor with its last `own` axes, and the others broadcast to the shape of `batch`. */
gpunn_tensor gn_fft_spread(const gpunn_tensor *tensor, int own, const gpunn_tensor *batch);

/* Of a dense tensor with this type and shape, however large. */
double gn_fft_bytes(const gpunn_tensor *tensor);

typedef struct gn_fft_layout {
    gn_fft_kind kind;

    /* Indexed by GN_OUTPUT and GN_FFT_INPUT. One or more batch axes come first, then one to three
     * transformed axes; each group is in the output's order in memory, but a halved axis is last.
     */
    gpunn_tensor side[GN_FFT_SIDES];
    int batch_rank;

    bool in_place;
    size_t alignment[GN_FFT_SIDES];      /* the least that any run has, up to GN_MAX_ALIGNMENT */
    bool alignment_varies[GN_FFT_SIDES]; /* some runs may have more */
} gn_fft_layout;

static inline bool gn_fft_is_real(gn_fft_kind kind)
{
    return kind == GN_RFFT || kind == GN_IRFFT;
}

static inline bool gn_fft_is_inverse(gn_fft_kind kind)
{
    return kind == GN_IFFT || kind == GN_IRFFT;
}

/* The side whose shape holds the transform's lengths: the real one, if there is one. */
static inline int gn_fft_signal_side(gn_fft_kind kind)
{
    return gn_fft_is_inverse(kind) ? GN_OUTPUT : GN_FFT_INPUT;
}

static inline bool gn_fft_is_wide(gpunn_type type)
{
    return type == GPUNN_F64 || type == GPUNN_COMPLEX_F64;
}

static inline bool gn_fft_is_f64(const gn_fft_layout *layout)
{
    return gn_fft_is_wide(layout->side[GN_OUTPUT].type);
}

/* The real or complex type of the same precision. */
static inline gpunn_type gn_fft_type(gpunn_type like, bool is_complex)
{
    if (gn_fft_is_wide(like))
        return is_complex ? GPUNN_COMPLEX_F64 : GPUNN_F64;
    return is_complex ? GPUNN_COMPLEX_F32 : GPUNN_F32;
}

/* The length of an axis counted from the end, where 0 is the last. */
static inline int64_t gn_fft_length(const gpunn_tensor *tensor, int from_end)
{
    return tensor->shape[tensor->rank - 1 - from_end];
}

static inline int64_t gn_fft_stride(const gpunn_tensor *tensor, int from_end)
{
    return tensor->strides[tensor->rank - 1 - from_end]; // NOLINT(*ArrayBound): it has that axis
}

/* The index-th transformed axis of a problem, counted from the front. */
static inline int gn_fft_axis(const gn_problem *problem, int index)
{
    int axis = (int)problem->option[GN_FFT_AXES + index];
    return axis < 0 ? axis + problem->operand[GN_FFT_INPUT].rank : axis;
}

/* Lengths made of primes up to this one are everyday ones, for us and for cuFFT. */
enum {
    GN_FFT_SMALL_PRIME = 31
};

/* Of a positive length's factors, or 1. It stays quick, so a result above 2^32 may be composite. */
int64_t gn_fft_largest_prime(int64_t length);

void gn_fft_lay_out(const gn_problem *problem, gn_fft_layout *layout);

/* Joins the batch axes that both sides store as one. */
void gn_fft_merge_batch(gn_fft_layout *layout);

/* What a norm multiplies the sums of a transform by. */
double gn_fft_norm_scale(gpunn_fft_norm norm, bool inverse, double length);

/* What the sums are multiplied by. */
double gn_fft_scale(const gn_problem *problem);

#endif
