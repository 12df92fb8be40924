/* The cosine transform's reference, as a Fourier transform of twice the length. */
#include "verify/dft.h"
#include "verify/fft_fused.h"

#include <math.h>
#include <stdlib.h>

typedef struct dct_job {
    verify_lines_job lines;
    verify_dct_spec spec;
} dct_job;

/* Type II is 2 sum over j of x[j] cos(pi k (2 j + 1) / 2n). Type III is its transpose, with half
 * the weight on x[0]. */
static bool transform(const verify_dct_spec *spec, int64_t length, int64_t stride,
                      double complex *values, double complex *padded)
{
    bool transposed = (spec->type == 3) != spec->inverse;
    double scale = verify_norm_scale(spec->norm, spec->inverse, 2 * (double)length);
    double first = spec->norm == GPUNN_NORM_ORTHO ? M_SQRT1_2 : 1 - transposed / 2.0;
    for (int64_t index = 0; index < length; index++) {
        padded[index] = values[index * stride];
        if (transposed)
            padded[index] *=
                cexp(-I * M_PI_2 * (double)index / (double)length) * (index ? 1 : first);
        padded[length + index] = 0;
    }
    if (!verify_dft(1, (const int64_t[]){2 * length}, -1, padded))
        return false;
    for (int64_t index = 0; index < length; index++) {
        if (!transposed)
            padded[index] *=
                cexp(-I * M_PI_2 * (double)index / (double)length) * (index ? 1 : first);
        values[index * stride] = 2 * scale * creal(padded[index]);
    }
    return true;
}

static bool reference(const verify_lines_job *job, const verify_line *line)
{
    const gpunn_tensor *layout = &line->layout[VERIFY_LINE_OUTPUT];
    int64_t count = line->count[VERIFY_LINE_OUTPUT];
    double complex *values = line->values[VERIFY_LINE_OUTPUT];
    for (int64_t index = 0; index < count; index++)
        values[index] = line->values[VERIFY_LINE_INPUT][index];
    double complex *padded = calloc((size_t)count + 1, 2 * sizeof *padded);
    bool done = padded;
    int64_t stride = 1;
    for (int axis = layout->rank - 1; axis >= 0; stride *= layout->shape[axis--]) {
        int64_t length = layout->shape[axis];
        for (int64_t other = 0; done && other < count / length; other++)
            done = transform(&((const dct_job *)job)->spec, length, stride,
                             values + other / stride * stride * length + other % stride, padded);
    }
    free(padded);
    return done;
}

static gpunn_status call(gpunn_context *context, const verify_job *job,
                         const gpunn_tensor *operands)
{
    const dct_job *own = (const dct_job *)job;
    gpunn_dct_params params = GPUNN_DCT_INIT;
    params.type = own->spec.type;
    params.axis_count = own->spec.axis_count;
    params.axes = own->spec.axes;
    params.norm = own->spec.norm;
    return (own->spec.inverse ? gpunn_idct : gpunn_dct)(context, &params,
                                                        &operands[!own->lines.in_place], operands);
}

gpunn_status verify_dct_create(gpunn_context *context, const verify_dct_spec *spec,
                               verify_job **job)
{
    gpunn_status status = verify_lines_create(
        context, sizeof(dct_job),
        (const gpunn_tensor[VERIFY_LINE_OPERANDS]){spec->output, spec->input}, spec->offset, job);
    if (status != GPUNN_OK)
        return status;
    dct_job *made = (dct_job *)*job;
    made->spec = *spec;
    made->lines.own[VERIFY_LINE_OUTPUT] = made->lines.own[VERIFY_LINE_INPUT] = spec->axis_count;
    made->lines.axes = made->spec.axes;
    made->lines.reference = reference;
    made->lines.job.call = call;
    double length = 1;
    for (int index = 0; index < spec->axis_count; index++)
        length *= (double)spec->output.shape[spec->axes[index]];
    made->lines.least_size = sqrt(length) * verify_norm_scale(spec->norm, spec->inverse,
                                                              length * (1 << spec->axis_count));
    made->lines.job.operations = 2.5 * (double)verify_count(&spec->output) * log2(fmax(length, 1));
    return GPUNN_OK;
}
