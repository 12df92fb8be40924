/* The reference for convolution through the FFT: the full result in f64, and a part cut from it. */
#include "verify/dft.h"
#include "verify/fft_fused.h"

#include <math.h>
#include <stdlib.h>

typedef struct fftconv_job {
    verify_lines_job lines;
    verify_fftconv_spec spec;
} fftconv_job;

/* The full result has `length` on each axis, in an array that is padded to powers of two. */
typedef struct full_result {
    gpunn_tensor padded;
    int64_t length[GPUNN_FFT_MAX_AXES];
    double complex *values;
} full_result;

/* Copies a line to `start` on the last axis of the padded array, or reversed and conjugated. */
static void place(const verify_line *line, int index, int64_t start, bool reverses,
                  const gpunn_tensor *padded, double complex *values)
{
    const gpunn_tensor *layout = &line->layout[index];
    for (int64_t position = 0; position < line->count[index]; position++) {
        int64_t at[GPUNN_MAX_RANK];
        verify_unravel(layout, position, at);
        for (int axis = 0; reverses && axis < layout->rank; axis++)
            at[axis] = layout->shape[axis] - 1 - at[axis];
        double complex value = line->values[index][position];
        values[verify_offset(padded, at) + start] = reverses ? conj(value) : value;
    }
}

static bool convolve(const verify_line *line, bool correlates, full_result *full)
{
    const gpunn_tensor *input = &line->layout[VERIFY_LINE_INPUT];
    int64_t before = line->count[VERIFY_LINE_HISTORY];
    int64_t shape[GPUNN_FFT_MAX_AXES];
    for (int axis = 0; axis < input->rank; axis++) {
        full->length[axis] =
            before + input->shape[axis] + line->layout[VERIFY_LINE_FILTER].shape[axis] - 1;
        for (shape[axis] = 1; shape[axis] < full->length[axis];)
            shape[axis] *= 2;
    }
    full->padded = gpunn_tensor_dense(NULL, GPUNN_F64, input->rank, shape);
    int64_t count = verify_count(&full->padded);
    full->values = calloc((size_t)count, 2 * sizeof *full->values);
    if (!full->values)
        return false;
    double complex *filter = full->values + count;
    place(line, VERIFY_LINE_HISTORY, 0, false, &full->padded, full->values);
    place(line, VERIFY_LINE_INPUT, before, false, &full->padded, full->values);
    place(line, VERIFY_LINE_FILTER, 0, correlates, &full->padded, filter);
    if (!verify_dft(input->rank, shape, -1, full->values) ||
        !verify_dft(input->rank, shape, -1, filter))
        return false;
    for (int64_t index = 0; index < count; index++)
        full->values[index] *= filter[index] / (double)count;
    return verify_dft(input->rank, shape, 1, full->values);
}

/* The output that an index of the full result adds to on one axis, which may be out of range. */
static int64_t output_index(const gpunn_fftconv_params *params, const verify_line *line, int axis,
                            int64_t index)
{
    int64_t samples = line->layout[VERIFY_LINE_INPUT].shape[axis];
    int64_t taps = line->layout[VERIFY_LINE_FILTER].shape[axis];
    switch (params->mode) {
    case GPUNN_FFTCONV_SAME:
        return index - (taps - 1) / 2;
    case GPUNN_FFTCONV_VALID:
        return index - ((samples < taps ? samples : taps) - 1);
    case GPUNN_FFTCONV_CIRCULAR:
        return (index + samples - (params->correlate ? taps - 1 : 0)) % samples;
    default:
        return index - line->count[VERIFY_LINE_HISTORY];
    }
}

static bool reference(const verify_lines_job *job, const verify_line *line)
{
    const gpunn_fftconv_params *params = &((const fftconv_job *)job)->spec.params;
    const gpunn_tensor *output = &line->layout[VERIFY_LINE_OUTPUT];
    full_result full = {0};
    bool done = convolve(line, params->correlate, &full);
    for (int64_t position = 0; done && position < verify_count(&full.padded); position++) {
        int64_t at[GPUNN_MAX_RANK];
        verify_unravel(&full.padded, position, at);
        int64_t target = 0;
        bool kept = true;
        for (int axis = 0; axis < output->rank; axis++) {
            int64_t index = output_index(params, line, axis, at[axis]);
            kept &= at[axis] < full.length[axis] && index >= 0 && index < output->shape[axis];
            target = target * output->shape[axis] + index;
        }
        if (kept)
            line->values[VERIFY_LINE_OUTPUT][target] += full.values[position];
    }
    free(full.values);
    return done;
}

static gpunn_status call(gpunn_context *context, const verify_job *job,
                         const gpunn_tensor *operands)
{
    const verify_fftconv_spec *spec = &((const fftconv_job *)job)->spec;
    gpunn_fftconv_params params = spec->params;
    if (spec->spectrum.type)
        params.taps = spec->filter.shape + spec->filter.rank - params.axis_count;
    if (spec->history.type)
        params.history = &operands[VERIFY_LINE_HISTORY];
    return gpunn_fftconv(context, &params, &operands[VERIFY_LINE_INPUT],
                         &operands[params.taps ? VERIFY_LINE_SPECTRUM : VERIFY_LINE_FILTER],
                         operands);
}

static gpunn_status make_spectrum(gpunn_context *context, fftconv_job *job)
{
    const verify_fftconv_spec *spec = &job->spec;
    const verify_buffer *taps = &job->lines.job.operand[VERIFY_LINE_FILTER];
    verify_buffer *spectrum = &job->lines.job.operand[VERIFY_LINE_SPECTRUM];
    gpunn_status status = verify_buffer_create(context, &spec->spectrum, spec->offset, spectrum);
    if (status == GPUNN_OK)
        status = verify_buffer_upload(taps);
    if (status == GPUNN_OK)
        status = verify_buffer_upload(spectrum);
    if (status == GPUNN_OK)
        status = gpunn_fftconv_spectrum(context, &spec->params, &spec->input, &taps->device,
                                        &spectrum->device);
    if (status == GPUNN_OK)
        status = gpunn_memory_transfer(context, spectrum->device_base, spectrum->bytes,
                                       spectrum->host_base);
    return status;
}

gpunn_status verify_fftconv_create(gpunn_context *context, const verify_fftconv_spec *spec,
                                   verify_job **job)
{
    const gpunn_tensor layouts[] = {spec->output, spec->input, spec->filter, spec->history};
    gpunn_status status =
        verify_lines_create(context, sizeof(fftconv_job), layouts, spec->offset, job);
    if (status != GPUNN_OK)
        return status;
    fftconv_job *made = (fftconv_job *)*job;
    made->spec = *spec;
    made->lines.reference = reference;
    made->lines.job.call = call;
    for (int index = 0; index < VERIFY_LINE_OPERANDS; index++)
        made->lines.own[index] = spec->params.axis_count;
    double terms = 1;
    for (int axis = 1; axis <= spec->params.axis_count; axis++)
        terms *= fmin((double)spec->filter.shape[spec->filter.rank - axis],
                      (double)spec->input.shape[spec->input.rank - axis]);
    made->lines.least_size = sqrt(terms) / 2;
    made->lines.job.operations = 5 * (double)verify_count(&spec->output) * log2(2 * terms + 1);

    status = spec->spectrum.type ? make_spectrum(context, made) : GPUNN_OK;
    if (status != GPUNN_OK) {
        verify_job_destroy(*job);
        *job = NULL;
    }
    return status;
}
